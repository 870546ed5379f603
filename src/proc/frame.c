/* Frames. */
#include "proc/frame.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>

#include "base/clock.h"

#define MAX_PART (UINT64_C(1) << 31U)

typedef struct {
  uint64_t json_size, blob_size, checksum;
} header;

void tt_frame_free(tt_frame *frame) {
  json_decref(frame->json);
  tt_buf_free(&frame->blob);
  frame->json = NULL;
}

void tt_frame_encode(const tt_frame *frame, tt_buf *out) {
  char *text = json_dumps(frame->json, JSON_COMPACT);
  header head = {text ? strlen(text) : 0, frame->blob.size, 0};
  const size_t start = out->size;
  tt_buf_add(out, &head, sizeof head);
  tt_buf_add(out, text, head.json_size);
  tt_buf_add(out, frame->blob.data, head.blob_size);
  head.checksum = tt_hash64(out->data + start + sizeof head, head.json_size + head.blob_size);
  memcpy(out->data + start, &head, sizeof head);
  free(text);
}

static bool plausible(const header *head) { return head->json_size < MAX_PART && head->blob_size < MAX_PART; }

static bool decode_body(const header *head, const char *body, tt_frame *frame) {
  if (tt_hash64(body, head->json_size + head->blob_size) != head->checksum) return false;
  *frame = (tt_frame){json_loadb(body, head->json_size, 0, NULL), {0}};
  if (frame->json) tt_buf_add(&frame->blob, body + head->json_size, head->blob_size);
  return frame->json != NULL;
}

bool tt_frame_decode(const void *bytes, size_t size, tt_frame *frame) {
  header head;
  if (size < sizeof head) return false;
  memcpy(&head, bytes, sizeof head);
  return plausible(&head) && sizeof head + head.json_size + head.blob_size == size &&
         decode_body(&head, (const char *)bytes + sizeof head, frame);
}

int tt_poll_timeout(double deadline) { return (int)fmin(fmax(ceil((deadline - tt_now()) * 1e3), 0), 1e6); }

static bool transfer(int socket, char *bytes, size_t size, bool sending, double deadline, tt_error *err) {
  while (size > 0) {
    const ssize_t done =
        sending ? send(socket, bytes, size, MSG_DONTWAIT | MSG_NOSIGNAL) : recv(socket, bytes, size, MSG_DONTWAIT);
    if (done > 0) {
      bytes += done;
      size -= (size_t)done;
      continue;
    }
    if (done == 0 || (errno != EAGAIN && errno != EINTR)) return tt_fail(err, TT_CRASHED, "the process is gone");
    if (tt_now() >= deadline) return tt_fail(err, TT_TIMED_OUT, "the process does not answer");
    struct pollfd ready = {socket, sending ? POLLOUT : POLLIN, 0};
    poll(&ready, 1, tt_poll_timeout(deadline));
  }
  return true;
}

bool tt_frame_send(int socket, const tt_frame *frame, double deadline, tt_error *err) {
  tt_buf bytes = {0};
  tt_frame_encode(frame, &bytes);
  const bool ok = transfer(socket, bytes.data, bytes.size, true, deadline, err);
  tt_buf_free(&bytes);
  return ok;
}

bool tt_frame_receive(int socket, tt_frame *frame, double deadline, tt_error *err) {
  header head = {0};
  if (!transfer(socket, (char *)&head, sizeof head, false, deadline, err)) return false;
  if (!plausible(&head)) return tt_fail(err, TT_CRASHED, "the process sent a damaged message");
  char *body = tt_alloc(head.json_size + head.blob_size, 1);
  const bool ok = transfer(socket, body, head.json_size + head.blob_size, false, deadline, err) &&
                  (decode_body(&head, body, frame) || tt_fail(err, TT_CRASHED, "the process sent a damaged message"));
  free(body);
  return ok;
}
