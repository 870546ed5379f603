/* A table in delimited text, as people save it. docs/files.md lists what is accepted. */
#ifndef TT_FORMATS_SHEET_H
#define TT_FORMATS_SHEET_H

#include "base/json.h"

enum { TT_SHEET_MAX_COLUMNS = 1024, TT_SHEET_MAX_CELLS = 100000000 };

typedef struct tt_sheet tt_sheet;

/* Cuts up `text`, from tt_text_file_read, in place; it and `path` must outlive the sheet. A sheet has at least one
 * column and one row. */
tt_sheet *tt_sheet_parse(const char *path, char *text, tt_error *err);
void tt_sheet_free(tt_sheet *sheet);

size_t tt_sheet_columns(const tt_sheet *sheet);
size_t tt_sheet_rows(const tt_sheet *sheet);
/* Names are distinct, whatever their letter case, and have '_' for spaces. */
const char *tt_sheet_name(const tt_sheet *sheet, size_t column);
size_t tt_sheet_line(const tt_sheet *sheet, size_t row);
/* Trimmed and unquoted. */
const char *tt_sheet_text(const tt_sheet *sheet, size_t row, size_t column);
/* A new number, boolean or string, or JSON's null for an empty cell. NULL if the number is ambiguous. */
json_t *tt_sheet_value(const tt_sheet *sheet, size_t row, size_t column, tt_error *err);
/* Refuses a column of numbers that has a stray text, such as "n/a", "Total" or "12*". */
bool tt_sheet_check_column(const tt_sheet *sheet, size_t column, tt_error *err);

#endif
