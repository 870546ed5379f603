/* The files of src/export/assets, which the build puts in the program. */
#ifndef TT_EXPORT_ASSETS_H
#define TT_EXPORT_ASSETS_H

#include <string.h>

#include "base/embedded.h"

extern const tt_embedded tt_embedded_assets[];

static inline const char *tt_asset(const char *name) {
  for (const tt_embedded *file = tt_embedded_assets; file->name; file++)
    if (strcmp(file->name, name) == 0) return file->text;
  return "";
}

#endif
