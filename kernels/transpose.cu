// Transposes a row-major matrix through shared memory, so that reads and writes are both coalesced.
// Parameters: tile, block_y, padding.

extern "C" __global__ void transpose(float *dst, const float *src, int rows, int cols) {
  // Unpadded, a column of the tile lies in one bank, and a warp reads it one thread at a time.
  __shared__ float staged[tile][tile + padding];
  const int top = blockIdx.y * tile, left = blockIdx.x * tile, x = threadIdx.x;

#pragma unroll
  for (int step = 0; step < tile; step += block_y) {
    const int y = step + threadIdx.y;
    if (top + y < rows && left + x < cols) staged[y][x] = src[size_t(top + y) * cols + left + x];
  }
  __syncthreads();
#pragma unroll
  for (int step = 0; step < tile; step += block_y) {
    const int y = step + threadIdx.y;
    if (left + y < cols && top + x < rows) dst[size_t(left + y) * rows + top + x] = staged[x][y];
  }
}
