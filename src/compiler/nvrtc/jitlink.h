/* Turns PTX into a cubin with nvJitLink, for a driver that is older than the PTX. */
#ifndef CUDALUA_COMPILER_NVRTC_JITLINK_H
#define CUDALUA_COMPILER_NVRTC_JITLINK_H

#include "base/text.h"

/* `major` is the toolkit's version to prefer, or 0. */
Status assemble_ptx(const char *ptx, int major, int arch, Text *cubin);

#endif
