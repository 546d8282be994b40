/* Evaluates the expression of an #if, with signed arithmetic throughout. */
#include "compiler/source/macros.h"

#include <stdint.h>
#include <stdlib.h>

enum { DEEPEST = 256 };

typedef struct Parser {
  const Word *at, *end;
  int depth;
} Parser;

/* An operator comes before the shorter ones that it starts with. */
static const struct {
  char text[3];
  int precedence;
} operators[] = {{"||", 2}, {"&&", 3}, {"==", 7}, {"!=", 7}, {"<=", 8}, {">=", 8}, {"<<", 9},
                 {">>", 9}, {"?", 1},  {"|", 4},  {"^", 5},  {"&", 6},  {"<", 8},  {">", 8},
                 {"+", 10}, {"-", 10}, {"*", 11}, {"/", 11}, {"%", 11}};

/* The lexer gives each character of an operator as a token. */
static bool take(Parser *parser, const char *marks) {
  const Word *at = parser->at;
  for (; *marks; marks++, at++)
    if (at == parser->end || at->token.length != 1 || *at->token.start != *marks) return false;
  parser->at = at;
  return true;
}

static int64_t apply(const char *op, int64_t a, int64_t b) {
  uint64_t x = (uint64_t)a, y = (uint64_t)b;
  switch (*op) {
  case '|': return op[1] ? a || b : a | b;
  case '&': return op[1] ? a && b : a & b;
  case '^': return a ^ b;
  case '=': return a == b;
  case '!': return a != b;
  case '<': return op[1] == '<' ? (int64_t)(x << (y & 63)) : a < b || (op[1] && a == b);
  case '>': return op[1] == '>' ? a >> (y & 63) : a > b || (op[1] && a == b);
  case '+': return (int64_t)(x + y);
  case '-': return (int64_t)(x - y);
  case '*': return (int64_t)(x * y);
  case '/': return b == -1 ? (int64_t)-x : b ? a / b : 0;
  default: return b == -1 || !b ? 0 : a % b;
  }
}

static int64_t read_expression(Parser *parser, int precedence);

static int64_t read_operand(Parser *parser) {
  enum { UNARY = 12 };
  if (take(parser, "!")) return !read_expression(parser, UNARY);
  if (take(parser, "~")) return ~read_expression(parser, UNARY);
  if (take(parser, "-")) return apply("-", 0, read_expression(parser, UNARY));
  if (take(parser, "+")) return read_expression(parser, UNARY);
  if (take(parser, "(")) {
    int64_t value = read_expression(parser, 0);
    take(parser, ")");
    return value;
  }
  if (parser->at == parser->end) return 0;
  Token token = parser->at++->token;
  if (token.kind == TOKEN_NUMBER) return (int64_t)strtoull(token.start, NULL, 0);
  if (token.kind == TOKEN_STRING) return token.length == 3 ? token.start[1] : 0;
  /* Any other name is 0, with its arguments if it has some, as in __has_feature(x). */
  for (int open = take(parser, "("); open && parser->at < parser->end; parser->at++)
    open += token_opens(parser->at->token) - token_closes(parser->at->token);
  return token_is(token, "true");
}

/* It reads only the operators that bind at least as tightly as `precedence`. */
static int64_t read_expression(Parser *parser, int precedence) {
  if (parser->depth == DEEPEST) return 0;
  parser->depth++;
  int64_t value = read_operand(parser);
  for (;;) {
    Parser ahead = *parser;
    size_t i = 0;
    while (i < COUNT_OF(operators) && !take(&ahead, operators[i].text)) i++;
    if (i == COUNT_OF(operators) || operators[i].precedence < precedence) break;
    *parser = ahead;
    if (*operators[i].text == '?') {
      int64_t if_true = read_expression(parser, 0);
      int64_t if_false = take(parser, ":") ? read_expression(parser, 0) : 0;
      value = value ? if_true : if_false;
    } else {
      value = apply(operators[i].text, value, read_expression(parser, operators[i].precedence + 1));
    }
  }
  parser->depth--;
  return value;
}

static Status read_words(const Macros *macros, Lexer lexer, Words *words) {
  for (Token token; (token = lex(&lexer)).kind != TOKEN_END;) {
    Word word = word_in(lexer.end, token);
    if (token_is(token, "defined")) {
      bool in_parentheses = token_is(token = lex(&lexer), "(");
      if (in_parentheses) token = lex(&lexer);
      word.token = (Token){macros_have(macros, token) ? "1" : "0", 1, .kind = TOKEN_NUMBER};
      if (in_parentheses) lex(&lexer);
    }
    TRY(words_add(words, word));
  }
  return OK;
}

Status condition_holds(Macros *macros, Lexer expression, bool *holds) {
  Words written = {0}, expanded = {0};
  Status status = read_words(macros, expression, &written);
  if (status == OK) status = macros_expand(macros, written.items, written.count, &expanded);
  *holds = status == OK && expanded.count &&
           read_expression(&(Parser){expanded.items, expanded.items + expanded.count, 0}, 0);
  mem_free(written.items);
  mem_free(expanded.items);
  return status;
}
