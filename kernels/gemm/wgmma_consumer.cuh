// The warps that multiply the Hopper GEMM's stages.
#pragma once

#include "wgmma_output.cuh"

// Tensor cores keep only about 14 bits when they add products of 8-bit inputs, so each step's sums are promoted: they
// start from zero, and are added to the tile's in fp32.
constexpr bool PROMOTES = sizeof(Input) == 1;

// A finished tile is rounded, kept, and written a strip at a time while the next one is multiplied, if it fits.
constexpr int BUSY_REGISTERS = SUMS + (PROMOTES ? TILE_Y / 2 : 0) + (Outbox::STRIPS - 1) * Outbox::WORDS + 40;
constexpr bool DEFERS = BY_STRIPS && !PING_PONG && !ONE_WAVE && BUSY_REGISTERS <= REGISTERS;

// With much to write and no next tile to hide that, the first of two consumers does its last LEAD steps alone, and then
// writes while the second does them.
constexpr int LEAD = !ONE_WAVE || CREW != 2 || SUMS < 64 || IN_CLUSTER ? 0 : IN_MEMORY ? 5 : 3;

// The wgmma descriptor of an operand in the first stage, in swizzled rows. One that is not K-major lies in slabs.
template <bool MN_MAJOR, int SLAB_SIZE> struct Descriptor {
  static constexpr u32 PITCH = MN_MAJOR ? 2 * SLAB_SIZE : ROW_BYTES, LEADING = MN_MAJOR ? SLAB_SIZE * ROW_BYTES : 16;
  static constexpr u32 HIGH = 8 * PITCH >> 4 | (PITCH == 128 ? 1u : 2u) << 30;
  u32 low;

  INLINE explicit Descriptor(u32 offset)
      : low(((shared_address(shared) + STAGES_AT + offset & 0x3ffff) >> 4) + (LEADING >> 4 << 16)) {}

  // Describes 32 bytes of K from byte `k` on, and M or N from element `first` on.
  INLINE u64 at(u32 stage, int first, int k) const {
    return u64(HIGH) << 32 |
           low + stage * (STAGE_BYTES / 16) + (first * ROW_BYTES + (MN_MAJOR ? k * SLAB_SIZE : k)) / 16;
  }
};

// What a skewed map reads early is the end of the row before. It meets zeros in B, but it might be infinite.
INLINE void clear_early_elements(const Cursor &at, int first_x, int consumer, int early) {
  const int row = threadIdx.x % 128;
  if (row < 64 * LAYERS) {
    u16 *first = reinterpret_cast<u16 *>(shared + at.offset() + (first_x + row) * ROW_BYTES + row % 8 * 16);
#pragma unroll
    for (int i = 0; i < 7; i++)
      if (i < early) first[i] = 0;
  }
  fence_async();
  sync_threads(CONSUMER_BARRIER + consumer, 128);
}

// The block scales of a lane's sums in one layer, whose rows of X start at `x`.
struct LayerScales {
  float of_a[SWAPPED ? TILE_M / 4 : 2], of_b[SWAPPED ? 1 : B_SCALES];

  INLINE void read(const float *scales, int x, int lane) {
#pragma unroll
    for (int i = 0; i < (SWAPPED ? TILE_M / 4 : 2); i++)
      of_a[i] = scales[SWAPPED ? i / 2 * 8 + lane % 4 * 2 + i % 2 : x + lane / 4 + 8 * i];
#pragma unroll
    for (int i = 0; i < (SWAPPED ? 1 : B_SCALES); i++) of_b[i] = scales[TILE_M + (SWAPPED ? x / SCALE_COLS : i)];
  }

  INLINE float of(int index) const {
    return SWAPPED ? of_a[index / 4 * 2 + index % 2] * of_b[0] : of_a[index / 2 % 2] * of_b[index / 4 * 8 / SCALE_COLS];
  }
};

struct StepScales {
  LayerScales layers[LAYERS];
};

// One warp of a consumer.
struct Consumer {
  const Schedule &s;
  const Target &t;
  const Pipeline &p;
  const Team &team;
  const int warp, lane, consumer = warp / 4;
  const int first_x = PING_PONG ? 0 : consumer * CONSUMER_STRIDE, x = first_x + warp % 4 * 16;
  const u32 empties = in_block(Cursor().empty(), team.first_rank + (lane & (team.size - 1)));
  const Descriptor<X_MN_MAJOR, 64> of_x{u32(first_x * ROW_BYTES)};
  const Descriptor<Y_MN_MAJOR, SLAB> of_y{X_BYTES};
  Cursor at;
  u32 last_stage = 0;
  Sums sums = {};
  Outbox outbox;

  INLINE Consumer(const Schedule &s, const Target &t, const Pipeline &p, const Team &team, int warp, int lane)
      : s(s), t(t), p(p), team(team), warp(warp), lane(lane) {
    outbox.strip.bytes = shared + OUTBOXES_AT + warp * OUTBOX_BYTES;
  }

  // Lane i tells block i of the team that this warp is done with a stage.
  INLINE void release(u32 stage) const {
    if (lane < team.size) barrier_arrive_remote(empties + 8 * stage);
  }

  INLINE void multiply_layer(float (&into)[TILE_Y / 2], u32 stage, int layer, int k, bool add) const {
    wgmma(into, of_x.at(stage, layer * LAYER_STRIDE, k), of_y.at(stage, 0, k), add);
  }

  INLINE bool is_past_edge(const Work &work, int first) const {
    return (SWAPPED ? t.n - work.col : work.rows) <= first;
  }

  // Returns with the step's products still running.
  INLINE void multiply_step(int step, int early, bool idle) {
    barrier_wait(at.full(), at.parity);
    if (early && step == 0) clear_early_elements(at, first_x, consumer, early);
    if (!idle) {
      wgmma_begin();
#pragma unroll
      for (int i = 0; i < 4 * LAYERS; i++)
        multiply_layer(sums[i % LAYERS], at.stage, i % LAYERS, i / LAYERS * 32, step > 0 || i >= LAYERS);
      wgmma_commit();
    }
    wgmma_wait<1>();
    if (step > 0) release(last_stage);
    last_stage = at.stage, at.advance(p.stages);
  }

  // A strip follows each step until the outbox is empty. The steps after that run in a loop with nothing else in it.
  INLINE void multiply(const Work &work) {
    const int early = work.k_begin == 0 ? early_elements(s, p, work) : 0;
    const bool idle = CREW > 1 && is_past_edge(work, first_x);
    // The second consumer holds on to a stage while it waits, and the ring must have room for the rest.
    const int yields_at = consumer == 1 ? max(work.k_count - min(LEAD, p.stages - 1), 0) : -1;
    int step = 0;
#pragma unroll 1
    do {
      const int end = DEFERS && outbox.left ? step + 1 : work.k_count;
#pragma unroll 1
      do {
        if (LEAD && step == yields_at) sync_threads(TURN_BARRIER, 32 * WARPS);
        multiply_step(step, early, idle);
      } while (++step < end);
      if (DEFERS && outbox.left) outbox.send_one(lane);
    } while (DEFERS && step < work.k_count);
    if (LEAD && consumer == 0) signal_threads(TURN_BARRIER, 32 * WARPS);
  }

  // Waits for the step at the cursor. All its scales are read at once, because a read between two wgmmas would hold up
  // the second.
  INLINE void await_step(StepScales &scales) const {
    barrier_wait(at.full(), at.parity);
    const float *from = reinterpret_cast<const float *>(shared + at.scales_offset(p.stages));
#pragma unroll
    for (int i = 0; i < LAYERS && BLOCK_SCALES; i++) scales.layers[i].read(from, x + i * LAYER_STRIDE, lane);
  }

  // While one consumer promotes its sums, the tensor cores work for another. That leaves it no time to wait for the
  // next step too, so it waits while its last products run.
  INLINE void multiply_and_promote(const Work &work) {
    float fresh[TILE_Y / 2] = {};
    StepScales next = {};
    await_step(next);
#pragma unroll 1
    for (int left = work.k_count; left > 0; left--) {
      const u32 stage = at.stage;
      const StepScales scales = next;
#pragma unroll
      for (int layer = 0; layer < LAYERS; layer++) {
        const bool last = layer == LAYERS - 1;
#pragma unroll
        for (float &sum : fresh) pin(sum);
        wgmma_begin();
#pragma unroll
        for (int k = 0; k < ROW_BYTES; k += 32) multiply_layer(fresh, stage, layer, k, k > 0);
        wgmma_commit();
        if (last) at.advance(p.stages);
        if (last && left > 1) await_step(next);
        wgmma_wait<0>();
#pragma unroll
        for (float &sum : fresh) pin(sum);
        if (last) release(stage);
#pragma unroll
        for (int i = 0; i < TILE_Y / 2; i++)
          sums[layer][i] += BLOCK_SCALES ? scales.layers[layer].of(i) * fresh[i] : fresh[i];
      }
      if (DEFERS && outbox.left) outbox.send_one(lane);
    }
  }

  // At most `may_wait` strips stay in the outbox.
  INLINE void write_values(const Window &tile, int may_wait) {
    using Part = Fragment<SWAPPED, VALUES>;
    int own = lane;
    pin(own); // Otherwise the epilogue's offsets are worked out ahead, and take registers from every tile.
#pragma unroll
    for (int i = 0; i < VALUE_LAYERS; i++) {
      const Window to = layer_window(tile, x + i * LAYER_STRIDE);
      Part::apply_epilogue(t, to, sums[i], GATE_IN_X ? sums[LAYERS - 1] : sums[i] + (GATED ? VALUES : 0), own);
      if constexpr (BY_SQUARES) write_squares(sums[i], to, outbox.strip.bytes, own);
      if constexpr (!BY_SQUARES && !BY_STRIPS) Part::store(to, sums[i], own);
    }
    if constexpr (BY_STRIPS) {
      outbox.fill(sums, tile.from(x, 0), lane);
#pragma unroll 1
      while (outbox.left > may_wait) outbox.send_one(lane);
    }
  }

  // `may_wait` steps follow in this block. The outbox is empty by now, because the last tile left it no more strips
  // than this one had steps.
  INLINE void write(const Work &work, const Window &tile, int may_wait) {
    if constexpr (IN_CLUSTER) {
      sum_in_cluster(t, team, tile, sums, x, lane);
    } else if (IN_MEMORY && work.unit >= s.whole) {
      store_sums(partial_tile(s, work.unit - s.whole, team.rank), SumLayout::in_squares(TILE_N), tile.rows, sums, x,
                 lane);
    } else if (!is_past_edge(work, x)) {
      const Relay relay = {s, team.rank, warp % CREW_WARPS, lane};
      if (STREAMED && work.k_begin + work.k_count < s.steps.value) return relay.pass_on(sums, team.index);
      if (STREAMED) relay.collect(sums, team.index, work.k_begin);
      write_values(tile, may_wait);
    }
  }

  // In ping-pong, the two consumers take the block's units in turn, so that one writes while the other multiplies.
  INLINE bool skip_others_unit(Units &walk, Work &work) {
    at.skip(work.k_count, p.stages);
    return walk.next(work);
  }

  INLINE void run() {
    Units walk = team.walk(s, t);
    Work work, next;
    bool more = walk.next(next), waits = PING_PONG && consumer == 1;
    if (waits && more) more = skip_others_unit(walk, next);
    wait_for_previous_kernel();
#pragma unroll 1
    for (; more; waits = PING_PONG) {
      work = next;
      // Clearing ends the life of the last tile's sums, which leaves their registers to the outbox.
#pragma unroll
      for (int i = 0; i < SUMS && (!DEFERS || PROMOTES); i++) sums[i / (TILE_Y / 2)][i % (TILE_Y / 2)] = 0;
      // A block with one tile has nothing to do before its first step arrives, and everything to do after its last.
      Window tile = window_of(s, t, work);
      if (ONE_WAVE) pin(tile.at), pin(tile.rows), pin(tile.cols);
      if (waits) sync_threads(TURN_BARRIER + consumer, 32 * WARPS);
      PROMOTES ? multiply_and_promote(work) : multiply(work);
      more = walk.next(next);
      if (PING_PONG && more) signal_threads(TURN_BARRIER + 1 - consumer, 32 * WARPS);
      if constexpr (!PROMOTES) {
        wgmma_wait<0>();
#pragma unroll
        for (int i = 0; i < SUMS; i++) pin(sums[i / (TILE_Y / 2)][i % (TILE_Y / 2)]);
        release(last_stage);
      }
      write(work, ONE_WAVE ? tile : window_of(s, t, work), DEFERS && more ? next.k_count : 0);
      if (PING_PONG && more) more = skip_others_unit(walk, next);
    }
  }
};
