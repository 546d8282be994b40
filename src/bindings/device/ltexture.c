#include "bindings/device/ltexture.h"

#include "bindings/array/larray.h"
#include "bindings/core/gc_pacing.h"
#include "bindings/core/open.h"
#include "bindings/core/options.h"
#include "runtime/array/texture.h"

typedef struct TextureObject {
  Object object;
  Texture texture;
} TextureObject;

static const Class texture_class;

/* In the order of CUfilter_mode and CUaddress_mode. */
static const char *const filters[] = {"point", "linear", NULL};
static const char *const addresses[] = {"wrap", "clamp", "mirror", "border", NULL};

bool is_texture(lua_State *L, int index) { return test_object(L, index, &texture_class); }

bool texture_describe(lua_State *L, int index, int *ndim, const Dtype **fetched) {
  const TextureObject *self = test_object(L, index, &texture_class);
  if (!self) return false;
  *ndim = self->texture.ndim;
  *fetched = self->texture.fetched;
  return true;
}

Status texture_argument(lua_State *L, int index, const Context *context, uint64_t *handle,
                        Access *access) {
  const Texture *texture = &((const TextureObject *)lua_touserdata(L, index))->texture;
  if (!texture->buffer) return fail(ERR_USAGE, "it has been freed");
  if (texture->buffer->context != context)
    return fail(ERR_USAGE, "it is on device %d, not on device %d; make one there",
                texture->buffer->context->device->id, context->device->id);
  *handle = texture->handle;
  *access = buffer_access(texture->buffer, false);
  return OK;
}

static void close_texture(Object *object, bool asked) {
  (void)asked;
  texture_release(&((TextureObject *)object)->texture);
}

static Sampling read_sampling(lua_State *L, int index, const char *function_name) {
  static const char *const keys[] = {"filter", "address", "normalized", NULL};
  check_options(L, index, function_name, keys);
  Sampling sampling;
  sampling.filter =
      option_choice(L, index, function_name, "filter", filters, CU_TR_FILTER_MODE_POINT);
  sampling.address =
      option_choice(L, index, function_name, "address", addresses, CU_TR_ADDRESS_MODE_CLAMP);
  sampling.normalized = option_boolean(L, index, function_name, "normalized", false);
  return sampling;
}

static Status create(Texture *texture, const Array *array, Sampling sampling, Stream *stream) {
  Status status = texture_create(texture, array, sampling, stream);
  return status == OK ? OK : fail(status, "cuda.texture: %s", failure_text());
}

/* cuda.texture(array [, options]) -> texture, on the array's device */
static int new_texture(lua_State *L) {
  State *state = get_state(L);
  lua_settop(L, 2);
  if (!test_array(L, 1))
    raise_error(L, "cuda.texture: needs an array, got %s%s", describe_value(L, 1).text,
                lua_istable(L, 1) ? "; use cuda.array" : "");
  Sampling sampling = read_sampling(L, 2, "cuda.texture");
  const Array *array = check_array(L, 1);
  Context *context = array->buffer->context;
  pace_collector(L, state, context, MEMORY_DEVICE, array_bytes(array));
  TextureObject *self = push_object(L, state, &texture_class);
  CHECK_WITH_MEMORY(L, create(&self->texture, array, sampling, current_stream(L, state, context)));
  return 1;
}

static int to_string(lua_State *L) {
  const TextureObject *self = test_object(L, 1, &texture_class);
  if (self && self->object.closed) {
    lua_pushliteral(L, "texture (freed)");
    return 1;
  }
  const Texture *texture = &((TextureObject *)check_object(L, 1, &texture_class))->texture;
  lua_pushfstring(L, "texture of %s %s (%s, %s%s), read with tex%dD<%s>", texture->dtype->name,
                  shape_text(texture->ndim, texture->shape).text, filters[texture->sampling.filter],
                  addresses[texture->sampling.address],
                  texture->sampling.normalized ? ", normalized" : "", texture->ndim,
                  texture->fetched->c_name);
  return 1;
}

static const Class texture_class = {
    .name = "texture",
    .size = sizeof(TextureObject),
    .close = close_texture,
    .metamethods = (const luaL_Reg[]){{"__tostring", to_string}, {NULL, NULL}},
};

void open_textures(lua_State *L) {
  define_class(L, &texture_class);
  lua_pushcfunction(L, new_texture);
  lua_setfield(L, -2, "texture");
}
