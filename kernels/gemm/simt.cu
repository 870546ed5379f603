// The fp32 GEMM: each thread keeps a tile of sums in registers, and the next piece of K is fetched during this one.
// Its macros are those of mma.cu, less STAGES.
#include "preload.cuh"
#include "schedule.cuh"
#include "store.cuh"

constexpr int THREADS = 32 * WARPS_M * WARPS_N;
constexpr int COLS = TILE_N / HALVES, WARP_ROWS = TILE_M / WARPS_M, WARP_COLS = COLS / WARPS_N;
// Lanes lie 4 down by 8 across, and hold 4x4 squares: so a warp covers 16x32, and repeats that.
constexpr int DOWN = WARP_ROWS / 16, ACROSS = WARP_COLS / 32;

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
      const float *at = from.at + i64(row) * from.ld + col;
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

using PieceA = Piece<TILE_M, !TRANS_A, ALIGNED_A>;
using PieceB = Piece<COLS, TRANS_B, ALIGNED_B>;
using Line = float4[ACROSS][HALVES];
using Sums = Line[4 * DOWN];
constexpr int STAGE_FLOATS = PieceA::FLOATS + HALVES * PieceB::FLOATS;

INLINE void add_scaled(Line &sums, float a, const Line &b) {
#pragma unroll
  for (int j = 0; j < ACROSS * HALVES; j++) {
    const float4 v = b[j / HALVES][j % HALVES];
    add(sums[j / HALVES][j % HALVES], {a * v.x, a * v.y, a * v.z, a * v.w});
  }
}

INLINE void multiply_stage(Sums &sums, const float *stage, int row, int col) {
#pragma unroll
  for (int k = 0; k < TILE_K; k++) {
    Line b;
#pragma unroll
    for (int j = 0; j < ACROSS * HALVES; j++) {
      const float *piece = stage + PieceA::FLOATS + j % HALVES * PieceB::FLOATS;
      b[j / HALVES][j % HALVES] = *reinterpret_cast<const float4 *>(piece + k * PieceB::LD + col + j / HALVES * 32);
    }
#pragma unroll
    for (int i = 0; i < DOWN; i++) {
      const float4 a = *reinterpret_cast<const float4 *>(stage + k * PieceA::LD + row + 16 * i);
      add_scaled(sums[4 * i], a.x, b), add_scaled(sums[4 * i + 1], a.y, b);
      add_scaled(sums[4 * i + 2], a.z, b), add_scaled(sums[4 * i + 3], a.w, b);
    }
  }
}

// The argument with no name is only there to match gemm_mma's.
extern "C" __global__ void __launch_bounds__(THREADS, 1)
    gemm_simt(const Preload preload, const Matrix all_a, const Matrix all_b, int, const Target t, const Schedule s,
              const Matrix all_up) {
  const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
  const int row = warp / WARPS_N * WARP_ROWS + lane / 8 * 4, col = warp % WARPS_N * WARP_COLS + lane % 8 * 4;
  preload.run(threadIdx.x, THREADS);
  wait_for_previous_kernel();
  Work work;
  if (!Walk<false>{s, t, int(blockIdx.x), 0, 0}.next(work)) return;
  const Matrix a = all_a.of(GROUPED ? 0 : work.batch), b = all_b.of(work.batch), up = all_up.of(work.batch);

  Sums sums = {};
  PieceA next_a;
  PieceB next_b, next_up;
  const auto fetch = [&](int step) {
    const int k = (work.k_begin + step) * TILE_K;
    next_a.fetch(a, work.row, k), next_b.fetch(b, work.col, k);
    if (GATED) next_up.fetch(up, work.col, k);
  };
  fetch(0);
#pragma unroll 1
  for (int step = 0; step < work.k_count; step++) {
    // With two stages one barrier a step is enough: whoever passes it knows that the other stage has been read.
    float *stage = reinterpret_cast<float *>(shared) + step % 2 * STAGE_FLOATS;
    next_a.store(stage), next_b.store(stage + PieceA::FLOATS);
    if (GATED) next_up.store(stage + PieceA::FLOATS + PieceB::FLOATS);
    __syncthreads();
    if (step + 1 < work.k_count) fetch(step + 1);
    multiply_stage(sums, stage, row, col);
  }
  let_next_kernel_start();

  const Window window = window_of(s, t, work);
#pragma unroll
  for (int index = 0; index < 4 * DOWN * ACROSS; index++) {
    const int i = index / ACROSS, j = index % ACROSS, down = row + i / 4 * 16 + i % 4, across = col + 32 * j;
    if (SPLIT && work.unit >= s.whole) {
      float *tile = partial_tile(s, work.unit - s.whole, 0);
#pragma unroll
      for (int half = 0; half < HALVES; half++)
        *reinterpret_cast<float4 *>(tile + SumLayout::in_squares(TILE_N).offset(down, half * COLS + across)) =
            sums[i][j][half];
    } else {
      finish_four(t, window.from(down, across), sums[i][j]);
    }
  }
}
