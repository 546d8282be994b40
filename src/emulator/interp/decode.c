#include "emulator/interp/decode.h"

int word_index(const char *words, const char *word) {
  for (int index = 0; *words; index++) {
    const char *rest = word;
    while (*rest && *rest == *words) rest++, words++;
    if (!*rest && (*words == ' ' || !*words)) return index;
    while (*words && *words++ != ' ') continue;
  }
  return -1;
}

int modifier_index(const PtxInstruction *instruction, const char *words) {
  for (uint32_t i = 0; i < instruction->modifier_count; i++) {
    int index = word_index(words, instruction->modifiers[i]);
    if (index >= 0) return index;
  }
  return -1;
}

bool modifiers_within(const PtxInstruction *instruction, const char *words) {
  for (uint32_t i = 0; i < instruction->modifier_count; i++) {
    const char *modifier = instruction->modifiers[i];
    if (word_index(words, modifier) < 0 && !type_bits(ptx_type_named(modifier))) return false;
  }
  return true;
}

static const struct {
  const char *word;
  uint16_t flags;
  Rounding rounding;
} meanings[] = {
    {"rz", 0, ROUND_ZERO},
    {"rm", 0, ROUND_DOWN},
    {"rp", 0, ROUND_UP},
    {"rni", FLAG_INTEGRAL, ROUND_NEAREST},
    {"rzi", FLAG_INTEGRAL, ROUND_ZERO},
    {"rmi", FLAG_INTEGRAL, ROUND_DOWN},
    {"rpi", FLAG_INTEGRAL, ROUND_UP},
    {"ftz", FLAG_FTZ, 0},
    {"sat", FLAG_SAT, 0},
    {"satfinite", FLAG_SATFINITE, 0},
    {"relu", FLAG_RELU, 0},
    {"NaN", FLAG_NAN, 0},
    {"hi", FLAG_HI, 0},
    {"cc", FLAG_CC, 0},
    {"clamp", FLAG_CLAMP, 0},
    {"and", FLAG_AND, 0},
    {"or", FLAG_OR, 0},
    {"xor", FLAG_XOR, 0},
    {"volatile", FLAG_STRONG, 0},
    {"relaxed", FLAG_STRONG, 0},
    {"acquire", FLAG_STRONG | FLAG_ORDERS, 0},
    {"release", FLAG_STRONG | FLAG_ORDERS, 0},
    {"acq_rel", FLAG_STRONG | FLAG_ORDERS, 0},
    {"aligned", FLAG_ALIGNED, 0},
};

Op op_from_modifiers(const PtxInstruction *instruction) {
  Op op = {0};
  for (uint32_t i = 0; i < instruction->modifier_count; i++) {
    const char *modifier = instruction->modifiers[i];
    for (size_t j = 0; j < COUNT_OF(meanings); j++) {
      if (modifier[0] != meanings[j].word[0] || strcmp(modifier, meanings[j].word) != 0) continue;
      op.flags |= meanings[j].flags;
      if (meanings[j].rounding) op.rounding = meanings[j].rounding;
    }
  }
  return op;
}

void emit(Decoder *decoder, Op op) {
  Function *function = decoder->function;
  if (decoder->status != OK) return;
  decoder->status =
      mem_reserve(&function->ops, &decoder->op_capacity, function->op_count + 1, sizeof(Op));
  if (decoder->status != OK) return;
  op.source = decoder->instruction;
  if (op.source && op.source->predicated) {
    Operand guard = decoder->registers[op.source->predicate];
    guard.negated = op.source->predicate_negated;
    if (require(decoder, guard.width == PREDICATE)) op.guard = guard;
  }
  function->ops[function->op_count++] = op;
}

static const Op *run_unsupported(Warp *warp, const Op *op, Mask mask) {
  const PtxModule *ptx = warp->machine->module->ptx;
  PtxSpan span = op->source->span;
  char text[160];
  size_t length = 0;
  for (uint32_t i = span.start; i + 1 < span.end && length + 1 < sizeof text; i++) {
    bool blank = (unsigned char)ptx->text[i] <= ' ';
    if (!blank)
      text[length++] = ptx->text[i];
    else if (length > 0 && text[length - 1] != ' ')
      text[length++] = ' ';
  }
  report_other(warp, op, first_lane(mask), "needs a GPU: the emulator lacks the instruction `%.*s`",
               (int)length, text);
  return NULL;
}

static void decode_instruction(Decoder *decoder, const PtxInstruction *instruction) {
  static bool (*const families[])(Decoder *) = {
      decode_move,   decode_access,      decode_flow,           decode_scalar,
      decode_atomic, decode_barrier,     decode_collective,     decode_texture,
      decode_async,  decode_matrix_move, decode_matrix_product,
  };
  uint32_t first_op = decoder->function->op_count;
  decoder->instruction = instruction;
  decoder->unsupported = false;
  bool known = false;
  for (size_t i = 0; i < COUNT_OF(families) && !known; i++) known = families[i](decoder);
  if (known && !decoder->unsupported) return;
  decoder->function->op_count = first_op;
  emit(decoder, (Op){.run = run_unsupported});
}

/* `starts` receives the first op of each instruction. */
static Status decode_body(Decoder *decoder, uint32_t *starts) {
  Function *function = decoder->function;
  const PtxFunction *source = function->source;
  TRY(lay_out_frame(decoder));
  for (uint32_t i = 0; i < source->instruction_count; i++) {
    starts[i] = function->op_count;
    decode_instruction(decoder, &source->instructions[i]);
    TRY(decoder->status);
  }
  starts[source->instruction_count] = function->op_count;
  decoder->instruction = NULL;
  emit_return(decoder);
  TRY(decoder->status);
  TRY(hoist_ops(decoder->module, function, starts, source->instruction_count + 1));
  for (uint32_t i = 0; i < function->op_count; i++) {
    Op *op = &function->ops[i];
    if (op_branches(op)) op->offset = (int64_t)starts[op->offset] - i;
  }
  return rank_ops(function);
}

static Status decode_function(Decoder decoder, Function *function) {
  const PtxFunction *source = function->source;
  if (!source->defined) {
    function->builtin = find_builtin(source);
    return OK;
  }
  decoder.function = function;
  decoder.registers = mem_zalloc(source->register_count + 1, sizeof(Operand));
  decoder.variables = mem_zalloc(source->variable_count + 1, sizeof(uint32_t));
  uint32_t *starts = mem_zalloc(source->instruction_count + 1, sizeof(uint32_t));
  bool allocated = decoder.registers && decoder.variables && starts;
  Status status = allocated ? decode_body(&decoder, starts) : ERR_HOST_MEMORY;
  mem_free(decoder.registers);
  mem_free(decoder.variables);
  mem_free(starts);
  return status;
}

static Status keep_constants(InterpModule *module, const Constants *constants) {
  char *bytes = arena_alloc(&module->arena, constants->size + CACHE_LINE);
  if (!bytes) return ERR_HOST_MEMORY;
  module->constants = align_pointer(bytes, CACHE_LINE);
  if (constants->size) memcpy(module->constants, constants->bytes, constants->size);
  return OK;
}

Status decode_functions(InterpModule *module) {
  Constants constants = {0};
  Origins origins;
  Decoder decoder = {.module = module, .constants = &constants, .origins = &origins};
  Status status = origins_find(&origins, module->ptx);
  module->parameter_count = origins.slot_count;
  for (uint32_t i = 0; i < module->ptx->function_count && status == OK; i++)
    status = decode_function(decoder, &module->functions[i]);
  origins_free(&origins);
  if (status == OK) status = keep_constants(module, &constants);
  mem_free(constants.bytes);
  mem_free(constants.offsets);
  names_free(&constants.values);
  return status;
}
