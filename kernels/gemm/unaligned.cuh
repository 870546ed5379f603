// Eight 16-bit elements from any address, read with aligned vector loads and shifted into place.
#pragma once

#include "ptx.cuh"

// How many elements `at` lies past a 16-byte boundary.
INLINE int misalignment(const u16 *at) { return int(u64(at) >> 1) & 7; }

// Elements `by` to `by + 7` of the sixteen. Selects, since indexing would move them to local memory.
INLINE uint4 shifted(uint4 low, uint4 high, int by) {
  u32 w[8] = {low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w};
#pragma unroll
  for (int i = 0; i < 6; i++) w[i] = by & 4 ? w[i + 2] : w[i];
#pragma unroll
  for (int i = 0; i < 5; i++) w[i] = by & 2 ? w[i + 1] : w[i];
  const u32 bits = (by & 1) * 16;
  return {__funnelshift_r(w[0], w[1], bits), __funnelshift_r(w[1], w[2], bits), __funnelshift_r(w[2], w[3], bits),
          __funnelshift_r(w[3], w[4], bits)};
}

// A read in two steps, so that a thread can have several in flight. The array starts on a 16-byte boundary, and
// nothing at or past its `end` is touched.
struct Fetch {
  const u16 *at;
  int count; // elements wanted; zeros follow them
  bool near_end;
  uint4 low, high;

  INLINE void start(const u16 *from, int wanted, const u16 *end, u64 policy) {
    at = from, count = wanted, near_end = from + 16 > end;
    low = high = {0, 0, 0, 0};
    const int by = misalignment(at);
    if (count > 0 && !near_end) low = load_vector(at - by, policy);
    if (count > 0 && !near_end && by) high = load_vector(at - by + 8, policy);
  }

  INLINE uint4 finish() const {
    uint4 v = shifted(low, high, misalignment(at));
    if (near_end) {
#pragma unroll 1
      for (int i = min(count, 8) - 1; i >= 0; i--) v = shifted({0, 0, 0, u32(at[i]) << 16}, v, 7);
    } else if (count < 8) {
      v = {v.x & mask(count), v.y & mask(count - 2), v.z & mask(count - 4), v.w & mask(count - 6)};
    }
    return v;
  }

  static INLINE u32 mask(int elements) { return elements >= 2 ? ~0u : elements == 1 ? 0xffffu : 0; }
};
