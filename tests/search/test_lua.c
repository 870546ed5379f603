/* Spaces and strategies as Lua sees them. */
#include "fixture.h"
#include "script/search.h"

static const char *const faults[][2] = {
    {"space{params={tile={1,2}}, constraints={\nfunction(tiel) return true end}}",
     "job.lua:2: the constraint's argument 'tiel' is not a parameter, a problem key or 'device'; did you mean 'tile'?"},
    {"space{params={a={1}}, constraints={function(...) return true end}}",
     "job.lua:1: a constraint cannot be a vararg"},
    {"space{params={a={1},b={'x'}}, constraints={function(a, b) return a end}}",
     "job.lua:1: a constraint must return a boolean, not number (with a=1 b=x)"},
    {"space{params={a={1}}, constraints={function(a) end}}", "must return a boolean, not nil"},
    {"space{params={a={1,0}}, constraints={function(a)\n\nreturn a == 1 or a.x end}}",
     "job.lua:3: attempt to index a number value (local 'a') (with a=0)"},
    {"space{params={a={1}}, constraints={function(device) return true end}}", "reads 'device', but none was given"},
    {"space{params={a={1}}, constraints={print}}", "must be written in Lua"},
    {"space{params={a={1}}, constraints={'a > 1'}}", "constraint 1 is a string"},
    {"space{params={a={1}}, constraints=function(a) end}", "constraints wants a list"},
    {"space{params={a={1,2,3}}, constraints={\nfunction(a) return a > 1 end,\nfunction(a) return a < 2 end,\n"
     "function(a) return a == 9 end}}",
     "job.lua:3: the space is empty: this constraint rejects every configuration that is left by job.lua:2"},
    {"space{params={a={1}}, problem={n=3}, constraints={\nfunction(n) return n > 3 end}}",
     "job.lua:2: the space is empty"},
    {"space{params={a={}}}", "job.lua:1: parameter 'a' has no values"},
    {"space{params={a=4}}", "parameter 'a' wants a list"},
    {"space{params={a={1,nil,2}}}", "with names or gaps"},
    {"space{params={a={2,2.0}}}", "has the value 2 twice"},
    {"space{params={a={0/0}}}", "not finite"},
    {"space{params={a={{}}}}", "has a table as a value"},
    {"space{params={a={'x\\ny'}}}", "not one line"},
    {"space{params={['a-b']={1}}}", "'a-b' is no C identifier"},
    {"space{params={{1}}}", "needs a name"},
    {"space{parms={}}", "did you mean 'params'?"},
    {"return space{params={a={1}}}.sise", "a space has no 'sise'; did you mean 'size'?"},
    {"space{params={a={1}}}.list()", "with a colon"},
    {"space{params={tile={1}}}:where{tiles=1}", "did you mean 'tile'?"},
    {"replay('r.csv', {strategy=function(s)\ns:measure{{x=1,y=1,pad=0}} end})",
     "job.lua:2: the configuration { pad=0 x=1 y=1 } is not valid"},
    {"replay('r.csv', {strategy=function(s) s:measure(s.space:sample(2))\nerror('boom') end})", "job.lua:2: boom"},
    {"replay('r.csv', {strategy=function(s) coroutine.yield() end})", "must not yield"},
    {"replay('r.csv', {strategy=function(s) s.measure({}) end})", "with a colon"},
    {"replay('r.csv', {strategy=function(s) coroutine.wrap(function() s:measure{} end)() end})", "own coroutine"},
    {"local kept; replay('r.csv', {strategy=function(s) kept = s end}); kept:remaining()", "own coroutine"},
    {"replay('r.csv', {budgit=3})", "did you mean 'budget'?"},
    {"replay('r.csv', {budget=0})", "budget must be at least 1"},
};

START_TEST(a_fault_names_its_line_and_cause) {
  write_record("r.csv");
  for (size_t i = 0; i < TT_COUNT(faults); i++) {
    const char *message = run_lua(faults[i][0]);
    ck_assert_contains(message, faults[i][1]);
  }
}
END_TEST

static const char *const scripts[] = {
    /* Constraints read parameters, the problem, the device and upvalues, and one may guard another. */
    "local cap = 6\n"
    "local s = space{params={a={0,1,2,3,4.0}, b={1,2,3}, on={true,false}}, problem={n=12}, device={sm_count=2},\n"
    "  constraints={function(n, a) return n % a == 0 end, function(a, b) return a > 0 and a * b <= cap end,\n"
    "               function(device, b, on) return on or b == device.sm_count end}}\n"
    "collectgarbage()\n"
    "assert(s.cartesian == 30 and s.size == 12 and s.enumerated and #s == 12 and #s:list() == 12)\n"
    "assert(math.type(s.params.a[5]) == 'integer' and s.names[3] == 'on' and #s:list(5) == 5)\n"
    "assert(s:contains{a=3,b=2,on=false} and not s:contains{a=3,b=1,on=false})",
    /* where, neighbors and sample */
    "local s = space{params={a={8,1,4,2}, m={'x','y','z'}}, constraints={function(a, m) return a < 8 or m == 'x' "
    "end}}\n"
    "assert(s:where{m='y'}.size == 3 and s:where{a={1,8}}.size == 4 and s:where{a=3}.size == 0)\n"
    "assert(s:where(function(a) return a > 2 end):where{m=function(m) return m ~= 'x' end}.size == 2)\n"
    "assert(#s:where{a=3}:sample(4) == 0 and #s:sample(99) == 10 and s:contains(s:sample()))\n"
    "assert(#s:neighbors{a=1,m='x'} == 5 and #s:neighbors({a=1,m='x'}, 1) == 3 and #s:neighbors{a=8,m='x'} == 3)\n"
    "assert(s:neighbors({a=1,m='x'}, 1)[1].a == 2)\n"
    "local count = 0; for _, c in ipairs(s:where{a=1}) do count = count + c.a end; assert(count == 3)",
    /* A sampled space outlives its parent's name, and can be cut down to one that is listed. */
    "local v = {}; for i = 1, 100 do v[i] = i end\n"
    "local s = space{params={a=v,b=v,c=v,d=v,e=v,f=v}, constraints={function(a,b,c,d,e,f) return a+b+c<d+e+f end}}\n"
    "assert(not s.enumerated and math.abs(s.size / 5e11 - 1) < 0.2 and not pcall(s.list, s))\n"
    "local part, cut = s:where{a=1,b=1,d=1,e=1}, s:where{a=50}\n"
    "s = nil; collectgarbage()\n"
    "assert(part.enumerated and part.size == 4950)\n"
    "for _, c in ipairs(cut:sample(20)) do assert(c.a == 50 and c.a+c.b+c.c < c.d+c.e+c.f) end",
    /* Results come in request order, repeats cost nothing, and failures have an infinite score. */
    "local done\n"
    "local r = replay{'r.csv', budget=3, pending=2, strategy=function(s)\n"
    "  local a, b = {x=5,y=8,pad=1}, {x=7,y=7,pad=0}\n"
    "  local got = s:measure{b, a, b}\n"
    "  assert(got[1].status == 'launch_error' and got[1].score == math.huge and got[3] == got[1])\n"
    "  assert(got[2].time_ms == 1 and got[2].config.y == 8 and s:best() == got[2] and s:remaining() == 1)\n"
    "  assert(s:measure{x=5,y=8,pad=0}.time_ms == 1.05 and s:remaining() == 0 and #s:measure{a} == 1)\n"
    "  done = true; s:measure{{x=4,y=8,pad=0}}; done = false\n"
    "end}\n"
    "assert(done and r.replay and r.mean_fraction == 1 and r.runs[1].tried == 3 and r.runs[1].failed == 1)",
    /* A strategy that never returns ends with the budget or the space, or when it asks for nothing new. */
    "local function forever(s) while true do s:measure(s.space:sample(7)) end end\n"
    "assert(replay('r.csv', {strategy=forever, budget=30}).mean_tried == 30)\n"
    "local function stuck(s) while true do s:measure{s.space[1]} end end\n"
    "assert(replay('r.csv', {strategy=stuck}).mean_tried == 1)\n"
    "assert(replay('r.csv', {strategy=function() end}).mean_fraction == 0)",
    /* A Lua function can stand in for the GPU. */
    "local s = space{params={a={1,2,3,4,5,6,7,8}, b={1,2,3,4,5,6,7,8}, m={'x','y','z'}}}\n"
    "local function cost(c) if c.m ~= 'z' then return (c.a - 3)^2 + (c.b - 6)^2 - #c.m:match('y?') end end\n"
    "local best, score, tried = s:minimize(cost, {budget=60})\n"
    "assert(best.a == 3 and best.b == 6 and best.m == 'y' and score == -1 and tried == 60)\n"
    "assert(s:minimize(function() return 0/0 end) == nil and not pcall(s.minimize, s, tostring))",
    /* The generator follows the seed. */
    "local draws = {}\n"
    "local function note(s) draws[#draws + 1] = s.rng:random(1 << 40) + s.rng:random() + s.rng:random(-3, -3) end\n"
    "replay('r.csv', {strategy=note, seeds=2}); replay('r.csv', {strategy=note, seed=1})\n"
    "assert(draws[1] ~= draws[2] and draws[2] == draws[3])",
};

START_TEST(a_script_holds) {
  write_record("r.csv");
  ck_assert_str_eq(run_lua(scripts[_i]), "");
}
END_TEST

START_TEST(a_lua_strategy_waits_and_is_given_earlier_results) {
  tt_error err;
  lua_State *L = tt_script_open(&err);
  ck_assert(!luaL_dostring(L,
                           "return require('tiletune.space').new({a={1,2,3,4}}), function(s)\n"
                           "local r = s:measure{{a=1},{a=2},{a=3}}\n"
                           "SEEN = ('%g %g %d %d'):format(r[1].score, r[3].score, r[2].registers, s:remaining()) end"));
  tt_search *search = tt_script_search(L, -1, -2, &(tt_search_options){0}, &err);
  lua_settop(L, 0);
  lua_gc(L, LUA_GCCOLLECT);
  tt_search_know(search, &(tt_point){{1}}, &(tt_outcome){TT_STATUS_OK, 20, tt_parse("{\"registers\": 64}")});
  tt_point first, second, none;
  ck_assert_int_eq(tt_search_ask(search, &first, &err), TT_ASK_POINT);
  ck_assert_int_eq(tt_search_ask(search, &second, &err), TT_ASK_POINT);
  tt_search_tell(search, &second, &(tt_outcome){TT_STATUS_OK, 30, NULL});
  ck_assert_int_eq(tt_search_ask(search, &none, &err), TT_ASK_WAIT);
  tt_search_tell(search, &first, &(tt_outcome){TT_STATUS_PRUNED, 10, NULL});
  ck_assert_int_eq(tt_search_ask(search, &none, &err), TT_ASK_DONE);
  lua_getglobal(L, "SEEN");
  ck_assert_str_eq(lua_tostring(L, -1), "10 30 64 1");
  tt_search_free(search);
  tt_script_close(L);
}
END_TEST

void tt_suite(TCase *tests) {
  tcase_add_test(tests, a_fault_names_its_line_and_cause);
  tcase_add_loop_test(tests, a_script_holds, 0, TT_COUNT(scripts));
  tcase_add_test(tests, a_lua_strategy_waits_and_is_given_earlier_results);
}
