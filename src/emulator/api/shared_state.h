/* What the emulator's files share. One lock guards it all; it is released only while a kernel runs
   or a thread waits, so anything may change across a call that is marked "waits". */
#ifndef CUDALUA_EMULATOR_API_SHARED_STATE_H
#define CUDALUA_EMULATOR_API_SHARED_STATE_H

#include "emulator/emulator.h"

enum { EMULATOR_MAX_DEVICES = 16 };

typedef enum Resource {
  RESOURCE_CONTEXT,
  RESOURCE_ALLOCATION,
  RESOURCE_STREAM,
  RESOURCE_EVENT,
  RESOURCE_MODULE,
  RESOURCE_GRAPH,
  RESOURCE_ARRAY,
  RESOURCE_TEXTURE,
  RESOURCE_KINDS
} Resource;

typedef struct Census {
  long live[RESOURCE_KINDS];
  long leaked; /* resources that were still alive when their context ended */
  long calls;  /* driver calls so far */
  size_t bytes;
} Census;

/* The first member of whatever a context owns. */
typedef struct Owned {
  struct Owned *previous, *next;
  CUcontext context; /* NULL once it has been destroyed */
  Resource kind;
  void (*destroy)(struct Owned *owned); /* it is already disowned; this never waits */
} Owned;

/* Contexts are never freed, because another thread may still have one current. */
struct CUctx_st {
  CUcontext next;
  CUdevice device;
  bool alive;
  int retained;      /* a primary context's count */
  unsigned peers;    /* a bit for each device whose memory it may touch */
  size_t stack_size; /* only remembered: the interpreter has a limit of its own */
  CUresult sticky;   /* the fault that ruined it */
  CUstream legacy;   /* the stream that NULL stands for */
  Owned *owned[RESOURCE_KINDS];
};

typedef struct Machine {
  int device_count;
  size_t memory; /* of each device */
  size_t used[EMULATOR_MAX_DEVICES];
  Census census;
  bool backwards; /* the specs set this, to start each grid at its last block */
  /* NULL except in the specs, which make calls fail with it. `context` may be NULL. */
  CUresult (*intercept)(const char *call, CUcontext context);
} Machine;

extern Machine machine;

void machine_lock(void);
void machine_unlock(void);
void machine_wait(void); /* waits for machine_notify, or for a millisecond */
void machine_notify(void);

void owned_add(Owned *owned, CUcontext context, Resource kind, void (*destroy)(Owned *));
void owned_destroy(Owned *owned);

CUcontext emulated_current_context(void);

/* One call of the table. It holds the lock. */
typedef struct Call {
  CUcontext context; /* the current one, if it is alive */
  CUresult result;   /* an injected failure, a sticky one, or the lack of a context */
} Call;

Call call_begin(const char *name, bool needs_context);
void call_end(const Call *call);

#define BEGIN_CALL(name, needs_context)                                                            \
  __attribute__((cleanup(call_end))) Call call = call_begin((name), (needs_context))

/* The name of the driver function that the enclosing function emulates. */
#define OWN_NAME (&__func__[sizeof "emu_" - 1])

/* Each function of the table starts with one of these. */
#define ENTER()                                                                                    \
  BEGIN_CALL(OWN_NAME, true);                                                                      \
  if (call.result) return call.result
#define ENTER_WITHOUT_CONTEXT()                                                                    \
  BEGIN_CALL(OWN_NAME, false);                                                                     \
  if (call.result) return call.result
/* It goes on after a failure, and ends in `return call.result`. */
#define ENTER_TO_RELEASE()                                                                         \
  BEGIN_CALL(OWN_NAME, true);                                                                      \
  if (!call.context) return call.result
/* It also declares `stream`, the stream that `handle` stands for. */
#define ENTER_ON_STREAM(handle, stream)                                                            \
  ENTER();                                                                                         \
  CUstream stream;                                                                                 \
  CHECK(queue_resolve(call.context, handle, &(stream)))

#define CHECK(expression)                                                                          \
  do {                                                                                             \
    CUresult check_result = (expression);                                                          \
    if (check_result != CUDA_SUCCESS) return check_result;                                         \
  } while (0)

static inline bool is_emulated_device(CUdevice device) {
  return device >= 0 && device < machine.device_count;
}

int emulated_attribute(CUdevice_attribute attribute);
bool emulated_peers(CUdevice a, CUdevice b);

/* emu_cuMemAlloc emulates cuMemAlloc, and so on. */
#define DECLARE_EMULATED(name) __typeof__(name) emu_##name;
DRIVER_FUNCTIONS(DECLARE_EMULATED)
CUresult emu_cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end);
CUresult emu_cuMemPrefetchAsync(CUdeviceptr address, size_t size, CUdevice device, CUstream handle);
CUresult emu_cuCtxCreate(CUcontext *out, unsigned flags, CUdevice device);
CUresult emu_cuCtxDestroy(CUcontext context);
CUresult emu_watch_next_launch(const AllowedRanges *watch);
void emu_collect_hazards(HazardList *list);

#endif
