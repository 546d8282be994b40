#include "compiler/source/preprocess.h"

enum { DEEPEST_INCLUDE = 200 };

typedef enum Branch { ACTIVE, INACTIVE, SKIPPED } Branch;

/* An #if that has not ended yet. */
typedef struct Condition {
  Branch outer, branch;
  bool taken;        /* one of its branches was true */
  size_t first_word; /* of the branch */
  int open_brackets; /* when the branch began */
} Condition;

typedef struct FileState {
  bool read, open, once;
} FileState;

typedef struct Reader {
  const Source *source;
  Code *code;
  FileState *files;
  Condition *conditions;
  size_t condition_count, condition_capacity;
  Words pending; /* the tokens since the last directive */
  int open_brackets, depth;
} Reader;

static Branch current_branch(const Reader *reader) {
  return reader->condition_count ? reader->conditions[reader->condition_count - 1].branch : ACTIVE;
}

static Status expand_pending(Reader *reader) {
  Words *words = &reader->code->words;
  size_t at = words->count;
  TRY(macros_expand(&reader->code->macros, reader->pending.items, reader->pending.count, words));
  reader->pending.count = 0;
  for (; at < words->count; at++)
    reader->open_brackets +=
        token_opens(words->items[at].token) - token_closes(words->items[at].token);
  return OK;
}

/* Starts a branch of an #if. When a file is included `again`, its false branches are skipped, as
   they were read the first time. */
static Status start_branch(Reader *reader, Token word, Lexer rest, bool again) {
  Condition *condition = &reader->conditions[reader->condition_count - 1];
  Macros *macros = &reader->code->macros;
  Lexer zero = rest;
  bool never =
      token_among(word, "if elif") && token_is(lex(&zero), "0") && lex(&zero).kind == TOKEN_END;
  bool holds = condition->outer == ACTIVE && !condition->taken;
  macros->inactive = false;
  if (holds && token_among(word, "if elif"))
    TRY(condition_holds(macros, rest, &holds));
  else if (holds && !token_is(word, "else"))
    holds = macros_have(macros, lex(&rest)) == token_among(word, "ifdef elifdef");
  condition->taken |= holds;
  condition->branch = holds                                           ? ACTIVE
                      : never || again || condition->outer == SKIPPED ? SKIPPED
                                                                      : INACTIVE;
  condition->first_word = reader->code->words.count;
  condition->open_brackets = reader->open_brackets;
  return OK;
}

static Status follow_condition(Reader *reader, Token word, Lexer rest, bool again) {
  if (token_among(word, "if ifdef ifndef")) {
    Condition condition = {.outer = current_branch(reader)};
    TRY(mem_reserve(&reader->conditions, &reader->condition_capacity, reader->condition_count + 1,
                    sizeof condition));
    reader->conditions[reader->condition_count++] = condition;
    return start_branch(reader, word, rest, again);
  }
  if (!reader->condition_count || !token_among(word, "else elif elifdef elifndef endif")) return OK;
  const Condition *last = &reader->conditions[reader->condition_count - 1];
  if (last->branch != ACTIVE && last->open_brackets != reader->open_brackets) {
    reader->code->words.count = last->first_word;
    reader->open_brackets = last->open_brackets;
  }
  if (!token_is(word, "endif")) return start_branch(reader, word, rest, again);
  reader->condition_count--;
  return OK;
}

static Status read_file(Reader *reader, int number);

static Status follow_include(Reader *reader, const Include *include) {
  if (include->kind == INCLUDE_FILE) return read_file(reader, include->file);
  reader->code->includes_host_header |=
      header_is_for_host(include->name) || header_is_of_framework(include->name);
  return OK;
}

static Status read_text(Reader *reader, const char *text, const Include *include, FileState *file) {
  Macros *macros = &reader->code->macros;
  Lexer lexer = lexer_over(text, strlen(text));
  for (Token token; (token = lex(&lexer)).kind != TOKEN_END;) {
    Branch branch = current_branch(reader);
    if (token.kind != TOKEN_DIRECTIVE) {
      if (branch != SKIPPED) TRY(words_add(&reader->pending, word_in(text, token)));
      continue;
    }
    Lexer rest = lexer_in_directive(token);
    Token word = lex(&rest);
    if (token_is(word, "pragma")) { /* it may stand among a macro's arguments */
      file->once |= branch == ACTIVE && token_is(lex(&rest), "once");
      continue;
    }
    TRY(expand_pending(reader));
    TRY(follow_condition(reader, word, rest, file->read));
    macros->inactive = current_branch(reader) != ACTIVE;
    if (token_is(word, "define") && branch != SKIPPED) TRY(macros_define(macros, rest));
    if (token_is(word, "undef")) macros_undefine(macros, rest);
    if (include && token.start == text + include->start) {
      if (branch != SKIPPED) TRY(follow_include(reader, include));
      include = include->next;
    }
  }
  return expand_pending(reader);
}

/* If including a file again adds nothing, it has an include guard, and is not read a third time. */
static Status read_file(Reader *reader, int number) {
  Code *code = reader->code;
  const SourceFile *file = &reader->source->files[number];
  FileState *state = &reader->files[number];
  size_t given = code->words.count + code->macros.count;
  if (state->open || state->once || reader->depth == DEEPEST_INCLUDE) return OK;
  if (state->read && (code->macros.inactive || !macros_spend(&code->macros, 1))) return OK;
  state->open = true;
  reader->depth++;
  TRY(read_text(reader, code->files[number], file->includes, state));
  reader->depth--;
  state->once |= state->read && given == code->words.count + code->macros.count;
  if (state->read && !state->once) macros_spend(&code->macros, file->length);
  state->open = false;
  state->read = true;
  return OK;
}

static Status read_all(Reader *reader, const char *predefined, Arena *arena) {
  const Source *source = reader->source;
  Code *code = reader->code;
  code->size = strlen(predefined) + 1;
  for (size_t i = 0; i < source->file_count; i++) code->size += source->files[i].length + 1;
  code->text = arena_alloc(arena, code->size);
  code->files = (char **)arena_alloc(arena, source->file_count * sizeof(char *));
  reader->files = arena_alloc(arena, source->file_count * sizeof(FileState));
  if (!code->text || !code->files || !reader->files) return ERR_HOST_MEMORY;
  char *at = stpcpy(code->text, predefined) + 1;
  for (size_t i = 0; i < source->file_count; i++)
    at = stpcpy(code->files[i] = at, source->files[i].text) + 1;
  TRY(read_text(reader, code->text, NULL, &(FileState){0}));
  return read_file(reader, 0);
}

Status preprocess(const Source *source, const char *predefined, Arena *arena, Code *code) {
  code->macros.arena = arena;
  Reader reader = {.source = source, .code = code};
  Status status = read_all(&reader, predefined, arena);
  mem_free(reader.conditions);
  mem_free(reader.pending.items);
  return status;
}

void code_free(Code *code) {
  mem_free(code->words.items);
  macros_free(&code->macros);
}
