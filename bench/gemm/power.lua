-- How a winner's time depends on what the card did just before, when it runs at its power cap. Prints Markdown.
--   tiletune run bench/gemm/power.lua
local tt = require "tiletune"

local job = tt.path "../../scripts/gemm.lua"
local WAYS = {
  { "alone, after 25 ms", { baselines = false }, "25ms" },
  { "alone, after 1 s", { baselines = false }, "1s" },
  { "between the baselines", {}, "25ms" },
}

local titles = { "side", "its final" }
for _, way in ipairs(WAYS) do titles[#titles + 1] = way[1] end
print("| " .. table.concat(titles, " | ") .. " |\n" .. ("| --- "):rep(#titles) .. "|")
for _, side in ipairs { 2048, 4095, 4096 } do
  local problem = { m = side, n = side, k = side }
  local best = tt.tune(job, { problem = problem, quiet = true }).best
  local cells = { side, ("%.1f us"):format(1000 * best.time_ms) }
  for _, way in ipairs(WAYS) do
    local options = { problem = problem, set = way[2], configs = { best.config }, timing = { warmup = way[3] },
      quiet = true }
    local time_ms = tt.bench(job, options).results[1].time_ms
    cells[#cells + 1] = ("%+.1f%%"):format(100 * (time_ms / best.time_ms - 1))
  end
  print("| " .. table.concat(cells, " | ") .. " |")
end
