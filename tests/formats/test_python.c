/* Python expressions keep Python's meaning in Lua. The wanted values are CPython's. */
#include "script/script.h"
#include "support/support.h"

/* Runs Lua that has `python` and the expression `text`, and gives the string that it returns. */
static const char *with_python(const char *body, const char *text) {
  tt_error err;
  lua_State *L = tt_script_open(&err);
  ck_assert_int_eq(luaL_loadstring(L, tt_text("local python, text = require 'tiletune.python', ... %s", body)), LUA_OK);
  lua_pushstring(L, text);
  ck_assert_msg(tt_script_call(L, 1, 1, &err), "%s", err.message);
  const char *result = tt_text("%s", lua_tostring(L, -1));
  tt_script_close(L);
  return result;
}

static const char *values_of(const char *text) {
  return with_python("local values, why = python.values(text)\n"
                     "for i, value in ipairs(values or {}) do values[i] = python.literal(value) end\n"
                     "return why or table.concat(values, ' ')",
                     text);
}

static const char *const lists[][2] = {
    {"[2**i for i in range(3, 6)]", "8 16 32"},
    {"[1, 2] + list(range(32, 96+1, 32))", "1 2 32 64 96"},
    {"range(5, 0, -2)", "5 3 1"},
    {"[i * j for i in (1, 2, 3) if i != 2 for j in range(i)]", "0 0 3 6"},
    {"[x + y for x, y in [(1, 2), (3, 4)]][::-1]", "7 3"},
    {"-7 // 2, -7 % 3, 7 / 2, 2 ** -1, -2 ** 2, 2 ** 3 ** 2, 1 // 0.1, -9 >> 1, ~5 ^ 3",
     "-4 2 3.5 0.5 -4 512 9.0 -5 -7"},
    {"3 ** 39, 0x10, 1_000, 1e3, round(2.5), round(3.5), int(-2.7)", "4052555153018976267 16 1000 1000.0 2 4 -2"},
    {"0 or 5, 2 and 3, 0 and 1 / 0, True + True, 1 < 2 < 2, 1 == True", "5 3 0 2 false true"},
    {"['a b', \"c'\", false]", "\"a b\" \"c'\" false"},
    {"sorted([3, 1] * 2)[1:] + [len([1]), max(2, 9), sum(range(4)), math.ceil(0.5)]", "1 3 3 1 9 6 1"},
    {"4", "4"},
};

START_TEST(values_are_python_s) { ck_assert_str_eq(values_of(lists[_i][0]), lists[_i][1]); }
END_TEST

/* Each is true for exactly these values of a, out of -4 to 4, with the boolean t true and the string s "u". */
static const char *const conditions[][2] = {
    {"a % 3", "-4 -2 -1 1 2 4"},
    {"not a", "0"},
    {"-2 < a <= 1 != a", "-1 0"},
    {"a // 3 == -1", "-3 -2 -1"},
    {"a / 2 == 1.5", "3"},
    {"a and 4 % a == 0 and a > -2", "-1 1 2 4"},
    {"(a or 7) > 3", "0 4"},
    {"(a > 0) + (a > 2) + t == 2", "1 2"},
    {"t == a", "1"},
    {"- -a ** 2 == 9", "-3 3"},
    {"a >> 1 == -1", "-2 -1"},
    {"a not in range(-3, 4) and s in ('u', 'v')", "-4 4"},
    {"(a, s) == (2, 'u')", "2"},
    {"a < -3 if a < 0 else a > 3", "-4 4"},
    {"all(a % i for i in [2, 3])", "-1 1"},
    {"round(a / 2) == 0", "-1 0 1"},
    {"int(a / 3) == 0 and abs(min(a, 1)) == 1", "-1 1 2"},
    {"a // 0.1 == 9", "1"},
};

START_TEST(conditions_are_python_s) {
  const char *got =
      with_python("local code = assert(python.constraint(text, { a = { -4, 4 }, t = { true }, s = { 'u' } }))\n"
                  "local test = load(('local a, t, s = ... return (%s)%s'):format(code, code:match('%b()')))\n"
                  "local passed = {}\n"
                  "for a = -4, 4 do passed[#passed + 1] = test(a, true, 'u') == true and a or nil end\n"
                  "return table.concat(passed, ' ')",
                  conditions[_i][0]);
  ck_assert_str_eq(got, conditions[_i][1]);
}
END_TEST

static const char *const refused[][2] = {
    {"__import__('os').system('touch x')", "'.' is not expected"},
    {"open('x', 'w')", "the function 'open' is not known"},
    {"(lambda: 1)()", "'lambda' is not expected"},
    {"1 && 2", "'&&' is not expected"},
    {"[1, 2", "it ends too soon"},
    {"[size]", "'size' is not known"},
    {"1 // 0", "divides by zero"},
    {"9 ** 9 ** 9", "does not fit in 64 bits"},
    {"range(10 ** 12)", "limit of 131072 items"},
    {"[1] * 10 ** 12", "limit of 131072 items"},
    {"[0 for i in range(9999) if not [1] * 9999]", "limit of 2000000 steps"},
    {"[[1]]", "a value is itself a list"},
    {"'a' < 1", "a string stands where a number is needed"},
};

START_TEST(the_rest_is_named) {
  const char *message = values_of(refused[_i][0]);
  ck_assert_contains(message, tt_text("cannot translate \"%s\"", refused[_i][0]));
  ck_assert_contains(message, refused[_i][1]);
}
END_TEST

START_TEST(conditions_have_limits) {
  static const char why[] = "text = load('return ' .. text)()\n"
                            "return select(2, python.constraint(text, { a = { 1, 1 << 20 }, ['end'] = { 1 } }))";
  ck_assert_contains(with_python(why, "'a * a * a > 1'"), "may pass 2^53");
  ck_assert_contains(with_python(why, "'end > 1'"), "Lua reserves the name 'end'");
  ck_assert_contains(with_python(why, "'len(range(a))'"), "depends on the configuration");
  ck_assert_contains(with_python(why, "('('):rep(5000)"), "deeper than the limit of 100");
  ck_assert_contains(with_python(why, "('a+'):rep(5000) .. 1"), "more operators than the limit");
  ck_assert_contains(with_python(why, "('round('):rep(30) .. 'a' .. (')'):rep(30)"), "cannot translate");
}
END_TEST

void tt_suite(TCase *tests) {
  tcase_add_loop_test(tests, values_are_python_s, 0, TT_COUNT(lists));
  tcase_add_loop_test(tests, conditions_are_python_s, 0, TT_COUNT(conditions));
  tcase_add_loop_test(tests, the_rest_is_named, 0, TT_COUNT(refused));
  tcase_add_test(tests, conditions_have_limits);
}
