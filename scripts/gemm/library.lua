-- cuBLAS and cuBLASLt: as baselines on the caller's arrays, and as candidates on those or on padded ones.
local tt = require "tiletune"
local descriptor = require "gemm.descriptor"
local kernel = require "gemm.kernel"
local layouts = require "gemm.layouts"
local padding = require "gemm.padding"
local settings = require "gemm.settings"

local library = { name = "library" }

---The configuration of a call on the caller's arrays.
---@param algo string
---@return table
local function plain(algo) return setmetatable({ algo = algo, pad_inside = "none" }, { __index = layouts.UNPADDED }) end

---Why the library cannot run a problem, if it cannot.
---@param d table
---@param device table
---@param algo string
---@return string?
local function obstacle(d, device, algo)
  if d.groups > 1 then return "cuBLAS cannot read the sizes of groups on the device" end
  if d.dtype == "bf16" and device.cc < 80 then return "cuBLAS needs sm_80 for bf16" end
  if d.size > 1 then return nil end
  local x = layouts.of(d)
  if algo == "cublas" or d.dtype ~= "e4m3" or device.cc < 89 or d.flips.a or d.flips.b or d.n % 16 + d.k % 16 > 0
    or not (x.a.aligned and x.b.aligned and x.c.aligned) then
    return "only cuBLASLt multiplies 8-bit operands: e4m3 with trans_b, in multiples of 16, from sm_89"
  end
  if d.scales == "block" and (d.m % 4 > 0 or tt.cdiv(d.k, 128) % 4 > 0 or device.cc ~= 90) then
    return "cuBLASLt takes these block scales only on sm_90, and where M and K / 128 are multiples of 4"
  end
  return nil
end

---Whether the call can do the whole epilogue. cuBLASLt adds a residual before the activation, and we add it after.
---@param d table
---@param algo string
---@param x table
---@return boolean
local function fuses(d, algo, x)
  if d.activation == "none" and not (d.bias or d.residual or d.epilogue) then return true end
  if algo == "cublas" or d.epilogue or x.c.copied then return false end
  return d.activation == "none" or not d.residual and (d.activation == "relu" or d.activation == "gelu")
end

---The descriptor of the bare product that comes before an epilogue.
---@param d table
---@param sums string the type of its result
---@return table
local function bare(d, sums)
  local c = { type = sums, rows = d.m, cols = d.n, ld = d.n, count = d.batch, stride = d.batch > 1 and d.m * d.n or 0 }
  return setmetatable({ halves = 1, cols = d.n, own = { a = d.own.a, b = d.own.b, c = c } }, { __index = d })
end

---@param gpu table
---@param d table
---@param x table the operands
---@param algo string
---@param terms boolean the call does the epilogue
local function call(gpu, d, x, algo, terms)
  local b, scaled = x.buffers, d.scales ~= "none"
  gpu:gemm {
    m = x.c.rows, n = x.c.cols, k = d.trans_a and x.a.rows or x.a.cols, a = x.a.buf, b = x.b.buf, c = x.c.buf,
    lda = x.a.ld, ldb = x.b.ld, ldc = x.c.ld, trans_a = d.trans_a, trans_b = d.trans_b,
    batch = d.batch, stride_a = x.a.stride, stride_b = x.b.stride, stride_c = x.c.stride,
    scales = scaled and d.scales or nil,
    a_scales = scaled and b.a_scales or nil, b_scales = scaled and b.b_scales or nil,
    bias = terms and d.bias and b.bias or nil, addend = terms and d.residual and b.residual or nil,
    activation = terms and d.activation ~= "none" and d.activation or nil, algo = algo ~= "cublas" and algo or nil,
    reduced_sums = d.reduced_sums,
  }
end

---The library's product, and then a kernel of ours for an epilogue that it cannot do.
---@param gpu table
---@param c table
---@param d table
---@param b table
---@param sums string the type in which the sums pass between the two
local function run(gpu, c, d, b, sums)
  if fuses(d, c.algo, layouts.of(d, c)) then
    local x = padding.pad(gpu, c, d, b)
    call(gpu, d, x, c.algo, true)
    return padding.unpad(gpu, d, x)
  end
  local product = bare(d, sums)
  local scratch = not layouts.of(product, c).c.copied and gpu:scratch(sums, d.batch * d.m * d.n) or nil
  local x = padding.pad(gpu, c, product, setmetatable({ c = scratch }, { __index = b }))
  call(gpu, product, x, c.algo, false)
  local out, across = { buffers = b, c = layouts.of(d).c }, tt.cdiv(d.cols, 4)
  local unscaled = setmetatable({ scales = "none" }, { __index = d })
  out.c.buf = b.c
  kernel.launch(gpu, unscaled, out, "finish.cu", { "gemm_finish", defines = { SUMS = sums },
    grid = { tt.cdiv(d.m * across, 256), d.batch }, block = 256,
    args = { kernel.target(unscaled, out), kernel.matrix(x.c), kernel.divisor(across) } })
end

---As a candidate, the library keeps the promise that the epilogue works on fp32 sums. In a range it meets sizes whose
---spaces do not have it.
---@param gpu table
---@param c table
---@param d table
---@param b table
function library.run(gpu, c, d, b)
  local reason = obstacle(d, gpu.device, c.algo)
  if reason then gpu:skip(reason) end
  run(gpu, c, d, b, "f32")
end

---As a baseline, it is what a program would run: the sums are rounded to C's type before a separate epilogue.
---@param algo string
---@param reduced_sums boolean? it may add partial sums in a 16-bit type, as cuBLAS does unless it is told not to
---@return function
local function baseline(algo, reduced_sums)
  local c = plain(algo)
  return function(gpu, p, b)
    local d = descriptor.of(p)
    local reason = obstacle(d, gpu.device, algo)
    if reason then gpu:skip(reason) end
    d.reduced_sums = reduced_sums and p.out_dtype ~= "f32" and p.data ~= "integer"
    run(gpu, c, d, b, p.data == "integer" and "f32" or p.out_dtype)
  end
end

library.baselines = { cublas = baseline "cublas", cublaslt = baseline "heuristic",
                      cublaslt_autotuned = baseline "autotune", default_cublas = baseline("cublas", true) }

---@param d table
---@param device table
---@return table?
function library.params(d, device)
  local algos = { default = "autotune" }
  for _, algo in ipairs(settings.library and { "autotune", "heuristic", "cublas" } or {}) do
    if not obstacle(d, device, algo) then algos[#algos + 1] = algo end
  end
  if not algos[1] then return nil end
  if d.size == 1 then return { algo = algos } end
  return layouts.params { algo = algos, pad_m = { 1, 64 }, pad_n = { 1, 8, 64, default = 8 },
                          pad_k = { 1, 8, 64, default = 8 } }
end

---Either every operand is aligned or none is copied, and only the autotuned call is tried on copies.
---@param params table
---@param d table
---@return Branch
function library.branch(params, d)
  local product = d.halves == 2 and bare(d, "f32") or d
  -- The plain calls are in every final anyway, as its baselines. On aligned arrays the guess is the autotuned one.
  local named = { guess = {} }
  for _, algo in ipairs(params.algo) do named[algo] = plain(algo) end
  local own = layouts.of(product)
  if own.a.aligned and own.b.aligned and own.c.aligned then named.autotune = nil end
  return { params = params, seeds = function() return {} end, named = named, constraints = {
    layouts.constraint(product, function(x)
      return (x.a.aligned and x.b.aligned and x.c.aligned) or not (x.a.copied or x.b.copied or x.c.copied)
    end),
    function(algo, pad_m, pad_n, pad_k, pad_a, pad_b, pad_c)
      return algo == "autotune" or #params.algo == 1 or pad_m * pad_n * pad_k * pad_a * pad_b * pad_c == 1
    end,
  } }
end

return library
