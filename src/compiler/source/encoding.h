/* Converts source files from the encodings and line ends that editors save to what NVRTC reads. */
#ifndef CUDALUA_COMPILER_SOURCE_ENCODING_H
#define CUDALUA_COMPILER_SOURCE_ENCODING_H

#include "base/text.h"

/* Appends UTF-8 whose every line ends in "\n". It reads UTF-8, UTF-16 and Latin-1, with or without
   a byte-order mark, and any kind of line end. Outside strings, the no-break and zero-width spaces
   that come with code from a web page become plain ones. `name` is for the error about a binary
   file. */
Status encoding_normalise(const char *bytes, size_t length, const char *name, Text *text);

#endif
