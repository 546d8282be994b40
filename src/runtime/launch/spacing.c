#include "runtime/launch/spacing.h"

enum { MOST_PLACES = 32 };

/* How far a linear term moves when an index goes from 0 to 1. */
static int64_t slope(Probe *probe, TermId id, int index) {
  if (!(probe->summary->terms[id].uses >> index & 1)) return 0;
  Range start = probe_value(probe, id);
  probe->builtins[index] = range_of(1);
  Range next = probe_value(probe, id);
  probe->builtins[index] = range_of(0);
  return range_distance(start, next);
}

/* True if the term continues from one block to the next, as a global index does. */
static bool is_global(Probe *probe, TermId id, int axis) {
  int64_t step = slope(probe, id, THREAD_INDEX + axis),
          whole = slope(probe, id, BLOCK_INDEX + axis);
  return step && whole % step == 0 && whole / step == probe->builtins[BLOCK_SIZE + axis].low;
}

Step step_along(Probe *probe, TermId id, int variable) {
  int axis = variable % 3, index = variable == axis || is_global(probe, id, axis) ? axis : variable;
  return (Step){index, slope(probe, id, index),
                index == axis ? 1 : probe->builtins[BLOCK_SIZE + axis].low};
}

int64_t threads_within(Step step, int64_t gap) {
  bool fits =
      step.size && gap && gap % step.size == 0 && gap / step.size < UNBOUNDED / step.threads;
  return fits ? gap / step.size * step.threads : UNBOUNDED;
}

static bool has_other_index(const Term *term, int variable) {
  uint32_t own = uses_of(variable);
  return !(term->bends & own) && term->bits > 1 && term->uses & own &&
         term->uses & USES_INDEX & ~own;
}

/* True if the guard admits more than one value of an index, in the form that the term uses it. */
static bool varies(Probe *probe, TermId id, int index) {
  int axis = index % 3, variable = is_global(probe, id, axis) ? BLOCK_INDEX + axis : index;
  int64_t second = index == axis ? 1 : probe->builtins[BLOCK_SIZE + axis].low;
  for (int other = 0; other < BLOCK_SIZE; other++) probe->builtins[other] = (Range){0, INT32_MAX};
  bool may = probe_count(probe, probe->summary->acts, variable) > second;
  for (int other = 0; other < BLOCK_SIZE; other++) probe->builtins[other] = range_of(0);
  return may;
}

/* The spacing in one term: the next larger coefficient of another index, in steps of this variable.
   Coefficients may be equal, as when a width is 1. The outer index is then taken to be the one
   whose guard admits several values, or else the later one. That last guess is sure only within one
   axis, or if the kernel never uses its axes separately. */
static Spacing spacing_in(Probe *probe, TermId id, int variable) {
  const Summary *summary = probe->summary;
  Spacing spacing = {UNBOUNDED, true};
  Step step = step_along(probe, id, variable);
  int axis = variable % 3;
  int64_t firm = UNBOUNDED; /* the spacing from only the indices that vary in this call */
  bool has_own_block = variable == axis && slope(probe, id, BLOCK_INDEX + axis) >= step.size;
  int64_t own_thread = step.index == axis ? 0 : slope(probe, id, axis);
  bool is_doubtful = false;
  uint32_t bends = summary->terms[id].bends & USES_INDEX;
  if (bends & (has_own_block ? axis_uses(axis) : USES_INDEX)) return (Spacing){UNBOUNDED, false};
  for (int other = 0; other < BLOCK_SIZE; other++) {
    bool same_axis = other % 3 == axis;
    /* If another axis's threadIdx has a coefficient no larger than ours, its blockIdx may just
       extend that threadIdx, and say nothing about this variable. */
    int64_t inner = other >= BLOCK_INDEX && !same_axis ? slope(probe, id, other % 3) : 0;
    bool continues = inner && inner <= step.size;
    if (other == step.index || other == variable || bends >> other & 1 ||
        (continues && has_own_block) || (inner && is_global(probe, id, other % 3)))
      continue;
    int64_t gap = slope(probe, id, other), threads = threads_within(step, gap);
    /* A coefficient between those of this axis's threadIdx and blockIdx is unusual, so doubt it. */
    is_doubtful |= !same_axis && own_thread && gap > own_thread && gap < step.size;
    bool is_guarded = !same_axis && summary->terms[summary->acts].uses >> other & 1;
    bool is_idle = is_guarded && threads < UNBOUNDED && !varies(probe, id, other);
    bool is_tie = gap == step.size;
    /* With equal multiples, the guard of the other index may be hiding that it is the outer one. */
    is_doubtful |= is_tie && is_idle && variable >= BLOCK_INDEX;
    if (is_tie && (is_guarded ? is_idle : same_axis ? other < step.index : other % 3 < axis))
      continue;
    if (!is_idle && threads < firm) firm = threads;
    if (threads >= spacing.threads) continue;
    spacing.threads = threads;
    spacing.sure = !continues && (!is_tie || same_axis || !summary->axes_apart);
  }
  spacing.sure &= !is_doubtful;
  /* An index that is always 0 in this call may really be the inner one, so the arrays' sizes must
     confirm a spacing that comes from it. */
  if (spacing.threads < firm)
    spacing.sure &= probe_count(probe, summary->fits, variable) == spacing.threads;
  return spacing;
}

/* The next term that gives evidence of this kind, or TERM_FALSE. A term that is not an address
   counts only if it combines indices that its operands keep apart. */
static TermId next_term(const Summary *summary, Evidence evidence, int variable, uint32_t *at) {
  const Term *terms = summary->terms;
  while (evidence == OTHER_TERMS && ++*at < summary->term_count)
    if (has_other_index(&terms[*at], variable) && terms[*at].op != TERM_CARRIED &&
        !(terms[*at].uses & summary->strides & USES_GRID_SIZE) &&
        !has_other_index(&terms[terms[*at].a], variable) &&
        !has_other_index(&terms[terms[*at].b], variable))
      return *at;
  while (evidence != OTHER_TERMS && *at < summary->access_count) {
    const ArrayAccess *access = &summary->accesses[(*at)++];
    if (access->is_store == (evidence == STORES) &&
        has_other_index(&terms[access->offset], variable))
      return access->offset;
  }
  return TERM_FALSE;
}

Spacing spacing_of_indices(Probe *probe, int variable) {
  Spacing spacing = {UNBOUNDED, true};
  Probe saved = *probe;
  probe_move_to_origin(probe);
  bool found = false;
  for (Evidence evidence = STORES; evidence <= OTHER_TERMS && !found; evidence++) {
    TermId id;
    for (uint32_t at = 0, count = 0;
         count++ < MOST_PLACES && (id = next_term(probe->summary, evidence, variable, &at));) {
      Spacing next = spacing_in(probe, id, variable);
      bool disagrees = found && evidence != STORES && next.threads != spacing.threads;
      /* A term such as `x + 2 * y < n` need not be a flattened index at all. */
      bool is_guess =
          evidence == OTHER_TERMS && variable >= BLOCK_INDEX && next.threads < UNBOUNDED;
      spacing.sure &= next.sure && !disagrees && !is_guess;
      if (next.threads < spacing.threads) spacing.threads = next.threads;
      found = true;
    }
  }
  probe_restore(probe, &saved);
  return spacing;
}

/* Reads an offset as a mixed-radix number with a digit for each index. False if each digit's weight
   exceeds the most that the lower digits add up to, so that no two threads share an address. */
static bool digits_overlap(Probe *probe, const ArrayAccess *access, const int64_t threads[3]) {
  int64_t slopes[BLOCK_SIZE], counts[BLOCK_SIZE];
  for (int index = 0; index < BLOCK_SIZE; index++) {
    int axis = index % 3;
    int64_t size = probe->builtins[BLOCK_SIZE + axis].low;
    bool is_joined = is_global(probe, access->offset, axis), is_block = index != axis;
    int variable = is_joined ? BLOCK_INDEX + axis : index;
    slopes[index] = is_joined && is_block ? 0 : slope(probe, access->offset, index);
    int64_t count = variable == axis && size < threads[axis] ? size : threads[axis];
    int64_t admitted = slopes[index] ? probe_count(probe, access->possible, variable) : 0;
    if (admitted < count) count = admitted;
    counts[index] = is_block ? (count + size - 1) / size : count;
  }
  for (int index = 0; index < BLOCK_SIZE; index++) {
    double reach = 0;
    for (int lower = 0; lower < BLOCK_SIZE; lower++)
      if (lower != index && counts[lower] > 1 && slopes[lower] <= slopes[index])
        reach += (double)slopes[lower] * (double)(counts[lower] - 1);
    if (counts[index] > 1 && reach >= (double)slopes[index]) return true;
  }
  return false;
}

bool spacing_overlaps(Probe *probe, const int64_t threads[3]) {
  const Summary *summary = probe->summary;
  Probe saved = *probe;
  probe_move_to_origin(probe);
  bool overlaps = false;
  for (uint32_t i = 0, count = 0; i < summary->access_count && count < MOST_PLACES && !overlaps;
       i++) {
    const ArrayAccess *access = &summary->accesses[i];
    if (!access->writes || summary->terms[access->offset].bends & USES_INDEX) continue;
    overlaps = digits_overlap(probe, access, threads);
    count++;
  }
  probe_restore(probe, &saved);
  return overlaps;
}
