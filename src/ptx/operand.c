/* Operands and constant expressions. */
#include "ptx/parser.h"

#include <string.h>

enum { WARP_SIZE = 32, LOWEST = 1 };

static Status parse_binary(Parser *parser, int lowest, int depth, PtxOperand *value);

static Status parse_unary(Parser *parser, int depth, PtxOperand *value) {
  if (depth > PTX_MAX_NESTING) return SYNTAX_ERROR(parser, "an expression nests too deeply");
  if (lexer_accept(parser, "WARP_SZ")) {
    *value = (PtxOperand){.kind = PTX_INTEGER, .bits = WARP_SIZE};
    return OK;
  }
  if (lexer_accept(parser, "(")) {
    TRY(parse_binary(parser, LOWEST, depth + 1, value));
    return lexer_expect(parser, ")");
  }
  char sign = parser->token.text[0];
  if (parser->token.length != 1 || !strchr("+-!~", sign)) return lexer_number(parser, value);
  lexer_next(parser);
  TRY(parse_unary(parser, depth + 1, value));
  if (sign == '+') return OK;
  if (value->kind == PTX_INTEGER)
    value->bits = sign == '-' ? -value->bits : sign == '~' ? ~value->bits : !value->bits;
  else if (sign == '-')
    value->bits ^= 1ULL << (value->kind == PTX_FLOAT32 ? 31 : 63);
  else
    return SYNTAX_ERROR(parser, "a float has no '!' or '~'");
  return OK;
}

/* 0 for a token that is no binary operator. */
static int precedence_of(Token token) {
  static const struct {
    const char *sign;
    int precedence;
  } operators[] = {{"|", 1}, {"^", 2}, {"&", 3}, {"<<", 4}, {">>", 4},
                   {"+", 5}, {"-", 5}, {"*", 6}, {"/", 6},  {"%", 6}};
  if (token.kind != TOKEN_SIGN) return 0;
  for (size_t i = 0; i < COUNT_OF(operators); i++)
    if (token_is(token, operators[i].sign)) return operators[i].precedence;
  return 0;
}

/* The caller refuses a division by zero. */
static uint64_t apply(char sign, uint64_t a, uint64_t b) {
  switch (sign) {
  case '|': return a | b;
  case '^': return a ^ b;
  case '&': return a & b;
  case '<': return a << (b & 63);
  case '>': return (uint64_t)((int64_t)a >> (b & 63));
  case '+': return a + b;
  case '-': return a - b;
  case '*': return a * b;
  case '/': return b == UINT64_MAX ? -a : (uint64_t)((int64_t)a / (int64_t)b);
  default: return b ? a % b : 0;
  }
}

static Status parse_binary(Parser *parser, int lowest, int depth, PtxOperand *value) {
  TRY(parse_unary(parser, depth, value));
  for (int precedence; (precedence = precedence_of(parser->token)) >= lowest;) {
    char sign = parser->token.text[0];
    lexer_next(parser);
    PtxOperand right;
    TRY(parse_binary(parser, precedence + 1, depth + 1, &right));
    if (value->kind != PTX_INTEGER || right.kind != PTX_INTEGER)
      return SYNTAX_ERROR(parser, "arithmetic on float literals is not supported");
    if (!right.bits && (sign == '/' || sign == '%'))
      return SYNTAX_ERROR(parser, "division by zero");
    value->bits = apply(sign, value->bits, right.bits);
  }
  return OK;
}

Status parse_constant(Parser *parser, PtxOperand *constant) {
  return parse_binary(parser, LOWEST, 0, constant);
}

/* A suffix such as ".x" right after a name: part of a special register's name, or a selector. */
static Status parse_suffix(Parser *parser, const char *start, PtxOperand *operand) {
  const char *dot = parser->token.text, *end = dot;
  while (parser->token.kind == TOKEN_DIRECTIVE && parser->token.text == end) {
    end += parser->token.length;
    lexer_next(parser);
  }
  const char *from = operand->kind == PTX_SPECIAL ? start : dot + 1;
  Name *name;
  TRY(name_intern(parser, from, (size_t)(end - from), &name));
  if (operand->kind == PTX_SPECIAL)
    operand->name = name->text;
  else
    operand->selector = name->text;
  return OK;
}

static Status parse_name(Parser *parser, PtxOperand *operand) {
  const char *start = parser->token.text;
  Name *name;
  TRY(name_read(parser, &name));
  TRY(name_resolve(parser, name, operand));
  if (!name->binding && start[0] == '%') operand->kind = PTX_SPECIAL;
  if (strcmp(name->text, "_") == 0) operand->kind = PTX_SINK;
  if (parser->token.kind == TOKEN_DIRECTIVE && parser->token.text == start + name->length)
    return parse_suffix(parser, start, operand);
  return OK;
}

Status parse_symbol(Parser *parser, PtxOperand *operand) {
  bool generic = token_is(parser->token, "generic") && token_is(lexer_peek(parser), "(");
  if (generic) {
    lexer_next(parser);
    lexer_next(parser);
  }
  TRY(parse_name(parser, operand));
  operand->generic = generic;
  if (operand->kind == PTX_VARIABLE) ((PtxVariable *)operand->variable)->is_named = true;
  if (generic) TRY(lexer_expect(parser, ")"));
  if (!token_is(parser->token, "+") && !token_is(parser->token, "-")) return OK;
  PtxOperand offset;
  TRY(parse_constant(parser, &offset));
  if (offset.kind != PTX_INTEGER) return SYNTAX_ERROR(parser, "an offset must be an integer");
  operand->offset = (int64_t)offset.bits;
  return OK;
}

static Status keep_items(Parser *parser, size_t first, PtxOperand *list) {
  PtxOperand *items;
  TRY(list_keep(parser, &parser->operands, first, sizeof *items, (void *)&items,
                &list->item_count));
  list->items = items;
  for (PtxOperand *item = items; item < items + list->item_count; item++)
    if (item->kind == PTX_UNKNOWN)
      TRY(list_add(&parser->unresolved, (const void *)&item, sizeof(PtxOperand *)));
  if (list->kind == PTX_ADDRESS && list->item_count) {
    list->offset = items[0].offset;
    items[0].offset = 0;
  }
  return OK;
}

static Status parse_group(Parser *parser, int depth, PtxOperand *group) {
  char opener = parser->token.text[0];
  const char *closer = opener == '[' ? "]" : opener == '{' ? "}" : ")";
  *group = (PtxOperand){.kind = opener == '['   ? PTX_ADDRESS
                                : opener == '{' ? PTX_VECTOR
                                                : PTX_LIST};
  lexer_next(parser);
  TRY(parse_operands(parser, closer, false, depth + 1, group));
  if (opener != '(' && !group->item_count) return SYNTAX_ERROR(parser, "empty brackets");
  if (opener == '[') lexer_accept(parser, ".unified");
  return OK;
}

static bool is_symbol(Token token) {
  return token.kind == TOKEN_WORD && !token_is(token, "WARP_SZ");
}

static Status parse_single(Parser *parser, bool is_call, int depth, PtxOperand *operand) {
  uint32_t start = lexer_offset(parser);
  Token token = parser->token;
  bool negated = (token_is(token, "!") || token_is(token, "-")) && is_symbol(lexer_peek(parser));
  if (negated) lexer_next(parser);
  if (is_symbol(parser->token))
    TRY(parse_symbol(parser, operand));
  else if (token_is(token, "[") || token_is(token, "{") || (is_call && token_is(token, "(")))
    TRY(parse_group(parser, depth, operand));
  else
    TRY(parse_constant(parser, operand));
  operand->negated = negated;
  operand->span = (PtxSpan){start, parser->previous_end};
  return OK;
}

static Status push_operand(Parser *parser, bool is_call, int depth) {
  size_t first = parser->operands.count;
  PtxOperand operand, second;
  TRY(parse_single(parser, is_call, depth, &operand));
  TRY(list_add(&parser->operands, &operand, sizeof operand));
  if (!lexer_accept(parser, "|")) return OK;
  TRY(parse_single(parser, false, depth, &second));
  TRY(list_add(&parser->operands, &second, sizeof second));
  PtxOperand pair = {.kind = PTX_PAIR, .span = {operand.span.start, second.span.end}};
  TRY(keep_items(parser, first, &pair));
  return list_add(&parser->operands, &pair, sizeof pair);
}

Status parse_operands(Parser *parser, const char *closer, bool is_call, int depth,
                      PtxOperand *list) {
  if (depth > PTX_MAX_NESTING) return SYNTAX_ERROR(parser, "operands nest too deeply");
  size_t first = parser->operands.count;
  if (!token_is(parser->token, closer)) {
    do TRY(push_operand(parser, is_call, depth));
    while (lexer_accept(parser, ","));
  }
  TRY(lexer_expect(parser, closer));
  return keep_items(parser, first, list);
}
