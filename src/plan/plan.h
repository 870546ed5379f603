/* Plans: plain data that says what to run. JSON is their one encoding, for pipes, hashes, the store and bundles. */
#ifndef TT_PLAN_PLAN_H
#define TT_PLAN_PLAN_H

#include "plan/buffers.h"

enum { TT_PLAN_VERSION = 1, TT_MAX_OPS = 1000000, TT_MAX_BLOCKS = 65535, TT_MAX_ARG_BYTES = 32764, TT_MAX_RANK = 5 };

/* Where an op runs. ONCE runs a single time after binding; a run is BEFORE, TIMED, AFTER. */
typedef enum { TT_PHASE_TIMED, TT_PHASE_ONCE, TT_PHASE_BEFORE, TT_PHASE_AFTER, TT_PHASE_COUNT } tt_phase;

/* An address: `offset` bytes into one of the job's buffers, or into one of the plan's blocks. */
typedef struct {
  enum { TT_REF_NULL, TT_REF_BUFFER, TT_REF_BLOCK } kind;
  uint32_t index;
  uint64_t offset;
} tt_ref;

/* Bytes, some of which are addresses that are known only when the plan is bound. */
typedef struct {
  uint8_t *bytes;
  uint64_t size;
  struct tt_patch {
    uint64_t at;
    tt_ref ref;
  } * patches;
  uint32_t patch_count;
} tt_image;

/* A piece of the workspace: scratch, or constant data if `data.bytes` is set. */
typedef struct {
  uint64_t size, offset;
  uint32_t first_op, end_op;  /* alive for ops [first_op, end_op) */
  bool persistent;            /* keeps its contents between runs, so shares its memory with no other block */
  uint64_t persistent_offset; /* where it lies if the persistent blocks are kept apart from the rest */
  tt_image data;
} tt_block;

typedef struct {
  tt_ref ref;
  tt_type type;
  uint32_t rank, swizzle, l2_promotion, box[TT_MAX_RANK];
  uint64_t dims[TT_MAX_RANK], strides[TT_MAX_RANK];
} tt_tensor_map;

typedef struct {
  tt_image image;
  tt_tensor_map *map; /* in place of the image, if set */
} tt_arg;

typedef struct {
  uint32_t module;
  const char *name;
  uint32_t grid[3], block[3], cluster[3], shared;
  bool overlap, cooperative;
  tt_arg *args;
  uint32_t arg_count;
  uint32_t signature; /* its place in the JSON's "signatures", which hold the arguments' types; or UINT32_MAX */
  const char *kinds;  /* for a call: a letter for each argument, as src/compile/launcher.cuh reads them */
} tt_launch;

typedef struct {
  tt_ref dst;
  uint64_t count, pattern;
  uint32_t width; /* bytes an element */
} tt_fill;

/* In bytes; a flat copy has one row. */
typedef struct {
  tt_ref dst, src;
  uint64_t rows, row_bytes, dst_pitch, src_pitch;
} tt_copy;

typedef struct {
  uint32_t module;
  const char *name;
  tt_ref src;
  uint64_t size;
} tt_symbol_copy;

typedef enum { TT_GEMM_CUBLAS, TT_GEMM_HEURISTIC, TT_GEMM_AUTOTUNE } tt_gemm_algo;

/* The largest power of two, up to 256, that divides an address. */
static inline uint32_t tt_alignment_of(uint64_t address) { return (uint32_t)((address | 256U) & -(address | 256U)); }

typedef struct {
  uint32_t a, b, c;
} tt_gemm_alignment;

typedef enum { TT_ACTIVATION_NONE, TT_ACTIVATION_RELU, TT_ACTIVATION_GELU } tt_activation;
/* What each scale of an 8-bit operand covers. */
typedef enum { TT_SCALES_NONE, TT_SCALES_TENSOR, TT_SCALES_ROW, TT_SCALES_BLOCK } tt_scales;

/* c = activation(alpha a b + beta addend + bias), all row-major. */
typedef struct {
  tt_ref a, b, c;
  tt_ref addend, bias, a_scales, b_scales; /* each may be null; without an addend, c is its own */
  tt_activation activation;
  tt_scales scales;
  uint32_t batch;
  uint64_t stride_a, stride_b, stride_c;
  tt_gemm_alignment alignment; /* that of the operands when the plan is tuned */
  tt_type in_type, out_type;
  uint32_t m, n, k, lda, ldb, ldc;
  bool trans_a, trans_b, tf32;
  bool reduced_sums; /* cuBLAS may add partial sums in a 16-bit output's type */
  double alpha, beta;
  tt_gemm_algo algo;
  uint64_t workspace;
} tt_gemm;

typedef enum { TT_OP_LAUNCH, TT_OP_FILL, TT_OP_COPY, TT_OP_SYMBOL, TT_OP_GEMM, TT_OP_CALL } tt_op_kind;

typedef struct {
  tt_op_kind kind;
  tt_phase phase;
  const char *where; /* the script's line, for messages */
  union {
    tt_launch launch; /* a call of a host launcher has one too, with only its module, name and arguments */
    tt_fill fill;
    tt_copy copy;
    tt_symbol_copy symbol;
    tt_gemm gemm;
  };
} tt_op;

typedef struct {
  json_t *json; /* owns the strings. Its "modules"[i]."symbols" maps the names in ops to those in the cubin */
  tt_op *ops;
  tt_block *blocks;
  uint32_t op_count, block_count, module_count, buffer_count, phase_ops[TT_PHASE_COUNT];
  uint64_t library_bytes; /* cuBLAS's part of the workspace, which comes first */
  uint64_t workspace_bytes, persistent_bytes;
} tt_plan;

/* Decodes, checks that every fill, copy and GEMM stays inside its buffers, and lays out the workspace.
 * Safe on untrusted JSON. Keeps a reference to `json`. */
tt_plan *tt_plan_decode(json_t *json, const tt_buffers *buffers, tt_error *err);
void tt_plan_free(tt_plan *plan);

/* Gives each block its offset, reusing the memory of those that are dead, and sets the workspace's size. */
void tt_plan_lay_out(tt_plan *plan);

/* A new copy of the JSON without script lines. */
json_t *tt_plan_portable(const tt_plan *plan);
/* Folds in what the plan does, and not where in the script it was recorded. */
void tt_plan_hash(const tt_plan *plan, tt_key *key);
/* About how many calls to the driver one run makes; at least 1. */
uint32_t tt_plan_launches(const tt_plan *plan);
bool tt_plan_uses_library(const tt_plan *plan);
bool tt_plan_calls_host(const tt_plan *plan);
/* What a kernel, launcher or variable is called in its compiled module. */
const char *tt_plan_symbol(const tt_plan *plan, uint32_t module, const char *name);
/* "kernel", "library" or "kernel+library": what the timed region runs. */
const char *tt_plan_via(const tt_plan *plan);

#endif
