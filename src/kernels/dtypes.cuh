// Every conversion between a dtype's type in memory and the type that arithmetic uses. A new narrow
// float needs a struct, a `widen` and a `narrow`, all before `round_to`.
// Lua kernels take single definitions from this file: see lua_semantics.cuh for the rules.
#pragma once
#include "kernels/common.cuh"

namespace ops {

struct Half {
  unsigned short bits;
};

template <typename T> OPS_INLINE T widen(T x) { return x; }

OPS_INLINE float widen(Half x) {
  float wide;
  asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(x.bits));
  return wide;
}

template <typename T, typename V> OPS_INLINE void narrow(T &to, V x) { to = (T)x; }

// A double is rounded once, not by way of a float.
template <typename V> OPS_INLINE void narrow(Half &to, V x) {
  if constexpr (sizeof(V) == 8)
    asm("cvt.rn.f16.f64 %0, %1;" : "=h"(to.bits) : "d"((double)x));
  else
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(to.bits) : "f"((float)x));
}

// The value that `x` has after it is stored as a T and loaded again.
template <typename T, typename V> OPS_INLINE auto round_to(V x) {
  T stored;
  narrow(stored, x);
  return widen(stored);
}

// A float or a double as the integer type T: truncated, clamped to T's range, and 0 for NaN. The
// hardware gives that 0 only from a float to 32 bits.
template <typename T, typename V> OPS_INLINE T saturate(V x) {
  constexpr bool is_signed = T(-1) < 0, is_float = sizeof(V) == 4;
  if constexpr (sizeof(T) < 4) {
    const int high = (1 << (8 * sizeof(T) - is_signed)) - 1;
    return min(max(saturate<int>(x), is_signed ? ~high : 0), high);
  } else if constexpr (sizeof(T) == 4) {
    if constexpr (is_float)
      return is_signed ? __float2int_rz(x) : __float2uint_rz(x);
    else
      return x != x ? 0 : is_signed ? __double2int_rz(x) : __double2uint_rz(x);
  } else if constexpr (is_float) {
    return x != x ? 0 : is_signed ? __float2ll_rz(x) : __float2ull_rz(x);
  } else {
    return x != x ? 0 : is_signed ? __double2ll_rz(x) : __double2ull_rz(x);
  }
}

} // namespace ops
