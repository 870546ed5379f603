-- Launching a kernel of kernels/gemm with a product's descriptor: the macros and structs of product.cuh.
local tt = require "tiletune"
local descriptor = require "gemm.descriptor"

local FOLDER = "../kernels/gemm"

local kernel = {}

---@param value integer
---@return table struct a Divisor
function kernel.divisor(value)
  local magic = tt.cdiv(1 << 62, value)
  return tt.struct { { "value", tt.i32(value) }, { "high", tt.u32(magic // (1 << 32)) },
                     { "low", tt.u32(magic % (1 << 32)) } }
end

---@param operand table a Layout with its `buf`
---@param first integer? the element at which the matrix starts
---@return table struct a Matrix
function kernel.matrix(operand, first)
  return tt.struct {
    { "at", operand.buf:at(first or 0) }, { "stride", tt.i64(operand.stride) },
    { "rows", tt.i32(operand.rows) }, { "cols", tt.i32(operand.cols) }, { "ld", tt.i32(operand.ld) },
  }
end

---@param d table
---@param x table the operands
---@return table struct a Target
function kernel.target(d, x)
  local b, scaled = x.buffers, d.scales ~= "none"
  return tt.struct {
    { "c", x.c.buf }, { "bias", d.bias and b.bias or tt.null }, { "residual", d.residual and b.residual or tt.null },
    { "a_scales", scaled and b.a_scales or tt.null }, { "b_scales", scaled and b.b_scales or tt.null },
    { "extra", d.extra > 0 and b.extra or tt.null },
    { "stride", tt.i64(x.c.stride) }, { "residual_stride", tt.i64(d.own.c.stride) },
    { "m", tt.i32(d.m) }, { "n", tt.i32(d.cols) }, { "ld", tt.i32(x.c.ld) }, { "residual_ld", tt.i32(d.own.c.ld) },
  }
end

---Completes a launch with its source, behind the user's epilogue if there is one, and with the macros that say what is
---computed. The reference takes these too.
---@param d table
---@param file string
---@param spec table
---@return table spec
function kernel.with_source(d, file, spec)
  local defines = spec.defines or {}
  defines.INPUT, defines.OUTPUT, defines.GATED = d.dtype, d.out_dtype, d.halves == 2
  defines.USER_EPILOGUE = d.epilogue ~= nil
  defines.ACTIVATION = ({ none = "identity", swiglu = "silu" })[d.activation] or d.activation
  spec.defines = defines
  if not d.epilogue then
    spec.source = FOLDER .. "/" .. file
  else
    spec.code = ('#line 1 "%s"\n%s\n#include "%s"\n'):format(d.epilogue:gsub('[%c"\\]', "_"), tt.read(d.epilogue), file)
    spec.include_dirs = { FOLDER }
  end
  return spec
end

---Launches a kernel that writes C. It may start while the previous kernel ends, where the GPU can do that.
---@param gpu table
---@param d table
---@param x table the operands
---@param file string
---@param spec table as for gpu:launch
function kernel.launch(gpu, d, x, file, spec)
  local defines, own = kernel.with_source(d, file, spec).defines, d.own.c
  defines.BATCHED, defines.GROUPED, defines.SCALES = d.batch > 1, d.groups > 1, d.scales
  defines.BIAS, defines.RESIDUAL, defines.ALIGNED_C = d.bias, d.residual, x.c.aligned
  defines.ALIGNED_TERMS = d.cols % 4 == 0 and (not d.residual or own.ld % 4 == 0 and own.stride % 4 == 0)
  spec.overlap = gpu.device.cc >= 90
  gpu:launch(spec)
end

---Records the reference, which reads the caller's arrays by their steps along M or N and along K.
---@param gpu table
---@param p table
---@param b table
function kernel.reference(gpu, p, b)
  local d, block = descriptor.of(p), p.scales == "block"
  local steps, scales_of_b = tt.cdiv(p.k, 128), select(2, descriptor.scale_counts(p))
  local function operand(name, k_major, scale)
    local own, i64 = d.own[name], tt.i64
    return tt.struct {
      { "at", b[name] }, { "stride", i64(own.stride) },
      { "down", i64(k_major and own.ld or 1) }, { "across", i64(k_major and 1 or own.ld) },
      { "scales", p.scales ~= "none" and b[name .. "_scales"] or tt.null }, { "scale_stride", i64(scale.stride) },
      { "scale_down", i64(block and scale.down or p.scales == "row" and 1 or 0) },
      { "scale_across", i64(block and scale.across or 0) },
      { "scale_size", tt.i32(block and scale.size or 1) }, { "scale_depth", tt.i32(128) },
    }
  end
  gpu:launch(kernel.with_source(d, "reference.cu", { "gemm_reference",
    grid = { tt.cdiv(p.m, 64) * tt.cdiv(d.cols, 64), p.batch * p.groups }, block = { 16, 16 },
    args = {
      tt.struct {
        { "c", b.c }, { "bias", p.bias and b.bias or tt.null }, { "residual", p.residual and b.residual or tt.null },
        { "extra", p.extra > 0 and b.extra or tt.null }, { "ends", p.groups > 1 and b.ends or tt.null },
        { "stride", tt.i64(d.own.c.stride) }, { "ld", tt.i64(p.ldc) },
        { "m", tt.i32(p.m) }, { "n", tt.i32(d.cols) }, { "k", tt.i32(p.k) },
      },
      operand("a", not p.trans_a, { stride = 0, size = 1, down = 1, across = p.m }),
      operand("b", p.trans_b, { stride = scales_of_b, size = 128, down = steps, across = 1 }),
    } }))
end

return kernel
