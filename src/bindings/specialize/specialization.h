/* One translation of a Lua function, and the values for which it holds.

   An input is a path to a value: from the function or an argument, through upvalues and table
   fields. Each call follows the paths again, onto the stack, and takes the first variant whose
   inputs all have the classes that they had when it was translated.

   The variants of a function are the list part of its family, a table that cudalua.translate makes.
   When none fits, `family:translate(form, fn, combiner, ...)` puts a new one first. */
#ifndef CUDALUA_BINDINGS_SPECIALIZE_SPECIALIZATION_H
#define CUDALUA_BINDINGS_SPECIALIZE_SPECIALIZATION_H

#include "bindings/ops/apply.h"
#include "bindings/specialize/type_key.h"
#include "runtime/module/module.h"

enum { MAX_INPUTS = 1000 };

typedef enum InputSource {
  FROM_FUNCTION, /* `index` 0 is the function, and 1 the combiner of a reduction */
  FROM_ARGUMENT,
  FROM_UPVALUE,
  FROM_FIELD,
  FROM_LENGTH
} InputSource;

typedef struct Input {
  InputSource source;
  int index;
  const struct Input *parent;
  int place;            /* on the stack, among the inputs that a call pushes */
  bool pinned;          /* only the very same value will do */
  const void *identity; /* of such a value, where it is a table, a function or a userdata */
  bool written;
  Scrutiny scrutiny;
  ValueClass class;
  const Dtype *upload; /* a list goes to the device as this */
  const char *name;
} Input;

typedef enum ParameterRole {
  ROLE_AS_IT_IS,
  ROLE_FLOAT32,
  ROLE_MEMORY, /* an array or a texture */
  ROLE_EXTENT,
  ROLE_STRIDE,
  ROLE_LIMIT,
  ROLE_MAILBOX,
  ROLE_MESSAGES,
  ROLE_SEED,
  ROLE_SEQUENCE,
  ROLE_REPLAY
} ParameterRole;

typedef struct Parameter {
  ParameterRole role;
  int input; /* from 0; the launch itself supplies the roles from ROLE_LIMIT on */
  int axis;
  uint32_t offset;
} Parameter;

/* Its user values: what the inputs refer to, and the compiled kernel or program. */
enum { VARIANT_CONSTANTS = 1, VARIANT_PRODUCT };

/* The places in the table of constants. Each input has two; what is only kept alive has others. */
static inline lua_Integer key_place(int input) { return 2 * (lua_Integer)input + 1; }
static inline lua_Integer value_place(int input) { return 2 * (lua_Integer)input + 2; }

/* What a launch may ask of a kernel's translation. */
enum {
  FORM_WIDE = 1,   /* it may have more than SMALL_INTEGER threads along x */
  FORM_FLAT = 2,   /* all its axes are counted along x */
  FORM_LIMITED = 4 /* threads past the extent do nothing, even without cuda.index */
};

typedef struct Variant {
  Object object;
  const char *title;
  int argument_count, input_count, parameter_count;
  bool has_lists;
  Input *inputs;
  Parameter *parameters;
  uint32_t first_message;
  bool draws; /* it calls math.random */

  /* Only for a kernel. */
  unsigned form;
  int rank; /* how many results cuda.index gives; 0 if it is not called */
  struct {
    const Input *input; /* NULL if there is none */
    int axis;
  } sources[3];         /* of the threads along x, y and z */
  bool is_guess;        /* the first array gives them, though it is indexed in another way */
  bool reads_registers; /* such as cuda.threadIdx */
  bool follows_lead;    /* cuda.index() is a subscript of the first array */
  KernelInfo outline;   /* the kernel's, with the name and the traits of the Lua function */
  Kernel named;         /* the kernel, with that outline */
  Kernel *kernel;       /* its module is retained */
  Function *function;   /* in the context of the last call */
} Variant;

/* A kernel that calls cuda.index always has limits, and one whose threads cooperate never has. */
static inline bool has_form(const Variant *variant, unsigned form) {
  bool may_limit = !variant->rank && !variant->outline.traits.cooperates;
  unsigned differences = (variant->form ^ form) & (FORM_FLAT | (may_limit ? FORM_LIMITED : 0));
  return !differences && !(form & ~variant->form & FORM_WIDE);
}

typedef struct Call {
  int family, function, first; /* stack indices; `first` is that of the first argument */
  int count;
  bool has_combiner; /* it lies just above the function */
  unsigned form;
  Variant *variant;
  int base;      /* the variant's stack index; its constants and the pushed inputs follow */
  Value *values; /* room for MAX_INPUTS; a list's is the array that was made of it */
} Call;

static inline int input_index(const Call *call, const Input *input) {
  if (input->source == FROM_ARGUMENT) return call->first + input->index - 1;
  if (input->source == FROM_FUNCTION) return call->function + input->index;
  return call->base + 1 + input->place;
}

/* Sets `variant` and `base`, and fills in `values`. Any Lua code may run meanwhile. */
void find_variant(lua_State *L, Call *call);

/* Copies the lists to the device; finalizers may run. */
void upload_lists(lua_State *L, const Call *call, Stream *stream);

/* Frees their arrays; with `launched`, it first brings back what the kernel wrote. */
void finish_lists(lua_State *L, const Call *call, Stream *stream, bool launched);

/* Fills in the parameters and the memory that they point to. It does not allocate. Without
   `draws`, it takes no random numbers. */
void bind_parameters(lua_State *L, const Call *call, Stream *stream, const int64_t limits[3],
                     bool draws, Extra *out);

extern const Class variant_class;

/* These add to the table on top. */
void add_variants(lua_State *L);
void add_fused(lua_State *L);

#endif
