-- Runs a user's function(s) as a coroutine that yields the configurations it wants measured.
local fault = require "tiletune.fault"
local rng = require "tiletune.rng"
local scope = require "tiletune.scope"
local space = require "tiletune.space"

-- A strategy that makes this many calls in a row for nothing new has run out.
local MAX_IDLE_CALLS = 10000
local MAX_LEADERS = 1000

local strategy = {}

---The function(s) that a file returns.
---@param path string
---@param parent Scope? the job's, whose settings it may read
---@return function
function strategy.load(path, parent)
  local fn = scope.run(scope.new(nil, parent), path)
  if type(fn) ~= "function" then fault.raise_at(path, "a strategy file must return function(s), not %s", type(fn)) end
  return fn
end

---The `s` that a strategy is given.
---@param run table
---@param searched userdata
---@param seed integer
---@return table
local function make_handle(run, searched, seed)
  local s = { space = searched, rng = rng.new(seed) }
  s.problem, s.device, s.method = space.made_for(searched)
  local results, best, idle_calls = {}, nil, 0
  space.use_rng(searched, s.rng)

  local function check(self, name)
    if self ~= s then fault.raise("call it as s:%s(...), with a colon", name) end
    if coroutine.running() ~= run.thread then fault.raise("s:%s works only in the strategy's own coroutine", name) end
  end

  function s:measure(configs)
    check(self, "measure")
    if type(configs) ~= "table" and type(configs) ~= "userdata" then
      fault.raise("s:measure wants a list of configurations, not %s", type(configs))
    end
    if type(configs) == "table" and configs[1] == nil and next(configs) then return s:measure({ configs })[1] end
    local keys, wanted, queued = {}, {}, {}
    for i = 1, #configs do
      local key = space.key(searched, configs[i])
      if not results[key] and not queued[key] then wanted[#wanted + 1], queued[key] = key, true end
      keys[i] = key
      if #wanted > run.remaining() then break end -- this call will not return
    end
    idle_calls = #wanted == 0 and idle_calls + 1 or 0
    if idle_calls >= MAX_IDLE_CALLS then coroutine.yield(run) end
    for i, result in ipairs(#wanted > 0 and coroutine.yield(run, wanted) or {}) do
      results[wanted[i]] = result
      if result.score < (best and best.score or math.huge) then best = result end
    end
    for i, key in ipairs(keys) do keys[i] = results[key] end
    return keys
  end

  function s:predict(configs)
    check(self, "predict")
    if type(configs) ~= "table" and type(configs) ~= "userdata" then
      fault.raise("s:predict wants a list of configurations, not %s", type(configs))
    end
    if type(configs) == "table" and configs[1] == nil and next(configs) then return s:predict({ configs })[1] end
    if type(configs) == "userdata" then configs = configs:list() end
    local keys = {}
    for i, config in ipairs(configs) do keys[i] = space.key(searched, config) end
    local predictions = run.predict(keys)
    for i, prediction in ipairs(predictions) do prediction.config = configs[i] end
    return predictions
  end

  function s:earlier_best(count)
    check(self, "earlier_best")
    count = fault.integer(count or 1, "the count", 1, MAX_LEADERS)
    local lists, configs, seen = run.leaders(count), {}, {}
    for place = 1, count do
      for _, list in ipairs(lists) do
        local key = list[place] and space.key(searched, list[place])
        if key and not seen[key] then configs[#configs + 1], seen[key] = list[place], true end
      end
    end
    return configs
  end

  function s:remaining()
    check(self, "remaining")
    return run.remaining()
  end

  function s:best()
    check(self, "best")
    return best
  end

  return s
end

---A function that takes the results last asked for, and returns the keys wanted next, or nil at the end.
---@param fn function
---@param searched userdata
---@param seed integer
---@param run table the search's own functions: remaining, predict and leaders
---@return function
function strategy.start(fn, searched, seed, run)
  local s = make_handle(run, searched, seed)
  run.thread = coroutine.create(function() fn(s) end)
  return function(results)
    local ok, token, wanted = coroutine.resume(run.thread, results)
    if not ok then error(token, 0) end
    if token ~= run and coroutine.status(run.thread) ~= "dead" then
      fault.raise_at(fault.defined_at(fn), "a strategy must not yield; s:measure does the waiting")
    end
    return wanted
  end
end

return strategy
