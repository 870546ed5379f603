/* Driving the real command from a test. */
#include "support/e2e.h"

#include <dirent.h>
#include <signal.h>
#include <sqlite3.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/status.h"
#include "base/text.h"

enum { PATIENCE_S = 120 };

static const char *or_empty(const char *text) { return text ? text : ""; }

void e2e_write_job(e2e_changes changes) {
  tt_write("axpy.cu", tt_text("%s\n"
                              "extern \"C\" __global__ void axpy(float *y, float *x, int n, long long cycles) {\n"
                              "  const int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
                              "  if (i == 0) for (long long start = clock64(); clock64() - start < cycles;) {}\n"
                              "  if (i >= n) return;\n"
                              "%s\n"
                              "  y[i] += 2 * x[i];\n"
                              "}\n",
                              or_empty(changes.top), or_empty(changes.body)));
  tt_write("axpy.lua", tt_read(tt_text("%s/tests/e2e/axpy.lua", tt_source_dir())));
  tt_write("job.lua", tt_text("local tt = require 'tiletune'; local job, vary = dofile(tt.path('axpy.lua')); %s\n"
                              "%s\nreturn tt.job(job)\n",
                              changes.body ? "" : "job.runtime = { 'v' }", or_empty(changes.lua)));
}

static json_t *tune(const char *flags, int status) {
  const tt_ran ran = tt_sh("tiletune tune job.lua --json %s", flags);
  ck_assert_msg(ran.status == status, "tune %s: exit %d: %.900s %.900s", flags, ran.status, ran.err, ran.out);
  return tt_at(tt_parse(ran.out), "problems.0");
}

json_t *e2e_tune(const char *flags) { return tune(flags, 0); }
json_t *e2e_tune_in_vain(const char *flags) { return tune(flags, 1); }

double e2e_number(const json_t *value, const char *path) {
  ck_assert_msg(json_is_number(tt_at(value, path)), "no number at %s", path);
  return json_number_value(tt_at(value, path));
}

const char *e2e_string(const json_t *value, const char *path) {
  ck_assert_msg(json_is_string(tt_at(value, path)), "no string at %s", path);
  return json_string_value(tt_at(value, path));
}

const char *e2e_counts(const json_t *final) {
  const json_t *counts = tt_at(final, "counts");
  const char *text = "";
  for (tt_status status = TT_STATUS_PRUNED; status < TT_STATUS_COUNT; status++) {
    const bool passed = status == TT_STATUS_PRUNED;
    const int64_t count = tt_json_int(counts, tt_status_name(status), 0) + (passed ? tt_json_int(counts, "ok", 0) : 0);
    if (count) text = tt_text("%s %s=%d", text, passed ? "passed" : tt_status_name(status), (int)count);
  }
  return text + (*text == ' ');
}

const char *e2e_winner(const json_t *final) {
  char *pairs = tt_json_pairs(tt_at(final, "best.config"));
  const char *text = tt_text("%s", pairs);
  free(pairs);
  return text;
}

const char *e2e_failures(const json_t *final, const char *status) {
  const json_t *failures = tt_at(final, "failures");
  const char *text = "";
  for (size_t i = 0; i < json_array_size(failures); i++)
    if (!status || strcmp(e2e_string(json_array_get(failures, i), "status"), status) == 0)
      text = tt_text("%s%s\n", text, e2e_string(json_array_get(failures, i), "message"));
  return text;
}

void e2e_expect_at(const json_t *final, const char *counts, const char *winner, int line) {
  ck_assert_msg(strcmp(e2e_counts(final), counts) == 0 && strcmp(e2e_winner(final), winner) == 0,
                "line %d: '%s' won by '%s', not '%s' won by '%s'\n%.1500s", line, e2e_counts(final), e2e_winner(final),
                counts, winner, e2e_failures(final, NULL));
}

pid_t e2e_start(const char *command) {
  const char *line = tt_text("exec %s </dev/null >out 2>err", command);
  const pid_t child = fork();
  if (child == 0) {
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    signal(SIGINT, SIG_DFL);
    execlp("sh", "sh", "-c", line, NULL);
    _exit(127);
  }
  ck_assert_int_gt(child, 0);
  setpgid(child, child);
  return child;
}

int e2e_wait(pid_t child) {
  int status = 0;
  ck_assert_int_eq(waitpid(child, &status, 0), child);
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

void e2e_await(const char *condition) {
  for (const double start = tt_now(); tt_sh("%s", condition).status != 0; tt_sleep(0.05))
    ck_assert_msg(tt_now() - start < PATIENCE_S, "never true: %s", condition);
}

static uint32_t count_results(const char *path) {
  sqlite3 *db = NULL;
  sqlite3_stmt *query = NULL;
  const bool ok = sqlite3_open_v2(path, &db, SQLITE_OPEN_READWRITE, NULL) == SQLITE_OK &&
                  sqlite3_busy_timeout(db, 5000) == SQLITE_OK &&
                  sqlite3_prepare_v2(db, "SELECT count(*) FROM results", -1, &query, NULL) == SQLITE_OK &&
                  sqlite3_step(query) == SQLITE_ROW;
  const int count = ok ? sqlite3_column_int(query, 0) : 0;
  sqlite3_finalize(query);
  sqlite3_close(db);
  return (uint32_t)count;
}

uint32_t e2e_await_results(const char *store, uint32_t count) {
  for (const double start = tt_now();; tt_sleep(0.005)) {
    const uint32_t held = count_results(store);
    if (held >= count) return held;
    ck_assert_msg(tt_now() - start < PATIENCE_S, "%s holds %u results, not %u", store, held, count);
  }
}

static long process_in_this_folder(void) {
  struct stat here, there;
  DIR *processes = opendir("/proc");
  ck_assert(processes && stat(".", &here) == 0);
  long found = 0;
  for (const struct dirent *entry = readdir(processes); entry && !found; entry = readdir(processes)) {
    char link[48];
    const long pid = strtol(entry->d_name, NULL, 10);
    snprintf(link, sizeof link, "/proc/%ld/cwd", pid);
    if (pid != getpid() && stat(link, &there) == 0 && there.st_dev == here.st_dev && there.st_ino == here.st_ino)
      found = pid;
  }
  closedir(processes);
  return found;
}

void e2e_expect_no_process(void) {
  long pid = 0;
  for (const double start = tt_now(); (pid = process_in_this_folder()); tt_sleep(0.02))
    ck_assert_msg(tt_now() - start < 10, "left behind: %s", tt_sh("tr '\\0' ' ' </proc/%ld/cmdline", pid).out);
}

void e2e_log_calls(void) {
  tt_write("calls", "");
  setenv("TT_FAKE_LOG", "calls", 1);
}

uint32_t e2e_calls(const char *prefix) {
  uint32_t count = 0;
  for (const char *line = tt_read("calls"); *line; line = strchr(line, '\n') + 1)
    count += tt_starts_with(strchr(line, ' ') + 1, prefix);
  return count;
}
