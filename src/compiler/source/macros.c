#include "compiler/source/macros.h"

enum { NONE = -1, DEEPEST = 64 };

/* Limits on the tokens that expansion may produce, which keep time and memory linear in the
   source. */
enum { AT_FIRST = 1 << 18, FOR_EACH_TOKEN = 64, AT_MOST = 1 << 22 };

/* A token of a macro's body, other than # and ##. Its place covers those and their operands. */
typedef struct MacroPart {
  Word word;
  int param; /* NONE for an ordinary token */
  bool quoted, pasted_to_previous, pasted_to_next;
} MacroPart;

typedef struct MacroName {
  int active, latest; /* definitions, or NONE */
  bool may_be_device; /* an inactive definition says __device__ or the like */
} MacroName;

/* One call, while its expansion is made. */
typedef struct Expansion {
  const Macro *macro;
  MacroCall *call;
  Words arguments; /* with their commas, and the closing parenthesis */
  size_t *starts;  /* in `arguments`: of each one, and one past the closing parenthesis */
  size_t start_count, start_capacity;
  Words result;
} Expansion;

Status words_add(Words *words, Word word) {
  TRY(mem_reserve(&words->items, &words->capacity, words->count + 1, sizeof word));
  words->items[words->count++] = word;
  return OK;
}

static MacroName *state_of(const Macros *macros, Token name) {
  int number = name.kind == TOKEN_NAME ? token_number(&macros->names, name) : NONE;
  return number == NONE ? NULL : &macros->states[number];
}

static Status read_params(Lexer *lexer, Macro *macro, Names *params) {
  Token previous = lex(lexer);
  for (Token token; (token = lex(lexer)).kind != TOKEN_END && !token_is(token, ")");
       previous = token) {
    if (token.kind == TOKEN_NAME) TRY(token_add(params, token));
    if (!token_is(token, ".") || macro->is_variadic) continue;
    macro->is_variadic = true;
    if (previous.kind != TOKEN_NAME)
      TRY(names_add(params, "__VA_ARGS__", strlen("__VA_ARGS__"), &(int){0}));
  }
  macro->param_count = (int)params->count;
  return OK;
}

static Status read_body(Macros *macros, Lexer lexer, Macro *macro, const Names *params) {
  for (Token token; (token = lex(&lexer)).kind != TOKEN_END; macro->part_count++) {
    MacroPart part = {.pasted_to_previous = macro->part_count && token_is(token, "##")};
    char *start = (char *)token.start;
    if (part.pasted_to_previous) token = lex(&lexer);
    if ((part.quoted = token_is(token, "#"))) token = lex(&lexer);
    part.word = word_in(macro->place.owner, token);
    part.word.place.start = start;
    part.param = token_number(params, token);
    if (part.pasted_to_previous) {
      MacroPart *previous = &macros->parts[macros->part_count - 1];
      previous->pasted_to_next = true;
      part.word.place.start = previous->word.place.start;
    }
    TRY(mem_reserve(&macros->parts, &macros->part_capacity, macros->part_count + 1, sizeof part));
    macros->parts[macros->part_count++] = part;
  }
  for (size_t i = macros->part_count; i-- > macro->first_part;)
    if (macros->parts[i].pasted_to_next)
      macros->parts[i].word.place.end = macros->parts[i + 1].word.place.end;
  macros->earned += macro->part_count;
  return OK;
}

static bool may_be_device(const Macros *macros, const Macro *macro) {
  bool found = false;
  for (size_t i = macro->first_part; i < macro->first_part + macro->part_count; i++) {
    Token token = macros->parts[i].word.token;
    const MacroName *state = state_of(macros, token);
    if (token_among(token, "{ ;")) return false;
    found |= token_among(token, "__device__ __constant__") || (state && state->may_be_device);
  }
  return found;
}

Status macros_define(Macros *macros, Lexer directive) {
  Token name = lex(&directive);
  if (name.kind != TOKEN_NAME) return OK;
  Macro macro = {name,
                 {(char *)name.start, (char *)directive.end, name.start},
                 macros->part_count,
                 .param_count = NONE};
  Names params = {0};
  bool has_params = directive.at < directive.end && *directive.at == '(';
  Status status = has_params ? read_params(&directive, &macro, &params) : OK;
  if (status == OK) status = read_body(macros, directive, &macro, &params);
  names_free(&params);
  TRY(status);
  size_t known = macros->names.count;
  int number;
  TRY(mem_reserve(&macros->all, &macros->capacity, macros->count + 1, sizeof macro));
  TRY(mem_reserve(&macros->states, &macros->state_capacity, known + 1, sizeof(MacroName)));
  TRY(names_add(&macros->names, name.start, name.length, &number));
  MacroName *state = &macros->states[number];
  if (macros->names.count > known) *state = (MacroName){.active = NONE};
  macros->all[state->latest = (int)macros->count++] = macro;
  if (macros->inactive)
    state->may_be_device |= may_be_device(macros, &macro);
  else
    state->active = state->latest;
  return OK;
}

void macros_undefine(Macros *macros, Lexer directive) {
  MacroName *state = state_of(macros, lex(&directive));
  if (state && !macros->inactive) state->active = state->latest = NONE;
}

bool macros_have(const Macros *macros, Token name) {
  const MacroName *state = state_of(macros, name);
  return state && state->active != NONE;
}

static size_t allowance(const Macros *macros) {
  size_t total = AT_FIRST + FOR_EACH_TOKEN * macros->earned;
  return (total < AT_MOST ? total : AT_MOST) - macros->spent;
}

bool macros_spend(Macros *macros, size_t tokens) {
  size_t left = allowance(macros);
  macros->spent += tokens < left ? tokens : left;
  return tokens < left;
}

/* The definition that applies to the word, or NONE. */
static int definition_for(const Macros *macros, Word *word) {
  const MacroName *state = word->recursive ? NULL : state_of(macros, word->token);
  if (!state) return NONE;
  int macro = state->active == NONE && macros->inactive ? state->latest : state->active;
  for (const MacroCall *call = word->call; call; call = call->parent)
    word->recursive |= call->macro == macro && !call->in_arguments;
  return word->recursive ? NONE : macro;
}

static Status start_argument(Expansion *expansion) {
  TRY(mem_reserve(&expansion->starts, &expansion->start_capacity, expansion->start_count + 1,
                  sizeof(size_t)));
  expansion->starts[expansion->start_count++] = expansion->arguments.count;
  return OK;
}

/* Copies a call's arguments from the stack, which has the opening parenthesis on top. */
static Status read_arguments(Macros *macros, size_t floor, Expansion *expansion, bool *closed) {
  const Macro *macro = expansion->macro;
  int depth = 1;
  TRY(start_argument(expansion));
  for (size_t at = macros->stack.count - 1; depth && at-- > floor && macros_spend(macros, 1);) {
    Word word = macros->stack.items[at];
    bool is_last = macro->is_variadic && expansion->start_count == (size_t)macro->param_count;
    depth += token_is(word.token, "(") - token_is(word.token, ")");
    TRY(words_add(&expansion->arguments, word));
    if (!depth || (depth == 1 && !is_last && token_is(word.token, ",")))
      TRY(start_argument(expansion));
  }
  *closed = !depth;
  return OK;
}

/* Finds the text that a call covers. Its name may be the last token of another macro's expansion,
   with the arguments written after the call of that macro. */
static void place_call(MacroCall *call, const Word *name, const Word *last) {
  Place first = name->place;
  MacroCall *parent = name->call;
  for (; parent && parent != last->call; parent = parent->parent) first = parent->place;
  bool is_range =
      parent == last->call && first.owner == last->place.owner && first.start < last->place.end;
  call->place = is_range ? (Place){first.start, last->place.end, first.owner} : name->place;
  call->parent = is_range ? parent : name->call;
  call->depth = name->call ? name->call->depth + 1 : 0;
}

static Status add_argument(Macros *macros, Expansion *expansion, const MacroPart *part) {
  size_t param = (size_t)part->param, first = expansion->result.count;
  if (param + 1 >= expansion->start_count) return OK;
  const Word *words = expansion->arguments.items + expansion->starts[param];
  size_t count = expansion->starts[param + 1] - 1 - expansion->starts[param];
  bool is_pasted = part->pasted_to_previous || part->pasted_to_next, is_code = false;
  if (!macros_spend(macros, count)) return OK;
  for (size_t i = 0; is_pasted && i < count; i++) TRY(words_add(&expansion->result, words[i]));
  if (!is_pasted) TRY(macros_expand(macros, words, count, &expansion->result));
  Word *added = expansion->result.items;
  for (size_t i = first; i < expansion->result.count && !is_pasted; i++)
    is_code |= token_among(added[i].token, "{ ;");
  for (size_t i = first; i < expansion->result.count && !is_code; i++) {
    added[i].place = part->word.place;
    added[i].call = expansion->call;
    if (i == first) added[i].token.follows_space = part->word.token.follows_space;
  }
  return OK;
}

/* Joins the word at `at` to the one before it. */
static Status paste(Macros *macros, Words *words, size_t at) {
  Word *left = &words->items[at - 1];
  Token right = words->items[at].token;
  size_t length = left->token.length + right.length;
  if (left->token.kind != TOKEN_NAME && left->token.kind != TOKEN_NUMBER) return OK;
  if (!macros_spend(macros, length)) return OK;
  char *text = arena_alloc(macros->arena, length + 1);
  if (!text) return ERR_HOST_MEMORY;
  memcpy(mempcpy(text, left->token.start, left->token.length), right.start, right.length);
  left->token.start = text;
  left->token.length = length;
  left->recursive = false;
  memmove(left + 1, left + 2, (--words->count - at) * sizeof *left);
  return OK;
}

static Status substitute(Macros *macros, Expansion *expansion) {
  const Macro *macro = expansion->macro;
  Words *result = &expansion->result;
  size_t group = 0; /* where the operands of the current ## start */
  for (size_t i = 0; i < macro->part_count && macros_spend(macros, 1); i++) {
    const MacroPart *part = &macros->parts[macro->first_part + i];
    size_t first = result->count;
    Word word = part->word;
    word.call = expansion->call;
    if (part->quoted) word.token = (Token){.start = "\"\"", .length = 2, .kind = TOKEN_STRING};
    if (part->param == NONE || part->quoted)
      TRY(words_add(result, word));
    else
      TRY(add_argument(macros, expansion, part));
    if (!part->pasted_to_previous) group = first;
    if (group == first) continue;
    if (result->count > first)
      TRY(paste(macros, result, first));
    else if (token_is(result->items[first - 1].token, ",")) /* as in `, ##__VA_ARGS__` */
      result->count--;
  }
  return OK;
}

/* Replaces the call's arguments on the stack by its expansion, if it can. */
static Status replace_call(Macros *macros, size_t floor, const Word *name, Expansion *expansion,
                           bool *replaced) {
  Words *arguments = &expansion->arguments, *result = &expansion->result;
  MacroCall *call = expansion->call;
  bool closed = true;
  if (expansion->macro->param_count != NONE) TRY(read_arguments(macros, floor, expansion, &closed));
  if (!closed) return OK;
  place_call(call, name, arguments->count ? &arguments->items[arguments->count - 1] : name);
  for (size_t i = 0; i < arguments->count; i++)
    if (arguments->items[i].call == call->parent) arguments->items[i].call = call;
  call->in_arguments = true;
  TRY(substitute(macros, expansion));
  call->in_arguments = false;
  if (!(*replaced = allowance(macros) > 0)) return OK;
  if (arguments->count) macros->stack.count -= arguments->count + 1;
  if (result->count) {
    result->items[0].token.starts_line = name->token.starts_line;
    result->items[0].token.follows_space = name->token.follows_space;
  }
  for (size_t i = result->count; i--;) TRY(words_add(&macros->stack, result->items[i]));
  return OK;
}

static Status try_call(Macros *macros, size_t floor, Word *name, bool *replaced) {
  int number = definition_for(macros, name);
  const Words *stack = &macros->stack;
  if (number == NONE) return OK;
  Expansion expansion = {.macro = &macros->all[number]};
  if (expansion.macro->param_count != NONE &&
      (stack->count == floor || !token_is(stack->items[stack->count - 1].token, "(")))
    return OK;
  Status status = OK;
  if (macros->nesting < DEEPEST && (!name->call || name->call->depth < DEEPEST) &&
      macros_spend(macros, 1)) {
    if (!(expansion.call = arena_alloc(macros->arena, sizeof(MacroCall)))) return ERR_HOST_MEMORY;
    expansion.call->macro = number;
    macros->nesting++;
    status = replace_call(macros, floor, name, &expansion, replaced);
    macros->nesting--;
  }
  macros->uncertain |=
      !*replaced || name->uncertain || state_of(macros, name->token)->may_be_device;
  mem_free(expansion.arguments.items);
  mem_free(expansion.starts);
  mem_free(expansion.result.items);
  return status;
}

Status macros_expand(Macros *macros, const Word *input, size_t count, Words *out) {
  size_t floor = macros->stack.count;
  while (count) TRY(words_add(&macros->stack, input[--count]));
  while (macros->stack.count > floor) {
    Word word = macros->stack.items[--macros->stack.count];
    bool replaced = false;
    macros->earned += !word.call;
    TRY(try_call(macros, floor, &word, &replaced));
    if (replaced) continue;
    word.inactive = macros->inactive;
    word.uncertain |= macros->uncertain;
    macros->uncertain = false;
    TRY(words_add(out, word));
  }
  return OK;
}

void macros_free(Macros *macros) {
  mem_free(macros->all);
  mem_free(macros->parts);
  mem_free(macros->states);
  mem_free(macros->stack.items);
  names_free(&macros->names);
}
