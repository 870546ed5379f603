/* Rewriting what macros cannot: __global__, __shared__, __launch_bounds__, and the compiler's messages. */
#include "rewrite.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

typedef struct {
  const char *start, *end;
} token;

typedef struct {
  tt_buf *out;
  const char *copied; /* the input before this is in `out` */
  tt_buf bounds, kernels;
  int depth;      /* of braces, less those of extern "C" */
  bool c_block;   /* inside extern "C" { } */
  bool c_linkage; /* this declaration began with extern "C" */
} rewriter;

static bool in_word(char c) { return isalnum((unsigned char)c) || c == '_'; }

/* A word, a quoted literal or one character; empty at the end. Line markers and pragmas count as space. */
static token token_at(const char *at) {
  while (isspace((unsigned char)*at) || *at == '#') at += *at == '#' ? strcspn(at, "\n") : 1;
  const char *end = at + (*at != '\0');
  if (in_word(*at)) {
    while (in_word(*end) || (isdigit((unsigned char)*at) && *end == '\'')) end++;
  } else if (*at == '"' || *at == '\'') {
    while (*end && *end != *at && *end != '\n') end += end[0] == '\\' && end[1] ? 2 : 1;
    end += *end == *at;
  }
  return (token){at, end};
}

static token after(token it) { return token_at(it.end); }
static int length(token it) { return (int)(it.end - it.start); }

static bool is(token it, const char *text) {
  return (size_t)length(it) == strlen(text) && tt_starts_with(it.start, text);
}

/* The parenthesis that closes `open`. */
static token closing(token open) {
  for (int depth = 0; length(open); open = after(open)) {
    depth += is(open, "(") - is(open, ")");
    if (depth <= 0) break;
  }
  return open;
}

/* The first `text` in this declaration, outside parentheses; else the token that ends the declaration. */
static token seek(token it, const char *text) {
  while (length(it) && !is(it, text) && !is(it, ";") && !is(it, "{")) it = after(is(it, "(") ? closing(it) : it);
  return it;
}

static void replace(rewriter *r, token it, const char *text) {
  tt_buf_add(r->out, r->copied, (size_t)(it.start - r->copied));
  tt_buf_puts(r->out, text);
  r->copied = it.end;
}

static void note_kernel(rewriter *r, token it) {
  if (r->depth || !(r->c_linkage || r->c_block) || !is(seek(it, "{"), "{")) return;
  for (; length(it); it = after(it)) {
    if (!is(after(it), "(")) continue;
    if (!is(it, "__launch_bounds__") && !is(it, "__attribute__")) break;
    it = closing(after(it));
  }
  tt_buf_printf(&r->kernels, "__fake_describe(__report, __context, %.*s);\n", length(it), it.start);
}

/* The bound moves into the body, where a template's arguments are known, as the size of a static. */
static token take_bounds(rewriter *r, token keyword) {
  const token last = closing(after(keyword));
  const bool defined = is(seek(after(last), "{"), "{");
  if (defined) {
    tt_buf_puts(&r->bounds, "{ static char __fake_bounds[__fake_first");
    tt_buf_add(&r->bounds, keyword.end, (size_t)(last.end - keyword.end));
    tt_buf_puts(&r->bounds, "] __attribute__((used));");
  }
  replace(r, (token){keyword.start, last.end}, "");
  return last;
}

/* `extern __shared__ T name[];` becomes `T (&name)[] = __fake_dynamic();`. */
static token take_dynamic_shared(rewriter *r, token first) {
  const token bracket = seek(first, "["), end = seek(first, ";");
  for (token it = first; it.start < bracket.start; it = after(it)) {
    if (is(it, "extern") || is(it, "__shared__")) replace(r, it, is(it, "extern") && !r->depth ? "static" : "");
    if (after(it).start != bracket.start) continue;
    replace(r, (token){it.start, it.start}, "(&");
    replace(r, (token){it.end, it.end}, ")");
  }
  replace(r, end, " = __fake_dynamic();");
  return end;
}

static void open_brace(rewriter *r, token before, token it) {
  if (is(before, "\"C\""))
    r->c_block = true;
  else
    r->depth++;
  if (r->bounds.size) replace(r, it, r->bounds.data);
  tt_buf_free(&r->bounds);
}

/* Returns the last token that it used. */
static token rewrite_token(rewriter *r, token before, token it) {
  if (is(it, "__launch_bounds__")) return take_bounds(r, it);
  if ((is(it, "extern") && is(seek(it, "__shared__"), "__shared__")) ||
      (is(it, "__shared__") && is(after(it), "extern")))
    return take_dynamic_shared(r, it);
  if (is(it, "__shared__")) replace(r, it, is(before, "static") || is(after(it), "static") ? "" : "static");
  if (is(it, "__global__")) {
    note_kernel(r, it);
    replace(r, it, "");
  }
  if (is(it, "\"C\"") && is(before, "extern")) r->c_linkage = true;
  if (is(it, "{") || is(it, ";")) r->c_linkage = false;
  if (is(it, "{")) open_brace(r, before, it);
  if (is(it, "}")) {
    r->c_block &= r->depth > 0;
    r->depth -= r->depth > 0;
  }
  return it;
}

void fake_rewrite_source(const char *text, tt_buf *out) {
  rewriter r = {.out = out, .copied = text};
  for (token before = {text, text}, it = token_at(text); length(it); it = after(before))
    before = rewrite_token(&r, before, it);
  tt_buf_printf(out, "%s%s}\n", r.copied, tt_buf_text(&r.kernels));
  tt_buf_free(&r.kernels);
  tt_buf_free(&r.bounds);
}

static void add_message(tt_buf *out, const char *message) {
  char name[256];
  if (strstr(message, "No such file") && sscanf(message, "fatal error: %255[^:]", name) == 1)
    tt_buf_printf(out, "catastrophic error: cannot open source file \"%s\"\n", name);
  else if (strstr(message, "was not declared") && sscanf(message, "error: '%255[^']", name) == 1)
    tt_buf_printf(out, "error: identifier \"%s\" is undefined\n", name);
  else if (tt_starts_with(message, "error: #error "))
    tt_buf_printf(out, "catastrophic error: #error directive: %s\n", message + strlen("error: #error "));
  else
    tt_buf_printf(out, "%s\n", message);
}

/* "file:12: error: ..." becomes "file(12): error: ...". The quoted source line stays, and notes go. */
void fake_rewrite_log(const char *text, tt_buf *out) {
  char *lines = tt_strdup(text), *rest = NULL;
  for (char *line = strtok_r(lines, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
    char *message = strstr(line, ": fatal error: ");
    if (!message) message = strstr(line, ": error: ");
    if (!message) message = strstr(line, ": warning: ");
    if (!message) continue;
    *message = '\0';
    const char *colon = strrchr(line, ':');
    if (colon)
      tt_buf_printf(out, "%.*s(%s): ", (int)(colon - line), line, colon + 1);
    else
      tt_buf_printf(out, "%s: ", line);
    add_message(out, message + 2);
    const char *bar = rest + strspn(rest, " 0123456789");
    if (bar > rest && *bar == '|') tt_buf_printf(out, " %.*s\n", (int)strcspn(bar + 1, "\n"), bar + 1);
  }
  free(lines);
}
