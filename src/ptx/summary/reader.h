/* Symbolic execution: runs a kernel's code once with terms in place of numbers. Both sides of every
   branch are run, so each assignment and each access carries the condition under which a thread
   reaches it. */
#ifndef CUDALUA_PTX_SUMMARY_READER_H
#define CUDALUA_PTX_SUMMARY_READER_H

#include "ptx/summary/summary.h"
#include "ptx/summary/terms.h"

/* The built-in variables are the first terms after the two constants. */
enum { FIRST_BUILTIN = TERM_TRUE + 1 };

/* An instruction that reads global memory, or that has an effect outside its block. An action
   without an instruction records a loop variable that starts from an index, in `address`. */
typedef struct Action {
  const PtxInstruction *instruction;
  TermId condition, address;
  uint32_t value_uses; /* what its operands depend on */
  uint32_t loop_uses;  /* what the trip counts of the enclosing loops depend on */
  bool has_effect;
} Action;

typedef struct Reader {
  const PtxModule *module;
  const PtxFunction *kernel;
  Terms terms;
  TermId *values;   /* by register */
  TermId condition; /* under which the current instruction runs */
  Action *actions;
  size_t action_count, action_capacity;
  uint8_t *callees;   /* by function: what a call of it may do */
  uint64_t pointers;  /* the words of the parameters that are converted to global addresses */
  unsigned stops;     /* how many instructions so far may end a thread */
  bool hides_indices; /* it reads an index that no term follows */
  TermId barrier;     /* the condition of the last __syncthreads() */
  bool splits_barriers;
  uint32_t strides; /* the sizes (blockDim, gridDim) by which some loop strides */
  TermId strided;   /* the condition under which a thread enters such a loop */
} Reader;

/* Fills in the reader's actions. A failure is left in its terms. */
void read_kernel_body(Reader *reader);

void add_action(Reader *reader, Action action);

/* Runs any instruction but a branch. */
void read_instruction(Reader *reader, const PtxInstruction *instruction);

/* The condition under which an instruction's own predicate lets it run. */
TermId read_predicate(Reader *reader, const PtxInstruction *instruction);

/* A register's value under the reader's condition. */
TermId read_register(Reader *reader, uint32_t reg);

/* The operands that an instruction may write. */
const PtxOperand *instruction_results(const PtxInstruction *instruction, uint32_t *count);

/* Fills in `summary->simple`, while its terms are still the reader's. */
void find_simple_guard(Terms *terms, Summary *summary);

#endif
