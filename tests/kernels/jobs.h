/* Checking chosen configurations of the jobs in scripts/. */
#ifndef TT_TESTS_KERNELS_JOBS_H
#define TT_TESTS_KERNELS_JOBS_H

#include <string.h>

#include "support/gpu.h"

/* Runs each --config in `flags`, and each baseline, once. */
static inline tt_ran bench_job(const char *job, const char *flags) {
  return tt_sh("tiletune bench '%s/scripts/%s.lua' --json --quiet --repeats 1 --warmup 0 --flush none %s",
               tt_source_dir(), job, flags);
}

/* The first problem's results, of which there must be `count`, all compared with the reference and right. */
static inline json_t *all_right(tt_ran ran, size_t count) {
  ck_assert_msg(ran.out[0] == '{', "no results: %.1500s", ran.err);
  json_t *results = tt_at(tt_parse(ran.out), "problems.0.results");
  ck_assert_uint_eq(json_array_size(results), count);
  for (size_t i = 0; i < count; i++) {
    const json_t *result = json_array_get(results, i);
    ck_assert_msg(strcmp(tt_json_text(result, "status", ""), "ok") == 0, "result %zu: %.1500s", i,
                  tt_json_text(result, "message", ""));
    ck_assert(tt_json_flag(result, "verified"));
  }
  ck_assert_exit(ran, 0);
  return results;
}

static inline void assert_refused(const char *job, const char *flags, const char *message) {
  const tt_ran ran = bench_job(job, flags);
  ck_assert_exit(ran, 2);
  ck_assert_contains(ran.err, message);
}

#endif
