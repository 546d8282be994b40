/* Imports and exports DLPack tensors. */
#include "bindings/capi/dlpack.h"

#include "base/memory.h"
#include "bindings/capi/host.h"

#include <stdatomic.h>

static uint8_t type_code(const Dtype *scalar) {
  if (dtype_is_float(scalar)) return scalar->kind == DTYPE_BFLOAT16 ? DLPACK_BFLOAT : DLPACK_FLOAT;
  if (dtype_is_integer(scalar)) return dtype_is_signed(scalar) ? DLPACK_INT : DLPACK_UINT;
  return dtype_is_complex(scalar) ? DLPACK_COMPLEX : DLPACK_BOOL;
}

static const int32_t device_types[MEMORY_KINDS] = {
    [MEMORY_DEVICE] = DLPACK_CUDA,
    [MEMORY_PINNED] = DLPACK_CUDA_HOST,
    [MEMORY_MANAGED] = DLPACK_CUDA_MANAGED,
};

static const Dtype *tensor_dtype(const DLTensor *tensor) {
  for (int kind = 0; kind < DTYPE_SCALAR_KINDS; kind++)
    if (type_code(dtype_scalar(kind)) == tensor->code &&
        dtype_scalar(kind)->size * 8 == tensor->bits)
      return tensor->lanes == 1 ? dtype_scalar(kind) : dtype_vector(kind, tensor->lanes);
  return NULL;
}

/* The driver, not the tensor, says what kind of memory it is: PyTorch labels pinned memory CPU. */
static Status describe_loan(const DLTensor *tensor, Loan *loan) {
  int32_t type = tensor->device_type;
  if (type != DLPACK_CPU && type != DLPACK_CUDA && type != DLPACK_CUDA_HOST &&
      type != DLPACK_CUDA_MANAGED)
    return fail(ERR_USAGE, "DLPack device type %d is not CUDA's", type);
  loan->dtype = tensor_dtype(tensor);
  if (!loan->dtype)
    return fail(ERR_USAGE, "no dtype has DLPack's type code %d%s with %d bits and %d lanes",
                tensor->code, tensor->code == DLPACK_COMPLEX ? " (complex)" : "", tensor->bits,
                tensor->lanes);
  loan->address = (uintptr_t)tensor->data + tensor->byte_offset;
  loan->ndim = tensor->ndim;
  loan->shape = tensor->shape;
  loan->strides = tensor->strides;
  loan->stride_unit = (int64_t)loan->dtype->size;
  return OK;
}

static void release_versioned(void *data) {
  DLManagedTensorVersioned *managed = data;
  if (managed->deleter) managed->deleter(managed);
}

static void release_legacy(void *data) {
  DLManagedTensor *managed = data;
  if (managed->deleter) managed->deleter(managed);
}

void cudalua_pushdlpack(lua_State *L, DLManagedTensorVersioned *tensor) {
  if (!tensor) raise_error(L, "the DLPack tensor is NULL");
  Loan loan = {.release = release_versioned, .release_data = tensor};
  Status status = tensor->major == DLPACK_MAJOR
                      ? describe_loan(&tensor->tensor, &loan)
                      : fail(ERR_USAGE, "the tensor is of DLPack %u.%u, and only 1.x is known",
                             tensor->major, tensor->minor);
  loan.read_only = status == OK && tensor->flags & DLPACK_READ_ONLY;
  capi_push_loan(L, status, &loan);
}

void cudalua_pushdlpack_legacy(lua_State *L, DLManagedTensor *tensor) {
  if (!tensor) raise_error(L, "the DLPack tensor is NULL");
  Loan loan = {.release = release_legacy, .release_data = tensor};
  capi_push_loan(L, describe_loan(&tensor->tensor, &loan), &loan);
}

/* An exported tensor. Its deleter may run on any thread, so it must not touch the state, and only
   drops its reference to the Export. A later sweep sees that, and unpins the buffer. */
typedef struct Export {
  DLManagedTensorVersioned versioned;
  DLManagedTensor legacy;
  int64_t shape[ARRAY_MAX_AXES + 1], strides[ARRAY_MAX_AXES + 1];
  atomic_int references; /* one for the state, and one for the consumer */
  Buffer *buffer;
  struct Export *next;
} Export;

typedef struct Exports {
  Attachment attachment;
  Export *first;
  size_t count, sweep_at;
  bool watched; /* watch_exports will run in the next collection */
} Exports;

static void release_export(Export *export) {
  if (atomic_fetch_sub(&export->references, 1) == 1) mem_free(export);
}

static void delete_versioned(DLManagedTensorVersioned *self) { release_export(self->manager); }
static void delete_legacy(DLManagedTensor *self) { release_export(self->manager); }

/* Records a write, because the consumer may still have work on the state's stream. A failure is
   ignored: it means that the context is already unusable. */
static void unpin_exported(Buffer *buffer) {
  Access whole = {
      .buffer = buffer, .address = buffer->address, .size = buffer->size, .writes = true};
  (void)buffer_order_pinned(&whole, buffer->context->stream);
  buffer_unpin(buffer);
}

/* Releases the exports whose deleters have run, or `all` of them. */
static void sweep(Exports *exports, bool all) {
  for (Export **link = &exports->first; *link;) {
    Export *export = *link;
    if (!all && atomic_load(&export->references) > 1) {
      link = &export->next;
      continue;
    }
    *link = export->next;
    exports->count--;
    unpin_exported(export->buffer);
    release_export(export);
  }
  exports->sweep_at = exports->count + exports->count / 2;
}

static void close_exports(Attachment *attachment) { sweep((Exports *)attachment, true); }

/* The finalizer of a dummy userdata, which sets its metatable again while any tensor is exported,
   so that it runs in every collection. Thus a collection for lack of memory frees deleted
   tensors. */
static int watch_exports(lua_State *L) {
  State *state = lua_touserdata(L, lua_upvalueindex(1));
  Exports *exports = lua_touserdata(L, lua_upvalueindex(2));
  if (state->closed) return 0;
  sweep(exports, false);
  exports->watched = exports->first != NULL;
  if (exports->watched && lua_getmetatable(L, 1)) lua_setmetatable(L, 1);
  return 0;
}

static Exports *watched_exports(lua_State *L, State *state) {
  Exports *exports = attachment_get(&state->runtime.attachments, close_exports, sizeof *exports);
  if (!exports) raise_failure(L);
  if (exports->watched) return exports;
  lua_newuserdatauv(L, 0, 0);
  lua_createtable(L, 0, 1);
  lua_pushlightuserdata(L, state);
  lua_pushlightuserdata(L, exports);
  lua_pushcclosure(L, watch_exports, 2);
  lua_setfield(L, -2, "__gc");
  lua_setmetatable(L, -2);
  lua_pop(L, 1);
  exports->watched = true;
  return exports;
}

static const Dtype *scalar_of(const Dtype *dtype) {
  return dtype->kind == DTYPE_VECTOR ? dtype->element : dtype;
}

/* A vector's lanes become a last axis, because few consumers accept lanes. */
static DLTensor describe_array(const Array *array, int64_t *shape, int64_t *strides) {
  const Dtype *scalar = scalar_of(array->dtype);
  int ndim = array->ndim;
  for (int axis = 0; axis < ndim; axis++) {
    shape[axis] = array->shape[axis];
    strides[axis] = array->strides[axis] / (int64_t)scalar->size;
  }
  if (scalar != array->dtype) {
    shape[ndim] = array->dtype->lanes;
    strides[ndim++] = 1;
  }
  const Buffer *buffer = array->buffer;
  return (DLTensor){.data = array->size ? (void *)(uintptr_t)array->address : NULL,
                    .device_type = device_types[buffer->kind],
                    .device_id = buffer->kind == MEMORY_DEVICE ? buffer->context->device->id : 0,
                    .ndim = ndim,
                    .code = type_code(scalar),
                    .bits = (uint8_t)(scalar->size * 8),
                    .lanes = 1,
                    .shape = shape,
                    .strides = strides};
}

static void check_exportable(lua_State *L, const Array *array) {
  const Dtype *scalar = scalar_of(array->dtype);
  if ((int)scalar->kind >= DTYPE_SCALAR_KINDS)
    raise_error(L, "DLPack has no type for %s; hand over its fields, with a:field(name)",
                scalar->name);
  for (int axis = 0; axis < array->ndim; axis++)
    if (array->strides[axis] % (int64_t)scalar->size != 0)
      raise_error(L, "DLPack needs strides of whole elements; hand over a:copy()");
}

static Export *export_array(lua_State *L, int index) {
  Exports *exports = watched_exports(L, capi_enter(L));
  if (exports->count >= exports->sweep_at) sweep(exports, false);
  const Array *array = capi_hand_out(L, index);
  check_exportable(L, array);

  Export *export = mem_zalloc(1, sizeof *export);
  if (!export) raise_failure(L);
  DLTensor tensor = describe_array(array, export->shape, export->strides);
  export->legacy = (DLManagedTensor){tensor, export, delete_legacy};
  export->versioned = (DLManagedTensorVersioned){
      .major = DLPACK_MAJOR, .manager = export, .deleter = delete_versioned, .tensor = tensor};
  atomic_init(&export->references, 2);
  export->buffer = array->buffer;
  buffer_pin(export->buffer);
  export->next = exports->first;
  exports->first = export;
  exports->count++;
  return export;
}

DLManagedTensorVersioned *cudalua_todlpack(lua_State *L, int index) {
  return &export_array(L, index)->versioned;
}

DLManagedTensor *cudalua_todlpack_legacy(lua_State *L, int index) {
  return &export_array(L, index)->legacy;
}
