/* Telling a T1 tuning description from other files, and parsing it. */
#ifndef TT_FORMATS_T1_H
#define TT_FORMATS_T1_H

#include "base/json.h"

/* These take the file's text as tt_text_file_read gives it. */
bool tt_t1_is(const char *text);
json_t *tt_t1_parse(const char *path, const char *text, tt_error *err);

#endif
