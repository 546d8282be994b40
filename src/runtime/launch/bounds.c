#include "runtime/launch/bounds.h"

#include <inttypes.h>

enum { MOST_CONDITIONS = 32 };

typedef struct Search {
  Probe *probe;
  const int64_t *threads;
  TermId condition; /* of the accesses being examined */
  uint32_t uses;    /* of that condition and of their offsets */
  uint64_t words;
  Footprint *footprints;
} Search;

/* Widens the footprint by the access's offset in the probe's thread, and returns the offset.
   Returns INT64_MIN if the access is not certain there, or its offset is not known. */
static int64_t note(Search *search, const ArrayAccess *access, bool is_certain) {
  Range offset = probe_value(search->probe, access->offset);
  if (!is_certain || !range_is_point(offset) || offset.low > INT64_MAX - access->size)
    return INT64_MIN;
  Footprint *footprint = &search->footprints[access->word];
  Footprint own = {offset.low, offset.low + access->size, access, access};
  if (!(search->words >> access->word & 1)) *footprint = own;
  search->words |= 1ULL << access->word;
  if (own.low < footprint->low) footprint->low = own.low, footprint->lowest = access;
  if (own.high > footprint->high) footprint->high = own.high, footprint->highest = access;
  return offset.low;
}

static int64_t note_thread(Search *search, const ArrayAccess *access, int variable,
                           int64_t thread) {
  probe_set(search->probe, variable, thread, thread);
  return note(search, access, probe_value(search->probe, search->condition).low);
}

/* In a loop that strides by the block or the grid, the highest address belongs to the last of the
   threads with the most iterations. This finds that thread by bisection. */
static void note_furthest(Search *search, const ArrayAccess *access, int variable) {
  Range *builtins = search->probe->builtins, thread = builtins[variable % 3],
        own = builtins[variable];
  int64_t low = 0, high = variable < BLOCK_INDEX ? builtins[BLOCK_SIZE + variable].low
                                                 : search->threads[variable % 3];
  if (high > search->threads[variable % 3]) return;
  for (int64_t first = note_thread(search, access, variable, 0); high - low > 1;) {
    int64_t middle = (low + high) / 2, offset = note_thread(search, access, variable, middle);
    *(offset > first ? &low : &high) = middle;
  }
  builtins[variable % 3] = thread;
  builtins[variable] = own;
}

static void note_corner(Search *search, Iterations iterations, bool is_last) {
  const Summary *summary = search->probe->summary;
  search->probe->iterations = iterations;
  bool is_certain = probe_value(search->probe, search->condition).low;
  for (uint32_t i = 0; i < summary->access_count; i++) {
    const ArrayAccess *access = &summary->accesses[i];
    if (access->certain != search->condition) continue;
    note(search, access, is_certain);
    uint32_t strides = (access->loop_uses & summary->strides) >> BLOCK_SIZE;
    for (int axis = 0; is_last && iterations == LAST_ITERATION && axis < 3; axis++)
      if (strides & axis_uses(axis))
        note_furthest(search, access,
                      strides >> (BLOCK_INDEX + axis) & 1 ? BLOCK_INDEX + axis : axis);
  }
  search->probe->iterations = ANY_ITERATION;
}

/* Visits each combination of the first and last threads that meet the condition along each axis. */
static void visit_corners(Search *search, int axis, bool is_last) {
  if (axis < 0) {
    note_corner(search, FIRST_ITERATION, is_last);
    if (search->uses & USES_LOOP) note_corner(search, LAST_ITERATION, is_last);
    return;
  }
  int variable = BLOCK_INDEX + axis;
  int64_t last = search->threads[axis] - 1;
  bool varies = last && search->uses & axis_uses(axis);
  for (int side = !varies; side < 2; side++) {
    int64_t thread = varies ? probe_find(search->probe, search->condition, variable,
                                         side ? last : 0, side ? 0 : last)
                            : 0;
    if (thread < 0) break;
    probe_set(search->probe, variable, thread, thread);
    visit_corners(search, axis - 1, is_last && side);
  }
  probe_set(search->probe, variable, 0, last);
}

uint64_t bounds_find(Probe *probe, const Geometry *geometry, const int64_t threads[3],
                     Footprint *footprints) {
  const Summary *summary = probe->summary;
  Search search = {probe, threads, .footprints = footprints};
  TermId done[MOST_CONDITIONS] = {TERM_FALSE};
  int count = 1;
  probe->wraps = true;
  probe->ignored = 0;
  for (int axis = 0; axis < 3; axis++) {
    probe->builtins[BLOCK_SIZE + axis] = range_of(geometry->block[axis]);
    probe->builtins[GRID_SIZE + axis] = range_of(geometry->grid[axis]);
    probe_set(probe, BLOCK_INDEX + axis, 0, threads[axis] - 1);
  }
  for (uint32_t i = 0; i < summary->access_count && count < MOST_CONDITIONS; i++) {
    int seen = 0;
    while (seen < count && done[seen] != summary->accesses[i].certain) seen++;
    if (seen < count) continue;
    search.condition = done[count++] = summary->accesses[i].certain;
    search.uses = summary->terms[search.condition].uses;
    for (uint32_t other = i; other < summary->access_count; other++)
      if (summary->accesses[other].certain == search.condition)
        search.uses |= summary->terms[summary->accesses[other].offset].uses;
    visit_corners(&search, 2, true);
  }
  probe->wraps = false;
  return search.words;
}

/* `given` is NULL for a null pointer. */
COLD static Status refuse(const Launch *launch, const Access *given, const ArrayAccess *access,
                          int64_t byte) {
  const KernelInfo *info = launch->kernel->info;
  const Param *param = info->params;
  while (param->offset + param->size <= 8 * access->word) param++;
  bool is_pointer = param->type->kind == DTYPE_POINTER;
  failure_set("%s: argument %d (%s) %s ", info->name, (int)(param - info->params) + 1,
              param->declaration,
              !is_pointer ? "holds"
              : given     ? "has"
                          : "is");
  if (given) {
    int64_t size = given->element_size, count = (int64_t)given->size / size;
    failure_append("%s%" PRId64 " element%s, but the kernel would %s %s[%" PRId64 "]",
                   is_pointer ? "" : "an array of ", count, count == 1 ? "" : "s",
                   access->writes ? "write" : "read", is_pointer ? param->name : "",
                   byte / size - (byte % size < 0));
  } else {
    failure_append("a null pointer, but the kernel would %s through it",
                   access->writes ? "write" : "read");
  }
  if (access->line) failure_append(" (%s:%d)", access->file, access->line);
  failure_append(", so it was not launched; check the sizes and the guard");
  return ERR_USAGE;
}

Status bounds_check(const Launch *launch, uint64_t words, const Footprint *footprints) {
  uint64_t unseen = words;
  for (const Access *given = launch->accesses; given < launch->accesses + launch->access_count;
       given++) {
    uint32_t word = access_word(given);
    if (word >= SUMMARY_WORDS || !(words >> word & 1)) continue;
    const Footprint *footprint = &footprints[word];
    int64_t before = (int64_t)(given->address - given->buffer->address);
    unseen &= ~(1ULL << word);
    if (footprint->high > (int64_t)given->buffer->size - before)
      return refuse(launch, given, footprint->highest, footprint->high - 1);
    if (footprint->low < -before) return refuse(launch, given, footprint->lowest, footprint->low);
  }
  for (; unseen; unseen &= unseen - 1) {
    int word = __builtin_ctzll(unseen);
    if (!parameter_value(launch->params, 8 * word, 8) && footprints[word].low < INT32_MAX)
      return refuse(launch, NULL, footprints[word].lowest, 0);
  }
  return OK;
}
