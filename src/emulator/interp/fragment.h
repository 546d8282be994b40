/* Matrices that are spread over the registers of a warp, as the tensor cores take them. */
#ifndef CUDALUA_EMULATOR_INTERP_FRAGMENT_H
#define CUDALUA_EMULATOR_INTERP_FRAGMENT_H

#include "emulator/interp/decode.h"

#define MATRIX_WORDS "sync aligned row col"
#define WMMA_SHAPES "m16n16k16 m8n32k16 m32n8k16 m16n16k8 m8n8k4"

enum { MOST_REGISTERS = 8, MOST_ELEMENTS = 16 }; /* in one lane */

/* In d = a * b + c, a is m by k, and b is k by n. d is laid out as c is. */
typedef enum Role { ROLE_A, ROLE_B, ROLE_C } Role;

typedef struct Shape {
  int m, n, k;
} Shape;

typedef struct Cell {
  uint8_t row, column;
} Cell;

/* An element's cell is the sum of the cell of its lane and that of its number. */
typedef struct Fragment {
  PtxType type; /* PTX_B32 stands for TF32 */
  int rows, columns;
  int count; /* of a lane's elements; any more in its registers repeat these */
  int register_count;
  Operand registers[MOST_REGISTERS];
  Cell of_lane[LANES], of_element[MOST_ELEMENTS];
} Fragment;

static inline Cell cell_transposed(Cell cell) { return (Cell){cell.column, cell.row}; }

static inline Cell fragment_cell(const Fragment *fragment, int lane, int element) {
  Cell a = fragment->of_lane[lane], b = fragment->of_element[element];
  return (Cell){a.row + b.row, a.column + b.column};
}

/* The types among the modifiers, in order. It gives their count. */
int decode_matrix_types(const PtxInstruction *instruction, PtxType types[4]);

/* The modifier such as m16n8k8, which must be in the list. */
Shape decode_shape(Decoder *decoder, const char *shapes);

/* Zeroed fragments that live as long as the module; NULL after a failure. */
Fragment *new_fragments(Decoder *decoder, int count);

/* The layout of wmma and of nearly every mma. */
void lay_out_fragment(Fragment *fragment, Role role, Shape shape, PtxType type);

/* Sets the registers, after the layout. For a result it emits ops of its own, so that hoist.c sees
   the writes. */
void decode_fragment(Decoder *decoder, const PtxOperand *operand, bool is_result,
                     Fragment *fragment);

/* The bits of one element, in all lanes. */
typedef uint64_t Elements[MOST_ELEMENTS][LANES];
void fragment_read(const Warp *warp, const Fragment *fragment, Elements elements);
void fragment_write(Warp *warp, const Fragment *fragment, Elements elements);

/* Whether the whole warp has reached the op. Until then its lanes wait, and the handler must give
   warp_continue. */
bool gather_warp(Warp *warp, const Op *op, Mask mask);

#endif
