-- The family for a few rows of A, on any GPU. It uses no tensor cores, and needs both operands to be K-major.
local tt = require "tiletune"
local constraint = require "gemm.constraint"
local kernel = require "gemm.kernel"
local layouts = require "gemm.layouts"
local padding = require "gemm.padding"

local MOST_ROWS, MOST_HELD = 8, 16 -- of A; and of the vectors of B that a thread holds

local gemv = { name = "gemv" }

---@param d table
---@return boolean
function gemv.flips(d) return not d.trans_b end

---A block holds all of K if it can. Otherwise it takes K in the fewest equal parts that it can hold.
---@param c table
---@param d table
---@return integer
local function vectors_of(c, d)
  local needed = tt.cdiv(d.k * d.size, 16 * 32 * c.warps_n)
  return tt.cdiv(needed, tt.cdiv(needed, MOST_HELD // c.tile_n))
end

---A vector at the end of a row must run into zeros.
---@param d table
---@param x table the layouts
---@return boolean
local function reads_vectors(d, x)
  return x.a.aligned and x.b.aligned and (d.k * d.size % 16 == 0 or x.a.copied and x.b.copied)
end

---@param d table
---@return table?
function gemv.params(d)
  if d.m > MOST_ROWS or d.size == 1 or d.groups > 1 or d.trans_a or not d.trans_b then return nil end
  if not reads_vectors(d, layouts.of(d, setmetatable({ pad_a = 8, pad_b = 8 }, { __index = layouts.UNPADDED }))) then
    return nil
  end
  return layouts.params { tile_m = { 1, 2, 4, default = 4 }, tile_n = { 1, 2, 4, 8, default = 4 },
                          warps_n = { 2, 4, 8, 16, default = 8 }, stream_b = { false, true, default = true } }
end

---@param params table
---@param d table
---@return Branch
function gemv.branch(params, d)
  local seeds = {}
  for i, tile_n in ipairs { 2, 4 } do
    seeds[i] = layouts.guess(d)
    seeds[i].tile_n = tile_n
  end
  return { params = params, seeds = function() return seeds end, constraints = {
    layouts.constraint(d, function(x) return layouts.suit_kernels(d, x) and reads_vectors(d, x) end),
    constraint("a block with work for every thread", { "tile_m", "tile_n", "warps_n" }, function(c)
      return c.tile_m < 2 * d.m and 2 * c.tile_m >= d.m and c.tile_n >= d.halves
        and (c.warps_n == 2 or 256 * c.warps_n < d.k * d.size)
    end),
  } }
end

gemv.run = padding.around(function(gpu, c, d, x)
  kernel.launch(gpu, d, x, "gemv.cu", { "gemm_gemv",
    defines = { TILE_M = c.tile_m, TILE_N = c.tile_n, WARPS = c.warps_n, HELD = vectors_of(c, d),
                CONSTANT_B = x.b.constant },
    grid = { tt.cdiv(d.n, c.tile_n), tt.cdiv(d.m, c.tile_m), d.batch }, block = 32 * c.warps_n,
    args = { kernel.target(d, x), kernel.matrix(x.a), kernel.matrix(x.b), kernel.matrix(x.b, x.b.up),
             tt.i32(c.stream_b and 1 or 0) } })
end)

return gemv
