// What the kernels of linear algebra need of a matrix's entries, whether real or complex. Their
// matrices are column-major and follow one another, as LAPACK's and cuSOLVER's do.
//   ENTRY  an entry's type
//   REAL   float or double
#pragma once
#include "kernels/dtypes.cuh"

namespace ops {

template <typename T> OPS_INLINE T real_part(T x) { return x; }
template <typename T> OPS_INLINE T real_part(Complex<T> z) { return z.re; }

template <typename T> OPS_INLINE T conjugate(T x) { return x; }
template <typename T> OPS_INLINE Complex<T> conjugate(Complex<T> z) { return {z.re, -z.im}; }

// Within a factor of 1.5 of the modulus, and much cheaper.
template <typename T> OPS_INLINE T rough_abs(T x) { return fabs(x); }
template <typename T> OPS_INLINE T rough_abs(Complex<T> z) { return fabs(z.re) + fabs(z.im); }

} // namespace ops
