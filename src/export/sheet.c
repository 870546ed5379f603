/* Nested records as one flat CSV sheet. */
#include "export/sheet.h"

#include <string.h>

#include "export/grid.h"
#include "export/values.h"

/* The value at `before`, then under `name` if there is one, then at `after`. Users' names may hold dots. */
typedef struct {
  char *before, *name;
  const char *after;
} column;

typedef struct {
  column *columns;
  size_t count, capacity;
  tt_grid grid;
} sheet;

static void add_column(sheet *s, const char *before, const char *name, const char *after) {
  s->columns = tt_grow(s->columns, &s->capacity, s->count + 1, sizeof *s->columns);
  s->columns[s->count++] = (column){tt_strdup(before), name ? tt_strdup(name) : NULL, after};
  char *title =
      tt_format("%s%s%s%s%s", before, name ? "." : "", name ? name : "", after ? "." : "", after ? after : "");
  tt_grid_column(&s->grid, title, TT_ALIGN_LEFT);
  free(title);
}

static void add_path(sheet *s, const json_t *records, const char *path) {
  const char *star = strstr(path, ".*");
  if (!star) {
    add_column(s, path, NULL, NULL);
    return;
  }
  char *before = tt_memdup(path, (size_t)(star - path));
  json_t *names = tt_names_in(records, before);
  for (size_t i = 0; i < json_array_size(names); i++)
    add_column(s, before, tt_name_at(names, i), star[2] ? star + 3 : NULL);
  json_decref(names);
  free(before);
}

void tt_sheet_write(const json_t *records, const char *const *paths, tt_buf *out) {
  sheet s = {0};
  for (; *paths; paths++) add_path(&s, records, *paths);
  for (size_t r = 0; r < json_array_size(records); r++) {
    for (size_t i = 0; i < s.count; i++) {
      const column *c = &s.columns[i];
      const json_t *value = tt_value_at(json_array_get(records, r), c->before);
      if (c->name) value = tt_value_at(json_object_get(value, c->name), c->after);
      /* Measurements are rounded; problems and configurations must come back exactly. */
      if (json_is_real(value) && !strstr(c->before, "problem") && !strstr(c->before, "config"))
        tt_grid_printf(&s.grid, "%.7g", json_real_value(value));
      else
        tt_grid_value(&s.grid, value);
    }
  }
  tt_grid_write(&s.grid, TT_GRID_CSV, out);
  for (size_t i = 0; i < s.count; i++) {
    free(s.columns[i].before);
    free(s.columns[i].name);
  }
  free(s.columns);
  tt_grid_free(&s.grid);
}
