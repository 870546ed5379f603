/* Where an export goes. */
#ifndef TT_EXPORT_OUTPUT_H
#define TT_EXPORT_OUTPUT_H

#include "base/buf.h"

/* Writes to standard output if `path` is NULL or "-". Otherwise it replaces the file whole, making its folder if need
 * be, and refuses to replace a store. Close stores first: closing any descriptor of a file drops the locks on it. */
bool tt_output_write(const char *path, const tt_buf *content, tt_error *err);

/* That refusal alone, for a caller that writes the file itself. */
bool tt_output_allowed(const char *path, tt_error *err);

#endif
