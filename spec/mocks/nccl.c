/* The part of NCCL that cudalua calls, for the emulator's memory. It works at once. A message is a
   file in CUDALUA_TEST_NCCL, so a send never waits, and a receive waits for ever if it must.
   An id has an address after 8 bytes, as NCCL's has, and the job's name after 40. In the job
   "alone" no other rank runs: the others gather what this one does, and else send zeros. */
#include "runtime/vendor/nccl_abi.h"

#include <netinet/in.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_RANKS = 8, MOST_CALLS = 256, PATH_SIZE = 512, ADDRESS_AT = 8, NAME_AT = 40 };

struct ncclComm {
  ncclUniqueId id;
  int rank, size, sent[MOST_RANKS][2], received[MOST_RANKS][2]; /* collectives count apart */
};

typedef enum Kind { REDUCE, SCATTER, GATHER, BROADCAST, SEND, RECEIVE } Kind;

typedef struct Call {
  Kind kind;
  const char *from;
  char *to;
  size_t count;
  ncclDataType_t type;
  int detail;
  ncclComm_t comm;
} Call;

static _Thread_local Call calls[MOST_CALLS];
static _Thread_local int call_count, depth;

static size_t bytes_of(const Call *call) {
  return call->count * (size_t[]){1, 1, 4, 4, 8, 8, 2, 4, 8, 2}[call->type];
}

static void name(char *path, ncclComm_t comm, int from, int to, int is_collective, int number) {
  snprintf(path, PATH_SIZE, "%s/%s-%d-%d-%d-%d", getenv("CUDALUA_TEST_NCCL"),
           comm->id.internal + NAME_AT, from, to, is_collective, number);
}

static int is_absent(ncclComm_t comm, int rank) {
  return rank != comm->rank && strcmp(comm->id.internal + NAME_AT, "alone") == 0;
}

static void post(ncclComm_t comm, int to, int is_collective, const void *bytes, size_t size) {
  char path[PATH_SIZE], part[PATH_SIZE + 8];
  if (is_absent(comm, to)) return;
  name(path, comm, comm->rank, to, is_collective, comm->sent[to][is_collective]++);
  snprintf(part, sizeof part, "%s.part", path);
  FILE *file = fopen(part, "wb");
  if (!file || fwrite(bytes, 1, size, file) != size || fclose(file) || rename(part, path)) abort();
}

static int fetch(ncclComm_t comm, int from, int is_collective, void *bytes, size_t size) {
  char path[PATH_SIZE];
  FILE *file;
  if (is_absent(comm, from)) return memset(bytes, 0, size), 1;
  name(path, comm, from, comm->rank, is_collective, comm->received[from][is_collective]++);
  while (!(file = fopen(path, "rb"))) usleep(200);
  int is_whole = fread(bytes, 1, size, file) == size && fgetc(file) == EOF;
  fclose(file);
  remove(path);
  return is_whole;
}

#define COMBINE(T)                                                                                 \
  for (size_t i = 0; i < call->count; i++) {                                                       \
    T x = ((T *)call->to)[i], y = ((const T *)part)[i];                                            \
    x = op == ncclProd  ? x * y                                                                    \
        : op == ncclMax ? (y > x ? y : x)                                                          \
        : op == ncclMin ? (y < x ? y : x)                                                          \
                        : x + y;                                                                   \
    ((T *)call->to)[i] = op == ncclAvg && is_last ? x / (T)call->comm->size : x;                   \
  }                                                                                                \
  return 1

static int combine(const Call *call, const char *part, int is_last) {
  int op = call->detail, wraps = op != ncclMax && op != ncclMin;
  switch (call->type - (wraps && call->type < ncclFloat16 ? call->type % 2 - 1 : 0)) {
  case ncclInt8: COMBINE(int8_t);
  case ncclUint8: COMBINE(uint8_t);
  case ncclInt32: COMBINE(int32_t);
  case ncclUint32: COMBINE(uint32_t);
  case ncclInt64: COMBINE(int64_t);
  case ncclUint64: COMBINE(uint64_t);
  case ncclFloat32: COMBINE(float);
  case ncclFloat64: COMBINE(double);
  default: return 0;
  }
}

static void begin(const Call *call) {
  ncclComm_t comm = call->comm;
  size_t size = bytes_of(call);
  if (call->kind == SEND) post(comm, call->detail, 0, call->from, size);
  if (call->kind > BROADCAST || (call->kind == BROADCAST && call->detail != comm->rank)) return;
  for (int to = 0; to < comm->size; to++)
    post(comm, to, 1, call->from + (call->kind == SCATTER ? (size_t)to * size : 0), size);
}

static int finish(const Call *call) {
  ncclComm_t comm = call->comm;
  size_t size = bytes_of(call);
  if (call->kind >= BROADCAST)
    return call->kind == SEND || fetch(comm, call->detail, call->kind == BROADCAST, call->to, size);
  char *part = malloc(size);
  int is_fine = fetch(comm, 0, 1, call->to, size);
  for (int from = 1; is_fine && from < comm->size; from++)
    if (call->kind != GATHER)
      is_fine = fetch(comm, from, 1, part, size) && combine(call, part, from == comm->size - 1);
    else if (is_absent(comm, from))
      memcpy(call->to + (size_t)from * size, call->to, size);
    else
      is_fine = fetch(comm, from, 1, call->to + (size_t)from * size, size);
  free(part);
  return is_fine;
}

ncclResult_t ncclGroupStart(void) { return depth++, ncclSuccess; }

ncclResult_t ncclGroupEnd(void) {
  int is_fine = 1;
  if (--depth) return ncclSuccess;
  for (int i = 0; i < call_count; i++) begin(&calls[i]);
  for (int i = 0; i < call_count; i++) is_fine &= finish(&calls[i]);
  call_count = 0;
  return is_fine ? ncclSuccess : ncclInvalidArgument;
}

static ncclResult_t add(Call call, cudaStream_t stream) {
  if (call_count == MOST_CALLS || !stream) return ncclInvalidArgument;
  calls[call_count++] = call;
  return ncclGroupStart(), ncclGroupEnd();
}

ncclResult_t ncclAllReduce(const void *from, void *to, size_t count, ncclDataType_t type,
                           ncclRedOp_t op, ncclComm_t comm, cudaStream_t stream) {
  return add((Call){REDUCE, from, to, count, type, (int)op, comm}, stream);
}

ncclResult_t ncclReduceScatter(const void *from, void *to, size_t count, ncclDataType_t type,
                               ncclRedOp_t op, ncclComm_t comm, cudaStream_t stream) {
  return add((Call){SCATTER, from, to, count, type, (int)op, comm}, stream);
}

ncclResult_t ncclAllGather(const void *from, void *to, size_t count, ncclDataType_t type,
                           ncclComm_t comm, cudaStream_t stream) {
  return add((Call){GATHER, from, to, count, type, 0, comm}, stream);
}

ncclResult_t ncclBroadcast(const void *from, void *to, size_t count, ncclDataType_t type, int root,
                           ncclComm_t comm, cudaStream_t stream) {
  return add((Call){BROADCAST, from, to, count, type, root, comm}, stream);
}

ncclResult_t ncclSend(const void *from, size_t count, ncclDataType_t type, int peer,
                      ncclComm_t comm, cudaStream_t stream) {
  return add((Call){SEND, from, NULL, count, type, peer, comm}, stream);
}

ncclResult_t ncclRecv(void *to, size_t count, ncclDataType_t type, int peer, ncclComm_t comm,
                      cudaStream_t stream) {
  return add((Call){RECEIVE, NULL, to, count, type, peer, comm}, stream);
}

ncclResult_t ncclGetUniqueId(ncclUniqueId *id) {
  const char *address = getenv("NCCL_COMM_ID");
  struct sockaddr_in root = {AF_INET, htons(1), {htonl(INADDR_LOOPBACK)}, {0}};
  *id = (ncclUniqueId){0};
  memcpy(id->internal + ADDRESS_AT, &root, sizeof root);
  snprintf(id->internal + NAME_AT, sizeof id->internal - NAME_AT, "%s %d",
           address ? address : "process", address ? 0 : getpid());
  return ncclSuccess;
}

ncclResult_t ncclCommInitRank(ncclComm_t *out, int size, ncclUniqueId id, int rank) {
  struct ncclComm comm = {.id = id, .rank = rank, .size = size};
  char all[MOST_RANKS];
  if (size > MOST_RANKS) return ncclInvalidArgument;
  ncclResult_t result = ncclAllGather("", all, 1, ncclUint8, &comm, (cudaStream_t)all);
  *(*out = malloc(sizeof comm)) = comm;
  return result;
}

ncclResult_t ncclCommDestroy(ncclComm_t comm) { return free(comm), ncclSuccess; }
ncclResult_t ncclCommAbort(ncclComm_t comm) { return ncclCommDestroy(comm); }

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t *result) {
  *result = ncclSuccess;
  return comm ? ncclSuccess : ncclInvalidArgument;
}

const char *ncclGetErrorString(ncclResult_t result) { return result ? "invalid argument" : "none"; }
const char *ncclGetLastError(ncclComm_t comm) { return comm ? "" : "the sizes differ"; }
