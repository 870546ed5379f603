/* The supervisor's end of a GPU worker. */
#include "tune/worker_client.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "proc/interrupt.h"

static const double START_PATIENCE = 120, SIGNAL_CHECK = 0.2, EXCLUSIVE_RETRY = 0.2;

tt_exchange tt_exchange_new(tt_request_kind op) {
  tt_exchange exchange = {0};
  tt_struct_init(&tt_request_schema, &exchange.request);
  tt_struct_init(&tt_reply_schema, &exchange.reply);
  exchange.request.op = op;
  return exchange;
}

void tt_exchange_add_cubin(tt_exchange *exchange, const tt_buf *cubin) {
  if (!exchange->request.offsets) exchange->request.offsets = json_array();
  json_array_append_new(exchange->request.offsets, json_integer((json_int_t)exchange->sent.size));
  tt_buf_add(&exchange->sent, cubin->data, cubin->size);
  tt_buf_add(&exchange->sent, (const char[16]){0}, -exchange->sent.size % 16);
}

void tt_exchange_free(tt_exchange *exchange) {
  tt_struct_clear(&tt_request_schema, &exchange->request);
  tt_struct_clear(&tt_reply_schema, &exchange->reply);
  tt_buf_free(&exchange->sent);
  tt_buf_free(&exchange->received);
}

static void stop(tt_worker_client *client) {
  tt_child_stop(&client->worker);
  client->opened = false;
  client->ready = NULL;
}

/* Waits for `socket`, which may be -1, until the deadline or any other event. */
static bool idle(tt_worker_client *client, int socket, double deadline, bool *readable, tt_error *err) {
  deadline = fmin(deadline, tt_now() + SIGNAL_CHECK);
  if (!tt_keep_going(err)) return false;
  if (client->pool) return tt_pool_wait(client->pool, socket, deadline, readable, err);
  *readable = poll(&(struct pollfd){socket, POLLIN, 0}, 1, tt_poll_timeout(deadline)) > 0;
  return true;
}

static bool report_death(tt_worker_client *client, tt_error *err) {
  tt_error_set(err, TT_CRASHED, "the GPU worker %s", tt_child_stop(&client->worker));
  client->unexplained = true;
  client->killed = client->worker.end_signal == SIGKILL;
  return false;
}

static bool receive(tt_worker_client *client, double patience, tt_reply *reply, tt_buf *bytes, tt_error *err) {
  for (double now = tt_now(), deadline = now + patience;;) {
    bool readable = false;
    if (!idle(client, client->worker.socket, deadline, &readable, err)) return false;
    deadline += tt_stall(&now);
    if (!readable && now >= deadline) return tt_fail(err, TT_TIMED_OUT, "the driver did not return in %g s", patience);
    if (!readable) continue;
    tt_frame frame;
    if (!tt_frame_receive(client->worker.socket, &frame, tt_now() + patience, NULL)) return report_death(client, err);
    tt_struct_clear(&tt_reply_schema, reply);
    tt_struct_decode(&tt_reply_schema, frame.json, reply);
    if (bytes && !reply->beat) tt_buf_add(bytes, frame.blob.data, frame.blob.size);
    tt_frame_free(&frame);
    if (!reply->beat) return true;
    deadline = tt_now() + patience;
  }
}

static bool await_reply(tt_worker_client *client, double patience, tt_reply *reply, tt_buf *bytes, tt_error *err) {
  if (!receive(client, patience, reply, bytes, err)) {
    stop(client);
    return false;
  }
  if (reply->cublas && !client->cublas) client->cublas = tt_strdup(reply->cublas);
  if (reply->code <= TT_OK) return true;
  client->driver_error = (int)reply->driver_error;
  client->unexplained = reply->driver_error == TT_CUDA_ERROR_UNKNOWN;
  if (reply->ruined) stop(client);
  return tt_fail(err, (tt_code)reply->code, "%s", reply->message);
}

static bool spawn(tt_worker_client *client, tt_reply *hello, tt_error *err) {
  return tt_child_start(&client->worker, "worker", err) && await_reply(client, START_PATIENCE, hello, NULL, err);
}

/* The file is shared by all users. Without it, the GPU is used unlocked. */
static int open_lock(const char *uuid) {
  char *path = tt_format("/tmp/tiletune-%s.lock", uuid);
  int file = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
  if (file < 0) file = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_CREAT, 0444);
  if (file >= 0) fchmod(file, 0444);
  free(path);
  return file;
}

bool tt_worker_client_open(tt_worker_client *client, uint32_t ordinal, bool wrap, tt_error *err) {
  *client = (tt_worker_client){.lock = -1};
  if (!spawn(client, &client->hello, err)) return false;
  const size_t count = client->hello.devices.count;
  client->ordinal = wrap ? (uint32_t)(ordinal % count) : ordinal;
  if (client->ordinal >= count)
    return tt_fail(err, TT_BAD_INPUT, "there is no GPU %u: the last is %zu", ordinal, count - 1);
  client->device = &client->hello.devices.items[client->ordinal];
  client->lock = open_lock(client->device->uuid);
  return true;
}

void tt_worker_client_close(tt_worker_client *client) {
  stop(client);
  if (client->lock >= 0) close(client->lock);
  tt_struct_clear(&tt_reply_schema, &client->hello);
  free(client->cublas);
  *client = (tt_worker_client){.lock = -1};
}

static bool open_context(tt_worker_client *client, tt_error *err) {
  tt_exchange exchange = tt_exchange_new(TT_REQUEST_OPEN);
  exchange.request.device = client->ordinal;
  client->opened = (client->worker.pid || spawn(client, &exchange.reply, err)) &&
                   tt_worker_client_call(client, &exchange, START_PATIENCE, err);
  tt_exchange_free(&exchange);
  if (!client->opened) stop(client);
  return client->opened;
}

bool tt_worker_client_start(tt_worker_client *client, tt_error *err) {
  for (bool said = false; !client->opened && !open_context(client, err); said = true) {
    if (!client->device->exclusive || client->driver_error != TT_CUDA_ERROR_DEVICE_UNAVAILABLE) return false;
    if (!said) fprintf(stderr, "waiting for GPU %u, which is in exclusive mode and in use\n", client->ordinal);
    client->driver_error = 0;
    bool readable = false;
    if (!idle(client, -1, tt_now() + EXCLUSIVE_RETRY, &readable, err)) return false;
  }
  return true;
}

bool tt_worker_client_lock(tt_worker_client *client, tt_error *err) {
  double complain = tt_now() + 5;
  while (client->lock >= 0 && !client->lock_depth && flock(client->lock, LOCK_EX | LOCK_NB) != 0 &&
         errno == EWOULDBLOCK) {
    bool readable = false;
    if (!idle(client, -1, tt_now() + 1e-3, &readable, err)) return false;
    if (tt_now() < complain) continue;
    fprintf(stderr, "waiting for another tiletune that is using GPU %u\n", client->ordinal);
    complain = INFINITY;
  }
  client->lock_depth++;
  return true;
}

void tt_worker_client_unlock(tt_worker_client *client) {
  if (--client->lock_depth == 0 && client->lock >= 0) flock(client->lock, LOCK_UN);
}

bool tt_worker_client_call(tt_worker_client *client, tt_exchange *exchange, double patience, tt_error *err) {
  client->driver_error = 0;
  client->unexplained = client->killed = false;
  if (!tt_worker_client_lock(client, err)) return false;
  const tt_frame frame = {tt_struct_encode(&tt_request_schema, &exchange->request), exchange->sent};
  const bool sent = client->worker.pid && tt_frame_send(client->worker.socket, &frame, tt_now() + patience, NULL);
  json_decref(frame.json);
  const bool ok =
      sent ? await_reply(client, patience, &exchange->reply, &exchange->received, err) : report_death(client, err);
  if (!sent) stop(client);
  tt_worker_client_unlock(client);
  return ok;
}
