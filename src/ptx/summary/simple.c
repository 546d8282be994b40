/* Recognises the kernels that have a SimpleGuard. */
#include "ptx/summary/reader.h"

/* A linear sum, as its coefficients of threadIdx.x, blockIdx.x, blockDim.x, blockIdx.x * blockDim.x
   and 1. */
enum { THREAD, BLOCK, SIZE, BLOCK_START, ONE, FACTORS };
typedef struct Sum {
  int64_t of[FACTORS];
} Sum;

static bool is_only(const Sum *sum, int factor) {
  for (int i = 0; i < FACTORS; i++)
    if (i != factor && sum->of[i]) return false;
  return true;
}

static bool multiply(const Sum *a, const Sum *b, Sum *out) {
  if (is_only(a, BLOCK) && is_only(b, SIZE)) {
    out->of[BLOCK_START] = a->of[BLOCK] * b->of[SIZE];
    return true;
  }
  for (int i = 0; i < FACTORS && is_only(b, ONE); i++) out->of[i] = a->of[i] * b->of[ONE];
  return is_only(b, ONE);
}

static bool read_sum(Terms *terms, TermId id, Sum *out) {
  const Term *term = &terms->items[id];
  Sum a, b;
  *out = (Sum){{0}};
  if (term->bends || term->bits < 32 || !terms_spend(terms, 1)) return false;
  if (term->op == TERM_CONSTANT) {
    out->of[ONE] = term->value;
  } else if (term->op == TERM_BUILTIN && term->value % 3 == 0 && term->value < GRID_SIZE) {
    out->of[term->value / 3] = 1;
  } else if (term->op == TERM_CONVERT) {
    return read_sum(terms, term->a, out);
  } else {
    bool adds = term->op == TERM_ADD;
    if ((!adds && term->op != TERM_MUL) || !read_sum(terms, term->a, &a) ||
        !read_sum(terms, term->b, &b))
      return false;
    for (int i = 0; adds && i < FACTORS; i++) out->of[i] = a.of[i] + b.of[i];
    if (!adds && !multiply(&a, &b, out) && !multiply(&b, &a, out)) return false;
  }
  for (int i = 0; i < FACTORS; i++)
    if (out->of[i] < 0 || out->of[i] > 1 << 24) return false;
  return true;
}

/* True if the term is `slope * i + extra`, where `i` is the global index along x and neither number
   is negative. */
static bool read_line(Terms *terms, TermId id, int32_t *slope, int32_t *extra) {
  Sum sum;
  if (!read_sum(terms, id, &sum)) return false;
  *slope = (int32_t)sum.of[THREAD];
  *extra = (int32_t)sum.of[ONE];
  return sum.of[THREAD] == sum.of[BLOCK_START] && !sum.of[BLOCK] && !sum.of[SIZE];
}

void find_simple_guard(Terms *terms, Summary *summary) {
  const Term *guard = &terms->items[summary->acts], *test = &terms->items[guard->a];
  const Term *limit = &terms->items[test->b];
  SimpleGuard *simple = &summary->simple;
  int32_t slope, extra, steepest = 1;
  if (limit->op == TERM_CONVERT && limit->bits == 64) limit = &terms->items[limit->a];
  if (guard->b != TERM_TRUE || guard->c != TERM_FALSE || test->op != TERM_LESS ||
      limit->op != TERM_PARAMETER || limit->bits < 32 || summary->touches != summary->acts ||
      summary->strides || summary->hides_indices || !read_line(terms, test->a, &slope, &extra) ||
      slope != 1 || extra)
    return;
  for (uint32_t i = 0; i < summary->access_count; i++) {
    const ArrayAccess *access = &summary->accesses[i];
    if (!read_line(terms, access->offset, &slope, &extra)) return;
    extra += (int32_t)access->size;
    if (slope > simple->reach[access->word].slope) simple->reach[access->word].slope = slope;
    if (extra > simple->reach[access->word].extra) simple->reach[access->word].extra = extra;
    if (slope > steepest) steepest = slope;
    simple->words |= 1ULL << access->word;
  }
  simple->most = (1 << 30) / steepest;
  simple->offset = (uint32_t)limit->value;
  simple->size = limit->bits / 8;
}
