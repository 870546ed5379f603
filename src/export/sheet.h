/* Nested records as one flat CSV sheet, whose columns are named by their paths: problem.m, config.tile, time_ms. */
#ifndef TT_EXPORT_SHEET_H
#define TT_EXPORT_SHEET_H

#include "base/json.h"

/* A column for each of the paths (NULL-terminated). One '*' in a path stands for each key of the object before it. */
void tt_sheet_write(const json_t *records, const char *const *paths, tt_buf *out);

#endif
