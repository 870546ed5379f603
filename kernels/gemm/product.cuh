// The descriptor of a product, which every family reads. scripts/gemm/descriptor.lua makes its macros and structs.
//
// INPUT, OUTPUT     the element types of A and B, and of C
// BATCHED           there are several products, whose matrices lie a stride apart
// GROUPED           runs of A's and C's rows each have a B of their own
// SCALES            none, tensor, row or block: what each scale of an 8-bit operand covers
// BIAS, RESIDUAL    these terms are added
// ACTIVATION        a function of epilogue.cuh
// GATED             B has a gate half and an up half, each as wide as C. So has every tile of B and of sums
// USER_EPILOGUE     a header of the user's has defined `epilogue`
// ALIGNED_C         rows of C start on 16-byte boundaries, and may be written in whole vectors
// ALIGNED_TERMS     rows of the bias, the scales and the residual are whole runs of four elements
#pragma once

#include "ptx.cuh"

using Input = INPUT;
using Output = OUTPUT;

enum class Scales { none, tensor, row, block };
constexpr Scales SCALING = Scales::SCALES;
constexpr int SCALE_BLOCK = 128, HALVES = GATED ? 2 : 1;

// An operand as it is stored.
template <class T> struct MatrixOf {
  const T *at;
  i64 stride;
  int rows, cols, ld;

  INLINE MatrixOf of(int batch) const { return {BATCHED || GROUPED ? at + batch * stride : at, 0, rows, cols, ld}; }
};
using Matrix = MatrixOf<Input>;

// C, and all that the epilogue reads.
struct Target {
  Output *c;
  const Output *bias, *residual;
  const float *a_scales, *b_scales, *extra;
  i64 stride, residual_stride;
  int m, n, ld, residual_ld;
};

// The part of C from some element on. `rows` and `cols` say how much of it exists, and may be negative.
struct Window {
  Output *at;
  int ld, rows, cols;
  int batch, row, col; // of the first element; with GROUPED, `batch` is the group
  int period;          // the window holds every period-th row of C

  INLINE Window from(int down, int across) const {
    return {at + i64(down) * ld + across, ld,           rows - down, cols - across, batch,
            row + down * period,          col + across, period};
  }
};

INLINE Window window_at(const Target &t, int batch, int row, int col, int rows, int period = 1) {
  Output *first = t.c + (BATCHED ? batch * t.stride : 0) + i64(row) * t.ld + col;
  return {first, t.ld * period, rows, t.n - col, batch, row, col, period};
}
