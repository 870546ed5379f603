/* Surveying a source. */
#include "compile/survey.h"

#include <string.h>

#include "compile/log.h"
#include "compile/macros.h"
#include "compile/pool.h"
#include "compile/subprocess.h"

enum { MAX_INSTANCES = 500 };

struct tt_survey {
  tt_source source;
  tt_scanner *scanner;
  const tt_include_tree *tree;
  tt_pool *pool; /* made for the first compile */
};

tt_survey *tt_survey_new(json_t *source, tt_error *err) {
  tt_survey *survey = tt_alloc(1, sizeof *survey);
  survey->source = tt_source_decode(source);
  survey->scanner = tt_scanner_new();
  const tt_scanned *scanned = tt_scanner_scan(survey->scanner, &survey->source, err);
  if (!scanned) {
    tt_survey_free(survey);
    return NULL;
  }
  survey->tree = &scanned->tree;
  return survey;
}

void tt_survey_free(tt_survey *survey) {
  if (!survey) return;
  tt_pool_free(survey->pool);
  tt_scanner_free(survey->scanner);
  tt_source_free(&survey->source);
  free(survey);
}

/* Tokens keep one space, or one line break, where there was anything between them. */
static void add_stripped(tt_buf *out, tt_lexer lexer) {
  const char *previous = lexer.at;
  const bool in_directive = lexer.in_line;
  for (tt_token token; (token = tt_lexer_next(&lexer)).kind != TT_TOKEN_END; previous = tt_span_end(token.text)) {
    const size_t gap = (size_t)(token.text.start - previous);
    if (gap) tt_buf_puts(out, !in_directive && memchr(previous, '\n', gap) ? "\n" : " ");
    if (token.kind == TT_TOKEN_DIRECTIVE) {
      tt_buf_puts(out, "#");
      add_stripped(out, tt_lexer_of_directive(token.text));
    } else {
      tt_buf_add(out, token.text.start, token.kind == TT_TOKEN_QUOTED ? 0 : token.text.size);
    }
  }
}

static json_t *stripped(tt_lexer lexer) {
  tt_buf text = {0};
  add_stripped(&text, lexer);
  json_t *string = tt_json_string(tt_buf_text(&text));
  tt_buf_free(&text);
  return string;
}

json_t *tt_survey_files(const tt_survey *survey) {
  const tt_include_tree *tree = survey->tree;
  json_t *files = json_array();
  uint32_t deepest = 0;
  for (uint32_t depth = 0; depth <= deepest; depth++) {
    for (const tt_included *file = tree->files; file < tree->files + tree->count; file++) {
      const tt_outline *outline = file->outline;
      deepest = TT_MAX(deepest, file->depth);
      if (file->depth != depth || (depth && !tt_outline_mentions(outline, tt_span_of("__global__")))) continue;
      if (tt_include_repeats_root(tree, file)) continue;
      json_array_append_new(files, json_pack("{s:o, s:o}", "path", tt_json_string(depth ? outline->path : ""), "code",
                                             stripped(tt_lexer_of(tt_span_of(outline->text)))));
    }
  }
  return json_pack("{s:b, s:b, s:o}", "device_only", tree->device_only, "has_host_code", tree->has_host_code, "files",
                   files);
}

json_t *tt_survey_name(const tt_survey *survey, const char *name) {
  const tt_include_tree *tree = survey->tree;
  char *define = tt_format("#define %s 1\n", name);
  const tt_macros macros = tt_macros_place(tree, define);
  const tt_macro *macro = macros.items;
  json_t *facts = json_pack("{s:[], s:b}", "values", "guarded", !macro->replaces);
  for (const tt_included *file = tree->files; file < tree->files + tree->count; file++) {
    const tt_outline *outline = file->outline;
    for (size_t i = 0, count = tt_outline_mentions(outline, macro->name) ? outline->count : 0; i < count; i++) {
      const tt_mark *mark = &outline->marks[i];
      if (!tt_span_equals(mark->name, macro->name)) continue;
      tt_json_set_flag(facts, "declared", true);
      if (macro->replaces ? !tt_macro_replaces(macro, file, mark) : !mark->guarded) continue;
      const tt_span value = mark->number.size ? mark->number : mark->value;
      json_array_append_new(tt_json_array_at(facts, "values"),
                            stripped((tt_lexer){value.start, tt_span_end(value), true}));
      if (!file->depth) tt_json_set_flag(facts, "own", true);
    }
  }
  free(macros.items);
  free(define);
  return facts;
}

/* c++filt comes with g++, which nvcc needs. Without its flag it leaves names of over 1,024 characters mangled. */
static json_t *demangle(json_t *symbols) {
  tt_texts argv = {0};
  tt_buf lines = {0};
  tt_texts_append(&argv, "c++filt");
  tt_texts_append(&argv, "--no-recurse-limit");
  for (void *at = json_object_iter(symbols); at && argv.count <= MAX_INSTANCES; at = json_object_iter_next(symbols, at))
    tt_texts_append(&argv, json_object_iter_key(at));
  json_t *signatures = tt_subprocess_run(argv.items, &lines) ? json_array() : NULL;
  char *rest = NULL;
  for (char *line = lines.data ? strtok_r(lines.data, "\n", &rest) : NULL; line; line = strtok_r(NULL, "\n", &rest))
    json_array_append_new(signatures, tt_json_string(line));
  tt_buf_free(&lines);
  tt_texts_clear(&argv);
  return signatures;
}

static json_t *describe(const tt_compiled *compiled, const tt_source *source) {
  json_t *outcome = json_pack("{s:b}", "ok", compiled->ok);
  char *message = compiled->ok ? NULL : tt_log_explain(compiled->log, source);
  tt_json_set_text(outcome, "message", message);
  free(message);
  if (compiled->ok && !source->names.count) json_object_set_new(outcome, "instances", demangle(compiled->symbols));
  return outcome;
}

json_t *tt_survey_compile(tt_survey *survey, json_t *more, tt_error *err) {
  const tt_pool_options options = {.jobs = 1, .timeout = 600, .cache_bytes = TT_DEFAULT_CACHE_BYTES, .quiet = true};
  if (!survey->pool) survey->pool = tt_pool_new(&options, TT_DEFAULT_ARCH, err);
  if (!survey->pool) return NULL;
  json_t *json = json_copy(survey->source.json);
  json_object_update(json, more);
  tt_source source = tt_source_decode(json);
  if (!source.names.count) source.compiler = TT_COMPILER_NVCC;
  tt_key key;
  tt_build *build =
      tt_pool_key(survey->pool, &source, &key, NULL, err) ? tt_pool_request(survey->pool, &source, &key, true) : NULL;
  json_t *outcome = build && tt_pool_await(survey->pool, build, err) ? describe(&build->compiled, &source) : NULL;
  tt_pool_release(survey->pool, build);
  tt_source_free(&source);
  json_decref(json);
  return outcome;
}
