/* What every fake library does at each call: log it, and inject faults. docs/testing.md lists the settings. */
#ifndef TT_FAKE_CALLS_H
#define TT_FAKE_CALLS_H

#include <stdint.h>

#include "base/buf.h"

#define FAKE_API __attribute__((visibility("default")))

/* An environment variable. */
const char *fake_text(const char *name, const char *fallback);
double fake_number(const char *name, double fallback);

/* Logs "PID CALL DETAILS". Returns the error to inject, or 0; an injected crash or hang never returns. */
int fake_call(const char *call, const char *format, ...) TT_PRINTF(2, 3);
_Noreturn void fake_hang(void);

#define FAKE_TRY(expression)                                                                                           \
  do {                                                                                                                 \
    const int fake_error = (expression);                                                                               \
    if (fake_error) return fake_error;                                                                                 \
  } while (0)
/* Begins an API function. */
#define FAKE_CALL(...) FAKE_TRY(fake_call(__func__, __VA_ARGS__))
#define FAKE_PLAIN "%s", ""

/* The cards, as both the driver and NVML see them. */
int fake_card_count(void);
void fake_card_name(int card, char *name, size_t size);
void fake_card_uuid(int card, uint8_t uuid[16]);

#endif
