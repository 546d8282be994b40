// examples/lua_path_tracer.lua in CUDA C++. With LOOP defined, its recursion is a loop instead.
struct Vec {
  float x, y, z;
};

__device__ Vec operator+(Vec a, Vec b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
__device__ Vec operator-(Vec a, Vec b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
__device__ Vec operator-(Vec a) { return {-a.x, -a.y, -a.z}; }
__device__ Vec operator*(Vec a, Vec b) { return {a.x * b.x, a.y * b.y, a.z * b.z}; }
__device__ Vec operator*(float a, Vec b) { return {a * b.x, a * b.y, a * b.z}; }
__device__ Vec operator/(Vec a, float b) { return 1 / b * a; }
__device__ float dot(Vec a, Vec b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
__device__ Vec unit(Vec a) { return a / sqrtf(dot(a, a)); }
__device__ Vec reflect(Vec a, Vec normal) { return a - 2 * dot(a, normal) * normal; }

enum { MATTE, METAL, GLASS, LAMP };

struct alignas(16) Ball {
  Vec centre;
  float radius;
  Vec colour;
  int kind;
  float fuzz, refraction;
};

struct Scene {
  const Ball *balls;
  int count;
};

__device__ float draw(unsigned &state) {
  state = state * 747796405u + 2891336453u;
  return ((state ^ state >> 15) >> 8) * 0x1p-24f;
}

__device__ Vec random_direction(unsigned &state) {
  const float z = 2 * draw(state) - 1, angle = 6.2831855f * draw(state);
  const float radius = sqrtf(1 - z * z);
  return {radius * cosf(angle), radius * sinf(angle), z};
}

__device__ const Ball *closest_hit(Scene scene, Vec origin, Vec direction, float &nearest) {
  int closest = -1;
  nearest = __int_as_float(0x7f800000);
  for (int i = 0; i < scene.count; i++) {
    const float4 ball = *(const float4 *)&scene.balls[i]; // its centre and radius in one load
    const Vec offset = Vec{ball.x, ball.y, ball.z} - origin;
    const float along = dot(offset, direction);
    const float square = along * along - dot(offset, offset) + ball.w * ball.w;
    if (square > 0) {
      const float half = sqrtf(square);
      const float distance = along - half > 0.01f ? along - half : along + half;
      if (distance > 0.01f && distance < nearest) closest = i, nearest = distance;
    }
  }
  return closest < 0 ? nullptr : scene.balls + closest;
}

__device__ Vec refract(Vec direction, Vec normal, float refraction, unsigned &state) {
  float ratio = 1 / refraction;
  if (dot(direction, normal) > 0) normal = -normal, ratio = refraction;
  const float cosine = -dot(direction, normal);
  const float square = 1 - ratio * ratio * (1 - cosine * cosine);
  const float grazing = (1 - cosine) * (1 - cosine);
  if (square < 0 || draw(state) < 0.04f + 0.96f * grazing * grazing * (1 - cosine))
    return reflect(direction, normal);
  return ratio * direction + (ratio * cosine - sqrtf(square)) * normal;
}

__device__ Vec sky(Vec direction) {
  const float height = 0.5f * (direction.y + 1);
  return (1 - height) * Vec{0.7f, 0.7f, 0.7f} + height * Vec{0.2f, 0.35f, 0.7f};
}

__device__ Vec scatter(const Ball *ball, Vec point, Vec direction, unsigned &state) {
  const Vec normal = (point - ball->centre) / ball->radius;
  if (ball->kind == GLASS) return unit(refract(direction, normal, ball->refraction, state));
  const Vec scattered = random_direction(state);
  return unit(ball->kind == METAL ? reflect(direction, normal) + ball->fuzz * scattered
                                  : normal + 0.999f * scattered);
}

#ifdef LOOP
__device__ Vec trace(Scene scene, Vec origin, Vec direction, int depth, unsigned &state) {
  Vec share = {1, 1, 1};
  for (; depth != 0; depth--) {
    float distance;
    const Ball *ball = closest_hit(scene, origin, direction, distance);
    if (!ball) return share * sky(direction);
    if (ball->kind == LAMP) return share * ball->colour;
    origin = origin + distance * direction;
    direction = scatter(ball, origin, direction, state);
    if (ball->kind != GLASS) share = share * ball->colour;
  }
  return {0, 0, 0};
}
#else
__device__ Vec trace(Scene scene, Vec origin, Vec direction, int depth, unsigned &state) {
  if (depth == 0) return {0, 0, 0};
  float distance;
  const Ball *ball = closest_hit(scene, origin, direction, distance);
  if (!ball) return sky(direction);
  if (ball->kind == LAMP) return ball->colour;
  const Vec point = origin + distance * direction;
  const Vec scattered = scatter(ball, point, direction, state);
  const Vec light = trace(scene, point, scattered, depth - 1, state);
  return ball->kind == GLASS ? light : ball->colour * light;
}
#endif

__global__ void render(Vec *image, int height, int width, int samples, const Ball *balls, int count,
                       Vec camera, int bounces) {
  const int column = blockIdx.x * blockDim.x + threadIdx.x + 1;
  const int row = blockIdx.y * blockDim.y + threadIdx.y + 1;
  if (column > width || row > height) return;
  unsigned state = (row * width + column) * 2654435761u;
  Vec sum = {0, 0, 0};
  for (int i = 0; i < samples; i++) {
    const float x = column - draw(state) - width / 2.0f;
    const float y = height / 2.0f - row + draw(state);
    const Vec direction = unit({x / height, y / height - 0.1f, -1.4f});
    sum = sum + trace({balls, count}, camera, direction, bounces, state);
  }
  image[(row - 1) * width + column - 1] = sum / samples;
}
