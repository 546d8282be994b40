#include "ptx/rewrite/accessed.h"

#include <stdlib.h>

static bool moves_matrices(const PtxInstruction *instruction) {
  return ptx_is(instruction, "ldmatrix") || ptx_is(instruction, "stmatrix");
}

uint32_t ptx_access_size(const PtxInstruction *instruction) {
  static const char *const plain[] = {"ld", "ldu", "st", "atom", "red", NULL};
  if (ptx_has(instruction, "shared::cluster") || ptx_has(instruction, "bulk")) return 0;
  if (ptx_is_any(instruction, plain)) return ptx_type_size(instruction->type) * instruction->lanes;
  if (moves_matrices(instruction)) return MATRIX_ROW;
  if (!ptx_is(instruction, "cp") || instruction->operand_count < 3) return 0;
  const PtxOperand *size = &instruction->operands[2];
  return size->kind == PTX_INTEGER && size->bits <= MATRIX_ROW ? (uint32_t)size->bits : 0;
}

uint32_t ptx_accessing_lanes(const PtxInstruction *instruction) {
  if (!moves_matrices(instruction) || ptx_has(instruction, "x4")) return PTX_WARP;
  return ptx_has(instruction, "x2") ? PTX_WARP / 2 : PTX_WARP / 4;
}

static bool read_shape(const char *word, uint32_t extents[3]) {
  for (int i = 0; i < 3; i++) {
    char *end = NULL;
    unsigned long extent = *word == "mnk"[i] ? strtoul(word + 1, &end, 10) : 0;
    if (!extent || extent > UINT8_MAX) return false;
    extents[i] = (uint32_t)extent;
    word = end;
  }
  return true;
}

bool ptx_matrix_shape(const PtxInstruction *instruction, uint32_t mnk[3]) {
  for (uint32_t i = 0; i < instruction->modifier_count; i++)
    if (read_shape(instruction->modifiers[i], mnk)) return true;
  return false;
}

bool ptx_tile(const PtxInstruction *instruction, PtxTile *tile) {
  uint32_t mnk[3];
  if (!ptx_is(instruction, "wmma") || ptx_has(instruction, "mma") ||
      !ptx_matrix_shape(instruction, mnk))
    return false;
  uint32_t rows = mnk[ptx_has(instruction, "b") ? 2 : 0];
  uint32_t columns = mnk[ptx_has(instruction, "a") ? 2 : 1];
  uint32_t size = ptx_has(instruction, "tf32") ? sizeof(float) : ptx_type_size(instruction->type);
  *tile =
      ptx_has(instruction, "row") ? (PtxTile){rows, columns, size} : (PtxTile){columns, rows, size};
  return size != 0;
}
