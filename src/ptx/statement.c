/* The body of a function: instructions, labels and source locations. */
#include "ptx/parser.h"

#include <string.h>

Status skip_statement(Parser *parser) {
  while (parser->token.kind != TOKEN_END && !token_is(parser->token, ";")) lexer_next(parser);
  return lexer_expect(parser, ";");
}

static void note_modifier(PtxInstruction *instruction, const char *word) {
  if (!instruction->space) instruction->space = ptx_space_named(word);
  if (ptx_type_named(word)) instruction->type = ptx_type_named(word);
  if (word[0] == 'v' && word[1] && strchr("248", word[1]) && !word[2])
    instruction->lanes = (uint32_t)(word[1] - '0');
}

static Status split_opcode(Parser *parser, Name *name) {
  Arena *arena = &parser->module->arena;
  size_t dots = 0;
  for (const char *at = name->text; *at; at++) dots += *at == '.';
  PtxInstruction *instruction = arena_alloc(arena, sizeof *instruction);
  const char **modifiers = (const char **)arena_alloc(arena, dots * sizeof(char *));
  char *words = arena_strndup(arena, name->text, name->length);
  if (!instruction || !modifiers || !words) return ERR_HOST_MEMORY;
  *instruction = (PtxInstruction){
      .opcode = name->text, .mnemonic = strsep(&words, "."), .modifiers = modifiers, .lanes = 1};
  while (words) {
    const char *word = strsep(&words, ".");
    modifiers[instruction->modifier_count++] = word;
    note_modifier(instruction, word);
  }
  name->opcode = instruction;
  return OK;
}

static Status parse_opcode(Parser *parser, PtxInstruction *instruction) {
  if (parser->token.kind != TOKEN_WORD) return SYNTAX_ERROR(parser, "expected an instruction");
  Text *opcode = &parser->opcode;
  opcode->length = 0;
  do {
    text_add_bytes(opcode, parser->token.text, parser->token.length);
    lexer_next(parser);
  } while (parser->token.kind == TOKEN_DIRECTIVE);
  TRY(text_status(opcode));
  Name *name;
  TRY(name_intern(parser, opcode->data, opcode->length, &name));
  if (!name->opcode) TRY(split_opcode(parser, name));
  *instruction = *name->opcode;
  return OK;
}

static Status parse_predicate(Parser *parser, PtxOperand *predicate) {
  bool negated = lexer_accept(parser, "!");
  Name *name;
  TRY(name_read(parser, &name));
  TRY(name_resolve(parser, name, predicate));
  predicate->negated = negated;
  return predicate->kind == PTX_REGISTER ? OK : SYNTAX_ERROR(parser, "undeclared predicate");
}

static void take_addresses(const PtxOperand *operands, uint32_t count) {
  for (const PtxOperand *operand = operands; operand < operands + count; operand++) {
    if (operand->kind == PTX_FUNCTION) ((PtxFunction *)operand->function)->address_taken = true;
    if (operand->item_count && operand->kind != PTX_TARGETS)
      take_addresses(operand->items, operand->item_count);
  }
}

static Status parse_instruction(Parser *parser) {
  uint32_t start = lexer_offset(parser);
  PtxOperand predicate = {0}, list = {.kind = PTX_LIST};
  PtxInstruction instruction;
  bool predicated = lexer_accept(parser, "@");
  if (predicated) TRY(parse_predicate(parser, &predicate));
  TRY(parse_opcode(parser, &instruction));
  bool is_call = ptx_is(&instruction, "call");
  TRY(parse_operands(parser, ";", is_call, 0, &list));
  if (!is_call) take_addresses(list.items, list.item_count);
  instruction.predicated = predicated;
  instruction.predicate_negated = predicate.negated;
  instruction.predicate = predicate.reg;
  instruction.operands = list.items;
  instruction.operand_count = list.item_count;
  instruction.location = parser->location;
  instruction.span = (PtxSpan){start, parser->previous_end};
  return list_add(&parser->instructions, &instruction, sizeof instruction);
}

static Status parse_prototype(Parser *parser, Name *name) {
  PtxSignature ignored;
  TRY(parse_parameters(parser, false, true, &ignored));
  TRY(lexer_expect(parser, "_"));
  TRY(parse_parameters(parser, false, false, &ignored));
  TRY(skip_statement(parser));
  return name_bind(parser, name, (PtxOperand){.kind = PTX_PROTOTYPE});
}

static Status parse_targets(Parser *parser, Name *name) {
  PtxOperand targets = {.kind = PTX_TARGETS};
  TRY(parse_operands(parser, ";", false, 0, &targets));
  for (uint32_t i = 0; i < targets.item_count; i++)
    if (targets.items[i].item_count) return SYNTAX_ERROR(parser, "a target must be a plain name");
  take_addresses(targets.items, targets.item_count);
  return name_bind(parser, name, targets);
}

static Status parse_label(Parser *parser) {
  Name *name;
  TRY(name_read(parser, &name));
  lexer_next(parser);
  if (lexer_accept(parser, ".callprototype")) return parse_prototype(parser, name);
  if (lexer_accept(parser, ".branchtargets") || lexer_accept(parser, ".calltargets"))
    return parse_targets(parser, name);
  PtxLabel *label = arena_alloc(&parser->module->arena, sizeof *label);
  if (!label) return ERR_HOST_MEMORY;
  *label = (PtxLabel){name->text, (uint32_t)parser->instructions.count};
  TRY(list_add(&parser->labels, (const void *)&label, sizeof(PtxLabel *)));
  return name_bind(parser, name, (PtxOperand){.kind = PTX_LABEL, .label = label});
}

/* Reads a file, a line and a column. `place` remembers the last .loc that had the same three. */
static Status parse_place(Parser *parser, PtxLocation **location, Name **place) {
  uint32_t numbers[3];
  for (size_t i = 0; i < COUNT_OF(numbers); i++) TRY(lexer_count(parser, &numbers[i]));
  *location = arena_alloc(&parser->module->arena, sizeof **location);
  if (!*location) return ERR_HOST_MEMORY;
  **location = (PtxLocation){numbers[0], numbers[1], numbers[2], NULL};
  return name_intern(parser, (const char *)numbers, sizeof numbers, place);
}

static Status parse_location(Parser *parser) {
  PtxLocation *location, *caller;
  Name *place, *caller_place;
  TRY(parse_place(parser, &location, &place));
  while (lexer_accept(parser, ",")) {
    if (lexer_accept(parser, "inlined_at")) {
      TRY(parse_place(parser, &caller, &caller_place));
      location->inlined_at = caller_place->location ? caller_place->location : caller;
      continue;
    }
    uint32_t offset;
    TRY(lexer_expect(parser, "function_name"));
    lexer_next(parser);
    if (lexer_accept(parser, "+")) TRY(lexer_count(parser, &offset));
  }
  place->location = location;
  if (location->line) parser->location = location;
  return OK;
}

static Status parse_statement(Parser *parser) {
  uint32_t start = lexer_offset(parser);
  if (token_is(parser->token, "{")) return parse_block(parser);
  if (lexer_accept(parser, ";")) return OK;
  if (parser->token.kind == TOKEN_WORD && token_is(lexer_peek(parser), ":"))
    return parse_label(parser);
  if (parser->token.kind != TOKEN_DIRECTIVE) return parse_instruction(parser);
  if (lexer_accept(parser, ".loc")) return parse_location(parser);
  bool is_extern = lexer_accept(parser, ".extern");
  if (at_declaration(parser)) return parse_declaration(parser, start, is_extern);
  return skip_statement(parser);
}

Status parse_block(Parser *parser) {
  size_t first_unresolved = parser->unresolved.count;
  TRY(scope_open(parser));
  TRY(lexer_expect(parser, "{"));
  while (!lexer_accept(parser, "}")) TRY(parse_statement(parser));
  scope_close(parser, first_unresolved);
  return OK;
}
