// Adds up the PIECES of each split tile, in a fixed order, and writes them to C.
#include "schedule.cuh"
#include "store.cuh"

constexpr int THREADS = 128;

// The grid's x counts the blocks of the teams that were split, and its y their tiles' elements, four to a thread.
// Asking for only one block an SM lets the compiler give every piece its own registers, so all the loads overlap.
extern "C" __global__ void __launch_bounds__(THREADS, 1) gemm_reduce(const Schedule s, const Target t) {
  let_next_kernel_start();
  const int log_size = s.log_team_m + s.log_team_n;
  const int team = blockIdx.x >> log_size, rank = blockIdx.x & ((1 << log_size) - 1);
  const int index = (blockIdx.y * THREADS + threadIdx.x) * 4, square = index / 64, across = s.tile_cols / 8;
  const int row = square / across * 8 + index / 8 % 8, col = square % across * 8 + index % 8;
  const SumLayout layout = SumLayout::in_squares(s.tile_cols * HALVES);
  const Window to = window_of(s, t, locate(s, t, s.whole + team, rank)).from(row, col);
  const float *from = partial_tile(s, team, rank) + layout.offset(row, col);
  const u32 stride = partial_tile(s, s.tail.value, 0) - s.partials;
  // The compiler would move the wait ahead of the work above, so the test needs all of it. The last two never hold.
  if (row >= s.tile_rows || to.rows <= 0 || to.cols <= 0 || !stride || from == static_cast<void *>(to.at)) return;
  wait_for_previous_kernel();

  float4 totals[HALVES] = {};
#pragma unroll
  for (int half = 0; half < HALVES; half++, from += layout.offset(0, s.tile_cols)) {
    float4 parts[PIECES];
#pragma unroll
    for (u32 i = 0; i < PIECES; i++) parts[i] = __ldcs(reinterpret_cast<const float4 *>(from + u64(i) * stride));
#pragma unroll
    for (const float4 &part : parts) add(totals[half], part);
  }
  finish_four(t, to, totals);
}
