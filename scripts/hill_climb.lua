-- A strategy: steepest descent from the best of a few random configurations, restarted a few times.
--   tiletune replay results/sgemm_h100.csv --strategy scripts/hill_climb.lua --budget 60

local RESTARTS = 20

---The result with the lowest score. A failure's score is math.huge.
---@param results table[]
---@return table?
local function best_of(results)
  table.sort(results, function(a, b) return a.score < b.score end)
  return results[1]
end

return function(s)
  for _ = 1, RESTARTS do
    local here = best_of(s:measure(s.space:sample(6)))
    while true do
      local step = best_of(s:measure(s.space:neighbors(here.config, 1)))
      if not step or step.score >= here.score then break end
      here = step
    end
  end
end
