/* What every suite shares. A suite defines tt_suite; each test runs in a process and an empty folder of its own. */
#ifndef TT_TESTS_SUPPORT_H
#define TT_TESTS_SUPPORT_H

#include <check.h>

#include "base/json.h"

/* Adds the suite's tests. */
void tt_suite(TCase *tests);
/* For tt_suite: counts `count` tests as skipped, and prints why. */
void tt_skip(uint32_t count, const char *reason);
/* The path of a file in ../shared, or NULL if it is absent. */
const char *tt_shared(const char *name);

/* The checkout and the build folder; TILETUNE_SOURCE_DIR and TILETUNE_BUILD_DIR override where they were when built. */
const char *tt_source_dir(void);
const char *tt_build_dir(void);

/* What these return lives until the test ends. */
typedef struct {
  int status; /* the exit status; 128 + N for signal N */
  const char *out, *err;
} tt_ran;

/* Runs a shell command, with the built tiletune first on PATH and XDG_CACHE_HOME in the test's folder. */
tt_ran tt_sh(const char *format, ...) TT_PRINTF(1, 2);
const char *tt_text(const char *format, ...) TT_PRINTF(1, 2);
void tt_write(const char *path, const char *text);
const char *tt_read(const char *path);
json_t *tt_parse(const char *text);
/* The value at a path such as "problems.0.best.time_ms", or NULL. */
json_t *tt_at(const json_t *value, const char *path);

#define ck_assert_contains(text, part) ck_assert_msg(strstr(text, part), "no '%s' in: %.1500s", part, text)
#define ck_assert_exit(ran, code)                                                                                      \
  ck_assert_msg((ran).status == (code), "exit %d, not %d: %.1500s", (ran).status, code, (ran).err)

#endif
