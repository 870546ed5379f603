// Which part of the product each unit of work covers. scripts/gemm/schedule.lua fills these structs.
//
// SPLIT     some tiles are cut into equal pieces along K
// STREAMED  the steps of the last tiles are dealt out evenly instead, which is called stream-K
// PERIODIC  a tile holds rows that are a period apart
#pragma once

#include "divisor.cuh"
#include "product.cuh"

// A team is the blocks that share loads by multicast; without multicast it is one block. A unit is a team's tiles over
// all of K, or over one piece of K. The first `whole` teams of tiles are not split; the `tail` after them are.
//
// The first read of each 64 bytes of a kernel's arguments takes about 70 ns, so what every tile needs lies together:
// a Schedule starts with that, and follows the other structs that every tile reads.
struct Schedule {
  int tile_rows, tile_cols; // of C
  int log_team_m, log_team_n;
  int handover; // the next kernel may start when so many steps are left to load
  // Tiles go down a band of rows, then on to its next column, so that those in flight share operands in L2.
  int teams_n, full_bands;
  Divisor band, band_rows, last_band_rows;
  Divisor steps;
  int units, whole, log_period;
  float *partials; // a tile of sums for each block of each piece
  Divisor tail, split;
  Divisor batch; // teams in each product of a batch
  // With STREAMED, each of `workers` teams takes `share` steps of the tail, and the first `longer` take one more.
  int workers, share, longer;
  // With GROUPED, these are the rows at which the groups end.
  int groups;
  const int *ends;

  INLINE int first_step_of(int worker) const { return worker * share + min(worker, longer); }
};

struct Work {
  int unit;
  int batch, row, col;  // of the tile's first element
  int rows;             // how many of the tile's rows exist; it may be negative, or more than the tile holds
  int k_begin, k_count; // in steps

  INLINE void take_piece(const Schedule &s, int piece) {
    k_begin = s.split.divide(piece * s.steps.value);
    k_count = s.split.divide((piece + 1) * s.steps.value) - k_begin;
  }

  // Teams that follow each other down M take the classes of rows in turn.
  INLINE void take_rows(const Schedule &s, const Target &t, int team_m, int rank) {
    const int log_period = PERIODIC ? s.log_period : 0, mask = (1 << log_period) - 1;
    const int tile_m = (team_m >> log_period << s.log_team_m) + (rank & ((1 << s.log_team_m) - 1));
    row = (tile_m * s.tile_rows << log_period) + (team_m & mask);
    rows = (t.m - row + mask) >> log_period;
  }

  INLINE void take_cols(const Schedule &s, int team_n, int rank) {
    col = ((team_n << s.log_team_n) + (rank >> s.log_team_m)) * s.tile_cols;
  }

  // `rank` is the block's place in its team, counted down M first.
  INLINE void take_tile(const Schedule &s, const Target &t, int team, int rank) {
    if constexpr (BATCHED) batch = s.batch.divide(team), team -= batch * s.batch.value;
    const int band = s.band.divide(team), within = team - band * s.band.value;
    const Divisor down = band < s.full_bands ? s.band_rows : s.last_band_rows;
    const int across = down.divide(within);
    take_rows(s, t, band * s.band_rows.value + within - across * down.value, rank);
    take_cols(s, band & 1 ? s.teams_n - 1 - across : across, rank);
  }
};

INLINE Work locate(const Schedule &s, const Target &t, int unit, int rank) {
  Work work = {unit, 0, 0, 0, 0, 0, s.steps.value};
  if (SPLIT && unit >= s.whole) {
    const int piece = s.tail.divide(unit - s.whole);
    unit -= piece * s.tail.value;
    work.take_piece(s, piece);
  }
  work.take_tile(s, t, unit, rank);
  return work;
}

// The units of one block, in order. With GROUPED it reads device memory, so the previous kernel must have ended.
// Unless blocks are PERSISTENT, the grid has one for each unit, which saves them a few tenths of a microsecond.
template <bool PERSISTENT> struct Walk {
  const Schedule &s;
  const Target &t;
  const int worker, stride, rank;
  int unit = worker - stride;
  bool begun = false;
  int group = -1, group_begin = 0, group_end = 0, group_unit = 0, group_teams_m = 0;

  // Moves `work` on to the next unit, or returns false if there is none.
  INLINE bool next(Work &work) {
    if (!PERSISTENT && begun) return false;
    unit += stride, begun = true;
    if constexpr (GROUPED) return next_in_groups(work);
    if (STREAMED && unit >= s.whole) return next_in_stream(work);
    if (PERSISTENT && unit >= s.units) return false;
    work = locate(s, t, unit, rank);
    return true;
  }

  // Whether the unit in hand is the last. It may miss the end of groups, and counts a worker's two pieces as one.
  INLINE bool near_end() const { return !PERSISTENT || unit + stride >= s.units; }

  // A worker's steps touch at most two tiles. It does its part of the later tile first, because a higher worker waits
  // for that. So a block only ever waits for blocks that started before it, and for what they do without waiting.
  INLINE bool next_in_stream(Work &work) const {
    const int pass = unit - s.whole - worker, begin = s.first_step_of(worker), end = s.first_step_of(worker + 1);
    const int later = s.steps.divide(end - 1), edge = later * s.steps.value;
    if (worker >= s.workers || pass > (begin < edge ? stride : 0)) return false;
    const int tile = pass ? later - 1 : later, from = pass ? begin : max(begin, edge);
    work = {unit, 0, 0, 0, 0, from - tile * s.steps.value, (pass ? edge : end) - from};
    work.take_tile(s, t, s.whole + tile, rank);
    return true;
  }

  // Within a group, tiles go down M first. Ends that are out of order, or past M, are clamped.
  INLINE bool next_in_groups(Work &work) {
    const int span = s.tile_rows << s.log_team_m;
#pragma unroll 1
    while (unit >= group_unit + group_teams_m * s.teams_n) {
      if (group + 1 == s.groups) return false;
      group_unit += group_teams_m * s.teams_n;
      group_begin = group_end, group_end = clamp(s.ends[++group], group_begin, t.m);
      group_teams_m = (group_end - group_begin + span - 1) / u32(span);
    }
    const int team_n = u32(unit - group_unit) / u32(group_teams_m);
    work = {unit, group, 0, 0, 0, 0, s.steps.value};
    work.take_rows(s, t, unit - group_unit - team_n * group_teams_m, rank);
    work.take_cols(s, team_n, rank);
    work.row += group_begin, work.rows = group_end - work.row;
    return true;
  }
};

// A block's tile of sums in `partials`: one for each split unit, or with STREAMED for each worker.
INLINE float *partial_tile(const Schedule &s, int index, int rank) {
  const int slot = (index << (s.log_team_m + s.log_team_n)) + rank;
  return s.partials + i64(slot) * (s.tile_rows * s.tile_cols * HALVES);
}

INLINE Window window_of(const Schedule &s, const Target &t, const Work &work) {
  return window_at(t, work.batch, work.row, work.col, work.rows, PERIODIC ? 1 << s.log_period : 1);
}
