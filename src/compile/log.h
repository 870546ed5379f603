/* Reading NVRTC's log: errors in the user's terms, resource use, and notes that matter for speed. */
#ifndef TT_COMPILE_LOG_H
#define TT_COMPILE_LOG_H

#include "base/json.h"

/* The first errors in the compiler's own words, placed in the user's files, with a hint where the cause is a known one.
 */
char *tt_log_explain(const char *log, const json_t *source) TT_NEVER_NULL;
/* If the source redefines one of `defines`, every variant would be the same kernel: a new log in which that warning is
 * an error. Otherwise NULL. */
char *tt_log_forbid_redefinition(const char *log, const char *defines);
/* Sets "registers", "spill_bytes" and "shared_bytes" to the most that any kernel uses. */
void tt_log_usage(const char *log, json_t *result);
/* Appends the notes of a successful compile that cost speed. */
void tt_log_notes(const char *log, json_t *result);

#endif
