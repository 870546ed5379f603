/* What is known of one problem, in bounded memory: the results themselves stay in the store. */
#ifndef TT_TUNE_LEDGER_H
#define TT_TUNE_LEDGER_H

#include "base/json.h"
#include "base/status.h"

enum { TT_LEDGER_TOP = 24 };

/* Zeroed, it is empty. */
typedef struct {
  uint64_t counts[TT_STATUS_COUNT], over_limit;
  json_t *top;      /* the best results within the limits, best first */
  json_t *failures; /* by cause */
  json_t *front, *contexts;
} tt_ledger;

void tt_ledger_free(tt_ledger *ledger);
void tt_ledger_add(tt_ledger *ledger, json_t *result);
/* The time of the best result, or INFINITY. */
double tt_ledger_best_ms(const tt_ledger *ledger);
uint64_t tt_ledger_failed(const tt_ledger *ledger);
/* Sets an outcome's counts, failures, front and contexts. */
void tt_ledger_report(const tt_ledger *ledger, json_t *outcome);

tt_status tt_result_status(const json_t *result);

#endif
