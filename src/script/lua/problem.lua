-- One problem of a job on one device: its space, and the answers to the tuner's callbacks (src/tune/job.h).
local buffers = require "tiletune.buffers"
local defaults = require "tiletune.defaults"
local effort = require "tiletune.effort"
local fault = require "tiletune.fault"
local gpu = require "tiletune.gpu"
local objective = require "tiletune.objective"
local recorder = require "tiletune.recorder"
local space = require "tiletune.space"
local timing = require "tiletune.timing"
local types = require "tiletune.types"

local problem = {}
problem.__index = problem

---@param t table
---@param what string
---@return table
local function strict(t, what)
  return setmetatable(types.copy(t), {
    __index = function(_, key) return fault.raise("%s has no '%s'%s", what, tostring(key), fault.suggest(key, t)) end,
  })
end

---Calls a job's function. A problem key that is missing reads as nil, so an error that follows says which it was.
---@param fn function
---@param ... any
---@return any
function problem:call(fn, ...)
  self.missing = nil
  local ok, result = pcall(fn, ...)
  if ok then return result end
  error(self.missing and type(result) == "string" and result .. "\n" .. self.missing or result, 0)
end

---One of the job's keys: the value itself, or what the function returns.
---@param key string
---@param ... any
---@return any
function problem:value(key, ...)
  local value = self.job.spec[key]
  if type(value) == "function" then return self:call(value, ...) end
  return value
end

---@param job table
---@param row table
---@param device table
---@return table
function problem.new(job, row, device)
  local self = setmetatable({ job = job, row = row, device = strict(device, "the device"), read = {},
                              changed = {} }, problem)
  self.p = setmetatable(types.copy(row), {
    __index = function(_, key)
      self.missing = ("%s: the problem has no key '%s'%s"):format(fault.where(), tostring(key), fault.suggest(key, row))
    end,
  })
  if job.spaceless then
    self.space = space.new({})
    return self
  end
  self.space = space.new(self:value("params", self.p, self.device), job.spec.constraints, row, self.device,
    job:line("params"))
  for _, name in ipairs(fault.keys(job.runtime)) do
    if not self.space.params[name] then
      fault.raise_at(job:line("runtime"), "runtime: there is no parameter '%s'%s", name,
        fault.suggest(name, self.space.params))
    end
  end
  return self
end

---A copy of a configuration that the user wrote, with the parameters that it omits filled in.
---@param self table
---@param config any
---@param what string
---@param where string?
---@return table
local function complete_config(self, config, what, where)
  local params = self.space.params
  if type(config) ~= "table" then fault.raise_at(where, "%s must be a table of parameter = value", what) end
  for name, value in pairs(config) do
    if not (type(value) == "string" or type(value) == "boolean" or types.finite(value)) then
      fault.raise_at(where, "%s: '%s' must be a number, a boolean or a string", what, name)
    end
    if not params[name] then
      fault.raise_at(where, "%s: there is no parameter '%s'%s", what, name, fault.suggest(name, params))
    end
  end
  local whole = self.space:complete(config)
  for _, name in ipairs(self.space.names) do
    if whole[name] == nil then fault.raise_at(where, "%s gives no value for '%s'", what, name) end
  end
  return whole
end

---@param self table
---@param given any name = configuration, or a list of configurations
---@param where string?
---@return table[] { name, config }
local function list_configs(self, given, where)
  if type(given) ~= "table" then fault.raise_at(where, "configs must give a table of name = configuration") end
  local list = {}
  for i, config in ipairs(given) do list[i] = { config = config } end
  for _, name in ipairs(fault.keys(given)) do list[#list + 1] = { name = name, config = given[name] } end
  for i, entry in ipairs(list) do
    local what = ("configuration %s"):format(entry.name and "'" .. entry.name .. "'" or i)
    entry.config = complete_config(self, entry.config, what, where)
  end
  return list
end

---The job's hints. They are for its own strategy, so a caller who picks another gets none.
---@param self table
---@param method string
---@return table[] { config }
local function list_hints(self, method)
  local job = self.job
  if not job.spec.hints or job.spaceless or job.options.strategy or not job.options.tunes then return {} end
  local given, where = self:value("hints", self.p, self.device, method), job:line("hints")
  if type(given) ~= "table" or fault.keys(given)[1] then
    fault.raise_at(where, "hints must give a list of configurations")
  end
  return list_configs(self, given, where)
end

---@param self table
---@param key string
---@return number?
local function amount(self, key)
  local value = self:value(key, self.p)
  if self.job.spec[key] ~= nil and not (types.finite(value) and value >= 0) then
    fault.raise_at(self.job:line(key), "%s must be a number of at least 0, not %s", key, tostring(value))
  end
  return value
end

---The type that the job's flops are done in, if it says.
---@param self table
---@return string?
local function arithmetic(self)
  local given = self:value("arithmetic", self.p)
  if given == nil or given == "tf32" then return given end
  return type(given) == "string" and types.canonical(given)
    or fault.raise_at(self.job:line("arithmetic"), "arithmetic wants a type or \"tf32\", not '%s'", tostring(given))
end

---Works out what reference = "defaults" runs. Gives the other named configurations, since it is a baseline instead.
---@param self table
---@param configs any
---@return any
local function take_defaults(self, configs)
  local others = type(configs) == "table" and types.copy(configs) or {}
  local config, unedited = defaults.config(self, type(others.defaults) == "table" and others.defaults or {})
  config = complete_config(self, config, "configuration 'defaults'", self.job:line("configs"))
  self.defaults, others.defaults = { config = config, unedited = unedited }, nil
  return type(configs) == "table" and others or configs
end

---All that the tuner needs besides plans.
---@return table
function problem:describe()
  local job, spec = self.job, self.job.spec
  for _, key in ipairs { "buffers", "run" } do
    if not spec[key] then fault.raise_at(job.where, "the job has no `%s`", key) end
  end
  local list
  list, self.b, self.spool = buffers.resolve(self:value("buffers", self.p, self.device), job.dir, job:line("buffers"),
    self.device.memory_bytes, job.options)
  buffers.check_shapes(list, self.row)
  -- The job's reference is left out where --expect gives all that it would.
  local needs_reference = job.options.expect == nil
  for _, buffer in ipairs(list) do
    needs_reference = needs_reference or buffer.role ~= "input" and buffer.check ~= false and not buffer.expect
  end
  self.objective = objective.new(job, self:value("limits", self.p) or {})
  local method = timing.resolve(spec.timing, job.options.timing, job:line("timing"))
  method.race = method.race and self.objective.follows_time
  method.energy = method.energy or self.objective.needs_energy or nil
  local decided_by = timing.deciding_method(spec, job.options.timing, job:line("decided_by"))
  space.time_by(self.space, decided_by)
  local configs = not job.spaceless and self:value("configs", self.p, self.device, decided_by) or {}
  local baselines = types.copy(spec.baselines or {})
  if spec.reference == "defaults" then
    configs, baselines.defaults = take_defaults(self, configs), true
  end
  return {
    buffers = list, timing = method, reference = spec.reference ~= nil and needs_reference,
    baselines = fault.keys(baselines), decided_by = decided_by, arithmetic = arithmetic(self),
    objective = { name = self.objective.name, maximize = self.objective.maximize },
    limits = self.objective.limits_text, follows_time = self.objective.follows_time,
    needs_energy = self.objective.needs_energy,
    configs = list_configs(self, configs, job:line("configs")), hints = list_hints(self, decided_by),
    given = job.options.configs and list_configs(self, job.options.configs, fault.where()),
    flops = amount(self, "flops"), bytes = amount(self, "bytes"), where = job:line("params"),
    budget = effort.count(amount(self, "budget"), self.effort),
    patience = effort.count(amount(self, "patience"), self.effort),
    min_gain = spec.min_gain and space.min_gain(spec.min_gain, job:line("min_gain")),
    time = spec.time and timing.seconds(spec.time, "time", job:line("time")) * (self.effort or 1),
  }
end

---The user's `c`, which notes the parameters that are read.
---@param self table
---@param config table
---@param unedited table? see defaults.config
---@return table
local function watched(self, config, unedited)
  return setmetatable({}, {
    __index = function(_, name)
      if config[name] == nil then
        fault.raise("there is no parameter '%s'%s", tostring(name), fault.suggest(name, config))
      end
      if unedited and unedited[name] == false then
        fault.raise("the source's own value of '%s' is not clear; give it in configs = { defaults = { ... } }", name)
      end
      self.read[name] = true
      return config[name]
    end,
    __pairs = function(c)
      local names, at = fault.keys(config), 0
      return function()
        at = at + 1
        if names[at] then return names[at], c[names[at]] end
      end
    end,
  })
end

---@param subject table { config }, { baseline }, or neither for the reference
---@return table { plan, sources } or { skip }
function problem:record(subject)
  local spec = self.job.spec
  local own = subject.baseline and (spec.baselines or {})[subject.baseline]
  local as_it_stands = not subject.config and not own and self.defaults or {}
  local config = subject.config or as_it_stands.config
  local c = config and watched(self, config, as_it_stands.unedited)
  local fn = config and spec.run or own or spec.reference
  local args = config and { c, self.p, self.b } or { self.p, self.b }
  local recording = recorder.new(self, config, c, as_it_stands.unedited)
  local recorded = self:call(gpu.record, recording, self.device, fn, table.unpack(args))
  if subject.config and not recorded.skip then
    self.first = self.first or config
    for name, value in pairs(config) do self.changed[name] = self.changed[name] or value ~= self.first[name] or nil end
  end
  local timed = recorded.skip or not (config or subject.baseline)
  for _, op in ipairs(recorded.plan and recorded.plan.ops or {}) do timed = timed or not op.phase end
  return timed and recorded or fault.raise_at(fault.defined_at(fn), "the function recorded nothing to time")
end

---@param result table
---@return table
function problem:score(result)
  return self:call(objective.score, self.objective, result, self.p)
end

---@return table[] { name, macro, read }
function problem:varied()
  local list, macros = {}, self.job.spec.macros ~= false
  for i, name in ipairs(fault.keys(self.changed)) do
    -- A choice has an effect through its branches, even if nothing reads it.
    local read = self.read[name] or space.is_choice(self.space, name)
    list[i] = { name = name, macro = macros and not self.job.runtime[name], read = read }
  end
  return list
end

return problem
