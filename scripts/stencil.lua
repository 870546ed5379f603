-- A square stencil with its weights in constant memory: gpu:symbol, untimed set-up, and a problem key as a macro.
local tt = require "tiletune"

local plain = [[
extern "C" __global__ void plain(float *dst, const float *src, const float *weights, int rows, int cols, int r) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y;
  if (x >= cols) return;
  float sum = 0;
  for (int i = y - r; i <= y + r; i++)
    for (int j = x - r; j <= x + r; j++, weights++)
      if (i >= 0 && i < rows && j >= 0 && j < cols) sum += *weights * src[size_t(i) * cols + j];
  dst[size_t(y) * cols + x] = sum;
}]]

return tt.job {
  name = "stencil",
  source = "../kernels/stencil.cu",
  problems = { { rows = 4096, cols = 4096, radius = 2 } }, -- try --set radius=4
  params = { block_x = { 32, 64, 128 }, block_y = { 2, 4, 8 }, rows_per_thread = tt.pow2(1, 8) },
  defines = function(_, p) return { radius = p.radius } end, -- problem keys reach the source only this way
  buffers = function(p)
    local count, side = p.rows * p.cols, 2 * p.radius + 1
    return { src = tt.input("f32", count), weights = tt.input("f32", side * side), dst = tt.output("f32", count) }
  end,
  run = function(gpu, c, p, b)
    gpu:untimed(function() gpu:symbol("weights", b.weights) end) -- once, before the timed runs
    gpu:launch { "stencil", grid = { tt.cdiv(p.cols, c.block_x), tt.cdiv(p.rows, c.block_y * c.rows_per_thread) },
      block = { c.block_x, c.block_y }, args = { b.dst, b.src, tt.i32(p.rows), tt.i32(p.cols) } }
  end,
  reference = function(gpu, p, b)
    gpu:launch { "plain", code = plain, grid = { tt.cdiv(p.cols, 128), p.rows }, block = 128,
      args = { b.dst, b.src, b.weights, tt.i32(p.rows), tt.i32(p.cols), tt.i32(p.radius) } }
  end,
  flops = function(p) return 2 * p.rows * p.cols * (2 * p.radius + 1) ^ 2 end,
}
