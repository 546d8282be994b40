/* The search for hazards. It keeps the history of all the memory that a launch touches, so it runs
   only on request. */
#ifndef CUDALUA_EMULATOR_INTERP_HISTORY_H
#define CUDALUA_EMULATOR_INTERP_HISTORY_H

#include "emulator/interp/space.h"

typedef struct History History;

/* The last two are atomic. An exchange does not depend on what was there. */
typedef enum Use { READS, WRITES, EXCHANGES, UPDATES } Use;

/* One lane's access, before it happens. */
typedef struct Touch {
  Use use;
  char *host;
  uint32_t size;
  const char *bytes; /* what WRITES will store */
} Touch;

/* Who made an access. */
typedef struct Accessor {
  const Op *op;
  uint32_t block, thread; /* Block.number, and thread_of */
  bool writes;
} Accessor;

/* history.c. A failure ends the launch, and gives false where there is a result. */

Status history_open(Machine *machine);
void history_free(History *history); /* accepts NULL */
void history_start_block(Block *block, uint64_t number);

/* The memory has a new owner, and nothing has written it. It starts at a whole word. */
void history_forget(Machine *machine, const char *host, size_t size);

bool history_add(Warp *warp, const Op *op, int lane, Touch touch);
bool history_add_lanes(Warp *warp, const Op *op, Mask mask, const Places *places, Use use);

/* hazard_list.c */

/* The array or variable that holds a byte, with host addresses. It may have no name. Its
   element_size is 0 if it is no array. */
Region region_holding(const Warp *warp, const Op *op, const char *host);

/* The listed hazard between the same lines, or a new one; NULL if it is not to be listed. */
Hazard *hazard_for(const Warp *warp, const char *host, Accessor access, Accessor other);

static inline bool is_shared(const Warp *warp, const char *host) {
  return (uintptr_t)host - (uintptr_t)warp->block->shared < warp->machine->shared_size;
}

#endif
