/* Ctrl-C and SIGTERM as a request to stop. A second one ends the process at once. */
#ifndef TT_PROC_INTERRUPT_H
#define TT_PROC_INTERRUPT_H

#include "base/error.h"

/* Catches them, or gives them back their default action. */
void tt_interrupt_catch(bool catching);
/* False, with TT_INTERRUPTED, once one has come. */
bool tt_keep_going(tt_error *err);

#endif
