/* Compiling with NVRTC. */
#include "compile/nvrtc.h"

#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "compile/log.h"
#include "compile/pch_heap.h"

enum { NVRTC_ERROR_INVALID_OPTION = 5, NVRTC_ERROR_COMPILATION = 6 };

/* A precompiled header is good only in the process that made it, and takes 200 MB or more with CUB. */
enum { MAX_PCH_FILES = 3 };

typedef struct {
  tt_key id;
  bool usable;
} pch_file;

static tt_nvrtc nvrtc;
static pch_file pch_files[MAX_PCH_FILES];
static uint32_t pch_count;

/* How to compile. Each way gives the same code. */
typedef struct {
  bool quiet, minimal;
  pch_file *pch; /* it is used if it is usable, and else made */
} manner;

static bool is_at_least(int major, int minor) { return 100 * nvrtc.major + nvrtc.minor >= 100 * major + minor; }

/* A job that may fall to nvcc can have options that mean nothing to device code, and that NVRTC would refuse. */
static bool is_for_nvcc_only(const char *option) {
  return tt_starts_with(option, "-O")
             ? !tt_starts_with(option, "-Of")
             : tt_starts_with(option, "--expt-") || tt_starts_with(option, "--extended-lambda") ||
                   tt_starts_with(option, "-L") ||
                   (tt_starts_with(option, "-l") && !tt_starts_with(option, "-lineinfo"));
}

static tt_texts options_for(const tt_unit *unit, manner how) {
  tt_texts options = {0};
  for (size_t i = 0; i < unit->options.count; i++)
    if (!is_for_nvcc_only(unit->options.items[i])) tt_texts_append(&options, unit->options.items[i]);
  if (!tt_has_option(&options, "arch", "gpu-architecture"))
    tt_texts_take(&options, tt_format("--gpu-architecture=%s", unit->arch));
  if (!tt_has_option(&options, "std", "std")) tt_texts_append(&options, "-std=c++17");
  for (size_t i = 0; i < unit->include_dirs.count; i++)
    tt_texts_take(&options, tt_format("-I%s", unit->include_dirs.items[i]));
  if (!how.quiet) tt_texts_append(&options, "--ptxas-options=-v");
  if (how.minimal) tt_texts_append(&options, "--minimal");
  /* NVRTC's own cache initialises the driver. */
  if (is_at_least(12, 9)) tt_texts_append(&options, "--no-cache");
  if (how.pch) {
    /* The pool removes the folder of a process that has ended. */
    tt_texts_take(&options,
                  tt_format("--%s-pch=%s/%s.pch", how.pch->usable ? "use" : "create", unit->scratch, how.pch->id.hex));
    tt_texts_append(&options, "--pch-messages=false");
    tt_texts_append(&options, "--diag-suppress=20283"); /* it says that nothing after a #line can be precompiled */
  }
  return options;
}

static char *text_of(const tt_unit *unit, manner how) {
  const tt_unit_text *text = &unit->text;
  if (how.pch) return tt_format("%s%s#pragma nv_hdrstop\n%s%s", text->preamble, text->top, text->body, unit->epilogue);
  return tt_format("%s#line 1 \"%s\"\n%s%s%s", text->preamble, unit->name, text->top, text->body, unit->epilogue);
}

static void take_output(void *program, int (*get_size)(void *, size_t *), int (*get)(void *, char *), tt_buf *out) {
  size_t size = 0;
  if (get_size(program, &size) != 0 || size == 0) return;
  char *bytes = tt_alloc(size, 1);
  if (get(program, bytes) == 0) tt_buf_add(out, bytes, size);
  free(bytes);
}

static int run(void *program, const tt_unit *unit, manner how, tt_compiler_output *output) {
  const tt_texts *names = &unit->names;
  tt_texts options = options_for(unit, how);
  int result = 0;
  for (size_t i = 0; i < names->count && !result; i++) result = nvrtc.add_name(program, names->items[i]);
  if (!result) result = nvrtc.compile(program, (int)options.count, (const char *const *)options.items);
  tt_texts_clear(&options);
  if (how.pch && !how.pch->usable) how.pch->usable = nvrtc.pch_status(program) == 0;
  for (size_t i = 0; i < names->count && !result; i++) {
    const char *lowered = NULL;
    result = nvrtc.lowered_name(program, names->items[i], &lowered);
    if (!result) tt_json_set_text(output->symbols, names->items[i], lowered);
  }
  take_output(program, nvrtc.log_size, nvrtc.log, &output->log);
  output->log.size = strlen(tt_buf_text(&output->log));
  if (!result && tt_starts_with(unit->arch, "compute_")) take_output(program, nvrtc.ptx_size, nvrtc.ptx, &output->code);
  if (!result && !output->code.size) take_output(program, nvrtc.cubin_size, nvrtc.cubin, &output->code);
  return result;
}

/* What is wrong with code that has compiled, or NULL. */
static const char *fault_in(const tt_buf *code) {
  static const char launch[] = "__cudaCDP2";
  if (!code->size) return "error: NVRTC made no cubin; the architecture must be a real one, such as sm_90a\n";
  if (memmem(code->data, code->size, launch, strlen(launch))) return "error: " TT_LOG_NEEDS_DEVICE_RUNTIME "\n";
  return NULL;
}

static void compile_once(const tt_unit *unit, manner how, tt_compiler_output *output) {
  tt_compiler_output_free(output);
  output->symbols = json_object();
  char *text = text_of(unit, how), *path = tt_path_join(unit->dir, unit->name);
  void *program = NULL;
  int result = nvrtc.create(&program, text, path, 0, NULL, NULL);
  if (!result) result = run(program, unit, how, output);
  const char *fault = result ? NULL : fault_in(&output->code);
  if (fault) tt_buf_puts(&output->log, fault);
  if (result && !output->log.size) tt_buf_puts(&output->log, nvrtc.error_string(result));
  output->ok = !result && !fault;
  output->transient = result && result != NVRTC_ERROR_COMPILATION && result != NVRTC_ERROR_INVALID_OPTION;
  if (program) nvrtc.destroy(&program);
  free(text);
  free(path);
}

/* The precompiled header to use or to make, or NULL. One that could not be made is not tried again. */
static pch_file *pch_for(const tt_unit *unit) {
  if (!nvrtc.pch_status || !unit->scratch[0]) return NULL;
  tt_key id = {{0}};
  const char *const parts[] = {unit->text.preamble, unit->text.top, unit->dir, unit->name};
  for (size_t i = 0; i < TT_COUNT(parts); i++) tt_key_add_text(&id, parts[i]);
  tt_key_add_texts(&id, &unit->options);
  tt_key_add_texts(&id, &unit->include_dirs);
  for (pch_file *file = pch_files; file < pch_files + pch_count; file++)
    if (strcmp(file->id.hex, id.hex) == 0) return file->usable ? file : NULL;
  if (!unit->precompile || pch_count == MAX_PCH_FILES || !tt_dir_make(unit->scratch, NULL)) return NULL;
  if (!pch_count) tt_pch_heap_prepare(&nvrtc);
  pch_files[pch_count].id = id;
  return &pch_files[pch_count++];
}

/* Whether a failure may be due to the short cut that was taken, and not to the source. */
static bool may_be_spurious(manner how, const char *log) {
  if (how.pch) return !how.pch->usable || !tt_log_blames_source(log);
  return how.minimal && tt_log_lacks_a_name(log);
}

static void compile(const tt_unit *unit, tt_compiler_output *output) {
  tt_error err;
  if (!nvrtc.library && !tt_nvrtc_open(unit->program, &nvrtc, &err)) {
    output->transient = true;
    tt_buf_printf(&output->log, "error: %s", err.message);
    return;
  }
  /* --minimal leaves out the declarations of textures and of the device runtime, which few kernels need. */
  const manner fast = {.minimal = unit->minimal && is_at_least(12, 4), .pch = pch_for(unit)};
  compile_once(unit, fast, output);
  if (!output->ok && may_be_spurious(fast, tt_buf_text(&output->log))) compile_once(unit, (manner){0}, output);
  /* The register report can displace the assembler's errors from the log. */
  if (!output->ok && !strstr(tt_buf_text(&output->log), "error")) compile_once(unit, (manner){.quiet = true}, output);
}

const tt_backend tt_nvrtc_backend = {"NVRTC", tt_nvrtc_find, NULL, compile};
