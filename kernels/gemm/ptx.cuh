// The PTX that every GEMM family uses. Elements are f16, unless IS_BF16 or IS_F32 is set.
#pragma once

using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long long;

#define INLINE __device__ __forceinline__

#if IS_BF16
#define PTX_TYPE "bf16"
#else
#define PTX_TYPE "f16"
#endif

extern __shared__ __align__(1024) char shared[];

INLINE u32 shared_address(const void *pointer) { return u32(__cvta_generic_to_shared(pointer)); }

// Rounds two floats to 16 bits each.
INLINE u32 pack(float low, float high) {
  u32 pair;
#if __CUDA_ARCH__ >= 800
  asm("cvt.rn." PTX_TYPE "x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
#else
  asm("{ .reg .f16 h, l; cvt.rn.f16.f32 h, %1; cvt.rn.f16.f32 l, %2; mov.b32 %0, {l, h}; }"
      : "=r"(pair)
      : "f"(high), "f"(low));
#endif
  return pair;
}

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

// An L2 policy. Streamed lines are evicted first, so they do not push out the data that is used again.
INLINE u64 l2_policy(bool streamed) {
  u64 first = 0, normal = 0;
#if __CUDA_ARCH__ >= 800
  asm("createpolicy.fractional.L2::evict_first.b64 %0;" : "=l"(first));
  asm("createpolicy.fractional.L2::evict_normal.b64 %0;" : "=l"(normal));
#endif
  return streamed ? first : normal;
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

// As asm, because the compiler may split a plain store of a vector that it has just put together.
INLINE void store_vector(void *to, uint4 v) {
  asm volatile("st.global.v4.u32 [%0], {%1, %2, %3, %4};" ::"l"(to), "r"(v.x), "r"(v.y), "r"(v.z), "r"(v.w));
}
