/* Modules as users make and ask them. */
#ifndef CUDALUA_RUNTIME_MODULE_MODULE_USER_H
#define CUDALUA_RUNTIME_MODULE_MODULE_USER_H

#include "compiler/compiled_unit.h"
#include "compiler/reflect/type_query.h"
#include "runtime/memory/buffer.h"
#include "runtime/module/module.h"

/* Compiles for the current device. `kernel` is a name that will be asked for next, or NULL. */
Status module_compile(Runtime *runtime, const SourceSpec *spec, const char *kernel, Module **out);

/* Source or prebuilt code, as the file's content says. */
Status module_load(Runtime *runtime, const char *path, const SourceOptions *options, Module **out);

const char *module_name(const Module *module);
const Unit *module_unit(const Module *module); /* its first build */

/* The NVRTC that serves the current device. */
Status runtime_toolchain(Runtime *runtime, const Toolchain **out);

/* The buffer and the dtype are the module's: retain them to keep them. */
Status module_global(Module *module, Context *context, const char *name, Buffer **buffer,
                     DeclaredType *type);
Status module_type(Module *module, const char *name, const Dtype **out);

#endif
