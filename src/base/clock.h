/* The monotonic clock, in seconds. */
#ifndef TT_BASE_CLOCK_H
#define TT_BASE_CLOCK_H

double tt_now(void);
/* May return early on a signal. */
void tt_sleep(double seconds);

#endif
