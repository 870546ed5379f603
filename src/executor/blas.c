/* GEMMs through the libraries. They are column-major, so each call computes C' = B' A', with the operands swapped. */
#include "executor/blas.h"

#include <string.h>

enum { MAX_ALGOS = 100 };

#define BLAS(member, ...) TT_BLAS(member, err, __VA_ARGS__)
#define LT(member, ...) TT_LT(member, err, __VA_ARGS__)

static int data_type(tt_type type) {
  switch (type) {
  case TT_F64: return TT_CUDA_R_64F;
  case TT_F32: return TT_CUDA_R_32F;
  case TT_F16: return TT_CUDA_R_16F;
  case TT_E4M3: return TT_CUDA_R_8F_E4M3;
  case TT_E5M2: return TT_CUDA_R_8F_E5M2;
  default: return TT_CUDA_R_16BF;
  }
}

static int compute_type(const tt_gemm *g) {
  if (g->in_type == TT_F64) return TT_CUBLAS_COMPUTE_64F;
  return g->tf32 && g->in_type == TT_F32 ? TT_CUBLAS_COMPUTE_32F_FAST_TF32 : TT_CUBLAS_COMPUTE_32F;
}

tt_gemm_alignment tt_gemm_alignment_at(const tt_gemm_addresses *at) {
  return (tt_gemm_alignment){tt_alignment_of(at->a), tt_alignment_of(at->b),
                             tt_alignment_of(at->c | at->addend | at->bias)};
}

tt_key tt_gemm_signature(const tt_gemm *g, tt_gemm_alignment alignment) {
  const uint64_t fields[] = {g->in_type, g->out_type,  g->m,        g->n,        g->k,       g->lda,
                             g->ldb,     g->ldc,       g->trans_a,  g->trans_b,  g->tf32,    g->beta != 0,
                             g->algo,    g->workspace, alignment.a, alignment.b, alignment.c};
  /* A plain product keeps the signature under which stores and bundles of 0.1.0 name its algorithm. */
  if (g->batch == 1 && !g->activation && !g->bias.kind && !g->scales) return tt_key_of(fields, sizeof fields);
  const uint64_t more[] = {g->batch, g->stride_a, g->stride_b, g->stride_c, g->activation, !g->bias.kind, g->scales};
  uint64_t all[TT_COUNT(fields) + TT_COUNT(more)];
  memcpy(all, fields, sizeof fields);
  memcpy(all + TT_COUNT(fields), more, sizeof more);
  return tt_key_of(all, sizeof all);
}

#define SET(attribute, value) LT(desc_set, call->desc, TT_CUBLASLT_MATMUL_DESC_##attribute, &(value), sizeof(value))

/* The library keeps the addresses of the bias and the scales in the description of the product. */
static bool point_at_terms(const tt_gemm_call *call, const tt_gemm_addresses *at, tt_error *err) {
  return (!call->gemm->bias.kind || SET(BIAS_POINTER, at->bias)) &&
         (!call->gemm->scales || (SET(A_SCALE_POINTER, at->b_scales) && SET(B_SCALE_POINTER, at->a_scales)));
}

static bool describe_epilogue(const tt_gemm_call *call, tt_gemm_alignment alignment, tt_error *err) {
  static const uint32_t activations[] = {0, TT_CUBLASLT_EPILOGUE_RELU, TT_CUBLASLT_EPILOGUE_GELU};
  const tt_gemm *g = call->gemm;
  const uint32_t epilogue = activations[g->activation] | (g->bias.kind ? TT_CUBLASLT_EPILOGUE_BIAS : 0U);
  const bool by_row = g->scales == TT_SCALES_ROW;
  const int32_t of_a =
      by_row ? TT_CUBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F : TT_CUBLASLT_MATMUL_MATRIX_SCALE_VEC128_32F;
  const int32_t of_b = by_row ? of_a : TT_CUBLASLT_MATMUL_MATRIX_SCALE_BLK128x128_32F;
  /* The heuristic looks only at whether these addresses are set, and at their alignment. */
  const tt_gemm_addresses stand_ins = {.bias = alignment.c, .a_scales = 256, .b_scales = 256};
  return (!epilogue || SET(EPILOGUE, epilogue)) && point_at_terms(call, &stand_ins, err) &&
         (g->scales < TT_SCALES_ROW || (SET(A_SCALE_MODE, of_b) && SET(B_SCALE_MODE, of_a)));
}

static bool describe_batch(const tt_gemm_call *call, const tt_gemm *g, tt_error *err) {
  const uint64_t strides[] = {g->stride_b, g->stride_a, g->stride_c};
  bool ok = true;
  for (size_t i = 0; i < TT_COUNT(strides) && g->batch > 1 && ok; i++)
    ok = LT(layout_set, call->layouts[i], TT_CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &g->batch, sizeof g->batch) &&
         LT(layout_set, call->layouts[i], TT_CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, &strides[i], sizeof *strides);
  return ok;
}

static bool describe(tt_gemm_call *call, tt_gemm_alignment alignment, tt_error *err) {
  const tt_gemm *g = call->gemm;
  const int32_t first = g->trans_b, second = g->trans_a, in = data_type(g->in_type);
  return LT(desc_create, &call->desc, compute_type(g), g->in_type == TT_F64 ? TT_CUDA_R_64F : TT_CUDA_R_32F) &&
         SET(TRANSA, first) && SET(TRANSB, second) && describe_epilogue(call, alignment, err) &&
         LT(layout_create, &call->layouts[0], in, g->trans_b ? g->k : g->n, g->trans_b ? g->n : g->k, g->ldb) &&
         LT(layout_create, &call->layouts[1], in, g->trans_a ? g->m : g->k, g->trans_a ? g->k : g->m, g->lda) &&
         LT(layout_create, &call->layouts[2], data_type(g->out_type), g->n, g->m, g->ldc) &&
         describe_batch(call, g, err);
}

/* Asks for up to `*count` algorithms, and sets it to how many there are. */
static bool suggest(const tt_gemm_call *call, tt_gemm_alignment alignment, tt_lt_heuristic *algos, int *count,
                    tt_error *err) {
  const uint32_t alignments[] = {alignment.b, alignment.a, alignment.c, alignment.c};
  for (int i = 0; i < 4; i++)
    if (!LT(preference_set, call->preference, TT_CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES + i, &alignments[i],
            sizeof alignments[i]))
      return false;
  return LT(heuristic, call->handles->lt, call->desc, call->layouts[0], call->layouts[1], call->layouts[2],
            call->layouts[2], call->preference, *count, algos, count) &&
         (*count > 0 || tt_fail(err, TT_LAUNCH_FAILED, "cuBLASLt has no algorithm for this GEMM"));
}

static bool list_algos(tt_gemm_call *call, tt_gemm_alignment alignment, tt_error *err) {
  const tt_gemm *g = call->gemm;
  /* Partial sums may not pass through a 16-bit output. */
  const uint32_t schemes =
      tt_type_size(g->out_type) == 2 ? TT_CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE : TT_CUBLASLT_REDUCTION_SCHEME_MASK;
  int count = g->algo == TT_GEMM_AUTOTUNE ? MAX_ALGOS : 1;
  call->algos = tt_alloc((size_t)count, sizeof *call->algos);
  const bool ok =
      LT(preference_create, &call->preference) &&
      LT(preference_set, call->preference, TT_CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, &g->workspace,
         sizeof g->workspace) &&
      LT(preference_set, call->preference, TT_CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, &schemes, sizeof schemes) &&
      suggest(call, alignment, call->algos, &count, err);
  call->algo_count = ok ? (uint32_t)count : 0;
  return ok;
}

tt_gemm_call *tt_gemm_prepare(const tt_gemm *gemm, tt_gemm_alignment alignment, tt_error *err) {
  tt_gemm_call *call = tt_alloc(1, sizeof *call);
  call->signature = tt_gemm_signature(gemm, alignment);
  call->gemm = gemm;
  call->handles = tt_blas_acquire(gemm->algo != TT_GEMM_CUBLAS, err);
  if (call->handles &&
      (gemm->algo == TT_GEMM_CUBLAS || (describe(call, alignment, err) && list_algos(call, alignment, err))))
    return call;
  tt_gemm_free(call);
  return NULL;
}

bool tt_gemm_accepts(const tt_gemm_call *call, tt_gemm_alignment alignment) {
  const uint32_t given[] = {alignment.b, alignment.a, alignment.c, alignment.c};
  for (int i = 0; i < 4 && call->algos; i++) {
    uint32_t needed = 0;
    if (tt_lt.algo_cap(call->algos[call->choice].algo, TT_CUBLASLT_ALGO_CAP_MIN_ALIGNMENT_A_BYTES + i, &needed,
                       sizeof needed, &(size_t){0}) != 0 ||
        needed > given[i])
      return false;
  }
  return true;
}

void tt_gemm_free(tt_gemm_call *call) {
  if (!call) return;
  for (size_t i = 0; i < TT_COUNT(call->layouts); i++)
    if (call->layouts[i]) tt_lt.layout_destroy(call->layouts[i]);
  if (call->preference) tt_lt.preference_destroy(call->preference);
  if (call->desc) tt_lt.desc_destroy(call->desc);
  tt_blas_release(call->handles);
  free(call->algos);
  free(call);
}

static bool run_plain(tt_handle handle, const tt_gemm *g, const tt_gemm_addresses *at, const void *alpha,
                      const void *beta, tt_error *err) {
  const int in = data_type(g->in_type), out = data_type(g->out_type), m = (int)g->m, n = (int)g->n, k = (int)g->k;
  if (g->batch == 1)
    return BLAS(gemm, handle, g->trans_b, g->trans_a, n, m, k, alpha, at->b, in, (int)g->ldb, at->a, in, (int)g->lda,
                beta, at->c, out, (int)g->ldc, compute_type(g), TT_CUBLAS_GEMM_DEFAULT);
  return BLAS(gemm_batch, handle, g->trans_b, g->trans_a, n, m, k, alpha, at->b, in, (int)g->ldb, (int64_t)g->stride_b,
              at->a, in, (int)g->lda, (int64_t)g->stride_a, beta, at->c, out, (int)g->ldc, (int64_t)g->stride_c,
              (int)g->batch, compute_type(g), TT_CUBLAS_GEMM_DEFAULT);
}

static bool resize(const tt_gemm_call *call, const tt_gemm *g, tt_error *err) {
  const uint64_t sides[3][3] = {{g->trans_b ? g->k : g->n, g->trans_b ? g->n : g->k, g->ldb},
                                {g->trans_a ? g->m : g->k, g->trans_a ? g->k : g->m, g->lda},
                                {g->n, g->m, g->ldc}};
  static const int attributes[] = {TT_CUBLASLT_MATRIX_LAYOUT_ROWS, TT_CUBLASLT_MATRIX_LAYOUT_COLS,
                                   TT_CUBLASLT_MATRIX_LAYOUT_LD};
  for (size_t i = 0; i < TT_COUNT(sides); i++)
    for (size_t j = 0; j < TT_COUNT(attributes); j++)
      if (!LT(layout_set, call->layouts[i], attributes[j], &sides[i][j], sizeof(uint64_t))) return false;
  return describe_batch(call, g, err);
}

/* With `anew`, cuBLASLt is asked for an algorithm for these sizes and addresses. */
static bool run(const tt_gemm_call *call, const tt_gemm *g, const tt_gemm_addresses *at, bool anew, tt_handle stream,
                tt_error *err) {
  const float narrow[] = {(float)g->alpha, (float)g->beta};
  const void *alpha = g->in_type == TT_F64 ? (const void *)&g->alpha : &narrow[0];
  const void *beta = g->in_type == TT_F64 ? (const void *)&g->beta : &narrow[1];
  tt_handle handle = call->handles->blas;
  tt_lt_heuristic suggested;
  bool ok = false;
  /* Bindings share the handle and the description, and each changes them for its call. */
  pthread_mutex_lock(&call->handles->lock);
  if (g->algo == TT_GEMM_CUBLAS) /* Setting the stream resets the workspace. */
    ok = BLAS(set_stream, handle, stream) && BLAS(set_workspace, handle, at->workspace, g->workspace) &&
         BLAS(set_math, handle,
              g->reduced_sums ? TT_CUBLAS_DEFAULT_MATH : TT_CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION) &&
         run_plain(handle, g, at, alpha, beta, err);
  else
    ok = point_at_terms(call, at, err) &&
         (!anew || (resize(call, g, err) && suggest(call, tt_gemm_alignment_at(at), &suggested, &(int){1}, err))) &&
         LT(matmul, call->handles->lt, call->desc, alpha, at->b, call->layouts[0], at->a, call->layouts[1], beta,
            at->addend ? at->addend : at->c, call->layouts[2], at->c, call->layouts[2],
            anew ? suggested.algo : call->algos[call->choice].algo, at->workspace, g->workspace, stream);
  pthread_mutex_unlock(&call->handles->lock);
  return ok;
}

bool tt_gemm_run(const tt_gemm_call *call, const tt_gemm *g, const tt_gemm_addresses *at, tt_handle stream,
                 tt_error *err) {
  return run(call, g, at, false, stream, err);
}

bool tt_gemm_run_anew(const tt_gemm_call *call, const tt_gemm *g, const tt_gemm_addresses *at, tt_handle stream,
                      tt_error *err) {
  return run(call, g, at, true, stream, err);
}
