// How elementwise and reduce kernels find, load and evaluate their operands. The code before this
// file defines `struct Extra` and `apply(extra, index, operands...)`, and these macros:
//   OUT                      the result's type in memory
//   SLOTS                    the number of operands, plus one for the result, which is slot 0
//   OPERANDS(ARRAY, SCALAR)  ARRAY(slot, type) or SCALAR(slot, type) for each operand
//   READ                     `read` or `read_once`
#include "kernels/dtypes.cuh"

namespace ops {

#define NOTHING(slot, type)

// The runtime writes one 8-byte word for each slot.
#define ADDRESS(slot, type) const char *x##slot;
#define NUMBER(slot, type) alignas(8) type x##slot;
struct Operands {
  char *out;
  OPERANDS(ADDRESS, NUMBER)
};

#define PACK(slot, type) Pack<type, N> x##slot;
template <int N> struct Values { OPERANDS(PACK, NOTHING) };

// In bytes, from the start of each slot's array.
struct Offsets {
  i64 of[SLOTS];
};

// Axes are listed innermost first.
struct Axis {
  Divisor divisor;
  i64 stride[SLOTS];
};
struct Axes {
  Axis at[ARRAY_MAX_AXES];
};

#define ADVANCE(slot, type) at.of[slot] += elements * (i64)sizeof(type);
OPS_INLINE Offsets advance(Offsets at, i64 elements) {
  ADVANCE(0, OUT)
  OPERANDS(ADVANCE, NOTHING)
  return at;
}

OPS_INLINE Offsets stepped(Offsets at, const i64 (&stride)[SLOTS], i64 steps) {
#pragma unroll
  for (int s = 0; s < SLOTS; s++) at.of[s] += steps * stride[s];
  return at;
}

// Adds the offsets of the element at row-major index `place` within the axes `first` to `last`.
OPS_INLINE Offsets locate(Offsets at, const Axes &axes, int first, int last, u64 place) {
#pragma unroll 1
  for (int a = first; a < last; a++) {
    const Axis &axis = axes.at[a];
    const u64 outer = (__umul64hi(place, axis.divisor.magic) + place) >> (int)axis.divisor.shift;
    at = stepped(at, axis.stride, place - outer * axis.divisor.extent);
    place = outer;
  }
  return stepped(at, axes.at[last].stride, place);
}

#define LOAD(slot, type) READ<type, N>(from.x##slot + at.of[slot]),
template <int N> OPS_INLINE Values<N> load(const Operands &from, const Offsets &at) {
  return {OPERANDS(LOAD, NOTHING)};
}

#define LOADED(slot, type) , widen(values.x##slot.at[k])
#define PASSED(slot, type) , from.x##slot
template <int N>
OPS_INLINE auto evaluate(const Operands &from, const Extra &extra, const Values<N> &values, int k,
                         i64 index) {
  return ::apply(extra, index OPERANDS(LOADED, PASSED));
}

} // namespace ops
