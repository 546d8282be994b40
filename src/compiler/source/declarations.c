#include "compiler/source/declarations.h"

enum { DEEPEST = 64, LONGEST_ANGLES = 512, NONE = -1 };

#define ATTRIBUTES                                                                                 \
  "__launch_bounds__ __align__ alignas __attribute__ __declspec __cluster_dims__ __maxnreg__ "     \
  "__builtin_align__ decltype noexcept throw __typeof__ requires"
#define TYPE_WORDS "const static void bool char short int long unsigned float double"
#define CLASS_KEYS "struct class union enum"

typedef struct Reader {
  Outline *outline;
  Arena *arena;
  Word *words;
  int count, depth;
} Reader;

static Status add_name(Outline *outline, Token name) {
  TRY(mem_reserve(&outline->names, &outline->name_capacity, outline->name_count + 1, sizeof name));
  outline->names[outline->name_count++] = name;
  return OK;
}

/* Adds a declaration of the words from `first` up to `end`, with the names added since its
   `first_name`. */
static Status add_declaration(const Reader *reader, Declaration found, int first, int end) {
  Outline *outline = reader->outline;
  TRY(mem_reserve(&outline->declarations, &outline->capacity, outline->count + 1, sizeof found));
  found.words = (WordRange){reader->words + first, reader->words + end};
  found.inactive = reader->words[end - 1].inactive;
  found.name_count = outline->name_count - found.first_name;
  outline->declarations[outline->count++] = found;
  return OK;
}

static void suspect(Outline *outline, HostCode host_code) {
  if (host_code > outline->host_code) outline->host_code = host_code;
}

bool token_is_for_host(Token token) {
  static const char *const host_calls[] = {
      "cudaMalloc", "cudaMemcpy", "cudaMemset", "cudaFree", "cudaDevice",   "cudaGetLastError",
      "cudaGetErr", "cudaEvent",  "cudaLaunch", "cudaHost", "cudaSetDevice"};
  if (token.kind != TOKEN_NAME) return token_is(token, "<<<");
  for (size_t i = 0; *token.start == 'c' && i < COUNT_OF(host_calls); i++)
    if (token_starts_with(token, host_calls[i])) return true;
  return token_among(token, "cout cerr stderr stdout fprintf fopen srand RAND_MAX rand exit scanf "
                            "atoi calloc realloc puts fflush gettimeofday");
}

static Token token_at(const Reader *reader, int at) {
  return at >= 0 && at < reader->count ? reader->words[at].token : (Token){.start = ""};
}

static bool is(const Reader *reader, int at, const char *words) {
  return token_among(token_at(reader, at), words);
}

static bool is_name(const Reader *reader, int at) {
  return token_at(reader, at).kind == TOKEN_NAME;
}

/* While a bracket is open, its `partner` is the open bracket around it. */
static Status match_brackets(const Reader *reader) {
  int open = NONE, depth = 0, expression = 0;
  for (int at = 0; at < reader->count; at++) {
    Word *word = &reader->words[at];
    word->partner = at;
    if (token_is_for_host(word->token))
      suspect(reader->outline, word->token.kind == TOKEN_NAME ? HOST_LIKELY : HOST_CERTAIN);
    expression = token_among(word->token, "; , }") ? 0 : expression + !word->call;
    if (expression > OUTLINE_MAX_EXPRESSION)
      return fail(ERR_USAGE, "the source has an expression of more than %d tokens",
                  OUTLINE_MAX_EXPRESSION);
    if (token_opens(word->token)) {
      if (depth++ == OUTLINE_MAX_NESTING)
        return fail(ERR_USAGE, "the source nests brackets more than %d deep", OUTLINE_MAX_NESTING);
      word->partner = open;
      open = at;
    } else if (token_closes(word->token) && depth) {
      Word *opening = &reader->words[open];
      open = opening->partner;
      opening->partner = at;
      depth--;
    }
  }
  for (int outer; open != NONE; open = outer) {
    outer = reader->words[open].partner;
    reader->words[open].partner = reader->count;
  }
  return OK;
}

/* The ">" that closes the "<" at `at`, or `at` itself if it seems to be a comparison. */
static int skip_angles(const Reader *reader, int at, int end) {
  int depth = 0, steps = 0;
  for (int i = at; i < end && steps++ < LONGEST_ANGLES; i = reader->words[i].partner + 1) {
    if (is(reader, i, "; {")) break;
    depth += is(reader, i, "<") - is(reader, i, ">");
    if (!depth) return i;
  }
  return at;
}

/* What the tokens of a declaration have shown so far. */
typedef struct Head {
  Declaration found;
  int first, name; /* `name` is the token before the last "<" or "(" */
  int function_name, params, class_key, class_body;
  bool in_value;  /* after "=" */
  bool in_suffix; /* after ":" or "->": bases, initialisers or a result */
  bool says_host, says_device;
} Head;

static bool is_declared_name(const Reader *reader, const Head *head, int at) {
  if (!is_name(reader, at) || head->in_value || head->in_suffix ||
      is(reader, at, CLASS_KEYS " final " TYPE_WORDS " " ATTRIBUTES))
    return false;
  if (is(reader, at + 1, "<")) return is(reader, at - 1, CLASS_KEYS);
  if (is(reader, at + 1, "(")) return !is(reader, at + 2, "* &");
  return is(reader, at + 1, "; , = [ { : final __attribute__ __align__");
}

static Status read_parentheses(Reader *reader, Head *head, int at) {
  int close = reader->words[at].partner;
  if (head->in_value || head->in_suffix || is(reader, at - 1, ATTRIBUTES)) return OK;
  if (is(reader, at + 1, "* &"))
    return is_name(reader, at + 2) ? add_name(reader->outline, token_at(reader, at + 2)) : OK;
  TokenKind inside = token_at(reader, at + 1).kind;
  bool follows_name = head->found.is_operator || is_name(reader, at - 1) || is(reader, at - 1, ">");
  if (!follows_name || inside == TOKEN_NUMBER || inside == TOKEN_STRING) return OK;
  if (close < reader->count)
    head->found.params = (WordRange){reader->words + at + 1, reader->words + close};
  head->function_name = head->name;
  head->params = at;
  return OK;
}

static Status add_names_within(Reader *reader, int open, const char *followers) {
  for (int i = open + 1; i < reader->words[open].partner; i++)
    if (is_name(reader, i) && is(reader, i + 1, followers))
      TRY(add_name(reader->outline, token_at(reader, i)));
  return OK;
}

static Status read_braces(Reader *reader, Head *head, int at) {
  bool after_name = is_name(reader, at - 1) || is(reader, at - 1, ">");
  if (head->in_value) return OK;
  if (head->class_key != NONE && !is(reader, at - 1, ") const noexcept")) {
    head->params = NONE;
    head->in_suffix = false;
    if (is(reader, head->class_key, "enum")) return add_names_within(reader, at, ", = }");
    head->class_body = at;
  } else if (head->params != NONE) {
    /* In `A() : x{1} {}`, the first braces are an initialiser. */
    head->found.has_body = !after_name || !is(reader, reader->words[at].partner + 1, ", {");
  }
  return OK;
}

static int skip_operator(const Reader *reader, int at, int end) {
  if (is(reader, at + 1, "(")) return reader->words[at + 1].partner;
  while (at + 1 < end && !is(reader, at + 1, "( ; {")) at++;
  return at;
}

/* Reads the token at `*at`, and leaves `*at` on the last token that goes with it. */
static Status read_head(Reader *reader, Head *head, int *at, int end) {
  int i = *at;
  *at = reader->words[i].partner;
  if (is(reader, i, "(")) return read_parentheses(reader, head, i);
  if (is(reader, i, "{")) return read_braces(reader, head, i);
  if (is(reader, i, "= ,") && head->params == NONE) head->in_value = is(reader, i, "=");
  if (head->in_value) return OK;
  if (is(reader, i, "<")) *at = skip_angles(reader, i, end);
  if (*at > i && is(reader, i - 1, "template"))
    head->found.template_params = (WordRange){reader->words + i + 1, reader->words + *at};
  if (is(reader, i, ": ->")) head->in_suffix = true;
  if (is(reader, i, "template")) head->found.is_template = true;
  if (is(reader, i, "__global__")) head->found.is_kernel = true;
  head->says_host |= is(reader, i, "__host__");
  head->says_device |= is(reader, i, "__device__");
  if (is(reader, i, CLASS_KEYS) && head->class_key == NONE && head->params == NONE)
    head->class_key = i;
  if (is_name(reader, i)) head->name = i;
  if (is(reader, i, "operator")) {
    head->found.is_operator = true;
    *at = skip_operator(reader, i, end);
  }
  return is_declared_name(reader, head, i) ? add_name(reader->outline, token_at(reader, i)) : OK;
}

/* True for what looks like a call of an unknown macro: `NAME(...)` followed by the end of the line,
   by another call of NAME or, outside a class, by ";". */
static bool is_macro_call(const Reader *reader, int at, int end, bool is_member) {
  if (!is_name(reader, at) || !is(reader, at + 1, "(") || is(reader, at, ATTRIBUTES)) return false;
  int next = reader->words[at + 1].partner + 1;
  if (is(reader, next, ";")) return !is_member;
  if (tokens_equal(token_at(reader, at), token_at(reader, next))) return true;
  return next >= end || (is_name(reader, next) && token_at(reader, next).starts_line);
}

static Status classify(Reader *reader, Head *head) {
  Outline *outline = reader->outline;
  bool is_alias = is(reader, head->first, "typedef using namespace");
  if (is_alias && is(reader, head->first + 1, "namespace")) {
    head->found.kind = DECLARES_USING_NAMESPACE;
  } else if (is(reader, head->first, "using") && !is(reader, head->first + 2, "=")) {
    head->found.kind = DECLARES_USING;
  } else if (!is_alias && head->params != NONE) {
    Token name = token_at(reader, head->function_name);
    head->found.kind = DECLARES_FUNCTION;
    outline->name_count = head->found.first_name;
    if (token_is(name, "main") && !head->found.is_member && !head->found.is_kernel)
      suspect(outline, HOST_CERTAIN);
    if (head->says_host && !head->says_device) suspect(outline, HOST_LIKELY);
    return add_name(outline, name);
  } else if (is_alias || head->class_key != NONE || head->found.is_template) {
    head->found.kind = DECLARES_TYPE;
  }
  return OK;
}

static Status read_scope(Reader *reader, int at, int end, const char *scope, bool is_member);

static Status read_declaration(Reader *reader, int *at, int end, const char *scope,
                               bool is_member) {
  Head head = {.first = *at, .name = NONE, .params = NONE, .class_key = NONE, .class_body = NONE};
  head.found = (Declaration){
      .scope = scope, .is_member = is_member, .first_name = reader->outline->name_count};
  if (is_macro_call(reader, *at, end, is_member)) {
    head.found.kind = DECLARES_BY_MACRO;
    TRY(add_names_within(reader, *at + 1, ", )"));
    *at = reader->words[*at + 1].partner + 1;
  } else {
    for (; *at < end && !head.found.has_body && !is(reader, *at, ";"); ++*at)
      TRY(read_head(reader, &head, at, end));
    TRY(classify(reader, &head));
  }
  if (*at < end && is(reader, *at, ";")) ++*at;
  if (*at > end) *at = end;
  TRY(add_declaration(reader, head.found, head.first, *at));
  if (head.class_body == NONE) return OK;
  return read_scope(reader, head.class_body + 1, reader->words[head.class_body].partner, scope,
                    true);
}

/* The brace, if a namespace or an `extern "C"` block starts at `at`. */
static int scope_brace(const Reader *reader, int at) {
  if (is(reader, at, "extern"))
    return token_at(reader, at + 1).kind == TOKEN_STRING && is(reader, at + 2, "{") ? at + 2 : NONE;
  at += is(reader, at, "inline");
  if (!is(reader, at++, "namespace")) return NONE;
  while (is_name(reader, at) || is(reader, at, "::")) at++;
  return is(reader, at, "{") ? at : NONE;
}

static Status read_namespace(Reader *reader, int at, int brace, const char *scope) {
  for (; at < brace; at++) {
    Token name = token_at(reader, at);
    bool too_long = strlen(scope) + name.length + sizeof "::" > PATH_MAX;
    if (!is_name(reader, at) || is(reader, at, "inline namespace extern") || too_long) continue;
    scope = arena_format(reader->arena, "%s%.*s::", scope, (int)name.length, name.start);
    if (!scope) return ERR_HOST_MEMORY;
    Declaration found = {DECLARES_NAMESPACE, .scope = "",
                         .first_name = reader->outline->name_count};
    TRY(add_name(reader->outline, name));
    TRY(add_declaration(reader, found, at, at + 1));
  }
  return read_scope(reader, brace + 1, reader->words[brace].partner, scope, false);
}

static Status read_scope(Reader *reader, int at, int end, const char *scope, bool is_member) {
  if (reader->depth == DEEPEST) return OK;
  reader->depth++;
  while (at < end) {
    int brace = scope_brace(reader, at);
    if (brace != NONE) {
      TRY(read_namespace(reader, at, brace, scope));
      at = reader->words[brace].partner + 1;
    } else if (is(reader, at, "; : public private protected") ||
               token_closes(token_at(reader, at))) {
      at++;
    } else if (is(reader, at, "_Pragma") && is(reader, at + 1, "(")) {
      at = reader->words[at + 1].partner + 1;
    } else {
      TRY(read_declaration(reader, &at, end, scope, is_member));
    }
  }
  reader->depth--;
  return OK;
}

Status outline_index_names(Outline *outline) {
  names_free(&outline->declared);
  for (size_t i = 0; i < outline->count; i++) {
    const Declaration *at = &outline->declarations[i];
    if (at->is_member || at->inactive || at->kind == DECLARES_USING ||
        at->kind == DECLARES_USING_NAMESPACE || at->kind == DECLARES_BY_MACRO)
      continue;
    for (size_t n = 0; n < at->name_count; n++)
      TRY(token_add(&outline->declared, outline->names[at->first_name + n]));
  }
  return OK;
}

Status outline_read(const Source *source, const char *predefined, Arena *arena, Outline *outline) {
  TRY(preprocess(source, predefined, arena, &outline->code));
  Reader reader = {outline, arena, outline->code.words.items, (int)outline->code.words.count, 0};
  if (outline->code.includes_host_header) suspect(outline, HOST_LIKELY);
  TRY(match_brackets(&reader));
  TRY(read_scope(&reader, 0, reader.count, "", false));
  return outline_index_names(outline);
}

void outline_free(Outline *outline) {
  code_free(&outline->code);
  mem_free(outline->declarations);
  mem_free(outline->names);
  names_free(&outline->declared);
}

/* Parameters under a false condition are left out, unless the whole function is under it. */
static Token take_token(WordRange *words) {
  while (words->start < words->end && words->start->inactive && !words->end->inactive)
    words->start++;
  return words->start < words->end ? words->start++->token : (Token){.start = ""};
}

static Token next_token(WordRange words) { return take_token(&words); }

bool next_parameter(WordRange *params, Token *name) {
  Token token = take_token(params), previous = {.start = ""};
  if (token.kind == TOKEN_END || (token_is(token, "void") && params->start == params->end))
    return false;
  bool has_type = false, settled = false;
  *name = previous;
  for (int depth = 0, angles = 0; token.kind != TOKEN_END;
       previous = token, token = take_token(params)) {
    if (token_is(token, ",") && !depth && angles <= 0) break;
    bool pointer = token_is(token, "(") && token_among(next_token(*params), "* &");
    if (token_among(token, "= [ )") && !angles) settled = true;
    if (!settled) angles += token_is(token, "<") - token_is(token, ">");
    depth += token_opens(token) - token_closes(token);
    if (settled || angles) continue;
    if (token_is(token, "(") && !pointer) { /* a macro's arguments */
      *name = (Token){.start = ""};
      settled = true;
    }
    if (token.kind != TOKEN_NAME ||
        token_among(token, "const volatile __restrict__ __restrict register __grid_constant__ "
                           "typename " CLASS_KEYS))
      continue;
    if (has_type && !token_is(previous, "::") && !token_among(token, "int long short char double"))
      *name = token;
    has_type = true;
  }
  return true;
}

int count_parameters(WordRange params) {
  int count = 0;
  for (Token name; next_parameter(&params, &name);) count++;
  return count;
}
