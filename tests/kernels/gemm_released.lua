-- For each shape of a list, prints how many configurations of the GEMM job release 0.1.0 could express, and a checksum
-- of them. gemm_released.csv is what this prints with that release and its job.
--   tiletune run gemm_released.lua JOB SHAPES.csv --set sustained_tiles=0
local tt = require "tiletune"

local NAMES = { "band", "cluster_m", "cluster_n", "family", "pad_a", "pad_b", "pad_c", "pad_k", "pad_m", "pad_n",
                "reduce", "shared_pad", "split_k", "stages", "stream_a", "stream_b", "tile_k", "tile_m", "tile_n",
                "warps_m", "warps_n" }
local RELEASED = { family = { "wgmma", "mma", "simt", "library" }, reduce = { "none", "memory", "cluster" } }
-- Later parameters are held at the values that leave a configuration as it was.
local LATER = { resident = 1, handover = { 0, 12 }, prefetch = 0, preload = false, pad_inside = "none" }

-- Tilings that only the later estimate keeps are left out. The release has no such setting, and is given none.
local SET = { sustained_tiles = tt.args.sustained_tiles }

local function hash(text)
  local sum = 0xcbf29ce484222325
  for _, byte in ipairs { text:byte(1, -1) } do sum = (sum ~ byte) * 0x100000001b3 end
  return sum
end

local function tiling_of(c)
  return table.concat({ c.family, c.tile_m, c.tile_n, c.cluster_m, c.cluster_n, c.split_k, c.reduce, c.pad_a }, " ")
end

print "m,n,k,configurations,checksum"
for line in io.lines(arg[2]) do
  local m, n, k = line:match "(%d+),(%d+),(%d+)"
  if m then
    local problem = { m = tonumber(m), n = tonumber(n), k = tonumber(k) }
    local space, seen, count, sum = tt.space(arg[1], { problem = problem, arch = "sm_90a", set = SET }), {}, 0, 0
    for name, value in pairs(LATER) do RELEASED[name] = space.params[name] and value end
    local configs, has_waves = space:where(RELEASED):list(), {}
    for _, c in ipairs(configs) do has_waves[tiling_of(c)] = has_waves[tiling_of(c)] or c.band ~= 16 end
    for _, c in ipairs(configs) do
      local values = {}
      for i, name in ipairs(NAMES) do values[i] = tostring(c[name]) end
      local text = table.concat(values, " ")
      -- A tiling of one wave, which has one band, had the same hint for both operands.
      if not seen[text] and (has_waves[tiling_of(c)] or c.stream_a == c.stream_b) then
        seen[text], count, sum = true, count + 1, sum + hash(text)
      end
    end
    print(("%s,%d,%016x"):format(line, count, sum))
  end
end
