/* What the parts of the guard's writer share. */
#ifndef CUDALUA_PTX_GUARD_WRITER_H
#define CUDALUA_PTX_GUARD_WRITER_H

#include "ptx/guard/guard.h"
#include "ptx/rewrite/rewriter.h"

/* What the writer has learnt of a variable. */
typedef struct Usage {
  uint32_t visit;  /* Writer.visit when a function last took its address */
  uint32_t frame;  /* its place in GUARD_FRAMES, from 1; 0 if it has none yet */
  uint32_t range;  /* its place in the table */
  bool pointed_to; /* by another variable's initialiser */
} Usage;

typedef struct Writer {
  const PtxModule *module;
  const GuardOptions *options;
  Guarded *guarded;
  Origins origins;
  Usage *usage;            /* by origin */
  bool searched[PTX_REG];  /* by space: some access may look for its variables in GUARD_FRAMES */
  uint32_t *recursive;     /* by function: not 0 if a recursion can reach it */
  const char *table_space; /* "const", or "global" for a table that is too large for that */
  uint32_t frame_count, label_count;
  bool calls_indirectly, has_grid_barrier, has_debug_information;
  bool counts_threads;         /* some barrier is for a given number of threads */
  const PtxFunction *function; /* the one being rewritten */
  bool in_looping_function;
  uint32_t visit; /* counts the calls of note_variables */
  Rewriter rewriter;
} Writer;

/* Starts an edit: what is emitted next replaces these bytes. */
void edit(Writer *writer, uint32_t start, uint32_t end);
#define emit(writer, ...) text_format(&(writer)->rewriter.text, __VA_ARGS__)
void emit_span(Writer *writer, PtxSpan span);

/* Calls one of the routines. */
#define CALL(writer, routine, ...)                                                                 \
  REWRITE_CALL(&(writer)->rewriter, "__guard_" routine, __VA_ARGS__)

void emit_predicate(Writer *writer, const PtxInstruction *instruction);

/* Emits a jump that is taken if the instruction's predicate is false. Pass the result to
   emit_label. */
uint32_t skip_unless_executed(Writer *writer, const PtxInstruction *instruction);
void emit_label(Writer *writer, uint32_t label);

uint32_t add_site(Writer *writer, GuardSite site);
Argument new_site(Writer *writer, const PtxInstruction *instruction); /* a site that is no access */
void insert_before(Writer *writer, const PtxInstruction *instruction);
void emit_poll(Writer *writer, const PtxInstruction *instruction);

/* borrowing.c */

Usage *usage_of(const Writer *writer, const PtxVariable *variable);
bool is_borrowed(const Writer *writer, const PtxVariable *variable);

/* The space of a variable's address in guarded code, which has no constant variables. */
PtxSpace address_space(const PtxVariable *variable);

/* These work on the 64-bit register that they are given. A variable's address is in its space. */
void emit_address(Writer *writer, const PtxVariable *variable, const char *to);
void emit_generic(Writer *writer, PtxSpace space, const char *address);
void emit_size(Writer *writer, const PtxVariable *variable, const char *to);

/* Sets the registers __guard_low and __guard_high. */
void emit_table_range(Writer *writer, uint32_t index);
void emit_variable_range(Writer *writer, const PtxVariable *variable);
void emit_frame_range(Writer *writer, const PtxVariable *variable);

/* Copies an instruction, with its variables at their guarded addresses. Where `shadowed` is given,
   the copy has a shadow in place of its result, and of each register marked there. */
void emit_instruction(Writer *writer, const PtxInstruction *instruction, const bool *shadowed);
void emit_register(Writer *writer, uint32_t reg, const bool *shadowed);

void edit_declarations(Writer *writer, const PtxVariable *const *variables, uint32_t count);
void note_variables(Writer *writer, bool publishing); /* do this first with each function */
void publish_allocation(Writer *writer, const PtxInstruction *alloca);
void redirect_variables(Writer *writer, const PtxInstruction *instruction);

/* touch.c and access_tests.c */

/* One memory operand of an instruction. */
typedef struct Touch {
  GuardSite site;
  const PtxOperand *address;
  uint32_t origin; /* 0 if none is known */
  uint32_t fetch;  /* without an origin: identifies the load that gave the address */
  /* The far end of a tile is `reach` bytes further on, and `stride` times `stride_factor` more. */
  const PtxOperand *stride;
  uint32_t stride_factor, reach;
} Touch;

/* In a function with loops, an address of unknown origin is expected in the range where the last
   address from the same load was found. */
enum { MAX_TOUCHES = 2, RECENT_RANGES = 4 };
void declare_recent_ranges(Writer *writer);
uint32_t find_touches(const Writer *writer, const PtxInstruction *instruction, Touch *touches);
void note_searches(Writer *writer);

/* Touches of one size and base, which are tested together. The quick test clears the predicate
   __guard_fine unless they all lie in the expected range. `base` names a register. */
typedef struct Group {
  Touch first;
  int64_t lowest, highest; /* offsets */
  uint32_t first_site;
} Group;
bool has_quick_test(const Writer *writer, const Group *group);
void emit_quick_test(Writer *writer, const Group *group, const char *base);
void emit_prefetch(Writer *writer, const Group *group, const char *base);
void emit_exact_test(Writer *writer, const Group *group, const char *base);

/* stretch.c: inserts the tests of a function's accesses. */
Status guard_accesses(Writer *writer);

/* stopping.c: guards loops, traps, barriers and warp intrinsics. */
void note_waits(Writer *writer);
void guard_control(Writer *writer, uint32_t index);
bool has_loop(const PtxFunction *function);

/* calls.c */
bool uses_device_function(const PtxModule *module, const char *name);
void guard_call(Writer *writer, const PtxInstruction *instruction, const PtxCall *call);

/* recursion.c */
Status find_recursion(Writer *writer);

/* routines.c: the functions that guarded code calls, and their data. */
void add_routines(Writer *writer);

#endif
