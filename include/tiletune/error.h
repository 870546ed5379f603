/* Errors: a class for programs and a message for people. */
#ifndef TILETUNE_ERROR_H
#define TILETUNE_ERROR_H

typedef enum {
  TT_OK = 0,
  TT_BAD_INPUT = 1,     /* bad usage, or a file or argument that makes no sense */
  TT_FAILED = 2,        /* any other failure */
  TT_NOT_FOUND = 3,     /* no such entry */
  TT_UNAVAILABLE = 4,   /* no driver, GPU or library */
  TT_OUT_OF_MEMORY = 5, /* on the GPU */
  TT_LAUNCH_FAILED = 6, /* the driver refused a call; the context is still usable */
  TT_CRASHED = 7,       /* a kernel faulted; the process cannot use the GPU again */
  TT_TIMED_OUT = 8,     /* a deadline passed; the work may still be running */
  TT_WRONG_RESULT = 9,
  TT_INTERRUPTED = 10
} tt_code;

/* Written only by a call that fails. */
typedef struct {
  tt_code code;
  char message[2048];
} tt_error;

#endif
