// Products whose exponent cannot overflow. Threads multiply runs of factors that a loop would never
// multiply alone, such as those after a zero, and those products may be beyond any double.
#pragma once
#include "kernels/dtypes.cuh"

namespace ops {

OPS_INLINE double largest_part(double x) { return fabs(x); }
OPS_INLINE double largest_part(Complex<double> z) { return fmax(fabs(z.re), fabs(z.im)); }

OPS_INLINE double times(double x, double factor) { return x * factor; }
OPS_INLINE Complex<double> times(Complex<double> z, double factor) {
  return {z.re * factor, z.im * factor};
}

// `value` times 2 ^ (600 * steps), where V is a double or a complex one. A finite value that is not
// zero stays within 2 ^ -500 and 2 ^ 500. Scaling it rounds nothing.
template <typename V> struct Extended {
  V value;
  i64 steps;
  Extended() = default;
  template <typename T> OPS_INLINE explicit Extended(T x, i64 steps = 0) {
    const double size = largest_part((V)x);
    const int step = (size > 0x1p500) - (size < 0x1p-500);
    value = times((V)x, step > 0 ? 0x1p-600 : step < 0 ? 0x1p600 : 1), this->steps = steps + step;
  }
  friend OPS_INLINE Extended operator*(Extended x, Extended y) {
    return Extended(x.value * y.value, x.steps + y.steps);
  }
  OPS_INLINE V plain() const {
    V x = value;
#pragma unroll
    for (int i = 0; i < 3; i++) x = times(x, steps > i ? 0x1p600 : steps < -i ? 0x1p-600 : 1);
    return x;
  }
};

// An element of a result, for `narrow`.
template <typename T> struct Rounded {
  T stored;
  Rounded() = default;
  template <typename V> OPS_INLINE explicit Rounded(Extended<V> x) { narrow(stored, x.plain()); }
};

} // namespace ops
