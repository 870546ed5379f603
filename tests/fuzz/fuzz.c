/* libFuzzer's entry point; run.sh builds it. TILETUNE_FUZZ names the target. */
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "fuzz/targets.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  /* A message that quoted this would look like an error inside our Lua. */
  if (size && memmem(data, size, "tiletune", 8)) return 0;
  const char *name = getenv("TILETUNE_FUZZ"), *fault = "TILETUNE_FUZZ names no target";
  const int file = memfd_create("input", 0);
  if (file < 0 || write(file, data, size) != (ssize_t)size) abort();
  char path[32];
  snprintf(path, sizeof path, "/proc/self/fd/%d", file);
  tt_error err = {0};
  for (size_t i = 0; name && i < TT_COUNT(fuzz_targets); i++)
    if (strcmp(name, fuzz_targets[i].name) == 0) fault = fuzz_targets[i].run(path, &err);
  close(file);
  if (!fault) return 0;
  fprintf(stderr, "%s\n", fault);
  abort();
}
