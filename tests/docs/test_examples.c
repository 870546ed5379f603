/* The manual's examples, run on the fake GPU. Each page has one folder, and its marked blocks act in order:
 *
 *   ```LANGUAGE file=NAME   is written to that file
 *   ```sh run [exit=N]      is run, and must end with that status (default 0)
 *   ```text output          has lines that the last run must have printed, in order; "..." stands for any text
 *
 * A word fake:OLD=NEW after these replaces text in the block, to shrink a problem for the fake. */
#include <glob.h>
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "support/gpu.h"

static glob_t pages;

typedef struct {
  const char *page, *printed;
  uint32_t line, runs;
} reading;

/* Columns are as wide as their values, which the fake changes. */
static char *squeezed(const char *text) {
  tt_buf out = {0};
  for (; *text; text++)
    if (text[0] != ' ' || text[1] != ' ') tt_buf_add(&out, text, 1);
  return tt_buf_take(&out);
}

static void check_output(const reading *r, const char *expected) {
  char *parts = squeezed(expected), *printed = squeezed(r->printed), *rest = NULL;
  for (char *dots = strstr(parts, "..."); dots; dots = strstr(dots, "...")) memset(dots, '\n', 3);
  const char *at = printed;
  for (const char *part = strtok_r(parts, "\n", &rest); part && at; part = strtok_r(NULL, "\n", &rest)) {
    at = strstr(at, part);
    ck_assert_msg(at, "%s:%u: no '%s' in: %.1500s", r->page, r->line, part, r->printed);
  }
  free(parts);
  free(printed);
}

static const char *shrunk(const char *info, const char *body) {
  char old[64], new[64];
  for (info = strstr(info, " fake:"); info; info = strstr(info + 1, " fake:")) {
    ck_assert_int_eq(sscanf(info, " fake:%63[^=]=%63s", old, new), 2);
    ck_assert_contains(body, old);
    const char *done = "";
    for (const char *at = strstr(body, old); at; body = at + strlen(old), at = strstr(body, old))
      done = tt_text("%s%.*s%s", done, (int)(at - body), body, new);
    body = tt_text("%s%s", done, body);
  }
  return body;
}

static void act(reading *r, const char *info, const char *body) {
  const char *file = strstr(info, " file="), *status = strstr(info, " exit=");
  if (file) {
    file += strlen(" file=");
    tt_write(tt_text("%.*s", (int)strcspn(file, " "), file), body);
  } else if (strstr(info, " run")) {
    tt_write(".example", body);
    const tt_ran ran = tt_sh("bash -e -o pipefail .example 2>&1");
    const long wanted = status ? strtol(status + strlen(" exit="), NULL, 10) : 0;
    ck_assert_msg(ran.status == wanted, "%s:%u: exit %d, not %ld: %.1500s", r->page, r->line, ran.status, wanted,
                  ran.out);
    r->printed = ran.out;
    r->runs++;
  } else if (strstr(info, " output")) {
    check_output(r, body);
  }
}

static void run_page(const char *path) {
  reading r = {tt_path_base(path), "", 0, 0};
  const char *info = NULL, *body = NULL;
  uint32_t number = 1;
  for (const char *line = tt_read(path), *end = NULL; *line; line = end + (*end != '\0'), number++) {
    end = strchrnul(line, '\n');
    if (strncmp(line, "```", 3) != 0) continue;
    if (info) {
      act(&r, info, shrunk(info, tt_text("%.*s", (int)(line - body), body)));
      info = NULL;
    } else {
      info = tt_text("%.*s", (int)(end - line), line);
      body = end + 1;
      r.line = number;
    }
  }
  ck_assert_uint_gt(r.runs, 0);
}

START_TEST(a_pages_examples_work) {
  tt_use_gpu(TT_FAKE_GPU);
  ck_assert_exit(tt_sh("for name in scripts kernels examples bench results; do ln -s '%s'/$name .; done;"
                       "mkdir build; ln -s '%s/tiletune' build",
                       tt_source_dir(), tt_build_dir()),
                 0);
  run_page(pages.gl_pathv[_i]);
}
END_TEST

void tt_suite(TCase *tests) {
  glob(tt_text("%s/README.md", tt_source_dir()), 0, NULL, &pages);
  glob(tt_text("%s/docs/*.md", tt_source_dir()), GLOB_APPEND, NULL, &pages);
  for (int i = 0; i < (int)pages.gl_pathc; i++) {
    tt_buf text = {0};
    tt_error err;
    if (tt_file_read(pages.gl_pathv[i], SIZE_MAX - 1, &text, &err) && strstr(text.data, "\n```sh run"))
      tcase_add_loop_test(tests, a_pages_examples_work, i, i + 1);
    tt_buf_free(&text);
  }
}
