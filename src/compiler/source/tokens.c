#include "compiler/source/tokens.h"

enum { LONGEST_RAW_DELIMITER = 16 };

static bool is_digit(char c) { return c >= '0' && c <= '9'; }

static bool is_word(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || is_digit(c) || c == '_' || c == '$' ||
         (unsigned char)c >= 0x80;
}

static bool comes(const Lexer *lexer, const char *text) {
  size_t length = strlen(text);
  return (size_t)(lexer->end - lexer->at) >= length && !memcmp(lexer->at, text, length);
}

static void skip_past(Lexer *lexer, const char *closer, size_t length) {
  const char *found = memmem(lexer->at, (size_t)(lexer->end - lexer->at), closer, length);
  lexer->at = found ? found + length : lexer->end;
}

static void skip_line_comment(Lexer *lexer) {
  while (lexer->at < lexer->end && (*lexer->at != '\n' || lexer->at[-1] == '\\')) lexer->at++;
}

/* In a directive it stops at the end of the line. */
static void skip_space(Lexer *lexer) {
  while (lexer->at < lexer->end) {
    char c = *lexer->at;
    if (c == '\n') {
      if (lexer->in_directive) return;
      lexer->line_start = true;
      lexer->at++;
    } else if (c == ' ' || (c >= '\t' && c <= '\r')) {
      lexer->at++;
    } else if (comes(lexer, "\\\n")) {
      lexer->at += 2;
    } else if (comes(lexer, "//")) {
      skip_line_comment(lexer);
    } else if (comes(lexer, "/*")) {
      lexer->at += 2;
      skip_past(lexer, "*/", 2);
    } else {
      return;
    }
  }
}

/* An unclosed quote, such as an apostrophe in an #error, ends at the end of its line. */
static void skip_quoted(Lexer *lexer) {
  char quote = *lexer->at++;
  while (lexer->at < lexer->end && *lexer->at != '\n') {
    char c = *lexer->at++;
    if (c == quote) return;
    if (c == '\\' && lexer->at < lexer->end) lexer->at++;
  }
}

static bool skip_raw_string(Lexer *lexer) {
  char closer[LONGEST_RAW_DELIMITER + 2] = ")";
  size_t length = 1;
  for (const char *at = lexer->at + 1; at < lexer->end && length < sizeof closer; at++) {
    if (*at == '(') {
      closer[length++] = '"';
      lexer->at = at;
      skip_past(lexer, closer, length);
      return true;
    }
    closer[length++] = *at;
  }
  return false;
}

static void skip_number(Lexer *lexer) {
  while (lexer->at < lexer->end &&
         (is_word(*lexer->at) || *lexer->at == '.' ||
          (*lexer->at == '\'' && lexer->at + 1 < lexer->end && is_word(lexer->at[1]))))
    lexer->at++;
}

static TokenKind skip_word(Lexer *lexer) {
  Token word = {.start = lexer->at};
  while (lexer->at < lexer->end && is_word(*lexer->at)) lexer->at++;
  word.length = (size_t)(lexer->at - word.start);
  bool raw = comes(lexer, "\"") && token_among(word, "R LR uR UR u8R") && skip_raw_string(lexer);
  return raw ? TOKEN_STRING : TOKEN_NAME;
}

static TokenKind skip_token(Lexer *lexer) {
  if (lexer->at == lexer->end || *lexer->at == '\n') return TOKEN_END;
  char c = *lexer->at;
  if (is_digit(c)) {
    skip_number(lexer);
    return TOKEN_NUMBER;
  }
  if (is_word(c)) return skip_word(lexer);
  if (c == '"' || c == '\'') {
    skip_quoted(lexer);
    return TOKEN_STRING;
  }
  bool is_pair = comes(lexer, "::") || comes(lexer, "->") || comes(lexer, "##");
  lexer->at += comes(lexer, "<<<") ? 3 : is_pair ? 2 : 1;
  return TOKEN_MARK;
}

static void skip_directive(Lexer *lexer) {
  lexer->in_directive = true;
  do skip_space(lexer);
  while (skip_token(lexer) != TOKEN_END);
  lexer->in_directive = false;
}

Lexer lexer_over(const char *text, size_t length) {
  return (Lexer){.at = text, .end = text + length, .line_start = true};
}

Lexer lexer_in_directive(Token directive) {
  return (Lexer){.at = directive.start + 1, .end = token_end(directive), .in_directive = true};
}

Token lex(Lexer *lexer) {
  const char *before = lexer->at;
  skip_space(lexer);
  Token token = {
      .start = lexer->at, .starts_line = lexer->line_start, .follows_space = lexer->at > before};
  lexer->line_start = false;
  if (token.starts_line && comes(lexer, "#")) {
    token.kind = TOKEN_DIRECTIVE;
    skip_directive(lexer);
  } else {
    token.kind = skip_token(lexer);
  }
  token.length = (size_t)(lexer->at - token.start);
  return token;
}

bool token_among(Token token, const char *words) {
  if (!token.length || !strchr(words, *token.start)) return false;
  while (*words) {
    size_t length = 0;
    while (words[length] && words[length] != ' ') length++;
    if (length == token.length && !memcmp(words, token.start, length)) return true;
    words += length + (words[length] == ' ');
  }
  return false;
}
