/* Builds a Summary from the reader's actions. */
#include "ptx/summary/reader.h"

#include <string.h>

enum {
  STEPS_PER_INSTRUCTION = 200,
  MOST_ACCESSES = 256,
  MOST_WALKS = 24,
  MOST_FITTED = 48 /* accesses, and conditions of effects, that `fits` tells apart */
};

typedef struct Builder {
  Reader *reader;
  Terms *terms;
  Summary *summary;
  Arena *arena;
  ArrayAccess accesses[MOST_ACCESSES + MOST_WALKS];
  TermId conditions[MOST_ACCESSES]; /* of the accesses, with their unknown tests */
} Builder;

/* The pointer parameter that an address is based on, or NO_TERM. Where two 64-bit parameters are
   added, it is the one that the code converts to a global address. */
static TermId find_pointer(const Reader *reader, Terms *terms, TermId id) {
  const Term *term = &terms->items[id];
  if (term->op == TERM_PARAMETER)
    return term->value % 8 == 0 && term->value < 8 * SUMMARY_WORDS ? id : NO_TERM;
  if (!(term->uses & USES_PARAMETER) || !terms_spend(terms, 1)) return NO_TERM;
  if (term->op == TERM_SUB) return find_pointer(reader, terms, term->a);
  if (term->op == TERM_SELECT) return find_pointer(reader, terms, term->b);
  if (term->op != TERM_ADD) return NO_TERM;
  TermId a = find_pointer(reader, terms, term->a), b = find_pointer(reader, terms, term->b);
  if (a == NO_TERM || b == NO_TERM) return a == NO_TERM ? b : a;
  bool first = reader->pointers >> terms->items[a].value / 8 & 1;
  bool second = reader->pointers >> terms->items[b].value / 8 & 1;
  return first == second ? NO_TERM : first ? a : b;
}

static void add_access(Builder *builder, const Action *action) {
  Terms *terms = builder->terms;
  const PtxInstruction *instruction = action->instruction;
  uint32_t *count = &builder->summary->access_count;
  TermId pointer = find_pointer(builder->reader, terms, action->address);
  TermId offset = pointer == NO_TERM ? NO_TERM : term_without(terms, action->address, pointer);
  if (offset == NO_TERM || *count == MOST_ACCESSES || action->condition == TERM_FALSE) return;
  ArrayAccess *access = &builder->accesses[*count];
  *access = (ArrayAccess){.possible = term_known(terms, action->condition, false),
                          .certain = term_known(terms, action->condition, true),
                          .offset = offset,
                          .word = (uint32_t)terms->items[pointer].value / 8,
                          .size = ptx_type_size(instruction->type) * instruction->lanes,
                          .writes = action->has_effect,
                          .is_store = ptx_is(instruction, "st"),
                          .loop_uses = action->loop_uses};
  ptx_source(builder->reader->module, instruction, &access->file, &access->line);
  builder->conditions[(*count)++] = action->condition;
}

/* Adds an action to `unstrided[index]` if it is outside the loops that stride for that index, and
   still belongs to one thread. That is so if its address depends on the index, or if its condition
   does and it writes nothing computed by such a loop. */
static void add_unstrided(Builder *builder, const Action *action, TermId possible, int index) {
  Terms *terms = builder->terms;
  Summary *summary = builder->summary;
  uint32_t stride = 1u << (BLOCK_SIZE + index), own = 1u << index;
  uint32_t condition = terms->items[action->condition].uses;
  uint32_t address = action->address == NO_TERM ? 0 : terms->items[action->address].uses;
  bool from_loop = action->has_effect && action->value_uses & stride;
  if (!(summary->strides & stride) || (condition | address | action->loop_uses) & stride ||
      !(address & own || (condition & own && action->has_effect && !from_loop)))
    return;
  summary->unstrided[index] = term_or(terms, summary->unstrided[index], possible);
  if (from_loop) summary->results |= stride;
}

static void add_walk(Builder *builder, TermId id, uint32_t loop_uses) {
  Summary *summary = builder->summary;
  if (summary->walk_count < MOST_WALKS && builder->terms->items[id].uses & USES_INDEX)
    builder->accesses[summary->access_count + summary->walk_count++] =
        (ArrayAccess){.possible = TERM_TRUE, .offset = id, .loop_uses = loop_uses, .file = ""};
}

static void add_walks(Builder *builder) {
  const Reader *reader = builder->reader;
  const Terms *terms = builder->terms;
  for (const Action *at = reader->actions; at < reader->actions + reader->action_count; at++)
    if (!at->instruction) add_walk(builder, at->address, at->loop_uses);
  for (const Term *term = terms->items; term < terms->items + terms->count; term++)
    if (term->op == TERM_LESS) add_walk(builder, term->a, 0);
}

static void note_action(Builder *builder, const Action *action) {
  Terms *terms = builder->terms;
  Summary *summary = builder->summary;
  TermId possible = term_known(terms, action->condition, false);
  bool is_indexed = action->address != NO_TERM && term_consume(terms, action->address) & USES_INDEX;
  summary->has_atomics |= action->has_effect && !ptx_is(action->instruction, "st");
  if (action->has_effect) summary->acts = term_or(terms, summary->acts, possible);
  if (action->has_effect || is_indexed)
    summary->touches = term_or(terms, summary->touches, possible);
  if (action->address != NO_TERM) add_access(builder, action);
  for (int index = 0; index < BLOCK_SIZE; index++) add_unstrided(builder, action, possible, index);
}

/* `fits` would be too large as a decision diagram, so it is a plain tree of choices. */
static TermId choice(Terms *terms, TermId condition, TermId yes, TermId no) {
  if (condition <= TERM_TRUE) return condition ? yes : no;
  return term_add(terms, (Term){.op = TERM_SELECT, .bits = 1, .a = condition, .b = yes, .c = no});
}

/* The condition that an access is inside its array. An offset may be as far below 0 as the first
   thread's is, since that is taken for a stencil's halo. */
static TermId is_inside(Terms *terms, const ArrayAccess *access, Substitution *first_thread) {
  Term size = {.op = TERM_ARRAY_SIZE, .bits = 64, .value = access->word, .uses = USES_ARRAY_SIZE};
  TermId last = term_binary(terms, TERM_SUB, true, term_add(terms, size),
                            term_constant(terms, 64, access->size));
  TermId first = term_binary(terms, TERM_MIN, true, term_constant(terms, 64, 0),
                             term_substitute(terms, first_thread, access->offset));
  return term_not(terms,
                  term_or(terms, term_compare(terms, TERM_LESS, true, last, access->offset, 0),
                          term_compare(terms, TERM_LESS, true, access->offset, first, 0)));
}

/* Builds Summary.fits. A thread fits if every access that it must make is inside its array, and it
   may have some effect whose own accesses are all inside too. */
static TermId build_fits(Builder *builder) {
  const Reader *reader = builder->reader;
  Terms *terms = builder->terms;
  TermId zero = term_constant(terms, 32, 0), zeros[] = {zero, zero, zero, zero, zero, zero};
  Substitution first_thread = {FIRST_BUILTIN, COUNT_OF(zeros), zeros, 0};
  TermId inside[MOST_FITTED], all = TERM_TRUE, any = TERM_FALSE, previous = NO_TERM;
  uint32_t count = builder->summary->access_count, effects = 0;
  if (count > MOST_FITTED) count = MOST_FITTED;
  for (uint32_t i = 0; i < count; i++) {
    const ArrayAccess *access = &builder->accesses[i];
    bool is_indexed = terms->items[access->offset].uses & USES_INDEX;
    inside[i] = is_indexed ? is_inside(terms, access, &first_thread) : TERM_TRUE;
    all = choice(terms, choice(terms, access->certain, inside[i], TERM_TRUE), all, TERM_FALSE);
  }
  for (const Action *at = reader->actions; at < reader->actions + reader->action_count; at++) {
    if (!at->has_effect || at->condition == previous) continue;
    if (effects++ == MOST_FITTED) return choice(terms, builder->summary->acts, all, TERM_FALSE);
    TermId fits = term_known(terms, previous = at->condition, false);
    for (uint32_t i = 0; i < count; i++)
      if (term_implies(terms, at->condition, builder->conditions[i]))
        fits = choice(terms, inside[i], fits, TERM_FALSE);
    any = choice(terms, fits, TERM_TRUE, any);
  }
  return choice(terms, any, all, TERM_FALSE);
}

static uint32_t find_scales(const Terms *terms) {
  uint32_t scales = 0;
  for (const Term *term = terms->items; term < terms->items + terms->count; term++) {
    uint32_t a = terms->items[term->a].uses, b = terms->items[term->b].uses;
    if (term->op == TERM_MUL) scales |= (a & USES_INDEX ? b : 0) | (b & USES_INDEX ? a : 0);
  }
  return scales & USES_SIZES & ~USES_GRID_SIZE;
}

/* The roots are the terms that the summary names directly. `numbers` has an entry for each term.
   This marks the roots there, or else renumbers them from it. */
static void visit_roots(Builder *builder, TermId *numbers, bool marks) {
  Summary *summary = builder->summary;
  TermId *roots[4 + COUNT_OF(summary->unstrided) + 3 * COUNT_OF(builder->accesses)] = {
      &summary->acts, &summary->touches, &summary->fits, &summary->strided};
  size_t count = 4;
  for (size_t i = 0; i < COUNT_OF(summary->unstrided); i++) roots[count++] = &summary->unstrided[i];
  for (ArrayAccess *at = builder->accesses;
       at < builder->accesses + summary->access_count + summary->walk_count; at++) {
    roots[count++] = &at->possible;
    roots[count++] = &at->certain;
    roots[count++] = &at->offset;
  }
  for (size_t i = 0; i < count; i++) {
    if (marks)
      numbers[*roots[i]] = 1;
    else
      *roots[i] = numbers[*roots[i]];
  }
}

static const TermId *list_terms(Builder *builder, TermOp op, uint32_t *count) {
  const Summary *summary = builder->summary;
  for (TermId id = 0; id < summary->term_count; id++) *count += summary->terms[id].op == op;
  TermId *list = arena_alloc(builder->arena, *count * sizeof *list), *next = list;
  for (TermId id = 0; list && id < summary->term_count; id++)
    if (summary->terms[id].op == op) *next++ = id;
  return list;
}

/* Copies to the arena the terms that the summary refers to. */
static Status keep_terms(Builder *builder, TermId *numbers) {
  Summary *summary = builder->summary;
  const Term *items = builder->terms->items;
  visit_roots(builder, numbers, true);
  numbers[TERM_FALSE] = numbers[TERM_TRUE] = 1;
  for (size_t id = builder->terms->count; id--; summary->term_count += numbers[id])
    if (numbers[id]) numbers[items[id].a] = numbers[items[id].b] = numbers[items[id].c] = 1;
  Term *kept = arena_alloc(builder->arena, summary->term_count * sizeof *kept);
  if (!(summary->terms = kept)) return ERR_HOST_MEMORY;
  for (TermId id = 0, count = 0; id < builder->terms->count; id++) {
    if (!numbers[id]) continue;
    Term *term = &kept[numbers[id] = count++];
    *term = items[id];
    term->a = numbers[term->a];
    term->b = numbers[term->b];
    term->c = numbers[term->c];
    if (term->op == TERM_BUILTIN) summary->uses |= term->uses;
    if (term->op == TERM_DIV && !(kept[term->b].uses & USES_INDEX))
      summary->divisors |= kept[term->b].uses;
  }
  visit_roots(builder, numbers, false);
  summary->parameters = list_terms(builder, TERM_PARAMETER, &summary->parameter_count);
  summary->iterations = list_terms(builder, TERM_ITERATION, &summary->iteration_count);
  return summary->parameters && summary->iterations ? OK : ERR_HOST_MEMORY;
}

static Status keep_accesses(Builder *builder) {
  uint32_t count = builder->summary->access_count + builder->summary->walk_count;
  ArrayAccess *kept = arena_alloc(builder->arena, count * sizeof *kept);
  if (!(builder->summary->accesses = kept)) return ERR_HOST_MEMORY;
  for (uint32_t i = 0; i < count; i++) {
    const char *file = (kept[i] = builder->accesses[i]).file;
    bool repeats = i && file == builder->accesses[i - 1].file;
    kept[i].file = repeats ? kept[i - 1].file : arena_strndup(builder->arena, file, strlen(file));
    if (!kept[i].file) return ERR_HOST_MEMORY;
  }
  return OK;
}

static Status build(Builder *builder) {
  Reader *reader = builder->reader;
  Terms *terms = builder->terms;
  Summary *summary = builder->summary;
  for (int i = 0; i < BUILTIN_COUNT; i++)
    term_add(terms, (Term){.op = TERM_BUILTIN, .bits = 32, .value = i, .uses = 1u << i});
  read_kernel_body(reader);
  TRY(terms->status);
  *summary = (Summary){.accesses = builder->accesses,
                       .strided = reader->strided,
                       .strides = reader->strides,
                       .scales = find_scales(terms),
                       .splits_barriers = reader->splits_barriers,
                       .hides_indices = reader->hides_indices};
  for (size_t i = 0; i < reader->action_count; i++)
    if (reader->actions[i].instruction) note_action(builder, &reader->actions[i]);
  add_walks(builder);
  unsigned sets = terms->axis_sets & ~1u;
  summary->axes_apart = sets & (sets - 1);
  summary->fits = build_fits(builder);
  find_simple_guard(terms, summary);
  TRY(terms->status);
  TermId *numbers = mem_zalloc(terms->count, sizeof *numbers);
  Status status = numbers ? keep_terms(builder, numbers) : ERR_HOST_MEMORY;
  mem_free(numbers);
  return status == OK ? keep_accesses(builder) : status;
}

Status ptx_summarize(const PtxModule *module, const PtxFunction *kernel, Arena *arena,
                     const Summary **out) {
  Reader reader = {.module = module,
                   .kernel = kernel,
                   .values = mem_alloc(kernel->register_count * sizeof(TermId)),
                   .callees = mem_zalloc(module->function_count, 1)};
  Builder builder = {&reader, &reader.terms, arena_alloc(arena, sizeof(Summary)), .arena = arena};
  terms_open(&reader.terms, STEPS_PER_INSTRUCTION * (kernel->instruction_count + 50LL));
  Status status =
      reader.values && reader.callees && builder.summary ? reader.terms.status : ERR_HOST_MEMORY;
  for (uint32_t i = 0; status == OK && i < kernel->register_count; i++) reader.values[i] = NO_TERM;
  if (status == OK)
    status = mem_reserve(&reader.actions, &reader.action_capacity, 1, sizeof(Action));
  if (status == OK) status = build(&builder);
  *out = status == OK ? builder.summary : NULL;
  terms_close(&reader.terms);
  mem_free(reader.values);
  mem_free(reader.callees);
  mem_free(reader.actions);
  return status == ERR_USAGE ? OK : status;
}
