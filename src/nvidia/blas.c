/* Loading cuBLAS and cuBLASLt, and their handles. */
#include "nvidia/blas.h"

#include <string.h>

#include "base/file.h"

tt_blas_calls tt_blas;
tt_lt_calls tt_lt;

/* The lock guards the two tables above and the list. Nothing is allocated under it, since that may not return. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static tt_blas_handles *all_handles;
static bool keeping;

bool tt_blas_ok(int status, const char *what, tt_error *err) {
  if (status == 0) return true;
  const char *meaning = status == 7    ? " (invalid value)"
                        : status == 13 ? " (execution failed)"
                        : status == 15 ? " (not supported)"
                                       : "";
  return tt_fail(err, status == TT_CUBLAS_STATUS_ALLOC_FAILED ? TT_OUT_OF_MEMORY : TT_LAUNCH_FAILED,
                 "%s failed with status %d%s", what, status, meaning);
}

static const char *const *lt_names(tt_cuda_target target) {
  static const char *const any[] = {"libcublasLt.so.13", "libcublasLt.so.12", "libcublasLt.so", NULL};
  static const char *const only_12[] = {"libcublasLt.so.12", NULL};
  return tt_cuda_suits(13, target) ? any : only_12;
}

/* The cuBLAS that goes with a cuBLASLt lies beside it, and has the same name but for the "Lt". */
static char *blas_beside(const char *lt) {
  const char *name = tt_path_base(lt), *ending = strstr(name, ".so");
  return tt_format("%.*slibcublas%s", (int)(name - lt), lt, ending ? ending : "");
}

tt_blas_files tt_blas_locate(tt_cuda_target target) {
  tt_blas_files files = {tt_library_locate(lt_names(target)), NULL};
  char *blas = files.lt ? blas_beside(files.lt) : NULL;
  files.blas = blas ? realpath(blas, NULL) : NULL;
  free(blas);
  return files;
}

static tt_cuda_target current_target(void) {
  int driver = 0, device = 0, major = 0, minor = 0;
  tt_cu.version(&driver);
  tt_cu.context_device(&device);
  tt_cu.device_attribute(&major, TT_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
  tt_cu.device_attribute(&minor, TT_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
  return (tt_cuda_target){(uint32_t)driver, (uint32_t)(10 * major + minor)};
}

static bool bind(void *library, const tt_symbol *symbols, size_t count, void *table, bool *loaded, tt_error *err) {
  pthread_mutex_lock(&lock);
  const bool ok = *loaded = *loaded || (library && tt_library_bind(library, symbols, count, table, err));
  pthread_mutex_unlock(&lock);
  return ok;
}

static bool load_libraries(bool wants_lt, tt_error *err) {
#define BLAS_SYMBOL(member, symbol, parameters) {#symbol, offsetof(tt_blas_calls, member), false},
#define LT_SYMBOL(member, symbol, parameters) {#symbol, offsetof(tt_lt_calls, member), false},
  static const tt_symbol blas_symbols[] = {TT_BLAS_CALLS(BLAS_SYMBOL)};
  static const tt_symbol lt_symbols[] = {
      TT_LT_CALLS(LT_SYMBOL){"cublasLtGetVersion", offsetof(tt_lt_calls, version), false}};
  static bool has_blas, has_lt;
  const tt_cuda_target target = current_target();
  void *lt = tt_library_open(lt_names(target), err);
  bool ok = bind(lt, lt_symbols, TT_COUNT(lt_symbols), &tt_lt, &has_lt, err);
  if (ok && lt && !wants_lt) {
    char *lt_path = tt_library_path(lt), *path = blas_beside(lt_path);
    void *blas = tt_library_open((const char *const[]){path, NULL}, err);
    ok = bind(blas, blas_symbols, TT_COUNT(blas_symbols), &tt_blas, &has_blas, err);
    free(path);
    free(lt_path);
  }
  return ok || tt_fail_in(err, "gpu:gemm needs cuBLAS. %s", tt_blas_remedy(target));
}

const char *tt_blas_remedy(tt_cuda_target target) {
  return tt_cuda_suits(13, target)
             ? "Install the CUDA toolkit, conda-forge's libcublas or PyPI's nvidia-cublas, or set CUDA_HOME"
             : "This driver and GPU need that of CUDA 12, such as PyPI's nvidia-cublas-cu12";
}

static bool make_handle(tt_blas_handles *handles, bool wants_lt, tt_error *err) {
  if (wants_lt) return handles->lt || TT_LT(create, err, &handles->lt);
  return handles->blas || TT_BLAS(create, err, &handles->blas);
}

/* A context is known by its id, because a new one may get the address of one that was destroyed. */
tt_blas_handles *tt_blas_acquire(bool wants_lt, tt_error *err) {
  unsigned long long id = 0;
  if (!load_libraries(wants_lt, err) || !TT_CU(context_id, err, NULL, &id)) return NULL;
  tt_blas_handles *spare = tt_alloc(1, sizeof *spare);
  pthread_mutex_lock(&lock);
  tt_blas_handles *handles = all_handles;
  while (handles && handles->context_id != id) handles = handles->next;
  if (handles) {
    free(spare);
  } else {
    *spare = (tt_blas_handles){.lock = PTHREAD_MUTEX_INITIALIZER, .context_id = id, .next = all_handles};
    handles = all_handles = spare;
  }
  handles->users++;
  const bool ok = make_handle(handles, wants_lt, err);
  pthread_mutex_unlock(&lock);
  if (ok) return handles;
  tt_blas_release(handles);
  if (err && err->code == TT_LAUNCH_FAILED) err->code = TT_UNAVAILABLE; /* no plan is to blame for that */
  return NULL;
}

void tt_blas_release(tt_blas_handles *handles) {
  if (!handles) return;
  pthread_mutex_lock(&lock);
  const bool unused = --handles->users == 0 && !keeping;
  for (tt_blas_handles **link = &all_handles; unused && *link; link = &(*link)->next) {
    if (*link != handles) continue;
    *link = handles->next;
    break;
  }
  pthread_mutex_unlock(&lock);
  if (!unused) return;
  if (handles->blas) tt_blas.destroy(handles->blas);
  if (handles->lt) tt_lt.destroy(handles->lt);
  free(handles);
}

void tt_blas_keep_handles(void) { keeping = true; }

int64_t tt_blas_version(void) { return tt_lt.version ? (int64_t)tt_lt.version() : 0; }
