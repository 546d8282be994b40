#include <cudnn.h>
#define CAT(a, b) a##b
#define ALL(...) __VA_ARGS__
#if defined(__NVCC__) && (CUDNN_MAJOR << 1 > 2 ? 0 : 1)
#define BOTH(t) \
  template <int N> __global__ void CAT(k_, t)(t *p) { std::array<t, N> a; } \
  void run_##t() { puts(#t); CAT(k_, t)<1><<<1, 1>>>(0); }
#else
#define BOTH(t) __device__
#endif
ALL(BOTH(int) BOTH(float))
const float r = 2; struct A { char c; } __attribute__((packed));
extern "C"__global__ void k(A a) { r; }
