/* Deriving a launch takes as long as the launch itself. So a kernel whose guard is `i < n` uses a
 * formula, and any other caches its last choices, keyed by the settings, scalars and array sizes
 * that they depend on. */
#include "runtime/launch/decide.h"

enum { MOST_KEPT = 16, SETTING_WORDS = 20 };

typedef struct Kept {
  struct Kept *next;
  Choice choice;
  size_t key_size;
  int64_t key[]; /* and then the footprints */
} Kept;

typedef struct Choices {
  Attachment attachment;
  Kept *kept; /* the one used last comes first */
  int64_t *key;
  size_t key_capacity;
} Choices;

static void close_choices(Attachment *attachment) {
  Choices *choices = (Choices *)attachment;
  for (Kept *kept = choices->kept, *next; kept; kept = next) {
    next = kept->next;
    mem_free(kept);
  }
  mem_free(choices->key);
}

__attribute__((noinline)) static bool
fit_count(const Function *function, const LaunchSettings *settings, int64_t count, Geometry *out) {
  Demand demand = demand_of_settings(settings, 1);
  demand.threads[0] = count;
  return geometry_fit(function, &demand, out) == OK;
}

/* False if the formula does not apply, or if an array is too short: the full derivation then finds
 * which. */
static inline bool choose_simply(const Launch *launch, const LaunchSettings *settings,
                                 Choice *out) {
  const KernelInfo *info = launch->kernel->info;
  if (UNLIKELY(!info->is_simple || settings->has_grid || settings->extent.ndim)) return false;
  const SimpleGuard *guard = &info->summary->simple;
  int64_t count = parameter_value(launch->params, guard->offset, guard->size == 4 ? 4 : 8);
  uint64_t unseen = guard->words;
  if (UNLIKELY(count < 1 || count > guard->most)) return false;
  for (const Access *at = launch->accesses; at < launch->accesses + launch->access_count; at++) {
    uint32_t word = access_word(at);
    if (UNLIKELY(word >= SUMMARY_WORDS)) continue;
    if (UNLIKELY(guard->reach[word].slope * (count - 1) + guard->reach[word].extra >
                 (int64_t)at->size))
      return false;
    unseen &= ~(1ULL << word);
  }
  if (UNLIKELY(unseen)) return false;
  out->proved = true;
  out->is_limited = false;
  out->words = 0;
  if (UNLIKELY(settings->has_block || settings->has_shared ||
               launch->function->max_threads < USUAL_BLOCK))
    return fit_count(launch->function, settings, count, &out->geometry);
  out->geometry = usual_geometry(count);
  return true;
}

static size_t write_key(const Launch *launch, const LaunchSettings *settings,
                        const ArrayExtents *extents, int64_t *key) {
  const Summary *summary = launch->kernel->info->summary;
  int64_t *at = key;
  *at++ = settings->has_grid | settings->has_block << 1 | settings->has_shared << 2 |
          settings->cooperative << 3 | extents->pitched << 4 |
          launch->kernel->info->tests_indices << 5 | settings->extent.ndim << 6;
  *at++ = settings->shared;
  for (int axis = 0; axis < 3; axis++) {
    *at++ = settings->has_grid ? settings->grid[axis] : 0;
    *at++ = settings->has_block ? settings->block[axis] : 0;
  }
  for (int axis = 0; axis < settings->extent.ndim; axis++) *at++ = settings->extent.shape[axis];
  for (int axis = 0; axis < 3; axis++) *at++ = extents->threads[axis];
  *at++ = (int64_t)extents->arrays << 32 | extents->shaped;
  *at++ = extents->least_size;
  *at++ = extents->most_size;
  for (uint32_t i = 0; summary && i < summary->parameter_count; i++) {
    const Term *term = &summary->terms[summary->parameters[i]];
    *at++ = parameter_value(launch->params, term->value, term->bits / 8);
  }
  for (const Access *access = launch->accesses; access < launch->accesses + launch->access_count;
       access++) {
    if (!access->pointer_end) continue;
    *at++ = access->pointer_end;
    *at++ = (int64_t)access->size;
    *at++ = access_halo(access);
  }
  return (size_t)(at - key) * sizeof *key;
}

COLD static Status keep_new(Choices *choices, size_t key_size, const Launch *launch,
                            const LaunchSettings *settings, const ArrayExtents *extents) {
  Footprint footprints[SUMMARY_WORDS];
  Choice choice;
  TRY(launch_decide(launch, settings, extents, &choice, footprints, NULL, NULL));
  size_t footprint_bytes =
      choice.words ? (size_t)(64 - __builtin_clzll(choice.words)) * sizeof(Footprint) : 0;
  Kept *kept = mem_alloc(sizeof *kept + key_size + footprint_bytes);
  if (!kept) return ERR_HOST_MEMORY;
  choice.footprints = memcpy((char *)kept->key + key_size, footprints, footprint_bytes);
  *kept = (Kept){choices->kept, choice, key_size};
  memcpy(kept->key, choices->key, key_size);
  choices->kept = kept;
  for (int count = 1; kept->next && count < MOST_KEPT; count++) kept = kept->next;
  mem_free(kept->next);
  kept->next = NULL;
  return OK;
}

__attribute__((noinline)) static Status choose_kept(const Launch *launch,
                                                    const LaunchSettings *settings,
                                                    const ArrayExtents *extents, Choice *out) {
  const Summary *summary = launch->kernel->info->summary;
  Choices *choices = attachment_get(&launch->function->attachments, close_choices, sizeof *choices);
  size_t words = SETTING_WORDS + EXTENT_MAX_AXES + 3 * (size_t)launch->access_count +
                 (summary ? summary->parameter_count : 0);
  if (!choices) return ERR_HOST_MEMORY;
  TRY(mem_reserve(&choices->key, &choices->key_capacity, words, sizeof(int64_t)));
  size_t size = write_key(launch, settings, extents, choices->key);
  Kept **link = &choices->kept, *kept;
  while ((kept = *link) && (kept->key_size != size || memcmp(kept->key, choices->key, size) != 0))
    link = &kept->next;
  if (kept) {
    *link = kept->next;
    kept->next = choices->kept;
    choices->kept = kept;
  } else {
    TRY(keep_new(choices, size, launch, settings, extents));
  }
  *out = choices->kept->choice;
  return OK;
}

HOT Status launch_choose(const Launch *launch, const LaunchSettings *settings,
                         const ArrayExtents *extents, Choice *out) {
  return choose_simply(launch, settings, out) ? OK : choose_kept(launch, settings, extents, out);
}

Status launch_explain(const Launch *launch, const LaunchSettings *settings,
                      const ArrayExtents *extents, Text *reason, Text *advice) {
  Footprint footprints[SUMMARY_WORDS];
  return launch_decide(launch, settings, extents, &(Choice){0}, footprints, reason, advice);
}

Status launch_limit(const Launch *launch, const Choice *choice, LimitedLaunch *out) {
  Launch *copy = memcpy(&out->launch, launch, sizeof *launch);
  copy->kernel = launch->function->limited;
  copy->function = copy->kernel->functions;
  const KernelInfo *info = copy->kernel->info;
  if (strcmp(info->name, launch->kernel->info->name) != 0)
    TRY(kernel_renamed(copy->kernel, launch->kernel->info->name, &copy->kernel));
  copy->params = memcpy(out->params, launch->params, launch->kernel->info->param_bytes);
  memcpy(out->params + info->params[info->param_count - 3].offset, choice->threads,
         sizeof choice->threads);
  return OK;
}

Status launch_run_limited(const Launch *launch, const Choice *choice) {
  LimitedLaunch limited;
  TRY(launch_limit(launch, choice, &limited));
  return launch_run(&limited.launch);
}
