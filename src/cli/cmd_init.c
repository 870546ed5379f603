/* tiletune init: a commented starting job for a CUDA file. */
#include "cli/newjob.h"
#include "formats/textfile.h"
#include "script/generate.h"

enum { MAX_BYTES = 16 << 20 };

static bool run(const json_t *flags, const char *const *operands, uint32_t operand_count, tt_error *err) {
  (void)operand_count;
  char *source = tt_text_file_read(operands[0], MAX_BYTES, err);
  if (!source) return false;
  char *folder = tt_newjob_folder(flags, operands[0]);
  char *job = tt_generate_starter(operands[0], folder, source, tt_json_text(flags, "kernel", NULL), err);
  const bool ok = job && tt_newjob_deliver(flags, job, err);
  free(job);
  free(folder);
  free(source);
  return ok;
}

static const tt_flag own_flags[] = {{"kernel", TT_FLAG_TEXT, "NAME", "the kernel to tune (default: the first)"}, {0}};

const tt_command tt_command_init = {
    "init", "KERNEL.cu", "write a commented starting job for a kernel", 1, 1, {own_flags, tt_newjob_flags}, run};
