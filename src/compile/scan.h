/* What a source depends on. NVRTC cannot list includes, so the text is scanned; when in doubt, a file counts. */
#ifndef TT_COMPILE_SCAN_H
#define TT_COMPILE_SCAN_H

#include "base/json.h"

typedef struct tt_scanner tt_scanner;

tt_scanner *tt_scanner_new(void);
void tt_scanner_free(tt_scanner *scanner);

/* A hash of a source's "code" and of all that it and its "headers" may include from "include_dirs". Paths do not count.
 */
bool tt_scanner_digest(tt_scanner *scanner, const json_t *source, tt_key *digest, tt_error *err);
/* The paths of all of a digested source's headers, if any starts with a byte order mark; else NULL. Borrowed. */
json_t *tt_scanner_marked(const tt_scanner *scanner, const json_t *source);
/* Fails if a file has changed since it was scanned, which would put a cubin under the wrong key. */
bool tt_scanner_fresh(const tt_scanner *scanner, tt_error *err);
/* Whether any scanned text has this identifier, or one that starts with `name`_is_. */
bool tt_scanner_mentions(const tt_scanner *scanner, const char *name);
/* An identifier that equals `name` but for letter case, or NULL. */
const char *tt_scanner_other_case(const tt_scanner *scanner, const char *name);

/* Finds the next identifier at or after `*text`, and moves there. Returns its length, or 0 at the end. */
size_t tt_next_identifier(const char **text);

#endif
