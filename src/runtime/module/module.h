/* Compiled code, and its loaded copies in each context. */
#ifndef CUDALUA_RUNTIME_MODULE_MODULE_H
#define CUDALUA_RUNTIME_MODULE_MODULE_H

#include "compiler/compiled_unit.h"
#include "compiler/reflect/type_query.h"
#include "runtime/memory/buffer.h"

typedef struct Module Module;
struct Launch;

/* A kernel, loaded in one context. */
typedef struct Function {
  CUfunction handle;
  CUmodule code; /* the loaded module that holds it */
  Context *context;
  size_t plain_bytes; /* the parameters' size, if launch_plainly can run it; else 0 */
  struct Image *image;
  struct VariableUse *bindings; /* of the variables that it names */
  size_t binding_count;
  struct Function *next;
  int max_threads, registers;
  int static_shared;
  int dynamic_shared;      /* the most that it may be launched with, until that is raised */
  bool has_variables;      /* its launches go between variables_before_launch and _after_launch */
  Attachment *attachments; /* closed before the code is unloaded */
  struct Kernel *limited;  /* see function_limited */
  bool refuses_limits;     /* function_limited has failed */
} Function;

/* It lives as long as its module. */
typedef struct Kernel {
  Module *module;
  const KernelInfo *info;
  Function *functions;
  struct Kernel *original; /* of a renamed kernel, which has no functions of its own */
  struct Part *part;
  const struct UnitKernel *code;
  const char *signature; /* as it was given; NULL if none was */
  struct Kernel *next;
  char label[KERNEL_LABEL_SIZE]; /* the name, cut to fit */
} Kernel;

Module *module_retain(Module *module);
void module_release(Module *module); /* accepts NULL; safe while its kernels are still queued */

/* Compiles for the current device. `kernel` is a name that will be asked for next, or NULL. */
Status module_compile(Runtime *runtime, const SourceSpec *spec, const char *kernel, Module **out);

/* Source or prebuilt code, as the file's content says. */
Status module_load(Runtime *runtime, const char *path, const SourceOptions *options, Module **out);

const char *module_name(const Module *module);
const Source *module_source(const Module *module); /* NULL for prebuilt code */
Unit *module_unit(const Module *module);           /* its first build */

/* The NVRTC that serves the current device. */
Status runtime_toolchain(Runtime *runtime, const Toolchain **out);

/* The buffer and the dtype are the module's: retain them to keep them. */
Status module_global(Module *module, Context *context, const char *name, Buffer **buffer,
                     DeclaredType *type);
Status module_type(Module *module, const char *name, const Dtype **out);

/* Describes source that the library generated. With `exact`, no product is merged with a sum, so
   an operation gives the same bits in whatever kernel it stands. */
SourceSpec builtin_source(const char *source, bool exact);

/* module_compile on a thread of its own. Until module_await has succeeded, the module can only be
   asked whether it is built, and released; neither waits. A failure comes from every module_await.
 */
Status module_start(Runtime *runtime, const SourceSpec *spec, Module **out);
/* The same, for the kernel's source with `defines` (name, text, ...) in place of its own of those
   names. The new module shares the variables of the kernel's. `name` finds the kernel in it. */
Status module_start_variant(const Kernel *kernel, const Strings *defines, Module **out,
                            const char **name);
bool module_is_built(const Module *module);
Status module_await(Module *module);

/* `name` may be NULL where there is one kernel; `signature` is NULL except for prebuilt code. */
Status module_kernel(Module *module, const char *name, const char *signature, Kernel **out);

/* The kernel `name` of a static `source`, compiled once and kept until the runtime closes. */
Status builtin_kernel(Runtime *runtime, const char *source, const char *name, Kernel **out);

/* Loads the kernel in `context` on first need. */
Status kernel_function(Kernel *kernel, Context *context, Function **out);

/* Raises the function's limit on dynamic shared memory, if it is below `bytes`. */
Status function_allow_shared(Function *function, int bytes);

/* Gives a kernel like this one, loaded from a rewriting of the function's PTX. It shares the
   module's variables, and may have more parameters at the end. */
Status function_rewritten(const Kernel *kernel, const Function *function, const Text *ptx,
                          Kernel **out);

/* Sets `function->limited` to a copy of the kernel in which threads past a limit end at once. It
   has three more parameters: the limits along x, y and z, of 64 bits each. */
Status function_limited(const Kernel *kernel, Function *function);

/* The same kernel under another name. */
Status kernel_renamed(Kernel *kernel, const char *name, Kernel **out);

/* The unit of the compile that made the kernel. */
Unit *kernel_unit(const Kernel *kernel);

/* The PTX of the whole compile that made the function, for its own device; NULL for prebuilt code
   that has none. */
const char *function_ptx(const Function *function);

/* Attachments that all functions of one loaded module share. They are closed before it unloads. */
Attachment **function_code_attachments(Function *function);

/* Loads PTX, through nvJitLink if it is newer than the driver. The caller unloads it. */
Status code_load_ptx(Context *context, const char *ptx, CUmodule *out);
Status code_load_cubin(Context *context, const void *cubin, CUmodule *out);

/* PTX to machine code, by nvJitLink. Any thread may call it. */
Status code_assemble(const Device *device, const char *ptx, Text *cubin);

/* The buffer of the `index`th variable that the function names, or NULL if it is constant. */
Buffer *variable_written(const Function *function, size_t index);

/* Sets `unit->cubin`, from its PTX if the compile made none. */
Status unit_assemble(Unit *unit, const Device *device);

/* These order a launch with other uses of the module's variables, and keep their copies in sync. */
Status variables_before_launch(const struct Launch *launch);
Status variables_after_launch(const struct Launch *launch);

#endif
