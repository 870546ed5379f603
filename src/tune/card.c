/* The supervisor's end of a GPU worker. */
#include "tune/card.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "proc/interrupt.h"

static const double START_PATIENCE = 120, SIGNAL_CHECK = 0.2;

static void stop(tt_card *card) {
  tt_child_stop(&card->worker);
  card->opened = false;
  card->ready = NULL;
}

/* Waits for `socket`, which may be -1, until the deadline or any other event. */
static bool idle(tt_card *card, int socket, double deadline, bool *readable, tt_error *err) {
  deadline = fmin(deadline, tt_now() + SIGNAL_CHECK);
  if (!tt_keep_going(err)) return false;
  if (card->pool) return tt_pool_wait(card->pool, socket, deadline, readable, err);
  *readable = poll(&(struct pollfd){socket, POLLIN, 0}, 1, tt_poll_timeout(deadline)) > 0;
  return true;
}

static bool vanish(tt_card *card, tt_error *err) {
  card->vanished = true;
  return tt_fail(err, TT_CRASHED, "the GPU worker %s", tt_child_stop(&card->worker));
}

static bool receive(tt_card *card, double patience, tt_frame *reply, tt_error *err) {
  for (double now = tt_now(), deadline = now + patience;;) {
    bool readable = false;
    if (!idle(card, card->worker.socket, deadline, &readable, err)) return false;
    deadline += tt_stall(&now);
    if (!readable && now >= deadline) return tt_fail(err, TT_TIMED_OUT, "the driver did not return in %g s", patience);
    if (!readable) continue;
    if (!tt_frame_receive(card->worker.socket, reply, tt_now() + patience, NULL)) return vanish(card, err);
    if (!tt_json_flag(reply->json, "beat")) return true;
    tt_frame_free(reply);
    deadline = tt_now() + patience;
  }
}

static bool await_reply(tt_card *card, double patience, tt_frame *reply, tt_error *err) {
  if (!receive(card, patience, reply, err)) {
    stop(card);
    return false;
  }
  const char *cublas = tt_json_text(reply->json, "cublas", NULL);
  if (cublas && !card->cublas) card->cublas = tt_strdup(cublas);
  json_object_del(reply->json, "cublas");
  const tt_code code = (tt_code)tt_json_int(reply->json, "code", TT_OK);
  if (code == TT_OK) return true;
  tt_error_set(err, code, "%s", tt_json_text(reply->json, "message", ""));
  if (tt_json_flag(reply->json, "ruined")) stop(card);
  tt_frame_free(reply);
  return false;
}

static json_t *spawn(tt_card *card, tt_error *err) {
  tt_frame hello = {0};
  if (!tt_child_start(&card->worker, "worker", err) || !await_reply(card, START_PATIENCE, &hello, err)) return NULL;
  tt_buf_free(&hello.blob);
  return hello.json;
}

json_t *tt_probe_gpus(tt_error *err) {
  tt_card card = {0};
  json_t *hello = spawn(&card, err);
  stop(&card);
  return hello;
}

/* The file is shared by all users. Without it, the card is used unlocked. */
static int open_lock(const char *uuid) {
  char *path = tt_format("/tmp/tiletune-%s.lock", uuid);
  int file = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
  if (file < 0) file = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_CREAT, 0444);
  if (file >= 0) fchmod(file, 0444);
  free(path);
  return file;
}

bool tt_card_open(tt_card *card, uint32_t ordinal, bool wrap, tt_error *err) {
  *card = (tt_card){.lock = -1};
  card->hello = spawn(card, err);
  if (!card->hello) return false;
  const json_t *devices = json_object_get(card->hello, "devices");
  card->ordinal = wrap ? ordinal % (uint32_t)json_array_size(devices) : ordinal;
  card->device = json_array_get(devices, card->ordinal);
  if (!card->device)
    return tt_fail(err, TT_BAD_INPUT, "there is no GPU %u: the last is %zu", ordinal, json_array_size(devices) - 1);
  card->lock = open_lock(tt_json_text(card->device, "uuid", ""));
  return true;
}

void tt_card_close(tt_card *card) {
  stop(card);
  if (card->lock >= 0) close(card->lock);
  json_decref(card->hello);
  free(card->cublas);
  *card = (tt_card){.lock = -1};
}

bool tt_card_start(tt_card *card, tt_error *err) {
  if (card->opened) return true;
  if (!card->worker.pid) {
    json_t *hello = spawn(card, err);
    if (!hello) return false;
    json_decref(hello);
  }
  tt_frame request = {json_pack("{s:s, s:i}", "op", "open", "device", (int)card->ordinal), {0}}, reply = {0};
  card->opened = tt_card_call(card, &request, START_PATIENCE, &reply, err);
  tt_frame_free(&reply);
  if (!card->opened) stop(card);
  return card->opened;
}

bool tt_card_lock(tt_card *card, tt_error *err) {
  double complain = tt_now() + 5;
  while (card->lock >= 0 && !card->lock_depth && flock(card->lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    bool readable = false;
    if (!idle(card, -1, tt_now() + 1e-3, &readable, err)) return false;
    if (tt_now() < complain) continue;
    fprintf(stderr, "waiting for another tiletune that is using GPU %u\n", card->ordinal);
    complain = INFINITY;
  }
  card->lock_depth++;
  return true;
}

void tt_card_unlock(tt_card *card) {
  if (--card->lock_depth == 0 && card->lock >= 0) flock(card->lock, LOCK_UN);
}

bool tt_card_call(tt_card *card, tt_frame *request, double patience, tt_frame *reply, tt_error *err) {
  *reply = (tt_frame){0};
  card->vanished = false;
  const bool locked = tt_card_lock(card, err);
  const bool sent =
      locked && card->worker.pid && tt_frame_send(card->worker.socket, request, tt_now() + patience, NULL);
  tt_frame_free(request);
  if (!locked) return false;
  const bool ok = sent ? await_reply(card, patience, reply, err) : vanish(card, err);
  if (!sent) stop(card);
  tt_card_unlock(card);
  return ok;
}
