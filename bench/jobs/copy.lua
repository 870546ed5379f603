-- A plain copy of `mib` MiB.
local tt = require "tiletune"

return tt.job {
  name = "copy",
  source = "probes.cu",
  problems = { { mib = 8 } },
  buffers = function(p) return { src = tt.input("f32", p.mib << 18), dst = tt.output("f32", p.mib << 18) } end,
  run = function(gpu, _, p, b)
    gpu:launch { "copy", grid = p.mib << 8, block = 256, args = { b.dst, b.src, tt.i32(p.mib << 16) } }
  end,
  reference = function(gpu, _, b) gpu:copy { dst = b.dst, src = b.src } end,
}
