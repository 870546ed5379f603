-- Variants that spin for `us` microseconds. The one whose id is `fast`, if any, takes 1% less.
local tt = require "tiletune"

return tt.job {
  name = "spin",
  source = "probes.cu",
  problems = { { us = 100, fast = 0 } },
  params = { id = tt.range(1, tt.args.variants or 1) },
  buffers = function() return { done = tt.output("i32", 1, { expect = function() return 1 end }) } end,
  run = function(gpu, c, p, b)
    gpu:launch { "spin", grid = 1, block = 1, args = { b.done, tt.u64(p.us * (c.id == p.fast and 990 or 1000)) } }
  end,
}
