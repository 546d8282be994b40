/* Moves fragments to and from memory: wmma.load, wmma.store, ldmatrix, stmatrix and movmatrix. */
#include "emulator/interp/access.h"
#include "emulator/interp/fragment.h"

enum { ROW_BYTES = 16, TILE = 8 };
enum { STORES = 1, TRANSPOSED = 2 }; /* the bits of an op's `mode` */

/* Lines of 16 bytes or more must start at a multiple of 16, as in checked mode. */
static bool check_lines(Warp *warp, const Op *op, uint64_t start, uint64_t pitch) {
  int length = op->mode & TRANSPOSED ? op->fragments->rows : op->fragments->columns;
  if (length * op->size < ROW_BYTES || (start | pitch) % ROW_BYTES == 0) return true;
  uint64_t address = start % ROW_BYTES ? start : start + pitch;
  report_misaligned(warp, op, 0, &(Access){op->space, address, ROW_BYTES, op->mode & STORES});
  return false;
}

/* in[1] is the stride, in elements. A TRANSPOSED matrix is stored by columns. */
static const Op *run_tile(Warp *warp, const Op *op, Mask mask) {
  if (!gather_warp(warp, op, mask)) return warp_continue(warp, op);
  const Fragment *fragment = op->fragments;
  bool stores = op->mode & STORES;
  uint64_t starts[LANES], strides[LANES], addresses[LANES];
  add_offset(warp, op, starts);
  read_lanes(warp, op->in[1], strides);
  if (!check_lines(warp, op, starts[0], strides[0] * op->size)) return NULL;
  Elements elements;
  if (stores) fragment_read(warp, fragment, elements);
  for (int i = 0; i < fragment->count; i++) {
    for (int lane = 0; lane < LANES; lane++) {
      Cell cell = fragment_cell(fragment, lane, i);
      if (op->mode & TRANSPOSED) cell = cell_transposed(cell);
      addresses[lane] = starts[lane] + (cell.row * strides[lane] + cell.column) * op->size;
    }
    Places places;
    if (!locate_at(warp, op, ALL_LANES, stores, addresses, &places) ||
        !(stores ? store_each(warp, op, ALL_LANES, &places, elements[i], sizeof(uint64_t))
                 : note_reads(warp, op, ALL_LANES, &places)))
      return NULL;
    for (int lane = 0; lane < LANES && !stores; lane++)
      elements[i][lane] = load_bytes(host_pointer(places.host[lane]), op->size);
  }
  if (!stores) fragment_write(warp, fragment, elements);
  race_warp_met(warp);
  return op + 1;
}

static void decode_tile(Decoder *decoder, bool stores) {
  const PtxInstruction *instruction = decoder->instruction;
  const PtxOperand *operands = instruction->operands;
  Shape shape = decode_shape(decoder, WMMA_SHAPES);
  int role = modifier_index(instruction, "a b c d");
  PtxType types[4];
  Fragment *fragment = new_fragments(decoder, 1);
  if (!require(decoder, fragment && role >= 0 && decode_matrix_types(instruction, types) == 1 &&
                            type_bits(types[0]) >= 8 && instruction->operand_count >= 2 &&
                            modifiers_within(instruction, "load store a b c d tf32 " MATRIX_WORDS
                                                          " " WMMA_SHAPES " " SPACE_WORDS)))
    return;
  lay_out_fragment(fragment, role < ROLE_C ? role : ROLE_C, shape, types[0]);
  bool by_columns = ptx_has(instruction, "col");
  Op op = {.run = run_tile,
           .mode = stores * STORES | by_columns * TRANSPOSED,
           .count = 1,
           .size = type_bits(types[0]) / 8,
           .fragments = fragment};
  decode_address(decoder, &operands[!stores], &op);
  note_access_size(decoder, &op);
  op.in[1] =
      instruction->operand_count > 2
          ? decode_input(decoder, &operands[2], PTX_S32)
          : decode_constant(decoder, by_columns ? fragment->rows : fragment->columns, PTX_S32);
  decode_fragment(decoder, &operands[stores], !stores, fragment);
  emit(decoder, op);
}

/* Up to four tiles of 8 by 8 elements of 16 bits, one below the other. */
typedef uint16_t Rows[LANES][TILE];

static void move_rows(const Op *op, Rows rows, Elements elements, bool into_rows, bool transposed) {
  for (int i = 0; i < op->fragments->count; i++) {
    for (int lane = 0; lane < LANES; lane++) {
      int line = lane / 4, place = lane % 4 * 2 + i % 2, top = i / 2 * TILE;
      uint16_t *cell = transposed ? &rows[top + place][line] : &rows[top + line][place];
      if (into_rows)
        *cell = (uint16_t)elements[i][lane];
      else
        elements[i][lane] = *cell;
    }
  }
}

/* Each of the first lanes gives the address of one row. The others' addresses are ignored. */
static const Op *run_rows(Warp *warp, const Op *op, Mask mask) {
  if (!gather_warp(warp, op, mask)) return warp_continue(warp, op);
  Mask naming = (Mask)low_bits((uint64_t)op->fragments->register_count * TILE);
  Places places;
  Rows rows;
  Elements elements;
  if (!locate(warp, op, naming, op->mode & STORES, &places)) return NULL;
  if (places.shared != naming) {
    report_other(warp, op, first_lane(naming & ~places.shared),
                 "gave %s an address outside shared memory", op->source->mnemonic);
    return NULL;
  }
  if (op->mode & STORES) {
    fragment_read(warp, op->fragments, elements);
    move_rows(op, rows, elements, true, op->mode & TRANSPOSED);
    if (!store_each(warp, op, naming, &places, rows, ROW_BYTES)) return NULL;
  } else {
    if (!note_reads(warp, op, naming, &places)) return NULL;
    EACH_LANE(lane, naming) memcpy(rows[lane], host_pointer(places.host[lane]), ROW_BYTES);
    move_rows(op, rows, elements, false, op->mode & TRANSPOSED);
    fragment_write(warp, op->fragments, elements);
  }
  race_warp_met(warp);
  return op + 1;
}

static const Op *run_transpose(Warp *warp, const Op *op, Mask mask) {
  if (!gather_warp(warp, op, mask)) return warp_continue(warp, op);
  Rows rows;
  Elements elements;
  fragment_read(warp, &op->fragments[1], elements);
  move_rows(op, rows, elements, true, false);
  move_rows(op, rows, elements, false, true);
  fragment_write(warp, op->fragments, elements);
  return op + 1;
}

static void decode_rows(Decoder *decoder, bool stores, bool in_registers) {
  const PtxInstruction *instruction = decoder->instruction;
  const PtxOperand *operands = instruction->operands;
  int tiles = in_registers ? 1 : (1 << (modifier_index(instruction, "x1 x2 x4") + 1)) / 2;
  Fragment *fragments = new_fragments(decoder, 2);
  if (!require(
          decoder,
          fragments && instruction->operand_count == 2 && instruction->type == PTX_B16 &&
              modifiers_within(instruction, "sync aligned m8n8 x1 x2 x4 trans shared shared::cta")))
    return;
  fragments[0] = fragments[1] = (Fragment){.type = PTX_B16, .count = 2 * tiles};
  Op op = {.run = in_registers ? run_transpose : run_rows,
           .mode = stores * STORES | ptx_has(instruction, "trans") * TRANSPOSED,
           .count = TILE,
           .size = ROW_BYTES,
           .fragments = fragments};
  if (in_registers)
    decode_fragment(decoder, &operands[1], false, &fragments[1]);
  else
    decode_address(decoder, &operands[!stores], &op);
  decode_fragment(decoder, &operands[stores], !stores, fragments);
  require(decoder, fragments->register_count == tiles);
  emit(decoder, op);
}

bool decode_matrix_move(Decoder *decoder) {
  const PtxInstruction *instruction = decoder->instruction;
  int which = word_index("wmma ldmatrix stmatrix movmatrix", instruction->mnemonic);
  if (which < 0 || ptx_has(instruction, "mma")) return false;
  if (which == 0)
    decode_tile(decoder, ptx_has(instruction, "store"));
  else
    decode_rows(decoder, which == 2, which == 3);
  return true;
}
