/* The teaching jobs are right on sizes that their tiles do not divide, and stay short. */
#include "kernels/jobs.h"

START_TEST(transpose) {
  tt_use_gpu(_i);
  all_right(bench_job("transpose", "--set rows=70 --set cols=45 --config tile=32,block_y=8,padding=1 "
                                   "--config tile=16,block_y=16,padding=0"),
            3);
}
END_TEST

START_TEST(reduction) {
  tt_use_gpu(_i);
  all_right(bench_job("reduction", "--set n=5003 --config block_size=128,loads=4,atomic_per=block,blocks_per_sm=1 "
                                   "--config block_size=128,loads=1,atomic_per=warp,blocks_per_sm=2"),
            2);
}
END_TEST

START_TEST(stencil) {
  tt_use_gpu(_i);
  all_right(bench_job("stencil", "--set rows=37 --set cols=70 --set radius=3 "
                                 "--config block_x=32,block_y=2,rows_per_thread=4"),
            1);
}
END_TEST

START_TEST(templated) {
  tt_use_gpu(_i);
  const tt_ran ran = bench_job("templated", "--set n=1003 --config block_size=64,width=4");
  all_right(ran, 1);
  const json_t *second = tt_at(tt_parse(ran.out), "problems.1");
  ck_assert_str_eq(json_string_value(tt_at(second, "problem.type")), "f64");
  ck_assert_str_eq(json_string_value(tt_at(second, "results.0.status")), "ok");
}
END_TEST

START_TEST(each_is_under_50_lines) {
  static const char *const jobs[] = {"transpose", "reduction", "stencil", "templated"};
  for (size_t i = 0; i < sizeof jobs / sizeof *jobs; i++) {
    int lines = 0;
    for (const char *at = tt_read(tt_text("%s/scripts/%s.lua", tt_source_dir(), jobs[i])); *at; at++)
      lines += *at == '\n';
    ck_assert_msg(lines > 0 && lines < 50, "%s has %d lines", jobs[i], lines);
  }
}
END_TEST

void tt_suite(TCase *tests) {
  tt_add_gpu_test(tests, transpose);
  tt_add_gpu_test(tests, reduction);
  tt_add_gpu_test(tests, stencil);
  tt_add_gpu_test(tests, templated);
  tcase_add_test(tests, each_is_under_50_lines);
}
