/* Lua's view of src/base. */
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "script/script.h"

int tt_open_native_base(lua_State *L);

/* nearest(wrong, names) -> the name that was likely meant, or nil */
static int nearest(lua_State *L) {
  const char *wrong = luaL_checkstring(L, 1);
  luaL_checktype(L, 2, LUA_TTABLE);
  const size_t count = lua_rawlen(L, 2);
  const char **names = lua_newuserdatauv(L, count * sizeof *names, 0);
  for (size_t i = 0; i < count; i++, lua_pop(L, 1))
    names[i] = lua_rawgeti(L, 2, (lua_Integer)i + 1) == LUA_TSTRING ? lua_tostring(L, -1) : "";
  lua_rawgeti(L, 2, tt_nearest_name(wrong, names, count) + 1);
  return 1;
}

/* duration(text) -> seconds, or nil */
static int duration(lua_State *L) {
  double seconds = 0;
  if (!tt_parse_duration(luaL_checkstring(L, 1), &seconds)) return 0;
  lua_pushnumber(L, seconds);
  return 1;
}

/* now() -> monotonic seconds */
static int now(lua_State *L) {
  lua_pushnumber(L, tt_now());
  return 1;
}

/* exists(path) -> whether it is a file */
static int exists(lua_State *L) {
  lua_pushboolean(L, tt_file_exists(luaL_checkstring(L, 1)));
  return 1;
}

/* json(value) -> canonical JSON text */
static int json(lua_State *L) {
  tt_error err;
  json_t *value = tt_script_to_json(L, 1, &err);
  if (!value) return tt_script_raise(L, &err);
  char *text = tt_json_canonical(value);
  json_decref(value);
  lua_pushstring(L, text);
  free(text);
  return 1;
}

/* read(path) -> the text, or nil and the reason */
static int read_text(lua_State *L) {
  const char *path = luaL_checkstring(L, 1);
  tt_buf text = {0};
  tt_error err;
  const bool ok =
      tt_file_read(path, 64U << 20U, &text, &err) &&
      (strlen(text.data) == text.size || tt_fail(&err, TT_BAD_INPUT, "%s: not text; save it as UTF-8", path));
  if (ok) lua_pushstring(L, tt_skip_bom(text.data));
  tt_buf_free(&text);
  if (ok) return 1;
  lua_pushnil(L);
  lua_pushstring(L, err.message);
  return 2;
}

/* absolute(path) -> the path with links resolved, or nil if there is no such file or folder */
static int absolute(lua_State *L) {
  char *path = realpath(luaL_checkstring(L, 1), NULL);
  lua_pushstring(L, path);
  free(path);
  return 1;
}

static int forward(lua_State *L) {
  lua_pushvalue(L, lua_upvalueindex(1));
  lua_insert(L, 1);
  lua_call(L, lua_gettop(L) - 1, LUA_MULTRET);
  return lua_gettop(L);
}

/* keep_caller(fn) -> fn behind a C function, which a tail call cannot replace its caller with */
static int keep_caller(lua_State *L) {
  lua_settop(L, 1);
  lua_pushcclosure(L, forward, 1);
  return 1;
}

int tt_open_native_base(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"nearest", nearest}, {"duration", duration}, {"now", now},           {"exists", exists},
      {"json", json},       {"read", read_text},    {"absolute", absolute}, {"keep_caller", keep_caller},
      {NULL, NULL}};
  luaL_newlib(L, functions);
  return 1;
}
