/* Lua strategies driving the tuner. */
#include "support/e2e.h"

START_TEST(a_jobs_function_chooses_what_is_measured) {
  tt_use_gpu((tt_gpu_kind)_i);
  E2E_JOB(.lua = "job.params.v = tt.range(1, 9)\n"
                 "job.strategy = function(s)\n"
                 "  local results = s:measure { { v = 7 }, { v = 2 } }\n"
                 "  assert(results[1].config.v == 7 and results[2].time_ms < results[1].time_ms)\n"
                 "  s:measure(s.space:neighbors(s:best().config, 1))\n"
                 "end");
  const json_t *final = e2e_tune("");
  ck_assert_outcome(final, "passed=4", "v=2");
  ck_assert_str_eq(e2e_string(final, "search.strategy"), "lua");
  ck_assert_measured(e2e_tune(""), 0);
}
END_TEST

START_TEST(an_example_file_is_a_strategy) {
  tt_use_gpu((tt_gpu_kind)_i);
  E2E_JOB(.lua = "job.params.v = tt.range(1, 6)");
  char *flags = tt_format("--strategy '%s/scripts/coarse_fine.lua'", tt_source_dir());
  const json_t *final = e2e_tune(flags);
  free(flags);
  ck_assert_str_eq(e2e_winner(final), "v=2");
  ck_assert_exit(tt_sh("tiletune replay tiletune.db --strategy '%s/scripts/hill_climb.lua'", tt_source_dir()), 0);
}
END_TEST

void tt_suite(TCase *tests) {
  tt_add_gpu_test(tests, a_jobs_function_chooses_what_is_measured);
  tt_add_gpu_test(tests, an_example_file_is_a_strategy);
}
