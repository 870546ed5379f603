/* The header of a NumPy .npy file, versions 1 to 3. */
#ifndef TT_FORMATS_NPY_H
#define TT_FORMATS_NPY_H

#include <stdint.h>

#include "base/error.h"

typedef struct {
  char type[8];           /* our name for it: "f32", "i64"; booleans are "u8" */
  uint64_t count, offset; /* the elements, and the byte at which they start */
} tt_npy;

/* On success the file holds all `count` elements, little-endian and in C order. Any fault is TT_BAD_INPUT. */
bool tt_npy_read_header(const char *path, tt_npy *npy, tt_error *err);

#endif
