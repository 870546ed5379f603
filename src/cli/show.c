/* Outcomes as text. */
#include "cli/show.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "export/escape.h"
#include "export/values.h"

enum { CAUSES_SHOWN = 12 };

void tt_show_grid(tt_grid *grid, tt_grid_style style) {
  tt_buf text = {0};
  tt_grid_write(grid, style, &text);
  fputs(tt_buf_text(&text), stdout);
  tt_buf_free(&text);
  tt_grid_free(grid);
}

/* Each line of text that may come from a compiler or a file. */
static void print_lines(const char *first_prefix, const char *prefix, const char *text) {
  tt_buf out = {0};
  for (const char *lead = first_prefix; *text; lead = prefix) {
    const size_t size = strcspn(text, "\n");
    char *line = tt_memdup(text, size);
    tt_buf_puts(&out, lead);
    tt_escape_terminal(&out, line);
    tt_buf_puts(&out, "\n");
    free(line);
    text += size + (text[size] == '\n');
  }
  fputs(tt_buf_text(&out), stdout);
  tt_buf_free(&out);
}

static void print_warnings(const json_t *record) {
  const json_t *warnings = json_object_get(record, "warnings");
  for (size_t i = 0; i < json_array_size(warnings); i++)
    print_lines("warning: ", "  ", json_string_value(json_array_get(warnings, i)));
}

void tt_show_troubles(const json_t *record) {
  const json_t *failures = json_object_get(record, "failures");
  const size_t count = json_array_size(failures);
  for (size_t i = 0; i < TT_MIN(count, CAUSES_SHOWN); i++) {
    const json_t *group = json_array_get(failures, i);
    const int64_t times = tt_json_int(group, "count", 1);
    char *config = tt_json_pairs(json_object_get(group, "config"));
    char *head = tt_format("%" PRId64 " %s%s%s", times, tt_json_text(group, "status", ""),
                           !config[0]  ? ""
                           : times > 1 ? ", such as "
                                       : ": ",
                           config);
    print_lines("  ", "  ", head);
    print_lines("      ", "      ", tt_json_text(group, "message", ""));
    free(head);
    free(config);
  }
  if (count > CAUSES_SHOWN) printf("  and %zu more causes; see --json\n", count - CAUSES_SHOWN);
  print_warnings(record);
}

void tt_grid_subject(tt_grid *grid, const json_t *result) {
  char *config = tt_json_pairs(json_object_get(result, "config"));
  const char *name = tt_json_text(result, "baseline", tt_json_text(result, "name", NULL));
  if (name && config[0])
    tt_grid_printf(grid, "%s (%s)", config, name);
  else
    tt_grid_text(grid, name ? name : config);
  free(config);
}

/* Nothing for 0, so that a column of zeros is left out. */
static void grid_bytes(tt_grid *grid, double bytes) { tt_grid_bytes(grid, bytes > 0 ? bytes : NAN); }

static void add_result(tt_grid *grid, const char *place, const json_t *result, const json_t *best,
                       const json_t *metrics) {
  const double time_ms = tt_json_real(result, "time_ms", NAN), enqueue_ms = tt_json_real(result, "enqueue_ms", 0);
  const bool by_flops = json_object_get(best, "tflops") != NULL;
  tt_grid_text(grid, place);
  tt_grid_time(grid, time_ms);
  tt_grid_printf(grid, "%.1f%%",
                 100 * (tt_json_real(result, "p80_ms", 0) - tt_json_real(result, "p20_ms", 0)) / time_ms);
  tt_grid_printf(grid, "%.3fx", time_ms / tt_json_real(best, "time_ms", NAN));
  tt_grid_number(grid, tt_json_real(result, "tflops", NAN), 4);
  tt_grid_number(grid, by_flops ? NAN : tt_json_real(result, "gbps", NAN), 4);
  tt_grid_number(grid, by_flops ? NAN : 100 * tt_json_real(result, "bandwidth_share", NAN), 2);
  tt_grid_number(grid, tt_json_real(result, "energy_j", NAN), 3);
  for (size_t i = 0; i < json_array_size(metrics); i++)
    tt_grid_number(grid, tt_json_real(json_object_get(result, "metrics"), tt_name_at(metrics, i), NAN), 4);
  tt_grid_time(grid, enqueue_ms > 0.05 ? enqueue_ms : NAN);
  grid_bytes(grid, tt_json_real(result, "workspace_bytes", 0));
  tt_grid_value(grid, json_object_get(result, "registers"));
  grid_bytes(grid, tt_json_real(result, "spill_bytes", 0));
  tt_grid_text(grid, tt_json_text(result, "via", NULL));
  tt_grid_subject(grid, result);
}

static void show_results(const json_t *final, const json_t *best) {
  static const char *const first[] = {"", "time", "spread", "vs best", "TFLOP/s", "GB/s", "% of copy", "J"},
                           *const later[] = {"enqueue", "workspace", "regs", "spills"};
  const json_t *top = json_object_get(final, "top"), *baselines = json_object_get(final, "baselines");
  json_t *metrics = tt_names_of(json_object_get(best, "metrics"));
  tt_grid grid = {.indent = "  "};
  for (size_t i = 0; i < TT_COUNT(first); i++) tt_grid_column(&grid, first[i], i ? TT_ALIGN_RIGHT : TT_ALIGN_LEFT);
  for (size_t i = 0; i < json_array_size(metrics); i++) tt_grid_column(&grid, tt_name_at(metrics, i), TT_ALIGN_RIGHT);
  for (size_t i = 0; i < TT_COUNT(later); i++) tt_grid_column(&grid, later[i], TT_ALIGN_RIGHT);
  tt_grid_column(&grid, "via", TT_ALIGN_LEFT);
  tt_grid_column(&grid, "configuration", TT_ALIGN_LEFT);
  for (size_t i = 0; i < json_array_size(top); i++) {
    char *place = tt_format("%zu", i + 1);
    add_result(&grid,
               i == 0                                         ? "best"
               : tt_json_flag(json_array_get(top, i), "tied") ? "tied"
                                                              : place,
               json_array_get(top, i), best, metrics);
    free(place);
  }
  for (size_t i = 0; i < json_array_size(baselines); i++)
    if (tt_result_timed(json_array_get(baselines, i)))
      add_result(&grid, "baseline", json_array_get(baselines, i), best, metrics);
  tt_show_grid(&grid, TT_GRID_TEXT);
  json_decref(metrics);
}

void tt_show_method(const json_t *method) {
  printf("Flush %s, mode %s", tt_json_text(method, "flush", ""), tt_json_text(method, "mode", ""));
  if (tt_json_real(method, "rest", 0) > 0) printf(", rest %g", tt_json_real(method, "rest", 0));
  if (json_object_get(method, "floor_ms"))
    printf("; times include a floor of %.1f us", 1e3 * tt_json_real(method, "floor_ms", 0));
}

static void show_verdict(const json_t *final, const json_t *best) {
  const json_t *method = json_object_get(final, "method"), *baselines = json_object_get(final, "baselines"),
               *objective = json_object_get(final, "objective");
  if (tt_json_flag(final, "interrupted"))
    fputs("  Interrupted: this is the best so far, not a winner. Run again to resume", stdout);
  else
    printf("  %s after %" PRId64 " rounds%s", tt_json_flag(final, "settled") ? "Settled" : "Not fully settled",
           tt_json_int(final, "rounds", 0), tt_json_flag(final, "reused") ? " of a stored final" : "");
  fputs(". ", stdout);
  tt_show_method(method);
  printf("%s%s.\n", tt_json_flag(best, "untimed") ? "; some work is untimed" : "",
         tt_json_flag(best, "verified") ? "" : "; unverified, since the job has no reference");
  tt_buf notes = {0};
  if (strcmp(tt_json_text(objective, "name", "time_ms"), "time_ms") != 0)
    tt_buf_printf(&notes, "Ranked by %s %s.\n", tt_json_flag(objective, "maximize") ? "most" : "least",
                  tt_json_text(objective, "name", ""));
  for (size_t i = 0; i < json_array_size(baselines); i++) {
    const json_t *baseline = json_array_get(baselines, i);
    const char *name = tt_json_text(baseline, "baseline", "");
    if (tt_result_timed(baseline))
      tt_buf_printf(&notes, "The winner (%s) is %.2fx as fast as %s.\n", tt_json_text(best, "via", ""),
                    tt_json_real(baseline, "gain", NAN), name);
    else
      tt_buf_printf(&notes, "The baseline %s has no time (%s): %s\n", name, tt_json_text(baseline, "status", ""),
                    tt_json_text(baseline, "message", ""));
  }
  print_lines("  ", "  ", tt_buf_text(&notes));
  tt_buf_free(&notes);
}

static void show_front(const json_t *front) {
  if (json_array_size(front) < 2) return;
  puts("\n  Time against memory, as timed in the search:");
  tt_grid grid = {.indent = "  "};
  tt_grid_column(&grid, "peak", TT_ALIGN_RIGHT);
  tt_grid_column(&grid, "workspace", TT_ALIGN_RIGHT);
  tt_grid_column(&grid, "time", TT_ALIGN_RIGHT);
  tt_grid_column(&grid, "configuration", TT_ALIGN_LEFT);
  for (size_t i = 0; i < json_array_size(front); i++) {
    const json_t *point = json_array_get(front, i);
    grid_bytes(&grid, tt_json_real(point, "peak_bytes", 0));
    grid_bytes(&grid, tt_json_real(point, "workspace_bytes", 0));
    tt_grid_time(&grid, tt_json_real(point, "time_ms", NAN));
    tt_grid_subject(&grid, point);
  }
  tt_show_grid(&grid, TT_GRID_TEXT);
}

static void show_counts(const json_t *final) {
  const char *status = NULL;
  const json_t *count = NULL;
  printf("\n  %" PRId64 " measured in this run. Known:", tt_json_int(final, "measured", 0));
  uint32_t shown = 0;
  json_object_foreach (json_object_get(final, "counts"), status, count)
    if (json_integer_value(count)) printf("%s %lld %s", shown++ ? "," : "", json_integer_value(count), status);
  if (tt_json_int(final, "over_limit", 0)) printf("; %" PRId64 " over a limit", tt_json_int(final, "over_limit", 0));
  puts(shown ? "." : " none.");
}

void tt_show_final(const json_t *final) {
  const json_t *problem = json_object_get(final, "problem"), *best = json_object_get(final, "best");
  json_t *names = tt_names_of(problem);
  tt_buf title = {0};
  tt_buf_printf(&title, "%s%s", tt_json_text(final, "job", ""), json_array_size(names) ? " " : "");
  tt_add_pairs(&title, problem, names);
  tt_buf_printf(&title, " on %s", tt_json_text(final, "gpu", ""));
  print_lines("", "", title.data);
  if (json_is_object(best)) {
    show_results(final, best);
    show_verdict(final, best);
  } else {
    puts(json_object_get(final, "error") ? "  The problem could not be tuned." : "  No configuration passed.");
  }
  show_front(json_object_get(final, "front"));
  show_counts(final);
  tt_show_troubles(final);
  print_warnings(best);
  putchar('\n');
  fflush(stdout);
  tt_buf_free(&title);
  json_decref(names);
}
