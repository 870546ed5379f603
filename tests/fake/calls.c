/* The call log, fault injection and the settings that the fake libraries share. */
#include "calls.h"

#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/pcg.h"
#include "base/text.h"

/* "PREFIX:N:ACTION": at the Nth call of this process that starts with PREFIX; "N+" is from then on. */
typedef struct {
  char prefix[96], action[16];
  uint32_t nth;
  bool onward;
  atomic_uint seen;
} fault;

static fault faults[8];
static size_t fault_count;
static int log_file = -1;

const char *fake_text(const char *name, const char *fallback) {
  const char *value = getenv(name);
  return value && *value ? value : fallback;
}

double fake_number(const char *name, double fallback) {
  const char *text = fake_text(name, NULL);
  return text ? strtod(text, NULL) : fallback;
}

__attribute__((constructor)) static void read_settings(void) {
  const char *path = fake_text("TT_FAKE_LOG", NULL);
  if (path) log_file = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);
  char *list = tt_strdup(fake_text("TT_FAKE_FAULT", "")), *rest = NULL;
  for (char *item = strtok_r(list, ",", &rest); item; item = strtok_r(NULL, ",", &rest)) {
    fault *next = &faults[fault_count++];
    char nth[16];
    if (fault_count > TT_COUNT(faults) || sscanf(item, "%95[^:]:%15[^:]:%15s", next->prefix, nth, next->action) != 3) {
      fprintf(stderr, "TT_FAKE_FAULT: '%s' is not CALL:N:ACTION, or is one too many\n", item);
      abort();
    }
    next->nth = (uint32_t)strtoul(nth, NULL, 10);
    next->onward = tt_ends_with(nth, "+");
  }
  free(list);
}

void fake_hang(void) {
  for (;;) pause();
}

/* With TT_FAKE_ONCE, only the process that creates that file has its fault. */
static bool claim_fault(void) {
  const char *path = fake_text("TT_FAKE_ONCE", NULL);
  const int file = path ? open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644) : -1;
  if (file >= 0) close(file);
  return !path || file >= 0;
}

static int inject(const char *line) {
  for (fault *it = faults; it < faults + fault_count; it++) {
    if (!tt_starts_with(line, it->prefix)) continue;
    const uint32_t seen = ++it->seen;
    if (!(seen == it->nth || (it->onward && seen > it->nth)) || !claim_fault()) continue;
    if (strcmp(it->action, "hang") == 0) fake_hang();
    if (strcmp(it->action, "stall") == 0) tt_sleep(0.3);
    if (strcmp(it->action, "crash") == 0) raise(SIGKILL);
    return (int)strtol(it->action, NULL, 10);
  }
  return 0;
}

int fake_call(const char *call, const char *format, ...) {
  if (log_file < 0 && !fault_count) return 0;
  char line[512], details[384];
  va_list args;
  va_start(args, format);
  vsnprintf(details, sizeof details, format, args);
  va_end(args);
  const int size = snprintf(line, sizeof line, "%d %s %s\n", getpid(), call, details);
  /* One write a line, so that processes can share the file. */
  if (log_file >= 0 && write(log_file, line, (size_t)size) != size) abort();
  return inject(strchr(line, ' ') + 1);
}

int fake_card_count(void) { return (int)fake_number("TT_FAKE_GPUS", 1); }

/* The last name in the list stands for the remaining cards. */
void fake_card_name(int card, char *name, size_t size) {
  const char *names = fake_text("TT_FAKE_NAMES", "Fake GPU");
  for (; card > 0 && strchr(names, ','); card--) names = strchr(names, ',') + 1;
  snprintf(name, size, "%.*s", (int)strcspn(names, ","), names);
}

void fake_card_uuid(int card, uint8_t uuid[16]) {
  uint64_t seed = 0;
  for (const char *c = fake_text("TT_FAKE_MACHINE", ""); *c; c++) seed = seed * 131 + (uint8_t)*c;
  tt_pcg rng = tt_pcg_seed(seed, (uint64_t)card);
  for (int i = 0; i < 16; i++) uuid[i] = (uint8_t)tt_pcg_next(&rng);
}
