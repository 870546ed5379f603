-- An output projection with cross-entropy loss that never holds all the logits. See docs/workloads.md.
local tt = require "tiletune"

-- `rtol` is for the loss, which is a float made from logits of the type. `scale` multiplies the softmax while it is
-- stored, to keep small probabilities out of f16's subnormals; `atol` is one step of those.
local TYPES = {
  bf16 = { c = "__nv_bfloat16", rtol = 2e-3, scale = 1, atol = 0 },
  f16 = { c = "__half", rtol = 2.5e-4, scale = 2 ^ 14, atol = 2 ^ -24 },
  f32 = { c = "float", rtol = 1e-5, scale = 1, atol = 0 },
}
local UNITS = { [""] = 1, kb = 1e3, mb = 1e6, gb = 1e9, kib = 2 ^ 10, mib = 2 ^ 20, gib = 2 ^ 30, b = 1 }

--- The bytes that --set max_memory allows, if it is given.
---@param value number|string|nil such as 2e9 or "1.5GiB"
---@return number|nil
local function parse_bytes(value)
  if value == nil then return nil end
  local number, unit = tostring(value):lower():match("^(.-)%s*(%a*)$")
  if not (tonumber(number) and UNITS[unit] and tonumber(number) > 0) then
    error(("max_memory must be a size such as 2e9, 500MB or 1.5GiB, not '%s'"):format(value), 0)
  end
  return math.floor(tonumber(number) * UNITS[unit])
end

local max_memory = parse_bytes(tt.args.max_memory)
local fixed_factor = tt.args.tile_factor
local per_axis = tt.args.per_axis ~= false and not fixed_factor
if tt.args.per_axis and tt.args.per_axis ~= true then error("per_axis must be true or false", 0) end
local data = tt.args.data and tostring(tt.args.data)
if data and data:sub(1, 1) ~= "/" then data = (os.getenv("PWD") or ".") .. "/" .. data end
if fixed_factor ~= nil and (math.type(fixed_factor) ~= "integer" or fixed_factor < 1) then
  error("tile_factor must be a whole number from 1", 0)
end

--- Cuts `size` into near-equal pieces, `factor` of them if each can have 8. Edges fall on the coarsest power of two
--- that keeps them near-equal: cuBLAS needs multiples of 8 for its fast kernels, and wastes least on multiples of 256.
---@param size integer
---@param factor integer
---@return table pieces a list of { first, size }, and `largest`
local function cut(size, factor)
  local unit = 256
  while unit > 8 and size < 4 * factor * unit do unit = unit // 2 end
  local units = tt.cdiv(size, unit)
  local count, pieces = math.min(factor, units), { largest = 0 }
  for i = 1, count do
    local first = units * (i - 1) // count * unit
    pieces[i] = { first = first, size = math.min(units * i // count * unit, size) - first }
    pieces.largest = math.max(pieces.largest, pieces[i].size)
  end
  return pieces
end

---@param p table
local function check_problem(p)
  if not TYPES[p.type] then error(("type must be bf16, f16 or f32, not '%s'"):format(p.type), 0) end
  if type(p.backward) ~= "boolean" then error("backward must be true or false", 0) end
  for _, key in ipairs { "tokens", "hidden", "vocab", "roundings" } do
    if math.type(p[key]) ~= "integer" or p[key] < 1 then error(key .. " must be a whole number from 1", 0) end
  end
end

--- Whether pieces of the tokens whose logits are kept add straight to the weight's gradient, rounding it each time. A
--- float sum of it can outweigh all that tiling saves, unless the vocabulary is small beside the tokens.
---@param p table
---@param pieces integer
---@return boolean
local function weight_in_place(p, pieces)
  return pieces == 1 or p.type == "f32" or pieces <= p.roundings and p.vocab > 2 * p.tokens
end

-- Records the steps of one configuration. `rows` is a piece of the tokens, `cols` a piece of the vocabulary.
local Tiling = {}
Tiling.__index = Tiling

---@param gpu table
---@param c table
---@param p table
---@param b table
local function new_tiling(gpu, c, p, b)
  local self = setmetatable({ gpu = gpu, c = c, p = p, b = b, type = TYPES[p.type], slots = 0 }, Tiling)
  self.rows, self.cols = cut(p.tokens, c.tile_factor), cut(p.vocab, per_axis and c.vocab_factor or c.tile_factor)
  local span = 32 * c.loads * 16 // tt.sizeof(p.type)
  for _, cols in ipairs(self.cols) do
    cols.ld = tt.round_up(cols.size, 64) -- rows of logits start on cache lines
    cols.spans, cols.first_slot = tt.cdiv(cols.size, span), self.slots
    self.slots = self.slots + cols.spans
  end
  self.log_sums, self.alpha = gpu:scratch("f32", p.tokens), 1 / (p.tokens * self.type.scale)
  return self
end

---@param name string
---@param threads integer
---@param args table
function Tiling:launch(name, threads, args)
  local block = self.c.block_size
  self.gpu:launch { name, grid = tt.cdiv(threads, block), block = block, args = args, params = {} }
end

--- The kernels' Tile.
---@param logits table
---@param rows table
---@param cols table
function Tiling:tile(logits, rows, cols)
  return tt.struct { logits, self.b.targets:at(rows.first), tt.u32(rows.size), tt.u32(cols.size), tt.u32(cols.ld),
    tt.u32(cols.first), tt.u32(cols.spans) }
end

--- Launches a kernel that takes a Tile, and then the other arguments, with a warp for each span.
---@param name string
---@param logits table
---@param rows table
---@param cols table
function Tiling:launch_on_spans(name, logits, rows, cols, ...)
  self:launch(("%s<%s, %d>"):format(name, self.type.c, self.c.loads), 32 * rows.size * cols.spans,
    { self:tile(logits, rows, cols), ... })
end

--- Room for one tile of logits: that of `cols`, or any.
---@param cols table|nil
function Tiling:new_tile(cols)
  return self.gpu:scratch(self.p.type, self.rows.largest * (cols and cols.ld or tt.round_up(self.cols.largest, 64)))
end

---@param logits table
---@param rows table
---@param cols table
function Tiling:project(logits, rows, cols)
  local hidden = self.p.hidden
  self.gpu:gemm { m = rows.size, n = cols.size, k = hidden, a = self.b.states:at(rows.first * hidden),
    b = self.b.weight:at(cols.first * hidden), trans_b = true, c = logits, ldc = cols.ld }
end

--- The losses and log-sum-exps of some tokens. The logits of the i-th piece of the vocabulary go to tile_of(i).
---@param rows table
---@param tile_of function
function Tiling:forward(rows, tile_of)
  local partials, losses = self.gpu:scratch("f32", 2 * rows.size * self.slots), self.b.losses:at(rows.first)
  for i, cols in ipairs(self.cols) do
    self:project(tile_of(i), rows, cols)
    self:launch_on_spans("span_partials", tile_of(i), rows, cols, partials:at(2 * cols.first_slot),
      tt.u32(self.slots), losses)
  end
  self:launch("join_partials", 32 * rows.size,
    { partials, tt.u32(rows.size), tt.u32(self.slots), self.log_sums:at(rows.first), losses })
  self.gpu:free(partials)
end

--- Where to add up `count` rows of a gradient from row `first`: in place, or in floats. The function returned beside
--- it finishes the sum.
---@param gradient table
---@param first integer
---@param count integer
---@param in_place boolean
function Tiling:sum_for(gradient, first, count, in_place)
  local dst, size = gradient:at(first * self.p.hidden), count * self.p.hidden
  if in_place or self.p.type == "f32" then return dst, function() end end
  local sum = self.gpu:scratch("f32", size)
  return sum, function()
    self:launch(("round_sums<%s>"):format(self.type.c), tt.cdiv(size, 4), { dst, sum, tt.u64(size) })
    self.gpu:free(sum)
  end
end

--- Adds to `sum` what some tokens give the weight's gradient, from `words` columns of their logits' gradient.
---@param sum table
---@param columns table
---@param rows table
---@param words integer
---@param ld integer
function Tiling:add_to_weight(sum, columns, rows, words, ld)
  self.gpu:gemm { m = words, n = self.p.hidden, k = rows.size, a = columns, lda = ld, trans_a = true, c = sum,
    b = self.b.states:at(rows.first * self.p.hidden), alpha = self.alpha, beta = rows.first > 0 and 1 or 0 }
end

--- Turns a tile of logits into their gradient, and adds its share to the sums for its tokens and its words.
---@param logits table
---@param rows table
---@param cols table
---@param states_sum table
---@param weight_sum table
function Tiling:backward(logits, rows, cols, states_sum, weight_sum)
  self:launch_on_spans("to_gradient", logits, rows, cols, self.log_sums:at(rows.first), tt.f32(self.type.scale))
  self.gpu:gemm { m = rows.size, n = self.p.hidden, k = cols.size, a = logits, lda = cols.ld, c = states_sum,
    b = self.b.weight:at(cols.first * self.p.hidden), alpha = self.alpha, beta = cols.first > 0 and 1 or 0 }
  self:add_to_weight(weight_sum, logits, rows, cols.size, cols.ld)
end

--- A word that is the target of several tokens gets large terms that can cancel, which a sum rounded on the way does
--- not survive. So those words, at most one for two tokens, get a float sum on the side. Gives a function that adds a
--- piece of the tokens to it, and one that writes it over their rows of the gradient.
function Tiling:sum_repeated_words()
  local gpu, p, width = self.gpu, self.p, tt.round_up(self.p.tokens // 2, 64)
  local words, found, uses = gpu:scratch("u32", width), gpu:scratch("u32", 1), gpu:scratch("u32", p.vocab)
  local picked, sum = gpu:scratch(p.type, self.rows.largest * width), gpu:scratch("f32", width * p.hidden)
  for _, scratch in ipairs { found, uses, picked } do gpu:fill(scratch, 0) end
  self:launch("list_repeated", p.tokens, { words, found, uses, self.b.targets, tt.u32(p.tokens) })
  gpu:free(uses)
  local function add(rows, tiles)
    for i, cols in ipairs(self.cols) do
      self:launch(("pick_columns<%s, 16>"):format(self.type.c), tt.cdiv(rows.size, 16) * width,
        { self:tile(tiles[i], rows, cols), picked, tt.u32(width), words, found })
    end
    self:add_to_weight(sum, picked, rows, width, width)
  end
  local function finish()
    self:launch(("replace_rows<%s>"):format(self.type.c), width * self.c.block_size,
      { self.b.grad_weight, sum, tt.u32(p.hidden), words, found })
  end
  return add, finish
end

--- Three GEMMs a tile: keeps one piece of the tokens' logits across the whole vocabulary.
function Tiling:keep_logits()
  local p, tiles, add_repeated = self.p, {}, nil
  for i, cols in ipairs(self.cols) do tiles[i] = self:new_tile(cols) end
  local in_place = weight_in_place(p, #self.rows)
  local weight_sum, finish_weight = self:sum_for(self.b.grad_weight, 0, p.vocab, in_place)
  if in_place and #self.rows > 1 and p.type ~= "f32" then add_repeated, finish_weight = self:sum_repeated_words() end
  for _, rows in ipairs(self.rows) do
    self:forward(rows, function(i) return tiles[i] end)
    local states_sum, finish_states = self:sum_for(self.b.grad_states, rows.first, rows.size, #self.cols == 1)
    for i, cols in ipairs(self.cols) do
      self:backward(tiles[i], rows, cols, states_sum, weight_sum:at(cols.first * p.hidden))
    end
    finish_states()
    if add_repeated then add_repeated(rows, tiles) end
  end
  finish_weight()
end

--- Holds one tile at a time, so the backward pass costs a fourth GEMM. Both gradients are rounded once.
function Tiling:one_tile()
  local tile = self:new_tile()
  for _, rows in ipairs(self.rows) do self:forward(rows, function() return tile end) end
  if not self.p.backward then return end
  local states_sum, finish_states = self:sum_for(self.b.grad_states, 0, self.p.tokens, #self.cols == 1)
  for _, cols in ipairs(self.cols) do
    local weight_sum, finish_weight = self:sum_for(self.b.grad_weight, cols.first, cols.size, #self.rows == 1)
    for _, rows in ipairs(self.rows) do
      self:project(tile, rows, cols)
      self:backward(tile, rows, cols, states_sum:at(rows.first * self.p.hidden), weight_sum)
    end
    finish_weight()
  end
  finish_states()
end

---@param gpu table
---@param c table
---@param p table
---@param b table
local function run(gpu, c, p, b)
  local tiling = new_tiling(gpu, c, p, b)
  if p.backward and not c.recompute then tiling:keep_logits() else tiling:one_tile() end
  tiling:launch("mean_loss", c.block_size, { b.loss, b.losses, tt.u32(p.tokens) })
end

--- Float logits and float sums, by kernels of its own; 1,024 tokens at a time, so that it fits where the job does.
---@param gpu table
---@param p table
---@param b table
local function reference(gpu, p, b)
  local type, step = TYPES[p.type], math.min(p.tokens, 1024)
  local function launch(name, grid, block, args)
    gpu:launch { name:format(type.c), source = "../kernels/tiled_loss_reference.cu", options = {}, grid = grid,
      block = block, args = args }
  end
  local logits = gpu:scratch("f32", step * p.vocab)
  local gradient = p.backward and gpu:scratch(p.type, step * p.vocab) or tt.null
  local sums = p.backward and { gpu:scratch("f32", b.states.count), gpu:scratch("f32", b.weight.count) }
  for first = 0, p.tokens - 1, step do
    local rows, states = math.min(step, p.tokens - first), b.states:at(first * p.hidden)
    gpu:gemm { m = rows, n = p.vocab, k = p.hidden, a = states, b = b.weight, trans_b = true, c = logits }
    launch("row_loss<%s>", rows, 32,
      { b.losses:at(first), gradient, logits, b.targets:at(first), tt.u32(p.vocab), tt.f32(type.scale) })
    if sums then
      local alpha = 1 / (p.tokens * type.scale)
      gpu:gemm { m = rows, n = p.hidden, k = p.vocab, a = gradient, b = b.weight, c = sums[1]:at(first * p.hidden),
        alpha = alpha }
      gpu:gemm { m = p.vocab, n = p.hidden, k = rows, a = gradient, trans_a = true, b = states, c = sums[2],
        alpha = alpha, beta = first > 0 and 1 or 0 }
    end
  end
  launch("mean_of", 1, 1, { b.loss, b.losses, tt.u32(p.tokens) })
  for i, dst in ipairs(sums and { b.grad_states, b.grad_weight } or {}) do
    launch("convert<%s>", tt.cdiv(dst.count, 256), 256, { dst, sums[i], tt.u64(dst.count) })
  end
end

--- Random inputs give logits with a standard deviation of 1.5; --set data=FOLDER gives inputs and outputs as NAME.npy.
---@param p table
local function buffers(p)
  local type = TYPES[p.type]
  local b, reach = {}, 4.5 / math.sqrt(p.hidden)
  local function path(name) return data and ("%s/%s.npy"):format(data, name) end
  local function input(name, element, count, min, max)
    b[name] = tt.input(element, count, data and { file = path(name) } or { min = min, max = max })
  end
  local function output(name, element, count, rtol, atol)
    b[name] = tt.output(element, count, { expect = path(name), rtol = rtol, atol = atol })
  end
  input("states", p.type, p.tokens * p.hidden, -1, 1)
  input("weight", p.type, p.vocab * p.hidden, -reach, reach)
  input("targets", "i64", p.tokens, 0, p.vocab - 1)
  output("losses", "f32", p.tokens, type.rtol)
  output("loss", "f32", 1, type.rtol)
  if p.backward then
    output("grad_states", p.type, p.tokens * p.hidden, nil, type.atol)
    output("grad_weight", p.type, p.vocab * p.hidden, nil, type.atol)
  end
  return b
end

--- MEVO's fixed factor, with and without recomputation; and, to start a search from, the fewest pieces of the tokens
--- whose logits fit in max_memory.
---@param p table
local function configs(p)
  local function config(tile_factor, vocab_factor, recompute)
    return { tile_factor = tile_factor, vocab_factor = per_axis and vocab_factor or nil, recompute = recompute,
             block_size = 256, loads = 4 }
  end
  if fixed_factor then return {} end
  local named = { factor_16 = config(16, 16, false), factor_16_recompute = p.backward and config(16, 16, true) or nil }
  local operands = (p.backward and 2 or 1) * (p.tokens + p.vocab) * p.hidden
  for _, factor in ipairs(per_axis and tt.pow2(2, 16) or {}) do
    local sum = p.backward and not weight_in_place(p, factor) and 4 * p.vocab * p.hidden or 0
    if (operands + 1.1 * p.tokens * p.vocab / factor) * tt.sizeof(p.type) + sum < (max_memory or math.huge) then
      named.fewest_tiles = config(factor, 1, false)
      break
    end
  end
  return named
end

return tt.job {
  name = "tiled_loss",
  source = "../kernels/tiled_loss.cu",
  options = { "--ftz=true" }, -- makes exp2f one instruction
  problems = {
    { tokens = 1024, hidden = 128, vocab = 262144 },
    { tokens = 8192, hidden = 4096, vocab = 256008 },
  },
  -- Four roundings of one value stay within a 16-bit type's tolerance even if all go the same way.
  defaults = { type = "bf16", backward = true, roundings = 4 },
  params = function(p)
    check_problem(p)
    return {
      tile_factor = fixed_factor and { fixed_factor } or tt.pow2(1, 32), -- pieces of the tokens
      vocab_factor = per_axis and tt.pow2(1, 128) or nil, -- pieces of the vocabulary; if absent, tile_factor
      recompute = p.backward and { false, true } or { false },
      block_size = { 128, 256, 512 },
      loads = { 2, 4, 8 },
    }
  end,
  runtime = { "tile_factor", "recompute", "block_size", per_axis and "vocab_factor" or nil },
  constraints = {
    -- Never all the logits at once; and past 1,024 tiles, launches take the time and nothing is left to save.
    per_axis and function(tile_factor, vocab_factor, recompute, backward)
      local held = (backward and not recompute) and tile_factor or tile_factor * vocab_factor
      return held > 1 and tile_factor * vocab_factor <= 1024
    end or function(tile_factor) return tile_factor > 1 or fixed_factor == 1 end,
  },
  configs = configs,
  buffers = buffers,
  run = run,
  reference = not data and reference or nil,
  baselines = { untiled = function(gpu, p, b) run(gpu, { tile_factor = 1, block_size = 256, loads = 4 }, p, b) end },
  limits = max_memory and { peak_bytes = max_memory },
  flops = function(p) return (p.backward and 6 or 2) * p.tokens * p.hidden * p.vocab end,
  metrics = {
    us_per_token = function(r, p) return r.time_ms * 1e3 / p.tokens end,
    host_ms = function(r) return r.enqueue_ms end,
  },
}
