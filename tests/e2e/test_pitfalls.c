/* Failures that users of other tuners report. Stale caches are in test_resume.c, and slow compiles in test_faults.c. */
#include <linux/capability.h>
#include <sqlite3.h>
#include <sys/prctl.h>

#include "support/e2e.h"

/* Each variant traps if it ever finds its own earlier output, so a pass covers the timed runs too. */
START_TEST(an_atomic_sum_starts_afresh_in_every_run) {
  tt_use_gpu(_i);
  E2E_JOB(.body = "if (atomicAdd(y, x[i]) >= n) __trap();\nreturn;",
          .lua = "job.runtime, job.reference = { 'v' }, nil\n"
                 "function job.buffers(p)\n"
                 "  return { x = tt.input('f32', p.n, 1),\n"
                 "           y = tt.inout('f32', 1, { fill = 0, rtol = 0, expect = function() return p.n end }) }\n"
                 "end");
  const char *const methods[] = {"", "--flush rotate", "--flush none", "--mode graph", "--mode host"};
  for (size_t i = 0; i < TT_COUNT(methods); i++) {
    const json_t *final = e2e_tune(methods[i]);
    ck_assert_msg(strcmp(e2e_counts(final), "passed=3") == 0, "%s: %s", methods[i], e2e_failures(final, NULL));
    ck_assert(json_is_true(tt_at(final, "best.verified")));
  }
}
END_TEST

START_TEST(a_variant_that_writes_nothing_is_wrong) {
  tt_use_gpu(_i);
  E2E_JOB(.body = "if (v != 2) y[i] = 2 * x[i];\nreturn;",
          .lua = "job.reference = nil\n"
                 "function job.buffers(p)\n"
                 "  return { x = tt.input('f32', p.n, 3), y = tt.output('f32', p.n, { expect = function() return 6 end "
                 "}) }\n"
                 "end\n"
                 "function vary.us(c) return 20 * c.v end");
  ck_assert_outcome(e2e_tune("--strategy exhaustive"), "passed=2 wrong=1", "v=1");
}
END_TEST

START_TEST(a_variant_that_fails_only_when_repeated_cannot_win) {
  tt_use_gpu(_i);
  E2E_JOB(.top = "__device__ int runs;",
          .body = "if (i == 0 && ++runs > 2) {\n  if (v == 2) y[1ull << 40] = 1;\n  if (v == 1) return;\n}");
  ck_assert_outcome(e2e_tune(""), "passed=1 crashed=1 wrong=1", "v=3");
}
END_TEST

/* The count reaches 9 only in the final, among the other finalists. */
START_TEST(a_fault_in_the_final_is_traced_to_its_variant) {
  tt_use_gpu(_i);
  E2E_JOB(.top = "__device__ int runs;",
          .body = "if (i == 0 && ++runs == 9) {\n  if (v == 2) y[1ull << 40] = 1;\n  if (v == 1) x[5] = 77;\n}");
  ck_assert_outcome(e2e_tune("--repeats 2 --warmup 0 --finals 60s"), "passed=1 crashed=1 wrong=1", "v=3");
}
END_TEST

START_TEST(a_timed_out_kernel_is_gone_before_the_next_is_timed) {
  tt_use_gpu(_i);
  E2E_JOB(.lua = "function vary.us(c) return c.v == 1 and 6e7 or 20 * c.v end");
  e2e_log_calls();
  const json_t *final = e2e_tune("--strategy exhaustive --timeout 1s");
  ck_assert_outcome(final, "passed=2 timeout=1", "v=2");
  ck_assert_double_lt(e2e_number(final, "best.time_ms"), 0.06);
  if (_i == TT_REAL_GPU) return;
  /* The first worker logs that its kernel still runs; nothing of it may follow the next worker's first launch. */
  ck_assert_uint_gt(e2e_calls("running axpy"), 0);
  ck_assert_exit(
      tt_sh("awk '$2 == \"running\" && !stuck { stuck = $1 } stuck && $1 != stuck && /Launch/ { next_began = 1 }"
            " next_began && $1 == stuck { overlap = 1 } END { exit overlap || !next_began }' calls"),
      0);
}
END_TEST

START_TEST(dynamic_shared_memory_opts_in_counting_the_static) {
  tt_use_gpu(_i);
  E2E_JOB(.body = "__shared__ volatile float little[64];\nextern __shared__ volatile float much[];\n"
                  "little[threadIdx.x] = x[i];\nmuch[12287 - threadIdx.x] = x[i];\n"
                  "y[i] += little[threadIdx.x] + much[12287 - threadIdx.x];\nreturn;",
          .lua = "job.runtime = { 'v' }\n"
                 "function vary.launch(c) return { shared = ({ 64, 48, 1000 })[c.v] * 1024 } end");
  const json_t *final = e2e_tune("");
  ck_assert_outcome(final, "passed=2 launch_error=1", "v=2");
  ck_assert_contains(e2e_failures(final, "launch_error"), "shared");
}
END_TEST

/* 100 values stay live across volatile accesses. */
START_TEST(too_few_registers_is_a_launch_error) {
  tt_use_gpu(_i);
  E2E_JOB(.body = "#ifdef __fake_registers\n__fake_registers(128);\n#endif\n"
                  "if (cycles < 0) {\n  float held[100];\n  volatile float *z = y;\n"
                  "#pragma unroll\n  for (int j = 0; j < 100; j++) held[j] = z[i + j];\n"
                  "#pragma unroll\n  for (int j = 0; j < 100; j++) z[i + j] = held[99 - j];\n}",
          .lua = "job.runtime = { 'v' }; function vary.launch(c) return { block = c.v == 1 and 1024 or 64 } end");
  const json_t *final = e2e_tune("");
  ck_assert_outcome(final, "passed=2 launch_error=1", "v=2");
  ck_assert_contains(e2e_failures(final, "launch_error"), "registers");
}
END_TEST

START_TEST(failures_rank_last_when_maximising) {
  tt_use_gpu(_i);
  E2E_JOB(.lua = "job.params.v = tt.range(1, 4)\n"
                 "job.metrics = { debt = function(r, p, c) return -100 - c.v end }\n"
                 "job.objective = { 'debt', maximize = true }\n"
                 "function vary.launch(c) return { grid = c.v == 1 and 1 or 4, block = c.v == 2 and 2048 or 64 } end");
  const json_t *final = e2e_tune("");
  ck_assert_outcome(final, "passed=2 launch_error=1 wrong=1", "v=3");
  ck_assert_double_eq(e2e_number(final, "best.metrics.debt"), -103);
}
END_TEST

START_TEST(a_constraint_keeps_what_it_captured) {
  tt_use_gpu(_i);
  E2E_JOB(.lua = "job.params.v, job.constraints = tt.range(1, 6), {}\n"
                 "for _, banned in ipairs { 1, 2, 5 } do\n"
                 "  table.insert(job.constraints, function(v) return v ~= banned end)\n"
                 "end");
  ck_assert_outcome(e2e_tune(""), "passed=3", "v=3");
}
END_TEST

START_TEST(a_card_that_always_throttles_gives_a_result_and_a_warning) {
  tt_use_gpu(_i);
  E2E_JOB(.lua = "");
  setenv("TT_FAKE_THROTTLE", "0x48", 1);
  const json_t *final = e2e_tune("");
  ck_assert_outcome(final, "passed=3", "v=2");
  ck_assert_contains(e2e_string(final, "warnings.0"), "throttl");
}
END_TEST

static void expect_refused(const char *words) {
  ck_assert_exit(tt_sh("cp tiletune.db before"), 0);
  const tt_ran ran = tt_sh("tiletune tune job.lua --set n=7");
  ck_assert_exit(ran, 2);
  ck_assert_contains(ran.err, "tiletune.db");
  ck_assert_contains(ran.err, words);
  ck_assert_exit(tt_sh("cmp tiletune.db before && rm -f tiletune.db before && cp whole.db tiletune.db"), 0);
}

START_TEST(a_bad_store_is_refused_and_left_as_it_is) {
  tt_use_gpu(_i);
  E2E_JOB(.lua = "");
  e2e_tune("");
  ck_assert_exit(tt_sh("cp tiletune.db whole.db"), 0);
  sqlite3 *db = NULL;
  ck_assert(sqlite3_open("tiletune.db", &db) == SQLITE_OK &&
            sqlite3_exec(db, "PRAGMA user_version = 999", NULL, NULL, NULL) == SQLITE_OK);
  sqlite3_close(db);
  expect_refused("newer");
  ck_assert_exit(tt_sh("printf 'not a page' | dd of=tiletune.db bs=1 seek=100 conv=notrunc"), 0);
  expect_refused("corrupt");
  /* Without this, root could write to it all the same. */
  prctl(PR_CAPBSET_DROP, CAP_DAC_OVERRIDE);
  ck_assert_exit(tt_sh("chmod a-w tiletune.db && ! test -w tiletune.db"), 0);
  expect_refused("read-only");
  ck_assert_measured(e2e_tune(""), 0);
}
END_TEST

/* The limit on a file's size stands for a full disk. */
START_TEST(a_full_disk_is_an_error_and_loses_nothing) {
  tt_use_gpu(_i);
  E2E_JOB(.lua = "job.params.v = tt.range(1, 60)");
  e2e_tune("--strategy exhaustive --budget 3");
  const tt_ran ran = tt_sh("trap '' XFSZ; ulimit -f 400; tiletune tune job.lua --strategy exhaustive");
  ck_assert_exit(ran, 1);
  ck_assert_contains(ran.err, "tiletune.db");
  const int stored = (int)e2e_await_results("tiletune.db", 0);
  ck_assert_msg(stored > 3 && stored < 60, "%d results", stored);
  const json_t *final = e2e_tune("--strategy exhaustive");
  ck_assert_outcome(final, "passed=60", "v=2");
  ck_assert_measured(final, 60 - stored);
}
END_TEST

void tt_suite(TCase *tests) {
  tt_add_gpu_test(tests, an_atomic_sum_starts_afresh_in_every_run);
  tt_add_gpu_test(tests, a_variant_that_writes_nothing_is_wrong);
  tt_add_gpu_test(tests, a_variant_that_fails_only_when_repeated_cannot_win);
  tt_add_gpu_test(tests, a_fault_in_the_final_is_traced_to_its_variant);
  tt_add_gpu_test(tests, a_timed_out_kernel_is_gone_before_the_next_is_timed);
  tt_add_gpu_test(tests, dynamic_shared_memory_opts_in_counting_the_static);
  tt_add_gpu_test(tests, too_few_registers_is_a_launch_error);
  tt_add_fake_test(tests, failures_rank_last_when_maximising);
  tt_add_fake_test(tests, a_constraint_keeps_what_it_captured);
  tt_add_fake_test(tests, a_card_that_always_throttles_gives_a_result_and_a_warning);
  tt_add_fake_test(tests, a_bad_store_is_refused_and_left_as_it_is);
  tt_add_fake_test(tests, a_full_disk_is_an_error_and_loses_nothing);
}
