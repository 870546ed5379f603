/* Writing Lua jobs. `folder` is the prefix that leads from the job to the files beside `path`. */
#ifndef TT_SCRIPT_GENERATE_H
#define TT_SCRIPT_GENERATE_H

#include "base/json.h"

/* From a T1 description. The error lists what cannot be translated. */
char *tt_generate_from_t1(const char *path, const char *folder, const json_t *document, tt_error *err);
/* A starting job for a kernel of this CUDA source; for the first, if `kernel` is NULL. */
char *tt_generate_starter(const char *path, const char *folder, const char *source, const char *kernel, tt_error *err);

#endif
