/* Files that the build puts in the program: tt_embed() in cmake/Embed.cmake defines `tt_embedded_NAME[]`. */
#ifndef TT_BASE_EMBEDDED_H
#define TT_BASE_EMBEDDED_H

#include <stddef.h>

typedef struct {
  const char *name; /* without its folder; NULL ends the list */
  const char *text; /* NUL-terminated */
  size_t size;
} tt_embedded;

#endif
