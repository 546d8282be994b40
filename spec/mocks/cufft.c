/* The part of cuFFT that cuda.fft uses, in the emulator's memory and straight from the definition.
   It works at once. As cuFFT may, it spoils the input of a transform to real numbers, and gives
   nonsense for a spectrum that is not symmetric. */
#include <complex.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { SUCCESS = 0, INVALID_PLAN = 1, INVALID_VALUE = 4, INVALID_SIZE = 8 };
enum { REAL_32 = 0, REAL_64 = 1, COMPLEX_32 = 4, COMPLEX_64 = 5 };
enum { MOST_PLANS = 1 << 16, WORKSPACE = 1 << 20, LONGEST = 4096 };

typedef struct Plan {
  int is_live, allocates, from, to;
  long long n[3], batch;
  void *stream, *workspace;
} Plan;

static Plan plans[MOST_PLANS];
static int created;

int cufftCreate(int *plan) {
  if (created == MOST_PLANS) return INVALID_PLAN;
  plans[created] = (Plan){.is_live = 1, .allocates = 1, .n = {1, 1, 1}};
  *plan = created++;
  printf("create %d\n", *plan);
  return SUCCESS;
}

int cufftDestroy(int plan) {
  printf("destroy %d\n", plan);
  plans[plan].is_live = 0;
  return SUCCESS;
}

int cufftSetAutoAllocation(int plan, int allocates) {
  plans[plan].allocates = allocates;
  return SUCCESS;
}

int cufftSetStream(int plan, void *stream) {
  plans[plan].stream = stream;
  return SUCCESS;
}

int cufftSetWorkArea(int plan, void *workspace) {
  plans[plan].workspace = workspace;
  return SUCCESS;
}

int cufftXtMakePlanMany(int plan, int rank, const long long *n, const long long *in_embed,
                        long long in_stride, long long in_distance, int from,
                        const long long *out_embed, long long out_stride, long long out_distance,
                        int to, long long batch, size_t *workspace, int computed) {
  (void)in_stride, (void)in_distance, (void)out_stride, (void)out_distance;
  Plan *p = &plans[plan];
  if (rank < 1 || rank > 3 || in_embed || out_embed || p->allocates || batch < 1 ||
      computed != (from | to))
    return INVALID_VALUE;
  memcpy(p->n + 3 - rank, n, (size_t)rank * sizeof *n);
  p->from = from, p->to = to, p->batch = batch;
  *workspace = WORKSPACE;
  return p->n[2] > LONGEST ? INVALID_SIZE : SUCCESS;
}

static double complex load(const void *memory, int type, long long at) {
  return type == REAL_32      ? ((const float *)memory)[at]
         : type == REAL_64    ? ((const double *)memory)[at]
         : type == COMPLEX_32 ? ((const float complex *)memory)[at]
                              : ((const double complex *)memory)[at];
}

static void store(void *memory, int type, long long at, double complex value) {
  if (type == REAL_32) ((float *)memory)[at] = (float)(creal(value) + cimag(value));
  if (type == REAL_64) ((double *)memory)[at] = creal(value) + cimag(value);
  if (type == COMPLEX_32) ((float complex *)memory)[at] = (float complex)value;
  if (type == COMPLEX_64) ((double complex *)memory)[at] = value;
}

/* The element of the whole input, of which half may be left out. */
static double complex element(const Plan *p, const void *in, long long batch, long long i,
                              long long j, long long k) {
  const long long *n = p->n, width = p->to < COMPLEX_32 ? n[2] / 2 + 1 : n[2];
  if (k >= width)
    return conj(element(p, in, batch, (n[0] - i) % n[0], (n[1] - j) % n[1], n[2] - k));
  return load(in, p->from, ((batch * n[0] + i) * n[1] + j) * width + k);
}

int cufftXtExec(int plan, void *in, void *out, int direction) {
  Plan *p = &plans[plan];
  if (!p->is_live || !p->stream || !p->workspace) return INVALID_PLAN;
  const long long *n = p->n, width = p->from < COMPLEX_32 ? n[2] / 2 + 1 : n[2];
  for (long long at = 0; at < p->batch * n[0] * n[1] * width; at++) {
    long long z = at % width, y = at / width % n[1], x = at / width / n[1] % n[0];
    double complex sum = 0;
    for (long long term = 0; term < n[0] * n[1] * n[2]; term++) {
      long long k = term % n[2], j = term / n[2] % n[1], i = term / n[2] / n[1];
      double turns = (double)(i * x) / (double)n[0] + (double)(j * y) / (double)n[1] +
                     (double)(k * z) / (double)n[2];
      sum += element(p, in, at / width / n[1] / n[0], i, j, k) *
             cexp(2 * M_PI * I * direction * turns);
    }
    store(out, p->to, at, sum);
  }
  if (p->to < COMPLEX_32) store(in, p->from, 0, NAN);
  p->workspace = NULL;
  return SUCCESS;
}
