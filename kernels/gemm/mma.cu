// The portable tensor-core GEMM, for sm_80 and later: cp.async fills a ring of stages, and mma.sync multiplies them.
//
// TILE_M, TILE_N, TILE_K  a block's tile
// WARPS_M, WARPS_N        how its warps divide it
// STAGES                  the length of the ring
// SHARED_PAD              elements after each row in shared memory; with 0, rows are swizzled instead
// TRANS_A, TRANS_B        A is stored K x M, and B is stored N x K
// ALIGNED_A, ALIGNED_B    the operand's rows start on 16-byte boundaries
#include "fragment.cuh"
#include "preload.cuh"
#include "ptx_sm80.cuh"
#include "schedule.cuh"

constexpr int THREADS = 32 * WARPS_M * WARPS_N;
// A warp has WARP_COLS columns of C, and so many of each half of B.
constexpr int COLS = TILE_N / HALVES, WARP_ROWS = TILE_M / WARPS_M, WARP_COLS = COLS / WARPS_N;

// SIZE elements of M or N by TILE_K elements of an operand, in shared memory. It lies there as it does in the operand.
// cp.async needs aligned vectors, so a row that is not ALIGNED starts up to 7 elements early, and takes one more.
template <int SIZE, bool K_MAJOR, bool ALIGNED> struct Piece {
  static constexpr int ROWS = K_MAJOR ? SIZE : TILE_K, ACROSS = (K_MAJOR ? TILE_K : SIZE) / 8;
  static constexpr int VECTORS = ACROSS + !ALIGNED, STEPS = (ROWS * VECTORS + THREADS - 1) / THREADS;
  static constexpr int PITCH = ALIGNED ? ACROSS * 16 + SHARED_PAD * 2 : VECTORS * 16, BYTES = ROWS * PITCH;

  const Matrix from;
  const int first; // of M or N

  // Eight rows' vectors of one column must fall in different banks.
  static INLINE int offset(u32 row, u32 vector) {
    const u32 twist = SHARED_PAD || !ALIGNED ? 0 : ACROSS >= 8 ? row % 8 : row / (8 / ACROSS) % ACROSS;
    return row * PITCH + (vector ^ twist) * 16;
  }

  // How many elements early a row of the operand starts. That is the same for rows that are eight apart.
  INLINE int early(int row) const { return ALIGNED ? 0 : misalignment(from.at) / 2 + u32(row) * from.ld & 7; }

  // Loads the four 8x8 matrices from element `at` of M or N and from `k` on. ALONG_K says where the second lies.
  template <bool ALONG_K> INLINE void load_fragment(u32 (&to)[4], const char *piece, int at, int k, int lane) const {
    const auto corner = [=](int matrix) {
      const int x = at + (ALONG_K ? matrix / 2 : matrix % 2) * 8, y = k + (ALONG_K ? matrix % 2 : matrix / 2) * 8;
      return K_MAJOR ? int2{x, y} : int2{y, x};
    };
    if constexpr (ALIGNED) {
      const int2 own = corner(lane / 8);
      load_matrices<!K_MAJOR>(to, piece + offset(own.x + lane % 8, own.y / 8));
    } else {
      // ldmatrix needs aligned rows too, so a lane reads its two elements of each matrix itself.
      const auto element = [&](int2 start, int i) {
        const int row = K_MAJOR ? lane / 4 : lane % 4 * 2 + i, col = K_MAJOR ? lane % 4 * 2 + i : lane / 4;
        const u16 *elements = reinterpret_cast<const u16 *>(piece + (start.x + row) * PITCH);
        return u32(elements[start.y + early((K_MAJOR ? first : 0) + row) + col]);
      };
#pragma unroll
      for (int i = 0; i < 4; i++) to[i] = __byte_perm(element(corner(i), 0), element(corner(i), 1), 0x5410);
    }
  }

  // What lies past the matrix reads as zero.
  INLINE void load(char *to, int k) const {
#pragma unroll
    for (int step = 0; step < STEPS; step++) {
      const u32 item = step * THREADS + threadIdx.x, down = item / VECTORS, vector = item % VECTORS;
      if (ROWS * VECTORS % THREADS && item >= ROWS * VECTORS) break;
      const int row = (K_MAJOR ? first : k) + down, col = (K_MAJOR ? k : first) + vector * 8 - early(row);
      const int count = row < from.rows ? clamp(from.cols - col, 0, 8) : 0;
      copy_async(to + offset(down, vector), from.at + (count ? i64(row) * from.ld + col : -early(0)), 2 * count);
    }
  }

  INLINE void prefetch(int k) const {
    constexpr int LINES = (ACROSS + 3) / 4; // L2 fetches 64 bytes at a time
#pragma unroll 1
    for (u32 item = threadIdx.x; item < ROWS * LINES; item += THREADS) {
      const int row = (K_MAJOR ? first : k) + item / LINES, col = (K_MAJOR ? k : first) + item % LINES * 32;
      if (row < from.rows && col < from.cols) prefetch_line(from.at + i64(row) * from.ld + col);
    }
  }
};

using PieceA = Piece<TILE_M, !TRANS_A, ALIGNED_A>;
using PieceB = Piece<COLS, TRANS_B, ALIGNED_B>;
using Part = Fragment<false, WARP_COLS / 2>;
using Sums = float[WARP_ROWS / 16][HALVES][WARP_COLS / 2];
constexpr int STAGE_BYTES = PieceA::BYTES + HALVES * PieceB::BYTES;

INLINE void multiply_stage(Sums &sums, const PieceA &of_a, const PieceB (&of_b)[2], const char *stage, int row, int col,
                           int lane) {
#pragma unroll
  for (int k = 0; k < TILE_K; k += 16) {
    u32 a[WARP_ROWS / 16][4];
#pragma unroll
    for (int i = 0; i < WARP_ROWS / 16; i++) of_a.load_fragment<false>(a[i], stage, row + 16 * i, k, lane);
#pragma unroll
    for (int index = 0; index < HALVES * WARP_COLS; index += 16) {
      const int half = index / WARP_COLS, j = index % WARP_COLS;
      u32 b[4]; // two halves of K for eight columns, then for the next eight
      of_b[half].load_fragment<true>(b, stage + PieceA::BYTES + half * PieceB::BYTES, col + j, k, lane);
#pragma unroll
      for (int i = 0; i < WARP_ROWS / 16; i++) {
        mma(sums[i][half] + j / 2, a[i], b[0], b[1]);
        mma(sums[i][half] + j / 2 + 4, a[i], b[2], b[3]);
      }
    }
  }
}

// Rounds sixteen rows of a warp's values, and writes them through two strips of its own.
INLINE void write_rows(const float *values, const Window &to, int warp, int lane) {
  using Rows = Strip<WARP_COLS>;
  char *strips = shared + 2 * warp * Rows::BYTES;
#pragma unroll
  for (int j = 0; j < WARP_COLS / 4; j++) {
    u32 *row = reinterpret_cast<u32 *>(strips + (j % 2 * 8 + lane / 4) * Rows::PITCH);
    row[j / 2 * 4 + lane % 4] = pack(values[2 * j], values[2 * j + 1]);
  }
  __syncwarp();
#pragma unroll(ALIGNED_C ? 2 : 1)
  for (int h = 0; h < 2; h++) Rows{strips + h * Rows::BYTES}.write(to.from(8 * h, 0), lane);
  __syncwarp();
}

// L2 is asked for the first `prefetch` steps while the previous kernel ends.
extern "C" __global__ void __launch_bounds__(THREADS, 1)
    gemm_mma(const Preload preload, const Matrix all_a, const Matrix all_b, int prefetch, const Target t,
             const Schedule s, const Matrix all_up) {
  const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
  const int row = warp / WARPS_N * WARP_ROWS, col = warp % WARPS_N * WARP_COLS;
  preload.run(threadIdx.x, THREADS);
  if (GROUPED) wait_for_previous_kernel();
  Work work;
  if (!Walk<false>{s, t, int(blockIdx.x), 0, 0}.next(work)) return;
  const PieceA a = {all_a.of(GROUPED ? 0 : work.batch), work.row};
  const PieceB b[2] = {{all_b.of(work.batch), work.col}, {all_up.of(work.batch), work.col}};
#pragma unroll 1
  for (int step = 0; step < min(prefetch, work.k_count); step++) {
    const int k = (work.k_begin + step) * TILE_K;
    a.prefetch(k), b[0].prefetch(k);
  }
  wait_for_previous_kernel();

  // Loads run STAGES - 1 steps ahead. Every step commits one group of copies, even an empty one.
  Sums sums = {};
#pragma unroll 1
  for (int step = 1 - STAGES; step < work.k_count; step++) {
    if (step == max(work.k_count - s.handover, 1) - STAGES) let_next_kernel_start();
    if (step >= 0) {
      wait_for_copies<STAGES - 2>();
      __syncthreads();
    }
    if (const u32 ahead = step + STAGES - 1; int(ahead) < work.k_count) {
      char *stage = shared + ahead % STAGES * STAGE_BYTES;
      const int k = (work.k_begin + ahead) * TILE_K;
      a.load(stage, k), b[0].load(stage + PieceA::BYTES, k);
      if (GATED) b[1].load(stage + PieceA::BYTES + PieceB::BYTES, k);
    }
    commit_copies();
    if (step >= 0 && row < work.rows)
      multiply_stage(sums, a, b, shared + u32(step) % STAGES * STAGE_BYTES, row, col, lane);
  }

  const Window window = window_of(s, t, work).from(row, col);
  const bool partial = SPLIT && work.unit >= s.whole;
  if (NARROW_OUTPUT && !partial) __syncthreads();
#pragma unroll
  for (int i = 0; i < WARP_ROWS / 16; i++) {
    const Window to = window.from(16 * i, 0);
    if (partial) {
      const SumLayout layout = SumLayout::in_squares(TILE_N);
      float *tile = partial_tile(s, work.unit - s.whole, 0);
#pragma unroll
      for (int half = 0; half < HALVES; half++)
        Part::store_sums(tile + layout.offset(row + 16 * i, half * COLS + col), layout, to.rows, sums[i][half], lane);
    } else if (to.rows > 0 && to.cols > 0) {
      Part::apply_epilogue(t, to, sums[i][0], sums[i][HALVES - 1], lane);
      if constexpr (NARROW_OUTPUT)
        write_rows(sums[i][0], to, warp, lane);
      else
        Part::store(to, sums[i][0], lane);
    }
  }
}
