#include "bindings/kernel/parameters.h"

#include "bindings/array/array_scope.h"
#include "bindings/array/element.h"
#include "bindings/device/ltexture.h"
#include "runtime/launch/device_errors.h"

#include <stdio.h>
#include <string.h>

static int null_tostring(lua_State *L) {
  lua_pushliteral(L, "cuda.null");
  return 1;
}

static const luaL_Reg null_metamethods[] = {{"__tostring", null_tostring}, {NULL, NULL}};

const Class null_class = {
    .name = "null pointer", .size = sizeof(Object), .metamethods = null_metamethods};

_Noreturn void raise_argument(lua_State *L, const Arguments *arguments, const Binding *binding) {
  const ParamLayout *layout = arguments->layout;
  if (!layout->info)
    raise_error(L, "%s: cannot use '%s': %s", layout->title, binding->name, failure_text());
  raise_error(L, "%s: argument %d (%s) %s", layout->title, binding->index - 1,
              binding_param(layout, binding)->declaration, failure_text());
}

static inline void put_word(const Binding *binding, Arguments *arguments, uint64_t word) {
  memcpy(arguments->params + binding->offset, &word, sizeof word);
}

static void bind_texture(lua_State *L, int index, const Binding *binding, Arguments *arguments) {
  uint64_t handle = 0;
  Access *access = &arguments->accesses[arguments->access_count];
  if (texture_argument(L, index, arguments->stream->context, &handle, access) != OK)
    REFUSE(L, arguments, binding, "%s%s",
           arguments->layout->info ? "cannot take this texture: " : "", failure_text());
  arguments->access_count++;
  put_word(binding, arguments, handle);
}

void warn_of_bits(lua_State *L, int index, const Dtype *type, const Binding *binding,
                  const Arguments *arguments) {
  FaultSlot *warning = &arguments->stream->context->warning;
  if (!dtype_wraps_float(type) || atomic_load(&warning->full)) return;
  int top = lua_gettop(L);
  luaL_checkstack(L, ARRAY_MAX_AXES + LUA_MINSTACK, NULL);
  lua_pushvalue(L, index);
  while (lua_istable(L, -1) && !element_is_table(L, -1, type)) lua_rawgeti(L, -1, 1);
  if (lua_istable(L, -1) && lua_rawgeti(L, -1, 1) == LUA_TNUMBER) {
    snprintf(
        warning->text, sizeof warning->text,
        "%s: argument %d (%s) takes {%d} as the bits of a bfloat16, not as its value; pass %s, "
        "or write {__x = bits} where bits are meant",
        arguments->layout->title, binding->index - 1,
        binding_param(arguments->layout, binding)->declaration, (int)lua_tointeger(L, -1),
        binding->kind == BIND_POINTER ? "cuda.array(t, \"bfloat16\")" : "a number");
    atomic_store(&warning->full, true);
  }
  lua_settop(L, top);
}

static void bind_element(lua_State *L, int index, const Binding *binding, Arguments *arguments) {
  const Dtype *type = binding_param(arguments->layout, binding)->type;
  if (type->kind == DTYPE_UINT64 && is_texture(L, index)) {
    bind_texture(L, index, binding, arguments);
    return;
  }
  if (lua_type(L, index) == LUA_TNUMBER && dtype_is_half(dtype_as_numbers(type))) {
    /* A number that is too large becomes an infinity, as in C. */
    element_round(L, index, dtype_as_numbers(type), arguments->params + binding->offset);
    return;
  }
  if (element_store(L, index, type, arguments->params + binding->offset, NULL) == OK) {
    warn_of_bits(L, index, type, binding, arguments);
    return;
  }
  if (test_array(L, index) && dtype_is_scalar(dtype_as_numbers(type)))
    failure_append("; check the arguments' order, or pass one element, as a[1]");
  raise_argument(L, arguments, binding);
}

static int check_dtype_argument(lua_State *L, const Array *array, const Binding *binding,
                                const Arguments *arguments) {
  const Dtype *wanted = binding_dtype(binding), *given = array->dtype;
  if (!wanted && binding->element && binding->element->size &&
      binding->element->size != given->size)
    REFUSE(L, arguments, binding, "needs an array with elements of %zu bytes, got %s",
           binding->element->size, given->name);
  if (!wanted || wanted == given || dtype_as_numbers(wanted) == dtype_as_numbers(given)) return 1;
  if (given->kind != DTYPE_STRUCT) wanted = dtype_as_numbers(wanted);
  if (dtype_as_complex(wanted) == given) return 1;
  if (dtype_is_complex(wanted)) wanted = dtype_vector(wanted->element->kind, 2);
  if (wanted == given) return 1;
  if (dtype_as_complex(wanted) &&
      (dtype_is_complex(given) || (wanted->kind == DTYPE_STRUCT && dtype_is_scalar(given))))
    wanted = dtype_as_complex(wanted);
  if (wanted->kind == DTYPE_VECTOR && wanted->element == given) {
    if (array->size % wanted->lanes)
      REFUSE(L, arguments, binding,
             "needs whole %s elements, got %lld of %s, which is no multiple of %d", wanted->name,
             (long long)array->size, given->name, wanted->lanes);
    return wanted->lanes;
  }
  if (wanted->kind == DTYPE_STRUCT && given->kind == DTYPE_STRUCT) {
    if (dtype_check_layout(wanted, given) == OK) return 1;
    REFUSE(L, arguments, binding, "needs an array of %s: %s; make it with m:type(\"%s\")",
           wanted->name, failure_text(), wanted->name);
  }
  failure_set("needs %s %s array, got %s", article_for(wanted->name), wanted->name, given->name);
  bool converts = dtype_is_scalar(wanted) && dtype_is_scalar(given) &&
                  dtype_is_complex(wanted) >= dtype_is_complex(given);
  if (wanted->kind == DTYPE_STRUCT)
    failure_append("; make it with m:type(\"%s\")", wanted->name);
  else if (dtype_is_complex(given) && dtype_is_scalar(wanted) && !converts)
    failure_append("; use :real(), or :reinterpret(\"%s\") for both parts", given->element->name);
  else
    failure_append("; use :%s(\"%s\")", converts ? "astype" : "reinterpret", wanted->name);
  raise_argument(L, arguments, binding);
}

int check_array_argument(lua_State *L, const Array *array, const Binding *binding,
                         const Arguments *arguments) {
  if (array_is_freed(array))
    REFUSE(L, arguments, binding, "got an array that has been freed%s", array_freed_advice(array));
  const Context *home = array->buffer->context, *here = arguments->stream->context;
  if (home != here && array->buffer->kind == MEMORY_DEVICE) {
    if (home->device == here->device)
      REFUSE(L, arguments, binding, "got an array of another context; use :copy()");
    REFUSE(L, arguments, binding,
           "is on device %d, but the kernel runs on device %d; use :copy{ device = %d }, or "
           "cuda.device(%d):use()",
           home->device->id, here->device->id, here->device->id, home->device->id);
  }
  return check_dtype_argument(L, array, binding, arguments);
}

static inline void bind_array(const Array *array, const Binding *binding, Arguments *arguments,
                              int lanes) {
  Access *access = &arguments->accesses[arguments->access_count++];
  *access = array_access(array, binding->writes);
  access->element_size *= (uint32_t)lanes;
  access->name = binding->name;
  if (binding->kind == BIND_POINTER) {
    access->pointer_end = binding->offset + sizeof array->address;
    array->buffer->lent = true;
  }
  put_word(binding, arguments, array->address);
  if (binding->counts) extents_add(&arguments->extents, arguments->layout->rank, array, lanes);
}

static void bind_null(lua_State *L, int index, const Binding *binding, Arguments *arguments) {
  const Dtype *wanted = binding_dtype(binding);
  bool is_reference = binding_param(arguments->layout, binding)->is_reference;
  if (test_object(L, index, &null_class) && !is_reference) {
    put_word(binding, arguments, 0);
    return;
  }
  if (wanted) wanted = dtype_as_numbers(wanted);
  if (wanted)
    failure_set("needs %s %s array or a table", article_for(wanted->name), wanted->name);
  else
    failure_set("needs an array");
  failure_append(", got %s", describe_value(L, index).text);
  if (lua_isnil(L, index) && !is_reference) failure_append("; for a null pointer, pass cuda.null");
  if (lua_type(L, index) == LUA_TNUMBER && wanted)
    failure_append("; for one value, pass { %s }", describe_value(L, index).text);
  raise_argument(L, arguments, binding);
}

static void bind_pointer(lua_State *L, int index, const Binding *binding, Arguments *arguments) {
  const Array *array = test_array(L, index);
  if (!array) {
    bind_null(L, index, binding, arguments);
    return;
  }
  int lanes = check_array_argument(L, array, binding, arguments);
  size_t alignment = binding->misalignment + 1;
  if (array->size && array->address % alignment)
    REFUSE(L, arguments, binding,
           "needs an address that is a multiple of %zu, and this view starts %zu bytes past one; "
           "use :copy()",
           alignment, (size_t)(array->address % alignment));
  if (!array->size && binding_param(arguments->layout, binding)->is_reference)
    REFUSE(L, arguments, binding, "needs one element to refer to, got none");
  bind_array(array, binding, arguments, lanes);
}

static void bind_view(lua_State *L, int index, const Binding *binding, Arguments *arguments) {
  const Array *array = test_array(L, index);
  if (!array) {
    bind_texture(L, index, binding, arguments);
    return;
  }
  if (array_is_freed(array))
    REFUSE(L, arguments, binding, "it has been freed%s", array_freed_advice(array));
  const Context *home = array->buffer->context, *here = arguments->stream->context;
  if (home != here && array->buffer->kind == MEMORY_DEVICE)
    REFUSE(L, arguments, binding,
           "it is on device %d, but the kernel runs in another context, on device %d; use "
           ":copy{ device = %d }",
           home->device->id, here->device->id, here->device->id);
  uint64_t bits = array->address;
  for (int axis = 0; !array->contiguous && axis < array->ndim; axis++)
    bits |= (uint64_t)array->strides[axis];
  if (array->size && bits & binding->misalignment)
    REFUSE(L, arguments, binding, "its elements are not at multiples of %u bytes; use :copy()",
           binding->misalignment + 1);
  bind_array(array, binding, arguments, 1);
}

bool needs_temporary(lua_State *L, int index) {
  const Array *array = test_array(L, index);
  if (array) return !array->contiguous && !array->pitched;
  return lua_istable(L, index) || lua_type(L, index) == LUA_TSTRING;
}

void bind_random(lua_State *L, Arguments *arguments) {
  check_status(L, take_rng_offset(arguments->stream, &arguments->random,
                                  &arguments->accesses[arguments->access_count]));
  if (arguments->random.replay) arguments->access_count++;
}

/* Binds any value that bind_parameter does not take at a glance, or says what is wrong with it. */
COLD static bool bind_carefully(lua_State *L, int index, const Binding *binding,
                                Arguments *arguments) {
  if (binding->kind == BIND_POINTER && needs_temporary(L, index)) return false;
  if (binding->kind == BIND_POINTER)
    bind_pointer(L, index, binding, arguments);
  else if (binding->kind == BIND_VIEW)
    bind_view(L, index, binding, arguments);
  else
    bind_element(L, index, binding, arguments);
  return true;
}

static inline bool bind_number(lua_State *L, int index, const Binding *binding, char *out) {
  if (UNLIKELY(lua_type(L, index) != LUA_TNUMBER)) return false;
  if (binding->kind == BIND_FLOAT32)
    return memcpy(out, &(float){(float)lua_tonumber(L, index)}, sizeof(float));
  if (binding->kind == BIND_FLOAT64)
    return memcpy(out, &(double){lua_tonumber(L, index)}, sizeof(double));
  int is_exact; /* a float such as 2^20 is exact too */
  lua_Integer integer = lua_tointegerx(L, index, &is_exact);
  if (UNLIKELY(!is_exact || integer < binding->low || integer > binding->high)) return false;
  if (binding->kind == BIND_INT64) return memcpy(out, &integer, sizeof integer);
  return memcpy(out, &(uint32_t){(uint32_t)integer}, sizeof(uint32_t));
}

static inline bool bind_usual_array(lua_State *L, int index, const Binding *binding,
                                    Arguments *arguments) {
  const Array *array = test_array(L, index);
  if (UNLIKELY(!array || array->dtype != binding->element || !array->size ||
               !array_is_plain(array, arguments->stream->context)))
    return false;
  bind_array(array, binding, arguments, 1);
  return true;
}

/* The value of a parameter that no check can refuse. */
static inline uint64_t derived_word(lua_State *L, int index, const Binding *binding,
                                    const Arguments *arguments) {
  CUdeviceptr word = 0;
  switch (binding->kind) {
  case BIND_BOOLEAN: return (uint64_t)lua_toboolean(L, index);
  case BIND_EXTENT: return (uint64_t)test_array(L, index)->shape[binding->axis];
  case BIND_BYTE_STRIDE: return (uint64_t)test_array(L, index)->strides[binding->axis];
  case BIND_STRIDE:
    return (uint64_t)(test_array(L, index)->strides[binding->axis] /
                      (int64_t)binding->element->size);
  case BIND_LIMIT: return (uint64_t)arguments->limits[binding->axis];
  case BIND_ERROR_BUFFER:
    check_status(L, error_buffer_address(arguments->stream->context, &word));
    return word;
  case BIND_RANDOM:
    memcpy(&word, (const char *)&arguments->random + sizeof word * (size_t)binding->axis,
           sizeof word);
    return word;
  default: return (uint64_t)binding->low;
  }
}

__attribute__((always_inline)) inline bool
bind_parameter(lua_State *L, int index, const Binding *binding, Arguments *arguments) {
  BindingKind kind = binding->kind;
  if (kind <= BIND_INT64) {
    if (bind_number(L, index, binding, arguments->params + binding->offset)) return true;
  } else if (kind == BIND_POINTER || kind == BIND_VIEW) {
    if (bind_usual_array(L, index, binding, arguments)) return true;
  } else if (kind != BIND_ELEMENT) {
    if (kind > BIND_LIST) put_word(binding, arguments, derived_word(L, index, binding, arguments));
    return true;
  }
  return bind_carefully(L, index, binding, arguments);
}

HOT bool bind_arguments(lua_State *L, Arguments *arguments) {
  const Binding *first = arguments->layout->bindings, *end = first + arguments->layout->count;
  for (const Binding *binding = first; binding < end; binding++)
    if (!(arguments->has_pointers && binding->kind == BIND_POINTER) &&
        !bind_parameter(L, binding->index, binding, arguments))
      return false;
  return true;
}
