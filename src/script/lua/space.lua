-- Spaces: checks parameters and constraints, and gives the native space its fields and methods.
local fault = require "tiletune.fault"
local native = require "tiletune.native.space"
local rng = require "tiletune.rng"

local MAX_PARAMS, MAX_VALUES, MAX_LIST = 64, 65535, 2000000
local MAX_REPEATS = 1000 -- a sampled space has run out after this many draws in a row that are not new

local space, methods = {}, {}

-- For each space: its fields, what its constraints may read, and its generator.
local states = setmetatable({}, { __mode = "k" })

---@param self userdata
---@return table
local function state_of(self)
  if getmetatable(self) ~= native.metatable then fault.raise("call a space's methods with a colon: space:list()") end
  if not states[self] then
    local params, cartesian, size, enumerated = native.describe(self)
    local fields = { params = params, names = fault.keys(params), cartesian = cartesian, size = size,
                     enumerated = enumerated }
    states[self] = { fields = fields, rng = rng.new(0) }
  end
  return states[self]
end

---@param t any
---@return boolean
local function is_list(t)
  if type(t) ~= "table" then return false end
  local count = 0
  for _ in next, t do count = count + 1 end
  for i = 1, count do
    if t[i] == nil then return false end
  end
  return true
end

---A checked copy of one parameter's values, with integral floats as integers.
---@param name string
---@param values any
---@param where string?
---@return table
local function check_values(name, values, where)
  if not is_list(values) then
    fault.raise_at(where, "parameter '%s' wants a list of values, such as { 1, 2 }, not %s", name,
      type(values) == "table" and "a table with names or gaps" or "a " .. type(values))
  end
  if #values == 0 then fault.raise_at(where, "parameter '%s' has no values", name) end
  if #values > MAX_VALUES then
    fault.raise_at(where, "parameter '%s' has %d values; the most is %d", name, #values, MAX_VALUES)
  end
  local copy, seen = {}, {}
  for i, value in ipairs(values) do
    local kind = type(value)
    if kind == "number" then
      if value - value ~= 0 then fault.raise_at(where, "parameter '%s' has a value that is not finite", name) end
      value = math.tointeger(value) or value
    elseif kind == "string" then
      if not utf8.len(value) or value:find("%c") then
        fault.raise_at(where, "parameter '%s' has a string that is not one line of UTF-8 text", name)
      end
    elseif kind ~= "boolean" then
      fault.raise_at(where, "parameter '%s' has a %s as a value; use numbers, booleans or strings", name, kind)
    end
    if seen[value] then fault.raise_at(where, "parameter '%s' has the value %s twice", name, tostring(value)) end
    copy[i], seen[value] = value, true
  end
  return copy
end

---@param params any
---@param where string?
---@return table<string, table>
local function check_params(params, where)
  if type(params) ~= "table" then fault.raise_at(where, "params wants name = values, not a %s", type(params)) end
  for name in next, params do
    if type(name) ~= "string" then fault.raise_at(where, "each of params needs a name, as in tile = { 16, 32 }") end
  end
  local names, copy = fault.keys(params), {}
  if #names > MAX_PARAMS then fault.raise_at(where, "there are %d parameters; the most is %d", #names, MAX_PARAMS) end
  for _, name in ipairs(names) do
    if not name:find("^[%a_][%w_]*$") then fault.raise_at(where, "the parameter name '%s' is no C identifier", name) end
    copy[name] = check_values(name, params[name], where)
  end
  return copy
end

---What each argument name stands for. Parameters hide problem keys.
---@param params table
---@param problem table?
---@param device table?
---@return table<string, table>
local function readable(params, problem, device)
  local known = { device = { value = device } }
  for _, key in ipairs(fault.keys(problem or {})) do known[key] = { problem = problem, key = key } end
  for number, name in ipairs(fault.keys(params)) do known[name] = { param = number, values = params[name] } end
  return known
end

---@param test function
---@param known table
---@param where string?
---@return table
local function make_rule(test, known, where)
  local info = debug.getinfo(test, "Su")
  if info.what == "C" then fault.raise_at(where, "a constraint must be written in Lua, with named arguments") end
  local label, args = fault.defined_at(test), {}
  if info.isvararg then fault.raise_at(label, "a constraint cannot be a vararg function: name what it reads") end
  for i = 1, info.nparams do
    local name = debug.getlocal(test, i) or fault.raise_at(where, "a constraint has lost its argument names")
    local arg = known[name]
    if not arg then
      fault.raise_at(label, "the constraint's argument '%s' is not a parameter, a problem key or 'device'%s", name,
        fault.suggest(name, known))
    end
    args[i] = arg.problem and { value = arg.problem[arg.key] } or arg
    if not arg.param and args[i].value == nil then
      fault.raise_at(label, "the constraint reads '%s', but none was given", name)
    end
  end
  return { test = test, label = label, args = args }
end

---@param params table name = list of values
---@param constraints function[]?
---@param problem table?
---@param device table?
---@param where string? the place to blame for a fault in `params`, such as "job.lua:7"
---@return userdata
function space.new(params, constraints, problem, device, where)
  params = check_params(params or {}, where)
  if constraints ~= nil and not is_list(constraints) then
    fault.raise_at(where, "constraints wants a list of functions, as in { function(tile) return tile > 8 end }")
  end
  local known, rules = readable(params, problem, device), {}
  for i, test in ipairs(constraints or {}) do
    if type(test) ~= "function" then fault.raise_at(where, "constraint %d is a %s, not a function", i, type(test)) end
    rules[i] = make_rule(test, known, where)
  end
  local self = native.new(params, rules)
  state_of(self).known = known
  return self
end

---tt.space: the space of a job, of the job at a path, or of { params, constraints, problem, device }.
---@param spec table|string
---@param options table?
---@return userdata
function space.open(spec, options)
  local meta = getmetatable(spec)
  if type(spec) == "string" or type(meta) == "table" and meta.__name == "tiletune.job" then
    return require("tiletune.job").space(spec, options)
  end
  fault.check_keys(spec, fault.set("params constraints problem device"), "tt.space")
  options = options or {}
  fault.check_keys(options, fault.set("problem device"), "tt.space")
  local problem, device, params = options.problem or spec.problem, options.device or spec.device, spec.params
  if problem ~= nil and type(problem) ~= "table" then fault.raise("a problem is a table, not a %s", type(problem)) end
  if type(params) == "function" then params = params(problem or {}, device) end
  return space.new(params, spec.constraints, problem, device, fault.where())
end

---Makes the space, and those later cut from it, sample with this generator.
---@param self userdata
---@param generator table
function space.use_rng(self, generator)
  state_of(self).rng = generator
end

---The native key of a valid configuration; an error for any other.
---@param self userdata
---@param config any
---@return string
function space.key(self, config)
  if type(config) ~= "table" then fault.raise("a configuration is a table, not %s", type(config)) end
  local key, reason = native.find(self, config)
  if key then return key end
  local pairs_text = {}
  for i, name in ipairs(fault.keys(config)) do pairs_text[i] = name .. "=" .. tostring(config[name]) end
  return fault.raise("the configuration { %s } is not valid: %s", table.concat(pairs_text, " "), reason)
end

---Every configuration, or the first `limit`.
---@param limit integer?
---@return table[]
function methods:list(limit)
  local fields = state_of(self).fields
  local count = math.min(fields.size, limit and fault.integer(limit, "the limit", 0) or math.huge)
  if not fields.enumerated or count > MAX_LIST then
    fault.raise("%.3g configurations are too many to list; use sample or where", fields.size)
  end
  local configs = {}
  for i = 1, count do configs[i] = native.at(self, i) end
  return configs
end

---`count` distinct random configurations, or all if there are fewer. With no count: one, not in a list.
---@param count integer?
---@param seed (integer|table)? a seed or a generator, in place of the space's own
---@return table?
function methods:sample(count, seed)
  if count == nil then return methods.sample(self, 1, seed)[1] end
  local state = state_of(self)
  local generator = type(seed) == "table" and seed or seed ~= nil and rng.new(seed) or state.rng
  count = math.min(fault.integer(count, "the count", 0), state.fields.enumerated and state.fields.size or math.huge)
  if count > MAX_LIST then fault.raise("%d configurations are too many to sample", count) end
  local configs, seen, repeats = {}, {}, 0
  while #configs < count and (state.fields.enumerated or repeats < MAX_REPEATS) do
    local config, key = native.sample(self, generator:random(1 << 62))
    if not config then break end
    repeats = seen[key] and repeats + 1 or 0
    if repeats == 0 then configs[#configs + 1], seen[key] = config, true end
  end
  return configs
end

---The valid configurations that differ from this one in one parameter.
---@param config table
---@param reach integer? how many places a number may move in its sorted values; default: any
---@return table[]
function methods:neighbors(config, reach)
  state_of(self)
  reach = reach and math.min(fault.integer(reach, "the reach", 1), MAX_VALUES) or MAX_VALUES
  return native.neighbors(self, space.key(self, config), reach)
end

---Whether a configuration is valid, and if not, why.
---@param config table
---@return boolean, string?
function methods:contains(config)
  state_of(self)
  local key, reason = native.find(self, config)
  return key ~= nil, reason
end

---@param name string
---@param wanted any a value, a list of values, or a function of the value
---@param known table
---@return table
local function pin(name, wanted, known)
  local set = {}
  for _, value in ipairs(type(wanted) == "table" and wanted or { wanted }) do set[value] = true end
  local test = type(wanted) == "function" and function(value) return wanted(value) end
    or function(value) return set[value] == true end
  return { test = test, label = fault.where() or name, args = { known[name] } }
end

---The part of the space that matches; it may be empty.
---@param filter table|function name = value, list or predicate; or a constraint
---@return userdata
function methods:where(filter)
  local state, rules = state_of(self), {}
  state.known = state.known or readable(state.fields.params)
  if type(filter) == "function" then
    rules[1] = make_rule(filter, state.known, fault.where())
  else
    fault.check_keys(filter, state.fields.params, "where")
    if filter[1] ~= nil then fault.raise("where wants name = value, or a function") end
    for i, name in ipairs(fault.keys(filter)) do rules[i] = pin(name, filter[name], state.known) end
  end
  local part = native.where(self, rules)
  state_of(part).known, state_of(part).rng = state.known, state.rng
  return part
end

---Searches for the lowest value of a Lua function, with no GPU.
---@param objective function of a configuration; nil, NaN and infinities are failures
---@param options table? strategy, seed, budget and patience
---@return table? config, number? score, integer tried
function methods:minimize(objective, options)
  state_of(self)
  options = options or {}
  fault.check_keys(options, fault.set("strategy seed budget patience"), "minimize")
  if type(objective) ~= "function" then fault.raise("minimize wants a function, not %s", type(objective)) end
  local where, best, lowest, tried = fault.where(), nil, nil, 0
  local function measure(config)
    local score = objective(config)
    tried = tried + 1
    if score and type(score) ~= "number" then fault.raise_at(where, "a score is a number, not a %s", type(score)) end
    if not score or score - score ~= 0 then return nil end
    if not best or score < lowest then best, lowest = config, score end
    return score
  end
  local function count(name, min) return options[name] and fault.integer(options[name], name, min) or 0 end
  native.minimize(self, measure, options.strategy, count("seed", 0), count("budget", 1), count("patience", 1))
  return best, lowest, tried
end

---@param self userdata
---@param key any
---@return any
function native.metatable.__index(self, key)
  local fields = state_of(self).fields
  if type(key) == "number" then return key <= #self and native.at(self, key) or nil end
  if methods[key] then return methods[key] end
  if fields[key] ~= nil then return fields[key] end
  local known = fault.set(table.concat(fault.keys(fields), " ") .. " " .. table.concat(fault.keys(methods), " "))
  return fault.raise("a space has no '%s'%s", tostring(key), fault.suggest(key, known))
end

---@param self userdata
---@return integer
function native.metatable.__len(self)
  local fields = state_of(self).fields
  if not fields.enumerated then fault.raise("this space is sampled, not listed; use its size and sample") end
  return fields.size
end

fault.public(methods)

return space
