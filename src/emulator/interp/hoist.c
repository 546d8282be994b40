/* Much of a short kernel is the same in every thread: it loads parameters, converts pointers and
   makes constants. If such an op is the only one that writes its registers, it runs once when a
   frame is created, and every warp that reuses the frame finds the results there. */
#include "emulator/interp/decode.h"

/* What is known of a register. */
enum { UNWRITTEN, WRITTEN_ONCE, REWRITTEN, INVARIANT };

static uint8_t *state_of(uint8_t *states, Operand operand) {
  return &states[operand.offset / sizeof(Mask)];
}

static void count_writes(const Op *op, uint8_t *states) {
  for (size_t i = 0; i < COUNT_OF(op->out); i++)
    if (op->out[i].width && *state_of(states, op->out[i]) < REWRITTEN)
      ++*state_of(states, op->out[i]);
}

static bool is_invariant(const Op *op, uint8_t *states) {
  if (!(op->flags & FLAG_PURE) || op->guard.width) return false;
  for (size_t i = 0; i < COUNT_OF(op->in); i++)
    if (op->in[i].width && op->in[i].bank == BANK_REGISTERS &&
        *state_of(states, op->in[i]) != INVARIANT)
      return false;
  for (size_t i = 0; i < COUNT_OF(op->out); i++)
    if (op->out[i].width && *state_of(states, op->out[i]) != WRITTEN_ONCE) return false;
  return true;
}

/* Leaves FLAG_PURE on the invariant ops alone, and counts them. */
static size_t mark_invariants(Function *function, uint8_t *states) {
  size_t count = 0;
  Op *end = function->ops + function->op_count;
  for (Op *op = function->ops; op < end; op++) count_writes(op, states);
  for (Op *op = function->ops; op < end; op++) {
    if (!is_invariant(op, states)) {
      op->flags &= ~FLAG_PURE;
      continue;
    }
    count++;
    for (size_t i = 0; i < COUNT_OF(op->out); i++)
      if (op->out[i].width) *state_of(states, op->out[i]) = INVARIANT;
  }
  return count;
}

Status hoist_ops(InterpModule *module, Function *function, uint32_t *starts, size_t start_count) {
  uint8_t *states = mem_zalloc(function->register_bytes / sizeof(Mask), 1);
  if (!states) return ERR_HOST_MEMORY;
  size_t count = mark_invariants(function, states);
  mem_free(states);
  function->setup = arena_alloc(&module->arena, (count + 1) * sizeof(Op));
  if (!function->setup) return ERR_HOST_MEMORY;
  uint32_t kept = 0;
  for (uint32_t i = 0; i < function->op_count; i++) {
    for (; start_count && *starts == i; start_count--) *starts++ = kept;
    if (function->ops[i].flags & FLAG_PURE)
      function->setup[function->setup_count++] = function->ops[i];
    else
      function->ops[kept++] = function->ops[i];
  }
  function->op_count = kept;
  return OK;
}
