/* One problem in a lab: what the search, the final and the bench share. */
#ifndef TT_TUNE_RUN_H
#define TT_TUNE_RUN_H

#include "tune/lab.h"
#include "tune/ledger.h"
#include "tune/trial.h"

typedef struct {
  tt_lab *lab;
  tt_job *job;
  tt_setting setting;
  tt_task task;
  tt_trial *reference; /* NULL if there is none */
  tt_trial *guests;    /* a list: the baselines and the named configurations */
  json_t *previous;    /* the stored final */
  json_t *outcome;
  tt_ledger ledger;
  uint64_t measured;
  double start, timing_ms, copy_gbps;
  bool doomed; /* the error is this problem's alone: the sweep goes on */
} tt_run;

bool tt_run_open(tt_run *run, tt_lab *lab, tt_job *job, size_t index, tt_error *err);
/* Gives the outcome if `ok`, or if the error ends only this problem; otherwise NULL. */
json_t *tt_run_close(tt_run *run, bool ok, const tt_error *err);
static inline const json_t *tt_run_info(const tt_run *run, const char *key) {
  return json_object_get(run->setting.info, key);
}

/* Adds a guest, unless one has its key. Takes the reference to `subject`. */
bool tt_run_invite(tt_run *run, json_t *subject, tt_error *err);
bool tt_run_invite_baselines(tt_run *run, tt_error *err);
/* The stored winner, if it is still in the space. */
bool tt_run_invite_winner(tt_run *run, const char *name, tt_error *err);

/* Makes sure that a worker has this problem's buffers and expected outputs. */
bool tt_run_ready(tt_run *run, tt_error *err);
/* tt_card_call, with the patience that suits. `trial` may be NULL. */
bool tt_run_call(tt_run *run, const tt_trial *trial, tt_frame *request, tt_frame *reply, tt_error *err);
/* Whether the error is a plan's own fault; if so, makes it the result's status. */
bool tt_run_blame(const tt_run *run, json_t *result, const tt_error *err);
/* Sets a timed result's rates, metrics and score. */
bool tt_run_score(tt_run *run, json_t *result, tt_error *err);
/* Moves what the worker said into a result, keeping the warnings of both. */
void tt_result_update(json_t *result, const json_t *reply);

/* In resume.c. Rebuilds the ledger from the stored results that still hold, and tells them to `search`, if given. */
bool tt_run_resume(tt_run *run, tt_search *search, tt_error *err);
/* Hints the named configurations, and the winners of the nearest problems and of other GPUs. */
bool tt_run_warm_start(tt_run *run, tt_search *search, tt_error *err);
/* Whether a stored failure might not happen now: its limit has risen, or it was not the plan's fault. */
bool tt_run_should_retry(const tt_run *run, const json_t *result);
tt_outcome tt_outcome_of(const json_t *result);

/* In pipeline.c and final.c. */
bool tt_run_search(tt_run *run, tt_search *search, double seconds, tt_error *err);
bool tt_run_final(tt_run *run, tt_error *err);

#endif
