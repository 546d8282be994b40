/* Rewrites PTX. The result is the module's own text with edits, so all that is not understood stays
   as it was. */
#ifndef CUDALUA_PTX_REWRITE_REWRITER_H
#define CUDALUA_PTX_REWRITE_REWRITER_H

#include "base/text.h"
#include "ptx/ptx.h"

/* It starts with only its module set. */
typedef struct Rewriter {
  const PtxModule *module;
  Text text; /* what is added here belongs to the latest edit */
  struct Edit *edits;
  size_t edit_count, edit_capacity;
} Rewriter;

/* Starts an edit that replaces these bytes. Edits at one place keep their order. */
void rewrite_at(Rewriter *self, uint32_t start, uint32_t end);

/* Adds a call of a function whose parameters have 64 bits. Each argument is a register or a
   number. */
typedef struct Argument {
  char text[48];
} Argument;
Argument argument(const char *format, ...) PRINTF_LIKE(1, 2);
void rewrite_call(Rewriter *self, const char *function, const Argument *arguments, size_t count);
#define REWRITE_CALL(rewriter, function, ...)                                                      \
  rewrite_call(rewriter, function, (Argument[]){__VA_ARGS__}, COUNT_OF(((Argument[]){__VA_ARGS__})))

/* Rewritten code must launch with every block size that the original does, which has `registers`.
   BLOCK_REGISTERS fit any block, and FEW_REGISTERS any number of resident blocks. */
enum { FEW_REGISTERS = 32, BLOCK_REGISTERS = 64 };
void rewrite_registers(Rewriter *self, const PtxFunction *function, uint32_t registers,
                       uint32_t least);

/* Leaves out the other kernels, which would only take time to assemble. */
void rewrite_keep_only(Rewriter *self, const PtxFunction *kernel);

/* Writes the result if the `status` so far is OK, and frees the edits either way. */
Status rewrite_finish(Rewriter *self, Status status, Text *out);

#endif
