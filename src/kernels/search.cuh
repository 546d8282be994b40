// Looks keys up in sorted values, in which NaN is greater than any number.
//   SORTED, KEY  the types in memory of those values and of the keys
//   COMMON       the type in which they are compared
//   RESULT       the float type in memory of what `interp` and `quantile` give
#include "kernels/dtypes.cuh"
#include "kernels/errors.cuh"

namespace ops {

template <typename T> OPS_INLINE COMMON at(const T *values, i64 place) {
  return widen(values[place]);
}

OPS_INLINE bool precedes(COMMON a, COMMON b) { return a < b || (a == a && b != b); }

// How many of the values precede the key; with `ties`, those that equal it count too.
OPS_INLINE i64 rank_of(COMMON key, const SORTED *sorted, i64 length, bool ties) {
  i64 low = 0, high = length;
  while (low < high) {
    const i64 middle = (low + high) / 2;
    if (ties ? !precedes(key, at(sorted, middle)) : precedes(at(sorted, middle), key))
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

// The whole grid shares the test, and reports the position of a value that is out of order.
OPS_INLINE void check_order(const SORTED *sorted, i64 length, ErrorBuffer *error_buffer,
                            i64 message) {
  for (i64 place = thread_index() + 1; place < length; place += (i64)gridDim.x * blockDim.x)
    if (precedes(at(sorted, place), at(sorted, place - 1))) post(error_buffer, message, place + 1);
}

// The value that lies `part` of the way from a to b. Where one is infinite, that is the result.
OPS_INLINE double between(double a, double b, double part) {
  if (part == 0 || a == b) return a;
  if (!isfinite(b - a)) return a * (1 - part) + b * part;
  return part < 0.5 ? a + (b - a) * part : b - (b - a) * (1 - part);
}

// b - a, where a <= b. Integers are subtracted first, since a double may not tell them apart.
OPS_INLINE double distance(COMMON a, COMMON b) {
  return (COMMON)0.5 == 0 ? (double)((u64)b - (u64)a) : (double)b - (double)a;
}

extern "C" __global__ void searchsorted(i64 *out, const SORTED *sorted, i64 length, const KEY *keys,
                                        i64 count, int ties, i64 base, ErrorBuffer *error_buffer,
                                        i64 message) {
  check_order(sorted, length, error_buffer, message);
  const i64 place = thread_index();
  if (place < count) out[place] = rank_of(at(keys, place), sorted, length, ties) + base;
}

extern "C" __global__ void isin(bool *out, const SORTED *sorted, i64 length, const KEY *keys,
                                i64 count, int invert) {
  const i64 place = thread_index();
  if (place >= count) return;
  const i64 rank = rank_of(at(keys, place), sorted, length, false);
  out[place] = (rank < length && at(sorted, rank) == at(keys, place)) != invert;
}

// A height has `parts` numbers: two if it is complex. `left` and `right` are one height each.
extern "C" __global__ void interp(RESULT *out, const SORTED *sorted, i64 length, const KEY *keys,
                                  i64 count, const RESULT *heights, const RESULT *left,
                                  const RESULT *right, int parts, ErrorBuffer *error_buffer,
                                  i64 message) {
  check_order(sorted, length, error_buffer, message);
  const i64 place = thread_index();
  if (place >= count) return;
  const COMMON key = at(keys, place);
  const i64 rank = rank_of(key, sorted, length, true);
  const RESULT *from = rank == 0 ? left : heights + (rank - 1) * parts;
  double part = 0;
  if (rank > 0 && key != at(sorted, rank - 1)) {
    const COMMON start = at(sorted, rank - 1);
    if (rank < length)
      part = distance(start, key) / distance(start, at(sorted, rank));
    else
      from = right;
  }
  for (int k = 0; k < parts; k++) {
    const double y = between(widen(from[k]), widen(from[part == 0 ? k : k + parts]), part);
    narrow(out[place * parts + k], key != key ? (double)key : y);
  }
}

// In the order of METHODS, in lua/cudalua/ops/quantile.lua.
enum { LINEAR = 1, LOWER, HIGHER, NEAREST, MIDPOINT };

// `out` has a result for each of the `count` fractions and each of the `rows` sorted rows. The
// fractions are `keys` or, if that is null, the one `fraction`.
extern "C" __global__ void quantile(RESULT *out, const SORTED *sorted, i64 length, const KEY *keys,
                                    i64 count, double fraction, i64 rows, int method, int skipnan,
                                    ErrorBuffer *error_buffer, i64 message) {
  const i64 place = thread_index();
  if (place >= count * rows) return;
  if (keys) fraction = widen(keys[place / rows]);
  if (!(fraction >= 0 && fraction <= 1))
    return post(error_buffer, message, __double_as_longlong(fraction));
  sorted += place % rows * length;
  const double nan = __longlong_as_double(~0ull >> 1);
  i64 numbers = length;
  if (length > 0 && at(sorted, length - 1) != at(sorted, length - 1))
    numbers = skipnan ? rank_of(at(sorted, length - 1), sorted, length, false) : 0;
  if (numbers == 0) return narrow(out[place], nan);
  double rank = __dmul_rn(fraction, numbers - 1);
  if (method == LOWER) rank = floor(rank);
  if (method == HIGHER) rank = ceil(rank);
  if (method == NEAREST) rank = rint(rank);
  if (method == MIDPOINT) rank = (floor(rank) + ceil(rank)) / 2;
  const double low = at(sorted, (i64)rank), high = at(sorted, (i64)ceil(rank));
  narrow(out[place], between(low, high, rank - floor(rank)));
}

} // namespace ops
