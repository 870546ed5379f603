-- The `tiletune` module. Each script gets its own view of it, with its own `args` and `path`: see scope.lua.
local buffers = require "tiletune.buffers"
local fault = require "tiletune.fault"
local parameters = require "tiletune.parameters"
local scope = require "tiletune.scope"
local structs = require "tiletune.structs"
local types = require "tiletune.types"
local values = require "tiletune.values"

local MAX_LIST = 1000000
local number_type = math.type

local tt = { type = types.name, sizeof = types.size, input = buffers.input, output = buffers.output,
             inout = buffers.inout, struct = structs.struct, vector = structs.vector, pointers = structs.pointers,
             tensor_map = values.tensor_map, bool = values.bool }

for name, constructor in pairs(structs.cuda_vectors) do tt[name] = constructor end

for name in pairs(types.sizes) do
  tt[name] = function(x) return values.scalar(name, x) end
end

---@param what string
---@param ... any
local function check_numbers(what, ...)
  for i = 1, select("#", ...) do
    local x = select(i, ...)
    if not types.finite(x) then fault.raise("%s wants numbers, not %s", what, tostring(x)) end
  end
end

---The numbers from `lo` to `hi`, both included.
---@param lo number
---@param hi number
---@param step number? default 1
---@return number[]
function tt.range(lo, hi, step)
  step = step or 1
  check_numbers("tt.range", lo, hi, step)
  if step == 0 then fault.raise("tt.range wants a step that is not 0") end
  local list, last = {}, math.floor((hi + 0.0 - lo) / step + 1e-9)
  if last >= MAX_LIST then fault.raise("tt.range would give more than %d values", MAX_LIST) end
  for i = 0, last do
    local value = lo + i * step
    -- Rounding makes the third value of tt.range(0.1, 0.5, 0.1) equal to 0.3.
    if math.type(value) == "float" then value = tonumber(("%.14g"):format(value)) end
    list[i + 1] = math.tointeger(value) or value
  end
  return list
end

---The powers of two from `lo` to `hi`, both included.
---@param lo number
---@param hi number
---@return integer[]
function tt.pow2(lo, hi)
  check_numbers("tt.pow2", lo, hi)
  local list = {}
  for power = 0, 62 do
    if 1 << power >= lo and 1 << power <= hi then list[#list + 1] = 1 << power end
  end
  return list
end

---`a / b`, rounded up.
---@param a integer
---@param b integer
---@return integer
function tt.cdiv(a, b)
  -- A space's estimates may call this millions of times, and the checks below cost more than the division.
  if number_type(a) == "integer" and number_type(b) == "integer" and b > 0 then return -(-a // b) end
  return -(-fault.integer(a, "tt.cdiv's first argument") // fault.integer(b, "tt.cdiv's divisor", 1))
end

---`a`, rounded up to a multiple of `b`.
---@param a integer
---@param b integer
---@return integer
function tt.round_up(a, b)
  return tt.cdiv(a, b) * math.tointeger(b)
end

---Every combination of the given values; the last name in alphabetical order varies fastest.
---@param axes table<string, any> name = a list, or one value
---@return table[]
function tt.grid(axes)
  if type(axes) ~= "table" or axes[1] ~= nil then fault.raise("tt.grid wants a table of name = values") end
  local rows = { {} }
  for _, name in ipairs(fault.keys(axes)) do
    local axis, grown = type(axes[name]) == "table" and axes[name] or { axes[name] }, {}
    if #rows * #axis > MAX_LIST then fault.raise("tt.grid would give more than %d problems", MAX_LIST) end
    for _, row in ipairs(rows) do
      for _, value in ipairs(axis) do
        grown[#grown + 1] = types.copy(row)
        grown[#grown][name] = value
      end
    end
    rows = grown
  end
  return rows
end

for name, place in pairs { space = "space.open", replay = "replay.run", store = "store.open" } do
  local module, fn = place:match("(.*)%.(.*)")
  tt[name] = function(...) return require("tiletune." .. module)[fn](...) end
end

---The text of a file, decoded as a source is; nil and the reason if it cannot be read.
---@param path string relative to the current folder
---@return string?, string?
function tt.read(path)
  if type(path) ~= "string" then fault.raise("tt.read wants a path, not %s", type(path)) end
  return fault.text_of(path)
end

tt.choice, tt.constraint = parameters.choice, parameters.constraint

fault.public(tt)
tt.null = values.null

return scope.view(tt)
