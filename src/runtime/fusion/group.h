/* A group is the recipes that one kernel computes. */
#ifndef CUDALUA_RUNTIME_FUSION_GROUP_H
#define CUDALUA_RUNTIME_FUSION_GROUP_H

#include "runtime/fusion/form.h"

enum { MAX_LISTED = 40, MAX_REDUCTIONS = 16, LEARNED_USES = 256 };

/* Buffers that have, or had, a recipe. The list holds a reference to each. */
typedef struct Listed {
  int count;
  Buffer *buffers[MAX_LISTED];
} Listed;

/* Four bits for each of an array's axes whose extent is not 1: the group's axis, plus 1. */
typedef uint32_t AxisMap;

/* What the planner knows of a step. */
typedef struct Member {
  Recipe *recipe; /* NULL for a load */
  AxisMap map;
  unsigned axes;    /* a bit for each of the group's axes along which it varies */
  uint64_t loads;   /* a bit for each array that its expression loads */
  int cost;         /* of its expression */
  bool asked_again; /* an earlier evaluation computed it for another consumer */
} Member;

typedef struct Layout {
  int64_t size, strides[ARRAY_MAX_AXES]; /* by the group's axis */
} Layout;

/* An array that the kernel loads or stores. */
typedef struct Port {
  const Array *array;
  int step;
} Port;

/* Restoring this undoes all that was added to a group since. */
typedef struct Tally {
  int steps, ports, scalars, layouts, reductions, ndim;
  int shared_bytes;     /* what the reductions need, if their lanes are not adjacent */
  unsigned inner, loop; /* a bit for each such axis */
  ReduceOrder order;    /* of all the reductions along the inner axes */
} Tally;

typedef struct Group {
  Stream *stream;
  uint64_t evaluation; /* rises with each result that is asked for */
  bool in_place;       /* the first root overwrites one of its operands */
  bool shares, is_full;
  int joined; /* the steps that were there before the root that is being added */
  Tally has;
  Listed first; /* must be stored before the group can run; it holds no references */
  int64_t extents[ARRAY_MAX_AXES];
  Layout layouts[MAX_SLOTS];
  Port ports[MAX_ARRAYS];
  uint64_t scalars[MAX_SCALARS];
  uint64_t learned[LEARNED_USES]; /* the `use` of recipes that were asked for again */
  Member members[MAX_STEPS];
  Form form;
} Group;

/* group.c. Plans the kernel for `root`, and for those of `siblings` that share work with it. If
   that leaves anything in `first`, store it and plan again. */
void group_plan(Group *group, Recipe *root, const Listed *siblings);

/* A cheap test: false if group_plan would certainly not add `other` to the group of `root`. */
bool may_be_siblings(const Recipe *root, const Recipe *other);

/* Adds a port that stores a step. False if there is no room. */
bool group_store(Group *group, int step);
void group_needs_first(Group *group, const Recipe *recipe);

/* storing.c. Decides which of the recipes that are no roots are stored too, or first. */
void group_choose_stores(Group *group);

static inline bool step_is_stored(const Step *step) {
  return step->kind != STEP_LOAD && step->array != NONE;
}

static inline unsigned all_axes(const Group *group) { return (1u << group->has.ndim) - 1; }

/* The product of the extents of some axes. */
int64_t group_size(const Group *group, unsigned axes);

/* threads.c. Completes the form, and gives the kernel's other parameters. */
void group_shape(Group *group, Strides *axes, FusedPlan *plan);

/* queueing.c. Both queue the group's work, into stored steps that have their memory. */
Status group_run_fused(Group *group, Program *program, const Strides *axes, const FusedPlan *plan);
Status group_run_unfused(const Group *group);

/* Runs work whose operands have all been computed. `reduction` is NULL for elementwise work. */
Status run_unfused(const Work *work, const Reduction *reduction);

#endif
