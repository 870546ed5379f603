// Copies between tight and padded matrices, with aligned vectors on both sides. Sizes count 16-bit halves, whatever
// the element. VECTORS is how many a thread moves.
#include "divisor.cuh"
#include "unaligned.cuh"

constexpr int THREADS = 256;

struct Padding {
  u16 *padded;
  const u16 *tight;
  int rows, cols; // of the tight matrix
  int vectors;    // of the padded one
  Divisor across; // vectors in a padded row
};

// Pads two matrices with zeros: the first `first_blocks` blocks take one, and the rest the other.
extern "C" __global__ void __launch_bounds__(THREADS) gemm_pad(Padding first, Padding second, u32 first_blocks) {
  let_next_kernel_start();
  const bool is_first = blockIdx.x < first_blocks;
  const Padding p = is_first ? first : second;
  const int start = (blockIdx.x - (is_first ? 0 : first_blocks)) * THREADS * VECTORS + threadIdx.x;
  const u16 *end = p.tight + (long long)p.rows * p.cols;
  Fetch fetches[VECTORS];
#pragma unroll
  for (int i = 0; i < VECTORS; i++) {
    const int index = start + i * THREADS, row = p.across.divide(index), col = (index - row * p.across.value) * 8;
    fetches[i].start(p.tight + (long long)row * p.cols + col, row < p.rows ? p.cols - col : 0, end, l2_policy(true));
  }
#pragma unroll
  for (int i = 0; i < VECTORS; i++)
    if (start + i * THREADS < p.vectors) reinterpret_cast<uint4 *>(p.padded)[start + i * THREADS] = fetches[i].finish();
}

// Copies `rows` rows of `cols` out of rows of `ld`. A thread writes the aligned vectors of a row of `tight`; there are
// `across` places for them in each row, the first of which stands for the elements before the row's first boundary.
extern "C" __global__ void __launch_bounds__(THREADS)
    gemm_unpad(u16 *tight, const u16 *padded, int rows, int cols, int ld, Divisor across) {
  const u16 *end = padded + (long long)rows * ld;
  Fetch fetches[VECTORS];
  u16 *to[VECTORS];
#pragma unroll
  for (int i = 0; i < VECTORS; i++) {
    const int index = (blockIdx.x * VECTORS + i) * THREADS + threadIdx.x, row = across.divide(index);
    u16 *row_start = tight + (long long)row * cols;
    const int begin = (index - row * across.value) * 8 - misalignment(row_start), col = max(begin, 0);
    to[i] = row_start + col;
    fetches[i].start(padded + (long long)row * ld + col, row < rows ? min(begin + 8, cols) - col : 0, end,
                     l2_policy(true));
  }
#pragma unroll
  for (int i = 0; i < VECTORS; i++) {
    uint4 v = fetches[i].finish();
    if (fetches[i].count == 8) {
      *reinterpret_cast<uint4 *>(to[i]) = v;
      continue;
    }
#pragma unroll 1
    for (int j = 0; j < fetches[i].count; j++, v = shifted(v, v, 1)) to[i][j] = u16(v.x);
  }
}
