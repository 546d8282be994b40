// Every conversion between a dtype's type in memory and the type that arithmetic uses. A new narrow
// float needs a struct, a `widen` and a `narrow`, all before `round_to`.
// Single definitions are copied from here into Lua kernels: follow the rules in lua_semantics.cuh.
#pragma once
#include "kernels/common.cuh"

namespace ops {

struct Half {
  unsigned short bits;
};

// bfloat16: the upper 16 bits of a float.
struct BFloat {
  unsigned short bits;
};

// complex64 and complex128, laid out as cuFloatComplex is. Their functions are in complex.cuh.
template <typename T> struct Complex {
  alignas(2 * sizeof(T)) T re;
  T im;
  using Z = Complex;
  Complex() = default;
  OPS_INLINE Complex(T re, T im = 0) : re(re), im(im) {}
  template <typename U> OPS_INLINE explicit Complex(Complex<U> z) : re(z.re), im(z.im) {}
  OPS_INLINE explicit operator bool() const { return re != 0 || im != 0; }
  friend OPS_INLINE bool operator==(Z x, Z y) { return x.re == y.re && x.im == y.im; }
  friend OPS_INLINE bool operator!=(Z x, Z y) { return !(x == y); }
  friend OPS_INLINE Z operator+(Z x) { return x; }
  friend OPS_INLINE Z operator-(Z x) { return {-x.re, -x.im}; }
  friend OPS_INLINE Z operator+(Z x, Z y) { return {x.re + y.re, x.im + y.im}; }
  friend OPS_INLINE Z operator-(Z x, Z y) { return {x.re - y.re, x.im - y.im}; }
  friend OPS_INLINE Z operator*(Z x, Z y) {
    return {x.re * y.re - x.im * y.im, x.re * y.im + x.im * y.re};
  }
  // Smith's method, which squares nothing. Parts near either end of the range are scaled first.
  friend OPS_INLINE Z operator/(Z x, Z y) {
    if (y == 0) return {x.re / fabs(y.re), x.im / fabs(y.re)};
    if (fabs(y.re) < fabs(y.im)) x = {x.im, -x.re}, y = {y.im, -y.re};
    const T ratio = y.im / y.re, up = factor(fmax(fabs(x.re), fabs(x.im))), down = factor(y.re);
    x = {x.re * up, x.im * up};
    const T below = y.re * down + y.im * down * ratio, rest = down / up;
    return {(x.re + x.im * ratio) / below * rest, (x.im - x.re * ratio) / below * rest};
  }
  static OPS_INLINE T factor(T part) {
    constexpr T HIGH = sizeof(T) == 8 ? 0x1p1022 : 0x1p126;
    return fabs(part) > HIGH ? (T)0.5 : fabs(part) < (T)0x1p20 / HIGH ? (T)0x1p60 : 1;
  }
  OPS_INLINE Z &operator+=(Z y) { return *this = *this + y; }
  OPS_INLINE Z &operator-=(Z y) { return *this = *this - y; }
  OPS_INLINE Z &operator*=(Z y) { return *this = *this * y; }
};

template <typename T> OPS_INLINE T widen(T x) { return x; }

OPS_INLINE float widen(Half x) {
  float wide;
  asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(x.bits));
  return wide;
}

OPS_INLINE float widen(BFloat x) { return __uint_as_float((unsigned)x.bits << 16); }

template <typename T, typename V> OPS_INLINE void narrow(T &to, V x) { to = (T)x; }

// A double is rounded once, not by way of a float.
template <typename V> OPS_INLINE void narrow(Half &to, V x) {
  if constexpr (sizeof(V) == 8)
    asm("cvt.rn.f16.f64 %0, %1;" : "=h"(to.bits) : "d"((double)x));
  else
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(to.bits) : "f"((float)x));
}

// Rounds to odd: towards zero, with the last bit set if that was inexact. Rounding this float to 16
// bits gives the same as rounding `x` directly, whereas the nearest float might land on a tie.
template <typename V> OPS_INLINE float to_sticky_float(V x) {
  constexpr bool is_integer = V(0.5) == 0;
  if constexpr (sizeof(V) < 4 || (sizeof(V) == 4 && !is_integer)) {
    return x;
  } else {
    const float cut = !is_integer    ? __double2float_rz(x)
                      : V(-1) < V(1) ? __ll2float_rz(x)
                                     : __ull2float_rz(x);
    return __uint_as_float(__float_as_uint(cut) | ((V)cut != x));
  }
}

// GPUs before sm_80 have no instruction for this. Both branches round to nearest even.
template <typename V> OPS_INLINE void narrow(BFloat &to, V x) {
  const float wide = to_sticky_float(x);
#if __CUDA_ARCH__ >= 800
  asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(to.bits) : "f"(wide));
#else
  const unsigned bits = __float_as_uint(wide);
  to.bits = wide != wide ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
#endif
}

// The value that `x` has after it is stored as a T and loaded again.
template <typename T, typename V> OPS_INLINE auto round_to(V x) {
  T stored;
  narrow(stored, x);
  return widen(stored);
}

// A float or a double as the integer type T: truncated, clamped to T's range, and 0 for NaN. The
// hardware gives 0 for NaN only when it converts a float to 32 bits.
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

// A bool in memory. Any byte but 0 is true, since a bool array may be a view of other data.
struct Truth {
  unsigned char byte;
};

OPS_INLINE bool widen(Truth x) { return x.byte != 0; }

template <typename V> OPS_INLINE void narrow(Truth &to, V x) { to.byte = x != 0; }

// What `astype` does.
template <typename To, typename V> OPS_INLINE void cast(To &to, V x) {
  if constexpr (__is_class(To) || __is_class(V))
    narrow(to, x);
  else if constexpr (V(0.5) == 0)
    to = (To)x;
  else if constexpr (To(0.5) == 0)
    to = saturate<To>(x);
  else
    to = x;
}

} // namespace ops
