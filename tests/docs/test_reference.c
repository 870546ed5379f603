/* The manual against the product: the command reference, the man page and the links between pages. */
#include <glob.h>
#include <string.h>

#include "base/file.h"
#include "support/support.h"

START_TEST(the_command_reference_is_the_help) {
  const char *root = tt_source_dir();
  const tt_ran ran = tt_sh("cmake -DCOMMAND=tiletune -DINPUT='%s/docs/commands.md' -DOUTPUT=fresh.md"
                           " -P '%s/cmake/Manual.cmake' && diff '%s/docs/commands.md' fresh.md",
                           root, root, root);
  ck_assert_msg(!ran.status, "docs/commands.md is stale; run 'cmake --build build --target manual'\n%.1000s%.500s",
                ran.out, ran.err);
  ck_assert_contains(tt_read("fresh.md"), tt_sh("tiletune export --help").out);
}
END_TEST

START_TEST(the_man_page_has_the_commands_and_their_options) {
  const char *root = tt_source_dir();
  ck_assert_exit(tt_sh("cmake -DCOMMAND=tiletune -DINPUT='%s/docs/tiletune.1.in' -DOUTPUT=page"
                       " -P '%s/cmake/Manual.cmake'",
                       root, root),
                 0);
  const char *page = tt_read("page");
  ck_assert_contains(page, "\"tiletune " TT_VERSION "\"");
  ck_assert_contains(page, "\n.SS tiletune export [STORE] [options]\n");
  ck_assert_contains(page, "\n.TP\n\\fB\\-\\-output\\fR \\fIFILE\\fR\n");
  ck_assert_contains(page, "\n.TP\n\\fB\\-\\-json\\fR\n\\&print one JSON object\n");
  ck_assert_str_eq(tt_sh("grep -c '^.SS ' page").out, tt_sh("tiletune --help | grep -c '^  [a-z]'").out);
}
END_TEST

static bool has_anchor(const char *page, const char *anchor) {
  const char *anchors = tt_sh("echo; sed -n 's/^##* //p' '%s' | tr 'A-Z ' 'a-z-' | tr -cd 'a-z0-9_\\n-'", page).out;
  return strstr(anchors, tt_text("\n%s\n", anchor)) != NULL;
}

static uint32_t check_links(const char *page) {
  uint32_t count = 0;
  char *dir = tt_path_dir(page);
  for (const char *at = strstr(tt_read(page), "]("); at; at = strstr(at + 1, "](")) {
    const char *link = tt_text("%.*s", (int)strcspn(at + 2, ")"), at + 2), *anchor = strchr(link, '#');
    if (strpbrk(link, ": \n") || !strpbrk(link, ".#/")) continue; /* another site, or code */
    const char *target = link == anchor ? page : tt_text("%s/%.*s", dir, (int)strcspn(link, "#"), link);
    ck_assert_msg(tt_file_exists(target) || tt_dir_exists(target), "%s links to %s, which is missing", page, link);
    ck_assert_msg(!anchor || has_anchor(target, anchor + 1), "%s links to %s, which is no heading", page, link);
    count++;
  }
  free(dir);
  return count;
}

START_TEST(links_lead_somewhere) {
  glob_t pages;
  glob(tt_text("%s/README.md", tt_source_dir()), 0, NULL, &pages);
  glob(tt_text("%s/docs/*.md", tt_source_dir()), GLOB_APPEND, NULL, &pages);
  uint32_t count = 0;
  for (size_t i = 0; i < pages.gl_pathc; i++) count += check_links(pages.gl_pathv[i]);
  globfree(&pages);
  ck_assert_uint_gt(count, 10);
}
END_TEST

void tt_suite(TCase *tests) {
  tcase_add_test(tests, the_command_reference_is_the_help);
  tcase_add_test(tests, the_man_page_has_the_commands_and_their_options);
  tcase_add_test(tests, links_lead_somewhere);
}
