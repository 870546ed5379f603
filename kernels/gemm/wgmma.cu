// The Hopper GEMM: one thread feeds a ring of stages by TMA, and warpgroups multiply them with wgmma.
//
// TILE_M, TILE_N  a block's tile of C
// TRANS_B         B is stored N x K. Otherwise a stage holds it in slabs of SLAB columns, 32 or 64
// ALIGNED_C       see store.cuh
// SPLIT           some tiles are split along K. If PIECES is over 1, a cluster adds up that many; else reduce.cu does
// RAGGED          operands come in smaller boxes, so that those past the edge can be left out; see Extent
// SKEWED_A        A's rows are not aligned; see Maps
// ONE_WAVE        a block does one unit, from locate_in_grid. Otherwise blocks persist, and take units in turn
// RESIDENT        how many blocks must fit on an SM
#include "ptx_sm90.cuh"
#include "store.cuh"

constexpr int TILE_K = 64, ROW_BYTES = TILE_K * 2;
constexpr int GROUPS = TILE_M == 256 ? 2 : TILE_M / 64; // consumer warpgroups
constexpr int GROUP_ROWS = TILE_M / GROUPS, BLOCKS = GROUP_ROWS / 64;
constexpr int WARPS = 4 * GROUPS, SUMS = BLOCKS * TILE_N / 2;
constexpr bool IN_CLUSTER = PIECES > 1, IN_MEMORY = SPLIT && !IN_CLUSTER;

// Wide tiles take registers from the producer, which must then be a whole warpgroup.
constexpr bool BORROW = GROUPS > 1 && SUMS > 64;
constexpr int THREADS = 32 * WARPS + (BORROW ? 128 : 32);
constexpr int PRODUCER_REGISTERS = GROUPS == 3 ? 32 : 24, CONSUMER_REGISTERS = GROUPS == 3 ? 160 : 240;

// A finished tile is rounded, kept, and written a strip at a time while the next one is multiplied, if it fits.
constexpr int STRIPS = 2 * BLOCKS, STRIP_WORDS = TILE_N / 8;
constexpr bool DEFER = !ONE_WAVE && SUMS + (STRIPS - 1) * STRIP_WORDS + 40 <= CONSUMER_REGISTERS;

// With no next tile, and much to write, the two groups finish one after the other; see Pipeline.
constexpr bool LEADS = ONE_WAVE && GROUPS == 2 && SUMS >= 64;

// Shared memory: barriers, a strip for each warp, stages. scripts/gemm/wgmma.lua does the same sums.
constexpr int MAX_STAGES = 12, B_COLS = TRANS_B ? TILE_N : (TILE_N + SLAB - 1) / SLAB * SLAB,
              SLAB_BYTES = SLAB * ROW_BYTES;
constexpr int A_BYTES = TILE_M * ROW_BYTES, STAGE_BYTES = A_BYTES + B_COLS * ROW_BYTES;
constexpr int FULL_AT = 0, EMPTY_AT = 8 * MAX_STAGES, STRIPS_AT = 256;
constexpr int STAGES_AT = (STRIPS_AT + (IN_CLUSTER ? 0 : WARPS * Strip<TILE_N>::BYTES) + 1023) / 1024 * 1024;
constexpr int SUMS_LD = TILE_N + 8; // of the tile that a cluster sums, which overwrites the stages

enum { CONSUMERS_BARRIER = 1, LEAD_BARRIER, GROUP_BARRIER };

struct Pipeline {
  int stages;
  int a_sharers;          // the ranks that share A with rank 0, as bits
  int stream_a, stream_b; // see l2_policy
  int a_box, b_box;       // rows of A and columns of B in a box
  int lead;               // the first group does this many last steps alone, and writes while the second does them
  int skew;               // A's leading dimension, modulo 8
};

// TMA needs aligned rows. Rows of A that are a period apart are misaligned alike, so with SKEWED_A each such class has
// a map that starts up to 7 elements early. A tile holds one class, and reads B from as many rows before row 0.
struct Maps {
  const TensorMap *b, *a[SKEWED_A ? 8 : 1];

  INLINE const TensorMap *a_of(int row_class) const {
    const TensorMap *map = a[0];
#pragma unroll
    for (int i = 1; i < (SKEWED_A ? 8 : 1); i++) map = row_class == i ? a[i] : map;
    return map;
  }
};

// A place in the ring of stages.
struct Cursor {
  u32 stage = 0, parity = 0;

  INLINE void advance(u32 stages) {
    if (++stage == stages) stage = 0, parity ^= 1;
  }
  INLINE u32 full() const { return shared_address(shared) + FULL_AT + 8 * stage; }
  INLINE u32 empty() const { return shared_address(shared) + EMPTY_AT + 8 * stage; }
  INLINE u32 offset() const { return STAGES_AT + stage * STAGE_BYTES; }
};

// This block's team. A cluster is one team, times the pieces of K if it sums them.
struct Team {
  int size, rank_m, rank_n, rank;
  int first_rank; // in the cluster
  int first_unit, unit_step;

  INLINE explicit Team(const Schedule &s) {
    const int log_size = s.log_team_m + s.log_team_n;
    rank_m = blockIdx.x & ((1 << s.log_team_m) - 1);
    rank_n = (ONE_WAVE ? blockIdx.y : blockIdx.x >> s.log_team_m) & ((1 << s.log_team_n) - 1);
    size = 1 << log_size, rank = rank_m + (rank_n << s.log_team_m);
    first_rank = IN_CLUSTER ? blockIdx.z << log_size : 0;
    first_unit = blockIdx.x >> log_size, unit_step = gridDim.x >> log_size;
  }
};

INLINE int class_of(const Schedule &s, const Work &work) { return SKEWED_A ? work.row & ((1 << s.log_period) - 1) : 0; }

// How much of a tile is loaded: whole boxes, up to the edge. TMA takes far longer to fill a row with zeros than to load
// one, and what a stage holds past the edge only reaches sums that are not written.
struct Extent {
  int rows = TILE_M, cols = B_COLS;

  INLINE Extent(const Pipeline &p, const Window &window) {
    if constexpr (RAGGED) {
#pragma unroll 1
      for (rows = 0; rows < min(window.rows, TILE_M);) rows += p.a_box;
#pragma unroll 1
      for (cols = 0; cols < min(window.cols, B_COLS);) cols += p.b_box;
    }
  }
};

// What one block loads of an operand, for itself and for the blocks in `mask`.
struct Share {
  const TensorMap *map;
  int first, size; // rows of the stage
  u16 mask;
  u64 policy;

  // Of a K-major operand, whose tile starts at `row` and has `extent` rows.
  template <bool MULTICAST> INLINE void load_rows(u32 to, int k, int row, int box, int extent, u32 barrier) const {
    const int from = MULTICAST ? first : 0;
#pragma unroll 1
    for (int i = from; RAGGED ? i < min(from + size, extent) : i == from; i += RAGGED ? box : 1)
      load_box<MULTICAST>(to + i * ROW_BYTES, map, k, row + i, barrier, mask, policy);
  }

  template <bool MULTICAST> INLINE void load_b(u32 to, int k, int col, int box, int extent, u32 barrier) const {
    if constexpr (TRANS_B) {
      load_rows<MULTICAST>(to, k, col, box, extent, barrier);
    } else {
      const int from = MULTICAST ? first : 0;
#pragma unroll
      for (int i = 0; i < B_COLS; i += SLAB)
        if (i < extent)
          load_box<MULTICAST>(to + i * ROW_BYTES + from * SLAB * 2, map, col + i, k + from, barrier, mask, policy);
    }
  }
};

// Each block loads its share of the A and B that it has in common with others, and sends it to them all.
INLINE void produce(const Schedule &s, const Pipeline &p, const Maps &maps, const Team &team, Work work) {
  const int a_size = TILE_M >> s.log_team_n, b_size = (TRANS_B ? TILE_N : TILE_K) >> s.log_team_m;
  const u16 a_mask = p.a_sharers << (team.first_rank + team.rank_m);
  const u16 b_mask = ((1 << (1 << s.log_team_m)) - 1) << (team.first_rank + team.rank - team.rank_m);
  const Share b = {maps.b, team.rank_m * b_size, b_size, b_mask, l2_policy(p.stream_b)};
  Cursor at;
  for (;; work = locate(s, work.unit + team.unit_step, team.rank)) {
    const Share a = {maps.a_of(class_of(s, work)), team.rank_n * a_size, a_size, a_mask, l2_policy(p.stream_a)};
    const Extent extent(p, window_of(s, work));
    const int early = class_of(s, work) * p.skew & 7, row = work.row >> (SKEWED_A ? s.log_period : 0);
    int k = work.k_begin * TILE_K, left = work.k_count;
    wait_for_previous_kernel();
#pragma unroll 1
    do {
      const u32 a_to = shared_address(shared) + at.offset(), b_to = a_to + A_BYTES;
      barrier_wait(at.empty(), at.parity ^ 1);
      barrier_expect(at.full(), (extent.rows + extent.cols) * ROW_BYTES);
      if (s.log_team_n)
        a.load_rows<true>(a_to, k, row, p.a_box, extent.rows, at.full());
      else
        a.load_rows<false>(a_to, k, row, p.a_box, extent.rows, at.full());
      if (s.log_team_m)
        b.load_b<true>(b_to, k - early, work.col, p.b_box, extent.cols, at.full());
      else
        b.load_b<false>(b_to, k - early, work.col, p.b_box, extent.cols, at.full());
      k += TILE_K, at.advance(p.stages);
    } while (--left);
    if (ONE_WAVE || work.unit + team.unit_step >= s.units) break;
  }
  // The team's consumers signal this block's barriers, so it must outlive their last signals.
  if (team.size > 1) {
#pragma unroll 1
    for (int i = 0; i < p.stages; i++, at.advance(p.stages)) barrier_wait(at.empty(), at.parity ^ 1);
  }
}

// Describes an operand in swizzled rows of `row_bytes`. `slab_bytes` apart lie the slabs of an N-major one.
INLINE u64 describe(u32 address, u32 row_bytes, u32 slab_bytes) {
  const u32 low = (address & 0x3ffff) >> 4 | slab_bytes >> 4 << 16;
  const u32 high = 8 * row_bytes >> 4 | (row_bytes == 128 ? 1u : 2u) << 30;
  return u64(high) << 32 | low;
}

using Sums = float[BLOCKS][TILE_N / 2];

INLINE void multiply_stage(Sums &sums, const Cursor &at, int group, bool accumulate) {
  const u32 stage = shared_address(shared) + at.offset();
  const u64 a = describe(stage + group * GROUP_ROWS * ROW_BYTES, ROW_BYTES, 16);
  const u64 b = TRANS_B ? describe(stage + A_BYTES, ROW_BYTES, 16) : describe(stage + A_BYTES, SLAB * 2, SLAB_BYTES);
  wgmma_begin();
#pragma unroll
  for (int k = 0; k < TILE_K; k += 16) {
#pragma unroll
    for (int i = 0; i < BLOCKS; i++)
      wgmma(sums[i], a + (i * 64 * ROW_BYTES + k * 2) / 16, b + (TRANS_B ? k : k * SLAB) * 2 / 16, accumulate || k);
  }
  wgmma_commit();
}

// What a skewed map reads early is the end of the row before. It meets zeros in B, but it might be infinite.
INLINE void clear_early_elements(const Cursor &at, int group, int early) {
  const int row = threadIdx.x % 128;
  if (row < GROUP_ROWS) {
    u16 *first = reinterpret_cast<u16 *>(shared + at.offset() + (group * GROUP_ROWS + row) * ROW_BYTES + row % 8 * 16);
#pragma unroll
    for (int i = 0; i < 7; i++)
      if (i < early) first[i] = 0;
  }
  fence_async();
  sync_threads(GROUP_BARRIER + group, 128);
}

// A warp's finished rows on their way to C: one strip waits in shared memory, and the rest in registers.
struct Outbox {
  Strip<TILE_N> strip;
  u32 held[STRIPS - 1][STRIP_WORDS];
  Window to;
  int left = 0;

  INLINE void stage(const u32 (&words)[STRIP_WORDS], int lane) const {
    const u32 row = shared_address(strip.bytes) + lane % 8 * strip.PITCH + lane / 8 * 16;
#pragma unroll
    for (int j = 0; j + 4 <= STRIP_WORDS; j += 4)
      store_matrices(row + 16 * j, words[j], words[j + 1], words[j + 2], words[j + 3]);
    if constexpr (STRIP_WORDS % 4)
      store_matrices(row + 16 * (STRIP_WORDS - 2), words[STRIP_WORDS - 2], words[STRIP_WORDS - 1]);
    __syncwarp();
  }

  INLINE void fill(const Sums &sums, const Window &window, int lane) {
    u32 first[STRIP_WORDS];
#pragma unroll
    for (int i = 0; i < STRIPS; i++) {
      const float *from = sums[i / 2] + i % 2 * 2;
#pragma unroll
      for (int j = 0; j < STRIP_WORDS; j++) (i ? held[i - 1] : first)[j] = pack(from[4 * j], from[4 * j + 1]);
      if (i == 0) stage(first, lane);
    }
    to = window, left = STRIPS;
  }

  INLINE void send_one(int lane) {
    if (!ONE_WAVE) pin(lane); // or its offsets are worked out ahead, and take registers from every tile
    const int index = STRIPS - left--;
    strip.write(to.from(index / 2 * 64 + index % 2 * 8, 0), lane);
    __syncwarp();
#pragma unroll
    for (int i = 0; i < STRIPS - 1; i++)
      if (i == index) stage(held[i], lane);
  }
};

// Every block leaves its sums in its own shared memory, then adds up and writes its share of the rows.
INLINE void sum_in_cluster(const Team &team, const Window &to, const Sums &sums, int row, int lane) {
  float *tile = reinterpret_cast<float *>(shared + STAGES_AT);
  sync_threads(CONSUMERS_BARRIER, 32 * WARPS);
#pragma unroll
  for (int i = 0; i < BLOCKS; i++)
    store_sums(tile + (row + 64 * i) * SUMS_LD, SUMS_LD, to.rows - row - 64 * i, sums[i], lane);
  cluster_arrive();
  cluster_wait();
  constexpr u32 ACROSS = TILE_N / 4, STEPS = (SUMS / 4 + PIECES - 1) / PIECES, STRIDE = PIECES * 32 * WARPS;
  const u32 items = max(min(to.rows, TILE_M), 0) * ACROSS, first = blockIdx.z * 32 * WARPS + threadIdx.x;
  float4 totals[STEPS] = {};
#pragma unroll
  for (u32 step = 0; step < STEPS; step++) {
    const u32 item = first + step * STRIDE, at = shared_address(tile + item / ACROSS * SUMS_LD + item % ACROSS * 4);
#pragma unroll
    for (int i = 0; i < PIECES; i++)
      add(totals[step], item < items ? load_remote(in_block(at, i * team.size + team.rank)) : float4{});
  }
#pragma unroll
  for (u32 step = 0; step < STEPS; step++) {
    const u32 item = first + step * STRIDE;
    if (item < items) store_four(to.from(item / ACROSS, item % ACROSS * 4), totals[step]);
  }
  // No block may end while another still reads its sums.
  cluster_arrive_relaxed();
  cluster_wait();
}

// A consumer warp.
struct Consumer {
  const Schedule &s;
  const Pipeline &p;
  const Team &team;
  const int warp, lane, group = warp / 4, row = group * GROUP_ROWS + warp % 4 * 16;
  const u32 empties = in_block(Cursor().empty(), team.first_rank + (lane & (team.size - 1)));
  Cursor at;
  u32 last_stage = 0;
  Sums sums;
  Outbox outbox;

  // Lane i tells block i of the team that this warp is done with a stage.
  INLINE void release() const {
    if (lane < team.size) barrier_arrive_remote(empties + 8 * last_stage);
  }

  // Returns with the last step's products still running.
  INLINE void multiply(const Work &work) {
    const int early = work.k_begin == 0 ? class_of(s, work) * p.skew & 7 : 0;
    const bool idle = RAGGED && window_of(s, work).rows <= group * GROUP_ROWS;
#pragma unroll 1
    for (int step = 0; step < work.k_count; step++, last_stage = at.stage, at.advance(p.stages)) {
      barrier_wait(at.full(), at.parity);
      if (early && step == 0) clear_early_elements(at, group, early);
      if (LEADS && group == 1 && step == work.k_count - p.lead) sync_threads(LEAD_BARRIER, 32 * WARPS);
      if (!idle) multiply_stage(sums, at, group, step > 0);
      wgmma_wait<1>();
      if (step > 0) release();
      if (DEFER && outbox.left) outbox.send_one(lane);
    }
    if (LEADS && group == 0) signal_threads(LEAD_BARRIER, 32 * WARPS);
  }

  // At most `may_wait` strips stay in the outbox.
  INLINE void write(int unit, const Window &to, int may_wait) {
    if constexpr (IN_CLUSTER) {
      sum_in_cluster(team, to, sums, row, lane);
    } else if (IN_MEMORY && (ONE_WAVE || unit >= s.whole)) {
#pragma unroll
      for (int i = 0, first = row; i < BLOCKS; i++, first += 64)
        store_sums(partial_tile(s, unit, team.rank) + first * TILE_N, TILE_N, to.rows - first, sums[i], lane);
    } else {
      outbox.fill(sums, to.from(row, 0), lane);
#pragma unroll 1
      while (outbox.left > may_wait) outbox.send_one(lane);
    }
  }

  INLINE void run(Work work) {
    outbox.strip.bytes = shared + STRIPS_AT + warp * Strip<TILE_N>::BYTES;
    for (bool last = false; !last;) {
      // Clearing ends the life of the last tile's sums, which leaves their registers to the outbox.
#pragma unroll
      for (int i = 0; i < SUMS && !DEFER && !ONE_WAVE; i++) sums[i / (TILE_N / 2)][i % (TILE_N / 2)] = 0;
      multiply(work);
      const Window window = window_of(s, work);
      const int unit = work.unit;
      last = ONE_WAVE || unit + team.unit_step >= s.units;
      if (!ONE_WAVE) work = locate(s, unit + team.unit_step, team.rank);
      wgmma_wait<0>();
#pragma unroll
      for (int i = 0; i < SUMS; i++) pin(sums[i / (TILE_N / 2)][i % (TILE_N / 2)]);
      release();
      write(unit, window, DEFER && !last ? work.k_count : 0);
    }
  }

  INLINE Consumer(const Schedule &s, const Pipeline &p, const Team &team, int warp, int lane)
      : s(s), p(p), team(team), warp(warp), lane(lane) {}
};

#define MAP const __grid_constant__ TensorMap

extern "C" __global__ void __launch_bounds__(THREADS, RESIDENT)
#if SKEWED_A
    gemm_wgmma(const Schedule s, const Pipeline p, MAP b, MAP a0, MAP a1, MAP a2, MAP a3, MAP a4, MAP a5, MAP a6,
               MAP a7) {
  const Maps maps = {&b, {&a0, &a1, &a2, &a3, &a4, &a5, &a6, &a7}};
#else
    gemm_wgmma(const Schedule s, const Pipeline p, MAP b, MAP a) {
  const Maps maps = {&b, {&a}};
#endif
  // The shuffle shows the compiler that a warp agrees on this, so descriptors stay in uniform registers.
  const int warp = __shfl_sync(~0u, threadIdx.x / 32, 0), lane = threadIdx.x % 32;
  if (warp == WARPS && elect_one()) prefetch_map(maps.a[0]), prefetch_map(maps.b);
  const Team team(s);
  if (warp == 0 && elect_one()) {
#pragma unroll
    for (Cursor at; at.stage < MAX_STAGES; at.stage++)
      barrier_init(at.full(), 1), barrier_init(at.empty(), WARPS * team.size);
    publish_barriers();
  }
  __syncwarp();
  if (IN_MEMORY) let_next_kernel_start();
  if (team.size > 1) cluster_arrive_relaxed();
  const Work work = ONE_WAVE ? locate_in_grid<SPLIT, SKEWED_A>(s) : locate(s, team.first_unit, team.rank);
  if (team.size > 1)
    cluster_wait();
  else
    __syncthreads();

  if (warp >= WARPS) {
    if constexpr (BORROW) lower_registers<PRODUCER_REGISTERS>();
    if (warp == WARPS && elect_one()) produce(s, p, maps, team, work);
    if constexpr (IN_CLUSTER) {
      __syncwarp();
      cluster_arrive_relaxed(), cluster_wait();
      cluster_arrive_relaxed(), cluster_wait();
    }
  } else {
    if constexpr (BORROW) raise_registers<CONSUMER_REGISTERS>();
    Consumer(s, p, team, warp, lane).run(work);
  }
}
