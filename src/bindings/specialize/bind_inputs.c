/* The values of a call's inputs into its kernel's parameters. */
#include "bindings/array/table.h"
#include "bindings/device/ltexture.h"
#include "bindings/specialize/specialization.h"
#include "runtime/launch/device_errors.h"
#include "runtime/launch/rng_state.h"

#include <stdio.h>
#include <string.h>

/* One table is one array, however the kernel reaches it. */
static const Array *find_twin(lua_State *L, const Call *call, const Input *input) {
  const Input *inputs = call->variant->inputs;
  for (const Input *other = inputs; other < input; other++) {
    if (!other->upload || !lua_rawequal(L, input_index(call, other), input_index(call, input)))
      continue;
    if (other->upload != input->upload)
      raise_error(L,
                  "%s: '%s' and '%s' are one table of integers, and one of them is given floats; "
                  "make an array of it",
                  call->variant->title, other->name, input->name);
    return call->values[other - inputs].array;
  }
  return NULL;
}

static const Array *push_upload(lua_State *L, const Call *call, const Input *input,
                                Stream *stream) {
  char what[160];
  snprintf(what, sizeof what, "%.70s: '%.70s'", call->variant->title, input->name);
  const Array *array = push_array_from_table(L, call->variant->object.state, stream,
                                             input_index(call, input), input->upload, what);
  if (array->ndim != input->class.ndim || array->size > SMALL_INTEGER)
    raise_error(L, "%s changed its shape during the call", what);
  return array;
}

void upload_lists(lua_State *L, const Call *call, Stream *stream) {
  for (int i = 0; i < call->variant->input_count; i++) {
    const Input *input = &call->variant->inputs[i];
    if (!input->upload) continue;
    const Array *twin = find_twin(L, call, input);
    call->values[i].array = twin ? twin : push_upload(L, call, input, stream);
  }
}

void finish_lists(lua_State *L, const Call *call, Stream *stream, bool launched) {
  const Input *inputs = call->variant->inputs;
  for (int i = 0; launched && i < call->variant->input_count; i++)
    if (inputs[i].upload && inputs[i].written)
      table_write_back(L, input_index(call, &inputs[i]), call->values[i].array, stream);
  for (int i = 0; i < call->variant->input_count; i++)
    if (inputs[i].upload) array_release((Array *)call->values[i].array);
}

static Status check_reachable(const Array *array, const Context *here) {
  if (array_is_freed(array)) return fail(ERR_USAGE, "it has been freed");
  const Context *home = array->buffer->context;
  if (home != here && array->buffer->kind == MEMORY_DEVICE)
    return fail(ERR_USAGE,
                "it is on device %d, but the kernel runs in another context, on device %d; use "
                ":copy{ device = %d }",
                home->device->id, here->device->id, here->device->id);
  uint64_t bits = array->address;
  for (int axis = 0; !array->contiguous && axis < array->ndim; axis++)
    bits |= (uint64_t)array->strides[axis];
  if (array->size && bits & (array->dtype->alignment - 1))
    return fail(ERR_USAGE, "its elements are not at multiples of %zu bytes; use :copy()",
                array->dtype->alignment);
  return OK;
}

COLD static uint64_t bind_any_memory(lua_State *L, const Call *call, const Input *input,
                                     const Array *array, const Context *context, Access *access) {
  uint64_t handle = 0;
  Status status = array ? check_reachable(array, context)
                        : texture_argument(L, input_index(call, input), context, &handle, access);
  if (status != OK)
    raise_error(L, "%s: cannot use '%s': %s", call->variant->title, input->name, failure_text());
  if (!array) return handle;
  *access = array_access(array, input->written);
  access->name = input->name;
  return array->address;
}

/* Gives the address of an array, or the handle of a texture. */
static uint64_t bind_memory(lua_State *L, const Call *call, const Parameter *parameter,
                            const Context *context, Access *access) {
  const Input *input = &call->variant->inputs[parameter->input];
  const Array *array = call->values[parameter->input].array;
  if (!array || !array_is_plain(array, context))
    return bind_any_memory(L, call, input, array, context, access);
  *access = array_access(array, input->written);
  access->name = input->name;
  return array->address;
}

static uint64_t float_bits(double number) {
  uint32_t bits;
  memcpy(&bits, &(float){(float)number}, sizeof bits);
  return bits;
}

static int64_t stride_of(const Call *call, const Parameter *parameter) {
  const Array *array = call->values[parameter->input].array;
  bool in_bytes = call->variant->inputs[parameter->input].class.in_bytes;
  return array->strides[parameter->axis] / (in_bytes ? 1 : (int64_t)array->dtype->size);
}

void bind_parameters(lua_State *L, const Call *call, Stream *stream, const int64_t limits[3],
                     bool draws, Extra *out) {
  const Variant *variant = call->variant;
  RandomTicket ticket = {0};
  CUdeviceptr mailbox = 0;
  out->access_count = 0;
  if (variant->draws && draws) check_status(L, random_ticket(stream, &ticket, &out->accesses[0]));
  if (ticket.replay) out->access_count++;
  if (variant->first_message) check_status(L, mailbox_address(stream->context, &mailbox));
  for (int i = 0; i < variant->parameter_count; i++) {
    const Parameter *parameter = &variant->parameters[i];
    const Value *value = &call->values[parameter->input];
    uint64_t bits = 0;
    switch (parameter->role) {
    case ROLE_AS_IT_IS: bits = (uint64_t)value->integer; break;
    case ROLE_FLOAT32: bits = float_bits(value->number); break;
    case ROLE_EXTENT: bits = (uint64_t)value->array->shape[parameter->axis]; break;
    case ROLE_STRIDE: bits = (uint64_t)stride_of(call, parameter); break;
    case ROLE_MEMORY:
      bits = bind_memory(L, call, parameter, stream->context, &out->accesses[out->access_count++]);
      break;
    case ROLE_LIMIT: bits = (uint64_t)limits[parameter->axis]; break;
    case ROLE_MAILBOX: bits = mailbox; break;
    case ROLE_MESSAGES: bits = variant->first_message; break;
    case ROLE_SEED: bits = ticket.seed; break;
    case ROLE_SEQUENCE: bits = ticket.sequence; break;
    case ROLE_REPLAY: bits = (uintptr_t)ticket.replay; break;
    }
    /* CUDA's hosts are little-endian and offsets rise, so the next parameter overwrites the bytes
       that a narrow one does not need. */
    memcpy(out->bytes + parameter->offset, &bits, sizeof bits);
  }
}
