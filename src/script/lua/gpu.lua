-- The `gpu` that run, reference and baselines are given: each call checks its arguments and records an op.
local fault = require "tiletune.fault"
local types = require "tiletune.types"
local values = require "tiletune.values"

local gpu, methods = {}, {}

local LIBRARY_WORKSPACE, INT_MAX = 32 << 20, (1 << 31) - 1
local LAUNCH_KEYS = fault.set [[name grid block shared cluster args source code headers options include_dirs defines
                                params overlap cooperative compiler]]
local CALL_KEYS = fault.set "name args source code headers options include_dirs defines params compiler"
local FILL_KEYS, COPY_KEYS = fault.set "buf value count", fault.set "dst src count rows cols dst_ld src_ld"
local GEMM_KEYS = fault.set [[m n k a b c trans_a trans_b lda ldb ldc alpha beta tf32 library algo workspace batch
                              stride_a stride_b stride_c bias activation addend scales a_scales b_scales reduced_sums]]
local ACTIVATIONS, SCALES = fault.set "relu gelu", fault.set "tensor row block"
local WHEN = fault.set "once before after"
local LIBRARIES, ALGOS = fault.set "cublas cublaslt", fault.set "heuristic autotune"

local recorders = setmetatable({}, { __mode = "k" })

---@param self any
---@return table
local function recorder_of(self)
  return recorders[self] or fault.raise("call gpu's methods with a colon, as in gpu:launch, and only while it records")
end

---@param value any
---@param choices table
---@param what string
---@return string
local function choice(value, choices, what)
  return choices[value] and value
    or fault.raise("%s cannot be '%s'%s", what, tostring(value), fault.suggest(value, choices))
end

---@param value any a number, or a list of up to three
---@param what string
---@return integer[]
local function triple(value, what)
  if value == nil then fault.raise("gpu:launch needs a %s", what) end
  value = type(value) == "table" and value or { value }
  local count, sizes = values.length(value, what), { 1, 1, 1 }
  if count < 1 or count > 3 then fault.raise("%s wants one to three sizes, not %d", what, count) end
  for i = 1, count do
    if value[i] == 0 then
      fault.raise("%s[%d] is 0; round up with tt.cdiv, or rule the configuration out with a constraint or gpu:skip",
        what, i)
    end
    sizes[i] = fault.integer(value[i], ("%s[%d]"):format(what, i), 1, INT_MAX)
  end
  return sizes
end

---The name in a launch or a call. This also checks its `params`.
---@param spec table
---@param complaint string
---@return string
local function name_of(spec, complaint)
  local name = spec.name or spec[1]
  if type(name) ~= "string" or not name:find("^[%a_:][^\n]*$") or spec[2] ~= nil then fault.raise(complaint) end
  if spec.params then types.strings(spec.params, "params") end
  return name
end

---@param spec table { name, grid, block, shared, cluster, args }
function methods:launch(spec)
  local recorder, where = recorder_of(self), fault.where()
  fault.check_keys(spec, LAUNCH_KEYS, "gpu:launch")
  local name = name_of(spec, "gpu:launch wants the kernel's name first, and then only named keys")
  local op = { op = "launch", where = where, name = name, grid = triple(spec.grid, "grid"),
               block = triple(spec.block, "block"), cluster = spec.cluster and triple(spec.cluster, "cluster") or nil,
               shared = fault.integer(spec.shared or 0, "shared", 0, INT_MAX), args = {},
               overlap = spec.overlap and true or nil, cooperative = spec.cooperative and true or nil }
  local arguments = {}
  for i = 1, values.length(spec.args or {}, "args") do
    arguments[i] = values.argument(spec.args[i], ("argument %d of %s"):format(i, name))
    op.args[i] = recorder:argument(arguments[i])
  end
  op.module = recorder:module(spec, name, where)
  op.signature = arguments[1] and recorder:signature(op, arguments)
  recorder:add(op)
end

---The letter for an argument's kind: see src/compile/launcher.cuh.
---@param argument Argument
---@return string
local function kind_of(argument)
  local name = argument.type or ""
  return name == "pointer" and "p" or name:find("^[iu]%d") and "i" or name:find("^f[36]") and "f" or "s"
end

---@param spec table { name, args }
function methods:call(spec)
  local recorder, where = recorder_of(self), fault.where()
  fault.check_keys(spec, CALL_KEYS, "gpu:call")
  local name = name_of(spec, "gpu:call wants the host function's name first, and then only named keys")
  local op, kinds = { op = "call", where = where, name = name, args = {} }, {}
  for i = 1, values.length(spec.args or {}, "args") do
    local argument = values.argument(spec.args[i], ("argument %d of %s"):format(i, name))
    op.args[i], kinds[i] = recorder:argument(argument), kind_of(argument)
  end
  op.kinds, op.module = table.concat(kinds), recorder:module(spec, name, where, true)
  recorder:add(op)
end

---@param type_name string
---@param count integer
---@return View
function methods:scratch(type_name, count)
  local size = types.size(type_name) * fault.integer(count, "the scratch's count", 0, 1 << 45)
  return recorder_of(self):block(type_name, size, "scratch")
end

---@param buf View
function methods:free(buf)
  local recorder, home = recorder_of(self), values.check_view(buf, "what gpu:free frees").home
  if home.owner ~= recorder then fault.raise("only this plan's scratch can be freed, not %s", home.name) end
  if home.block.end_op then fault.raise("this scratch was freed already") end
  home.block.end_op = #recorder.ops
end

---@param type_name string
---@param numbers number[]
---@return View
function methods:data(type_name, numbers)
  type_name = types.name(type_name)
  return recorder_of(self):constant(values.array(type_name, numbers, "each value of gpu:data"), type_name)
end

---@param buf View|table a buffer, or { buf, value, count }
---@param value number?
---@param count integer?
function methods:fill(buf, value, count)
  local recorder = recorder_of(self)
  if type(buf) == "table" and not values.is_view(buf) then
    fault.check_keys(buf, FILL_KEYS, "gpu:fill")
    buf, value, count = buf.buf or buf[1], buf.value or buf[2], buf.count or buf[3]
  end
  values.check_view(buf, "what gpu:fill fills")
  recorder:add { op = "fill", dst = recorder:ref(buf), type = buf.type,
                 pattern = types.bits(buf.type, value or 0, "the value"),
                 count = fault.integer(count or buf.count, "count", 0) }
end

---@param spec table { dst, src, count } or { dst, src, rows, cols, dst_ld, src_ld }
function methods:copy(spec)
  local recorder = recorder_of(self)
  if values.is_view(spec) then fault.raise("gpu:copy wants a table: gpu:copy { dst = ..., src = ... }") end
  fault.check_keys(spec, COPY_KEYS, "gpu:copy")
  local dst, src = values.check_view(spec.dst or spec[1], "dst"), values.check_view(spec.src or spec[2], "src")
  if dst.type ~= src.type then fault.raise("gpu:copy does not convert %s to %s; see buf:as", src.type, dst.type) end
  if spec.rows and not spec.cols then fault.raise("a copy with rows needs cols") end
  local size, cols = types.sizes[src.type], fault.integer(spec.cols or spec.count or src.count, "the count", 0, 1 << 45)
  recorder:add { op = "copy", dst = recorder:ref(dst), src = recorder:ref(src), row_bytes = cols * size,
                 rows = fault.integer(spec.rows or 1, "rows", 0),
                 dst_pitch = size * fault.integer(spec.dst_ld or cols, "dst_ld", 0, 1 << 45),
                 src_pitch = size * fault.integer(spec.src_ld or cols, "src_ld", 0, 1 << 45) }
end

---@param name string a __constant__ or __device__ variable
---@param buf View
function methods:symbol(name, buf)
  local recorder = recorder_of(self)
  if type(name) ~= "string" or not name:find("^[%a_][%w_:]*$") then
    fault.raise("gpu:symbol wants a variable's name")
  end
  values.check_view(buf, "what gpu:symbol copies")
  recorder:add { op = "symbol", name = "&" .. name, src = recorder:ref(buf), size = buf.bytes }
end

---Adds what only cuBLASLt can do to a GEMM's op.
---@param recorder table
---@param spec table
---@param op table
---@return boolean whether there was any such thing
local function add_gemm_terms(recorder, spec, op)
  for _, key in ipairs { "addend", "bias", "a_scales", "b_scales" } do
    local scale = key:find "scales"
    if spec[key] ~= nil or scale and spec.scales then
      local view, wanted = values.check_view(spec[key], key), scale and "f32" or spec.c.type
      if view.type ~= wanted then fault.raise("%s must be %s, not %s", key, wanted, view.type) end
      op[key] = recorder:ref(view)
    end
  end
  if (op.a_scales or op.b_scales) and not spec.scales then
    fault.raise('a_scales and b_scales need scales = "tensor", "row" or "block"')
  end
  op.activation = spec.activation and choice(spec.activation, ACTIVATIONS, "activation") or nil
  op.scales = spec.scales and choice(spec.scales, SCALES, "scales") or nil
  return (op.addend or op.bias or op.activation or types.sizes[op.in_type] == 1) and true or false
end

---@param spec table { m, n, k, a, b, c, ... }
function methods:gemm(spec)
  local recorder = recorder_of(self)
  fault.check_keys(spec, GEMM_KEYS, "gpu:gemm")
  local op = { op = "gemm", trans_a = spec.trans_a and true or nil, trans_b = spec.trans_b and true or nil,
               tf32 = spec.tf32 and true or nil, alpha = types.check("f64", spec.alpha or 1, "alpha"),
               beta = types.check("f64", spec.beta or spec.addend and 1 or 0, "beta"),
               workspace = fault.integer(spec.workspace or LIBRARY_WORKSPACE, "workspace", 0) }
  for _, key in ipairs { "m", "n", "k" } do op[key] = fault.integer(spec[key], key, 1, INT_MAX) end
  for _, key in ipairs { "a", "b", "c" } do op[key] = recorder:ref(values.check_view(spec[key], key)) end
  if spec.a.type ~= spec.b.type then fault.raise("a is %s but b is %s", spec.a.type, spec.b.type) end
  op.in_type, op.out_type = spec.a.type, spec.c.type
  op.lda = fault.integer(spec.lda or op.trans_a and op.m or op.k, "lda")
  op.ldb = fault.integer(spec.ldb or op.trans_b and op.k or op.n, "ldb")
  op.ldc = fault.integer(spec.ldc or op.n, "ldc")
  if fault.integer(spec.batch or 1, "batch", 1, INT_MAX) > 1 then
    op.batch = math.tointeger(spec.batch)
    op.stride_a = fault.integer(spec.stride_a or op.lda * (op.trans_a and op.k or op.m), "stride_a", 0)
    op.stride_b = fault.integer(spec.stride_b or op.ldb * (op.trans_b and op.n or op.k), "stride_b", 0)
    op.stride_c = fault.integer(spec.stride_c or op.ldc * op.m, "stride_c", 0)
  end
  local needs_lt = add_gemm_terms(recorder, spec, op)
  local library = type(spec.library) == "string" and spec.library:lower() or spec.library
  library = choice(library or (spec.algo or needs_lt) and "cublaslt" or "cublas", LIBRARIES, "library")
  if library == "cublas" and spec.algo then fault.raise("algo needs library = \"cublaslt\"") end
  if library ~= "cublas" and spec.reduced_sums then fault.raise("reduced_sums needs library = \"cublas\"") end
  op.reduced_sums = spec.reduced_sums and true or nil
  op.algo = library == "cublas" and library or choice(spec.algo or "heuristic", ALGOS, "algo")
  recorder:add(op)
end

---@param fn function
---@param options table? { when = "once" | "before" | "after" }
---@return any ... what `fn` returns
function methods:untimed(fn, options)
  local recorder = recorder_of(self)
  if type(fn) ~= "function" then fault.raise("gpu:untimed wants a function, not %s", type(fn)) end
  fault.check_keys(options or {}, { when = true }, "gpu:untimed")
  local outer = recorder.phase
  recorder.phase = choice(options and options.when or outer ~= "timed" and outer or "once", WHEN, "when")
  local results = table.pack(fn(self))
  recorder.phase = outer
  return table.unpack(results, 1, results.n)
end

---@param reason string
function methods:skip(reason)
  local recorder = recorder_of(self)
  recorder.skip = tostring(reason or "skipped by " .. fault.where())
  error(recorder, 0)
end

for _, name in ipairs { "launch", "call", "fill", "copy", "symbol", "gemm" } do
  local record_op = methods[name]
  methods[name] = function(self, ...)
    if recorder_of(self):count_op() then record_op(self, ...) end
  end
end

fault.public(methods)

local meta = {
  __index = function(_, key)
    return methods[key] or fault.raise("gpu has no '%s'%s", tostring(key), fault.suggest(key, methods))
  end,
}

---Calls `fn(gpu, ...)`, and gives what it recorded.
---@param recorder table
---@param device table
---@param fn function
---@param ... any
---@return table { plan, sources } or { skip }
function gpu.record(recorder, device, fn, ...)
  local handle = setmetatable({ device = device }, meta)
  recorders[handle] = recorder
  local ok, problem = pcall(fn, handle, ...)
  recorders[handle] = nil
  if recorder.skip then return { skip = recorder.skip } end
  if not ok then error(problem, 0) end
  local again = recorder:retry()
  return again and gpu.record(again, device, fn, ...) or recorder:finish()
end

return gpu
