-- Spaces: binds constraints to parameters, and gives the native space its fields and methods.
local fault = require "tiletune.fault"
local native = require "tiletune.native.space"
local parameters = require "tiletune.parameters"
local rng = require "tiletune.rng"

local MAX_VALUES, MAX_LIST = parameters.MAX_VALUES, 2000000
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

---What each argument name stands for. Parameters hide problem keys.
---@param params table
---@param problem table?
---@param device table?
---@return table<string, table>
local function readable(params, problem, device)
  local known = { device = { value = device } }
  for _, key in ipairs(fault.keys(problem or {})) do known[key] = { problem = problem, key = key } end
  for number, name in ipairs(fault.keys(params)) do
    known[name] = { param = number, name = name, values = params[name] }
  end
  return known
end

---Binds the names that a constraint reads.
---@param constraint table names, test and label
---@param known table
---@param branch integer? where it holds; default: everywhere
---@return table
local function make_rule(constraint, known, branch)
  local label, args = constraint.label, {}
  for i, name in ipairs(constraint.names) do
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
  return { test = constraint.test, label = label, args = args, branch = branch }
end

---@param params table name = a list of values, or a choice
---@param constraints table?
---@param problem table?
---@param device table?
---@param where string? the place to blame for a fault in `params`, such as "job.lua:7"
---@return userdata
function space.new(params, constraints, problem, device, where)
  local values, outline, found = parameters.read(params, constraints, problem, device, where)
  local known, rules = readable(values, problem, device), {}
  for i, each in ipairs(found) do rules[i] = make_rule(each.constraint, known, each.branch) end
  local self, choices = native.new(values, rules, outline), {}
  for _, branch in ipairs(outline.branches) do
    for name, entry in pairs(branch) do choices[name] = choices[name] or entry.opens end
  end
  state_of(self).choices = choices
  state_of(self).known, state_of(self).problem, state_of(self).device = known, problem, device
  return self
end

---Notes the method that will time the space's configurations.
---@param self userdata
---@param method string
function space.time_by(self, method) state_of(self).method = method end

---The problem, the device and the method that a space was made for, where it was given them.
---@param self userdata
---@return table?, table?, string?
function space.made_for(self) return state_of(self).problem, state_of(self).device, state_of(self).method end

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

---Whether a parameter is a choice in any branch of a space that space.new made.
---@param self userdata
---@param name string
---@return boolean
function space.is_choice(self, name)
  return state_of(self).choices[name] ~= nil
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

---A copy of a configuration, with idle and default values for the parameters that it omits.
---@param config table
---@return table
function methods:complete(config)
  state_of(self)
  if type(config) ~= "table" then fault.raise("a configuration is a table, not %s", type(config)) end
  return native.complete(self, config)
end

---The names of the parameters that do not apply to a configuration.
---@param config table
---@return string[]
function methods:idle(config)
  return native.idle(self, methods.complete(self, config)) or {}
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
  local constraint = parameters.read_constraint(filter, fault.where())
  if constraint then
    rules[1] = make_rule(constraint, state.known)
  else
    fault.check_keys(filter, state.fields.params, "where")
    if filter[1] ~= nil then fault.raise("where wants name = value, or a function") end
    for i, name in ipairs(fault.keys(filter)) do rules[i] = pin(name, filter[name], state.known) end
  end
  local part = native.where(self, rules)
  state_of(part).known, state_of(part).rng = state.known, state.rng
  return part
end

---A checked value of the limit `min_gain`.
---@param gain any
---@param where string? default: the user's current line
---@return number
function space.min_gain(gain, where)
  if type(gain) == "number" and gain >= 0 and gain < 1 then return gain end
  return fault.raise_at(where or fault.where(), "min_gain must be a share of the speed, from 0 to under 1, not %s",
    tostring(gain))
end

---A search's checked options, as tt_script_search_options reads them.
---@param options table seed, budget, patience and min_gain, each of which may be absent
---@return number[]
function space.limits(options)
  local function count(name, min) return options[name] ~= nil and fault.integer(options[name], name, min) or 0 end
  return { count("seed", 0), count("budget", 1), count("patience", 1), space.min_gain(options.min_gain or 0) }
end

---Searches for the lowest value of a Lua function, with no GPU.
---@param objective function of a configuration; nil, NaN and infinities are failures
---@param options table? strategy, seed, budget, patience and min_gain
---@return table? config, number? score, integer tried
function methods:minimize(objective, options)
  state_of(self)
  options = options or {}
  fault.check_keys(options, fault.set("strategy seed budget patience min_gain"), "minimize")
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
  native.minimize(self, measure, options.strategy, space.limits(options))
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
