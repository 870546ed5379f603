// Which part of the product each unit of work covers. scripts/gemm/schedule.lua fills these structs.
#pragma once

#include "divisor.cuh"

#if IS_F32
using Element = float;
#else
using Element = u16;
#endif

// A team is the blocks that share loads by multicast; without multicast it is one block. A unit is a team's tiles over
// all of K, or over one piece of K. The first `whole` teams of tiles are not split; the `tail` after them are.
struct Schedule {
  Element *c;
  float *partials; // a tile of sums for each block of each piece
  int m, n, ldc;
  int tile_rows, tile_cols;
  int log_team_m, log_team_n;
  int log_period; // a tile holds every 2^log_period-th row
  int k_blocks, units, whole;
  // Tiles go down a band of rows, then on to its next column, so that those in flight share operands in L2.
  int teams_n, full_bands;
  Divisor band, band_rows, last_band_rows;
  Divisor tail, split;
};

struct Work {
  int unit;
  int row, col;         // of the tile's first element
  int k_begin, k_count; // in blocks of K

  INLINE void take_piece(const Schedule &s, int piece) {
    k_begin = s.split.divide(piece * s.k_blocks);
    k_count = s.split.divide((piece + 1) * s.k_blocks) - k_begin;
  }

  // Teams that follow each other down M take the classes of rows in turn.
  INLINE void take_rows(const Schedule &s, int team_m, int rank) {
    const int tile_m = (team_m >> s.log_period << s.log_team_m) + (rank & ((1 << s.log_team_m) - 1));
    row = (tile_m * s.tile_rows << s.log_period) + (team_m & ((1 << s.log_period) - 1));
  }
};

// `rank` is the block's place in its team: down M first.
INLINE Work locate(const Schedule &s, int unit, int rank) {
  Work work = {unit, 0, 0, 0, s.k_blocks};
  if (unit >= s.whole) {
    const int piece = s.tail.divide(unit - s.whole);
    unit -= piece * s.tail.value;
    work.take_piece(s, piece);
  }
  const int band = s.band.divide(unit), within = unit - band * s.band.value;
  const Divisor rows = band < s.full_bands ? s.band_rows : s.last_band_rows;
  const int across = rows.divide(within), team_n = band & 1 ? s.teams_n - 1 - across : across;
  work.take_rows(s, band * s.band_rows.value + within - across * rows.value, rank);
  work.col = ((team_n << s.log_team_n) + (rank >> s.log_team_m)) * s.tile_cols;
  return work;
}

// The same in far fewer steps, for a product of one wave: its grid is tiles down M, tiles across N, and pieces of K,
// and all its tiles are one band.
template <bool IN_PIECES, bool PERIODIC> INLINE Work locate_in_grid(const Schedule &s) {
  const int team_m = blockIdx.x >> s.log_team_m, team_n = blockIdx.y >> s.log_team_n;
  Work work = {team_m + team_n * s.band_rows.value + int(blockIdx.z) * s.tail.value, int(blockIdx.x) * s.tile_rows,
               int(blockIdx.y) * s.tile_cols, 0, s.k_blocks};
  if (IN_PIECES) work.take_piece(s, blockIdx.z);
  if (PERIODIC) work.take_rows(s, team_m, blockIdx.x);
  return work;
}

// Where a block leaves its sums for a unit that is split.
INLINE float *partial_tile(const Schedule &s, int unit, int rank) {
  const int slot = ((unit - s.whole) << (s.log_team_m + s.log_team_n)) + rank;
  return s.partials + (long long)slot * (s.tile_rows * s.tile_cols);
}

// The part of C from some element on. `rows` and `cols` say how much of it exists, and may be negative.
struct Window {
  Element *at;
  int ld, rows, cols;

  INLINE Window from(int row, int col) const { return {at + (long long)row * ld + col, ld, rows - row, cols - col}; }
};

INLINE Window window_of(const Schedule &s, const Work &work) {
  return {s.c + (long long)work.row * s.ldc + work.col, s.ldc << s.log_period,
          (s.m - work.row + (1 << s.log_period) - 1) >> s.log_period, s.n - work.col};
}
