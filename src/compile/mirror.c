/* Clean copies of headers. */
#include "compile/mirror.h"

#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"

/* The folder is resolved first, so that no ".." can lead out of the mirror. */
static char *inside(const char *root, const char *dir, const char *name) {
  char *real = realpath(dir, NULL), *path = tt_format("%s%s/%s", root, real ? real : "/nonexistent", name);
  free(real);
  return path;
}

static char *file_inside(const char *root, const char *path) {
  char *dir = tt_path_dir(path), *copy = inside(root, dir, tt_path_base(path));
  free(dir);
  return copy;
}

static bool copy_clean(const char *root, const char *path, tt_error *err) {
  char *copy = file_inside(root, path), *dir = tt_path_dir(copy);
  tt_buf text = {0};
  bool ok = tt_file_read(path, INT32_MAX, &text, err) && tt_dir_make(dir, err);
  const char *start = tt_skip_bom(tt_buf_text(&text));
  ok = ok && tt_file_write(copy, start, text.size - (size_t)(start - text.data), false, err);
  tt_buf_free(&text);
  free(dir);
  free(copy);
  return ok;
}

static void redirect(json_t *request, const char *root) {
  json_t *options = json_object_get(request, "options"), *redirected = json_array();
  for (size_t i = 0; i < json_array_size(options); i++) {
    const char *option = json_string_value(json_array_get(options, i));
    char *dir = tt_starts_with(option, "-I") ? inside(root, option + 2, "") : NULL;
    if (dir) json_array_append_new(redirected, json_sprintf("-I%.*s", (int)strlen(dir) - 1, dir));
    free(dir);
  }
  json_array_extend(redirected, options);
  json_object_set_new(request, "options", redirected);
  char *path = file_inside(root, tt_json_text(request, "path", ""));
  tt_json_set_text(request, "path", path);
  free(path);
}

char *tt_mirror_make(json_t *request, tt_error *err) {
  const char *base = getenv("TMPDIR");
  char *root = tt_format("%s/tiletune-headers-XXXXXX", base && base[0] == '/' ? base : "/tmp");
  if (!mkdtemp(root)) {
    tt_error_set(err, TT_FAILED, "cannot make %s: %s", root, strerror(errno));
    free(root);
    return NULL;
  }
  const json_t *files = json_object_get(request, "mirror");
  for (size_t i = 0; i < json_array_size(files); i++) {
    if (copy_clean(root, json_string_value(json_array_get(files, i)), err)) continue;
    tt_mirror_remove(root, NULL);
    return NULL;
  }
  redirect(request, root);
  return root;
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *walk) {
  (void)info, (void)kind, (void)walk;
  return remove(path);
}

void tt_mirror_remove(char *root, json_t *reply) {
  if (!root) return;
  nftw(root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
  tt_buf log = {0};
  const char *rest = tt_json_text(reply, "log", "");
  for (const char *at = NULL; (at = strstr(rest, root)); rest = at + strlen(root))
    tt_buf_add(&log, rest, (size_t)(at - rest));
  tt_buf_puts(&log, rest);
  if (reply) tt_json_set_text(reply, "log", log.data);
  tt_buf_free(&log);
  free(root);
}
