/* Joining stores. */
#include "base/pcg.h"
#include "store/fixture.h"

static const char rows[] = "SELECT group_concat(row, ' ') FROM (SELECT problem || (hash % 1000) AS row FROM "
                           "(SELECT task, stamp, hash FROM results UNION ALL SELECT task, stamp, hash FROM finals) "
                           "JOIN tasks ON id = task ORDER BY problem, stamp, hash)";

/* A rank that was given problems `first` and `first + 1`, and finished `done` of them. */
static void run_rank(const char *path, int first, int done) {
  tt_store *store = open_store(path, TT_STORE_WRITE);
  const tt_task tasks[] = {task_n(first), task_n(first + 1)};
  ck_ok(tt_store_plan_tasks(store, tasks, 2, &err));
  for (int i = 0; i < done; i++) {
    add(store, first + i, 1, 5);
    ck_ok(tt_store_put_blob(store, "cubin", "code", 4, &err));
    ck_ok(tt_store_add_final(store, &tasks[i], tt_parse("{\"best\": {\"config\": {\"tile\": 1}, \"time_ms\": 5}}"),
                             &err));
  }
  tt_store_close(store);
}

START_TEST(merge_lists_what_a_lost_rank_left) {
  run_rank("r0.db", 1, 2);
  run_rank("r1.db", 3, 1);
  tt_sh("touch r2.db");
  tt_ran ran = tt_sh("tiletune merge r*.db --db all.db");
  ck_assert_exit(ran, 0);
  ck_assert_str_eq(ran.out, "merged 3 stores into all.db: 3 new results, 3 new finals\n"
                            "3 of 4 problems are done; run these again:\n"
                            "  job  gpu  problem\n"
                            "  job  GPU  n=4\n");
  ran = tt_sh("touch r1.db-shm; tiletune merge *.db* --db all.db --json --complete");
  ck_assert_exit(ran, 1);
  ck_assert(json_equal(tt_parse(ran.out),
                       tt_parse("{\"merged\": [\"r0.db\", \"r1.db\", \"r2.db\"], \"refused\": [], \"problems\": 4,"
                                "\"added\": {\"problems\": 0, \"results\": 0, \"finals\": 0, \"blobs\": 0},"
                                "\"undone\": [{\"job\": \"job\", \"gpu\": \"GPU\", \"problem\": {\"n\": 4}}]}")));
  run_rank("r1.db", 3, 2);
  ran = tt_sh("tiletune merge r*.db --db all.db --complete");
  ck_assert_exit(ran, 0);
  ck_assert_contains(ran.out, "4 of 4 problems are done\n");
  run_rank("single.db", 1, 2);
  run_rank("single.db", 3, 2);
  ck_assert_str_eq(tt_sh("tiletune table all.db").out, tt_sh("tiletune table single.db").out);
  ck_assert_str_eq(sql("all.db", "SELECT group_concat(key || bytes) FROM blobs"), "cubincode");
}
END_TEST

START_TEST(order_and_repetition_change_nothing) {
  tt_pcg rng = tt_pcg_seed(3, (uint64_t)_i);
  tt_store *parts[3], *whole = open_store(":memory:", TT_STORE_WRITE);
  for (int i = 0; i < 3; i++) parts[i] = open_store(tt_text("%d.db", i), TT_STORE_WRITE);
  for (int step = 0; step < 20; step++) {
    const int key = (int)tt_pcg_below(&rng, 5);
    add(parts[tt_pcg_below(&rng, 3)], 1, key, step);
    add(whole, 1, key, step);
  }
  const char *want = tt_text("%s", summary(whole, 1));
  tt_store *joined[] = {open_store("a.db", TT_STORE_WRITE), open_store("b.db", TT_STORE_WRITE)};
  tt_store_counts added = {0};
  for (int i = 0; i < 3; i++) {
    ck_ok(tt_store_merge(joined[0], parts[i], &added, &err));
    ck_ok(tt_store_merge(parts[0], parts[tt_pcg_below(&rng, 2) + 1], &(tt_store_counts){0}, &err));
    ck_ok(tt_store_merge(joined[1], parts[2 - i], &added, &err));
  }
  ck_assert_int_eq(added.results, 40);
  for (int i = 0; i < 2; i++) ck_assert_str_eq(summary(joined[i], 1), want);
  tt_store *const all[] = {parts[0], parts[1], parts[2], whole, joined[0], joined[1]};
  for (size_t i = 0; i < TT_COUNT(all); i++) tt_store_close(all[i]);
  const char *first = tt_text("%s", sql("a.db", rows));
  ck_assert_str_eq(sql("b.db", rows), first);
}
END_TEST

START_TEST(a_bad_store_adds_nothing_and_stops_no_other) {
  run_rank("r0.db", 1, 2);
  run_rank("r1.db", 3, 2);
  sql("r0.db", "UPDATE finals SET record = record || ' ' WHERE id = 2");
  tt_ran ran = tt_sh("tiletune merge r0.db missing.db r1.db");
  ck_assert_exit(ran, 2);
  ck_assert_contains(ran.err, "r0.db: the store is corrupt");
  ck_assert_contains(ran.err, "missing.db: no such store");
  ck_assert_contains(ran.out, "2 of 2 problems are done");
  ck_assert_uint_eq(count_trials("tiletune.db", 1), 0);
  ran = tt_sh("tiletune merge missing.db --db new.db; ls new.db");
  ck_assert_str_eq(ran.out, "");
}
END_TEST

void tt_suite(TCase *tests) {
  tcase_add_test(tests, merge_lists_what_a_lost_rank_left);
  tcase_add_loop_test(tests, order_and_repetition_change_nothing, 0, 4);
  tcase_add_test(tests, a_bad_store_adds_nothing_and_stops_no_other);
}
