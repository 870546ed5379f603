// Adds an array to *total, with one atomic for each warp or each block.
// Parameters: block_size, loads, atomic_per.

__device__ unsigned long long warp_sum(unsigned long long value) {
  for (int distance = 16; distance > 0; distance /= 2) value += __shfl_xor_sync(~0U, value, distance);
  return value;
}

extern "C" __global__ void sum(unsigned long long *total, const unsigned *values, size_t n) {
  constexpr size_t per_block = block_size * loads;
  unsigned long long mine = 0;
  for (size_t first = blockIdx.x * per_block + threadIdx.x; first < n; first += gridDim.x * per_block) {
    unsigned loaded[loads];
#pragma unroll
    for (int i = 0; i < loads; i++) loaded[i] = first + i * block_size < n ? values[first + i * block_size] : 0;
#pragma unroll
    for (int i = 0; i < loads; i++) mine += loaded[i];
  }
  mine = warp_sum(mine);

#ifdef atomic_per_is_block
  __shared__ unsigned long long of_warp[block_size / 32];
  if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = mine;
  __syncthreads();
  if (threadIdx.x >= 32) return;
  mine = warp_sum(threadIdx.x < block_size / 32 ? of_warp[threadIdx.x] : 0);
#endif
  if (threadIdx.x % 32 == 0) atomicAdd(total, mine);
}
