-- A sum by atomics: a plan of two steps, a string parameter, and a parameter that needs no recompile.
local tt = require "tiletune"

local plain = [[
extern "C" __global__ void plain(unsigned long long *total, const unsigned *values, size_t n) {
  size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
  if (i < n) atomicAdd(total, (unsigned long long)values[i]);
}]]

return tt.job {
  name = "reduction",
  source = "../kernels/reduction.cu",
  problems = { { n = 1 << 25 } }, -- try --set n=1000003
  params = {
    block_size = tt.pow2(128, 1024),
    loads = { 1, 4, 8 },
    atomic_per = { "warp", "block" }, -- the source sees atomic_per_is_warp or atomic_per_is_block
    blocks_per_sm = tt.pow2(1, 16),
  },
  runtime = { "blocks_per_sm" }, -- only `run` reads it
  buffers = function(p)
    return { values = tt.input("u32", p.n, { min = 1, max = 1000 }), total = tt.output("u64", 1) }
  end,
  run = function(gpu, c, p, b)
    local blocks = math.min(c.blocks_per_sm * gpu.device.sm_count, tt.cdiv(p.n, c.block_size * c.loads))
    gpu:fill(b.total, 0) -- outputs start poisoned, and clearing the sum is part of the work
    gpu:launch { "sum", grid = blocks, block = c.block_size, args = { b.total, b.values, tt.u64(p.n) } }
  end,
  reference = function(gpu, p, b)
    gpu:fill(b.total, 0)
    gpu:launch { "plain", code = plain, grid = tt.cdiv(p.n, 256), block = 256,
      args = { b.total, b.values, tt.u64(p.n) } }
  end,
}
