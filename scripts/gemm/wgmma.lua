-- The Hopper family: its limits, and its launch. The sizes here mirror those in kernels/gemm/wgmma.cu.
local tt = require "tiletune"
local schedule = require "gemm.schedule"

local TILE_K, ROW_BYTES, MAX_CLUSTER = 64, 128, 8

local wgmma = {
  flops_a_cycle = 4096,
  values = {
    tile_m = { 64, 128, 192, 256 }, tile_n = tt.range(32, 256, 16), tile_k = { TILE_K },
    cluster_m = { 1, 2, 4 }, cluster_n = { 1, 2, 4 }, reduce = { "none", "memory", "cluster" },
    stages = { 3, 4, 5, 6, 8, 12 }, warps_m = { 0 }, warps_n = { 0 }, shared_pad = { 0 },
  },
}

---@param p table
---@param device table
---@return boolean
function wgmma.supports(p, device) return device.cc == 90 and p.dtype ~= "f32" end

---Columns in each box of a B that is stored K x N: the wider, unless the narrower loads less.
---@param c table
---@return integer
local function slab(c) return tt.args.slab or tt.round_up(c.tile_n, 32) % 64 == 0 and 64 or 32 end

---@param c table
---@return integer
local function consumer_warps(c) return c.tile_m == 256 and 8 or c.tile_m // 16 end

---@param c table
---@return integer sums that a consumer thread holds
local function sums(c) return c.tile_m * c.tile_n // (32 * consumer_warps(c)) end

---@param c table
---@return integer blocks that an SM has registers for
local function by_registers(c) return c.tile_m <= 128 and c.tile_m * c.tile_n <= 8192 and 2 or 1 end

---@param c table
---@param p table
---@param stages integer
---@return integer
local function shared_bytes(c, p, stages)
  local ring = stages * ROW_BYTES * (c.tile_m + (p.trans_b and c.tile_n or tt.round_up(c.tile_n, slab(c))))
  if c.reduce == "cluster" then return 1024 + math.max(ring, 4 * c.tile_m * (c.tile_n + 8)) end
  return tt.round_up(256 + consumer_warps(c) * 8 * (2 * c.tile_n + 16), 1024) + ring
end

---@param c table
---@param p table
---@param device table
---@param period integer?
---@return table
function wgmma.count(c, p, device, period) return schedule.count(c, p, device.sm_count, period) end

---@param c table
---@return boolean
function wgmma.tile_fits(c) return c.tile_m <= 128 or c.tile_n <= 192 end

---@param c table a tiling
---@param p table
---@param s table its count
---@return boolean
function wgmma.tiling_fits(c, p, s)
  if p.trans_b and c.tile_n // c.cluster_m % 8 ~= 0 then return false end -- a share is whole swizzle patterns
  if c.reduce == "cluster" and (s.whole > 0 or s.team * c.split_k > MAX_CLUSTER) then return false end
  -- Only pairs are sure to fill every SM, which a persistent grid counts on.
  return s.team <= 2 or (s.team == 4 and s.units <= s.slots)
end

---The ring should fill the SM, or half of it, unless it would then be longer than the work.
---@param c table
---@param p table
---@param device table
---@param tiling table from tilings.of_tile; it keeps the longest ring
---@return boolean
function wgmma.block_fits(c, p, device, tiling)
  for _, stages in ipairs(tiling.ring and {} or wgmma.values.stages) do
    local wanted = (tiling.ring or 0) < tiling.steps
    if wanted and shared_bytes(c, p, stages) <= device.shared_per_block then tiling.ring = stages end
  end
  return c.stages <= tiling.ring and c.stages >= (by_registers(c) == 2 and tiling.ring // 3 or tiling.ring - 2)
end

---How far apart the rows of A are that are misaligned alike; nil if such an A cannot be read in place.
---@param p table
---@param ld integer
---@return integer?
function wgmma.period(p, ld)
  local period = 1
  while period * ld % 8 ~= 0 do period = period * 2 end
  return (period == 1 or (not p.trans_b and p.m >= period and p.k >= 8)) and period or nil
end

---@param c table
---@param p table
---@param x table
---@param period integer
---@return table maps B's, then A's
local function tensor_maps(c, p, x, period)
  local b_box = p.trans_b and { TILE_K, c.tile_n // c.cluster_m } or { slab(c), TILE_K // c.cluster_m }
  local maps = { tt.tensor_map { buf = x.b.buf, dims = { x.b.cols, x.b.rows }, strides = { 2 * x.b.ld }, box = b_box,
                                 swizzle = 2 * b_box[1], l2_promotion = c.promotion } }
  for i = 0, period > 1 and 7 or 0 do
    local row = i % period
    local early = row * x.a.ld % 8
    maps[i + 2] = tt.tensor_map { buf = x.a.buf:at(row * x.a.ld - early),
      dims = { p.k + early, tt.cdiv(p.m - row, period) }, strides = { 2 * period * x.a.ld },
      box = { TILE_K, c.tile_m // c.cluster_n }, swizzle = ROW_BYTES, l2_promotion = c.promotion }
  end
  return maps
end

---@param gpu table
---@param c table
---@param p table
---@param x table the operands
function wgmma.run(gpu, c, p, x)
  local device, period = gpu.device, wgmma.period(p, x.a.ld)
  local s, shared = wgmma.count(c, p, device, period), shared_bytes(c, p, c.stages)
  local resident = math.min(by_registers(c), device.shared_per_sm // (shared + 1024))
  local one_wave, warps, a_sharers = schedule.one_wave(c, s, resident), consumer_warps(c), 0
  for j = 0, c.cluster_n - 1 do a_sharers = a_sharers | 1 << j * c.cluster_m end
  local pieces = c.reduce == "cluster" and c.split_k or 1
  local cluster = one_wave and { c.cluster_m, c.cluster_n, pieces } or s.team
  local struct = schedule.struct(gpu, c, p, x, s, one_wave)
  local pipeline = tt.struct { tt.i32(c.stages), tt.i32(a_sharers), tt.i32(c.stream_a and 1 or 0),
                               tt.i32(c.stream_b and 1 or 0), tt.i32(c.zigzag and 1 or 0), tt.i32(x.a.ld % 8) }
  gpu:launch { "gemm_wgmma", source = "../kernels/gemm/wgmma.cu",
    defines = schedule.defines(p, x, { TILE_M = c.tile_m, TILE_N = c.tile_n, TRANS_B = p.trans_b, SLAB = slab(c),
      SPLIT = c.split_k > 1, PIECES = pieces, SKEWED_A = period > 1, ONE_WAVE = one_wave ~= nil,
      RESIDENT = by_registers(c) }),
    grid = one_wave or s.team * math.min(s.units, s.slots * resident), cluster = s.team * pieces > 1 and cluster or nil,
    block = 32 * warps + (warps > 4 and sums(c) > 64 and 128 or 32), shared = shared, overlap = x.overlap,
    args = { struct, pipeline, table.unpack(tensor_maps(c, p, x, period)) } }
  schedule.reduce(gpu, c, p, x, s, struct)
end

return wgmma
