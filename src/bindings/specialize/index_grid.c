#include "bindings/specialize/index_grid.h"

#include <inttypes.h>

static bool has_sources(const Specialization *self) {
  const Input *last = self->sources[0].input;
  return last && self->sources[0].axis < last->type.ndim;
}

static int64_t source_length(lua_State *L, const Specialization *self, int axis) {
  return test_array(L, self->sources[axis].input->at)->shape[self->sources[axis].axis];
}

static Status fail_without_extent(const Specialization *self) {
  const Input *first = self->sources[0].input;
  if (first)
    failure_set("cuda.index gives %d result%s, but the first array, '%s', has %d ax%s", self->rank,
                self->rank == 1 ? "" : "s", first->name, first->type.ndim,
                first->type.ndim == 1 ? "is" : "es");
  else
    failure_set("no array argument says how many threads to run");
  failure_append("; write k:with{ extent = %s }", extent_placeholder(self->rank));
  return ERR_USAGE;
}

/* Threads that differ only along an axis that the kernel never reads would repeat its work. */
static Status check_axes(const Specialization *self, const Geometry *geometry) {
  const PtxTraits *traits = &self->info.traits;
  for (int axis = self->rank; axis < 3; axis++) {
    bool is_read = (traits->thread_axes | traits->block_axes) >> axis & 1;
    if (!is_read && (geometry->grid[axis] > 1 || geometry->block[axis] > 1))
      return fail(ERR_USAGE,
                  "the launch has several threads along %c, but cuda.index gives only %d result%s, "
                  "so they would repeat each other's work; leave that axis out",
                  "xyz"[axis], self -> rank, self -> rank == 1 ? "" : "s");
  }
  return OK;
}

static Status explain_index(const BoundLaunch *bound, Text *reason, Text *advice) {
  const Specialization *self = bound->data;
  text_format(advice, "extent = %s", extent_placeholder(self->rank));
  if (bound->settings->has_grid || bound->settings->extent.ndim) {
    text_format(reason, "its %s was given", bound->settings->has_grid ? "grid" : "extent");
    return OK;
  }
  if (self->is_guess) text_add(reason, "no array is indexed by cuda.index, so ");
  text_add(reason, "cuda.index runs over ");
  for (int axis = self->rank; axis--;)
    text_format(reason, "the %" PRId64 " places along axis %d of '%s'%s",
                bound->arguments.limits[axis], self->sources[axis].axis + 1,
                self->sources[axis].input->name, axis ? " and " : "");
  return OK;
}

/* The grid is far shorter along y and z than along x. */
static bool must_flatten(const Specialization *self, const Function *function,
                         const Demand *demand) {
  const Device *device = function->context->device;
  int64_t block[3];
  if (self->rank == 1 || demand->grid || self->reads_registers) return false;
  geometry_block(function, demand, block);
  return demand->threads[1] > block[1] * device->max_grid[1] ||
         demand->threads[2] > block[2] * device->max_grid[2];
}

static Status cover_index(lua_State *L, const Specialization *self, BoundLaunch *bound,
                          unsigned *form) {
  const LaunchSettings *settings = bound->settings;
  const Function *function = bound->launch.function;
  Demand demand = demand_of_settings(settings, self->rank);
  bool runs_whole_grid = settings->has_grid && !(self->follows_lead && has_sources(self));
  bool is_measured = !settings->extent.ndim && !runs_whole_grid;
  if (is_measured && !has_sources(self)) return fail_without_extent(self);
  for (int axis = 0; is_measured && axis < self->rank; axis++)
    bound->arguments.limits[axis] = demand.threads[axis] = source_length(L, self, axis);
  bound->choice.proved = !is_measured || !self->is_guess;
  bound->choice.is_limited = false;
  bound->choice.words = 0;
  bound->explain = explain_index;
  bound->data = self;
  if (!(*form & FORM_FLAT) && must_flatten(self, function, &demand)) {
    *form |= FORM_FLAT | FORM_WIDE;
    return OK;
  }
  if (self->form & FORM_FLAT)
    demand = (Demand){1,
                      {demand.threads[0] * demand.threads[1] * demand.threads[2], 1, 1},
                      .shared = demand.shared};
  TRY(geometry_fit(function, &demand, &bound->choice.geometry));
  return check_axes(self, &bound->choice.geometry);
}

HOT void choose_threads(lua_State *L, const Specialization *self, BoundLaunch *bound,
                        unsigned *form) {
  const Extent *extent = &bound->settings->extent;
  bool follows_index = self->rank && !self->info.traits.cooperates;
  int64_t *limits = bound->arguments.limits;
  int rank = follows_index ? self->rank : kernel_rank(&self->info);
  limits[0] = limits[1] = limits[2] = self->form & FORM_WIDE ? INT64_MAX : INT32_MAX;
  if (extent->ndim) extent_threads(extent, rank, limits);
  if (follows_index && cover_index(L, self, bound, form) != OK)
    raise_error(L, "%s: %s", self->info.name, failure_text());
  for (const Input *at = self->inputs; !follows_index && at < self->inputs + self->input_count;
       at++)
    if (at->source == FROM_ARGUMENT && (at->type.kind == VALUE_ARRAY || at->upload))
      extents_add(&bound->arguments.extents, rank, test_array(L, at->at), 1);
}
