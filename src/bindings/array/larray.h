/* Arrays as userdata. */
#ifndef CUDALUA_BINDINGS_ARRAY_LARRAY_H
#define CUDALUA_BINDINGS_ARRAY_LARRAY_H

#include "bindings/core/object.h"
#include "runtime/array/array.h"

typedef struct ArrayObject {
  Object object;
  Array array;
} ArrayObject;

extern const Class array_class;

/* NULL if the value is no array. It may be freed. */
static inline Array *test_array(lua_State *L, int index) {
  ArrayObject *object = test_object(L, index, &array_class);
  return object ? &object->array : NULL;
}

/* Raises unless the value is an array that still has its memory. */
Array *check_array(lua_State *L, int index);

/* Pushes a contiguous, uninitialised device array, collecting first where that is due. */
Array *push_array(lua_State *L, State *state, Stream *stream, const Dtype *dtype, int ndim,
                  const int64_t *shape);

/* Pushes an array over `buffer`, which it retains. NULL `strides` means contiguous. */
Array *push_array_over(lua_State *L, State *state, Buffer *buffer, CUdeviceptr address,
                       const Dtype *dtype, int ndim, const int64_t *shape, const int64_t *strides);

/* Pushes a view. `part` is a copy of an object's `array` that runtime/array/view.h has edited. */
Array *push_array_part(lua_State *L, const Array *array, const Array *part);

/* Where a new array lives. */
typedef struct Placement {
  Stream *stream;
  MemoryKind kind;
  bool pitched;
} Placement;

/* push_array, anywhere. */
Array *push_placed_array(lua_State *L, State *state, const Placement *placement, const Dtype *dtype,
                         int ndim, const int64_t *shape);

/* Pushes a copy, as `dtype`, of an array whose object is on the stack. */
Array *push_array_copy(lua_State *L, State *state, const Placement *placement, const Dtype *dtype,
                       const Array *from);

static inline State *array_state(const Array *array) {
  return ((const ArrayObject *)((const char *)array - offsetof(ArrayObject, array)))->object.state;
}

/* The stream for work on a live array of an object: the caller's, on the array's device. */
static inline Stream *array_stream(lua_State *L, const Array *array) {
  return current_stream(L, array_state(array), array->buffer->context);
}

/* Reads an extent or a list of them, and gives the number of axes. Each is at least `least`. */
int check_shape(lua_State *L, int index, const char *what, int64_t least,
                int64_t shape[ARRAY_MAX_AXES]);
void push_integers(lua_State *L, int count, const int64_t *values);

/* A dtype as Lua sees it: a name, or a struct object. Such a dtype, like that of any array
   object, lasts as long as the state. */
const Dtype *check_dtype(lua_State *L, int index);
bool is_struct_dtype(lua_State *L, int index);
void push_dtype(lua_State *L, State *state, const Dtype *dtype);

#endif
