// Checks the results of argmin and argmax, which are below `base` where they found only NaNs.
//   PLACE  their type in memory
#include "kernels/dtypes.cuh"
#include "kernels/errors.cuh"

namespace ops {

extern "C" __global__ void check_places(const PLACE *places, i64 count, i64 base,
                                        ErrorBuffer *error_buffer, i64 message) {
  const i64 at = thread_index();
  if (at < count && widen(places[at]) < base) post(error_buffer, message, at + 1);
}

} // namespace ops
