/* BLAKE2b with a 256-bit result (RFC 7693): the cache's keys and checksums. */
#ifndef CUDALUA_BASE_BLAKE2B_H
#define CUDALUA_BASE_BLAKE2B_H

#include <stddef.h>
#include <stdint.h>

typedef struct Digest {
  uint8_t bytes[32];
} Digest;

typedef struct Hash {
  uint64_t state[8], total;
  uint8_t block[128];
  size_t filled;
} Hash;

Hash hash_start(void);
void hash_bytes(Hash *hash, const void *bytes, size_t length);

/* These also hash where a part ends, so that "ab", "c" differs from "a", "bc". */
void hash_string(Hash *hash, const char *string);
void hash_number(Hash *hash, uint64_t number);

Digest hash_finish(Hash *hash);

#endif
