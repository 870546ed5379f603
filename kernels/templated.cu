// y = a * x + y, on Width adjacent elements a thread. Ordinary C++: it reads no macros.

template <typename T, int Width> struct alignas(sizeof(T) * Width) Pack { T items[Width]; };

// x and y must be aligned for a Pack.
template <typename T, int Width> __global__ void axpy(T *y, const T *x, T a, size_t n) {
  const size_t first = (size_t(blockIdx.x) * blockDim.x + threadIdx.x) * Width;
  if (first + Width > n) {
    for (size_t i = first; i < n; i++) y[i] += a * x[i];
    return;
  }
  const auto xs = *reinterpret_cast<const Pack<T, Width> *>(x + first);
  auto ys = *reinterpret_cast<const Pack<T, Width> *>(y + first);
#pragma unroll
  for (int i = 0; i < Width; i++) ys.items[i] += a * xs.items[i];
  *reinterpret_cast<Pack<T, Width> *>(y + first) = ys;
}
