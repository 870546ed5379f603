/* The tuner's callbacks, answered by job.lua and problem.lua. */
#include "script/job.h"

#include "script/search.h"

typedef struct {
  tt_job base;
  lua_State *L;
  int self; /* a reference in the registry */
  bool owns_state;
} lua_job;

typedef struct {
  tt_problem base;
  lua_job *job;
  int self;
} lua_problem;

static json_t *pop_json(lua_State *L, tt_error *err) {
  json_t *value = tt_script_to_json(L, -1, err);
  lua_pop(L, 1);
  return value;
}

static void push_field(lua_State *L, int self, const char *key) {
  lua_rawgeti(L, LUA_REGISTRYINDEX, self);
  lua_getfield(L, -1, key);
  lua_remove(L, -2);
}

static json_t *call(tt_problem *base, const char *method, const json_t *argument, tt_error *err) {
  const lua_problem *problem = (lua_problem *)base;
  lua_State *L = problem->job->L;
  push_field(L, problem->self, method);
  lua_rawgeti(L, LUA_REGISTRYINDEX, problem->self);
  tt_script_push_json(L, argument);
  return tt_script_call(L, 2, 1, err) ? pop_json(L, err) : NULL;
}

static json_t *describe(tt_problem *problem, tt_error *err) { return call(problem, "describe", NULL, err); }
static json_t *varied(tt_problem *problem, tt_error *err) { return call(problem, "varied", NULL, err); }

static json_t *record(tt_problem *problem, const json_t *subject, tt_error *err) {
  json_t *recorded = call(problem, "record", subject, err);
  const json_t *config = json_object_get(subject, "config");
  if (!recorded && config) {
    char *text = tt_json_pairs(config);
    tt_error_set(err, err->code, "%s\n  with %s", err->message, text);
    free(text);
  }
  return recorded;
}

static bool score(tt_problem *problem, json_t *result, tt_error *err) {
  json_object_del(result, "score");
  json_object_del(result, "metrics");
  json_object_del(result, "over_limit");
  json_t *scored = call(problem, "score", result, err);
  return scored && json_object_update_new(result, scored) == 0;
}

static tt_search *search(tt_problem *base, const tt_search_options *options, tt_error *err) {
  const lua_problem *problem = (lua_problem *)base;
  lua_State *L = problem->job->L;
  const int top = lua_gettop(L);
  push_field(L, problem->job->self, "strategy");
  push_field(L, problem->self, "space");
  tt_search *made = tt_script_search(L, top + 1, top + 2, options, err);
  lua_settop(L, top);
  return made;
}

static void close_problem(tt_problem *base) {
  lua_problem *problem = (lua_problem *)base;
  luaL_unref(problem->job->L, LUA_REGISTRYINDEX, problem->self);
  /* Lua does not see the memory behind spaces and spools, so it would be in no hurry. */
  lua_gc(problem->job->L, LUA_GCCOLLECT);
  json_decref(base->device);
  free(problem);
}

static tt_problem *open_problem(tt_job *base, size_t index, const json_t *device, tt_error *err) {
  lua_job *job = (lua_job *)base;
  lua_State *L = job->L;
  lua_rawgeti(L, LUA_REGISTRYINDEX, job->self);
  lua_pushinteger(L, (lua_Integer)index + 1);
  tt_script_push_json(L, device);
  if (!tt_script_invoke(L, "tiletune.job", "problem", 3, 1, err)) return NULL;
  lua_problem *problem = tt_alloc(1, sizeof *problem);
  problem->job = job;
  problem->self = luaL_ref(L, LUA_REGISTRYINDEX);
  push_field(L, problem->self, "space");
  tt_space *space = tt_script_space(L, -1);
  lua_pop(L, 1);
  push_field(L, problem->self, "device");
  problem->base = (tt_problem){json_array_get(tt_job_problems(base), index),
                               space,
                               pop_json(L, err),
                               describe,
                               search,
                               record,
                               score,
                               varied,
                               close_problem};
  return &problem->base;
}

static void close_job(tt_job *base) {
  lua_job *job = (lua_job *)base;
  luaL_unref(job->L, LUA_REGISTRYINDEX, job->self);
  if (job->owns_state) tt_script_close(job->L);
  json_decref(base->summary);
  free(job);
}

tt_job *tt_job_wrap(lua_State *L, tt_error *err) {
  lua_job *job = tt_alloc(1, sizeof *job);
  job->L = L;
  job->self = luaL_ref(L, LUA_REGISTRYINDEX);
  push_field(L, job->self, "summary");
  job->base = (tt_job){pop_json(L, err), open_problem, close_job};
  if (job->base.summary) return &job->base;
  close_job(&job->base);
  return NULL;
}

tt_job *tt_job_load(const char *path, const json_t *options, tt_error *err) {
  lua_State *L = tt_script_open(err);
  if (!L) return NULL;
  lua_pushstring(L, path);
  tt_script_push_json(L, options);
  tt_job *job = tt_script_invoke(L, "tiletune.job", "prepare", 2, 1, err) ? tt_job_wrap(L, err) : NULL;
  if (job)
    ((lua_job *)job)->owns_state = true;
  else
    tt_script_close(L);
  return job;
}
