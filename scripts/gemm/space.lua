-- The search space of one problem: a choice of families, each with parameters and constraints of its own.
local tt = require "tiletune"
local descriptor = require "gemm.descriptor"
local portable = require "gemm.portable"
local settings = require "gemm.settings"
local tilings = require "gemm.tilings"
local wgmma = require "gemm.wgmma"

---@class Branch
---@field params table<string, any[]>
---@field constraints table[]
---@field seeds fun(cold: boolean): table[] partial configurations to start from, likeliest first, with any `cycles`
---@field named table<string, table>? those that every final should have
---@field cold_cycles number? the estimate for its best tiling on cold caches

---@class Family
---@field name string
---@field params fun(d: table, device: table): table<string, any[]>? nil if it cannot run the problem
---@field branch fun(params: table, d: table, device: table, earlier: table<string, Branch>): Branch?
---@field run fun(gpu: table, c: table, d: table, b: table)
---@field flips? fun(d: table): boolean whether it is worth transposing constant weights

local FIRST_SEEDS, HINTS = { cold = 1, sustained = 2 }, 40

-- A new family is added to this list.
---@type Family[]
local FAMILIES = { wgmma.together, wgmma.pingpong, wgmma.swapped, require "gemm.gemv", portable.mma, portable.simt,
                   (require "gemm.library") }

-- Every parameter, and the value that it has in a family that does not read it.
local IDLE = {
  tile_m = 0, tile_n = 0, tile_k = 0, warps_m = 0, warps_n = 0, stages = 0, shared_pad = 0,
  cluster_m = 1, cluster_n = 1, split_k = 1, reduce = "none", band = 0, stream_a = false, stream_b = false,
  pad_m = 1, pad_n = 1, pad_k = 1, pad_a = 1, pad_b = 1, pad_c = 1, pad_inside = "none", flip_b = false, pack_b = false,
  resident = 1, handover = 0, prefetch = 0, preload = false, algo = "none",
}

local space = { families = {}, names = { "family" } }
for _, family in ipairs(FAMILIES) do space.families[family.name] = family end
for name in pairs(IDLE) do space.names[#space.names + 1] = name end
table.sort(space.names)

local fixed = {}
for _, name in ipairs(space.names) do fixed[name] = settings.fixed(name) end

---A family's parameters, with those that the user fixed held there; nil if it cannot take such a value.
---@param family Family
---@param d table
---@param device table
---@return table?
local function params_of(family, d, device)
  local params = (fixed.family or family.name) == family.name and family.params(d, device) or nil
  for name, value in pairs(params and fixed or {}) do
    local listed = name == "family" or name == "flip_b"
    for _, each in ipairs(params[name] or { IDLE[name] }) do listed = listed or each == value end
    if not listed then return nil end
    params[name] = params[name] and { value }
  end
  return params
end

local latest = {}

---@param p table
---@return string
local function text_of(p)
  local words = {}
  for key, value in pairs(p) do words[#words + 1] = key .. "=" .. tostring(value) end
  table.sort(words)
  return table.concat(words, " ")
end

---Each family's branches: one for B as it is, and perhaps one for B transposed. They take a while to find, and are
---asked for several times over.
---@param p table
---@param device table
---@return table<string, table<boolean, Branch>>
local function branches_of(p, device)
  if latest.text == text_of(p) and latest.device == device then return latest.branches end
  local branches, earlier, given = {}, {}, { not settings.library and "library=false" or nil }
  for _, family in ipairs(FAMILIES) do
    local may_flip = p.scenario == "weights" and p.repack and family.flips and family.flips(descriptor.of(p))
    for _, flip in ipairs { false, may_flip or nil } do
      local d = descriptor.of(p, { flip_b = flip })
      local params = fixed.flip_b ~= not flip and params_of(family, d, device)
      local branch = params and family.branch(params, d, device, earlier)
      if branch then
        branches[family.name] = branches[family.name] or {}
        branches[family.name][flip], earlier[family.name] = branch, earlier[family.name] or branch
      end
    end
  end
  -- For one row, gemv and the Hopper kernel are about as fast, but layers that mix them lose 6% at the changes.
  if p.m == 1 and branches.gemv and branches.gemv[false] and descriptor.is_layer(p) then
    branches.wgmma, branches.pingpong, branches.swapped = nil, nil, nil
  end
  for _, name in ipairs(space.names) do
    if fixed[name] ~= nil then given[#given + 1] = name .. "=" .. tostring(fixed[name]) end
  end
  if not next(branches) then
    error(("gemm: no family runs this problem on %s%s"):format(device.name,
      given[1] and " with " .. table.concat(given, " ") or ""), 0)
  end
  latest = { text = text_of(p), device = device, branches = branches, seeds = {} }
  return branches
end

---@param p table
---@param device table
---@return table
function space.params(p, device)
  local params, families = {}, {}
  for name, value in pairs(IDLE) do params[name] = { idle = value } end
  for name, by_flip in pairs(branches_of(p, device)) do
    local flips = {}
    for flip, branch in pairs(by_flip) do flips[flip] = { params = branch.params, constraints = branch.constraints } end
    families[name] = flips[true] and { params = { flip_b = tt.choice(flips) } } or flips[false]
  end
  params.family = tt.choice(families)
  return params
end

---A seed as a partial configuration. Its values give way to those that the user fixed.
---@param seed table
---@param family string
---@param flip boolean
---@return table
local function config_of(seed, family, flip)
  local c = { family = family, flip_b = flip }
  for name in pairs(IDLE) do
    if seed[name] ~= nil then c[name] = seed[name] end
  end
  for name, value in pairs(fixed) do c[name] = value end
  return c
end

---Where a search starts: the first few seeds of every branch, since estimates compare families poorly, and then the
---rest by their estimates.
---@param p table
---@param device table
---@param method string
---@return table[] configurations, which may be partial
function space.seeds(p, device, method)
  local branches, entries, configs = branches_of(p, device), {}, {}
  if latest.seeds[method] then return latest.seeds[method] end
  latest.seeds[method] = configs
  for _, family in ipairs(FAMILIES) do
    for _, flip in ipairs { false, true } do
      local branch = (branches[family.name] or {})[flip]
      for i, seed in ipairs(branch and branch.seeds(method == "cold") or {}) do
        entries[#entries + 1] = { round = math.min(i, FIRST_SEEDS[method] + 1), cycles = seed.cycles or 0,
                                  order = #entries, config = config_of(seed, family.name, flip) }
      end
    end
  end
  local cheaper = tilings.by "cycles"
  table.sort(entries, function(a, b) return a.round < b.round or a.round == b.round and cheaper(a, b) end)
  for i, entry in ipairs(entries) do configs[i] = entry.config end
  return configs
end

---The seeds of a search's first few rounds.
---@param p table
---@param device table
---@param method string
---@return table[]
function space.hints(p, device, method) return table.move(space.seeds(p, device, method), 1, HINTS, 1, {}) end

---The configurations of every final: our likeliest kernels, and the library's calls.
---@param p table
---@param device table
---@param method string
---@return table<string, table>
function space.guesses(p, device, method)
  local guesses, count = {}, 0
  for _, seed in ipairs(space.seeds(p, device, method)) do
    if count < settings.guesses then
      count = count + 1
      guesses[seed.family .. "_guess" .. (count > 1 and "_" .. count or "")] = seed
    end
  end
  for family, by_flip in pairs(branches_of(p, device)) do
    for name, seed in pairs(by_flip[false] and by_flip[false].named or {}) do
      guesses[family .. "_" .. name] = config_of(seed, family, false)
    end
  end
  return guesses
end

return space
