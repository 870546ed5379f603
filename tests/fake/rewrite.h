/* The text work of the fake NVRTC. */
#ifndef TT_FAKE_REWRITE_H
#define TT_FAKE_REWRITE_H

#include "base/buf.h"

/* Turns preprocessed CUDA C++ into C++ with the same lines. The text ends inside `__fake_entries`, which this closes
 * after adding the extern "C" kernels. */
void fake_rewrite_source(const char *text, tt_buf *out);
/* Rewords the host compiler's messages as NVRTC has them. */
void fake_rewrite_log(const char *text, tt_buf *out);

#endif
