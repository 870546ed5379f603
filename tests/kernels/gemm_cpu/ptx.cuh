// kernels/gemm/ptx.cuh for the fake GPU.
#pragma once
#include "fake_narrow.h"

using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long long;

#define INLINE inline

extern __shared__ char shared[];

#if IS_BF16
constexpr int MANTISSA = 7;
#else
constexpr int MANTISSA = 10;
#endif

inline float widen(u16 bits) { return __fake_widen(bits, MANTISSA); }
inline u32 pack(float low, float high) { return __fake_narrow(low, MANTISSA) | __fake_narrow(high, MANTISSA) << 16; }
inline u32 shared_address(const void *pointer) { return static_cast<const char *>(pointer) - shared; }
inline void let_next_kernel_start() {}
inline void wait_for_previous_kernel() {}
inline u64 l2_policy(bool) { return 0; }

inline uint4 &vector_at(const void *at) {
  assert(u64(at) % 16 == 0);
  return *(uint4 *)at;
}
inline uint4 load_vector(const void *from, u64) { return vector_at(from); }
inline void store_vector(void *to, uint4 v) { vector_at(to) = v; }

// Every lane's value.
inline void gather(u64 value, u64 (&values)[32]) {
  unsigned mask = ~0u;
  memcpy(values, __fake_gpu.exchange(&mask, value), sizeof values);
}
