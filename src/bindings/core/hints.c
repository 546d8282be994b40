#include "bindings/core/hints.h"

#include "base/text.h"

#include <string.h>

/* Our name, then what NumPy, CuPy and PyTorch call it. A row serves any owner that has our name. */
static const char *const synonyms[][2] = {
    {"abs", "absolute fabs"},
    {"acos", "arccos"},
    {"acosh", "arccosh"},
    {"address", "data data_ptr ptr"},
    {"angle", "arg phase"},
    {"array", "as_tensor asarray from_numpy tensor"},
    {"asin", "arcsin"},
    {"asinh", "arcsinh"},
    {"assign", "copy_ copyto fill fill_ masked_fill_ set zero_"},
    {"astype", "bool cast double float half int long type"},
    {"atan", "arctan"},
    {"atan2", "arctan2"},
    {"atanh", "arctanh"},
    {"available", "is_available"},
    {"broadcast", "Bcast bcast"},
    {"broadcast_to", "expand"},
    {"clamp", "clip"},
    {"compile", "RawModule"},
    {"concat", "cat concatenate hstack vstack"},
    {"conj", "conjugate"},
    {"copy", "ascontiguousarray clone contiguous"},
    {"cumprod", "cumulative_prod"},
    {"cumsum", "cumulative_sum"},
    {"device", "current_device"},
    {"devices", "device_count"},
    {"div", "divide true_divide"},
    {"done", "query"},
    {"elapsed", "elapsed_time"},
    {"eq", "equal"},
    {"expand_dims", "unsqueeze"},
    {"eye", "identity"},
    {"filter", "compress masked_select"},
    {"flip", "fliplr flipud reverse"},
    {"frombytes", "frombuffer"},
    {"ge", "greater_equal"},
    {"global", "get_global"},
    {"gt", "greater"},
    {"histogram", "hist histc"},
    {"imag", "im"},
    {"info", "show_config"},
    {"kernel", "RawKernel get_function"},
    {"le", "less_equal"},
    {"load", "imread open read"},
    {"lt", "less"},
    {"map", "ElementwiseKernel vectorize"},
    {"mapreduce", "ReductionKernel reduce"},
    {"matmul", "bmm mm mv"},
    {"max", "amax"},
    {"mean", "average avg"},
    {"min", "amin"},
    {"moveaxis", "movedim"},
    {"mul", "multiply"},
    {"ndim", "dim dims ndimension rank"},
    {"ne", "not_equal"},
    {"normal", "randn standard_normal"},
    {"permutation", "randperm shuffle"},
    {"pow", "power"},
    {"put", "index_put scatter"},
    {"real", "re"},
    {"receive", "Recv irecv recv"},
    {"repeat_", "repeat repeat_interleave"},
    {"reshape", "flatten ravel"},
    {"round", "around rint"},
    {"run", "use"},
    {"save", "imsave imwrite write"},
    {"seed", "manual_seed"},
    {"show", "imshow"},
    {"size", "nelement numel"},
    {"slice", "narrow"},
    {"sub", "subtract"},
    {"synchronize", "sync"},
    {"take", "index_select"},
    {"take_along_axis", "gather take_along_dim"},
    {"tobytes", "tostring"},
    {"total_memory", "memory"},
    {"totable", "cpu get item numpy tolist"},
    {"transpose", "H T mT permute permute_dims swapaxes t"},
    {"trim", "empty_cache"},
    {"uniform", "rand random"},
    {"unique", "unique_all unique_counts unique_inverse unique_values"},
    {"unstack", "unbind"},
    {"wait", "wait_event wait_stream"}};

/* An owner, what to write where another name is not enough, and the names that people try. */
static const char *const rewrites[][3] = {
    {"array", "#a for the first axis, or a.size", "len length"},
    {"array", "a % b", "mod remainder"},
    {"array", "-a", "neg negative"},
    {"array", "a:quantile(q), with q from 0 to 1", "percentile"},
    {"array", "the option skipnan, as in a:sum { skipnan = true }",
     "nanmax nanmean nanmedian nanmin nanprod nanquantile nanstd nansum nanvar"},
    {"array", "a.nbytes // a.size", "element_size itemsize"},
    {"array", "a:astype(dtype), or a:copy { device = id }", "to"},
    {"array", "a:reshape(shape), or a:reinterpret(dtype)", "view"},
    {"array", "cuda.map(fn, a)", "apply map"},
    {"array", "cuda.concat { a, b }", "append cat concat"},
    {"array", "cuda.npy.save(path, a)", "save tofile"},
    {"array", "cuda.plot(a), or cuda.show(a)", "plot show"},
    {"cuda", "cuda.npz.save(path, { x = a })", "savez savez_compressed"},
    {"cuda", "cuda.range(first, last), which includes last", "arange"},
    {"cuda", "a:totable()", "asnumpy"},
    {"cuda", "a:transpose()", "transpose"},
    {"cuda", "a:reshape(shape)", "reshape"},
    {"cuda", "a:copy()", "copy"},
    {"cuda", "cuda.npy.save(path, a)", "save"},
    {"cuda", "cuda.random.uniform(shape)", "rand"},
    {"cuda", "cuda.random.normal(shape)", "randn"},
    {"cuda", "cuda.random.integers(low, high, shape), which includes high", "randint"},
    {"cuda.random", "cuda.random.integers(low, high, shape), which includes high", "randint"},
    {"cuda", "cuda.random.seed(n)", "manual_seed seed"},
    {"communicator", "w:allgather(a), which gives every rank the result", "gather"},
    {"communicator", "w:allreduce(a), which gives every rank the result", "reduce"},
    {"communicator", "w.size", "nranks world_size"},
    {"communicator", "cuda.device(), which cuda.world has chosen", "device local_rank"},
    {"kernel", "k(...), or k:with { grid = g, block = b }(...)", "call launch run"}};

/* Functions of those libraries that we lack. Each is a slip away from one that does another job. */
static const char lookalikes[] =
    "cummax cummin erfc expm fmax fmin ger isneginf logit logspace msort sinc";

static bool is_listed(const char *name, const char *list) {
  for (size_t length = 0; *list; list += length + (list[length] == ' ')) {
    length = strcspn(list, " ");
    if (strlen(name) == length && strncmp(list, name, length) == 0) return true;
  }
  return false;
}

static bool has_key(lua_State *L, int count, const char *key) {
  bool found = false;
  for (int table = lua_gettop(L); count-- > 0 && !found; table--) {
    lua_pushstring(L, key);
    found = lua_rawget(L, table) != LUA_TNIL;
    lua_pop(L, 1);
  }
  return found;
}

static const char *meant_key(lua_State *L, const char *name, int count) {
  for (size_t i = 0; i < COUNT_OF(synonyms); i++)
    if (is_listed(name, synonyms[i][1]) && has_key(L, count, synonyms[i][0])) return synonyms[i][0];
  if (is_listed(name, lookalikes)) return NULL;
  const char *nearest = NULL;
  for (int table = lua_gettop(L); count-- > 0; table--)
    for (lua_pushnil(L); lua_next(L, table); lua_pop(L, 1))
      if (lua_type(L, -2) == LUA_TSTRING) nearest = nearer_word(name, nearest, lua_tostring(L, -2));
  return nearest;
}

void append_hint(lua_State *L, const char *owner, const char *name, int count) {
  for (size_t i = 0; i < COUNT_OF(rewrites); i++) {
    if (strcmp(owner, rewrites[i][0]) != 0 || !is_listed(name, rewrites[i][2])) continue;
    failure_append("; write %s", rewrites[i][1]);
    return;
  }
  const char *key = meant_key(L, name, count);
  if (!key) return;
  failure_append("; did you mean \"%s\"?", key);
  size_t length = strlen(key); /* PyTorch's add_ changes the array, and our add does not */
  if (strncmp(name, key, length) == 0 && strcmp(name + length, "_") == 0)
    failure_append(" It works in place only with the option out");
}
