/* What the emulator finds wrong in a kernel that runs to its end: races, and reads of memory that
   nothing wrote. */
#ifndef CUDALUA_BASE_HAZARD_H
#define CUDALUA_BASE_HAZARD_H

#include "base/fault.h"

#include <string.h>

/* Each aligned word of new emulated memory holds this, so any copy of that memory does too. It is a
   large negative number, as an integer and as a float. Its bytes differ, as those of real data with
   small elements often do not. */
#define UNWRITTEN_WORD UINT32_C(0xCDCBCECF)

static inline void fill_unwritten(char *memory, size_t size) {
  enum { CACHED = 16384 };
  for (size_t done = 0, step = 4; done < size; done += step, step = done < CACHED ? done : CACHED)
    memcpy(memory + done, done ? memory : (char *)&(uint32_t){UNWRITTEN_WORD},
           step < size - done ? step : size - done);
}

typedef struct HazardAccess {
  char file[256];
  int line;
  bool writes, atomic;
  uint32_t block[3], thread[3];
} HazardAccess;

/* All the hazards of one kind between the same source lines, with the first as an example. */
typedef struct Hazard {
  bool is_race; /* else `access` reads what nothing wrote */
  FaultSpace space;
  char kernel[256];
  char name[REGION_NAME_SIZE]; /* of the array or variable; empty if it has none */
  uint64_t offset;             /* in it, in bytes */
  uint32_t element_size;       /* 0 if it is not an array */
  uint64_t count;
  HazardAccess access, other; /* `other` came first */
} Hazard;

enum { MOST_HAZARDS = 100 };

typedef struct HazardList {
  int count;
  Hazard items[MOST_HAZARDS];
} HazardList;

#endif
