-- The branch of the space for a family that cuts C into tiles: its best tiles, and their likely clusters and splits.
local tt = require "tiletune"
local constraint = require "gemm.constraint"
local layouts = require "gemm.layouts"
local preload = require "gemm.preload"
local settings = require "gemm.settings"
local tilings = require "gemm.tilings"

local BAND, HANDOVER = 16, 12
local LONG_CYCLES = 200000 -- How a product that takes longer than this starts and ends makes no difference.
local TILING = { "tile_m", "tile_n", "cluster_m", "cluster_n", "split_k", "reduce", "pad_a" }

local tiled = {}

---Adds the parameters that every such family has.
---@param params table
---@param d table
---@return table
function tiled.params(params, d)
  params.split_k, params.band = tilings.SPLITS, { 4, 8, 16, 32, default = BAND }
  params.handover, params.prefetch, params.preload = { 4, 12, default = HANDOVER }, { 0, 4 }, preload.choices(d)
  return layouts.params(params)
end

---@param c table
---@param in_place boolean A is read in place, though its rows are not aligned
---@return string
local function key_of(c, in_place)
  return table.concat({ c.tile_m, c.tile_n, c.cluster_m, c.cluster_n, c.split_k, c.reduce, in_place and 1 or 0 }, " ")
end

---@param tiles table[]
---@param name string
---@return integer[]
local function sizes_of(tiles, name)
  local sizes, seen = {}, {}
  for _, tile in ipairs(tiles) do
    if not seen[tile[name]] then sizes[#sizes + 1], seen[tile[name]] = tile[name], true end
  end
  table.sort(sizes)
  return sizes
end

---Reads mostly merge in a cold run. A tiling with no estimate for cold caches goes behind those that have one.
---@param tiling table
---@return number
local function cold_cycles(tiling)
  return tiling.cold and 0.8 * tiling.least_cold + 0.2 * tiling.cold or 3 * tiling.sustained
end

---Each tiling with the likeliest values of the other parameters, and then with those that the family adds.
---@param family table
---@param allowed table[]
---@param d table
---@param cold boolean they will be timed on cold caches
---@return table[]
local function seeds_of(family, allowed, d, cold)
  local seeds, padded = {}, layouts.guess(d)
  -- Copying A takes about as long as a few hundred more columns of the product would.
  local copy = not (padded.pad_a or layouts.is_free(d, "a")) and 1 + 250 / d.n or 1
  local must_skew = family.period and settings.fixed "pad_a" == 1 and not layouts.of(d).a.aligned
  for _, tiling in ipairs(allowed) do
    local variants = family.variants and family.variants(tiling, d, cold) or { {} }
    for _, extra in ipairs(must_skew and not tiling.in_place and {} or variants) do
      local c = setmetatable({ order = #seeds }, { __index = padded })
      for i = 1, #TILING - 1 do c[TILING[i]] = tiling[TILING[i]] end
      c.cycles = (cold and cold_cycles(tiling) or tiling.sustained) * (tiling.in_place and 1 or copy)
      c.pad_a, c.prefetch = tiling.in_place and 1 or nil, not cold and tiling.sustained <= LONG_CYCLES and 4 or 0
      c.preload = cold and tiling.sustained <= LONG_CYCLES and preload.choices(d)[2] or false
      -- An operand that only a few tiles read is of no use in L2 afterwards. Nor is either operand of one cold wave.
      local spent = cold and tiling.waves == 1
      c.stream_a = spent or d.n <= 4 * tiling.tile_n and d.m >= d.n
      c.stream_b = spent or d.m <= 4 * tiling.tile_m * d.groups and d.n >= d.m // d.groups
      for name, value in pairs(extra) do c[name] = value end
      seeds[#seeds + 1] = c
    end
  end
  table.sort(seeds, tilings.by "cycles")
  -- The seeds of one tile size tend to share their estimate's error, so each is put a little behind the one before.
  local earlier = {}
  for _, c in ipairs(seeds) do
    local tile = c.tile_m << 16 | c.tile_n
    c.cycles, earlier[tile] = c.cycles * (1 + 0.01 * (earlier[tile] or 0)), (earlier[tile] or 0) + 1
  end
  table.sort(seeds, tilings.by "cycles")
  return seeds
end

---@param family table
---@param params table
---@param d table
---@param device table
---@return Branch?
function tiled.branch(family, params, d, device)
  local unpadded = layouts.of(d)
  local allowed, is_tile, misaligned = {}, {}, family.period and not unpadded.a.aligned
  local list, cold = tilings.shortlist(family, params, d, device)
  if not list[1] then return nil end
  for _, tiling in ipairs(list) do
    allowed[key_of(tiling, tiling.in_place)], is_tile[tiling.tile_m << 16 | tiling.tile_n] = tiling, true
  end
  params.tile_m, params.tile_n = sizes_of(list, "tile_m"), sizes_of(list, "tile_n")

  ---A constraint on a tiling and on more parameters.
  ---@param label string
  ---@param more string[]
  ---@param test fun(c: table, tiling: table): boolean
  ---@return table
  local function rule(label, more, test)
    return constraint(label, table.move(more, 1, #more, #TILING + 1, { table.unpack(TILING) }), function(c)
      local tiling = allowed[key_of(c, misaligned and c.pad_a == 1)]
      return tiling ~= nil and test(c, tiling)
    end)
  end

  local function is_usual(c, name, value) return c[name] == value or settings.fixed(name) ~= nil end
  return {
    params = params,
    rule = rule,
    cold_cycles = cold,
    seeds = function(is_cold) return seeds_of(family, list, d, is_cold) end,
    constraints = {
      tt.constraint({ "tile_m", "tile_n" }, function(m, n) return is_tile[m << 16 | n] == true end, "the best tiles"),
      layouts.constraint(d, function(x) return layouts.suit_kernels(d, x) and family.takes(d, x) end),
      rule("the best tilings", {}, function() return true end),
      rule("one band for one wave", { "band" }, function(c, tiling)
        return tiling.waves > 1 or is_usual(c, "band", BAND)
      end),
      rule("one way to start and end a long product", { "handover", "prefetch", "preload" }, function(c, tiling)
        return tiling.sustained <= LONG_CYCLES
          or is_usual(c, "handover", HANDOVER) and is_usual(c, "prefetch", 0) and is_usual(c, "preload", false)
      end),
      rule("a block that fits", family.block_params, function(c, tiling)
        return family.block_fits(c, d, device, tiling, unpadded)
      end),
    },
  }
end

return tiled
