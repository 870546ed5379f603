// The warps that fill the Hopper GEMM's ring of stages.
#pragma once

#include "padding.cuh"
#include "wgmma_block.cuh"

// TMA takes far longer to fill a row with zeros than to load one, so a K-major operand has a second map, whose box
// ends with the operand. What a stage holds past the edge only reaches sums that are not written.
struct MapPair {
  const TensorMap *whole, *edge;
};

constexpr int CLASSES = PERIODIC ? 8 : 1;

struct Maps {
  MapPair b[HALVES], a[CLASSES];

  // It selects, because indexing would move the array to local memory.
  INLINE MapPair a_of(int row_class) const {
    MapPair pair = a[0];
#pragma unroll
    for (int i = 1; i < CLASSES; i++) {
      const MapPair other = a[i];
      pair = {row_class == i ? other.whole : pair.whole, row_class == i ? other.edge : pair.edge};
    }
    return pair;
  }
};

// The blocks of a team that need the same tile of an operand. Each loads a share, and sends it to them all.
struct Sharers {
  int log_count, rank;
  u16 mask;
};

// What this block loads of one operand for one tile. The tile has PARTS parts of SIZE elements of M or N. A share of a
// K-major operand is some of those; a share of any other is some of K, in slabs of SLAB_SIZE elements.
template <int SIZE, int PARTS, bool K_MAJOR, int SLAB_SIZE> struct Source {
  const TensorMap *maps[PARTS];
  Corner corner;
  int rows_a_step = 0; // of a packed operand, which holds all its rows' first step, then their second, and so on
  int extent;
  u32 offset, bytes; // where the share starts in a stage, and the size of all the shares

  // The tile starts at `first`, counted along M or N, K and the batch, and `left` elements of M or N exist from there.
  // With `exact`, the edge map fits the last share.
  INLINE Source(const MapPair *pairs, const Sharers &sharers, u32 place, Corner first, int left, bool exact) {
    const int share = (K_MAJOR ? SIZE : TILE_K) >> sharers.log_count, start = sharers.rank * share;
    left = clamp(left, 0, SIZE);
    if constexpr (K_MAJOR) {
      if (!exact) left = (left + share - 1) / share * share;
      corner = {first.y, first.x + start, first.z}, extent = left - start, offset = place + start * ROW_BYTES;
    } else {
      left = (left + SLAB_SIZE - 1) / SLAB_SIZE * SLAB_SIZE;
      corner = {first.x, first.y + start, first.z}, extent = left, offset = place + start * SLAB_SIZE * 2;
    }
    bytes = PARTS * left * ROW_BYTES;
#pragma unroll
    for (int i = 0; i < PARTS; i++) maps[i] = K_MAJOR && extent < share ? pairs[i].edge : pairs[i].whole;
  }

  INLINE void advance(int steps) {
    if (rows_a_step)
      corner.y += steps * rows_a_step;
    else
      (K_MAJOR ? corner.x : corner.y) += steps * TILE_K;
  }

  template <class Action> INLINE void each_box(Action action) const {
#pragma unroll
    for (int part = 0; part < PARTS; part++) {
#pragma unroll
      for (int i = 0; i < SIZE; i += K_MAJOR ? SIZE : SLAB_SIZE)
        if (i < extent) action(maps[part], Corner{corner.x + i, corner.y, corner.z}, (part * SIZE + i) * ROW_BYTES);
    }
  }

  // Once the previous kernel has ended, a prefetch would only hold up the loads behind it.
  INLINE void prefetch(int steps, u64 policy) const {
#pragma unroll 1
    for (Source ahead = *this; steps > 0 && !previous_kernel_ended(); steps--, ahead.advance(1))
      ahead.each_box([&](const TensorMap *map, Corner at, u32) { prefetch_box(map, at, policy); });
  }
};

INLINE auto source_of_a(const Schedule &s, const Target &, const Pipeline &p, const Maps &maps, const Sharers &sharers,
                        const Work &work) {
  const MapPair pair = maps.a_of(class_of(s, work));
  const Corner first = {work.row >> (PERIODIC ? s.log_period : 0), 0, work.batch * p.a.batched};
  return Source < TILE_M, 1, !TRANS_A,
         SWAPPED ? SLAB : 64 > (&pair, sharers, SWAPPED ? X_BYTES : 0, first, work.rows, !GROUPED);
}

INLINE auto source_of_b(const Schedule &s, const Target &t, const Pipeline &p, const Maps &maps, const Sharers &sharers,
                        const Work &work) {
  const Corner first = {work.col, -early_elements(s, p, work), work.batch * p.b.batched};
  Source<COLS, HALVES, TRANS_B, SWAPPED ? 64 : SLAB> b(maps.b, sharers, SWAPPED ? 0 : X_BYTES, first, t.n - work.col,
                                                       true);
  if (PACKED_B) b.rows_a_step = t.n;
  return b;
}

constexpr bool PADS_INSIDE = PADS_A || PADS_B, PADS_K_MAJOR = PADS_A ? !TRANS_A : TRANS_B;

// A warp's part in padding all the sections. Warps take chunks as they come, so no block waits for one yet to start.
// Between chunks it tells the block how many sections are ready, which spares the producer a trip to L2 for each.
INLINE void pad_sections(const Sections &s, int lane) {
  const int total = s.count * s.chunks.value;
  wait_for_previous_kernel();
#pragma unroll 1
  for (int ready = s.head, index = 0; ready < s.count || index < total;) {
    if (lane == 0 && index < total) index = atomicAdd(s.counters, 1u);
    const bool done = ready + lane < s.count && acquire(s.counters + 1 + ready + lane) == u32(s.chunks.value);
    ready += __ffs(~__ballot_sync(~0u, done) | 1u << 31) - 1;
    index = __shfl_sync(~0u, index, 0);
    const Chunk chunk(s, index, PADS_K_MAJOR);
    if (index < total) chunk.prefetch(s, lane);
    if (lane == 0) fence_async_global(), raise_word(shared_address(shared) + READY_AT, ready);
#pragma unroll 1
    for (int row = 0; row < CHUNK_ROWS && index < total; row++) chunk.copy_row(s, row, lane);
    __syncwarp();
    if (lane == 0 && index < total) release_add(s.counters + 1 + chunk.section, 1);
  }
}

// Waits for the sections of a padded operand that a step needs. They are waited for in order, so each only once.
struct SectionWaiter {
  const Sections &sections;
  int ready = sections.head;

  INLINE void wait(const Work &work, int step) {
    const int last = PADS_A ? work.row + TILE_M - 1 : work.col + TILE_N - 1;
    const int depth = min(sections.steps.divide(step), sections.along_k.value - 1);
    const int needed = min(sections.width.divide(last) * sections.along_k.value + depth, sections.count - 1);
    if (ready > needed) return;
    ready = max(ready, read_word(shared_address(shared) + READY_AT));
    if (ready > needed) return;
#pragma unroll 1
    while (ready <= needed) ready += acquire(sections.counters + 1 + ready) == u32(sections.chunks.value);
    fence_async_global();
  }
};

INLINE void prefetch_share(const Feed &feed) {
  const u32 start = blockIdx.x * feed.share;
  if (start < feed.bytes && !previous_kernel_ended())
    prefetch_bytes(static_cast<const u8 *>(feed.first) + start, min(feed.share, feed.bytes - start));
}

// A and B each have a thread that loads them, because one thread cannot keep up with the steps of a small tile.
template <bool IS_A> struct Producer {
  const Schedule &s;
  const Target &t;
  const Pipeline &p;
  const Team &team;
  SectionWaiter waiter;
  const Feed &feed = IS_A ? p.a : p.b;
  const Sharers sharers = {IS_A ? s.log_team_n : s.log_team_m, IS_A ? team.rank_n : team.rank_m,
                           u16(feed.sharers << (team.first_rank + (IS_A ? team.rank_m : team.rank - team.rank_m)))};
  const u64 policy = l2_policy(feed.streamed);
  Cursor at;
  bool must_wait = IS_A || !feed.constant;

  template <bool MULTICAST, class Operand> INLINE void load(Operand &source, const Work &work, int step, int end) {
#pragma unroll 1
    for (; step < end; step++, source.advance(1), at.advance(p.stages)) {
      const u32 to = shared_address(shared) + at.offset() + source.offset;
      if constexpr (IS_A ? PADS_A : PADS_B) waiter.wait(work, work.k_begin + step);
      barrier_wait(at.empty(), at.parity ^ 1);
      barrier_expect(at.full(), source.bytes);
      // This comes as late as it can, so that the work above is done while the previous kernel ends.
      if (must_wait) wait_for_previous_kernel();
      must_wait = false;
      source.each_box([&](const TensorMap *map, Corner corner, u32 place) {
        load_box<MULTICAST>(to + place, map, corner, at.full(), sharers.mask, policy);
      });
    }
  }

  // A unit's steps have one pause. In it, A's thread lets the next kernel start if the block is about to end; B's
  // thread prefetches if it has just filled the ring with constant weights.
  template <class Operand> INLINE void load_unit(Operand source, const Work &work, bool first, bool last) {
    const bool early = !IS_A && first && feed.constant;
    const int pause = clamp(IS_A ? work.k_count - s.handover : p.stages, 1, work.k_count);
    source.advance(work.k_begin);
    if (PREFETCHES && first) prefetch_share(feed);
    if (PREFETCHES && first && !early) source.prefetch(min(feed.prefetch, work.k_count), policy);
    if ((IS_A ? PADS_A : PADS_B) && first) wait_for_previous_kernel();
#pragma unroll 1
    for (int part = 0; part < 2; part++) {
      const int begin = part ? pause : 0, end = part ? work.k_count : pause;
      sharers.log_count ? load<true>(source, work, begin, end) : load<false>(source, work, begin, end);
      if (IS_A && last) let_next_kernel_start();
      if (PREFETCHES && early) source.prefetch(min(feed.prefetch, work.k_count - end), policy);
    }
  }

  INLINE void run(const Maps &maps) {
    Units walk = team.walk(s, t);
    Work work;
#pragma unroll 1
    for (bool first = true; walk.next(work); first = false) {
      if constexpr (IS_A)
        load_unit(source_of_a(s, t, p, maps, sharers, work), work, first, walk.near_end());
      else
        load_unit(source_of_b(s, t, p, maps, sharers, work), work, first, false);
    }
    if (!IS_A) return;
    let_next_kernel_start();
    // The team's consumers signal this block's barriers, so it must outlive their last signals.
#pragma unroll 1
    for (int i = 0; i < p.stages && team.size > 1; i++, at.advance(p.stages)) barrier_wait(at.empty(), at.parity ^ 1);
  }
};

// A whole warp runs this beside the producers. A's scales are stored steps x M, and B's are stored blocks of N x steps.
INLINE void produce_scales(const Schedule &s, const Target &t, const Pipeline &p, const Team &team, int lane) {
  const int blocks = (HALVES * t.n + SCALE_BLOCK - 1) / SCALE_BLOCK, own = lane * SCALE_COLS;
  Units walk = team.walk(s, t);
  Cursor at;
  wait_for_previous_kernel();
#pragma unroll 1
  for (Work work; walk.next(work);) {
    const int col = own / COLS * t.n + min(work.col + own % COLS, t.n - 1);
    const float *of_b = t.b_scales + (work.batch * blocks + col / SCALE_BLOCK) * s.steps.value;
#pragma unroll 1
    for (int i = 0; i < work.k_count; i++, at.advance(p.stages)) {
      const u32 to = shared_address(shared) + at.scales_offset(p.stages) + 4 * lane;
      const float *of_a = t.a_scales + i64(work.k_begin + i) * t.m + work.row + lane;
      barrier_wait(at.empty(), at.parity ^ 1);
#pragma unroll
      for (int row = 0; row < TILE_M; row += 32)
        if (row + lane < min(work.rows, TILE_M)) copy_float_async(to + 4 * row, of_a + row);
      if (lane < B_SCALES) copy_float_async(to + 4 * TILE_M, of_b + (work.k_begin + i));
      barrier_arrive_after_copies(at.full());
    }
  }
  wait_for_all_copies();
}
