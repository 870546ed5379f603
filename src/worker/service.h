/* Running the worker's own kernels, which are in the .cu files of this folder. */
#ifndef TT_WORKER_SERVICE_H
#define TT_WORKER_SERVICE_H

#include "base/json.h"
#include "nvidia/driver.h"
#include "worker/segment.h"

/* Nothing can be checked until these kernels have compiled, so they are modules that compile side by side. */
enum { TT_SERVICE_MODULES = 3 };

/* X(id, module, name, whether it gives findings) */
#define TT_SERVICE_KERNELS(X)                                                                                          \
  X(WRITE, 0, tt_write, false)                                                                                         \
  X(WRITE_LATE, 0, tt_write_late, false)                                                                               \
  X(CHECKSUM, 0, tt_checksum, true)                                                                                    \
  X(MEASURE, 1, tt_measure, true)                                                                                      \
  X(COMPARE, 1, tt_compare, true)                                                                                      \
  X(EXPLAIN, 1, tt_explain, true)                                                                                      \
  X(COUNT_LEVELS, 2, tt_count_levels, false)                                                                           \
  X(FIND_SCALES, 2, tt_find_scales, false)                                                                             \
  X(GIVE_SCALES, 2, tt_give_scales, false)                                                                             \
  X(NUDGE, 2, tt_nudge, false)                                                                                         \
  X(NOTE_RESPONSES, 2, tt_note_responses, false)

#define TT_SERVICE_ID(id, module, name, finds) TT_SERVICE_##id,
typedef enum { TT_SERVICE_KERNELS(TT_SERVICE_ID) TT_SERVICE_COUNT } tt_service_kernel;
#undef TT_SERVICE_ID

static inline uint64_t tt_finding_index(const tt_finding *finding) {
  return ~finding->worst & ((UINT64_C(1) << 48U) - 1);
}

/* Segments, and what the last kernel found in each. A zeroed table is empty. */
typedef struct {
  tt_segment *segments;
  tt_finding *findings;
  uint32_t *owners; /* for the caller: which buffer a segment is about */
  uint32_t count;
  size_t capacity;
  tt_devptr memory;
} tt_table;

typedef struct {
  tt_handle modules[TT_SERVICE_MODULES], kernels[TT_SERVICE_COUNT], stream;
  uint32_t sm_count;
  void (*beat)(void); /* tells the supervisor that a long check is still alive; optional */
} tt_service;

/* What the supervisor compiles: see compile/pool.h. */
json_t *tt_service_source(uint32_t module);
/* The modules' cubins lie at `offsets` in `cubins`. */
bool tt_service_load(tt_service *service, const tt_buf *cubins, const json_t *offsets, tt_error *err);

/* Only until the table has first been run. */
void tt_table_add(tt_table *table, const tt_segment *segment, uint32_t owner);
void tt_table_set_mode(tt_table *table, uint32_t mode);
/* The sum of the findings' counts. */
uint64_t tt_table_found(const tt_table *table);
void tt_table_free(tt_table *table);
/* Queues a kernel over a table. One that gives findings is waited for. */
bool tt_service_run(const tt_service *service, tt_service_kernel kernel, tt_table *table, tt_error *err);

#endif
