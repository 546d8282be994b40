/* Loading code into a context, and unloading it. */
#include "compiler/nvrtc/jitlink.h"
#include "runtime/module/module_internal.h"

#include <stdio.h>
#include <string.h>

enum { LOG_SIZE = 4096 };

/* Images whose unloading is put off while a graph is being recorded. Unloading waits for the whole
   context, which would break the recording. */
typedef struct Retired {
  Attachment attachment;
  Image *images;
} Retired;

/* This may run while another failure is being cleaned up, so it preserves the failure message. */
static void unload(Image *image) {
  char message[LOG_SIZE];
  size_t length = strnlen(failure_text(), sizeof message);
  memcpy(message, failure_text(), length);
  bool failed = context_drain(image->context) != OK;
  attachments_close(&image->attachments);
  failed |= DRIVER_CALL(image->context, cuModuleUnload, image->handle) != OK;
  if (failed) failure_set("%.*s", (int)length, message);
  mem_free(image);
}

static void unload_retired(Attachment *attachment) {
  Retired *retired = (Retired *)attachment;
  while (retired->images) {
    Image *image = retired->images;
    retired->images = image->next;
    unload(image);
  }
}

static Retired *retired_of(Context *context) {
  return attachment_get(&context->attachments, unload_retired, sizeof(Retired));
}

void image_release(Image *image) {
  if (--image->references) return;
  Retired *retired = context_is_recording(image->context) ? retired_of(image->context) : NULL;
  if (!retired) {
    unload(image);
    return;
  }
  image->next = retired->images;
  retired->images = image;
}

static Status try_load(Context *context, const void *code, CUmodule *handle, CUresult *result) {
  char log[LOG_SIZE] = "";
  CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  void *values[] = {log, (void *)(uintptr_t)(sizeof log - 1)};
  *result =
      DRIVER_ENTER(context, cuModuleLoadDataEx, handle, code, COUNT_OF(options), options, values);
  Status status = context_leave(context, "cuModuleLoadDataEx", *result);
  if (status != OK && *log) failure_append("\n%s", log);
  return status;
}

/* Appends the versions of the driver and the compiler to an error that their mismatch may cause. */
static Status with_versions(Status status, CUresult result, const Context *context, int nvrtc) {
  int driver = 0;
  bool may_mismatch = result == CUDA_ERROR_UNSUPPORTED_PTX_VERSION ||
                      result == CUDA_ERROR_NO_BINARY_FOR_GPU ||
                      result == CUDA_ERROR_INVALID_IMAGE || result == CUDA_ERROR_INVALID_SOURCE ||
                      (result == CUDA_ERROR_INVALID_PTX && !context->driver->emulated);
  if (status == OK || !may_mismatch || context->driver->cuDriverGetVersion(&driver) != CUDA_SUCCESS)
    return status;
  failure_append("\nthe device is sm_%d%d, and its driver is for CUDA %d.%d",
                 context->device->major, context->device->minor, driver / 1000, driver % 1000 / 10);
  if (nvrtc) failure_append("; the code is from CUDA %d.%d", nvrtc / 1000, nvrtc % 1000 / 10);
  if (nvrtc > driver)
    failure_append("; update the driver, or set CUDALUA_NVRTC to an NVRTC that is no newer");
  return status;
}

/* The CUDA version (13000 for 13.0) that NVIDIA's compilers note in a comment of their PTX, or
   0. */
static int release_of(const char *ptx) {
  const char *found = strstr(ptx, "Cuda compilation tools, release ");
  int major, minor;
  if (!found || sscanf(found, "Cuda compilation tools, release %2d.%2d", &major, &minor) != 2)
    return 0;
  return major > 0 && minor >= 0 ? major * 1000 + minor * 10 : 0;
}

Status code_assemble(const Device *device, const char *ptx, Text *cubin) {
  return assemble_ptx(ptx, release_of(ptx) / 1000, 10 * device->major + device->minor, cubin);
}

Status unit_assemble(Unit *unit, const Device *device) {
  if (unit->cubin) return OK;
  Text cubin = {0};
  Status status = code_assemble(device, unit->ptx, &cubin);
  unit->cubin_size = cubin.length;
  if (status == OK && !(unit->cubin = arena_strndup(&unit->arena, cubin.data, cubin.length)))
    status = ERR_HOST_MEMORY;
  text_free(&cubin);
  return status == OK ? OK : fail(status, "there is only PTX, and %s", failure_text());
}

Status code_load_cubin(Context *context, const void *cubin, CUmodule *out) {
  return try_load(context, cubin, out, &(CUresult){CUDA_SUCCESS});
}

/* A driver reads no PTX that is newer than itself, but the toolkit's assembler does. */
Status code_load_ptx(Context *context, const char *ptx, CUmodule *out) {
  CUresult result = CUDA_SUCCESS;
  Text cubin = {0};
  Status status = try_load(context, ptx, out, &result);
  if (status == OK) return OK;
  if (result == CUDA_ERROR_UNSUPPORTED_PTX_VERSION) {
    status = code_assemble(context->device, ptx, &cubin);
    if (status == OK)
      status = try_load(context, cubin.data, out, &result);
    else
      failure_set("the driver refuses the PTX (CUDA_ERROR_UNSUPPORTED_PTX_VERSION), and %s",
                  failure_text());
  }
  text_free(&cubin);
  return with_versions(status, result, context, release_of(ptx));
}

static Status load_code(Context *context, const Unit *unit, CUmodule *out) {
  bool emulated = context->driver->emulated;
  if (unit->ptx && (emulated || !unit->binary)) return code_load_ptx(context, unit->ptx, out);
  if (emulated)
    return fail(ERR_USAGE,
                "the emulator runs PTX, and this code has none; load a .cu or a .ptx file");
  CUresult result = CUDA_SUCCESS;
  Status status = try_load(context, unit->binary, out, &result);
  if (result == CUDA_ERROR_NO_BINARY_FOR_GPU && unit->ptx)
    return code_load_ptx(context, unit->ptx, out);
  return with_versions(status, result, context, unit->nvrtc_version);
}

Status image_load(Context *context, const Unit *unit, Image **out) {
  TRY(context_usable(context));
  Retired *retired = retired_of(context);
  Image *image = retired ? mem_alloc(sizeof *image) : NULL;
  if (!image) return ERR_HOST_MEMORY;
  if (!context_is_recording(context)) unload_retired(&retired->attachment);
  *image = (Image){.references = 1, .context = context, .unit = unit};
  Status status = load_code(context, unit, &image->handle);
  if (status == OK)
    *out = image;
  else
    mem_free(image);
  return status;
}
