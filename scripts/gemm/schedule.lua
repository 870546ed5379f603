-- Divides a product into units of work, for the families that cut it into tiles. kernels/gemm/schedule.cuh reads this.
local tt = require "tiletune"
local kernel = require "gemm.kernel"

local LOG2 = { [1] = 0, [2] = 1, [4] = 2, [8] = 3 }
local REDUCE_THREADS = 128 -- As in reduce.cu.

local schedule = {}

---Counts the work. A team is the blocks that share loads; only the teams of the last, partial wave are split along K.
---Groups are counted as if they were even, and `most` is then the most units that any routing gives.
---@param c table reads tile_m, tile_n, tile_k, cluster_m, cluster_n, split_k and reduce
---@param d table
---@param blocks integer how many run at once
---@param period integer? a tile holds rows that are this far apart, and reads up to 8 - 8 / period elements early
---@return table
function schedule.count(c, d, blocks, period)
  period = period or 1
  local span, rows = c.tile_m * c.cluster_m * period, tt.cdiv(d.m, d.groups)
  local s = { period = period, team = c.cluster_m * c.cluster_n, steps = tt.cdiv(d.k + 8 - 8 // period, c.tile_k),
              teams_m = d.groups * (rows // span * period + math.min(rows % span, period)),
              teams_n = tt.cdiv(d.n, c.tile_n * c.cluster_n) }
  s.teams, s.slots = d.batch * s.teams_m * s.teams_n, math.max(blocks // s.team, 1)
  s.tail = c.reduce == "cluster" and s.teams or c.split_k > 1 and (s.teams - 1) % s.slots + 1 or 0
  s.whole = s.teams - s.tail
  s.pieces = s.tail * c.split_k
  if c.reduce == "stream" then s.pieces = math.min(s.pieces, s.slots, s.tail * s.steps) end
  s.units = s.whole + s.pieces
  s.most = d.groups > 1 and (d.m // span + d.groups) * s.teams_n or s.units
  return s
end

---Whether every piece has some K, and all of them fit in one wave. Stream-K must find idle blocks.
---@param c table
---@param d table
---@param s table from schedule.count
---@return boolean
function schedule.can_split(c, d, s)
  if c.split_k == 1 then return true end
  if d.groups > 1 or c.split_k > s.steps then return false end
  return c.reduce == "stream" and s.tail * (c.split_k - 1) < s.slots or s.tail * c.split_k <= s.slots
end

---How many rows of teams a band has.
---@param c table
---@param s table
---@return integer
function schedule.band(c, s) return math.min(math.max(c.band // c.cluster_m, 1), s.teams_m) end

---@param gpu table
---@param c table
---@param d table
---@param x table the operands
---@param s table from schedule.count
---@return table struct a Schedule
function schedule.struct(gpu, c, d, x, s)
  if c.split_k > s.steps then gpu:skip "K is too short for so many pieces" end
  if c.split_k > 1 and d.groups > 1 then gpu:skip "groups are not split along K" end
  local i32, divisor, streamed = tt.i32, kernel.divisor, c.reduce == "stream"
  -- In stream-K, each of a block's warps has a flag of two words behind the tiles.
  local words = c.tile_m * c.tile_n + (streamed and 32 or 0)
  local partials = (streamed or c.reduce == "memory") and gpu:scratch("f32", s.pieces * s.team * words)
  local band, workers = schedule.band(c, s), streamed and s.pieces or 1
  return tt.struct {
    { "tile_rows", i32(c.tile_m) }, { "tile_cols", i32(c.tile_n // d.halves) },
    { "log_team_m", i32(LOG2[c.cluster_m]) }, { "log_team_n", i32(LOG2[c.cluster_n]) }, { "handover", i32(c.handover) },
    { "teams_n", i32(s.teams_n) }, { "full_bands", i32(s.teams_m // band) },
    { "band", divisor(band * s.teams_n) }, { "band_rows", divisor(band) },
    { "last_band_rows", divisor(math.max(s.teams_m % band, 1)) }, { "steps", divisor(s.steps) },
    { "units", i32(s.most) }, { "whole", i32(s.whole) }, { "log_period", i32(LOG2[s.period]) },
    { "partials", partials or tt.null },
    { "tail", divisor(math.max(s.tail, 1)) }, { "split", divisor(c.split_k) },
    { "batch", divisor(s.teams_m * s.teams_n) },
    { "workers", i32(workers) }, { "share", i32(s.tail * s.steps // workers) },
    { "longer", i32(s.tail * s.steps % workers) },
    { "groups", i32(d.groups) }, { "ends", d.groups > 1 and x.buffers.ends or tt.null },
  }
end

---Adds the macros that schedule.cuh reads.
---@param c table
---@param s table
---@param defines table
---@return table defines
function schedule.defines(c, s, defines)
  defines.PERIODIC, defines.STREAMED = s.period > 1, c.reduce == "stream"
  defines.SPLIT = c.split_k > 1 and not defines.STREAMED
  return defines
end

---Adds up the pieces that a product left in memory, if it did.
---@param gpu table
---@param c table
---@param d table
---@param x table
---@param s table
---@param struct table the product's Schedule
function schedule.reduce(gpu, c, d, x, s, struct)
  if c.reduce ~= "memory" then return end
  local sums = math.min(c.tile_m, tt.round_up(d.m, 8)) * (c.tile_n // d.halves)
  kernel.launch(gpu, d, x, "reduce.cu", { "gemm_reduce", defines = schedule.defines(c, s, { PIECES = c.split_k }),
    grid = { s.tail * s.team, tt.cdiv(sums, 4 * REDUCE_THREADS) }, block = REDUCE_THREADS,
    args = { struct, kernel.target(d, x) } })
end

return schedule
