/* The sustained method, the two times of a final, and the winner's limit. */
#include "support/e2e.h"

/* With y as an output, nothing has to be restored between runs. */
#define PLAIN_OUTPUT                                                                                                   \
  "function job.buffers(p) return { x = tt.input('f32', p.n), y = tt.output('f32', p.n) } end\n"                       \
  "job.reference = nil\n"

/* v=1 spins 40 us longer whenever it meets other buffers than in its last run, as if they were out of its cache. */
#define SLOW_WHEN_ROTATED                                                                                              \
  .top = "__device__ const float *last;", .body = "if (v == 1 && blockIdx.x + threadIdx.x == 0) {"                     \
                                                  "  const long long from = clock64();"                                \
                                                  "  while (last != x && clock64() - from < 80000) {}"                 \
                                                  "  last = x; }"

static json_t *bench(const char *flags) {
  const tt_ran ran = tt_sh("tiletune bench job.lua --json %s", flags);
  ck_assert_exit(ran, 0);
  return tt_at(tt_parse(ran.out), "problems.0");
}

START_TEST(runs_go_back_to_back_in_a_graph_on_four_times_l2_of_buffers) {
  tt_use_gpu(_i);
  E2E_JOB(.lua = PLAIN_OUTPUT "function vary.launch() return { grid = 1, block = 1 } end");
  e2e_log_calls();
  const json_t *outcome = bench("--config v=2 --set n=65536 --method sustained --warmup 1 --repeats 5");
  ck_assert_str_eq(e2e_string(outcome, "method.method"), "sustained");
  /* The spin is 20 us and a launch 0.5 us. The runs of a graph share the 4 us of the events. */
  ck_assert_double_eq_tol(e2e_number(outcome, "results.0.time_ms"), 0.0215, 0.0011);
  ck_assert_double_lt(e2e_number(outcome, "method.floor_ms"), 0.002);
  ck_assert_str_eq(tt_sh("awk '$3 == \"axpy\" && /Launch/ && !seen[$NF]++ { n++ } END { print n }' calls").out, "2\n");
  ck_assert_uint_eq(e2e_calls("cuMemsetD8Async bytes=524288"), 1); /* only when the flush's memory is made */
}
END_TEST

/* The ordinary launches between the last dependent one outside a graph, and the graph's capture. */
static int64_t launches_before_capture(void) {
  return strtol(tt_sh("awk '/BeginCapture/ { inside = 1; plain = n } /EndCapture/ { inside = 0 }"
                      " / overlap$/ && inside { print plain; exit } /cuLaunchKernel/ && !inside { n = / overlap$/ ? 0 "
                      ": n + 1 }' calls")
                    .out,
                NULL, 10);
}

START_TEST(a_sustained_time_that_decides_is_that_of_a_program_with_two_streams) {
  tt_use_gpu(_i);
  E2E_JOB(.lua = PLAIN_OUTPUT "job.params.v = { 2 }\n"
                              "function vary.launch() return { grid = 1, block = 1, overlap = true } end\n"
                              "job.problems = { { n = 64 }, { n = 128 } }");
  e2e_log_calls();
  ck_assert_exit(tt_sh("tiletune tune job.lua --finals 20ms --sustain 50ms"), 0);
  ck_assert_uint_eq(e2e_calls("cuStreamCreate"), 1);
  e2e_log_calls();
  ck_assert_exit(tt_sh("tiletune tune job.lua --finals 20ms --method sustained"), 0);
  ck_assert_uint_eq(e2e_calls("cuStreamCreate"), 1 + e2e_calls("cuStreamBeginCapture"));
  ck_assert_int_ge(launches_before_capture(), 8);
}
END_TEST

/* The kernel faults if it ever meets an in-out that an earlier run has changed. */
START_TEST(in_outs_are_restored_outside_the_time) {
  tt_use_gpu(_i);
  E2E_JOB(.body = "if (i < n && y[i] >= 1) __trap();",
          .lua = "function job.buffers(p) return { x = tt.input('f32', p.n, { min = 1, max = 2 }),\n"
                 "                                 y = tt.inout('f32', p.n, { min = 0, max = 0.5 }) } end\n"
                 "job.params.v = { 2 }");
  const json_t *final = e2e_tune("--method sustained --finals 100ms");
  ck_assert_outcome(final, "passed=1", "v=2");
  ck_assert_double_lt(e2e_number(final, "sustained.time_ms"), e2e_number(final, "best.time_ms"));
}
END_TEST

START_TEST(buffers_too_large_to_rotate_are_timed_in_place) {
  tt_use_gpu(_i);
  E2E_JOB(.lua = PLAIN_OUTPUT "function vary.launch() return { grid = 1, block = 1 } end; job.params.v = { 2 }");
  setenv("TT_FAKE_L2_KB", "16384", 1);
  setenv("TT_FAKE_MEMORY_MB", "64", 1);
  const json_t *final = e2e_tune("--set n=2097152 --finals 20ms --sustain 200ms");
  ck_assert_double_eq_tol(e2e_number(final, "sustained.time_ms"), 0.0225, 0.0021);
}
END_TEST

START_TEST(a_final_has_both_times_and_says_where_they_disagree) {
  tt_use_gpu(_i);
  E2E_JOB(SLOW_WHEN_ROTATED, .lua = PLAIN_OUTPUT
                             "job.params.v = { 1, 2 }; function vary.us(c) return 38 + 2 * c.v end\n"
                             "job.baselines = { usual = function(gpu, p, b)\n"
                             "  gpu:launch { 'axpy', defines = { v = 2 }, grid = 4, block = 64,\n"
                             "               args = { b.y, b.x, tt.i32(p.n), tt.i64(120000) } } end }");
  const json_t *cold = e2e_tune("--finals 100ms");
  ck_assert_str_eq(e2e_winner(cold), "v=1");
  ck_assert_str_eq(e2e_string(cold, "decided_by"), "cold");
  ck_assert_double_eq_tol(e2e_number(cold, "best.time_ms"), 0.0448, 0.001);
  ck_assert_double_eq_tol(e2e_number(cold, "sustained.time_ms"), 0.081, 0.005);
  ck_assert_double_eq_tol(e2e_number(cold, "sustained.baselines.usual.gain"), 61.0 / 81, 0.05);
  ck_assert_double_eq_tol(e2e_number(cold, "baselines.0.gain"), 64.8 / 44.8, 0.02);
  ck_assert_str_eq(e2e_string(cold, "disagreement.method"), "sustained");
  ck_assert_double_eq(e2e_number(cold, "disagreement.config.v"), 2);

  const json_t *sustained = e2e_tune("--finals 100ms --method sustained");
  ck_assert_outcome(sustained, "passed=2", "v=2");
  ck_assert_measured(sustained, 2);
  ck_assert_str_eq(e2e_string(sustained, "decided_by"), "sustained");
  ck_assert_double_eq_tol(e2e_number(sustained, "best.time_ms"), 0.0468, 0.001); /* still the cold time */
  ck_assert_double_eq(e2e_number(sustained, "best.score"), e2e_number(sustained, "sustained.time_ms"));
  ck_assert_str_eq(e2e_string(sustained, "disagreement.method"), "cold");
  ck_assert(
      json_equal(tt_at(e2e_tune("--finals 100ms --method sustained"), "sustained"), tt_at(sustained, "sustained")));
}
END_TEST

START_TEST(a_job_decides_by_the_sustained_time_unless_the_caller_sets_up_the_cold_one) {
  tt_use_gpu(_i);
  E2E_JOB(.lua = PLAIN_OUTPUT "job.params.v, job.decided_by = { 2 }, 'sustained'");
  ck_assert_str_eq(e2e_string(e2e_tune("--finals 20ms"), "decided_by"), "sustained");
  ck_assert_ptr_null(tt_at(bench("--repeats 3"), "method.method"));
  ck_assert_str_eq(e2e_string(e2e_tune("--finals 20ms --flush read --sustain 0"), "decided_by"), "cold");
  E2E_JOB(.lua = "job.decided_by = 'sustain'");
  const tt_ran ran = tt_sh("tiletune tune job.lua");
  ck_assert_exit(ran, 2);
  ck_assert_contains(ran.err, "decided_by cannot be 'sustain'; did you mean 'sustained'?");
}
END_TEST

START_TEST(the_second_timing_keeps_to_its_budget) {
  tt_use_gpu(_i);
  E2E_JOB(.lua = "job.params.v = { 2 }; function vary.us() return 3000 end");
  e2e_log_calls();
  const json_t *off = e2e_tune("--finals 10ms --sustain 0");
  ck_assert(!tt_at(off, "sustained") && !tt_at(off, "warnings"));
  const json_t *too_slow = e2e_tune("--finals 10ms --sustain 10ms");
  ck_assert_ptr_null(tt_at(too_slow, "sustained"));
  ck_assert_contains(e2e_string(too_slow, "warnings.0"), "give --sustain 1s");
  ck_assert_double_eq_tol(e2e_number(e2e_tune("--finals 10ms --sustain 100ms"), "sustained.time_ms"), 3, 0.01);
}
END_TEST

/* The fake takes 20% longer once it has run flat out for a while. */
START_TEST(the_sustained_time_is_that_at_the_power_cap) {
  tt_use_gpu(_i);
  E2E_JOB(.lua = PLAIN_OUTPUT "job.params.v = { 2 }; function vary.us() return 180 end");
  setenv("TT_FAKE_POWER_CAP", "0.2", 1);
  setenv("TT_FAKE_THROTTLE", "4", 1);
  const json_t *final = e2e_tune("--finals 50ms --sustain 200ms");
  ck_assert_double_eq_tol(e2e_number(final, "best.time_ms"), 0.1848, 5e-4);
  ck_assert_double_eq_tol(e2e_number(final, "sustained.time_ms"), 0.217, 2e-3);
}
END_TEST

START_TEST(gains_at_the_power_cap_are_right_over_near_far_and_twin_baselines) {
  tt_use_gpu(_i);
  E2E_JOB(.lua = PLAIN_OUTPUT "job.params.v, job.runtime = { 2 }, { 'v' }; function vary.us(c) return 100 * c.v end\n"
                              "local function as(v) return function(gpu, p, b) job.run(gpu, { v = v }, p, b) end end\n"
                              "job.baselines = { same = as(2), near = as(2.25), far = as(6) }");
  setenv("TT_FAKE_POWER_CAP", "0.2", 1);
  setenv("TT_FAKE_THROTTLE", "4", 1);
  const json_t *final = e2e_tune("--finals 200ms --method sustained");
  ck_assert_double_eq(e2e_number(final, "sustained.baselines.same.gain"), 1);
  ck_assert_double_eq_tol(e2e_number(final, "sustained.baselines.near.gain"), 1.125, 0.01);
  ck_assert_double_eq_tol(e2e_number(final, "sustained.baselines.far.gain"), 3, 0.05);
}
END_TEST

/* The number of nodes tells the two graphs apart in the log. */
START_TEST(a_far_slower_baseline_has_its_turns_apart) {
  tt_use_gpu(_i);
  E2E_JOB(.lua =
              PLAIN_OUTPUT "job.params.v = { 2 }; function vary.us() return 1000 end\n"
                           "job.baselines = { slow = function(gpu, p, b) for _ = 1, 3 do\n"
                           "  gpu:launch { 'axpy', grid = 1, block = 1, args = { b.y, b.x, tt.i32(1), tt.i64(2e6) } }\n"
                           "end end }");
  e2e_log_calls();
  const json_t *results = tt_at(bench("--config v=2 --method sustained --warmup 1 --repeats 6"), "results");
  ck_assert_double_eq_tol(e2e_number(results, "1.time_ms") / e2e_number(results, "0.time_ms"), 3, 0.02);
  const char *runs = tt_sh("awk '/cuGraphLaunch/ { print $3 }' calls | uniq -c | awk '$1 >= 6 { print $2 }'").out;
  ck_assert_contains(runs, "nodes=4\nnodes=3\n");
}
END_TEST

START_TEST(a_baseline_with_a_finalists_plan_takes_its_times) {
  tt_use_gpu(_i);
  E2E_JOB(.lua = "job.params.v = { 2 }; job.runtime = { 'v' }");
  e2e_log_calls();
  bench("--config v=2 --warmup 1 --repeats 5");
  const uint32_t alone = e2e_calls("cuLaunchKernelEx axpy");
  E2E_JOB(.lua = "job.params.v = { 2 }; job.runtime = { 'v' }\n"
                 "job.baselines = { same = function(gpu, p, b) job.run(gpu, { v = 2 }, p, b) end }");
  e2e_log_calls();
  bench("--config v=2 --warmup 1 --repeats 5");
  ck_assert_uint_eq(e2e_calls("cuLaunchKernelEx axpy"), alone);
  const json_t *final = e2e_tune("--finals 20ms --sustain 50ms");
  ck_assert(json_is_true(tt_at(final, "baselines.0.verified")));
  ck_assert_double_eq(e2e_number(final, "baselines.0.gain"), 1);
  ck_assert_double_eq(e2e_number(final, "baselines.0.sustained_ms"), e2e_number(final, "sustained.time_ms"));
}
END_TEST

/* A chain of loads takes less than half as long if their lines are still in L2. One variant asks L2 to keep them. */
START_TEST(lines_of_high_priority_do_not_outlive_a_flush) {
  tt_write("job.lua",
           "local tt = require 'tiletune'\n"
           "return tt.job { params = { KEEP = { 0, 1 } }, code = [[\n"
           "  __global__ void chase(const int *x, float *y) {\n"
           "    unsigned long long policy;\n"
           "    asm(\"createpolicy.fractional.L2::evict_last.b64 %0, 1.0;\" : \"=l\"(policy));\n"
           "    int at = 0;\n"
           "    for (int i = 0; i < 200; i++) {\n"
           "      const int *line = x + 1024 * i + at;\n"
           "      if (!KEEP) at = __ldcg(line);\n"
           "      if (KEEP) asm volatile(\"ld.global.cg.L2::cache_hint.u32 %0, [%1], %2;\" : \"=r\"(at) : \"l\"(line), "
           "\"l\"(policy));\n"
           "    }\n"
           "    *y = at; }]],\n"
           "  buffers = { x = tt.input('i32', 1 << 18, { min = 0, max = 0 }), y = tt.output('f32', 1) },\n"
           "  run = function(gpu, c, p, b) gpu:launch { 'chase', grid = 1, block = 1, args = { b.x, b.y } } end }\n");
  const double plain_ms = e2e_number(bench("--config KEEP=0"), "results.0.time_ms");
  ck_assert_double_gt(e2e_number(bench("--config KEEP=1"), "results.0.time_ms"), 0.9 * plain_ms);
}
END_TEST

START_TEST(a_plan_that_a_graph_refuses_loses_only_its_sustained_time) {
  tt_use_gpu(_i);
  E2E_JOB(.lua = "job.params.v = { 2 }");
  setenv("TT_FAKE_FAULT", "cuGraphInstantiateWithFlags:1+:900", 1);
  const json_t *final = e2e_tune("--finals 10ms");
  ck_assert_outcome(final, "passed=1", "v=2");
  ck_assert_contains(e2e_string(final, "warnings.0"), "a finalist has no sustained time");
}
END_TEST

static json_t *limit_of(const char *amounts) {
  E2E_JOB(.lua = tt_text("job.params.v = { 2 }; %s", amounts));
  return e2e_tune("--finals 10ms --sustain 50ms");
}

/* The fake reads ten bytes a nanosecond, and copies as many. A run takes about 21 us. */
START_TEST(the_limit_is_the_ceiling_that_allows_the_least) {
  tt_use_gpu(_i);
  const json_t *memory = limit_of("job.bytes = 2e5");
  ck_assert_str_eq(e2e_string(memory, "limit.bound"), "memory");
  ck_assert_double_eq_tol(e2e_number(memory, "limit.read_gbps"), 10, 0.1);
  ck_assert_double_eq_tol(e2e_number(memory, "limit.share") * e2e_number(memory, "sustained.time_ms"), 0.012, 0.0005);
  ck_assert_str_eq(e2e_string(limit_of("job.bytes = 8"), "limit.bound"), "launch");
  const json_t *compute = limit_of("job.flops = 1e15");
  ck_assert_str_eq(e2e_string(compute, "limit.bound"), "compute");
  ck_assert_double_eq(e2e_number(compute, "limit.share"), 1);
}
END_TEST

/* The fake has 4 SMs, each with 2,048 threads, 65,536 registers and 228 KiB of shared memory. */
START_TEST(a_finalist_gives_its_occupancy_and_waves) {
  tt_use_gpu(_i);
  const struct {
    const char *launch, *bound;
    double blocks, waves, last_wave;
  } cases[] = {{"grid = 10, block = 1024", "threads", 2, 2, 0.25},
               {"grid = 128, block = 32", "blocks", 32, 1, 1},
               {"grid = 9, block = 64, shared = 100000", "shared", 2, 2, 0.125}};
  for (size_t i = 0; i < TT_COUNT(cases); i++) {
    E2E_JOB(.lua = tt_text("job.params.v = { 2 }; function vary.launch() return { %s } end", cases[i].launch));
    const json_t *kernel = tt_at(e2e_tune("--finals 1ms --sustain 0"), "best.kernels.0");
    ck_assert_str_eq(e2e_string(kernel, "bound_by"), cases[i].bound);
    ck_assert_double_eq(e2e_number(kernel, "blocks_per_sm"), cases[i].blocks);
    ck_assert_double_eq(e2e_number(kernel, "waves"), cases[i].waves);
    ck_assert_double_eq(e2e_number(kernel, "last_wave"), cases[i].last_wave);
  }
}
END_TEST

/* No real kernel passes a ceiling, and a large copy comes near one. */
START_TEST(a_large_copy_is_near_the_memory_limit) {
  tt_use_gpu(_i);
  tt_write("job.lua",
           "local tt = require 'tiletune'\n"
           "return tt.job { params = { v = { 1 } }, problems = { { n = 1 } }, flops = 1, arithmetic = 'f32',\n"
           "  buffers = function(p, device) local n = 10 * device.l2_bytes\n"
           "    return { x = tt.input('u8', n), y = tt.output('u8', n) } end,\n"
           "  run = function(gpu, c, p, b) gpu:copy { dst = b.y, src = b.x } end }\n");
  const json_t *final = e2e_tune("--finals 50ms");
  ck_assert_str_eq(e2e_string(final, "limit.bound"), "memory");
  ck_assert_double_gt(e2e_number(final, "limit.share"), 0.8);
  ck_assert_double_gt(e2e_number(final, "limit.tflops"), 0);
}
END_TEST

void tt_suite(TCase *tests) {
  tt_add_fake_test(tests, runs_go_back_to_back_in_a_graph_on_four_times_l2_of_buffers);
  tt_add_fake_test(tests, a_sustained_time_that_decides_is_that_of_a_program_with_two_streams);
  tt_add_gpu_test(tests, in_outs_are_restored_outside_the_time);
  tt_add_fake_test(tests, buffers_too_large_to_rotate_are_timed_in_place);
  tt_add_fake_test(tests, a_final_has_both_times_and_says_where_they_disagree);
  tt_add_fake_test(tests, a_job_decides_by_the_sustained_time_unless_the_caller_sets_up_the_cold_one);
  tt_add_fake_test(tests, the_second_timing_keeps_to_its_budget);
  tt_add_fake_test(tests, the_sustained_time_is_that_at_the_power_cap);
  tt_add_fake_test(tests, gains_at_the_power_cap_are_right_over_near_far_and_twin_baselines);
  tt_add_fake_test(tests, a_far_slower_baseline_has_its_turns_apart);
  tt_add_fake_test(tests, a_baseline_with_a_finalists_plan_takes_its_times);
  if (tt_have_real_gpu())
    tcase_add_test(tests, lines_of_high_priority_do_not_outlive_a_flush);
  else
    tt_skip(1, "lines_of_high_priority_do_not_outlive_a_flush on a real GPU: there is none");
  tt_add_fake_test(tests, a_plan_that_a_graph_refuses_loses_only_its_sustained_time);
  tt_add_fake_test(tests, the_limit_is_the_ceiling_that_allows_the_least);
  tt_add_fake_test(tests, a_finalist_gives_its_occupancy_and_waves);
  tt_add_gpu_test(tests, a_large_copy_is_near_the_memory_limit);
}
