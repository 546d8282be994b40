/* Tokens and number literals. The text ends with a zero, so looking one byte ahead is safe. */
#include "ptx/parser.h"

#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool is_digit(char c) { return c >= '0' && c <= '9'; }

static bool in_word(char c) {
  return ((c | 32) >= 'a' && (c | 32) <= 'z') || is_digit(c) || c == '_' || c == '$';
}

static const char *skip_blanks(const char *at) {
  for (;;) {
    if (*at == ' ' || (*at >= '\t' && *at <= '\r')) {
      at++;
    } else if (*at == '#' || (at[0] == '/' && at[1] == '/')) {
      at = strchrnul(at, '\n');
    } else if (at[0] == '/' && at[1] == '*') {
      const char *end = strstr(at + 2, "*/");
      at = end ? end + 2 : at + strlen(at);
    } else {
      return at;
    }
  }
}

static const char *skip_word(const char *at) {
  while (in_word(*at)) at++;
  return at;
}

static const char *skip_number(const char *at) {
  bool decimal = at[0] != '0' || !at[1] || !strchr("xXfFdD", at[1]);
  for (at++;; at++) {
    bool exponent_sign = (*at == '+' || *at == '-') && (at[-1] | 32) == 'e';
    if (!in_word(*at) && !(decimal && (*at == '.' || exponent_sign))) return at;
  }
}

static const char *skip_string(const char *at) {
  for (at++; *at && *at != '"' && *at != '\n'; at++)
    if (at[0] == '\\' && at[1]) at++;
  return *at == '"' ? at + 1 : at;
}

static bool is_double_sign(const char *at) {
  if (at[1] == '=') return strchr("<>=!", at[0]);
  return at[0] == at[1] && strchr("<>&|", at[0]);
}

static Token scan(const char *at) {
  at = skip_blanks(at);
  const char *end = at;
  TokenKind kind = TOKEN_END;
  if (is_digit(*at)) {
    kind = TOKEN_NUMBER;
    end = skip_number(at);
  } else if (in_word(*at) || (*at == '%' && in_word(at[1]))) {
    kind = TOKEN_WORD;
    end = skip_word(at + 1);
  } else if (*at == '.' && in_word(at[1])) {
    kind = TOKEN_DIRECTIVE;
    end = skip_word(at + 1);
    while (end[0] == ':' && end[1] == ':') end = skip_word(end + 2);
  } else if (*at == '"') {
    kind = TOKEN_STRING;
    end = skip_string(at);
  } else if (*at) {
    kind = TOKEN_SIGN;
    end = at + (is_double_sign(at) ? 2 : 1);
  }
  return (Token){kind, at, (uint32_t)(end - at)};
}

Token lexer_peek(const Parser *parser) { return scan(parser->token.text + parser->token.length); }

uint32_t lexer_offset(const Parser *parser) {
  return (uint32_t)(parser->token.text - parser->module->text);
}

void lexer_next(Parser *parser) {
  parser->previous_end = lexer_offset(parser) + parser->token.length;
  parser->token = lexer_peek(parser);
}

bool token_is(Token token, const char *text) {
  return token.text[0] == text[0] && strncmp(token.text, text, token.length) == 0 &&
         text[token.length] == '\0';
}

bool lexer_accept(Parser *parser, const char *text) {
  if (!token_is(parser->token, text)) return false;
  lexer_next(parser);
  return true;
}

void lexer_error(const Parser *parser, const char *message) {
  Token token = parser->token;
  failure_set("PTX line %d: %s ", ptx_line(parser->module, lexer_offset(parser)), message);
  if (token.kind == TOKEN_END)
    failure_append("at the end of the text");
  else
    failure_append("near '%.*s'", token.length < 60 ? (int)token.length : 60, token.text);
}

Status lexer_expect(Parser *parser, const char *text) {
  if (lexer_accept(parser, text)) return OK;
  char message[32];
  snprintf(message, sizeof message, "expected '%s'", text);
  return SYNTAX_ERROR(parser, message);
}

static bool read_digits(const char *at, const char *end, unsigned base, uint64_t *value) {
  *value = 0;
  if (at >= end) return false;
  for (; at < end; at++) {
    unsigned digit = is_digit(*at) ? (unsigned)(*at - '0') : (unsigned)((*at | 32) - 'a') + 10;
    if (digit >= base || (digit < 10 && !is_digit(*at))) return false;
    if (__builtin_mul_overflow(*value, base, value)) return false;
    if (__builtin_add_overflow(*value, digit, value)) return false;
  }
  return true;
}

/* Plain strtod would expect the decimal point of the host's locale. */
static bool read_decimal(const char *at, const char *end, uint64_t *bits) {
  locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
  if (!plain) return false;
  char *stop = NULL;
  double value = strtod_l(at, &stop, plain);
  freelocale(plain);
  memcpy(bits, &value, sizeof value);
  return stop == end;
}

static bool read_number(Token token, PtxOperand *number) {
  const char *at = token.text, *end = at + token.length;
  int prefix = at[0] == '0' && token.length > 1 ? at[1] | 32 : 0;
  if (prefix == 'f' || prefix == 'd') {
    number->kind = prefix == 'f' ? PTX_FLOAT32 : PTX_FLOAT64;
    return token.length == (prefix == 'f' ? 10 : 18) && read_digits(at + 2, end, 16, &number->bits);
  }
  const char *digits_end = end[-1] == 'U' ? end - 1 : end;
  number->kind = PTX_INTEGER;
  if (prefix == 'x' || prefix == 'b')
    return read_digits(at + 2, digits_end, prefix == 'x' ? 16 : 2, &number->bits);
  if (at + strspn(at, "0123456789") == digits_end)
    return read_digits(at, digits_end, at[0] == '0' ? 8 : 10, &number->bits);
  number->kind = PTX_FLOAT64;
  return read_decimal(at, end, &number->bits);
}

Status lexer_number(Parser *parser, PtxOperand *number) {
  *number = (PtxOperand){0};
  if (parser->token.kind != TOKEN_NUMBER) return SYNTAX_ERROR(parser, "expected a number");
  if (!read_number(parser->token, number)) return SYNTAX_ERROR(parser, "malformed number");
  lexer_next(parser);
  return OK;
}

Status lexer_count(Parser *parser, uint32_t *count) {
  PtxOperand number = {0};
  if (parser->token.kind != TOKEN_NUMBER || !read_number(parser->token, &number) ||
      number.kind != PTX_INTEGER || number.bits > INT32_MAX)
    return SYNTAX_ERROR(parser, "expected an integer below 2^31");
  *count = (uint32_t)number.bits;
  lexer_next(parser);
  return OK;
}
