-- How a winner's time depends on its rest, when it would reach the card's power cap. Prints Markdown.
--   tiletune run bench/gemm/power.lua
local tt = require "tiletune"

local job = tt.path "../../scripts/gemm.lua"
local WAYS = {
  { "alone, rest 1", { rest = 1 } },
  { "alone, no rest, after 25 ms", { warmup = "25ms" } },
  { "alone, no rest, for 1 s after 1 s", { warmup = "1s", repeats = "1s" } },
}

local titles = { "side", "its final" }
for _, way in ipairs(WAYS) do titles[#titles + 1] = way[1] end
print("| " .. table.concat(titles, " | ") .. " |\n" .. ("| --- "):rep(#titles) .. "|")
for _, side in ipairs { 2048, 4095, 4096, 6144 } do
  local problem = { m = side, n = side, k = side }
  local best = tt.tune(job, { problem = problem, quiet = true }).best
  local cells = { side, ("%.1f us"):format(1000 * best.time_ms) }
  for _, way in ipairs(WAYS) do
    local options = { problem = problem, set = { baselines = false }, configs = { best.config }, timing = way[2],
      quiet = true }
    local time_ms = tt.bench(job, options).results[1].time_ms
    cells[#cells + 1] = ("%+.1f%%"):format(100 * (time_ms / best.time_ms - 1))
  end
  print("| " .. table.concat(cells, " | ") .. " |")
end
