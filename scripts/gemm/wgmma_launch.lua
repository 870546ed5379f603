-- Launching the Hopper kernel.
local tt = require "tiletune"
local block = require "gemm.wgmma_block"
local descriptor = require "gemm.descriptor"
local kernel = require "gemm.kernel"
local padding = require "gemm.padding"
local preload = require "gemm.preload"
local schedule = require "gemm.schedule"

local ROW_BYTES = block.ROW_BYTES
local SMALL_BYTES = 4 << 20 -- An operand up to this size is prefetched whole.

local launch = {}

---How far apart the rows of A are that are misaligned alike; nil if such an A cannot be read in place.
---@param family string
---@param d table
---@param a Operand
---@return integer?
function launch.period(family, d, a)
  if a.aligned then return 1 end
  local period = 1
  while period * a.ld % 8 ~= 0 do period = period * 2 end
  local possible = family ~= "swapped" and d.size == 2 and not (d.trans_a or d.trans_b) and a.count * d.groups == 1
  return possible and d.m >= period and d.k >= 8 and period or nil
end

---Appends an operand's two tensor maps: one for whole boxes, and one for the box at its edge.
---@param maps table[]
---@param d table
---@param operand table buf, rows, cols, ld, count and stride
---@param box table `share`, the rows that a block loads of a K-major tile; or `slab` and `sharers`
local function add_maps(maps, d, operand, box)
  local dims, strides = { operand.cols, operand.rows }, { operand.ld * d.size }
  if operand.packed then
    dims, strides = { ROW_BYTES // d.size, operand.rows * operand.ld * d.size // ROW_BYTES }, { ROW_BYTES }
  end
  local layered = d.batch * d.groups > 1
  if layered then
    dims[3], strides[2] = operand.count, (operand.count > 1 and operand.stride or operand.rows * operand.ld) * d.size
  end
  local across = box.share and ROW_BYTES // d.size or box.slab
  local down = box.share or ROW_BYTES // d.size // box.sharers
  for _, rows in ipairs { down, box.share and (operand.rows - 1) % down + 1 or down } do
    maps[#maps + 1] = tt.tensor_map { buf = operand.buf, dims = dims, strides = strides,
      box = { across, rows, layered and 1 or nil }, swizzle = across * d.size }
  end
end

---@param args table[] gets B's maps, and then A's
---@param c table
---@param d table
---@param x table
---@param b Block
---@param period integer
local function add_all_maps(args, c, d, x, b, period)
  local b_box = d.trans_b and { share = c.tile_n // d.halves // c.cluster_m }
    or { slab = b.swapped and 64 or b.slab, sharers = c.cluster_m }
  local a_box = not d.trans_a and { share = c.tile_m // c.cluster_n }
    or { slab = b.swapped and b.slab or 64, sharers = c.cluster_n }
  for half = 0, d.halves - 1 do
    add_maps(args, d, setmetatable({ buf = x.b.buf:at(half * x.b.up) }, { __index = x.b }), b_box)
  end
  if period == 1 then return add_maps(args, d, x.a, a_box) end
  for i = 0, 7 do
    local row = i % period
    local early = row * x.a.ld % 8
    add_maps(args, d, { buf = x.a.buf:at(row * x.a.ld - early), rows = tt.cdiv(d.m - row, period), cols = d.k + early,
                        ld = period * x.a.ld, count = 1 }, a_box)
  end
end

---@param c table
---@param d table
---@param x table
---@param blocks integer in the grid
---@return table struct a Pipeline
local function pipeline(c, d, x, blocks)
  local function feed(sharers, streamed, operand)
    local bytes = (operand.up + descriptor.span(operand)) * d.size // 16 * 16
    local whole = c.prefetch > 0 and bytes <= SMALL_BYTES
    return tt.struct {
      { "sharers", tt.i32(sharers) }, { "streamed", tt.i32(streamed and 1 or 0) },
      { "batched", tt.i32(operand.count > 1 and 1 or 0) }, { "constant", tt.i32(operand.constant and 1 or 0) },
      { "prefetch", tt.i32(whole and 0 or c.prefetch) },
      { "share", tt.u32(whole and 128 * tt.cdiv(bytes, 128 * blocks) or 0) },
      { "bytes", tt.u32(whole and bytes or 0) }, { "first", operand.buf },
    }
  end
  local a_sharers = 0
  for j = 0, c.cluster_n - 1 do a_sharers = a_sharers | 1 << j * c.cluster_m end
  return tt.struct {
    { "stages", tt.i32(c.stages) }, { "skew", tt.i32(x.a.ld % 8) }, { "a", feed(a_sharers, c.stream_a, x.a) },
    { "b", feed((1 << c.cluster_m) - 1, c.stream_b, x.b) },
  }
end

---About how much of M or of N the tiles of one wave cover.
---@param c table
---@param s table
---@return integer
local function wave_width(c, s)
  local band = schedule.band(c, s)
  if c.pad_inside == "b" then return tt.cdiv(s.slots, band) * c.cluster_n * c.tile_n end
  return tt.round_up(tt.cdiv(s.slots, s.teams_n), band) * c.cluster_m * c.tile_m
end

---@param gpu table
---@param c table
---@param d table
---@param x table the operands
function launch.run(gpu, c, d, x)
  local device, b = gpu.device, block.of(c, d)
  local period = launch.period(c.family, d, x.a)
  if not (period and x.b.aligned) then gpu:skip "TMA cannot read these operands unless they are padded" end
  if c.pad_inside ~= "none" and not x[c.pad_inside].copied then gpu:skip "there is no copy to make inside" end
  local s = schedule.count(c, d, device.sm_count, period)
  local shared = block.shared_bytes(b, c, d, c.stages)
  -- Behind a kernel of another shape, blocks that fit an SM in pairs pile up on the SMs that are free first, which
  -- costs a model's layer up to 20%. Timing a product behind itself hides that, so with weights a block takes an SM.
  if c.resident == 1 and d.scenario == "weights" then shared = math.max(shared, device.shared_per_sm // 2) end
  -- Stream-K counts on one block for each slot.
  local resident = c.reduce == "stream" and 1 or math.min(b.by_registers, block.by_shared(shared, device))
  local pieces = c.reduce == "cluster" and c.split_k or 1
  local struct = schedule.struct(gpu, c, d, x, s)
  local blocks = s.team * (pieces > 1 and s.most or math.min(s.most, s.slots * resident))
  local one_wave = pieces > 1 or d.groups == 1 and c.reduce ~= "stream" and s.most <= s.slots * resident
  local args = { pipeline(c, d, x, blocks), kernel.target(d, x), struct }
  if c.preload then args[4] = preload.struct(c, d, x) end
  if c.pad_inside ~= "none" then args[#args + 1] = padding.start_inside(gpu, d, x, c.pad_inside, wave_width(c, s)) end
  add_all_maps(args, c, d, x, b, s.period)
  kernel.launch(gpu, d, x, "wgmma.cu", { "gemm_wgmma",
    defines = schedule.defines(c, s, {
      TILE_M = c.tile_m, TILE_N = c.tile_n, TRANS_A = d.trans_a, TRANS_B = d.trans_b,
      SWAPPED = b.swapped, SLAB = b.slab, ONE_WAVE = one_wave, PRELOADS = c.preload, PREFETCHES = c.prefetch > 0,
      CONSUMERS = b.consumers, PING_PONG = c.family == "pingpong", PIECES = pieces, PACKED_B = x.b.packed,
      PADS_A = c.pad_inside == "a", PADS_B = c.pad_inside == "b", THREADS = b.threads, RESIDENT = b.by_registers,
      REGISTERS = b.registers, PRODUCER_REGISTERS = b.producer_registers, STAGES_AT = b.stages_at,
      STAGE_BYTES = b.stage_bytes }),
    grid = blocks, block = b.threads, shared = shared,
    cluster = s.team * pieces > 1 and s.team * pieces or nil, args = args })
  schedule.reduce(gpu, c, d, x, s, struct)
end

return launch
