/* Running the worker's own kernels. */
#include "worker/service.h"

#include "base/embedded.h"

extern const tt_embedded tt_embedded_service[];

enum { THREADS = 256, ITEMS_A_THREAD = 16 };

#define KERNEL(id, module, name, finds) {#name, module, finds},
static const struct {
  const char *name;
  uint32_t module;
  bool finds;
} kernels[TT_SERVICE_COUNT] = {TT_SERVICE_KERNELS(KERNEL)};

/* The embedded files are the headers, and then one file for each module. */
json_t *tt_service_source(uint32_t module) {
  tt_buf code = {0};
  const tt_embedded *file = tt_embedded_service;
  for (; file[TT_SERVICE_MODULES].name; file++) tt_buf_puts(&code, file->text);
  tt_buf_puts(&code, file[module].text);
  json_t *source = json_pack("{s:s, s:s}", "name", file[module].name, "code", tt_buf_text(&code));
  tt_buf_free(&code);
  return source;
}

bool tt_service_load(tt_service *service, const tt_buf *cubins, const json_t *offsets, tt_error *err) {
  bool ok = true;
  for (size_t i = 0; i < TT_SERVICE_MODULES && ok; i++)
    ok = TT_CU(module_load, err, &service->modules[i], cubins->data + json_integer_value(json_array_get(offsets, i))) ||
         tt_fail_in(err, "the driver cannot load what this NVRTC compiles");
  for (size_t i = 0; i < TT_SERVICE_COUNT && ok; i++)
    ok = TT_CU(module_function, err, &service->kernels[i], service->modules[kernels[i].module], kernels[i].name);
  return ok;
}

void tt_table_add(tt_table *table, const tt_segment *segment, uint32_t owner) {
  size_t capacity = table->capacity;
  table->segments = tt_grow(table->segments, &capacity, table->count + 1, sizeof *segment);
  table->owners = tt_grow(table->owners, &table->capacity, table->count + 1, sizeof owner);
  table->segments[table->count] = *segment;
  table->owners[table->count++] = owner;
}

void tt_table_set_mode(tt_table *table, uint32_t mode) {
  for (uint32_t i = 0; i < table->count; i++) table->segments[i].mode = mode;
}

uint64_t tt_table_found(const tt_table *table) {
  uint64_t total = 0;
  for (uint32_t i = 0; i < table->count; i++) total += table->findings[i].count;
  return total;
}

void tt_table_free(tt_table *table) {
  if (table->memory) tt_cu.release(table->memory);
  free(table->segments);
  free(table->findings);
  free(table->owners);
  *table = (tt_table){0};
}

/* Enough blocks for the longest segment, but in all not many more than fill the card. */
static uint32_t blocks_each(const tt_service *service, const tt_table *table) {
  uint64_t longest = 1, total = 1;
  for (uint32_t i = 0; i < table->count; i++) {
    longest = TT_MAX(longest, table->segments[i].count);
    total += table->segments[i].count;
  }
  const uint64_t share = (uint64_t)(8.0 * service->sm_count * (double)longest / (double)total) + 1;
  return (uint32_t)TT_MIN((longest - 1) / THREADS / ITEMS_A_THREAD + 1, share);
}

/* The table is uploaded each time, so that a stray write cannot have changed it. */
bool tt_service_run(const tt_service *service, tt_service_kernel kernel, tt_table *table, tt_error *err) {
  if (!table->count) return true;
  const size_t table_bytes = table->count * sizeof(tt_segment), finding_bytes = table->count * sizeof(tt_finding);
  if (!table->memory && !TT_CU(alloc, err, &table->memory, table_bytes + finding_bytes)) return false;
  if (!table->findings) table->findings = tt_alloc(table->count, sizeof(tt_finding));
  uint32_t blocks = blocks_each(service, table);
  tt_devptr findings = table->memory + table_bytes;
  void *args[] = {&table->memory, &blocks, &findings};
  const bool reads = kernels[kernel].finds;
  return TT_CU(upload, err, table->memory, table->segments, table_bytes, service->stream) &&
         (!reads || TT_CU(set8, err, findings, 0, finding_bytes, service->stream)) &&
         tt_launch_simple(service->kernels[kernel], blocks * table->count, THREADS, args, service->stream, err) &&
         (!reads || (TT_CU(download, err, table->findings, findings, finding_bytes, service->stream) &&
                     TT_CU(stream_sync, err, service->stream)));
}
