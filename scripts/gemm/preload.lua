-- What a product asks L2 for as it starts. kernels/gemm/preload.cuh reads this.
local tt = require "tiletune"
local kernel = require "gemm.kernel"

-- Memory delivers about BYTES while a block starts; more would hold up the first loads. Depths are whole lines.
local BYTES, MOST_BYTES, ITEM_BYTES, LINE_BYTES = 1 << 20, 2 << 20, 64, 128

local preload = {}

---The values of the parameter. Constant weights are loaded early anyway, and a batch has no one start.
---@param d table
---@return boolean[]
function preload.choices(d)
  return d.scenario ~= "weights" and d.batch * d.groups == 1 and { false, true } or { false }
end

---@param c table
---@param d table
---@param x table the operands
---@return table struct a Preload
function preload.struct(c, d, x)
  local depth = math.min(d.k, math.max(BYTES // (d.m + d.n) // LINE_BYTES, 1) * LINE_BYTES // d.size)
  local function patch(name, k_major)
    local operand = x[name]
    -- A copy that has just been made is in L2 already.
    local wanted = c.preload and (not operand.copied or d.scenario == "stored")
    local across = wanted and tt.cdiv((k_major and depth or operand.cols) * d.size, ITEM_BYTES) or 1
    local items = wanted and math.min((k_major and operand.rows or depth) * across, MOST_BYTES // ITEM_BYTES) or 0
    return tt.struct { { "first", operand.buf }, { "pitch", tt.i32(wanted and operand.ld * d.size or 0) },
                       { "items", tt.i32(items) }, { "across", kernel.divisor(across) } }
  end
  return tt.struct { { "a", patch("a", not d.trans_a) }, { "b", patch("b", d.trans_b) } }
end

return preload
