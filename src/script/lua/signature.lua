-- Reads what a starting job needs from CUDA source, without compiling it: kernels, their arguments, and macros.
local fault = require "tiletune.fault"

local signature = {}

local QUALIFIERS = fault.set "const volatile restrict __restrict __restrict__ __grid_constant__ struct signed std"
local TYPES = {
  double = "f64", float = "f32", half = "f16", __half = "f16", __nv_bfloat16 = "bf16", nv_bfloat16 = "bf16",
  bool = "bool", char = "i8", short = "i16", int = "i32", long = "i64", longlong = "i64", uchar = "u8", ushort = "u16",
  uint = "u32", ulong = "u64", ulonglong = "u64", size_t = "u64", ptrdiff_t = "i64", __nv_bfloat162 = "bf16",
}
local STEMS = fault.set "block tile loop"
local GUARDED = "#[ \t]*ifndef[ \t]+([%w_]+)%s+#[ \t]*define[ \t]+([%w_]+)[ \t]+%(?(%d+)%f[^%w.]"
local MAX_ARGUMENTS, MAX_HEAD = 256, 4096

---The source without comments, strings or line continuations.
---@param source string
---@return string
function signature.strip(source)
  local parts, at = {}, 1
  source = source:gsub("\\\n", " ")
  while true do
    local start = source:find('[/"]', at)
    if not start then break end
    local opener, last = source:sub(start, start + 1), start
    if opener == "/*" then
      last = select(2, source:find("*/", start + 2, true)) or #source
    elseif opener == "//" then
      last = (source:find("\n", start, true) or #source + 1) - 1
    elseif opener:find('^"') then
      last = source:match('^"[^"\n]*"?()', start) - 1
    end
    parts[#parts + 1] = source:sub(at, start - 1) .. (last == start and opener:sub(1, 1) or " ")
    at = last + 1
  end
  return table.concat(parts) .. source:sub(at)
end

---Splits a list at the commas that stand outside brackets, and drops default values.
---@param text string
---@return string[]
local function split(text)
  local items = {}
  for item in text:gsub("%b()", " "):gsub("%b<>", " "):gsub("%b{}", " "):gmatch("[^,]+") do
    if #items == MAX_ARGUMENTS then error(("a kernel has more than %d arguments"):format(MAX_ARGUMENTS), 0) end
    items[#items + 1] = item:find("%S") and item:match("^[^=]*") or nil
  end
  return items
end

---@param word string
---@return string? our name for the type
---@return integer lanes
local function type_of(word)
  local sign, bits = word:match("^(u?)int(%d+)_t$")
  if bits then return (sign == "u" and "u" or "i") .. bits, 1 end
  if word == "__nv_bfloat162" then return "bf16", 2 end
  local base, lanes = word:match("^([%a_]+)([1-4])$")
  return TYPES[word] or TYPES[base], not TYPES[word] and TYPES[base] and tonumber(lanes) or 1
end

---@param text string such as "const unsigned int *rows"
---@param place integer
---@param aliases table<string, string> what typedefs and macros stand for
---@return table { name, written, type, lanes, pointers, const }
local function read_argument(text, place, aliases)
  local words, plain = {}, text:gsub("%b[]", "*")
  for word in plain:gmatch("[%a_][%w_]*") do words[#words + 1] = not QUALIFIERS[word] and word or nil end
  local named = #words > 1 and not fault.set("int long short char")[words[#words]]
  local argument = { name = named and table.remove(words) or "argument_" .. place, written = table.concat(words, " "),
                     pointers = select(2, plain:gsub("%*", "")),
                     const = plain:match("^[^*]*"):find("%f[%w_]const%f[^%w_]") ~= nil }
  local spelt = aliases[argument.written] or argument.written
  local unsigned = spelt:find("%f[%w_]unsigned%f[^%w_]")
  local base = spelt:gsub("%f[%w_]unsigned%f[^%w_]", ""):match("[%w_]+") or unsigned and "int" or ""
  argument.type, argument.lanes = type_of(base)
  if unsigned and argument.type then argument.type = argument.type:gsub("^i", "u") end
  return argument
end

---@param code string
---@return table<string, string>
local function aliases_of(code)
  local aliases = {}
  for spelt in code:gmatch("%f[%w_]typedef%s([%w_ \t]+)") do
    local space = spelt:match("^.*()[ \t][%w_]") or 0
    aliases[spelt:match("[%w_]+", space + 1) or ""] = spelt:sub(1, space)
  end
  for name, spelt in code:gmatch("%f[%w_]using[ \t]+([%w_]+)[ \t]*=([%w_ \t]+)") do aliases[name] = spelt end
  for name, spelt in code:gmatch("#[ \t]*define[ \t]+([%w_]+)[ \t]([%w_ \t]+)") do
    aliases[name] = aliases[name] or spelt
  end
  return aliases
end

---@param before string the text that leads up to __global__
---@return table[] { name, is_type }
local function read_template(before)
  local parameters = {}
  local list = before:gsub("%f[%w_]__launch_bounds__%s*%b()", ""):match("%f[%w_]template%s*(%b<>)[%w_%s]*$")
  for i, text in ipairs(split(list and list:sub(2, -2) or "")) do
    local kind, name = text:match("([%w_]+).-([%a_][%w_]*)%s*$")
    parameters[i] = { name = name or "T", is_type = kind == "typename" or kind == "class", is_bool = kind == "bool" }
  end
  return parameters
end

---The kernels that stripped source defines or declares, in order.
---@param code string
---@return table[] { name, at }
function signature.kernels(code)
  local kernels, seen = {}, {}
  for at in code:gmatch("%f[%w_]()__global__%f[^%w_]") do
    for name, after in code:sub(at, at + 511):gmatch("%f[%w_]([%a_][%w_]*)%s*()%(") do
      if not name:find("^__.*__$") and code:sub(at, at + after - 2):gsub("%b()", ""):find("^[^(;{]*$") then
        kernels[#kernels + 1] = not seen[name] and { name = name, at = at, list_at = at + after - 1 } or nil
        seen[name] = true
        break
      end
    end
  end
  return kernels
end

---Adds `arguments`, `template` and `body` to a kernel.
---@param code string
---@param kernel table
function signature.describe(code, kernel)
  local list = code:sub(kernel.list_at, kernel.list_at + 4 * MAX_HEAD):match("^%b()")
  if not list then error(("cannot find the end of the arguments of '%s'"):format(kernel.name), 0) end
  local aliases = aliases_of(code)
  -- The first mention may only declare it.
  local body_at = code:match("^%s*(){", kernel.list_at + #list)
    or code:match(kernel.name .. "%s*%([^;{]*(){", kernel.list_at)
  kernel.body = body_at and code:sub(body_at, body_at + 16 * MAX_HEAD):match("^%b{}") or ""
  kernel.template, kernel.arguments = read_template(code:sub(math.max(1, kernel.at - 512), kernel.at - 1)), {}
  for _, parameter in ipairs(kernel.template) do aliases[parameter.name] = parameter.is_type and "float" or nil end
  for i, text in ipairs(split(list:sub(2, -2))) do
    if not text:find("^%s*void%s*$") then kernel.arguments[i] = read_argument(text, i, aliases) end
  end
end

---The macros that the source leaves to its caller: those with a default under #ifndef, and those that it tests with
---#if, sizes an array with, or spells like a tuning parameter, but never defines or declares.
---@param code string
---@return table<string, number|boolean> name = its default, or true
function signature.open_macros(code)
  local macros, taken = {}, fault.set "defined sizeof true false warpSize kernel_tuner"
  for name in code:gmatch("#[ \t]*define[ \t]+([%w_]+)") do taken[name] = true end
  for name in code:gmatch("%f[%w_]([%a_][%w_]*)[ \t]*=[^=]") do taken[name] = true end
  for name in code:gmatch("%f[%w_]([%a_][%w_]*)[ \t]*[[(.]") do taken[name] = true end
  for kind, name in code:gmatch("%f[%w_]([%a_][%w_]*)[ \t]+%f[%w_]([%a_][%w_]*)[ \t]*[,;>)]") do
    taken[name] = taken[name] or type_of(kind) ~= nil or kind == "unsigned" or kind == "typename" or kind == "class"
  end
  local function note(text)
    for name in text:gmatch("%f[%w_][%a][%w_]*") do macros[name] = not taken[name] or nil end
  end
  for line in code:gmatch("[^\n]+") do
    line = line:sub(1, MAX_HEAD)
    note((line:match("^%s*#%s*if%s(.*)") or line:match("^%s*#%s*elif%s(.*)") or ""):gsub("defined%s*%(?[%w_ ]*", ""))
    for size in (line:match("__shared__.*") or ""):gsub("sizeof%s*%b()", ""):gmatch("%b[]") do note(size) end
    for name in line:gmatch("[%w_]+") do
      if STEMS[name:lower():match("^%a*")] and name:find("[_%u]") and not name:find("%l%u") then note(name) end
    end
  end
  for name, defined, value in code:gmatch(GUARDED) do
    if name == defined and not name:find("^_") and #value < 10 then macros[name] = tonumber(value) end
  end
  return macros
end

return signature
