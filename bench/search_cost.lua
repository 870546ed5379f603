-- What a choice costs in a long search, and how soon the search of a huge space starts, in CPU time.
-- The objectives are formulas: nothing runs on a GPU.
--   tiletune run bench/search_cost.lua
local tt = require "tiletune"

---A rugged bowl over all the parameters, with 1 as its lowest value at `target`.
---@param space userdata
---@param target table
---@return function
local function bowl(space, target)
  return function(c)
    local sum, mix = 1, 0
    for i, name in ipairs(space.names) do
      sum = sum + math.log((c[name] + 1) / (target[name] + 1)) ^ 2 / i
      mix = mix * 31 + c[name] - target[name]
    end
    return sum * (1 + mix % 17 / 400)
  end
end

---@param label string
---@param build function
---@param budget integer
local function report(label, build, budget)
  local started, first = os.clock(), nil
  local space = build()
  local built, objective = os.clock(), bowl(space, space:sample())
  local _, score, tried = space:minimize(function(c)
    first = first or os.clock()
    return objective(c)
  end, { budget = budget })
  local choice_ms = 1e3 * (os.clock() - built) / tried
  local _, chance = space:minimize(objective, { budget = budget, strategy = "random" })
  print(("| %s | %.3g | %.2f | %d | %.2f | %.3f | %.3f |"):format(label, space.size, first - started, tried, choice_ms,
    1 / score, 1 / chance))
end

---@param constraint function
---@return function
local function trillion(constraint)
  local params = {}
  for name in ("abcdefghijkl"):gmatch(".") do params[name] = tt.range(1, 10) end
  return function() return tt.space { params = params, constraints = { constraint } } end
end

print("| space | valid | s to first trial | trials | ms a choice | reached | random reached |")
print("|---|---|---|---|---|---|---|")
report("hotspot", function() return tt.space(tt.path "jobs/hotspot_space.lua") end, 2000)
report("10^12, three parameters linked", trillion(function(a, b, c) return a * b <= 8 * c end), 300)
report("10^12, all linked", trillion(function(a, b, c, d, e, f, g, h, i, j, k, l)
  return a * b * c + d * e * f <= g * h * i + j * k * l
end), 300)
report("10^12, all linked, sparse", trillion(function(a, b, c, d, e, f, g, h, i, j, k, l)
  return a * b * c + d * e * f == g * h * i + j * k * l
end), 300)
