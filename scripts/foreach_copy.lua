-- Copies a list of tensors in one launch, as torch._foreach_copy_ does. See docs/workloads.md.
local tt = require "tiletune"

local PLAIN = { chunk_kib = 16, block_size = 256, vector_bytes = 16, loads = 4, schedule = "search" }

--- The element count of each tensor. The file has one shape a line; # starts a comment.
---@param p table
---@return integer[]
local function read_counts(p)
  local file <close> = io.open(p.sizes) or io.open(tt.path(tostring(p.sizes)))
  if not file then error(("cannot open the list of sizes '%s'"):format(p.sizes), 0) end
  local text, reason = file:read("a")
  if not text then error(("%s: %s"):format(p.sizes, reason), 0) end
  local once, number = {}, 0
  for line in text:gsub("^\u{FEFF}", ""):gsub("\r\n?", "\n"):gmatch("[^\n]*") do
    number = number + 1
    local count
    for word in line:gsub("#.*", ""):gmatch("%S+") do
      local size = word:match("^%d+$") and math.tointeger(tonumber(word))
      if not size then error(("%s:%d: '%s' is not a size"):format(p.sizes, number, word), 0) end
      if (count or 1) * 1.0 * size > 2 ^ 48 then error(("%s:%d: the shape is too large"):format(p.sizes, number), 0) end
      count = (count or 1) * size
    end
    once[#once + 1] = count
  end
  if #once == 0 then error(("%s lists no shapes"):format(p.sizes), 0) end
  if math.type(p.repeats) ~= "integer" or p.repeats < 1 then error("repeats must be a whole number from 1", 0) end
  local counts = {}
  for _ = 1, p.repeats do table.move(once, 1, #once, #counts + 1, counts) end
  return counts
end

--- Records one launch that copies each src[i] to dst[i].
---@param gpu table
---@param c table the configuration
---@param dst table[] pointers
---@param src table[] pointers
---@param tensors table[] buffers of the sizes to copy
local function copy_list(gpu, c, dst, src, tensors)
  local chunk_bytes, chunks, bytes, first_chunk = c.chunk_kib * 1024, 0, {}, {}
  for i, tensor in ipairs(tensors) do
    bytes[i], first_chunk[i], chunks = tensor.bytes, chunks, chunks + tt.cdiv(tensor.bytes, chunk_bytes)
  end
  local owner = c.schedule ~= "search" and chunks > 0 and gpu:untimed(function() return gpu:scratch("u32", chunks) end)
  local list = tt.struct { tt.pointers(dst), tt.pointers(src), gpu:data("u64", bytes), gpu:data("u32", first_chunk),
    owner or tt.null, tt.u32(#tensors), tt.u32(chunks), tt.u32(chunk_bytes) }
  local function launch(name, blocks)
    -- The macros are spelt out because the baselines, which get none, launch this too.
    gpu:launch { name, grid = math.max(blocks, 1), block = c.block_size, args = { list }, params = {},
      defines = { block_size = c.block_size, vector_bytes = c.vector_bytes, loads = c.loads } }
  end
  if owner then gpu:untimed(function() launch("list_owners", tt.cdiv(chunks, c.block_size)) end) end
  local resident = gpu.device.sm_count * (gpu.device.threads_per_sm // c.block_size)
  launch("foreach_copy", c.schedule == "persistent" and math.min(chunks, resident) or chunks)
end

---@param gpu table
---@param b table
local function per_tensor(gpu, _, b)
  for i, src in ipairs(b.src) do gpu:copy { dst = b.dst[i], src = src } end
end

--- The ceiling: one copy of the same bytes, which are packed beforehand and unpacked afterwards, untimed.
---@param gpu table
---@param p table
---@param b table
local function flat(gpu, p, b)
  local total, offsets = 0, {}
  for i, src in ipairs(b.src) do offsets[i], total = total, total + src.count end
  if total == 0 then gpu:skip("every tensor is empty") end
  local function pieces(packed)
    local list = {}
    for i, offset in ipairs(offsets) do list[i] = packed:at(offset) end
    return list
  end
  local from, to
  gpu:untimed(function()
    from, to = gpu:scratch(p.type, total), gpu:scratch(p.type, total)
    copy_list(gpu, PLAIN, pieces(from), b.src, b.src)
  end)
  gpu:copy { dst = to, src = from }
  gpu:untimed(function() copy_list(gpu, PLAIN, b.dst, pieces(to), b.src) end, { when = "after" })
end

return tt.job {
  name = "foreach_copy",
  source = "../kernels/foreach_copy.cu",
  problems = { { sizes = "foreach_sizes.txt", repeats = 10 } },
  defaults = { repeats = 1, type = "f32", misalign = false },
  params = {
    chunk_kib = tt.pow2(4, 256),
    block_size = tt.pow2(128, 1024),
    vector_bytes = { 4, 8, 16 },
    loads = { 1, 2, 4, 8 },
    schedule = { "table", "search", "persistent" },
  },
  runtime = { "chunk_kib", "schedule" },
  constraints = {
    -- Loads beyond the chunk would all be masked off.
    function(chunk_kib, block_size, vector_bytes, loads)
      return block_size * vector_bytes * loads <= chunk_kib * 1024
    end,
  },
  configs = { untuned = PLAIN },
  buffers = function(p)
    if type(p.misalign) ~= "boolean" then error("misalign must be true or false", 0) end
    local src, dst = {}, {}
    for i, count in ipairs(read_counts(p)) do
      -- 16 and 17 share no factor, so a long list meets every pair of offsets.
      src[i] = tt.input(p.type, count, { misalign = p.misalign and i % 16 or 0 })
      dst[i] = tt.output(p.type, count, { misalign = p.misalign and 5 * i % 17 or 0, rtol = 0 })
    end
    return { src = src, dst = dst }
  end,
  run = function(gpu, c, _, b) copy_list(gpu, c, b.dst, b.src, b.src) end,
  reference = per_tensor,
  baselines = { per_tensor = per_tensor, flat = flat },
  metrics = { host_us = function(r) return r.enqueue_ms * 1e3 end },
}
