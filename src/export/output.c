/* Where an export goes. */
#include "export/output.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"

static bool is_database(const char *path) {
  static const char magic[] = "SQLite format 3";
  char start[sizeof magic] = "";
  struct stat info;
  FILE *file = stat(path, &info) == 0 && S_ISREG(info.st_mode) ? fopen(path, "rbe") : NULL;
  if (!file) return false;
  const bool found = fread(start, sizeof start, 1, file) == 1 && memcmp(start, magic, sizeof magic) == 0;
  fclose(file);
  return found;
}

bool tt_output_allowed(const char *path, tt_error *err) {
  return !is_database(path) || tt_fail(err, TT_BAD_INPUT, "%s is a store, and writing there would destroy it", path);
}

bool tt_output_write(const char *path, const tt_buf *content, tt_error *err) {
  if (!path || strcmp(path, "-") == 0) {
    fwrite(tt_buf_text(content), 1, content->size, stdout); /* main reports a failure */
    return true;
  }
  if (!tt_output_allowed(path, err)) return false;
  char *dir = tt_path_dir(path);
  const bool ok = tt_dir_make(dir, err) && tt_file_write(path, tt_buf_text(content), content->size, true, err);
  free(dir);
  return ok;
}
