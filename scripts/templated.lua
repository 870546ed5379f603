-- y = a * x + y as a C++ template: parameters as template arguments, an in-out buffer, and a winner for each type.
local tt = require "tiletune"

local c_type = { f32 = "float", f64 = "double" }
local plain = [[
template <typename T> __global__ void plain(T *y, const T *x, T a, size_t n) {
  size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
  if (i < n) y[i] += a * x[i];
}]]

local function arguments(p, b) return { b.y, b.x, tt[p.type](1.5), tt.u64(p.n) } end

return tt.job {
  name = "templated",
  source = "../kernels/templated.cu",
  problems = tt.grid { type = { "f32", "f64" }, n = { 1 << 25 } }, -- try --set n=1000003
  params = { block_size = tt.pow2(64, 1024), width = { 1, 2, 4, 8 } },
  runtime = { "block_size" },
  buffers = function(p)
    return { x = tt.input(p.type, p.n), y = tt.inout(p.type, p.n) } -- y is restored before every run, untimed
  end,
  run = function(gpu, c, p, b)
    gpu:launch { ("axpy<%s, %d>"):format(c_type[p.type], c.width),
      params = {}, -- the source wants no macros
      grid = tt.cdiv(p.n, c.block_size * c.width), block = c.block_size, args = arguments(p, b) }
  end,
  reference = function(gpu, p, b)
    gpu:launch { ("plain<%s>"):format(c_type[p.type]), code = plain, grid = tt.cdiv(p.n, 256), block = 256,
      args = arguments(p, b) }
  end,
}
