/* The part of cuBLAS that matmul uses, for float32 and bfloat16 in the emulator's memory. It works
   at once, and truncates to bfloat16. */
#include <stddef.h>
#include <string.h>

enum {
  SUCCESS = 0,
  INVALID_VALUE = 7,
  NOT_SUPPORTED = 15,
  REAL_32 = 0,
  REAL_16_BFLOAT = 14,
  COMPUTE_32 = 68
};

static char the_handle;

static int check(const void *handle, int is_valid) {
  return handle == &the_handle && is_valid ? SUCCESS : INVALID_VALUE;
}

int cublasCreate_v2(void **handle) {
  *handle = &the_handle;
  return SUCCESS;
}

int cublasDestroy_v2(void *handle) { return check(handle, 1); }

int cublasSetMathMode(void *handle, int mode) { return check(handle, mode % 16 == 0); }

int cublasSetStream_v2(void *handle, void *stream) { return check(handle, stream != NULL); }

int cublasSetWorkspace_v2(void *handle, void *memory, size_t size) {
  return check(handle, (size_t)memory % 256 == 0 && size > 0);
}

const char *cublasGetStatusName(int status) {
  return status == NOT_SUPPORTED ? "CUBLAS_STATUS_NOT_SUPPORTED" : "CUBLAS_STATUS_INVALID_VALUE";
}

/* A bfloat16 is the last two bytes of a float. */
static float element(const char *matrix, long size, int transposed, long lead, long row,
                     long column) {
  float value = 0;
  long place = transposed ? row * lead + column : column * lead + row;
  memcpy((char *)&value + 4 - size, matrix + place * size, (size_t)size);
  return value;
}

int cublasGemmStridedBatchedEx(void *handle, int a_form, int b_form, int m, int n, int k,
                               const float *alpha, const char *a, int a_type, int a_lead,
                               long long a_stride, const char *b, int b_type, int b_lead,
                               long long b_stride, const float *beta, char *c, int c_type,
                               int c_lead, long long c_stride, int batches, int compute,
                               int algorithm) {
  if (a_type != c_type || b_type != c_type || (c_type != REAL_32 && c_type != REAL_16_BFLOAT) ||
      compute != COMPUTE_32)
    return NOT_SUPPORTED;
  if (a_lead < (a_form ? k : m) || b_lead < (b_form ? n : k) || c_lead < m) return INVALID_VALUE;
  long size = c_type == REAL_32 ? 4 : 2;
  for (int batch = 0; batch < batches; batch++) {
    for (int place = 0; place < m * n; place++) {
      int row = place % m, column = place / m;
      float sum = 0;
      for (int term = 0; term < k; term++)
        sum += element(a, size, a_form, a_lead, row, term) *
               element(b, size, b_form, b_lead, term, column);
      sum *= *alpha;
      memcpy(c + (column * c_lead + row) * size, (char *)&sum + 4 - size, (size_t)size);
    }
    a += a_stride * size, b += b_stride * size, c += c_stride * size;
  }
  return check(handle, *beta == 0 && (size_t)alpha % 16 == 0 && algorithm == -1);
}
