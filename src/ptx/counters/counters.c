#include "ptx/counters/counters.h"

#include "ptx/counters/tally.h"
#include "ptx/rewrite/origin.h"
#include "ptx/rewrite/rewriter.h"

#include <inttypes.h>

enum { MOST_COPIES = 128, MOST_TALLY_BYTES = 8 << 20 };

typedef struct Counter {
  Rewriter rewriter;
  Origins origins;
  Counted *counted;
  const PtxFunction *function;
} Counter;

#define emit(counter, ...) text_format(&(counter)->rewriter.text, __VA_ARGS__)

static Status add_site(Counter *counter, CountSite site) {
  Counted *counted = counter->counted;
  TRY(mem_reserve(&counted->sites, &counted->site_capacity, counted->site_count + 1, sizeof site));
  counted->sites[counted->site_count++] = site;
  return OK;
}

/* Starts a new tally, and gives its number. */
static uint32_t emit_tally(Counter *counter, const char *routine, const char *live, uint32_t size) {
  uint32_t tally = counter->counted->tally_count++;
  emit(counter, "add.u64 __count_tally, __count_tallies, %zu;\n", tally * sizeof(Tally));
  REWRITE_CALL(&counter->rewriter, routine, argument("__count_tally"), argument("%s", live),
               argument("__count_address"), argument("%u", size));
  return tally;
}

/* Sets the 64-bit register to 1 in the lanes that execute the instruction, and else to 0. */
static void emit_executes(Counter *counter, const PtxInstruction *instruction, const char *to) {
  if (instruction->predicated)
    emit(counter, "selp.u64 %s, %s, %s;\n", to, instruction->predicate_negated ? "0, 1" : "1, 0",
         counter->function->registers[instruction->predicate].name);
  else
    emit(counter, "mov.u64 %s, 1;\n", to);
}

static void emit_address(Counter *counter, const PtxOperand *address, PtxSpace space) {
  const PtxOperand *base = &address->items[0];
  if (base->kind == PTX_VARIABLE) {
    emit(counter, "mov.u64 __count_pointer, %s;\n", base->variable->name);
    if (space == PTX_GENERIC)
      emit(counter, "cvta.%s.u64 __count_pointer, __count_pointer;\n",
           base->variable->space == PTX_SHARED  ? "shared"
           : base->variable->space == PTX_LOCAL ? "local"
           : base->variable->space == PTX_CONST ? "const"
                                                : "global");
  } else if (base->kind == PTX_INTEGER) {
    emit(counter, "mov.u64 __count_pointer, %" PRIu64 ";\n", base->bits);
  } else {
    const PtxRegister *reg = &counter->function->registers[base->reg];
    emit(counter, "%s __count_pointer, %s;\n",
         ptx_type_size(reg->type) < POINTER_SIZE ? "cvt.u64.u32" : "mov.b64", reg->name);
  }
  emit(counter, "add.s64 __count_pointer, __count_pointer, %" PRId64 ";\n", address->offset);
}

/* A copy that is told to fill with zeros, by a predicate or a size of 0, reads nothing. */
static void emit_skips_source(Counter *counter, const PtxInstruction *copy) {
  if (copy->operand_count - ptx_has(copy, "L2::cache_hint") < 4) return;
  const PtxOperand *read = &copy->operands[3];
  if (read->kind == PTX_REGISTER) {
    const PtxRegister *reg = &counter->function->registers[read->reg];
    emit(counter,
         reg->type == PTX_PRED ? "mov.pred __count_p, %s;" : "setp.eq.b32 __count_p, %s, 0;",
         reg->name);
    emit(counter, "@__count_p mov.u64 __count_live, 0;\n");
  } else if (!read->bits) {
    emit(counter, "mov.u64 __count_live, 0;\n");
  }
}

/* A generic address is counted in each space that it may turn out to be in. */
static Status count_in_space(Counter *counter, CountSite site, PtxSpace space, bool is_generic,
                             bool writes) {
  const PtxInstruction *instruction = site.instruction;
  const char *name = space == PTX_GLOBAL ? "global" : space == PTX_SHARED ? "shared" : "local";
  emit_executes(counter, instruction, "__count_live");
  if (!writes && ptx_is(instruction, "cp")) emit_skips_source(counter, instruction);
  if (ptx_accessing_lanes(instruction) < PTX_WARP)
    emit(counter,
         "mov.u32 __count_lane, %%laneid; setp.ge.u32 __count_p, __count_lane, %u;\n"
         "@__count_p mov.u64 __count_live, 0;\n",
         ptx_accessing_lanes(instruction));
  if (is_generic)
    emit(counter,
         "isspacep.%s __count_p, __count_pointer; @!__count_p mov.u64 __count_live, 0;\n"
         "cvta.to.%s.u64 __count_address, __count_pointer;\n",
         name, name);
  else
    emit(counter, "mov.b64 __count_address, __count_pointer;\n");
  bool is_atomic = ptx_is_atomic(instruction);
  site.kind = space == PTX_LOCAL    ? COUNT_local
              : space == PTX_GLOBAL ? (is_atomic ? COUNT_global_atomic
                                       : writes  ? COUNT_global_store
                                                 : COUNT_global_load)
                                    : (is_atomic ? COUNT_shared_atomic
                                       : writes  ? COUNT_shared_store
                                                 : COUNT_shared_load);
  const char *routine = space == PTX_LOCAL    ? "__count_run"
                        : is_atomic           ? "__count_atomic"
                        : space == PTX_GLOBAL ? "__count_global"
                                              : "__count_shared";
  bool may_merge = site.kind == COUNT_shared_load && ptx_is(instruction, "ld");
  site.tally = emit_tally(counter, routine, "__count_live", site.amount + may_merge * MAY_MERGE);
  return add_site(counter, site);
}

static Status count_request(Counter *counter, CountSite site, PtxSpace space, bool writes) {
  for (PtxSpace each = PTX_GLOBAL; each <= PTX_LOCAL; each++)
    if (space == each || space == PTX_GENERIC)
      TRY(count_in_space(counter, site, each, space == PTX_GENERIC, writes));
  return OK;
}

/* Sets __count_pitch to the bytes from one line of the tile to the next. */
static void emit_pitch(Counter *counter, const PtxInstruction *instruction, PtxTile tile) {
  const PtxOperand *stride = instruction->operand_count > 2 ? &instruction->operands[2] : NULL;
  if (stride && stride->kind == PTX_REGISTER)
    emit(counter, "mov.b32 __count_pitch, %s;\n", counter->function->registers[stride->reg].name);
  else
    emit(counter, "mov.b32 __count_pitch, %u;\n", stride ? (uint32_t)stride->bits : tile.length);
  emit(counter, "mul.lo.u32 __count_pitch, __count_pitch, %u;\n", tile.element_size);
}

/* The requests that the assembler makes of a wmma load or store, from sm_80 on. Each is for 8 lines
   of the fragment, and the 4 lanes of a line hold a `run` of elements each. Where those lines cross
   the lines in memory, a lane moves one element at a time, unless they have 16 bits: those are
   turned in registers. */
static Status count_tile(Counter *counter, CountSite site, PtxTile tile, bool writes) {
  const PtxInstruction *instruction = site.instruction;
  bool is_a = ptx_has(instruction, "a"), is_b = ptx_has(instruction, "b");
  bool by_rows = is_a || (!is_b && !ptx_has(instruction, "m8n32k16"));
  uint32_t size = tile.element_size, run = !is_a && !is_b ? 2 : size < 4 ? 4 / size : 1;
  bool crosses = size != 2 && by_rows != ptx_has(instruction, "row");
  site.amount = crosses ? size : run * size;
  emit_pitch(counter, instruction, tile);
  emit(counter,
       "mov.u32 __count_lane, %%laneid; and.b32 __count_part, __count_lane, 3;\n"
       "mul.lo.u32 __count_part, __count_part, %u; shr.u32 __count_lane, __count_lane, 2;\n"
       "mad.wide.u32 __count_pointer, __count_%s, __count_pitch, __count_pointer;\n"
       "mad.wide.u32 __count_first, __count_%s, %u, __count_pointer;\n",
       run, crosses ? "part" : "lane", crosses ? "lane" : "part", size);
  for (uint32_t line = 0; line < tile.lines; line++) {
    if (crosses ? line % (4 * run) >= run : line % 8 != 0) continue;
    for (uint32_t place = 0; place < tile.length; place += crosses ? 8 : 4 * run) {
      emit(counter,
           "mad.wide.u32 __count_pointer, __count_pitch, %u, __count_first;\n"
           "add.u64 __count_pointer, __count_pointer, %u;\n",
           line, place * size);
      TRY(count_request(counter, site, instruction->space, writes));
    }
  }
  return OK;
}

static Status count_operand(Counter *counter, CountSite site, uint32_t operand) {
  const PtxInstruction *instruction = site.instruction;
  const PtxOperand *address = &instruction->operands[operand], *base = address->items;
  if (address->kind != PTX_ADDRESS || address->item_count != 1 || base->selector ||
      (base->kind != PTX_REGISTER && base->kind != PTX_VARIABLE && base->kind != PTX_INTEGER))
    return OK;
  PtxSpace space = operand && ptx_is(instruction, "cp") ? PTX_GLOBAL : instruction->space;
  if (space > PTX_LOCAL) return OK;
  uint32_t origin =
      origin_of_address(&counter->origins, counter->function, address, &(bool){false});
  site.variable = counter->origins.variables[origin];
  site.word = site.variable ? -1 : (int32_t)origin - 1;
  emit_address(counter, address, space);
  PtxTile tile;
  return ptx_tile(instruction, &tile) ? count_tile(counter, site, tile, operand == 0)
                                      : count_request(counter, site, space, operand == 0);
}

/* Whether it moves data in a way that has no rule, given that it has no size. */
static bool is_left_out(const PtxInstruction *instruction) {
  static const char *const images[] = {"tex", "tld4", "suld", "sust", "sured", NULL};
  static const char *const moves[] = {"ld", "st", "atom", "red", "cp", "wmma", NULL};
  return ptx_is_any(instruction, images) || ptx_has(instruction, "mma_async") ||
         (ptx_is_any(instruction, moves) && flow_address(instruction) &&
          !ptx_has(instruction, "arrive"));
}

static bool is_branch(const PtxInstruction *instruction) {
  return ptx_is_any(instruction, (const char *const[]){"bra", "brx", "ret", "exit", NULL});
}

static Status count_branch(Counter *counter, const PtxInstruction *instruction) {
  emit_executes(counter, instruction, "__count_address");
  uint32_t tally = emit_tally(counter, "__count_branch", "1", 0);
  return add_site(counter, (CountSite){instruction, COUNT_branch, 1, tally, NULL, -1});
}

/* Gives the floating-point operations of one lane, and sets their kind. */
static uint32_t flops_of(const PtxInstruction *instruction, CountKind *kind) {
  static const char *const single[] = {"add", "sub", "mul", "div", "rcp",  "sqrt", "rsqrt",
                                       "sin", "cos", "ex2", "lg2", "tanh", NULL};
  PtxType type = instruction->type;
  uint32_t mnk[3];
  if (type < PTX_F16 || type > PTX_F64) return 0;
  *kind = COUNT_tensor;
  if ((ptx_is(instruction, "mma") || ptx_has(instruction, "mma")) &&
      ptx_matrix_shape(instruction, mnk))
    return 2 * mnk[0] * mnk[1] * mnk[2] / PTX_WARP;
  *kind = type <= PTX_F16X2    ? COUNT_float16
          : type <= PTX_BF16X2 ? COUNT_bfloat16
          : type == PTX_F32    ? COUNT_float32
                               : COUNT_float64;
  uint32_t each = ptx_is(instruction, "fma") || ptx_is(instruction, "mad")
                      ? 2
                      : ptx_is_any(instruction, single);
  return type == PTX_F16X2 || type == PTX_BF16X2 ? 2 * each : each;
}

/* Neighbouring instructions of one kind, block and source position are one site. Without a
   position, their figures stand beside their own lines of PTX. */
static Status count_work(Counter *counter, CountSite site) {
  Counted *counted = counter->counted;
  for (size_t i = counted->site_count; i-- > 0 && i + 4 > counted->site_count;) {
    CountSite *other = &counted->sites[i];
    if (other->tally != site.tally || other->kind != site.kind ||
        other->instruction->location != site.instruction->location ||
        (site.kind != COUNT_instructions && !site.instruction->location))
      continue;
    other->amount += site.amount;
    return OK;
  }
  return site.amount ? add_site(counter, site) : OK;
}

static Status count_accesses(Counter *counter, CountSite site) {
  const PtxInstruction *instruction = site.instruction;
  PtxTile tile;
  site.amount = ptx_tile(instruction, &tile) ? tile.element_size : ptx_access_size(instruction);
  if (site.amount ? instruction->space == PTX_CONST : is_left_out(instruction))
    return count_work(counter, (CountSite){instruction, COUNT_left_out, 1, site.tally, NULL, -1});
  for (uint32_t at = 0; site.amount && at < instruction->operand_count; at++)
    TRY(count_operand(counter, site, at));
  return OK;
}

static Status count_function(Counter *counter) {
  const PtxFunction *function = counter->function;
  rewrite_at(&counter->rewriter, function->body.start, function->body.start);
  emit(counter,
       "\n.reg .pred __count_p; .reg .b32 __count_lane, __count_part, __count_pitch;\n"
       ".reg .b64 __count_first;\n"
       ".reg .b64 __count_pointer, __count_address, __count_live, __count_tally, __count_tallies;\n"
       "mov.u64 __count_address, 0;\n");
  add_tally_base(&counter->rewriter.text);
  uint32_t label = 0, block = 0;
  for (uint32_t i = 0; i < function->instruction_count; i++) {
    const PtxInstruction *instruction = &function->instructions[i];
    bool starts_block = i == 0 || is_branch(instruction - 1);
    for (; label < function->label_count && function->labels[label]->instruction <= i; label++)
      starts_block = true;
    rewrite_at(&counter->rewriter, instruction->span.start, instruction->span.start);
    if (starts_block) block = emit_tally(counter, "__count_run", "1", 0);
    CountSite site = {instruction, COUNT_instructions, 1, block, NULL, -1};
    TRY(count_work(counter, site));
    site.amount = flops_of(instruction, &site.kind);
    TRY(count_work(counter, site));
    if (is_branch(instruction) && instruction->predicated) TRY(count_branch(counter, instruction));
    TRY(count_accesses(counter, site));
  }
  return OK;
}

static Status count_reached(Counter *counter, const PtxFunction *kernel, bool *reached) {
  const PtxModule *module = counter->rewriter.module;
  Counted *counted = counter->counted;
  if (!reached) return ERR_HOST_MEMORY;
  TRY(ptx_reach(module, kernel, reached));
  TRY(origins_find(&counter->origins, module));
  for (uint32_t i = 0; i < module->function_count; i++) {
    counter->function = module->functions[i];
    if (reached[i] && counter->function->defined) TRY(count_function(counter));
  }
  counted->copies = MOST_COPIES;
  while (counted->copies > 1 && count_table_size(counted) > MOST_TALLY_BYTES) counted->copies /= 2;
  rewrite_at(&counter->rewriter, module->header_end, module->header_end);
  add_tally_routines(counted, &counter->rewriter.text);
  return OK;
}

Status count_kernel(const PtxModule *module, const PtxFunction *kernel, uint32_t registers,
                    uint32_t least, Counted *counted) {
  *counted = (Counted){0};
  Counter counter = {.rewriter.module = module, .counted = counted};
  rewrite_keep_only(&counter.rewriter, kernel);
  rewrite_registers(&counter.rewriter, kernel, registers, least);
  bool *reached = mem_zalloc(module->function_count, sizeof *reached);
  Status status = count_reached(&counter, kernel, reached);
  mem_free(reached);
  origins_free(&counter.origins);
  return rewrite_finish(&counter.rewriter, status, &counted->ptx);
}

void counted_free(Counted *counted) {
  text_free(&counted->ptx);
  mem_free(counted->sites);
  *counted = (Counted){0};
}
