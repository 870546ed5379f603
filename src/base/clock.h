/* The monotonic clock, in seconds. */
#ifndef TT_BASE_CLOCK_H
#define TT_BASE_CLOCK_H

double tt_now(void);
/* May return early on a signal. */
void tt_sleep(double seconds);

/* For a loop that comes round several times a second: sets `*last` to now, and gives the time since then if that is so
 * long that the process must have been suspended; else 0. Deadlines move by that much. */
double tt_stall(double *last);

#endif
