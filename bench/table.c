/* How long `tiletune table` takes on a large store, and what a commit costs. The store's times are made up.
 *
 * usage: bench_table TILETUNE NEW_STORE [PROBLEMS RESULTS_EACH] */
#include <math.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/pcg.h"
#include "base/text.h"
#include "store/store.h"

enum { SAMPLES = 25, FINALISTS = 8, ROUNDS = 200, COMMITS = 2000 };

static json_t *make_result(tt_pcg *rng, int64_t index, double time_ms) {
  json_t *result =
      json_pack("{s:{s:I, s:I, s:I, s:I, s:I, s:s}, s:s, s:s, s:b, s:i, s:i, s:i, s:i}", "config", "tile_m",
                (json_int_t)64 << (index % 3), "tile_n", (json_int_t)(32 * (1 + index / 3 % 8)), "stages",
                (json_int_t)(2 + index / 24 % 6), "cluster", (json_int_t)(1 + index / 144 % 2), "split_k",
                (json_int_t)(1 + index / 288), "family", "wgmma", "status", "ok", "via", "kernel", "verified", 1,
                "samples", SAMPLES, "registers", 168, "peak_bytes", 100663296, "workspace_bytes", 0);
  const uint32_t salt[] = {tt_pcg_next(rng), tt_pcg_next(rng)};
  tt_json_set_text(result, "key", tt_key_of(salt, sizeof salt).hex);
  const char *const keys[] = {"time_ms", "score", "mean_ms", "p20_ms", "min_ms", "ci_low_ms", "p80_ms", "ci_high_ms"};
  for (size_t i = 0; i < TT_COUNT(keys); i++)
    tt_json_set_real(result, keys[i], time_ms * (i < 3 ? 1 : i < 6 ? 0.99 : 1.01));
  tt_json_set_real(result, "tflops", 137 / time_ms);
  return result;
}

static bool add_results(tt_store *store, const tt_task *task, int64_t count, tt_pcg *rng, tt_error *err) {
  const float samples[SAMPLES] = {0};
  bool ok = true;
  for (int64_t i = 0; ok && i < count; i++) {
    json_t *result = make_result(rng, i, 0.2 + tt_pcg_unit(rng));
    ok = tt_store_add_result(store, task, result, samples, SAMPLES, err);
    json_decref(result);
  }
  return ok;
}

static bool add_final(tt_store *store, const tt_task *task, tt_pcg *rng, tt_error *err) {
  static const char *const baselines[] = {"cublas", "cublaslt", "cublaslt_autotuned"};
  json_t *final = json_pack("{s:{s:s, s:s}, s:{s:s, s:s}}", "method", "flush", "write", "mode", "events", "provenance",
                            "tiletune", TT_VERSION, "command", "bench_table");
  json_t *top = tt_json_array_at(final, "top");
  for (int i = 0; i < FINALISTS; i++)
    json_array_append_new(top, make_result(rng, (int64_t)tt_pcg_below(rng, 1000), 0.2 + 0.001 * i));
  json_t *best = json_copy(json_array_get(top, 0));
  for (int i = 0; i < ROUNDS; i++)
    json_array_append_new(tt_json_array_at(best, "samples_ms"), json_real(0.2 + 0.001 * tt_pcg_unit(rng)));
  json_object_set_new(final, "best", best);
  for (size_t i = 0; i < TT_COUNT(baselines); i++) {
    json_t *result = make_result(rng, 0, 0.2 * exp(tt_pcg_unit(rng) - 0.2));
    json_object_del(result, "config");
    tt_json_set_text(result, "baseline", baselines[i]);
    json_array_append_new(tt_json_array_at(final, "baselines"), result);
  }
  const bool ok = tt_store_add_final(store, task, final, err);
  json_decref(final);
  return ok;
}

static bool fill(tt_store *store, int64_t problems, int64_t results, tt_error *err) {
  tt_pcg rng = tt_pcg_seed(1, 1);
  bool ok = true;
  for (int64_t p = 0; ok && p < problems; p++) {
    json_t *problem =
        json_pack("{s:I, s:I, s:I, s:s}", "m", (json_int_t)(256 * (1 + p % 10)), "n",
                  (json_int_t)(256 * (1 + p / 10 % 10)), "k", (json_int_t)(256 * (1 + p / 100)), "dtype", "f16");
    const tt_task task = {"made_up", "no GPU", problem};
    ok = tt_store_begin(store, err) &&
         tt_store_end(store, add_results(store, &task, results, &rng, err) && add_final(store, &task, &rng, err), err);
    json_decref(problem);
  }
  const tt_task task = {"commits", "no GPU", NULL};
  const double start = tt_now();
  ok = ok && add_results(store, &task, COMMITS, &rng, err);
  if (ok) printf("one result, committed: %.0f us\n", (tt_now() - start) / COMMITS * 1e6);
  return ok;
}

static bool time_table(char *tiletune, char *path, char *format, tt_error *err) {
  char *args[] = {tiletune, "table", path, "--job", "made_up", "--format", format, "--output", "/dev/null", NULL};
  const double start = tt_now();
  pid_t child = 0;
  int status = 0;
  struct rusage usage;
  if (posix_spawnp(&child, tiletune, NULL, NULL, args, environ) != 0 || wait4(child, &status, 0, &usage) < 0 || status)
    return tt_fail(err, TT_FAILED, "%s table failed", tiletune);
  const double cpu = (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
                     (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
  printf("table --format %-4s  %.2f s, %.2f s of CPU, %ld MB\n", format, tt_now() - start, cpu, usage.ru_maxrss / 1000);
  return true;
}

int main(int argc, char **argv) {
  int64_t problems = 1000, results = 1000;
  if ((argc != 3 && !(argc == 5 && tt_parse_int(argv[3], &problems) && tt_parse_int(argv[4], &results))) ||
      tt_file_exists(argv[2])) {
    fputs("usage: bench_table TILETUNE NEW_STORE [PROBLEMS RESULTS_EACH]\n", stderr);
    return 2;
  }
  tt_error err;
  tt_store *store = tt_store_open(argv[2], TT_STORE_WRITE, &err);
  bool ok = store && fill(store, problems, results, &err);
  tt_store_close(store);
  struct stat file;
  if (ok && stat(argv[2], &file) == 0)
    printf("%lld problems of %lld results: %.0f MB\n", (long long)problems, (long long)results,
           (double)file.st_size / 1e6);
  char *formats[] = {"text", "md", "csv", "json", "lua", "c"};
  for (size_t i = 0; ok && i < TT_COUNT(formats); i++) ok = time_table(argv[1], argv[2], formats[i], &err);
  if (!ok) fprintf(stderr, "bench_table: %s\n", err.message);
  return !ok;
}
