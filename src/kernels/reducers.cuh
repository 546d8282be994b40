// The state that each reduction keeps. It starts as zeros, and then:
//   start()                 sets it to the state for no elements
//   absorb(extra, x, index) accumulates one element; within a thread, the indices increase
//   settle()                runs after every few elements, and after the last
//   merge(extra, other)     accumulates another thread's state
//   finish(count, base)     gives the result; `base` is what indices count from, or a ddof
// The macro VALUE is the elements' type, and WORST is where a minimum or a maximum starts.
#include "kernels/extended.cuh"

namespace ops {

struct Reducer {
  static constexpr bool IN_SEQUENCE = false; // true if elements must be combined in order
  OPS_INLINE void start() {}
  OPS_INLINE void settle() {}
};

// Integers are held unsigned, so that they wrap around.
template <typename Held, typename Result = Held> struct Sum : Reducer {
  Held value;
  OPS_INLINE void absorb(const Extra &, Held x, i64) { value += x; }
  OPS_INLINE void merge(const Extra &, const Sum &other) { value += other.value; }
  OPS_INLINE Result finish(i64, i64) const { return value; }
};

// Adds a few floats at a time, and accumulates those sums in a double. That is nearly as accurate
// as using doubles throughout, and faster on GPUs with few double-precision units.
struct FloatSum : Sum<double> {
  float recent;
  OPS_INLINE void absorb(const Extra &, float x, i64) { recent += x; }
  OPS_INLINE void settle() { value += recent, recent = 0; }
};

// A second sum, scaled down, stands in where the first overflows. It would slow down a fused sum,
// so only a mean has it.
struct GuardedFloatSum : FloatSum {
  float scaled;
  OPS_INLINE void absorb(const Extra &, float x, i64) {
    recent += x, scaled = fmaf(x, 0x1p-8f, scaled);
  }
  OPS_INLINE void settle() {
    const bool is_finite = isfinite(recent);
    value = fma((double)(is_finite ? recent : scaled), is_finite ? 1 : 0x1p8, value);
    recent = scaled = 0;
  }
};

template <typename Total> struct Mean : Total {
  OPS_INLINE double finish(i64 count, i64) const { return this->value / count; }
};

// The mean of doubles is finite even where their sum is not.
struct DoubleMean : Reducer {
  double value, scaled;
  OPS_INLINE void absorb(const Extra &, double x, i64) {
    value += x, scaled = fma(x, 0x1p-64, scaled);
  }
  OPS_INLINE void merge(const Extra &, const DoubleMean &other) {
    value += other.value, scaled += other.scaled;
  }
  OPS_INLINE double finish(i64 count, i64) const {
    return (isfinite(value) ? value : scaled) / count * (isfinite(value) ? 1 : 0x1p64);
  }
};

struct Norm : Sum<double> {
  OPS_INLINE void absorb(const Extra &, double x, i64) { value += x * x; }
  OPS_INLINE void rescale(double factor) { value = value * factor * factor; }
  OPS_INLINE double finish(i64, i64) const { return sqrt(value); }
};

template <typename Held, typename Result> struct Product : Sum<Held, Result> {
  OPS_INLINE void start() { this->value = 1; }
  OPS_INLINE void absorb(const Extra &, VALUE x, i64) { this->value *= (Held)x; }
  OPS_INLINE void merge(const Extra &, const Product &other) { this->value *= other.value; }
};

template <typename V> struct FloatProduct : Reducer {
  Extended<V> value;
  OPS_INLINE void start() { value = Extended<V>(1.0); }
  OPS_INLINE void absorb(const Extra &, VALUE x, i64) { value = value * Extended<V>(x); }
  OPS_INLINE void merge(const Extra &, const FloatProduct &other) { value = value * other.value; }
  OPS_INLINE V finish(i64, i64) const { return value.plain(); }
};

template <bool ALL> struct AnyOrAll : Sum<bool> {
  OPS_INLINE void start() { value = ALL; }
  OPS_INLINE void absorb(const Extra &, VALUE x, i64) {
    value = ALL ? value & (bool)x : value | (bool)x;
  }
  OPS_INLINE void merge(const Extra &, const AnyOrAll &other) {
    value = ALL ? value & other.value : value | other.value;
  }
};

// NaN wins over every number, here and in PlaceOfExtreme. With SKIP it loses, and is WORST.
template <typename T, bool LEAST, bool SKIP> struct Extreme : Reducer {
  T value;
  OPS_INLINE void start() { value = WORST; }
  OPS_INLINE void absorb(const Extra &, T x, i64) {
    if ((LEAST ? x < value : x > value) || (SKIP ? value != value : x != x)) value = x;
  }
  OPS_INLINE void merge(const Extra &extra, const Extreme &other) { absorb(extra, other.value, 0); }
  OPS_INLINE T finish(i64, i64) const { return value; }
};

// `place` starts as the right result for elements that are all WORST: the first, or with SKIP,
// none.
template <typename T, bool LEAST, bool SKIP> struct PlaceOfExtreme : Reducer {
  T value;
  i64 place;
  static OPS_INLINE bool beats(T x, T y) {
    return !(LEAST ? x >= y : x <= y) && (SKIP ? x == x : y == y);
  }
  OPS_INLINE void start() { value = WORST, place = SKIP ? -1 : 0; }
  OPS_INLINE void absorb(const Extra &, T x, i64 index) {
    if (beats(x, value)) value = x, place = index;
  }
  OPS_INLINE void merge(const Extra &, const PlaceOfExtreme &other) {
    if (beats(other.value, value) || (!beats(value, other.value) && other.place < place))
      *this = other;
  }
  OPS_INLINE i64 finish(i64, i64 base) const { return place + base; }
};

// Each thread sums differences from its own first value, which avoids cancellation when the mean is
// large. States are merged by the update of Chan, Golub and LeVeque.
template <bool ROOT> struct Variance : Reducer {
  double n, origin, sum, squares;
  OPS_INLINE void absorb(const Extra &, double x, i64) {
    if (n == 0) origin = x;
    const double distance = x - origin;
    n += 1, sum += distance, squares += distance * distance;
  }
  OPS_INLINE void rescale(double factor) {
    origin *= factor, sum *= factor, squares = squares * factor * factor;
  }
  OPS_INLINE void merge(const Extra &, const Variance &b) {
    if (n == 0) {
      *this = b;
    } else if (b.n != 0) {
      const double total = n + b.n, a_mean = sum / n, b_mean = b.sum / b.n;
      const double gap = (b.origin - origin) + (b_mean - a_mean), share = b.n / total;
      const double within = (squares - sum * a_mean) + (b.squares - b.sum * b_mean);
      const double mean = a_mean + gap * share, centre = origin + mean;
      const double rest = mean - (centre - origin);
      *this = {
          {}, total, centre, rest * total, within + gap * gap * n * share + rest * rest * total};
    }
  }
  OPS_INLINE double finish(i64, i64 ddof) const {
    const double variance = (n > ddof ? fabs(squares - sum * (sum / n)) : 0) / fmax(n - ddof, 0.0);
    return ROOT ? sqrt(variance) : variance;
  }
};

// Gives a Norm or a Variance its doubles times `scale`, so that their squares neither overflow nor
// vanish. The scale falls from 2^600 to 1 and 2^-600 as larger values come, and rounds nothing.
template <typename Inner, int DEGREE> struct Rescaled : Inner {
  double scale;
  OPS_INLINE void start() { scale = 0x1p600; }
  OPS_INLINE void lower_scale(double to) {
    if (to < scale) this->rescale(scale > 1 && to < 1 ? 0 : 0x1p-600), scale = to;
  }
  OPS_INLINE void absorb(const Extra &extra, double x, i64) {
    // Adding the upper words adds the exponents, and keeps the test off the units for doubles.
    const u32 size = __double2hiint(x) & 0x7fffffff, HIGH = (1023 + 400) << 20, ONE = 1023 << 20;
    if (size + __double2hiint(scale) > HIGH + ONE) lower_scale(size > HIGH ? 0x1p-600 : 1);
    Inner::absorb(extra, x * scale, 0);
  }
  OPS_INLINE void merge(const Extra &extra, Rescaled other) {
    lower_scale(other.scale), other.lower_scale(scale);
    Inner::merge(extra, other);
  }
  OPS_INLINE double finish(i64 count, i64 ddof) const {
    const double back = scale > 1 ? 0x1p-600 : scale < 1 ? 0x1p600 : 1;
    return Inner::finish(count, ddof) * back * (DEGREE == 2 ? back : 1);
  }
};

// Reduces the real and the imaginary parts apart, and joins the two results.
enum Join { AS_COMPLEX, AS_SUM, AS_MODULUS };
template <typename Inner, Join HOW> struct Parts {
  static constexpr bool IN_SEQUENCE = false;
  Inner re, im;
  OPS_INLINE void start() { re.start(), im.start(); }
  template <typename T> OPS_INLINE void absorb(const Extra &extra, T z, i64) {
    re.absorb(extra, z.re, 0), im.absorb(extra, z.im, 0);
  }
  OPS_INLINE void settle() { re.settle(), im.settle(); }
  OPS_INLINE void merge(const Extra &extra, const Parts &other) {
    re.merge(extra, other.re), im.merge(extra, other.im);
  }
  OPS_INLINE auto finish(i64 count, i64 ddof) const {
    const double x = re.finish(count, ddof), y = im.finish(count, ddof);
    if constexpr (HOW == AS_COMPLEX)
      return Complex<double>(x, y);
    else
      return HOW == AS_SUM || x != x || y != y ? x + y : hypot(x, y);
  }
};

template <typename Inner> struct SkipNan : Inner {
  i64 count;
  OPS_INLINE void absorb(const Extra &extra, VALUE x, i64) {
    if (x == x) Inner::absorb(extra, x, 0), count++;
  }
  OPS_INLINE void merge(const Extra &extra, const SkipNan &other) {
    Inner::merge(extra, other), count += other.count;
  }
  OPS_INLINE auto finish(i64, i64 ddof) const { return Inner::finish(count, ddof); }
};

// Calls the user's `combine`, which need not be commutative and has no identity element.
template <typename T> struct Combined : Reducer {
  static constexpr bool IN_SEQUENCE = true;
  T value;
  bool full;
  OPS_INLINE void absorb(const Extra &extra, T x, i64) {
    value = full ? (T)combine(extra, value, x) : x, full = true;
  }
  OPS_INLINE void merge(const Extra &extra, const Combined &other) {
    if (other.full) absorb(extra, other.value, 0);
  }
  OPS_INLINE T finish(i64, i64) const { return value; }
};

} // namespace ops
