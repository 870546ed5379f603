-- What a job wants: its metrics, its objective and its limits, applied to a result.
local fault = require "tiletune.fault"
local types = require "tiletune.types"

local objective = {}

local FIELDS = fault.set [[time_ms p20_ms p80_ms min_ms mean_ms enqueue_ms tflops gbps bandwidth_share energy_j
                           peak_bytes workspace_bytes registers spill_bytes shared_bytes]]
local RATES = fault.set "tflops gbps bandwidth_share"
local NEEDS = { tflops = "the job's `flops`", energy_j = "NVML, and a card that reports energy" }

---@param job table
---@param name any
---@param key string the job's key that names it
local function check_name(job, name, key)
  local known = fault.set(table.concat(fault.keys(FIELDS), " "))
  for metric in pairs(job.spec.metrics or {}) do known[metric] = true end
  if not known[name] then
    fault.raise_at(job:line(key), "%s: '%s' is no result field or metric%s", key, tostring(name),
      fault.suggest(name, known))
  end
end

---@param job table
---@param limits any
---@return table
function objective.new(job, limits)
  local given = job.spec.objective or "time_ms"
  given = type(given) == "table" and given or { given }
  fault.check_keys(given, fault.set "name maximize", "objective", job:line("objective"))
  local goal = given[1] or given.name
  if type(goal) ~= "function" then check_name(job, goal, "objective") end
  if type(limits) ~= "table" then fault.raise_at(job:line("limits"), "limits must give a table of name = bound") end
  local listed = {}
  for name, bound in pairs(limits) do
    listed[name] = tostring(bound)
    check_name(job, name, "limits")
    if type(bound) ~= "number" then
      fault.raise_at(job:line("limits"), "the limit on %s must be a number, not '%s'", name, tostring(bound))
    end
  end
  local maximize = given.maximize or given.maximize == nil and RATES[goal] or false
  return { job = job, goal = goal, limits = limits, limits_text = listed, maximize = maximize,
           name = type(goal) == "string" and goal or given.name or "objective",
           -- Only then does a slower candidate always lose, so that racing may stop timing it.
           follows_time = goal == "time_ms" and not maximize or RATES[goal] and maximize or false,
           needs_energy = goal == "energy_j" or limits.energy_j ~= nil }
end

---@param value any
---@param what string
---@param where string?
---@return number
local function finite(value, what, where)
  if types.finite(value) then return value end
  return fault.raise_at(where, "%s must be a finite number, not %s%s", what, tostring(value),
    NEEDS[what] and "; it needs " .. NEEDS[what] or "")
end

---@param self table
---@param result table
---@param p table
---@return table { score, metrics, over_limit }
function objective.score(self, result, p)
  local job, metrics = self.job, {}
  result.metrics = metrics
  for _, name in ipairs(fault.keys(job.spec.metrics or {})) do
    local fn = job.spec.metrics[name]
    local value = fn(result, p, result.config)
    metrics[name] = value ~= nil and finite(value, "the metric " .. name, fault.defined_at(fn)) or nil
  end
  local value = type(self.goal) == "function" and self.goal(result, p, result.config) or metrics[self.goal]
    or result[self.goal]
  local scored = { metrics = next(metrics) and metrics }
  if value ~= nil or result.config then
    scored.score = finite(value, self.name, job:line("objective")) * (self.maximize and -1 or 1)
  end
  for _, name in ipairs(result.config and fault.keys(self.limits) or {}) do
    local amount = metrics[name] or result[name] or not NEEDS[name] and 0 or nil
    if finite(amount, name, job:line("limits")) > self.limits[name] then
      scored.over_limit = scored.over_limit or name
    end
  end
  return scored
end

return objective
