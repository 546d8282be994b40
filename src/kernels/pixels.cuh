// What the kernels for pictures share: how a picture goes on past its edges, and how a result is
// stored. A picture is packed, as height x width x channels.
#pragma once
#include "kernels/dtypes.cuh"

namespace ops {

enum Edge { REFLECT, NEAREST, WRAP, CONSTANT }; // as in image/picture.lua

// The place on an axis of `length` pixels that stands for place `i`, or -1 for the constant.
OPS_INLINE i64 inside(i64 i, i64 length, int edge) {
  if ((u64)i < (u64)length) return i;
  if (edge == CONSTANT) return -1;
  if (edge == NEAREST) return i < 0 ? 0 : length - 1;
  const i64 period = edge == WRAP ? length : 2 * length;
  i %= period;
  if (i < 0) i += period;
  return i < length ? i : period - 1 - i;
}

template <typename T> constexpr bool IS_FLOAT = T(0.5) != 0;

// A mean that goes into an integer picture is rounded to the nearest.
template <typename To, typename V> OPS_INLINE void store(To &to, V x) {
  if constexpr (IS_FLOAT<V> && !IS_FLOAT<decltype(widen(to))>)
    cast(to, rint(x));
  else
    narrow(to, x);
}

} // namespace ops
