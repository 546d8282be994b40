/* tex, on texture objects. The device does the sampling. */
#include "emulator/interp/decode.h"
#include "emulator/interp/real.h"

static const Op *run_texture(Warp *warp, const Op *op, Mask mask) {
  const InterpHost *host = &warp->machine->launch->host;
  uint64_t inputs[4][LANES], channels[4][LANES];
  for (int i = 0; i <= op->count; i++) read_lanes(warp, op->in[i], inputs[i]);
  EACH_LANE(lane, mask) {
    InterpFetch fetch = {.texture = inputs[0][lane],
                         .dimensions = op->count,
                         .integer_coordinates = op->in[1].type == PTX_S32};
    for (int i = 0; i < op->count; i++)
      fetch.coordinates[i] = bits_float((uint32_t)inputs[1 + i][lane]);
    uint32_t texel[4] = {0};
    const char *refusal = host->sample(host->data, &fetch, texel);
    if (refusal) {
      report_other(warp, op, lane, "%s", refusal);
      return NULL;
    }
    for (int i = 0; i < 4; i++) channels[i][lane] = texel[i];
  }
  for (int i = 0; i < 4; i++) write_lanes(warp, op->out[i], mask, channels[i]);
  return op + 1;
}

bool decode_texture(Decoder *decoder) {
  const PtxInstruction *instruction = decoder->instruction;
  if (!ptx_is(instruction, "tex")) return false;
  const PtxOperand *operands = instruction->operands;
  Op op = {.run = run_texture, .count = modifier_index(instruction, "1d 2d 3d") + 1};
  /* There are no mipmaps, so a level or gradients after the address change nothing. */
  if (!require(decoder, op.count && modifiers_within(instruction, "1d 2d 3d v4 base level grad") &&
                            modifier_index(instruction, "f16 f16x2") < 0 &&
                            instruction->operand_count == 2u + ptx_has(instruction, "level") +
                                                              2 * ptx_has(instruction, "grad") &&
                            operands[1].kind == PTX_ADDRESS && operands[1].item_count == 2))
    return true;
  const PtxOperand *texel = decode_vector(decoder, &operands[0], 4);
  const PtxOperand *place =
      decode_vector(decoder, &operands[1].items[1], op.count == 3 ? 4 : op.count);
  if (!texel || !place) return true;
  for (int i = 0; i < 4; i++) op.out[i] = decode_output(decoder, &texel[i], PTX_B32);
  op.in[0] = decode_input(decoder, &operands[1].items[0], PTX_U64);
  for (int i = 0; i < op.count; i++)
    op.in[1 + i] = decode_input(decoder, &place[i], instruction->type);
  emit(decoder, op);
  return true;
}
