/* Queues a group: as one kernel, or as the kernels of its operations. */
#include "base/memory.h"
#include "runtime/fusion/group.h"
#include "runtime/ops/map.h"

#include <stdio.h>
#include <string.h>

enum { OPERANDS, PLAN, AXES }; /* the fused kernel's parameters */
enum { TITLE_SIZE = 256 };

Status run_unfused(const Work *work, const Reduction *reduction) {
  return reduction ? reduce_run(work, reduction) : map_run(work);
}

/* A step that is not stored lives from its kernel to that of its last consumer. */
typedef struct Temporary {
  Array array;
  int last_use;
} Temporary;

static Status run_step(const Group *group, int index, Temporary *temporaries) {
  const Recipe *recipe = group->members[index].recipe;
  const Step *step = &group->form.steps[index];
  Array *result = &temporaries[index].array;
  if (step_is_stored(step)) {
    array_share(result, &recipe->result);
  } else {
    *result = recipe->result;
    result->buffer = NULL;
    TRY(array_allocate(result, group->stream, MEMORY_DEVICE));
  }
  Work work;
  recipe_work(recipe, group->stream, &work);
  work.arrays[0] = result;
  for (int i = 0; i < recipe->program->operand_count; i++)
    if (operand_recipe(&recipe->operands[i]))
      work.arrays[i + 1] = &temporaries[step->inputs[i]].array;
  TRY(run_unfused(&work, recipe->reduces ? &recipe->reduction : NULL));
  for (int i = 0; i < recipe->program->operand_count; i++)
    if (work.arrays[i + 1] && temporaries[step->inputs[i]].last_use == index)
      array_release(&temporaries[step->inputs[i]].array);
  return OK;
}

Status group_run_unfused(const Group *group) {
  int count = group->has.steps;
  Temporary *temporaries = mem_zalloc((size_t)count, sizeof *temporaries);
  if (!temporaries) return ERR_HOST_MEMORY;
  for (int index = 0; index < count; index++) {
    const Recipe *recipe = group->members[index].recipe;
    for (int i = 0; recipe && i < recipe->program->operand_count; i++)
      if (recipe->operands[i].buffer)
        temporaries[group->form.steps[index].inputs[i]].last_use = index;
  }
  Status status = OK;
  for (int index = 0; index < count && status == OK; index++)
    if (group->members[index].recipe) status = run_step(group, index, temporaries);
  for (int index = 0; index < count; index++) array_release(&temporaries[index].array);
  mem_free(temporaries);
  return status;
}

static int compare_callers(const CallerLine *a, const CallerLine *b) {
  int order = strcmp(a->source, b->source);
  return order ? order : a->line - b->line;
}

/* The group's first line that comes after `last`, or NULL. */
static const CallerLine *next_line(const Group *group, const CallerLine *last) {
  const CallerLine *next = NULL;
  for (const Member *member = group->members; member < group->members + group->has.steps;
       member++) {
    const CallerLine *own = member->recipe ? &member->recipe->caller : NULL;
    if (own && compare_callers(own, last) > 0 && (!next || compare_callers(own, next) < 0))
      next = own;
  }
  return next;
}

/* Such as "fused 12 operations at blur.lua:3-5,9". */
static void write_title(const Group *group, char title[TITLE_SIZE]) {
  int count = 0;
  for (int i = 0; i < group->has.steps; i++) count += group->members[i].recipe != NULL;
  int length = snprintf(title, TITLE_SIZE, "fused %d operations", count);
  const CallerLine none = {"", 0}, *last = &none, *next = next_line(group, last);
  while (next && length < TITLE_SIZE) {
    const CallerLine *first = next;
    bool is_new_file = strcmp(first->source, last->source) != 0;
    const char *start = last == &none ? " at " : is_new_file ? ", " : ",";
    do next = next_line(group, last = next);
    while (next && next->line == last->line + 1 && strcmp(next->source, last->source) == 0);
    length += snprintf(
        title + length, (size_t)(TITLE_SIZE - length), last == first ? "%s%s%s%d" : "%s%s%s%d-%d",
        start, is_new_file ? first->source : "", is_new_file ? ":" : "", first->line, last->line);
  }
}

static bool is_partial(const Group *group, const Port *port) {
  return group->form.steps[port->step].kind == STEP_REDUCE;
}

static Status launch(const Group *group, Program *program, const Strides *axes,
                     const FusedPlan *plan, const Array *partials) {
  const Recipe *last = group->members[group->has.steps - 1].recipe;
  Job job;
  TRY(job_begin(&job, program, 0, group->stream, &last->caller));
  uint64_t *words = job_parameter(&job, OPERANDS);
  for (const Port *port = group->ports; port < group->ports + group->has.ports; port++) {
    const Array *array = partials && is_partial(group, port) ? partials++ : port->array;
    *words++ = array->address;
    job_access(&job, array_access(array, group->members[port->step].recipe != NULL));
  }
  memcpy(words, group->scalars, (size_t)group->has.scalars * sizeof *words);
  memcpy(job_parameter(&job, PLAN), plan, sizeof *plan);
  strides_store(axes, job_parameter(&job, AXES));
  char title[TITLE_SIZE];
  if (group->stream->context->runtime->profiler) {
    write_title(group, title);
    job.launch.title = title;
  }
  const ReducePlan *rows = &plan->rows;
  return job_run(&job, (int64_t)rows->groups * rows->splits, (int)(rows->width * rows->lanes));
}

static Status merge_partials(const Group *group, const Array *partials) {
  for (const Port *port = group->ports; port < group->ports + group->has.ports; port++) {
    if (!is_partial(group, port)) continue;
    const Recipe *recipe = group->members[port->step].recipe;
    Work work;
    recipe_work(recipe, group->stream, &work);
    TRY(reduce_partials(&work, &recipe->reduction, partials++));
  }
  return OK;
}

Status group_run_fused(Group *group, Program *program, const Strides *axes, const FusedPlan *plan) {
  if (!group->form.split) return launch(group, program, axes, plan, NULL);
  Array partials[MAX_REDUCTIONS] = {0};
  int made = 0;
  Status status = OK;
  for (int i = 0; i < group->has.ports && status == OK; i++) {
    if (!is_partial(group, &group->ports[i])) continue;
    status = reduce_create_partials(&partials[made],
                                    group->members[group->ports[i].step].recipe->program,
                                    plan->results, plan->rows.splits, group->stream);
    made += status == OK;
  }
  if (status == OK) status = launch(group, program, axes, plan, partials);
  if (status == OK) status = merge_partials(group, partials);
  while (made) array_release(&partials[--made]);
  return status;
}
