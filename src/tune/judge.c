/* An interleaved run's samples, as results and standings. */
#include <math.h>
#include <string.h>

#include "tune/interleaved.h"

static bool may_win(const tt_timed_candidate *timed) {
  return tt_timed_ok(timed) && timed->rounds && timed->result.subject.config && !timed->result.over_limit;
}

/* Any objective is judged round by round, by scoring a result made of that round's sample alone. */
bool tt_interleaved_add_sample(tt_interleaved_run *run, tt_timed_candidate *timed, const tt_round_sample *sample,
                               tt_error *err) {
  const uint32_t round = timed->rounds++;
  timed->samples = tt_realloc(timed->samples, timed->rounds, sizeof *sample);
  timed->scores = tt_realloc(timed->scores, timed->rounds, sizeof(double));
  timed->samples[round] = *sample;
  timed->scores[round] = sample->time_ms;
  if (tt_interleaved_by_time(run) || !timed->result.subject.config) return true;
  tt_result *single = tt_struct_new(&tt_result_schema);
  tt_struct_update(&tt_result_schema, single, &timed->result);
  tt_summarize(&sample->time_ms, 1, 0, tt_tuning_description(run->tuning)->timing.percentiles, &single->times);
  single->measurement.enqueue_ms = sample->enqueue_ms;
  single->measurement.energy_j = sample->energy_j;
  const bool ok = tt_tuning_score(run->tuning, single, err);
  timed->scores[round] = single->score;
  tt_struct_free(&tt_result_schema, single);
  return ok;
}

/* At the power cap the clock steps up and down by several percent. Candidates that share their rounds would have their
 * medians on different steps, so each sample is divided by its round's pace. */
static void find_paces(tt_interleaved_run *run) {
  free(run->paces);
  run->paces = NULL;
  if (run->method != TT_METHOD_SUSTAINED || !run->power_capped || !tt_interleaved_by_time(run)) return;
  const double *times[TT_MAX_INTERLEAVED];
  uint32_t count = 0;
  for (const tt_timed_candidate *timed = run->timed; timed < run->timed + run->count; timed++)
    if (tt_timed_ok(timed) && timed->rounds && !timed->apart) times[count++] = timed->scores;
  if (count < 2) return;
  run->paces = tt_alloc(run->rounds, sizeof *run->paces);
  tt_round_paces(times, count, run->rounds, run->paces);
}

static bool summarize(tt_interleaved_run *run, tt_timed_candidate *timed, tt_error *err) {
  tt_result *result = &timed->result;
  float *values = tt_alloc(timed->rounds, sizeof *values);
  const double *paces = (timed->twin ? timed->twin : timed)->apart ? NULL : run->paces;
  for (uint32_t i = 0; i < timed->rounds; i++) values[i] = (float)(timed->samples[i].time_ms / (paces ? paces[i] : 1));
  tt_summarize(values, timed->rounds, run->tick_ms, tt_tuning_description(run->tuning)->timing.percentiles,
               &result->times);
  for (uint32_t i = 0; i < timed->rounds; i++) values[i] = timed->samples[i].enqueue_ms;
  result->measurement.enqueue_ms = tt_median(values, timed->rounds);
  uint32_t metered = 0;
  for (uint32_t i = 0; i < timed->rounds; i++)
    if (!isnan(timed->samples[i].energy_j)) values[metered++] = timed->samples[i].energy_j;
  if (metered) result->measurement.energy_j = tt_median(values, metered);
  free(values);
  if (!run->by_time_alone) return tt_tuning_score(run->tuning, result, err);
  tt_tuning_rate(run->tuning, result);
  result->score = result->times.time_ms;
  return true;
}

/* A tail or an extreme cannot be seen in one round, so such objectives, and the user's own, rank by the whole result.
 */
static bool outranks(const tt_timed_candidate *a, const tt_timed_candidate *b, bool by_time) {
  const bool a_level = a->standing <= TT_TIED, b_level = b->standing <= TT_TIED;
  if (by_time && a_level != b_level) return a_level;
  return a->result.score < b->result.score;
}

static void add_to_ranking(tt_interleaved_run *run, uint32_t index, tt_standing standing) {
  run->timed[index].standing = standing;
  uint32_t at = run->ranked++;
  for (; at > 0 && outranks(&run->timed[index], &run->timed[run->ranking[at - 1]], tt_interleaved_by_time(run)); at--)
    run->ranking[at] = run->ranking[at - 1];
  run->ranking[at] = index;
}

bool tt_interleaved_judge(tt_interleaved_run *run, tt_error *err) {
  const double *scores[TT_MAX_INTERLEAVED];
  uint32_t members[TT_MAX_INTERLEAVED], order[TT_MAX_INTERLEAVED], count = 0;
  tt_standing standings[TT_MAX_INTERLEAVED];
  find_paces(run);
  for (uint32_t i = 0; i < run->count; i++) {
    tt_timed_candidate *timed = &run->timed[i];
    if (tt_timed_ok(timed) && timed->rounds && !summarize(run, timed, err)) return false;
    if (!may_win(timed) || timed->apart) continue;
    scores[count] = timed->scores;
    members[count++] = i;
  }
  const double tick = tt_interleaved_by_time(run) ? run->tick_ms : 0;
  run->settled = tt_judge_final(scores, count, run->rounds, tick, standings, order);
  run->ranked = 0;
  for (uint32_t place = 0; place < count; place++) add_to_ranking(run, members[order[place]], standings[order[place]]);
  for (uint32_t i = 0; i < run->count; i++)
    if (may_win(&run->timed[i]) && run->timed[i].apart) add_to_ranking(run, i, TT_BEHIND);
  for (uint32_t place = 0; place < run->ranked; place++) {
    tt_timed_candidate *timed = &run->timed[run->ranking[place]];
    timed->result.tied = tt_maybe_of(place > 0 && timed->standing != TT_BEHIND);
  }
  return true;
}

void tt_interleaved_pair_twins(tt_interleaved_run *run) {
  tt_key codes[TT_MAX_INTERLEAVED];
  for (uint32_t i = 0; i < run->count; i++)
    codes[i] = tt_timed_ok(&run->timed[i]) ? tt_candidate_code(run->timed[i].candidate) : (tt_key){{0}};
  for (uint32_t i = 0; i < run->count; i++)
    for (uint32_t j = 0; j < run->count && run->timed[i].result.subject.baseline && codes[i].hex[0]; j++)
      if (run->timed[j].result.subject.config && strcmp(codes[i].hex, codes[j].hex) == 0)
        run->timed[i].twin = &run->timed[j];
}

bool tt_interleaved_copy_twins(tt_interleaved_run *run, tt_error *err) {
  for (tt_timed_candidate *timed = run->timed; timed < run->timed + run->count; timed++) {
    const tt_timed_candidate *twin = timed->twin;
    if (!twin) continue;
    tt_struct_update(&tt_measurement_schema, &timed->result.measurement, &twin->result.measurement);
    tt_texts_add_all(&timed->result.warnings, &twin->result.warnings);
    if (!tt_timed_ok(twin)) {
      tt_result_fail(&timed->result, twin->result.status, twin->result.message);
      timed->result.timeout_s = twin->result.timeout_s;
      timed->result.transient = twin->result.transient;
      timed->crowded_out = twin->crowded_out;
      continue;
    }
    for (uint32_t round = 0; round < twin->rounds; round++)
      if (!tt_interleaved_add_sample(run, timed, &twin->samples[round], err)) return false;
    if (timed->rounds && !summarize(run, timed, err)) return false;
  }
  return true;
}

json_t *tt_interleaved_samples(const tt_timed_candidate *timed) {
  json_t *samples = json_array();
  for (uint32_t i = 0; i < timed->rounds; i++)
    json_array_append_new(samples, json_real(round(timed->samples[i].time_ms * 1e6) / 1e6));
  return samples;
}
