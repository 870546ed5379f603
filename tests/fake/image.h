/* A fake cubin, which is a host shared object, loaded into this process. */
#ifndef TT_FAKE_IMAGE_H
#define TT_FAKE_IMAGE_H

#include "calls.h"
#include "include/fake_abi.h"

enum { FAKE_MAX_THREADS = 1024, FAKE_STATIC_SHARED = 48 * 1024 };

typedef struct {
  __fake_entry entry;
  const char *name; /* mangled */
  uint32_t shared_bytes, registers, max_threads;
} fake_symbol;

typedef struct {
  uint8_t *bytes;
  size_t size;
  int file;
  void *library;
  char *base;
  __fake_machine *machine;
  fake_symbol *symbols;
  size_t count, capacity;
} fake_image;

/* NULL if the bytes are not a fake cubin. */
fake_image *fake_image_load(const void *bytes);
void fake_image_free(fake_image *image);
/* A variable by its mangled name, or NULL. */
void *fake_image_variable(const fake_image *image, const char *name, size_t *size);

#endif
