/* Tracing jobs with symbolic sizes, with no GPU. Each trace must give the plan that is recorded plainly, at every size.
 */
#include "range/cover.h"
#include "script/job.h"
#include "support/support.h"

#include <string.h>

static tt_error err;
#define must(call) ck_assert_msg(call, "%s", err.message)

static const tt_device *hopper(void) {
  static tt_device device;
  tt_struct_decode(
      &tt_device_schema,
      tt_parse(
          "{\"name\": \"H100\", \"arch\": \"sm_90a\", \"cc\": 90, \"sm_count\": 132, \"shared_per_block\": 232448,"
          "\"shared_per_sm\": 233472, \"threads_per_sm\": 2048, \"l2_bytes\": 52428800, \"memory_bytes\": 85899345920,"
          "\"registers_per_sm\": 65536, \"threads_per_block\": 1024, \"warp_size\": 32}"),
      &device);
  return &device;
}

static tt_tracer load(const char *path, const char *set) {
  tt_job *job = tt_job_load(path, tt_parse(tt_text("{\"set\": {%s}}", set)), &err);
  must(job);
  return (tt_tracer){job, 0, hopper(), &job->info.ranges.items[0].keys};
}

/* Compares at every `stride`-th size, after the survey. */
static tt_cover cover_of(const tt_tracer *tracer, json_t *config, int64_t stride) {
  tt_cover cover = {.config = json_incref(config)};
  const tt_box box = tt_box_of(tracer->keys);
  must(tt_cover_survey(&cover, tracer, &box, &err));
  for (tt_size size = box.low; size.at[0] <= box.high.at[0]; size.at[0] += stride)
    must(tt_cover_compare(&cover, tracer, size, &err));
  return cover;
}

/* `body` is from line 5 of job.lua. It has m, from 1 to 100, and k(...), which launches with those arguments. */
static const char *outcome_of(const char *body, const char *more) {
  tt_write(
      "job.lua",
      tt_text("local tt = require 'tiletune'\n"
              "return tt.job { code = '', problems = { { m = 1 } }, params = { v = { 4 } }, %s\n"
              "  buffers = function(p) return { x = tt.input('f32', 16 * p.m), w = tt.input('f32', 64) } end, run = "
              "function(gpu, c, p, b)\n"
              "    local m = p.m; local function k(...) gpu:launch { 'k', grid = 1, block = 1, args = { ... } } end\n"
              "%s\nend }\n",
              more, body));
  const tt_tracer tracer = load("job.lua", "\"m\": \"1:100\"");
  tt_cover cover = cover_of(&tracer, tt_parse("{\"v\": 4}"), 3);
  uint32_t plans = 0;
  const char *obstacle = NULL;
  for (uint32_t i = 0; i < cover.count; i++) {
    plans += !tt_path_refusal(cover.paths[i]);
    if (cover.paths[i]->trace.obstacle) obstacle = cover.paths[i]->trace.obstacle;
  }
  const char *text = cover.fault || obstacle ? tt_text("%s", cover.fault ? cover.fault : obstacle)
                                             : tt_text("%u of %u", plans, cover.count);
  tt_cover_clear(&cover);
  tracer.job->close(tracer.job);
  return text;
}

START_TEST(ordinary_lua_is_followed_and_the_rest_is_named_by_its_line) {
  static const char *const cases[][3] = {
      {"1 of 1",
       "k(tt.i32(tt.cdiv(m, 7)), tt.u8(m % 5), tt.i64(-m // 3), tt.i16(math.min(m, 40, 99)), tt.u64(m << 33 | 1))"},
      {"1 of 1", "k(tt.f32(1 / m), tt.f16(math.sqrt(m)), tt.f64(m), tt.i32(math.ceil(m / 8)), tt.i32(math.abs(50 - "
                 "m)), tt.i32(m * 2.0))"},
      {"1 of 1", "k(tt.struct { tt.u8(1), { 'at', b.x:at(m) }, tt.int2(m, 2), tt.pointers { b.w, b.x:at(m - 1) } }, "
                 "gpu:data('i16', { 7, m }))"},
      {"1 of 1",
       "k(tt.tensor_map { b.x, dims = { 16, m }, strides = { 64 }, box = { 16, math.min(m, 8) } }, b.x:at(b.x.count))"},
      {"1 of 1", "local s = gpu:scratch('f32', m); gpu:fill(s:as 'i32', m); gpu:copy { s, b.x, count = m }\n"
                 "gpu:gemm { m = m, n = 1, k = 16, a = b.x, b = b.w, c = s }"},
      {"1 of 1",
       "local unused = math.log(m) + m ^ 2; assert(type(m) == 'number' and math.type(m) == 'integer' and m > 0); k()"},
      {"1 of 1", "k(tt.i32(#'a == b[' .. '' == 7 and 1 or 2), tt.i32(#[==[ ]] ~= ]==])) --[[ for i = ]] -- m == ["},
      {"2 of 2", "k(tt.i32(m == 77 and 1 or 0))"},
      {"2 of 2", "k(tt.bool(m < 5 == true), tt.bool(not (m ~= m)))"},
      {"3 of 3", "k(tt.i32(({ [0] = 5, 6, 7 })[m % 3]))"},
      {"4 of 4", "for i = 1, tt.cdiv(m, 25) do k(tt.i32(m - i)) end"},
      {"4 of 4", "local left = m; repeat k(tt.i32(left)); left = left // 4 until left == 0"},
      {"2 of 2", "gpu:launch { 'k', grid = m, block = 1, defines = { EVEN = m % 2 == 0, PARTS = 1 } }"},
      {"1 of 2", "if m % 8 ~= 0 then gpu:skip('no tail of ' .. m) end; k()"},
      {"1 of 2", "k()", "constraints = { function(v, m) return m % v == 0 end },"},
      {"1 of 1", "k()", "shortlist = true, params = function(p) return { v = { p.m } } end,"},
      {"1 of 2", "k()", "params = function(p) return { v = p.m > 9 and { 4 } or { 2 } } end,"},
      {"1 of 1", "local s = gpu:scratch('f32', 64); gpu:untimed(function() gpu:copy { s, b.w } end); k(s, tt.i32(m))"},
      {"job.lua:6: text needs an exact number", "k()\nk(tt.i32(#('%d'):format(m)))"},
      {"job.lua:5: math.log needs an exact number", "k(tt.f32(math.log(m)))"},
      {"job.lua:5: a loop's limit needs an exact number", "for _ = 1, m do k() end"},
      {"job.lua:5: 'alpha' needs an exact number",
       "gpu:gemm { m = 1, n = 1, k = 1, a = b.x, b = b.w, c = b.w, alpha = m }"},
      {"job.lua:5: this depends on the sizes in a way that tracing cannot follow",
       "gpu:fill(b.w, not getmetatable(m) and m == 10 and 1 or 0)"},
      {"job.lua:5: a raw access or comparison needs an exact number", "gpu:fill(b.w, rawequal(m, 11) and 1 or 0)"},
      {"2 of 2", "k(tt.i32(rawget({ [0] = 5, 6 }, m % 2)))"},
      {"job.lua:5: this runs once for all sizes, but the buffer 'x'",
       "gpu:untimed(function() gpu:copy { b.w, b.x, count = 1 } end); k()"},
      {"job.lua:5: this runs once for all sizes, but depends on them",
       "gpu:untimed(function() gpu:fill(b.w, 0, m // 2) end); k()"},
      {"job.lua:5: an autotuned algorithm",
       "gpu:gemm { m = m, n = 1, k = 1, a = b.x, b = b.w, c = b.x, algo = 'autotune' }"},
      {"overflows 64 bits", "k(tt.i64(m * math.maxinteger))"}};
  for (size_t i = 0; i < TT_COUNT(cases); i++) {
    const char *outcome = outcome_of(cases[i][1], cases[i][2] ? cases[i][2] : "");
    ck_assert_msg(strstr(outcome, cases[i][0]), "%s\ngives: %s", cases[i][1], outcome);
  }
}
END_TEST

static const char *random_expression(tt_pcg *rng, uint32_t depth) {
  static const char *const leaves[] = {"m", "m", "m", "0", "1", "3", "16", "-5", "64"};
  static const char *const forms[] = {"(%s + %s)",
                                      "(%s - %s)",
                                      "(%s * %s %% 1000)",
                                      "(%s // (%s | 1))",
                                      "(%s %% (%s | 1))",
                                      "(%s // 8 * 8 + %s)",
                                      "math.min(%s, %s)",
                                      "math.max(%s, %s)",
                                      "(%s & %s)",
                                      "(%s ~ ~%s)",
                                      "(%s %% 512 << %s %% 5 - 2)",
                                      "(%s * 6 // 3 - -%s)",
                                      "math.floor(%s / 3 + %s * 0.25)",
                                      "math.ceil(%s / (%s | 1))",
                                      "(%s * 4 %% 2 + %s %% 200)"};
  if (!depth || tt_pcg_below(rng, 6) == 0) return tt_text("(%s)", leaves[tt_pcg_below(rng, TT_COUNT(leaves))]);
  const char *a = random_expression(rng, depth - 1), *b = random_expression(rng, depth - 1),
             *form = forms[tt_pcg_below(rng, TT_COUNT(forms))];
  return tt_text(form, a, b);
}

/* The tracer's simplifications and bounds, and the library's evaluator, against Lua's own arithmetic. */
START_TEST(random_arithmetic_evaluates_as_lua_does) {
  tt_pcg rng = tt_pcg_seed(1, 0);
  for (uint32_t round = 0; round < 12; round++) {
    const char *body = tt_text("k(tt.bool(%s < %s), tt.bool(%s == %s)", random_expression(&rng, 2),
                               random_expression(&rng, 2), random_expression(&rng, 2), random_expression(&rng, 1));
    for (uint32_t i = 0; i < 25; i++) body = tt_text("%s, tt.i64(%s)", body, random_expression(&rng, 4));
    const char *outcome = outcome_of(tt_text("%s)", body), "");
    ck_assert_msg(strstr(outcome, " of ") == outcome + 1, "%s\nin: %.3000s", outcome, body);
  }
}
END_TEST

START_TEST(the_evaluator_stops_at_what_has_no_value) {
  static const char *const faults[] = {"[1, 0, [\"div\", 0, 1]]",
                                       "[1, 0, [\"mod\", 0, 1]]",
                                       "[-9223372036854775808, -1, [\"div\", 0, 1]]",
                                       "[9223372036854775807, 1, [\"add\", 0, 1]]",
                                       "[-9223372036854775808, 1, [\"sub\", 0, 1]]",
                                       "[4294967296, 4294967296, [\"mul\", 0, 1]]",
                                       "[1, [\"real\", 9218868437227405312], [\"floor\", 1]]",
                                       "[1, 0, [\"require\", 1]]"};
  static const char *const unreadable[] = {
      "[[\"add\", 0, 0]]",    "[1, [\"pow\", 0, 0]]", "[[\"size\", 1]]", "[1, [\"add\", 0]]", "[1.5]",
      "[1, [\"add\", 0, -1]]"};
  tt_value values[3];
  for (size_t i = 0; i < TT_COUNT(faults); i++) {
    tt_expressions expressions;
    must(tt_expressions_decode(tt_parse(faults[i]), 1, &expressions, &err));
    ck_assert_uint_eq(tt_evaluate_until_fault(&expressions, NULL, values), 2);
    free(expressions.nodes);
  }
  for (size_t i = 0; i < TT_COUNT(unreadable); i++) {
    tt_expressions expressions;
    ck_assert_msg(!tt_expressions_decode(tt_parse(unreadable[i]), 1, &expressions, &err), "%s", unreadable[i]);
    free(expressions.nodes);
  }
}
END_TEST

/* Each job's configurations come from its space at the range's largest size, and are then run at all the others. */
START_TEST(the_bundled_jobs_need_nothing_but_the_range) {
  static const struct {
    const char *job, *set;
    uint32_t configs;
  } cases[] = {
      {"transpose", "\"rows\": \"1:5000\", \"cols\": \"1:5000\"", 2},
      {"reduction", "\"n\": \"1:1000000000\"", 2},
      {"rmsnorm", "\"rows\": \"1:16384\"", 2},
      {"gemm", "\"m\": \"1:8\", \"n\": 4096, \"k\": 4096, \"dtype\": \"bf16\", \"trans_b\": true, \"library\": false",
       5},
      {"gemm",
       "\"m\": \"1:3000\", \"n\": 4096, \"k\": 4096, \"trans_b\": true, \"scenario\": \"weights\", \"library\": false",
       6},
      {"gemm",
       "\"m\": \"1:3000\", \"n\": 4096, \"k\": 4096, \"dtype\": \"e4m3\", \"trans_b\": true, \"scales\": \"block\", "
       "\"library\": false",
       4},
      {"gemm", "\"m\": \"1:8192\", \"n\": 1536, \"k\": 2048, \"dtype\": \"bf16\", \"groups\": 256", 2}};
  const tt_tracer tracer = load(tt_text("%s/scripts/%s.lua", tt_source_dir(), cases[_i].job), cases[_i].set);
  tt_problem *problem = tracer.job->open(tracer.job, 0, hopper(), NULL, &err);
  must(problem);
  tt_pcg rng = tt_pcg_seed(1, 0);
  for (uint32_t i = 0; i < cases[_i].configs; i++) {
    tt_point point;
    ck_assert(tt_space_explore(problem->space, &rng, &point));
    json_t *config = tt_space_config(problem->space, &point);
    tt_cover cover = cover_of(&tracer, config, tracer.keys->items[0].last / 7);
    ck_assert_msg(!cover.fault && cover.count <= 8, "%u paths: %s", cover.count, cover.fault);
    for (uint32_t j = 0; j < cover.count; j++)
      ck_assert_msg(!tt_path_refusal(cover.paths[j]), "%s", tt_path_refusal(cover.paths[j]));
    tt_cover_clear(&cover);
    json_decref(config);
  }
  problem->close(problem);
  tracer.job->close(tracer.job);
}
END_TEST

START_TEST(cublaslt_gets_block_scales_only_for_a_multiple_of_four_rows) {
  const tt_tracer tracer = load(tt_text("%s/scripts/gemm.lua", tt_source_dir()),
                                "\"m\": \"1:64\", \"n\": 128, \"k\": 512, \"dtype\": \"e4m3\", \"trans_b\": true, "
                                "\"scales\": \"block\", \"family\": \"library\", \"algo\": \"heuristic\"");
  tt_problem *problem = tracer.job->open(tracer.job, 0, hopper(), NULL, &err);
  must(problem);
  tt_pcg rng = tt_pcg_seed(1, 0);
  tt_point point;
  ck_assert(tt_space_explore(problem->space, &rng, &point));
  tt_cover cover = {.config = tt_space_config(problem->space, &point)};
  for (int64_t m = 1; m <= 8; m++) {
    const tt_path *path = NULL;
    tt_value values[TT_MAX_NODES];
    must(tt_cover_find(&cover, &tracer, (tt_size){{m}}, &path, values, &err));
    ck_assert_msg(path, "%s", cover.fault);
    ck_assert_int_eq(!tt_path_refusal(path), m % 4 == 0);
  }
  tt_cover_clear(&cover);
  problem->close(problem);
  tracer.job->close(tracer.job);
}
END_TEST

void tt_suite(TCase *tests) {
  tcase_add_test(tests, ordinary_lua_is_followed_and_the_rest_is_named_by_its_line);
  tcase_add_test(tests, random_arithmetic_evaluates_as_lua_does);
  tcase_add_test(tests, the_evaluator_stops_at_what_has_no_value);
  tcase_add_loop_test(tests, the_bundled_jobs_need_nothing_but_the_range, 0, 7);
  tcase_add_test(tests, cublaslt_gets_block_scales_only_for_a_multiple_of_four_rows);
}
