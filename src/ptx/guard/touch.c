/* What memory an instruction touches. */
#include "ptx/guard/writer.h"

#include "ptx/rewrite/accessed.h"

enum { BARRIER_SIZE = 8 };

/* How many bytes the instruction touches at each address; 0 if that is not known. */
static uint32_t touch_size(const PtxInstruction *instruction) {
  if (ptx_is(instruction, "mbarrier") && !ptx_has(instruction, "shared::cluster"))
    return BARRIER_SIZE;
  if (ptx_is(instruction, "wmma")) return MATRIX_ROW;
  return ptx_accessing_lanes(instruction) == PTX_WARP ? ptx_access_size(instruction) : 0;
}

static bool can_hold(const Origins *origins, uint32_t origin, PtxSpace space) {
  const PtxVariable *variable = origins->variables[origin];
  PtxSpace home = variable ? address_space(variable) : PTX_GLOBAL;
  return home == space || (space == PTX_GENERIC && home != PTX_PARAM);
}

static bool lies_within(const PtxVariable *variable, int64_t offset, uint32_t size) {
  return variable->size >= size && (uint64_t)offset <= variable->size - size &&
         variable->alignment >= size && offset % size == 0;
}

/* Finds the origin of the touch's address. False if no test is needed, or none is possible. */
static bool trace(const Writer *writer, Touch *touch) {
  GuardSite *site = &touch->site;
  const PtxOperand *base = &touch->address->items[0];
  if (touch->address->item_count > 1 || base->selector || site->space == PTX_REG) return false;
  if (base->kind == PTX_VARIABLE &&
      (base->variable->space == PTX_PARAM ||
       lies_within(base->variable, touch->address->offset, site->size)))
    return false;
  if (base->kind != PTX_VARIABLE && base->kind != PTX_REGISTER && base->kind != PTX_INTEGER)
    return false;
  uint32_t origin =
      origin_of_address(&writer->origins, writer->function, touch->address, &site->strict);
  touch->fetch = writer->origins.loose[flow_node(&writer->origins.flow, writer->function, base)];
  touch->origin = can_hold(&writer->origins, origin, site->space) ? origin : 0;
  const PtxVariable *variable = site->variable = writer->origins.variables[touch->origin];
  /* With recursion, a device function's variable is in several places at once. */
  bool has_one_place = !variable || address_space(variable) != PTX_LOCAL ||
                       (variable->owner && variable->owner->is_entry);
  site->strict &= touch->origin && has_one_place;
  return site->space != PTX_PARAM ||
         (site->strict && variable && variable->owner == writer->function);
}

/* A tile is tested at its first and last bytes. Its number of lines is even, so if both ends are
   aligned, all lines are. */
static uint32_t add_far_end(const PtxInstruction *instruction, Touch *touches) {
  PtxTile tile;
  if (!ptx_tile(instruction, &tile)) return 1;
  uint32_t line = tile.length * tile.element_size;
  if (line < MATRIX_ROW) touches[0].site.size = tile.element_size;
  Touch *far = &touches[1];
  *far = touches[0];
  far->reach = line - far->site.size;
  far->stride_factor = (tile.lines - 1) * tile.element_size;
  if (instruction->operand_count == 3)
    far->stride = &instruction->operands[2];
  else
    far->reach += far->stride_factor * tile.length;
  return 2;
}

/* An asynchronous copy can be told to read less than it writes, or nothing. */
static bool may_skip_source(const PtxInstruction *instruction, uint32_t size) {
  if (!ptx_is(instruction, "cp") || instruction->operand_count < 4) return false;
  const PtxOperand *read = &instruction->operands[3];
  return read->kind != PTX_INTEGER || read->bits != size;
}

uint32_t find_touches(const Writer *writer, const PtxInstruction *instruction, Touch *touches) {
  uint32_t size = flow_address(instruction) ? touch_size(instruction) : 0, count = 0;
  uint32_t operands = may_skip_source(instruction, size) ? 1 : instruction->operand_count;
  for (uint32_t i = 0; size && i < operands && count < MAX_TOUCHES; i++) {
    if (instruction->operands[i].kind != PTX_ADDRESS) continue;
    bool is_source = i > 0 && ptx_is(instruction, "cp");
    touches[count] =
        (Touch){.site = {.instruction = instruction,
                         .size = size,
                         .space = is_source || instruction->space == PTX_CONST ? PTX_GLOBAL
                                                                               : instruction->space,
                         .writes = i == 0 || ptx_is(instruction, "atom")},
                .address = &instruction->operands[i]};
    count += trace(writer, &touches[count]);
  }
  return count == 1 && ptx_is(instruction, "wmma") ? add_far_end(instruction, touches) : count;
}
