// Copies between the caller's matrices and padded ones, with aligned vectors on both sides. VECTORS is how many a
// thread moves.
#include "padding.cuh"

constexpr int THREADS = 256;

// A product may read constant weights before the kernel in front of it has ended. So a kernel that writes them holds
// the next one back, and makes its writes visible before it ends.
INLINE void begin(bool constant) {
  if (!constant) let_next_kernel_start();
}

INLINE void end(bool constant) {
  if (constant) __threadfence();
}

// Pads two matrices with zeros: the first `first_blocks` blocks take one, and the rest the other. L2 is asked for the
// data while the previous kernel ends.
extern "C" __global__ void __launch_bounds__(THREADS)
    gemm_pad(const Padding first, const Padding second, u32 first_blocks, int constant) {
  const bool is_first = blockIdx.x < first_blocks;
  const Padding p = is_first ? first : second;
  const int start = (blockIdx.x - (is_first ? 0 : first_blocks)) * THREADS * VECTORS + threadIdx.x;
  const u8 *from[VECTORS];
  uint4 *to[VECTORS];
  int wanted[VECTORS];
  begin(constant);
#pragma unroll
  for (int i = 0; i < VECTORS; i++) {
    const int index = start + i * THREADS, line = p.across.divide(index), vector = index - line * p.across.value;
    const int batch = p.down.divide(line), row = line - batch * p.down.value;
    wanted[i] = index < p.vectors && row < p.rows ? p.row_bytes - 16 * vector : 0;
    from[i] = p.source(row, vector) + batch * p.stride, to[i] = p.place(batch, row, vector);
    if (wanted[i] > 0 && threadIdx.x % 4 == 0) prefetch_line(from[i]);
  }
  wait_for_previous_kernel();
  Fetch fetches[VECTORS];
#pragma unroll
  for (int i = 0; i < VECTORS; i++) fetches[i].start(from[i], wanted[i], p.end, l2_policy(true));
#pragma unroll
  for (int i = 0; i < VECTORS; i++)
    if (start + i * THREADS < p.vectors) *to[i] = fetches[i].finish();
  end(constant);
}

// Copies the sections that a product needs first, a row of a chunk to a warp, and sets the counters for the rest.
extern "C" __global__ void __launch_bounds__(THREADS) gemm_pad_head(const Sections s, int k_major) {
  const int thread = blockIdx.x * THREADS + threadIdx.x, warp = thread / 32, chunks = s.head * s.chunks.value;
  const Chunk chunk(s, warp / CHUNK_ROWS, k_major);
  begin(false);
  if (warp / CHUNK_ROWS < chunks && warp % CHUNK_ROWS == 0) chunk.prefetch(s, thread % 32);
  wait_for_previous_kernel();
  for (int i = thread; i <= s.count; i += gridDim.x * THREADS) s.counters[i] = i ? 0 : chunks;
  if (warp / CHUNK_ROWS < chunks) chunk.copy_row(s, warp % CHUNK_ROWS, thread % 32);
}

// Pads the transpose of a matrix, whose elements have `size` bytes. A block takes a square of 32 x 32 elements; the
// grid's x counts the squares of a padded matrix, and its y the batch.
extern "C" __global__ void __launch_bounds__(THREADS) gemm_flip(const Padding p, int size, int constant) {
  __shared__ u8 square[32][32 * 4 + 4];
  const int ld = p.across.value * 16, squares_across = (ld / size + 31) / 32;
  const int first_row = blockIdx.x / squares_across * 32, first_col = blockIdx.x % squares_across * 32;
  const int x = threadIdx.x % 32;
  const u8 *from = p.tight + blockIdx.y * p.stride + (first_row + x) * size;
  const int byte = (first_col + x) * size;
  begin(constant);
  wait_for_previous_kernel();
  for (int y = threadIdx.x / 32; y < 32; y += THREADS / 32) {
    const bool inside = first_col + y < p.rows && (first_row + x) * size < p.row_bytes;
    for (int i = 0; i < size; i++) square[x][y * size + i] = inside ? from[i64(first_col + y) * p.ld + i] : 0;
  }
  __syncthreads();
  for (int y = threadIdx.x / 32; y < 32; y += THREADS / 32)
    for (int i = 0; i < size && first_row + y < p.down.value && byte < ld; i++)
      reinterpret_cast<u8 *>(p.place(blockIdx.y, first_row + y, byte / 16))[byte % 16 + i] = square[y][x * size + i];
  end(constant);
}

struct Unpadding {
  u8 *tight;
  const u8 *padded, *end;
  i64 stride, padded_stride;
  int rows, row_bytes, ld, padded_ld;
  Divisor across;
};

// A thread writes aligned vectors of a row of `tight`. There are `across` places for them in each row, the first of
// which stands for the bytes before the row's first boundary. The grid's y counts the batch.
extern "C" __global__ void __launch_bounds__(THREADS) gemm_unpad(const Unpadding p) {
  Fetch fetches[VECTORS];
  u8 *to[VECTORS];
  begin(false);
  wait_for_previous_kernel();
#pragma unroll
  for (int i = 0; i < VECTORS; i++) {
    const int index = (blockIdx.x * VECTORS + i) * THREADS + threadIdx.x, row = p.across.divide(index);
    u8 *row_start = p.tight + blockIdx.y * p.stride + i64(row) * p.ld;
    const int first = (index - row * p.across.value) * 16 - misalignment(row_start), col = max(first, 0);
    to[i] = row_start + col;
    fetches[i].start(p.padded + blockIdx.y * p.padded_stride + i64(row) * p.padded_ld + col,
                     row < p.rows ? min(first + 16, p.row_bytes) - col : 0, p.end, l2_policy(true));
  }
#pragma unroll
  for (int i = 0; i < VECTORS; i++) {
    uint4 v = fetches[i].finish();
    if (fetches[i].count == 16) {
      *reinterpret_cast<uint4 *>(to[i]) = v;
      continue;
    }
#pragma unroll 1
    for (int j = 0; j < fetches[i].count; j += 2, v = shifted(v, v, 2)) *reinterpret_cast<u16 *>(to[i] + j) = u16(v.x);
  }
}
