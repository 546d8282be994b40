// The examples' algorithms in CUDA C, for bench/groups/lua_kernels.lua.
#include "philox.cuh"

__global__ void mandelbrot(int *counts, double left, double top, double step, int limit, int rows,
                           int columns) {
  int row = blockIdx.y * blockDim.y + threadIdx.y, col = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows || col >= columns) return;
  double cx = left + (col + 1) * step, cy = top - 2 * (row + 1) * step, x = 0, y = 0;
  int n = 0;
  for (; n < limit && x * x + y * y <= 4; n++) {
    double next = x * x - y * y + cx;
    y = 2 * x * y + cy;
    x = next;
  }
  counts[row * columns + col] = n;
}

__global__ void heat(float *next, const float *old, float rate, int rows, int columns) {
  int row = blockIdx.y * blockDim.y + threadIdx.y, col = blockIdx.x * blockDim.x + threadIdx.x;
  if (row < 1 || row >= rows - 1 || col < 1 || col >= columns - 1) return;
  int at = row * columns + col;
  float around = old[at - columns] + old[at + columns] + old[at - 1] + old[at + 1];
  next[at] = old[at] + rate * (around - 4 * old[at]);
}

constexpr int TILE = 16;

__global__ void matmul(float *c, const float *a, const float *b, int rows, int inner, int columns) {
  __shared__ float a_tile[TILE][TILE], b_tile[TILE][TILE];
  int y = threadIdx.y, x = threadIdx.x, row = blockIdx.y * TILE + y, col = blockIdx.x * TILE + x;
  float sum = 0;
  for (int start = 0; start < inner; start += TILE) {
    a_tile[y][x] = row < rows && start + x < inner ? a[row * inner + start + x] : 0;
    b_tile[y][x] = start + y < inner && col < columns ? b[(start + y) * columns + col] : 0;
    __syncthreads();
    for (int k = 0; k < TILE; k++) sum += a_tile[y][k] * b_tile[k][x];
    __syncthreads();
  }
  if (row < rows && col < columns) c[row * columns + col] = sum;
}

__global__ void warp_sum(float *total, const float *x, int n) {
  float sum = 0;
  int i = blockIdx.x * blockDim.x + threadIdx.x, stride = gridDim.x * blockDim.x;
  // Unrolled by hand: NVRTC unrolls the Lua kernel's loop, but not the usual grid-stride loop.
  for (; i + 3 * stride < n; i += 4 * stride)
    sum += x[i] + x[i + stride] + x[i + 2 * stride] + x[i + 3 * stride];
  for (; i < n; i += stride) sum += x[i];
  for (int gap = 16; gap > 0; gap /= 2) sum += __shfl_xor_sync(~0u, sum, gap);
  if (threadIdx.x % 32 == 0) atomicAdd(total, sum);
}

struct Body {
  float x, y, z, mass;
};

__global__ void nbody(float3 *pulls, const Body *bodies, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  Body body = bodies[i];
  float3 pull = {0, 0, 0};
  for (int j = 0; j < n; j++) {
    Body other = bodies[j];
    float dx = other.x - body.x, dy = other.y - body.y, dz = other.z - body.z;
    float inverse = 1 / sqrtf(dx * dx + dy * dy + dz * dz + 0.01f);
    float strength = other.mass * inverse * inverse * inverse;
    pull.x += dx * strength, pull.y += dy * strength, pull.z += dz * strength;
  }
  pulls[i] = pull;
}

typedef unsigned long long u64;

__device__ u64 rotate(u64 x, int by) { return x << by | x >> (64 - by); }

// xoroshiro128+
__device__ double uniform(u64 &a, u64 &b) {
  b ^= a;
  a = rotate(a, 24) ^ b ^ b << 16;
  b = rotate(b, 37);
  return __ull2double_rz(a + b) * 0x1p-64;
}

__global__ void pi(int *hits, int darts, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x, inside = 0;
  if (i >= n) return;
  uint4 seed = ops::philox({1, 0, nullptr}, i);
  u64 a = (u64)seed.y << 32 | seed.x, b = (u64)seed.w << 32 | seed.z | 1;
  for (int dart = 0; dart < darts; dart++) {
    double x = uniform(a, b), y = uniform(a, b);
    inside += x * x + y * y <= 1;
  }
  hits[i] = inside;
}
