/* Runs NVRTC on its own thread and restores the locale afterwards. NVRTC recurses as deeply as the
   source nests, which can overflow a host thread's stack, and some versions set the locale to
   "C". */
#ifndef CUDALUA_COMPILER_NVRTC_COMPILE_THREAD_H
#define CUDALUA_COMPILER_NVRTC_COMPILE_THREAD_H

#include "base/status.h"

/* Runs `work` on a thread with a large stack, waits for it, and restores the locale. */
Status run_isolated(void *(*work)(void *data), void *data);

#endif
