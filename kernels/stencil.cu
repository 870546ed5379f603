// A square stencil over a row-major grid, with zeros beyond its edges.
// Parameters: block_x, block_y, rows_per_thread; and the problem's radius.

constexpr int side = 2 * radius + 1;
// All threads read the same weight at once, which is what constant memory is fast at.
__constant__ float weights[side * side];

extern "C" __global__ void stencil(float *dst, const float *src, int rows, int cols) {
  const int x = blockIdx.x * block_x + threadIdx.x;
  const int top = (blockIdx.y * block_y + threadIdx.y) * rows_per_thread;
  if (x >= cols) return;

  // Each value is loaded once, and added to all of this thread's rows that it reaches.
  float sums[rows_per_thread] = {};
#pragma unroll
  for (int i = 0; i < rows_per_thread + side - 1; i++) {
#pragma unroll
    for (int j = 0; j < side; j++) {
      const int row = top + i - radius, col = x + j - radius;
      const float value = row >= 0 && row < rows && col >= 0 && col < cols ? src[size_t(row) * cols + col] : 0.0F;
#pragma unroll
      for (int k = 0; k < rows_per_thread; k++)
        if (i >= k && i - k < side) sums[k] += weights[(i - k) * side + j] * value;
    }
  }
#pragma unroll
  for (int k = 0; k < rows_per_thread; k++)
    if (top + k < rows) dst[size_t(top + k) * cols + x] = sums[k];
}
