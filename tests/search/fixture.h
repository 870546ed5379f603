/* Spaces, a made-up kernel and a Lua runner for the search suites. */
#ifndef TT_TESTS_SEARCH_FIXTURE_H
#define TT_TESTS_SEARCH_FIXTURE_H

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "script/script.h"
#include "search/strategy.h"
#include "support/support.h"

/* Parameters p00, p01, ... that each run from 1 to `values`. */
static inline json_t *make_params(uint32_t count, uint32_t values) {
  json_t *params = json_object();
  for (uint32_t p = 0; p < count; p++) {
    char name[16];
    snprintf(name, sizeof name, "p%02u", p);
    for (uint32_t value = 1; value <= values; value++)
      json_array_append_new(tt_json_array_at(params, name), json_integer(value));
  }
  return params;
}

static inline tt_space *make_space(uint32_t count, uint32_t values, const tt_constraint *rules, uint32_t rule_count) {
  tt_error err;
  json_t *params = make_params(count, values);
  tt_space *space = tt_space_new(params, rules, rule_count, &err);
  json_decref(params);
  ck_assert_msg(space, "%s", err.message);
  return space;
}

/* Runs a chunk named job.lua, with `space` as tt.space and `replay` as tt.replay. Returns its error, or "". */
static inline const char *run_lua(const char *code) {
  static tt_error err;
  lua_State *L = tt_script_open(&err);
  ck_assert_ptr_nonnull(L);
  char *text =
      tt_format("local space, replay = require('tiletune.space').open, require('tiletune.replay').run; %s", code);
  ck_assert_msg(luaL_loadbuffer(L, text, strlen(text), "@job.lua") == LUA_OK, "%s", lua_tostring(L, -1));
  const bool ok = tt_script_call(L, 0, 0, &err);
  free(text);
  tt_script_close(L);
  return ok ? "" : err.message;
}

/* 232 rows; those with x * y over 48 fail, and the optimum is 1 ms at x=5 y=8 pad=1. */
static inline void write_record(const char *path) {
  tt_buf text = {0};
  tt_buf_puts(&text, "x,y,pad,time_ms,status\n");
  for (int x = 1; x <= 12; x++)
    for (int y = 1; y <= 10; y++)
      for (int pad = 0; pad <= 1 && x + y > 3 && x + y < 22; pad++) {
        const double time_ms = 1 + 0.1 * (x - 5) * (x - 5) + 0.07 * (y - 8) * (y - 8) + 0.05 * !pad;
        if (x * y > 48) tt_buf_printf(&text, "%d,%d,%d,,launch_error\n", x, y, pad);
        if (x * y <= 48) tt_buf_printf(&text, "%d,%d,%d,%g,ok\n", x, y, pad, time_ms);
      }
  tt_write(path, text.data);
  tt_buf_free(&text);
}

#endif
