// Copies a list of tensors of any sizes and alignments in one launch. Each is cut into chunks, and a block copies a
// chunk at a time. Parameters: block_size, vector_bytes, loads.

constexpr unsigned line_bytes = 128;
constexpr unsigned words = vector_bytes / 4;
constexpr unsigned pass_vectors = block_size * loads;

struct alignas(vector_bytes) Vector {
  unsigned word[words];
};

struct List {
  unsigned char *const *dst;
  const unsigned char *const *src;
  const size_t *bytes;
  const unsigned *first_chunk; // of each tensor; ascending, and an empty tensor has no chunks
  unsigned *owner;             // the tensor of each chunk, from list_owners; if null, each block searches for it
  unsigned tensors, chunks, chunk_bytes;
};

// Reads a vector from an address that is a multiple of Alignment, and for 1 is no multiple of 4. Touches only words
// that hold one of the vector's bytes.
template <unsigned Alignment> __device__ __forceinline__ Vector load(const unsigned char *src) {
  if constexpr (Alignment == vector_bytes) return *reinterpret_cast<const Vector *>(src);
  const unsigned skew = Alignment == 1 ? reinterpret_cast<size_t>(src) % 4 : 0;
  const unsigned *from = reinterpret_cast<const unsigned *>(src - skew);
  Vector vector;
#pragma unroll
  for (unsigned i = 0; i < words; i++) vector.word[i] = from[i];
  if constexpr (Alignment == 1) {
#pragma unroll
    for (unsigned i = 0; i < words; i++)
      vector.word[i] = __funnelshift_r(vector.word[i], i + 1 < words ? vector.word[i + 1] : from[words], 8 * skew);
  }
  return vector;
}

// All of a pass's loads are issued before its first store.
template <unsigned Alignment>
__device__ __forceinline__ void copy_vectors(Vector *dst, const unsigned char *src, unsigned count) {
#pragma unroll 1
  for (unsigned first = threadIdx.x; first < count; first += pass_vectors) {
    const unsigned char *from = src + size_t(first) * vector_bytes;
    Vector *to = dst + first;
    Vector held[loads] = {};
#pragma unroll
    for (unsigned i = 0; i < loads; i++)
      if (i * block_size < count - first) held[i] = load<Alignment>(from + i * block_size * vector_bytes);
#pragma unroll
    for (unsigned i = 0; i < loads; i++)
      if (i * block_size < count - first) to[i * block_size] = held[i];
  }
}

__device__ __forceinline__ void copy_bytes(unsigned char *dst, const unsigned char *src, unsigned count) {
#pragma unroll 1
  for (unsigned i = threadIdx.x; i < count; i += block_size) dst[i] = src[i];
}

// Chunks count from the destination's first whole cache line, so that stores fill lines whatever the alignments.
// Chunk 0 also takes the bytes before that line.
__device__ __forceinline__ void copy_chunk(unsigned char *dst, const unsigned char *src, size_t bytes, unsigned chunk,
                                           unsigned chunk_bytes) {
  const unsigned head = -reinterpret_cast<size_t>(dst) % line_bytes;
  if (chunk == 0) copy_bytes(dst, src, bytes < head ? bytes : head);
  const size_t start = head + size_t(chunk) * chunk_bytes;
  if (start >= bytes) return;
  dst += start;
  src += start;

  const unsigned size = bytes - start < chunk_bytes ? bytes - start : chunk_bytes;
  const unsigned count = size / vector_bytes, done = count * vector_bytes;
  Vector *vectors = reinterpret_cast<Vector *>(dst);
  if (reinterpret_cast<size_t>(src) % vector_bytes == 0)
    copy_vectors<vector_bytes>(vectors, src, count);
  else if (reinterpret_cast<size_t>(src) % 4 == 0)
    copy_vectors<4>(vectors, src, count);
  else
    copy_vectors<1>(vectors, src, count);
  copy_bytes(dst + done, src + done, size - done);
}

// The last tensor that starts at or before the chunk; the empty ones that start there too come before it.
__device__ __forceinline__ unsigned find_owner(const List &list, unsigned chunk) {
  unsigned low = 0, high = list.tensors;
  while (high - low > 1) {
    const unsigned middle = (low + high) / 2;
    (list.first_chunk[middle] <= chunk ? low : high) = middle;
  }
  return low;
}

extern "C" __global__ void list_owners(List list) {
  const unsigned chunk = blockIdx.x * blockDim.x + threadIdx.x;
  if (chunk < list.chunks) list.owner[chunk] = find_owner(list, chunk);
}

// Takes any grid. chunk_bytes must be a multiple of line_bytes.
extern "C" __global__ void __launch_bounds__(block_size) foreach_copy(List list) {
  for (unsigned chunk = blockIdx.x; chunk < list.chunks; chunk += gridDim.x) {
    const unsigned t = list.owner ? list.owner[chunk] : find_owner(list, chunk);
    copy_chunk(list.dst[t], list.src[t], list.bytes[t], chunk - list.first_chunk[t], list.chunk_bytes);
  }
}
