/* Loading libraries at run time. */
#include "base/library.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>

#include "base/file.h"

const char *tt_toolkit_root(size_t index) {
  const char *const roots[] = {getenv("CUDA_HOME"),    getenv("CUDA_PATH"), TT_TOOLKIT_ROOT,
                               getenv("CONDA_PREFIX"), "/usr/local/cuda",   "/opt/cuda"};
  for (size_t i = 0; i < TT_COUNT(roots); i++)
    if (roots[i] && roots[i][0] && index-- == 0) return roots[i];
  return NULL;
}

static char *find_in(const char *dir, const char *sub, const char *const *names) {
  for (; *names; names++) {
    char *path = tt_format("%s%s/%s", dir, sub, *names);
    if (tt_file_exists(path)) return path;
    free(path);
  }
  return NULL;
}

static char *find(const char *const *names) {
  const char *variable = getenv("LD_LIBRARY_PATH");
  char *dirs = tt_strdup(variable ? variable : ""), *rest = NULL, *path = NULL;
  for (char *dir = strtok_r(dirs, ":", &rest); dir && !path; dir = strtok_r(NULL, ":", &rest))
    path = find_in(dir, "", names);
  free(dirs);
  for (size_t i = 0; tt_toolkit_root(i) && !path; i++) {
    path = find_in(tt_toolkit_root(i), "/lib64", names);
    if (!path) path = find_in(tt_toolkit_root(i), "/lib", names);
  }
  return path;
}

void *tt_library_open(const char *const *names, tt_error *err) {
  void *library = NULL;
  /* One that the program has loaded already comes first: two versions in one process would clash. */
  for (size_t i = 0; names[i] && !library; i++) library = dlopen(names[i], RTLD_LAZY | RTLD_NOLOAD);
  char *path = library ? NULL : find(names);
  if (path) library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
  free(path);
  for (size_t i = 0; names[i] && !library; i++) {
    library = dlopen(names[i], RTLD_LAZY | RTLD_LOCAL);
    if (!library && i == 0) tt_error_set(err, TT_UNAVAILABLE, "%s", dlerror());
  }
  return library;
}

char *tt_library_locate(const char *const *names) {
  char *path = find(names), *real = path ? realpath(path, NULL) : NULL;
  free(path);
  void *library = real ? NULL : tt_library_open(names, NULL);
  return library ? tt_library_path(library) : real;
}

bool tt_library_bind(void *library, const tt_symbol *symbols, size_t count, void *table, tt_error *err) {
  for (size_t i = 0; i < count; i++) {
    void *address = dlsym(library, symbols[i].name);
    if (!address && !symbols[i].optional)
      return tt_fail(err, TT_UNAVAILABLE, "the library is too old: it lacks %s", symbols[i].name);
    memcpy((char *)table + symbols[i].offset, &address, sizeof address);
  }
  return true;
}

char *tt_library_path(void *library) {
  const struct link_map *map = NULL;
  char *path = dlinfo(library, RTLD_DI_LINKMAP, &map) == 0 ? realpath(map->l_name, NULL) : NULL;
  return path ? path : tt_strdup("");
}
