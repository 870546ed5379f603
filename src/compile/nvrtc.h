/* NVRTC, loaded at run time. */
#ifndef TT_COMPILE_NVRTC_H
#define TT_COMPILE_NVRTC_H

#include "proc/frame.h"

typedef struct {
  char version[16];
  char *path;
  char *include_dir; /* the toolkit's headers; NULL if they were not found */
  tt_key identity;   /* of the compiler's build and its headers, wherever they are installed */
} tt_nvrtc;

/* Loads it, once a process. This does not touch the driver. */
const tt_nvrtc *tt_nvrtc_load(tt_error *err);

/* Compiles {text, path, options, names, defines}. The reply has "ok", "log", "symbols" and the cubin; "transient" marks
 * a failure that is not the source's fault. */
void tt_nvrtc_compile(const json_t *request, tt_frame *reply);

/* The compiler process: answers requests until its parent goes. */
bool tt_compiler_main(tt_error *err);

#endif
