#include "compiler/source/strip_host.h"

#include "compiler/source/blank.h"
#include "compiler/source/host_code.h"

enum { MOST_ROUNDS = 8, NONE = -1 };

typedef struct Symbol {
  int first_link; /* the items with this name, as a chain through Pruner.links */
  bool reached;
  bool only_variables; /* everything with this name is a variable */
  bool is_parameter;   /* a parameter of the current function hides those variables */
} Symbol;

/* An item is a declaration's index, or the count of declarations plus a macro's index. */
typedef struct Link {
  size_t item;
  int next;
} Link;

typedef struct Pruner {
  const Outline *outline;
  Blanker blanker;
  Names names;
  Symbol *symbols;
  Link *links;
  int link_count;
  Fate *fates;   /* by item */
  bool *dropped; /* by word */
  size_t *queue; /* the kept items; the names in those from `followed` on are not yet looked up */
  size_t queued, followed;
} Pruner;

static Symbol *symbol_of(const Pruner *pruner, Token token) {
  int number = names_find(&pruner->names, token.start, token.length);
  return number == NONE ? NULL : &pruner->symbols[number];
}

static bool *dropped_at(const Pruner *pruner, const Word *word) {
  return &pruner->dropped[word - pruner->outline->code.words.items];
}

static Status add_link(Pruner *pruner, Token name, size_t item, bool is_variable) {
  size_t known = pruner->names.count;
  int number;
  TRY(names_add(&pruner->names, name.start, name.length, &number));
  Symbol *symbol = &pruner->symbols[number];
  if (pruner->names.count > known) *symbol = (Symbol){NONE, .only_variables = true};
  symbol->only_variables &= is_variable;
  pruner->links[pruner->link_count] = (Link){item, symbol->first_link};
  symbol->first_link = pruner->link_count++;
  return OK;
}

/* Indexes declarations and macros by name. Members are left out: they are kept with their class. */
static Status index_names(Pruner *pruner) {
  const Outline *outline = pruner->outline;
  for (size_t i = 0; i < outline->count; i++) {
    const Declaration *at = &outline->declarations[i];
    for (size_t n = 0; n < at->name_count && !at->is_member; n++)
      TRY(add_link(pruner, outline->names[at->first_name + n], i, at->kind == DECLARES_VARIABLE));
  }
  for (size_t i = 0; i < outline->code.macros.count; i++) {
    TRY(add_link(pruner, outline->code.macros.all[i].name, outline->count + i, false));
    pruner->fates[outline->count + i] = UNDECIDED;
  }
  return OK;
}

static void keep(Pruner *pruner, size_t item) {
  pruner->fates[item] = KEPT;
  pruner->queue[pruner->queued++] = item;
}

static void reach(Pruner *pruner, Token name, Token previous) {
  Symbol *symbol = name.kind == TOKEN_NAME ? symbol_of(pruner, name) : NULL;
  if (!symbol || symbol->reached || (symbol->is_parameter && !token_is(previous, "::"))) return;
  symbol->reached = true;
  for (int n = symbol->first_link; n != NONE; n = pruner->links[n].next)
    if (pruner->fates[pruner->links[n].item] == UNDECIDED) keep(pruner, pruner->links[n].item);
}

static void reach_text(Pruner *pruner, Lexer lexer) {
  for (Token token, previous = {0}; (token = lex(&lexer)).kind != TOKEN_END; previous = token) {
    if (token.kind == TOKEN_DIRECTIVE) reach_text(pruner, lexer_in_directive(token));
    reach(pruner, token, previous);
  }
}

/* Keeps the words and whatever they name. In case an #if was guessed wrong, the names in their
   unexpanded text count too, with every definition of each macro. That is not done for a macro call
   that also produces words outside the range. */
static void keep_words(Pruner *pruner, WordRange words) {
  const Words *all = &pruner->outline->code.words;
  const Place *before = words.start > all->items ? word_place_in_file(words.start - 1) : NULL;
  const Place *after = words.end < all->items + all->count ? word_place_in_file(words.end) : NULL;
  const Place *previous = NULL;
  for (const Word *word = words.start; word < words.end; word++) {
    const Place *place = word_place_in_file(word);
    blanker_keep(&pruner->blanker, word);
    reach(pruner, word->token, word > words.start ? word[-1].token : (Token){0});
    if (place == before || place == after || place == previous) continue;
    bool follows = previous && previous->owner == place->owner && previous->end < place->end;
    if (follows) reach_text(pruner, (Lexer){.at = previous->end, .end = place->start});
    if (word->call) reach_text(pruner, (Lexer){.at = place->start, .end = place->end});
    previous = place;
  }
}

static void mark_parameters(const Pruner *pruner, WordRange params, bool is_parameter) {
  for (Token name; next_parameter(&params, &name);) {
    Symbol *symbol = symbol_of(pruner, name);
    if (symbol && symbol->only_variables) symbol->is_parameter = is_parameter;
  }
}

static void mark_dropped(const Pruner *pruner, WordRange words, bool dropped) {
  memset(dropped_at(pruner, words.start), dropped, (size_t)(words.end - words.start));
}

/* Takes the next stretch of words that are all dropped, or all not. */
static bool next_stretch(const Pruner *pruner, WordRange *rest, bool dropped, WordRange *stretch) {
  while (rest->start < rest->end && *dropped_at(pruner, rest->start) != dropped) rest->start++;
  stretch->start = rest->start;
  while (rest->start < rest->end && *dropped_at(pruner, rest->start) == dropped) rest->start++;
  return (stretch->end = rest->start) > stretch->start;
}

/* Keeps what a kept declaration names, ignoring the host members that are dropped from a class. */
static void follow_declaration(Pruner *pruner, size_t item) {
  const Outline *outline = pruner->outline;
  const Declaration *all = outline->declarations;
  WordRange rest = all[item].words, params = {0}, stretch;
  mark_dropped(pruner, rest, false);
  for (size_t i = item + 1; i < outline->count && all[i].words.start < rest.end; i++)
    if (pruner->fates[i] == DROPPED) mark_dropped(pruner, all[i].words, true);
  if (all[item].has_body) params = all[item].params;
  mark_parameters(pruner, params, true);
  while (next_stretch(pruner, &rest, false, &stretch)) keep_words(pruner, stretch);
  mark_parameters(pruner, params, false);
}

static void follow_queue(Pruner *pruner) {
  const Outline *outline = pruner->outline;
  while (pruner->followed < pruner->queued) {
    size_t item = pruner->queue[pruner->followed++];
    if (item < outline->count) {
      follow_declaration(pruner, item);
      continue;
    }
    const Place *definition = &outline->code.macros.all[item - outline->count].place;
    reach_text(pruner, (Lexer){.at = definition->start, .end = definition->end});
  }
}

/* Keeps each declaration that cannot be blanked because it shares text with a kept one. True if
   that leaves more items to follow. */
static bool keep_shared_text(Pruner *pruner) {
  bool in_kept = false;
  for (size_t i = 0; i < pruner->outline->count; i++) {
    const Declaration *at = &pruner->outline->declarations[i];
    if (!at->is_member) in_kept = pruner->fates[i] == KEPT;
    bool goes = at->is_member ? in_kept && pruner->fates[i] == DROPPED : !in_kept;
    if (goes && !blanker_can_remove(&pruner->blanker, at->words)) keep(pruner, i);
  }
  return pruner->followed < pruner->queued;
}

/* Marks what is always kept. That includes words outside any declaration, such as a namespace's
   braces. */
static void keep_roots(Pruner *pruner, const Strings *wanted) {
  const Outline *outline = pruner->outline;
  for (size_t i = 0; i < outline->count; i++) {
    if (outline->declarations[i].is_member) continue;
    mark_dropped(pruner, outline->declarations[i].words, true);
    if (pruner->fates[i] == KEPT) keep(pruner, i);
  }
  for (size_t i = 0; i < outline->code.words.count; i++)
    if (!pruner->dropped[i]) blanker_keep(&pruner->blanker, &outline->code.words.items[i]);
  for (size_t i = 0; i < wanted->count; i++)
    reach_text(pruner, lexer_over(wanted->items[i], strlen(wanted->items[i])));
}

static Status run(Pruner *pruner, const Source *source, const Strings *wanted) {
  const Outline *outline = pruner->outline;
  TRY(decide_fates(source, outline, pruner->fates));
  TRY(index_names(pruner));
  keep_roots(pruner, wanted);
  int round = 0;
  do follow_queue(pruner);
  while (++round < MOST_ROUNDS && keep_shared_text(pruner));
  for (size_t i = 0; i < outline->count; i++) {
    WordRange rest = outline->declarations[i].words, stretch;
    while (!outline->declarations[i].is_member && next_stretch(pruner, &rest, true, &stretch))
      blanker_remove(&pruner->blanker, stretch);
  }
  return OK;
}

Status prune(const Source *source, Outline *outline, const Strings *wanted) {
  const Code *code = &outline->code;
  size_t names = outline->name_count + code->macros.count + 1;
  size_t items = outline->count + code->macros.count + 1;
  Pruner pruner = {.outline = outline,
                   .blanker = {code, mem_zalloc(code->size, sizeof(bool))},
                   .symbols = mem_zalloc(names, sizeof(Symbol)),
                   .links = mem_zalloc(names, sizeof(Link)),
                   .fates = mem_zalloc(items, sizeof(Fate)),
                   .dropped = mem_zalloc(code->words.count + 1, sizeof(bool)),
                   .queue = mem_zalloc(items, sizeof(size_t))};
  bool allocated = pruner.blanker.needed && pruner.symbols && pruner.links && pruner.fates &&
                   pruner.dropped && pruner.queue;
  Status status = allocated ? run(&pruner, source, wanted) : ERR_HOST_MEMORY;
  names_free(&pruner.names);
  mem_free(pruner.blanker.needed);
  mem_free(pruner.symbols);
  mem_free(pruner.links);
  mem_free(pruner.fates);
  mem_free(pruner.dropped);
  mem_free(pruner.queue);
  return status == OK ? outline_index_names(outline) : status;
}
