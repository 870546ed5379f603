/* Stores from Lua: the queries, and the Lua form of a table. */
#include "export/stores.h"
#include "script/script.h"

/* The error that a script ends with, or "". */
static const char *run_lua(const char *code) {
  lua_State *L = tt_script_open(&err);
  ck_ok(L);
  lua_pushstring(L, HOSTILE);
  lua_setglobal(L, "HOSTILE");
  const char *chunk = tt_text("local open = require('tiletune.store').open; %s", code);
  ck_assert_msg(luaL_loadbuffer(L, chunk, strlen(chunk), "=s.lua") == LUA_OK, "%s", lua_tostring(L, -1));
  const bool ok = tt_script_call(L, 0, 0, &err);
  tt_script_close(L);
  return ok ? "" : err.message;
}

START_TEST(finals_and_winners_are_found) {
  put_gemm("tiletune.db", "NVIDIA H100", 1);
  put_gemm("tiletune.db", "NVIDIA H200", 0.5);
  ck_assert_str_eq(run_lua("local store <close> = open()\n"
                           "assert(#store:finals() == 6 and #store:finals { gpu = 'h200' } == 3)\n"
                           "assert(#store:tasks { problem = { scenario = 'paid' } } == 4)\n"
                           "assert(#store:finals { job = 'other' } == 0 and store:best { job = 'other' } == nil)\n"
                           "local best, final = store:best { gpu = 'h200', problem = { m = 128 } }\n"
                           "assert(best.config.tile == 16 and final.baselines[1].time_ms == 1)\n"
                           "assert(store:best(final).time_ms == 0.25 and store:samples(best) == nil)\n"
                           "assert(math.abs(store:tables()[1].mean_gains.cublas.gain - 4) < 1e-9)"),
                   "");
}
END_TEST

START_TEST(results_come_with_their_samples) {
  tt_store *store = open_store("s.db", TT_STORE_WRITE);
  add(store, 1, 1, 5);
  add(store, 1, 1, 7);
  add(store, 2, 1, 9);
  tt_store_close(store);
  ck_assert_str_eq(run_lua("local store = open('s.db')\n"
                           "local results, history = store:results(), store:history { problem = { n = 1 } }\n"
                           "assert(#results == 2 and results[2].problem.n == 2 and #history == 2)\n"
                           "assert(store:samples(results[1])[1] == 7 and store:samples(history[1])[1] == 5)\n"
                           "assert(store:tasks()[1].done == false)"),
                   "");
}
END_TEST

static const char *const mistakes[][2] = {
    {"open('none.db')", "s.lua:1: none.db: no such store"},
    {"open():finals { gpus = 'x' }", "s.lua:1: a store's filter has no key 'gpus'; did you mean 'gpu'?"},
    {"open():finals { problem = 4 }", "s.lua:1: a filter's problem must be a table"},
    {"open().finals()", "s.lua:1: call a store's methods with a colon"},
    {"open():best()", "s.lua:1: 3 problems match"},
    {"open():samples {}", "s.lua:1: samples wants a result"},
    {"local s = open(); s:close(); s:close(); s:tasks()", "s.lua:1: the store is closed"},
};

START_TEST(a_mistake_names_its_line) {
  put_gemm("tiletune.db", "H100", 1);
  const char *message = run_lua(mistakes[_i][0]);
  ck_assert_contains(message, mistakes[_i][1]);
}
END_TEST

START_TEST(the_lua_form_is_the_same_data) {
  put_hostile("tiletune.db");
  put_gemm("tiletune.db", "H100", 1);
  output_of("tiletune table --output best.lua");
  ck_assert_str_eq(run_lua("local tables = assert(loadfile('best.lua', 't', {}))().tables\n"
                           "assert(tables[1].rows[1].config[HOSTILE] == HOSTILE)\n"
                           "local json = require('tiletune.native.base').json\n"
                           "assert(json(tables) == json(open():tables()))"),
                   "");
}
END_TEST

void tt_suite(TCase *tests) {
  tcase_add_test(tests, finals_and_winners_are_found);
  tcase_add_test(tests, results_come_with_their_samples);
  tcase_add_loop_test(tests, a_mistake_names_its_line, 0, TT_COUNT(mistakes));
  tcase_add_test(tests, the_lua_form_is_the_same_data);
}
