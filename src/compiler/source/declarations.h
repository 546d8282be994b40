/* The declarations of a source, found from its tokens without knowing any type. They are therefore
   guesses, which can differ from what the compiler finds. */
#ifndef CUDALUA_COMPILER_SOURCE_DECLARATIONS_H
#define CUDALUA_COMPILER_SOURCE_DECLARATIONS_H

#include "compiler/source/preprocess.h"

/* Limits that protect NVRTC's stack: it recurses for each open bracket, and may recurse for each
   token of an expression. */
enum { OUTLINE_MAX_NESTING = 10000, OUTLINE_MAX_EXPRESSION = 100000 };

typedef enum DeclarationKind {
  DECLARES_VARIABLE,
  DECLARES_FUNCTION,
  DECLARES_TYPE,  /* or any other alias */
  DECLARES_USING, /* as in `using std::swap;` */
  DECLARES_NAMESPACE,
  DECLARES_USING_NAMESPACE,
  DECLARES_BY_MACRO /* a call of a macro that the source does not define; its names are those among
                       the arguments */
} DeclarationKind;

typedef struct WordRange {
  const Word *start, *end;
} WordRange;

/* The members of a class come right after it. */
typedef struct Declaration {
  DeclarationKind kind;
  WordRange words;
  const char *scope;                 /* "a::b::" */
  size_t first_name, name_count;     /* in Outline.names */
  WordRange params, template_params; /* what is between the brackets */
  bool is_member, is_template, is_operator, is_kernel, has_body;
  bool inactive; /* under a condition that seems to be false */
} Declaration;

/* How sure it is that the source holds host code. */
typedef enum HostCode { HOST_NONE, HOST_LIKELY, HOST_CERTAIN } HostCode;

typedef struct Outline {
  Code code;
  Declaration *declarations;
  Token *names;
  size_t count, capacity, name_count, name_capacity;
  Names declared; /* what the source itself declares outside classes, in active text */
  HostCode host_code;
} Outline;

/* `predefined` and `arena` are as for `preprocess`. `outline` starts as {0}, and must be freed even
   after a failure. */
Status outline_read(const Source *source, const char *predefined, Arena *arena, Outline *outline);
void outline_free(Outline *outline);

/* Rebuilds `declared`. That set points into the text, so it must be rebuilt after blanking. */
Status outline_index_names(Outline *outline);

static inline bool outline_declares(const Outline *outline, Token name) {
  return token_number(&outline->declared, name) >= 0;
}

static inline bool defines_kernel(const Declaration *declaration) {
  return declaration->kind == DECLARES_FUNCTION && declaration->is_kernel &&
         declaration->has_body && !declaration->is_member && !declaration->inactive;
}

/* Whether the token is a launch, or names a function or a stream that only host code can use. */
bool token_is_for_host(Token token);

/* Removes the first parameter from `params`, and gives its name, or a TOKEN_END if the name is
   missing or unclear. False if there are no more parameters. */
bool next_parameter(WordRange *params, Token *name);
int count_parameters(WordRange params);

#endif
