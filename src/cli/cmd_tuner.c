/* The hidden command of one GPU's supervisor under --devices. */
#include "cli/cli.h"
#include "cli/devices.h"

static bool run(const json_t *flags, const char *const *operands, uint32_t operand_count, tt_error *err) {
  (void)flags, (void)operands, (void)operand_count;
  return tt_tuner_main(err);
}

const tt_command tt_command_tuner = {"tuner", "", "", 0, 0, {NULL}, run};
