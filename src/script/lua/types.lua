-- Element types, and small table helpers.
local fault = require "tiletune.fault"
local native = require "tiletune.native.data"

local types = {
  sizes = { f64 = 8, f32 = 4, f16 = 2, bf16 = 2, i8 = 1, i16 = 2, i32 = 4, i64 = 8, u8 = 1, u16 = 2, u32 = 4, u64 = 8 },
  rtol = { f64 = 1e-10, f32 = 1e-4, f16 = 2e-3, bf16 = 1.6e-2 }, -- the float types
}

---@param name any
---@return integer bytes an element
function types.size(name)
  return types.sizes[name] or fault.raise("'%s' is not a type%s", tostring(name), fault.suggest(name, types.sizes))
end

---`x` as a value of a type, or an error.
---@param name string
---@param x any
---@param what string
---@return number
function types.check(name, x, what)
  local bits = 8 * types.size(name)
  if types.rtol[name] then
    return type(x) == "number" and x or fault.raise("%s must be a number, not %s", what, tostring(x))
  end
  if bits == 64 then return fault.integer(x, what) end
  local min = name:sub(1, 1) == "i" and -(1 << bits - 1) or 0
  return fault.integer(x, what, min, min + (1 << bits) - 1)
end

---The bits of a value, in an integer.
---@param name string
---@param x any
---@param what string
---@return integer
function types.bits(name, x, what)
  x = types.check(name, x, what)
  local bits = 8 * types.sizes[name]
  return types.rtol[name] and native.float_bits(name, x) or bits < 64 and x & (1 << bits) - 1 or x
end

---The bytes of a value.
---@param name string
---@param x any
---@param what string
---@return string
function types.pack(name, x, what)
  return string.pack("<i8", types.bits(name, x, what)):sub(1, types.sizes[name])
end

---@param x any
---@return boolean
function types.finite(x)
  return type(x) == "number" and x - x == 0
end

---@param t table?
---@return table
function types.copy(t)
  local copy = {}
  for key, value in pairs(t or {}) do copy[key] = value end
  return copy
end

---A checked list of strings; one string counts as a list.
---@param list any
---@param what string
---@param where string?
---@return string[]
function types.strings(list, what, where)
  local copy = {}
  for key, text in pairs(type(list) == "table" and list or { list }) do
    if math.type(key) ~= "integer" or type(text) ~= "string" or text:find("\n") then
      fault.raise_at(where or fault.where(), "%s wants a list of strings", what)
    end
    copy[key] = text
  end
  return copy
end

return types
