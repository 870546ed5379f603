// The plain softmax cross-entropy that the tiled one is checked against: float logits, double sums, no shared code.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

// One warp a row. Writes the row's loss and, unless `gradient` is null, scale * (softmax - one-hot).
template <typename T>
__global__ void row_loss(float *losses, T *gradient, const float *logits, const long long *targets, unsigned cols,
                         float scale) {
  __shared__ float tops[32];
  __shared__ double sums[32];
  const size_t row = blockIdx.x;
  logits += row * cols;

  float top = logits[0];
  for (unsigned i = threadIdx.x; i < cols; i += 32) top = fmaxf(top, logits[i]);
  tops[threadIdx.x] = top;
  __syncthreads();
  for (float other : tops) top = fmaxf(top, other);

  double mine = 0, sum = 0;
  for (unsigned i = threadIdx.x; i < cols; i += 32) mine += expf(logits[i] - top);
  sums[threadIdx.x] = mine;
  __syncthreads();
  for (double other : sums) sum += other;

  if (threadIdx.x == 0) losses[row] = float(log(sum) + top - logits[targets[row]]);
  if (!gradient) return;
  for (unsigned i = threadIdx.x; i < cols; i += 32)
    gradient[row * cols + i] = T(scale * (expf(logits[i] - top) / float(sum) - float(i == targets[row])));
}

// One thread.
extern "C" __global__ void mean_of(float *mean, const float *values, unsigned count) {
  double sum = 0;
  for (unsigned i = 0; i < count; i++) sum += values[i];
  *mean = float(sum / count);
}

template <typename T> __global__ void convert(T *dst, const float *src, size_t count) {
  const size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
  if (i < count) dst[i] = T(src[i]);
}
