-- The job's own search. Estimates rank tilings well but say little about the other parameters, so it goes down their
-- list, and meanwhile climbs from the best results one parameter at a time. The winners of the nearest
-- problems come first, and the model, which has learnt from those problems too, says which steps are worth taking.
local space = require "gemm.space"

-- A round should keep the compilers busy, and yet leave time for several more.
local SEEDS_A_ROUND, MOST_SEEDS, STEPS_A_ROUND, LEADERS = 16, 64, 24, 3
local EARLIER_EACH, MOST_EARLIER = 2, 8

---The best configuration of each of the best few tile sizes. Its close relatives would only repeat its steps.
---@param results table[] best first
---@return table[]
local function leaders_of(results)
  local leaders, seen = {}, {}
  for _, result in ipairs(results) do
    local tile = result.config.tile_m << 16 | result.config.tile_n
    if #leaders < LEADERS and not seen[tile] then leaders[#leaders + 1], seen[tile] = result.config, true end
  end
  return leaders
end

---@param s table
return function(s)
  local seeds, results, seen, taken, sown = space.seeds(s.problem, s.device, s.method), {}, {}, 0, 0
  ---Adds a configuration to a batch if it is valid and new.
  local function add(batch, config)
    local values = {}
    for i, name in ipairs(s.space.names) do values[i] = tostring(config[name]) end
    local key = table.concat(values, " ")
    if not seen[key] and s.space:contains(config) then batch[#batch + 1], seen[key] = config, true end
  end

  ---The steps from the best results, the most promising first; or, before any result, the winners nearby.
  local function steps()
    if #results == 0 then return s:earlier_best(EARLIER_EACH) end
    local configs = {}
    for _, leader in ipairs(leaders_of(results)) do
      local near = s.space:neighbors(leader, 1)
      table.move(near, 1, #near, #configs + 1, configs)
    end
    local predictions = s:predict(s.rng:shuffle(configs))
    table.sort(predictions, function(a, b) return a.improvement > b.improvement end)
    for i, prediction in ipairs(predictions) do configs[i] = prediction.config end
    return configs
  end

  repeat
    -- Most steps need no compile, so they come first.
    local batch = {}
    for _, config in ipairs(steps()) do
      if #batch < (#results == 0 and MOST_EARLIER or STEPS_A_ROUND) then add(batch, config) end
    end
    local full = #batch + SEEDS_A_ROUND
    while #batch < full and taken < #seeds and sown < MOST_SEEDS do
      local before = #batch
      taken = taken + 1
      add(batch, s.space:complete(seeds[taken]))
      sown = sown + #batch - before
    end
    for _, config in ipairs(#results + #batch == 0 and s.space:sample(SEEDS_A_ROUND) or {}) do add(batch, config) end
    table.move(s:measure(batch), 1, #batch, #results + 1, results)
    table.sort(results, function(a, b) return a.score < b.score end)
  until #batch == 0
end
