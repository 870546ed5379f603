-- Two estimates of a tiling's time, in cycles. They only choose what a search tries, and in which order. Their
-- constants are those of an H100 or H200.
local tt = require "tiletune"

-- Bytes a cycle for each SM: into it, out of it, and its share of what L2 and memory deliver.
local INTO_SM, OUT_OF_SM, FROM_L2, FROM_MEMORY = 60, 28, 32, 9
-- Cycles to start a block, to join a team, to change tiles, and to add up pieces.
local START, JOIN, NEXT_TILE, REDUCE = 3000, 100, 400, { none = 0, memory = 4000, cluster = 500, stream = 2500 }
-- A GPU with every SM multiplying slows down by this much; clusters of over two blocks may reach only this many SMs.
local SAG, REACH = 0.25, 0.91
-- Back to back, L2 and memory deliver more, a step takes at least so many cycles, and each ring's lap takes a load's
-- latency. Bytes from L2 also cost this part of their time when something else is the limit, as they draw power.
local WARM_L2, WARM_MEMORY, LEAST_STEP, LATENCY, TRAFFIC = 55, 16, 200, 1900, 0.12
-- A cluster that adds up pieces meets twice, and splitting only the last wave gains less than it seems to.
local MEETINGS, SPLIT_TAIL = 900, 1.01
-- Back to back, a second kernel that adds up pieces hides this much of the next product's start.
local HIDDEN_START = 1000
-- Well over this, a product runs at the power cap, where idle SMs let the others run faster.
local CAPPED_CYCLES = 60000

local estimates = {}

---The largest, and a little more if others come close: limits that overlap never do so perfectly.
---@param a number
---@param b number
---@param c number
---@return number
local function slowest(a, b, c) return (a ^ 6 + b ^ 6 + c ^ 6) ^ (1 / 6) end

---@param c table
---@param s table
---@param sms integer
---@return integer
local function reach_of(c, s, sms)
  return s.team * (c.reduce == "cluster" and c.split_k or 1) > 2 and math.max(math.floor(REACH * sms), 1) or sms
end

---The cycles from a block's last step to its end.
---@param c table
---@param d table
---@param s table
---@param rows integer
---@return number
local function ending(c, d, s, rows)
  local relayed = c.reduce == "stream" and d.size + 4 + 2 * tt.cdiv(s.pieces, s.tail)
  local each = c.reduce == "memory" and 8 or c.reduce == "cluster" and 4 or relayed or d.size
  return rows * c.tile_n * each / OUT_OF_SM + REDUCE[c.reduce]
end

---For one run on cold caches.
---@param family table
---@param c table a tiling
---@param d table
---@param device table
---@param s table its count
---@param merged number how many blocks' reads of the same lines cost L2 as much as one
---@return number
function estimates.cold(family, c, d, device, s, merged)
  local sms, rows = device.sm_count, math.min(c.tile_m, tt.cdiv(d.m, d.groups))
  local a, b = family.traffic(c, d, s.period)
  local multiply, into_sm = family.cycles_a_k(c, d), d.size * (rows + c.tile_n) / INTO_SM
  local function waves(units, steps)
    local blocks = units * s.team
    local busy = math.min(blocks / sms, 1)
    local from_l2 = (a / c.cluster_n + b / c.cluster_m) * busy / (FROM_L2 * merged)
    return tt.cdiv(blocks, reach_of(c, s, sms))
      * (steps * c.tile_k * slowest(multiply * (1 + SAG * busy), into_sm, from_l2) + NEXT_TILE)
  end
  local products = waves(s.whole, s.steps) + waves(s.pieces, tt.cdiv(s.tail * s.steps, math.max(s.pieces, 1)))
  products = products + (tt.cdiv(s.units * s.team, sms) - 1) * family.pause(c, d) / OUT_OF_SM
  local waste = (b / (d.size * c.tile_n)) ^ 0.1
  local memory = d.batch * d.size * d.k * (d.m + d.groups * d.n * waste) / (FROM_MEMORY * sms)
  return START + JOIN * s.team + slowest(products, memory, 0) + ending(c, d, s, rows)
end

---For runs back to back, each starting while the last one ends.
---@param family table
---@param c table a tiling
---@param d table
---@param device table
---@param s table its count
---@return number
function estimates.sustained(family, c, d, device, s)
  local sms, group_rows = device.sm_count, tt.cdiv(d.m, d.groups)
  local rows, reach = math.min(c.tile_m, group_rows), reach_of(c, s, sms)
  local a, b = family.traffic(c, d, s.period)
  local step_bytes = d.size * (c.tile_m + c.tile_n) * c.tile_k
  local latency = LATENCY / math.min(device.shared_per_block // step_bytes, 12)
  local step = slowest(family.cycles_a_k(c, d) * c.tile_k, d.size * (rows + c.tile_n) * c.tile_k / INTO_SM,
                       math.max(LEAST_STEP, latency))
  local writing, hidden = family.writing(c, d)
  local unit = hidden and slowest(s.steps * step, writing, 0) or s.steps * step + writing + NEXT_TILE
  local piece = tt.cdiv(s.tail * s.steps, math.max(s.pieces, 1))
  local in_waves = tt.cdiv(s.whole * s.team, reach) * unit + tt.cdiv(s.pieces * s.team, reach) * piece * step
  local spread = s.teams * s.team * unit / sms
  local capped = spread / (spread + CAPPED_CYCLES)
  local products = in_waves - 0.6 * capped * math.max(in_waves - spread, 0)

  local l2 = s.teams * s.team * s.steps * c.tile_k * (a / c.cluster_n + b / c.cluster_m) / (WARM_L2 * sms)
  local memory = d.batch * (d.size * d.k * (d.m + d.groups * d.n) + 2 * d.m * d.cols) / (WARM_MEMORY * sms)
  -- Few of the sums that a cluster adds up leave the SM.
  local last = c.reduce == "cluster" and ending(c, d, s, rows) / 2 + MEETINGS or ending(c, d, s, rows)
  local start = c.reduce == "memory" and START - HIDDEN_START or START
  local cycles = start + slowest(products, l2, memory) + TRAFFIC * l2 + last
  -- Large clusters are placed unevenly, and a team may not be wider than the product.
  local idle = c.tile_m * (c.cluster_m - 1) >= group_rows or c.tile_n * (c.cluster_n - 1) >= d.n
  if s.whole > 0 and s.tail > 0 then cycles = cycles * SPLIT_TAIL end
  return cycles * (reach < sms and 1.1 or 1) * (idle and 1.5 or 1) * (1 + 0.01 * math.min(s.units // s.slots, 2))
end

return estimates
