/* The stopping rules, as pure functions: when to stop timing a candidate, and when a final is settled. */
#ifndef TT_STATS_RULES_H
#define TT_STATS_RULES_H

#include <stdbool.h>
#include <stdint.h>

/* How many runs fill `time_ms`, within bounds. */
uint32_t tt_runs_for(double time_ms, double run_ms, uint32_t fewest, uint32_t most);

typedef struct {
  bool pruned;   /* it is clearly behind */
  uint32_t more; /* samples to take next; 0 to stop */
} tt_race_step;

/* `bar_ms` is the best time so far, or INFINITY. `guess_ms` is the length of a sample, for use while there is none.
 * `tick_ms` is the step in which the samples move. */
tt_race_step tt_race(const float *samples_ms, uint32_t count, double guess_ms, double bar_ms, double tick_ms);
/* The same for the sustained method, where each sample is the mean of a graph of runs. */
tt_race_step tt_race_sustained(const float *samples_ms, uint32_t count, double guess_ms, double bar_ms);

typedef enum { TT_LEADS, TT_TIED, TT_BEHIND, TT_OPEN } tt_standing;

enum { TT_ROUNDS_TO_SETTLE = 9 };

/* Judges a final. `scores[c][r]` is candidate c's score in round r; lower is better. Comparing within each round
 * cancels drift. Differences under 0.2% are ties. If the scores are times, `tick` is the step in which they move, and
 * otherwise 0. Fills `standings` and `ranking` (candidates, best first), and returns whether none is TT_OPEN. */
bool tt_judge_final(const double *const *scores, uint32_t candidates, uint32_t rounds, double tick,
                    tt_standing *standings, uint32_t *ranking);

/* Fills `paces` with how slow each round was for all the candidates alike, as a factor whose median is 1. `times` is
 * laid out as a final's scores are. */
void tt_round_paces(const double *const *times, uint32_t candidates, uint32_t rounds, double *paces);

#endif
