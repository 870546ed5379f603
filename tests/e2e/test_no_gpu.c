/* What works with no GPU, with the real NVRTC, and what is said about the rest. */
#include "support/e2e.h"

static const json_t *run_on_yardstick(const char *command, const char *job, const char *flags) {
  const tt_ran ran =
      tt_sh("CUDA_VISIBLE_DEVICES= tiletune %s '%s/bench/jobs/%s' --json %s", command, tt_source_dir(), job, flags);
  ck_assert_exit(ran, 0);
  return tt_parse(ran.out);
}

START_TEST(the_hotspot_space_is_counted) {
  ck_assert_double_eq(e2e_number(run_on_yardstick("space", "hotspot_space.lua", ""), "valid"), 349853);
}
END_TEST

START_TEST(the_faults_job_has_one_variant_that_does_not_compile) {
  const json_t *first = run_on_yardstick("compile", "faults.lua", "--arch sm_90a");
  ck_assert(json_equal(tt_at(first, "compiled"), tt_parse("8")) && json_equal(tt_at(first, "failed"), tt_parse("1")));
  const json_t *second = run_on_yardstick("compile", "faults.lua", "--arch sm_90a");
  ck_assert_double_eq(e2e_number(second, "compiled"), 0);
  ck_assert_double_eq(e2e_number(second, "cached"), 8);
  ck_assert_double_eq(e2e_number(second, "failed"), 1);
}
END_TEST

START_TEST(too_much_static_shared_memory_is_named) {
  E2E_JOB(.body = "__shared__ volatile float huge[99999];\nhuge[i] = 1;", .lua = "job.runtime = { 'v' }");
  ck_assert_contains(tt_sh("tiletune compile job.lua --arch sm_80 2>&1").out, "too much shared");
}
END_TEST

START_TEST(compiling_never_starts_the_driver) {
  tt_use_gpu(TT_FAKE_DRIVER_ONLY);
  E2E_JOB(.lua = "");
  e2e_log_calls();
  ck_assert_exit(tt_sh("tiletune compile job.lua --arch sm_90a"), 0);
  ck_assert_uint_eq(e2e_calls("cuInit"), 0);
}
END_TEST

static void expect_no_gpu(void) {
  E2E_JOB(.lua = "");
  const char *const commands[] = {"tune job.lua", "bench job.lua --config v=1"};
  for (size_t i = 0; i < TT_COUNT(commands); i++) {
    const tt_ran ran = tt_sh("CUDA_VISIBLE_DEVICES= tiletune %s", commands[i]);
    ck_assert_exit(ran, 1);
    ck_assert_msg(strstr(ran.err, "driver") || strstr(ran.err, "GPU"), "%.1500s", ran.err);
    ck_assert_str_eq(ran.out, "");
  }
}

START_TEST(tuning_says_what_this_machine_lacks) { expect_no_gpu(); }
END_TEST

START_TEST(tuning_says_that_the_driver_sees_no_card) {
  tt_use_gpu(_i);
  expect_no_gpu();
}
END_TEST

START_TEST(doctor_lists_what_it_finds) {
  tt_use_gpu(_i);
  const tt_ran ran = tt_sh("TT_FAKE_GPUS=2 TT_FAKE_NAMES=First,Second tiletune doctor");
  ck_assert_exit(ran, 0);
  const char *const shown[] = {"First", "Second", "libnvrtc.so.13", "13.0"};
  for (size_t i = 0; i < TT_COUNT(shown); i++) ck_assert_contains(ran.out, shown[i]);
  ck_assert(json_is_object(tt_parse(tt_sh("TT_FAKE_GPUS=0 tiletune doctor --json").out)));
}
END_TEST

void tt_suite(TCase *tests) {
  tcase_add_test(tests, the_hotspot_space_is_counted);
  tcase_add_test(tests, tuning_says_what_this_machine_lacks);
  tt_add_fake_test(tests, tuning_says_that_the_driver_sees_no_card);
  tt_add_fake_test(tests, doctor_lists_what_it_finds);
  if (!tt_have_real_nvrtc()) {
    tt_skip(3, "NVRTC is not installed");
    return;
  }
  tcase_add_test(tests, the_faults_job_has_one_variant_that_does_not_compile);
  tcase_add_test(tests, too_much_static_shared_memory_is_named);
  tt_add_fake_test(tests, compiling_never_starts_the_driver);
}
