/* The module cudalua.codecs. To Lua, a picture is { height, width, channels, dtype, pixels }, with
   its pixels as a string. A bad file or value gives nil and the cause. */
#include "codecs/image.h"

#include "base/memory.h"

#include <lauxlib.h>

enum { LONGEST_SIDE = 1000000, USUAL_QUALITY = 95 };

static const char *const samples[] = {"uint8", "uint16", "float32", "float64", NULL};
static const char *const formats[] = {"png", "jpeg", NULL};

static int push_failure(lua_State *L) {
  lua_pushnil(L);
  lua_pushstring(L, failure_text());
  return 2;
}

static size_t check_field(lua_State *L, const char *name, lua_Integer most) {
  lua_getfield(L, 1, name);
  lua_Integer value = lua_tointeger(L, -1);
  luaL_argcheck(L, value >= 1 && value <= most, 1, name);
  return (size_t)value;
}

/* The picture at index 1. Its fields stay on the stack. */
static Image check_image(lua_State *L) {
  Image image;
  image.height = check_field(L, "height", LONGEST_SIDE);
  image.width = check_field(L, "width", LONGEST_SIDE);
  image.channels = (int)check_field(L, "channels", 4);
  lua_getfield(L, 1, "dtype");
  image.sample = (Sample)luaL_checkoption(L, -1, NULL, samples);
  lua_getfield(L, 1, "pixels");
  size_t size;
  image.pixels = (unsigned char *)luaL_checklstring(L, -1, &size);
  luaL_argcheck(L, size == image.height * image_row_size(&image), 1, "pixels");
  return image;
}

static void start_pixels(lua_State *L, luaL_Buffer *buffer, Image *image) {
  image->pixels =
      (unsigned char *)luaL_buffinitsize(L, buffer, image->height * image_row_size(image));
}

static void set_integer(lua_State *L, const char *name, size_t value) {
  lua_pushinteger(L, (lua_Integer)value);
  lua_setfield(L, -2, name);
}

static int push_image(lua_State *L, luaL_Buffer *buffer, const Image *image) {
  luaL_pushresultsize(buffer, image->height * image_row_size(image));
  lua_createtable(L, 0, 5);
  lua_insert(L, -2);
  lua_setfield(L, -2, "pixels");
  set_integer(L, "height", image->height);
  set_integer(L, "width", image->width);
  set_integer(L, "channels", (size_t)image->channels);
  lua_pushstring(L, samples[image->sample]);
  lua_setfield(L, -2, "dtype");
  return 1;
}

/* codecs.decode(bytes, "png" | "jpeg") -> picture
   The header is read twice, so that no decoder is alive while Lua allocates. */
static int decode(lua_State *L) {
  size_t size;
  const unsigned char *file = (const unsigned char *)luaL_checklstring(L, 1, &size);
  Status (*decoder)(const unsigned char *, size_t, Image *) =
      luaL_checkoption(L, 2, NULL, formats) == 0 ? decode_png : decode_jpeg;
  Image image = {0};
  if (decoder(file, size, &image) != OK) return push_failure(L);
  luaL_Buffer buffer;
  start_pixels(L, &buffer, &image);
  return decoder(file, size, &image) == OK ? push_image(L, &buffer, &image) : push_failure(L);
}

/* codecs.convert(picture, channels, dtype) -> picture */
static int convert(lua_State *L) {
  lua_Integer channels = luaL_checkinteger(L, 2);
  luaL_argcheck(L, channels >= 1 && channels <= 4, 2, "1 to 4");
  Sample sample = (Sample)luaL_checkoption(L, 3, NULL, samples);
  Image from = check_image(L);
  if (channels == from.channels && sample == from.sample) {
    lua_settop(L, 1);
    return 1;
  }
  Image to = {from.height, from.width, (int)channels, sample, NULL};
  luaL_Buffer buffer;
  start_pixels(L, &buffer, &to);
  return image_convert(&to, &from) == OK ? push_image(L, &buffer, &to) : push_failure(L);
}

static int push_bytes(lua_State *L) {
  const Bytes *bytes = lua_touserdata(L, 1);
  lua_pushlstring(L, (const char *)bytes->data, bytes->size);
  return 1;
}

/* codecs.encode(picture, "png" | "jpeg" [, quality]) -> bytes */
static int encode(lua_State *L) {
  int jpeg = luaL_checkoption(L, 2, NULL, formats);
  int quality = (int)luaL_optinteger(L, 3, USUAL_QUALITY);
  Image image = check_image(L);
  luaL_argcheck(L, image.sample <= (jpeg ? SAMPLE_UINT8 : SAMPLE_UINT16), 1, "dtype");
  Bytes file = {0};
  if ((jpeg ? encode_jpeg(&image, quality, &file) : encode_png(&image, &file)) != OK) {
    mem_free(file.data);
    return push_failure(L);
  }
  lua_pushcfunction(L, push_bytes);
  lua_pushlightuserdata(L, &file);
  int result = lua_pcall(L, 1, 1, 0);
  mem_free(file.data);
  return result == LUA_OK ? 1 : lua_error(L);
}

__attribute__((visibility("default"))) int luaopen_cudalua_codecs(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"decode", decode}, {"convert", convert}, {"encode", encode}, {NULL, NULL}};
  luaL_newlib(L, functions);
  return 1;
}
