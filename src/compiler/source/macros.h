/* Expands macros, and records where each resulting token was written. The result is only read to
   find declarations. NVRTC does its own preprocessing, so no expansion made here is compiled. */
#ifndef CUDALUA_COMPILER_SOURCE_MACROS_H
#define CUDALUA_COMPILER_SOURCE_MACROS_H

#include "base/memory.h"
#include "compiler/source/tokens.h"

/* A range of the source's text. */
typedef struct Place {
  char *start, *end;
  const char *owner; /* the start of the file or of the macro definition that holds it */
} Place;

/* A use of a macro that was expanded. */
typedef struct MacroCall {
  Place place;              /* its name and arguments */
  struct MacroCall *parent; /* the call whose expansion holds it, or NULL */
  int macro, depth;
  bool in_arguments; /* its arguments are being expanded, and may use the same macro */
} MacroCall;

/* A token of the expanded source. */
typedef struct Word {
  Token token;
  /* A token of a macro's argument is placed at the parameter in the macro's definition, unless the
     argument holds statements or declarations. */
  Place place;
  MacroCall *call; /* the innermost call that gave it, or NULL */
  int partner;     /* set by declarations.c: the index of the bracket that closes this one */
  bool inactive;   /* under a condition that seems to be false */
  bool uncertain;  /* it is, or follows, a macro that may stand for __device__ */
  bool recursive;  /* a macro's name within its own expansion, which stays as it is */
} Word;

typedef struct Words {
  Word *items;
  size_t count, capacity;
} Words;

typedef struct Macro {
  Token name;
  Place place; /* from its name to the end of the directive */
  size_t first_part, part_count;
  int param_count; /* -1 if it takes no parentheses */
  bool is_variadic;
} Macro;

/* It starts as {0}, apart from `arena`. */
typedef struct Macros {
  Macro *all; /* every definition, in order */
  struct MacroPart *parts;
  struct MacroName *states; /* by the numbers of `names` */
  size_t count, capacity, part_count, part_capacity, state_capacity;
  Names names;
  Words stack;          /* what is yet to be expanded, the next word last */
  size_t earned, spent; /* tokens of the source that were read; tokens that expansion made */
  int nesting;          /* of calls in arguments */
  bool inactive;        /* set by the caller: the current text is under a false condition */
  bool uncertain;       /* the next word gets Word.uncertain */
  Arena *arena;
} Macros;

Status words_add(Words *words, Word word);

static inline Word word_in(const char *owner, Token token) {
  return (Word){.token = token, .place = {(char *)token.start, (char *)token_end(token), owner}};
}

/* Where the word, or the outermost call that gave it, stands in a file. */
static inline const Place *word_place_in_file(const Word *word) {
  const Place *place = &word->place;
  for (const MacroCall *call = word->call; call; call = call->parent) place = &call->place;
  return place;
}

/* `directive` is at the name after #define or #undef. An inactive definition applies only to
   inactive text. */
Status macros_define(Macros *macros, Lexer directive);
void macros_undefine(Macros *macros, Lexer directive);
bool macros_have(const Macros *macros, Token name);

/* Charges `tokens` to the expansion limit, which grows with the source. False once it is
   exceeded. */
bool macros_spend(Macros *macros, size_t tokens);

/* Appends the expansion of `input`. Calls past the expansion limit are left unexpanded. */
Status macros_expand(Macros *macros, const Word *input, size_t count, Words *out);

void macros_free(Macros *macros);

/* condition.c: `expression` is at the token after #if. If it is malformed, any value may result. */
Status condition_holds(Macros *macros, Lexer expression, bool *holds);

#endif
