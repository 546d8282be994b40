/* Prints an array: a line for its dtype and shape, then its values. */
#include "bindings/array/array_parts.h"
#include "bindings/array/element.h"
#include "bindings/array/lcomplex.h"
#include "bindings/core/gc_pacing.h"
#include "runtime/array/view.h"

#include <math.h>
#include <stdio.h>

enum {
  MOST_SHOWN = 1000, /* a larger array shows only both ends of each axis */
  EDGE = 3,
  LINE_WIDTH = 100,
  MOST_IN_FIELD = 8,
  NUMBER_SIZE = 48
};

typedef struct Printer {
  lua_State *L;
  const Array *array;
  int64_t shown[ARRAY_MAX_AXES]; /* entries per axis; if some are left out, half from each end */
  int64_t place[ARRAY_MAX_AXES];
  int cells; /* the stack index of the list of the elements' texts */
  lua_Integer next;
  size_t width;
  luaL_Buffer text;
} Printer;

/* Always writes a decimal point. The host's locale may give "1,5", which looks like two elements.
 */
static void format_float(char text[NUMBER_SIZE], double value, int digits) {
  if (isnan(value)) value = NAN;
  if (value == floor(value) && fabs(value) < 1e10) digits = 10;
  char local[NUMBER_SIZE];
  snprintf(local, sizeof local, "%.*g", digits, value);
  for (const char *c = local; *c; c++)
    if (strchr("0123456789+-einfa", *c))
      *text++ = *c;
    else if (c[1] >= '0' && c[1] <= '9')
      *text++ = '.';
  *text = '\0';
}

void push_complex_text(lua_State *L, double re, double im, int digits) {
  char real[NUMBER_SIZE], imaginary[NUMBER_SIZE];
  format_float(real, re, digits);
  format_float(imaginary, im, digits);
  lua_pushfstring(L, "%s%s%si", real, imaginary[0] == '-' ? "" : "+", imaginary);
}

static void add_plain(luaL_Buffer *out, const Dtype *dtype, const char *bytes) {
  lua_State *L = out->L;
  char text[NUMBER_SIZE];
  element_push(L, dtype, bytes);
  if (dtype_is_complex(dtype)) {
    push_complex_text(L, test_complex(L, -1)->re, test_complex(L, -1)->im, dtype->element->digits);
    lua_remove(L, -2);
    luaL_addvalue(out);
    return;
  }
  if (dtype_is_float(dtype))
    format_float(text, lua_tonumber(L, -1), dtype->digits);
  else if (dtype->kind == DTYPE_BOOL)
    snprintf(text, sizeof text, "%s", lua_toboolean(L, -1) ? "true" : "false");
  else if (dtype->kind == DTYPE_OPAQUE)
    snprintf(text, sizeof text, "<%zu bytes>", dtype->size);
  else
    snprintf(text, sizeof text,
             dtype->kind == DTYPE_POINTER  ? "0x%llx"
             : dtype->kind == DTYPE_UINT64 ? "%llu"
                                           : "%lld",
             (long long)lua_tointeger(L, -1));
  lua_pop(L, 1);
  luaL_addstring(out, text);
}

static void add_element(luaL_Buffer *out, const Dtype *dtype, const char *bytes);

static void add_field(luaL_Buffer *out, const DtypeField *field, const char *bytes) {
  size_t length = field_length(field);
  if (field->ndim) luaL_addchar(out, '{');
  for (size_t i = 0; i < length && i < MOST_IN_FIELD; i++) {
    if (i) luaL_addstring(out, ", ");
    add_element(out, field->type, bytes + field->offset + i * field->type->size);
  }
  if (field->ndim) luaL_addstring(out, length > MOST_IN_FIELD ? ", ...}" : "}");
}

static void add_element(luaL_Buffer *out, const Dtype *dtype, const char *bytes) {
  if (dtype->kind != DTYPE_VECTOR && dtype->kind != DTYPE_STRUCT) {
    add_plain(out, dtype, bytes);
    return;
  }
  luaL_addchar(out, '{');
  for (int i = 0; i < dtype_member_count(dtype); i++) {
    DtypeField field = dtype_member(dtype, i);
    if (i) luaL_addstring(out, ", ");
    if (dtype->kind == DTYPE_STRUCT) {
      luaL_addstring(out, field.name);
      luaL_addchar(out, '=');
    }
    add_field(out, &field, bytes);
  }
  luaL_addchar(out, '}');
}

static void add_cell(Printer *printer, const char *bytes) {
  lua_State *L = printer->L;
  luaL_Buffer cell;
  luaL_buffinit(L, &cell);
  add_element(&cell, printer->array->dtype, bytes);
  if (luaL_bufflen(&cell) > printer->width) printer->width = luaL_bufflen(&cell);
  luaL_pushresult(&cell);
  lua_rawseti(L, printer->cells, ++printer->next);
}

/* The index in the array of the `i`th entry that is shown on an axis. */
static int64_t position(const Printer *printer, int axis, int64_t i) {
  return i < printer->shown[axis] / 2 ? i : i + printer->array->shape[axis] - printer->shown[axis];
}

static bool follows_cut(const Printer *printer, int axis, int64_t i) {
  return i == printer->shown[axis] / 2 && printer->shown[axis] < printer->array->shape[axis];
}

/* Downloads and formats the shown elements of `part`, which has the array's axes from `axis` on. If
   all its elements are shown, one copy fetches them. */
static void fetch_cells(Printer *printer, const Array *part, int axis, char *bytes) {
  const Array *array = printer->array;
  size_t rest = (size_t)part->ndim * sizeof *part->shape;
  if (memcmp(part->shape, printer->shown + axis, rest) == 0) {
    CHECK_WITH_MEMORY(printer->L,
                      array_is_freed(array)
                          ? array_check_live(array)
                          : array_download(part, bytes, array_stream(printer->L, array)));
    for (int64_t i = 0; i < part->size; i++) add_cell(printer, bytes + i * part->dtype->size);
    return;
  }
  for (int64_t i = 0; i < printer->shown[axis]; i++) {
    Array inner = *part;
    view_select(&inner, 0, position(printer, axis, i));
    fetch_cells(printer, &inner, axis + 1, bytes);
  }
}

/* Sets `shown`, and gives the total number of elements that are shown. */
static size_t choose_edges(Printer *printer) {
  const Array *array = printer->array;
  int64_t count = 1;
  for (int axis = array->ndim; axis-- > 0;) {
    int64_t most = array->size <= MOST_SHOWN ? MOST_SHOWN : axis >= array->ndim - 2 ? 2 * EDGE : 2;
    printer->shown[axis] = array->shape[axis] > most + 1 ? most : array->shape[axis];
    count *= printer->shown[axis];
  }
  return (size_t)count;
}

/* Pads the cells to one width if the array has several axes, and wraps a long row. */
static void add_row(Printer *printer) {
  luaL_Buffer *out = &printer->text;
  int axis = printer->array->ndim - 1;
  luaL_addchar(out, '\n');
  size_t line = luaL_bufflen(out);
  for (int64_t i = 0; i < (axis < 0 ? 1 : printer->shown[axis]); i++) {
    size_t length;
    lua_rawgeti(printer->L, printer->cells, ++printer->next);
    const char *cell = lua_tolstring(printer->L, -1, &length);
    lua_pop(printer->L, 1); /* the list keeps the string */
    size_t width = axis > 0 ? printer->width : length;
    if (i > 0) luaL_addstring(out, follows_cut(printer, axis, i) ? ", ...," : ",");
    if (i > 0 && luaL_bufflen(out) - line + width + 2 > LINE_WIDTH) {
      luaL_addchar(out, '\n');
      line = luaL_bufflen(out);
      if (axis > 0) luaL_addstring(out, "  ");
    } else if (i > 0) {
      luaL_addchar(out, ' ');
    }
    for (; width > length; width--) luaL_addchar(out, ' ');
    luaL_addlstring(out, cell, length);
  }
}

static void add_rows(Printer *printer, int axis) {
  int ndim = printer->array->ndim;
  if (axis >= ndim - 1) {
    add_row(printer);
    return;
  }
  for (int outer = 0; axis == ndim - 2 && outer < axis; outer++) {
    lua_pushfstring(printer->L, "%s[%I]", outer ? "" : "\n",
                    (lua_Integer)printer->place[outer] + 1);
    luaL_addvalue(&printer->text);
  }
  for (int64_t i = 0; i < printer->shown[axis]; i++) {
    if (follows_cut(printer, axis, i)) luaL_addstring(&printer->text, "\n...");
    printer->place[axis] = position(printer, axis, i);
    add_rows(printer, axis + 1);
  }
}

static void push_heading(lua_State *L, const Array *array) {
  static const char *const kinds[] = {"", ", pinned", ", managed"};
  const Context *context = array->buffer->context;
  char device[32] = "";
  if (context->runtime->device_count > 1)
    snprintf(device, sizeof device, ", device %d", context->device->id);
  lua_pushfstring(L, "%s array %s%s%s%s", array->dtype->name,
                  shape_text(array->ndim, array->shape).text, array->pitched ? ", pitched" : "",
                  kinds[array->buffer->kind], device);
}

int array_tostring_metamethod(lua_State *L) {
  const Array *array = test_array(L, 1);
  if (array && (array_state(array)->closed || array_is_freed(array))) {
    lua_pushliteral(L, "array (freed)");
    return 1;
  }
  array = check_array(L, 1);
  Array whole = *array;
  push_heading(L, array);
  if (whole.size == 0) return 1;
  int heading = lua_gettop(L);
  Printer printer = {.L = L, .array = array, .cells = heading + 1};
  lua_newtable(L);
  char small[SMALL_SCRATCH];
  fetch_cells(&printer, &whole, 0,
              push_scratch(L, choose_edges(&printer) * whole.dtype->size, small));
  if (array_is_record(&whole)) { /* `p[i]` prints as its value, without a heading */
    lua_rawgeti(L, printer.cells, 1);
    return 1;
  }
  printer.next = 0;
  luaL_buffinit(L, &printer.text);
  lua_pushvalue(L, heading);
  luaL_addvalue(&printer.text);
  add_rows(&printer, 0);
  luaL_pushresult(&printer.text);
  return 1;
}
