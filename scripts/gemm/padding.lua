-- The copies between the caller's arrays and padded ones. The scenario says which of them are timed.
local tt = require "tiletune"
local divisor = require("gemm.kernel").divisor
local layouts = require "gemm.layouts"

local SOURCE, THREADS = "../kernels/gemm/pad.cu", 256
-- As in padding.cuh. The head is what a product may not wait for, since it has nothing else to do at first.
local CHUNK_ROWS, LONGEST_RUN, SECTION_ROWS, HEAD_BYTES = 8, 224, 256, 6 << 20

local padding = {}

---Small copies want many threads. Others want few enough that all fit on the GPU beside the previous kernel.
---@param gpu table
---@param vectors integer
---@return integer
local function vectors_a_thread(gpu, vectors)
  return vectors > gpu.device.sm_count * gpu.device.threads_per_sm // 2 and 2 or 1
end

---@param gpu table
---@param spec table
local function launch(gpu, spec)
  spec.source, spec.block, spec.overlap = SOURCE, THREADS, gpu.device.cc >= 90
  spec.defines = spec.defines or { VECTORS = 1 }
  gpu:launch(spec)
end

---The copies that fill a padded operand: one, or one for each half of a gated B.
---@param d table
---@param x table the operands
---@param name "a"|"b"
---@return table[] copies each with a Padding as `struct`
local function copies_of(d, x, name)
  local own, to, buf, copies = d.own[name], x[name], x.buffers[name], {}
  local halves, across = name == "b" and d.halves or 1, to.ld * d.size // 16
  local stacked = d.trans_b ~= d.flips.b
  local rows, cols = stacked and own.rows // halves or own.rows, stacked and own.cols or own.cols // halves
  for half = 0, halves - 1 do
    local vectors = to.count * to.rows * across
    copies[half + 1] = { to = to, flipped = d.flips[name], vectors = vectors, struct = tt.struct {
      { "padded", to.buf:at(half * to.up) }, { "tight", buf:at(half * (stacked and rows * own.ld or cols)) },
      { "end", buf:at(buf.count) }, { "stride", tt.i64(own.stride * d.size) },
      { "rows", tt.i32(rows) }, { "row_bytes", tt.i32(cols * d.size) }, { "ld", tt.i32(own.ld * d.size) },
      { "vectors", tt.i32(vectors) }, { "packed", tt.i32(to.packed and 1 or 0) },
      { "across", divisor(across) }, { "down", divisor(to.rows) },
    } }
  end
  return copies
end

---One launch makes two plain copies.
---@param gpu table
---@param d table
---@param copies table[]
---@param constant boolean they are made once
local function run_copies(gpu, d, copies, constant)
  local plain, flag = {}, tt.i32(constant and 1 or 0)
  for _, copy in ipairs(copies) do
    if copy.flipped then
      launch(gpu, { "gemm_flip", grid = { tt.cdiv(copy.to.rows, 32) * tt.cdiv(copy.to.ld, 32), copy.to.count },
                    args = { copy.struct, tt.i32(d.size), flag } })
    else
      plain[#plain + 1] = copy
    end
  end
  for i = 1, #plain, 2 do
    local first, second = plain[i], plain[i + 1] or { struct = plain[i].struct, vectors = 0 }
    local each = vectors_a_thread(gpu, first.vectors + second.vectors)
    local blocks = tt.cdiv(first.vectors, THREADS * each)
    launch(gpu, { "gemm_pad", defines = { VECTORS = each }, grid = blocks + tt.cdiv(second.vectors, THREADS * each),
                  args = { first.struct, second.struct, tt.u32(blocks), flag } })
  end
end

---Records the copies that come before a product, but for that of an operand which the product pads itself.
---@param gpu table
---@param c table
---@param d table
---@param b table the job's buffers
---@return table operands each with its `buf`, and the job's `buffers`
function padding.pad(gpu, c, d, b)
  local x, timed, free = layouts.of(d, c), {}, {}
  x.buffers = b
  for _, name in ipairs { "a", "b", "c" } do
    local to = x[name]
    to.buf = to.copied and gpu:scratch(to.type, to.up + to.count * to.rows * to.ld) or b[name]
    if to.copied and name ~= "c" and c.pad_inside ~= name then
      local list = layouts.is_free(d, name) and free or timed
      table.move(copies_of(d, x, name), 1, 2, #list + 1, list)
    end
  end
  if free[1] then gpu:untimed(function() run_copies(gpu, d, free, true) end) end
  run_copies(gpu, d, timed, false)
  return x
end

---Pads the head of an operand, and describes the rest to the product that will pad it.
---@param gpu table
---@param d table
---@param x table
---@param name "a"|"b"
---@param width integer about how many elements of M or N the tiles of one wave read
---@return table struct Sections
function padding.start_inside(gpu, d, x, name, width)
  local size, k_major = name == "a" and d.m or d.n, name == "a" and not d.trans_a or name == "b" and d.trans_b
  width = math.min(width, size)
  -- Stored rows are cut into equal runs of whole warps' vectors.
  local wanted = tt.cdiv((k_major and d.k or width) * d.size, 16)
  local runs = tt.cdiv(wanted, LONGEST_RUN)
  local run = tt.round_up(tt.cdiv(wanted, runs), 32)
  local rows, vectors = k_major and tt.round_up(width, CHUNK_ROWS) or SECTION_ROWS, k_major and run or runs * run
  local steps, chunks = k_major and run // 8 or rows // 64, rows // CHUNK_ROWS * (vectors // run)
  width = k_major and rows or 8 * vectors
  local along_k = tt.cdiv(d.k * d.size, 128 * steps)
  local count = tt.cdiv(size, width) * along_k
  local head = math.min(tt.cdiv(math.min(HEAD_BYTES, gpu.device.l2_bytes // 8), 16 * rows * vectors), count)
  local sections = tt.struct {
    { "padding", copies_of(d, x, name)[1].struct }, { "counters", gpu:scratch("u32", count + 1) },
    { "head", tt.i32(head) }, { "count", tt.i32(count) }, { "vectors", tt.i32(vectors) }, { "run", tt.i32(run) },
    { "width", divisor(width) }, { "steps", divisor(steps) }, { "along_k", divisor(along_k) },
    { "chunks", divisor(chunks) }, { "chunks_down", divisor(rows // CHUNK_ROWS) },
  }
  launch(gpu, { "gemm_pad_head", grid = tt.cdiv(head * chunks * CHUNK_ROWS * 32, THREADS),
                args = { sections, tt.i32(k_major and 1 or 0) } })
  return sections
end

---@param gpu table
---@param d table
---@param x table
function padding.unpad(gpu, d, x)
  if not x.c.copied then return end
  local own, size = d.own.c, tt.sizeof(d.out_dtype)
  local across = tt.cdiv(d.cols * size + 14, 16) -- A row may start 14 bytes into a vector.
  local each = vectors_a_thread(gpu, d.batch * d.m * across)
  local function copy()
    launch(gpu, { "gemm_unpad", defines = { VECTORS = each }, grid = { tt.cdiv(d.m * across, THREADS * each), d.batch },
      args = { tt.struct {
        { "tight", x.buffers.c }, { "padded", x.c.buf }, { "end", x.c.buf:at(x.c.buf.count) },
        { "stride", tt.i64(own.stride * size) }, { "padded_stride", tt.i64(x.c.stride * size) },
        { "rows", tt.i32(d.m) }, { "row_bytes", tt.i32(d.cols * size) }, { "ld", tt.i32(own.ld * size) },
        { "padded_ld", tt.i32(x.c.ld * size) }, { "across", divisor(across) },
      } } })
  end
  if layouts.is_free(d, "c") then gpu:untimed(copy, { when = "after" }) else copy() end
end

---Records a product of our own between its copies.
---@param product fun(gpu: table, c: table, d: table, x: table)
---@return fun(gpu: table, c: table, d: table, b: table)
function padding.around(product)
  return function(gpu, c, d, b)
    local x = padding.pad(gpu, c, d, b)
    product(gpu, c, d, x)
    padding.unpad(gpu, d, x)
  end
end

return padding
