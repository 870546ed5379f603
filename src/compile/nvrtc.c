/* NVRTC. */
#include "compile/nvrtc.h"

#include <dlfcn.h>
#include <malloc.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

#include "base/file.h"
#include "base/library.h"
#include "compile/log.h"
#include "compile/mirror.h"
#include "proc/child.h"

enum { NVRTC_ERROR_INVALID_OPTION = 5, NVRTC_ERROR_COMPILATION = 6 };

#define NVRTC_CALLS(X)                                                                                                 \
  X(version, nvrtcVersion, (int *, int *))                                                                             \
  X(create, nvrtcCreateProgram, (void **, const char *, const char *, int, const char *const *, const char *const *))  \
  X(destroy, nvrtcDestroyProgram, (void **))                                                                           \
  X(add_name, nvrtcAddNameExpression, (void *, const char *))                                                          \
  X(compile, nvrtcCompileProgram, (void *, int, const char *const *))                                                  \
  X(log_size, nvrtcGetProgramLogSize, (void *, size_t *))                                                              \
  X(log, nvrtcGetProgramLog, (void *, char *))                                                                         \
  X(cubin_size, nvrtcGetCUBINSize, (void *, size_t *))                                                                 \
  X(cubin, nvrtcGetCUBIN, (void *, char *))                                                                            \
  X(lowered_name, nvrtcGetLoweredName, (void *, const char *, const char **))

static struct calls {
#define MEMBER(member, symbol, parameters) int(*member) parameters;
  NVRTC_CALLS(MEMBER)
  const char *(*error_string)(int);
} api;

#define SYMBOL(member, symbol, parameters) {#symbol, offsetof(struct calls, member), false},
static const tt_symbol symbols[] = {
    NVRTC_CALLS(SYMBOL){"nvrtcGetErrorString", offsetof(struct calls, error_string), false}};

static tt_nvrtc loaded;
static int release; /* 100 x major + minor */

static char *headers_under(const char *root) {
  static const char *const places[] = {"include", "targets/x86_64-linux/include", "targets/sbsa-linux/include"};
  for (size_t i = 0; i < TT_COUNT(places); i++) {
    char *probe = tt_format("%s/%s/cuda_fp16.h", root, places[i]);
    char *dir = tt_file_exists(probe) ? tt_path_dir(probe) : NULL;
    free(probe);
    if (dir) return dir;
  }
  return NULL;
}

/* Those beside the library match it, so they come first. */
static char *find_headers(const char *library_dir) {
  char *root = tt_path_dir(library_dir), *found = headers_under(root);
  free(root);
  for (size_t i = 0; !found && tt_toolkit_root(i); i++) found = headers_under(tt_toolkit_root(i));
  return found ? found : headers_under("/usr");
}

static void add_file_size(tt_key *key, const char *dir, const char *name) {
  char *path = tt_path_join(dir ? dir : "/nonexistent", name);
  const int64_t size = tt_file_size(path);
  tt_key_add(key, &size, sizeof size);
  free(path);
}

static void identify(void *library) {
  static const char *const headers[] = {
      "cuda.h",   "cuda_fp16.hpp", "cuda_bf16.hpp", "cuda/std/__cccl/version.h", "cccl/cuda/std/__cccl/version.h",
      "crt/mma.h"};
  int major = 0, minor = 0;
  api.version(&major, &minor);
  release = 100 * major + minor;
  snprintf(loaded.version, sizeof loaded.version, "%d.%d", major, minor);
  loaded.path = tt_library_path(library);
  char *dir = tt_path_dir(loaded.path);
  loaded.include_dir = find_headers(dir);
  tt_key_add_text(&loaded.identity, loaded.version);
  tt_key_add_text(&loaded.identity, tt_path_base(loaded.path));
  add_file_size(&loaded.identity, dir, tt_path_base(loaded.path));
  for (size_t i = 0; i < TT_COUNT(headers); i++) add_file_size(&loaded.identity, loaded.include_dir, headers[i]);
  /* NVRTC opens this by name, which fails in a folder that the loader does not search. */
  char *builtins = tt_format("%s/libnvrtc-builtins.so.%s", dir, loaded.version);
  if (tt_file_exists(builtins)) dlopen(builtins, RTLD_LAZY);
  free(builtins);
  free(dir);
}

const tt_nvrtc *tt_nvrtc_load(tt_error *err) {
  static const char *const names[] = {"libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so", NULL};
  if (loaded.path) return &loaded;
  tt_error cause = {0};
  void *library = tt_library_open(names, &cause);
  if (!library || !tt_library_bind(library, symbols, TT_COUNT(symbols), &api, &cause)) {
    tt_error_set(err, TT_UNAVAILABLE,
                 "NVRTC was not found (%s). Install the CUDA toolkit, 12 or later, or conda-forge's cuda-nvrtc and "
                 "cuda-cudart-dev; set CUDA_HOME if it is in an unusual place",
                 cause.message);
    return NULL;
  }
  identify(library);
  return &loaded;
}

static int run_compiler(void *program, const json_t *request, bool verbose) {
  const json_t *given = json_object_get(request, "options");
  const char **options = tt_alloc(json_array_size(given) + 4, sizeof *options);
  size_t count = 0;
  for (; count < json_array_size(given); count++) options[count] = json_string_value(json_array_get(given, count));
  char *include = tt_format("-I%s", loaded.include_dir ? loaded.include_dir : ""),
       *cccl = tt_format("%s/cccl", include);
  if (loaded.include_dir) options[count++] = include;
  if (loaded.include_dir) options[count++] = cccl;
  if (verbose) options[count++] = "--ptxas-options=-v";
  /* NVRTC's own cache, new in 12.9, initialises the driver. */
  if (release >= 1209) options[count++] = "--no-cache";
  const int result = api.compile(program, (int)count, options);
  free(include);
  free(cccl);
  free(options);
  return result;
}

static void take_output(void *program, int (*get_size)(void *, size_t *), int (*get)(void *, char *), tt_buf *out) {
  size_t size = 0;
  if (get_size(program, &size) != 0 || size == 0) return;
  char *bytes = tt_alloc(size, 1);
  if (get(program, bytes) == 0) tt_buf_add(out, bytes, size);
  free(bytes);
}

static void compile_once(const json_t *request, bool verbose, tt_frame *reply) {
  *reply = (tt_frame){json_object(), {0}};
  const json_t *names = json_object_get(request, "names");
  void *program = NULL;
  int result =
      api.create(&program, tt_json_text(request, "text", ""), tt_json_text(request, "path", ""), 0, NULL, NULL);
  for (size_t i = 0; i < json_array_size(names) && !result; i++)
    result = api.add_name(program, json_string_value(json_array_get(names, i)));
  if (!result) result = run_compiler(program, request, verbose);
  for (size_t i = 0; i < json_array_size(names) && !result; i++) {
    const char *name = json_string_value(json_array_get(names, i)), *lowered = NULL;
    result = api.lowered_name(program, name, &lowered);
    if (!result) tt_json_set_text(tt_json_object_at(reply->json, "symbols"), name, lowered);
  }
  tt_buf log = {0};
  if (program) take_output(program, api.log_size, api.log, &log);
  if (!result) take_output(program, api.cubin_size, api.cubin, &reply->blob);
  const char *text = tt_buf_text(&log);
  if (!result && !reply->blob.size)
    text = "error: NVRTC made no cubin; the architecture must be a real one, such as sm_90a";
  tt_json_set_text(reply->json, "log", result && !text[0] ? api.error_string(result) : text);
  tt_json_set_flag(reply->json, "ok", !result && reply->blob.size);
  if (result && result != NVRTC_ERROR_COMPILATION && result != NVRTC_ERROR_INVALID_OPTION)
    tt_json_set_flag(reply->json, "transient", true);
  tt_buf_free(&log);
  if (program) api.destroy(&program);
}

void tt_nvrtc_compile(const json_t *request, tt_frame *reply) {
  compile_once(request, true, reply);
  char *overridden =
      tt_log_forbid_redefinition(tt_json_text(reply->json, "log", ""), tt_json_text(request, "defines", ""));
  tt_json_set_text(reply->json, "log", overridden);
  if (overridden) tt_json_set_flag(reply->json, "ok", false);
  free(overridden);
  /* The register report can displace the assembler's errors from the log. */
  if (tt_json_flag(reply->json, "ok") || strstr(tt_json_text(reply->json, "log", ""), "error")) return;
  tt_frame_free(reply);
  compile_once(request, false, reply);
}

static void serve(json_t *request, tt_frame *reply) {
  tt_error err = {0};
  char *mirror = json_object_get(request, "mirror") ? tt_mirror_make(request, &err) : NULL;
  if (err.code)
    *reply = (tt_frame){
        json_pack("{s:b, s:b, s:o}", "ok", false, "transient", true, "log", tt_json_string(err.message)), {0}};
  else
    tt_nvrtc_compile(request, reply);
  tt_mirror_remove(mirror, reply->json);
}

bool tt_compiler_main(tt_error *err) {
  int socket = 0;
  if (!tt_child_attach(&socket, err) || !tt_nvrtc_load(err)) return false;
  /* Compilers give way to the worker and the supervisor, and keep their heap from one compile to the next. */
  setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + 5);
  mallopt(M_TRIM_THRESHOLD, 256 << 20);
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TOP_PAD, 16 << 20);
  tt_frame request, reply;
  for (bool going = true; going && tt_frame_receive(socket, &request, INFINITY, NULL);) {
    serve(request.json, &reply);
    going = tt_frame_send(socket, &reply, INFINITY, NULL);
    tt_frame_free(&request);
    tt_frame_free(&reply);
  }
  return true;
}
