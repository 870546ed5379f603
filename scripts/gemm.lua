-- C = epilogue(A B), row-major: tunes our kernels, the padding and the library's calls, and sets them beside cuBLAS.
--   tiletune tune scripts/gemm.lua --set m=4095 --set n=4095 --set k=4095
-- docs/gemm.md lists the problem keys, the parameters and the other settings.
local tt = require "tiletune"
local descriptor = require "gemm.descriptor"
local kernel = require "gemm.kernel"
local library = require "gemm.library"
local settings = require "gemm.settings"
local space = require "gemm.space"

return tt.job {
  name = "gemm",
  problems = { { m = 4095, n = 4095, k = 4095 } },
  keys = descriptor.keys,
  validate = descriptor.validate,
  params = space.params,
  -- The space has only the likely tilings of one size. Where a configuration would be wrong, its family skips it.
  shortlist = true,
  max_configs = 12,
  -- Each launch defines just the macros that it reads, so compiles are shared by candidates and by problems.
  runtime = space.names,
  configs = settings.guesses > 0 and space.guesses or nil,
  hints = space.hints,
  buffers = descriptor.buffers,
  run = function(gpu, c, p, b) space.families[c.family].run(gpu, c, descriptor.of(p, c), b) end,
  reference = kernel.reference,
  baselines = settings.baselines and library.baselines or nil,
  flops = function(p) return 2.0 * p.batch * p.m * p.n * p.k end,
  arithmetic = function(p) return p.dtype end,
  decided_by = "sustained",
  strategy = require "gemm.strategy",
  budget = 300,
  patience = 150,
  time = "5s",
}
