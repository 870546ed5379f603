// The fp32 GEMM: each thread keeps a tile of sums in registers, and the next piece of K is fetched during this one.
// Its macros are those of mma.cu, less STAGES.
#include "store.cuh"

constexpr int THREADS = 32 * WARPS_M * WARPS_N;
constexpr int WARP_ROWS = TILE_M / WARPS_M, WARP_COLS = TILE_N / WARPS_N;
// Lanes lie 4 down by 8 across, and hold 4x4 squares: so a warp covers 16x32, and repeats that.
constexpr int DOWN = WARP_ROWS / 16, ACROSS = WARP_COLS / 32;

struct Matrix {
  const float *at;
  int rows, cols, ld;
};

// TILE_K x WIDTH elements of an operand, on their way to shared memory, where each k is a row.
template <int WIDTH, bool K_MAJOR, bool ALIGNED> struct Piece {
  static constexpr int LD = WIDTH + SHARED_PAD, FLOATS = TILE_K * LD;
  static constexpr int VECTORS = WIDTH * TILE_K / 4, IN_ROW = (K_MAJOR ? TILE_K : WIDTH) / 4;
  static constexpr int STEPS = (VECTORS + THREADS - 1) / THREADS;

  float4 held[STEPS];

  INLINE void fetch(const Matrix &from, int first, int k) {
#pragma unroll
    for (int i = 0; i < STEPS; i++) {
      const u32 item = i * THREADS + threadIdx.x;
      if (VECTORS % THREADS && item >= VECTORS) break;
      const int row = (K_MAJOR ? first : k) + item / IN_ROW, col = (K_MAJOR ? k : first) + item % IN_ROW * 4;
      const int count = row < from.rows ? from.cols - col : 0;
      const float *at = from.at + (long long)row * from.ld + col;
      if constexpr (ALIGNED)
        held[i] = count > 0 ? *reinterpret_cast<const float4 *>(at) : float4{};
      else
        held[i] = {count > 0 ? at[0] : 0, count > 1 ? at[1] : 0, count > 2 ? at[2] : 0, count > 3 ? at[3] : 0};
    }
  }

  INLINE void store(float *to) const {
#pragma unroll
    for (int i = 0; i < STEPS; i++) {
      const u32 item = i * THREADS + threadIdx.x, row = item / IN_ROW, col = item % IN_ROW * 4;
      if (VECTORS % THREADS && item >= VECTORS) break;
      if constexpr (K_MAJOR) {
        float *at = to + col * LD + row;
        at[0] = held[i].x, at[LD] = held[i].y, at[2 * LD] = held[i].z, at[3 * LD] = held[i].w;
      } else {
        *reinterpret_cast<float4 *>(to + row * LD + col) = held[i];
      }
    }
  }
};

using PieceA = Piece<TILE_M, true, ALIGNED_A>;
using PieceB = Piece<TILE_N, TRANS_B, ALIGNED_B>;
using Sums = float4[4 * DOWN][ACROSS];
constexpr int STAGE_FLOATS = PieceA::FLOATS + PieceB::FLOATS;

INLINE void add_scaled(float4 (&sums)[ACROSS], float a, const float4 (&b)[ACROSS]) {
#pragma unroll
  for (int j = 0; j < ACROSS; j++)
    sums[j] = {sums[j].x + a * b[j].x, sums[j].y + a * b[j].y, sums[j].z + a * b[j].z, sums[j].w + a * b[j].w};
}

INLINE void multiply_stage(Sums &sums, const float *stage, int row, int col) {
#pragma unroll
  for (int k = 0; k < TILE_K; k++) {
    float4 b[ACROSS];
#pragma unroll
    for (int j = 0; j < ACROSS; j++)
      b[j] = *reinterpret_cast<const float4 *>(stage + PieceA::FLOATS + k * PieceB::LD + col + 32 * j);
#pragma unroll
    for (int i = 0; i < DOWN; i++) {
      const float4 a = *reinterpret_cast<const float4 *>(stage + k * PieceA::LD + row + 16 * i);
      add_scaled(sums[4 * i], a.x, b), add_scaled(sums[4 * i + 1], a.y, b);
      add_scaled(sums[4 * i + 2], a.z, b), add_scaled(sums[4 * i + 3], a.w, b);
    }
  }
}

extern "C" __global__ void __launch_bounds__(THREADS, 1) gemm_simt(const Schedule s, const Matrix a, const Matrix b) {
  const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
  const int row = warp / WARPS_N * WARP_ROWS + lane / 8 * 4, col = warp % WARPS_N * WARP_COLS + lane % 8 * 4;
  const Work work = ONE_WAVE ? locate_in_grid<SPLIT, false>(s) : locate(s, blockIdx.x, 0);
  if (SPLIT) let_next_kernel_start();
  wait_for_previous_kernel();

  Sums sums = {};
  PieceA next_a;
  PieceB next_b;
  next_a.fetch(a, work.row, work.k_begin * TILE_K), next_b.fetch(b, work.col, work.k_begin * TILE_K);
#pragma unroll 1
  for (int step = 0; step < work.k_count; step++) {
    // With two stages one barrier a step is enough: whoever passes it knows that the other stage has been read.
    float *stage = reinterpret_cast<float *>(shared) + step % 2 * STAGE_FLOATS;
    next_a.store(stage), next_b.store(stage + PieceA::FLOATS);
    __syncthreads();
    const int k = (work.k_begin + step + 1) * TILE_K;
    if (step + 1 < work.k_count) next_a.fetch(a, work.row, k), next_b.fetch(b, work.col, k);
    multiply_stage(sums, stage, row, col);
  }

  const Window window = SPLIT && work.unit >= s.whole ? Window{partial_tile(s, work.unit, 0), TILE_N, TILE_M, TILE_N}
                                                      : window_of(s, work);
#pragma unroll
  for (int i = 0; i < 4 * DOWN; i++) {
#pragma unroll
    for (int j = 0; j < ACROSS; j++) store_four(window.from(row + i / 4 * 16 + i % 4, col + 32 * j), sums[i][j]);
  }
}
