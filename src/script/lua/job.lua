-- Jobs: checking tt.job's table, and loading a script that returns one.
local effort = require "tiletune.effort"
local fault = require "tiletune.fault"
local native = require "tiletune.native.base"
local load_strategy = require("tiletune.strategy").load
local problem = require "tiletune.problem"
local problem_list = require "tiletune.problem_list"
local profiles = require "tiletune.profiles"
local ranges = require "tiletune.ranges"
local scope = require "tiletune.scope"
local source = require "tiletune.source"
local types = require "tiletune.types"

local job, methods = {}, {}

-- Each key of a job, and the types that it may have.
local KEYS = {
  name = "string", source = "string", code = "string", headers = "table string", include_dirs = "table string",
  options = "table string", problems = "table", defaults = "table", params = "table function", constraints = "table",
  runtime = "table string", defines = "function table", transform = "function", macros = "boolean",
  buffers = "function table", run = "function", baselines = "table", configs = "table function",
  flops = "function number", bytes = "function number", metrics = "table", objective = "string function table",
  limits = "table function", timing = "table", strategy = "string function", budget = "number", time = "number string",
  patience = "number", min_gain = "number", ranges = "table", max_configs = "number", shortlist = "boolean",
  decided_by = "string", arithmetic = "string function", keys = "table", validate = "function",
  reference = "function string", compiler = "string", hints = "table function",
}

-- A job reads as the table that it was made from, so a script can build one job out of another.
local meta = { __name = "tiletune.job" }
local states = setmetatable({}, { __mode = "k" })

---The line of the script that sets one of the job's keys.
---@param key string
---@return string?
function methods:line(key)
  self.lines[key] = self.lines[key] or fault.line_of(self.where, key)
  return self.lines[key]
end

---@param fn function?
---@param what string
local function check_signature(fn, what)
  if fn and debug.getinfo(fn, "u").nparams > 3 then
    fault.raise_at(fault.defined_at(fn), "a %s is function(gpu, p, b): it has no configuration", what)
  end
end

---@param spec table
---@param owner Scope
---@param where string?
---@return table
local function check(spec, owner, where)
  local self = setmetatable({ spec = spec, scope = owner, where = where, lines = {} }, { __index = methods })
  fault.check_keys(spec, KEYS, "a job", where)
  if spec[1] ~= nil then fault.raise_at(where, "everything in a job needs a name, as in params = { ... }") end
  for _, key in ipairs(fault.keys(spec)) do
    if not KEYS[key]:find(type(spec[key]), 1, true) then
      fault.raise_at(self:line(key), "%s must be a %s, not a %s", key, KEYS[key]:gsub(" ", " or a "), type(spec[key]))
    end
  end
  for _, key in ipairs { "baselines", "metrics" } do
    for name, fn in pairs(spec[key] or {}) do
      if type(name) ~= "string" or type(fn) ~= "function" then
        fault.raise_at(self:line(key), "%s wants a table of name = function", key)
      end
    end
  end
  if type(spec.reference) == "string" and spec.reference ~= "defaults" then
    fault.raise_at(self:line("reference"), 'reference must be a function or "defaults", not "%s"', spec.reference)
  end
  check_signature(spec.reference ~= "defaults" and spec.reference or nil, "reference")
  for _, fn in pairs(spec.baselines or {}) do check_signature(fn, "baseline") end
  if spec.run and debug.getlocal(spec.run, 2) == "p" and debug.getlocal(spec.run, 3) == "b" then
    fault.raise_at(fault.defined_at(spec.run), "run is function(gpu, c, p, b): the configuration comes second")
  end
  self.dir = scope.folder_at(where)
  self.name = spec.name or (where or "job"):match("([^/]*)$"):gsub(":%d+$", ""):gsub("%.lua$", "")
  self.source = source.new(spec, nil, self.dir, where)
  self.runtime = fault.set(table.concat(types.strings(spec.runtime, "runtime", self:line("runtime")), " "))
  return self
end

---tt.job.
---@param spec table
---@param owner Scope
---@return table
function job.define(spec, owner)
  local where = fault.where()
  check(spec, owner, where)
  local made = setmetatable(types.copy(spec), meta)
  states[made] = { scope = owner, where = where }
  return made
end

---@param given table|string a job, or the path of a script that returns one
---@param set table?
---@param parent Scope?
---@return table
local function open(given, set, parent)
  local state = states[given]
  local owner = scope.new(set, state and state.scope or parent)
  if type(given) == "string" then
    local path = given
    if path:find("%.cuh?$") then
      fault.raise_at(path, "this is a kernel; 'tiletune init %s' writes a job for it", path)
    end
    given = scope.run(owner, path)
    state = states[given] or fault.raise_at(path, "the script must end with: return tt.job { ... }")
  elseif not state then
    fault.raise("expected a job, or the path of one, not a %s", type(given))
  end
  return check(given, owner, state.where)
end

---@param self table
---@param strategy any a name, a function, or the path of a script that returns a function
---@return string|function
local function choose_strategy(self, strategy)
  if type(strategy) ~= "string" or not strategy:find("%.lua$") then return strategy or self.spec.strategy or "auto" end
  return load_strategy(strategy, self.scope)
end

---@param self table
---@return integer?
local function max_configs(self)
  local given = self.spec.max_configs
  if given and not (math.tointeger(given) and given >= 1) then
    fault.raise_at(self:line("max_configs"), "max_configs must be a whole number of at least 1, not %s", given)
  end
  return given
end

---A job, ready to run on its problems.
---@param given table|string
---@param options table set, problems, problems_from, weight, sweep, ranges, tunes, strategy, timing, configs
---@param parent Scope?
---@return table
function job.prepare(given, options, parent)
  local self = open(given, options.set, parent)
  self.options, self.strategy = options, choose_strategy(self, options.strategy)
  self.path = type(given) == "string" and given or nil
  local range_specs
  self.problems, self.weights, self.keys, range_specs = problem_list.make(self, options, parent ~= nil)
  if options.tunes and range_specs[1] and not self.path then
    fault.raise("a range is traced in a second copy of its job, so tt.tune needs the job's path, not the job")
  end
  local script = self.scope.path or self.scope.parent and self.scope.parent.path
  self.summary = { name = self.name, problems = self.problems, weights = self.weights,
                   script = script and native.absolute(script), set = scope.args(self.scope), ranges = range_specs,
                   max_configs = max_configs(self) }
  return self
end

---A job with its keys but no problems, for tracing.
---@param path string
---@param set table?
---@return table
function job.load(path, set)
  local self = open(path, set)
  self.options, self.keys = {}, problem_list.keys_of(self)
  return self
end

---The same job with one problem: one of its own, with sizes in place of its ranges.
---@param self table
---@param index integer
---@param sizes table<string, integer>
---@param searchable boolean
---@return table
function job.at(self, index, sizes, searchable)
  local row = types.copy(self.problems[index])
  for name, size in pairs(sizes) do row[name] = size end
  local stored, why = problem_list.as_stored(self, self.keys, row)
  if not stored then
    fault.raise_at(self:line("validate"), "%s; leave such sizes out of the range, or give it a step", why)
  end
  local summary = types.copy(self.summary)
  summary.problems, summary.weights, summary.ranges = { stored }, nil, nil
  -- A reference that is the job's own defaults needs the space to find them.
  local spaceless = not searchable and self.spec.reference ~= "defaults"
  return setmetatable({ problems = summary.problems, summary = summary, spaceless = spaceless, whole = self,
                        place = index }, { __index = self })
end

---@param self table
---@param index integer
---@param device table|string a description, or an architecture
---@return table
function job.problem(self, index, device)
  local given = self.problems[index]
  local row = self.keys:with_defaults(ranges.at_end(given, ranges.of(self.keys, given), "last"))
  local made = problem.new(self, row, type(device) == "string" and profiles.get(device) or device)
  made.effort = self.options.tunes and effort.of(self.whole or self, self.place or index, made.device) or 1
  return made
end

---tt.space of a job.
---@param given table|string
---@param options table? set, problem, and device or arch
---@return userdata
function job.space(given, options)
  options = options or {}
  fault.check_keys(options, fault.set "set problem device arch", "tt.space")
  local self = job.prepare(given, { set = options.set, problems = options.problem and { options.problem } })
  return job.problem(self, 1, options.device or options.arch or profiles.default).space
end

return job
