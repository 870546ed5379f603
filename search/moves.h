/* Random moves between valid points, which the adaptive strategies share. */
#ifndef TT_SEARCH_MOVES_H
#define TT_SEARCH_MOVES_H

#include "search/space.h"

/* Changes `changes` random parameters, and more if no valid point is that near. False, with the point as it was, if a
 * few tries find none. */
bool tt_mutate(tt_space *space, tt_pcg *rng, tt_point *point, uint32_t changes);
/* Takes each parameter from `other` with even odds. The result may be invalid. */
void tt_cross(const tt_space *space, tt_pcg *rng, tt_point *point, const tt_point *other);

#endif
