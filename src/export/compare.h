/* Two GPUs, or two stores, side by side. docs/tables.md gives the keys. */
#ifndef TT_EXPORT_COMPARE_H
#define TT_EXPORT_COMPARE_H

#include "export/grid.h"

typedef struct {
  const char *store; /* NULL if both sides are from one */
  const json_t *tables;
} tt_side;

/* A new array with one comparison for each job and kind of problem. Where each side has one GPU those two are paired;
 * otherwise each GPU is paired with its namesake. Fails if no problem has a winner on both sides. */
json_t *tt_compare(const tt_side sides[2], tt_error *err);
void tt_comparisons_write(const json_t *comparisons, tt_grid_style style, tt_buf *out);

#endif
