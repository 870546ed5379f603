/* The tiled loss against a computation in doubles and against its own reference; its memory limit; its settings. */
#include <math.h>
#include <stdio.h>

#include "base/pcg.h"
#include "kernels/jobs.h"

/* A row is longer than a span of floats, and nothing is a multiple of 8. */
enum { TOKENS = 19, HIDDEN = 5, VOCAB = 301 };

typedef struct {
  double states[TOKENS * HIDDEN], weight[VOCAB * HIDDEN], targets[TOKENS];
  double losses[TOKENS], loss, grad_states[TOKENS * HIDDEN], grad_weight[VOCAB * HIDDEN];
} example;

#define TILING(tokens, vocab, recompute)                                                                               \
  " --config block_size=128,loads=2,tile_factor=" #tokens ",vocab_factor=" #vocab ",recompute=" #recompute

/* Few distinct values, so that the inputs and logits are exact even in bf16. */
static void draw(example *e, double reach) {
  tt_pcg rng = tt_pcg_seed(3, 0);
  for (int i = 0; i < TOKENS * HIDDEN; i++) e->states[i] = (double)tt_pcg_below(&rng, 5) / 2 - 1;
  for (int i = 0; i < VOCAB * HIDDEN; i++) e->weight[i] = reach * ((double)tt_pcg_below(&rng, 9) / 4 - 1);
  for (int t = 0; t < TOKENS; t++) e->targets[t] = (double)tt_pcg_below(&rng, VOCAB);
  e->targets[1] = 0;
  e->targets[2] = VOCAB - 1;
}

static void solve_token(example *e, int t) {
  double logits[VOCAB] = {0}, sum = 0;
  for (int v = 0; v < VOCAB; v++) {
    for (int h = 0; h < HIDDEN; h++) logits[v] += e->states[t * HIDDEN + h] * e->weight[v * HIDDEN + h];
    sum += exp(logits[v]);
  }
  const int target = (int)e->targets[t];
  e->losses[t] = log(sum) - logits[target];
  e->loss += e->losses[t] / TOKENS;
  for (int v = 0; v < VOCAB; v++) {
    const double gradient = (exp(logits[v]) / sum - (v == target)) / TOKENS;
    for (int h = 0; h < HIDDEN; h++) {
      e->grad_states[t * HIDDEN + h] += gradient * e->weight[v * HIDDEN + h];
      e->grad_weight[v * HIDDEN + h] += gradient * e->states[t * HIDDEN + h];
    }
  }
}

/* `type` is NumPy's: "f4", "i8", or "u2" for the bits of bf16. */
static void save(const char *name, const char *type, const double *values, int count) {
  FILE *file = fopen(tt_text("%s.npy", name), "wb");
  ck_assert_ptr_nonnull(file);
  fwrite("\x93NUMPY\1\0\166\0", 1, 10, file);
  fprintf(file, "%-117s\n", tt_text("{'descr': '<%s', 'fortran_order': False, 'shape': (%d,)}", type, count));
  for (int i = 0; i < count; i++) {
    const float single = (float)values[i];
    uint32_t bits = 0;
    memcpy(&bits, &single, sizeof bits);
    const uint64_t word = type[0] == 'i' ? (uint64_t)values[i] : type[0] == 'u' ? (bits + 0x8000U) >> 16U : bits;
    fwrite(&word, (size_t)(type[1] - '0'), 1, file);
  }
  ck_assert_int_eq(fclose(file), 0);
}

static void solve_and_save(example *e, const char *type) {
  for (int t = 0; t < TOKENS; t++) solve_token(e, t);
  save("states", type, e->states, TOKENS * HIDDEN);
  save("weight", type, e->weight, VOCAB * HIDDEN);
  save("targets", "i8", e->targets, TOKENS);
  save("losses", "f4", e->losses, TOKENS);
  save("loss", "f4", &e->loss, 1);
  save("grad_states", type, e->grad_states, TOKENS * HIDDEN);
  save("grad_weight", type, e->grad_weight, VOCAB * HIDDEN);
}

static tt_ran bench_loss(const char *flags) {
  return bench_job("tiled_loss",
                   tt_text("--set tokens=%d --set hidden=%d --set vocab=%d %s", TOKENS, HIDDEN, VOCAB, flags));
}

START_TEST(floats_match_doubles_where_exp_would_overflow) {
  tt_use_gpu(_i);
  example e = {0};
  draw(&e, 32);
  solve_and_save(&e, "f4");
  all_right(bench_loss("--set type=f32 --set data=." TILING(2, 1, false) TILING(4, 4, false) TILING(2, 8, true)), 4);

  e.grad_weight[7] += 0.01;
  save("grad_weight", "f4", e.grad_weight, VOCAB * HIDDEN);
  ck_assert_contains(bench_loss("--set type=f32 --set data=." TILING(2, 1, false)).out, "'grad_weight' is wrong in 1 ");
}
END_TEST

/* The first and last tokens, in different pieces, have one target and large opposite states; a third adds a little. */
START_TEST(terms_that_cancel_across_pieces_survive) {
  tt_use_gpu(_i);
  example e = {0};
  draw(&e, 0);
  e.targets[0] = e.targets[3] = e.targets[TOKENS - 1] = 100;
  e.states[0] = 64;
  e.states[(size_t)3 * HIDDEN] = 0.15625;
  e.states[(size_t)(TOKENS - 1) * HIDDEN] = -64;
  for (int t = 4; t < TOKENS - 1; t++) e.states[(size_t)t * HIDDEN] = 0;
  solve_and_save(&e, "u2");
  all_right(bench_loss("--set data=." TILING(2, 1, false) TILING(4, 4, false) TILING(2, 2, true)), 4);
}
END_TEST

START_TEST(every_schedule_matches_the_reference) {
  tt_use_gpu(_i);
  all_right(bench_loss("--set type=f16" TILING(2, 4, false) TILING(1, 2, true) TILING(4, 1, true)), 4);
  all_right(bench_loss("--set type=f16 --set roundings=1" TILING(4, 2, false)), 2);
  all_right(bench_loss("--set type=f16 --set backward=false" TILING(2, 4, false)), 2);
}
END_TEST

START_TEST(the_winner_fits_max_memory) {
  tt_use_gpu(TT_FAKE_GPU);
  const char *shape = "--set tokens=32 --set hidden=2 --set vocab=1024 --set type=f32 --set backward=false";
  const json_t *results = all_right(bench_job("tiled_loss", tt_text("%s" TILING(2, 1, false), shape)), 2);
  const int64_t halved = tt_json_int(json_array_get(results, 0), "peak_bytes", 0);
  const int64_t saved = tt_json_int(json_array_get(results, 1), "peak_bytes", 0) - halved;
  ck_assert_int_ge(saved, INT64_C(16) * 1024 * 4 - 1024);

  const tt_ran ran = tt_sh("tiletune tune '%s/scripts/tiled_loss.lua' %s --set per_axis=false --set max_memory=%lld "
                           "--budget 3 --repeats 1 --warmup 0 --finals 1ms --json --quiet",
                           tt_source_dir(), shape, (long long)halved - 40000);
  ck_assert_exit(ran, 0);
  const json_t *best = tt_at(tt_parse(ran.out), "problems.0.best");
  ck_assert_int_le(tt_json_int(best, "peak_bytes", INT64_MAX), halved - 40000);
  ck_assert_int_gt(json_integer_value(tt_at(best, "config.tile_factor")), 2);
  ck_assert_ptr_null(tt_at(best, "config.vocab_factor"));
}
END_TEST

START_TEST(a_fixed_factor_leaves_the_kernels_to_tune) {
  const tt_ran ran = tt_sh("tiletune space '%s/scripts/tiled_loss.lua' --set tile_factor=16 --set tokens=64 "
                           "--set hidden=8 --set vocab=64 --json",
                           tt_source_dir());
  ck_assert_exit(ran, 0);
  ck_assert_int_eq(tt_json_int(tt_parse(ran.out), "valid", 0), 18);
}
END_TEST

START_TEST(bad_settings_are_named) {
  tt_use_gpu(TT_FAKE_GPU);
  assert_refused("tiled_loss", "--set max_memory=lots", "max_memory must be a size");
  assert_refused("tiled_loss", "--set max_memory=-1GB", "max_memory must be a size");
  assert_refused("tiled_loss", "--set tile_factor=0", "tile_factor must be a whole number");
  assert_refused("tiled_loss", "--set type=f64", "type must be bf16, f16 or f32");
  assert_refused("tiled_loss", "--set vocab=0", "vocab must be a whole number");
  assert_refused("tiled_loss", "--set backward=maybe", "backward must be true or false");
}
END_TEST

void tt_suite(TCase *tests) {
  tt_add_gpu_test(tests, floats_match_doubles_where_exp_would_overflow);
  tt_add_gpu_test(tests, terms_that_cancel_across_pieces_survive);
  tt_add_gpu_test(tests, every_schedule_matches_the_reference);
  tt_add_fake_test(tests, the_winner_fits_max_memory);
  tcase_add_test(tests, a_fixed_factor_leaves_the_kernels_to_tune);
  tt_add_fake_test(tests, bad_settings_are_named);
}
