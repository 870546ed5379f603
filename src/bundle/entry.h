/* An open bundle, as the files of this folder see it. */
#ifndef TT_BUNDLE_ENTRY_H
#define TT_BUNDLE_ENTRY_H

#include <locale.h>

#include "plan/plan.h"
#include "tiletune/bundle.h"

typedef struct {
  tt_bundle_entry shown; /* first, so that the caller's pointer leads back here */
  const json_t *record;  /* in the bundle's index */
  tt_timing_options *method;
  tt_buffers *buffers;
  tt_plan *plan;
  tt_bundle_buffer *shown_buffers;
  json_t *buffer_numbers; /* name -> index */
  const void **cubins;
} tt_entry;

struct tt_bundle {
  char *bytes;
  json_t *index;
  tt_entry *entries;
  size_t count;
  locale_t c_locale; /* numbers are read and printed in it, whatever the host program has set */
};

static inline const tt_entry *tt_entry_of(const tt_bundle_entry *shown) { return (const tt_entry *)shown; }

/* Loads the driver, and gives the device of the calling thread's context. */
bool tt_current_device(int *device, tt_error *err);

#endif
