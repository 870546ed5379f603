// How the Hopper GEMM's sums are added up across pieces of K, and how they reach C.
#pragma once

#include "wgmma_block.cuh"

// The window of a layer's sixteen rows of X that start at `x`.
INLINE Window layer_window(const Window &tile, int x) { return SWAPPED ? tile.from(0, x) : tile.from(x, 0); }

// Writes a warp's sums, whose rows of X start at `x`, to a tile whose rows are those of C.
INLINE void store_sums(float *tile, SumLayout layout, int rows, const Sums &sums, int x, int lane) {
#pragma unroll
  for (int i = 0; i < LAYERS; i++, x += LAYER_STRIDE) {
    float *to = tile + (SWAPPED ? layout.offset(0, x) : layout.offset(x, 0));
    Fragment<SWAPPED, TILE_Y / 2>::store_sums(to, layout, SWAPPED ? rows : rows - x, sums[i], lane);
  }
}

// A warp's finished rows on their way to C: one strip waits in shared memory, and the rest in registers.
struct Outbox {
  static constexpr int STRIPS = 2 * LAYERS, WORDS = COLS / 8;

  Strip<COLS> strip;
  u32 held[STRIPS - 1][WORDS];
  Window to;
  int left = 0;

  INLINE void stage(const u32 (&words)[WORDS], int lane) const {
    const u32 row = shared_address(strip.bytes) + lane % 8 * strip.PITCH + lane / 8 * 16;
#pragma unroll
    for (int j = 0; j + 4 <= WORDS; j += 4)
      store_matrices(row + 16 * j, words[j], words[j + 1], words[j + 2], words[j + 3]);
    if constexpr (WORDS % 4) store_matrices(row + 16 * (WORDS - 2), words[WORDS - 2], words[WORDS - 1]);
    __syncwarp();
  }

  INLINE void fill(const Sums &values, const Window &window, int lane) {
    u32 first[WORDS];
#pragma unroll
    for (int i = 0; i < STRIPS; i++) {
      const float *from = values[i / 2] + i % 2 * 2;
#pragma unroll
      for (int j = 0; j < WORDS; j++) (i ? held[i - 1] : first)[j] = pack(from[4 * j], from[4 * j + 1]);
      if (i == 0) stage(first, lane);
    }
    to = window, left = STRIPS;
  }

  INLINE void send_one(int lane) {
    pin(lane); // Otherwise its offsets are worked out ahead, and take registers from every tile.
    const int index = STRIPS - left--;
    strip.write(to.from(index / 2 * 64 + index % 2 * 8, 0), lane);
    __syncwarp();
#pragma unroll
    for (int i = 0; i < STRIPS - 1; i++)
      if (i == index) stage(held[i], lane);
  }
};

// With SWAPPED, a warp has 16 columns of C. It transposes squares of 16 rows, and then two lanes write each row.
INLINE void write_squares(const float *values, const Window &to, char *outbox, int lane) {
  const u32 row = shared_address(outbox) + (lane / 16 * 8 + lane % 8) * 32 + lane / 8 % 2 * 16;
  const Window own = to.from(lane / 2, lane % 2 * 8);
#pragma unroll
  for (int i = 0; i < TILE_M / 16; i++) {
    const float *v = values + 8 * i;
    const int at = i % 2 * SQUARE_BYTES;
    store_transposed_matrices(row + at, pack(v[0], v[1]), pack(v[2], v[3]), pack(v[4], v[5]), pack(v[6], v[7]));
    __syncwarp();
    const uint4 vector = reinterpret_cast<const uint4 *>(outbox + at)[lane];
    if (16 * i < own.rows && own.cols > 0) store_vector(own.from(16 * i, 0).at, vector);
  }
  __syncwarp();
}

// Every block leaves its sums in its own shared memory, over the stages, then adds up and writes its share of the rows.
// A thread keeps to four columns and takes every DOWN-th row, so its addresses need no work after the barrier.
INLINE void sum_in_cluster(const Target &t, const Team &team, const Window &to, const Sums &sums, int x, int lane) {
  constexpr int LD = TILE_N + (SWAPPED ? 4 : 8), ACROSS = COLS / 4, DOWN = PIECES * 32 * WARPS / ACROSS;
  constexpr int STEPS = (TILE_M + DOWN - 1) / DOWN;
  float *tile = reinterpret_cast<float *>(shared + STAGES_AT);
  sync_threads(CREW_BARRIER, 32 * WARPS);
  store_sums(tile, SumLayout::in_rows(LD), to.rows, sums, x, lane);
  cluster_arrive();
  const u32 place = team.piece * 32 * WARPS + threadIdx.x, row = place / ACROSS, col = place % ACROSS * 4;
  Window own = to.from(row, col);
  own.rows = row < DOWN ? min(own.rows, TILE_M - int(row)) : 0;
  int from[PIECES];
#pragma unroll
  for (int i = 0; i < PIECES; i++)
    from[i] = in_block(shared_address(tile + row * LD + col), i * team.size + team.rank), pin(from[i]);
  pin(own.at), pin(own.rows);
  cluster_wait();
  float4 totals[STEPS][HALVES] = {};
#pragma unroll
  for (int index = 0; index < STEPS * HALVES; index++) {
    const int down = index / HALVES * DOWN, offset = sizeof(float) * (down * LD + index % HALVES * COLS);
#pragma unroll
    for (int i = 0; i < PIECES; i++)
      add(totals[index / HALVES][index % HALVES], down < own.rows ? load_remote(from[i] + offset) : float4{});
  }
#pragma unroll
  for (int step = 0; step < STEPS; step++)
    if (step * DOWN < own.rows) finish_four(t, own.from(step * DOWN, 0), totals[step]);
  // No block may end while another still reads its sums.
  cluster_arrive_relaxed();
  cluster_wait();
}

// In stream-K, the worker that does a tile's last steps adds the sums of those that did the others. Each warp passes
// its registers to the same warp of that worker, and raises a flag, which lies behind all the tiles.
struct Relay {
  // The reader lowers a flag again, and no other use of the memory leaves these two NaNs, so flags need no setting up.
  static constexpr u64 RAISED = 0x7fa5c3e17f96d2b4;

  const Schedule &s;
  const int rank, warp, lane;

  INLINE float4 *sums_of(int worker) const {
    return reinterpret_cast<float4 *>(partial_tile(s, worker, rank)) + warp * (SUMS / 4 * 32) + lane;
  }
  INLINE u64 *flag_of(int worker) const {
    const int block = (worker << (s.log_team_m + s.log_team_n)) + rank;
    return reinterpret_cast<u64 *>(partial_tile(s, s.workers, 0)) + block * CREW_WARPS + warp;
  }

  INLINE void pass_on(const Sums &sums, int worker) const {
    float4 *to = sums_of(worker);
#pragma unroll
    for (int i = 0; i < SUMS / 4; i++) {
      const float *from = sums[i / (TILE_Y / 8)] + i % (TILE_Y / 8) * 4;
      __stcg(to + 32 * i, float4{from[0], from[1], from[2], from[3]});
    }
    __syncwarp();
    if (lane == 0) release_store(flag_of(worker), RAISED);
  }

  // Adds the sums of the tile's first `steps` steps, from the workers before this one.
  INLINE void collect(Sums &sums, int worker, int steps) const {
#pragma unroll 1
    for (; steps > 0; steps -= s.share + (worker < s.longer)) {
      const float4 *from = sums_of(--worker);
      while (acquire(flag_of(worker)) != RAISED) continue;
      __syncwarp();
      if (lane == 0) *flag_of(worker) = 0;
#pragma unroll
      for (int i = 0; i < SUMS / 4; i++) {
        const float4 part = __ldcg(from + 32 * i);
        float *to = sums[i / (TILE_Y / 8)] + i % (TILE_Y / 8) * 4;
        to[0] += part.x, to[1] += part.y, to[2] += part.z, to[3] += part.w;
      }
    }
  }
};
