// Writing sums to C. With ALIGNED_C, rows of C start and end on 16-byte boundaries; without it they may lie anywhere.
#pragma once

#include "schedule.cuh"
#include "unaligned.cuh"

INLINE void add(float4 &total, float4 part) {
  total = {total.x + part.x, total.y + part.y, total.z + part.z, total.w + part.w};
}

// Writes four neighbours at the window's start, or as many as exist.
INLINE void store_four(const Window &to, float4 sums) {
  if (to.rows <= 0 || to.cols <= 0) return;
#if IS_F32
  const float4 vector = sums;
  const float values[4] = {sums.x, sums.y, sums.z, sums.w};
  using Vector = float4;
#else
  const u64 vector = u64(pack(sums.z, sums.w)) << 32 | pack(sums.x, sums.y);
  const u16 values[4] = {u16(vector), u16(vector >> 16), u16(vector >> 32), u16(vector >> 48)};
  using Vector = u64;
#endif
  if constexpr (ALIGNED_C) {
    *reinterpret_cast<Vector *>(to.at) = vector;
  } else {
#pragma unroll
    for (int i = 0; i < 4; i++)
      if (i < to.cols) to.at[i] = values[i];
  }
}

#if !IS_F32
// Tensor cores leave 16 rows in a warp: sums[4j + 2h + i] is at row lane / 4 + 8h, column 8j + 2 (lane % 4) + i.
// Writes those of the first `rows` rows, unrounded.
template <int COUNT> INLINE void store_sums(float *to, int ld, int rows, const float (&sums)[COUNT], int lane) {
#pragma unroll
  for (int h = 0; h < 2; h++) {
    const int row = lane / 4 + 8 * h;
    if (row >= rows) continue;
#pragma unroll
    for (int j = 0; j < COUNT / 4; j++)
      *reinterpret_cast<float2 *>(to + row * ld + 8 * j + lane % 4 * 2) = {sums[4 * j + 2 * h],
                                                                           sums[4 * j + 2 * h + 1]};
  }
}

// Eight rounded rows in shared memory, which one warp writes to C in whole, aligned vectors.
template <int COLS> struct Strip {
  static constexpr int VECTORS = COLS / 8;
  static constexpr int PITCH = COLS * 2 + 16; // an odd count of vectors, so that a column meets no bank twice
  static constexpr int BYTES = 8 * PITCH;
  static constexpr int STEPS = VECTORS / 4 + (VECTORS % 4 != 0), BATCH = ALIGNED_C ? 4 : 2;

  char *bytes;

  INLINE void write(Window to, int lane) const {
    to.rows = min(to.rows, 8), to.cols = min(to.cols, COLS);
#pragma unroll
    for (int step = 0; step < STEPS; step += BATCH) write_vectors(to, step, lane);
    if constexpr (!ALIGNED_C) write_ends(to, lane);
  }

  // The elements of a row before its first 16-byte boundary.
  static INLINE int head(const Window &to, int row) {
    return ALIGNED_C ? 0 : -(misalignment(to.at) + row * (to.ld & 7)) & 7;
  }

  INLINE void write_vectors(const Window &to, int first_step, int lane) const {
    uint4 values[BATCH];
#pragma unroll
    for (int i = 0; i < BATCH && first_step + i < STEPS; i++) {
      const u32 item = (first_step + i) * 32 + lane, row = item / VECTORS % 8;
      const uint4 *from = reinterpret_cast<const uint4 *>(bytes + row * PITCH) + item % VECTORS;
      values[i] = ALIGNED_C ? from[0] : shifted(from[0], from[1], head(to, row));
    }
#pragma unroll
    for (int i = 0; i < BATCH && first_step + i < STEPS; i++) {
      const u32 item = (first_step + i) * 32 + lane;
      const int row = item / VECTORS, col = head(to, row) + item % VECTORS * 8;
      if (row < to.rows && col + 8 <= to.cols) store_vector(to.at + u32(row * to.ld + col), values[i]);
    }
  }

  // Sixteen lanes a row: eight for what precedes its whole vectors, eight for what follows them.
  INLINE void write_ends(const Window &to, int lane) const {
#pragma unroll
    for (int step = 0; step < 4; step++) {
      const int row = 2 * step + lane / 16, before = head(to, row);
      const int col = lane % 8 + (lane & 8 ? before + (max(to.cols - before, 0) & ~7) : 0);
      if (row < to.rows && col < to.cols && (lane & 8 || col < before))
        to.at[u32(row * to.ld + col)] = reinterpret_cast<const u16 *>(bytes + row * PITCH)[col];
    }
  }
};
#endif
