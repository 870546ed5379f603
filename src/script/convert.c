/* Lua values to JSON and back. */
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "script/script.h"

enum { MAX_DEPTH = 32 };

void tt_script_push_json(lua_State *L, const json_t *value) {
  if (!value || json_is_null(value) || !lua_checkstack(L, 4)) {
    lua_pushnil(L);
  } else if (json_is_boolean(value)) {
    lua_pushboolean(L, json_is_true(value));
  } else if (json_is_integer(value)) {
    lua_pushinteger(L, json_integer_value(value));
  } else if (json_is_real(value)) {
    lua_pushnumber(L, json_real_value(value));
  } else if (json_is_string(value)) {
    lua_pushlstring(L, json_string_value(value), json_string_length(value));
  } else if (json_is_array(value)) {
    lua_createtable(L, (int)json_array_size(value), 0);
    for (size_t i = 0; i < json_array_size(value); i++) {
      tt_script_push_json(L, json_array_get(value, i));
      lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
  } else {
    lua_createtable(L, 0, (int)json_object_size(value));
    const char *key = NULL;
    const json_t *member = NULL;
    json_object_foreach ((json_t *)value, key, member) {
      tt_script_push_json(L, member);
      lua_setfield(L, -2, key);
    }
  }
}

static json_t *convert(lua_State *L, int index, uint32_t depth, tt_error *err);

static json_t *convert_top(lua_State *L, uint32_t depth, tt_error *err) {
  json_t *value = convert(L, lua_gettop(L), depth + 1, err);
  lua_pop(L, 1);
  return value;
}

static json_t *convert_sequence(lua_State *L, int index, size_t count, uint32_t depth, tt_error *err) {
  json_t *array = json_array();
  for (size_t i = 1; i <= count; i++) {
    lua_rawgeti(L, index, (lua_Integer)i);
    if (json_array_append_new(array, convert_top(L, depth, err)) == 0) continue;
    json_decref(array);
    return NULL;
  }
  return array;
}

static json_t *convert_record(lua_State *L, int index, size_t count, uint32_t depth, tt_error *err) {
  const char **keys = tt_alloc(count, sizeof *keys);
  size_t at = 0;
  for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1)) keys[at++] = lua_tostring(L, -2);
  tt_sort_texts(keys, count);
  json_t *object = json_object();
  for (size_t i = 0; i < count && object; i++) {
    lua_pushstring(L, keys[i]);
    lua_rawget(L, index);
    json_t *member = convert_top(L, depth, err);
    if (member && json_object_set_new(object, keys[i], member) == 0) continue;
    if (member) tt_error_set(err, TT_BAD_INPUT, "the key '%s' is not UTF-8", keys[i]);
    json_decref(object);
    object = NULL;
  }
  free(keys);
  return object;
}

static json_t *convert_table(lua_State *L, int index, uint32_t depth, tt_error *err) {
  if (depth > MAX_DEPTH || !lua_checkstack(L, 4)) {
    tt_error_set(err, TT_BAD_INPUT, "tables are nested more than %d deep", MAX_DEPTH);
    return NULL;
  }
  size_t count = 0, named = 0;
  for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1), count++) named += lua_type(L, -2) == LUA_TSTRING;
  if (named == count) return convert_record(L, index, count, depth, err);
  if (named == 0 && lua_rawlen(L, index) == count) return convert_sequence(L, index, count, depth, err);
  tt_error_set(err, TT_BAD_INPUT, "a table must be a list with no gaps, or have only names as keys");
  return NULL;
}

static json_t *convert(lua_State *L, int index, uint32_t depth, tt_error *err) {
  int is_whole = 0;
  switch (lua_type(L, index)) {
  case LUA_TNONE:
  case LUA_TNIL: return json_null();
  case LUA_TBOOLEAN: return json_boolean(lua_toboolean(L, index));
  case LUA_TSTRING: return tt_json_string(lua_tostring(L, index));
  case LUA_TTABLE: return convert_table(L, index, depth, err);
  case LUA_TNUMBER: {
    const lua_Integer whole = lua_tointegerx(L, index, &is_whole);
    if (is_whole) return json_integer(whole);
    if (isfinite(lua_tonumber(L, index))) return json_real(lua_tonumber(L, index));
    tt_error_set(err, TT_BAD_INPUT, "%g is not a finite number", lua_tonumber(L, index));
    return NULL;
  }
  default: tt_error_set(err, TT_BAD_INPUT, "a %s cannot be used as data", luaL_typename(L, index)); return NULL;
  }
}

json_t *tt_script_to_json(lua_State *L, int index, tt_error *err) { return convert(L, lua_absindex(L, index), 0, err); }
