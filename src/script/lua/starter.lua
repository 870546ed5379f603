-- Writes a commented starting job for a kernel. What the source does not say is guessed, and the job marks each guess.
local fault = require "tiletune.fault"
local python = require "tiletune.python"
local signature = require "tiletune.signature"

local starter = {}

local MAX_PARAMS = 16
local SIDES = fault.set "m n k rows cols columns width height nx ny w h"
local SQUARES = fault.set "tile tiledim tilesize tilewidth blocksize"
local FLOATS = fault.set "f64 f32 f16 bf16"

local TEMPLATE = [[
-- A starting job for $kernel. Check each line marked "guess", then:
--   tiletune compile JOB    compiles every variant; needs no GPU
--   tiletune tune JOB       finds the fastest$others
local tt = require "tiletune"

return tt.job {
  name = $name,
  source = $source, -- relative to this file

  -- Each problem gets its own winner. The functions below see it as `p`; --set key=value changes it.
  problems = { { $problem } }, -- guess

  -- Each parameter reaches the source as a #define, and the functions below as a field of `c`.
  params = { -- guess
$params
  },$runtime

  -- A constraint's argument names say what it reads: parameters, problem keys or `device`.
  constraints = {
    function($block_names) return $block_product <= 1024 end,
  },

  -- tt.input is random, and tt.output must be written in full. Use tt.inout for what is read and written.
  buffers = function(p)
    return { -- guess
$buffers
    }
  end,

  run = function(gpu, c, p, b)
    gpu:launch { $launch,
      grid = { $grid }, -- guess
      block = { $block },$shared
      args = { $args } }
  end,

  -- Without a reference, a wrong variant can win, and results say "unverified". A reference writes the right outputs:
  -- with a plain kernel, which gets no parameter macros, or with gpu:gemm.
  -- reference = function(gpu, p, b)
  --   gpu:launch { "plain_kernel", source = "plain.cu", grid = tt.cdiv($count, 256), block = 256,
  --     args = { $args } }
  -- end,

  -- With the work of one run, results also give TFLOP/s.
  -- flops = function(p) return $count end,
}
]]

---@param name string
---@return string
local function key_of(name) return python.is_name(name) and name or "[" .. python.literal(name) .. "]" end

---@param kernels table[]
---@param wanted string?
---@return table kernel
---@return string[] the other kernels' names
local function choose(kernels, wanted)
  if #kernels == 0 then error("there is no __global__ function", 0) end
  local by_name, others = {}, {}
  for _, kernel in ipairs(kernels) do by_name[kernel.name] = kernel end
  local chosen = by_name[wanted or kernels[1].name]
  if not chosen then error(("there is no kernel '%s'%s"):format(wanted, fault.suggest(wanted, by_name)), 0) end
  for _, kernel in ipairs(kernels) do others[#others + 1] = kernel ~= chosen and #others < 5 and kernel.name or nil end
  return chosen, others
end

---The parameter that is a block's threads along an axis, if the source has one.
---@param params table
---@param axis string
---@return string?
local function block_param(params, axis)
  for _, name in ipairs(fault.keys(params)) do
    local rest = name:lower():gsub("_", ""):gsub("^threadsperblock", "block"):gsub("^n?u?m?threads", "block")
    rest = rest:gsub("^blocksize", "block"):gsub("^blockdim", "block")
    if rest == "block" .. axis or rest == (axis == "x" and "block" or "blockrows") then return name end
  end
end

---The parameter that is the side of a square tile, if the source has one.
---@param params table
---@return string?
local function tile_param(params)
  for _, name in ipairs(fault.keys(params)) do
    if SQUARES[name:lower():gsub("_", "")] then return name end
  end
end

---@param name string
---@return boolean
local function sounds_tunable(name)
  for _, word in ipairs { "tile", "unroll", "vec", "stage", "item", "thread", "warp", "block", "chunk", "^b[mnk]$" } do
    if name:lower():find(word) then return not name:lower():find("block.*z$") end
  end
  return false
end

---@param name string
---@param default number|boolean
---@return string
local function values_for(name, default)
  local lower = name:lower()
  if lower:find("^use_") or lower:find("pad") or default == 0 then return "{ 0, 1 }" end
  if default == true then return "{ 1, 2, 4 }" end
  -- A macro such as FILTER_WIDTH changes the answer, not only the speed.
  if not sounds_tunable(name) then return ("{ %d }"):format(default) end
  if default == 1 then return "{ 1, 2, 4 }" end
  return ("{ %s%d, %d }"):format(default % 2 == 0 and default // 2 .. ", " or "", default, default * 2)
end

---Chooses the parameters that are the block's sides, and adds those that the source lacks.
---@param params table
---@param runtime string[]
---@param kernel table
---@return string[] their names; `tile` is set if a block covers a square tile
local function add_block(params, runtime, kernel)
  local flat = not kernel.body:find("threadIdx%s*%.%s*y")
  local sides = { tile = not flat and tile_param(params) or nil }
  for i, axis in ipairs(flat and { "x" } or { "x", "y" }) do
    sides[i] = block_param(params, axis) or sides.tile
    if not sides[i] then
      sides[i] = flat and "threads" or "threads_" .. axis
      runtime[#runtime + 1] = python.literal(sides[i])
    end
    local square = sides.tile and (sides[i] == sides.tile and "{ 8, 16, 32 }" or "{ 2, 4, 8 }")
    params[sides[i]] = square or flat and "tt.pow2(32, 1024)" or axis == "x" and "tt.pow2(16, 128)" or "tt.pow2(1, 32)"
  end
  return sides
end

---Fills in the parameters, the launch's name and the block.
---@param fields table
---@param kernel table
---@param code string
---@return string[] the names of the block's sides
local function add_params(fields, kernel, code)
  local params, runtime, instance = {}, {}, {}
  local macros = signature.open_macros(code)
  for i, name in ipairs(fault.keys(macros)) do
    if i <= MAX_PARAMS then params[name] = values_for(name, macros[name]) end
  end
  for i, parameter in ipairs(kernel.template) do
    instance[i] = parameter.is_type and "float" or ('" .. %s .. "'):format(python.field("c", parameter.name))
    if not parameter.is_type then
      params[parameter.name] = parameter.is_bool and "{ 0, 1 }" or values_for(parameter.name, true)
      runtime[#runtime + 1] = python.literal(parameter.name)
    end
  end
  local sides = add_block(params, runtime, kernel)
  local lines = {}
  for i, name in ipairs(fault.keys(params)) do lines[i] = ("    %s = %s,"):format(key_of(name), params[name]) end
  local fixed = {}
  for name in code:gmatch("#[ \t]*define[ \t]+([%w_]+)[ \t]+%(?%d") do
    if sounds_tunable(name) and not macros[name] and #fixed < 6 then fixed[#fixed + 1] = name end
  end
  if #fixed > 0 then
    lines[#lines + 1] = ("    -- The source fixes %s. To tune one, put its #define under #ifndef and list it here.")
      :format(table.concat(fixed, ", "))
  end
  fields.params = table.concat(lines, "\n")
  fields.runtime = #runtime == 0 and ""
    or ("\n  runtime = { %s }, -- only `run` reads these, so they are no macros"):format(table.concat(runtime, ", "))
  fields.launch = ('"%s%s"'):format(kernel.name, #instance > 0 and "<" .. table.concat(instance, ", ") .. ">" or "")
  return sides
end

---Integer arguments become problem keys.
---@param fields table
---@param kernel table
---@param dimensions integer
---@return string[] the extent along each of the grid's axes
local function add_problem(fields, kernel, dimensions)
  local keys, sizes = {}, {}
  for _, argument in ipairs(kernel.arguments) do
    argument.is_key = argument.pointers == 0 and argument.lanes == 1 and (argument.type or ""):find("^[iu]") ~= nil
    keys[#keys + 1] = argument.is_key and argument or nil
    sizes[#sizes + 1] = argument.is_key and SIDES[argument.name:lower()] and argument.name or nil
  end
  if #sizes == 0 then
    keys[1] = keys[1] or { name = "n", type = "i32" }
    sizes[1] = keys[1].name
  end
  local square, pairs_text = dimensions > 1 or #sizes > 1, {}
  for i, key in ipairs(keys) do
    local narrow = not key.type:find("32") and not key.type:find("64")
    local is_size = key.name == sizes[1] or SIDES[key.name:lower()] or key.name:lower():find("^ld")
    local value = (narrow or not is_size) and "1" or square and "1024" or "1 << 22"
    pairs_text[i] = ("%s = %s"):format(key_of(key.name), value)
  end
  local first, second = python.field("p", sizes[1]), python.field("p", sizes[2] or sizes[1])
  fields.problem, fields.count = table.concat(pairs_text, ", "), square and first .. " * " .. second or first
  if dimensions == 1 then return { fields.count } end
  return fault.set("width cols columns nx w")[sizes[1]:lower()] and { first, second } or { second, first }
end

---@param argument table
---@param code string
---@return string
local function role_of(argument, code)
  local element = "%f[%w_]" .. argument.name .. "%s*%b[]%s*"
  local _, uses = code:gsub("%f[%w_]" .. argument.name .. "%f[^%w_]", "")
  local _, stores = code:gsub(element .. "=[^=]", "")
  local _, elements = code:gsub(element, "")
  local updated = code:find(element .. "[-+*/|&^]=") or code:find("&%s*" .. element)
  if argument.const or uses > 0 and stores == 0 and not updated and uses == elements then return "input" end
  return uses > 0 and stores == uses and "output" or "inout"
end

---@param fields table
---@param kernel table
---@param body string
local function add_arguments(fields, kernel, body)
  local buffers, args = {}, {}
  for i, argument in ipairs(kernel.arguments) do
    if argument.pointers > 0 then
      local element = argument.type == "bool" and "u8" or argument.type or "f32"
      local note = (not argument.type or argument.pointers > 1) and " -- the source says " .. argument.written
      buffers[#buffers + 1] = ('      %s = tt.%s("%s", %s%s),%s'):format(key_of(argument.name), role_of(argument, body),
        element, argument.lanes > 1 and argument.lanes .. " * " or "", fields.count,
        note and note .. " " .. ("*"):rep(argument.pointers) or "")
      args[i] = python.field("b", argument.name)
      if argument.pointers > 1 then args[i] = ("tt.pointers { %s }"):format(args[i]) end
    elseif argument.is_key then
      args[i] = ("tt.%s(%s)"):format(argument.type, python.field("p", argument.name))
    elseif argument.lanes == 1 and (FLOATS[argument.type] or argument.type == "bool") then
      args[i] = ("tt.%s(%s)"):format(argument.type, argument.type == "bool" and "true" or "1")
    else
      args[i] = ("tt.struct { --[[ the members of %s ]] }"):format(argument.written)
    end
  end
  fields.buffers, fields.args = table.concat(buffers, "\n"), table.concat(args, ", ")
end

---@param input table `source`, and perhaps the `kernel` that is wanted
---@param file string the source's name
---@param folder string what leads from the job to the source's folder
---@return string
function starter.to_job(input, file, folder)
  local code = signature.strip(input.source)
  local kernel, others = choose(signature.kernels(code), input.kernel)
  signature.describe(code, kernel)
  local fields = {
    kernel = kernel.name, name = python.literal(kernel.name), source = python.literal(folder .. file),
    others = #others > 0 and "\n-- The file also has " .. table.concat(others, ", ") .. "; see --kernel." or "",
    shared = kernel.body:find("extern%s+__shared__") and "\n      shared = 16384, -- guess: bytes" or "",
  }
  local sides = add_params(fields, kernel, code)
  local extents, grid, block = add_problem(fields, kernel, #sides), {}, {}
  for i, side in ipairs(sides) do
    grid[i], block[i] = ("tt.cdiv(%s, c.%s)"):format(extents[i], sides.tile or side), "c." .. side
  end
  fields.grid, fields.block = table.concat(grid, ", "), table.concat(block, ", ")
  fields.block_names = sides[1] == sides[2] and sides[1] or table.concat(sides, ", ")
  fields.block_product = table.concat(sides, " * ")
  add_arguments(fields, kernel, kernel.body)
  return (TEMPLATE:gsub("%$([%a_]+)", fields))
end

return starter
