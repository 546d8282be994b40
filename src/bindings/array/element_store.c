/* Converts Lua values to the bytes of an element. Nothing here allocates or runs a metamethod. */
#include "base/half.h"
#include "bindings/array/element.h"
#include "bindings/array/larray.h"
#include "bindings/array/lcomplex.h"

static Status refuse(lua_State *L, int index, const char *wanted) {
  return fail(ERR_USAGE, "needs %s, got %s%s", wanted, describe_value(L, index).text,
              test_complex(L, index) ? "; take its .re, or use a complex dtype" : "");
}

static Status store_bool(lua_State *L, int index, void *out) {
  if (!lua_isboolean(L, index)) return refuse(L, index, "a boolean");
  *(uint8_t *)out = (uint8_t)lua_toboolean(L, index);
  return OK;
}

static Status store_integer(lua_State *L, int index, const Dtype *dtype, void *out) {
  if (lua_type(L, index) != LUA_TNUMBER) return refuse(L, index, "an integer");
  int exact;
  lua_Integer value = lua_tointegerx(L, index, &exact);
  if (exact && value >= integer_low(dtype) && value <= integer_high(dtype)) {
    memcpy(out, &value, dtype->size); /* every CUDA host is little-endian */
    return OK;
  }
  double number = lua_tonumber(L, index);
  if (floor(number) != number || isinf(number)) return refuse(L, index, "an integer");
  if (dtype->kind == DTYPE_UINT64 && number >= 0 && number < 0x1p64) {
    memcpy(out, &(uint64_t){(uint64_t)number}, sizeof(uint64_t));
    return OK;
  }
  unsigned long long high =
      dtype->kind == DTYPE_UINT64 ? UINT64_MAX : (unsigned long long)integer_high(dtype);
  return fail(ERR_USAGE, "needs an integer that fits %s (%lld to %llu), got %s", dtype->name,
              (long long)integer_low(dtype), high, describe_value(L, index).text);
}

/* Converts an integer to a double that can be rounded again, to a 16-bit float, without a
   double-rounding error. If the integer is too long, its low bits are replaced by a sticky bit. */
static double to_sticky_double(lua_Integer integer) {
  enum { DROPPED = (1 << 11) - 1 };
  bool is_long = integer >> 53 != 0 && integer >> 53 != -1;
  return (double)(is_long && integer & DROPPED ? (integer & ~DROPPED) | (DROPPED + 1) : integer);
}

bool element_round(lua_State *L, int index, const Dtype *dtype, void *out) {
  double number = lua_tonumber(L, index);
  bool infinite = false;
  if (dtype->kind == DTYPE_FLOAT64) {
    memcpy(out, &number, sizeof number);
  } else if (dtype->kind == DTYPE_FLOAT32) {
    /* Converting through a double would round a large integer twice. */
    float single = lua_isinteger(L, index) ? (float)lua_tointeger(L, index) : (float)number;
    infinite = isinf(single);
    memcpy(out, &single, sizeof single);
  } else {
    if (lua_isinteger(L, index)) number = to_sticky_double(lua_tointeger(L, index));
    uint16_t half = half_from_double(number, dtype->precision);
    infinite = (half & (HALF_SIGN - 1U)) == half_infinity(dtype->precision);
    memcpy(out, &half, sizeof half);
  }
  return !infinite || isinf(number);
}

static Status store_float(lua_State *L, int index, const Dtype *dtype, void *out) {
  if (lua_type(L, index) != LUA_TNUMBER) return refuse(L, index, "a number");
  if (element_round(L, index, dtype, out)) return OK;
  return fail(ERR_USAGE, "needs a number that fits %s (up to %s), got %s", dtype->name,
              dtype->greatest, describe_value(L, index).text);
}

static Status store_opaque(lua_State *L, int index, const Dtype *dtype, void *out) {
  if (lua_type(L, index) != LUA_TSTRING || lua_rawlen(L, index) != dtype->size)
    return fail(ERR_USAGE, "needs a string of the %zu bytes of %s, got %s", dtype->size,
                dtype->name, describe_value(L, index).text);
  memcpy(out, lua_tostring(L, index), dtype->size);
  return OK;
}

static lua_Integer count_keys(lua_State *L, int table) {
  lua_Integer count = 0;
  for (lua_pushnil(L); lua_next(L, table); lua_pop(L, 1)) count++;
  return count;
}

/* Pushes the parts of `{re, im}` or `{re = , im = }`. It pushes nothing for any other value. */
static bool push_pair(lua_State *L, int table) {
  if (!lua_istable(L, table) || !lua_checkstack(L, 6)) return false;
  table = lua_absindex(L, table);
  int top = lua_gettop(L), found = 0;
  lua_settop(L, top + 2);
  for (lua_pushnil(L); found < 4 && lua_next(L, table); lua_pop(L, 1)) {
    const char *name = lua_type(L, -2) == LUA_TSTRING ? lua_tostring(L, -2) : "";
    lua_Integer part = lua_isinteger(L, -2)  ? lua_tointeger(L, -2)
                       : !strcmp(name, "re") ? 1
                       : !strcmp(name, "im") ? 2
                                             : 0;
    bool is_part = (part == 1 || part == 2) && !(found & part) && lua_type(L, -1) == LUA_TNUMBER;
    found |= is_part ? (int)part : 4;
    if (is_part) lua_copy(L, -1, top + (int)part);
  }
  lua_settop(L, found == 3 ? top + 2 : top);
  return found == 3;
}

static bool is_pair(lua_State *L, int index) {
  bool pushed = push_pair(L, index);
  if (pushed) lua_pop(L, 2);
  return pushed;
}

static Status store_complex(lua_State *L, int index, const Dtype *dtype, char *out) {
  const Dtype *part = dtype->element;
  if (lua_type(L, index) == LUA_TNUMBER) {
    memset(out, 0, dtype->size);
    return store_float(L, index, part, out);
  }
  const ComplexObject *z = test_complex(L, index);
  if (z) {
    lua_pushnumber(L, z->re);
    lua_pushnumber(L, z->im);
  } else if (!push_pair(L, index)) {
    return refuse(L, index, "a number, a cuda.complex or {re, im}");
  }
  Status status = store_float(L, -2, part, out);
  if (status == OK) status = store_float(L, -1, part, out + part->size);
  lua_pop(L, 2);
  return status;
}

static Status store_field(lua_State *L, const DtypeField *field, int axis, char *out,
                          PointerReader *pointers) {
  int table = lua_gettop(L);
  if (axis == field->ndim) return element_store(L, table, field->type, out, pointers);
  long long length = field->shape[axis];
  if (!lua_istable(L, table))
    return fail(ERR_USAGE, "needs a table of %lld values, got %s", length,
                describe_value(L, table).text);
  if (count_keys(L, table) != length)
    return fail(ERR_USAGE, "needs a table of %lld values, got one of %lld", length,
                (long long)count_keys(L, table));
  size_t step = field->type->size;
  for (int inner = axis + 1; inner < field->ndim; inner++) step *= (size_t)field->shape[inner];
  for (long long i = 1; i <= length; i++, out += step) {
    lua_rawgeti(L, table, i);
    Status status = store_field(L, field, axis + 1, out, pointers);
    lua_pop(L, 1);
    if (status != OK) return fail(status, "at [%lld] %s", i, failure_text());
  }
  return OK;
}

/* The position of the member whose name or number is the key at `index`, or -1. The search is
   linear, because keys come in no order and a struct has few fields. */
static int find_member(lua_State *L, int index, const Dtype *dtype) {
  int count = dtype_member_count(dtype);
  if (lua_isinteger(L, index)) {
    lua_Integer key = lua_tointeger(L, index);
    return key >= 1 && key <= count ? (int)key - 1 : -1;
  }
  if (lua_type(L, index) != LUA_TSTRING) return -1;
  size_t length;
  const char *name = lua_tolstring(L, index, &length);
  for (int i = 0; i < count && strlen(name) == length; i++)
    if (strcmp(dtype_member(dtype, i).name, name) == 0) return i;
  return -1;
}

static Status refuse_key(lua_State *L, int index, const Dtype *dtype) {
  if (lua_isinteger(L, index) && lua_tointeger(L, index) > 0)
    return fail(ERR_USAGE, "has more than the %d values of %s", dtype_member_count(dtype),
                dtype->name);
  failure_set("has %s as a key, which is no field of %s (", describe_value(L, index).text,
              dtype->name);
  for (int i = 0; i < dtype_member_count(dtype); i++)
    failure_append("%s%s", i ? ", " : "", dtype_member(dtype, i).name);
  failure_append(")");
  return ERR_USAGE;
}

/* Fails with the first member that the table lacks, or gives both by name and by position. There
   must be one. */
static Status refuse_members(lua_State *L, int table, const Dtype *dtype) {
  for (int i = 0;; i++) {
    int times = 0;
    for (lua_pushnil(L); lua_next(L, table); lua_pop(L, 1)) times += find_member(L, -2, dtype) == i;
    if (times != 1)
      return fail(ERR_USAGE, "%s field '%s' of %s", times ? "has two values for" : "lacks",
                  dtype_member(dtype, i).name, dtype->name);
  }
}

/* A failure leaves values on the stack. */
static Status store_members(lua_State *L, int table, const Dtype *dtype, char *out,
                            PointerReader *pointers) {
  int count = 0;
  bool twice = false;
  memset(out, 0, dtype->size);
  for (lua_pushnil(L); lua_next(L, table); lua_pop(L, 1), count++) {
    int position = find_member(L, -2, dtype);
    if (position < 0) return refuse_key(L, -2, dtype);
    if (!lua_isinteger(L, -2)) {
      if (lua_rawgeti(L, table, position + 1) != LUA_TNIL) twice = true;
      lua_pop(L, 1);
    }
    DtypeField field = dtype_member(dtype, position);
    int value = lua_gettop(L);
    Status status = store_field(L, &field, 0, out + field.offset, pointers);
    if (status != OK) return fail(status, "in field '%s' %s", field.name, failure_text());
    lua_settop(L, value);
  }
  return twice || count < dtype_member_count(dtype) ? refuse_members(L, table, dtype) : OK;
}

/* Stores an element of another array. `p[i]` is a view with no axes, so its value is downloaded. */
static Status store_view(lua_State *L, const Array *view, const Dtype *dtype, void *out) {
  if (array_is_freed(view)) return fail(ERR_USAGE, "is an element of a freed array");
  Status status = dtype_check_layout(dtype, view->dtype);
  if (status != OK) return fail(status, "is an element of another dtype: %s", failure_text());
  status = fusion_compute(view, array_stream(L, view));
  if (status == OK) status = array_download(view, out, array_stream(L, view));
  return status == OK ? OK : fail(status, "cannot be read: %s", failure_text());
}

static Status store_compound(lua_State *L, int index, const Dtype *dtype, void *out,
                             PointerReader *pointers) {
  const Array *view = test_array(L, index);
  if (view && view->ndim == 0) return store_view(L, view, dtype, out);
  if (dtype_as_complex(dtype) &&
      (test_complex(L, index) || is_pair(L, index) ||
       (dtype->kind == DTYPE_STRUCT && lua_type(L, index) == LUA_TNUMBER)))
    return store_complex(L, index, dtype_as_complex(dtype), out);
  if (!lua_istable(L, index) && dtype_wraps_float(dtype))
    return store_float(L, index, dtype_as_numbers(dtype), out);
  if (!lua_istable(L, index))
    return fail(ERR_USAGE, "needs a table of the fields of %s, got %s", dtype->name,
                describe_value(L, index).text);
  if (!lua_checkstack(L, LUA_MINSTACK)) return fail(ERR_HOST_MEMORY, "overflows the Lua stack");
  int top = lua_gettop(L);
  Status status = store_members(L, lua_absindex(L, index), dtype, out, pointers);
  /* After a failure, this also drops whatever the pointer reader pushed. */
  if (status != OK) lua_settop(L, top);
  return status;
}

Status element_store(lua_State *L, int index, const Dtype *dtype, void *out,
                     PointerReader *pointers) {
  if (dtype_is_float(dtype)) return store_float(L, index, dtype, out);
  if (dtype_is_integer(dtype)) return store_integer(L, index, dtype, out);
  if (dtype->kind == DTYPE_BOOL) return store_bool(L, index, out);
  if (dtype_is_complex(dtype)) return store_complex(L, index, dtype, out);
  if (dtype->kind == DTYPE_OPAQUE) return store_opaque(L, index, dtype, out);
  if (dtype->kind != DTYPE_POINTER) return store_compound(L, index, dtype, out, pointers);
  if (pointers) return pointers->read(pointers, L, index, dtype, out);
  if (lua_type(L, index) != LUA_TNUMBER) return refuse(L, index, "an address, such as a.address");
  return store_integer(L, index, dtype_scalar(DTYPE_UINT64), out);
}

/* Whether the value on top could be one `dtype`. Of a list, only the first member is examined. */
static bool could_be(lua_State *L, const Dtype *dtype) {
  if (dtype_member_count(dtype) == 0 || !lua_istable(L, -1))
    return !lua_istable(L, -1) && (dtype_member_count(dtype) == 0 || !test_array(L, -1) ||
                                   dtype_check_layout(dtype, test_array(L, -1)->dtype) == OK);
  if (!lua_checkstack(L, LUA_MINSTACK)) return false;
  int table = lua_gettop(L);
  bool could = true;
  if (lua_rawlen(L, table) == 0) {
    for (lua_pushnil(L); could && lua_next(L, table); lua_pop(L, 1))
      could = find_member(L, -2, dtype) >= 0;
  } else {
    DtypeField first = dtype_member(dtype, 0);
    lua_rawgeti(L, table, 1);
    for (int axis = 0; could && axis < first.ndim; axis++)
      could = lua_istable(L, -1) && lua_rawgeti(L, -1, 1) != LUA_TNIL;
    if (lua_type(L, -1) == LUA_TNUMBER) first.type = dtype_as_numbers(first.type);
    bool nested = dtype_member_count(first.type) > 0;
    if (test_complex(L, -1))
      could = could && dtype_as_complex(first.type);
    else if (!dtype_as_complex(first.type) || !is_pair(L, -1))
      could =
          could && nested == (lua_istable(L, -1) || test_array(L, -1)) && could_be(L, first.type);
    /* For __nv_bfloat16, a list of one 16-bit integer is the struct with its raw bits. Any other
       list is a list of elements. */
    if (could && dtype_wraps_float(dtype))
      could = lua_rawlen(L, table) == 1 && store_integer(L, -1, first.type, &(uint64_t){0}) == OK;
  }
  lua_settop(L, table);
  return could;
}

bool element_is_table(lua_State *L, int index, const Dtype *dtype) {
  if (dtype_as_complex(dtype) && is_pair(L, index)) return true;
  if (dtype_member_count(dtype) == 0) return false;
  lua_pushvalue(L, index);
  bool is_element = lua_rawlen(L, -1) ? could_be(L, dtype) : count_keys(L, lua_gettop(L)) > 0;
  lua_pop(L, 1);
  return is_element;
}

const Dtype *default_dtype(lua_State *L, int index) {
  if (test_complex(L, index)) return dtype_scalar(DTYPE_COMPLEX64);
  return dtype_scalar(lua_isboolean(L, index) ? DTYPE_BOOL : DTYPE_FLOAT32);
}

Status check_default_holds(lua_State *L, int index) {
  if (!lua_isinteger(L, index)) return OK;
  lua_Integer value = lua_tointeger(L, index);
  float rounded = (float)value;
  if (rounded < 0x1p63F && (lua_Integer)rounded == value) return OK;
  return fail(ERR_USAGE,
              "is the integer %lld, which the default dtype, float32, would round; "
              "name a dtype, such as \"int64\", or \"float32\" to allow it",
              (long long)value);
}
