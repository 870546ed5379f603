/* The monotonic clock. */
#include "base/clock.h"

#include <time.h>

double tt_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

void tt_sleep(double seconds) {
  const time_t whole = (time_t)seconds;
  const struct timespec span = {whole, (long)((seconds - (double)whole) * 1e9)};
  nanosleep(&span, NULL);
}

double tt_stall(double *last) {
  const double before = *last;
  *last = tt_now();
  return *last - before > 1 ? *last - before : 0;
}
