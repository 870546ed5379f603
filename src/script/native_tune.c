/* The supervisor, for tt.tune and tt.bench. */
#include "formats/problems.h"
#include "script/job.h"
#include "tune/lab.h"

int tt_open_native_tune(lua_State *L);

static int give(lua_State *L, json_t *value, const tt_error *err) {
  if (!value) return tt_script_raise(L, err);
  tt_script_push_json(L, value);
  json_decref(value);
  return 1;
}

static void collect(void *problems, json_t *outcome) { json_array_append(problems, outcome); }

/* (prepared job, flags) -> {device, problems} */
static int sweep(lua_State *L, tt_procedure *procedure, tt_store_mode mode) {
  tt_error err;
  json_t *flags = tt_script_to_json(L, 2, &err), *problems = json_array(), *report = NULL;
  lua_settop(L, 1);
  tt_job *job = flags ? tt_job_wrap(L, &err) : NULL;
  tt_lab *lab = job ? tt_lab_open(flags, mode, &err) : NULL;
  if (lab && tt_lab_sweep(lab, job, procedure, collect, problems, &err))
    report = json_pack("{s:s, s:O}", "device", tt_lab_gpu(lab), "problems", problems);
  tt_lab_close(lab);
  if (job) job->close(job);
  json_decref(problems);
  json_decref(flags);
  return give(L, report, &err);
}

static int tune(lua_State *L) { return sweep(L, tt_tune_problem, TT_STORE_WRITE); }
static int bench(lua_State *L) { return sweep(L, tt_bench_problem, TT_STORE_READ); }

/* read_problems(path) -> a list of problems */
static int read_problems(lua_State *L) {
  tt_error err;
  return give(L, tt_problems_read(luaL_checkstring(L, 1), &err), &err);
}

int tt_open_native_tune(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"tune", tune}, {"bench", bench}, {"read_problems", read_problems}, {NULL, NULL}};
  luaL_newlib(L, functions);
  return 1;
}
