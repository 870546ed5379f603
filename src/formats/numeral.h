/* Numbers as people and spreadsheets write them: 1.5, 1,5, 1 024, 1.024,5, 1,5E-3. */
#ifndef TT_FORMATS_NUMERAL_H
#define TT_FORMATS_NUMERAL_H

#include "base/json.h"

/* The decimal marks under which a text is a number, as a set. "1,024" is one under both, with different values. */
enum { TT_MARK_POINT = 1, TT_MARK_COMMA = 2, TT_MARK_EITHER = 3 };

uint32_t tt_numeral_marks(const char *text);
/* An integer if it is whole, else a float; NULL if it is no number under this one mark. */
json_t *tt_numeral_value(const char *text, uint32_t mark);

#endif
