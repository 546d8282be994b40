/* The names of the results that the emulator gives, or that tests make it give. */
#include "emulator/api/shared_state.h"

typedef struct Meaning {
  CUresult result;
  const char *name, *text;
} Meaning;

#define MEANING(name, text)                                                                        \
  { CUDA_ERROR_##name, "CUDA_ERROR_" #name, text }

static const Meaning meanings[] = {
    {CUDA_SUCCESS, "CUDA_SUCCESS", "no error"},
    MEANING(INVALID_VALUE, "an argument is out of range"),
    MEANING(OUT_OF_MEMORY, "out of memory"),
    MEANING(NOT_INITIALIZED, "the driver has not started"),
    MEANING(DEINITIALIZED, "the driver is shutting down"),
    MEANING(NO_DEVICE, "there is no device"),
    MEANING(INVALID_DEVICE, "there is no such device"),
    MEANING(INVALID_IMAGE, "the code is not valid"),
    MEANING(INVALID_CONTEXT, "the right context is not current"),
    MEANING(NO_BINARY_FOR_GPU, "the emulator runs only PTX"),
    MEANING(ECC_UNCORRECTABLE, "the memory is corrupt"),
    MEANING(PEER_ACCESS_UNSUPPORTED, "these devices cannot reach each other"),
    MEANING(INVALID_PTX, "the PTX is not valid"),
    MEANING(UNSUPPORTED_PTX_VERSION, "the PTX is too new"),
    MEANING(INVALID_HANDLE, "the handle is not valid here"),
    MEANING(ILLEGAL_STATE, "the resource is not in a state for this"),
    MEANING(NOT_FOUND, "there is no such symbol"),
    MEANING(NOT_READY, "the work has not finished"),
    MEANING(ILLEGAL_ADDRESS, "memory was touched that is not there"),
    MEANING(LAUNCH_OUT_OF_RESOURCES, "the launch needs more than a block has"),
    MEANING(LAUNCH_TIMEOUT, "a kernel ran too long"),
    MEANING(PEER_ACCESS_ALREADY_ENABLED, "peer access is on already"),
    MEANING(CONTEXT_IS_DESTROYED, "the context has been destroyed"),
    MEANING(ASSERT, "a kernel's assertion failed"),
    MEANING(MISALIGNED_ADDRESS, "an address is misaligned"),
    MEANING(LAUNCH_FAILED, "a kernel failed"),
    MEANING(COOPERATIVE_LAUNCH_TOO_LARGE, "more blocks than can run at once"),
    MEANING(NOT_SUPPORTED, "the emulator does not support this"),
    MEANING(STREAM_CAPTURE_UNSUPPORTED, "this cannot be done during a capture"),
    MEANING(STREAM_CAPTURE_INVALIDATED, "an earlier error spoiled the capture"),
    MEANING(STREAM_CAPTURE_ISOLATION, "a capture cannot depend on work outside it"),
    MEANING(STREAM_CAPTURE_IMPLICIT, "the legacy stream would depend on a capture"),
    MEANING(CAPTURED_EVENT, "the event was recorded in a capture"),
    MEANING(UNKNOWN, "an unknown error"),
};

static const Meaning *find_meaning(CUresult result) {
  for (size_t i = 0; i < COUNT_OF(meanings); i++)
    if (meanings[i].result == result) return &meanings[i];
  return NULL;
}

CUresult emu_cuGetErrorName(CUresult result, const char **name) {
  const Meaning *meaning = find_meaning(result);
  *name = meaning ? meaning->name : NULL;
  return meaning ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult emu_cuGetErrorString(CUresult result, const char **text) {
  const Meaning *meaning = find_meaning(result);
  *text = meaning ? meaning->text : NULL;
  return meaning ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}
