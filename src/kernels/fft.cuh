// The Fourier transform of the emulator, and what cuFFT needs done before a transform to reals.
//   REAL  float or double
#include "kernels/dtypes.cuh"

namespace ops {

typedef Complex<REAL> Z;

// One step of Stockham's algorithm along rows of `n` points, with a thread for each result. It
// joins `radix` transforms of `done` points each into one. `sign` is that of the exponent.
extern "C" __global__ void join(Z *out, const Z *in, i64 size, i64 n, i64 done, i64 radix,
                                int sign) {
  const i64 index = thread_index(), place = index % n, length = done * radix;
  if (index >= size) return;
  double sine, cosine;
  sincospi(2.0 * sign * (place % length) / length, &sine, &cosine);
  const Z turn(cosine, sine), *first = in + (index - place) + place / length * done + place % done;
  Z sum = first[(radix - 1) * (n / radix)];
  for (i64 term = radix - 2; term >= 0; term--) sum = sum * turn + first[term * (n / radix)];
  out[index] = sum;
}

// The first column of half a spectrum is its own mirror image, and so is the last if `n` is even.
// cuFFT's result is undefined unless they really are, whereas NumPy drops the part that is not.
// The spectra are `planes` x `rows` x (n / 2 + 1), and `lines` counts all their rows.
extern "C" __global__ void symmetrize(Z *spectra, i64 lines, i64 planes, i64 rows, i64 n) {
  const i64 line = thread_index(), row = line % rows, plane = line / rows % planes;
  const i64 mirror = line + ((planes - plane) % planes - plane) * rows + (rows - row) % rows - row;
  if (line >= lines || mirror < line) return;
  for (i64 column = 0; column <= n / 2; column += n % 2 ? n : n / 2) {
    Z &x = spectra[line * (n / 2 + 1) + column], &y = spectra[mirror * (n / 2 + 1) + column];
    const Z mean(x.re / 2 + y.re / 2, line == mirror ? 0 : x.im / 2 - y.im / 2);
    x = mean, y = Z(mean.re, -mean.im);
  }
}

} // namespace ops
