#include "bindings/specialize/index_grid.h"

#include <inttypes.h>

static const char *const extent_examples[] = {"n", "{rows, columns}", "{planes, rows, columns}"};

static bool has_sources(const Variant *variant) {
  const Input *last = variant->sources[0].input;
  return last && variant->sources[0].axis < last->class.ndim;
}

static const Array *source_array(const Call *call, int axis) {
  return call->values[call->variant->sources[axis].input - call->variant->inputs].array;
}

static Status fail_without_extent(const Variant *variant) {
  const Input *first = variant->sources[0].input;
  if (first)
    failure_set("cuda.index gives %d result%s, but the first array, '%s', has %d ax%s",
                variant->rank, variant->rank == 1 ? "" : "s", first->name, first->class.ndim,
                first->class.ndim == 1 ? "is" : "es");
  else
    failure_set("no array argument says how many threads to run");
  failure_append("; write k:with{ extent = %s }", extent_examples[variant->rank - 1]);
  return ERR_USAGE;
}

/* Threads that differ only along an axis that the kernel never reads would repeat its work. */
static Status check_axes(const Variant *variant, const Geometry *geometry) {
  const PtxTraits *traits = &variant->outline.traits;
  for (int axis = variant->rank; axis < 3; axis++) {
    bool is_read = (traits->thread_axes | traits->block_axes) >> axis & 1;
    if (!is_read && (geometry->grid[axis] > 1 || geometry->block[axis] > 1))
      return fail(ERR_USAGE,
                  "the launch has several threads along %c, but cuda.index gives only %d result%s, "
                  "so they would repeat each other's work; leave that axis out",
                  "xyz"[axis], variant -> rank, variant -> rank == 1 ? "" : "s");
  }
  return OK;
}

static Status explain_index(const BoundLaunch *bound, Text *reason, Text *advice) {
  const Call *call = bound->data;
  const Variant *variant = call->variant;
  text_format(advice, "extent = %s", extent_examples[variant->rank - 1]);
  if (bound->settings->has_grid || bound->settings->extent.ndim) {
    text_format(reason, "its %s was given", bound->settings->has_grid ? "grid" : "extent");
    return OK;
  }
  if (variant->is_guess) text_add(reason, "no array is indexed by cuda.index, so ");
  text_add(reason, "cuda.index runs over ");
  for (int axis = variant->rank; axis--;)
    text_format(reason, "the %" PRId64 " places along axis %d of '%s'%s",
                source_array(call, axis)->shape[variant->sources[axis].axis],
                variant->sources[axis].axis + 1, variant->sources[axis].input->name,
                axis ? " and " : "");
  return OK;
}

/* The grid is far shorter along y and z than along x. */
static bool must_flatten(const Variant *variant, const Demand *demand) {
  const Device *device = variant->function->context->device;
  int64_t block[3];
  if (variant->rank == 1 || demand->grid || variant->reads_registers) return false;
  geometry_block(variant->function, demand, block);
  return demand->threads[1] > block[1] * device->max_grid[1] ||
         demand->threads[2] > block[2] * device->max_grid[2];
}

/* `limits` become the threads along each axis past which the kernel does nothing. */
static Status cover_index(Call *call, int64_t limits[3], BoundLaunch *bound) {
  const Variant *variant = call->variant;
  const LaunchSettings *settings = bound->settings;
  Demand demand = demand_of_settings(settings, variant->rank);
  bool runs_whole_grid = settings->has_grid && !(variant->follows_lead && has_sources(variant));
  bool is_measured = !settings->extent.ndim && !runs_whole_grid;
  if (is_measured && !has_sources(variant)) return fail_without_extent(variant);
  for (int axis = 0; is_measured && axis < variant->rank; axis++)
    limits[axis] = demand.threads[axis] =
        source_array(call, axis)->shape[variant->sources[axis].axis];
  bound->choice.proved = !is_measured || !variant->is_guess;
  bound->explain = explain_index;
  bound->data = call;
  if (!(call->form & FORM_FLAT) && must_flatten(variant, &demand)) {
    call->form |= FORM_FLAT | FORM_WIDE;
    return OK;
  }
  if (variant->form & FORM_FLAT)
    demand = (Demand){1,
                      {demand.threads[0] * demand.threads[1] * demand.threads[2], 1, 1},
                      .shared = demand.shared};
  TRY(geometry_fit(variant->function, &demand, &bound->choice.geometry));
  return check_axes(variant, &bound->choice.geometry);
}

static void measure_workload(const Call *call, Workload *workload) {
  const Variant *variant = call->variant;
  for (int i = 0; i < variant->input_count; i++) {
    const Input *input = &variant->inputs[i];
    if (input->source == FROM_ARGUMENT && (input->class.kind == VALUE_ARRAY || input->upload))
      workload_add(workload, kernel_rank(&variant->outline), call->values[i].array, 1);
  }
}

bool choose_threads(lua_State *L, Call *call, bool run, Extra *parameters, BoundLaunch *bound) {
  const Variant *variant = call->variant;
  const Extent *extent = &bound->settings->extent;
  bool follows_index = variant->rank && !variant->outline.traits.cooperates;
  int64_t most = variant->form & FORM_WIDE ? INT64_MAX : INT32_MAX, limits[3] = {most, most, most};
  if (extent->ndim)
    extent_threads(extent, follows_index ? variant->rank : kernel_rank(&variant->outline), limits);
  if (follows_index && cover_index(call, limits, bound) != OK)
    raise_error(L, "%s: %s", variant->title, failure_text());
  if (!has_form(variant, call->form)) return false;
  bind_parameters(L, call, bound->launch.stream, limits, run, parameters);
  bound->launch.access_count = parameters->access_count;
  if (!follows_index) {
    measure_workload(call, &bound->workload);
    choose_launch(L, bound);
  }
  const Geometry *geometry = &bound->choice.geometry;
  if ((int64_t)geometry->grid[0] * geometry->block[0] > SMALL_INTEGER) call->form |= FORM_WIDE;
  return has_form(variant, call->form);
}
