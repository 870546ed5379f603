/* The GEMM job: its spaces and plans, its kernels under the real NVRTC, and their results on small integers. */
#include <string.h>

#include "base/mem.h"
#include "cli/job_flags.h"
#include "jobs.h"
#include "plan/plan.h"
#include "support/e2e.h"

static const char *job_path(void) { return tt_text("%s/scripts/gemm.lua", tt_source_dir()); }

static const struct profile {
  const char *arch;
  uint32_t shared_per_block;
  bool overlaps;
} profiles[] = {{"sm_90a", 232448, true}, {"sm_86", 101376, false}};

static void check_plan(tt_problem *problem, const struct profile *gpu, const tt_buffers *buffers, json_t *config) {
  tt_error err;
  tt_recording recording = {0};
  ck_assert_msg(problem->record(problem, &(tt_subject){.config = config}, &recording, &err), "%s", err.message);
  tt_plan *plan = tt_plan_decode(recording.plan, buffers, &err);
  ck_assert_msg(plan, "%s", err.message);

  const bool library = strcmp(tt_json_text(config, "family", ""), "library") == 0;
  ck_assert_int_eq(tt_plan_uses_library(plan), library);
  if (strcmp(tt_json_text(problem->keys, "scenario", ""), "paid") == 0)
    ck_assert_uint_eq(plan->phase_ops[TT_PHASE_TIMED], plan->op_count);
  for (const tt_op *op = plan->ops; op < plan->ops + plan->op_count; op++) {
    if (op->kind != TT_OP_LAUNCH) continue;
    ck_assert_int_le(op->launch.shared, gpu->shared_per_block);
    ck_assert(gpu->overlaps || !op->launch.overlap);
  }
  tt_plan_free(plan);
  tt_struct_clear(&tt_recording_schema, &recording);
}

/* The named configurations are in the space. They and some random ones have plans that fit the GPU. */
static void check_problem(tt_problem *problem, const struct profile *gpu, tt_pcg *rng) {
  tt_error err;
  tt_point point;
  tt_description *description = tt_struct_new(&tt_description_schema);
  ck_assert_msg(problem->describe(problem, description, &err), "%s", err.message);
  tt_buffers *buffers = tt_buffers_decode(description->buffers, &err);
  const tt_subjects *guesses = &description->configs;
  ck_assert_uint_ge(guesses->count, 1);
  for (size_t i = 0; i < guesses->count; i++) {
    json_t *config = guesses->items[i].config;
    ck_assert_msg(tt_space_find(problem->space, config, &point, &err), "%s", err.message);
    check_plan(problem, gpu, buffers, config);
  }
  for (int i = 0; i < 10; i++) {
    ck_assert(tt_space_sample(problem->space, rng, &point));
    json_t *config = tt_space_config(problem->space, &point);
    check_plan(problem, gpu, buffers, config);
    json_decref(config);
  }
  tt_buffers_free(buffers);
  tt_struct_free(&tt_description_schema, description);
}

START_TEST(edge_shapes_have_valid_plans) {
  tt_error err;
  tt_pcg rng = tt_pcg_seed(1, 1);
  json_t *flags =
      json_pack("{s:s, s:{s:i}}", "problems", tt_text("%s/bench/gemm/edges.jsonl", tt_source_dir()), "set", "tiles", 2);
  tt_job *job = tt_cli_load_job(job_path(), flags, &err);
  ck_assert_msg(job, "%s", err.message);
  ck_assert_uint_gt(json_array_size(job->info.problems), 10);
  for (size_t i = 0; i < json_array_size(job->info.problems); i += 3) {
    tt_problem *problem = job->open(job, i, NULL, profiles[_i].arch, &err);
    /* Only Hopper has our kernels for 8-bit inputs. */
    if (!problem && !profiles[_i].overlaps &&
        strstr(tt_json_text(json_array_get(job->info.problems, i), "dtype", ""), "m"))
      continue;
    ck_assert_msg(problem, "%s", err.message);
    check_problem(problem, &profiles[_i], &rng);
    problem->close(problem);
  }
  job->close(job);
  json_decref(flags);
}
END_TEST

START_TEST(released_configurations_are_in_the_space) {
  const char *root = tt_source_dir();
  const tt_ran ran = tt_sh("tiletune run %s/tests/kernels/gemm_released.lua %s %s/bench/gemm/sweep.csv"
                           " --set sustained_tiles=0 | diff - %s/tests/kernels/gemm_released.csv",
                           root, job_path(), root, root);
  ck_assert_msg(ran.status == 0, "%.1000s%.1000s", ran.out, ran.err);
}
END_TEST

/* "a=1 b=2" as flags. */
static const char *set(const char *pairs) {
  const size_t size = strcspn(pairs, " ");
  return tt_text("--set %.*s %s", (int)size, pairs, pairs[size] ? set(pairs + size + 1) : "");
}

static const struct {
  const char *pairs, *message;
} refusals[] = {
    {"m=0", "m must be a whole number from 1"},
    {"k=2.5", "k must be a whole number from 1"},
    {"m=100000 n=100000", "a matrix must be at most"},
    {"dtype=f64", "dtype must be f16, bf16, f32, e4m3 or e5m2, not 'f64'"},
    {"repack=false", "repack=false needs scenario=weights"},
    {"scenario=free", "scenario must be paid, stored or weights"},
    {"lda=4094", "lda must be at least the 4095 elements of a row"},
    {"batch=2 stride_c=4095", "stride_c makes the matrices of C overlap"},
    {"activation=swiglu", "swiglu needs an even n"},
    {"scales=row", "scales need a dtype of e4m3 or e5m2"},
    {"out_dtype=bf16", "out_dtype must be the dtype or f32"},
    {"epilogue=absent.cuh", "absent.cuh"},
    {"tile_m=100", "no family runs this problem on H100 (profile) with tile_m=100"},
    {"dtype=f32 family=wgmma", "no family runs this problem"},
};

START_TEST(bad_settings_are_refused) {
  const tt_ran ran = tt_sh("tiletune space %s %s", job_path(), set(refusals[_i].pairs));
  ck_assert_exit(ran, 2);
  ck_assert_contains(ran.err, refusals[_i].message);
}
END_TEST

/* Each family's hungriest tiles. */
static const struct {
  const char *arch, *pairs;
} builds[] = {
    {"sm_90a", "tile_m=128 tile_n=256 pad_a=1 family=wgmma reduce=none pad_inside=none"},
    {"sm_90a", "tile_m=256 tile_n=192 dtype=bf16 trans_b=true family=wgmma reduce=none pad_inside=none"},
    {"sm_90a", "tile_m=192 tile_n=192 m=512 n=512 k=16384 reduce=cluster"},
    {"sm_80", "tile_m=128 tile_n=256 family=mma"},
    {"sm_75", "tile_m=128 tile_n=128 dtype=f32 family=simt"},
};

START_TEST(kernels_compile_without_spills) {
  const tt_ran ran = tt_sh("tiletune compile %s --budget 1 --json --set library=false --set guesses=0 --arch %s %s",
                           job_path(), builds[_i].arch, set(builds[_i].pairs));
  ck_assert_exit(ran, 0);
  const json_t *report = tt_parse(ran.out), *variants = tt_at(report, "variants");
  ck_assert_int_eq(tt_json_int(report, "failed", -1), 0);
  ck_assert_uint_gt(json_array_size(variants), 0);
  for (size_t i = 0; i < json_array_size(variants); i++)
    ck_assert_int_eq(tt_json_int(json_array_get(variants, i), "spill_bytes", -1), 0);
  ck_assert_msg(!strstr(ran.out, "Performance Loss") && !strstr(ran.err, "Performance Loss"), "%s", ran.out);
}
END_TEST

#define HOPPER "cluster_m=1 cluster_n=1 stages=3 pad_c=1 "
#define WHOLE "reduce=none split_k=1 "

/* A problem and a configuration, which need not be in its space. The fake GPU has three SMs here, and no clusters. */
static const struct {
  const char *problem, *config;
} products[] = {
    {"m=11 n=97 k=67 bias=true residual=true", HOPPER WHOLE "family=wgmma tile_m=64 tile_n=96 pad_a=1 pad_b=8"},
    {"m=65 n=40 k=136 trans_b=true dtype=bf16 out_dtype=f32 batch=2 stride_b=0 ldc=43",
     HOPPER "family=wgmma tile_m=128 tile_n=48 reduce=memory split_k=2 pad_a=1 pad_b=1"},
    {"m=70 n=65 k=270 trans_a=true activation=relu bias=true",
     HOPPER "family=pingpong tile_m=64 tile_n=64 reduce=stream split_k=2 pad_a=8 pad_b=8 pad_inside=b"},
    {"m=33 n=80 k=72 scenario=weights activation=swiglu groups=3 bias=true",
     HOPPER WHOLE "family=swapped tile_m=32 tile_n=128 pad_a=1 pad_b=1 flip_b=true pack_b=true"},
    {"m=5 n=67 k=72 scenario=weights repack=false", HOPPER WHOLE "family=swapped tile_m=8 tile_n=64 pad_a=1 pad_b=8"},
    {"m=9 n=132 k=131 dtype=e4m3 scales=block",
     HOPPER WHOLE "family=wgmma tile_m=64 tile_n=96 tile_k=128 pad_a=8 pad_b=8"},
    {"m=3 n=10 k=520 trans_b=true epilogue=own.cuh extra=3", "family=gemv tile_m=2 tile_n=4 warps_n=2 pad_a=1 pad_b=1"},
    {"m=17 n=66 k=35 trans_a=true activation=swiglu lda=19",
     WHOLE "family=mma tile_m=32 tile_n=64 tile_k=32 shared_pad=0 stages=2 warps_m=1 warps_n=2 pad_a=1 pad_b=1"},
    {"m=19 n=21 k=75 batch=3 trans_b=true",
     "family=mma tile_m=16 tile_n=32 tile_k=32 shared_pad=8 stages=3 warps_m=1 warps_n=1 pad_a=1 pad_b=1 "
     "reduce=memory split_k=2"},
    {"m=130 n=64 k=200", HOPPER WHOLE "family=wgmma tile_m=128 tile_n=128 pad_a=1 pad_b=1 preload=true"},
    {"m=33 n=37 k=19 dtype=f32 scenario=stored activation=gelu_erf",
     WHOLE "family=simt tile_m=32 tile_n=32 tile_k=8 shared_pad=4 warps_m=1 warps_n=1 pad_c=8"},
    {"m=7 n=11 k=13 batch=2 bias=true activation=gelu", "family=library pad_m=64"},
};

/* Copies the job here, with gemm_cpu/ in place of the headers that hold the PTX. */
static void use_fake_kernels(void) {
  tt_use_gpu(TT_FAKE_GPU);
  const char *root = tt_source_dir();
  ck_assert_exit(tt_sh("mkdir kernels && cp -r %s/scripts . && cp -r %s/kernels/gemm kernels", root, root), 0);
  ck_assert_exit(tt_sh("cp %s/tests/kernels/gemm_cpu/* kernels/gemm", root), 0);
}

#define ONCE "--method cold --repeats 1 --warmup 0 --flush none --json --quiet"

START_TEST(products_are_right) {
  use_fake_kernels();
  tt_write("own.cuh", "\xef\xbb\xbf__device__ float epilogue(float x, int, int row, int col, const float *extra) {\r\n"
                      "  return x * extra[row] + col;\r\n}");
  /* The library's four baselines run too where the problem is one that cuBLASLt's epilogues bear on. */
  const bool library = strstr(products[_i].problem, "bias") && !strstr(products[_i].problem, "groups");
  all_right(tt_sh("TT_FAKE_SMS=3 tiletune bench scripts/gemm.lua " ONCE " --set data=integer --set baselines=%s"
                  " --set guesses=0 %s --config '%s'",
                  library ? "true" : "false", set(products[_i].problem), products[_i].config),
            library ? 5 : 1);
}
END_TEST

/* A stand-in for its modules shows the values: the pitch, the items of 64 bytes, and how many of them a row has. */
START_TEST(a_preload_covers_about_a_mebibyte_at_the_start_of_k) {
  tt_write("show.lua",
           "local function same(x) return x end\n"
           "local stand_in = { cdiv = require('tiletune').cdiv, struct = same, i32 = same, divisor = same }\n"
           "local preload = loadfile(arg[1], 't', { math = math, require = function() return stand_in end })()\n"
           "local function show(m, n, k, copied)\n"
           "  local x = { a = { rows = m, cols = k, ld = k }, b = { rows = k, cols = n, ld = n, copied = copied } }\n"
           "  for _, patch in ipairs(preload.struct({ preload = true }, { m = m, n = n, k = k, size = 2 }, x)) do\n"
           "    io.write(patch[2][2][2], ' ', patch[2][3][2], ' ', patch[2][4][2], '; ')\n"
           "  end\n"
           "  print()\n"
           "end\n"
           "show(1024, 1024, 1024); show(5, 33, 7); show(16, 65536, 4096); show(1024, 1024, 1024, true)");
  const tt_ran ran = tt_sh("tiletune run show.lua %s/scripts/gemm/preload.lua", tt_source_dir());
  ck_assert_exit(ran, 0);
  ck_assert_str_eq(ran.out, "2048 8192 8; 2048 8192 32; \n"
                            "14 5 1; 66 14 2; \n"
                            "8192 32 2; 131072 32768 2048; \n"
                            "2048 8192 8; 0 0 1; \n");
}
END_TEST

START_TEST(only_the_default_baseline_may_add_partial_sums_in_16_bits) {
  use_fake_kernels();
  e2e_log_calls();
  all_right(
      tt_sh("tiletune bench scripts/gemm.lua " ONCE " %s --config 'family=library algo=heuristic'", set("m=8 n=8 k=8")),
      5);
  ck_assert_uint_gt(e2e_calls("cublasSetMathMode mode=0"), 0);
  ck_assert_uint_eq(e2e_calls("cublasSetMathMode mode=0"), e2e_calls("cublasSetMathMode mode=16"));
}
END_TEST

START_TEST(a_mistake_in_an_epilogue_names_its_line) {
  tt_write("own.cuh", "__device__ float epilogue(float x, int, int, int, const float *) {\n  return x * absent;\n}");
  const tt_ran ran = tt_sh("tiletune compile %s --budget 1 %s", job_path(),
                           set("epilogue=own.cuh family=mma guesses=0 baselines=false"));
  ck_assert_contains(tt_text("%s%s", ran.out, ran.err), "own.cuh(2)");
}
END_TEST

START_TEST(keys_at_their_defaults_are_left_out_of_a_problem) {
  tt_write("list.csv", "m,n,k,lda,ldc,batch,bias,out_dtype,activation\n8,16,24,24,16,1,0,half,none\n"
                       "8,16,24,32,16,1,1,half,none\n");
  const tt_ran ran = tt_sh("tiletune space %s --problems list.csv --set family=mma", job_path());
  ck_assert_exit(ran, 0);
  ck_assert_contains(ran.out, "dtype=f16 k=24 m=8 n=16 scenario=paid trans_b=false:");
  ck_assert_contains(ran.out, "bias=true dtype=f16 k=24 lda=32 m=8 n=16 scenario=paid trans_b=false:");
}
END_TEST

/* The fake library's time grows with the product, so the answer must be to keep the size. */
START_TEST(growing_a_dimension_sums_the_products_that_share_it) {
  use_fake_kernels();
  tt_write("head.csv", "m,n,k\n8,255,8\n8,8,255\n");
  const tt_ran ran =
      tt_sh("TT_FAKE_L2_KB=4 tiletune run scripts/gemm_grow.lua head.csv 255 --json --finals 1ms --db :memory: %s",
            set("family=library algo=cublas baselines=false"));
  ck_assert_exit(ran, 0);
  const json_t *answer = tt_parse(strchr(ran.out, '{'));
  ck_assert_int_eq(tt_json_int(tt_at(answer, "tuned"), "size", 0), 255);
  ck_assert_int_eq(tt_json_int(tt_at(answer, "sizes.1"), "size", 0), 256);
  /* Each product takes 1 ns a multiplication, and 0.5 us more. */
  ck_assert_double_eq_tol(tt_json_real(tt_at(answer, "sizes.1"), "tuned_us", 0), 2 * (16.384 + 0.5), 1);
}
END_TEST

START_TEST(a_released_config_line_runs) {
  use_fake_kernels();
  const tt_ran ran =
      tt_sh("tiletune bench scripts/gemm.lua " ONCE " %s --config '%s'", set("m=40 n=64 k=64 baselines=false"),
            "band=16 cluster_m=1 cluster_n=1 family=wgmma pad_a=1 pad_b=1 pad_c=1 pad_m=1 pad_n=1 pad_k=1 "
            "reduce=none shared_pad=0 split_k=1 stages=3 stream_a=true stream_b=true tile_m=64 tile_n=64 "
            "tile_k=64 warps_m=0 warps_n=0");
  all_right(ran, 1);
  ck_assert_msg(!strstr(ran.err, "warning") && !strstr(ran.out, "gives nothing"), "%.1000s", ran.err);
}
END_TEST

void tt_suite(TCase *tests) {
  tcase_add_test(tests, released_configurations_are_in_the_space);
  tcase_add_test(tests, a_released_config_line_runs);
  tcase_add_loop_test(tests, edge_shapes_have_valid_plans, 0, TT_COUNT(profiles));
  tcase_add_loop_test(tests, bad_settings_are_refused, 0, TT_COUNT(refusals));
  tcase_add_loop_test(tests, products_are_right, 0, TT_COUNT(products));
  tcase_add_test(tests, a_preload_covers_about_a_mebibyte_at_the_start_of_k);
  tcase_add_test(tests, only_the_default_baseline_may_add_partial_sums_in_16_bits);
  tcase_add_test(tests, keys_at_their_defaults_are_left_out_of_a_problem);
  tcase_add_test(tests, growing_a_dimension_sums_the_products_that_share_it);
  if (tt_have_real_nvrtc()) {
    tcase_add_loop_test(tests, kernels_compile_without_spills, 0, TT_COUNT(builds));
    tcase_add_test(tests, a_mistake_in_an_epilogue_names_its_line);
  } else {
    tt_skip(TT_COUNT(builds) + 1, "there is no NVRTC");
  }
}
