/* Frames: a JSON object and a run of bytes, sent whole over a socket or kept in a file. */
#ifndef TT_PROC_FRAME_H
#define TT_PROC_FRAME_H

#include "base/json.h"

typedef struct {
  json_t *json;
  tt_buf blob;
} tt_frame;

void tt_frame_free(tt_frame *frame);

/* With a checksum, so that a torn or damaged frame does not decode. */
void tt_frame_encode(const tt_frame *frame, tt_buf *out);
bool tt_frame_decode(const void *bytes, size_t size, tt_frame *frame);

/* A deadline is a value of tt_now(), or INFINITY. TT_TIMED_OUT past it; TT_CRASHED if the other side is gone. */
bool tt_frame_send(int socket, const tt_frame *frame, double deadline, tt_error *err);
bool tt_frame_receive(int socket, tt_frame *frame, double deadline, tt_error *err);

/* The milliseconds to give poll(). */
int tt_poll_timeout(double deadline);

#endif
