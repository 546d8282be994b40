#include "compiler/source/strip_host.h"

enum { MOST_ROUNDS = 8, NONE = -1 };

typedef struct Symbol {
  int first_link; /* the items with this name, as a chain through Stripper.links */
  bool reached;
  bool only_variables; /* everything with this name is a variable */
  bool is_parameter;   /* a parameter of the current function hides those variables */
} Symbol;

/* An item is a declaration's index, or the count of declarations plus a macro's index. */
typedef struct Link {
  size_t item;
  int next;
} Link;

typedef struct Stripper {
  const Outline *outline;
  bool *needed; /* by byte of the text: a place that starts there must stay */
  Names names;
  Symbol *symbols;
  Link *links;
  int link_count;
  Fate *fates;   /* by item */
  bool *dropped; /* by word */
  size_t *queue; /* the kept items; the names in those from `followed` on are not yet looked up */
  size_t queued, followed;
} Stripper;

static bool *needed_at(const Stripper *stripper, const char *start) {
  return &stripper->needed[start - stripper->outline->code.text];
}

static void mark_needed(const Stripper *stripper, const Word *word) {
  *needed_at(stripper, word->place.start) = true;
  for (const MacroCall *call = word->call; call; call = call->parent)
    *needed_at(stripper, call->place.start) = true;
}

/* A word from a macro has several places: the call in the file, any nested calls in macro
   definitions, and the token itself. This gives the one to blank: the outermost that no kept word
   needs, or NULL. So a call that expands only to host code is removed whole, and a macro that
   expands to a kernel and its launcher loses the launcher from its definition. */
static const Place *outermost_spare(const Stripper *stripper, const Word *word) {
  const Place *spare = *needed_at(stripper, word->place.start) ? NULL : &word->place;
  for (const MacroCall *call = word->call; call; call = call->parent)
    if (!*needed_at(stripper, call->place.start)) spare = &call->place;
  return spare;
}

/* False if a word cannot be blanked without losing a kept one, as when a file is included twice. */
static bool can_blank(const Stripper *stripper, WordRange words) {
  for (const Word *word = words.start; word < words.end; word++)
    if (!outermost_spare(stripper, word)) return false;
  return true;
}

/* Directives, lines and columns stay where they were. */
static void blank(char *start, const char *end) {
  Lexer lexer = {.at = start, .end = end};
  for (Token token; (token = lex(&lexer)).kind != TOKEN_END;) {
    char *at = start + (token.start - start);
    for (; token.kind != TOKEN_DIRECTIVE && at < token_end(token); at++)
      if (*at != '\n' && (*at != '\\' || at[1] != '\n')) *at = ' ';
  }
}

/* The text between two removed words of a file is blanked too. It holds skipped #if branches, and
   macros that expanded to nothing. */
static void blank_words(const Stripper *stripper, WordRange words) {
  const Place *previous = NULL;
  bool previous_in_file = false;
  for (const Word *word = words.start; word < words.end; word++) {
    const Place *place = outermost_spare(stripper, word);
    if (!place || place == previous) continue;
    bool in_file = place == word_place_in_file(word);
    bool follows = in_file && previous_in_file && previous->owner == place->owner &&
                   previous->end < place->end;
    blank(follows ? previous->end : place->start, place->end);
    previous = place;
    previous_in_file = in_file;
  }
}

static Symbol *symbol_of(const Stripper *stripper, Token token) {
  int number = token_number(&stripper->names, token);
  return number == NONE ? NULL : &stripper->symbols[number];
}

static bool *dropped_at(const Stripper *stripper, const Word *word) {
  return &stripper->dropped[word - stripper->outline->code.words.items];
}

static Status add_link(Stripper *stripper, Token name, size_t item, bool is_variable) {
  size_t known = stripper->names.count;
  int number;
  TRY(names_add(&stripper->names, name.start, name.length, &number));
  Symbol *symbol = &stripper->symbols[number];
  if (stripper->names.count > known) *symbol = (Symbol){NONE, .only_variables = true};
  symbol->only_variables &= is_variable;
  stripper->links[stripper->link_count] = (Link){item, symbol->first_link};
  symbol->first_link = stripper->link_count++;
  return OK;
}

/* Indexes declarations and macros by name. Members are left out: they are kept with their class. */
static Status index_names(Stripper *stripper) {
  const Outline *outline = stripper->outline;
  for (size_t i = 0; i < outline->count; i++) {
    const Declaration *at = &outline->declarations[i];
    for (size_t n = 0; n < at->name_count && !at->is_member; n++)
      TRY(add_link(stripper, outline->names[at->first_name + n], i, at->kind == DECLARES_VARIABLE));
  }
  for (size_t i = 0; i < outline->code.macros.count; i++) {
    TRY(add_link(stripper, outline->code.macros.all[i].name, outline->count + i, false));
    stripper->fates[outline->count + i] = UNDECIDED;
  }
  return OK;
}

static void keep(Stripper *stripper, size_t item) {
  stripper->fates[item] = KEPT;
  stripper->queue[stripper->queued++] = item;
}

static void reach(Stripper *stripper, Token name, Token previous) {
  Symbol *symbol = name.kind == TOKEN_NAME ? symbol_of(stripper, name) : NULL;
  if (!symbol || symbol->reached || (symbol->is_parameter && !token_is(previous, "::"))) return;
  symbol->reached = true;
  for (int n = symbol->first_link; n != NONE; n = stripper->links[n].next)
    if (stripper->fates[stripper->links[n].item] == UNDECIDED)
      keep(stripper, stripper->links[n].item);
}

static void reach_text(Stripper *stripper, Lexer lexer) {
  for (Token token, previous = {0}; (token = lex(&lexer)).kind != TOKEN_END; previous = token) {
    if (token.kind == TOKEN_DIRECTIVE) reach_text(stripper, lexer_in_directive(token));
    reach(stripper, token, previous);
  }
}

/* Keeps the words and whatever they name. In case an #if was guessed wrong, the names in their
   unexpanded text count too, with every definition of each macro. That is not done for a macro call
   that also produces words outside the range. */
static void keep_words(Stripper *stripper, WordRange words) {
  const Words *all = &stripper->outline->code.words;
  const Place *before = words.start > all->items ? word_place_in_file(words.start - 1) : NULL;
  const Place *after = words.end < all->items + all->count ? word_place_in_file(words.end) : NULL;
  const Place *previous = NULL;
  for (const Word *word = words.start; word < words.end; word++) {
    const Place *place = word_place_in_file(word);
    mark_needed(stripper, word);
    reach(stripper, word->token, word > words.start ? word[-1].token : (Token){0});
    if (place == before || place == after || place == previous) continue;
    bool follows = previous && previous->owner == place->owner && previous->end <= place->start;
    if (follows) reach_text(stripper, (Lexer){.at = previous->end, .end = place->start});
    if (word->call) reach_text(stripper, (Lexer){.at = place->start, .end = place->end});
    previous = place;
  }
}

static void mark_parameters(const Stripper *stripper, WordRange params, bool is_parameter) {
  for (Token name; next_parameter(&params, &name);) {
    Symbol *symbol = symbol_of(stripper, name);
    if (symbol && symbol->only_variables) symbol->is_parameter = is_parameter;
  }
}

static void mark_dropped(const Stripper *stripper, WordRange words, bool dropped) {
  memset(dropped_at(stripper, words.start), dropped, (size_t)(words.end - words.start));
}

/* Takes the next stretch of words that are all dropped, or all not. */
static bool next_stretch(const Stripper *stripper, WordRange *rest, bool dropped,
                         WordRange *stretch) {
  while (rest->start < rest->end && *dropped_at(stripper, rest->start) != dropped) rest->start++;
  stretch->start = rest->start;
  while (rest->start < rest->end && *dropped_at(stripper, rest->start) == dropped) rest->start++;
  return (stretch->end = rest->start) > stretch->start;
}

/* Keeps what a kept declaration names, ignoring the host members that are dropped from a class. */
static void follow_declaration(Stripper *stripper, size_t item) {
  const Outline *outline = stripper->outline;
  const Declaration *all = outline->declarations;
  WordRange rest = all[item].words, params = {0}, stretch;
  mark_dropped(stripper, rest, false);
  for (size_t i = item + 1; i < outline->count && all[i].words.start < rest.end; i++)
    if (stripper->fates[i] == DROPPED) mark_dropped(stripper, all[i].words, true);
  if (all[item].has_body) params = all[item].params;
  mark_parameters(stripper, params, true);
  while (next_stretch(stripper, &rest, false, &stretch)) keep_words(stripper, stretch);
  mark_parameters(stripper, params, false);
}

static void follow_queue(Stripper *stripper) {
  const Outline *outline = stripper->outline;
  while (stripper->followed < stripper->queued) {
    size_t item = stripper->queue[stripper->followed++];
    if (item < outline->count) {
      follow_declaration(stripper, item);
      continue;
    }
    const Place *definition = &outline->code.macros.all[item - outline->count].place;
    reach_text(stripper, (Lexer){.at = definition->start, .end = definition->end});
  }
}

/* Keeps each declaration that cannot be blanked because it shares text with a kept one. True if
   that leaves more items to follow. */
static bool keep_shared_text(Stripper *stripper) {
  bool in_kept = false;
  for (size_t i = 0; i < stripper->outline->count; i++) {
    const Declaration *at = &stripper->outline->declarations[i];
    if (!at->is_member) in_kept = stripper->fates[i] == KEPT;
    bool goes = at->is_member ? in_kept && stripper->fates[i] == DROPPED : !in_kept;
    if (goes && !can_blank(stripper, at->words)) keep(stripper, i);
  }
  return stripper->followed < stripper->queued;
}

/* Marks what is always kept. That includes words outside any declaration, such as a namespace's
   braces. */
static void keep_roots(Stripper *stripper, const Strings *defines, const char *wanted) {
  const Outline *outline = stripper->outline;
  for (size_t i = 0; i < outline->count; i++) {
    if (outline->declarations[i].is_member) continue;
    mark_dropped(stripper, outline->declarations[i].words, true);
    if (stripper->fates[i] == KEPT) keep(stripper, i);
  }
  for (size_t i = 0; i < outline->code.words.count; i++)
    if (!stripper->dropped[i]) mark_needed(stripper, &outline->code.words.items[i]);
  if (wanted) reach_text(stripper, lexer_over(wanted, strlen(wanted)));
  for (size_t i = 1; i < defines->count; i += 2)
    reach_text(stripper, lexer_over(defines->items[i], strlen(defines->items[i])));
}

static Status run(Stripper *stripper, const Source *source, const char *wanted) {
  const Outline *outline = stripper->outline;
  TRY(decide_fates(source, outline, stripper->fates));
  TRY(index_names(stripper));
  keep_roots(stripper, &source->options.defines, wanted);
  int round = 0;
  do follow_queue(stripper);
  while (++round < MOST_ROUNDS && keep_shared_text(stripper));
  for (size_t i = 0; i < outline->count; i++) {
    WordRange rest = outline->declarations[i].words, stretch;
    while (!outline->declarations[i].is_member && next_stretch(stripper, &rest, true, &stretch))
      blank_words(stripper, stretch);
  }
  return OK;
}

Status strip_host_code(const Source *source, Outline *outline, const char *wanted) {
  const Code *code = &outline->code;
  size_t names = outline->name_count + code->macros.count + 1;
  size_t items = outline->count + code->macros.count + 1;
  Arena arena = {0};
  Stripper stripper = {.outline = outline,
                       .needed = arena_alloc(&arena, code->size),
                       .symbols = arena_alloc(&arena, names * sizeof(Symbol)),
                       .links = arena_alloc(&arena, names * sizeof(Link)),
                       .fates = arena_alloc(&arena, items * sizeof(Fate)),
                       .dropped = arena_alloc(&arena, code->words.count + 1),
                       .queue = arena_alloc(&arena, items * sizeof(size_t))};
  bool allocated = stripper.needed && stripper.symbols && stripper.links && stripper.fates &&
                   stripper.dropped && stripper.queue;
  Status status = allocated ? run(&stripper, source, wanted) : ERR_HOST_MEMORY;
  names_free(&stripper.names);
  arena_free(&arena);
  return status == OK ? outline_index_names(outline) : status;
}
