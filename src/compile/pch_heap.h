/* The heap in which NVRTC holds a precompiled header. */
#ifndef TT_COMPILE_PCH_HEAP_H
#define TT_COMPILE_PCH_HEAP_H

#include "compile/nvrtc.h"

/* Makes the heap large enough for CUB, and keeps its pages from one compile to the next. Call it once, in a compiler
 * process, before the first header is precompiled. */
void tt_pch_heap_prepare(const tt_nvrtc *nvrtc);

#endif
