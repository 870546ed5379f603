-- A seeded PCG generator, for strategies and for sampling spaces.
local fault = require "tiletune.fault"
local native = require "tiletune.native.space"

local Rng = { __name = "tiletune.rng" }
Rng.__index = Rng

---Like math.random: a float in [0, 1), an integer in [1, m], or an integer in [m, n].
---@param m integer?
---@param n integer?
---@return number
function Rng:random(m, n)
  if getmetatable(self) ~= Rng then fault.raise("call it as rng:random(...), with a colon") end
  if m == nil then return native.below(self.state) end
  if n == nil then m, n = 1, m end
  m = fault.integer(m, "the lower bound")
  n = fault.integer(n, "the upper bound", m)
  if n - m + 1 <= 0 then fault.raise("the range from %d to %d is too wide", m, n) end
  return m + native.below(self.state, n - m + 1)
end
Rng.__call = Rng.random

---One item of a list, or nil if it is empty.
---@param list any[]
---@return any
function Rng:choice(list)
  return list[self:random(math.max(#list, 1))]
end

---Shuffles a list in place, and returns it.
---@param list any[]
---@return any[]
function Rng:shuffle(list)
  for i = #list, 2, -1 do
    local j = self:random(i)
    list[i], list[j] = list[j], list[i]
  end
  return list
end

---@param seed integer
---@return table
local function new(seed)
  return setmetatable({ state = native.generator(fault.integer(seed, "a seed")) }, Rng)
end

return { new = new }
