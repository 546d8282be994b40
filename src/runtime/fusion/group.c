/* Walks an expression from its root, and maps the axes of each recipe to those of one kernel. What
   does not fit is listed, to be stored first. */
#include "runtime/fusion/group.h"

#include <string.h>

enum {
  LONGEST_LOOP = 64,
  MOST_SHARED_BYTES = 44 << 10,
  MOST_SIBLINGS = 16,
  LEAST_SHARED_LOAD = 1 << 16, /* elements; sharing a smaller load is not worth another kernel */
  MOST_COST = 1 << 20,
};

/* The group's axis for each of a shape's, or NONE where the extent is 1. */
typedef struct Axes {
  int at[ARRAY_MAX_AXES];
} Axes;

static unsigned axes_of(AxisMap map) {
  unsigned axes = 0;
  for (; map; map >>= 4) axes |= 1u << ((map & 15) - 1);
  return axes;
}

int64_t group_size(const Group *group, unsigned axes) {
  int64_t size = 1;
  for (; axes; axes &= axes - 1) size *= group->extents[__builtin_ctz(axes)];
  return size;
}

static inline int take_axis(AxisMap *map) {
  int axis = (int)(*map & 15) - 1;
  *map >>= 4;
  return axis;
}

/* The map of an array that is broadcast to `ndim` axes. */
static inline AxisMap map_of(const Array *array, const Axes *axes, int ndim) {
  AxisMap map = 0;
  for (int axis = array->ndim; axis-- > 0;)
    if (array->shape[axis] != 1)
      map = map << 4 | (AxisMap)(axes->at[axis + ndim - array->ndim] + 1);
  return map;
}

void group_needs_first(Group *group, const Recipe *recipe) {
  Listed *first = &group->first;
  for (int i = 0; i < first->count; i++)
    if (first->buffers[i] == recipe->result.buffer) return;
  if (first->count < MAX_LISTED) first->buffers[first->count++] = recipe->result.buffer;
}

/* The walk goes on, to find all else that is needed first. */
static int put_first(Group *group, const Recipe *recipe) {
  group_needs_first(group, recipe);
  return NONE;
}

static int find_layout(Group *group, const Array *array, AxisMap map, int64_t unit) {
  Layout layout = {(int64_t)array->dtype->size / unit, {0}};
  for (int axis = 0; axis < array->ndim; axis++)
    if (array->shape[axis] != 1) layout.strides[take_axis(&map)] = array->strides[axis] / unit;
  for (int i = 0; i < group->has.layouts; i++)
    if (memcmp(&group->layouts[i], &layout, sizeof layout) == 0) return i;
  if (group->has.layouts == MAX_SLOTS) return NONE;
  group->layouts[group->has.layouts] = layout;
  return group->has.layouts++;
}

static bool add_port(Group *group, int step, const Array *array, int layout) {
  if (layout == NONE || group->has.ports == MAX_ARRAYS) return false;
  group->form.steps[step].array = (int16_t)group->has.ports;
  group->form.steps[step].layout = (int16_t)layout;
  group->ports[group->has.ports++] = (Port){array, step};
  return true;
}

/* Whether the step is a reduction that is split, and so gives partial results. */
static bool is_partial(const Group *group, int step) {
  return group->form.steps[step].kind == STEP_REDUCE && group->has.order.splits > 1;
}

/* Partial results are counted in elements, since only the kernel knows their size. */
bool group_store(Group *group, int step) {
  const Member *member = &group->members[step];
  const Array *result = &member->recipe->result;
  int64_t unit = is_partial(group, step) ? (int64_t)result->dtype->size : 1;
  return add_port(group, step, result, find_layout(group, result, member->map, unit));
}

/* The caller fills in the step and its member. */
static inline int add_step(Group *group) {
  group->is_full |= group->has.steps == MAX_STEPS;
  return group->is_full ? NONE : group->has.steps++;
}

static inline int16_t add_scalar(Group *group, uint64_t bits) {
  group->is_full |= group->has.scalars == MAX_SCALARS;
  if (group->is_full) return 0;
  group->scalars[group->has.scalars] = bits;
  return (int16_t)group->has.scalars++;
}

static int visit_array(Group *group, const Array *array, AxisMap map) {
  int layout = find_layout(group, array, map, 1);
  for (const Port *port = group->ports; port < group->ports + group->has.ports; port++) {
    const Step *step = &group->form.steps[port->step];
    if (step->kind != STEP_LOAD || step->layout != layout ||
        port->array->address != array->address || port->array->dtype != array->dtype)
      continue;
    group->shares |= port->step < group->joined && array->size >= LEAST_SHARED_LOAD;
    return port->step;
  }
  int step = add_step(group);
  if (step == NONE) return NONE;
  group->form.steps[step] = (Step){STEP_LOAD, .program = (int16_t)array->dtype->kind, .base = NONE};
  group->members[step] =
      (Member){.map = map, .axes = axes_of(map), .loads = 1ULL << group->has.ports % MAX_ARRAYS};
  group->is_full = !add_port(group, step, array, layout);
  return step;
}

/* Gives the reduced axes of `domain`, in order, the group's axes in `chosen`. */
static bool match_axes(const Group *group, const Array *domain, unsigned reduced, unsigned chosen,
                       Axes *axes) {
  for (; reduced && chosen; reduced &= reduced - 1, chosen &= chosen - 1) {
    int own = __builtin_ctz(reduced);
    axes->at[own] = __builtin_ctz(chosen);
    if (domain->shape[own] != group->extents[axes->at[own]]) return false;
  }
  return !reduced && !chosen;
}

/* Gives the new axes, or 0 if there is no room. */
static unsigned add_axes(Group *group, const Array *domain, unsigned added) {
  unsigned old = all_axes(group);
  if (group->has.ndim + __builtin_popcount(added) > ARRAY_MAX_AXES) return 0;
  for (; added; added &= added - 1)
    group->extents[group->has.ndim++] = domain->shape[__builtin_ctz(added)];
  return all_axes(group) & ~old;
}

/* The first reduction chooses the inner axes: those along which the root broadcasts it, or else new
   ones. Every other must run along the same, in the same order. */
static bool fits_inner_axes(Group *group, const Array *domain, unsigned reduced, unsigned kept,
                            ReduceOrder order, Axes *axes) {
  Tally *has = &group->has;
  unsigned rest = all_axes(group) & ~kept & ~has->loop;
  if (has->inner) {
    return rest == has->inner && !(kept & has->loop) && has->reductions < MAX_REDUCTIONS &&
           memcmp(&order, &has->order, sizeof order) == 0 &&
           match_axes(group, domain, reduced, rest, axes);
  }
  if (rest && (rest >> (has->ndim - 1)) != order.lanes_adjacent) return false;
  if (!rest) rest = add_axes(group, domain, reduced);
  if (!match_axes(group, domain, reduced, rest, axes)) return false;
  has->inner = rest;
  has->order = order;
  return true;
}

/* One thread can run a reduction as a loop, if a single thread would run it unfused too. */
static bool fits_loop(Group *group, const Array *domain, unsigned reduced, unsigned kept,
                      ReduceOrder order, Axes *axes) {
  Tally *has = &group->has;
  unsigned others = all_axes(group) & ~has->loop;
  if (!has->inner || order.lanes > 1 || order.splits > 1 || reduced & (reduced - 1) ||
      domain->shape[__builtin_ctz(reduced)] > LONGEST_LOOP ||
      (kept != others && kept != (others & ~has->inner)))
    return false;
  if (!has->loop) has->loop = add_axes(group, domain, reduced);
  return match_axes(group, domain, reduced, has->loop, axes);
}

/* Gives the kind of its step, or NONE if it does not fit. */
static int place_reduction(Group *group, const Recipe *recipe, AxisMap map, bool is_root,
                           int16_t *batch, Axes *axes) {
  const Array *domain = recipe_domain(recipe);
  unsigned reduced = 0, kept = axes_of(map);
  for (int axis = 0; axis < domain->ndim; axis++) {
    bool is_reduced = recipe->reduction.axes >> axis & 1;
    axes->at[axis] = domain->shape[axis] == 1 || is_reduced ? NONE : take_axis(&map);
    reduced |= (unsigned)(is_reduced && domain->shape[axis] != 1) << axis;
  }
  Work work;
  recipe_work(recipe, group->stream, &work);
  ReduceOrder order = reduce_order(&work, &recipe->reduction);
  if (group->in_place || (order.splits > 1 && !is_root)) return NONE;
  int shared_bytes = group->has.shared_bytes +
                     FUSED_THREADS * (work.program->state_bytes + (int)work.program->out->size);
  if ((order.lanes_adjacent || shared_bytes <= MOST_SHARED_BYTES) &&
      fits_inner_axes(group, domain, reduced, kept, order, axes)) {
    group->has.reductions++;
    group->has.shared_bytes = shared_bytes;
    return STEP_REDUCE;
  }
  *batch = (int16_t)(REDUCE_BATCH * order.vector);
  return fits_loop(group, domain, reduced, kept, order, axes) ? STEP_LOOP : NONE;
}

static inline int earlier_runs(const Group *group, const Recipe *recipe) {
  return recipe->runs - (recipe->last_run == group->evaluation);
}

/* A recipe has one place in a kernel, so one that is used along other axes too is stored. */
static int revisit(Group *group, const Recipe *recipe, AxisMap map) {
  if (group->members[recipe->step].map != map || is_partial(group, recipe->step))
    return put_first(group, recipe);
  group->shares |= recipe->step < group->joined;
  return recipe->step;
}

static inline bool is_in_group(const Group *group, const Recipe *recipe) {
  return recipe->step < group->has.steps && group->members[recipe->step].recipe == recipe;
}

/* Adds the step of a recipe whose operands have theirs. */
static inline int add_member(Group *group, Recipe *recipe, AxisMap map, const int *inputs) {
  int index = group->first.count ? NONE : add_step(group);
  if (index == NONE) return NONE;
  const Program *program = recipe->program;
  Step *step = &group->form.steps[index];
  *step = (Step){STEP_MAP, .program = (int16_t)program->step, .array = NONE, .base = NONE};
  uint64_t loads = 0;
  int cost = program->cost;
  for (int i = 0; i < program->operand_count; i++) {
    step->inputs[i] = (int16_t)inputs[i];
    if (!recipe->operands[i].buffer) continue;
    Member *source = &group->members[inputs[i]];
    loads |= source->loads;
    cost += source->cost;
    if (source->recipe && source->recipe->runs)
      source->asked_again |= earlier_runs(group, source->recipe) > earlier_runs(group, recipe);
  }
  group->members[index] =
      (Member){recipe, map, axes_of(map), loads, cost < MOST_COST ? cost : MOST_COST, false};
  return recipe->step = index;
}

/* Gives the recipe's step, or NONE once something is needed first or the group is full. */
static int visit(Group *group, Recipe *recipe, AxisMap map, bool is_root) {
  if (is_in_group(group, recipe)) return revisit(group, recipe, map);
  const Array *domain = recipe->reduces ? recipe_domain(recipe) : &recipe->result;
  Axes axes;
  int kind = STEP_MAP, inputs[RECIPE_MAX_OPERANDS];
  int16_t batch = 0;
  if (recipe->reduces) kind = place_reduction(group, recipe, map, is_root, &batch, &axes);
  if (kind == NONE) return put_first(group, recipe);
  for (int i = 0; i < recipe->program->operand_count; i++) {
    const Operand *operand = &recipe->operands[i];
    if (group->is_full) return NONE;
    if (!operand->buffer) {
      inputs[i] = add_scalar(group, operand->bits);
      continue;
    }
    Recipe *from = operand->buffer->recipe;
    AxisMap own = map;
    if (recipe->reduces || operand->array->size != domain->size) {
      for (int axis = 0; !recipe->reduces && axis < domain->ndim; axis++)
        axes.at[axis] = domain->shape[axis] == 1 ? NONE : take_axis(&own);
      own = map_of(operand->array, &axes, domain->ndim);
    }
    inputs[i] = from ? visit(group, from, own, false) : visit_array(group, operand->array, own);
  }
  int index = add_member(group, recipe, map, inputs);
  if (index == NONE || !recipe->reduces) return index;
  Step *step = &group->form.steps[index];
  step->kind = (int16_t)kind;
  step->batch = batch;
  if (recipe->program->ordered || recipe->reduction.base)
    step->base = add_scalar(group, (uint64_t)recipe->reduction.base);
  return index;
}

static bool add_root(Group *group, Recipe *root, AxisMap map) {
  int step = visit(group, root, map, true);
  if (group->first.count || group->is_full) return false;
  group->members[step].asked_again = root->runs;
  return !(group->is_full = !group_store(group, step));
}

/* Storing the deepest recipe that fitted frees the most room. Failing that, any operand will do. */
static void make_room(Group *group, const Recipe *root) {
  const Recipe *best = NULL;
  for (const Member *member = group->members; member < group->members + group->has.steps; member++)
    if (member->recipe && member->recipe != root && (!best || member->recipe->depth >= best->depth))
      best = member->recipe;
  for (int i = 0; !best; i++) best = operand_recipe(&root->operands[i]);
  group_needs_first(group, best);
}

/* The same expression on the same arrays, as in a timing loop, is no sibling: it would get a kernel
   for each number of turns. */
bool may_be_siblings(const Recipe *root, const Recipe *other) {
  if (!other || other == root || other->result.size != root->result.size) return false;
  bool may_share_recipes = other->oldest < other->serial && other->oldest <= root->serial &&
                           root->oldest <= other->serial;
  return (may_share_recipes ||
          (other->pattern != root->pattern && recipe_domain(root)->size >= LEAST_SHARED_LOAD)) &&
         other->result.ndim == root->result.ndim &&
         memcmp(other->result.shape, root->result.shape,
                (size_t)root->result.ndim * sizeof(int64_t)) == 0;
}

static void add_siblings(Group *group, const Recipe *root, AxisMap map, const Listed *siblings) {
  uint64_t patterns[MOST_SIBLINGS] = {root->pattern};
  for (int i = 0, count = 1; i < siblings->count && count < MOST_SIBLINGS; i++) {
    Recipe *other = siblings->buffers[i]->recipe;
    if (!may_be_siblings(root, other) || is_in_group(group, other)) continue;
    bool repeats = false;
    for (int j = 0; j < count; j++) repeats |= patterns[j] == other->pattern;
    if (repeats && other->oldest > group->members[group->has.steps - 1].recipe->serial) continue;
    Tally before = group->has;
    group->joined = before.steps;
    group->shares = false;
    if (add_root(group, other, map) && group->shares)
      patterns[count++] = other->pattern;
    else
      group->has = before;
    group->first.count = 0;
    group->is_full = false;
  }
}

void group_plan(Group *group, Recipe *root, const Listed *siblings) {
  group->has = (Tally){0};
  group->first.count = group->joined = 0;
  group->is_full = false;
  AxisMap map = 0;
  for (int axis = 0; axis < root->result.ndim; axis++) {
    if (root->result.shape[axis] == 1) continue;
    map |= (AxisMap)(group->has.ndim + 1) << 4 * group->has.ndim;
    group->extents[group->has.ndim++] = root->result.shape[axis];
  }
  if (!add_root(group, root, map)) {
    if (!group->first.count) make_room(group, root);
    return;
  }
  if (siblings && !group->in_place) add_siblings(group, root, map, siblings);
  group_choose_stores(group);
}
