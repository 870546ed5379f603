// Division by a number that is known before the launch, as a multiplication.
#pragma once

#include "ptx.cuh"

struct Divisor {
  int value;
  u32 magic, shift; // magic is 2^shift / value, rounded up; shift is 31 + log2(value), rounded up

  // Exact for 0 <= x < 2^31.
  INLINE int divide(int x) const { return int(u64(u32(x)) * magic >> shift); }
};
