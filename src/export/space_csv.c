/* One task's results as a recorded space. */
#include "export/space_csv.h"

#include <string.h>

#include "export/grid.h"
#include "export/select.h"
#include "export/values.h"

static bool add_columns(tt_grid *grid, const json_t *names, tt_error *err) {
  for (size_t i = 0; i < json_array_size(names); i++) {
    const char *name = tt_name_at(names, i);
    if (strcmp(name, "time_ms") == 0 || strcmp(name, "status") == 0)
      return tt_fail(err, TT_BAD_INPUT, "a recorded space cannot hold a parameter named '%s'; use --format t4", name);
    tt_grid_column(grid, name, TT_ALIGN_LEFT);
  }
  tt_grid_column(grid, "time_ms", TT_ALIGN_LEFT);
  tt_grid_column(grid, "status", TT_ALIGN_LEFT);
  return true;
}

static void add_row(tt_grid *grid, const json_t *result, const json_t *names) {
  for (size_t i = 0; i < json_array_size(names); i++)
    tt_grid_value(grid, json_object_get(json_object_get(result, "config"), tt_name_at(names, i)));
  if (tt_result_timed(result))
    tt_grid_printf(grid, "%.7g", tt_json_real(result, "time_ms", 0));
  else
    tt_grid_text(grid, NULL);
  tt_grid_text(grid, tt_json_text(result, "status", ""));
}

bool tt_space_csv_write(tt_store *store, const tt_task *task, tt_buf *out, tt_error *err) {
  json_t *results = tt_select_results(store, task, err);
  if (!results) return false;
  json_t *names = tt_names_in(results, "config");
  tt_grid grid = {0};
  const bool ok = json_array_size(results)
                      ? add_columns(&grid, names, err)
                      : tt_fail(err, TT_BAD_INPUT, "%s: this problem has no results", tt_store_path(store));
  if (ok) {
    tt_records_sort(results, "config", names);
    for (size_t i = 0; i < json_array_size(results); i++) add_row(&grid, json_array_get(results, i), names);
    tt_grid_write(&grid, TT_GRID_CSV, out);
  }
  tt_grid_free(&grid);
  json_decref(names);
  json_decref(results);
  return ok;
}
