/* A kernel's printf appears only at a wait, and os.exit does not close the Lua state. So the
   process waits, as it exits, for the contexts in which a kernel has printed. */
#ifndef CUDALUA_RUNTIME_LAUNCH_PRINTF_FLUSH_H
#define CUDALUA_RUNTIME_LAUNCH_PRINTF_FLUSH_H

#include "runtime/device/context.h"

void printing_begin(Context *context);
void printing_end(Context *context);

#endif
