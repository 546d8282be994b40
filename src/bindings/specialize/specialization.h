/* One translation of a Lua function, and the values for which it holds.

   An input is a path to a value: from the function or an argument, through upvalues and table
   fields. Each call follows the paths again, pushing the values on the stack, and takes the first
   specialization whose inputs all have the types that they had when it was translated.

   A function's specializations are the list part of its cache, a table that cudalua.translate
   makes. When none fits, `cache:translate(form, fn, combiner, ...)` puts a new one first. */
#ifndef CUDALUA_BINDINGS_SPECIALIZE_SPECIALIZATION_H
#define CUDALUA_BINDINGS_SPECIALIZE_SPECIALIZATION_H

#include "bindings/kernel/lkernel.h"
#include "bindings/specialize/records.h"
#include "bindings/specialize/type_key.h"

enum { MAX_INPUTS = 1000 };

typedef enum InputSource {
  FROM_FUNCTION, /* `index` 0 is the function, and 1 the combiner of a reduction */
  FROM_ARGUMENT,
  /* The rest are pushed at each call. */
  FROM_CONSTANT, /* the key itself: a function or a metatable that a list of records has */
  FROM_UPVALUE,
  FROM_FIELD,
  FROM_RAW_FIELD,
  FROM_LENGTH,
  FROM_STRAYS, /* how many of the parent's keys are not from 1 to its length */
  FROM_METATABLE,
  FROM_IDENTITY, /* the parent's address, as an integer */
  FROM_SAMENESS, /* whether the parent is the value at the stack index `index` */
  FROM_RECORDS   /* the parent, packed; see records.h */
} InputSource;

typedef struct Input {
  InputSource source;
  int index;            /* of the argument or the upvalue */
  int at, parent_at;    /* where it and what holds it are on the stack; no parent gives 0 */
  bool pinned;          /* only the very same value will do */
  const void *identity; /* of such a value, where it is a table, a function or a userdata */
  bool written;
  bool watched; /* a table whose elements are parameters, in a kernel that writes to a list */
  Inspection inspection;
  TypeKey type;
  const Dtype *upload; /* a list goes to the device as this */
  const Records *records;
  const char *name;
} Input;

/* Its user values: what the inputs refer to, and the compiled kernel or program. */
enum { SPECIALIZATION_CONSTANTS = 1, SPECIALIZATION_PRODUCT };

/* The places in the table of constants. Each input has two; what is only kept alive has others. */
static inline lua_Integer key_place(int input) { return 2 * (lua_Integer)input + 1; }
static inline lua_Integer value_place(int input) { return 2 * (lua_Integer)input + 2; }

/* What a launch may ask of a kernel's translation. */
enum {
  FORM_WIDE = 1,   /* it may have more than SMALL_INTEGER threads along x */
  FORM_FLAT = 2,   /* all its axes are counted along x */
  FORM_LIMITED = 4 /* threads past the extent do nothing, even without cuda.index */
};

typedef struct Specialization {
  Object object;
  int argument_count, input_count;
  Input *inputs;
  bool has_records;
  Compiled compiled; /* for cuda.map, only its layout is set */

  /* The rest is only for a kernel. */
  unsigned form;
  int rank; /* how many results cuda.index gives; 0 if it is not called */
  struct {
    const Input *input; /* NULL if there is none */
    int axis;
  } sources[3];         /* of the threads along x, y and z */
  bool is_guess;        /* the first array gives them, though it is indexed in another way */
  bool reads_registers; /* such as cuda.threadIdx */
  bool follows_lead;    /* cuda.index() is a subscript of the first array */
  Kernel *kernel;       /* as it was compiled; its module is retained */
  KernelInfo info;      /* the kernel's, with the name and the traits of the Lua function */
  Kernel named;         /* the kernel, with that info */
} Specialization;

/* A kernel that calls cuda.index always has limits, and one whose threads cooperate never has. */
static inline bool has_form(const Specialization *specialization, unsigned form) {
  bool may_limit = !specialization->rank && !specialization->info.traits.cooperates;
  unsigned differences =
      (specialization->form ^ form) & (FORM_FLAT | (may_limit ? FORM_LIMITED : 0));
  return !differences && !(form & ~specialization->form & FORM_WIDE);
}

/* The stack indices of a call with `count` arguments. At `base` is the specialization, then come
   its constants, and then the inputs that are not arguments. */
typedef struct CallStack {
  int cache, function, first, count, base;
  int combiner; /* 0 for a kernel */
} CallStack;

static inline CallStack kernel_stack(int count) {
  int end = FIRST_ARGUMENT + count;
  return (CallStack){end, end + 1, FIRST_ARGUMENT, count, end + 2, 0};
}

/* cuda.map and cuda.mapreduce have the cache, `out`, the function and the combiner first. */
enum { MAP_OUT = 2, MAP_FIRST = 5 };
static inline CallStack map_stack(int count) {
  return (CallStack){1, 3, MAP_FIRST, count, MAP_FIRST + count, 4};
}

/* Needs the stack to end just below `base`. Any Lua code may run meanwhile. */
Specialization *find_specialization(lua_State *L, const CallStack *stack, unsigned form);

/* The same, but it gives NULL where it would have to translate. */
Specialization *cached_specialization(lua_State *L, const CallStack *stack, unsigned form);

/* For a specialization that `has_records`: puts their arrays in their places on the stack. */
void upload_records(lua_State *L, const Specialization *self, const CallStack *stack,
                    Context *context);

extern const Class specialization_class;

/* Adds cuda.map's and cuda.mapreduce's C parts to the table on top. */
void add_map_functions(lua_State *L);

#endif
