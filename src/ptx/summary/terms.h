/* Builds terms, and simplifies them on the way. Equal terms get the same TermId.

   A condition is an ordered binary decision diagram: TERM_FALSE, TERM_TRUE, or a TERM_SELECT on one
   test, whose branches hold only tests with lower ids. So conditions that are the same function of
   their tests get the same TermId too. */
#ifndef CUDALUA_PTX_SUMMARY_TERMS_H
#define CUDALUA_PTX_SUMMARY_TERMS_H

#include "base/memory.h"
#include "ptx/summary/term.h"

#define NO_TERM UINT32_MAX

/* After a failure every function here still gives some term, so test `status` once, at the end. */
typedef struct Terms {
  Term *items;
  size_t count, capacity;
  struct Memo *memos; /* a hash table of terms, and of the results of operations on conditions */
  size_t memo_count, memo_capacity;
  int64_t budget; /* the steps that are left; this keeps the time linear in the kernel's size */
  Status status;  /* ERR_USAGE once the budget is spent */
  int64_t serial;
  uint8_t axis_sets; /* bit n: a consumed value depends on exactly the axes in n's bits */
} Terms;

void terms_open(Terms *terms, int64_t budget);
void terms_close(Terms *terms);

/* Takes from the budget; false if building has failed. */
bool terms_spend(Terms *terms, int64_t steps);

/* Adds the term as it is given, without simplifying it. */
TermId term_add(Terms *terms, Term term);

TermId term_constant(Terms *terms, int bits, int64_t value);

/* A value that cannot be followed. With one bit, a condition that is independent of every other. */
TermId term_unknown(Terms *terms, int bits, uint32_t uses);

/* Notes that a value is used other than in further arithmetic, as an address or in a comparison for
   example. Returns its `uses`. */
uint32_t term_consume(Terms *terms, TermId id);

/* The result has the bits of `a`. */
TermId term_binary(Terms *terms, TermOp op, bool is_signed, TermId a, TermId b);
TermId term_convert(Terms *terms, int bits, bool is_signed, TermId a);
TermId term_compare(Terms *terms, TermOp op, bool is_signed, TermId a, TermId b, int line);

/* `condition ? a : b`, of values or of conditions. */
TermId term_select(Terms *terms, TermId condition, TermId a, TermId b);

static inline TermId term_not(Terms *terms, TermId a) {
  return term_select(terms, a, TERM_FALSE, TERM_TRUE);
}
static inline TermId term_and(Terms *terms, TermId a, TermId b) {
  return term_select(terms, a, b, TERM_FALSE);
}
static inline TermId term_or(Terms *terms, TermId a, TermId b) {
  return term_select(terms, a, TERM_TRUE, b);
}
static inline bool term_implies(Terms *terms, TermId a, TermId b) {
  return term_select(terms, a, b, TERM_TRUE) == TERM_TRUE;
}

/* Removes the unknown tests from a condition. The result is true where the condition may hold or,
   with `surely`, where it must. */
TermId term_known(Terms *terms, TermId condition, bool surely);

/* `sum` minus `part`, or NO_TERM unless `part` is one of its summands. */
TermId term_without(Terms *terms, TermId sum, TermId part);

/* Replaces the `count` terms from `first` on, wherever they occur. */
typedef struct Substitution {
  TermId first, count;
  const TermId *replacements;
  uint32_t serial; /* 0 at first */
} Substitution;
TermId term_substitute(Terms *terms, Substitution *substitution, TermId id);

#endif
