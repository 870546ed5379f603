-- The search space of one problem. A parameter that a family does not read is held at 0, 1, false or "none".
local tt = require "tiletune"
local library = require "gemm.library"
local padding = require "gemm.padding"
local portable = require "gemm.portable"
local tilings = require "gemm.tilings"
local wgmma = require "gemm.wgmma"

local MAX_SIZE, MAX_ELEMENTS = 1 << 24, 1 << 32 -- of a side and of a matrix: the kernels index with 32 bits
local SMALL_CYCLES = 6000 -- around this and below, a launch's latency matters most, and mma may beat wgmma
local REDUCTIONS = { none = 0, memory = 1, cluster = 2 }
local NO_YES, PADS = { false, true }, { 1, 8, 64 }

local space = { families = { wgmma = wgmma, mma = portable.mma, simt = portable.simt, library = library } }

-- What each parameter is where a family lists no values for it.
local UNUSED = {
  family = "library", tile_m = 0, tile_n = 0, tile_k = 0, warps_m = 0, warps_n = 0, stages = 0, shared_pad = 0,
  cluster_m = 1, cluster_n = 1, split_k = 1, reduce = "none", band = 0, stream_a = false, stream_b = false,
  pad_m = 1, pad_n = 1, pad_k = 1, pad_a = 1, pad_b = 1, pad_c = 1,
}
local KERNELS = { split_k = tilings.SPLITS, band = { 4, 8, 16, 32 }, pad_a = PADS, pad_b = PADS, pad_c = PADS }
local MORE = {
  wgmma = { stream_a = NO_YES, stream_b = NO_YES },
  library = { pad_m = { 1, 64 }, pad_n = PADS, pad_k = PADS, pad_a = PADS, pad_b = PADS, pad_c = PADS },
}

space.names = {}
for name in pairs(UNUSED) do space.names[#space.names + 1] = name end
table.sort(space.names)

-- Settings: `--set library=false`, `--set tiles=N`, `--set slack=X`, and `--set PARAMETER=VALUE` to fix one.
local use_library, tile_count, slack, fixed = tt.args.library ~= false, tt.args.tiles or 10, tt.args.slack or 1.25, {}
for _, name in ipairs(space.names) do fixed[name] = tt.args[name] end

---@param list table
---@param value any
---@return boolean
local function has(list, value)
  for _, item in ipairs(list) do
    if item == value then return true end
  end
  return false
end

---@param name string
---@param value any
---@param ok boolean
---@param wanted string
local function require_that(name, value, ok, wanted)
  if not ok then error(("gemm: %s must be %s, not %s"):format(name, wanted, tostring(value)), 0) end
end

---Raises an error unless the problem and the settings make sense.
---@param p table
function space.check(p)
  for _, side in ipairs { "m", "n", "k" } do
    local size = math.type(p[side]) == "integer" and p[side] or 0
    require_that(side, p[side], size >= 1 and size <= MAX_SIZE, "a whole number from 1 to " .. MAX_SIZE)
  end
  local largest = math.max(p.m * p.k, p.k * p.n, p.m * p.n)
  require_that("a matrix", largest, largest <= MAX_ELEMENTS, ("at most %d elements"):format(MAX_ELEMENTS))
  require_that("dtype", p.dtype, has({ "f16", "bf16", "f32" }, p.dtype), "f16, bf16 or f32")
  require_that("trans_b", p.trans_b, has(NO_YES, p.trans_b), "true or false")
  require_that("scenario", p.scenario, has({ "paid", "stored" }, p.scenario), "paid or stored")
  require_that("data", p.data, has({ "random", "integer" }, p.data or "random"), "random or integer")
  require_that("library", tt.args.library, has(NO_YES, tt.args.library or false), "true or false")
  require_that("baselines", tt.args.baselines, has(NO_YES, tt.args.baselines or false), "true or false")
  require_that("tiles", tile_count, math.type(tile_count) == "integer" and tile_count >= 1, "a whole number from 1 up")
  require_that("slack", slack, math.type(slack) ~= nil and slack >= 1, "a number from 1 up")
end

---A family's values for each parameter; nil if it cannot take those that are fixed.
---@param name string
---@return table?
local function values_of(name)
  local family, values = space.families[name], {}
  for _, param in ipairs(space.names) do
    local list = param == "family" and { name } or (MORE[name] or {})[param]
      or family.values and (family.values[param] or KERNELS[param]) or { UNUSED[param] }
    if fixed[param] ~= nil and not has(list, fixed[param]) then return nil end
    values[param] = fixed[param] ~= nil and { fixed[param] } or list
  end
  return values
end

---@param c table
---@param skewed boolean A is read in place, though its rows are not aligned
---@return integer
local function tiling_key(c, skewed)
  return c.tile_m << 48 | c.tile_n << 32 | c.cluster_m << 24 | c.cluster_n << 16 | c.split_k << 8
    | REDUCTIONS[c.reduce] << 1 | (skewed and 1 or 0)
end

---What a kernel family may do for a problem: its best tiles, and those of their tilings that are not far behind.
---@param name string
---@param values table
---@param p table
---@param device table
---@return table
local function choices_of(name, values, p, device)
  local family = space.families[name]
  local period = name == "wgmma" and p.scenario == "paid" and wgmma.period(p, p.k) or 1
  local count = name == "wgmma" and tile_count or tt.cdiv(tile_count, 2)
  local choices = { values = values, tiles = tilings.best_tiles(family, values, p, device, count), allowed = {} }
  for _, tile in ipairs(choices.tiles) do
    choices.allowed[tile.tile_m .. " " .. tile.tile_n] = tile
    local in_place = period > 1 and tilings.of_tile(family, tile, values, p, device, period) or {}
    for _, list in ipairs { tile.tilings, in_place } do
      for _, c in ipairs(list) do
        if c.least_cycles <= slack * list[1].cycles then choices.allowed[tiling_key(c, list == in_place)] = c end
      end
    end
    local best = choices.in_place
    if in_place[1] and not (best and best.cycles <= in_place[1].cycles) then choices.in_place = in_place[1] end
  end
  return choices
end

local latest = { p = {} }

---Each family's choices for a problem. Constraints ask for the same one many times over.
---@param m integer
---@param n integer
---@param k integer
---@param dtype string
---@param trans_b boolean
---@param scenario string
---@param device table
---@return table
local function view_of(m, n, k, dtype, trans_b, scenario, device)
  local p = latest.p
  if p.m == m and p.n == n and p.k == k and p.dtype == dtype and p.trans_b == trans_b and p.scenario == scenario
    and latest.device == device then
    return latest
  end
  p = { m = m, n = n, k = k, dtype = dtype, trans_b = trans_b, scenario = scenario }
  space.check(p)
  local view, padded = { p = p, device = device }, use_library and values_of "library"
  view.library = padded and { values = padded } or nil
  for _, name in ipairs { "wgmma", "mma", "simt" } do
    local values = space.families[name].supports(p, device) and values_of(name)
    local outclassed = name == "mma" and view.wgmma and view.wgmma.tiles[1].cycles > slack * SMALL_CYCLES
    local choices = values and not outclassed and choices_of(name, values, p, device)
    view[name] = choices and choices.tiles[1] and choices or nil
  end
  latest = view
  return view
end

---@param p table
---@param device table
---@return table view p, device, and for each family that applies its `values`, `tiles` and best `in_place` tiling
function space.view(p, device) return view_of(p.m, p.n, p.k, p.dtype, p.trans_b, p.scenario, device) end

---Whether the padding is one that this family can use, and the smallest numbers that give it.
---@param c table family and the pad_* parameters
---@param p table
---@return boolean
local function padding_fits(c, p)
  local x = padding.layouts(p, c)
  local sizes = { pad_m = p.m, pad_n = p.n, pad_k = p.k, pad_a = x.a.cols, pad_b = x.b.cols, pad_c = x.c.cols }
  for name, size in pairs(sizes) do
    local smaller = c[name] == 64 and name ~= "pad_m" and 8 or 1
    local same = tt.round_up(size, c[name]) == tt.round_up(size, smaller)
    if c[name] > 1 and same and fixed[name] == nil then return false end
  end
  local aligned = x.a.aligned and x.b.aligned and x.c.aligned
  if aligned and (c.family == "library" or p.scenario == "stored") then return true end
  if c.family == "library" then return not (x.a.copied or x.b.copied or x.c.copied) end
  -- Our kernels write any C as it is, and with free padding they have no reason to read an unaligned operand.
  if p.scenario == "stored" or (x.c.copied and fixed.pad_c == nil) then return false end
  return c.family ~= "wgmma" or (x.b.aligned and wgmma.period(p, x.a.ld) ~= nil)
end

---@param c table
---@param view table
---@return table? tiling nil if it is not allowed
local function tiling_of(c, view)
  return view[c.family].allowed[tiling_key(c, c.family == "wgmma" and c.pad_a == 1 and view.p.k % 8 ~= 0)]
end

local rules = {}
space.constraints = {}

---Adds a constraint on the family and the named parameters. `test` gets them as a table, and the problem's view.
---@param label string
---@param names string separated by commas
---@param test function
local function rule(label, names, test)
  local problem = "m, n, k, dtype, trans_b, scenario, device"
  local text = ("local test, view_of = ...; return function(family, %s, %s) local view = view_of(%s);"
    .. " return view[family] ~= nil and test({ family = family, %s }, view) end"):format(
    names, problem, problem, names:gsub("[%w_]+", "%0 = %0"))
  rules[#rules + 1], space.constraints[#rules + 1] = test, load(text, "=" .. label)(test, view_of)
end

for _, name in ipairs(space.names) do
  if name ~= "family" then
    rule("the family's values of " .. name, name, function(c, view)
      return has(view[c.family].values[name], c[name])
    end)
  end
end

rule("the best tiles", "tile_m, tile_n", function(c, view)
  return c.family == "library" or view[c.family].allowed[c.tile_m .. " " .. c.tile_n] ~= nil
end)

rule("a useful padding", "pad_m, pad_n, pad_k, pad_a, pad_b, pad_c", function(c, view)
  return padding_fits(c, view.p)
end)

local TILING = "tile_m, tile_n, cluster_m, cluster_n, split_k, reduce, pad_a"

rule("the best tilings", TILING, function(c, view)
  return c.family == "library" or tiling_of(c, view) ~= nil
end)

rule("fewer choices for one wave", TILING .. ", band, stream_a, stream_b", function(c, view)
  local tiling = c.family ~= "library" and tiling_of(c, view)
  if not tiling or tiling.waves > 1 then return true end
  return c.band == (fixed.band or 16) and (c.stream_a == c.stream_b or fixed.stream_a ~= nil or fixed.stream_b ~= nil)
end)

rule("a block that fits", TILING .. ", tile_k, warps_m, warps_n, stages, shared_pad", function(c, view)
  local tiling = c.family ~= "library" and tiling_of(c, view)
  return not tiling or space.families[c.family].block_fits(c, view.p, view.device, tiling, fixed.stages ~= nil)
end)

---@param p table
---@param device table
---@return table<string, table> params the values that some family lists
function space.params(p, device)
  local view, params = space.view(p, device), {}
  if not (view.wgmma or view.mma or view.simt or view.library) then
    local settings = { not use_library and "library=false" or nil }
    for _, name in ipairs(space.names) do
      if fixed[name] ~= nil then settings[#settings + 1] = name .. "=" .. tostring(fixed[name]) end
    end
    error(("gemm: no family runs this problem on %s with %s"):format(device.name, table.concat(settings, " ")), 0)
  end
  for _, name in ipairs(space.names) do
    local list = {}
    for _, family in ipairs { "wgmma", "mma", "simt", "library" } do
      local choices = view[family]
      local listed = choices and choices.values[name] or {}
      if choices and choices.tiles and (name == "tile_m" or name == "tile_n") then
        listed = {}
        for i, tile in ipairs(choices.tiles) do listed[i] = tile[name] end
      end
      for _, value in ipairs(listed) do
        if not has(list, value) then list[#list + 1] = value end
      end
    end
    if math.type(list[1]) then table.sort(list) end
    params[name] = list
  end
  return params
end

---Whether a whole configuration is in the space.
---@param c table
---@param view table
---@return boolean
function space.allows(c, view)
  for _, test in ipairs(rules) do
    if not test(c, view) then return false end
  end
  return true
end

return space
