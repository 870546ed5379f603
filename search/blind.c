/* The strategies that ignore scores: exhaustive and random. */
#include "search/method.h"

static tt_ask propose_next(tt_search *search, tt_point *point, tt_error *err) {
  (void)err;
  uint64_t *next = search->state;
  *point = tt_space_point(search->space, (*next)++);
  return TT_ASK_POINT;
}

static tt_ask propose_random(tt_search *search, tt_point *point, tt_error *err) {
  (void)err;
  return tt_search_random(search, point);
}

const tt_method tt_method_exhaustive = {"exhaustive", TT_METHOD_BLIND, sizeof(uint64_t), propose_next, NULL};
const tt_method tt_method_random = {"random", TT_METHOD_BLIND, 1, propose_random, NULL};
