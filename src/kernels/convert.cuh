// The kernel convert<To, From>, whose template arguments are the names of scalar dtypes.
#include "kernels/dtypes.cuh"
#include "kernels/strided_copy.cuh"

typedef signed char int8;
typedef short int16;
typedef int int32;
typedef long long int64;
typedef unsigned char uint8;
typedef unsigned short uint16;
typedef unsigned uint32;
typedef unsigned long long uint64;
typedef ops::Half float16;
typedef ops::BFloat bfloat16;
typedef float float32;
typedef double float64;
typedef ops::Complex<float> complex64;
typedef ops::Complex<double> complex128;

namespace ops {

template <typename T> struct Stored { typedef T type; };
template <> struct Stored<bool> { typedef Truth type; };

template <typename T, int N> struct alignas(sizeof(T) * N > 16 ? 16 : sizeof(T) * N) Lanes {
  typename Stored<T>::type at[N];
  Lanes() = default;
  template <typename From> __device__ explicit Lanes(const Lanes<From, N> &from) {
    for (int i = 0; i < N; i++) cast(at[i], +widen(from.at[i]));
  }
};

} // namespace ops

template <typename To, typename From> __global__ void convert(const CopyArguments c) {
  if (c.packed)
    ops::strided_copy<ops::Lanes<To, COPY_LANES>, ops::Lanes<From, COPY_LANES>>(c);
  else
    ops::strided_copy<ops::Lanes<To, 1>, ops::Lanes<From, 1>>(c);
}
