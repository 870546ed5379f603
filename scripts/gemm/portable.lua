-- The two tiled families that need no Hopper: mma (tensor cores, from sm_80) and simt (fp32). A block does one unit.
local tt = require "tiletune"
local kernel = require "gemm.kernel"
local layouts = require "gemm.layouts"
local padding = require "gemm.padding"
local preload = require "gemm.preload"
local schedule = require "gemm.schedule"
local settings = require "gemm.settings"
local tiled = require "gemm.tiled"

local SMALL_CYCLES = 6000 -- Around this and below, a launch's latency matters most, and mma may beat wgmma.

local mma = {
  name = "mma", flops_a_cycle = 2048, least_warp = { 16, 16 }, held_vectors = 16,
  values = {
    tile_m = tt.pow2(16, 256), tile_n = tt.pow2(16, 256), tile_k = { 32, 64, 128, default = 64 },
    stages = { 2, 3, 4, default = 4 }, shared_pad = { 0, 8, default = 8 },
  },
}

local simt = {
  name = "simt", flops_a_cycle = 256, least_warp = { 16, 32 }, held_vectors = 8,
  values = {
    tile_m = tt.pow2(16, 256), tile_n = tt.pow2(32, 256), tile_k = { 8, 16, 32, default = 16 }, stages = { 2 },
    shared_pad = { 0, 4, default = 4 },
  },
}

---@param d table
---@param device table
---@return boolean
function mma.supports(d, device) return device.cc >= 80 and d.size == 2 end

---@param d table
---@return boolean
function simt.supports(d) return d.dtype == "f32" end

---@param c table
---@param d table
---@param x table the operands
---@return integer
function mma.shared_bytes(c, d, x)
  local function piece(operand, size, k_major)
    local pad = operand.aligned and c.shared_pad or 8
    return 2 * (k_major and size * (c.tile_k + pad) or c.tile_k * (size + pad))
  end
  local cols = c.tile_n // d.halves
  local strips = c.warps_m * c.warps_n * 16 * (2 * cols // c.warps_n + 16)
  return math.max(c.stages * (piece(x.a, c.tile_m, not d.trans_a) + d.halves * piece(x.b, cols, d.trans_b)), strips)
end

---@param c table
---@param d table
---@return integer
function simt.shared_bytes(c, d)
  return 4 * c.stages * c.tile_k * (c.tile_m + c.tile_n + (1 + d.halves) * c.shared_pad)
end

---@param operand Operand
---@return boolean
function mma.reads_vectors(operand) return operand.aligned end

---It cannot cut a vector short, so one at the end of a row must run into zeros.
---@param operand Operand
---@return boolean
function simt.reads_vectors(operand) return operand.aligned and (operand.copied or operand.cols % 4 == 0) end

---Adds what the two have in common.
---@param family table
---@return table
local function complete(family)
  family.cold_share, family.sustained_share = 0.5, 0.5
  family.block_params = { "tile_k", "warps_m", "warps_n", "stages", "shared_pad" }

  function family.params(d, device)
    if not family.supports(d, device) then return nil end
    local warps = { 1, 2, 4, default = 2 }
    local params = { warps_m = warps, warps_n = warps, reduce = { "none", "memory" } }
    for param, values in pairs(family.values) do params[param] = values end
    return tiled.params(params, d)
  end

  ---On Hopper, mma is tried for small products, and for batches that TMA could not read in place.
  function family.branch(params, d, device, earlier)
    local x = layouts.of(d)
    local in_place = d.batch > 1 and not (x.a.aligned and x.b.aligned)
    if earlier.wgmma and earlier.wgmma.cold_cycles > settings.slack * SMALL_CYCLES and not in_place then return nil end
    return tiled.branch(family, params, d, device)
  end

  function family.takes() return true end

  function family.count(c, d, device) return schedule.count(c, d, 2 * device.sm_count) end

  function family.cycles_a_k(c)
    return 2 * c.tile_m * c.tile_n / family.flops_a_cycle * math.max(1, 0.5 + 32 / c.tile_n)
  end

  function family.traffic(c, d) return d.size * math.min(c.tile_m, d.m), math.max(d.size * c.tile_n, 64) end

  function family.pause(c, d) return d.size * c.tile_m * c.tile_n end

  function family.writing(c, d) return family.pause(c, d) / 28, false end

  function family.tile_fits(c, d)
    return c.tile_m * c.tile_n <= 128 * 256 and c.tile_n >= d.halves * family.least_warp[2]
  end

  function family.tiling_fits() return true end

  ---More than 8 warps, or too many vectors a thread in each step, would spill registers. Operands take the most shared
  ---memory when they are not padded.
  function family.block_fits(c, d, device, _, unpadded)
    local rows, cols, warps = c.tile_m // c.warps_m, c.tile_n // c.warps_n, c.warps_m * c.warps_n
    local vectors = (c.tile_m + c.tile_n) * c.tile_k * d.size // 16
    return rows >= family.least_warp[1] and rows <= 64 and cols >= d.halves * family.least_warp[2] and cols <= 64
      and warps <= 8 and vectors <= family.held_vectors * 32 * warps
      and family.shared_bytes(c, d, unpadded) <= device.shared_per_block
  end

  family.run = padding.around(function(gpu, c, d, x)
    local s = family.count(c, d, gpu.device)
    local struct = schedule.struct(gpu, c, d, x, s)
    kernel.launch(gpu, d, x, family.name .. ".cu", { "gemm_" .. family.name,
      defines = schedule.defines(c, s, {
        TILE_M = c.tile_m, TILE_N = c.tile_n, TILE_K = c.tile_k, STAGES = c.stages, WARPS_M = c.warps_m,
        WARPS_N = c.warps_n, SHARED_PAD = c.shared_pad, TRANS_A = d.trans_a, TRANS_B = d.trans_b,
        ALIGNED_A = family.reads_vectors(x.a), ALIGNED_B = family.reads_vectors(x.b) }),
      grid = s.most, block = 32 * c.warps_m * c.warps_n, shared = family.shared_bytes(c, d, x),
      args = { preload.struct(c, d, x), kernel.matrix(x.a), kernel.matrix(x.b), tt.i32(c.prefetch), kernel.target(d, x),
               struct, kernel.matrix(x.b, x.b.up) } })
    schedule.reduce(gpu, c, d, x, s, struct)
  end)

  return family
end

return { mma = complete(mma), simt = complete(simt) }
