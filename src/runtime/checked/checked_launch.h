/* Checked mode: runs a guarded copy of a kernel, so that a fault is an error and harms nothing. */
#ifndef CUDALUA_RUNTIME_CHECKED_CHECKED_LAUNCH_H
#define CUDALUA_RUNTIME_CHECKED_CHECKED_LAUNCH_H

#include "runtime/launch/launch.h"

/* launch_run calls this once the launch's accesses are ordered. It waits for the kernel, unless
   the stream is recording: then the error comes after the replay. */
Status check_launch(const Launch *launch);

/* For specs: makes the emulator run guarded code, without its own checks, as a GPU would. */
void check_emulate_guards(bool wanted);

#endif
