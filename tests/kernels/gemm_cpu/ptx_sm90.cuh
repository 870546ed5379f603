// kernels/gemm/ptx_sm90.cuh for the fake GPU, from the PTX manual's layouts. It has no clusters; all work is done at
// once.
#pragma once
#include "ptx.cuh"

struct alignas(64) TensorMap {
  u64 opaque[16];
};

// This is how the fake driver encodes a map.
struct MapFields {
  u64 base, dims[2], stride, box[2], swizzle, layers, layer_stride, unused[7];
};

struct Barrier {
  unsigned char arrivals, pending, parity;
  int bytes;
};

inline bool elect_one() { return __fake_gpu.lane == 0; }
template <int COUNT> void lower_registers() {}
template <int COUNT> void raise_registers() {}

static int arrived[16], rounds[16];

inline void signal_threads(int id, int threads) {
  if (++arrived[id] == threads) arrived[id] = 0, rounds[id]++;
}

inline void sync_threads(int id, int threads) {
  const int round = rounds[id];
  signal_threads(id, threads);
  while (rounds[id] == round) yield();
}

inline void cluster_arrive() { __trap(); }
inline void cluster_arrive_relaxed() { __trap(); }
inline void cluster_wait() { __trap(); }
inline float4 load_remote(u32) { return __trap(), float4{}; }
inline u32 in_block(u32 address, u32 rank) { return assert(rank == 0), address; }

inline Barrier &barrier_at(u32 address) { return *reinterpret_cast<Barrier *>(shared + address); }
inline void barrier_init(u32 at, u32 count) { barrier_at(at) = {(unsigned char)count, (unsigned char)count}; }
inline void barrier_update(u32 at, int arrivals, int bytes) {
  Barrier &b = barrier_at(at);
  b.pending -= arrivals, b.bytes += bytes;
  if (!b.pending && !b.bytes) b.pending = b.arrivals, b.parity ^= 1;
}
inline void barrier_expect(u32 at, u32 bytes) { barrier_update(at, 1, bytes); }
inline void barrier_arrive(u32 at) { barrier_update(at, 1, 0); }
inline void barrier_arrive_remote(u32 at) { barrier_update(at, 1, 0); }
inline void barrier_wait(u32 at, u32 parity) {
  while (barrier_at(at).parity == parity) yield();
}
inline bool barrier_test(u32 at, u32 parity) { return barrier_at(at).parity != parity; }
inline void publish_barriers() {}
inline void fence_async() {}
inline void fence_async_global() {}
inline void prefetch_map(const TensorMap *) {}

// The element at an address, where each row of `row_bytes` is swizzled.
inline INPUT &swizzled(u32 address, u32 row_bytes) {
  return *reinterpret_cast<INPUT *>(shared + (address ^ (address >> 3 & (row_bytes - 16))));
}

struct Corner {
  int x, y, z;
};

template <bool MULTICAST> void load_box(u32 to, const TensorMap *opaque, Corner at, u32 barrier, u16, u64) {
  const MapFields *map = reinterpret_cast<const MapFields *>(opaque);
  const u32 size = sizeof(INPUT), row_bytes = size * map->box[0];
  assert(!MULTICAST && at.x * size % 16 == 0 && row_bytes == 16u << map->swizzle && to % (8 * row_bytes) == 0);
  assert(u64(at.z) < map->layers);
  const u64 layer = map->base + at.z * map->layer_stride;
  for (u32 i = 0; i < map->box[0] * map->box[1]; i++) {
    const u64 col = at.x + int(i % map->box[0]), row = at.y + int(i / map->box[0]);
    const bool inside = col < map->dims[0] && row < map->dims[1];
    swizzled(to + size * i, row_bytes) = inside ? ((const INPUT *)(layer + row * map->stride))[col] : INPUT{};
  }
  barrier_update(barrier, 0, -int(row_bytes * map->box[1]));
}

inline void prefetch_box(const TensorMap *, Corner, u64) {}
inline void prefetch_bytes(const void *from, u32 bytes) { assert(u64(from) % 16 == 0 && bytes % 16 == 0); }
inline int read_word(u32 word) { return *reinterpret_cast<volatile int *>(shared + word); }
inline void raise_word(u32 word, int value) { atomicMax(reinterpret_cast<int *>(shared + word), value); }
inline void copy_float_async(u32 to, const float *from) { memcpy(shared + to, from, sizeof *from); }
inline void barrier_arrive_after_copies(u32 at) { barrier_update(at, 1, 0); }
inline void wait_for_all_copies() {}

inline void store_transposed_matrices(u32 row, u32 a, u32 b, u32 c, u32 d) {
  u64 rows[32];
  gather(row, rows);
  const u32 words[] = {a, b, c, d}, lane = __fake_gpu.lane;
  for (u32 i = 0; i < 8; i++)
    reinterpret_cast<u16 *>(&vector_at(shared + rows[i / 2 * 8 + lane % 4 * 2 + i % 2]))[lane / 4] =
        words[i / 2] >> i % 2 * 16;
}

template <class... Words> void store_matrices(u32 row, Words... words) {
  u64 rows[32];
  gather(row, rows);
  int i = 0;
  for (const u32 word : (const u32[]){words...})
    (&vector_at(shared + rows[8 * i++ + __fake_gpu.lane / 4]).x)[__fake_gpu.lane % 4] = word;
}

inline void wgmma_begin() {}
inline void wgmma_commit() { __syncwarp(); }
template <int PENDING> void wgmma_wait() {}

// Element (i, k) of the operand that a descriptor describes; i is a row of X, or a column of Y.
inline float operand(u64 descriptor, bool k_major, u32 i, u32 k) {
  const auto field = [&](int bit) { return u32(descriptor >> bit & 0x3fff) * 16; };
  const u32 row_bytes = 256 >> (descriptor >> 62), across = row_bytes / 2;
  const u32 offset = k_major ? i / 8 * field(32) + i % 8 * row_bytes + sizeof(INPUT) * k
                             : i / across * field(16) + k / 8 * field(32) + k % 8 * row_bytes + i % across * 2;
  return widen(swizzled(field(0) + offset, row_bytes));
}

inline void wgmma(float (&d)[TILE_Y / 2], u64 x, u64 y, u32 add) {
  const u32 row = threadIdx.x % 128 / 32 * 16 + __fake_gpu.lane / 4, col = __fake_gpu.lane % 4 * 2;
  for (u32 i = 0; i < TILE_Y / 2; i++) d[i] = add ? d[i] : 0;
  for (u32 k = 0; k < 32 / sizeof(INPUT); k++) {
    const float upper = operand(x, !X_MN_MAJOR, row, k), lower = operand(x, !X_MN_MAJOR, row + 8, k);
    for (u32 i = 0; i < TILE_Y / 4; i++) {
      const float other = operand(y, !Y_MN_MAJOR, i / 2 * 8 + col + i % 2, k);
      d[i / 2 * 4 + i % 2] += upper * other, d[i / 2 * 4 + 2 + i % 2] += lower * other;
    }
  }
}
