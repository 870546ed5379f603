// The PTX of the Hopper family: mbarriers, clusters, TMA and wgmma. Shared memory goes by its 32-bit address.
#pragma once

#include "ptx.cuh"

struct alignas(64) TensorMap {
  u64 opaque[16];
};

INLINE bool elect_one() {
  u32 elected;
  asm volatile("{ .reg .pred p; elect.sync _|p, 0xffffffff; selp.u32 %0, 1, 0, p; }" : "=r"(elected));
  return elected;
}

template <int COUNT> INLINE void lower_registers() { asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(COUNT)); }
template <int COUNT> INLINE void raise_registers() { asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(COUNT)); }

INLINE void sync_threads(int id, int threads) { asm volatile("bar.sync %0, %1;" ::"r"(id), "r"(threads) : "memory"); }

INLINE void signal_threads(int id, int threads) {
  asm volatile("bar.arrive %0, %1;" ::"r"(id), "r"(threads) : "memory");
}

INLINE void cluster_arrive_relaxed() { asm volatile("barrier.cluster.arrive.relaxed.aligned;" ::: "memory"); }

// Also publishes this thread's writes to shared memory. Before CUDA 12.8 that takes a fence over all memory.
INLINE void cluster_arrive() {
#if __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1208
  asm volatile("fence.release.sync_restrict::shared::cta.cluster;" ::: "memory");
  cluster_arrive_relaxed();
#else
  asm volatile("barrier.cluster.arrive.aligned;" ::: "memory");
#endif
}

INLINE void cluster_wait() { asm volatile("barrier.cluster.wait.aligned;" ::: "memory"); }

// The same place in the shared memory of another block of the cluster.
INLINE u32 in_block(u32 address, u32 rank) {
  u32 remote;
  asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(remote) : "r"(address), "r"(rank));
  return remote;
}

INLINE float4 load_remote(u32 address) {
  float4 v;
  asm volatile("ld.shared::cluster.v4.f32 {%0, %1, %2, %3}, [%4];"
               : "=f"(v.x), "=f"(v.y), "=f"(v.z), "=f"(v.w)
               : "r"(address)
               : "memory");
  return v;
}

INLINE void barrier_init(u32 barrier, u32 arrivals) {
  asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(barrier), "r"(arrivals) : "memory");
}

INLINE void publish_barriers() { asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory"); }

// Orders ordinary writes to shared memory before what TMA and wgmma do there.
INLINE void fence_async() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

// Orders ordinary writes to global memory before what TMA reads there.
INLINE void fence_async_global() { asm volatile("fence.proxy.async.global;" ::: "memory"); }

INLINE void barrier_expect(u32 barrier, u32 bytes) {
  asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes) : "memory");
}

INLINE void barrier_arrive(u32 barrier) {
  asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(barrier) : "memory");
}

INLINE void barrier_arrive_remote(u32 barrier) {
  asm volatile("mbarrier.arrive.shared::cluster.b64 _, [%0];" ::"r"(barrier) : "memory");
}

// Waits until the phase of this parity is complete. On a new barrier, parity 1 counts as complete.
INLINE void barrier_wait(u32 barrier, u32 parity) {
  asm volatile("{ .reg .pred done; AGAIN: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1; @!done bra AGAIN; }"
               :
               : "r"(barrier), "r"(parity)
               : "memory");
}

// Says whether barrier_wait would return at once.
INLINE bool barrier_test(u32 barrier, u32 parity) {
  u32 done;
  asm volatile("{ .reg .pred p; mbarrier.test_wait.parity.shared::cta.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }"
               : "=r"(done)
               : "r"(barrier), "r"(parity)
               : "memory");
  return done;
}

INLINE void prefetch_map(const TensorMap *map) { asm volatile("prefetch.tensormap [%0];" ::"l"(map) : "memory"); }

// Where a box starts. Maps have the third dimension only with BATCHED or GROUPED.
struct Corner {
  int x, y, z;
};

#if BATCHED || GROUPED
#define BOX_RANK "3d"
#define BOX_AT "[%0, {%1, %2, %3}]"
#else
#define BOX_RANK "2d"
#define BOX_AT "[%0, {%1, %2}]"
#endif

// A multicast lands in every block that the mask names, and signals each one's barrier.
template <bool MULTICAST>
INLINE void load_box(u32 to, const TensorMap *map, Corner at, u32 barrier, u16 mask, u64 policy) {
  if constexpr (MULTICAST)
    asm volatile("cp.async.bulk.tensor." BOX_RANK ".shared::cluster.global.mbarrier::complete_tx::bytes"
                 ".multicast::cluster.L2::cache_hint [%4], " BOX_AT ", [%5], %6, %7;" ::"l"(map),
                 "r"(at.x), "r"(at.y), "r"(at.z), "r"(to), "r"(barrier), "h"(mask), "l"(policy)
                 : "memory");
  else
    asm volatile("cp.async.bulk.tensor." BOX_RANK ".shared::cluster.global.mbarrier::complete_tx::bytes"
                 ".L2::cache_hint [%4], " BOX_AT ", [%5], %6;" ::"l"(map),
                 "r"(at.x), "r"(at.y), "r"(at.z), "r"(to), "r"(barrier), "l"(policy)
                 : "memory");
}

INLINE void prefetch_box(const TensorMap *map, Corner at, u64 policy) {
  asm volatile("cp.async.bulk.prefetch.tensor." BOX_RANK ".L2.global.L2::cache_hint " BOX_AT ", %4;" ::"l"(map),
               "r"(at.x), "r"(at.y), "r"(at.z), "l"(policy)
               : "memory");
}

INLINE void prefetch_bytes(const void *from, u32 bytes) {
  asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(from), "r"(bytes) : "memory");
}

// Raises a word of shared memory to a value. A thread that reads the value also sees all that this one has seen.
INLINE void raise_word(u32 word, int value) {
  asm volatile("red.release.cta.shared::cta.max.s32 [%0], %1;" ::"r"(word), "r"(value) : "memory");
}

INLINE int read_word(u32 word) {
  int value;
  asm volatile("ld.acquire.cta.shared::cta.s32 %0, [%1];" : "=r"(value) : "r"(word) : "memory");
  return value;
}

INLINE void copy_float_async(u32 to, const float *from) {
  asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(to), "l"(from) : "memory");
}

// This thread arrives at the barrier when its copies have landed.
INLINE void barrier_arrive_after_copies(u32 barrier) {
  asm volatile("cp.async.mbarrier.arrive.noinc.shared::cta.b64 [%0];" ::"r"(barrier) : "memory");
}

INLINE void wait_for_all_copies() { asm volatile("cp.async.wait_all;" ::: "memory"); }

// Stores two 8x8 matrices, or four; lane 8i + j points at row j of matrix i.
INLINE void store_matrices(u32 row, u32 a, u32 b) {
  asm volatile("stmatrix.sync.aligned.m8n8.x2.shared.b16 [%0], {%1, %2};" ::"r"(row), "r"(a), "r"(b) : "memory");
}

INLINE void store_matrices(u32 row, u32 a, u32 b, u32 c, u32 d) {
  asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(row), "r"(a), "r"(b), "r"(c),
               "r"(d)
               : "memory");
}

INLINE void store_transposed_matrices(u32 row, u32 a, u32 b, u32 c, u32 d) {
  asm volatile("stmatrix.sync.aligned.m8n8.x4.trans.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(row), "r"(a), "r"(b),
               "r"(c), "r"(d)
               : "memory");
}

INLINE void wgmma_begin() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
INLINE void wgmma_commit() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }
template <int PENDING> INLINE void wgmma_wait() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(PENDING) : "memory");
}

// An asm statement cannot loop over operands, so each width adds eight to the lists of the one before.
#define SUMS_8 "%3, %4, %5, %6"
#define SUMS_16 SUMS_8 ", %7, %8, %9, %10"
#define SUMS_32 SUMS_16 ", %11, %12, %13, %14, %15, %16, %17, %18"
#define SUMS_48 SUMS_32 ", %19, %20, %21, %22, %23, %24, %25, %26"
#define SUMS_64 SUMS_48 ", %27, %28, %29, %30, %31, %32, %33, %34"
#define SUMS_80 SUMS_64 ", %35, %36, %37, %38, %39, %40, %41, %42"
#define SUMS_96 SUMS_80 ", %43, %44, %45, %46, %47, %48, %49, %50"
#define SUMS_112 SUMS_96 ", %51, %52, %53, %54, %55, %56, %57, %58"
#define SUMS_128 SUMS_112 ", %59, %60, %61, %62, %63, %64, %65, %66"
#define SUMS_144 SUMS_128 ", %67, %68, %69, %70, %71, %72, %73, %74"
#define SUMS_160 SUMS_144 ", %75, %76, %77, %78, %79, %80, %81, %82"
#define SUMS_176 SUMS_160 ", %83, %84, %85, %86, %87, %88, %89, %90"
#define SUMS_192 SUMS_176 ", %91, %92, %93, %94, %95, %96, %97, %98"
#define SUMS_208 SUMS_192 ", %99, %100, %101, %102, %103, %104, %105, %106"
#define SUMS_224 SUMS_208 ", %107, %108, %109, %110, %111, %112, %113, %114"
#define SUMS_240 SUMS_224 ", %115, %116, %117, %118, %119, %120, %121, %122"
#define SUMS_256 SUMS_240 ", %123, %124, %125, %126, %127, %128, %129, %130"
#define BIND4(i) "+f"(d[i]), "+f"(d[i + 1]), "+f"(d[i + 2]), "+f"(d[i + 3])
#define BIND(i) BIND4(i), BIND4(i + 4)
#define BIND_8 BIND4(0)
#define BIND_16 BIND(0)
#define BIND_32 BIND_16, BIND(8)
#define BIND_48 BIND_32, BIND(16)
#define BIND_64 BIND_48, BIND(24)
#define BIND_80 BIND_64, BIND(32)
#define BIND_96 BIND_80, BIND(40)
#define BIND_112 BIND_96, BIND(48)
#define BIND_128 BIND_112, BIND(56)
#define BIND_144 BIND_128, BIND(64)
#define BIND_160 BIND_144, BIND(72)
#define BIND_176 BIND_160, BIND(80)
#define BIND_192 BIND_176, BIND(88)
#define BIND_208 BIND_192, BIND(96)
#define BIND_224 BIND_208, BIND(104)
#define BIND_240 BIND_224, BIND(112)
#define BIND_256 BIND_240, BIND(120)
#define JOIN_(a, b) a##b
#define JOIN(a, b) JOIN_(a, b)

// Only 16-bit operands may be other than K-major, and only their instruction says which they are.
#if INPUT_is_e4m3 || INPUT_is_e5m2
#define WGMMA_DEPTH "k32"
#define WGMMA_MAJORS ""
#else
#define WGMMA_DEPTH "k16"
#define WGMMA_MAJORS ", " TEXT(X_MN_MAJOR) ", " TEXT(Y_MN_MAJOR)
#endif

// d (64 x TILE_Y) = x times y over 32 bytes of K, plus d if `add`. The inputs are bound as in-outs so that their
// numbers come first, whatever the width.
INLINE void wgmma(float (&d)[TILE_Y / 2], u64 x, u64 y, u32 add) {
  // clang-format off
  asm volatile("{ .reg .pred add; setp.ne.u32 add, %2, 0;"
               " wgmma.mma_async.sync.aligned.m64n" TEXT(TILE_Y) WGMMA_DEPTH ".f32." TEXT(INPUT) "." TEXT(INPUT)
               " {" JOIN(SUMS_, TILE_Y) "}, %0, %1, add, 1, 1" WGMMA_MAJORS "; }"
               : "+l"(x), "+l"(y), "+r"(add), JOIN(BIND_, TILE_Y));
  // clang-format on
}
