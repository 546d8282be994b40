/* The effect of each instruction on the terms in the registers. Anything but integer arithmetic
   gives an unknown value. */
#include "ptx/flow.h"
#include "ptx/summary/reader.h"

#include <string.h>

enum { MOST_CALL_DEPTH = 32 };

/* What a call may do. */
enum { CALL_SEEN = 1, CALL_HAS_EFFECT = 2, CALL_STOPS = 4, CALL_READS_INDEX = 8 };

static const char *const loads[] = {"ld", "ldu", NULL};
static const char *const stores[] = {"st", "atom", "red", NULL};
static const char *const endings[] = {"exit", "trap", "brkpt", NULL};

static int bits_of(PtxType type) {
  uint32_t size = ptx_type_size(type);
  return type == PTX_PRED ? 1 : size && size < 8 ? 8 * (int)size : 64;
}

static bool is_integer(PtxType type) {
  return type >= PTX_B8 && type <= PTX_S64 && type != PTX_B128;
}
static bool is_signed(PtxType type) { return type >= PTX_S8 && type <= PTX_S64; }

static int builtin_number(const char *name) {
  static const char *const names[] = {"%tid.", "%ctaid.", "%ntid.", "%nctaid."};
  for (int i = 0; i < (int)COUNT_OF(names); i++) {
    const char *axis = name + strlen(names[i]);
    if (!strncmp(name, names[i], strlen(names[i])) && *axis >= 'x' && *axis <= 'z')
      return 3 * i + *axis - 'x';
  }
  return -1;
}

static bool is_index(const PtxOperand *operand) {
  return operand->kind == PTX_SPECIAL &&
         (strstr(operand->name, "tid") || strstr(operand->name, "ctaid") ||
          strstr(operand->name, "cluster"));
}

TermId read_register(Reader *reader, uint32_t reg) {
  Terms *terms = &reader->terms;
  TermId id = reader->values[reg];
  if (id == NO_TERM) return term_unknown(terms, bits_of(reader->kernel->registers[reg].type), 0);
  while (terms->items[id].op == TERM_SELECT && terms->items[id].bits > 1) {
    Term choice = terms->items[id];
    if (term_implies(terms, reader->condition, choice.a))
      id = choice.b;
    else if (term_and(terms, reader->condition, choice.a) == TERM_FALSE)
      id = choice.c;
    else
      break;
  }
  return id;
}

static TermId read_operand(Reader *reader, const PtxOperand *operand, int bits) {
  Terms *terms = &reader->terms;
  if (operand->kind == PTX_INTEGER) return term_constant(terms, bits, (int64_t)operand->bits);
  /* The address of a parameter is its offset. */
  if (operand->kind == PTX_VARIABLE && operand->variable->is_parameter)
    return term_constant(terms, bits,
                         (int64_t)((uint64_t)operand->offset + operand->variable->offset));
  int builtin = operand->kind == PTX_SPECIAL ? builtin_number(operand->name) : -1;
  if (builtin >= 0) return term_convert(terms, bits, false, FIRST_BUILTIN + (TermId)builtin);
  reader->hides_indices |= is_index(operand);
  if (operand->kind != PTX_REGISTER) return term_unknown(terms, bits, 0);
  TermId id = term_convert(terms, bits, true, read_register(reader, operand->reg));
  if (operand->selector || operand->offset || (operand->negated && bits > 1))
    return term_unknown(terms, bits, term_consume(terms, id));
  return operand->negated ? term_not(terms, id) : id;
}

TermId read_predicate(Reader *reader, const PtxInstruction *instruction) {
  PtxOperand predicate = {.kind = PTX_REGISTER,
                          .reg = instruction->predicate,
                          .negated = instruction->predicate_negated};
  return instruction->predicated ? read_operand(reader, &predicate, 1) : TERM_TRUE;
}

/* Writes a register under the reader's condition. A value narrower than the register is
   extended. */
static void assign(Reader *reader, const PtxOperand *target, TermId id, bool extends_sign) {
  Terms *terms = &reader->terms;
  if (target->kind != PTX_REGISTER) return;
  int bits = bits_of(reader->kernel->registers[target->reg].type);
  id = target->selector ? term_unknown(terms, bits, term_consume(terms, id))
                        : term_convert(terms, bits, extends_sign, id);
  TermId *value = &reader->values[target->reg];
  *value = *value == NO_TERM ? id : term_select(terms, reader->condition, id, *value);
}

static uint32_t operand_uses(Reader *reader, const PtxOperand *operand) {
  uint32_t uses = 0;
  if (operand->kind >= PTX_ADDRESS && operand->kind <= PTX_PAIR)
    for (uint32_t i = 0; i < operand->item_count; i++)
      uses |= operand_uses(reader, &operand->items[i]);
  else if (operand->kind == PTX_REGISTER)
    uses = term_consume(&reader->terms, read_register(reader, operand->reg));
  else if (operand->kind == PTX_SPECIAL)
    uses = term_consume(&reader->terms, read_operand(reader, operand, 32));
  return uses;
}

const PtxOperand *instruction_results(const PtxInstruction *instruction, uint32_t *count) {
  const PtxOperand *first = instruction->operands;
  bool has_parts =
      instruction->operand_count && first->kind >= PTX_VECTOR && first->kind <= PTX_PAIR;
  *count = has_parts ? first->item_count : instruction->operand_count > 0;
  return has_parts ? first->items : first;
}

/* Makes the instruction's results unknown, and gives what its inputs depend on. */
static uint32_t read_as_unknown(Reader *reader, const PtxInstruction *instruction) {
  uint32_t uses = 0, count;
  for (uint32_t i = 1; i < instruction->operand_count; i++)
    uses |= operand_uses(reader, &instruction->operands[i]);
  const PtxOperand *results = instruction_results(instruction, &count);
  for (uint32_t i = 0; i < count; i++)
    assign(reader, &results[i], term_unknown(&reader->terms, 64, uses), true);
  return uses;
}

static TermId read_comparison(Reader *reader, const PtxInstruction *instruction, TermId a,
                              TermId b) {
  static const struct {
    const char *name;
    TermOp op;
    bool swaps, negates;
  } forms[] = {{"eq", TERM_EQUAL, false, false}, {"ne", TERM_EQUAL, false, true},
               {"lt", TERM_LESS, false, false},  {"lo", TERM_LESS, false, false},
               {"ge", TERM_LESS, false, true},   {"hs", TERM_LESS, false, true},
               {"gt", TERM_LESS, true, false},   {"hi", TERM_LESS, true, false},
               {"le", TERM_LESS, true, true},    {"ls", TERM_LESS, true, true}};
  const char *file;
  int line;
  ptx_source(reader->module, instruction, &file, &line);
  for (size_t i = 0; i < COUNT_OF(forms); i++) {
    if (!ptx_has(instruction, forms[i].name)) continue;
    TermId test = term_compare(&reader->terms, forms[i].op, is_signed(instruction->type),
                               forms[i].swaps ? b : a, forms[i].swaps ? a : b, line);
    return forms[i].negates ? term_not(&reader->terms, test) : test;
  }
  return NO_TERM;
}

static TermId read_product(Reader *reader, const PtxInstruction *instruction, TermId a, TermId b) {
  Terms *terms = &reader->terms;
  bool sign = is_signed(instruction->type), high = ptx_has(instruction, "hi");
  int bits = bits_of(instruction->type) * (ptx_has(instruction, "wide") ? 2 : 1);
  if (bits > 64 || (high && strstr(instruction->mnemonic, "24"))) return NO_TERM;
  TermId product =
      term_binary(terms, high ? TERM_MUL_HIGH : TERM_MUL, sign, term_convert(terms, bits, sign, a),
                  term_convert(terms, bits, sign, b));
  if (instruction->operand_count == 3) return product;
  return term_binary(terms, TERM_ADD, true, product,
                     read_operand(reader, &instruction->operands[3], bits));
}

/* bfe of an unsigned type, and bfi, with a constant field. */
static TermId read_bit_field(Reader *reader, const PtxInstruction *instruction, TermId a,
                             TermId b) {
  Terms *terms = &reader->terms;
  const PtxOperand *length = &instruction->operands[instruction->operand_count - 1],
                   *start = length - 1;
  uint64_t bits = (uint64_t)bits_of(instruction->type);
  if (start->kind != PTX_INTEGER || length->kind != PTX_INTEGER || start->bits >= bits ||
      length->bits >= bits || is_signed(instruction->type))
    return NO_TERM;
  uint64_t ones = (1ULL << length->bits) - 1;
  TermId shift = term_constant(terms, 32, (int64_t)start->bits),
         mask = term_constant(terms, (int)bits, (int64_t)ones);
  if (ptx_is(instruction, "bfe"))
    return term_binary(terms, TERM_AND, true, term_binary(terms, TERM_SHR, false, a, shift), mask);
  TermId rest = term_constant(terms, (int)bits, (int64_t) ~(ones << start->bits));
  /* A field that reaches the top bit needs no mask: the shift drops the same bits. */
  if (start->bits + length->bits < bits) a = term_binary(terms, TERM_AND, true, a, mask);
  return term_binary(terms, TERM_OR, true, term_binary(terms, TERM_SHL, true, a, shift),
                     term_binary(terms, TERM_AND, true, b, rest));
}

static TermId read_logic(Reader *reader, const PtxInstruction *instruction, TermId a, TermId b) {
  Terms *terms = &reader->terms;
  if (ptx_is(instruction, "not")) return term_not(terms, a);
  if (ptx_is(instruction, "and")) return term_and(terms, a, b);
  if (ptx_is(instruction, "or")) return term_or(terms, a, b);
  return ptx_is(instruction, "xor") ? term_select(terms, a, term_not(terms, b), b) : NO_TERM;
}

/* The instruction's result; NO_TERM unless it is integer arithmetic. */
static TermId read_arithmetic(Reader *reader, const PtxInstruction *instruction) {
  static const char *const binary[] = {
      [TERM_ADD] = "add", [TERM_SUB] = "sub", [TERM_DIV] = "div", [TERM_REM] = "rem",
      [TERM_SHL] = "shl", [TERM_SHR] = "shr", [TERM_AND] = "and", [TERM_OR] = "or",
      [TERM_XOR] = "xor", [TERM_MIN] = "min", [TERM_MAX] = "max"};
  static const char *const products[] = {"mul", "mad", "mul24", "mad24", NULL};
  Terms *terms = &reader->terms;
  const PtxOperand *operands = instruction->operands;
  uint32_t count = instruction->operand_count;
  PtxType type = instruction->type;
  int bits = bits_of(type);
  if (count < 2 || operands[0].kind != PTX_REGISTER || operands[1].kind >= PTX_ADDRESS ||
      (!is_integer(type) && type != PTX_PRED) || ptx_has(instruction, "sat") ||
      ptx_has(instruction, "relu"))
    return NO_TERM;
  bool shifts = ptx_is(instruction, "shl") || ptx_is(instruction, "shr");
  TermId a = read_operand(reader, &operands[1], bits),
         b = count > 2 ? read_operand(reader, &operands[2], shifts ? 32 : bits) : a;
  if (ptx_is(instruction, "mov") || flow_converts_to_global(instruction)) return a;
  if (type == PTX_PRED) return read_logic(reader, instruction, a, b);
  for (TermOp op = TERM_ADD; op < COUNT_OF(binary); op++)
    if (binary[op] && ptx_is(instruction, binary[op]))
      return term_binary(terms, op, is_signed(type), a, b);
  if (ptx_is_any(instruction, products) && count > 2)
    return read_product(reader, instruction, a, b);
  if (ptx_is(instruction, "setp") && count == 3) return read_comparison(reader, instruction, a, b);
  if (ptx_is(instruction, "selp") && count == 4)
    return term_select(terms, read_operand(reader, &operands[3], 1), a, b);
  if (ptx_is(instruction, "bfe") || ptx_is(instruction, "bfi"))
    return read_bit_field(reader, instruction, a, b);
  if (ptx_is(instruction, "cvt") && instruction->modifier_count == 2) {
    PtxType to = ptx_type_named(instruction->modifiers[0]);
    if (!is_integer(to)) return NO_TERM;
    return term_convert(terms, bits_of(reader->kernel->registers[operands[0].reg].type),
                        is_signed(to), term_convert(terms, bits_of(to), is_signed(type), a));
  }
  if (ptx_is(instruction, "not"))
    return term_binary(terms, TERM_SUB, true, term_constant(terms, bits, -1), a);
  if (!ptx_is(instruction, "neg") && !ptx_is(instruction, "abs")) return NO_TERM;
  TermId negative = term_binary(terms, TERM_SUB, true, term_constant(terms, bits, 0), a);
  return ptx_is(instruction, "neg") ? negative : term_binary(terms, TERM_MAX, true, a, negative);
}

static TermId read_address(Reader *reader, const PtxOperand *address) {
  return term_binary(&reader->terms, TERM_ADD, true, read_operand(reader, &address->items[0], 64),
                     term_constant(&reader->terms, 64, address->offset));
}

/* Reads an ld.param of the kernel's own parameters. False for the result of a call, and for an
   array that is indexed at run time. */
static bool read_parameters(Reader *reader, const PtxInstruction *instruction,
                            const PtxOperand *address) {
  Terms *terms = &reader->terms;
  TermId id = read_address(reader, address);
  uint32_t count, size = ptx_type_size(instruction->type);
  uint64_t offset = (uint64_t)terms->items[id].value, end = reader->kernel->signature.param_bytes;
  const PtxOperand *results = instruction_results(instruction, &count);
  if (terms->items[id].op != TERM_CONSTANT || !size || size > 8 || instruction->type == PTX_PRED ||
      offset > end || (uint64_t)count * size > end - offset)
    return false;
  for (uint32_t i = 0; i < count; i++) {
    Term parameter = {.op = TERM_PARAMETER,
                      .bits = (uint8_t)(8 * size),
                      .value = (int64_t)(offset + i * size),
                      .uses = USES_PARAMETER};
    assign(reader, &results[i], term_add(terms, parameter), is_signed(instruction->type));
  }
  return true;
}

/* True if the instruction has an effect that outlasts its block. Stores to shared and local memory
   have none. */
static bool has_effect(const PtxInstruction *instruction) {
  static const char *const readers[] = {"ld", "ldu", "tex", "tld4", "suld", "prefetch", NULL};
  if (ptx_is(instruction, "trap") || ptx_is(instruction, "brkpt")) return true;
  if (!flow_address(instruction) || ptx_is_any(instruction, readers)) return false;
  return instruction->space <= PTX_GLOBAL || !ptx_is_any(instruction, stores);
}

static unsigned read_call(Reader *reader, const PtxCall *call, int depth) {
  const unsigned anything = CALL_HAS_EFFECT | CALL_STOPS;
  if (call->target->kind != PTX_FUNCTION || depth > MOST_CALL_DEPTH) return anything;
  const PtxFunction *callee = call->target->function;
  if (!callee->defined) return strcmp(callee->name, "vprintf") ? anything : CALL_HAS_EFFECT;
  uint8_t *known = &reader->callees[callee->index];
  if (*known) return *known;
  *known = anything; /* for a recursive call */
  unsigned found = CALL_SEEN;
  for (uint32_t i = 0; i < callee->instruction_count; i++) {
    const PtxInstruction *instruction = &callee->instructions[i];
    PtxCall inner;
    if (ptx_call(instruction, &inner)) found |= read_call(reader, &inner, depth + 1);
    if (has_effect(instruction)) found |= CALL_HAS_EFFECT;
    if (ptx_is_any(instruction, endings)) found |= CALL_STOPS;
    if (instruction->operand_count > 1 && is_index(&instruction->operands[1]))
      found |= CALL_READS_INDEX;
  }
  return *known = (uint8_t)found;
}

void add_action(Reader *reader, Action action) {
  Terms *terms = &reader->terms;
  if (terms->status == OK)
    terms->status = mem_reserve(&reader->actions, &reader->action_capacity,
                                reader->action_count + 1, sizeof action);
  if (terms->status == OK) reader->actions[reader->action_count++] = action;
}

/* Runs one instruction. Returns the condition under which the thread ends there. */
static TermId run(Reader *reader, const PtxInstruction *instruction) {
  Terms *terms = &reader->terms;
  const PtxOperand *address = flow_address(instruction);
  TermId value = read_arithmetic(reader, instruction);
  if (value != NO_TERM) {
    const Term *term = &terms->items[value];
    if (flow_converts_to_global(instruction) && term->op == TERM_PARAMETER && term->value < 8 * 64)
      reader->pointers |= 1ULL << term->value / 8;
    assign(reader, &instruction->operands[0], value, true);
    return TERM_FALSE;
  }
  bool loads_memory = address && ptx_is_any(instruction, loads);
  if (loads_memory && instruction->space == PTX_PARAM &&
      read_parameters(reader, instruction, address))
    return TERM_FALSE;
  if (ptx_is(instruction, "bar") && !ptx_has(instruction, "warp")) {
    reader->splits_barriers |=
        reader->barrier && !term_and(terms, reader->barrier, reader->condition);
    reader->barrier = reader->condition;
  }
  PtxCall call;
  unsigned called = ptx_call(instruction, &call) ? read_call(reader, &call, 0) : 0;
  Action action = {instruction, reader->condition, NO_TERM,
                   .has_effect = has_effect(instruction) || called & CALL_HAS_EFFECT};
  if (address && instruction->space <= PTX_GLOBAL &&
      (loads_memory || ptx_is_any(instruction, stores)))
    action.address = read_address(reader, address);
  action.value_uses = read_as_unknown(reader, instruction);
  if (action.has_effect || action.address != NO_TERM) add_action(reader, action);
  reader->hides_indices |= (called & CALL_READS_INDEX) != 0;
  if (called & CALL_STOPS) return term_unknown(terms, 1, 0);
  return ptx_is_any(instruction, endings) || ptx_is(instruction, "ret") ? TERM_TRUE : TERM_FALSE;
}

void read_instruction(Reader *reader, const PtxInstruction *instruction) {
  Terms *terms = &reader->terms;
  TermId reached = reader->condition, runs = read_predicate(reader, instruction);
  reader->condition = term_and(terms, reached, runs);
  TermId ends = term_and(terms, runs, run(reader, instruction));
  reader->stops += ends != TERM_FALSE;
  reader->condition = term_and(terms, reached, term_not(terms, ends));
}
