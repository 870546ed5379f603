-- The job that the end-to-end tests vary: y += 2x, where each variant also spins, and v = 2 spins least.
local tt = require "tiletune"

-- What a test may replace: the spin, and keys to set in the launch.
local vary = {
  us = function(c, p) return 20 + 20 * math.min(math.abs(c.v - 2), 4) end,
  launch = function(c, p, b) return {} end,
}

local plain = [[
extern "C" __global__ void plain(float *y, const float *x, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += 2 * x[i];
}]]

local job = {
  name = "axpy",
  source = "axpy.cu",
  problems = { { n = 250 } },
  params = { v = { 1, 2, 3 } },
  buffers = function(p) return { x = tt.input("f32", p.n, { min = 1, max = 2 }), y = tt.inout("f32", p.n) } end,
  run = function(gpu, c, p, b)
    local launch = { "axpy", grid = tt.cdiv(p.n, 64), block = 64,
      args = { b.y, b.x, tt.i32(p.n), tt.i64(math.floor(2000 * vary.us(c, p))) } }
    for key, value in pairs(vary.launch(c, p, b)) do launch[key] = value end
    gpu:launch(launch)
  end,
  reference = function(gpu, p, b)
    gpu:launch { "plain", code = plain, grid = tt.cdiv(p.n, 64), block = 64, args = { b.y, b.x, tt.i32(p.n) } }
  end,
}

return job, vary
