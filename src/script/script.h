/* The Lua state, and what the files of src/script share. No Lua error crosses this module's boundary.
 *
 * Each src/script/lua/NAME.lua is embedded as the module "tiletune.NAME" ("tiletune" for init.lua), and each
 * src/script/native_NAME.c defines `int tt_open_native_NAME(lua_State *)`, the module "tiletune.native.NAME". */
#ifndef TT_SCRIPT_SCRIPT_H
#define TT_SCRIPT_SCRIPT_H

#include <lauxlib.h>
#include <lua.h>

#include "base/json.h"

lua_State *tt_script_open(tt_error *err);
void tt_script_close(lua_State *L);

/* Calls the function under its `args` arguments, protected. A Lua error becomes TT_BAD_INPUT, unless it came from
 * tt_script_raise, which keeps its class. */
bool tt_script_call(lua_State *L, int args, int results, tt_error *err);
/* The same for require(module)[function], with the arguments on the stack. */
bool tt_script_invoke(lua_State *L, const char *module, const char *function, int args, int results, tt_error *err);
/* Raises `err` as a Lua error; for use inside a lua_CFunction, once it owns nothing. */
int tt_script_raise(lua_State *L, const tt_error *err);

/* Null becomes nil. */
void tt_script_push_json(lua_State *L, const json_t *value);
/* A new value. Sequences become arrays, other tables objects with sorted keys, and an empty table an object. Integral
 * floats become integers. Never raises. */
json_t *tt_script_to_json(lua_State *L, int index, tt_error *err);

#endif
