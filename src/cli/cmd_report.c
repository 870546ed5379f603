/* tiletune report: one self-contained HTML page about a store. */
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "cli/cli.h"
#include "export/output.h"
#include "export/report.h"
#include "export/select.h"

enum { DEFAULT_DETAILS = 100 };

static const tt_flag report_flags[] = {
    {"db", TT_FLAG_TEXT, "FILE", "the store (default: " TT_DEFAULT_STORE ")"},
    {"output", TT_FLAG_TEXT, "FILE", "the page (default: report.html); - for standard output"},
    {"svg", TT_FLAG_TEXT, "DIR", "also save each plot in this folder"},
    {"job", TT_FLAG_TEXT, "NAME", "only this job"},
    {"gpu", TT_FLAG_TEXT, "NAME", "only GPUs with this in their name, such as h100"},
    {"where", TT_FLAG_PAIRS, "KEY=VALUE", "only problems with this value; repeatable"},
    {"details", TT_FLAG_INDEX, "N", "plot the searches of at most N problems (default: 100)"},
    {0}};

static bool save_plots(const char *dir, json_t *plots, json_t *saved, tt_error *err) {
  const char *name = NULL;
  const json_t *svg = NULL;
  bool ok = tt_dir_make(dir, err);
  json_object_foreach (plots, name, svg) {
    char *path = tt_path_join(dir, name);
    ok = ok && tt_file_write(path, json_string_value(svg), json_string_length(svg), false, err);
    json_array_append_new(saved, tt_json_string(path));
    free(path);
  }
  return ok;
}

static void announce(const json_t *flags, const char *output, size_t problems, json_t *saved) {
  const char *dir = tt_json_text(flags, "svg", NULL);
  if (tt_json_flag(flags, "json")) {
    json_t *outcome =
        json_pack("{s:o, s:I, s:O}", "report", tt_json_string(output), "problems", (json_int_t)problems, "svg", saved);
    tt_cli_print_json(outcome);
    json_decref(outcome);
  } else if (strcmp(output, "-") != 0) {
    printf("wrote %s (%zu problem%s)\n", output, problems, problems == 1 ? "" : "s");
    if (dir) printf("saved %zu plots in %s\n", json_array_size(saved), dir);
  }
}

static bool run(const json_t *flags, const char *const *operands, uint32_t operand_count, tt_error *err) {
  const char *output = tt_json_text(flags, "output", "report.html"), *dir = tt_json_text(flags, "svg", NULL);
  if (operand_count && json_object_get(flags, "db"))
    return tt_fail(err, TT_BAD_INPUT, "give one store; 'tiletune merge' joins stores");
  if (tt_json_flag(flags, "json") && strcmp(output, "-") == 0)
    return tt_fail(err, TT_BAD_INPUT, "--json and --output - both want standard output");
  const tt_filter filter = {tt_json_text(flags, "job", NULL), tt_json_text(flags, "gpu", NULL),
                            json_object_get(flags, "where")};
  tt_store *store =
      tt_store_open(operand_count ? operands[0] : tt_json_text(flags, "db", TT_DEFAULT_STORE), TT_STORE_READ, err);
  json_t *finals = store ? tt_select_provisional(store, &filter, err) : NULL, *plots = json_object(),
         *saved = json_array();
  tt_buf html = {0};
  bool ok = finals &&
            tt_report_write(store, finals, (size_t)tt_json_int(flags, "details", DEFAULT_DETAILS), &html, plots, err);
  tt_store_close(store);
  ok = ok && tt_output_write(output, &html, err) && (!dir || save_plots(dir, plots, saved, err));
  if (ok) announce(flags, output, json_array_size(finals), saved);
  tt_buf_free(&html);
  json_decref(finals);
  json_decref(plots);
  json_decref(saved);
  return ok;
}

const tt_command tt_command_report = {
    "report", "[STORE]", "write an HTML page of tables, plots and failures", 0, 1, {report_flags}, run};
