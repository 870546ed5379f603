/* tiletune run: any Lua program, with the tiletune module. */
#include "cli/job_flags.h"
#include "cli/scripts.h"
#include "script/script.h"

static const tt_flag own_flags[] = {{"set", TT_FLAG_PAIRS, "KEY=VALUE", "set a value of tt.args; may be repeated"},
                                    {NULL, 0, NULL, NULL}};

static bool print_result(lua_State *L, tt_error *err) {
  json_t *result = tt_script_to_json(L, -1, err);
  if (!result) return tt_fail_in(err, "what the script returned cannot be JSON");
  json_t *object = json_is_object(result) ? result : json_pack("{s:o}", "result", result);
  tt_cli_print_json(object);
  json_decref(object);
  return true;
}

static bool run(const json_t *flags, const char *const *operands, uint32_t operand_count, tt_error *err) {
  char *path = tt_find_script(operands[0], err);
  lua_State *L = path ? tt_script_open(err) : NULL;
  if (L) lua_pushstring(L, path);
  free(path);
  if (!L) return false;
  tt_script_push_json(L, json_object_get(flags, "set"));
  lua_newtable(L);
  for (uint32_t i = 1; i < operand_count; i++) {
    lua_pushstring(L, operands[i]);
    lua_rawseti(L, -2, i);
  }
  tt_script_push_json(L, flags);
  const bool ok = tt_script_invoke(L, "tiletune.scope", "main", 4, 1, err) &&
                  (!tt_json_flag(flags, "json") || print_result(L, err));
  tt_script_close(L);
  return ok;
}

const tt_command tt_command_run = {
    "run", "SCRIPT [ARG...]", "run a Lua program: tt.tune, tt.bench, tt.space, tt.replay, tt.store",
    1,     UINT32_MAX,        {own_flags, tt_gpu_flags, tt_compile_flags},
    run};
