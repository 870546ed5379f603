// The kernels that fill and fingerprint buffers.

// The nearest value of a float type, for a value that is not NaN.
__device__ u64 bits_of(double value, tt_encoding e) {
  if (e.size == 8) return (u64)__double_as_longlong(value);
  if (e.size == 4) return __float_as_uint((float)value);
  const u32 wide = __float_as_uint(fabsf((float)value) * (1 / widening(e))), dropped = 23 - e.fraction;
  const u32 rounded = (wide + (1U << (dropped - 1)) - 1 + (wide >> dropped & 1)) >> dropped;
  const u32 largest = first_special(e) - (e.kind == TT_KIND_FINITE_FLOAT);
  return __float_as_uint((float)value) >> 31 << (8 * e.size - 1) | (rounded < largest ? rounded : largest);
}

// pcg32. Its step is an affine map, so a power of it jumps ahead, and element i gets draws 2i and 2i + 1 on any grid.
#define PCG_MULTIPLIER 6364136223846793005ULL

struct Jump {
  u64 multiply, add;
};

__device__ Jump jump_by(u64 draws, u64 increment) {
  Jump total = {1, 0}, power = {PCG_MULTIPLIER, increment};
  for (; draws; draws >>= 1) {
    if (draws & 1) total = {total.multiply * power.multiply, total.add * power.multiply + power.add};
    power = {power.multiply * power.multiply, power.add * (power.multiply + 1)};
  }
  return total;
}

__device__ u32 pcg_output(u64 state) {
  const u32 mixed = (u32)((state >> 18 ^ state) >> 27), turn = (u32)(state >> 59);
  return mixed >> turn | mixed << (-turn & 31);
}

__device__ u64 random_bits(const Segment &s, u64 state) {
  const tt_contents &c = s.contents;
  const u64 draw = (u64)pcg_output(state) << 32 | pcg_output(state * PCG_MULTIPLIER + c.increment);
  if (s.mode == TT_WRITE_WHOLE) {
    const u64 whole = c.pattern + (c.span + 1 ? __umul64hi(draw, c.span + 1) : draw);
    return s.encoding.exponent ? bits_of((double)(long long)whole, s.encoding) : whole;
  }
  // Rounding to a narrow type can reach the top of the range, which is not part of it.
  const u64 bits = bits_of(c.low + (c.high - c.low) * ((double)(draw >> 11) / 9007199254740992.0), s.encoding);
  return value_of(bits, s.encoding) < c.high ? bits : bits_of(c.low, s.encoding);
}

// What is unlike a float is the pattern, which is NaN, unless the float is NaN itself.
__device__ u64 plain_bits(const Segment &s, u64 i) {
  if (s.mode == TT_WRITE_CONSTANT) return s.contents.pattern;
  const u64 bits = load(s.other, i, s.encoding.size);
  if (s.mode == TT_WRITE_COPY) return bits;
  const double value = value_of(bits, s.encoding);
  return s.encoding.exponent && value == value ? s.contents.pattern : ~bits;
}

__device__ void write_plain(const Segment &s, const Share &share) {
#pragma unroll 1
  for (u64 i = share.first; i < s.count; i += share.step) store(s.data, i, s.encoding.size, plain_bits(s, i));
}

extern "C" __global__ void tt_write(const Segment *table, u32 blocks, Finding *) {
  const Share share = share_of(blocks);
  const Segment s = table[share.segment];
  if (s.mode != TT_WRITE_REAL && s.mode != TT_WRITE_WHOLE) {
    write_plain(s, share);
  } else if (share.first < s.count) {
    const u64 increment = s.contents.increment;
    const Jump start = jump_by(2 * share.first, increment), step = jump_by(2 * share.step, increment);
    u64 state = s.contents.state * start.multiply + start.add;
#pragma unroll 1
    for (u64 i = share.first; i < s.count; i += share.step, state = state * step.multiply + step.add)
      store(s.data, i, s.encoding.size, random_bits(s, state));
  }
}

// Lets a kernel that may overlap it start at once, and writes only after a delay.
extern "C" __global__ void tt_write_late(const Segment *table, u32 blocks, Finding *) {
  const Share share = share_of(blocks);
  const Segment &s = table[share.segment];
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
  for (const u64 start = clock64(); threadIdx.x == 0 && clock64() - start < s.contents.delay;) __nanosleep(1000);
  __syncthreads();
  write_plain(s, share);
}

// A fingerprint of `count` bytes, in `worst`. Its terms are summed, so the order of the threads does not matter.
extern "C" __global__ void tt_checksum(const Segment *table, u32 blocks, Finding *findings) {
  const Share share = share_of(blocks);
  const Segment s = table[share.segment];
  const u64 head = -s.data % 8 < s.count ? -s.data % 8 : s.count, words = (s.count - head) / 8;
  u64 sum = 0;
#pragma unroll 4
  for (u64 i = share.first; i < words; i += share.step) sum += mix(((const u64 *)(s.data + head))[i], i);
  if (share.first < s.count - 8 * words)
    sum += mix(load(s.data, share.first < head ? share.first : share.first + 8 * words, 1), ~share.first);
  if (sum) atomicAdd(&findings[share.segment].worst, sum);
}
