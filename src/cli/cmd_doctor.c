/* tiletune doctor: what was found, and how to mend what was not. */
#include "cli/cli.h"

static bool run(const json_t *flags, const char *const *operands, uint32_t operand_count, tt_error *err) {
  (void)flags, (void)operands, (void)operand_count;
  return tt_fail(err, TT_FAILED, "not built yet");
}

const tt_command tt_command_doctor = {"doctor", "", "check the driver, GPUs, NVRTC and headers", 0, 0, {NULL}, run};
