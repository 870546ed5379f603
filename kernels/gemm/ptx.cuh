// The PTX that every GEMM family uses.
#pragma once

#include "types.cuh"

extern __shared__ __align__(1024) char shared[];

INLINE u32 shared_address(const void *pointer) { return u32(__cvta_generic_to_shared(pointer)); }

INLINE float widen(f32 x) { return x; }
INLINE float widen(bf16 x) { return __uint_as_float(u32(x.bits) << 16); }
INLINE float widen(f16 x) {
  float wide;
  asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(x.bits));
  return wide;
}

// Rounds two floats to the 16-bit type of the first argument.
INLINE u32 pack(f16, float low, float high) {
  u32 pair;
#if __CUDA_ARCH__ >= 800
  asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
#else
  asm("{ .reg .f16 h, l; cvt.rn.f16.f32 h, %1; cvt.rn.f16.f32 l, %2; mov.b32 %0, {l, h}; }"
      : "=r"(pair)
      : "f"(high), "f"(low));
#endif
  return pair;
}

INLINE u32 pack(bf16, float low, float high) {
#if __CUDA_ARCH__ >= 800
  u32 pair;
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  return pair;
#else
  const auto rounded = [](float x) {
    const u32 bits = __float_as_uint(x);
    return x == x ? (bits + 0x7fff + (bits >> 16 & 1)) >> 16 : 0x7fff;
  };
  return rounded(high) << 16 | rounded(low);
#endif
}

// Each of these is one instruction, with a relative error of about 2^-22.
INLINE float fast_exp2(float x) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

INLINE float fast_reciprocal(float x) {
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

// Keeps the compiler from moving a use of the value to before this point.
INLINE void pin(int &value) { asm volatile("" : "+r"(value)); }
template <class T> INLINE void pin(T *&at) { asm volatile("" : "+l"(at)); }
INLINE void pin(float &sum) { asm volatile("" : "+f"(sum)::"memory"); }

// Programmatic dependent launch. Both do nothing between ordinary launches.
INLINE void let_next_kernel_start() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

INLINE void wait_for_previous_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

// L2 always holds the newest value, so this is safe even while the previous kernel may still write the line.
INLINE void prefetch_line(const void *at) { asm volatile("prefetch.global.L2 [%0];" ::"l"(at)); }

// An L2 policy. Streamed lines are evicted first, so they do not push out the data that is used again. Others are left
// as they are: asking for evict_normal instead made products up to a fifth slower on an H200.
INLINE u64 l2_policy(bool streamed) {
  u64 first = 0, unchanged = 0;
#if __CUDA_ARCH__ >= 800
  asm("createpolicy.fractional.L2::evict_first.b64 %0;" : "=l"(first));
  asm("createpolicy.fractional.L2::evict_unchanged.b64 %0;" : "=l"(unchanged));
#endif
  return streamed ? first : unchanged;
}

INLINE uint4 load_vector(const void *from, u64 policy) {
#if __CUDA_ARCH__ >= 800
  uint4 v;
  asm volatile("ld.global.L2::cache_hint.v4.u32 {%0, %1, %2, %3}, [%4], %5;"
               : "=r"(v.x), "=r"(v.y), "=r"(v.z), "=r"(v.w)
               : "l"(from), "l"(policy));
  return v;
#else
  return *static_cast<const uint4 *>(from);
#endif
}

// The same for data that this SM reads only once, and that should leave L1 to other data.
INLINE uint4 load_vector_once(const void *from, u64 policy) {
#if __CUDA_ARCH__ >= 800
  uint4 v;
  asm volatile("ld.global.L1::no_allocate.L2::cache_hint.v4.u32 {%0, %1, %2, %3}, [%4], %5;"
               : "=r"(v.x), "=r"(v.y), "=r"(v.z), "=r"(v.w)
               : "l"(from), "l"(policy));
  return v;
#else
  return *static_cast<const uint4 *>(from);
#endif
}

// This is asm because the compiler may split a plain store of a vector that it has just put together.
INLINE void store_vector(void *to, uint4 v) {
  asm volatile("st.global.v4.u32 [%0], {%1, %2, %3, %4};" ::"l"(to), "r"(v.x), "r"(v.y), "r"(v.z), "r"(v.w));
}

// Adds to a counter, or sets a flag, once all that this thread has written or seen is visible to the whole GPU.
INLINE void release_add(u32 *counter, u32 value) {
  asm volatile("red.release.gpu.global.add.u32 [%0], %1;" ::"l"(counter), "r"(value) : "memory");
}

INLINE void release_store(u64 *flag, u64 value) {
  asm volatile("st.release.gpu.global.u64 [%0], %1;" ::"l"(flag), "l"(value) : "memory");
}

// Reads a counter or a flag, and makes visible what was released with its value.
INLINE u32 acquire(const u32 *counter) {
  u32 value;
  asm volatile("ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(value) : "l"(counter) : "memory");
  return value;
}

INLINE u64 acquire(const u64 *flag) {
  u64 value;
  asm volatile("ld.acquire.gpu.global.u64 %0, [%1];" : "=l"(value) : "l"(flag) : "memory");
  return value;
}
