/* Loading NVIDIA's libraries at run time, so that whatever does not need them works without them. */
#ifndef TT_BASE_LIBRARY_H
#define TT_BASE_LIBRARY_H

#include "base/mem.h"

typedef struct {
  const char *name;
  size_t offset; /* of the function pointer in the caller's table */
  bool optional;
} tt_symbol;

/* The folders that may hold a CUDA toolkit, most wanted first; NULL past the last. */
const char *tt_toolkit_root(size_t index);

/* Opens the first of `names` (NULL-terminated) in LD_LIBRARY_PATH, else in a toolkit, else where the system looks. */
void *tt_library_open(const char *const *names, tt_error *err);
/* The file that tt_library_open would load, without loading it if that can be avoided; NULL if there is none. */
char *tt_library_locate(const char *const *names);
bool tt_library_bind(void *library, const tt_symbol *symbols, size_t count, void *table, tt_error *err);
/* The file that was loaded, with links resolved. */
char *tt_library_path(void *library) TT_NEVER_NULL;

#endif
