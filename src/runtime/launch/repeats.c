#include "runtime/launch/repeats.h"

#include <stdlib.h>

enum { WARP = 32, MOST_LOOPS = 64, MOST_OFFSETS = 256, MOST_TRIES = 32, SAMPLED_THREADS = 3 };

/* The stores to one array, or its other accesses. Compilers unroll and peel loops, so the accesses
   show what a thread works on only when they are taken together. */
typedef struct Group {
  const ArrayAccess *first, *end; /* the list that holds them */
  const ArrayAccess *model;       /* a member whose offset is linear in the variable */
  Step step;                      /* of the model's offset */
  bool runs_to_end;               /* a member is in a loop whose length depends on the variable */
  bool takes_doubtful;            /* also sample loops that may end after one iteration */
} Group;

typedef struct Offsets {
  int64_t items[MOST_OFFSETS];
  int count;
} Offsets;

static bool is_member(const Group *group, const ArrayAccess *access) {
  return access->word == group->model->word && access->is_store == group->model->is_store;
}

/* Adds the offsets that the probe's thread uses in the probe's iteration. */
static void add_offsets(Probe *probe, const Group *group, int variable, Offsets *offsets) {
  for (const ArrayAccess *at = group->first; at < group->end && offsets->count < MOST_OFFSETS;
       at++) {
    const Term *term = &probe->summary->terms[at->offset];
    if (!is_member(group, at) || !(term->uses >> variable & 1) ||
        (probe->second && !(term->uses & USES_LOOP)))
      continue;
    Range offset = probe_value(probe, at->offset);
    if (range_is_point(offset) && probe_value_again(probe, at->possible).high)
      offsets->items[offsets->count++] = offset.low;
  }
}

static int compare_offsets(const void *a, const void *b) {
  return (*(const int64_t *)a > *(const int64_t *)b) - (*(const int64_t *)a < *(const int64_t *)b);
}

/* The sorted offsets of the probe's thread, in the first two iterations of each loop. */
static void find_offsets(Probe *probe, const Group *group, int variable, Offsets *offsets) {
  const Summary *summary = probe->summary;
  offsets->count = 0;
  add_offsets(probe, group, variable, offsets);
  for (uint32_t i = 0; i < summary->iteration_count && i < MOST_LOOPS; i++) {
    Range last = probe_value(probe, summary->terms[summary->iterations[i]].a);
    if ((group->takes_doubtful ? last.high : last.low) < 1) continue;
    probe->second = summary->iterations[i];
    add_offsets(probe, group, variable, offsets);
    probe->second = TERM_FALSE;
  }
  qsort(offsets->items, (size_t)offsets->count, sizeof *offsets->items, compare_offsets);
}

static int64_t threads_between(const Group *group, int64_t low, int64_t high) {
  return threads_within(group->step, range_distance(range_of(low), range_of(high)));
}

/* Of offsets that belong to neighbouring threads, as in a stencil, keeps only the first. */
static void drop_neighbours(const Group *group, Offsets *offsets) {
  int count = 0;
  int64_t before = 0;
  for (int i = 0; i < offsets->count; i++) {
    int64_t offset = offsets->items[i];
    if (!i || (offset != before && threads_between(group, before, offset) != 1))
      offsets->items[count++] = offset;
    before = offset;
  }
  offsets->count = count;
}

/* The least distance in threads between two offsets, of `least` or more. */
static int64_t nearest_distance(const Group *group, const Offsets *offsets, int64_t least) {
  int64_t nearest = UNBOUNDED;
  for (int i = 0; i < offsets->count; i++)
    for (int other = 0; other < i; other++) {
      int64_t threads = threads_between(group, offsets->items[other], offsets->items[i]);
      if (threads >= least && threads < nearest) nearest = threads;
    }
  return nearest;
}

static bool share_an_offset(const Offsets *a, const Offsets *b) {
  for (int i = 0; i < a->count; i++)
    if (bsearch(&a->items[i], b->items, (size_t)b->count, sizeof *b->items, compare_offsets))
      return true;
  return false;
}

/* The distance to the nearest later thread that uses one of this thread's offsets. It is UNBOUNDED
   if there is none, and 1 if the search gives up. */
static int64_t repeat_of_thread(Probe *probe, const Group *group, int variable, int64_t thread,
                                int64_t least) {
  Offsets own, other;
  probe_set(probe, variable, thread, thread);
  find_offsets(probe, group, variable, &own);
  if (least > 1) drop_neighbours(group, &own);
  for (int tries = 0; tries < MOST_TRIES; tries++) {
    int64_t distance = nearest_distance(group, &own, least);
    if (distance == UNBOUNDED) return UNBOUNDED;
    probe_set(probe, variable, thread + distance, thread + distance);
    find_offsets(probe, group, variable, &other);
    if (share_an_offset(&own, &other)) return distance;
    if (!other.count &&
        !probe_may(probe, probe->summary->acts, variable, thread + distance, INT32_MAX))
      return UNBOUNDED;
    least = distance + 1;
  }
  return 1;
}

/* Moves to the first thread that acts in its first iteration. False if there is none. */
static bool move_to_first_thread(Probe *probe, int64_t first[3]) {
  const Summary *summary = probe->summary;
  for (int index = 0; index < BLOCK_SIZE; index++) probe->builtins[index] = (Range){0, INT32_MAX};
  for (int axis = 0; axis < 3; axis++) {
    int variable = summary->uses >> (BLOCK_INDEX + axis) & 1 ? BLOCK_INDEX + axis : axis;
    probe->builtins[BLOCK_INDEX + axis] = range_of(0);
    first[axis] = probe_find(probe, summary->acts, variable, 0, INT32_MAX);
    if (first[axis] < 0) return false;
    probe_set(probe, variable, first[axis], first[axis]);
  }
  return true;
}

/* The least repeat distance of the first few threads. One is not enough, because a guard such as `i
   % 3 != 1` hides some of its offsets. A result of 1 means that it cannot tell. */
static int64_t repeat_in_accesses(Probe *probe, const Group *group, int variable, int64_t least) {
  int64_t first[3], nearest = UNBOUNDED;
  if (!move_to_first_thread(probe, first)) return probe->summary->iteration_count ? 1 : UNBOUNDED;
  for (int64_t thread = first[variable % 3]; thread < first[variable % 3] + SAMPLED_THREADS;
       thread++) {
    int64_t threads = repeat_of_thread(probe, group, variable, thread, least);
    if (threads < nearest) nearest = threads;
  }
  return nearest;
}

/* True if the term moves by between `low` and `high` in one iteration of some loop whose trip count
   depends on `index`. */
static bool loop_moves(Probe *probe, TermId id, int index, int64_t low, int64_t high) {
  const Summary *summary = probe->summary;
  Range start = probe_value(probe, id);
  bool found = false;
  for (uint32_t i = 0; i < summary->iteration_count && i < MOST_LOOPS && !found; i++) {
    if (!(summary->terms[summary->terms[summary->iterations[i]].a].uses >> index & 1)) continue;
    probe->second = summary->iterations[i];
    int64_t distance = range_distance(start, probe_value(probe, id));
    found = distance >= low && distance <= high;
  }
  probe->second = TERM_FALSE;
  return found;
}

/* As in `for (j = i; j < n; j++)`, where threads overlap by design. */
static bool goes_to_neighbours(Probe *probe, const Group *group) {
  return loop_moves(probe, group->model->offset, group->step.index, group->step.size,
                    group->step.size);
}

/* As in `for (j = 8 * i; j < 8 * i + 8; j++)`, where each thread has a chunk of its own. */
static bool walks_within_step(Probe *probe, const Group *group) {
  for (const ArrayAccess *at = group->first; at < group->end; at++)
    if (!(probe->summary->terms[at->offset].bends & USES_INDEX) &&
        loop_moves(probe, at->offset, group->step.index, 1,
                   step_along(probe, at->offset, group->step.index).size - 1))
      return true;
  return false;
}

/* The least distance, in threads, that counts as a repeat. Loads and atomics may overlap by design.
   So they count only if the distance looks like a block's size, if the loop's trip count depends on
   the thread, or if no guard keeps the threads apart. */
static int64_t least_distance(const Group *group, int64_t spaced) {
  if (spaced && group->model->writes) return 1;
  if (group->model->is_store || group->runs_to_end) return 2;
  return spaced && spaced < 2 * WARP ? (spaced + 1) / 2 : WARP;
}

/* True if the accesses tile the `spaced` threads' elements: there is one at each multiple of
   `threads`, as in an unrolled loop. */
static bool tiles(Probe *probe, const Group *group, int64_t threads, int64_t spaced) {
  Range start = probe_value(probe, group->model->offset);
  uint64_t seen = 1;
  for (const ArrayAccess *at = group->first; at < group->end; at++) {
    int64_t gap =
        threads_within(group->step, range_distance(start, probe_value(probe, at->offset)));
    if (is_member(group, at) && gap < spaced && gap % threads == 0 && gap / threads < 64)
      seen |= 1ULL << gap / threads;
  }
  return __builtin_popcountll(seen) * threads == spaced;
}

/* For a kernel with no address to go by, this uses its walks (see Summary.accesses): loop variables
   that start from the index, and compared values that lie a whole number of threads apart. A loop
   may be unrolled, so a spacing from its step is never sure. */
static Spacing spacing_of_walks(Probe *probe, const Group *group, int variable, int64_t spaced) {
  Offsets offsets = {.count = 0};
  bool is_chunked = walks_within_step(probe, group);
  for (const ArrayAccess *at = group->first; at < group->end && offsets.count + 2 <= MOST_OFFSETS;
       at++) {
    Step step = step_along(probe, at->offset, variable);
    bool strides = at->loop_uses & probe->summary->strides & axis_uses(variable % 3) << BLOCK_SIZE;
    if (step.size && at->loop_uses >> variable & 1 && !is_chunked && !strides)
      return (Spacing){1, false};
    if (step.size != group->step.size ||
        probe->summary->terms[at->offset].bends & uses_of(variable))
      continue;
    Offsets own;
    find_offsets(probe, &(Group){at, at + 1, at, step, .takes_doubtful = true}, variable, &own);
    for (int i = 0; i < own.count && i < 2; i++) offsets.items[offsets.count++] = own.items[i];
  }
  int64_t threads = nearest_distance(group, &offsets, spaced ? 1 : WARP);
  if (threads == UNBOUNDED) return (Spacing){UNBOUNDED, true};
  if (threads > 1 && variable < BLOCK_INDEX && tiles(probe, group, threads, spaced))
    return (Spacing){threads, true};
  bool repeats = nearest_distance(group, &offsets, least_distance(group, spaced)) < UNBOUNDED;
  return (Spacing){repeats ? 1 : UNBOUNDED, !repeats};
}

/* repeat_in_accesses, including the offsets that may or may not be used: those of loops of unknown
   length and, for an index with no guard, those that the guards of other axes hide from the first
   threads. UNBOUNDED where there are none of either. */
static int64_t doubtful_repeat(Probe *probe, Group group, int variable, int64_t spaced) {
  bool lacks_guard = spaced && variable >= BLOCK_INDEX;
  if (!lacks_guard && !probe->summary->iteration_count) return UNBOUNDED;
  group.takes_doubtful = true;
  if (lacks_guard) probe->ignored = USES_INDEX & ~uses_of(variable);
  int64_t threads = repeat_in_accesses(probe, &group, variable, least_distance(&group, spaced));
  probe->ignored = 0;
  return threads;
}

static Spacing spacing_of_group(Probe *probe, Group *group, int variable, int64_t spaced) {
  const ArrayAccess *model = group->model;
  for (const ArrayAccess *at = group->first; at < group->end; at++)
    group->runs_to_end |= is_member(group, at) && at->loop_uses >> variable & 1;
  int64_t least = least_distance(group, spaced);
  if ((variable >= BLOCK_INDEX && !group->runs_to_end && !spaced) ||
      (group->runs_to_end && least > 1 && goes_to_neighbours(probe, group)))
    return (Spacing){UNBOUNDED, true};
  if (!model->size) return spacing_of_walks(probe, group, variable, spaced);
  int64_t threads = repeat_in_accesses(probe, group, variable, least);
  int64_t doubtful = doubtful_repeat(probe, *group, variable, spaced);
  if (doubtful < threads) return (Spacing){doubtful, false};
  if (threads == UNBOUNDED || threads == 1) return (Spacing){threads, threads > 1};
  if (variable >= BLOCK_INDEX)
    return (Spacing){threads, !spaced && model->is_store && model->certain};
  if (spaced % threads && !(probe->summary->terms[model->possible].uses >> variable & 1))
    return (Spacing){threads, false};
  probe_move_to_origin(probe);
  return (Spacing){threads,
                   model->is_store || group->runs_to_end || tiles(probe, group, threads, spaced)};
}

Spacing spacing_of_repeats(Probe *probe, int variable, int64_t spaced) {
  const Summary *summary = probe->summary;
  Spacing spacing = {UNBOUNDED, true};
  Probe saved = *probe;
  uint64_t words = 0;
  for (Evidence evidence = STORES; evidence <= OTHER_TERMS && !words; evidence++) {
    bool walks = evidence == OTHER_TERMS;
    const ArrayAccess *first = summary->accesses + (walks ? summary->access_count : 0);
    const ArrayAccess *end = first + (walks ? summary->walk_count : summary->access_count);
    for (const ArrayAccess *at = first; at < end; at++) {
      if (words >> at->word & 1 || at->is_store != (evidence == STORES) ||
          summary->terms[at->offset].bends & uses_of(variable))
        continue;
      probe_move_to_origin(probe);
      Group group = {first, end, at, .step = step_along(probe, at->offset, variable)};
      if (!group.step.size) continue;
      words |= 1ULL << at->word;
      Spacing next = spacing_of_group(probe, &group, variable, spaced);
      if (next.threads < spacing.threads) spacing = next;
    }
  }
  probe_restore(probe, &saved);
  return spacing;
}
