/* A kernel's fault, as checked mode and the emulator both record it, and its error message. */
#ifndef CUDALUA_BASE_FAULT_H
#define CUDALUA_BASE_FAULT_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { REGION_NAME_SIZE = 48, FAULT_TEXT_SIZE = 1024 };

/* Memory that a launch may touch, to the byte. */
typedef struct Region {
  uint64_t address, size;
  uint32_t element_size;
  char name[REGION_NAME_SIZE]; /* the parameter or variable; empty for any other live array */
  uint32_t parameter;          /* 1 + the offset, in pointers, of the one that it was passed for */
} Region;

typedef enum FaultKind {
  FAULT_NONE,
  FAULT_BOUNDS,
  FAULT_MISALIGNED,
  FAULT_ASSERT,
  FAULT_TRAP,
  FAULT_TIMEOUT,
  FAULT_INTERRUPT,
  FAULT_OTHER /* described by `detail`: a race, a stuck barrier, a missing instruction */
} FaultKind;

typedef enum FaultSpace {
  FAULT_GLOBAL,
  FAULT_SHARED,
  FAULT_LOCAL,
  FAULT_CONSTANT,
  FAULT_GENERIC
} FaultSpace;

typedef struct Fault {
  FaultKind kind;
  FaultSpace space;
  bool writes;
  uint64_t address;
  uint32_t size; /* of the access */
  uint32_t block[3], thread[3];
  char file[256];
  int line;         /* 0 if unknown */
  Region nearest;   /* if set, the array or variable to name in the message */
  char detail[512]; /* the failed condition, or a phrase that follows the kernel's name */
} Fault;

/* Holds the first fault's message until the host next synchronizes. `full` is set after `text`. */
typedef struct FaultSlot {
  atomic_bool full;
  char text[FAULT_TEXT_SIZE];
} FaultSlot;

/* What one launch may touch and how long it may run, with what is needed to report its faults. */
typedef struct AllowedRanges {
  const char *kernel;
  const char *site;      /* "script.lua:12" for a fault that is reported later, else NULL */
  const Region *regions; /* the module's own variables and its heap are always allowed too */
  size_t region_count;
  double timeout;                  /* 0 for none */
  bool (*interrupted)(void *data); /* true after Ctrl-C; may be NULL */
  void *interrupt_data;
  FaultSlot *slot;
  FaultSlot *warning; /* for suspect code that a GPU would run; may be NULL */
} AllowedRanges;

/* "blur wrote out[1024], past its 1024 elements (blur.cu:7, block 4, thread 0)" */
void fault_describe(const Fault *fault, const AllowedRanges *watch, char *text, size_t size);

#endif
