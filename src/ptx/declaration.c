/* Registers, variables with their initialisers, and parameters. */
#include "ptx/parser.h"

#include <string.h>

#define LARGEST_VARIABLE (1ULL << 48)

enum { WORD_SIZE = 24 };

/* The current directive without its dot; "" for any other token. */
static const char *directive(const Parser *parser, char word[WORD_SIZE]) {
  Token token = parser->token;
  if (token.kind != TOKEN_DIRECTIVE || token.length > WORD_SIZE) return "";
  memcpy(word, token.text + 1, token.length - 1);
  word[token.length - 1] = '\0';
  return word;
}

bool at_declaration(const Parser *parser) {
  char word[WORD_SIZE];
  return ptx_space_named(directive(parser, word)) != PTX_GENERIC ||
         token_is(parser->token, ".tex") || token_is(parser->token, ".align");
}

Status skip_parentheses(Parser *parser) {
  TRY(lexer_expect(parser, "("));
  for (size_t open = 1; open; lexer_next(parser)) {
    if (parser->token.kind == TOKEN_END) return SYNTAX_ERROR(parser, "expected ')'");
    if (token_is(parser->token, "(")) open++;
    if (token_is(parser->token, ")")) open--;
  }
  return OK;
}

static Status parse_alignment(Parser *parser, uint32_t *alignment) {
  TRY(lexer_count(parser, alignment));
  if (*alignment && !(*alignment & (*alignment - 1))) return OK;
  return SYNTAX_ERROR(parser, "an alignment must be a power of two");
}

/* After .ptr, a space and an alignment describe the pointer's target. */
static Status parse_attribute(Parser *parser, bool *of_target, PtxVariable *variable) {
  char buffer[WORD_SIZE];
  const char *word = directive(parser, buffer);
  lexer_next(parser);
  uint32_t ignored;
  if (strcmp(word, "align") == 0)
    return parse_alignment(parser, *of_target ? &ignored : &variable->alignment);
  if (strcmp(word, "attribute") == 0) return skip_parentheses(parser);
  if (strcmp(word, "ptr") == 0) *of_target = true;
  if (strcmp(word, "tex") == 0) variable->space = PTX_GLOBAL;
  if (word[0] == 'v' && word[1] && strchr("248", word[1]) && !word[2])
    variable->lanes = (uint32_t)(word[1] - '0');
  if (ptx_type_named(word)) variable->type = ptx_type_named(word);
  if (ptx_space_named(word) && !*of_target) variable->space = ptx_space_named(word);
  return OK;
}

static Status parse_attributes(Parser *parser, PtxVariable *variable) {
  *variable = (PtxVariable){.lanes = 1, .owner = parser->function};
  bool of_target = false;
  while (parser->token.kind == TOKEN_DIRECTIVE) TRY(parse_attribute(parser, &of_target, variable));
  if (!variable->space) return SYNTAX_ERROR(parser, "expected a state space");
  if (!variable->type) return SYNTAX_ERROR(parser, "expected a type");
  variable->size = (uint64_t)ptx_type_size(variable->type) * variable->lanes;
  if (!variable->alignment) variable->alignment = (uint32_t)variable->size;
  return OK;
}

static Status parse_shape(Parser *parser, PtxVariable *variable) {
  while (lexer_accept(parser, "[")) {
    if (variable->ndim == PTX_MAX_AXES) return SYNTAX_ERROR(parser, "an array has too many axes");
    PtxOperand extent = {.kind = PTX_INTEGER};
    if (!token_is(parser->token, "]")) TRY(parse_constant(parser, &extent));
    if (extent.kind != PTX_INTEGER ||
        __builtin_mul_overflow(variable->size, extent.bits, &variable->size) ||
        extent.bits > LARGEST_VARIABLE || variable->size > LARGEST_VARIABLE)
      return SYNTAX_ERROR(parser, "an array's size is out of range");
    variable->shape[variable->ndim++] = extent.bits;
    TRY(lexer_expect(parser, "]"));
  }
  return OK;
}

/* Zero-fills the initialiser up to `end`. Gaps are capped, to keep memory linear in the text. */
static Status extend_data(Parser *parser, const PtxVariable *variable, uint64_t end) {
  List *bytes = &parser->bytes;
  if (variable->size && end > variable->size) return SYNTAX_ERROR(parser, "too many initialisers");
  if (end > 1024 * (uint64_t)(lexer_offset(parser) - variable->span.start))
    return SYNTAX_ERROR(parser, "an initialiser is too sparse");
  if (end <= bytes->count) return OK;
  TRY(mem_reserve(&bytes->items, &bytes->capacity, end, 1));
  memset((char *)bytes->items + bytes->count, 0, end - bytes->count);
  bytes->count = end;
  return OK;
}

static uint64_t stored_bits(const PtxOperand *value, PtxType type) {
  if (type != PTX_F32 && type != PTX_F64) return value->bits;
  if (value->kind == (type == PTX_F32 ? PTX_FLOAT32 : PTX_FLOAT64)) return value->bits;
  union {
    uint64_t bits;
    double wide;
    float narrow;
  } given = {value->bits}, stored = {0};
  double number = value->kind == PTX_INTEGER   ? (double)(int64_t)value->bits
                  : value->kind == PTX_FLOAT32 ? given.narrow
                                               : given.wide;
  if (type == PTX_F32)
    stored.narrow = (float)number;
  else
    stored.wide = number;
  return stored.bits;
}

static Status parse_relocation(Parser *parser, PtxRelocation relocation) {
  PtxOperand symbol;
  TRY(parse_symbol(parser, &symbol));
  if (symbol.kind == PTX_VARIABLE) {
    relocation.variable = symbol.variable;
  } else if (symbol.kind == PTX_FUNCTION) {
    relocation.function = symbol.function;
    ((PtxFunction *)symbol.function)->address_taken = true;
  } else {
    return SYNTAX_ERROR(parser, "an initialiser names no variable or function");
  }
  relocation.addend = symbol.offset;
  relocation.generic = symbol.generic;
  return list_add(&parser->relocations, &relocation, sizeof relocation);
}

static Status parse_element(Parser *parser, const PtxVariable *variable, uint64_t offset) {
  uint32_t size = ptx_type_size(variable->type), stored = size < 8 ? size : 8;
  TRY(extend_data(parser, variable, offset + size));
  PtxRelocation relocation = {.offset = offset, .size = stored};
  if (parser->token.kind == TOKEN_WORD) return parse_relocation(parser, relocation);
  PtxOperand value;
  TRY(parse_constant(parser, &value));
  if (value.bits && lexer_accept(parser, "(")) {
    relocation.size = 1;
    relocation.shift = (uint32_t)__builtin_ctzll(value.bits);
    TRY(parse_relocation(parser, relocation));
    return lexer_expect(parser, ")");
  }
  uint64_t bits = stored_bits(&value, variable->type);
  memcpy((char *)parser->bytes.items + offset, &bits, stored);
  return OK;
}

/* The size of one braced group at this nesting level of an initialiser; 0 if it is not known. */
static uint64_t level_size(const PtxVariable *variable, int level) {
  uint64_t size = (uint64_t)ptx_type_size(variable->type) * variable->lanes;
  for (int axis = level; axis < variable->ndim; axis++)
    if (__builtin_mul_overflow(size, variable->shape[axis], &size) || size > LARGEST_VARIABLE)
      return 0;
  return size;
}

static Status parse_values(Parser *parser, const PtxVariable *variable, int level,
                           uint64_t *offset) {
  if (!lexer_accept(parser, "{")) {
    TRY(parse_element(parser, variable, *offset));
    *offset += ptx_type_size(variable->type);
    return OK;
  }
  if (level > variable->ndim) return SYNTAX_ERROR(parser, "an initialiser nests too deeply");
  uint64_t end = *offset + level_size(variable, level);
  while (!token_is(parser->token, "}")) {
    TRY(parse_values(parser, variable, level + 1, offset));
    if (!lexer_accept(parser, ",")) break;
  }
  if (*offset < end) *offset = end;
  if (*offset > LARGEST_VARIABLE) return SYNTAX_ERROR(parser, "an array's size is out of range");
  return lexer_expect(parser, "}");
}

static Status parse_initialiser(Parser *parser, PtxVariable *variable) {
  if (variable->type == PTX_HANDLE) { /* a sampler's settings */
    while (parser->token.kind != TOKEN_END && !token_is(parser->token, ";")) lexer_next(parser);
    return OK;
  }
  uint64_t end = 0;
  TRY(parse_values(parser, variable, 0, &end));
  if (!variable->size) {
    uint64_t row = level_size(variable, 1);
    if (!row) return SYNTAX_ERROR(parser, "only an array's first axis may be left open");
    variable->shape[0] = (end + row - 1) / row;
    variable->size = variable->shape[0] * row;
  }
  TRY(KEEP(parser, bytes, variable->data, variable->data_size));
  return KEEP(parser, relocations, variable->relocations, variable->relocation_count);
}

static Status add_variable(Parser *parser, List *list, const PtxVariable *declared,
                           PtxVariable **out) {
  PtxVariable *variable = arena_alloc(&parser->module->arena, sizeof *variable);
  if (!variable) return ERR_HOST_MEMORY;
  *variable = *declared;
  variable->index = (uint32_t)list->count;
  *out = variable;
  return list_add(list, (const void *)&variable, sizeof(PtxVariable *));
}

/* A module's variable may be declared .extern first and defined later. */
static Status declare_variable(Parser *parser, Name *name, PtxVariable declared,
                               PtxVariable **out) {
  const Binding *earlier = parser->depth ? NULL : name->binding;
  if (earlier && earlier->value.kind == PTX_VARIABLE && earlier->value.variable->is_extern) {
    *out = (PtxVariable *)earlier->value.variable;
    declared.index = (*out)->index;
    declared.is_named = (*out)->is_named;
    **out = declared;
    return OK;
  }
  TRY(add_variable(parser, parser->depth ? &parser->locals : &parser->variables, &declared, out));
  return name_bind(parser, name, (PtxOperand){.kind = PTX_VARIABLE, .variable = *out});
}

static Status parse_variable(Parser *parser, PtxVariable declared, PtxVariable **out) {
  Name *name;
  TRY(name_read(parser, &name));
  declared.name = name->text;
  TRY(parse_shape(parser, &declared));
  TRY(declare_variable(parser, name, declared, out));
  return lexer_accept(parser, "=") ? parse_initialiser(parser, *out) : OK;
}

static Status parse_registers(Parser *parser, const PtxVariable *declared) {
  if (!parser->depth) return SYNTAX_ERROR(parser, "registers belong inside a function");
  Name *name;
  TRY(name_read(parser, &name));
  uint32_t count = 0;
  if (lexer_accept(parser, "<")) {
    TRY(lexer_count(parser, &count));
    TRY(lexer_expect(parser, ">"));
    if (!count) return OK;
  }
  PtxRegister each = {.type = declared->type, .lanes = declared->lanes};
  return name_bind_registers(parser, name, each, count);
}

Status parse_declaration(Parser *parser, uint32_t start, bool is_extern) {
  PtxVariable declared;
  TRY(parse_attributes(parser, &declared));
  declared.is_extern = is_extern;
  declared.span.start = start;
  do {
    PtxVariable *variable = NULL;
    TRY(declared.space == PTX_REG ? parse_registers(parser, &declared)
                                  : parse_variable(parser, declared, &variable));
    declared.span.start = lexer_offset(parser) + parser->token.length;
    if (variable) variable->span.end = declared.span.start;
  } while (lexer_accept(parser, ","));
  return lexer_expect(parser, ";");
}

static Status bind_parameter(Parser *parser, Name *name, PtxVariable *param) {
  if (param->space != PTX_REG)
    return name_bind(parser, name, (PtxOperand){.kind = PTX_VARIABLE, .variable = param});
  PtxOperand reg;
  TRY(name_bind_registers(parser, name, (PtxRegister){NULL, param->type, param->lanes}, 0));
  TRY(name_resolve(parser, name, &reg));
  param->reg = reg.reg;
  return OK;
}

static Status parse_parameter(Parser *parser, bool named, uint32_t *bytes) {
  uint32_t start = lexer_offset(parser);
  PtxVariable declared, *param;
  Name *name;
  TRY(parse_attributes(parser, &declared));
  TRY(name_read(parser, &name));
  TRY(parse_shape(parser, &declared));
  uint64_t offset = ((uint64_t)*bytes + declared.alignment - 1) & -(uint64_t)declared.alignment;
  if (offset + declared.size > INT32_MAX) return SYNTAX_ERROR(parser, "parameters are too large");
  declared.name = name->text;
  declared.is_parameter = true;
  declared.offset = (uint32_t)offset;
  declared.span = (PtxSpan){start, parser->previous_end};
  *bytes = (uint32_t)(offset + declared.size);
  TRY(add_variable(parser, &parser->params, &declared, &param));
  return named && strcmp(name->text, "_") != 0 ? bind_parameter(parser, name, param) : OK;
}

Status parse_parameters(Parser *parser, bool named, bool are_results, PtxSignature *signature) {
  uint32_t bytes = 0;
  if (lexer_accept(parser, "(") && !lexer_accept(parser, ")")) {
    do TRY(parse_parameter(parser, named, &bytes));
    while (lexer_accept(parser, ","));
    TRY(lexer_expect(parser, ")"));
  }
  if (are_results) return KEEP(parser, params, signature->results, signature->result_count);
  signature->param_bytes = bytes;
  return KEEP(parser, params, signature->params, signature->param_count);
}
