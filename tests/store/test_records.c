/* Writing records, and reading them back. */
#include "store/fixture.h"

START_TEST(the_newest_result_of_each_key_counts) {
  tt_store *store = open_store("new/folder/s.db", TT_STORE_WRITE);
  add(store, 1, 1, 5);
  add(store, 1, 2, 6);
  add(store, 2, 1, 9);
  add(store, 1, 1, 7);
  tt_store_close(store);
  store = open_store("new/folder/s.db", TT_STORE_READ);
  ck_assert_str_eq(summary(store, 1), "k2=6 k1=7 ");
  ck_assert_str_eq(summary(store, 2), "k1=9 ");
  ck_assert_str_eq(summary(store, 3), "");

  const tt_task task = task_n(1);
  json_t *found = NULL;
  ck_ok(tt_store_find_result(store, &task, "k1", &found, &err));
  ck_assert_double_eq(tt_json_real(found, "time_ms", 0), 7);
  json_decref(found);
  ck_ok(tt_store_find_result(store, &task, "k3", &found, &err));
  ck_assert_ptr_null(found);

  float *samples = NULL;
  size_t count = 0;
  ck_ok(tt_store_find_samples(store, &task, "k1", &samples, &count, &err));
  ck_assert(count == 2 && samples[0] == 7 && samples[1] == 0.5F);
  free(samples);
  ck_assert(!try_add(store, &task, 4, 1));
  tt_store_close(store);
  ck_assert_uint_eq(count_trials("new/folder/s.db", 1), 3);
  ck_assert_str_eq(tt_sh("ls new/folder").out, "s.db\n");
}
END_TEST

START_TEST(a_later_write_wins_over_a_clock_that_ran_ahead) {
  tt_store *store = open_store("s.db", TT_STORE_WRITE);
  add(store, 1, 1, 5);
  sql("s.db", "UPDATE results SET stamp = stamp + 86400000000");
  add(store, 1, 1, 6);
  ck_assert_str_eq(summary(store, 1), "k1=6 ");
  tt_store_close(store);
}
END_TEST

START_TEST(finals_and_tasks_are_listed) {
  tt_store *store = open_store(":memory:", TT_STORE_WRITE);
  const tt_task tasks[] = {
      {"job", "GPU", tt_parse("{\"m\": 1, \"n\": 0.1}")}, task_n(2), {"other'); DROP TABLE tasks;--\xff", "B", NULL}};
  const tt_task reordered = {"job", "GPU", tt_parse("{\"n\": 0.1, \"m\": 1}")};
  for (int round = 0; round < 2; round++) ck_ok(tt_store_plan_tasks(store, tasks, 3, &err));
  ck_ok(tt_store_add_final(store, &tasks[0], tt_parse("{\"rounds\": 1}"), &err));
  ck_ok(tt_store_add_final(store, &reordered, tt_parse("{\"rounds\": 2}"), &err));
  ck_ok(tt_store_add_final(store, &tasks[2], tt_parse("{\"rounds\": 3}"), &err));

  json_t *seen = json_array();
  ck_ok(tt_store_each_final(store, "job", NULL, tt_store_collect, seen, &err));
  ck_assert(json_equal(
      seen, tt_parse("[{\"rounds\": 2, \"job\": \"job\", \"gpu\": \"GPU\", \"problem\": {\"m\": 1, \"n\": 0.1}}]")));
  json_array_clear(seen);
  ck_ok(tt_store_each_final(store, NULL, "B", tt_store_collect, seen, &err));
  ck_assert_str_eq(json_string_value(tt_at(seen, "0.job")), "other'); DROP TABLE tasks;--?");
  json_array_clear(seen);
  ck_ok(tt_store_each_task(store, NULL, NULL, tt_store_collect, seen, &err));
  ck_assert_uint_eq(json_array_size(seen), 3);
  ck_assert(json_is_true(tt_at(seen, "0.done")) && json_is_false(tt_at(seen, "1.done")));
  json_decref(seen);
  tt_store_close(store);
  ck_assert_str_eq(tt_sh("ls | grep memory").out, "");
}
END_TEST

START_TEST(a_blob_keeps_its_first_content) {
  tt_store *store = open_store("file:odd?name#%41 é.db", TT_STORE_WRITE);
  ck_ok(tt_store_put_blob(store, "a", "x\0y", 3, &err));
  ck_ok(tt_store_put_blob(store, "a", "other", 5, &err));
  ck_ok(tt_store_put_blob(store, "empty", NULL, 0, &err));
  tt_buf got = {0};
  ck_ok(tt_store_get_blob(store, "a", &got, &err) && tt_store_get_blob(store, "empty", &got, &err));
  ck_assert(got.size == 3 && memcmp(got.data, "x\0y", 3) == 0);
  ck_assert(!tt_store_get_blob(store, "b", &got, &err));
  ck_assert_int_eq(err.code, TT_NOT_FOUND);
  tt_buf_free(&got);
  tt_store_close(store);
  ck_assert_exit(tt_sh("test -f 'file:odd?name#%%41 é.db'"), 0);
}
END_TEST

START_TEST(whatever_is_written_can_be_read) {
  tt_store *store = open_store(":memory:", TT_STORE_WRITE);
  const tt_task task = task_n(1);
  json_t *result = json_pack("{s:s, s:s#}", "key", "k", "message", "a\0b\\u0000", 9), *found = NULL;
  ck_ok(tt_store_add_result(store, &task, result, NULL, 0, &err));
  ck_ok(tt_store_find_result(store, &task, "k", &found, &err));
  ck_assert_str_eq(tt_json_text(found, "message", ""), "a b\\u0000");
  json_decref(found);
  json_object_set_new(result, "message", json_string_nocheck("\xff"));
  ck_assert(!tt_store_add_result(store, &task, result, NULL, 0, &err));
  ck_assert_contains(err.message, "UTF-8");
  json_decref(result);
  for (int i = 0; i < 3; i++)
    ck_ok(tt_store_add_result(
        store, &task,
        tt_parse(i ? "{\"config\": {\"a\": 1}, \"time_ms\": 1}" : "{\"baseline\": \"b\", \"time_ms\": 2}"), NULL, 0,
        &err));
  ck_assert_str_eq(summary(store, 1), "k=0 =2 =1 ");
  tt_store_close(store);
}
END_TEST

START_TEST(a_batch_is_all_or_nothing) {
  tt_store *store = open_store("s.db", TT_STORE_WRITE);
  const tt_task task = task_n(1);
  ck_ok(tt_store_begin(store, &err));
  add(store, 1, 1, 1);
  ck_assert(!tt_store_add_final(store, &task, tt_parse("[]"), &err));
  ck_assert(!tt_store_end(store, true, &err));
  ck_assert_str_eq(summary(store, 1), "");
  ck_ok(tt_store_begin(store, &err));
  add(store, 1, 2, 2);
  ck_assert_str_eq(summary(store, 1), "k2=2 ");
  ck_assert_uint_eq(count_trials("s.db", 1), 0);
  ck_ok(tt_store_end(store, true, &err));
  ck_assert_uint_eq(count_trials("s.db", 1), 1);
  tt_store_close(store);
}
END_TEST

/* Another connection commits in between, which would fail a writer that still held an old snapshot. */
static bool write_with_both(void *user, const json_t *record, tt_error *error) {
  (void)record, (void)error;
  tt_store **stores = user;
  const tt_task task = task_n(1);
  return try_add(stores[1], &task, -1, 1) && try_add(stores[0], &task, -2, 1);
}

START_TEST(a_visitor_may_write) {
  tt_store *stores[] = {open_store("s.db", TT_STORE_WRITE), open_store("s.db", TT_STORE_WRITE)};
  for (int key = 0; key < 300; key++) add(stores[0], 1, key, 1);
  const tt_task task = task_n(1);
  ck_ok(tt_store_each_result(stores[0], &task, write_with_both, stores, &err));
  ck_assert_uint_eq(count_trials("s.db", 1), 900);
  tt_store_close(stores[0]);
  tt_store_close(stores[1]);
}
END_TEST

void tt_suite(TCase *tests) {
  tcase_add_test(tests, the_newest_result_of_each_key_counts);
  tcase_add_test(tests, a_later_write_wins_over_a_clock_that_ran_ahead);
  tcase_add_test(tests, finals_and_tasks_are_listed);
  tcase_add_test(tests, a_blob_keeps_its_first_content);
  tcase_add_test(tests, whatever_is_written_can_be_read);
  tcase_add_test(tests, a_batch_is_all_or_nothing);
  tcase_add_test(tests, a_visitor_may_write);
}
