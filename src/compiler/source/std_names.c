#include "compiler/source/std_names.h"

#include "compiler/source/stub_headers.h"
#include "compiler/source/tokens.h"

static bool has_word(const char *text, Token word) {
  static const char word_characters[] = "abcdefghijklmnopqrstuvwxyz0123456789_";
  const char *end = text + strlen(text);
  for (const char *at = text; (at = memmem(at + 1, (size_t)(end - at), word.start, word.length));)
    if (!strchr(word_characters, at[-1]) && !strchr(word_characters, at[word.length])) return true;
  return false;
}

/* The bit of the stand-in that declares `std::name`. The one for <type_traits> makes its "_v" and
   "_t" names by token pasting, so those are looked up without the suffix. */
static uint64_t standin_for_std_name(Token name) {
  for (size_t i = 0; i < standin_count; i++) {
    const char *inside = strstr(standins[i].text, "namespace std {");
    if (inside && has_word(inside, name)) return 1ULL << i;
  }
  const Standin *traits = standin_named("type_traits");
  if (name.length <= 2 || !token_among((Token){token_end(name) - 2, .length = 2}, "_v _t"))
    return 0;
  name.length -= 2;
  return has_word(traits->text, name) ? 1ULL << (traits - standins) : 0;
}

/* True if a name without "std::" looks like a template of the standard library, not a variable. */
static bool is_std_template(Token name, Token next) {
  if (token_starts_with(name, "make_")) return token_among(next, "( <");
  return token_is(next, "<") && (memchr(name.start, '_', name.length) ||
                                 token_among(name, "array pair tuple complex conditional"));
}

static uint64_t find_std_names(Lexer lexer, bool using_std, const Names *declared) {
  Token before[4] = {0}; /* the nearest first */
  uint64_t found = 0;
  for (Token token; (token = lex(&lexer)).kind != TOKEN_END; before[0] = token) {
    if (token.kind == TOKEN_DIRECTIVE && token_is(peek(lexer_in_directive(token)), "define"))
      found |= find_std_names(lexer_in_directive(token), using_std, declared);
    if (token.kind == TOKEN_NAME) {
      bool is_own = names_find(declared, token.start, token.length) >= 0;
      bool counts = token_is(before[0], "::")
                        ? token_is(before[1], "std") && !token_is(before[3], "cuda") &&
                              !(is_own && names_have_any(declared, "std"))
                        : using_std && !is_own && is_std_template(token, peek(lexer));
      if (counts) found |= standin_for_std_name(token);
    }
    memmove(before + 1, before, sizeof before - sizeof *before);
  }
  return found;
}

uint64_t standins_for_std(const char *code, bool using_std, const Names *declared) {
  if (!using_std && !strstr(code, "std")) return 0;
  return find_std_names(lexer_over(code, strlen(code)), using_std, declared);
}
