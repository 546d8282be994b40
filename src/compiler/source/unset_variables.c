/* Only tokens are known here, so whatever might set a variable, such as passing it to a function,
   is taken to set it. */
#include "compiler/source/unset_variables.h"

enum { MOST_WARNINGS = 20, MOST_PARAMS = 64, STEPS_PER_WORD = 64 };

#define NUMBERS                                                                                    \
  "int float double unsigned signed long short char bool size_t ptrdiff_t uint int8_t int16_t "    \
  "int32_t int64_t uint8_t uint16_t uint32_t uint64_t half __half half2 __half2 __nv_bfloat16 "    \
  "int2 int3 int4 uint2 uint3 uint4 float2 float3 float4 double2 double3 double4 uchar4"
#define TAKES_VALUES                                                                               \
  "if while min max fmin fmax fminf fmaxf fma fmaf __fmaf_rn __hadd __hfma hypotf"

typedef struct Search {
  const Source *source;
  const Outline *outline;
  const Declaration *function;
  Names plain_types; /* the source's own names of types that have no constructor */
  Text *log;
  long steps; /* that are left, which keeps the time linear */
  int warnings;
} Search;

typedef struct Variable {
  Token name;
  int axes;
  bool is_pointer;
  const Word *end; /* of its function */
} Variable;

static bool is(const Word *word, const char *words) { return token_among(word->token, words); }

/* The word after this one, or after the brackets that it opens. */
static const Word *after(const Search *search, const Word *word) {
  const Word *partner = search->outline->code.words.items + word->partner;
  return (token_opens(word->token) && partner > word ? partner : word) + 1;
}

static bool is_doubled(const Word *word, const char *marks) {
  return is(word, marks) && tokens_equal(word->token, word[1].token);
}

static bool starts_a_choice(const Word *word) {
  return is(word, "? if else switch continue break for while") || is_doubled(word, "& |");
}

static bool mentions(const Word *word, const Variable *variable) {
  return tokens_equal(word->token, variable->name) && !is(word - 1, ". -> ::");
}

/* Whether the mention certainly reads the variable. `*next` gets the word after its subscripts and
   fields. */
static bool is_read(const Search *search, const Variable *variable, const Word *word,
                    const Word **next) {
  const Word *before = word - 1, *at = word + 1;
  int axes = 0;
  for (; at + 2 < variable->end && is(at, "[ ."); at = is(at, ".") ? at + 2 : after(search, at))
    axes += is(at, "[");
  *next = at;
  for (int back = 1; back <= 3; back++)
    if (is(word - back, "sizeof decltype")) return false;
  if (word->inactive || axes < variable->axes || is(at, "(") || is(before, "&") ||
      is_doubled(before - 1, ">") ||
      (before->token.kind == TOKEN_NAME && !is(before, "return else do")))
    return false;
  if (variable->is_pointer ? axes > variable->axes || is(at, "->") : axes > variable->axes)
    return variable->is_pointer;
  if (variable->is_pointer && is(before, "*")) return before[-1].token.kind != TOKEN_NAME;
  if (is(at, "=")) return is(at + 1, "=");
  if (is(before, "=")) return !is(before - 2, "&");
  return is(at, "+ - * / % < > ! ^ | & ?") || is(before, "+ - * / % < > ! ^ | ~ [ return") ||
         (is(before, "(") && is(before - 1, TAKES_VALUES));
}

/* The mention that reads the variable here: this one, or the second in `x = x + 1`. NULL if the
   variable may be set without being read. */
static const Word *read_at(Search *search, const Variable *variable, const Word *word) {
  const Word *at, *ignored;
  if (is_read(search, variable, word, &at)) return word;
  if (!is(at, "=") || word[-1].token.kind == TOKEN_NAME) return NULL;
  const Word *call_end = at;
  for (int depth = 0; ++at < variable->end && depth >= 0 && search->steps-- > 0;) {
    if (is(at, "; {") || (!depth && is(at, ",")) || starts_a_choice(at)) break;
    if (is(at, TAKES_VALUES) && is(at + 1, "(") && at > call_end) call_end = after(search, at + 1);
    if (mentions(at, variable) && (is_read(search, variable, at, &ignored) ||
                                   (at < call_end && is(at - 1, ",") && is(ignored, ", )"))))
      return at;
    depth += token_opens(at->token) - token_closes(at->token);
  }
  return NULL;
}

static const Word *end_of_statement(Search *search, const Word *word, const Word *end) {
  for (bool ended = false; word < end && (!ended || is(word, "else while"));
       word = after(search, word)) {
    ended = is(word, "; {");
    search->steps--;
  }
  return word;
}

/* The first mention after the declaration, if it reads. A turn of a loop may read what an earlier
   one set, so a read that the first turn can skip counts only if the loop never sets the variable.
 */
static const Word *find_early_read(Search *search, const Variable *variable, const Word *word) {
  const Word *first = NULL, *loop_end = word, *body = word, *skippable = word;
  for (int depth = 0; word + 1 < variable->end && depth >= 0 && (!first || word < loop_end);
       word++) {
    if (search->steps-- < 0 || is(word, "goto") || (is(word, "[") && is(word + 1, "& =")))
      return NULL;
    depth += token_opens(word->token) - token_closes(word->token);
    if (word >= loop_end && is(word, "for while do")) {
      skippable = loop_end = end_of_statement(search, word, variable->end);
      body = is(word, "for") ? after(search, word + 1) : word;
    } else if (word < skippable && word >= body && starts_a_choice(word)) {
      skippable = is(word, "if") ? after(search, word + 1) : word;
    } else if (mentions(word, variable)) {
      const Word *read = read_at(search, variable, word);
      if (!read || (!first && word >= body && word < skippable)) return read;
      if (!first) first = read;
    }
  }
  return first;
}

static void warn(Search *search, const Word *word) {
  const Code *code = &search->outline->code;
  const char *at = word_place_in_file(word)->start;
  size_t number = search->source->file_count - 1;
  while (number && code->files[number] > at) number--;
  const SourceFile *file = &search->source->files[number];
  int line = file->line;
  for (const char *text = code->files[number]; text < at; text++) line += *text == '\n';
  Text message = {0};
  text_format(&message, "%s:%d: warning #549-D: variable \"%.*s\" is used before its value is set",
              file->name, line, (int)word->token.length, word->token.start);
  if (!strstr(text_string(search->log), text_string(&message)))
    text_format(search->log, "%s; give it one where it is declared\n", text_string(&message));
  search->log->failed |= message.failed;
  search->warnings++;
  text_free(&message);
}

/* A template's parameter could be a class, but one that is added to is nearly always a number. */
static bool is_plain_type(const Search *search, const Word *word) {
  if (word->token.kind != TOKEN_NAME || word->inactive) return false;
  if (is(word, NUMBERS) || token_number(&search->plain_types, word->token) >= 0) return true;
  WordRange params = search->function->template_params;
  for (const Word *param = params.start; param < params.end && param < params.start + MOST_PARAMS;
       param++)
    if (tokens_equal(param->token, word->token)) return is(param - 1, "class typename");
  return false;
}

/* Reads `float a, *b, c[4], d = 0;` from after its type. */
static void check_declaration(Search *search, const Word *at, const Word *end) {
  for (; at + 1 < end && search->warnings < MOST_WARNINGS; at++) {
    Variable variable = {.is_pointer = is(at, "*"), .end = end};
    at += variable.is_pointer;
    if (at->token.kind != TOKEN_NAME) return;
    variable.name = (at++)->token;
    for (; at < end && is(at, "["); at = after(search, at)) variable.axes++;
    const Word *read = at < end && is(at, ", ;") ? find_early_read(search, &variable, at) : NULL;
    if (read) warn(search, read);
    while (at < end && !is(at, ", ; <") && search->steps-- > 0) at = after(search, at);
    if (at >= end || !is(at, ",")) return;
  }
}

static void check_function(Search *search) {
  const Word *word = search->function->params.end, *end = search->function->words.end;
  const Word *last = word;
  if (!word || word >= end) return;
  while (last < end) last = after(search, last);
  if (last != end || !is(end - 1, "}")) return; /* its brackets do not balance */
  for (; word + 1 < end && search->steps > 0; word++) {
    if (is(word, "struct class union")) word = end_of_statement(search, word, end) - 1;
    if (word + 1 >= end || !is(word, "; { }")) continue;
    const Word *at = word + 1;
    while (at < end && is_plain_type(search, at)) at++;
    if (at > word + 1) check_declaration(search, at, end);
  }
}

/* An alias of a number, or a struct of nothing but numbers. */
static bool declares_plain_type(const Declaration *declaration) {
  const Word *first = declaration->words.start;
  bool has_number = false;
  if (declaration->kind != DECLARES_TYPE || declaration->is_member) return false;
  for (const Word *word = first; word + 1 < declaration->words.end; word++) {
    if (is(word, "( [ < :") || (is(word, "=") && !is(first, "using")) ||
        (is(word, "{ ;") && !is(word + 1, NUMBERS " }")))
      return false;
    has_number |= is(word, NUMBERS);
  }
  return has_number;
}

static bool is_silenced(const Source *source) {
  const Strings *flags = &source->options.flags;
  for (size_t i = 0; i < flags->count; i++)
    if (!strcmp(flags->items[i], "-w") || strstr(flags->items[i], "disable-warnings") ||
        (strstr(flags->items[i], "diag-suppress") && strstr(flags->items[i], "549")))
      return true;
  return false;
}

void warn_of_unset_variables(const Source *source, const Outline *outline, Text *log) {
  if (source->generated || is_silenced(source)) return;
  Search search = {source, outline, .log = log,
                   .steps = STEPS_PER_WORD * (long)outline->code.words.count};
  for (size_t i = 0; i < outline->count; i++) {
    const Declaration *declaration = search.function = &outline->declarations[i];
    if (declaration->inactive) continue;
    if (declaration->kind == DECLARES_FUNCTION && declaration->has_body) check_function(&search);
    if (!declares_plain_type(declaration)) continue;
    for (size_t name = 0; name < declaration->name_count; name++)
      log->failed |=
          token_add(&search.plain_types, outline->names[declaration->first_name + name]) != OK;
  }
  names_free(&search.plain_types);
}
