/* An interleaved run: several candidates on the GPU at once, timed in rounds, each round in a new random order. */
#ifndef TT_TUNE_INTERLEAVED_H
#define TT_TUNE_INTERLEAVED_H

#include "base/pcg.h"
#include "stats/rules.h"
#include "tune/tuning.h"

typedef struct tt_timed_candidate {
  tt_candidate *candidate; /* borrowed */
  tt_result result;        /* its status is ok, unless it failed */
  tt_round_sample *samples;
  double *scores;
  uint32_t rounds; /* how many of those there are */
  double least_ms; /* its shortest sample, the warm-up's too */
  bool apart;      /* it is far slower than the fastest, and does not share their rounds */
  tt_standing standing;
  bool crowded_out; /* it failed only for want of room beside the others */
  /* A baseline that has a configuration's plan and cubins is not run, and takes that one's outcome. */
  const struct tt_timed_candidate *twin;
} tt_timed_candidate;

/* The times are for all the candidates together. */
typedef struct {
  double warmup_ms;
  double least_ms, most_ms;       /* it goes on past the least until the ranking is settled */
  uint32_t warmup_rounds, rounds; /* exact counts in place of the times, unless they are 0 */
  /* For the sustained method: if the warm-up meets the power cap, it goes on for `settle_ms` more, and the least
   * becomes `least_capped_ms`. */
  double settle_ms, least_capped_ms;
} tt_run_length;

typedef struct {
  tt_tuning *tuning;
  tt_timing_method method;
  double rest;
  bool by_time_alone; /* the job is not asked for scores */
  tt_timed_candidate timed[TT_MAX_INTERLEAVED];
  uint32_t count, rounds;
  uint32_t ranking[TT_MAX_INTERLEAVED], ranked; /* the configurations that may win, best first */
  bool settled;

  /* The state of the attempt in hand. */
  uint32_t rounds_begun; /* the warm-up's too */
  double tick_ms;
  bool power_capped;
  double *paces; /* how slow the clock made each round, or NULL if that is not allowed for */
  tt_pcg rng;
} tt_interleaved_run;

/* A cold run rests as the `method` of the outcome says, and a sustained one never does. */
tt_interleaved_run *tt_interleaved_new(tt_tuning *tuning, tt_timing_method method);
void tt_interleaved_free(tt_interleaved_run *run);
/* Adds a candidate, unless one has its key. Those added first get the GPU's memory first. */
bool tt_interleaved_add(tt_interleaved_run *run, tt_candidate *candidate, tt_error *err);
/* Checks, times and checks again every candidate. One that fails gets that status, and the rest go on without it. */
bool tt_interleaved_time(tt_interleaved_run *run, const tt_run_length *length, tt_error *err);
/* The length of a sustained run that may take `budget_ms` in all. */
tt_run_length tt_sustained_length(double budget_ms);

static inline bool tt_timed_ok(const tt_timed_candidate *timed) { return timed->result.status == TT_STATUS_OK; }
/* The candidate's part in the run, if it had one and passed; else NULL. Accepts a NULL run. */
const tt_timed_candidate *tt_interleaved_find(const tt_interleaved_run *run, const tt_candidate *candidate);

static inline bool tt_interleaved_by_time(const tt_interleaved_run *run) {
  return run->by_time_alone || tt_tuning_description(run->tuning)->follows_time;
}

/* In judge.c. Takes in one more sample of a candidate. */
bool tt_interleaved_add_sample(tt_interleaved_run *run, tt_timed_candidate *timed, const tt_round_sample *sample,
                               tt_error *err);
/* Brings the results, the standings and the ranking up to date. */
bool tt_interleaved_judge(tt_interleaved_run *run, tt_error *err);
/* The first gives each baseline its twin, if it has one, and the second gives it the twin's outcome after the run. */
void tt_interleaved_pair_twins(tt_interleaved_run *run);
bool tt_interleaved_copy_twins(tt_interleaved_run *run, tt_error *err);
/* A new array of a candidate's times. */
json_t *tt_interleaved_samples(const tt_timed_candidate *timed);

#endif
