-- Where a search starts: each family's cheapest tiling by estimate, with the usual values for everything else.
local space = require "gemm.space"

-- The parameters that a tiling leaves open, with their values from the most likely down.
local PREFERRED = {
  { "band", 16 }, { "stream_a", false }, { "stream_b", false }, { "pad_m", 1 }, { "pad_n", 8, 1 }, { "pad_k", 8, 1 },
  { "pad_a", 64, 8, 1 }, { "pad_b", 64, 8, 1 }, { "pad_c", 64, 8, 1 }, { "shared_pad", 8, 4 },
  { "tile_k", 64, 16, 32 }, { "warps_m", 2, 4, 1 }, { "warps_n", 2, 4, 1 },
  { "stages", 12, 10, 9, 8, 7, 6, 5, 4, 3, 2 },
}

---Gives `c` the first preferred values, from `index` on, that put it in the space.
---@param c table
---@param view table
---@param wishes table values that go before the preferred ones
---@param index integer
---@return table?
local function complete(c, view, wishes, index)
  if index > #PREFERRED then return space.allows(c, view) and c or nil end
  local name = PREFERRED[index][1]
  local values = view[c.family].values[name]
  local list = #values == 1 and values or wishes[name] ~= nil and { wishes[name] }
    or { table.unpack(PREFERRED[index], 2) }
  for _, value in ipairs(list) do
    c[name] = value
    if complete(c, view, wishes, index + 1) then return c end
  end
  return nil
end

---@param view table
---@param family string
---@param tiling table
---@param in_place boolean? A is not to be copied
---@return table?
local function guess(view, family, tiling, in_place)
  local c, p, wishes = {}, view.p, {}
  for _, name in ipairs(space.names) do c[name] = tiling[name] or view[family].values[name][1] end
  -- A single wave reads its operands at one go, and has no use for them in L2 afterwards.
  if tiling.waves == 1 then wishes.stream_a, wishes.stream_b = true, true end
  -- An operand that is aligned already is not worth a timed copy.
  for name, side in pairs { pad_a = p.k, pad_b = p.trans_b and p.k or p.n, pad_c = p.n } do
    if (p.scenario == "paid" and side % 8 == 0) or (in_place and name == "pad_a") then wishes[name] = 1 end
  end
  return complete(c, view, wishes, 1)
end

---@param p table
---@param device table
---@return table<string, table>
return function(p, device)
  local view, guesses = space.view(p, device), {}
  for family in pairs(space.families) do
    local choices = view[family]
    if choices then
      guesses[family .. "_guess"] = guess(view, family, choices.tiles and choices.tiles[1].tilings[1] or {})
      guesses[family .. "_in_place_guess"] = choices.in_place and guess(view, family, choices.in_place, true)
    end
  end
  return guesses
end
