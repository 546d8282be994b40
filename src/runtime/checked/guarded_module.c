#include "runtime/checked/guarded_module.h"

#include "runtime/stream/capture.h"
#include "runtime/stream/upload.h"

#include <string.h>

static void close_code(Attachment *attachment) {
  GuardedCode *code = (GuardedCode *)attachment;
  job_finish(&code->assembly);
  text_free(&code->cubin);
  if (code->handle) (void)DRIVER_CALL(code->context, cuModuleUnload, code->handle);
  guard_free(&code->guarded);
  ptx_free(code->module);
  *code = (GuardedCode){.attachment = code->attachment};
}

/* The range is empty for a variable that the assembler has dropped. */
static Status find_variable(Context *context, CUmodule module, const char *name,
                            AddressRange *range) {
  CUdeviceptr address = 0;
  size_t size = 0;
  CUresult result = DRIVER_ENTER(context, cuModuleGetGlobal, &address, &size, module, name);
  *range = result == CUDA_SUCCESS ? (AddressRange){address, address + size} : (AddressRange){0};
  return context_leave(context, "cuModuleGetGlobal",
                       result == CUDA_ERROR_NOT_FOUND ? CUDA_SUCCESS : result);
}

/* The memory is zeroed, and is freed with the parsed module. */
static void *allocate(GuardedCode *code, size_t count, size_t size) {
  return arena_alloc(&code->module->arena, count * size);
}

/* Asks the driver about the unguarded code, and rewrites the PTX. `variables` gets the address
   ranges of the variables that are borrowed. */
static Status rewrite(GuardedCode *code, CUmodule plain, AddressRange *variables) {
  const PtxModule *module = code->module;
  bool *borrowed = allocate(code, module->variable_count, sizeof *borrowed);
  uint32_t *registers = allocate(code, module->function_count, sizeof *registers);
  if (!borrowed || !registers) return ERR_HOST_MEMORY;
  for (uint32_t i = 0; i < module->variable_count; i++) {
    if (!guard_can_borrow(module->variables[i])) continue;
    TRY(find_variable(code->context, plain, module->variables[i]->name, &variables[i]));
    borrowed[i] = variables[i].high != 0;
  }
  for (uint32_t i = 0; i < module->function_count; i++) {
    if (!module->functions[i]->is_entry || !module->functions[i]->defined) continue;
    CUfunction kernel = NULL;
    int count = 0;
    TRY(DRIVER_CALL(code->context, cuModuleGetFunction, &kernel, plain,
                    module->functions[i]->name));
    TRY(DRIVER_CALL(code->context, cuFuncGetAttribute, &count, CU_FUNC_ATTRIBUTE_NUM_REGS, kernel));
    registers[i] = (uint32_t)count;
  }
  return guard_module(module, &(GuardOptions){borrowed, registers}, &code->guarded);
}

static Status make_table(GuardedCode *code, const AddressRange *variables) {
  const PtxModule *module = code->module;
  code->table = allocate(code, 1, guard_table_size(&code->guarded));
  code->sent = allocate(code, 1, guard_table_size(&code->guarded));
  if (!code->table || !code->sent) return ERR_HOST_MEMORY;
  AddressRange *range = code->table->ranges + code->guarded.first_variable;
  for (uint32_t i = 0; i < module->variable_count; i++) {
    if (!guard_has_range(module->variables[i])) continue;
    *range = variables[i];
    if (!range->high)
      TRY(find_variable(code->context, code->handle, module->variables[i]->name, range));
    range++;
  }
  TRY(DRIVER_CALL(code->context, cuModuleGetGlobal, &code->table_address, NULL, code->handle,
                  GUARD_TABLE));
  return DRIVER_CALL(code->context, cuModuleGetGlobal, &code->frames_address, NULL, code->handle,
                     GUARD_FRAMES);
}

static Status write_guards(GuardedCode *code, const Function *function) {
  const char *ptx = function_ptx(function);
  code->context = function->context;
  TRY(ptx_parse(ptx, strlen(ptx), &code->module));
  code->kernels = allocate(code, code->module->function_count, sizeof(Function));
  code->variables = allocate(code, code->module->variable_count, sizeof(AddressRange));
  if (!code->kernels || !code->variables) return ERR_HOST_MEMORY;
  return rewrite(code, function->code, code->variables);
}

static void assemble(void *data) {
  GuardedCode *code = data;
  if (code_assemble(code->context->device, code->guarded.ptx.data, &code->cubin) != OK)
    text_free(&code->cubin);
}

void guarded_code_start(Function *function) {
  GuardedCode *code = attachment_get(function_code_attachments(function), close_code, sizeof *code);
  if (!code || code->module || !function_ptx(function) || function->context->driver->emulated)
    return;
  if (write_guards(code, function) == OK)
    job_start(&code->assembly, assemble, code);
  else
    close_code(&code->attachment);
}

static Status build(GuardedCode *code, const Launch *launch) {
  if (!code->module) TRY(write_guards(code, launch->function));
  bool is_assembled = job_finish(&code->assembly) && code->cubin.data;
  if (!is_assembled || code_load_cubin(code->context, code->cubin.data, &code->handle) != OK)
    TRY(code_load_ptx(code->context, code->guarded.ptx.data, &code->handle));
  text_free(&code->guarded.ptx);
  text_free(&code->cubin);
  return make_table(code, code->variables);
}

static Status find_kernel(GuardedCode *code, const Launch *launch, Function **out) {
  const char *name = launch->kernel->info->entry;
  const PtxFunction *entry = ptx_function(code->module, name);
  if (!entry) return fail(ERR_USAGE, "%s is not in its module's PTX", launch->kernel->label);
  Function *kernel = *out = &code->kernels[entry->index];
  if (kernel->handle) return OK;
  CUfunction handle = NULL;
  TRY(DRIVER_CALL(code->context, cuModuleGetFunction, &handle, code->handle, name));
  *kernel = (Function){.handle = handle, .code = code->handle, .context = code->context};
  return OK;
}

Status guarded_code_for(const Launch *launch, GuardedCode **out, Function **kernel) {
  GuardedCode *code = *out =
      attachment_get(function_code_attachments(launch->function), close_code, sizeof *code);
  if (!code) return ERR_HOST_MEMORY;
  Status status = code->ready ? OK : build(code, launch);
  if (status != OK) {
    close_code(&code->attachment);
    return fail(status, "%s cannot be checked: %s", launch->kernel->label, failure_text());
  }
  code->ready = true;
  return find_kernel(code, launch, kernel);
}

/* The range that a pointer may access: the array that was passed for this parameter, or else the
   union of the arrays that hold the address, since views may overlap. */
static AddressRange range_around(uint64_t address, const char *parameter, const Launch *launch,
                                 const Region *regions, size_t count) {
  AddressRange range = {0};
  for (size_t i = 0; i < count; i++) {
    AddressRange array = {regions[i].address, regions[i].address + regions[i].size};
    if (address < array.low || address >= array.high) continue;
    if (*parameter && i < (size_t)launch->access_count && launch->accesses[i].name == parameter)
      return array;
    if (!range.high || array.low < range.low) range.low = array.low;
    if (array.high > range.high) range.high = array.high;
  }
  return range;
}

static void describe_parameters(GuardedCode *code, const Launch *launch, const Region *regions,
                                size_t count) {
  const KernelInfo *info = launch->kernel->info;
  for (const Param *param = info->params; param < info->params + info->param_count; param++) {
    size_t first = (param->offset + POINTER_SIZE - 1) / POINTER_SIZE;
    size_t end = (param->offset + param->size) / POINTER_SIZE;
    const char *name = param->type->kind == DTYPE_POINTER ? param->name : "";
    for (size_t slot = first; slot < end && slot < code->guarded.first_array; slot++) {
      uint64_t address;
      memcpy(&address, (const char *)launch->params + slot * POINTER_SIZE, sizeof address);
      code->table->ranges[slot] = range_around(address, name, launch, regions, count);
    }
  }
}

void guarded_code_describe(GuardedCode *code, const Launch *launch, const AllowedRanges *watch) {
  GuardTable *table = code->table;
  const Guarded *guarded = &code->guarded;
  size_t count = (size_t)launch->access_count + (code->context->error_buffer != NULL);
  memset(table->ranges, 0, guarded->first_variable * sizeof(AddressRange));
  describe_parameters(code, launch, watch->regions, count);
  /* There can be more arrays than the table has room for only if the kernel finds their addresses
     in memory. It is then allowed every live array. */
  table->any_array =
      launch_reaches_any_array(launch) || count > guarded->first_variable - guarded->first_array;
  table->first_array = guarded->first_variable;
  while (count-- && table->first_array > guarded->first_array) {
    const Region *region = &watch->regions[count];
    table->ranges[--table->first_array] =
        (AddressRange){region->address, region->address + region->size};
  }
}

/* The reserve covers what the stack can grow by between two overflow tests, during which each
   function is entered at most once. Their local variables are known. ALLOWANCE is for the registers
   that they save and the frames of printf and malloc. */
Status guarded_code_reserve_stack(GuardedCode *code, const Function *kernel) {
  enum { ALLOWANCE = 2048 };
  if (!code->guarded.recurses) return OK;
  int own = 0;
  TRY(DRIVER_CALL(code->context, cuFuncGetAttribute, &own, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES,
                  kernel->handle));
  code->table->stack_reserve = (uint32_t)own + code->guarded.recursive_locals + ALLOWANCE;
  return OK;
}

static void release_buffer(void *buffer) { buffer_release(buffer); }

/* A graph's copy reads host memory at each replay, so the graph gets its own copy of the table. */
static Status record_table(GuardedCode *code, Stream *stream, size_t size) {
  Buffer *copy = NULL;
  TRY(buffer_create(code->context, MEMORY_PINNED, size, NULL, &copy));
  TRY(recording_hold(stream->recording, copy, release_buffer));
  Access access = buffer_access(copy, true);
  TRY(buffer_wait(&access));
  void *bytes = memcpy((void *)(uintptr_t)copy->address, code->table, size);
  code->recorded = true;
  return DRIVER_CALL(code->context, cuMemcpyHtoDAsync, code->table_address, bytes, size,
                     stream->handle);
}

Status guarded_code_prepare(GuardedCode *code, Stream *stream) {
  size_t size = guard_table_size(&code->guarded);
  if (code->guarded.frame_bytes)
    TRY(DRIVER_CALL(code->context, cuMemsetD8Async, code->frames_address, 0,
                    code->guarded.frame_bytes, stream->handle));
  if (stream->recording) return record_table(code, stream, size);
  if (code->is_sent && !code->recorded && memcmp(code->sent, code->table, size) == 0) return OK;
  memcpy(code->sent, code->table, size);
  Status status = upload_bytes(stream, code->table_address, code->sent, size);
  code->is_sent = status == OK;
  return status;
}
