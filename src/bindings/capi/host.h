/* What the files behind cudalua.h share. */
#ifndef CUDALUA_BINDINGS_CAPI_HOST_H
#define CUDALUA_BINDINGS_CAPI_HOST_H

#include "bindings/array/larray.h"
#include "cudalua.h"

/* The State, with room on the stack for the library's calls. It raises unless the library is open.
 */
State *capi_enter(lua_State *L);

/* Raises unless the value is an array; makes the state's stream wait for the work on it. */
Array *capi_hand_out(lua_State *L, int index);

/* Memory that the host lends. */
typedef struct Loan {
  CUdeviceptr address;
  const Dtype *dtype;
  int ndim;
  const int64_t *shape;
  const int64_t *strides; /* NULL for row-major order */
  int64_t stride_unit;    /* in bytes */
  bool read_only;
  void (*release)(void *data);
  void *release_data;
} Loan;

/* Pushes an array over the loan. `description` is how making the loan went: a failure is raised
   here, like any other, once the memory has been given back. */
void capi_push_loan(lua_State *L, Status description, const Loan *loan);

#endif
