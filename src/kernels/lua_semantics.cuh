// The device functions that translated Lua code calls.
//
// This file is never compiled whole. translate/emit/helpers.lua copies just the definitions that a
// kernel names. So a blank line separates definitions, and none has a blank line inside; each comes
// after those that it uses; and none uses a name from common.cuh other than OPS_INLINE.

// A zero that the compiler cannot see. It would turn `x < 0.0 ? x : 0.0` into a minimum, which
// gives a different result for -0.0.
OPS_INLINE double lua_zero() {
  double zero;
  asm("mov.f64 %0, 0d0000000000000000;" : "=d"(zero));
  return zero;
}

OPS_INLINE double lua_huge() { return __longlong_as_double(0x7ff0000000000000); }

OPS_INLINE double lua_nan() { return __longlong_as_double(0x7ff8000000000000); }

OPS_INLINE void lua_fail(long long error_buffer, unsigned message, long long a = 0,
                         long long b = 0) {
  ops::post((ErrorBuffer *)error_buffer, message, a, b);
}
OPS_INLINE void lua_fail(long long error_buffer, unsigned message, long long a, long long b,
                         long long c, long long d = 0) {
  ops::post((ErrorBuffer *)error_buffer, message, a, b, c, d);
}

OPS_INLINE long long lua_add(unsigned long long x, unsigned long long y) { return x + y; }

OPS_INLINE long long lua_sub(unsigned long long x, unsigned long long y) { return x - y; }

OPS_INLINE long long lua_mul(unsigned long long x, unsigned long long y) { return x * y; }

template <typename T> OPS_INLINE T lua_abs(T x) { return x < 0 ? lua_sub(0, x) : x; }

// `a < b ? yes : no`. For doubles it is PTX, because the compiler could lose the sign of a zero.
template <typename T> OPS_INLINE T lua_if_less(T a, T b, T yes, T no) {
  if constexpr (sizeof(T) == 4 || (T)0.5 == 0)
    return a < b ? yes : no;
  else
    asm("{.reg .pred p; setp.lt.f64 p, %1, %2; selp.f64 %0, %3, %0, p;}"
        : "+d"(no)
        : "d"(a), "d"(b), "d"(yes));
  return no;
}

template <typename T> OPS_INLINE T lua_min(T x, T y) { return lua_if_less(y, x, y, x); }

template <typename T> OPS_INLINE T lua_max(T x, T y) { return lua_if_less(x, y, y, x); }

OPS_INLINE long long lua_remainder(long long x, long long y) { return y == -1 ? 0 : x % y; }

OPS_INLINE bool lua_within(int i, int n) { return (unsigned)i - 1 < (unsigned)n; }
OPS_INLINE bool lua_within(long long i, long long n) { return i - 1ull < (unsigned long long)n; }

OPS_INLINE bool lua_between(long long x, long long low, long long high) {
  return low <= x && x <= high;
}

OPS_INLINE bool lua_continues(unsigned long long index, long long step, unsigned long long limit) {
  return step > 0 ? limit - index >= 0ull + step : index - limit >= 0ull - step;
}

// How many iterations of a 'for' loop follow the first.
OPS_INLINE int lua_turns(int start, int step, int limit) {
  return step > 0 ? (0u + limit - start) / step : (0u + start - limit) / (0u - step);
}
OPS_INLINE long long lua_turns(long long start, long long step, long long limit) {
  return step > 0 ? (0ull + limit - start) / step : (0ull + start - limit) / (0ull - step);
}

// An exact comparison: negative if i < x, zero if they are equal, positive if i > x, or else NaN.
OPS_INLINE double lua_order(long long i, double x) {
  if ((double)i != x) return (double)i - x;
  return x >= 0x1p63 ? -1 : i - (long long)x;
}

// The words of a list of integers and floats; see bindings/kernel/boxed_lists.h.
OPS_INLINE long long lua_magnitude(long long word) {
  return (word & 0x7fffffffffffffffll) - 0x7ff0000000000001ll;
}

OPS_INLINE bool lua_boxes_integer(long long word) {
  return (unsigned long long)lua_magnitude(word) < (1ull << 51) - 1;
}

OPS_INLINE long long lua_unbox_integer(long long word) {
  return !lua_boxes_integer(word) ? 0 : word < 0 ? -lua_magnitude(word) : lua_magnitude(word);
}

OPS_INLINE double lua_unbox(long long word) {
  return lua_boxes_integer(word) ? (double)lua_unbox_integer(word) : __longlong_as_double(word);
}

OPS_INLINE long long lua_box(double x, bool is_integer, long long n) {
  if (is_integer) return n < 0 ? 0xfff0000000000001ull - n : 0x7ff0000000000001ull + n;
  return __double_as_longlong(x) | (long long)(x != x) << 51;
}

template <typename T> OPS_INLINE bool lua_is_integer(T x) {
  return x == floor(x) && x >= (T)-0x1p63 && x < (T)0x1p63;
}

template <typename T, typename L> OPS_INLINE bool lua_stays_finite(T x, L overflow) {
  return !(fabs(x) >= overflow) || isinf(x);
}

// Converts the limit of a 'for' loop as Lua does: clamped, and the least integer for NaN.
OPS_INLINE long long lua_clip(double x) { return x != x ? 1ull << 63 : __double2ll_rz(x); }

template <typename T> OPS_INLINE T lua_fraction(T x) { return x == trunc(x) ? 0 : x - trunc(x); }

template <typename T> OPS_INLINE int lua_exponent(T x) {
  return x != 0 && isfinite(x) ? ilogb(x) + 1 : 0;
}

template <typename T> OPS_INLINE T lua_log(T x, T base) {
  return base == 2 ? log2(x) : base == 10 ? log10(x) : log(x) / log(base);
}

// Lua appends ".0" to a float that "%.14g" prints without a point or an exponent.
OPS_INLINE const char *lua_float_suffix(double x) {
  double size = fabs(x), unit = 1e-13;
  for (double power = 10; power <= size && power < 1e14; power *= 10) unit *= 10;
  bool looks_whole =
      size < 0.5 ? size == 0 : fabs(size - rint(size)) < unit * (size < 1 ? 0.05 : 0.5);
  return looks_whole && size < 99999999999999.5 ? ".0" : "";
}

template <typename T, int N> OPS_INLINE void lua_clear(T (&array)[N]) {
  for (int i = 0; i < N; i++) array[i] = T{};
}

// Each part of a complex number is added to on its own.
template <typename T> OPS_INLINE T lua_atomic_add(T *at, T x) {
  if constexpr (__is_class(T))
    return {atomicAdd(&at->re, x.re), atomicAdd(&at->im, x.im)};
  else
    return atomicAdd(at, x);
}

OPS_INLINE float lua_atomic_cas(float *at, float expected, float x) {
  return __int_as_float(atomicCAS((int *)at, __float_as_int(expected), __float_as_int(x)));
}
OPS_INLINE double lua_atomic_cas(double *at, double expected, double x) {
  return __longlong_as_double(
      atomicCAS((unsigned long long *)at, __double_as_longlong(expected), __double_as_longlong(x)));
}

OPS_INLINE float lua_atomic_exchange(float *at, float x) { return atomicExch(at, x); }
OPS_INLINE double lua_atomic_exchange(double *at, double x) {
  return __longlong_as_double(atomicExch((unsigned long long *)at, __double_as_longlong(x)));
}

// An atomic minimum (SIGN is -1) or maximum (1) of floats. The first CAS expects an infinity, so
// that the element is only ever read by atomic operations.
template <int SIGN, typename T> OPS_INLINE T lua_atomic_extreme(T *at, T x) {
  T seen = lua_atomic_cas(at, (T)(-SIGN * lua_huge()), x == x ? x : (T)(-SIGN * lua_huge()));
  if (seen == -SIGN * lua_huge()) return seen;
  while (SIGN * seen < SIGN * x) {
    const T expected = seen;
    seen = lua_atomic_cas(at, expected, x);
    if (__double_as_longlong(seen) == __double_as_longlong(expected)) break;
  }
  return seen;
}

// Blackman and Vigna's xoroshiro128, which each thread seeds with a Philox block of its own.
struct lua_Random {
  unsigned long long a, b;
  OPS_INLINE lua_Random(long long seed, long long sequence, long long replay, long long thread) {
    const RngOffset rng_offset = {0ull + seed, 0ull + sequence, (const unsigned long long *)replay};
    const uint4 words = ops::philox(rng_offset, thread);
    a = 1ull * words.y << 32 | words.x, b = 1ull * words.w << 32 | words.z | 1;
  }
};

OPS_INLINE long long lua_thread() {
  const unsigned long long block =
      (1ull * blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  return ((block * blockDim.z + threadIdx.z) * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}

OPS_INLINE unsigned long long lua_rotate(unsigned long long x, int by) {
  return x << by | x >> (64 - by);
}

OPS_INLINE void lua_random_step(lua_Random &state) {
  state.b ^= state.a;
  state.a = lua_rotate(state.a, 24) ^ state.b ^ state.b << 16;
  state.b = lua_rotate(state.b, 37);
}

// The generator's ** form, whose low bits are as good as its high ones.
OPS_INLINE unsigned long long lua_random_bits(lua_Random &state) {
  lua_random_step(state);
  return lua_rotate(state.a * 5, 7) * 9;
}

// The generator's + form. Rounding towards zero keeps the result under 1.
template <typename T> OPS_INLINE T lua_random_float(lua_Random &state) {
  lua_random_step(state);
  if constexpr (sizeof(T) == 4)
    return __uint2float_rz((state.a + state.b) >> 32) * 0x1p-32f;
  else
    return __ull2double_rz(state.a + state.b) * 0x1p-64;
}

// Box and Muller's method. The odd bit keeps the logarithm's argument above 0.
template <typename T> OPS_INLINE T lua_random_normal(lua_Random &state) {
  const T uniform = (T)(lua_random_bits(state) | 1) * (T)0x1p-64;
  return sqrt(-2 * log(uniform)) * cospi(2 * lua_random_float<T>(state));
}

// Lemire's multiply-and-reject method: it draws again in the cases that would bias the result.
OPS_INLINE long long lua_random_integer(lua_Random &state, long long low, long long high) {
  const unsigned long long span = 1ull + high - low;
  unsigned long long bits;
  do bits = lua_random_bits(state);
  while (bits * span < span && bits * span < (0 - span) % span);
  return low + (span ? __umul64hi(bits, span) : bits);
}
