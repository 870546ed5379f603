/* The parts of cuBLAS and cuBLASLt that we call, declared here so that building needs no toolkit. */
#ifndef TT_NVIDIA_BLAS_API_H
#define TT_NVIDIA_BLAS_API_H

#include "nvidia/driver.h"

/* Each has the value of its namesake. */
enum {
  TT_CUDA_R_32F = 0,
  TT_CUDA_R_64F = 1,
  TT_CUDA_R_16F = 2,
  TT_CUDA_R_16BF = 14,
  TT_CUDA_R_8F_E4M3 = 28,
  TT_CUDA_R_8F_E5M2 = 29,
  TT_CUBLAS_STATUS_ALLOC_FAILED = 3,
  TT_CUBLAS_COMPUTE_32F = 68,
  TT_CUBLAS_COMPUTE_64F = 70,
  TT_CUBLAS_COMPUTE_32F_FAST_TF32 = 77,
  TT_CUBLAS_GEMM_DEFAULT = -1,
  TT_CUBLAS_DEFAULT_MATH = 0,
  TT_CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION = 16,
  TT_CUBLASLT_MATMUL_DESC_TRANSA = 3,
  TT_CUBLASLT_MATMUL_DESC_TRANSB = 4,
  TT_CUBLASLT_MATMUL_DESC_EPILOGUE = 7,
  TT_CUBLASLT_MATMUL_DESC_BIAS_POINTER = 8,
  TT_CUBLASLT_MATMUL_DESC_A_SCALE_POINTER = 17,
  TT_CUBLASLT_MATMUL_DESC_B_SCALE_POINTER = 18,
  TT_CUBLASLT_MATMUL_DESC_A_SCALE_MODE = 31,
  TT_CUBLASLT_MATMUL_DESC_B_SCALE_MODE = 32,
  TT_CUBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F = 3,
  TT_CUBLASLT_MATMUL_MATRIX_SCALE_VEC128_32F = 4,
  TT_CUBLASLT_MATMUL_MATRIX_SCALE_BLK128x128_32F = 5,
  TT_CUBLASLT_EPILOGUE_RELU = 2,
  TT_CUBLASLT_EPILOGUE_BIAS = 4,
  TT_CUBLASLT_EPILOGUE_GELU = 32,
  TT_CUBLASLT_MATRIX_LAYOUT_ROWS = 2,
  TT_CUBLASLT_MATRIX_LAYOUT_COLS = 3,
  TT_CUBLASLT_MATRIX_LAYOUT_LD = 4,
  TT_CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT = 5,
  TT_CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET = 6,
  TT_CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES = 1,
  TT_CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK = 3,
  TT_CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES = 5,
  TT_CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES = 6,
  TT_CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES = 7,
  TT_CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES = 8,
  TT_CUBLASLT_ALGO_CAP_MIN_ALIGNMENT_A_BYTES = 16,
  TT_CUBLASLT_ALGO_CAP_MIN_ALIGNMENT_B_BYTES = 17,
  TT_CUBLASLT_ALGO_CAP_MIN_ALIGNMENT_C_BYTES = 18,
  TT_CUBLASLT_ALGO_CAP_MIN_ALIGNMENT_D_BYTES = 19,
  TT_CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE = 2,
  TT_CUBLASLT_REDUCTION_SCHEME_MASK = 7
};

typedef struct {
  uint64_t algo[8];
  size_t workspace;
  int state;
  float waves;
  int reserved[4];
} tt_lt_heuristic;

/* X(member, symbol, parameters) */
#define TT_BLAS_CALLS(X)                                                                                               \
  X(create, cublasCreate_v2, (tt_handle *))                                                                            \
  X(destroy, cublasDestroy_v2, (tt_handle))                                                                            \
  X(set_stream, cublasSetStream_v2, (tt_handle, tt_handle))                                                            \
  X(set_workspace, cublasSetWorkspace_v2, (tt_handle, tt_devptr, size_t))                                              \
  X(set_math, cublasSetMathMode, (tt_handle, int))                                                                     \
  X(gemm, cublasGemmEx,                                                                                                \
    (tt_handle, int, int, int, int, int, const void *, tt_devptr, int, int, tt_devptr, int, int, const void *,         \
     tt_devptr, int, int, int, int))                                                                                   \
  X(gemm_batch, cublasGemmStridedBatchedEx,                                                                            \
    (tt_handle, int, int, int, int, int, const void *, tt_devptr, int, int, int64_t, tt_devptr, int, int, int64_t,     \
     const void *, tt_devptr, int, int, int64_t, int, int, int))

#define TT_LT_CALLS(X)                                                                                                 \
  X(create, cublasLtCreate, (tt_handle *))                                                                             \
  X(destroy, cublasLtDestroy, (tt_handle))                                                                             \
  X(algo_cap, cublasLtMatmulAlgoCapGetAttribute, (const void *, int, void *, size_t, size_t *))                        \
  X(desc_create, cublasLtMatmulDescCreate, (tt_handle *, int, int))                                                    \
  X(desc_set, cublasLtMatmulDescSetAttribute, (tt_handle, int, const void *, size_t))                                  \
  X(desc_destroy, cublasLtMatmulDescDestroy, (tt_handle))                                                              \
  X(layout_create, cublasLtMatrixLayoutCreate, (tt_handle *, int, uint64_t, uint64_t, int64_t))                        \
  X(layout_set, cublasLtMatrixLayoutSetAttribute, (tt_handle, int, const void *, size_t))                              \
  X(layout_destroy, cublasLtMatrixLayoutDestroy, (tt_handle))                                                          \
  X(preference_create, cublasLtMatmulPreferenceCreate, (tt_handle *))                                                  \
  X(preference_set, cublasLtMatmulPreferenceSetAttribute, (tt_handle, int, const void *, size_t))                      \
  X(preference_destroy, cublasLtMatmulPreferenceDestroy, (tt_handle))                                                  \
  X(heuristic, cublasLtMatmulAlgoGetHeuristic,                                                                         \
    (tt_handle, tt_handle, tt_handle, tt_handle, tt_handle, tt_handle, tt_handle, int, tt_lt_heuristic *, int *))      \
  X(matmul, cublasLtMatmul,                                                                                            \
    (tt_handle, tt_handle, const void *, tt_devptr, tt_handle, tt_devptr, tt_handle, const void *, tt_devptr,          \
     tt_handle, tt_devptr, tt_handle, const void *, tt_devptr, size_t, tt_handle))

#endif
