/* The many-tensor copy is exact for any sizes and alignments, and writes nothing else. */
#include "base/pcg.h"
#include "kernels/jobs.h"

static const char CONFIGS[] = "--config block_size=128,vector_bytes=16,loads=2,chunk_kib=4,schedule=table "
                              "--config block_size=128,vector_bytes=16,loads=2,chunk_kib=8,schedule=persistent "
                              "--config block_size=128,vector_bytes=4,loads=4,chunk_kib=4,schedule=search";
enum { RESULTS = 5 }; /* with the two baselines */

/* Empty tensors first, last and in a run; sizes around a vector, a line and a chunk; and random ones. Over 16 x 17
 * tensors, so that misalign=true meets every pair of offsets. */
static void write_sizes(void) {
  const char *text = "0\n0 5\n1\n15\n16\n17\n0\n0\n127\n128\n129\n4095\n4096\n4097\n4223\n4224\n8192\n3 7 1000\n";
  tt_pcg rng = tt_pcg_seed(7, 0);
  for (int i = 0; i < 272; i++) text = tt_text("%s%u\n", text, (unsigned)tt_pcg_below(&rng, i % 8 ? 400 : 9000));
  tt_write("sizes.txt", tt_text("%s0\n", text));
}

START_TEST(any_sizes_and_alignments) {
  tt_use_gpu(_i);
  write_sizes();
  static const char *const settings[] = {"type=u8 --set misalign=true", "type=f32"};
  for (size_t i = 0; i < 2; i++)
    all_right(
        bench_job("foreach_copy", tt_text("--set sizes=sizes.txt --set repeats=1 --set %s %s", settings[i], CONFIGS)),
        RESULTS);
}
END_TEST

START_TEST(shapes_multiply_and_repeat) {
  tt_use_gpu(TT_FAKE_GPU);
  tt_write("sizes.txt", "\xEF\xBB\xBF# shapes\r\n2 3 # six\r\n\r\n 4 5\t\r7");
  const json_t *first = json_array_get(all_right(bench_job("foreach_copy", "--set sizes=sizes.txt"), 3), 0);
  ck_assert_int_eq(tt_json_int(first, "peak_bytes", 0) - tt_json_int(first, "workspace_bytes", 0),
                   INT64_C(2) * 4 * 10 * (6 + 20 + 7));
}
END_TEST

START_TEST(only_empty_tensors) {
  tt_use_gpu(_i);
  tt_write("sizes.txt", "0\n3 0\n");
  const tt_ran ran = bench_job("foreach_copy", "--set sizes=sizes.txt");
  ck_assert_exit(ran, 0);
  ck_assert_str_eq(json_string_value(tt_at(tt_parse(ran.out), "problems.0.results.0.status")), "ok");
}
END_TEST

START_TEST(bad_lists_are_named) {
  tt_use_gpu(TT_FAKE_GPU);
  assert_refused("foreach_copy", "--set sizes=absent.txt", "cannot open the list of sizes 'absent.txt'");
  static const char *const cases[][2] = {{"4\n3 -2\n", "sizes.txt:2: '-2' is not a size"},
                                         {"\n\n1,000\n", "sizes.txt:3: '1,000' is not a size"},
                                         {"4294967296 4294967296\n", "sizes.txt:1: the shape is too large"},
                                         {"# none\n", "sizes.txt lists no shapes"}};
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    tt_write("sizes.txt", cases[i][0]);
    assert_refused("foreach_copy", "--set sizes=sizes.txt", cases[i][1]);
  }
  assert_refused("foreach_copy", "--set repeats=0", "repeats must be a whole number from 1");
}
END_TEST

void tt_suite(TCase *tests) {
  tt_add_gpu_test(tests, any_sizes_and_alignments);
  tt_add_gpu_test(tests, only_empty_tensors);
  tt_add_fake_test(tests, shapes_multiply_and_repeat);
  tt_add_fake_test(tests, bad_lists_are_named);
}
