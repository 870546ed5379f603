-- The three families of the Hopper kernel. In `wgmma` all consumers share a tile, in `pingpong` each takes its own,
-- and `swapped` multiplies the transposes, so that tile heights come in fine steps.
local tt = require "tiletune"
local block = require "gemm.wgmma_block"
local constraint = require "gemm.constraint"
local descriptor = require "gemm.descriptor"
local launch = require "gemm.wgmma_launch"
local layouts = require "gemm.layouts"
local padding = require "gemm.padding"
local schedule = require "gemm.schedule"
local settings = require "gemm.settings"
local tiled = require "gemm.tiled"

local MAX_CLUSTER, FEW_ROWS, NO_YES = 8, 256, { false, true }
local STAGES = { 3, 4, 5, 6, 7, 8, 9, 10, 12, default = 12 }
local COARSE, FINE = { 64, 128, 192, 256 }, tt.range(32, 256, 16)
local MOST_SUMS = { 192, 192, 128 } -- that a thread has registers for, by the number of consumers

---@param d table
---@return integer
local function rows_of(d) return tt.cdiv(d.m, d.groups) end

---Whether the product's time goes on reading constant weights.
---@param d table
---@return boolean
local function streams_weights(d) return d.scenario == "weights" and rows_of(d) <= FEW_ROWS end

---The share of the SMs that a layer must keep busy. One that leaves many idle overlaps well with itself, but with no
---other kernel. With more rows, each SM also takes in more of A, so more are needed to keep up with memory.
---@param d table
---@return number
local function least_busy(d)
  return descriptor.is_layer(d) and streams_weights(d) and (rows_of(d) <= 32 and 0.7 or 0.85) or 0
end

---@param d table
---@return boolean
local function may_pack(d) return streams_weights(d) and d.repack and d.trans_b end

---The operands that a product may pad while it runs: those that it would otherwise wait for.
---@param d table
---@return string[]
local function inside_choices(d)
  local choices, x = { "none" }, layouts.of(d)
  for _, name in ipairs(d.batch * d.groups * d.halves == 1 and d.scales ~= "block" and { "a", "b" } or {}) do
    if not (x[name].aligned or layouts.is_free(d, name)) then choices[#choices + 1] = name end
  end
  return choices
end

---The ring is the longest that lets `resident` blocks share an SM and is no longer than the work, or the next shorter.
---@param c table
---@param d table
---@param device table
---@param tiling table from tilings.of_tile; it keeps the answer
---@return boolean
local function ring_fits(c, d, device, tiling)
  local b = block.of(tiling, d)
  local function fits(stages, resident)
    return block.by_shared(block.shared_bytes(b, tiling, d, stages), device) >= resident
  end
  if settings.fixed "stages" then return fits(c.stages, c.resident) end
  tiling.rings = tiling.rings or {}
  for resident = #tiling.rings + 1, c.resident do
    local ring = {}
    for _, stages in ipairs(resident <= b.by_registers and STAGES or {}) do
      if (ring[1] or 0) < tiling.steps and fits(stages, resident) then
        ring = { stages, resident == 1 and ring[1] ~= 3 and ring[1] }
      end
    end
    tiling.rings[resident] = ring
  end
  local ring, roomy = tiling.rings[c.resident], tiling.rings[1]
  if c.resident > 1 and (c.stages == roomy[1] or c.stages == roomy[2]) then return false end
  return c.stages == ring[1] or c.stages == ring[2]
end

---@param name string
---@param tile_m integer[]
---@param tile_n integer[]
---@param share number its part of the `sustained_tiles` setting
---@return table
local function family_of(name, tile_m, tile_n, share)
  local swapped, ping_pong = name == "swapped", name == "pingpong"
  local family = {
    name = name, run = padding.around(launch.run), block_params = { "stages", "resident" },
    -- Outside clusters, blocks that read the same lines in step get up to this many times what L2 alone would deliver.
    -- It cannot be counted on, so it keeps a tiling in the space but does not rank it.
    merged_reads = 2.5,
    cold_share = name == "wgmma" and 1 or nil, sustained_share = share,
  }

  function family.params(d, device)
    if device.cc ~= 90 or d.size > 2 or ping_pong and d.size == 1 then return nil end
    return tiled.params({
      tile_m = tile_m, tile_n = tile_n, tile_k = { block.ROW_BYTES // d.size }, stages = STAGES,
      resident = d.scenario == "weights" and { 1 } or { 1, 2 },
      cluster_m = { 1, 2, 4 }, cluster_n = { 1, 2, 4 },
      reduce = ping_pong and { "none", "stream" } or { "none", "memory", "cluster", "stream" },
      stream_a = NO_YES, stream_b = NO_YES, pad_inside = inside_choices(d),
      pack_b = may_pack(d) and NO_YES or nil,
    }, d)
  end

  ---Transposed weights are worth trying if they are copied anyway or could be packed, or to read A in place.
  function family.flips(d)
    local x = layouts.of(d)
    if d.size ~= 2 or not d.trans_b and streams_weights(d) then return d.size == 2 end
    return not swapped and (not x.b.aligned or d.trans_b and not d.trans_a and not x.a.aligned)
  end

  ---A ring that leaves room for the next kernel's blocks differs in two parameters from one that does not, and so does
  ---padding B inside in a tall band. A search would not step from one to the other. Packing often wins.
  function family.variants(tiling, d, cold)
    local b, variants = block.of(tiling, d), { {} }
    if d.scenario == "weights" then return { {}, may_pack(d) and { pack_b = true } or nil } end
    if not cold and tiling.waves == 1 and b.by_registers > 1 then variants[2] = { resident = 2, handover = 4 } end
    if tiling.waves > 1 and b.consumers == 2 and inside_choices(d)[#inside_choices(d)] == "b" then
      variants[2] = { pad_inside = "b", band = 32 }
    end
    return variants
  end

  function family.branch(params, d, device)
    local branch = tiled.branch(family, params, d, device)
    if not branch then return nil end
    table.insert(branch.constraints, branch.rule("spare warps and later tiles", { "pad_inside" }, function(c, tiling)
      return c.pad_inside == "none" or tiling.waves > 1 and block.of(tiling, d).consumers == 2
    end))
    table.insert(branch.constraints, constraint("padding inside the product", { "pad_inside", "pad_a", "pad_b" },
      function(c) return c.pad_inside == "none" or c["pad_" .. c.pad_inside] > 1 end))
    return branch
  end

  function family.period(d, a) return launch.period(name, d, a) end

  ---TMA needs aligned rows, but it can read those of A by classes.
  function family.takes(d, x) return x.b.aligned and family.period(d, x.a) ~= nil end

  function family.count(c, d, device, period) return schedule.count(c, d, device.sm_count, period) end

  ---A narrow wgmma waits for shared memory.
  function family.cycles_a_k(c, d)
    return c.tile_m * c.tile_n * d.size / 4096 * math.max(1, 0.5 + 32 / (swapped and c.tile_m or c.tile_n))
  end

  ---The bytes of L2 that a block's step of one k costs. L2 serves whole lines, however little of each is used.
  function family.traffic(c, d, period)
    local a, b = d.size * math.min(c.tile_m, rows_of(d)) * (period > 1 and 1.8 or 1), d.size * c.tile_n
    if d.trans_b or c.tile_n % 64 == 0 then return a, b end
    local slab = block.of(c, d).slab
    return a, 128 * tt.cdiv(c.tile_n, slab) * (slab == 32 and 1 or 1.7)
  end

  ---The bytes that a block writes between tiles, with its tensor cores idle.
  function family.pause(c, d)
    local b = block.of(c, d)
    local held = (b.sums // 2 - c.tile_n // 8) // d.halves
    local hidden = ping_pong or not swapped and b.sums + held + 40 <= (b.consumers == 3 and 160 or 240)
    return hidden and 0 or 2 * c.tile_m * c.tile_n // d.halves
  end

  ---The cycles that a tile's epilogue and stores take, and whether the next tile's products hide them.
  function family.writing(c, d)
    local elements, aligned = math.min(c.tile_m, rows_of(d)) * c.tile_n / d.halves, layouts.of_output(d).aligned
    local smooth = d.activation ~= "none" and d.activation ~= "relu"
    local each = (aligned and 0.08 or 0.17) * (swapped and 2.5 or 1)
      + (smooth and 0.15 or 0) + (d.residual and 0.1 or 0)
    if ping_pong then return elements * each, true end
    -- Of stores that are put off, those of a misaligned C still get in the way.
    return elements * (family.pause(c, d) == 0 and each - (aligned and 0.08 or 0.1) or each), false
  end

  ---Tall tiles run out of registers if they are wide, and leave warps idle if the product is short. Each half of a
  ---gated tile is whole boxes.
  function family.tile_fits(c, d)
    local unit = swapped and 64 or d.trans_b and 16 or 32
    if d.halves == 2 and c.tile_n % (2 * unit) ~= 0 then return false end
    local b = block.of(c, d)
    if b.consumers == 3 and b.tile_y > 192 then return false end
    return b.sums <= MOST_SUMS[b.consumers]
      and c.tile_m < (d.groups > 1 and 2 or 1) * rows_of(d) + (swapped and 16 or 64)
  end

  function family.tiling_fits(c, d, s)
    -- A block's share of a K-major tile is whole swizzle patterns.
    if d.trans_b and c.tile_n // d.halves % (8 * c.cluster_m) ~= 0 then return false end
    if not d.trans_a and c.tile_m % (8 * c.cluster_n) ~= 0 then return false end
    if c.reduce == "cluster" and s.team * c.split_k > MAX_CLUSTER then return false end
    if s.units < least_busy(d) * s.slots then return false end
    if ping_pong and s.units <= s.slots then return false end
    -- Only pairs are sure to fill every SM, which a persistent grid counts on.
    return s.team <= 2 or (s.team == 4 and s.units <= s.slots and c.reduce ~= "stream")
  end

  family.block_fits = ring_fits
  return family
end

return {
  together = family_of("wgmma", COARSE, FINE, 1),
  pingpong = family_of("pingpong", { 64, 128 }, FINE, 0.5),
  swapped = family_of("swapped", { 8, table.unpack(tt.range(16, 256, 16)) }, COARSE, 0.7),
}
