/* A program is the set of kernels that the array library compiled for one operation and one
 * combination of types. */
#ifndef CUDALUA_RUNTIME_OPS_PROGRAM_H
#define CUDALUA_RUNTIME_OPS_PROGRAM_H

#include "runtime/launch/launch.h"
#include "runtime/ops/strides.h"

enum {
  PROGRAM_MAX_KERNELS = 5,
  PROGRAM_MAX_OPERANDS = MAX_SLOTS - 1,
  EXTRA_MAX_BYTES = 2048,
  EXTRA_MAX_ACCESSES = 64,
  PARAMETER_BYTES = 4096, /* CUDA's limit */
};

typedef struct ProgramOperand {
  const Dtype *dtype;
  const Dtype *fits; /* the dtype whose range a scalar must lie in, or NULL */
  bool scalar;
} ProgramOperand;

/* The numbers are those that the kernels were compiled with. */
typedef struct Program {
  Module *module; /* retained */
  int kernel_count;
  Kernel *kernels[PROGRAM_MAX_KERNELS];
  Function *functions[PROGRAM_MAX_KERNELS]; /* in the context of the last launch */
  /* A slot has 8 bytes. So the imaginary part of each complex128 scalar among a call's arguments is
     one more operand, after them all. */
  int argument_count, operand_count;
  ProgramOperand operands[PROGRAM_MAX_OPERANDS];
  const Dtype *out;
  int threads, vector, across_vector, unroll, strided_unroll;
  int long_threads;    /* the block size for cheap elementwise work on long arrays */
  int blocks_per_sm;   /* how many of a reduction's blocks run at once on a multiprocessor */
  int state_bytes;     /* the most that a reduction's state takes */
  int step;            /* its number as a step of fused kernels; 0 if it cannot be fused */
  int cost;            /* of one element, where an addition counts 1 */
  bool ordered;        /* the code uses each element's row-major position */
  bool doubts_boolean; /* a Lua boolean is among the operands, and is probably a mistake */
  bool axes_apart;     /* a reduction loads vectors even along several axes that do not merge */
  bool needs_elements; /* a reduction of nothing has no result */
} Program;

/* The `struct Extra` of the device code, and the memory that it points to. */
typedef struct Extra {
  _Alignas(16) unsigned char bytes[EXTRA_MAX_BYTES];
  Access accesses[EXTRA_MAX_ACCESSES];
  int access_count;
} Extra;

/* One call of an elementwise or a reduce program. */
typedef struct Work {
  Program *program;
  Stream *stream;
  const CallerLine *caller;
  const Extra *extra;             /* only for a user's code, which checked mode covers */
  const Array *arrays[MAX_SLOTS]; /* by slot; NULL for a scalar */
  uint64_t scalars[MAX_SLOTS];
  int ndim; /* the shape that the operands broadcast to */
  int64_t shape[ARRAY_MAX_AXES];
} Work;

/* A launch while its parameters are being gathered. */
typedef struct Job {
  Launch launch;
  _Alignas(16) unsigned char parameters[PARAMETER_BYTES];
  Access accesses[MAX_SLOTS + EXTRA_MAX_ACCESSES + 1];
} Job;

/* Starts a job for one of the program's kernels, which it loads on first need. */
Status job_begin(Job *job, Program *program, int kernel, Stream *stream, const CallerLine *caller);

/* job_begin, then the first two parameters: the work's Operands and its Extra. */
Status job_begin_work(Job *job, const Work *work, int kernel);

/* Sets a parameter that is a `struct Extra`. `extra` may be NULL. */
Status job_extra(Job *job, int position, const Extra *extra);

static inline void *job_parameter(Job *job, int position) {
  return job->parameters + job->launch.kernel->info->params[position].offset;
}

static inline void job_access(Job *job, Access access) {
  job->accesses[job->launch.access_count++] = access;
}

Status job_run(Job *job, int64_t blocks, int threads);

/* One axis of the work's shape. The result's stride is left at 0. */
StrideAxis work_axis(const Work *work, int axis);

static inline bool work_has_shape(const Work *work, const Array *array) {
  bool is_same = work->ndim == array->ndim;
  for (int axis = 0; is_same && axis < array->ndim; axis++)
    is_same = work->shape[axis] == array->shape[axis];
  return is_same;
}

/* Fails if one of its arrays has been freed. Then calls buffer_before_write for the result. */
Status work_prepare(const Work *work);

/* Whether the result shares memory with an input. With `in_place`, an input does not count if each
 * of its elements is at the address of the result's element that is computed from it. */
bool work_overlaps(const Work *work, bool in_place);

/* Runs `run` on the work with a temporary for its result, then copies that to the real one. */
Status work_run_apart(const Work *work, Status (*run)(const Work *work, const void *data),
                      const void *data);

static inline bool accesses_overlap(Access a, Access b) {
  return a.address < b.address + b.size && b.address < a.address + a.size;
}

/* How many groups of `size` cover `count`. */
static inline int64_t cover(int64_t count, int64_t size) { return (count + size - 1) / size; }

#endif
