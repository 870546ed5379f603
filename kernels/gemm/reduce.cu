// Adds up the pieces of split tiles, in a fixed order, and writes them to C.
#include "store.cuh"

// x: the blocks of the teams that were split; y: their tiles' elements, four to a thread.
extern "C" __global__ void __launch_bounds__(256) gemm_reduce(const Schedule s) {
  const int log_size = s.log_team_m + s.log_team_n;
  const int unit = s.whole + (blockIdx.x >> log_size), rank = blockIdx.x & ((1 << log_size) - 1);
  const int index = (blockIdx.y * blockDim.x + threadIdx.x) * 4, row = index / s.tile_cols;
  const Window to = window_of(s, locate(s, unit, rank)).from(row, index % s.tile_cols);
  const float4 *from = reinterpret_cast<const float4 *>(partial_tile(s, unit, rank) + index);
  const long long stride = (partial_tile(s, unit + s.tail.value, rank) - partial_tile(s, unit, rank)) / 4;
  wait_for_previous_kernel();
  if (row >= s.tile_rows || to.rows <= 0 || to.cols <= 0) return;

  constexpr int BATCH = 8; // loads in flight
  float4 total = {};
  for (int first = 0; first < s.split.value; first += BATCH) {
    float4 parts[BATCH] = {};
#pragma unroll
    for (int i = 0; i < BATCH; i++)
      if (first + i < s.split.value) parts[i] = __ldcs(from + (first + i) * stride);
#pragma unroll
    for (const float4 &part : parts) add(total, part);
  }
  store_four(to, total);
}
