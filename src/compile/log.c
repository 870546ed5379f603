/* Reading NVRTC's log. */
#include "compile/log.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "compile/scan.h"

enum { ERRORS_SHOWN = 3, MAX_KERNELS = 256, LONGEST_LINE = 400 };

/* A copy of the line at `*text`, which moves to the next; NULL at the end. */
static char *take_line(const char **text) {
  if (!**text) return NULL;
  const size_t size = strcspn(*text, "\n");
  char *line = tt_memdup(*text, TT_MIN(size, LONGEST_LINE));
  *text += size + ((*text)[size] == '\n');
  return line;
}

static bool is_error(const char *line) {
  return strstr(line, "error:") || strstr(line, "error #") || strstr(line, "error   :") || strstr(line, "fatal   :");
}

/* NVRTC says "name(12): error"; users need "job.lua:40: error". Returns whether the line is about the source itself. */
static bool add_placed(tt_buf *out, const char *line, const json_t *source) {
  const char *name = tt_json_text(source, "name", "code");
  const size_t size = strlen(name);
  char *rest = NULL;
  const long number = tt_starts_with(line, name) && line[size] == '(' ? strtol(line + size + 1, &rest, 10) : 0;
  const bool own = number > 0 && *rest == ')';
  if (own)
    tt_buf_printf(out, "%s:%ld%s", tt_json_text(source, "label", name), number + tt_json_int(source, "line", 0),
                  rest + 1);
  else
    tt_buf_puts(out, line);
  return own;
}

/* The names that follow __global__ and precede a parenthesis. */
static size_t list_kernels(const char *code, char **names) {
  size_t count = 0;
  for (const char *at = strstr(code, "__global__"); at && count < MAX_KERNELS; at = strstr(at, "__global__")) {
    for (size_t size = 0; (size = tt_next_identifier(&at)) > 0; at += size) {
      if (tt_starts_with(at, "__") || at[size + strspn(at + size, " \t\r\n")] != '(') continue;
      names[count++] = tt_memdup(at, size);
      break;
    }
  }
  return count;
}

/* The script's line that asked for a name. */
static const char *place_of(const json_t *source, const char *name) {
  return tt_json_text(json_object_get(source, "places"), name, tt_json_text(source, "where", "the job"));
}

/* An error in NVRTC's table of wanted names means that the job named something that the source lacks. */
static bool explain_missing_name(tt_buf *out, const char *line, const json_t *source) {
  const char *quote = strstr(line, "identifier \""), *generic = strstr(line, "instance of function template \"");
  if (strstr(line, "__nv_name_map") && generic) {
    generic = strchr(generic, '"') + 1;
    char *name = tt_memdup(generic, strcspn(generic, "\""));
    tt_buf_printf(out, "%s: '%s' is a template; name an instance, such as \"%s<float>\"", place_of(source, name), name,
                  name);
    free(name);
    return true;
  }
  if (!strstr(line, "__nv_name_map") || !quote) return false;
  quote += strlen("identifier \"");
  char *wrong = tt_memdup(quote, strcspn(quote, "\"")), *kernels[MAX_KERNELS];
  const size_t count = list_kernels(tt_json_text(source, "code", ""), kernels);
  const int32_t near = tt_nearest_name(wrong, (const char *const *)kernels, count);
  tt_buf_printf(out, "%s: %s defines no '%s'", place_of(source, wrong), tt_json_text(source, "label", "the source"),
                wrong);
  if (near >= 0 && strcmp(kernels[near], wrong) != 0) tt_buf_printf(out, "; did you mean '%s'?", kernels[near]);
  for (size_t i = 0; i < count; i++) {
    if (near < 0) tt_buf_printf(out, "%s%s", i ? ", " : "; its kernels are ", kernels[i]);
    free(kernels[i]);
  }
  free(wrong);
  return true;
}

static bool defines_macro(const char *defines, const char *name, size_t size) {
  char *define = tt_format("#define %.*s ", (int)size, name);
  const bool found = strstr(defines, define) != NULL;
  free(define);
  return found;
}

static bool is_type_word(const char *word, size_t size) {
  static const char *const types[] = {"int",  "unsigned", "long",   "float",    "double",
                                      "bool", "auto",     "size_t", "typename", "class"};
  char *copy = tt_memdup(word, size);
  const bool found = tt_find_name(copy, types, TT_COUNT(types)) >= 0;
  free(copy);
  return found;
}

/* `excerpt` is a line that did not compile. In a header any use of a macro's name is suspect; in the source itself,
 * only declaring it. */
static void hint_collision(tt_buf *out, const char *excerpt, bool own, const json_t *source) {
  bool declared = false;
  for (size_t size = 0; (size = tt_next_identifier(&excerpt)) > 0; excerpt += size) {
    const bool collides = (!own || declared) && defines_macro(tt_json_text(source, "defines", ""), excerpt, size);
    declared = is_type_word(excerpt, size) && excerpt[size] == ' ';
    if (!collides) continue;
    tt_buf_printf(out, "\n%s: the parameter '%.*s' may collide with a name in %s",
                  tt_json_text(source, "where", "the job"), (int)size, excerpt,
                  own ? "the source; rename it, or list it in `runtime` if only `run` reads it"
                      : "that header; rename it, or list the header in `headers`, which come before the macros");
    return;
  }
}

static void add_hints(tt_buf *out, const char *line, const char *excerpt, bool own, const json_t *source) {
  if (strstr(line, "open source file"))
    tt_buf_puts(
        out,
        "\nNVRTC has no host or standard headers. It offers CUDA's own (cuda_fp16.h, cooperative_groups.h) and "
        "<cuda/std/cstdint> and kin; printf and the math functions need no header. For your own, set `include_dirs`");
  else if (own && strstr(line, "host function"))
    tt_buf_puts(out, "\nNVRTC compiles device code only: mark the function __device__, or put host code under #ifndef "
                     "__CUDACC_RTC__");
  else
    hint_collision(out, excerpt, own, source);
}

char *tt_log_explain(const char *log, const json_t *source) {
  tt_buf out = {0}, hints = {0};
  const char *rest = log;
  uint32_t shown = 0;
  for (char *line = NULL; shown < ERRORS_SHOWN && (line = take_line(&rest)); free(line)) {
    if (!is_error(line)) continue;
    if (shown++) tt_buf_puts(&out, "\n");
    if (explain_missing_name(&out, line, source)) {
      shown = ERRORS_SHOWN;
      continue;
    }
    const bool own = add_placed(&out, line, source);
    char *excerpt = rest[0] == ' ' ? take_line(&rest) : NULL;
    if (excerpt) tt_buf_printf(&out, "\n    %s", excerpt + strspn(excerpt, " "));
    if (!hints.size) add_hints(&hints, line, excerpt ? excerpt : "", own, source);
    free(excerpt);
  }
  if (!shown) tt_buf_printf(&out, "%.*s", LONGEST_LINE, log);
  tt_buf_puts(&out, tt_buf_text(&hints));
  tt_buf_free(&hints);
  return tt_buf_take(&out);
}

char *tt_log_forbid_redefinition(const char *log, const char *defines) {
  char *changed = NULL;
  for (char *line = NULL; !changed && (line = take_line(&log)); free(line)) {
    const char *warning = strstr(line, ": warning"), *name = strstr(line, "redefinition of macro \"");
    if (!warning || !name) continue;
    name = strchr(name, '"') + 1;
    const int size = (int)strcspn(name, "\"");
    if (defines_macro(defines, name, (size_t)size))
      changed = tt_format("%.*s: error: this overrides the job's value of %.*s; put it under #ifndef %.*s\n",
                          (int)(warning - line), line, size, name, size, name);
  }
  return changed;
}

/* The largest number that stands just before `unit`. */
static int64_t most(const char *log, const char *unit) {
  int64_t largest = 0;
  for (const char *at = strstr(log, unit); at; at = strstr(at + 1, unit)) {
    const char *start = at;
    while (start > log && isdigit((unsigned char)start[-1])) start--;
    const int64_t value = start < at ? strtoll(start, NULL, 10) : 0;
    largest = TT_MAX(largest, value);
  }
  return largest;
}

void tt_log_usage(const char *log, json_t *result) {
  tt_json_set_int(result, "registers", most(log, " registers"));
  tt_json_set_int(result, "spill_bytes", most(log, " bytes spill stores"));
  tt_json_set_int(result, "shared_bytes", most(log, " bytes smem"));
}

void tt_log_notes(const char *log, json_t *result) {
  for (char *line = NULL; (line = take_line(&log)); free(line)) {
    const char *note = strstr(line, "Potential Performance Loss");
    if (note) tt_json_add_warning(result, "%s", note);
  }
}
