/* Decoding and validating a plan. */
#include <inttypes.h>
#include <string.h>

#include "plan/bounds.h"
#include "plan/fields.h"

/* The fields that every op has. */
#define OP_FIELDS "op phase where "

typedef struct {
  tt_reader reader;
  tt_plan *plan;
  const tt_buffers *buffers;
} decoder;

static uint64_t size_of(const void *user, tt_ref ref) {
  const decoder *d = user;
  if (ref.kind == TT_REF_NULL) return 0;
  return ref.kind == TT_REF_BUFFER ? d->buffers->items[ref.index].bytes : d->plan->blocks[ref.index].size;
}

/* From [kind, index, offset]. */
static tt_ref read_ref(decoder *d, const json_t *json) {
  const uint64_t kind = tt_read_whole(&d->reader, json_array_get(json, 0), "an address's kind", 0, TT_REF_BLOCK);
  const uint64_t index = tt_read_whole(&d->reader, json_array_get(json, 1), "an address's index", 0, UINT32_MAX);
  const uint64_t count = kind == TT_REF_BUFFER ? d->buffers->count : d->plan->block_count;
  if (kind == TT_REF_NULL || !tt_require(&d->reader, index < count, "an address names no buffer")) return (tt_ref){0};
  tt_ref ref = {kind == TT_REF_BUFFER ? TT_REF_BUFFER : TT_REF_BLOCK, (uint32_t)index, 0};
  ref.offset = tt_read_whole(&d->reader, json_array_get(json, 2), "an offset into a buffer", 0, size_of(d, ref));
  return ref;
}

static tt_ref read_address(decoder *d, const json_t *op, const char *key) {
  return read_ref(d, json_object_get(op, key));
}

static uint32_t hex_digit(decoder *d, char digit) {
  static const char digits[] = "0123456789abcdef";
  const char *found = digit ? strchr(digits, digit) : NULL;
  if (found) return (uint32_t)(found - digits);
  tt_require(&d->reader, false, "bytes must be in hex");
  return 0;
}

/* From {bytes, patches: [[at, ref]...]}, or from a bare ref. */
static void read_image(decoder *d, const json_t *json, tt_image *image) {
  tt_require_known(&d->reader, json, "bytes patches");
  const bool bare = json_is_array(json);
  const char *hex = bare ? "0000000000000000" : tt_json_text(json, "bytes", "");
  const json_t *patches = json_object_get(json, "patches");
  image->size = strlen(hex) / 2;
  image->bytes = tt_alloc(image->size, 1);
  for (uint64_t i = 0; i < image->size; i++)
    image->bytes[i] = (uint8_t)(hex_digit(d, hex[2 * i]) << 4U | hex_digit(d, hex[2 * i + 1]));
  image->patch_count = bare ? 1 : (uint32_t)json_array_size(patches);
  image->patches = tt_alloc(image->patch_count, sizeof *image->patches);
  for (uint32_t i = 0; i < image->patch_count; i++) {
    const json_t *patch = json_array_get(patches, i);
    const uint64_t at = tt_read_whole(&d->reader, json_array_get(patch, 0), "an address's place", 0, TT_MAX_BYTES);
    tt_require(&d->reader, at + sizeof(uint64_t) <= image->size, "an address lies outside its argument");
    image->patches[i] = (struct tt_patch){at, read_ref(d, bare ? json : json_array_get(patch, 1))};
  }
}

static void read_map(decoder *d, const json_t *json, tt_tensor_map *map) {
  tt_require_known(&d->reader, json, "buf type dims box strides swizzle l2_promotion");
  tt_reader *r = &d->reader;
  const json_t *dims = json_object_get(json, "dims");
  map->ref = read_ref(d, json_object_get(json, "buf"));
  map->type = tt_read_type(r, json, "type");
  map->swizzle = tt_read_u32(r, json, "swizzle", 0);
  map->l2_promotion = tt_read_u32(r, json, "l2_promotion", 0);
  map->rank = (uint32_t)TT_MIN(json_array_size(dims), TT_MAX_RANK);
  for (uint32_t i = 0; i < map->rank; i++) {
    map->dims[i] = tt_read_whole(r, json_array_get(dims, i), "a tensor map's dimension", 1, UINT64_C(1) << 32U);
    map->box[i] =
        (uint32_t)tt_read_whole(r, json_array_get(json_object_get(json, "box"), i), "a tensor map's box", 1, 256);
    if (i > 0)
      map->strides[i - 1] =
          tt_read_whole(r, json_array_get(json_object_get(json, "strides"), i - 1), "a stride", 0, TT_MAX_BYTES);
  }
  r->failed = r->failed || !tt_map_in_bounds(map, (tt_sizes){size_of, d}, r->err);
}

static uint32_t read_module(decoder *d, const json_t *json) {
  const uint32_t module = tt_read_u32(&d->reader, json, "module", 0);
  tt_require(&d->reader, module < d->plan->module_count, "an op names no module");
  return module;
}

static void read_triple(decoder *d, const json_t *json, const char *key, uint32_t min, uint32_t *sizes) {
  for (size_t i = 0; i < 3; i++)
    sizes[i] = (uint32_t)tt_read_whole(&d->reader, json_array_get(json_object_get(json, key), i), key, min, INT32_MAX);
}

static void read_arguments(decoder *d, const json_t *json, tt_launch *launch) {
  const json_t *args = json_object_get(json, "args");
  launch->arg_count = (uint32_t)json_array_size(args);
  launch->args = tt_alloc(launch->arg_count, sizeof *launch->args);
  uint64_t total = 0;
  for (uint32_t i = 0; i < launch->arg_count; i++) {
    const json_t *arg = json_array_get(args, i), *map = json_object_get(arg, "map");
    if (map) tt_require_known(&d->reader, arg, "map");
    if (map)
      read_map(d, map, launch->args[i].map = tt_alloc(1, sizeof(tt_tensor_map)));
    else
      read_image(d, arg, &launch->args[i].image);
    total += launch->args[i].image.size;
  }
  tt_require(&d->reader, total <= TT_MAX_ARG_BYTES, "the arguments take %" PRIu64 " bytes; the limit is %d", total,
             TT_MAX_ARG_BYTES);
}

static void read_launch(decoder *d, const json_t *json, tt_launch *launch) {
  tt_require_known(&d->reader, json,
                   OP_FIELDS "module name grid block cluster shared overlap cooperative args signature");
  launch->module = read_module(d, json);
  launch->name = tt_json_text(json, "name", "");
  read_triple(d, json, "grid", 1, launch->grid);
  read_triple(d, json, "block", 1, launch->block);
  read_triple(d, json, "cluster", json_object_get(json, "cluster") != NULL, launch->cluster);
  launch->shared = tt_read_u32(&d->reader, json, "shared", 0);
  launch->signature = json_object_get(json, "signature") ? tt_read_u32(&d->reader, json, "signature", 0) : UINT32_MAX;
  launch->overlap = tt_json_flag(json, "overlap");
  launch->cooperative = tt_json_flag(json, "cooperative");
  read_arguments(d, json, launch);
}

static void read_call(decoder *d, const json_t *json, tt_launch *call) {
  tt_require_known(&d->reader, json, OP_FIELDS "module name args kinds");
  call->module = read_module(d, json);
  call->name = tt_json_text(json, "name", "");
  call->kinds = tt_json_text(json, "kinds", "");
  read_arguments(d, json, call);
  tt_require(&d->reader, strlen(call->kinds) == call->arg_count, "each argument needs a kind");
}

static void read_fill(decoder *d, const json_t *json, tt_fill *fill) {
  tt_require_known(&d->reader, json, OP_FIELDS "dst type count pattern");
  fill->width = tt_type_size(tt_read_type(&d->reader, json, "type"));
  fill->count = tt_read_size(&d->reader, json, "count");
  fill->pattern = (uint64_t)tt_json_int(json, "pattern", 0);
  fill->dst = read_address(d, json, "dst");
}

static void read_copy(decoder *d, const json_t *json, tt_copy *copy) {
  tt_require_known(&d->reader, json, OP_FIELDS "dst src rows row_bytes dst_pitch src_pitch");
  copy->rows = tt_read_size(&d->reader, json, "rows");
  copy->row_bytes = tt_read_size(&d->reader, json, "row_bytes");
  copy->dst_pitch = tt_read_size(&d->reader, json, "dst_pitch");
  copy->src_pitch = tt_read_size(&d->reader, json, "src_pitch");
  copy->dst = read_address(d, json, "dst");
  copy->src = read_address(d, json, "src");
}

static void read_symbol(decoder *d, const json_t *json, tt_symbol_copy *symbol) {
  tt_require_known(&d->reader, json, OP_FIELDS "module name src size");
  symbol->module = read_module(d, json);
  symbol->name = tt_json_text(json, "name", "");
  symbol->size = tt_read_size(&d->reader, json, "size");
  symbol->src = read_address(d, json, "src");
}

static uint32_t tuned_alignment(const decoder *d, tt_ref ref) {
  return tt_alignment_of(ref.offset + (ref.kind == TT_REF_BUFFER ? d->buffers->items[ref.index].misalign : 0));
}

static void read_scales(decoder *d, const json_t *json, tt_gemm *g) {
  static const char *const names[] = {"none", "tensor", "row", "block"};
  g->scales = (tt_scales)tt_read_choice(&d->reader, json, "scales", names, TT_COUNT(names));
  tt_require(&d->reader, !g->scales || (tt_type_size(g->in_type) == 1 && g->batch == 1),
             "only a single product of 8-bit operands takes scales");
  g->a_scales = read_address(d, json, "a_scales");
  g->b_scales = read_address(d, json, "b_scales");
}

static void read_epilogue(decoder *d, const json_t *json, tt_gemm *g) {
  static const char *const activations[] = {"none", "relu", "gelu"};
  g->activation = (tt_activation)tt_read_choice(&d->reader, json, "activation", activations, TT_COUNT(activations));
  g->bias = read_address(d, json, "bias");
  g->addend = read_address(d, json, "addend");
  read_scales(d, json, g);
  tt_require(&d->reader,
             g->algo != TT_GEMM_CUBLAS ||
                 !(g->activation || g->bias.kind || g->addend.kind || tt_type_size(g->in_type) == 1),
             "a bias, an activation, an addend or 8-bit operands need cuBLASLt");
}

static void read_gemm(decoder *d, const json_t *json, tt_gemm *g) {
  static const char *const algos[] = {"cublas", "heuristic", "autotune"};
  tt_reader *r = &d->reader;
  g->in_type = tt_read_type(r, json, "in_type");
  tt_require_known(&d->reader, json,
                   OP_FIELDS
                   "a b c in_type out_type m n k lda ldb ldc trans_a trans_b tf32 alpha beta algo workspace "
                   "batch stride_a stride_b stride_c bias activation addend scales a_scales b_scales reduced_sums");
  g->out_type = tt_read_type(r, json, "out_type");
  const uint64_t in = tt_type_size(g->in_type), out = tt_type_size(g->out_type);
  const bool widens = in < out && (g->out_type == TT_F32 || (out == 2 && tt_type_is_float(g->out_type)));
  tt_require(r, tt_type_is_float(g->in_type) && (widens || (in > 1 && g->out_type == g->in_type)),
             "there is no GEMM from %s to %s", tt_type_name(g->in_type), tt_type_name(g->out_type));
  g->m = tt_read_u32(r, json, "m", 1);
  g->n = tt_read_u32(r, json, "n", 1);
  g->k = tt_read_u32(r, json, "k", 1);
  g->trans_a = tt_json_flag(json, "trans_a");
  g->trans_b = tt_json_flag(json, "trans_b");
  g->tf32 = tt_json_flag(json, "tf32");
  g->reduced_sums = tt_json_flag(json, "reduced_sums");
  g->lda = tt_read_u32(r, json, "lda", g->trans_a ? g->m : g->k);
  g->ldb = tt_read_u32(r, json, "ldb", g->trans_b ? g->k : g->n);
  g->ldc = tt_read_u32(r, json, "ldc", g->n);
  g->batch = json_object_get(json, "batch") ? tt_read_u32(r, json, "batch", 1) : 1;
  g->stride_a = tt_read_size(r, json, "stride_a");
  g->stride_b = tt_read_size(r, json, "stride_b");
  g->stride_c = tt_read_size(r, json, "stride_c");
  g->a = read_address(d, json, "a");
  g->b = read_address(d, json, "b");
  g->c = read_address(d, json, "c");
  g->alpha = tt_json_real(json, "alpha", 1);
  g->beta = tt_json_real(json, "beta", 0);
  g->algo = (tt_gemm_algo)tt_read_choice(r, json, "algo", algos, TT_COUNT(algos));
  read_epilogue(d, json, g);
  const uint32_t of_terms = TT_MIN(tuned_alignment(d, g->addend), tuned_alignment(d, g->bias));
  g->alignment = (tt_gemm_alignment){tuned_alignment(d, g->a), tuned_alignment(d, g->b),
                                     TT_MIN(tuned_alignment(d, g->c), of_terms)};
  g->workspace = tt_read_size(r, json, "workspace");
  d->plan->library_bytes = TT_MAX(d->plan->library_bytes, g->workspace);
}

static void read_op(decoder *d, const json_t *json, tt_op *op) {
  static const char *const kinds[] = {"launch", "fill", "copy", "symbol", "gemm", "call"};
  static const char *const phases[] = {"timed", "once", "before", "after"};
  op->kind = (tt_op_kind)tt_read_choice(&d->reader, json, "op", kinds, TT_COUNT(kinds));
  op->phase = (tt_phase)tt_read_choice(&d->reader, json, "phase", phases, TT_COUNT(phases));
  op->where = tt_json_text(json, "where", "the plan");
  d->plan->phase_ops[op->phase]++;
  switch (op->kind) {
  case TT_OP_LAUNCH: read_launch(d, json, &op->launch); break;
  case TT_OP_CALL: read_call(d, json, &op->launch); break;
  case TT_OP_FILL: read_fill(d, json, &op->fill); break;
  case TT_OP_COPY: read_copy(d, json, &op->copy); break;
  case TT_OP_SYMBOL: read_symbol(d, json, &op->symbol); break;
  case TT_OP_GEMM: read_gemm(d, json, &op->gemm); break;
  }
  d->reader.failed = d->reader.failed || !tt_op_in_bounds(op, (tt_sizes){size_of, d}, d->reader.err);
  if (d->reader.failed) tt_error_prefix(d->reader.err, "%s: %s", op->where, kinds[op->kind]);
}

/* Sizes come first: constant data may hold the address of a later block. */
static void read_blocks(decoder *d, const json_t *list) {
  tt_plan *plan = d->plan;
  uint64_t total = 0;
  for (uint32_t i = 0; i < plan->block_count; i++) {
    const json_t *json = json_array_get(list, i);
    tt_block *block = &plan->blocks[i];
    tt_require_known(&d->reader, json, "size persistent data first_op end_op");
    block->size = tt_read_size(&d->reader, json, "size");
    block->persistent = tt_json_flag(json, "persistent") || json_object_get(json, "data");
    block->first_op = block->persistent ? 0 : tt_read_u32(&d->reader, json, "first_op", 0);
    block->end_op = block->persistent ? plan->op_count : tt_read_u32(&d->reader, json, "end_op", block->first_op);
    total += block->size;
  }
  tt_require(&d->reader, total <= UINT64_C(1) << 60U, "the scratch is too large for any GPU");
  for (uint32_t i = 0; i < plan->block_count && !d->reader.failed; i++) {
    const json_t *data = json_object_get(json_array_get(list, i), "data");
    if (data) read_image(d, data, &plan->blocks[i].data);
    tt_require(&d->reader, plan->blocks[i].data.size <= plan->blocks[i].size, "constant data overflows its block");
  }
}

tt_plan *tt_plan_decode(json_t *json, const tt_buffers *buffers, tt_error *err) {
  const json_t *ops = json_object_get(json, "ops"), *blocks = json_object_get(json, "blocks");
  decoder d = {{err, false}, NULL, buffers};
  const int64_t version = tt_json_int(json, "version", 0);
  tt_require(&d.reader, version == TT_PLAN_VERSION,
             "the plan has version %" PRId64 ", and this tiletune reads version %d", version, TT_PLAN_VERSION);
  tt_require_known(&d.reader, json, "version ops blocks modules signatures");
  tt_require(&d.reader, json_array_size(ops) <= TT_MAX_OPS, "the plan has more than %d ops", TT_MAX_OPS);
  if (!tt_require(&d.reader, json_array_size(blocks) <= TT_MAX_BLOCKS, "the plan has more than %d scratch buffers",
                  TT_MAX_BLOCKS))
    return NULL;
  tt_plan *plan = d.plan = tt_alloc(1, sizeof *plan);
  plan->json = json_incref(json);
  plan->buffer_count = buffers->count;
  plan->op_count = (uint32_t)json_array_size(ops);
  plan->block_count = (uint32_t)json_array_size(blocks);
  plan->module_count = (uint32_t)json_array_size(json_object_get(json, "modules"));
  plan->ops = tt_alloc(plan->op_count, sizeof *plan->ops);
  plan->blocks = tt_alloc(plan->block_count, sizeof *plan->blocks);
  read_blocks(&d, blocks);
  for (uint32_t i = 0; i < plan->op_count && !d.reader.failed; i++) read_op(&d, json_array_get(ops, i), &plan->ops[i]);
  if (d.reader.failed) {
    tt_plan_free(plan);
    return NULL;
  }
  tt_plan_lay_out(plan);
  return plan;
}
