// Changes the length of the middle axis of a packed array of three axes from `from` to `to`.
//   IN, OUT  the types in memory
//   VALUE    the float type that arithmetic uses
//   INDEX    a signed type that holds the result's size, and 8 * from * to
#include "kernels/pixels.cuh"

namespace ops {

// Places are counted in steps of 1 / (2 * to) of an old pixel, so that every centre is an integer.
// An old pixel's weight falls to 0 at `reach` steps from the new one; 0 takes the nearest pixel.
// `scale` is about 1 over the sum of the weights, which keeps the weighted sum from overflowing.
extern "C" __global__ void resize(OUT *out, const IN *in, INDEX count, INDEX from, INDEX to,
                                  INDEX inner, INDEX reach, double scale, int edge, double fill) {
  if (thread_index() >= count) return;
  const INDEX i = thread_index(), line = i / inner, outer = line / to;
  in += (i64)outer * from * inner + (i - line * inner);
  const INDEX centre = (2 * (line - outer * to) + 1) * from, step = 2 * to;
  if (reach == 0) return store(out[i], widen(in[(i64)(centre / step) * inner]));
  // The first old pixel within reach. Adding `from` steps keeps the division from going negative.
  INDEX old = (centre - reach + to + from * step) / step - from;
  VALUE sum = 0, total = 0;
  for (INDEX distance = old * step + to - centre; distance < reach; distance += step, old++) {
    const i64 place = inside(old, from, edge);
    const VALUE weight = (reach - abs(distance)) * (VALUE)scale;
    sum += weight * (place < 0 ? (VALUE)fill : (VALUE)widen(in[place * inner]));
    total += weight;
  }
  store(out[i], sum / total);
}

} // namespace ops
