-- One square fp16 product by cuBLAS: work that reaches a card's power cap.
local tt = require "tiletune"

return tt.job {
  name = "cublas",
  problems = { { n = 4096 } },
  params = {},
  buffers = function(p)
    return { a = tt.input("f16", p.n * p.n), b = tt.input("f16", p.n * p.n), c = tt.output("f16", p.n * p.n) }
  end,
  run = function(gpu, _, p, b) gpu:gemm { m = p.n, n = p.n, k = p.n, a = b.a, b = b.b, c = b.c } end,
}
