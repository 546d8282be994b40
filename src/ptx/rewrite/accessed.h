/* How much memory an instruction accesses. */
#ifndef CUDALUA_PTX_REWRITE_ACCESSED_H
#define CUDALUA_PTX_REWRITE_ACCESSED_H

#include "ptx/ptx.h"

enum { PTX_WARP = 32, MATRIX_ROW = 16 };

/* The bytes at each of a lane's addresses. It is 0 where they are not known, or are not simply that
   lane's: for bulk copies, barriers, wmma and other blocks' shared memory. */
uint32_t ptx_access_size(const PtxInstruction *instruction);

/* How many of the first lanes give an address: `ldmatrix` and `stmatrix` take 8 for each matrix. */
uint32_t ptx_accessing_lanes(const PtxInstruction *instruction);

/* Reads a modifier such as m16n16k8. */
bool ptx_matrix_shape(const PtxInstruction *instruction, uint32_t mnk[3]);

/* What wmma loads or stores: `lines` rows or columns of `length` elements. */
typedef struct PtxTile {
  uint32_t lines, length, element_size;
} PtxTile;

/* False for other instructions, and for elements of less than a byte. */
bool ptx_tile(const PtxInstruction *instruction, PtxTile *tile);

#endif
