/* The ways in which real files declare a kernel. `init` must give each a job that compiles, with the right arguments.
 */
#include "support/e2e.h"

#define BODY " { y[threadIdx.x] = TILE; }\n"
#define Y_AND_N "args = { b.y, tt.i32(p.n) }"

typedef struct {
  const char *source, *in_job;
} form;

static const form for_nvrtc[] = {
    {"void __global__ k(float *y, int n)" BODY, Y_AND_N},
    {"extern \"C\" void __launch_bounds__(1024) __global__\nk(float *y, int n)" BODY, Y_AND_N},
    {"__global__ auto k(float *y, int n) -> void" BODY, Y_AND_N},
    {"#include <type_traits>\ntemplate <class T> __global__ std::enable_if_t<sizeof(T) == 4> k(T *y, int n)" BODY,
     "\"k<float>\""},
    {"__global__ void k([[maybe_unused]] float *y, int n = 3)" BODY, Y_AND_N},
    {"__global__ void k(float *y, const float rows[][8])" BODY, "args = { b.y, b.rows }"},
    {"template <class... A> __global__ void k(float *y, int n, A... rest)" BODY, Y_AND_N},
    {"enum class Op { add, mul };\ntemplate <Op op> __global__ void k(float *y)" BODY, "\"k<(Op)0>\""},
    {"__device__ float k(float x) { return x; }\n__global__ void k(float *y,\n  int n = 1)" BODY,
     "\"static_cast<void (*)(float *y, int n)>(k)\""},
    {"__global__ void k(float *y, int n);\n__global__ void k(float *y, int n)" BODY, "gpu:launch { \"k\","},
};

static const form for_nvcc[] = {
    {"using floats = float *;\n__global__ void k(floats y, int n)" BODY, Y_AND_N},
    {"#ifdef WIDE\n__global__ void k(double *y, long n)\n#else\n__global__ void k(float *y, int n)\n#endif\n" BODY,
     Y_AND_N},
    {"#define ARGUMENTS float *y, int n\n__global__ void k(ARGUMENTS)" BODY,
     "args = { b.argument_1, tt.i32(p.argument_2) }"},
    {"__global__ void k(float *y, cudaTextureObject_t image)" BODY, "fill in: cudaTextureObject_t image"},
    {"template <class T> static void __global__ k(T *y, int n)" BODY
     "template <class T> void k(T *y) { k<T><<<1, 32>>>(y, 1); }\ntemplate void k<float>(float *);",
     "\"static_cast<void (*)(float*, int)>(k<float>)\""},
    {"#define KERNEL __global__ void\nKERNEL k(float *y, int n)" BODY
     "static int k(float *y) { k<<<1, 32>>>(y, 1); return 0; }",
     "gpu:call { \"static_cast<int (*)(float *y)>(k)\""},
    /* Its mangled name has over 1,024 characters. */
    {"#include <utility>\ntemplate <class S> __global__ void k(float *y, int n)" BODY
     "int main() { k<std::make_integer_sequence<int, 200>><<<1, 32>>>(nullptr, 1); }",
     "198, 199>"},
};

static void check_form(form each) {
  tt_write("k.cu", tt_text("#define TILE 4\n%s", each.source));
  const tt_ran ran = tt_sh("tiletune init k.cu --output job.lua && tiletune compile job.lua --budget 1");
  ck_assert_exit(ran, 0);
  const char *job = tt_read("job.lua");
  ck_assert_contains(job, each.in_job);
}

START_TEST(device_code_is_read_from_its_text) { check_form(for_nvrtc[_i]); }
END_TEST

START_TEST(nvcc_tells_what_the_text_does_not) { check_form(for_nvcc[_i]); }
END_TEST

START_TEST(a_template_that_no_guess_fits_is_left_to_the_user) {
  tt_write("k.cu", "template <class F> __global__ void k(float *y) { *y = F::apply(*y); }");
  const tt_ran ran = tt_sh("tiletune init k.cu");
  ck_assert_contains(ran.out,
                     "-- Fill in the template's arguments in `run`, or `headers`; no guess compiles: k.cu:1: ");
}
END_TEST

START_TEST(a_header_may_include_the_source_in_turn) {
  tt_write("other.h", "#pragma once\n#include \"k.cu\"\n");
  check_form((form){"#pragma once\n#include \"other.h\"\n__global__ void k(float *y, int n)" BODY, "{ \"k\","});
}
END_TEST

static void write_overload_job(const char *type, const char *argument) {
  tt_write("k.cu", "__global__ void k(float *y, int n) { *y = 1; }\n__global__ void k(float *y, float x) { *y = 2; }");
  tt_write("job.lua",
           tt_text("local tt = require 'tiletune'\nreturn tt.job { source = 'k.cu', params = {},\n"
                   "buffers = { y = tt.output('f32', 1, { expect = function() return 2 end }) },\n"
                   "run = function(gpu, c, p, b)\n"
                   "  gpu:launch { 'static_cast<void (*)(float *, %s)>(k)', grid = 1, block = 1, args = { b.y, %s } }\n"
                   "end }",
                   type, argument));
}

START_TEST(a_cast_chooses_an_overload_and_its_arguments_are_checked) {
  tt_use_gpu(_i);
  write_overload_job("float", "tt.f32(1)");
  ck_assert_exit(tt_sh("tiletune tune job.lua --finals 10ms --sustain 0"), 0);
  write_overload_job("int", "tt.i32(1)");
  const tt_ran other = tt_sh("tiletune tune job.lua");
  ck_assert_contains(other.out, "1 wrong");
  write_overload_job("float", "tt.i32(1)");
  const tt_ran mistyped = tt_sh("tiletune tune job.lua");
  ck_assert_contains(mistyped.out, "argument 2 is i32, but the kernel takes f32");
}
END_TEST

void tt_suite(TCase *tests) {
  tt_add_gpu_test(tests, a_cast_chooses_an_overload_and_its_arguments_are_checked);
  if (tt_have_real_nvrtc()) {
    tcase_add_loop_test(tests, device_code_is_read_from_its_text, 0, TT_COUNT(for_nvrtc));
    tcase_add_test(tests, a_header_may_include_the_source_in_turn);
    tcase_add_test(tests, a_template_that_no_guess_fits_is_left_to_the_user);
  } else {
    tt_skip(TT_COUNT(for_nvrtc) + 2, "no NVRTC");
  }
  if (tt_have_nvcc())
    tcase_add_loop_test(tests, nvcc_tells_what_the_text_does_not, 0, TT_COUNT(for_nvcc));
  else
    tt_skip(TT_COUNT(for_nvcc), "nvcc is not installed");
}
