// The portable tensor-core GEMM, for sm_80 and later: cp.async fills a ring of stages, and mma.sync multiplies them.
//
// TILE_M, TILE_N, TILE_K  a block's tile
// WARPS_M, WARPS_N        how its warps divide it
// STAGES                  the length of the ring
// SHARED_PAD              elements after each row in shared memory; with 0, rows are swizzled instead
// TRANS_B                 B is stored N x K
// ALIGNED_A, ALIGNED_B    the operand's rows start on 16-byte boundaries; others are shifted in registers
// ALIGNED_C               see store.cuh
// SPLIT                   some tiles are split along K, for reduce.cu to add up
// ONE_WAVE                see locate_in_grid
#include "ptx_sm80.cuh"
#include "store.cuh"

constexpr int THREADS = 32 * WARPS_M * WARPS_N;
constexpr int WARP_ROWS = TILE_M / WARPS_M, WARP_COLS = TILE_N / WARPS_N;

struct Matrix {
  const u16 *at;
  int rows, cols, ld;
};

// A ROWS x COLS piece of an operand in shared memory.
template <int ROWS, int COLS, bool ALIGNED> struct Piece {
  static constexpr int ACROSS = COLS / 8, PITCH = (COLS + SHARED_PAD) * 2, BYTES = ROWS * PITCH;
  static constexpr int STEPS = (ROWS * ACROSS + THREADS - 1) / THREADS, BATCH = ALIGNED || STEPS == 1 ? 1 : 2;

  // Eight rows' vectors of one column must fall in different banks.
  static INLINE int offset(u32 row, u32 vector) {
    const u32 twist = SHARED_PAD ? 0 : ACROSS >= 8 ? row % 8 : row / (8 / ACROSS) % ACROSS;
    return row * PITCH + (vector ^ twist) * 16;
  }

  // What lies outside the matrix reads as zero.
  static INLINE void load(char *to, const Matrix &from, int first_row, int first_col) {
    const u16 *end = from.at + (long long)(from.rows - 1) * from.ld + from.cols;
#pragma unroll
    for (int step = 0; step < STEPS; step += BATCH) {
      Fetch fetches[BATCH];
#pragma unroll
      for (int i = 0; i < BATCH; i++) {
        const u32 item = (step + i) * THREADS + threadIdx.x;
        if (ROWS * ACROSS % (BATCH * THREADS) && item >= ROWS * ACROSS) break;
        const int row = first_row + item / ACROSS, col = first_col + item % ACROSS * 8;
        const int count = row < from.rows ? min(max(from.cols - col, 0), 8) : 0;
        const u16 *at = from.at + (count ? (long long)row * from.ld + col : 0);
        if constexpr (ALIGNED)
          copy_async(to + offset(item / ACROSS, item % ACROSS), at, 2 * count);
        else
          fetches[i].start(at, count, end, l2_policy(false));
      }
#pragma unroll
      for (int i = 0; i < BATCH && !ALIGNED; i++) {
        const u32 item = (step + i) * THREADS + threadIdx.x;
        if (ROWS * ACROSS % (BATCH * THREADS) && item >= ROWS * ACROSS) break;
        *reinterpret_cast<uint4 *>(to + offset(item / ACROSS, item % ACROSS)) = fetches[i].finish();
      }
    }
  }
};

using PieceA = Piece<TILE_M, TILE_K, ALIGNED_A>;
using PieceB = Piece<TRANS_B ? TILE_N : TILE_K, TRANS_B ? TILE_K : TILE_N, ALIGNED_B>;
using Sums = float[WARP_ROWS / 16][WARP_COLS / 2];
constexpr int STAGE_BYTES = PieceA::BYTES + PieceB::BYTES;

INLINE void multiply_stage(Sums &sums, const char *stage, int row, int col, int lane) {
#pragma unroll
  for (int k = 0; k < TILE_K; k += 16) {
    u32 a[WARP_ROWS / 16][4];
#pragma unroll
    for (int i = 0; i < WARP_ROWS / 16; i++)
      load_matrices<false>(a[i], stage + PieceA::offset(row + 16 * i + lane % 16, k / 8 + lane / 16));
#pragma unroll
    for (int j = 0; j < WARP_COLS; j += 16) {
      u32 b[4]; // two halves of K for eight columns, then for the next eight
      const int at = TRANS_B ? PieceB::offset(col + j + lane / 16 * 8 + lane % 8, k / 8 + lane / 8 % 2)
                             : PieceB::offset(k + lane % 16, (col + j) / 8 + lane / 16);
      load_matrices<!TRANS_B>(b, stage + PieceA::BYTES + at);
#pragma unroll
      for (int i = 0; i < WARP_ROWS / 16; i++) {
        mma(sums[i] + j / 2, a[i], b[0], b[1]);
        mma(sums[i] + j / 2 + 4, a[i], b[2], b[3]);
      }
    }
  }
}

// Rounds a warp's sums and writes them, sixteen rows at a time, through two strips of its own.
INLINE void write_sums(const Sums &sums, const Window &to, int warp, int lane) {
  using Rows = Strip<WARP_COLS>;
#pragma unroll
  for (int i = 0; i < WARP_ROWS / 16; i++) {
    char *strips = shared + 2 * warp * Rows::BYTES;
#pragma unroll
    for (int j = 0; j < WARP_COLS / 4; j++) {
      u32 *row = reinterpret_cast<u32 *>(strips + (j % 2 * 8 + lane / 4) * Rows::PITCH);
      row[j / 2 * 4 + lane % 4] = pack(sums[i][2 * j], sums[i][2 * j + 1]);
    }
    __syncwarp();
#pragma unroll(ALIGNED_C ? 2 : 1)
    for (int h = 0; h < 2; h++) Rows{strips + h * Rows::BYTES}.write(to.from(16 * i + 8 * h, 0), lane);
    __syncwarp();
  }
}

extern "C" __global__ void __launch_bounds__(THREADS, 1) gemm_mma(const Schedule s, const Matrix a, const Matrix b) {
  const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
  const int row = warp / WARPS_N * WARP_ROWS, col = warp % WARPS_N * WARP_COLS;
  const Work work = ONE_WAVE ? locate_in_grid<SPLIT, false>(s) : locate(s, blockIdx.x, 0);
  if (SPLIT) let_next_kernel_start();
  wait_for_previous_kernel();

  // Loads run STAGES - 1 steps ahead. Every step commits one group of copies, even an empty one.
  Sums sums = {};
#pragma unroll 1
  for (int step = 1 - STAGES; step < work.k_count; step++) {
    if (step >= 0) {
      wait_for_copies<STAGES - 2>();
      __syncthreads();
    }
    if (const u32 ahead = step + STAGES - 1; int(ahead) < work.k_count) {
      char *stage = shared + ahead % STAGES * STAGE_BYTES;
      const int k = (work.k_begin + ahead) * TILE_K;
      PieceA::load(stage, a, work.row, k);
      PieceB::load(stage + PieceA::BYTES, b, TRANS_B ? work.col : k, TRANS_B ? k : work.col);
    }
    commit_copies();
    if (step >= 0) multiply_stage(sums, shared + u32(step) % STAGES * STAGE_BYTES, row, col, lane);
  }

  const Window window = window_of(s, work).from(row, col);
  if (SPLIT && work.unit >= s.whole) {
#pragma unroll
    for (int i = 0; i < WARP_ROWS / 16; i++)
      store_sums(partial_tile(s, work.unit, 0) + (row + 16 * i) * TILE_N + col, TILE_N, window.rows - 16 * i, sums[i],
                 lane);
  } else {
    __syncthreads();
    write_sums(sums, window, warp, lane);
  }
}
