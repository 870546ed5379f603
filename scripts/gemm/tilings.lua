-- The ways to cut up a product, and which of them a search should spend its trials on.
local tt = require "tiletune"
local estimates = require "gemm.estimates"
local layouts = require "gemm.layouts"
local schedule = require "gemm.schedule"
local settings = require "gemm.settings"

local tilings = { SPLITS = { 1, 2, 3, 4, 5, 6, 8, 12, 16, 32 } }

---Orders things by one of their estimates, and then as they were found.
---@param estimate string
---@return fun(a: table, b: table): boolean
function tilings.by(estimate)
  return function(a, b) return a[estimate] < b[estimate] or (a[estimate] == b[estimate] and a.order < b.order) end
end

---Every way for a family to run one tile size.
---@param family table
---@param tile table family, tile_m, tile_n and tile_k
---@param values table the parameters' values
---@param d table
---@param device table
---@param period integer see schedule.count
---@return table[]
local function of_tile(family, tile, values, d, device, period)
  local found = {}
  ---Returns whether K can be split so.
  local function try(cluster_m, cluster_n, split_k, reduce)
    local c = { family = tile.family, tile_m = tile.tile_m, tile_n = tile.tile_n, tile_k = tile.tile_k,
                cluster_m = cluster_m, cluster_n = cluster_n, split_k = split_k, reduce = reduce, order = #found }
    local s = family.count(c, d, device, period)
    if not schedule.can_split(c, d, s) then return false end
    if not family.tiling_fits(c, d, s) then return true end
    c.in_place, c.waves = period > 1, tt.cdiv(s.units, s.slots)
    c.steps = c.waves * tt.cdiv(s.steps, s.whole > 0 and 1 or split_k)
    c.sustained = estimates.sustained(family, c, d, device, s)
    if family.cold_share and reduce ~= "stream" then
      c.cold = estimates.cold(family, c, d, device, s, 1)
      local merges = family.merged_reads and s.team == 1 and reduce ~= "cluster"
      c.least_cold = merges and estimates.cold(family, c, d, device, s, family.merged_reads) or c.cold
    end
    found[#found + 1] = c
    return true
  end
  for _, cluster_m in ipairs(values.cluster_m or { 1 }) do
    for _, cluster_n in ipairs(values.cluster_n or { 1 }) do
      local too_fine = {}
      for _, split_k in ipairs(cluster_m * cluster_n <= 4 and values.split_k or {}) do
        for _, reduce in ipairs(values.reduce) do
          if (reduce == "none") == (split_k == 1) and not too_fine[reduce] then
            too_fine[reduce] = not try(cluster_m, cluster_n, split_k, reduce)
          end
        end
      end
    end
  end
  return found
end

---@param list table[]
---@param estimate string
---@return number
local function least(list, estimate)
  local cycles = math.huge
  for _, c in ipairs(list) do cycles = math.min(cycles, c[estimate] or math.huge) end
  return cycles
end

---The tilings of a family's best tile sizes that are not far behind their tile's best. Each estimate keeps some, so
---that the space suits both ways of timing.
---@param family table
---@param values table the parameters' values
---@param d table
---@param device table
---@return table[] tilings
---@return number cold the least estimate on cold caches
function tilings.shortlist(family, values, d, device)
  local tiles, kept = {}, {}
  if not family.cold_share and settings.sustained_tiles == 0 then return kept, math.huge end
  for _, tile_m in ipairs(values.tile_m) do
    for _, tile_n in ipairs(values.tile_n) do
      local tile = { family = family.name, tile_m = tile_m, tile_n = tile_n, tile_k = values.tile_k[#values.tile_k],
                     order = #tiles }
      tile.tilings = family.tile_fits(tile, d) and of_tile(family, tile, values, d, device, 1) or {}
      tile.cold, tile.sustained = least(tile.tilings, "cold"), least(tile.tilings, "sustained")
      if tile.tilings[1] then tiles[#tiles + 1] = tile end
    end
  end
  local period = family.period and not layouts.is_free(d, "a") and family.period(d, layouts.of(d).a) or 1
  local function keep(estimate, hopeful, count)
    table.sort(tiles, tilings.by(estimate))
    for i = 1, math.min(math.ceil(count), #tiles) do
      local tile = tiles[i]
      tile.in_place = tile.in_place or period > 1 and of_tile(family, tile, values, d, device, period) or {}
      for _, list in ipairs { tile.tilings, tile.in_place } do
        local bar = settings.slack * least(list, estimate)
        for _, c in ipairs(list) do
          if not c.kept and c[hopeful] and c[hopeful] <= bar then kept[#kept + 1], c.kept = c, true end
        end
      end
    end
  end
  keep("cold", "least_cold", (family.cold_share or 0) * settings.tiles)
  keep("sustained", "sustained", family.sustained_share * settings.sustained_tiles)
  return kept, least(tiles, "cold")
end

return tilings
