/* The suites' main program and helpers. */
#include "support/support.h"

#include <ftw.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"

static char root[] = "/tmp/tiletune-test-XXXXXX";
static char *folder;
static json_t *kept;
static uint32_t skipped;

static json_t *keep(json_t *value) {
  if (!kept) kept = json_array();
  json_array_append_new(kept, value);
  return value;
}

static const char *keep_text(char *text) {
  const json_t *string = keep(json_string_nocheck(text));
  free(text);
  return json_string_value(string);
}

static const char *keep_format(const char *format, va_list args) {
  char *text = NULL;
  if (vasprintf(&text, format, args) < 0) abort();
  return keep_text(text);
}

const char *tt_text(const char *format, ...) {
  va_list args;
  va_start(args, format);
  const char *text = keep_format(format, args);
  va_end(args);
  return text;
}

static const char *setting(const char *name, const char *fallback) { return getenv(name) ? getenv(name) : fallback; }
const char *tt_source_dir(void) { return setting("TILETUNE_SOURCE_DIR", TT_SOURCE_DIR); }
const char *tt_build_dir(void) { return setting("TILETUNE_BUILD_DIR", TT_BUILD_DIR); }

void tt_skip(uint32_t count, const char *reason) {
  skipped += count;
  printf("skipping %u: %s\n", count, reason);
}

const char *tt_shared(const char *name) {
  const char *path = tt_text("%s/../shared/%s", tt_source_dir(), name);
  return access(path, R_OK) == 0 ? path : NULL;
}

void tt_write(const char *path, const char *text) {
  tt_error err;
  ck_assert_msg(tt_dir_make(keep_text(tt_path_dir(path)), &err) && tt_file_write(path, text, strlen(text), false, &err),
                "%s", err.message);
}

const char *tt_read(const char *path) {
  tt_buf text = {0};
  tt_error err;
  ck_assert_msg(tt_file_read(path, 1U << 30U, &text, &err), "%s", err.message);
  return keep_text(tt_buf_take(&text));
}

tt_ran tt_sh(const char *format, ...) {
  va_list args;
  va_start(args, format);
  const char *command = keep_format(format, args);
  va_end(args);
  const char *line = tt_text("(%s\n) </dev/null >%s.out 2>%s.err", command, folder, folder);
  const int status = system(line); // NOLINT(cert-env33-c): running a shell is the purpose
  return (tt_ran){WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), tt_read(tt_text("%s.out", folder)),
                  tt_read(tt_text("%s.err", folder))};
}

json_t *tt_parse(const char *text) {
  json_error_t error;
  json_t *value = json_loads(text, JSON_DECODE_ANY, &error);
  ck_assert_msg(value, "%s in: %.1500s", error.text, text);
  return keep(value);
}

json_t *tt_at(const json_t *value, const char *path) {
  while (value && *path) {
    const size_t size = strcspn(path, ".");
    value = json_is_array(value) ? json_array_get(value, strtoul(path, NULL, 10)) : json_object_getn(value, path, size);
    path += size + (path[size] == '.');
  }
  return (json_t *)value;
}

static void enter_folder(void) {
  folder = tt_format("%s/XXXXXX", root);
  ck_assert(mkdtemp(folder) && chdir(folder) == 0);
  setenv("XDG_CACHE_HOME", tt_text("%s/cache", folder), 1);
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *walk) {
  (void)info, (void)kind, (void)walk;
  return remove(path);
}

int main(int argc, char **argv) {
  if (argc < 1 || !mkdtemp(root)) return 1;
  setenv("PATH", tt_text("%s:%s", tt_build_dir(), getenv("PATH")), 1);
  Suite *suite = suite_create(tt_path_base(argv[0]));
  TCase *tests = tcase_create("all");
  tcase_set_timeout(tests, 180);
  tcase_add_checked_fixture(tests, enter_folder, NULL);
  tt_suite(tests);
  fflush(stdout);
  suite_add_tcase(suite, tests);
  SRunner *runner = srunner_create(suite);
  srunner_run_all(runner, CK_ENV);
  const int failed = srunner_ntests_failed(runner);
  printf("%d passed, %d failed, %u skipped\n", srunner_ntests_run(runner) - failed, failed, skipped);
  srunner_free(runner);
  nftw(root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
  return failed != 0;
}
