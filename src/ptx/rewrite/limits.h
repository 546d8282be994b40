/* Adds the guard that a kernel lacks, so that any number of threads can run in full blocks. */
#ifndef CUDALUA_PTX_REWRITE_LIMITS_H
#define CUDALUA_PTX_REWRITE_LIMITS_H

#include "base/text.h"

/* Writes the module with `entry` as its only kernel. The kernel must have parameters, and gets
   three more of 64 bits: limits along x, y and z. A thread whose global index reaches one exits at
   once. */
Status ptx_add_limits(const char *ptx, const char *entry, Text *out);

#endif
