/* Files and paths. Every error names the path. */
#ifndef TT_BASE_FILE_H
#define TT_BASE_FILE_H

#include "base/buf.h"

/* Appends a whole file to `out`; TT_BAD_INPUT if it cannot be read or is over `limit` bytes. */
bool tt_file_read(const char *path, size_t limit, tt_buf *out, tt_error *err);
/* Writes beside `path` and renames, so that readers see the old file or the new. `durable` syncs first. */
bool tt_file_write(const char *path, const void *bytes, size_t size, bool durable, tt_error *err);
bool tt_file_exists(const char *path);           /* and is no folder */
bool tt_file_same(const char *a, const char *b); /* both exist, and are one file */
int64_t tt_file_size(const char *path);          /* -1 if there is none, or `path` is NULL */
bool tt_dir_exists(const char *path);
bool tt_dir_make(const char *path, tt_error *err); /* with its parents */

char *tt_path_dir(const char *path) TT_NEVER_NULL;
const char *tt_path_base(const char *path) TT_NEVER_NULL;
/* `name` itself, if it is absolute. */
char *tt_path_join(const char *dir, const char *name) TT_NEVER_NULL;
/* The running program. */
char *tt_path_self(void) TT_NEVER_NULL;

#endif
