/* Tuning on one GPU, or on several with a supervisor process each. */
#ifndef TT_CLI_DEVICES_H
#define TT_CLI_DEVICES_H

#include "tune/lab.h"

/* Each sets `report`'s "device", and hands every outcome to `sink`. */
bool tt_sweep_on_one(tt_job *job, const json_t *flags, tt_procedure *procedure, json_t *report, tt_outcome_sink *sink,
                     tt_error *err);
/* Problems are shared out among the cards of one model, and repeated for each model. */
bool tt_tune_on_many(const char *script, const json_t *flags, json_t *report, tt_outcome_sink *sink, tt_error *err);
/* The process of one of those cards. */
bool tt_tuner_main(tt_error *err);

/* A sink for a report: appends to its "problems". */
tt_outcome_sink tt_collect_outcome;

#endif
