// The kernels that compare outputs with the expected ones. A segment's `data` is what a run gave, or 0 for zeros, and
// its `other` is what was expected. docs/checking.md gives the rule.

// What is known of the size of the terms that made an element's value, or its change.
__device__ double scale_of(const Segment &s, u64 i, u32 which) {
  const tt_tolerance &t = s.tolerance;
  if (s.mode == TT_COMPARE_LOOSEST) return unpack_scale(0xffe0);
  const u64 tile = min(i / TT_TILE, tile_count(s) - 1);
  const uint16_t surveyed = t.tile_scales ? ((const uint16_t *)t.tile_scales)[2 * tile + which] : 0;
  const uint16_t nudged = t.responses ? ((const uint16_t *)t.responses)[i] : 0;
  return fmax(t.tile_weight * unpack_scale(surveyed), unpack_scale(nudged));
}

// A scale counts in full up to the root mean square. A quarter of it counts beyond that, for the largest rows' sake.
__device__ double allowed_by_value(const tt_tolerance &t, double want, double scale) {
  const double in_full = fmin(t.rms, fmax(fmax(fabs(want), t.least_scale), scale));
  return t.atol + t.rtol * (fabs(want) + fmax(in_full, fmin(t.largest, scale) / 4));
}

// The error that an in-out's size excuses is at most a quarter of its change, but never less than a few roundings.
__device__ double allowed_by_change(const tt_tolerance &t, double want, double initial, double scale) {
  const double change = fabs(want - initial), size = fmax(fmax(fabs(want), fabs(initial)), t.smallest_normal);
  const double reach = change + fmin(t.change_rms, fmax(change, scale));
  return t.atol + t.rtol * reach + fmin(fmax(reach / 4, t.rounding * size), t.rtol * size);
}

__device__ double allowed_error(const Segment &s, u64 i, double want) {
  const tt_tolerance &t = s.tolerance;
  const double allowed = allowed_by_value(t, want, scale_of(s, i, TT_OF_VALUES));
  const double initial = t.initial ? element(t.initial, i, s.encoding) : 0;
  if (!t.initial || !is_finite(initial)) return allowed;
  return fmin(allowed, allowed_by_change(t, want, initial, scale_of(s, i, TT_OF_CHANGES)));
}

// Orders elements by how far out they are, and then earliest first.
__device__ u64 badness(float excess, u64 index) {
  const u32 bits = excess == excess ? __float_as_uint(excess) : 0x7fffffff;
  return (u64)(bits >> 15) << 48 | (~index & 0xffffffffffffULL);
}

__device__ void report(Finding *finding, u64 count, u64 worst) {
  if (!count) return;
  atomicAdd(&finding->count, count);
  atomicMax(&finding->worst, worst);
}

// It is 0 for what is not finite, and is limited so that no sum of such squares overflows.
__device__ double square(double value) { return is_finite(value) ? fmin(value * value, 1e290) : 0; }

// Sums the squares of the finite expected values and of their changes, finds the largest, and counts the NaNs.
extern "C" __global__ void tt_measure(const Segment *table, u32 blocks, Finding *findings) {
  const Share share = share_of(blocks);
  const Segment &s = table[share.segment];
  double values = 0, changes = 0, largest = 0;
  u64 count = 0, worst = 0;
#pragma unroll 1
  for (u64 i = share.first; i < s.count; i += share.step) {
    const double want = element(s.other, i, s.encoding);
    const double change = s.tolerance.initial ? want - element(s.tolerance.initial, i, s.encoding) : 0;
    values += square(want);
    changes += square(change);
    if (is_finite(want)) largest = fmax(largest, fabs(want));
    if (want != want && !count++) worst = badness(0, i);
  }
  if (values != 0) atomicAdd(&findings[share.segment].sizes.squares, values);
  if (largest != 0) atomicMax(&findings[share.segment].sizes.largest, (u64)__double_as_longlong(largest));
  if (changes != 0) atomicAdd(&findings[share.segment].sizes.change_squares, changes);
  report(&findings[share.segment], count, worst);
}

// A bit for each of a thread's next few elements that is not exactly as expected. Their loads are in flight together.
enum { BATCH = 8 };
template <class Bits> __device__ u32 find_unequal(const Segment &s, u64 first, u64 step) {
  u32 unequal = 0;
#pragma unroll
  for (int k = 0; k < BATCH; k++) {
    const u64 i = first + k * step, at = i < s.count ? i : first;
    const Bits got = s.data ? ((const Bits *)s.data)[at] : 0;
    unequal |= (u32)((got != ((const Bits *)s.other)[at]) & (i < s.count)) << k;
  }
  return unequal;
}

// An expected NaN, which only a buffer with equal_nan can hold, matches any NaN.
extern "C" __global__ void tt_compare(const Segment *table, u32 blocks, Finding *findings) {
  const Share share = share_of(blocks);
  const Segment s = table[share.segment];
  const u32 size = s.encoding.size;
  u64 count = 0, worst = 0, differing = 0;
#pragma unroll 1
  for (u64 first = share.first; first < s.count; first += BATCH * share.step) {
    u32 unequal = size == 1   ? find_unequal<uint8_t>(s, first, share.step)
                  : size == 2 ? find_unequal<uint16_t>(s, first, share.step)
                  : size == 4 ? find_unequal<u32>(s, first, share.step)
                              : find_unequal<u64>(s, first, share.step);
#pragma unroll 1
    for (; unequal; unequal &= unequal - 1) {
      const u64 i = first + (__ffs(unequal) - 1) * share.step;
      const double got = s.data ? element(s.data, i, s.encoding) : 0, want = element(s.other, i, s.encoding);
      if (got != got && want != want) continue;
      const double error = fabs(got - want), allowed = allowed_error(s, i, want);
      differing += error != 0;
      // Large integers that differ can be equal as doubles.
      if (is_finite(error) && error <= allowed && (s.encoding.exponent || allowed > 0)) continue;
      worst = max(worst, badness((float)(allowed > 0 ? error / allowed : error), i));
      count++;
    }
  }
  if (differing) findings[share.segment].unequal.any = 1;
  if (differing && share.first % TT_SAMPLE_STEP == 0) atomicAdd(&findings[share.segment].unequal.sampled, differing);
  report(&findings[share.segment], count, worst);
}

// Gives the numbers by which one element was judged.
extern "C" __global__ void tt_explain(const Segment *table, u32 blocks, Finding *findings) {
  const Share share = share_of(blocks);
  if (share.first) return;
  const Segment &s = table[share.segment];
  const tt_tolerance &t = s.tolerance;
  const double want = element(s.other, t.index, s.encoding);
  findings[share.segment].element = {
      element(s.data, t.index, s.encoding), want, t.initial ? element(t.initial, t.index, s.encoding) : 0,
      allowed_error(s, t.index, want), allowed_by_value(t, want, scale_of(s, t.index, TT_OF_VALUES))};
}
