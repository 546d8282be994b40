// The state that each reduction keeps. It starts as zeros, and then:
//   start()                 sets it to the state for no elements
//   absorb(extra, x, index) accumulates one element; within a thread, the indices increase
//   settle()                runs after every few elements, and after the last
//   merge(extra, other)     accumulates another thread's state
//   finish(count, base)     gives the result; `base` is what indices count from
// The macro VALUE is the elements' type, and WORST is where a minimum or a maximum starts.

namespace ops {

struct Reducer {
  static constexpr bool IN_SEQUENCE = false; // true if elements must be combined in order
  OPS_INLINE void start() {}
  OPS_INLINE void settle() {}
};

// Integers are held unsigned, so that they wrap around.
template <typename Held, typename Result = Held> struct Sum : Reducer {
  Held value;
  OPS_INLINE void absorb(const Extra &, VALUE x, i64) { value += (Held)x; }
  OPS_INLINE void merge(const Extra &, const Sum &other) { value += other.value; }
  OPS_INLINE Result finish(i64, i64) const { return value; }
};

// Adds a few floats at a time, and accumulates those sums in a double. That is nearly as accurate
// as using doubles throughout, and faster on GPUs with few double-precision units.
struct FloatSum : Sum<double> {
  float recent;
  OPS_INLINE void absorb(const Extra &, VALUE x, i64) { recent += x; }
  OPS_INLINE void settle() { value += recent, recent = 0; }
};

template <typename Total> struct Mean : Total {
  OPS_INLINE double finish(i64 count, i64) const { return this->value / count; }
};

struct Norm : Sum<double> {
  OPS_INLINE void absorb(const Extra &, VALUE x, i64) { value += (double)x * (double)x; }
  OPS_INLINE double finish(i64, i64) const { return sqrt(value); }
};

template <typename Held, typename Result = Held> struct Product : Sum<Held, Result> {
  OPS_INLINE void start() { this->value = 1; }
  OPS_INLINE void absorb(const Extra &, VALUE x, i64) { this->value *= (Held)x; }
  OPS_INLINE void merge(const Extra &, const Product &other) { this->value *= other.value; }
};

template <bool ALL> struct AnyOrAll : Sum<bool> {
  OPS_INLINE void start() { value = ALL; }
  OPS_INLINE void absorb(const Extra &, bool x, i64) { value = ALL ? value & x : value | x; }
  OPS_INLINE void merge(const Extra &extra, const AnyOrAll &other) {
    absorb(extra, other.value, 0);
  }
};

// NaN wins over every number, here and in PlaceOfExtreme.
template <bool LEAST> struct Extreme : Reducer {
  VALUE value;
  OPS_INLINE void start() { value = WORST; }
  OPS_INLINE void absorb(const Extra &, VALUE x, i64) {
    if ((LEAST ? x < value : x > value) || x != x) value = x;
  }
  OPS_INLINE void merge(const Extra &extra, const Extreme &other) { absorb(extra, other.value, 0); }
  OPS_INLINE VALUE finish(i64, i64) const { return value; }
};

// `place` starts at 0, which is the right result if every element equals WORST.
template <bool LEAST> struct PlaceOfExtreme : Reducer {
  VALUE value;
  i64 place;
  static OPS_INLINE bool beats(VALUE x, VALUE y) { return !(LEAST ? x >= y : x <= y) && y == y; }
  OPS_INLINE void start() { value = WORST; }
  OPS_INLINE void absorb(const Extra &, VALUE x, i64 index) {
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
  OPS_INLINE void absorb(const Extra &, VALUE x, i64) {
    if (n == 0) origin = x;
    const double distance = (double)x - origin;
    n += 1, sum += distance, squares += distance * distance;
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
  OPS_INLINE double finish(i64, i64) const {
    const double variance = fabs(squares - sum * (sum / n)) / n;
    return ROOT ? sqrt(variance) : variance;
  }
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
