/* NVRTC rejects a header that starts with a byte order mark, so such a source is compiled against a clean copy of its
 * headers, in a temporary folder that repeats their absolute paths. */
#ifndef TT_COMPILE_MIRROR_H
#define TT_COMPILE_MIRROR_H

#include "base/json.h"

/* Copies the files in the request's "mirror", and points its "path" and include options there. Gives the folder. */
char *tt_mirror_make(json_t *request, tt_error *err);
/* Removes and frees it, and takes its name out of the reply's "log". Accepts NULL. */
void tt_mirror_remove(char *root, json_t *reply);

#endif
