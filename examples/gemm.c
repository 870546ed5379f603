/* Runs a bundled GEMM winner on this program's own data, checks the product, and times it as its table did.
 *
 *   tiletune tune gemm --set m=4096 --set n=4096 --set k=4096
 *   tiletune export --format bundle --output gemm.bundle
 *   nvcc gemm.c -o run_gemm $(pkg-config --cflags --libs tiletune) -lcuda    (or use CMakeLists.txt, beside this)
 *   ./run_gemm gemm.bundle 4096 4096 4096 [f16|bf16|f32]
 */
#include <cuda.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <tiletune/bundle.h>

enum { A, B, C, MATRICES };
enum { MOST_SETS = 1024 };

typedef struct {
  size_t m, n, k;
  const char *dtype;
  size_t width, bytes[MATRICES];
  void *host[MATRICES];
} product;

static tt_error err;

static void require(bool ok, const char *message) {
  if (ok) return;
  fprintf(stderr, "run_gemm: %s\n", message);
  exit(1);
}

static void cuda(CUresult result) {
  const char *message = "an unknown CUDA error";
  if (result != CUDA_SUCCESS) cuGetErrorString(result, &message);
  require(result == CUDA_SUCCESS, message);
}

/* Uniform in [-1, 1), as in tuning: a card runs faster on zeros or small integers. This is pcg32. */
static float uniform(void) {
  static uint64_t state = 2024;
  state = state * 6364136223846793005U + 1;
  const uint32_t mixed = (uint32_t)(((state >> 18U) ^ state) >> 27U), turn = (uint32_t)(state >> 59U);
  return (float)((mixed >> turn | mixed << (-turn & 31U)) >> 8U) / 0x1p23F - 1;
}

/* Scaling by 2^-112 lines a float's exponent up with a half's. */
static void put(const product *p, int matrix, size_t index, float value) {
  const bool half = p->width == 2 && p->dtype[0] == 'f';
  uint32_t bits = 0;
  memcpy(&bits, &(float){half ? value * 0x1p-112F : value}, sizeof bits);
  if (p->width == 2) bits = half ? (bits >> 16U & 0x8000U) | (bits >> 13U & 0x7FFFU) : bits >> 16U;
  memcpy((char *)p->host[matrix] + index * p->width, &bits, p->width);
}

static double get(const product *p, int matrix, size_t index) {
  const bool half = p->width == 2 && p->dtype[0] == 'f';
  uint32_t bits = 0;
  float value = 0;
  memcpy(&bits, (const char *)p->host[matrix] + index * p->width, p->width);
  if (half && (bits & 0x7C00U) == 0x7C00U) return NAN;
  if (p->width == 2) bits = half ? (bits & 0x8000U) << 16U | (bits & 0x7FFFU) << 13U : bits << 16U;
  memcpy(&value, &bits, sizeof value);
  return half ? value * 0x1p112 : value;
}

/* C starts as NaN, so that an element that is never written shows. */
static void make_data(product *p) {
  const size_t counts[] = {p->m * p->k, p->k * p->n, p->m * p->n};
  p->width = strcmp(p->dtype, "f32") == 0 ? 4 : 2;
  for (int i = A; i < MATRICES; i++) {
    p->bytes[i] = counts[i] * p->width;
    p->host[i] = malloc(p->bytes[i]);
    require(p->host[i], "out of memory");
    memset(p->host[i], 0xFF, p->bytes[i]);
    for (size_t at = 0; i != C && at < counts[i]; at++) put(p, i, at, uniform());
  }
}

static size_t pick(size_t count) { return (size_t)(((double)uniform() + 1) / 2 * (double)count); }

static void check_element(const product *p, size_t row, size_t col) {
  const double tolerance = p->width == 4 ? 1e-4 : p->dtype[0] == 'f' ? 2e-3 : 1.6e-2, typical = sqrt((double)p->k) / 3;
  double want = 0;
  for (size_t at = 0; at < p->k; at++) want += get(p, A, row * p->k + at) * get(p, B, at * p->n + col);
  require(fabs(get(p, C, row * p->n + col) - want) <= tolerance * (fabs(want) + typical), "the product is wrong");
}

/* Every element must be a number, and one in each row and in each column is worked out again. */
static void check(const product *p) {
  for (size_t at = 0; at < p->m * p->n; at++) require(isfinite(get(p, C, at)), "an element is missing from C");
  for (size_t row = 0; row < p->m; row++) check_element(p, row, pick(p->n));
  for (size_t col = 0; col < p->n; col++) check_element(p, pick(p->m), col);
}

/* Puts the matrices on the GPU, and binds the winner to them. The memory is left for the process's end to free. */
static tt_bundle_binding *bind(tt_bundle_program *program, const product *p, size_t workspace_bytes, CUstream stream,
                               CUdeviceptr *device) {
  tt_bundle_memory memory[] = {{.name = "a"}, {.name = "b"}, {.name = "c"}};
  for (int i = A; i < MATRICES; i++) {
    cuda(cuMemAlloc(&device[i], p->bytes[i]));
    cuda(cuMemcpyHtoDAsync(device[i], p->host[i], p->bytes[i], stream));
    memory[i].address = (void *)(uintptr_t)device[i];
    memory[i].bytes = p->bytes[i];
  }
  CUdeviceptr workspace = 0;
  if (workspace_bytes) cuda(cuMemAlloc(&workspace, workspace_bytes));
  tt_bundle_binding *binding =
      tt_bundle_bind(program, memory, MATRICES, (void *)(uintptr_t)workspace, workspace_bytes, stream, &err);
  require(binding && tt_bundle_prepare(binding, stream, &err), err.message);
  return binding;
}

static void run(const tt_bundle_entry *entry, const product *p, CUstream stream) {
  tt_bundle_program *program = tt_bundle_load(entry, &err);
  require(program, err.message);
  CUdeviceptr device[MATRICES];
  tt_bundle_binding *bindings[MOST_SETS] = {bind(program, p, entry->workspace_bytes, stream, device)};
  require(tt_bundle_launch(bindings[0], stream, &err), err.message);
  cuda(cuMemcpyDtoHAsync(p->host[C], device[C], p->bytes[C], stream));
  cuda(cuStreamSynchronize(stream));
  check(p);
  printf("%s on %s: the product is right\n", entry->problem, entry->gpu);

  tt_timer *timer = tt_timer_new(stream, &err);
  require(timer, err.message);
  const bool rotates = entry->method->flush == TT_FLUSH_ROTATE;
  const uint32_t sets = rotates ? tt_timer_sets(timer, p->bytes[A] + p->bytes[B] + p->bytes[C]) : 1;
  for (uint32_t set = 1; set < sets; set++) bindings[set] = bind(program, p, entry->workspace_bytes, stream, device);
  tt_timing timing;
  require(tt_bundle_time(timer, bindings, sets, entry->method, &timing, &err), err.message);
  printf("here %.5f ms, in the table %.5f ms: %+.1f%%\n", timing.median_ms, entry->time_ms,
         100 * (timing.median_ms / entry->time_ms - 1));

  tt_timing_free(&timing);
  tt_timer_free(timer);
  for (uint32_t set = 0; set < sets; set++) tt_bundle_unbind(bindings[set]);
  tt_bundle_unload(program);
}

int main(int argc, char **argv) {
  require(argc == 5 || argc == 6, "usage: run_gemm BUNDLE M N K [f16|bf16|f32]");
  product p = {.m = strtoul(argv[2], NULL, 10),
               .n = strtoul(argv[3], NULL, 10),
               .k = strtoul(argv[4], NULL, 10),
               .dtype = argc == 6 ? argv[5] : "f16"};
  require(p.m && p.n && p.k, "M, N and K are whole numbers from 1 up");
  tt_bundle *bundle = tt_bundle_open(argv[1], &err);
  require(bundle, err.message);

  CUdevice gpu = 0;
  CUcontext context = NULL;
  CUstream stream = NULL;
  cuda(cuInit(0));
  cuda(cuDeviceGet(&gpu, 0));
  cuda(cuDevicePrimaryCtxRetain(&context, gpu));
  cuda(cuCtxSetCurrent(context));
  cuda(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));

  char problem[256];
  snprintf(problem, sizeof problem, "m=%zu n=%zu k=%zu dtype=%s trans_b=false scenario=paid", p.m, p.n, p.k, p.dtype);
  const tt_bundle_entry *entry = tt_bundle_find(bundle, "gemm", NULL, problem, &err);
  require(entry, err.message);
  make_data(&p);
  run(entry, &p, stream);

  for (int i = A; i < MATRICES; i++) free(p.host[i]);
  tt_bundle_close(bundle);
  return 0;
}
