/* A kernel's summary: what its integer code says about which threads do anything, and where in its
   arguments they read and write. Both are terms (see term.h), which runtime/launch/probe.h
   evaluates with a call's scalar arguments. */
#ifndef CUDALUA_PTX_SUMMARY_SUMMARY_H
#define CUDALUA_PTX_SUMMARY_SUMMARY_H

#include "ptx/ptx.h"
#include "ptx/summary/term.h"

/* A pointer parameter is identified by its word: its byte offset in the parameters, divided by 8.
   Pointers past this many words are ignored. A uint64_t holds a set of words. */
enum { SUMMARY_WORDS = 64 };

/* A load, store or atomic at a computable offset from a pointer among the parameters. */
typedef struct ArrayAccess {
  TermId possible, certain; /* when a thread may make it, and when it must */
  TermId offset;            /* in bytes */
  uint32_t word, size;
  bool writes, is_store; /* an atomic writes too, but threads may share its address */
  uint32_t loop_uses;    /* what the trip counts of the enclosing loops depend on */
  const char *file;
  int line;
} ArrayAccess;

/* The closed form of the commonest kind of kernel. It does all its work under `if (i < n)`, where
   `i` is the global index along x and `n` is a parameter. In the array of each word, its accesses
   end within `slope * i + extra` bytes. */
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
  /* The accesses, and then the walks. A walk is a loop variable or a compared value that is
     computed from an index, stored as the `offset` of a load of 0 bytes. Walks hint at the work of
     a thread where no address does. */
  const ArrayAccess *accesses;
  const TermId *parameters, *iterations; /* all the terms of these two kinds */
  uint32_t term_count, access_count, walk_count, parameter_count, iteration_count;

  /* Conditions under which a thread may... */
  TermId acts;         /* store, print, or have any other effect */
  TermId touches;      /* do that, or load from a place that depends on its index */
  TermId fits;         /* act, with its accesses inside their arrays */
  TermId strided;      /* enter a loop that strides by the size of the block or the grid */
  TermId unstrided[6]; /* by index: do per-thread work outside the loops that stride for it */

  /* Sets of built-in variables. */
  uint32_t uses;     /* by any of the terms */
  uint32_t scales;   /* the block sizes by which an index is multiplied */
  uint32_t divisors; /* the sizes by which it divides */
  uint32_t strides;  /* the sizes by which loops stride */
  uint32_t results;  /* those of `strides` whose loops leave a result per thread or block */

  bool hides_indices; /* it reads indices where the terms do not follow, as in a call */
  bool has_atomics;
  bool splits_barriers; /* two __syncthreads() calls are under conditions that exclude each other */
  bool axes_apart;      /* it uses its axes separately, not only in one combined index */
  SimpleGuard simple;
} Summary;

/* `*out` is NULL for code that is too complex to read in time linear in its size. */
Status ptx_summarize(const PtxModule *module, const PtxFunction *kernel, Arena *arena,
                     const Summary **out);

#endif
