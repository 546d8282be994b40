#include "runtime/launch/decide.h"

#include "runtime/launch/derive.h"

#include <inttypes.h>

enum {
  WARP = 32,
  GOOD_BLOCK = 128,
  FEW_THREADS = 1 << 16 /* too few to be worth loading the copy of function_limited */
};

typedef struct Decision {
  const Launch *launch;
  const KernelInfo *info;
  LaunchSettings settings;
  Probe probe;
  int64_t sizes[SUMMARY_WORDS];
  Derivation derivation;
  bool is_derived, knows_block;
  Choice *choice;
  Footprint *footprints;
} Decision;

static Status adopt_required_block(const KernelInfo *info, LaunchSettings *settings) {
  const uint32_t *required = info->traits.required_block;
  int64_t block[3] = {required[0], required[1], required[2]};
  if (!required[0]) return OK;
  if (settings->has_block && memcmp(settings->block, block, sizeof block) != 0)
    return fail(ERR_USAGE,
                "it was compiled for block = {%" PRId64 ", %" PRId64 ", %" PRId64 "} alone",
                block[0], block[1], block[2]);
  memcpy(settings->block, block, sizeof block);
  settings->has_block = true;
  return OK;
}

/* Tells the probe each array's size. If the kernel stores per thread and all arrays have one size,
   it is taken for a stencil, and the arrays that it only reads get their halos added. */
static void measure_arrays(Decision *decision) {
  const Launch *launch = decision->launch;
  const Summary *summary = decision->info->summary;
  const ArrayExtents *extents = decision->derivation.extents;
  uint64_t written = 0;
  bool maps = false;
  for (const ArrayAccess *at = summary->accesses; at < summary->accesses + summary->access_count;
       at++) {
    written |= (uint64_t)at->writes << at->word;
    maps |= at->is_store && summary->terms[at->offset].uses & USES_INDEX;
  }
  maps &= extents->least_size == extents->most_size;
  /* A pointer that came as a plain number bounds nothing. */
  for (int word = 0; word < SUMMARY_WORDS; word++) decision->sizes[word] = INT64_MAX;
  for (const Access *at = launch->accesses; at < launch->accesses + launch->access_count; at++) {
    uint32_t word = access_word(at);
    if (word < SUMMARY_WORDS)
      decision->sizes[word] =
          (int64_t)at->size + (maps && !(written >> word & 1) ? access_halo(at) : 0);
  }
  decision->probe.sizes = decision->sizes;
}

static bool can_limit(const Decision *decision) {
  const KernelInfo *info = decision->info;
  return info->has_ptx && !info->traits.resists_limits && !info->traits.cooperates &&
         info->param_count && info->param_bytes < MOST_LIMITED_BYTES &&
         !decision->launch->function->has_variables && !decision->launch->function->refuses_limits;
}

/* If the limited copy cannot be loaded, the launch falls back to a block that divides the
   threads. */
static Status load_limited(const Decision *decision) {
  Function *function = decision->launch->function;
  Status status = function_limited(decision->launch->kernel, function);
  if (status == ERR_HOST_MEMORY || status == ERR_DEVICE_MEMORY) return status;
  function->refuses_limits = status != OK;
  return OK;
}

static bool divides(const Demand *demand, const int64_t block[3]) {
  for (int axis = 0; axis < 3; axis++)
    if (demand->exact >> axis & 1 && demand->threads[axis] % block[axis]) return false;
  return true;
}

static Status check_block_size(const Decision *decision, const Demand *demand) {
  const PtxTraits *traits = &decision->info->traits;
  int most = decision->launch->function->max_threads;
  double threads = 1;
  for (int axis = 0; axis < 3; axis++)
    threads *= demand->fixed[axis] ? (double)demand->fixed[axis] : 1;
  if (decision->settings.has_block || threads <= most) return OK;
  return fail(ERR_USAGE,
              "%s, so one block must hold all %.0f threads, over the limit of %d; index with "
              "blockIdx.x * blockDim.x + threadIdx.x, or write k:with{ block = 256 } if it loops",
              traits->thread_axes & ~traits->block_axes ? "it reads threadIdx but not blockIdx"
                                                        : "its code fixes the block",
              threads, most);
}

/* Chooses the grid and the block. Where no spare thread may run, it takes a block that divides the
   count. If no good block does, it takes the default block and the limited copy of the kernel. */
static Status fit(Decision *decision, const Demand *demand) {
  const Function *function = decision->launch->function;
  Choice *choice = decision->choice;
  Demand loose = *demand;
  int64_t block[3];
  loose.exact = 0;
  TRY(check_block_size(decision, demand));
  geometry_block(function, demand, block);
  double size = (double)block[0] * (double)block[1] * (double)block[2];
  double count =
      (double)demand->threads[0] * (double)demand->threads[1] * (double)demand->threads[2];
  bool is_good = count < FEW_THREADS || (size >= GOOD_BLOCK && block[0] * block[1] % WARP == 0);
  bool is_exact = !count || divides(demand, block);
  choice->is_limited = can_limit(decision) && !(is_exact && is_good);
  if (!is_exact && !choice->is_limited)
    return fail(ERR_USAGE,
                "it may have no bounds guard, and its block does not divide the %.0f threads that "
                "it needs; add a guard or, if extra threads are harmless, give extent",
                count);
  TRY(geometry_fit(function, choice->is_limited ? &loose : demand, &choice->geometry));
  bool cuts = false;
  for (int axis = 0; axis < 3; axis++) {
    int64_t whole = (int64_t)choice->geometry.grid[axis] * choice->geometry.block[axis];
    choice->threads[axis] = demand->exact >> axis & 1 ? demand->threads[axis] : whole;
    cuts |= choice->threads[axis] < whole;
  }
  choice->is_limited &= cuts;
  if (!choice->is_limited) return OK;
  TRY(load_limited(decision));
  return function->refuses_limits ? fit(decision, demand) : OK;
}

static void find_footprints(Decision *decision) {
  Choice *choice = decision->choice;
  choice->words =
      decision->info->summary && !decision->info->tests_indices &&
              !geometry_is_empty(&choice->geometry)
          ? bounds_find(&decision->probe, &choice->geometry, choice->threads, decision->footprints)
          : 0;
}

static Status choose_by_size(Decision *decision) {
  Derivation *derivation = &decision->derivation;
  decision->is_derived = false;
  TRY(demand_by_size(decision->info, &decision->settings, derivation->extents,
                     &derivation->demand));
  TRY(fit(decision, &derivation->demand));
  find_footprints(decision);
  return OK;
}

static bool has_basis(const Derivation *derivation, int first, int end, unsigned bases) {
  for (int variable = first; variable < end; variable++)
    if (bases >> derivation->basis[variable] & 1) return true;
  return false;
}

/* For a call with a grid or an extent: derives only the block. */
static Status choose_block(Decision *decision) {
  Derivation *derivation = &decision->derivation;
  Demand *demand = &derivation->demand;
  const PtxTraits *traits = &decision->info->traits;
  for (int axis = 0; axis < 3 && !demand->grid; axis++)
    if ((traits->thread_axes & ~traits->block_axes) >> axis & 1)
      demand->fixed[axis] = demand->threads[axis] ? demand->threads[axis] : 1;
  TRY(derive_block(derivation));
  decision->is_derived = has_basis(derivation, 0, BLOCK_INDEX, ~(1u << BASIS_NONE));
  if (!decision->is_derived)
    TRY(demand_by_size(decision->info, &decision->settings, derivation->extents, demand));
  for (int axis = 0; axis < 3 && !demand->grid; axis++)
    if (traits->block_axes >> axis & 1 && derive_lacks_guard(derivation, axis))
      demand->exact |= 1u << axis;
  TRY(fit(decision, demand));
  find_footprints(decision);
  return OK;
}

/* Keeps the user's block, but notes a doubt if the kernel's index is written for another size. */
static void adopt_block(Decision *decision) {
  Derivation *derivation = &decision->derivation, own = *derivation;
  memcpy(derivation->block, decision->settings.block, sizeof derivation->block);
  memset(own.demand.fixed, 0, sizeof own.demand.fixed);
  if (decision->info->traits.cooperates || derive_block(&own) != OK) return;
  for (int axis = 0; axis < 3; axis++)
    if (own.basis[axis] == BASIS_SPACING && own.counts[axis] != derivation->block[axis])
      derivation->doubt = "its index is written for another block";
}

/* Counts the threads and fits a block to them. The count may depend on the block, so this repeats
   if fitting changed the block. The axes up to the first changed one are then fixed; later ones
   stay free, because they were fitted to counts that may no longer hold. */
static Status count_and_fit(Decision *decision) {
  Derivation *derivation = &decision->derivation;
  const unsigned *block = decision->choice->geometry.block;
  TRY(derive_threads(derivation));
  TRY(fit(decision, &derivation->demand));
  bool changed = false;
  for (int axis = 0; axis < 3; axis++) {
    if (!changed) derivation->demand.fixed[axis] = block[axis];
    changed |= derivation->block[axis] != block[axis];
    derivation->block[axis] = block[axis];
  }
  return changed ? count_and_fit(decision) : OK;
}

/* Cooperating threads run in whole blocks, and exchange values in ways that the summary does not
   follow. So only a count from a guard or from a strided loop is trusted. */
static bool suits_cooperation(const Decision *decision) {
  const Summary *summary = decision->info->summary;
  for (int variable = BLOCK_INDEX; variable < BLOCK_SIZE; variable++)
    if (summary->unstrided[variable]) return false;
  unsigned sure = 1 << BASIS_NONE | 1 << BASIS_GUARD | 1 << BASIS_STRIDE;
  return !has_basis(&decision->derivation, BLOCK_INDEX, BLOCK_SIZE, ~sure);
}

static bool overruns(const Decision *decision) {
  for (int word = 0; word < SUMMARY_WORDS; word++)
    if (decision->choice->words >> word & 1 &&
        decision->footprints[word].high > decision->sizes[word])
      return true;
  return false;
}

/* For a call without a grid or an extent. ERR_USAGE with `doubt` set means that the code does not
   determine the launch, and the caller falls back to the sizes. */
static Status choose_threads(Decision *decision) {
  Derivation *derivation = &decision->derivation;
  const ArrayExtents *extents = derivation->extents;
  if (decision->settings.has_block)
    adopt_block(decision);
  else
    TRY(derive_block(derivation));
  decision->knows_block = !has_basis(derivation, 0, BLOCK_INDEX, ~(1u << BASIS_NONE));
  Status status = count_and_fit(decision);
  if (decision->info->traits.cooperates && (status == ERR_USAGE || !suits_cooperation(decision)))
    return derivation->doubt = "its threads cooperate", ERR_USAGE;
  TRY(status);
  decision->is_derived = true;
  find_footprints(decision);
  bool is_guarded = derive_is_guarded(derivation);
  if (!overruns(decision) || (is_guarded && extents->most_size)) return OK;
  derivation->doubt = is_guarded ? "its arrays are empty, though its guard admits threads"
                                 : "its arrays do not fit its index";
  return ERR_USAGE;
}

/* An empty launch, for a guard that admits no thread. */
static Status choose_none(Decision *decision) {
  Derivation *derivation = &decision->derivation;
  memset(derivation->basis, 0, sizeof derivation->basis);
  derivation->basis[BLOCK_INDEX] = BASIS_GUARD;
  derivation->counts[BLOCK_INDEX] = 0;
  derivation->doubt = NULL;
  decision->is_derived = true;
  *decision->choice = (Choice){.footprints = decision->footprints};
  return fit(decision, &(Demand){.rank = 1, .threads = {0, 1, 1}});
}

static bool has_indexed_access(const Summary *summary) {
  for (uint32_t i = 0; i < summary->access_count; i++)
    if (summary->terms[summary->accesses[i].offset].uses & USES_INDEX) return true;
  return false;
}

static Status choose(Decision *decision) {
  Derivation *derivation = &decision->derivation;
  const LaunchSettings *settings = &decision->settings;
  const PtxTraits *traits = &decision->info->traits;
  const Summary *summary = decision->info->summary;
  bool has_threads = settings->has_grid || settings->extent.ndim;
  bool lacks_settings = (traits->cooperates && !settings->has_block) ||
                        (traits->dynamic_shared && !settings->has_shared);
  bool is_open = settings->has_block ? !has_threads && traits->block_axes
                                     : traits->thread_axes || (traits->block_axes && !has_threads);
  if (!is_open || lacks_settings || (summary && !summary->acts)) return choose_by_size(decision);
  if (!summary || summary->hides_indices) {
    derivation->doubt = summary ? "it reads its index in a function that was not inlined"
                                : "its code is too involved to follow";
    /* With a given extent nothing is guessed, provided that the kernel works with any block. */
    if (settings->extent.ndim) derivation->doubt = NULL;
    return choose_by_size(decision);
  }
  Status status = has_threads ? choose_block(decision) : choose_threads(decision);
  if (status == ERR_USAGE && !has_threads && derive_admits_none(derivation))
    return choose_none(decision);
  if (status != ERR_USAGE || !derivation->doubt) return status;
  /* A kernel in Lua tests its own subscripts, so a wrong guess gives an error and needs no
     warning. */
  if (decision->info->tests_indices && has_indexed_access(summary)) derivation->doubt = NULL;
  return choose_by_size(decision);
}

static void add_sizes(Text *text, const char *name, int count, const int64_t *sizes, int step) {
  text_format(text, "%s = %s", name, count > 1 ? "{" : "");
  for (int i = 0; i < count && i < 3; i++)
    text_format(text, "%s%" PRId64, i ? ", " : "", sizes[i * step]);
  text_add(text, count > 1 ? "}" : "");
}

static void advise(const Decision *decision, Text *advice) {
  const Choice *choice = decision->choice;
  int rank = kernel_rank(decision->info);
  int64_t grid[3], block[3];
  for (int axis = 0; axis < 3; axis++) {
    grid[axis] = choice->geometry.grid[axis];
    block[axis] = choice->geometry.block[axis];
  }
  if (decision->knows_block && !(decision->info->summary->divisors & USES_GRID_SIZE)) {
    add_sizes(advice, "extent", rank, &decision->derivation.demand.threads[rank - 1], -1);
    return;
  }
  add_sizes(advice, "grid", rank, grid, 1);
  add_sizes(advice, ", block", rank, block, 1);
}

static void explain(Decision *decision, Text *reason) {
  Derivation *derivation = &decision->derivation;
  const LaunchSettings *settings = &decision->settings;
  const PtxTraits *traits = &decision->info->traits;
  const char *given = settings->has_grid ? "grid" : settings->extent.ndim ? "extent" : NULL;
  if (derivation->doubt)
    text_format(reason, "%s%s", derivation->doubt, decision->is_derived ? "; " : ", so ");
  if (given && derivation->doubt)
    text_add(reason, "it gets the usual block");
  else if (given)
    text_format(reason, "its %s%s given%s", given, settings->has_block ? " and block were" : " was",
                decision->is_derived ? ", and " : "");
  if (decision->is_derived) derive_explain(derivation, reason);
  if (given || decision->is_derived) return;
  if (settings->has_block && !traits->block_axes)
    text_add(reason, "it does not read blockIdx, so it gets one block");
  else if (!traits->thread_axes && !traits->block_axes)
    text_add(reason, "it reads no index, so it gets one thread");
  else
    text_add(reason, "it gets one thread for each element of its largest argument");
}

Status launch_decide(const Launch *launch, const LaunchSettings *settings,
                     const ArrayExtents *extents, Choice *out, Footprint *footprints, Text *reason,
                     Text *advice) {
  const KernelInfo *info = launch->kernel->info;
  Decision decision = {launch, info, *settings, .choice = out, .footprints = footprints};
  TRY(adopt_required_block(info, &decision.settings));
  decision.derivation =
      (Derivation){&decision.probe, info, launch->function, extents,
                   .demand = demand_of_settings(&decision.settings, kernel_rank(info))};
  if (info->summary) TRY(probe_open(&decision.probe, info->summary, launch->params));
  if (info->summary) measure_arrays(&decision);
  *out = (Choice){.footprints = footprints};
  Status status = choose(&decision);
  out->proved = !decision.derivation.doubt;
  if (status == OK && reason) explain(&decision, reason);
  if (status == OK && advice) advise(&decision, advice);
  probe_close(&decision.probe);
  return status;
}
