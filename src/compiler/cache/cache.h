/* The disk cache, which maps keys to bytes. It is only an optimisation, so it reports no errors.

   The folder has 16 private subfolders, or shards, each with its share of the size limit, so that a
   store scans only a sixteenth of the entries. An entry is a checksum followed by the bytes. */
#ifndef CUDALUA_COMPILER_CACHE_CACHE_H
#define CUDALUA_COMPILER_CACHE_CACHE_H

#include "base/blake2b.h"
#include "compiler/nvrtc/nvrtc.h"

enum { CACHE_LIMIT = 512 << 20, CACHE_SHARDS = 16 };

/* False if the entry is missing, damaged, or where another user could have written it. */
bool cache_fetch(const char *folder, const Digest *key, Text *bytes);

/* Stores atomically, and evicts the least recently used entries if the shard is full. */
void cache_store(const char *folder, const Digest *key, const Text *bytes);

/* How many entries the folder holds, and their bytes. */
void cache_measure(const char *folder, size_t *entries, size_t *bytes);

/* serialize.c: `count` is the number of lowered names. An output without PTX records a failed
   compile. The output that is read lives in `arena`; ERR_IO means that the bytes are not valid. */
void entry_write(const CompileOutput *output, size_t count, Text *bytes);
Status entry_read(const Text *bytes, size_t count, Arena *arena, CompileOutput *output);

#endif
