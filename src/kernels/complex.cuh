// The functions of complex numbers, with the branch cuts and special values of C99 and NumPy. The
// sign of a zero says on which side of a cut a number lies.
// Single definitions are copied from here into Lua kernels: follow the rules in lua_semantics.cuh.
#pragma once
#include "kernels/dtypes.cuh"

namespace ops {

template <typename T> struct Limits {
  static constexpr bool WIDE = sizeof(T) == 8;
  static constexpr T HIGH = WIDE ? 0x1p1021 : 0x1p125;  // a sum of two parts below it is finite
  static constexpr T LOW = WIDE ? 0x1p-1000 : 0x1p-110; // a part below it may have lost digits
  static constexpr T LARGE = WIDE ? 0x1p28 : 0x1p13;    // 1 is lost beside its square
  static constexpr T EXP = WIDE ? 709 : 88;             // exp of more may overflow
  static constexpr T LN2 = 0.6931471805599453;
};

// CUDA's hypot may be an ulp too large, and so overflow beside the greatest double.
template <typename T> OPS_INLINE T complex_abs(Complex<T> z) {
  return fmin(hypot(z.re, z.im), fabs(z.re) + fabs(z.im));
}

template <typename T> OPS_INLINE T complex_angle(Complex<T> z) { return atan2(z.im, z.re); }

template <typename T> OPS_INLINE Complex<T> complex_conj(Complex<T> z) { return {z.re, -z.im}; }

template <typename T> OPS_INLINE Complex<T> complex_scaled(Complex<T> z, T factor) {
  return {z.re * factor, z.im * factor};
}

// i times the conjugate. It turns each hyperbolic function into its circular one.
template <typename T> OPS_INLINE Complex<T> complex_swapped(Complex<T> z) { return {z.im, z.re}; }

// An even power of two that brings z to where its modulus is finite and has all its digits.
template <typename T> OPS_INLINE int complex_shift(Complex<T> z) {
  const T most = fmax(fabs(z.re), fabs(z.im));
  return most > Limits<T>::HIGH ? -2 : most < Limits<T>::LOW ? 60 : 0;
}

template <typename T> OPS_INLINE Complex<T> complex_shifted(Complex<T> z, int shift) {
  return complex_scaled(z, (T)__int_as_float((127 + shift) << 23));
}

template <typename T> OPS_INLINE Complex<T> complex_sign(Complex<T> z) {
  if (z == 0) return 0;
  if (isinf(z.re) != isinf(z.im) && z == z)
    return {isinf(z.re) ? copysign((T)1, z.re) : 0, isinf(z.im) ? copysign((T)1, z.im) : 0};
  z = complex_shifted(z, complex_shift(z));
  const T size = complex_abs(z);
  return {z.re / size, z.im / size};
}

template <typename T> OPS_INLINE Complex<T> complex_sqrt(Complex<T> z) {
  if (isinf(z.im)) return {fabs(z.im), z.im};
  if (z == 0) return {0, z.im};
  const int shift = complex_shift(z);
  const Complex<T> w = complex_shifted(z, shift);
  const T root = complex_shifted<T>(sqrt((fabs(w.re) + complex_abs(w)) / 2), -shift / 2).re;
  const T other = fabs(z.im) / (2 * root);
  return z.re < 0 ? Complex<T>(other, copysign(root, z.im))
                  : Complex<T>(root, copysign(other, z.im));
}

// Multiplies the parts by share * exp(x), which may overflow where the products do not.
template <typename T> OPS_INLINE Complex<T> complex_grown(Complex<T> z, T x, T share = 1) {
  const bool is_large = x > Limits<T>::EXP;
  const T factor = exp(is_large ? x / 4 : x);
  if (is_large) z = complex_scaled(complex_scaled(complex_scaled(z, factor), factor), factor);
  return complex_scaled(z, factor * share);
}

// cos y + i sin y.
template <typename T> OPS_INLINE Complex<T> complex_turn(T y) {
  Complex<T> z;
  if constexpr (sizeof(T) == 4)
    sincosf(y, &z.im, &z.re);
  else
    sincos(y, &z.im, &z.re);
  return z;
}

template <typename T> OPS_INLINE Complex<T> complex_exp(Complex<T> z) {
  if (isinf(z.re) && !isfinite(z.im)) return z.re < 0 ? 0 : Complex<T>(z.re, z.im - z.im);
  const Complex<T> w = complex_grown(complex_turn(z.im), z.re);
  return {w.re, z.im == 0 ? z.im : w.im};
}

template <typename T> OPS_INLINE Complex<T> complex_expm1(Complex<T> z) {
  if (!(fabs(z.re) < 1)) {
    const Complex<T> w = complex_exp(z);
    return {w.re - 1, w.im};
  }
  const Complex<T> half = complex_turn(z.im / 2);
  const T grown = expm1(z.re), fall = 2 * half.im * half.im;
  const T sine = z.im / 2 * 2 == z.im ? 2 * half.re * half.im : z.im;
  return {grown * (1 - fall) - fall, (grown + 1) * sine};
}

template <typename T> OPS_INLINE Complex<T> complex_log(Complex<T> z) {
  const int shift = complex_shift(z);
  const T size = complex_abs(complex_shifted(z, shift));
  const T most = fmax(fabs(z.re), fabs(z.im)), least = fmin(fabs(z.re), fabs(z.im));
  const bool is_near_one = size > (T)0.7 && size < (T)1.5;
  // There the squared modulus is 1 + excess, and `lost` is what rounding that sum loses.
  const T excess = fma(least, least, (most - 1) * (most + 1)), lost = excess - (1 + excess - 1);
  const T value = log(is_near_one ? 1 + excess : size);
  return {is_near_one ? (value + lost) / 2 : value - shift * Limits<T>::LN2, complex_angle(z)};
}

template <typename T> OPS_INLINE Complex<T> complex_log1p(Complex<T> z) {
  const Complex<T> w = {z.re + 1, z.im};
  if (!(fabs(z.re) < (T)0.5 && fabs(z.im) < 1)) return complex_log(w);
  return {log1p(fma(z.im, z.im, z.re * (z.re + 2))) / 2, complex_angle(w)};
}

// Small whole powers are multiplied out, so that i ^ 2 is exactly -1.
template <typename T> OPS_INLINE Complex<T> complex_pow(Complex<T> x, Complex<T> y) {
  const T n = fabs(y.re), nan = __int_as_float(0x7fffffff);
  if (y == 0) return 1;
  if (x == 0) return y.re > 0 ? 0 : Complex<T>(nan, nan);
  if (y.im != 0 || n != trunc(n) || n >= 100) return complex_exp(y * complex_log(x));
  int bits = n;
  for (; bits % 2 == 0; bits /= 2) x *= x;
  Complex<T> product = x;
  while (bits /= 2) {
    x *= x;
    if (bits % 2) product *= x;
  }
  return y.re < 0 ? 1 / product : product;
}

// cosh z, or with ODD, sinh z.
template <bool ODD, typename T> OPS_INLINE Complex<T> complex_hyperbolic(Complex<T> z) {
  if (isinf(z.re) && !isfinite(z.im)) return {fabs(z.re), z.im - z.im};
  const bool is_large = fabs(z.re) > Limits<T>::EXP;
  const T even = is_large ? 1 : cosh(z.re), odd = is_large ? copysign(even, z.re) : sinh(z.re);
  const Complex<T> turn = complex_turn(z.im);
  Complex<T> w = {(ODD ? odd : even) * turn.re, (ODD ? even : odd) * turn.im};
  if (is_large) w = complex_grown(w, fabs(z.re), (T)0.5);
  if (z.re == 0 && !isfinite(z.im)) (ODD ? w.re : w.im) = z.re;
  if (z.im == 0) w.im = ODD ? z.im : z.im * copysign((T)1, z.re);
  return w;
}

template <typename T> OPS_INLINE Complex<T> complex_sinh(Complex<T> z) {
  return complex_hyperbolic<true>(z);
}

template <typename T> OPS_INLINE Complex<T> complex_cosh(Complex<T> z) {
  return complex_hyperbolic<false>(z);
}

template <typename T> OPS_INLINE Complex<T> complex_tanh(Complex<T> z) {
  if (isinf(z.re) && !isfinite(z.im)) return copysign((T)1, z.re);
  const Complex<T> turn = complex_turn(z.im);
  if (fabs(z.re) > 20 && isfinite(z.im))
    return {copysign((T)1, z.re), 4 * turn.re * turn.im * exp(-2 * fabs(z.re))};
  const T odd = sinh(z.re), below = odd * odd + turn.re * turn.re;
  return {z.re == 0 ? z.re : odd * sqrt(1 + odd * odd) / below,
          z.im == 0 ? z.im : turn.re * turn.im / below};
}

template <typename T> OPS_INLINE Complex<T> complex_sin(Complex<T> z) {
  return complex_swapped(complex_sinh(complex_swapped(z)));
}

template <typename T> OPS_INLINE Complex<T> complex_cos(Complex<T> z) {
  return complex_cosh<T>({-z.im, z.re});
}

template <typename T> OPS_INLINE Complex<T> complex_tan(Complex<T> z) {
  return complex_swapped(complex_tanh(complex_swapped(z)));
}

// Kahan's products of square roots. Far from 0 they could overflow, and a logarithm is as exact.
template <typename T> OPS_INLINE Complex<T> complex_asin(Complex<T> z) {
  if (fmax(fabs(z.re), fabs(z.im)) > Limits<T>::LARGE)
    return {atan2(z.re, fabs(z.im)), copysign(complex_log(z).re + Limits<T>::LN2, z.im)};
  const Complex<T> a = complex_sqrt<T>({1 - z.re, -z.im}), b = complex_sqrt<T>({1 + z.re, z.im});
  return {z.re == 0 ? z.re : atan2(z.re, a.re * b.re - a.im * b.im),
          copysign(asinh(a.re * b.im - a.im * b.re), z.im)};
}

template <typename T> OPS_INLINE Complex<T> complex_acos(Complex<T> z) {
  if (fmax(fabs(z.re), fabs(z.im)) > Limits<T>::LARGE)
    return {atan2(fabs(z.im), z.re), copysign(complex_log(z).re + Limits<T>::LN2, -z.im)};
  const Complex<T> a = complex_sqrt<T>({1 - z.re, -z.im}), b = complex_sqrt<T>({1 + z.re, z.im});
  return {z.re == 0 ? (T)1.5707963267948966 : 2 * atan2(a.re, b.re),
          copysign(asinh(b.re * a.im - b.im * a.re), -z.im)};
}

template <typename T> OPS_INLINE Complex<T> complex_asinh(Complex<T> z) {
  return complex_swapped(complex_asin(complex_swapped(z)));
}

template <typename T> OPS_INLINE Complex<T> complex_acosh(Complex<T> z) {
  const Complex<T> w = complex_acos(z);
  return {fabs(w.im), copysign(w.re, z.im)};
}

template <typename T> OPS_INLINE Complex<T> complex_atanh(Complex<T> z) {
  const T x = fabs(z.re), y = fabs(z.im), right_angle = 1.5707963267948966;
  Complex<T> w;
  if (isinf(x) || isinf(y)) {
    w = {0, y == y ? right_angle : y};
  } else if (fmax(x, y) > Limits<T>::LARGE) {
    w = 1 / Complex<T>(x, y);
    w.im += right_angle;
  } else {
    const T gap = hypot(1 - x, y); // from the pole, where its square may underflow
    w.re = gap < (T)0.25 ? (log(hypot(1 + x, y)) - log(gap)) / 2 : log1p(4 * x / gap / gap) / 4;
    w.im = atan2(2 * y, (1 - x) * (1 + x) - y * y) / 2;
  }
  return {copysign(x == 0 ? x : w.re, z.re), copysign(w.im, z.im)};
}

template <typename T> OPS_INLINE Complex<T> complex_atan(Complex<T> z) {
  return complex_swapped(complex_atanh(complex_swapped(z)));
}

} // namespace ops
