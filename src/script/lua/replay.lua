-- tt.replay: runs a strategy on a recorded space, through the code that drives a GPU.
require "tiletune.space"
local fault = require "tiletune.fault"
local native = require "tiletune.native.replay"

local OPTIONS = fault.set("record strategy budget patience seeds seed batch pending job gpu set")
local KINDS = { job = "string", gpu = "string", set = "table" }
local MAX_SEEDS = 100000

local replay = {}

---@param options table
---@param name string
---@param default integer
---@param min integer
---@param max integer?
---@return integer
local function count(options, name, default, min, max)
  return options[name] == nil and default or fault.integer(options[name], name, min, max)
end

---@param path any
---@param options table
local function check(path, options)
  fault.check_keys(options, OPTIONS, "tt.replay")
  if type(path) ~= "string" then fault.raise("tt.replay wants the path of a record, not %s", type(path)) end
  for _, name in ipairs(fault.keys(KINDS)) do
    if options[name] ~= nil and type(options[name]) ~= KINDS[name] then
      fault.raise("%s must be a %s, not a %s", name, KINDS[name], type(options[name]))
    end
  end
  local kind = type(options.strategy)
  if kind ~= "nil" and kind ~= "string" and kind ~= "function" then
    fault.raise("a strategy is a name, a .lua file or a function(s), not a %s", kind)
  end
  if options.batch and options.pending then fault.raise("give batch or pending, not both") end
end

---Takes (path, options), or one table with the path first or as `record`.
---@param path string|table
---@param options table?
---@return table
function replay.run(path, options)
  if type(path) == "table" then path, options = path.record or path[1], path end
  options = options or {}
  check(path, options)
  local seeds, first_seed = count(options, "seeds", 1, 1, MAX_SEEDS), count(options, "seed", 0, 0)
  local budget, patience = count(options, "budget", 0, 1), count(options, "patience", 0, 1)
  local width = count(options, options.pending and "pending" or "batch", 1, 1)

  local recording, space, format, about, best_ms, best_config = native.open(path, options.job, options.gpu, options.set)
  if format ~= "store" and (options.job or options.gpu or next(options.set or {})) then
    fault.raise("%s is not a store, so job, gpu and set have nothing to choose from", path)
  end
  if not best_ms then fault.raise("%s: no configuration in it passed, so there is no optimum to find", path) end
  about = about or {}
  local summary = { replay = true, record = path, format = format, job = about.job, gpu = about.gpu,
                    problem = about.problem, size = space.size, best_ms = best_ms, best_config = best_config,
                    runs = {} }
  local fractions, tries = 0, 0
  for i = 1, seeds do
    local run = { seed = first_seed + i - 1 }
    summary.strategy, run.tried, run.failed, run.found_after, run.found_ms, run.config =
      native.run(recording, space, options.strategy, run.seed, budget, patience, width, options.pending ~= nil)
    run.fraction = run.found_ms and best_ms / run.found_ms or 0.0
    fractions, tries, summary.runs[i] = fractions + run.fraction, tries + run.tried, run
  end
  summary.mean_fraction, summary.mean_tried = fractions / seeds, tries / seeds
  return summary
end

return replay
