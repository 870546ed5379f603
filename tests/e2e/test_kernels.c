/* Users' kernels and files as they come. Each job has a reference or expected values that do not share its method. */
#include "base/file.h"
#include "support/e2e.h"

START_TEST(templates_and_cxx_names_are_launched_by_name) {
  tt_use_gpu(_i);
  E2E_JOB(.top = "namespace ops {\n"
                 "template <class T, int FACTOR> __global__ void scale(T *y, const T *x, int n, long long) {\n"
                 "  const int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
                 "  if (i < n) y[i] += FACTOR * x[i];\n"
                 "}\n}\n"
                 "__global__ void idle(float *, const float *, int, long long) {}",
          .lua = "local names = { 'ops::scale<float, 3>', 'ops::scale<float, 2>', 'idle' }\n"
                 "function vary.launch(c) return { names[c.v] } end");
  ck_assert_outcome(e2e_tune(""), "passed=1 wrong=2", "v=2");
}
END_TEST

START_TEST(parameters_of_every_type_become_macros) {
  tt_use_gpu(_i);
  tt_write("elsewhere/two.h", "constexpr float two = 2;\n");
  E2E_JOB(.top = "#include \"two.h\"",
          .body =
              "if (pad && mode_is_fast) y[i] += __half2float(__float2half(size * two)) * T(N) / n * x[i] - 3 * x[i];",
          .lua = "job.headers, job.include_dirs, job.runtime = { 'cuda_fp16.h' }, { 'elsewhere' }, { 'v' }\n"
                 "job.params = { v = { 2 }, pad = { true }, mode = { 'fast' }, T = { 'float' }, size = { 1.5, 2.5 } }\n"
                 "function job.defines(c, p) return { N = p.n } end");
  ck_assert_outcome(e2e_tune(""), "passed=1 wrong=1", "T=float mode=fast pad=true size=1.5 v=2");
}
END_TEST

START_TEST(constant_memory_is_filled_from_a_buffer) {
  tt_use_gpu(_i);
  E2E_JOB(.top = "__constant__ float weights[2];", .body = "y[i] += (weights[0] - weights[1]) * x[i];",
          .lua = "local run = job.run; job.runtime = { 'v' }\n"
                 "function job.run(gpu, c, p, b)\n"
                 "  gpu:untimed(function() gpu:symbol('weights', gpu:data('f32', { 3, c.v })) end)\n"
                 "  run(gpu, c, p, b)\n"
                 "end");
  const json_t *final = e2e_tune("");
  ck_assert_outcome(final, "passed=1 wrong=2", "v=3");
  ck_assert(json_is_true(tt_at(final, "best.untimed")));
}
END_TEST

START_TEST(structs_pointer_lists_offsets_and_scratch_reach_the_kernel) {
  tt_use_gpu(_i);
  E2E_JOB(.top = "struct Args { char sign; float *const *parts; double factor; int n; };\n"
                 "__global__ void gather(Args a, float *none) {\n"
                 "  const int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
                 "  if (i < a.n && !none) a.parts[0][i] += a.sign * a.factor * a.parts[1][i];\n}",
          .lua = "function job.run(gpu, c, p, b)\n"
                 "  local wide, x = gpu:scratch('f32', 8 * p.n), gpu:scratch('f32', p.n + 3):at(3)\n"
                 "  gpu:fill(wide, 7)\n"
                 "  gpu:copy { dst = wide, src = b.x, rows = p.n // 5, cols = 5, dst_ld = 8 }\n"
                 "  gpu:copy { dst = x, src = wide, rows = p.n // 5, cols = 5, src_ld = 6 + c.v }\n"
                 "  local args = tt.struct { tt.i8(-1), tt.pointers { b.y, x }, tt.f64(-2), tt.i32(p.n) }\n"
                 "  gpu:launch { 'gather', grid = 4, block = 64, args = { args, tt.null } }\n"
                 "end");
  const json_t *final = e2e_tune("");
  ck_assert_outcome(final, "passed=1 wrong=2", "v=2");
  ck_assert_double_ge(e2e_number(final, "best.peak_bytes"), 11 * 1000);
}
END_TEST

static void write_npy(const char *path, float factor) {
  tt_buf file = {0};
  tt_buf_add(&file, "\x93NUMPY\x01\x00\x76\x00", 10);
  tt_buf_printf(&file, "%-117s\n", "{'descr': '<f4', 'fortran_order': False, 'shape': (25, 10), }");
  for (int i = 0; i < 250; i++) tt_buf_add(&file, &(float){factor * (float)i}, sizeof(float));
  tt_error err;
  ck_assert(tt_file_write(path, file.data, file.size, false, &err));
  tt_buf_free(&file);
}

START_TEST(npy_files_give_inputs_and_expected_outputs) {
  tt_use_gpu(_i);
  write_npy("x.npy", 1);
  write_npy("y.npy", 2);
  E2E_JOB(.lua = "job.reference = nil\n"
                 "function job.buffers(p)\n"
                 "  return { x = tt.input('f32', nil, { file = 'x.npy' }),\n"
                 "           y = tt.inout('f32', p.n, { fill = 0, expect = 'y.npy' }) }\n"
                 "end");
  ck_assert_outcome(e2e_tune(""), "passed=3", "v=2");
  write_npy("x.npy", 1.5F);
  ck_assert_outcome(e2e_tune_in_vain(""), "wrong=3", "");
}
END_TEST

/* The reference is a plain kernel, so a mix-up of rows and columns cannot cancel out. */
START_TEST(library_gemms_are_row_major) {
  tt_use_gpu(_i);
  tt_write(
      "job.lua",
      "local tt = require 'tiletune'\n"
      "return tt.job {\n"
      "  headers = { 'cuda_fp16.h', 'cuda_bf16.h' },\n"
      "  code = [[template <class T> __global__ void plain(T *c, const T *a, const T *b, int ta, int tb) {\n"
      "    const int i = blockIdx.x, j = threadIdx.x;\n"
      "    double sum = 0;\n"
      "    for (int l = 0; l < 16; l++)\n"
      "      sum += float(a[ta ? l * 48 + i : i * 48 + l]) * float(b[tb ? j * 48 + l : l * 48 + j]);\n"
      "    c[i * 40 + j] = T(float(2 * sum - float(c[i * 40 + j])));\n"
      "  }]],\n"
      "  problems = { { t = 'f32', ta = 0, tb = 0 }, { t = 'f16', ta = 1, tb = 0 }, { t = 'bf16', ta = 0, tb = 1 },\n"
      "               { t = 'f64', ta = 1, tb = 1 } },\n"
      "  params = { how = { 'cublas', 'heuristic', 'autotune' } }, runtime = { 'how' },\n"
      "  buffers = function(p)\n"
      "    local whole = { integer = true, min = -2, max = 2 }\n"
      "    return { a = tt.input(p.t, 48 * 48, whole), b = tt.input(p.t, 48 * 48, whole),\n"
      "             c = tt.inout(p.t, 24 * 40, whole) }\n"
      "  end,\n"
      "  run = function(gpu, c, p, b)\n"
      "    gpu:gemm { m = 24, n = 32, k = 16, a = b.a, b = b.b, c = b.c, trans_a = p.ta == 1, trans_b = p.tb == 1,\n"
      "      lda = 48, ldb = 48, ldc = 40, alpha = 2, beta = -1, algo = c.how ~= 'cublas' and c.how or nil }\n"
      "  end,\n"
      "  reference = function(gpu, p, b)\n"
      "    local name = ({ f32 = 'float', f16 = '__half', bf16 = '__nv_bfloat16', f64 = 'double' })[p.t]\n"
      "    gpu:launch { 'plain<' .. name .. '>', grid = 24, block = 32,\n"
      "      args = { b.c, b.a, b.b, tt.i32(p.ta), tt.i32(p.tb) } }\n"
      "  end,\n"
      "}\n");
  const tt_ran ran = tt_sh("tiletune tune job.lua --json --finals 100ms");
  ck_assert_exit(ran, 0);
  const json_t *finals = tt_at(tt_parse(ran.out), "problems");
  ck_assert_uint_eq(json_array_size(finals), 4);
  for (size_t i = 0; i < 4; i++) {
    const json_t *final = json_array_get(finals, i);
    ck_assert_outcome(final, "passed=3", _i == TT_FAKE_GPU ? "how=autotune" : e2e_winner(final));
    ck_assert_str_eq(e2e_string(final, "best.via"), "library");
  }
}
END_TEST

START_TEST(the_tiled_yardstick_passes_against_the_library) {
  tt_use_gpu(_i);
  ck_assert_exit(tt_sh("cp '%s'/bench/jobs/sgemm.* . && mv sgemm.lua job.lua", tt_source_dir()), 0);
  const json_t *final = e2e_tune("--set n=256 --strategy random --budget 3 --finals 10ms");
  ck_assert_outcome(final, "passed=3", e2e_winner(final));
  ck_assert_double_eq_tol(e2e_number(final, "best.tflops") * e2e_number(final, "best.time_ms"), 2e-9 * 256 * 256 * 256,
                          1e-5);
  ck_assert_double_gt(e2e_number(final, "best.shared_bytes"), 0);
}
END_TEST

START_TEST(a_job_with_no_reference_is_unverified) {
  tt_use_gpu(_i);
  E2E_JOB(.lua = "job.reference = nil");
  ck_assert(json_is_false(tt_at(e2e_tune(""), "best.verified")));
  ck_assert_contains(tt_sh("tiletune tune job.lua").out, "unverified");
}
END_TEST

START_TEST(boms_crlf_odd_paths_and_the_locale_change_nothing) {
  tt_use_gpu(_i);
  tt_write("fa\xc3\xa7on d'agir.h", "#define NOTHING \\\n  0.5f - 0.5f\n");
  E2E_JOB(.top = "#include \"fa\xc3\xa7on d'agir.h\"", .body = "y[i] += NOTHING + (half_ - 0.5);",
          .lua = "job.runtime, job.params.half_ = { 'v' }, { 0.5 }");
  tt_write("shapes.csv", "N;Note\n100;1,5\n");
  const char *dir = "mes donn\xc3\xa9"
                    "es (1)";
  ck_assert_exit(
      tt_sh("mkdir '%s' locales && for f in *.h axpy.cu job.lua shapes.csv; do"
            " { printf '\\357\\273\\277'; sed 's/$/\\r/' \"$f\"; } >'%s'/\"$f\"; rm \"$f\"; done; mv axpy.lua '%s'",
            dir, dir, dir),
      0);
  /* Where the definition is missing, the name of an unknown locale must be as harmless. */
  tt_sh("localedef -i de_DE -f ISO-8859-1 locales/de_DE");
  const tt_ran ran =
      tt_sh("LOCPATH=$PWD/locales LC_ALL=de_DE tiletune tune '%s/job.lua' --json --problems '%s/shapes.csv'"
            " --db '%s/r\xc3\xa9sultats.db'",
            dir, dir, dir);
  ck_assert_exit(ran, 0);
  const json_t *final = tt_at(tt_parse(ran.out), "problems.0");
  ck_assert_outcome(final, "passed=3", "half_=0.5 v=2");
  ck_assert_double_eq(e2e_number(final, "problem.n"), 100);
}
END_TEST

void tt_suite(TCase *tests) {
  tt_add_gpu_test(tests, templates_and_cxx_names_are_launched_by_name);
  tt_add_gpu_test(tests, parameters_of_every_type_become_macros);
  tt_add_gpu_test(tests, constant_memory_is_filled_from_a_buffer);
  tt_add_gpu_test(tests, structs_pointer_lists_offsets_and_scratch_reach_the_kernel);
  tt_add_gpu_test(tests, npy_files_give_inputs_and_expected_outputs);
  tt_add_gpu_test(tests, library_gemms_are_row_major);
  tt_add_gpu_test(tests, the_tiled_yardstick_passes_against_the_library);
  tt_add_fake_test(tests, a_job_with_no_reference_is_unverified);
  tt_add_gpu_test(tests, boms_crlf_odd_paths_and_the_locale_change_nothing);
}
