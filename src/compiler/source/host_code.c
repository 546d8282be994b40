/* Tells host code from device code, one declaration at a time. */
#include "compiler/source/strip_host.h"

/* What the keywords in a declaration reveal about it. */
enum {
  SAYS_KERNEL = 1,
  SAYS_DEVICE = 2,
  SAYS_CONST = 4,
  SAYS_ANY_SIDE = 8, /* device code can use it even without __device__ */
  SAYS_VIRTUAL = 16,
  SAYS_HOST = 32,
  SAYS_TEXTURE = 64
};

/* What is known of all the functions and namespaces of one name. */
typedef struct Facts {
  uint64_t device_prototypes; /* bit n: a device function with n parameters is defined elsewhere */
  bool is_namespace, is_device_function, is_host_virtual, is_dropped, is_spared;
  bool is_only_typed; /* sizeof or decltype names it, which device code may do to a host function */
} Facts;

typedef struct Judge {
  const Source *source;
  const Outline *outline;
  Names names;
  Facts *facts; /* by the numbers of `names`; the last is for every other name */
} Judge;

static Facts *facts_named(const Judge *judge, Token name) {
  int number = token_number(&judge->names, name);
  return &judge->facts[number < 0 ? judge->outline->count : (size_t)number];
}

static Facts *facts_of(const Judge *judge, const Declaration *declaration) {
  return facts_named(judge, judge->outline->names[declaration->first_name]);
}

static Token token_in(WordRange words, const Word *word, int offset) {
  bool inside = offset < 0 ? word - words.start >= -offset : words.end - word > offset;
  return inside ? word[offset].token : (Token){.start = ""};
}

static unsigned word_says(WordRange words, const Word *word) {
  Token token = word->token;
  if (token_is(token, "__global__")) return SAYS_KERNEL;
  if (word->uncertain || token_among(token, "__device__ __constant__ __managed__ __shared__"))
    return SAYS_DEVICE;
  if (token_is(token, "__host__")) return SAYS_HOST;
  if (token_is(token, "const")) return SAYS_CONST;
  if (token_is(token, "virtual")) return SAYS_VIRTUAL | SAYS_ANY_SIDE;
  if (token_is(token, "override")) return SAYS_VIRTUAL;
  if (token_among(token, "constexpr consteval") ||
      (token_among(token, "default delete") && token_is(token_in(words, word, -1), "=")))
    return SAYS_ANY_SIDE;
  bool is_texture =
      token_among(token, "texture surface") && token_is(token_in(words, word, 1), "<");
  return is_texture ? SAYS_TEXTURE : 0;
}

/* A __shared__ or __device__ variable may have an empty constructor, `A() {}`, without
   __device__. */
static bool is_empty_method(const Declaration *declaration) {
  WordRange params = declaration->params;
  return declaration->is_member && declaration->has_body && params.start &&
         params.start == params.end && declaration->words.end - params.end <= 4;
}

/* Keywords inside brackets are ignored, except __global__: a missing brace may have put a kernel
   inside host code, and blanking that code would hide the mistake. */
static unsigned declaration_says(const Declaration *declaration) {
  unsigned says = is_empty_method(declaration) ? SAYS_ANY_SIDE : 0;
  int depth = 0;
  for (const Word *word = declaration->words.start; word < declaration->words.end; word++) {
    says |= word_says(declaration->words, word) & (depth > 0 ? SAYS_KERNEL : ~0U);
    depth += token_opens(word->token) - token_closes(word->token);
  }
  return says;
}

static bool is_host_type(WordRange words, const Word *word) {
  Token token = word->token, next = token_in(words, word, 1);
  bool in_std = token_is(token_in(words, word, -1), "::") &&
                token_is(token_in(words, word, -2), "std") &&
                !token_is(token_in(words, word, -4), "cuda");
  if (token_starts_with(token, "pthread_")) return true;
  if (token_among(token, "at torch c10 pybind11 cv boost")) return token_is(next, "::");
  if (token_among(token, "string ostream istream ofstream ifstream stringstream mt19937"))
    return in_std || next.kind == TOKEN_NAME || token_is(next, "&");
  if (token_among(token, "vector device_vector host_vector unordered_map unique_ptr shared_ptr"))
    return in_std || token_is(next, "<");
  return in_std &&
         token_among(token, "map set list deque queue unordered_set function chrono mutex thread");
}

/* True for a use of a host function or stream such as `rand` or `cout`, unless the source declares
   something of that name itself. */
static bool is_host_call(const Judge *judge, WordRange words, const Word *word) {
  Token token = word->token, next = token_in(words, word, 1);
  if (!token_is_for_host(token) || token_number(&judge->names, token) >= 0) return false;
  return token.kind != TOKEN_NAME || token_is(next, "(") ||
         (token_is(next, "<") && token_is(token_in(words, word, 2), "<"));
}

/* Whether the declaration uses a host-only type or function. A class's body is not searched,
   because its members are judged one by one. */
static bool needs_host(const Judge *judge, const Declaration *declaration) {
  WordRange words = declaration->words;
  bool is_function = declaration->kind == DECLARES_FUNCTION;
  for (const Word *word = words.start; word < words.end; word++) {
    if (declaration->kind == DECLARES_TYPE && token_is(word->token, "{")) return false;
    if (!word->inactive && !outline_declares(judge->outline, word->token) &&
        (is_host_type(words, word) || (is_function && is_host_call(judge, words, word))))
      return true;
  }
  return false;
}

static uint64_t arity_bit(const Declaration *function) {
  return 1ULL << count_parameters(function->params) % 64;
}

static Status gather_facts(Judge *judge, const Declaration *declaration) {
  if (declaration->kind != DECLARES_FUNCTION && declaration->kind != DECLARES_NAMESPACE) return OK;
  Token name = judge->outline->names[declaration->first_name];
  unsigned says = declaration_says(declaration);
  int number;
  TRY(names_add(&judge->names, name.start, name.length, &number));
  Facts *facts = &judge->facts[number];
  facts->is_namespace |= declaration->kind == DECLARES_NAMESPACE;
  if (says & (SAYS_DEVICE | SAYS_KERNEL)) {
    facts->is_device_function = true;
    if (!declaration->has_body) facts->device_prototypes |= arity_bit(declaration);
  } else if (says & SAYS_VIRTUAL && !declaration->is_operator) {
    facts->is_host_virtual |= needs_host(judge, declaration);
  }
  return OK;
}

/* In a whole program written for nvcc, device code can call only functions marked __device__ or
   constexpr. In a snippet, it may call any function. */
static Fate function_fate(const Judge *judge, const Declaration *function, unsigned says) {
  const Facts *facts = facts_of(judge, function);
  bool is_program = judge->outline->host_code == HOST_CERTAIN;
  /* Device code calls an operator, and a range's begin and end, without naming them. */
  bool is_unnamed =
      function->is_operator ||
      (says & SAYS_DEVICE && token_among(judge->outline->names[function->first_name], "begin end"));
  if (says & SAYS_DEVICE) return is_unnamed ? KEPT : UNDECIDED;
  if ((function->is_member || function->is_operator) && needs_host(judge, function)) return DROPPED;
  /* Drops every virtual of this name, or a class whose override is dropped would become
     abstract. */
  if (says & SAYS_VIRTUAL && facts->is_host_virtual) return DROPPED;
  if (says & SAYS_ANY_SIDE) return is_unnamed ? KEPT : UNDECIDED;
  if (says & SAYS_HOST) return DROPPED;
  if (facts->is_only_typed && !function->has_body) return UNDECIDED;
  if (function->is_member) return is_program ? DROPPED : UNDECIDED;
  if (function->has_body && facts->device_prototypes & arity_bit(function) &&
      !function->is_operator)
    return UNDECIDED;
  return is_program || facts->is_device_function || function->is_operator ? DROPPED : UNDECIDED;
}

static bool uses_known_namespace(const Judge *judge, WordRange words) {
  int at = token_is(token_in(words, words.start, 2), "::") ? 3 : 2;
  Token name = token_in(words, words.start, at);
  if (token_is(name, "std")) return token_is(token_in(words, words.start, at + 1), ";");
  return token_among(name, "cooperative_groups cg nvcuda cub cuda") ||
         facts_named(judge, name)->is_namespace;
}

static Fate fate_of(const Judge *judge, const Declaration *declaration) {
  unsigned says = declaration_says(declaration);
  if (says & SAYS_KERNEL) return KEPT;
  switch (declaration->kind) {
  case DECLARES_FUNCTION: return function_fate(judge, declaration, says);
  case DECLARES_USING_NAMESPACE:
    return uses_known_namespace(judge, declaration->words) ? KEPT : DROPPED;
  case DECLARES_NAMESPACE: return KEPT;
  default: break;
  }
  if (says & SAYS_DEVICE) return KEPT;
  /* A call of an unknown macro, such as TORCH_LIBRARY(...) from a header that was ignored. */
  if (declaration->kind == DECLARES_BY_MACRO && !judge->source->has_unread_header &&
      !token_is(declaration->words.start->token, "static_assert"))
    return DROPPED;
  /* A host type that device code names is kept, so that the compiler shows what is wrong. */
  if ((declaration->is_member || declaration->kind != DECLARES_TYPE) &&
      needs_host(judge, declaration))
    return DROPPED;
  bool host_variable = declaration->kind == DECLARES_VARIABLE && !says && !declaration->is_member;
  return host_variable && judge->outline->host_code == HOST_CERTAIN ? DROPPED : UNDECIDED;
}

static Status decide(Judge *judge, Fate fates[]) {
  const Declaration *all = judge->outline->declarations;
  for (size_t i = 0; i < judge->outline->count; i++) TRY(gather_facts(judge, &all[i]));
  const Words *words = &judge->outline->code.words;
  for (size_t i = 2; i < words->count; i++)
    if (token_among(words->items[i - 2].token, "sizeof decltype"))
      facts_named(judge, words->items[i].token)->is_only_typed = true;
  for (size_t i = 0; i < judge->outline->count; i++) {
    fates[i] = fate_of(judge, &all[i]);
    if (all[i].kind == DECLARES_FUNCTION) {
      Facts *facts = facts_of(judge, &all[i]);
      facts->is_dropped |= fates[i] == DROPPED;
      facts->is_spared |= fates[i] != DROPPED;
    } else if (all[i].kind == DECLARES_USING && all[i].is_member && all[i].name_count) {
      /* `using Base::print;` is dropped if all the methods of that name are. */
      const Facts *facts = facts_of(judge, &all[i]);
      if (facts->is_dropped && !facts->is_spared) fates[i] = DROPPED;
    }
  }
  return OK;
}

Status decide_fates(const Source *source, const Outline *outline, Fate fates[]) {
  Judge judge = {source, outline, .facts = mem_zalloc(outline->count + 1, sizeof(Facts))};
  Status status = judge.facts ? decide(&judge, fates) : ERR_HOST_MEMORY;
  names_free(&judge.names);
  mem_free(judge.facts);
  return status;
}
