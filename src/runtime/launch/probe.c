#include "runtime/launch/probe.h"

enum { SEARCH_BUDGET = 400 };
#define ALWAYS UINT32_MAX

/* A term's cached value, and the evaluation that it is valid for. */
typedef struct Known {
  Range range;
  uint32_t when;
} Known;

Status probe_open(Probe *probe, const Summary *summary, const char *params) {
  *probe = (Probe){summary, params, .known = mem_zalloc(summary->term_count, sizeof(Known))};
  return probe->known ? OK : ERR_HOST_MEMORY;
}

void probe_close(Probe *probe) { mem_free(probe->known); }

static Range evaluate(Probe *probe, TermId id);

static Range iteration(Probe *probe, TermId id) {
  if (id == probe->second || probe->iterations == FIRST_ITERATION)
    return range_of(id == probe->second);
  Range last = evaluate(probe, probe->summary->terms[id].a);
  if (probe->iterations == ANY_ITERATION) return (Range){0, last.high > 0 ? last.high : 0};
  return range_of(range_is_point(last) ? last.low : 0);
}

static Range choice(Probe *probe, const Term *term) {
  Range condition = evaluate(probe, term->a);
  if (range_is_point(condition)) return evaluate(probe, condition.low ? term->b : term->c);
  Range a = evaluate(probe, term->b), b = evaluate(probe, term->c);
  return (Range){a.low < b.low ? a.low : b.low, a.high > b.high ? a.high : b.high};
}

static Range compute(Probe *probe, TermId id, const Term *term) {
  switch (term->op) {
  case TERM_UNKNOWN:
  case TERM_CARRIED: return range_of_bits(term->bits);
  case TERM_PARAMETER: return range_of(parameter_value(probe->params, term->value, term->bits / 8));
  case TERM_ARRAY_SIZE: return range_of(probe->sizes[term->value]);
  case TERM_ITERATION: return iteration(probe, id);
  case TERM_SELECT: return choice(probe, term);
  default: break;
  }
  if (term->bits == 1 && term->uses & probe->ignored) return range_of_bits(1);
  bool wraps = probe->wraps || !(term->uses & (USES_INDEX | USES_LOOP | USES_GRID_SIZE));
  return range_apply(term, evaluate(probe, term->a), evaluate(probe, term->b), wraps);
}

static Range evaluate(Probe *probe, TermId id) {
  const Term *term = &probe->summary->terms[id];
  if (term->op == TERM_CONSTANT) return range_of(term->value);
  if (term->op == TERM_BUILTIN) return probe->builtins[term->value];
  Known *known = &probe->known[id];
  if (known->when < probe->now)
    *known = (Known){compute(probe, id, term), term->uses & ~USES_PARAMETER ? probe->now : ALWAYS};
  return known->range;
}

Range probe_value(Probe *probe, TermId id) {
  probe->now++;
  return evaluate(probe, id);
}

Range probe_value_again(Probe *probe, TermId id) { return evaluate(probe, id); }

void probe_move_to_origin(Probe *probe) {
  for (int index = 0; index < BLOCK_SIZE; index++) probe->builtins[index] = range_of(0);
  probe->iterations = FIRST_ITERATION;
  probe->ignored = 0;
}

void probe_restore(Probe *probe, const Probe *copy) {
  uint32_t now = probe->now;
  *probe = *copy;
  probe->now = now;
}

static int64_t block_size(const Probe *probe, int variable) {
  return variable < BLOCK_INDEX ? 1 : probe->builtins[BLOCK_SIZE + variable % 3].low;
}

void probe_set(Probe *probe, int variable, int64_t low, int64_t high) {
  int64_t size = block_size(probe, variable), first = low / size, last = high / size;
  probe->builtins[variable] = (Range){first, last};
  if (variable < BLOCK_INDEX) return;
  probe->builtins[variable % 3] =
      first == last ? (Range){low - first * size, high - first * size} : (Range){0, size - 1};
}

bool probe_may(Probe *probe, TermId condition, int variable, int64_t low, int64_t high) {
  probe_set(probe, variable, low, high);
  return probe_value(probe, condition).high;
}

/* Halves the range, at a block boundary if it spans one, and tries the nearer half first. */
static int64_t bisect(Probe *probe, TermId condition, int variable, int64_t near, int64_t far) {
  int64_t low = near < far ? near : far, high = near < far ? far : near;
  if (!probe_may(probe, condition, variable, low, high)) return -1;
  if (low == high || --probe->budget < 0) return near;
  int64_t size = block_size(probe, variable), first = low / size, last = high / size;
  int64_t upper = first == last ? (low + high) / 2 + 1 : ((first + last) / 2 + 1) * size;
  int64_t found = bisect(probe, condition, variable, near, near < far ? upper - 1 : upper);
  return found >= 0 ? found
                    : bisect(probe, condition, variable, near < far ? upper : upper - 1, far);
}

/* The answer is usually at `near` or next to it, so the pieces start small. */
int64_t probe_find(Probe *probe, TermId condition, int variable, int64_t near, int64_t far) {
  int64_t direction = near < far ? 1 : -1;
  probe->budget = SEARCH_BUDGET;
  for (int64_t length = 0;; length = 8 * length + 1) {
    int64_t end = (far - near) * direction > length ? near + direction * length : far;
    int64_t found = bisect(probe, condition, variable, near, end);
    if (found >= 0 || end == far) return found;
    near = end + direction;
  }
}

static int64_t count_without_wrapping(Probe *probe, TermId condition, int variable) {
  if (probe_may(probe, condition, variable, UNBOUNDED / 2, UNBOUNDED)) return UNBOUNDED;
  int64_t end = 256;
  while (end < UNBOUNDED && probe_may(probe, condition, variable, end, UNBOUNDED)) end *= 16;
  probe->budget = SEARCH_BUDGET;
  return bisect(probe, condition, variable, end - 1, 0) + 1;
}

/* Counts first without overflow, since `i * 1024 < n` must not become true again where the product
   wraps. But hashes and divisions by a constant do rely on wrapping. So it then searches with
   wrapping, and prefers a last thread found that way if it is well below where the index
   overflows. */
int64_t probe_count(Probe *probe, TermId condition, int variable) {
  const int64_t safe = 1 << 30;
  Range thread = probe->builtins[variable % 3], own = probe->builtins[variable];
  int64_t count = count_without_wrapping(probe, condition, variable);
  int64_t next = count == UNBOUNDED ? 0 : count;
  if (count < UNBOUNDED && probe->summary->terms[condition].uses & USES_ARRAY_SIZE) next = safe;
  probe->wraps = true;
  if (next < safe / 2 && probe_may(probe, condition, variable, next, safe)) {
    int64_t last = probe_find(probe, condition, variable, safe, next);
    if (last >= 0 && last < safe / 2) count = last + 1;
  }
  probe->wraps = false;
  probe->builtins[variable % 3] = thread;
  probe->builtins[variable] = own;
  return count;
}
