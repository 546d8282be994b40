/* Takes the reader through a kernel's branches and loops. Each basic block is read once, after all
   its predecessors. A loop's body is read once too, and its terms are then rewritten as functions
   of the iteration number. */
#include "ptx/summary/reader.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_LOOP_DEPTH = 16 };

typedef struct Edge {
  uint32_t from, to;
  uint32_t next_in; /* edges count from 1; 0 ends the list */
} Edge;

typedef struct Block {
  uint32_t first, end; /* its instructions */
  uint32_t first_out, end_out, first_in;
  uint32_t place;   /* in `order` */
  int depth;        /* how many of the loops that are being read hold it */
  TermId condition; /* under which the blocks read so far lead to it */
  bool seen, is_header, done;
} Block;

typedef struct Control {
  Reader *reader;
  Terms *terms;
  Block *blocks;
  Edge *edges;
  uint32_t *order; /* the blocks that can be reached, in reverse postorder */
  uint32_t *stack;
  uint32_t block_count, edge_count;
  Arena arena;
} Control;

static void *allocate(Control *control, size_t count, size_t size) {
  void *items = terms_spend(control->terms, 1) ? arena_alloc(&control->arena, count * size) : NULL;
  if (!items && control->terms->status == OK) control->terms->status = ERR_HOST_MEMORY;
  return items;
}

/* The labels that an instruction can jump to. */
static const PtxOperand *targets_of(const PtxInstruction *instruction, uint32_t *count) {
  *count = 0;
  if (!instruction->operand_count) return NULL;
  const PtxOperand *last = &instruction->operands[instruction->operand_count - 1];
  if (ptx_is(instruction, "bra")) *count = 1;
  if (!ptx_is(instruction, "brx") || last->kind != PTX_TARGETS) return last;
  *count = last->item_count;
  return last->items;
}

static bool falls_through(const PtxInstruction *instruction) {
  static const char *const leavers[] = {"bra", "brx", "ret", "exit", "trap", NULL};
  return instruction->predicated || !ptx_is_any(instruction, leavers);
}

static void add_edge(Control *control, uint32_t from, uint32_t to) {
  control->edges[++control->edge_count] = (Edge){from, to, control->blocks[to].first_in};
  control->blocks[to].first_in = control->edge_count;
}

/* Builds the control-flow graph. A block's edges are its jumps, then the one to the next block. The
   last block is empty. */
static void find_blocks(Control *control) {
  const PtxFunction *kernel = control->reader->kernel;
  uint32_t *block_at = allocate(control, kernel->instruction_count + 1, sizeof *block_at), count;
  size_t edges = 1;
  if (!block_at) return;
  block_at[0] = block_at[kernel->instruction_count] = 1;
  for (uint32_t i = 0; i < kernel->label_count; i++) block_at[kernel->labels[i]->instruction] = 1;
  for (uint32_t i = 0; i < kernel->instruction_count; i++) {
    targets_of(&kernel->instructions[i], &count);
    block_at[i + 1] |= count || !falls_through(&kernel->instructions[i]);
    edges += count;
  }
  for (uint32_t i = 0; i <= kernel->instruction_count; i++)
    block_at[i] = (control->block_count += block_at[i]) - 1;
  terms_spend(control->terms, (int64_t)edges);
  control->blocks = allocate(control, control->block_count, sizeof(Block));
  control->edges = allocate(control, edges + control->block_count, sizeof(Edge));
  control->order = allocate(control, control->block_count, sizeof(uint32_t));
  control->stack = allocate(control, control->block_count, sizeof(uint32_t));
  for (uint32_t i = 0; control->stack && i < kernel->instruction_count; i++) {
    Block *block = &control->blocks[block_at[i]];
    if (!i || block_at[i - 1] != block_at[i]) block->first = i;
    if (block_at[i + 1] == block_at[i]) continue;
    block->end = i + 1;
    block->first_out = control->edge_count + 1;
    const PtxOperand *targets = targets_of(&kernel->instructions[i], &count);
    for (uint32_t t = 0; t < count; t++)
      if (targets[t].kind == PTX_LABEL)
        add_edge(control, block_at[i], block_at[targets[t].label->instruction]);
    if (falls_through(&kernel->instructions[i])) add_edge(control, block_at[i], block_at[i + 1]);
    block->end_out = control->edge_count + 1;
  }
}

/* A depth-first search that fills `order` and finds the loop headers. While a block is on the
   stack, its `place` counts the edges that have been followed. */
static void order_blocks(Control *control) {
  uint32_t height = 1, unplaced = control->block_count;
  control->blocks[0].seen = true;
  while (height) {
    Block *block = &control->blocks[control->stack[height - 1]];
    if (block->first_out + block->place == block->end_out) {
      control->order[block->place = --unplaced] = control->stack[--height];
      block->done = true;
      continue;
    }
    uint32_t to = control->edges[block->first_out + block->place++].to;
    Block *next = &control->blocks[to];
    next->is_header |= next->seen && !next->done;
    if (!next->seen) control->stack[height++] = to;
    next->seen = true;
  }
  for (uint32_t i = 0; i < control->block_count; i++) control->blocks[i].done = false;
}

/* Adds a way to reach the edge's target. An edge out of the current loop is left to leave_loop. */
static void follow(Control *control, const Edge *edge, TermId condition, int depth) {
  Block *to = &control->blocks[edge->to];
  if (to->depth == depth) to->condition = term_or(control->terms, to->condition, condition);
}

/* For a branch whose target is unknown: splits off from `*rest` the condition of one target, by a
   new unknown test. The last target gets all that is left. */
static TermId some_of(Terms *terms, TermId *rest, bool is_last, uint32_t uses) {
  TermId chosen = is_last ? TERM_TRUE : term_unknown(terms, 1, uses);
  TermId part = term_and(terms, *rest, chosen);
  *rest = term_and(terms, *rest, term_not(terms, chosen));
  return part;
}

static void read_block(Control *control, Block *block) {
  Reader *reader = control->reader;
  Terms *terms = control->terms;
  uint32_t out = block->first_out, jumps = 0;
  reader->condition = block->condition;
  block->condition = TERM_FALSE;
  block->done = true;
  for (uint32_t i = block->first; i < block->end && terms_spend(terms, 1); i++) {
    const PtxInstruction *instruction = &reader->kernel->instructions[i];
    targets_of(instruction, &jumps);
    if (!jumps) {
      read_instruction(reader, instruction);
      continue;
    }
    TermId runs = read_predicate(reader, instruction);
    TermId taken = term_and(terms, reader->condition, runs);
    for (uint32_t end = block->end_out - instruction->predicated; out < end; out++)
      follow(control, &control->edges[out], some_of(terms, &taken, out + 1 == end, 0),
             block->depth);
    reader->condition = term_and(terms, reader->condition, term_not(terms, runs));
  }
  if (out < block->end_out) follow(control, &control->edges[out], reader->condition, block->depth);
}

/* A register that a loop writes. */
typedef struct Carried {
  uint32_t reg;
  TermId before; /* the register before the loop; NO_TERM if the loop first sets it */
  TermId start;  /* `before`, simplified by the condition of entering the loop */
  TermId step;   /* what each iteration adds; NO_TERM if it changes in another way */
} Carried;

typedef struct Loop {
  Block *header;
  uint32_t *members, member_count, last_place;
  Carried *carried; /* the first `open_count` have a TERM_CARRIED, from `first_term` on */
  uint32_t carried_count, open_count;
  TermId first_term, entered;
  uint32_t uses; /* what the loop's values depend on */
} Loop;

/* Finds the loop's blocks: those from which a path leads back to its header. */
static void find_members(Control *control, Loop *loop) {
  Block *header = loop->header;
  uint32_t *found = control->stack, count = 1;
  int depth = ++header->depth;
  found[0] = (uint32_t)(header - control->blocks);
  for (uint32_t i = 0; i < count; i++) {
    const Block *block = &control->blocks[found[i]];
    if (block->place > loop->last_place) loop->last_place = block->place;
    for (uint32_t in = block->first_in; in && terms_spend(control->terms, 1);
         in = control->edges[in].next_in) {
      Block *from = &control->blocks[control->edges[in].from];
      if (!from->seen || from->depth == depth || (!i && from->place < header->place)) continue;
      /* A jump into the middle of the loop makes the summary fail. */
      if (from->place < header->place || from->depth != depth - 1) control->terms->budget = 0;
      from->depth = depth;
      found[count++] = control->edges[in].from;
    }
  }
  if (!(loop->members = allocate(control, count, sizeof *found))) return;
  memcpy(loop->members, found, count * sizeof *found);
  loop->member_count = count;
}

/* Lists the registers that the loop writes, or only counts them while there is no list. */
static void list_carried(Control *control, Loop *loop) {
  Reader *reader = control->reader;
  loop->carried_count = 0;
  for (uint32_t i = 0; i < loop->member_count; i++) {
    const Block *block = &control->blocks[loop->members[i]];
    for (uint32_t at = block->first; at < block->end; at++) {
      uint32_t count;
      const PtxOperand *results = instruction_results(&reader->kernel->instructions[at], &count);
      for (const PtxOperand *result = results; result < results + count; result++) {
        if (result->kind != PTX_REGISTER) continue;
        if (loop->carried)
          loop->carried[loop->carried_count] =
              (Carried){result->reg, reader->values[result->reg], NO_TERM, NO_TERM};
        loop->carried_count++;
      }
    }
  }
}

static int compare_carried(const void *first, const void *second) {
  const Carried *a = first, *b = second;
  int order = (a->before == NO_TERM) - (b->before == NO_TERM);
  return order ? order : (a->reg > b->reg) - (a->reg < b->reg);
}

/* Gives each register that enters the loop with a value, and changes in it, a placeholder term. */
static void open_carried(Control *control, Loop *loop) {
  Reader *reader = control->reader;
  Terms *terms = control->terms;
  list_carried(control, loop);
  terms_spend(terms, loop->carried_count);
  loop->carried = allocate(control, loop->carried_count, sizeof(Carried));
  if (!loop->carried) return;
  list_carried(control, loop);
  qsort(loop->carried, loop->carried_count, sizeof(Carried), compare_carried);
  uint32_t count = 0;
  for (uint32_t i = 0; i < loop->carried_count; i++)
    if (!count || loop->carried[i].reg != loop->carried[count - 1].reg)
      loop->carried[count++] = loop->carried[i];
  loop->carried_count = count;
  for (Carried *at = loop->carried; at < loop->carried + count && at->before != NO_TERM; at++) {
    at->start = read_register(reader, at->reg);
    loop->open_count++;
  }
  loop->first_term = (TermId)terms->count;
  for (const Carried *at = loop->carried; at < loop->carried + loop->open_count; at++)
    reader->values[at->reg] =
        term_add(terms, (Term){.op = TERM_CARRIED,
                               .bits = terms->items[at->start].bits,
                               .value = ++terms->serial,
                               .uses = terms->items[at->start].uses | USES_LOOP});
  for (const Carried *at = loop->carried; at < loop->carried + loop->open_count; at++)
    if (terms->items[at->start].bits == 1)
      reader->values[at->reg] = term_unknown(terms, 1, terms->items[at->start].uses);
}

/* The registers' values at the top of an iteration; NO_TERM stands for the first. */
static Substitution at_iteration(Control *control, const Loop *loop, TermId iteration) {
  Terms *terms = control->terms;
  TermId *values = allocate(control, loop->open_count, sizeof *values);
  for (uint32_t i = 0; values && i < loop->open_count; i++) {
    const Carried *carried = &loop->carried[i];
    int bits = terms->items[carried->start].bits;
    if (iteration == NO_TERM)
      values[i] = carried->start;
    else if (carried->step == NO_TERM)
      values[i] = term_unknown(terms, bits, loop->uses);
    else
      values[i] =
          term_binary(terms, TERM_ADD, true, carried->start,
                      term_binary(terms, TERM_MUL, true, term_convert(terms, bits, true, iteration),
                                  carried->step));
  }
  return (Substitution){loop->first_term, values ? loop->open_count : 0, values, 0};
}

/* Finds the registers to which every iteration adds the same step. Returns the steps' `uses`. */
static uint32_t find_steps(Control *control, Loop *loop, Substitution *first) {
  Terms *terms = control->terms;
  uint32_t uses = 0;
  for (uint32_t i = 0; i < loop->carried_count; i++) {
    Carried *carried = &loop->carried[i];
    TermId next = read_register(control->reader, carried->reg);
    loop->uses |= terms->items[next].uses & ~USES_LOOP;
    TermId step = i < loop->open_count ? term_without(terms, next, loop->first_term + i) : NO_TERM;
    if (step == NO_TERM || term_substitute(terms, first, step) != step) continue;
    carried->step = step;
    uses |= terms->items[step].uses;
  }
  return uses;
}

/* The number of the last iteration. It is unknown unless the loop ends on one comparison of values
   that change by a fixed step. `repeats` is the condition of another iteration. */
static TermId find_last(Control *control, const Loop *loop, Substitution *first, TermId repeats) {
  Terms *terms = control->terms;
  Term choice = terms->items[repeats], test = terms->items[choice.a];
  bool while_true = choice.b == loop->entered && choice.c == TERM_FALSE;
  bool while_false = choice.c == loop->entered && choice.b == TERM_FALSE;
  TermId unknown = term_unknown(terms, 64, choice.uses | loop->uses);
  if (!(test.op == TERM_LESS ? while_true || while_false : test.op == TERM_EQUAL && while_false))
    return unknown;
  Substitution second = at_iteration(control, loop, term_constant(terms, 64, 1));
  TermId sides[2] = {while_true ? test.a : test.b, while_true ? test.b : test.a}, steps[2];
  for (int i = 0; i < 2; i++) {
    TermId start = term_substitute(terms, first, sides[i]);
    if (start != sides[i] && terms->items[sides[i]].bends & USES_LOOP) return unknown;
    steps[i] = start == sides[i] ? term_constant(terms, (int)test.value, 0)
                                 : term_binary(terms, TERM_SUB, true,
                                               term_substitute(terms, &second, sides[i]), start);
    sides[i] = test.op == TERM_LESS ? term_convert(terms, 64, test.is_signed, start) : start;
  }
  TermId step =
      term_convert(terms, 64, true, term_binary(terms, TERM_SUB, true, steps[0], steps[1]));
  TermId distance =
      term_convert(terms, 64, true, term_binary(terms, TERM_SUB, true, sides[1], sides[0]));
  if (test.op == TERM_EQUAL) return term_binary(terms, TERM_STEPS_TO, true, distance, step);
  distance = term_binary(terms, TERM_ADD, true, distance, term_constant(terms, 64, while_false));
  return term_binary(terms, TERM_STEPS_PAST, true, distance, step);
}

/* Replaces the placeholders: in the loop's actions by their values in any iteration, and in its
   registers by those of the last. */
static void close_carried(Control *control, Loop *loop, size_t first_action) {
  Reader *reader = control->reader;
  Terms *terms = control->terms;
  TermId repeats = reader->condition = loop->header->condition;
  Substitution first = at_iteration(control, loop, NO_TERM);
  loop->uses = terms->items[repeats].uses & ~USES_LOOP;
  uint32_t step_uses = find_steps(control, loop, &first);
  TermId last = find_last(control, loop, &first, repeats);
  uint32_t last_uses = terms->items[last].uses;
  uint32_t strides = step_uses & (last_uses & USES_INDEX) << BLOCK_SIZE;
  reader->strides |= strides;
  if (strides)
    reader->strided = term_or(terms, reader->strided, term_known(terms, loop->entered, false));
  for (uint32_t i = 0; i < loop->open_count; i++)
    if (loop->carried[i].step != NO_TERM &&
        terms->items[loop->carried[i].start].uses & last_uses & USES_INDEX)
      add_action(reader, (Action){.condition = loop->entered, .address = loop->first_term + i});
  Term counter = {
      .op = TERM_ITERATION, .bits = 64, .value = ++terms->serial, .a = last, .uses = USES_LOOP};
  Substitution any = at_iteration(control, loop, term_add(terms, counter));
  for (Action *at = reader->actions + first_action; at < reader->actions + reader->action_count;
       at++) {
    at->condition = term_substitute(terms, &any, at->condition);
    if (at->address != NO_TERM) at->address = term_substitute(terms, &any, at->address);
    at->loop_uses |= last_uses | strides;
  }
  reader->strided = term_substitute(terms, &any, reader->strided);
  Substitution final = at_iteration(control, loop, last);
  reader->condition = loop->entered;
  for (const Carried *at = loop->carried; at < loop->carried + loop->carried_count; at++) {
    TermId value = term_substitute(terms, &final, read_register(reader, at->reg));
    const Term *term = &terms->items[value];
    if (term->op == TERM_UNKNOWN || term->bits == 1 || terms->items[last].op == TERM_UNKNOWN)
      value = term_unknown(terms, term->bits, term->uses | loop->uses);
    reader->values[at->reg] =
        at->before == NO_TERM ? value : term_select(terms, loop->entered, value, at->before);
  }
}

/* Follows the loop's exits. A thread that enters a loop is assumed to leave it, by any one of
   them. */
static void leave_loop(Control *control, const Loop *loop, TermId leaves) {
  int depth = loop->header->depth;
  const Edge *pending = NULL;
  for (uint32_t i = 0; i < loop->member_count; i++) {
    const Block *block = &control->blocks[loop->members[i]];
    for (const Edge *edge = control->edges + block->first_out;
         edge < control->edges + block->end_out; edge++) {
      if (control->blocks[edge->to].depth == depth) continue;
      if (pending)
        follow(control, pending, some_of(control->terms, &leaves, false, loop->uses), depth - 1);
      pending = edge;
    }
  }
  if (pending) follow(control, pending, leaves, depth - 1);
  for (uint32_t i = 0; i < loop->member_count; i++) control->blocks[loop->members[i]].depth--;
}

static void read_blocks(Control *control, uint32_t place, uint32_t end, int depth);

static void read_loop(Control *control, Block *header) {
  Reader *reader = control->reader;
  Terms *terms = control->terms;
  Loop loop = {.header = header, .entered = header->condition};
  size_t first_action = reader->action_count;
  unsigned stops = reader->stops;
  if (header->depth == MOST_LOOP_DEPTH) terms->budget = 0;
  reader->condition = loop.entered;
  find_members(control, &loop);
  open_carried(control, &loop);
  if (terms->status != OK) return;
  read_block(control, header);
  read_blocks(control, header->place, loop.last_place + 1, header->depth);
  close_carried(control, &loop, first_action);
  TermId leaves = loop.entered;
  leave_loop(control, &loop, some_of(terms, &leaves, stops == reader->stops, loop.uses));
}

static void read_blocks(Control *control, uint32_t place, uint32_t end, int depth) {
  for (; place < end && terms_spend(control->terms, 1); place++) {
    Block *block = &control->blocks[control->order[place]];
    if (block->done || block->depth != depth) continue;
    if (block->is_header)
      read_loop(control, block);
    else
      read_block(control, block);
  }
}

void read_kernel_body(Reader *reader) {
  Control control = {.reader = reader, .terms = &reader->terms};
  find_blocks(&control);
  if (reader->terms.status == OK) {
    order_blocks(&control);
    control.blocks[0].condition = TERM_TRUE;
    read_blocks(&control, control.blocks[0].place, control.block_count, 0);
  }
  arena_free(&control.arena);
}
