/* Assigns storage to registers, variables and immediate values, and decodes operands to refer to
   it. */
#include "emulator/interp/decode.h"
#include "emulator/interp/real.h"

enum { MAX_BANK_BYTES = 1 << 30 };

static Width width_of(PtxType type) {
  int bits = type_bits(type);
  return bits == 0 ? ABSENT : bits == 1 ? PREDICATE : bits <= 32 ? NARROW : WIDE;
}

static Operand add_register(Decoder *decoder, PtxType type) {
  Function *function = decoder->function;
  if (type != PTX_PRED) function->register_bytes = align_up(function->register_bytes, CACHE_LINE);
  Operand operand = {.offset = function->register_bytes, .width = width_of(type), .type = type};
  if (operand.offset < MAX_BANK_BYTES)
    function->register_bytes += operand.width == PREDICATE ? sizeof(Mask) : operand.width * LANES;
  else
    decoder->status = fail(ERR_COMPILE, "%s has too many registers", function->source->name);
  return operand;
}

/* Predicates come first, so that they share cache lines. */
static void lay_out_registers(Decoder *decoder) {
  Function *function = decoder->function;
  const PtxFunction *source = function->source;
  function->register_bytes = FRAME_FIXED;
  for (int predicates = 1; predicates >= 0; predicates--) {
    for (uint32_t i = 0; i < source->register_count; i++) {
      const PtxRegister *reg = &source->registers[i];
      if (reg->lanes == 1 && (reg->type == PTX_PRED) == predicates)
        decoder->registers[i] = add_register(decoder, reg->type);
    }
  }
}

static uint32_t place_in_area(Decoder *decoder, const PtxVariable *variable, Area area) {
  Function *function = decoder->function;
  uint64_t offset = align_up(function->area_size[area], variable->alignment);
  if (variable->size > SEGMENT_CAPACITY || offset + variable->size > SEGMENT_CAPACITY) {
    decoder->status = fail(ERR_COMPILE, "%s needs over 512 KiB of local memory for each thread",
                           function->source->name);
    return 0;
  }
  function->area_size[area] = (uint32_t)(offset + variable->size);
  return (uint32_t)offset;
}

static Status place_parameters(Decoder *decoder, const PtxVariable *const *variables,
                               uint32_t count, Slices *slices) {
  Slice *items = arena_alloc(&decoder->module->arena, (count + 1) * sizeof(Slice));
  if (!items) return ERR_HOST_MEMORY;
  for (uint32_t i = 0; i < count; i++) {
    if (variables[i]->space != PTX_PARAM) continue;
    items[i].offset = place_in_area(decoder, variables[i], AREA_PARAMS);
    items[i].size = (uint32_t)variables[i]->size;
  }
  *slices = (Slices){items, count};
  return decoder->status;
}

Status lay_out_frame(Decoder *decoder) {
  Function *function = decoder->function;
  const PtxFunction *source = function->source;
  const PtxSignature *signature = &source->signature;
  lay_out_registers(decoder);
  if (!source->is_entry) {
    TRY(place_parameters(decoder, signature->params, signature->param_count,
                         &function->parameters));
    TRY(place_parameters(decoder, signature->results, signature->result_count, &function->results));
  }
  uint32_t segment = decoder->module->first_segments[source->index];
  for (uint32_t i = 0; i < source->variable_count; i++) {
    const PtxVariable *variable = source->variables[i];
    if (variable->space == PTX_SHARED)
      decoder->variables[i] = variable->size ? segment++ : DYNAMIC_SHARED_SEGMENT;
    else if (variable->space == PTX_PARAM)
      decoder->variables[i] = place_in_area(decoder, variable, AREA_PARAMS);
    else if (variable->space == PTX_LOCAL)
      decoder->variables[i] = place_in_area(decoder, variable, AREA_LOCALS);
  }
  function->local_stride =
      align_up(area_offset(function, AREA_LOCALS) + function->area_size[AREA_LOCALS], 16);
  function->finest_access = 4;
  return decoder->status;
}

static Status add_constant(Decoder *decoder, uint64_t bits, Width width, int *number) {
  Constants *constants = decoder->constants;
  if (constants->size >= MAX_BANK_BYTES) return fail(ERR_COMPILE, "too many constants in the PTX");
  char *value = arena_alloc(&decoder->module->arena, width);
  if (!value) return ERR_HOST_MEMORY;
  TRY(mem_reserve(&constants->bytes, &constants->capacity, constants->size + sizeof(U64[LANES]),
                  1));
  TRY(mem_reserve(&constants->offsets, &constants->offset_capacity, constants->values.count + 1,
                  sizeof(uint32_t)));
  TRY(names_add(&constants->values, memcpy(value, &bits, width), width, number));
  constants->offsets[*number] = (uint32_t)constants->size;
  for (int i = 0; i < LANES; i++, constants->size += width)
    memcpy(constants->bytes + constants->size, &bits, width);
  return OK;
}

Operand decode_constant(Decoder *decoder, uint64_t bits, PtxType type) {
  if (decoder->status != OK || !require(decoder, width_of(type))) return (Operand){0};
  Width width = width_of(type) == WIDE ? WIDE : NARROW;
  if (type == PTX_PRED) bits = bits ? ALL_LANES : 0;
  int number = names_find(&decoder->constants->values, (const char *)&bits, width);
  if (number < 0) decoder->status = add_constant(decoder, bits, width, &number);
  if (decoder->status != OK) return (Operand){0};
  return (Operand){decoder->constants->offsets[number], BANK_CONSTANTS, width_of(type), type,
                   false};
}

/* A float literal is converted to a float instruction's precision. Otherwise its bits are used. */
static uint64_t literal_bits(const PtxOperand *operand, PtxType type) {
  if (operand->kind == PTX_FLOAT64 && type == PTX_F32)
    return float_bits((float)bits_double(operand->bits));
  if (operand->kind == PTX_FLOAT32 && type == PTX_F64)
    return double_bits(bits_float((uint32_t)operand->bits));
  return operand->bits;
}

static bool is_kernel_parameter(const PtxVariable *variable) {
  return variable->is_parameter && variable->owner && variable->owner->is_entry;
}

static uint32_t offset_in_area(const Decoder *decoder, const PtxVariable *variable) {
  if (!variable->is_parameter) return decoder->variables[variable->index];
  const Function *function = decoder->function;
  const PtxSignature *signature = &function->source->signature;
  uint32_t index = variable->index;
  bool is_result = index < signature->result_count && signature->results[index] == variable;
  return (is_result ? function->results : function->parameters).items[index].offset;
}

void note_shared(Decoder *decoder, const PtxVariable *variable, uint32_t segment) {
  Function *function = decoder->function;
  if (decoder->status != OK) return;
  decoder->status = mem_reserve(&function->shared, &function->shared_capacity,
                                function->shared_count + 1, sizeof(SharedVariable));
  if (decoder->status == OK)
    function->shared[function->shared_count++] = (SharedVariable){variable, segment, 0};
}

/* A variable's address in its space. A local one is relative to FRAME_ADDRESS. */
typedef struct Location {
  PtxSpace space;
  uint64_t address;
} Location;

static Location locate_variable(Decoder *decoder, const PtxVariable *variable) {
  PtxSpace space = variable->space;
  if (!variable->owner) {
    uint64_t address = decoder->module->addresses[variable->index];
    decoder->module->mentioned[variable->index] = true;
    require(decoder, address != 0);
    if (space == PTX_SHARED) note_shared(decoder, variable, address >> SEGMENT_SHIFT);
    return (Location){space, address};
  }
  if (!require(decoder, variable->owner == decoder->function->source)) return (Location){0};
  if (is_kernel_parameter(variable)) return (Location){PTX_PARAM, variable->offset};
  if (space == PTX_SHARED && !variable->is_parameter) {
    note_shared(decoder, variable, decoder->variables[variable->index]);
    return (Location){PTX_SHARED, segment_address(decoder->variables[variable->index])};
  }
  if (!require(decoder, space == PTX_PARAM || (space == PTX_LOCAL && !variable->is_parameter)))
    return (Location){0};
  uint64_t area = space == PTX_LOCAL ? AREA_LOCALS : AREA_PARAMS;
  return (Location){PTX_LOCAL, (area << SEGMENT_SHIFT) + offset_in_area(decoder, variable)};
}

static const Operand frame_address = {.offset = FRAME_ADDRESS, .width = WIDE, .type = PTX_U64};

static const Op *run_local_address(Warp *warp, const Op *op, Mask mask) {
  write_uniform(warp, op->out[0], mask, *(const U64 *)lanes_of(warp, frame_address) + op->offset);
  return op + 1;
}

static Operand decode_variable(Decoder *decoder, const PtxOperand *operand, PtxType type) {
  Location location = locate_variable(decoder, operand->variable);
  uint64_t address = location.address + operand->offset;
  if (operand->generic) address += space_window(location.space);
  if (location.space != PTX_LOCAL) return decode_constant(decoder, address, type);
  Operand sum = add_register(decoder, type);
  emit(decoder, (Op){.run = run_local_address, .out = {sum}, .offset = (int64_t)address});
  return sum;
}

static Operand decode_register(Decoder *decoder, const PtxOperand *operand, PtxType type) {
  Operand reg = decoder->registers[operand->reg];
  bool fits = type == PTX_PRED ? reg.width == PREDICATE
                               : width_of(type) && reg.width >= width_of(type) && !operand->negated;
  require(decoder, fits && !operand->selector && !operand->offset);
  reg.type = type;
  reg.negated = operand->negated;
  return reg;
}

Operand decode_input(Decoder *decoder, const PtxOperand *operand, PtxType type) {
  switch (operand->kind) {
  case PTX_REGISTER: return decode_register(decoder, operand, type);
  case PTX_INTEGER:
  case PTX_FLOAT32:
  case PTX_FLOAT64: return decode_constant(decoder, literal_bits(operand, type), type);
  case PTX_VARIABLE: return decode_variable(decoder, operand, type);
  case PTX_FUNCTION: return decode_constant(decoder, function_address(operand->function), type);
  case PTX_SPECIAL: {
    Operand copy = add_register(decoder, type);
    emit_special(decoder, operand->name, copy);
    return copy;
  }
  default: require(decoder, false); return (Operand){0};
  }
}

Operand decode_output(Decoder *decoder, const PtxOperand *operand, PtxType type) {
  if (operand->kind == PTX_REGISTER) return decode_register(decoder, operand, type);
  require(decoder, operand->kind == PTX_SINK && type_bits(type));
  return (Operand){.type = type};
}

void decode_output_pair(Decoder *decoder, const PtxOperand *operand, PtxType type, Op *op) {
  bool pair = operand->kind == PTX_PAIR;
  op->out[0] = decode_output(decoder, pair ? &operand->items[0] : operand, type);
  if (pair) op->out[1] = decode_output(decoder, &operand->items[1], PTX_PRED);
}

const PtxOperand *decode_vector(Decoder *decoder, const PtxOperand *operand, uint32_t count) {
  bool braced = operand->kind == PTX_VECTOR;
  if (!require(decoder, count == (braced ? operand->item_count : 1))) return NULL;
  return braced ? operand->items : operand;
}

void decode_address(Decoder *decoder, const PtxOperand *operand, Op *op) {
  if (!require(decoder, operand->kind == PTX_ADDRESS && operand->item_count == 1)) return;
  const PtxOperand *base = &operand->items[0];
  op->space = decoder->instruction->space;
  op->offset = operand->offset;
  if (base->kind != PTX_VARIABLE) {
    bool narrow = base->kind == PTX_REGISTER && decoder->registers[base->reg].width == NARROW;
    op->in[0] = decode_input(decoder, base, narrow ? PTX_U32 : PTX_U64);
    bool certain;
    uint32_t origin =
        origin_of_address(decoder->origins, decoder->function->source, operand, &certain);
    if (certain && origin <= decoder->origins->slot_count) op->parameter = origin;
    /* A device function's parameters are in local memory. */
    if (op->space == PTX_PARAM && !decoder->function->source->is_entry) op->space = PTX_LOCAL;
    return;
  }
  Location location = locate_variable(decoder, base->variable);
  op->space = location.space;
  op->offset = (int64_t)(location.address + operand->offset + base->offset);
  op->in[0] = location.space == PTX_LOCAL ? frame_address : decode_constant(decoder, 0, PTX_U64);
}

Slice decode_slice(Decoder *decoder, const PtxOperand *operand) {
  const PtxVariable *variable = operand->kind == PTX_VARIABLE ? operand->variable : NULL;
  if (!require(decoder, variable && variable->space == PTX_PARAM &&
                            variable->owner == decoder->function->source &&
                            !is_kernel_parameter(variable)))
    return (Slice){0};
  return (Slice){offset_in_area(decoder, variable), (uint32_t)variable->size};
}
