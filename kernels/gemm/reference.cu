// The product that candidates are checked against. It shares no code with them, and uses no tensor cores.

#if IS_F32
using Element = float;
using Sum = double;
#elif IS_BF16
#include <cuda_bf16.h>
using Element = __nv_bfloat16;
using Sum = float;
#else
#include <cuda_fp16.h>
using Element = __half;
using Sum = float;
#endif

constexpr int SIDE = 16, EACH = 4, TILE = SIDE * EACH;

// Blocks of SIDE x SIDE threads, one for each TILE x TILE square of C. B's element (i, j) is b[i * b_down + j *
// b_across].
extern "C" __global__ void gemm_reference(Element *c, const Element *a, const Element *b, long long m, long long n,
                                          long long k, long long b_down, long long b_across) {
  __shared__ Sum a_tile[TILE][SIDE], b_tile[SIDE][TILE];
  const int x = threadIdx.x, y = threadIdx.y;
  const long long squares_across = (n + TILE - 1) / TILE;
  const long long row = blockIdx.x / squares_across * TILE + y, col = blockIdx.x % squares_across * TILE + x;
  Sum sums[EACH][EACH] = {};
  for (long long first = 0; first < k; first += SIDE) {
    for (int i = 0; i < EACH; i++) {
      const long long r = row + i * SIDE, q = col + i * SIDE;
      a_tile[y + i * SIDE][x] = r < m && first + x < k ? Sum(a[r * k + first + x]) : 0;
      b_tile[y][x + i * SIDE] = q < n && first + y < k ? Sum(b[(first + y) * b_down + q * b_across]) : 0;
    }
    __syncthreads();
    for (int step = 0; step < SIDE; step++)
      for (int i = 0; i < EACH; i++)
        for (int j = 0; j < EACH; j++) sums[i][j] += a_tile[y + i * SIDE][step] * b_tile[step][x + j * SIDE];
    __syncthreads();
  }
  for (int i = 0; i < EACH; i++)
    for (int j = 0; j < EACH; j++)
      if (row + i * SIDE < m && col + j * SIDE < n) c[(row + i * SIDE) * n + col + j * SIDE] = Element(sums[i][j]);
}
