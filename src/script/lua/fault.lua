-- Errors that name the line of the user's script, with a suggestion for a misspelt name.
local native = require "tiletune.native.base"

local fault = {}

---The innermost line on the stack that is the user's, as "job.lua:12".
---@return string?
function fault.where()
  for level = 2, math.huge do
    local frame = debug.getinfo(level, "Sl")
    if not frame then return nil end
    if frame.currentline > 0 and not frame.source:find("^=%[tiletune%]") then
      return frame.source:gsub("^[@=]", "") .. ":" .. frame.currentline
    end
  end
end

---Where a function is defined.
---@param fn function
---@return string
function fault.defined_at(fn)
  local info = debug.getinfo(fn, "S")
  return info.source:gsub("^[@=]", "") .. ":" .. info.linedefined
end

---Raises an error at a given place.
---@param where string?
---@param format string
---@param ... any
function fault.raise_at(where, format, ...)
  error((where and where .. ": " or "") .. format:format(...), 0)
end

---Raises an error at the user's current line.
---@param format string
---@param ... any
function fault.raise(format, ...)
  fault.raise_at(fault.where(), format, ...)
end

---A table's string keys, sorted: nothing may depend on the order of `pairs`.
---@param t table
---@return string[]
function fault.keys(t)
  local keys = {}
  for key in next, t do
    if type(key) == "string" then keys[#keys + 1] = key end
  end
  table.sort(keys)
  return keys
end

---The end of a message about a wrong name: "; did you mean 'x'?", or the names that there are.
---@param wrong any
---@param known table the right names, as keys
---@return string
function fault.suggest(wrong, known)
  local names = fault.keys(known)
  local near = native.nearest(tostring(wrong), names)
  if near then return ("; did you mean '%s'?"):format(near) end
  return #names > 0 and #names <= 32 and "; expected one of " .. table.concat(names, ", ") or ""
end

---A set from a list of words.
---@param words string
---@return table<string, boolean>
function fault.set(words)
  local set = {}
  for word in words:gmatch("%S+") do set[word] = true end
  return set
end

local texts = {}

---A file's text, read once; nil and the reason if it cannot be.
---@param path string
---@return string?, string?
function fault.text_of(path)
  if not texts[path] then
    local text, reason = native.read(path)
    if not text then return nil, reason end
    texts[path] = text
  end
  return texts[path]
end

---Forgets the texts that were read, so that a job loaded next sees edits.
function fault.forget_texts()
  texts = {}
end

---Lua places a call at its first line; this finds the line at or after `where` that sets `key`.
---@param where string?
---@param key string
---@return string?
function fault.line_of(where, key)
  local path, first = (where or ""):match("^(.*):(%d+)$")
  if not path then return where end
  local number = 0
  for line in (fault.text_of(path) or ""):gmatch("[^\n]*") do
    number = number + 1
    if number >= tonumber(first) and line:find("%f[%w_]" .. key:gsub("%p", "%%%0") .. "%s*=[^=]") then
      return path .. ":" .. number
    end
  end
  return where
end

---Wraps each function of a table so that `return f()` keeps the caller's line for messages.
---@param functions table
---@return table
function fault.public(functions)
  for name, fn in next, functions do
    if type(fn) == "function" then functions[name] = native.keep_caller(fn) end
  end
  return functions
end

---Raises unless `t` is a table whose named keys are all known.
---@param t any
---@param known table
---@param what string
---@param where string? default: the user's current line
function fault.check_keys(t, known, what, where)
  if type(t) ~= "table" then fault.raise_at(where or fault.where(), "%s wants a table, not %s", what, type(t)) end
  for key in next, t do
    if type(key) == "string" and not known[key] then
      fault.raise_at(fault.line_of(where or fault.where(), key), "%s has no key '%s'%s", what, key,
        fault.suggest(key, known))
    end
  end
end

---`value` as an integer in [min, max], or an error.
---@param value any
---@param what string
---@param min integer?
---@param max integer?
---@return integer
function fault.integer(value, what, min, max)
  local whole = type(value) == "number" and math.tointeger(value)
  if not whole then
    local hint = type(value) == "number" and "; use // or tt.cdiv to divide" or ""
    fault.raise("%s must be a whole number, not %s%s", what, tostring(value), hint)
  end
  if min and whole < min then fault.raise("%s must be at least %d, not %d", what, min, whole) end
  if max and whole > max then fault.raise("%s must be at most %d, not %d", what, max, whole) end
  return whole
end

return fault
