/* What a kernel's integer code says about its launch: which threads do anything, and where in its
   arguments they read and write. Both are terms, to be evaluated with a call's scalar arguments. */
#ifndef CUDALUA_PTX_SUMMARY_SUMMARY_H
#define CUDALUA_PTX_SUMMARY_SUMMARY_H

#include "ptx/ptx.h"
#include "ptx/summary/term.h"

/* A pointer is known by its word: its offset in the parameters, over 8. Later ones are ignored. */
enum { SUMMARY_WORDS = 64 };

/* A load, store or atomic at a computable offset from a pointer among the parameters. */
typedef struct ArrayAccess {
  TermId possible, certain; /* when a thread may make it, and when it must */
  TermId offset;            /* in bytes */
  uint32_t word, size;
  bool writes, is_store; /* an atomic writes too, but threads may share its address */
  uint32_t loop_uses;    /* of the number of turns of the loops around it */
  const char *file;
  int line;
} ArrayAccess;

/* The usual kernel has this closed form. It does all its work under `if (i < n)`, where `i` is the
   global index along x and `n` a parameter, and it reaches no further into the array of each word
   than `slope * i + extra` bytes. */
typedef struct SimpleGuard {
  uint32_t offset, size; /* of `n`; a size of 0 for any other kernel */
  int64_t most;          /* nothing overflows for an `n` up to this */
  uint64_t words;
  struct {
    int32_t slope, extra;
  } reach[SUMMARY_WORDS];
} SimpleGuard;

typedef struct Summary {
  const Term *terms; /* each comes after its operands */
  /* The accesses, and then the walks: the loop variables and compared values that are computed
     from an index. Each is the `offset` of a load of no bytes. */
  const ArrayAccess *accesses;
  const TermId *parameters, *iterations; /* all the terms of these two kinds */
  uint32_t term_count, access_count, walk_count, parameter_count, iteration_count;

  /* Conditions under which a thread may... */
  TermId acts;         /* store, print, or have any other effect */
  TermId touches;      /* do that, or load from a place that depends on its index */
  TermId fits;         /* act, with its accesses inside their arrays */
  TermId strided;      /* enter a loop that strides by the size of the block or the grid */
  TermId unstrided[6]; /* by index: do work of its own outside the loops that stride for it */

  /* Sets of built-in variables. */
  uint32_t uses;     /* by any of the terms */
  uint32_t scales;   /* the block sizes by which an index is multiplied */
  uint32_t divisors; /* the sizes by which it divides */
  uint32_t strides;  /* the sizes by which loops stride */
  uint32_t results;  /* those of them whose loops leave a result for each thread or block */

  bool hides_indices; /* it reads indices where the terms do not follow, as in a call */
  bool has_atomics;
  bool splits_barriers; /* a thread comes to one __syncthreads() or to another */
  bool axes_apart;      /* it uses some of its axes without the others */
  SimpleGuard simple;
} Summary;

/* Gives NULL for code that is too involved to read in time linear in its size. */
Status ptx_summarize(const PtxModule *module, const PtxFunction *kernel, Arena *arena,
                     const Summary **out);

#endif
