/* Cuts CUDA C++ into tokens, just finely enough to find declarations and includes. */
#ifndef CUDALUA_COMPILER_SOURCE_TOKENS_H
#define CUDALUA_COMPILER_SOURCE_TOKENS_H

#include "base/intern.h"

#include <string.h>

typedef enum TokenKind {
  TOKEN_END,
  TOKEN_NAME,
  TOKEN_NUMBER,
  TOKEN_STRING,   /* or a character */
  TOKEN_MARK,     /* one character, or "::", "->", "##" or "<<<" */
  TOKEN_DIRECTIVE /* the whole line, from its # */
} TokenKind;

typedef struct Token {
  const char *start;
  size_t length;
  TokenKind kind;
  bool starts_line, follows_space;
} Token;

typedef struct Lexer {
  const char *at, *end;
  bool line_start;
  bool in_directive;
} Lexer;

Lexer lexer_over(const char *text, size_t length);
Lexer lexer_in_directive(Token directive); /* its first token is the word after # */
Token lex(Lexer *lexer);

static inline Token peek(Lexer lexer) { return lex(&lexer); }

static inline const char *token_end(Token token) { return token.start + token.length; }

static inline bool token_is(Token token, const char *text) {
  return token.length == strlen(text) && !memcmp(token.start, text, token.length);
}

static inline bool tokens_equal(Token a, Token b) {
  return a.length == b.length && !memcmp(a.start, b.start, a.length);
}

static inline bool token_starts_with(Token token, const char *prefix) {
  return token.length >= strlen(prefix) && !memcmp(token.start, prefix, strlen(prefix));
}

/* `words` are separated by single spaces. */
bool token_among(Token token, const char *words);

/* Sets of tokens. A token's number is -1 if the set lacks it. */
static inline int token_number(const Names *names, Token token) {
  return names_find(names, token.start, token.length);
}

static inline Status token_add(Names *names, Token token) {
  return names_add(names, token.start, token.length, &(int){0});
}

static inline bool token_opens(Token token) {
  return token.kind == TOKEN_MARK &&
         (*token.start == '(' || *token.start == '[' || *token.start == '{');
}

static inline bool token_closes(Token token) {
  return token.kind == TOKEN_MARK &&
         (*token.start == ')' || *token.start == ']' || *token.start == '}');
}

#endif
