/* The functions that counted code calls. */
#ifndef CUDALUA_PTX_COUNTERS_TALLY_H
#define CUDALUA_PTX_COUNTERS_TALLY_H

#include "ptx/counters/counters.h"

/* Each is `__count_NAME(tally, live, address, size)`, where NAME is global, shared, atomic, branch
   or run. All the lanes that have arrived call it together; those that are not `live` only help.
   For a branch, `address` is 1 where it is taken. A shared `size` has this added for a plain load.
 */
enum { MAY_MERGE = 256 };

void add_tally_routines(const Counted *counted, Text *ptx);

/* Sets the register __count_tallies to the copy of the tallies that this thread adds to. */
void add_tally_base(Text *ptx);

#endif
