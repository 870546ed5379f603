// What the worker's own kernels share. It goes in front of service.cu, compare.cu and scales.cu, which are compiled
// apart. Each kernel takes a table of segments, and gives every segment the same number of blocks.
typedef uint64_t u64;
typedef uint32_t u32;
typedef tt_segment Segment;
typedef tt_finding Finding;

struct Share {
  u32 segment;
  u64 first, step;
};

__device__ Share share_of(u32 blocks) {
  return {blockIdx.x / blocks, (u64)(blockIdx.x % blocks) * blockDim.x + threadIdx.x, (u64)blocks * blockDim.x};
}

__device__ u64 load(u64 data, u64 i, u32 size) {
  if (size == 2) return ((const unsigned short *)data)[i];
  if (size == 4) return ((const u32 *)data)[i];
  return size == 8 ? ((const u64 *)data)[i] : ((const unsigned char *)data)[i];
}

__device__ void store(u64 data, u64 i, u32 size, u64 bits) {
  if (size == 1) ((unsigned char *)data)[i] = (unsigned char)bits;
  if (size == 2) ((unsigned short *)data)[i] = (unsigned short)bits;
  if (size == 4) ((u32 *)data)[i] = (u32)bits;
  if (size == 8) ((u64 *)data)[i] = bits;
}

// The least magnitude that is not a finite number, in a float of at most 32 bits.
__device__ u32 first_special(tt_encoding e) {
  return (1U << (8 * e.size - 1)) - (e.kind == TT_KIND_FINITE_FLOAT ? 1 : 1U << e.fraction);
}

// A narrow float's fields, moved to a float's places, read too small by this factor. That holds for subnormals too.
__device__ float widening(tt_encoding e) { return __uint_as_float((255 - (1U << (e.exponent - 1))) << 23); }

__device__ double value_of(u64 bits, tt_encoding e) {
  const u32 unused = 64 - 8 * e.size;
  if (e.kind == TT_KIND_UNSIGNED) return (double)bits;
  if (e.kind == TT_KIND_SIGNED) return (double)((long long)(bits << unused) >> unused);
  if (e.size == 8) return __longlong_as_double((long long)bits);
  const u32 sign = (u32)bits << (unused - 32) & 0x80000000, magnitude = (u32)bits & ((1U << (8 * e.size - 1)) - 1);
  const u32 moved = sign | magnitude << (23 - e.fraction);
  return magnitude < first_special(e) ? __uint_as_float(moved) * widening(e) : __uint_as_float(moved | 0x7f800000);
}

__device__ double element(u64 data, u64 i, tt_encoding e) { return value_of(load(data, i, e.size), e); }
__device__ bool is_finite(double value) { return value - value == 0; }

// A scale is stored as the exponent and the first five fraction bits of a double, so stored scales sort as integers.
__device__ uint16_t pack_scale(double scale) { return (uint16_t)((u64)__double_as_longlong(scale) >> 47); }
__device__ double unpack_scale(uint16_t scale) { return __longlong_as_double((long long)scale << 47); }

// The last tile also takes the elements that are left over.
__device__ u64 tile_count(const Segment &s) { return s.count < TT_TILE ? 1 : s.count / TT_TILE; }

__device__ u64 mix(u64 word, u64 place) {
  u64 mixed = (word + place * 0x9e3779b97f4a7c15ULL) * 0xbf58476d1ce4e5b9ULL;
  return mixed ^ mixed >> 29;
}
