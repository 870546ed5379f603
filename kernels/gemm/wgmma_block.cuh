// The shape of a block of the Hopper GEMM: its warps, its shared memory and its team. wgmma.cu lists the macros.
#pragma once

// wgmma multiplies 64 rows of an operand X by TILE_Y columns of an operand Y. X is A, unless SWAPPED makes it B.
#if TRANS_B
#define B_MN_MAJOR 0
#else
#define B_MN_MAJOR 1
#endif
#if SWAPPED
#define TILE_X TILE_N
#define TILE_Y TILE_M
#define X_MN_MAJOR B_MN_MAJOR
#define Y_MN_MAJOR TRANS_A
#else
#define TILE_X TILE_M
#define TILE_Y TILE_N
#define X_MN_MAJOR TRANS_A
#define Y_MN_MAJOR B_MN_MAJOR
#endif

#include "fragment.cuh"
#include "ptx_sm90.cuh"
#include "schedule.cuh"

constexpr int ROW_BYTES = 128, TILE_K = ROW_BYTES / sizeof(Input), COLS = TILE_N / HALVES;
constexpr bool IN_CLUSTER = PIECES > 1, IN_MEMORY = SPLIT && !IN_CLUSTER;

// The CREW of consumer warpgroups divides a tile's X into layers of 64, and each takes LAYERS of them. With a gate in
// X, a consumer takes one layer from each half.
constexpr int CREW = PING_PONG ? 1 : CONSUMERS, WARPS = 4 * CONSUMERS, CREW_WARPS = 4 * CREW;
constexpr int LAYERS = TILE_X / 64 / CREW, SUMS = LAYERS * TILE_Y / 2;
constexpr bool GATE_IN_X = GATED && SWAPPED;
constexpr int CONSUMER_STRIDE = GATE_IN_X ? 64 : 64 * LAYERS, LAYER_STRIDE = GATE_IN_X ? COLS : 64;
using Sums = float[LAYERS][TILE_Y / 2];

// After the epilogue, the values of C are the first VALUES sums of the first VALUE_LAYERS layers.
constexpr int VALUE_LAYERS = GATE_IN_X ? 1 : LAYERS, VALUES = (SWAPPED ? TILE_M : COLS) / 2;

// Values reach C through shared memory, in strips of rows or in transposed squares, or else straight from registers.
constexpr bool BY_STRIPS = NARROW_OUTPUT && !SWAPPED && !IN_CLUSTER;
constexpr bool BY_SQUARES = NARROW_OUTPUT && SWAPPED && !IN_CLUSTER && ALIGNED_C && TILE_M >= 32;
constexpr int SQUARE_BYTES = 512, OUTBOX_BYTES = BY_STRIPS ? Strip<COLS>::BYTES : BY_SQUARES ? 2 * SQUARE_BYTES : 0;

// With block scales, a stage has one for each row of A, and one for each run of SCALE_COLS columns of B.
constexpr bool BLOCK_SCALES = SCALING == Scales::block;
constexpr int SCALE_COLS = (COLS | SCALE_BLOCK) & -(COLS | SCALE_BLOCK), B_SCALES = TILE_N / SCALE_COLS;
constexpr int SCALE_BYTES = BLOCK_SCALES ? 4 * (TILE_M + 32) : 0;

// Shared memory holds the barriers, the count of padded sections, an outbox for each warp, the stages, and their
// scales.
constexpr int MAX_STAGES = 12, FULL_AT = 0, EMPTY_AT = 8 * MAX_STAGES, ENDED_AT = 16 * MAX_STAGES;
constexpr int READY_AT = ENDED_AT + 8, OUTBOXES_AT = 256;
constexpr int X_BYTES = TILE_X * ROW_BYTES,
              Y_BYTES = (Y_MN_MAJOR ? (TILE_Y + SLAB - 1) / SLAB * SLAB : TILE_Y) * ROW_BYTES;
static_assert(STAGES_AT >= OUTBOXES_AT + WARPS * OUTBOX_BYTES && STAGE_BYTES == X_BYTES + Y_BYTES,
              "scripts/gemm/wgmma_block.lua lays out shared memory differently");

// A thread cannot ask whether the previous kernel has ended without waiting for that. So a consumer waits, and then
// tells the producers by this barrier.
INLINE u32 ended_barrier() { return shared_address(shared) + ENDED_AT; }
INLINE bool previous_kernel_ended() { return barrier_test(ended_barrier(), 0); }

// Named barriers. The last two have one for each consumer.
enum { CREW_BARRIER = 1, TURN_BARRIER, CONSUMER_BARRIER = TURN_BARRIER + 2 };

// How an operand is loaded.
struct Feed {
  int sharers;  // the ranks that share its tile with rank 0, as bits
  int streamed; // see l2_policy
  int batched;  // 0 if the whole batch shares it
  int constant; // it may be loaded before the previous kernel has ended
  // While that kernel ends, L2 is asked for `prefetch` steps that cannot be loaded yet. Or, if the operand is small,
  // each block asks for its `share` of all the `bytes`.
  int prefetch;
  u32 share, bytes;
  const void *first;
};

struct Pipeline {
  int stages;
  int skew; // A's leading dimension, modulo 8
  Feed a, b;
};

// A place in the ring of stages.
struct Cursor {
  u32 stage = 0, parity = 0;

  INLINE void advance(u32 stages) {
    if (++stage == stages) stage = 0, parity ^= 1;
  }
  INLINE void skip(u32 steps, u32 stages) {
    const u32 laps = (stage + steps) / stages;
    stage += steps - laps * stages, parity ^= laps & 1;
  }
  INLINE u32 full() const { return shared_address(shared) + FULL_AT + 8 * stage; }
  INLINE u32 empty() const { return shared_address(shared) + EMPTY_AT + 8 * stage; }
  INLINE u32 offset() const { return STAGES_AT + stage * STAGE_BYTES; }
  INLINE u32 scales_offset(u32 stages) const { return STAGES_AT + stages * STAGE_BYTES + stage * SCALE_BYTES; }
};

using Units = Walk<!ONE_WAVE>;

// This block's team. A cluster is one team, times the pieces of K if it sums them.
struct Team {
  int size, rank_m, rank_n, rank;
  int piece, first_rank; // in the cluster
  int index, count;

  INLINE explicit Team(const Schedule &s) {
    const int log_size = s.log_team_m + s.log_team_n;
    size = 1 << log_size, rank = blockIdx.x & (size - 1);
    rank_m = rank & ((1 << s.log_team_m) - 1), rank_n = rank >> s.log_team_m;
    piece = (blockIdx.x >> log_size) % PIECES, first_rank = piece << log_size;
    index = (blockIdx.x >> log_size) / PIECES + piece * s.tail.value, count = gridDim.x >> log_size;
  }

  INLINE Units walk(const Schedule &s, const Target &t) const { return {s, t, index, count, rank}; }
};

// TMA needs aligned rows. Rows of A that are a period apart are misaligned alike, so with PERIODIC each such class has
// maps that start up to 7 elements early. A tile holds one class, and reads B from as many rows before row 0.
INLINE int class_of(const Schedule &s, const Work &work) { return PERIODIC ? work.row & ((1 << s.log_period) - 1) : 0; }
INLINE int early_elements(const Schedule &s, const Pipeline &p, const Work &work) {
  return class_of(s, work) * p.skew & 7;
}
