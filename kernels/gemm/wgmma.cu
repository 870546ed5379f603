// The Hopper GEMM: two threads feed a ring of stages by TMA, and warpgroups, called consumers, multiply them by wgmma.
// product.cuh and schedule.cuh list the macros that all families share. These are its own:
//
// TILE_M, TILE_N          a block's tile of A's rows and B's columns
// TRANS_A, TRANS_B        A is stored K x M, and B is stored N x K
// SWAPPED                 the block multiplies B' by A', so TILE_N comes in steps of 64 and TILE_M in fine ones
// SLAB                    the width of a stage's slabs, 32 or 64, if the operand of the fine steps is not K-major
// CONSUMERS               how many there are
// PING_PONG               each of two consumers takes whole tiles; otherwise all share each tile
// PIECES                  if over 1, a cluster adds up that many pieces of K; otherwise reduce.cu adds up any pieces
// ONE_WAVE                the grid has a block for each unit; otherwise blocks persist, and take units in turn
// PACKED_B                B holds the first step of all its rows, then the second, and so on
// PADS_A, PADS_B          spare warps pad that operand while the product runs; see Sections
// PRELOADS                see preload.cuh
// PREFETCHES              L2 is asked for data while the previous kernel ends; see Feed
// THREADS, RESIDENT       the block's size, and how many blocks must fit on an SM
// REGISTERS               what a consumer's thread may use
// PRODUCER_REGISTERS      if not 0, the producers' warpgroup keeps so many a thread, and lends consumers the rest
// STAGES_AT, STAGE_BYTES  where the ring starts in shared memory, and the size of a stage
#include "preload.cuh"
#include "wgmma_consumer.cuh"
#include "wgmma_producer.cuh"

#define MAPS(name) const __grid_constant__ TensorMap name, const __grid_constant__ TensorMap name##_edge
#define PAIR(name)                                                                                                     \
  MapPair { &name, &name##_edge }

#if GATED
#define B_MAPS(X) X(gate), X(up)
#else
#define B_MAPS(X) X(b)
#endif
#if PERIODIC
#define A_MAPS(X) X(a0), X(a1), X(a2), X(a3), X(a4), X(a5), X(a6), X(a7)
#else
#define A_MAPS(X) X(a)
#endif

// One thread does this. If lanes shared the barriers, each would take its turn behind a fence of its own.
INLINE void set_up_barriers(const Team &team) {
#pragma unroll
  for (Cursor at; at.stage < MAX_STAGES; at.stage++)
    barrier_init(at.full(), BLOCK_SCALES ? 2 + 32 : 2), barrier_init(at.empty(), CREW_WARPS * team.size);
  if (PREFETCHES) barrier_init(ended_barrier(), 1);
  if (PADS_INSIDE) *reinterpret_cast<int *>(shared + READY_AT) = 0;
  publish_barriers();
}

extern "C" __global__ void __launch_bounds__(THREADS, RESIDENT)
    gemm_wgmma(const Pipeline p, const Target t, const Schedule s,
#if PRELOADS
               const Preload preload,
#endif
#if PADS_A || PADS_B
               const Sections sections,
#endif
               B_MAPS(MAPS), A_MAPS(MAPS)) {
#if !PRELOADS
  const Preload preload = {};
#endif
#if !(PADS_A || PADS_B)
  const Sections sections = {};
#endif
  const Maps maps = {{B_MAPS(PAIR)}, {A_MAPS(PAIR)}};
  // The shuffle shows the compiler that a warp agrees on this, so descriptors stay in uniform registers.
  const int warp = __shfl_sync(~0u, threadIdx.x / 32, 0), lane = threadIdx.x % 32;
  if (warp == WARPS && elect_one()) prefetch_map(maps.a[0].whole), prefetch_map(maps.a[0].edge);
  if (warp == WARPS + 1 && elect_one()) prefetch_map(maps.b[0].whole);
  const Team team(s);
  if (warp == 0) {
    if (elect_one()) set_up_barriers(team);
  } else if (PRELOADS && warp < WARPS) {
    preload.run(threadIdx.x - 32, 32 * WARPS - 32);
  }
  __syncwarp();
  if (team.size == 1 || PADS_INSIDE) __syncthreads();
  if (team.size > 1) cluster_arrive_relaxed(), cluster_wait();
  if (GROUPED) wait_for_previous_kernel();

  if (warp >= WARPS) {
    if constexpr (PRODUCER_REGISTERS > 0) lower_registers<PRODUCER_REGISTERS>();
    if (warp == WARPS) {
      if (elect_one()) Producer<true>{s, t, p, team, {sections}}.run(maps);
    } else if (warp == WARPS + 1) {
      if (elect_one()) Producer<false>{s, t, p, team, {sections}}.run(maps);
    } else if constexpr (PADS_INSIDE) {
      pad_sections(sections, lane);
    } else if (BLOCK_SCALES && warp == WARPS + 2) {
      produce_scales(s, t, p, team, lane);
    }
    if constexpr (IN_CLUSTER) {
      __syncwarp();
      cluster_arrive_relaxed(), cluster_wait();
      cluster_arrive_relaxed(), cluster_wait();
    }
  } else {
    if (PREFETCHES && warp == 0 && elect_one()) wait_for_previous_kernel(), barrier_arrive(ended_barrier());
    __syncwarp();
    if constexpr (PRODUCER_REGISTERS > 0) raise_registers<REGISTERS>();
    Consumer(s, t, p, team, warp, lane).run();
  }
}
