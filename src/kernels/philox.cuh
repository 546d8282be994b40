// The counter-based generator behind all random numbers.
// Single definitions are copied from here into Lua kernels: follow the rules in lua_semantics.cuh.
#pragma once
#include "kernels/common.cuh"

namespace ops {

// Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011).
OPS_INLINE uint4 philox(const RngOffset &rng_offset, unsigned long long counter) {
  unsigned long long seed = rng_offset.seed, sequence = rng_offset.sequence;
  if (rng_offset.replay) seed = rng_offset.replay[0], sequence += rng_offset.replay[1];
  uint4 x = {(unsigned)counter, (unsigned)(counter >> 32), (unsigned)sequence,
             (unsigned)(sequence >> 32)};
  unsigned low_key = seed, high_key = seed >> 32;
#pragma unroll
  for (int round = 0; round < 10; round++) {
    x = {__umulhi(0xCD9E8D57u, x.z) ^ x.y ^ low_key, 0xCD9E8D57u * x.z,
         __umulhi(0xD2511F53u, x.x) ^ x.w ^ high_key, 0xD2511F53u * x.x};
    low_key += 0x9E3779B9u, high_key += 0xBB67AE85u;
  }
  return x;
}

} // namespace ops
