/* A fake cuBLAS. */
#include "blas.h"

typedef struct {
  tt_handle stream;
} blas;

FAKE_API int cublasCreate_v2(blas **made) {
  FAKE_CALL(FAKE_PLAIN);
  int device = 0;
  if (cuCtxGetDevice(&device) != 0) return FAKE_BLAS_NOT_INITIALIZED;
  *made = tt_alloc(1, sizeof **made);
  return 0;
}

FAKE_API int cublasDestroy_v2(blas *it) {
  FAKE_CALL(FAKE_PLAIN);
  free(it);
  return 0;
}

FAKE_API int cublasSetStream_v2(blas *it, tt_handle stream) {
  it->stream = stream;
  return 0;
}

FAKE_API int cublasSetWorkspace_v2(const blas *it, void *workspace, size_t size) {
  FAKE_CALL("bytes=%zu", size);
  if (!it) return FAKE_BLAS_NOT_INITIALIZED;
  return (uintptr_t)workspace % 256 || (size && !fake_memory_holds((tt_devptr)workspace, size)) ? FAKE_BLAS_INVALID : 0;
}

FAKE_API int cublasSetMathMode(const blas *it, int mode) {
  FAKE_CALL("mode=%d", mode);
  return it ? 0 : FAKE_BLAS_NOT_INITIALIZED;
}

FAKE_API int cublasGemmEx(const blas *it, int trans_a, int trans_b, int m, int n, int k, const void *alpha, void *a,
                          int a_type, int lda, void *b, int b_type, int ldb, const void *beta, void *c, int c_type,
                          int ldc, int compute, int algo) {
  FAKE_CALL("m=%d n=%d k=%d compute=%d algo=%d", m, n, k, compute, algo);
  const fake_matrix out = {c_type, ldc, false, c};
  const fake_gemm gemm = {m, n, k, {a_type, lda, trans_a, a}, {b_type, ldb, trans_b, b}, out, out, .slowdown = 1};
  return fake_gemm_queue(gemm, compute, alpha, beta, it->stream);
}
