// How a kernel reports an error without a fault.
// Lua kernels take single definitions from this file: see lua_semantics.cuh for the rules.
#pragma once
#include "kernels/common.cuh"

namespace ops {

// The first error goes to the host, which raises it at the next wait. The mailbox is in host memory
// and slow to reach, so later errors stop at the cached copy, which the fence refreshes.
template <typename... V> OPS_INLINE void post(Mailbox *box, unsigned message, V... values) {
  if (box->message) return;
  if (!*(volatile unsigned *)&box->message && !atomicCAS(&box->message, 0, message)) {
    const long long list[] = {(long long)values...};
    for (int i = 0; i < sizeof...(V); i++) box->values[i] = list[i];
  }
  __threadfence();
}

} // namespace ops
