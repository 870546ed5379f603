-- Queries on a store: tt.store(path).
local fault = require "tiletune.fault"
local native = require "tiletune.native.store"

local FILTER_TYPES = { job = "string", gpu = "string", problem = "table" }

local store, methods = {}, {}
local metatable = { __index = methods, __name = "tiletune.store" }
local handles = setmetatable({}, { __mode = "k" })

---@param self table
---@return userdata
local function handle_of(self)
  if getmetatable(self) ~= metatable then fault.raise("call a store's methods with a colon: store:finals()") end
  return handles[self] or fault.raise("the store is closed")
end

---A checked filter. A task or a final also serves as one.
---@param filter table?
---@return table
local function checked(filter)
  if filter == nil then return {} end
  if not (type(filter) == "table" and filter.job and filter.gpu and filter.problem) then
    fault.check_keys(filter, FILTER_TYPES, "a store's filter")
  end
  for _, key in ipairs(fault.keys(FILTER_TYPES)) do
    if filter[key] ~= nil and type(filter[key]) ~= FILTER_TYPES[key] then
      fault.raise("a filter's %s must be a %s, not a %s", key, FILTER_TYPES[key], type(filter[key]))
    end
  end
  if filter.problem and #filter.problem > 0 then fault.raise("a filter's problem wants names: { n = 4096 }") end
  return { job = filter.job, gpu = filter.gpu, problem = filter.problem }
end

---@param result table
---@param task table
---@return table
local function with_task(result, task)
  result.job, result.gpu, result.problem = task.job, task.gpu, task.problem
  return result
end

---@param self table
---@param filter table?
---@param query function
---@return table[]
local function gather(self, filter, query)
  local all = {}
  for _, task in ipairs(methods.tasks(self, filter)) do
    for _, result in ipairs(query(handle_of(self), task)) do all[#all + 1] = with_task(result, task) end
  end
  return all
end

---Every problem that was planned or begun: { job, gpu, problem, done }.
---@param filter table?
---@return table[]
function methods:tasks(filter) return native.tasks(handle_of(self), checked(filter)) end

---The newest final of each problem.
---@param filter table?
---@return table[]
function methods:finals(filter) return native.finals(handle_of(self), checked(filter)) end

---The tables that `tiletune table --json` prints.
---@param filter table?
---@return table[]
function methods:tables(filter) return native.tables(handle_of(self), checked(filter)) end

---The newest result of each configuration.
---@param filter table?
---@return table[]
function methods:results(filter) return gather(self, filter, native.results) end

---Every result, superseded ones and baselines too.
---@param filter table?
---@return table[]
function methods:history(filter) return gather(self, filter, native.history) end

---The winner of the one problem that matches, and its final; nil if there is none.
---@param filter table?
---@return table?, table?
function methods:best(filter)
  local finals = methods.finals(self, filter)
  if #finals > 1 and filter and filter.problem then
    -- A whole problem is not made ambiguous by others that have more keys.
    local exact = {}
    for _, final in ipairs(finals) do
      if #fault.keys(final.problem) == #fault.keys(filter.problem) then exact[#exact + 1] = final end
    end
    if #exact == 1 then finals = exact end
  end
  if #finals > 1 then fault.raise("%d problems match; narrow the filter's job, gpu or problem", #finals) end
  local final = finals[1]
  return final and final.best and with_task(final.best, final), final
end

---A result's raw times in milliseconds, or nil if the store has none for it.
---@param result table
---@return number[]?
function methods:samples(result)
  local handle = handle_of(self)
  if type(result) ~= "table" or not (result.job and result.gpu and result.problem) then
    fault.raise("samples wants a result from store:results, store:history or store:best")
  end
  return result.samples_ms or native.samples(handle, result)
end

function methods:close()
  if handles[self] then native.close(handles[self]) end
  handles[self] = nil
end
metatable.__close = methods.close

---@param path string? default: tiletune.db
---@return table
function store.open(path)
  if path ~= nil and type(path) ~= "string" then fault.raise("tt.store wants a path, not a %s", type(path)) end
  local ok, handle = pcall(native.open, path or "tiletune.db")
  if not ok then fault.raise("%s", tostring(handle)) end
  local self = setmetatable({}, metatable)
  handles[self] = handle
  return self
end

return store
