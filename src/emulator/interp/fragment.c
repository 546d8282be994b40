#include "emulator/interp/fragment.h"

#include "emulator/interp/race.h"

#include <stdlib.h>

int decode_matrix_types(const PtxInstruction *instruction, PtxType types[4]) {
  int count = 0;
  for (uint32_t i = 0; i < instruction->modifier_count && count < 4; i++) {
    const char *word = instruction->modifiers[i];
    types[count] = strcmp(word, "tf32") ? ptx_type_named(word) : PTX_B32;
    count += types[count] != PTX_NO_TYPE;
  }
  return count;
}

Shape decode_shape(Decoder *decoder, const char *shapes) {
  const PtxInstruction *instruction = decoder->instruction;
  for (uint32_t i = 0; i < instruction->modifier_count; i++) {
    char *at = (char *)instruction->modifiers[i];
    if (word_index(shapes, at) < 0) continue;
    int m = (int)strtol(at + 1, &at, 10), n = (int)strtol(at + 1, &at, 10);
    return (Shape){m, n, (int)strtol(at + 1, &at, 10)};
  }
  require(decoder, false);
  return (Shape){0};
}

Fragment *new_fragments(Decoder *decoder, int count) {
  Fragment *fragments = arena_alloc(&decoder->module->arena, count * sizeof *fragments);
  if (!fragments) decoder->status = ERR_HOST_MEMORY;
  return fragments;
}

static int per_register(const Fragment *fragment) {
  return type_bits(fragment->type) < 32 ? 32 / type_bits(fragment->type) : 1;
}

static Cell make_cell(int line, int place, bool lines_are_rows) {
  return lines_are_rows ? (Cell){line, place} : (Cell){place, line};
}

/* A matrix is cut into tiles of 8 lines. Four lanes share a line, each with a `run` of elements.
   The lines are columns in b, and also in the c of wmma's m8n32, which is computed transposed. */
void lay_out_fragment(Fragment *fragment, Role role, Shape shape, PtxType type) {
  fragment->type = type;
  fragment->rows = role == ROLE_B ? shape.k : shape.m;
  fragment->columns = role == ROLE_A ? shape.k : shape.n;
  fragment->count = fragment->rows * fragment->columns / LANES;
  bool by_rows = role == ROLE_A || (role == ROLE_C && shape.n != 32);
  int run = role == ROLE_C ? 2 : per_register(fragment);
  int lines = by_rows ? fragment->rows : fragment->columns;
  int across = (by_rows ? fragment->columns : fragment->rows) / (4 * run);
  /* The hardware's left operand and its result take tiles in pairs, one below the other. */
  int pair = lines > 8 && (role != ROLE_B || shape.n == 32) ? 2 : 1;
  if (!across || fragment->count > MOST_ELEMENTS) fragment->count = 0;
  for (int lane = 0; lane < LANES; lane++)
    fragment->of_lane[lane] = make_cell(lane / 4, lane % 4 * run, by_rows);
  for (int i = 0; i < fragment->count; i++) {
    int tile = i / run, below = tile / (pair * across) * pair + tile % pair;
    fragment->of_element[i] =
        make_cell(8 * below, tile / pair % across * 4 * run + i % run, by_rows);
  }
}

static const Op *run_nothing(Warp *warp, const Op *op, Mask mask) {
  (void)warp, (void)mask;
  return op + 1;
}

void decode_fragment(Decoder *decoder, const PtxOperand *operand, bool is_result,
                     Fragment *fragment) {
  int count = operand->kind == PTX_VECTOR ? (int)operand->item_count : 1;
  int elements = count * per_register(fragment);
  if (!require(decoder, fragment->count && count <= MOST_REGISTERS && elements >= fragment->count))
    return;
  const PtxOperand *items = decode_vector(decoder, operand, count);
  PtxType type = fragment->type == PTX_F64   ? PTX_F64
                 : fragment->type == PTX_F32 ? PTX_F32
                                             : PTX_B32;
  fragment->register_count = count;
  for (int i = 0; i < count; i++) {
    fragment->registers[i] = (is_result ? decode_output : decode_input)(decoder, &items[i], type);
    if (is_result) emit(decoder, (Op){.run = run_nothing, .out = {fragment->registers[i]}});
  }
}

void fragment_read(const Warp *warp, const Fragment *fragment, Elements elements) {
  int parts = per_register(fragment), bits = type_bits(fragment->type);
  for (int i = 0; i < fragment->count; i++) {
    read_lanes(warp, fragment->registers[i / parts], elements[i]);
    ALL(lane) elements[i][lane] = elements[i][lane] >> (i % parts * bits) & low_bits(bits);
  }
}

void fragment_write(Warp *warp, const Fragment *fragment, Elements elements) {
  int parts = per_register(fragment), bits = type_bits(fragment->type);
  for (int i = 0; i < fragment->register_count; i++) {
    uint64_t values[LANES] = {0};
    for (int part = 0; part < parts; part++) {
      const uint64_t *element = elements[(i * parts + part) % fragment->count];
      ALL(lane) values[lane] |= element[lane] << (part * bits);
    }
    write_lanes(warp, fragment->registers[i], ALL_LANES, values);
  }
}

bool gather_warp(Warp *warp, const Op *op, Mask mask) {
  for (uint32_t i = warp->path_count; i-- > 0;) {
    Path *path = &warp->paths[i];
    if (path->state != PATH_AT_MATRIX || path->op != op || path->frame != warp->frame) continue;
    mask |= path->lanes;
    *path = warp->paths[--warp->path_count];
  }
  if (mask != ALL_LANES) {
    warp_park(warp, mask, op, warp->frame, PATH_AT_MATRIX);
    return false;
  }
  warp->active = ALL_LANES;
  race_warp_met(warp);
  return true;
}
