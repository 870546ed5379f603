-- cuBLAS and cuBLASLt: as baselines on the caller's arrays, and as a candidate on padded ones.
local library = {}

---@param algo string?
---@return function
local function baseline(algo)
  return function(gpu, p, b)
    gpu:gemm { m = p.m, n = p.n, k = p.k, a = b.a, b = b.b, c = b.c, trans_b = p.trans_b, algo = algo }
  end
end

library.baselines = { cublas = baseline(), cublaslt = baseline "heuristic", cublaslt_autotuned = baseline "autotune" }

---@param gpu table
---@param c table
---@param p table
---@param x table the operands, from padding.pad
function library.run(gpu, c, p, x)
  gpu:gemm { m = x.c.rows, n = x.c.cols, k = x.a.cols, a = x.a.buf, b = x.b.buf, c = x.c.buf,
             lda = x.a.ld, ldb = x.b.ld, ldc = x.c.ld, trans_b = p.trans_b, algo = "autotune" }
end

return library
