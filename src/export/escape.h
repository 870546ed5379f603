/* Users' text stays text: one writer for each place that it goes. Each appends valid UTF-8, whatever it is given. */
#ifndef TT_EXPORT_ESCAPE_H
#define TT_EXPORT_ESCAPE_H

#include "base/buf.h"

/* One line that a terminal shows as it is: control and text-direction characters become \x1b, \u202e and the like. */
void tt_escape_terminal(tt_buf *out, const char *text);
/* The same, with Markdown's marks disarmed; safe in a table cell. */
void tt_escape_markdown(tt_buf *out, const char *text);
/* A CSV cell, quoted if need be. Text that a spreadsheet would take for a formula gets an apostrophe in front, as does
 * text that starts with apostrophes before such a mark; numbers do not. */
void tt_escape_csv(tt_buf *out, const char *text);
/* HTML or SVG content, or a quoted attribute. Line breaks and tabs are kept. */
void tt_escape_html(tt_buf *out, const char *text);
/* String literals with their quotes, in ASCII. The C form is also safe inside a comment. */
void tt_escape_c(tt_buf *out, const char *text);
void tt_escape_lua(tt_buf *out, const char *text);
/* Letters and digits, with one '_' for each run of anything else between them; it may be empty. */
void tt_escape_word(tt_buf *out, const char *text);

/* The columns that valid UTF-8 takes on a terminal. */
size_t tt_text_width(const char *text);

#endif
