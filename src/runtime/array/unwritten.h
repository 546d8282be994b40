/* Lets the emulator tell that nothing has written a new array, even in a reused block. */
#ifndef CUDALUA_RUNTIME_ARRAY_UNWRITTEN_H
#define CUDALUA_RUNTIME_ARRAY_UNWRITTEN_H

#include "runtime/array/array.h"

/* Fills a new array of the emulator with UNWRITTEN_WORD. A graph would do that again at each
   replay, so nothing is done while the stream records. */
Status array_mark_unwritten(const Array *array, Stream *stream);

#endif
