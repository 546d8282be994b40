#include "runtime/launch/derive.h"

#include "runtime/launch/repeats.h"

#include <inttypes.h>

enum {
  WARP = 32,
  /* Without atomics, many short blocks keep the memory busier than one round of long ones. */
  ROUNDS_WITHOUT_ATOMICS = 32
};

static int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }
static int64_t most(int64_t a, int64_t b) { return a > b ? a : b; }

static bool reads(const Derivation *derivation, int index) {
  const PtxTraits *traits = &derivation->info->traits;
  return (traits->thread_axes | traits->block_axes << 3) >> index & 1;
}

static Status give_up(Derivation *derivation, const char *doubt) {
  derivation->doubt = doubt;
  return ERR_USAGE;
}

static Status decide(Derivation *derivation, int variable, Basis basis, int64_t count) {
  derivation->basis[variable] = basis;
  derivation->counts[variable] = count;
  return OK;
}

/* Gives every index that the kernel reads its full range. The grid's size is open too; the block's
   is `derivation->block`. */
static void open_indices(Derivation *derivation) {
  Range *builtins = derivation->probe->builtins;
  for (int axis = 0; axis < 3; axis++) {
    bool has_blocks = reads(derivation, BLOCK_INDEX + axis);
    builtins[THREAD_INDEX + axis] = (Range){0, derivation->block[axis] - 1};
    builtins[BLOCK_INDEX + axis] = (Range){0, has_blocks ? INT32_MAX : 0};
    builtins[BLOCK_SIZE + axis] = range_of(derivation->block[axis]);
    builtins[GRID_SIZE + axis] = (Range){1, has_blocks ? INT32_MAX : 1};
  }
}

/* The count that a condition gives without the comparisons that involve other variables. */
static int64_t count_alone(Probe *probe, TermId condition, int variable) {
  probe->ignored = USES_INDEX & ~uses_of(variable);
  int64_t count = probe_count(probe, condition, variable);
  probe->ignored = 0;
  return count;
}

/* The state of the arrays at the first thread that overruns one of them. Each field is a set of
   words. A plain access is one whose offset is a fixed multiple of the index, plus a constant. */
typedef struct Ends {
  uint64_t open;    /* all accesses to the array are plain, and still inside */
  uint64_t partial; /* a plain write to it is still inside, but another access is not */
  uint64_t shifted; /* a plain access that advances one element per thread is outside */
} Ends;

static Ends find_ends(Derivation *derivation, int variable, int64_t count) {
  Probe *probe = derivation->probe;
  const Summary *summary = probe->summary;
  uint64_t open = 0, ended = 0, shifted = 0, writable = 0;
  Range before[BLOCK_SIZE];
  memcpy(before, probe->builtins, sizeof before);
  for (int index = 0; index < BLOCK_SIZE; index++) probe->builtins[index] = range_of(0);
  for (uint32_t i = 0; i < summary->access_count; i++) {
    const ArrayAccess *access = &summary->accesses[i];
    const Term *term = &summary->terms[access->offset];
    if (!(term->uses & axis_uses(variable % 3)) ||
        !probe_may(probe, access->possible, variable, count, count))
      continue;
    bool is_plain = !term->bends && !(term->uses & (USES_PARAMETER | USES_LOOP)) &&
                    (term->uses & USES_INDEX) == (summary->uses & USES_INDEX);
    Range offset = probe_value(probe, access->offset);
    bool is_inside = offset.low >= 0 && offset.high <= probe->sizes[access->word] - access->size;
    *(is_plain && is_inside ? &open : &ended) |= 1ULL << access->word;
    writable |= (uint64_t)(is_plain && is_inside && access->writes) << access->word;
    probe_set(probe, variable, count + 1, count + 1);
    if (is_plain && !is_inside &&
        probe_value(probe, access->offset).low - access->size == offset.low)
      shifted |= 1ULL << access->word;
  }
  memcpy(probe->builtins, before, sizeof before);
  return (Ends){open & ~ended, writable & ended, shifted};
}

/* Counts the threads whose accesses all fit the arrays. */
static Status count_from_arrays(Derivation *derivation, int variable) {
  const ArrayExtents *extents = derivation->extents;
  int64_t count = probe_count(derivation->probe, derivation->probe->summary->fits, variable);
  if (count == UNBOUNDED || (!count && extents->most_size))
    return give_up(derivation, "no guard or array bounds its index");
  /* If the arrays have one length, `a[i + 1]` is probably a mistake. Launching fewer threads would
     hide it from the bounds check. */
  if (extents->least_size == extents->most_size && count < extents->most_size &&
      2 * count > extents->most_size && kernel_rank(derivation->info) == 1 &&
      find_ends(derivation, variable, count).shifted)
    return decide(derivation, variable, BASIS_LENGTH, extents->most_size);
  return decide(derivation, variable, BASIS_ARRAYS, count);
}

/* Counts the threads of a variable that has no guard of its own. `stands_alone` says that no other
   index can be meant to extend it, as blockIdx extends threadIdx. */
static Status count_unguarded(Derivation *derivation, int variable, bool stands_alone) {
  Probe *probe = derivation->probe;
  Spacing spacing = spacing_of_indices(probe, variable);
  bool is_spaced = spacing.threads < UNBOUNDED;
  const ArrayExtents *extents = derivation->extents;
  /* The spacing of a pitched array's rows includes their padding. */
  bool is_padded = extents->pitched && is_spaced;
  if (is_padded && spacing.sure && variable % 3 == 0 && extents->shaped &&
      extents->least_size == extents->most_size && extents->threads[0] <= spacing.threads &&
      (variable >= BLOCK_INDEX || !reads(derivation, BLOCK_INDEX)))
    return decide(derivation, variable, BASIS_SHAPE, extents->threads[0]);
  if (!spacing.sure || (!is_spaced && !stands_alone) || (is_padded && variable >= BLOCK_INDEX))
    return give_up(derivation, "its indices can be read in more than one way");
  /* The block must have the spacing's size, even if a guard leaves some of its threads idle. */
  if (variable < BLOCK_INDEX && spacing.threads <= derivation->function->max_threads)
    return decide(derivation, variable, BASIS_SPACING, spacing.threads);
  int64_t guarded = probe_count(probe, probe->summary->acts, variable);
  if (guarded < UNBOUNDED && guarded <= spacing.threads)
    return decide(derivation, variable, BASIS_GUARD, guarded);
  if (is_spaced) return decide(derivation, variable, BASIS_SPACING, spacing.threads);
  return count_from_arrays(derivation, variable);
}

/* Lowers the count if each thread handles several elements at a fixed distance: see repeats.h. */
static Status limit_by_repeats(Derivation *derivation, int variable) {
  Spacing spacing = spacing_of_repeats(
      derivation->probe, variable,
      derivation->basis[variable] == BASIS_SPACING ? derivation->counts[variable] : 0);
  if (derivation->basis[variable] == BASIS_NONE) {
    bool is_block = spacing.sure && spacing.threads % WARP == 0 &&
                    spacing.threads < derivation->block[variable];
    return is_block ? decide(derivation, variable, BASIS_SPACING, spacing.threads) : OK;
  }
  if (spacing.threads >= derivation->counts[variable]) return OK;
  if (!spacing.sure) return give_up(derivation, "its threads may repeat each other's work");
  return decide(derivation, variable, BASIS_SPACING, spacing.threads);
}

/* A loop that strides by blockDim is correct with any block, so the work outside it sets the
   size. */
static Status size_strided_block(Derivation *derivation, int axis) {
  Probe *probe = derivation->probe;
  int64_t own = count_alone(probe, probe->summary->unstrided[axis], axis);
  if (own == UNBOUNDED && derivation->info->traits.block_axes)
    return count_unguarded(derivation, axis, false);
  if (own == UNBOUNDED) return count_from_arrays(derivation, axis);
  bool has_results = probe->summary->results >> (BLOCK_SIZE + axis) & 1;
  if (has_results || own > derivation->block[axis])
    return decide(derivation, axis, BASIS_GUARD, own);
  return decide(derivation, axis, BASIS_STRIDE, derivation->block[axis]);
}

static Status size_block(Derivation *derivation, int axis) {
  Probe *probe = derivation->probe;
  const Summary *summary = probe->summary;
  bool scales = summary->scales >> (BLOCK_SIZE + axis) & 1,
       strides = summary->strides >> (BLOCK_SIZE + axis) & 1;
  if (scales && strides) return OK;
  Range *size = &probe->builtins[BLOCK_SIZE + axis];
  *size = (Range){1, UNBOUNDED};
  if (strides) return size_strided_block(derivation, axis);
  int64_t own = count_alone(probe, summary->acts, axis);
  if (scales ? own && own <= derivation->function->max_threads : own < UNBOUNDED)
    decide(derivation, axis, BASIS_GUARD, own);
  else if (!scales)
    TRY(count_unguarded(derivation, axis, !derivation->info->traits.block_axes));
  /* As in `blockIdx.x * 1024 + k * blockDim.x + threadIdx.x`, where the right block depends on
     k. */
  if (derivation->basis[axis] == BASIS_SPACING && summary->uses >> (BLOCK_SIZE + axis) & 1)
    return give_up(derivation, "it mixes blockDim with a fixed size");
  *size = range_of(derivation->block[axis]);
  return limit_by_repeats(derivation, axis);
}

Status derive_block(Derivation *derivation) {
  Demand *demand = &derivation->demand;
  uint8_t axes = derivation->info->traits.thread_axes;
  const Summary *summary = derivation->probe->summary;
  bool has_spacing = false;
  if (summary->divisors & USES_SIZES & ~USES_GRID_SIZE & ~summary->scales & ~summary->strides)
    return give_up(derivation, "it divides its work by the size of its block");
  demand->rank = axes & 4 ? 3 : axes & 2 ? 2 : 1;
  for (int axis = 0; axis < 3; axis++)
    if (!reads(derivation, axis)) demand->fixed[axis] = 1;
  geometry_block(derivation->function, demand, derivation->block);
  for (int axis = 0; axis < 3; axis++) {
    if (demand->fixed[axis]) continue;
    open_indices(derivation);
    TRY(size_block(derivation, axis));
    if (derivation->basis[axis] == BASIS_NONE) continue;
    demand->fixed[axis] = derivation->block[axis] = most(1, derivation->counts[axis]);
    has_spacing |= derivation->basis[axis] == BASIS_SPACING;
  }
  /* A spacing may depend on the block's sizes along the other axes, so then those must not
     change. */
  if (!has_spacing) geometry_block(derivation->function, demand, derivation->block);
  for (int axis = 0; axis < 3; axis++)
    if (has_spacing || !reads(derivation, BLOCK_INDEX + axis))
      demand->fixed[axis] = derivation->block[axis];
  return OK;
}

/* How many threads along an axis fill the device, given the blocks along the other axes. */
static Status count_filling(Derivation *derivation, int axis, int64_t *threads) {
  const Function *function = derivation->function;
  const Summary *summary = derivation->probe->summary;
  const int64_t *block = derivation->block;
  int resident = 0, rounds = ROUNDS_WITHOUT_ATOMICS;
  int64_t size = least(block[0] * block[1] * block[2], function->max_threads);
  TRY(DRIVER_CALL(function->context, cuOccupancyMaxActiveBlocksPerMultiprocessor, &resident,
                  function->handle, (int)size, (size_t)derivation->demand.shared));
  if (summary->has_atomics || derivation->demand.cooperative) rounds = 1;
  int64_t blocks = (int64_t)resident * function->context->device->multiprocessors * rounds;
  for (int other = 0; other < 3; other++)
    blocks /= derivation->probe->builtins[GRID_SIZE + other].low;
  *threads = least(most(blocks, 1), function->context->device->max_grid[axis]) * block[axis];
  return OK;
}

/* A grid-stride loop is correct with any grid, so this asks for enough threads to fill the device,
   and at least those that the work outside the loop needs. */
static Status count_strided(Derivation *derivation, int variable, int64_t guarded) {
  Probe *probe = derivation->probe;
  const Summary *summary = probe->summary;
  int64_t own = count_alone(probe, summary->unstrided[variable], variable), filling = 0;
  if (own == UNBOUNDED) return count_from_arrays(derivation, variable);
  if (summary->results >> (BLOCK_SIZE + variable) & 1) {
    derivation->demand.exact |= 1u << variable % 3;
    return decide(derivation, variable, BASIS_GUARD, own);
  }
  TRY(count_filling(derivation, variable % 3, &filling));
  int64_t working = most(1, count_alone(probe, summary->strided, variable));
  int64_t count = least(guarded, least(working, filling));
  return decide(derivation, variable, own > count ? BASIS_GUARD : BASIS_STRIDE, most(own, count));
}

/* Counts the threads along one axis of the grid. With `guarded_only`, an axis that has no guard of
   its own is left undecided. */
static Status count_axis(Derivation *derivation, int axis, bool guarded_only) {
  Probe *probe = derivation->probe;
  const Summary *summary = probe->summary;
  int variable = BLOCK_INDEX + axis;
  int64_t guarded = count_alone(probe, summary->acts, variable);
  if (guarded_only && guarded == UNBOUNDED) return OK;
  if (summary->strides >> (GRID_SIZE + axis) & 1)
    return count_strided(derivation, variable, guarded);
  /* The grid's size may serve as an image's width, or only to number the blocks of a 2-D grid. */
  bool uses_size = summary->uses >> (GRID_SIZE + axis) & 1;
  bool is_width = uses_size && kernel_rank(derivation->info) > 1 &&
                  (summary->axes_apart || probe_count(probe, summary->acts, variable) == UNBOUNDED);
  if (is_width || (uses_size && kernel_rank(derivation->info) == 1))
    derivation->demand.exact |= 1u << axis;
  if (guarded < UNBOUNDED)
    decide(derivation, variable, BASIS_GUARD, guarded);
  else if (is_width && derivation->extents->shaped)
    decide(derivation, variable, BASIS_SHAPE, derivation->extents->threads[axis]);
  else if (is_width && summary->axes_apart)
    return give_up(derivation, "it takes a width from the size of its grid");
  else
    TRY(count_unguarded(derivation, variable, true));
  bool may_repeat = summary->iteration_count || derivation->basis[variable] == BASIS_SPACING;
  return may_repeat ? limit_by_repeats(derivation, variable) : OK;
}

/* True if the last thread's 32-bit index overflows before it is widened to 64 bits. */
static bool overflows(Derivation *derivation) {
  Probe *probe = derivation->probe;
  const Summary *summary = probe->summary;
  bool found = false;
  for (int axis = 0; axis < 3; axis++) {
    int64_t last = derivation->demand.threads[axis] - 1;
    probe_set(probe, BLOCK_INDEX + axis, last, last);
  }
  probe->iterations = FIRST_ITERATION;
  for (TermId id = 0; id < summary->term_count && !found; id++) {
    const Term *term = &summary->terms[id];
    if (term->op != TERM_CONVERT || term->bits < 64 || term->bends || !(term->uses & USES_INDEX))
      continue;
    Range meant = probe_value(probe, id);
    probe->wraps = true;
    Range machine = probe_value(probe, id);
    probe->wraps = false;
    found = machine.high < meant.low && meant.low > INT32_MAX;
  }
  probe->iterations = ANY_ITERATION;
  return found;
}

/* Marks the axis as exact if the spare threads of its last block may touch memory. It tests at
   least one spare thread, because the block may still change. */
static void check_last_block(Derivation *derivation, int axis) {
  Probe *probe = derivation->probe;
  int64_t threads = derivation->demand.threads[axis], size = derivation->block[axis];
  int64_t last = (threads + size - 1) / size * size - 1, end = most(threads, last);
  Basis basis = derivation->basis[BLOCK_INDEX + axis];
  bool strides = probe->summary->strides >> (GRID_SIZE + axis) & 1;
  probe->wraps = true;
  if (basis != BASIS_NONE && (!strides || basis == BASIS_ARRAYS) &&
      probe_may(probe, probe->summary->touches, BLOCK_INDEX + axis, threads, end) &&
      probe_find(probe, probe->summary->touches, BLOCK_INDEX + axis, threads, end) >= 0)
    derivation->demand.exact |= 1u << axis;
  probe->wraps = false;
  probe_set(probe, BLOCK_INDEX + axis, 0, last);
}

bool derive_is_guarded(const Derivation *derivation) {
  for (int variable = 0; variable < BLOCK_SIZE; variable++) {
    Basis basis = derivation->basis[variable];
    if (basis == BASIS_ARRAYS || basis == BASIS_SHAPE ||
        (basis == BASIS_SPACING && variable >= BLOCK_INDEX && kernel_rank(derivation->info) > 1))
      return false;
  }
  return true;
}

Status derive_threads(Derivation *derivation) {
  Probe *probe = derivation->probe;
  Demand *demand = &derivation->demand;
  if (probe->summary->divisors & USES_GRID_SIZE & ~probe->summary->strides)
    return give_up(derivation, "it divides its work by the size of its grid");
  demand->exact = 0;
  open_indices(derivation);
  memcpy(demand->threads, derivation->block, sizeof demand->threads);
  for (int axis = 0; axis < 3; axis++) {
    derivation->basis[BLOCK_INDEX + axis] = BASIS_NONE;
    if (derivation->basis[axis] != BASIS_NONE && !derivation->counts[axis]) demand->threads[0] = 0;
  }
  /* The axes with guards come first, as their ranges help to bound the others. */
  for (int turn = 0; turn < 6 && demand->threads[0]; turn++) {
    int axis = turn % 3, variable = BLOCK_INDEX + axis;
    if (!reads(derivation, variable) || derivation->basis[variable] != BASIS_NONE) continue;
    TRY(count_axis(derivation, axis, turn < 3));
    if (derivation->basis[variable] == BASIS_NONE) continue;
    int64_t size = derivation->block[axis], threads = derivation->counts[variable];
    if (!(demand->threads[axis] = threads)) return OK;
    probe_set(probe, variable, 0, threads - 1);
    probe->builtins[GRID_SIZE + axis] = range_of((threads + size - 1) / size);
  }
  if (!demand->threads[0]) return OK;
  for (int axis = 0; axis < 3; axis++) check_last_block(derivation, axis);
  for (int variable = 0; variable < BLOCK_SIZE; variable++) {
    if (derivation->basis[variable] != BASIS_ARRAYS) continue;
    Ends ends = find_ends(derivation, variable, derivation->counts[variable]);
    if (ends.partial)
      derivation->doubt = "it has no guard, and its last elements are too few for a thread";
    if (ends.open) derivation->doubt = "it has no guard, and its arrays differ in length";
  }
  if (kernel_rank(derivation->info) > 1 && !derive_is_guarded(derivation) &&
      spacing_overlaps(probe, demand->threads))
    return give_up(derivation, "its indices can be read in more than one way");
  if (overflows(derivation)) derivation->doubt = "its 32-bit index overflows; use size_t for it";
  return OK;
}

bool derive_admits_none(Derivation *derivation) {
  Probe *probe = derivation->probe;
  const Summary *summary = probe->summary;
  Derivation widest = *derivation;
  for (int axis = 0; axis < 3; axis++) widest.block[axis] = derivation->function->max_threads;
  open_indices(&widest);
  bool found = false;
  for (int axis = 0; axis < 3 && !found; axis++) {
    int variable = reads(derivation, BLOCK_INDEX + axis) ? BLOCK_INDEX + axis : axis;
    probe->ignored = (USES_INDEX & ~uses_of(variable)) | (USES_SIZES & ~summary->scales);
    found = !probe_count(probe, summary->acts, variable);
  }
  probe->ignored = 0;
  return found;
}

bool derive_lacks_guard(Derivation *derivation, int axis) {
  open_indices(derivation);
  return probe_count(derivation->probe, derivation->probe->summary->touches, BLOCK_INDEX + axis) ==
         UNBOUNDED;
}

/* The line of the comparison whose result changes after the last thread, or else of the first
   comparison on this variable. */
static int guard_line(Derivation *derivation, int variable) {
  Probe *probe = derivation->probe;
  int64_t count = derivation->counts[variable];
  int line = 0;
  for (int index = 0; index < BLOCK_SIZE; index++) probe->builtins[index] = range_of(0);
  for (TermId id = 0; id < probe->summary->term_count; id++) {
    const Term *term = &probe->summary->terms[id];
    if (!term->line || !(term->uses >> variable & 1)) continue;
    if (count && probe_may(probe, id, variable, count - 1, count - 1) !=
                     probe_may(probe, id, variable, count, count))
      return term->line;
    if (!line) line = term->line;
  }
  return line;
}

static void explain_variable(Derivation *derivation, int variable, Text *text) {
  static const char *const phrases[] = {[BASIS_GUARD] = " admits",
                                        [BASIS_STRIDE] = "its loop strides, and gets",
                                        [BASIS_SPACING] = "its index has room for",
                                        [BASIS_ARRAYS] = "its arrays have room for",
                                        [BASIS_LENGTH] = "the length of its arrays gives",
                                        [BASIS_SHAPE] = "the shape of its arrays gives"};
  int axis = variable % 3;
  int64_t count = derivation->counts[variable], size = derivation->block[axis];
  Basis basis = derivation->basis[variable], block = derivation->basis[axis];
  bool in_blocks = variable != axis &&
                   (!reads(derivation, axis) || block == BASIS_GUARD || block == BASIS_STRIDE);
  if (in_blocks) count = (count + size - 1) / size;
  int line = basis == BASIS_GUARD ? guard_line(derivation, variable) : 0;
  if (basis == BASIS_GUARD) text_format(text, line ? "the guard on line %d" : "its guard", line);
  text_format(text, "%s %" PRId64 " %s%s", phrases[basis], count, in_blocks ? "block" : "thread",
              count == 1 ? "" : "s");
  if (variable == axis) text_add(text, " in a block");
  if (kernel_rank(derivation->info) > 1) text_format(text, " along %c", "xyz"[axis]);
}

void derive_explain(Derivation *derivation, Text *text) {
  size_t start = text->length;
  for (int i = 0; i < BLOCK_SIZE; i++) {
    int variable = (i + BLOCK_INDEX) % BLOCK_SIZE;
    if (derivation->basis[variable] == BASIS_NONE) continue;
    if (text->length > start) text_add(text, ", and ");
    explain_variable(derivation, variable, text);
  }
}
