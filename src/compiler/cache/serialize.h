/* Converts the output of one run of NVRTC to and from the bytes of a cache entry. */
#ifndef CUDALUA_COMPILER_CACHE_SERIALIZE_H
#define CUDALUA_COMPILER_CACHE_SERIALIZE_H

#include "compiler/nvrtc/nvrtc.h"

/* `count` is the number of lowered names. An output without PTX records a failed compile. */
void entry_write(const CompileOutput *output, size_t count, Text *bytes);

/* The output lives in `arena`. ERR_IO means that the bytes are not a valid entry. */
Status entry_read(const Text *bytes, size_t count, Arena *arena, CompileOutput *output);

#endif
