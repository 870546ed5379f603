/* Each parser reads its seeds, and reads or properly refuses seeded mutations of them. */
#include <glob.h>

#include "base/file.h"
#include "base/pcg.h"
#include "fuzz/targets.h"
#include "support/support.h"

/* Replaces a few bytes with nothing, a mark that matters to parsers, or another part of the text. */
static void mutate(tt_pcg *rng, tt_buf *text) {
  static const char marks[] = "\"',;\t\n{}[]():.-0 9e\\#\xFF";
  const size_t at = tt_pcg_below(rng, text->size + 1), from = tt_pcg_below(rng, text->size + 1);
  const size_t cut = tt_pcg_below(rng, 4), copied = tt_pcg_below(rng, 24), kind = tt_pcg_below(rng, 8);
  tt_buf out = {0};
  tt_buf_add(&out, text->data, at);
  if (kind < 4) tt_buf_add(&out, &marks[tt_pcg_below(rng, sizeof marks)], 1);
  if (kind == 4 || kind == 5) tt_buf_add(&out, text->data + from, TT_MIN(copied, text->size - from));
  if (kind < 7 && at + cut < text->size) tt_buf_add(&out, text->data + at + cut, text->size - at - cut);
  tt_buf_free(text);
  *text = out;
}

static void try_seed(size_t target, const char *seed, tt_pcg *rng) {
  for (uint32_t round = 0; round <= fuzz_targets[target].mutations; round++) {
    tt_buf text = {0};
    tt_error err = {0};
    ck_assert(tt_file_read(seed, FUZZ_MAX_BYTES, &text, &err));
    for (uint32_t i = 0; round && i <= round % 3; i++) mutate(rng, &text);
    ck_assert(tt_file_write("input", text.data, text.size, false, &err));
    const char *fault = fuzz_targets[target].run("input", &err);
    ck_assert_msg(!fault && (round || !err.code), "%s, round %u: %.900s\nin: %.900s", seed, round,
                  fault ? fault : err.message, text.data);
    tt_buf_free(&text);
  }
}

START_TEST(mutated_seeds_are_read_or_refused) {
  glob_t seeds;
  ck_assert_int_eq(glob(tt_text("%s/tests/fuzz/seeds/%s/*", tt_source_dir(), fuzz_targets[_i].name), 0, NULL, &seeds),
                   0);
  tt_pcg rng = tt_pcg_seed(1, (uint64_t)_i);
  for (size_t i = 0; i < seeds.gl_pathc; i++) try_seed((size_t)_i, seeds.gl_pathv[i], &rng);
  globfree(&seeds);
}
END_TEST

void tt_suite(TCase *tests) {
  tcase_add_loop_test(tests, mutated_seeds_are_read_or_refused, 0, TT_COUNT(fuzz_targets));
}
