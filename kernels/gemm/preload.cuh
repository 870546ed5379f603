// The start of K, which the whole grid asks L2 for as it starts. A block takes about half a microsecond to work out its
// first loads, and memory would be idle for that long. scripts/gemm/preload.lua fills these structs.
#pragma once

#include "divisor.cuh"
#include "ptx.cuh"

// The first bytes of some rows of an operand, counted in the 64 bytes that L2 fetches at a time.
struct Patch {
  const u8 *first;
  int pitch, items;
  Divisor across;

  INLINE void prefetch(int thread, int threads) const {
#pragma unroll 1
    for (int item = thread; item < items; item += threads) {
      const int row = across.divide(item);
      prefetch_line(first + i64(row) * pitch + (item - row * across.value) * 64);
    }
  }
};

struct Preload {
  Patch a, b;

  // So many threads of each block call this. A and B are dealt out from opposite ends of the grid.
  INLINE void run(int thread, int threads) const {
    const int own = blockIdx.x * threads + thread, all = gridDim.x * threads;
    b.prefetch(own, all), a.prefetch(all - 1 - own, all);
  }
};
