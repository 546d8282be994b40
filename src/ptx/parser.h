/* What the stages of the parser share. */
#ifndef CUDALUA_PTX_PARSER_H
#define CUDALUA_PTX_PARSER_H

#include "base/intern.h"
#include "base/text.h"
#include "ptx/ptx.h"

typedef enum TokenKind {
  TOKEN_END,
  TOKEN_WORD,
  TOKEN_DIRECTIVE, /* a dot and a word; modifiers too */
  TOKEN_NUMBER,
  TOKEN_STRING,
  TOKEN_SIGN
} TokenKind;

typedef struct Token {
  TokenKind kind;
  const char *text;
  uint32_t length;
} Token;

/* What a name means in one scope. `%r<9>` is a binding of "%r" that has a `count`. */
typedef struct Binding {
  PtxOperand value;
  PtxRegister declared; /* of a register that has no index yet */
  bool unnumbered;
  uint32_t count;
  int depth;
  struct Binding *shadowed, *next_in_scope;
  struct Binding **home; /* the head of the chain that `shadowed` continues */
} Binding;

/* Each distinct name is stored once, with everything that it stands for. */
typedef struct Name {
  Binding *binding, *range;
  const PtxInstruction *opcode; /* if it is an opcode: the fields that it implies */
  const PtxLocation *location;  /* if it is a file, line and column: their last .loc */
  uint32_t length;
  char text[];
} Name;

/* A growing array, which moves into the arena once it is complete. */
typedef struct List {
  void *items;
  size_t count, capacity;
} List;

typedef struct PtxNames {
  Names numbers;
  List by_number; /* pointers to Names */
} PtxNames;

typedef struct Parser {
  PtxModule *module;
  Token token;
  uint32_t previous_end; /* of the token before `token` */
  int depth;             /* 0 is the module's scope */
  Binding *scopes[PTX_MAX_NESTING + 1];
  PtxFunction *function;
  const PtxLocation *location;
  List functions, variables, files, sections;   /* of the module */
  List instructions, registers, labels, locals; /* of the function */
  List operands, params, bytes, relocations;    /* of the statement */
  List unresolved;                              /* operands that may name a later label */
  Text opcode;
} Parser;

/* lexer.c */
void lexer_next(Parser *parser);
Token lexer_peek(const Parser *parser);
uint32_t lexer_offset(const Parser *parser);
bool token_is(Token token, const char *text);
bool lexer_accept(Parser *parser, const char *text);
Status lexer_expect(Parser *parser, const char *text);
Status lexer_number(Parser *parser, PtxOperand *number);
Status lexer_count(Parser *parser, uint32_t *count);
void lexer_error(const Parser *parser, const char *message);
#define SYNTAX_ERROR(parser, message) (lexer_error((parser), (message)), ERR_COMPILE)

/* names.c */
Status list_add(List *list, const void *item, size_t size);

/* Moves the items from `first` on into the arena. `out` is the address of a pointer. */
Status list_keep(Parser *parser, List *list, size_t first, size_t size, void *out, uint32_t *count);

/* Moves the whole of the parser's `list` into the arena, and sets `items` and `count` to it. */
#define KEEP(parser, list, items, count)                                                           \
  list_keep(parser, &(parser)->list, 0, sizeof *(items), (void *)&(items), &(count))

Name *name_find(const PtxNames *names, const char *text, size_t length);
Status name_intern(Parser *parser, const char *text, size_t length, Name **out);
Status name_read(Parser *parser, Name **out);
Status name_bind(Parser *parser, Name *name, PtxOperand value);

/* `count` is 0 for a single register. */
Status name_bind_registers(Parser *parser, Name *name, PtxRegister declared, uint32_t count);

/* Gives PTX_UNKNOWN for what may be a label that comes later: see scope_close. */
Status name_resolve(Parser *parser, Name *name, PtxOperand *operand);
Status scope_open(Parser *parser);

/* Closes the scope, and resolves the operands from `first` on that name its labels. */
void scope_close(Parser *parser, size_t first);

/* operand.c */
Status parse_constant(Parser *parser, PtxOperand *constant);
Status parse_symbol(Parser *parser, PtxOperand *operand);

/* Reads operands up to and including `closer`, as the items of `list`. `depth` counts the brackets
   that are open. */
Status parse_operands(Parser *parser, const char *closer, bool is_call, int depth,
                      PtxOperand *list);

/* declaration.c */
bool at_declaration(const Parser *parser);
Status parse_declaration(Parser *parser, uint32_t start, bool is_extern);

/* Reads the signature's results or its parameters, if a parenthesised list comes next. With `named`
   their names enter the current scope; those of a .callprototype do not. */
Status parse_parameters(Parser *parser, bool named, bool are_results, PtxSignature *signature);
Status skip_parentheses(Parser *parser);

/* statement.c: reads from an opening brace to past its closing one. */
Status parse_block(Parser *parser);
Status skip_statement(Parser *parser);

/* query.c: orders two PtxFiles by number. */
int compare_files(const void *a, const void *b);

#endif
