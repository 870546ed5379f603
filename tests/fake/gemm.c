/* The GEMM behind the fake cuBLAS and cuBLASLt, summed in double precision. */
#include "blas.h"
#include "include/fake_narrow.h"

enum { F32 = 0, F64 = 1, F16 = 2, BF16 = 14 };
enum { COMPUTE_32F = 68, COMPUTE_32F_PEDANTIC = 69, COMPUTE_64F = 70, COMPUTE_64F_PEDANTIC = 71, COMPUTE_TF32 = 77 };

static int64_t element_size(int type) { return type == F64 ? 8 : type == F32 ? 4 : 2; }

static int64_t index_of(const fake_matrix *it, int64_t row, int64_t column) {
  return it->transposed ? row * it->ld + column : column * it->ld + row;
}

static double load(const fake_matrix *it, int64_t row, int64_t column) {
  const int64_t at = index_of(it, row, column);
  if (it->type == F64) return ((const double *)it->data)[at];
  if (it->type == F32) return ((const float *)it->data)[at];
  return __fake_widen(((const uint16_t *)it->data)[at], it->type == F16 ? 10 : 7);
}

static void store(const fake_matrix *it, int64_t row, int64_t column, double value) {
  const int64_t at = index_of(it, row, column);
  if (it->type == F64)
    ((double *)it->data)[at] = value;
  else if (it->type == F32)
    ((float *)it->data)[at] = (float)value;
  else
    ((uint16_t *)it->data)[at] = __fake_narrow(value, it->type == F16 ? 10 : 7);
}

static bool reachable(const fake_matrix *it, int64_t rows, int64_t columns) {
  const int64_t bytes = (index_of(it, rows - 1, columns - 1) + 1) * element_size(it->type);
  return !rows || !columns || fake_memory_holds((tt_devptr)it->data, (size_t)bytes);
}

static uint64_t run_gemm(const void *payload) {
  const fake_gemm *it = payload;
  if (!reachable(&it->a, it->m, it->k) || !reachable(&it->b, it->k, it->n) || !reachable(&it->d, it->m, it->n)) {
    fake_ruin(FAKE_ILLEGAL_ADDRESS);
    return 0;
  }
  double *a = tt_alloc((size_t)(it->m * (it->k + 1)), sizeof *a), *sums = a + it->m * it->k;
  for (int64_t l = 0; l < it->k; l++)
    for (int64_t i = 0; i < it->m; i++) a[l * it->m + i] = load(&it->a, i, l);
  for (int64_t j = 0; j < it->n; j++) {
    for (int64_t l = 0; l < it->k; l++) {
      const double b = load(&it->b, l, j);
      for (int64_t i = 0; i < it->m; i++) sums[i] += a[l * it->m + i] * b;
    }
    for (int64_t i = 0; i < it->m; i++) {
      store(&it->d, i, j, it->alpha * sums[i] + (it->beta != 0 ? it->beta * load(&it->c, i, j) : 0));
      sums[i] = 0;
    }
  }
  free(a);
  return FAKE_LAUNCH_NS + (uint64_t)((double)(it->m * it->n * it->k) * it->slowdown);
}

static bool is_double(int compute) { return compute == COMPUTE_64F || compute == COMPUTE_64F_PEDANTIC; }

bool fake_gemm_supported(const fake_gemm *gemm, int compute) {
  const int in = gemm->a.type, out = gemm->d.type;
  if (gemm->b.type != in || gemm->c.type != out) return false;
  if (is_double(compute)) return in == F64 && out == F64;
  return (compute == COMPUTE_32F || compute == COMPUTE_32F_PEDANTIC || compute == COMPUTE_TF32) &&
         (in == F32 || in == F16 || in == BF16) && (out == in || out == F32);
}

static bool ld_fits(const fake_matrix *it, int64_t rows, int64_t columns) {
  return it->ld >= 1 && it->ld >= (it->transposed ? columns : rows);
}

int fake_gemm_queue(fake_gemm gemm, int compute, const void *alpha, const void *beta, tt_handle stream) {
  if (gemm.m < 0 || gemm.n < 0 || gemm.k < 0 || !ld_fits(&gemm.a, gemm.m, gemm.k) ||
      !ld_fits(&gemm.b, gemm.k, gemm.n) || !ld_fits(&gemm.d, gemm.m, gemm.n))
    return FAKE_BLAS_INVALID;
  if (!fake_gemm_supported(&gemm, compute)) return FAKE_BLAS_UNSUPPORTED;
  gemm.alpha = is_double(compute) ? *(const double *)alpha : *(const float *)alpha;
  gemm.beta = is_double(compute) ? *(const double *)beta : *(const float *)beta;
  return fake_enqueue(stream, run_gemm, &gemm, sizeof gemm) ? FAKE_BLAS_FAILED : 0;
}
