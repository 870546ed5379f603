/* A plan on the GPU. */
#include "gpu/entrant.h"

#include "base/clock.h"

enum { POISON = 0xFF };

static tt_devptr workspace_of(const tt_entrant *entrant, uint32_t set) {
  return entrant->memory ? entrant->memory + set * entrant->stride + TT_GUARD_BYTES : 0;
}

static bool queue_before(void *user, void *stream, uint32_t set, tt_error *err) {
  const tt_entrant *entrant = user;
  return tt_arena_restore(entrant->arena, set, stream, err) &&
         tt_binding_run(entrant->bindings[set], TT_PHASE_BEFORE, stream, err);
}

static bool queue_timed(void *user, void *stream, uint32_t set, tt_error *err) {
  return tt_binding_run(((const tt_entrant *)user)->bindings[set], TT_PHASE_TIMED, stream, err);
}

static bool queue_after(void *user, void *stream, uint32_t set, tt_error *err) {
  const tt_entrant *entrant = user;
  return tt_binding_run(entrant->bindings[set], TT_PHASE_AFTER, stream, err) &&
         tt_arena_restore_ahead(entrant->arena, set, stream, err);
}

static bool load_program(tt_entrant *entrant, const tt_frame *request, tt_error *err) {
  const tt_plan *plan = entrant->plan;
  const void **cubins = tt_alloc(plan->module_count, sizeof *cubins);
  for (uint32_t i = 0; i < plan->module_count; i++)
    cubins[i] = request->blob.data + json_integer_value(json_array_get(json_object_get(request->json, "offsets"), i));
  entrant->program = tt_program_load(plan, cubins, err);
  free(cubins);
  if (entrant->program) tt_program_set_algos(entrant->program, json_object_get(request->json, "algos"));
  return entrant->program != NULL;
}

static bool make_workspace(tt_entrant *entrant, tt_error *err) {
  if (!entrant->plan->workspace_bytes) return true;
  entrant->stride = (entrant->plan->workspace_bytes + 255) / 256 * 256 + 2 * (uint64_t)TT_GUARD_BYTES;
  const uint64_t bytes = entrant->stride * entrant->arena->sets;
  return (tt_gpu_alloc(&entrant->memory, bytes, &entrant->driver_bytes, err) ||
          tt_fail_in(err, "the plan's scratch")) &&
         TT_CU(set16, err, entrant->memory, TT_GUARD_PATTERN, bytes / 2, entrant->arena->service->stream);
}

static bool bind_set(tt_entrant *entrant, uint32_t set, tt_error *err) {
  const tt_arena *arena = entrant->arena;
  tt_handle stream = arena->service->stream;
  tt_devptr *addresses = tt_alloc(arena->buffers->count, sizeof *addresses);
  for (uint32_t i = 0; i < arena->buffers->count; i++) addresses[i] = tt_arena_address(arena, set, i);
  entrant->bindings[set] = tt_program_bind(entrant->program, addresses, workspace_of(entrant, set), stream, err);
  free(addresses);
  if (!entrant->bindings[set] || !entrant->plan->phase_ops[TT_PHASE_ONCE]) return entrant->bindings[set] != NULL;
  return tt_arena_restore(arena, set, stream, err) &&
         tt_binding_run(entrant->bindings[set], TT_PHASE_ONCE, stream, err) &&
         tt_wait_stream(stream, entrant->sampler.options.timeout_s, err);
}

bool tt_entrant_load(tt_entrant *entrant, tt_arena *arena, const tt_frame *request, const tt_timing_options *options,
                     tt_error *err) {
  *entrant = (tt_entrant){
      .arena = arena, .name = tt_strdup(tt_json_text(request->json, "name", "plan")), .sampler.options = *options};
  entrant->bindings = tt_alloc(arena->sets, sizeof(tt_binding *));
  const tt_plan *plan = entrant->plan = tt_plan_decode(json_object_get(request->json, "plan"), arena->buffers, err);
  if (!plan) return false;
  entrant->sampler.work = (tt_work){queue_timed,   entrant,     queue_before,           queue_after,
                                    entrant->name, arena->sets, tt_plan_launches(plan), {0}};
  bool ok = load_program(entrant, request, err) && make_workspace(entrant, err);
  for (uint32_t set = 0; set < arena->sets && ok; set++) ok = bind_set(entrant, set, err);
  return ok;
}

void tt_entrant_free(tt_entrant *entrant) {
  if (!entrant->arena) return;
  tt_sampler_free(&entrant->sampler);
  for (uint32_t set = 0; set < entrant->arena->sets; set++) tt_binding_free(entrant->bindings[set]);
  tt_program_free(entrant->program);
  tt_plan_free(entrant->plan);
  if (entrant->memory) tt_cu.release(entrant->memory);
  free(entrant->bindings);
  free(entrant->name);
  *entrant = (tt_entrant){0};
}

/* Poisons the scratch that is born at an op, from `*next` on: blocks share memory, so each is poisoned in its turn. */
static bool poison_scratch(const tt_entrant *entrant, uint32_t op, uint32_t *next, tt_error *err) {
  for (; *next < entrant->plan->block_count; ++*next) {
    const tt_block *block = &entrant->plan->blocks[*next];
    if (op > 0 && block->first_op > op) break;
    if ((op > 0) != (block->first_op > 0) || block->persistent || !block->size || block->first_op == block->end_op)
      continue;
    if (!TT_CU(set8, err, workspace_of(entrant, 0) + block->offset, POISON, block->size,
               entrant->arena->service->stream))
      return false;
  }
  return true;
}

static bool queue_checked_run(const tt_entrant *entrant, tt_error *err) {
  const tt_binding *binding = entrant->bindings[0];
  tt_handle stream = entrant->arena->service->stream;
  uint32_t first = 0, later = 0;
  bool ok = poison_scratch(entrant, 0, &first, err) && tt_binding_run(binding, TT_PHASE_BEFORE, stream, err);
  for (uint32_t op = 0; op < entrant->plan->op_count && ok; op++)
    ok = (op == 0 || poison_scratch(entrant, op, &later, err)) &&
         (entrant->plan->ops[op].phase != TT_PHASE_TIMED || tt_binding_run_op(binding, op, stream, err));
  return ok && tt_binding_run(binding, TT_PHASE_AFTER, stream, err);
}

static bool check_guard(const tt_entrant *entrant, tt_devptr guard, const char *side, tt_error *err) {
  uint16_t words[TT_GUARD_BYTES / 2];
  tt_handle stream = entrant->arena->service->stream;
  if (!TT_CU(download, err, words, guard, sizeof words, stream) || !TT_CU(stream_sync, err, stream)) return false;
  for (size_t i = 0; i < TT_COUNT(words); i++)
    if (words[i] != TT_GUARD_PATTERN) return tt_fail(err, TT_WRONG_RESULT, "it wrote %s of its scratch", side);
  return true;
}

bool tt_entrant_check(tt_entrant *entrant, tt_error *err) {
  if (!tt_arena_prepare(entrant->arena, err)) return false;
  const double start = tt_now();
  if (!queue_checked_run(entrant, err) ||
      !tt_wait_stream(entrant->arena->service->stream, entrant->sampler.options.timeout_s, err))
    return false;
  entrant->run_ms = (tt_now() - start) * 1e3;
  const tt_devptr end = workspace_of(entrant, 0) + (entrant->plan->workspace_bytes + 1) / 2 * 2;
  return (!entrant->memory || (check_guard(entrant, entrant->memory, "before the start", err) &&
                               check_guard(entrant, end, "past the end", err))) &&
         tt_arena_verify(entrant->arena, err);
}
