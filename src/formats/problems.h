/* Lists of problems, as --problems takes them. */
#ifndef TT_FORMATS_PROBLEMS_H
#define TT_FORMATS_PROBLEMS_H

#include "base/json.h"

/* A non-empty array of objects, from CSV, JSON Lines or a JSON array, told apart by content. Values are integers,
 * floats that are not whole, booleans and strings. Keys keep their letter case; an empty cell gives no key. */
json_t *tt_problems_read(const char *path, tt_error *err);

#endif
