// How a kernel reports an error without a fault.
// Single definitions are copied from here into Lua kernels: follow the rules in lua_semantics.cuh.
#pragma once
#include "kernels/common.cuh"

namespace ops {

// Records the first error, which the host raises at the next synchronization. The buffer is in host
// memory and slow to reach, so later errors stop at a cached read, which the fence updates.
template <typename... V> OPS_INLINE void post(ErrorBuffer *box, unsigned message, V... values) {
  if (box->message) return;
  if (!*(volatile unsigned *)&box->message && !atomicCAS(&box->message, 0, message)) {
    const long long list[] = {(long long)values...};
    for (int i = 0; i < sizeof...(V); i++) box->values[i] = list[i];
  }
  __threadfence();
}

} // namespace ops
