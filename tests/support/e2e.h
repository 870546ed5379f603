/* Driving the real command from a test, on variations of tests/e2e/axpy.lua. */
#ifndef TT_TESTS_E2E_H
#define TT_TESTS_E2E_H

#include <string.h>
#include <sys/types.h>

#include "support/gpu.h"

typedef struct {
  const char *top;  /* CUDA before the kernel */
  const char *body; /* CUDA before y[i] += 2 * x[i]. With none, v causes no recompile */
  const char *lua;  /* line 2 of job.lua, and on: changes `job` and `vary` */
} e2e_changes;

/* Writes job.lua and axpy.cu. */
void e2e_write_job(e2e_changes changes);
#define E2E_JOB(...) e2e_write_job((e2e_changes){__VA_ARGS__})

/* Runs `tiletune tune job.lua --json FLAGS`, which must succeed. Returns the first problem's final. */
json_t *e2e_tune(const char *flags);
/* The same, where no configuration may pass. */
json_t *e2e_tune_in_vain(const char *flags);

double e2e_number(const json_t *value, const char *path);
const char *e2e_string(const json_t *value, const char *path);
/* "passed=2 wrong=1": the counts that are not 0, in the order of tt_status, with ok and pruned as one. */
const char *e2e_counts(const json_t *final);
const char *e2e_winner(const json_t *final); /* "v=2" */
/* The messages of the failures with this status, a line each. */
const char *e2e_failures(const json_t *final, const char *status);

#define ck_assert_measured(final, count) ck_assert_int_eq((int)e2e_number(final, "measured"), count)
/* Both are checked, and the failures are shown if either differs. */
void e2e_expect_at(const json_t *final, const char *counts, const char *winner, int line);
#define ck_assert_outcome(final, counts, winner) e2e_expect_at(final, counts, winner, __LINE__)

/* Starts a command that is not a pipeline, in a process group of its own, with its output in the files out and err. */
pid_t e2e_start(const char *command);
/* Its exit status, or 128 + the signal. */
int e2e_wait(pid_t child);
/* Waits until a shell command succeeds. */
void e2e_await(const char *condition);
/* Waits until a store holds this many results. Returns how many it holds. */
uint32_t e2e_await_results(const char *store, uint32_t count);
/* Fails unless, within a few seconds, no other process has this test's folder as its own. */
void e2e_expect_no_process(void);

/* Starts the fake's log afresh, in the file `calls`. */
void e2e_log_calls(void);
/* How many logged calls start with `prefix`. */
uint32_t e2e_calls(const char *prefix);

#endif
