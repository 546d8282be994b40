/* Finds each address's origin: the parameter or variable that it comes from. With a known origin a
   guard takes two comparisons, and catches even an overrun that lands in another array. */
#ifndef CUDALUA_PTX_REWRITE_ORIGIN_H
#define CUDALUA_PTX_REWRITE_ORIGIN_H

#include "ptx/flow.h"

enum { POINTER_SIZE = 8 };

/* Origins are numbered: 0 is none, then come the kernels' parameters, 8 bytes to a number, and
   then the variables. */
typedef struct Origins {
  Flow flow;
  uint32_t slot_count, count;
  const PtxVariable **variables; /* by origin; NULL for the first 1 + slot_count */
  uint32_t *first_variable;      /* by function */
  uint32_t *likely;              /* by node: an origin that it may hold an address from */
  uint32_t *sole;                /* by node: the only origin that it is computed from */
  uint32_t *loose;               /* by node: not 0 if it may hold an address of unknown origin */
} Origins;

/* Call origins_free whatever this returns. */
Status origins_find(Origins *origins, const PtxModule *module);
void origins_free(Origins *origins);

/* 0 for a variable that is not in memory, such as a texture reference. */
uint32_t origin_of_variable(const Origins *origins, const PtxVariable *variable);

/* The likely origin of a PTX_ADDRESS, and whether it is certain. */
uint32_t origin_of_address(const Origins *origins, const PtxFunction *function,
                           const PtxOperand *address, bool *certain);

#endif
