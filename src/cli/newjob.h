/* What the commands that write a job share: --output, and the job's way to the file that it was made from. */
#ifndef TT_CLI_NEWJOB_H
#define TT_CLI_NEWJOB_H

#include "cli/cli.h"

extern const tt_flag tt_newjob_flags[];

/* The folder of `path` as a prefix, such as "" or "../src/": relative to the folder of --output, of the .lua file that
 * standard output goes to, or else of ".". */
char *tt_newjob_folder(const json_t *flags, const char *path) TT_NEVER_NULL;
/* Prints the job, or saves it. An existing file is never replaced. */
bool tt_newjob_deliver(const json_t *flags, const char *job, tt_error *err);

#endif
