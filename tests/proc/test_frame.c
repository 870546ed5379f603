/* Frames. */
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "proc/frame.h"
#include "support/support.h"

static tt_buf encoded(void) {
  tt_frame frame = {tt_parse("{\"op\": \"measure\"}"), {0}};
  tt_buf bytes = {0};
  tt_buf_add(&frame.blob, "a\0b", 3);
  tt_frame_encode(&frame, &bytes);
  tt_buf_free(&frame.blob);
  return bytes;
}

START_TEST(no_cut_or_flipped_frame_decodes) {
  tt_buf bytes = encoded();
  tt_frame frame;
  for (size_t at = 0; at < bytes.size; at++) {
    ck_assert(!tt_frame_decode(bytes.data, at, &frame));
    bytes.data[at] ^= 1;
    ck_assert(!tt_frame_decode(bytes.data, bytes.size, &frame));
    bytes.data[at] ^= 1;
  }
  ck_assert(tt_frame_decode(bytes.data, bytes.size, &frame));
  ck_assert_str_eq(tt_json_text(frame.json, "op", ""), "measure");
  ck_assert_mem_eq(frame.blob.data, "a\0b", 3);
  tt_frame_free(&frame);
  tt_buf_free(&bytes);
}
END_TEST

START_TEST(silence_and_death_are_told_apart) {
  int sockets[2];
  ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets), 0);
  tt_buf bytes = encoded();
  tt_frame frame;
  tt_error err;
  ck_assert_int_eq(write(sockets[1], bytes.data, bytes.size - 1), (ssize_t)bytes.size - 1);
  ck_assert(!tt_frame_receive(sockets[0], &frame, tt_now() + 0.01, &err));
  ck_assert_int_eq(err.code, TT_TIMED_OUT);
  close(sockets[1]);
  ck_assert(!tt_frame_receive(sockets[0], &frame, tt_now() + 100, &err));
  ck_assert_int_eq(err.code, TT_CRASHED);
  ck_assert(!tt_frame_send(sockets[0], &(tt_frame){tt_parse("{}"), {0}}, tt_now() + 100, &err));
  tt_buf_free(&bytes);
}
END_TEST

void tt_suite(TCase *tests) {
  tcase_add_test(tests, no_cut_or_flipped_frame_decodes);
  tcase_add_test(tests, silence_and_death_are_told_apart);
}
