// What the threads of a Lua kernel do together: cuda.warp.* and cuda.block.*.
// Single definitions are copied from here into Lua kernels: follow the rules in lua_semantics.cuh.
//
// A block may have any shape, and any of its threads may have exited. Those that are left make the
// same call; the translator numbers each call from 1, so that this can be checked.

// The thread's place in its block, x first. Each 32 places are a warp.
OPS_INLINE unsigned lua_place() {
  return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}

OPS_INLINE int lua_lane() { return lua_place() % 32; }

// Waits for the warp's threads, wherever they are. Before sm_70 they cannot wait for each other.
OPS_INLINE bool lua_warp_agrees([[maybe_unused]] int call) {
  int agrees = true;
#if __CUDA_ARCH__ >= 700
  __match_all_sync(~0u, call, &agrees);
#endif
  return agrees;
}

// A lane with no thread gives nothing, so the caller keeps its own value.
template <typename T> OPS_INLINE T lua_shuffle(T x, unsigned lane) {
  const unsigned lanes = __ballot_sync(~0u, true);
  return __shfl_sync(lanes, x, lane < 32 && lanes >> lane & 1 ? lane : lua_lane());
}

struct lua_Sum {
  template <typename T> static OPS_INLINE T of(T a, T b) {
    if constexpr ((T)0.5 == 0)
      return lua_add(a, b);
    else
      return a + b;
  }
};

// NaN wins, as in the array library's min and max.
struct lua_Least {
  template <typename T> static OPS_INLINE T of(T a, T b) { return (a < b) | (a != a) ? a : b; }
};

struct lua_Greatest {
  template <typename T> static OPS_INLINE T of(T a, T b) { return (a > b) | (a != a) ? a : b; }
};

// Combines the values of the warp's threads, or with RUNNING, of those up to this one.
template <typename Op, bool RUNNING, typename T> OPS_INLINE T lua_warp_fold(T x) {
  const unsigned lanes = __ballot_sync(~0u, true);
  if (lanes == ~0u) {
#pragma unroll
    for (int gap = 16; gap; gap /= 2) {
      const T other = RUNNING ? __shfl_up_sync(~0u, x, gap) : __shfl_xor_sync(~0u, x, gap);
      if (!RUNNING || lua_lane() >= gap) x = Op::of(other, x);
    }
    return x;
  }
  T result = __shfl_sync(lanes, x, __ffs(lanes) - 1);
#pragma unroll 1
  for (unsigned left = lanes & lanes - 1; left; left &= left - 1) {
    const T other = __shfl_sync(lanes, x, __ffs(left) - 1);
    if (!RUNNING || __ffs(left) - 1 <= lua_lane()) result = Op::of(result, other);
  }
  return result;
}

// What a warp tells the others. `call` is 0 if all its threads have exited.
struct lua_Post {
  alignas(16) unsigned long long value;
  int call;
};

OPS_INLINE lua_Post *lua_posts() {
  __shared__ lua_Post posts[32];
  return posts;
}

// The first warp that took part in the last lua_block_fold.
OPS_INLINE int lua_first_warp() {
  int warp = 0;
  while (!lua_posts()[warp].call) warp++;
  return warp;
}

// Whether that warp made this call too.
OPS_INLINE bool lua_block_agrees(int call) { return lua_posts()[lua_first_warp()].call == call; }

// As lua_warp_fold, for the block. Every thread combines the warps in order, so all get the same
// bits. The first barrier also waits for those that are still reading the last call's posts.
template <typename Op, bool RUNNING, typename T> OPS_INLINE T lua_block_fold(T x, int call) {
  lua_Post *const posts = lua_posts();
  const int threads = blockDim.x * blockDim.y * blockDim.z, own = lua_place() / 32;
  const bool is_last = __ballot_sync(~0u, true) >> lua_lane() == 1;
  x = lua_warp_fold<Op, RUNNING>(x);
  const bool has_all = __syncthreads_count(true) == threads;
  if (!has_all) {
#pragma unroll 1
    for (int warp = 0; is_last && warp < 32; warp++) posts[warp].call = 0;
    __syncthreads_count(true);
  }
  if (is_last) memcpy(&posts[own].value, &x, sizeof x), posts[own].call = call;
  __syncthreads_count(true);
  auto value = [=](int warp) {
    T posted;
    memcpy(&posted, &posts[warp].value, sizeof posted);
    return posted;
  };
  const int first = has_all ? 0 : lua_first_warp(), end = RUNNING ? own : (threads + 31) / 32;
  T result = value(first);
  if (has_all) {
#pragma unroll 4
    for (int warp = 1; warp < end; warp++) result = Op::of(result, value(warp));
  } else {
#pragma unroll 1
    for (int warp = first + 1; warp < end; warp++)
      if (posts[warp].call) result = Op::of(result, value(warp));
  }
  return !RUNNING ? result : own == first ? x : Op::of(result, x);
}
