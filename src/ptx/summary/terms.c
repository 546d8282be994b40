#include "ptx/summary/terms.h"

#include <stdlib.h>
#include <string.h>

/* The limit on a term's depth, which bounds every recursion over its operands. */
enum { MOST_DEPTH = 400 };

typedef enum MemoKind { MEMO_EMPTY, MEMO_SELECT, MEMO_KNOWN, MEMO_SUBSTITUTED, MEMO_TERM } MemoKind;

typedef struct Key {
  int64_t value;
  TermId a, b, c;
  uint32_t kind;
} Key;

typedef struct Memo {
  Key key;
  TermId result;
} Memo;

static Memo *find_memo(const Terms *terms, Key key) {
  uint64_t hash = (uint64_t)key.value;
  const uint32_t parts[] = {key.a, key.b, key.c, key.kind};
  for (size_t i = 0; i < COUNT_OF(parts); i++) hash = (hash ^ parts[i]) * 0x9E3779B97F4A7C15u;
  for (hash >>= 32;; hash++) {
    Memo *memo = &terms->memos[hash & (terms->memo_capacity - 1)];
    if (memo->key.kind == MEMO_EMPTY || !memcmp(&memo->key, &key, sizeof key)) return memo;
  }
}

/* Looks up a memoized result. After a failure it always finds TERM_FALSE, which ends every
   recursion. */
static bool recall(Terms *terms, Key key, TermId *result) {
  const Memo *memo = terms_spend(terms, 1) ? find_memo(terms, key) : NULL;
  *result = memo ? memo->result : TERM_FALSE;
  return !memo || memo->key.kind != MEMO_EMPTY;
}

static void grow_memos(Terms *terms) {
  Memo *old = terms->memos;
  size_t count = terms->memo_capacity, capacity = count ? 2 * count : 256;
  Memo *memos = mem_zalloc(capacity, sizeof *memos);
  if (!memos) {
    terms->status = ERR_HOST_MEMORY;
    return;
  }
  terms->memos = memos;
  terms->memo_capacity = capacity;
  for (size_t i = 0; i < count; i++)
    if (old[i].key.kind != MEMO_EMPTY) *find_memo(terms, old[i].key) = old[i];
  mem_free(old);
}

static TermId remember(Terms *terms, Key key, TermId result) {
  if (terms->status == OK && 2 * ++terms->memo_count > terms->memo_capacity) grow_memos(terms);
  if (terms->status == OK) *find_memo(terms, key) = (Memo){key, result};
  return result;
}

void terms_open(Terms *terms, int64_t budget) {
  *terms = (Terms){.budget = budget};
  grow_memos(terms);
  if (terms->status == OK)
    terms->status = mem_reserve(&terms->items, &terms->capacity, 2, sizeof(Term));
  if (terms->status != OK) return;
  terms->items[terms->count++] = (Term){.bits = 1};
  terms->items[terms->count++] = (Term){.bits = 1, .value = 1};
}

void terms_close(Terms *terms) {
  mem_free(terms->items);
  mem_free(terms->memos);
}

bool terms_spend(Terms *terms, int64_t steps) {
  if (terms->status == OK && (terms->budget -= steps) < 0) terms->status = ERR_USAGE;
  return terms->status == OK;
}

static bool varies(const Term *term) { return term->uses & (USES_INDEX | USES_LOOP); }

/* Fills in what follows from the term's operands: `depth`, `uses`, `bends`, `is_hash`, `zeros`. */
static void describe(Term *term, const Term *a, const Term *b, const Term *c) {
  bool sums = term->op == TERM_ADD || term->op == TERM_SUB;
  bool scales = term->op == TERM_MUL && !(varies(a) && varies(b));
  bool keeps = term->op == TERM_CONVERT && term->bits >= 32;
  int depth = a->depth > b->depth ? a->depth : b->depth;
  term->depth = (uint16_t)(1 + (depth > c->depth ? depth : c->depth));
  term->uses |= a->uses | b->uses | c->uses;
  bool is_leaf = term->op < TERM_CONVERT && term->op != TERM_UNKNOWN;
  term->bends = is_leaf                   ? 0
                : sums || scales || keeps ? a->bends | b->bends
                                          : term->uses & (USES_INDEX | USES_LOOP);
  /* A 32-bit product with a constant of over a million is taken for a hash, not an index. */
  bool scatters = term->op == TERM_MUL && b->op == TERM_CONSTANT && term->bits == 32 &&
                  llabs(b->value) > 1 << 20;
  term->is_hash = scatters || ((sums || scales) && (a->is_hash || b->is_hash));
  int zeros = term->op == TERM_CONSTANT ? __builtin_ctzll((uint64_t)term->value | 1ULL << 63)
              : term->op == TERM_MUL    ? a->zeros + b->zeros
              : sums                    ? (a->zeros < b->zeros ? a->zeros : b->zeros)
              : keeps                   ? a->zeros
                                        : 0;
  term->zeros = (uint8_t)(zeros < 31 ? zeros : 31);
}

TermId term_add(Terms *terms, Term term) {
  uint32_t form = term.op | term.bits << 8 | (uint32_t)term.is_signed << 16;
  Key key = {term.value, term.a, term.b, term.c, MEMO_TERM + form};
  TermId id;
  if (recall(terms, key, &id)) return id;
  describe(&term, &terms->items[term.a], &terms->items[term.b], &terms->items[term.c]);
  terms->status = term.depth > MOST_DEPTH
                      ? ERR_USAGE
                      : mem_reserve(&terms->items, &terms->capacity, terms->count + 1, sizeof term);
  if (terms->status != OK) return TERM_FALSE;
  terms->items[terms->count] = term;
  return remember(terms, key, (TermId)terms->count++);
}

TermId term_constant(Terms *terms, int bits, int64_t value) {
  if (bits == 1) return value ? TERM_TRUE : TERM_FALSE;
  value = (int64_t)((uint64_t)value << (64 - bits)) >> (64 - bits);
  return term_add(terms, (Term){.op = TERM_CONSTANT, .bits = (uint8_t)bits, .value = value});
}

static TermId branch(Terms *terms, TermId test, TermId yes, TermId no) {
  if (yes == no) return yes;
  return term_add(
      terms,
      (Term){.op = TERM_SELECT, .bits = terms->items[yes].bits, .a = test, .b = yes, .c = no});
}

TermId term_unknown(Terms *terms, int bits, uint32_t uses) {
  int64_t identity = bits == 1 ? ++terms->serial : uses;
  TermId id = term_add(
      terms, (Term){.op = TERM_UNKNOWN, .bits = (uint8_t)bits, .value = identity, .uses = uses});
  return bits == 1 ? branch(terms, id, TERM_TRUE, TERM_FALSE) : id;
}

uint32_t term_consume(Terms *terms, TermId id) {
  const Term *term = &terms->items[id];
  if (term->op != TERM_UNKNOWN) terms->axis_sets |= 1 << ((term->uses | term->uses >> 3) & 7);
  return term->uses;
}

/* A long chain of arithmetic counts as unknown too, which leaves depth for the conditions. */
static bool is_opaque(const Term *term) {
  return term->op == TERM_UNKNOWN || term->depth > MOST_DEPTH / 2;
}

/* Adds a term, unless its operands make it unknown or a constant. */
static TermId folded(Terms *terms, Term term) {
  const Term *a = &terms->items[term.a], *b = &terms->items[term.b];
  if (is_opaque(a) || is_opaque(b))
    return term_unknown(terms, term.bits,
                        term_consume(terms, term.a) | term_consume(terms, term.b));
  if (a->op == TERM_CONSTANT && b->op == TERM_CONSTANT) {
    Range range = range_apply(&term, range_of(a->value), range_of(b->value), true);
    if (range_is_point(range)) return term_constant(terms, term.bits, range.low);
  }
  TermId id = term_add(terms, term);
  return term.bits == 1 ? branch(terms, id, TERM_TRUE, TERM_FALSE) : id;
}

/* The compiler writes `a | b` for a sum in which no bit is carried. */
static bool fits_in_zeros(const Terms *terms, const Term *small, const Term *large) {
  if (small->op == TERM_CONVERT) small = &terms->items[small->a];
  if (small->op == TERM_BUILTIN && small->value < BLOCK_INDEX) return large->zeros >= 10;
  return small->op == TERM_CONSTANT && (uint64_t)small->value >> large->zeros == 0;
}

/* A division by a constant such as 7 compiles to `mulhi(x, c) + x`, with a negative c. Interval
   arithmetic on that sum is imprecise, so this rewrites it as one 64-bit product. */
static TermId joined_product(Terms *terms, TermId high, TermId x) {
  Term product = terms->items[high], factor = terms->items[product.b];
  if (product.op != TERM_MUL_HIGH || product.bits != 32 || !product.is_signed || product.a != x ||
      factor.op != TERM_CONSTANT || factor.value >= 0)
    return NO_TERM;
  TermId wide = term_binary(terms, TERM_MUL, true, term_convert(terms, 64, true, x),
                            term_constant(terms, 64, factor.value + (1LL << 32)));
  return term_convert(terms, 32, true,
                      term_binary(terms, TERM_SHR, true, wide, term_constant(terms, 32, 32)));
}

TermId term_binary(Terms *terms, TermOp op, bool is_signed, TermId a, TermId b) {
  Term x = terms->items[a], y = terms->items[b];
  bool commutes = op == TERM_ADD || op == TERM_MUL || (op >= TERM_AND && op <= TERM_XOR);
  if (commutes && y.op != TERM_CONSTANT && (x.op == TERM_CONSTANT || a > b))
    return term_binary(terms, op, is_signed, b, a);
  if (op == TERM_OR && (fits_in_zeros(terms, &x, &y) || fits_in_zeros(terms, &y, &x)))
    return term_binary(terms, TERM_ADD, true, a, b);
  TermId joined = op == TERM_ADD ? joined_product(terms, b, a) : NO_TERM;
  if (joined != NO_TERM) return joined;
  if (y.op == TERM_CONSTANT) {
    if (op == TERM_SHL && y.value >= 0 && y.value < x.bits - 1)
      return term_binary(terms, TERM_MUL, true, a, term_constant(terms, x.bits, 1LL << y.value));
    if (op == TERM_AND && x.bits == 64 && y.value == UINT32_MAX)
      return term_convert(terms, 64, false, term_convert(terms, 32, true, a));
    if (op == TERM_XOR && y.value == -1) return term_binary(terms, TERM_SUB, true, b, a);
    if (op == TERM_MUL && y.value == 0) return b;
    if (op == TERM_MUL ? y.value == 1 : (op == TERM_ADD || op == TERM_SUB) && !y.value) return a;
  }
  is_signed |= commutes || op == TERM_SUB || op == TERM_SHL;
  return folded(terms, (Term){.op = op, .bits = x.bits, .is_signed = is_signed, .a = a, .b = b});
}

TermId term_convert(Terms *terms, int bits, bool is_signed, TermId a) {
  int from = terms->items[a].bits;
  if (from == bits) return a;
  if (terms->items[a].op == TERM_CONVERT && terms->items[a].value == bits && bits < from)
    return terms->items[a].a;
  if (from == 1 || bits == 1) return term_unknown(terms, bits, terms->items[a].uses);
  return folded(terms, (Term){.op = TERM_CONVERT,
                              .bits = (uint8_t)bits,
                              .is_signed = is_signed || bits < from,
                              .value = from,
                              .a = a});
}

TermId term_compare(Terms *terms, TermOp op, bool is_signed, TermId a, TermId b, int line) {
  term_consume(terms, a);
  term_consume(terms, b);
  return folded(terms, (Term){.op = op,
                              .bits = 1,
                              .is_signed = is_signed || op == TERM_EQUAL,
                              .value = terms->items[a].bits,
                              .a = a,
                              .b = b,
                              .line = line});
}

/* The condition, given whether `test` holds. No test in the condition has a higher id than
   `test`. */
static TermId decided(const Terms *terms, TermId condition, TermId test, bool holds) {
  const Term *term = &terms->items[condition];
  return condition <= TERM_TRUE || term->a != test ? condition : holds ? term->b : term->c;
}

static TermId select_condition(Terms *terms, TermId condition, TermId a, TermId b) {
  if (condition <= TERM_TRUE || a == b) return condition == TERM_FALSE ? b : a;
  if (a == TERM_TRUE && b == TERM_FALSE) return condition;
  Key key = {0, condition, a, b, MEMO_SELECT};
  TermId test = terms->items[condition].a, result, sides[2];
  if (recall(terms, key, &result)) return result;
  if (terms->items[a].a > test) test = terms->items[a].a;
  if (terms->items[b].a > test) test = terms->items[b].a;
  for (int holds = 0; holds < 2; holds++)
    sides[holds] = select_condition(terms, decided(terms, condition, test, holds),
                                    decided(terms, a, test, holds), decided(terms, b, test, holds));
  return remember(terms, key, branch(terms, test, sides[1], sides[0]));
}

TermId term_select(Terms *terms, TermId condition, TermId a, TermId b) {
  if (terms->status != OK) return TERM_FALSE;
  const Term *x = &terms->items[a], *y = &terms->items[b];
  if (x->bits == 1 || condition <= TERM_TRUE || a == b)
    return select_condition(terms, condition, a, b);
  if ((is_opaque(x) && is_opaque(y)) || x->depth + y->depth > MOST_DEPTH / 2)
    return term_unknown(terms, x->bits, terms->items[condition].uses | x->uses | y->uses);
  return branch(terms, condition, a, b);
}

TermId term_known(Terms *terms, TermId condition, bool surely) {
  Key key = {surely, condition, 0, 0, MEMO_KNOWN};
  TermId result = condition;
  if (condition <= TERM_TRUE || recall(terms, key, &result)) return result;
  Term term = terms->items[condition];
  TermId yes = term_known(terms, term.b, surely), no = term_known(terms, term.c, surely);
  result = terms->items[term.a].op != TERM_UNKNOWN ? branch(terms, term.a, yes, no)
           : surely                                ? term_and(terms, yes, no)
                                                   : term_or(terms, yes, no);
  return remember(terms, key, result);
}

TermId term_without(Terms *terms, TermId sum, TermId part) {
  if (sum < part || !terms_spend(terms, 1)) return NO_TERM;
  Term term = terms->items[sum];
  if (term.bits == 1) return NO_TERM;
  if (sum == part) return term_constant(terms, term.bits, 0);
  if (term.op == TERM_SELECT) {
    TermId yes = term_without(terms, term.b, part), no = term_without(terms, term.c, part);
    return yes == NO_TERM || no == NO_TERM ? NO_TERM : term_select(terms, term.a, yes, no);
  }
  if (term.op != TERM_ADD && term.op != TERM_SUB) return NO_TERM;
  TermId rest = term_without(terms, term.a, part);
  if (rest != NO_TERM) return term_binary(terms, term.op, true, rest, term.b);
  rest = term.op == TERM_ADD ? term_without(terms, term.b, part) : NO_TERM;
  return rest == NO_TERM ? NO_TERM : term_binary(terms, TERM_ADD, true, term.a, rest);
}

/* A bare test inside a decision diagram is returned as a complete condition. */
TermId term_substitute(Terms *terms, Substitution *substitution, TermId id) {
  Term term = terms->items[id];
  bool is_test = term.bits == 1 && id > TERM_TRUE && term.op != TERM_SELECT;
  if (id - substitution->first < substitution->count)
    return substitution->replacements[id - substitution->first];
  if (id < substitution->first || term.op < TERM_ITERATION)
    return is_test ? branch(terms, id, TERM_TRUE, TERM_FALSE) : id;
  if (!substitution->serial) substitution->serial = (uint32_t)++terms->serial;
  Key key = {substitution->serial, id, 0, 0, MEMO_SUBSTITUTED};
  TermId result;
  if (recall(terms, key, &result)) return result;
  term.a = term_substitute(terms, substitution, term.a);
  term.b = term_substitute(terms, substitution, term.b);
  term.c = term_substitute(terms, substitution, term.c);
  if (term.op == TERM_SELECT)
    result = term_select(terms, term.a, term.b, term.c);
  else if (is_test)
    result = term_compare(terms, term.op, term.is_signed, term.a, term.b, term.line);
  else if (term.op == TERM_CONVERT)
    result = term_convert(terms, term.bits, term.is_signed, term.a);
  else if (term.op == TERM_ITERATION)
    result = term_add(terms, term);
  else
    result = term_binary(terms, term.op, term.is_signed, term.a, term.b);
  return remember(terms, key, result);
}
