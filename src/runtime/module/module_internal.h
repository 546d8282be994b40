/* What the files behind module.h share. */
#ifndef CUDALUA_RUNTIME_MODULE_MODULE_INTERNAL_H
#define CUDALUA_RUNTIME_MODULE_MODULE_INTERNAL_H

#include "compiler/build.h"
#include "runtime/module/module.h"

/* One build of a module's source: the first, a later template instance, or either of these for
   another architecture. Prebuilt code has one part. The copy of a kernel that function_rewritten
   makes is also a part, with `arch` 0. */
typedef struct Part {
  BuildRequest request;
  int arch;
  Unit *unit;
  struct Part *next;
} Part;

/* A unit that is loaded in a context. It counts references, because an array over one of its
   variables may outlive the module. */
typedef struct Image {
  int references;
  Context *context;
  CUmodule handle;
  const Unit *unit; /* valid while its module holds it */
  Attachment *attachments;
  struct Image *next; /* in its module, and then among those that wait to be unloaded */
} Image;

/* The copy of a variable that users see in a context. It is in the first image that needed it. */
typedef struct Variable {
  const char *name;
  Buffer *buffer;
  struct Variable *next;
} Variable;

struct Module {
  int references;
  Runtime *runtime;
  const char *name;
  Source *source;            /* NULL for prebuilt code */
  struct Building *building; /* from module_start to module_await */
  const char *failure;       /* of that build */
  Status status;
  Part *parts; /* the first build comes first */
  Kernel *kernels;
  Image *images;
  Variable *variables;
  Module *owner; /* of a variant: the module that holds its variables; retained */
  struct Answer *answers;
  Types types;
  Arena arena;
  Module **link, *next; /* among its runtime's */
};

/* Begins the source, and builds nothing. `*out` may be set even after a failure. */
Status module_open(Runtime *runtime, const SourceSpec *spec, Module **out);

/* Gives `status` back. It sets `*out` to the module if that is OK, and otherwise releases it. */
Status module_hand_over(Status status, Module *module, Module **out);

/* Frees the modules that were released during their build, if that has ended. */
void modules_release_abandoned(Runtime *runtime);

/* How the source is built for a device. Here and below, a NULL device means the current one. */
BuildSetup module_setup(const Module *module, const Device *device);

/* Takes ownership of `model.unit`, even on failure. */
Status module_add_part(Module *module, Part model, Part **out);

/* The build for a request and a device, made on first need. */
Status module_part(Module *module, BuildRequest request, const Device *device, Part **out);

/* The part's code for the context's device, loaded on first need. */
Status module_image(Module *module, Part *part, Context *context, Image **out);

/* Closes the module's functions and gives up its variables and images. */
void module_unload(Module *module);

/* A new image has one reference. */
Status image_load(Context *context, const Unit *unit, Image **out);
void image_release(Image *image);

/* Binds each variable that `code` names to the copy that users see. */
Status variables_bind(Module *module, Function *function, const UnitKernel *code);

/* Finds the copy of a variable that users see. If there is none yet, `symbol` in `image` becomes
   it. */
Status variable_get(Module *module, Image *image, const char *name, const char *symbol,
                    Variable **out);

#endif
