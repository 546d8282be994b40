/* Turns PTX instructions into ops. Each family of instructions decodes its own. */
#ifndef CUDALUA_EMULATOR_INTERP_DECODE_H
#define CUDALUA_EMULATOR_INTERP_DECODE_H

#include "base/intern.h"
#include "emulator/interp/lanes.h"
#include "ptx/rewrite/origin.h"

/* Each distinct immediate value, repeated for every lane. */
typedef struct Constants {
  char *bytes;
  size_t size, capacity;
  Names values;      /* the 4 or 8 bytes of each */
  uint32_t *offsets; /* in `bytes`, by the numbers of `values` */
  size_t offset_capacity;
} Constants;

/* Failures are remembered, so that a family can decode without testing each step. */
typedef struct Decoder {
  InterpModule *module;
  Constants *constants;
  const Origins *origins;
  Function *function;
  Operand *registers; /* by PtxRegister index */
  uint32_t
      *variables; /* for each variable of the function: its offset in an Area, or its segment */
  size_t op_capacity;
  const PtxInstruction *instruction;
  bool unsupported; /* the current instruction cannot be run */
  Status status;
} Decoder;

/* decode.c */

Status decode_functions(InterpModule *module);

/* Adds an op for the current instruction, with that instruction's predicate. */
void emit(Decoder *decoder, Op op);

/* The place of a word in a list separated by spaces, from 0; -1 if it is not there. */
int word_index(const char *words, const char *word);

/* The place in the list of the first modifier that is in it; -1 if none is. */
int modifier_index(const PtxInstruction *instruction, const char *words);

/* Whether every modifier is a type or in the list. */
bool modifiers_within(const PtxInstruction *instruction, const char *words);

/* An op with the flags and the rounding that the modifiers ask for. */
Op op_from_modifiers(const PtxInstruction *instruction);

/* Marks the instruction as unsupported unless the condition holds, and gives the condition. */
static inline bool require(Decoder *decoder, bool condition) {
  if (!condition) decoder->unsupported = true;
  return condition;
}

/* storage.c */

Status lay_out_frame(Decoder *decoder);
Operand decode_constant(Decoder *decoder, uint64_t bits, PtxType type);
Operand decode_input(Decoder *decoder, const PtxOperand *operand, PtxType type);
Operand decode_output(Decoder *decoder, const PtxOperand *operand, PtxType type);

/* `d`, or `d|p` with a predicate as the second. */
void decode_output_pair(Decoder *decoder, const PtxOperand *operand, PtxType type, Op *op);

/* The `count` operands of {a, b}; one may come without braces. NULL if there are not as many. */
const PtxOperand *decode_vector(Decoder *decoder, const PtxOperand *operand, uint32_t count);

/* Sets in[0], `offset`, `space` and `parameter` from [base + offset] in the instruction's space. */
void decode_address(Decoder *decoder, const PtxOperand *operand, Op *op);

/* Notes that the function uses a shared variable. */
void note_shared(Decoder *decoder, const PtxVariable *variable, uint32_t segment);

/* Where a .param variable of this function, other than a kernel's parameter, is. */
Slice decode_slice(Decoder *decoder, const PtxOperand *operand);

/* load_module.c */

/* The base to add to an address in `space` to get a generic address. */
uint64_t space_window(PtxSpace space);
uint64_t function_address(const PtxFunction *function);

/* Each of these gives false if the instruction is not of its family. */
bool decode_access(Decoder *decoder);
bool decode_async(Decoder *decoder);
bool decode_atomic(Decoder *decoder);
bool decode_barrier(Decoder *decoder);
bool decode_collective(Decoder *decoder);
bool decode_flow(Decoder *decoder);
bool decode_matrix_move(Decoder *decoder);
bool decode_matrix_product(Decoder *decoder);
bool decode_move(Decoder *decoder);
bool decode_scalar(Decoder *decoder);
bool decode_texture(Decoder *decoder);

/* special.c: emits the reading of %tid.x or the like. */
void emit_special(Decoder *decoder, const char *name, Operand to);

/* branch.c */
void emit_return(Decoder *decoder);
bool op_branches(const Op *op);      /* to the op at its `offset` */
bool op_falls_through(const Op *op); /* can be followed by the next */

/* hoist.c: moves ops that are the same for every thread into Function.setup. `starts` are op
   indices in rising order, and are updated to match. */
Status hoist_ops(InterpModule *module, Function *function, uint32_t *starts, size_t start_count);

/* ranking.c: ranks a function's ops so that diverged lanes reconverge as early as possible. */
Status rank_ops(Function *function);

/* fast.c: a handler that does the same as an op's Scalar for all lanes at once, or NULL. */
Handler *fast_handler(const char *opcode, const Op *op);

/* builtins.c: NULL if the function is not one that the device provides. */
Builtin *find_builtin(const PtxFunction *function);

#endif
