/* Files and paths. */
#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"

bool tt_file_read(const char *path, size_t limit, tt_buf *out, tt_error *err) {
  FILE *file = fopen(path, "rbe");
  if (!file) return tt_fail(err, TT_BAD_INPUT, "%s: %s", path, strerror(errno));
  struct stat info;
  size_t total = fstat(fileno(file), &info) == 0 && (size_t)info.st_size > limit ? limit + 1 : 0;
  tt_buf_add(out, "", 0);
  while (total <= limit) {
    char chunk[65536];
    const size_t got = fread(chunk, 1, sizeof chunk, file);
    tt_buf_add(out, chunk, got);
    total += got;
    if (got < sizeof chunk) break;
  }
  const int cause = ferror(file) ? errno : 0;
  fclose(file);
  if (cause) return tt_fail(err, TT_BAD_INPUT, "%s: %s", path, strerror(cause));
  return total <= limit || tt_fail(err, TT_BAD_INPUT, "%s: larger than the limit of %zu bytes", path, limit);
}

static bool write_to(const char *path, const char *mode, const void *bytes, size_t size, bool durable) {
  FILE *file = fopen(path, mode);
  if (!file) return false;
  const bool ok = (!size || fwrite(bytes, size, 1, file) == 1) && !fflush(file) && (!durable || !fsync(fileno(file)));
  return fclose(file) == 0 && ok;
}

bool tt_file_write(const char *path, const void *bytes, size_t size, bool durable, tt_error *err) {
  struct stat info;
  /* A rename would replace a link, device or pipe instead of writing through it. */
  if (lstat(path, &info) == 0 && !S_ISREG(info.st_mode))
    return write_to(path, "wbe", bytes, size, false) ||
           tt_fail(err, TT_FAILED, "cannot write %s: %s", path, strerror(errno));
  char *temporary = tt_format("%s.%ld-%.0f.tmp", path, (long)getpid(), tt_now() * 1e9);
  const bool ok = write_to(temporary, "wbxe", bytes, size, durable) && rename(temporary, path) == 0;
  if (!ok) {
    tt_error_set(err, TT_FAILED, "cannot write %s: %s", path, strerror(errno));
    unlink(temporary);
  }
  free(temporary);
  return ok;
}

bool tt_file_exists(const char *path) {
  struct stat info;
  return stat(path, &info) == 0 && !S_ISDIR(info.st_mode);
}

bool tt_file_same(const char *a, const char *b) {
  struct stat x, y;
  return stat(a, &x) == 0 && stat(b, &y) == 0 && x.st_dev == y.st_dev && x.st_ino == y.st_ino;
}

int64_t tt_file_size(const char *path) {
  struct stat info;
  return path && stat(path, &info) == 0 ? info.st_size : -1;
}

bool tt_dir_exists(const char *path) {
  struct stat info;
  return stat(path, &info) == 0 && S_ISDIR(info.st_mode);
}

bool tt_dir_make(const char *path, tt_error *err) {
  char *partial = tt_format("%s/", path);
  int cause = 0;
  for (char *slash = strchr(partial + 1, '/'); slash && !cause; slash = strchr(slash + 1, '/')) {
    *slash = '\0';
    if (mkdir(partial, 0777) != 0) cause = errno;
    if (tt_dir_exists(partial)) cause = 0;
    *slash = '/';
  }
  free(partial);
  return !cause || tt_fail(err, TT_FAILED, "cannot make the folder %s: %s", path, strerror(cause));
}

char *tt_path_dir(const char *path) {
  const char *slash = strrchr(path, '/');
  if (!slash) return tt_strdup(".");
  return tt_memdup(path, slash == path ? 1 : (size_t)(slash - path));
}

const char *tt_path_base(const char *path) {
  const char *slash = strrchr(path, '/');
  return slash ? slash + 1 : path;
}

char *tt_path_join(const char *dir, const char *name) {
  return name[0] == '/' || strcmp(dir, ".") == 0 ? tt_strdup(name) : tt_format("%s/%s", dir, name);
}

char *tt_path_self(void) {
  char *path = realpath("/proc/self/exe", NULL);
  return path ? path : tt_strdup("/proc/self/exe");
}
