-- Checks random configurations of every GEMM family, from a space far wider than a search's, and prints the counts.
--   tiletune run bench/gemm/check.lua PROBLEMS.csv COUNT [FAMILY...] --db :memory:
local tt = require "tiletune"

local families = arg[3] and { table.unpack(arg, 3) } or { "wgmma", "mma", "simt", "library" }
local problems, count = arg[1], math.tointeger(tonumber(arg[2]))
assert(problems and count, "usage: tiletune run bench/gemm/check.lua PROBLEMS.csv COUNT [FAMILY...]")

local tallies = {}

---@param s table
local function sample_each_family(s)
  local configs, tally = {}, {}
  for _, family in ipairs(families) do
    local sample = s.space:where { family = family }:sample(family == "library" and tt.cdiv(count, 6) or count)
    table.move(sample, 1, #sample, #configs + 1, configs)
    tally[family] = { tried = #sample, right = 0 }
  end
  tallies[#tallies + 1] = tally
  for _, result in ipairs(s:measure(configs)) do
    local counts = tally[result.config.family]
    if result.status == "ok" and result.verified then counts.right = counts.right + 1 end
  end
end

local outcome = tt.tune(tt.path "../../scripts/gemm.lua", {
  problems = problems, set = { tiles = 16, slack = 8, baselines = false }, strategy = sample_each_family, budget = 1000,
  timing = { mode = "host", flush = "none", warmup = 0, repeats = 1 }, finals = "1us", quiet = true,
})

print("| m | n | k | dtype | trans_b | scenario | data | " .. table.concat(families, " | ") .. " |")
print(("| --- "):rep(7 + #families) .. "|")
local failures = {}
for i, final in ipairs(outcome.problems) do
  local p = final.problem
  local row = { p.m, p.n, p.k, p.dtype, tostring(p.trans_b), p.scenario, p.data or "random" }
  for _, family in ipairs(families) do
    local counts = tallies[i][family]
    row[#row + 1] = counts.tried > 0 and counts.right .. " of " .. counts.tried or ""
  end
  print("| " .. table.concat(row, " | ") .. " |")
  for _, failure in ipairs(final.failures or {}) do
    failures[#failures + 1] = ("%dx%dx%d: %s: %s"):format(p.m, p.n, p.k, failure.status, failure.message)
  end
end
if #failures > 0 then error(table.concat(failures, "\n"), 0) end
