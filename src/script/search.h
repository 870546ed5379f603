/* Spaces and strategies that are written in Lua. */
#ifndef TT_SCRIPT_SEARCH_H
#define TT_SCRIPT_SEARCH_H

#include "script/script.h"
#include "search/strategy.h"

/* The space inside the value that require("tiletune.space").new(params, constraints, problem, device, where) returned.
 * It lives as long as that value. NULL for any other value. */
tt_space *tt_script_space(lua_State *L, int index);

/* A search of the space at `space`, by the strategy at `strategy`: a name, or a function(s). Never raises. */
tt_search *tt_script_search(lua_State *L, int strategy, int space, const tt_search_options *options, tt_error *err);

#endif
