// Kernels whose right time is known, or that any timer can be compared on.
extern "C" __global__ void spin(int *done, unsigned long long ns) {
  unsigned long long start, now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
  do asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  while (now - start < ns);
  *done = 1;
}

extern "C" __global__ void copy(float4 *dst, const float4 *src, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) dst[i] = src[i];
}
