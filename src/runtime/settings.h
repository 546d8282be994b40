/* The settings' defaults, and the environment variables that override them. */
#ifndef CUDALUA_RUNTIME_SETTINGS_H
#define CUDALUA_RUNTIME_SETTINGS_H

#include "runtime/runtime.h"

enum { MAX_COPY_THREADS = 64 };

/* Indexed by Backend, and ended by NULL. */
extern const char *const backend_names[];

Status settings_from_environment(Settings *settings);

/* NULL and "off" turn the cache off. A relative folder is resolved against the working
   directory. */
Status settings_set_cache(Settings *settings, const char *folder);

#endif
