/* The state of one launch: its running blocks, their warps, and the warps' call frames. */
#ifndef CUDALUA_EMULATOR_INTERP_MACHINE_H
#define CUDALUA_EMULATOR_INTERP_MACHINE_H

#include "emulator/interp/decoded.h"

enum { MAX_THREADS = 1024, BARRIER_COUNT = 16, RECENT_SPANS = 8 };
enum { MAX_CALL_DEPTH = 1024, STACK_SIZE = 512 << 10, CALL_OVERHEAD = 64 };

typedef struct Machine Machine;
typedef struct Block Block;

/* One call of a function, by the lanes that made it together. */
typedef struct Frame {
  const Function *function;
  struct Frame *caller;          /* or the next spare frame */
  struct Frame *next_allocation; /* every frame of the launch is on this list */
  const Op *call;
  Mask lanes; /* those that have neither returned nor exited */
  uint32_t depth;
  uint32_t stack; /* the bytes that it and its callers take of each thread's stack */
  char *registers, *local;
} Frame;

typedef enum PathState {
  PATH_READY,
  PATH_YIELDED, /* seems to wait for another thread, so the others go first */
  PATH_AT_BARRIER,
  PATH_AT_COLLECTIVE,
  PATH_AT_MATRIX /* at an instruction of the tensor cores, until the whole warp is there */
} PathState;

/* Diverged lanes that are suspended at the same op. */
typedef struct Path {
  const Op *op;
  Frame *frame;
  Mask lanes;
  uint8_t state, barrier;
} Path;

struct Warp {
  /* The lanes that are running. */
  char *banks[2];
  Frame *frame;
  Mask active;
  uint32_t limit; /* at this rank, another ready path must be merged or run first */

  Machine *machine;
  Block *block;
  uint32_t index;
  Mask alive;
  bool started;
  uint32_t path_count;
  Path paths[LANES];

  Mask arrived[BARRIER_COUNT]; /* the lanes at each barrier, until the whole warp has arrived */
  const Op *barrier_op;        /* where its threads last arrived */

  Mask gathering; /* lanes at a shuffle, vote or the like, which have set the next three */
  uint64_t offered[LANES];
  Mask members[LANES];
  uint8_t collective[LANES];
  uint16_t syncs; /* how many collectives have completed */
  uint32_t met;   /* when the last did */

  uint32_t suspicion; /* grows with each sign that a loop is waiting for another thread */
  Mask starved;       /* ready lanes that have not run for the last `refusals` yields */
  uint32_t refusals;
  uint64_t seen, seen_before; /* hashes of what this loop iteration and the last have polled */
  const Op *grid_poll;        /* the last poll, if it was of the grid's barrier */
};

typedef struct Barrier {
  const Op *op; /* where the first thread arrived */
  uint32_t first_thread;
  uint32_t expected; /* threads; 0 for all that are alive */
  uint32_t warps;    /* a bit for each that has arrived whole */
  uint32_t voters, votes;
} Barrier;

struct Block {
  Block *next;
  uint32_t index[3];
  uint32_t live_warps; /* a bit for each */
  Barrier barriers[BARRIER_COUNT];
  uint16_t barriers_in_use; /* a bit for each barrier at which a thread has arrived */
  char *shared;
  struct Shadow *shadow;    /* who touched shared memory last */
  uint32_t epoch;           /* accesses in different epochs are ordered */
  uint32_t number;          /* in the order of starting */
  uint32_t ordered, fenced; /* when its epoch began, and when a thread last ran a fence */
  uint32_t acquired;        /* when the latest flag that it has read was written */
  Warp warps[];
};

/* Addresses that are all valid, and where their bytes are. */
typedef struct Span {
  uint64_t start, size;
  char *host;
  uint32_t lane_stride; /* not 0 where each lane has its own copy */
  FaultSpace space;
} Span;

struct Machine {
  const InterpLaunch *launch;
  const Entry *entry;
  InterpModule *module;
  Fault *fault;
  Status status;

  uint32_t thread_count, warp_count, shared_size;
  int shadow_shift; /* from a shared byte to its Shadow */
  uint32_t thread_index[3][MAX_THREADS];

  Frame **spare_frames; /* by function */
  Frame *frames;
  Block *running, *spare_blocks;
  bool thread_ended; /* since the scheduler last looked */

  Span recent[RECENT_SPANS]; /* of global memory */
  uint32_t next_recent;
  Span *arguments; /* by Op.parameter; empty where no array was passed */

  struct History *history; /* NULL unless hazards are looked for */
  uint32_t clock;          /* counts what synchronises threads */

  int64_t budget; /* ops until the clock is next read */
  double deadline;
  bool printed;
  uint32_t grid_workspace[2]; /* cooperative_groups keeps its grid barrier here */
  uint64_t grid_waiters;      /* blocks spinning at that barrier in this round, since any atomic */
  Warp *grid_waiter;          /* a warp of one of those blocks */
};

static inline int first_lane(Mask mask) { return __builtin_ctz(mask); }
static inline Mask lane_bit(int lane) { return (Mask)1 << lane; }

/* The inner loop runs once, to declare the lane: `continue` works, but `break` does not. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define EACH_LANE(lane, mask)                                                                      \
  for (Mask lane##_rest = (mask); lane##_rest; lane##_rest &= lane##_rest - 1)                     \
    for (int lane = first_lane(lane##_rest), lane##_once = 1; lane##_once; lane##_once = 0)
/* NOLINTEND(bugprone-macro-parentheses) */

static inline uint32_t thread_of(const Warp *warp, int lane) { return warp->index * LANES + lane; }

/* run.c */

void block_index(const Machine *machine, uint64_t number, uint32_t index[3]);

/* Counts ops, and now and then checks the timeout and Ctrl-C. False if the launch must stop. */
bool machine_poll(Warp *warp, const Op *op, Mask mask);
static inline bool machine_spend(Warp *warp, const Op *op, Mask mask, int64_t ops) {
  return (warp->machine->budget -= ops) > 0 || machine_poll(warp, op, mask);
}

/* report.c */

/* These end the launch with a fault at an op and a lane. */
Fault *report(Warp *warp, const Op *op, int lane, FaultKind kind);
void report_other(Warp *warp, const Op *op, int lane, const char *format, ...) PRINTF_LIKE(4, 5);

typedef struct Phrase {
  char text[128];
} Phrase;
/* Without line information, the place is a line of the PTX. */
void find_place(const Machine *machine, const Op *op, const char **file, int *line);
Phrase place_phrase(const Machine *machine, const Op *op);     /* "blur.cu:7" */
Phrase thread_phrase(const Machine *machine, uint32_t thread); /* "thread (3, 1)" */

/* warp.c */

typedef enum Progress { PROGRESS_NONE, PROGRESS_MADE, PROGRESS_YIELDED } Progress;

void warp_reset(Warp *warp);
Progress warp_run(Warp *warp); /* until every lane has ended, waits or has yielded */

static inline void warp_use_frame(Warp *warp, Frame *frame) {
  warp->frame = frame;
  warp->banks[BANK_REGISTERS] = frame->registers;
}

/* Takes lanes out of the active ones, to go on later. */
Path *warp_park(Warp *warp, Mask lanes, const Op *op, Frame *frame, PathState state);
void warp_end_lanes(Warp *warp, Mask lanes);

/* What a handler gives after it has parked or ended lanes. */
static inline const Op *warp_continue(const Warp *warp, const Op *op) {
  return warp->active && warp->machine->status == OK ? op + 1 : NULL;
}

/* Records a read of memory that another thread may change, to detect spin loops. */
void warp_polled(Warp *warp, const Op *op, uint64_t address, uint64_t value);
enum { SUSPICION_LIMIT = 1024 };

/* Whether the looping lanes seem to be waiting for other threads, and should let those run. */
bool warp_yields(Warp *warp, Mask looping);

/* frame.c */

Frame *frame_open(Warp *warp, const Function *function, Frame *caller, Mask lanes);
void frame_leave(Machine *machine, Frame *frame, Mask lanes);
void frames_free(Machine *machine);

/* The cost of a call, in ops: running each op once, and filling the function's local memory. */
static inline int64_t frame_cost(const Function *function) {
  return (int64_t)function->op_count + function->local_stride / 16;
}

static inline char *frame_area(const Frame *frame, Area area, int lane) {
  const Function *function = frame->function;
  return frame->local + (size_t)lane * function->local_stride + area_offset(function, area);
}

/* barrier.c and collective.c: threads that have ended are no longer waited for. */

void barriers_recount(Warp *warp);
void barrier_report_stuck(Warp *warp, const Path *path);
void collectives_complete(Warp *warp);
void collective_report_stuck(Warp *warp, const Path *path);

#endif
