#include "compiler/source/dialect.h"

#include "compiler/source/prelude.h"

static const char **suffix_of(const Dialect *dialect, Token token) {
  return &dialect->suffixes[token.start - dialect->code->text];
}

/* True if a variable or an alias has a floating-point type, and is not a pointer, an array or in
   device memory. It reads a variable only up to its initialiser. */
static bool is_plain_float(const Names *aliases, const Declaration *declaration,
                           const Word **qualifier) {
  bool is_float = false, is_alias = declaration->kind == DECLARES_TYPE;
  for (const Word *word = declaration->words.start + 1; word < declaration->words.end; word++)
    if (token_is(word[-1].token, ",") && token_among(word->token, "* &")) return false;
  for (const Word *word = declaration->words.start; word < declaration->words.end; word++) {
    Token token = word->token;
    if (!is_alias && token_among(token, "= { (")) return is_float;
    if (token_among(token, "* & [ < { ( constexpr volatile __device__ __constant__ __managed__"))
      return false;
    if (token_is(token, "const") && !word->call) *qualifier = word;
    is_float |= token_among(token, "float double") || token_number(aliases, token) >= 0;
  }
  return is_alias && is_float;
}

/* Like GCC, nvcc lets the value of a `const float` outside functions be used in other constants.
   NVRTC allows that only of a constexpr one. */
static Status mark_constants(const Outline *outline, Names *aliases, const Dialect *dialect) {
  for (size_t i = 0; i < outline->count; i++) {
    const Declaration *at = &outline->declarations[i];
    const Word *qualifier = NULL;
    if ((at->kind != DECLARES_TYPE && at->kind != DECLARES_VARIABLE) || !at->name_count ||
        (at->is_member && at->kind == DECLARES_VARIABLE &&
         !token_is(at->words.start->token, "static")) ||
        !is_plain_float(aliases, at, &qualifier))
      continue;
    Token name = outline->names[at->first_name];
    if (at->kind == DECLARES_TYPE)
      TRY(token_add(aliases, name));
    else if (qualifier)
      *suffix_of(dialect, qualifier->token) = "expr";
  }
  return OK;
}

/* NVRTC ignores the attribute in `struct A {...} __attribute__((packed))`, which would change the
   layout. It obeys one that follows the word `struct`. */
static Status move_attributes(const Dialect *dialect, WordRange type, Arena *arena) {
  const Word *all = dialect->code->words.items, *key = type.start, *first;
  while (key < type.end && !token_among(key->token, "struct class union {")) key++;
  for (first = key; first < type.end && !token_is(first->token, "{");) first++;
  if (first == key || first == type.end || key->call) return OK;
  const Word *after = first = all + first->partner + 1;
  while (type.end - after > 1 && token_among(after->token, "__attribute__ __align__"))
    after = all + after[1].partner + 1;
  if (after == first || after >= type.end) return OK;
  const Place *from = word_place_in_file(first), *to = word_place_in_file(after - 1);
  if (from == word_place_in_file(first - 1) || to == word_place_in_file(after) ||
      from->owner != to->owner || from->start >= to->end)
    return OK;
  int length = (int)(to->end - from->start);
  if (memchr(from->start, '\n', (size_t)length)) return OK;
  *suffix_of(dialect, key->token) = arena_format(arena, " %.*s", length, from->start);
  memset(from->start, ' ', (size_t)length);
  return *suffix_of(dialect, key->token) ? OK : ERR_HOST_MEMORY;
}

Status dialect_read(Outline *outline, Arena *arena, Dialect *dialect) {
  Names aliases = {0};
  *dialect = (Dialect){&outline->code,
                       (const char **)arena_alloc(arena, outline->code.size * sizeof(char *))};
  if (!dialect->suffixes) return ERR_HOST_MEMORY;
  for (size_t i = 0; i < outline->count; i++)
    if (outline->declarations[i].kind == DECLARES_TYPE)
      TRY(move_attributes(dialect, outline->declarations[i].words, arena));
  Status status = mark_constants(outline, &aliases, dialect);
  names_free(&aliases);
  return status;
}

/* In `extern "C"__global__` and `"%"PRId64`, NVRTC would take the name for a literal's suffix. */
static bool needs_space(Token string, Token next) {
  bool is_suffix = *next.start == '_' && !token_starts_with(next, "__");
  return *string.start == '"' && next.kind == TOKEN_NAME && !next.follows_space && !is_suffix;
}

/* Returns the position up to which the text has been copied. */
static const char *copy_tokens(Text *text, const Dialect *dialect, Lexer lexer, const char *copied,
                               bool as_nvcc) {
  for (Token token; (token = lex(&lexer)).kind != TOKEN_END;) {
    const char *added = *suffix_of(dialect, token);
    if (token.kind == TOKEN_DIRECTIVE)
      copied = copy_tokens(text, dialect, lexer_in_directive(token), copied, as_nvcc);
    else if (token.kind == TOKEN_STRING && needs_space(token, peek(lexer)))
      added = " ";
    else if (as_nvcc && prelude_renames(token))
      added = "_";
    if (!added) continue;
    text_add_bytes(text, copied, (size_t)(token_end(token) - copied));
    text_add(text, added);
    copied = token_end(token);
  }
  return copied;
}

void dialect_copy(Text *text, const Dialect *dialect, const char *start, const char *end,
                  bool as_nvcc) {
  start = copy_tokens(text, dialect, lexer_over(start, (size_t)(end - start)), start, as_nvcc);
  text_add_bytes(text, start, (size_t)(end - start));
}
