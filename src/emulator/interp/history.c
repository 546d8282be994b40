/* Finds reads of memory that nothing wrote, and races in global and shared memory.

   Two accesses to the same bytes race if one writes, they are not both volatile or atomic, and
   nothing orders them. Within a warp, a collective orders them. Within a block, a new epoch does,
   as in race.h. Between blocks, the first must have run a fence and then a store, and the second
   must have read, with a volatile or atomic access, something that was stored later than the first
   access. Which thread of a block does so, and at which address, is ignored. That can hide a race,
   but takes only a few numbers for each block. */
#include "emulator/interp/history.h"

#include "base/intern.h"
#include "emulator/interp/race.h"
#include "ptx/flow.h"

enum { WORD = 4, PAGE = 4096, RECENT = 64 };
enum { MOST_BLOCKS = 1 << 22, LAST_TIME = INT32_MAX };

/* An access to a cell. */
typedef struct Stamp {
  const Op *op; /* NULL if there was none */
  uint32_t block : 22, thread : 10;
  uint32_t time : 31;  /* Machine.clock */
  uint32_t agreed : 1; /* several threads stored this same value */
} Stamp;

/* What is kept of a cell: its last plain write, its last volatile or atomic one, and reads by two
   threads, so that at least one is not the next writer's own. */
typedef enum Plane { PLAIN_WRITE, STRONG_WRITE, FIRST_READ, OTHER_READ, PLANES } Plane;

/* The state of a word has a bit for each byte that nothing wrote, and this one once it is known. */
enum { ALL_BYTES = 0xF, KNOWN = 0x10 };

typedef struct Page {
  uint64_t start;
  uint32_t cell;         /* the bytes of a cell: a word, until an access is smaller */
  Stamp *planes[PLANES]; /* each is made when it is first needed */
  uint8_t words[PAGE / WORD];
} Page;

/* What a block has made visible to the others. */
typedef struct Release {
  uint32_t until; /* its accesses before this time */
  uint32_t since; /* when it first stored after a fence; its stores may be flags from then on */
} Release;

typedef struct Report {
  const Op *op, *other;
  Hazard *hazard;
} Report;

typedef struct Load {
  const Op *op;
  uint32_t used;
} Load;

struct History {
  Names starts; /* numbers the pages */
  Page **pages, *last_page;
  Release *releases; /* by block */
  size_t page_capacity, release_capacity;
  uint32_t grid_phase, grid_passed; /* of the grid's barrier, and when it last completed */
  Report reports[RECENT];           /* these two save working out the same answer again */
  Load loads[RECENT];
};

Status history_open(Machine *machine) {
  return (machine->history = mem_zalloc(1, sizeof(History))) ? OK : ERR_HOST_MEMORY;
}

void history_free(History *history) {
  if (!history) return;
  for (size_t i = 0; i < history->starts.count; i++) {
    for (int plane = 0; plane < PLANES; plane++) mem_free(history->pages[i]->planes[plane]);
    mem_free(history->pages[i]);
  }
  names_free(&history->starts);
  mem_free((void *)history->pages);
  mem_free(history->releases);
  mem_free(history);
}

/* Lists a race; or, if `other` has no op, a read of what nothing wrote. */
static void history_report(Warp *warp, const char *host, Accessor access, Accessor other) {
  size_t hash = ((uintptr_t)access.op + 7 * (uintptr_t)other.op) / sizeof(Op);
  Report *report = &warp->machine->history->reports[hash % RECENT];
  if (report->op != access.op || report->other != other.op)
    *report = (Report){access.op, other.op, hazard_for(warp, host, access, other)};
  if (report->hazard) report->hazard->count++;
}

static Status find_page(History *history, const char *host, Page **out) {
  uint64_t start = (uintptr_t)host / PAGE * PAGE;
  *out = history->last_page;
  if (*out && (*out)->start == start) return OK;
  int number = names_find(&history->starts, (char *)&start, sizeof start);
  if (number < 0) {
    TRY(mem_reserve((void *)&history->pages, &history->page_capacity, history->starts.count + 1,
                    sizeof(Page *)));
    Page *page = mem_alloc(sizeof *page);
    if (!page) return ERR_HOST_MEMORY;
    *page = (Page){.start = start, .cell = WORD};
    if (names_add(&history->starts, (char *)&page->start, sizeof start, &number) != OK) {
      mem_free(page);
      return ERR_HOST_MEMORY;
    }
    history->pages[number] = page;
  }
  *out = history->last_page = history->pages[number];
  return OK;
}

void history_forget(Machine *machine, const char *host, size_t size) {
  for (size_t done = 0, part; done < size && machine->status == OK; done += part) {
    Page *page;
    if ((machine->status = find_page(machine->history, host + done, &page)) != OK) return;
    size_t at = (uintptr_t)(host + done) % PAGE;
    part = size - done < PAGE - at ? align_up(size - done, WORD) : PAGE - at;
    memset(&page->words[at / WORD], KNOWN | ALL_BYTES, part / WORD);
    for (int plane = 0; plane < PLANES; plane++)
      if (page->planes[plane])
        memset(&page->planes[plane][at / page->cell], 0, part / page->cell * sizeof(Stamp));
  }
}

void history_start_block(Block *block, uint64_t number) {
  Machine *machine = block->warps->machine;
  History *history = machine->history;
  block->number = (uint32_t)number;
  block->fenced = block->acquired = 0;
  machine->status =
      mem_reserve(&history->releases, &history->release_capacity, number + 1, sizeof(Release));
  if (machine->status != OK) return;
  history->releases[number] = (Release){0, UINT32_MAX};
  history_forget(machine, block->shared, machine->shared_size);
}

/* Gives the page cells of `size` bytes, each with the history of the cell that it was part of. */
static Status split_cells(Page *page, uint32_t size) {
  for (int plane = 0; plane < PLANES; plane++) {
    Stamp *old = page->planes[plane], *new;
    if (!old) continue;
    if (!(new = mem_alloc(PAGE / size * sizeof *new))) return ERR_HOST_MEMORY;
    for (uint32_t at = 0; at < PAGE; at += size) new[at / size] = old[at / page->cell];
    page->planes[plane] = new;
    mem_free(old);
  }
  page->cell = size;
  return OK;
}

static bool is_strong(const Op *op) { return op->flags & FLAG_STRONG; }

static bool precedes(const Warp *warp, const Stamp *earlier, const Stamp *now) {
  const Block *block = warp->block;
  if (earlier->block != now->block)
    return earlier->time < block->acquired &&
           earlier->time < warp->machine->history->releases[earlier->block].until;
  if (earlier->time < block->ordered || earlier->thread == now->thread) return true;
  return earlier->thread / LANES == warp->index &&
         (earlier->time < warp->met || is_strong(earlier->op) || is_strong(now->op));
}

/* Whether a plain access is meant to meet another thread's volatile or atomic one. */
static bool is_deliberate(const Machine *machine, const Stamp *plain, bool writes,
                          const Op *strong) {
  if (writes) return plain->time >= machine->history->releases[plain->block].since;
  return race_is_guess(machine, plain->op, strong);
}

static bool races(const Warp *warp, const Stamp *earlier, bool wrote, const Stamp *now,
                  bool writes) {
  if (!earlier->op || (is_strong(earlier->op) && is_strong(now->op)) ||
      precedes(warp, earlier, now))
    return false;
  if (is_strong(now->op)) return !is_deliberate(warp->machine, earlier, wrote, now->op);
  return !is_strong(earlier->op) || !is_deliberate(warp->machine, now, writes, earlier->op);
}

static Accessor accessor_of(const Stamp *stamp, bool writes) {
  return (Accessor){stamp->op, stamp->block, stamp->thread, writes};
}

/* Whether the store is one of several, by different threads, of the same value. */
static bool agrees(const Warp *warp, Stamp *last, const Stamp *now, const Touch *cell) {
  if (cell->use != WRITES || !last->op || memcmp(cell->host, cell->bytes, cell->size) != 0)
    return false;
  last->agreed |= !precedes(warp, last, now);
  return last->agreed;
}

static void acquire(Warp *warp, const char *host, uint32_t time) {
  const Machine *machine = warp->machine;
  History *history = machine->history;
  /* A block may poll the grid's barrier after others have arrived at its next phase. */
  if (host == (const char *)&machine->grid_workspace[1]) {
    if (history->grid_phase != machine->grid_workspace[1] >> 31)
      history->grid_passed = machine->clock;
    history->grid_phase = machine->grid_workspace[1] >> 31;
    time = history->grid_passed;
  }
  if (time > warp->block->acquired && !is_shared(warp, host)) warp->block->acquired = time;
}

/* `raced` keeps an access of several cells from counting more than once. */
static Status add_to_cell(Warp *warp, Page *page, const Stamp *now, const Touch *cell,
                          bool *raced) {
  size_t index = (uintptr_t)cell->host % PAGE / page->cell;
  bool writes = cell->use != READS;
  Stamp none = {0}, *stamps[PLANES];
  for (int i = 0; i < PLANES; i++) stamps[i] = page->planes[i] ? &page->planes[i][index] : &none;
  if (!is_strong(now->op) && agrees(warp, stamps[PLAIN_WRITE], now, cell)) return OK;
  for (int i = 0; i < (writes ? PLANES : FIRST_READ) && !*raced; i++) {
    if ((!writes && stamps[i]->agreed) || !races(warp, stamps[i], i < FIRST_READ, now, writes))
      continue;
    history_report(warp, cell->host, accessor_of(now, writes),
                   accessor_of(stamps[i], i < FIRST_READ));
    *raced = true;
  }
  for (int i = 0; i < FIRST_READ && is_strong(now->op) && cell->use != WRITES; i++)
    acquire(warp, cell->host, stamps[i]->time);
  Plane plane = is_strong(now->op) ? STRONG_WRITE : PLAIN_WRITE;
  if (!writes)
    plane = !stamps[FIRST_READ]->op || precedes(warp, stamps[FIRST_READ], now) ? FIRST_READ
                                                                               : OTHER_READ;
  if (!page->planes[plane] && !(page->planes[plane] = mem_zalloc(PAGE / page->cell, sizeof *now)))
    return ERR_HOST_MEMORY;
  page->planes[plane][index] = *now;
  return OK;
}

/* A bit for each byte of the access that nothing had written. */
static uint32_t update_words(Page *page, const Touch *touch) {
  uint32_t skipped = (uintptr_t)touch->host % WORD;
  uint64_t touched = low_bits(touch->size) << skipped, unwritten = 0;
  uint8_t *state = &page->words[(uintptr_t)touch->host % PAGE / WORD];
  for (uint32_t at = 0; at < skipped + touch->size; at += WORD, state++) {
    if (!*state)
      *state =
          *(const U32 *)(touch->host - skipped + at) == UNWRITTEN_WORD ? KNOWN | ALL_BYTES : KNOWN;
    unwritten |= (uint64_t)(*state & ALL_BYTES) << at;
    if (touch->use != READS) *state &= ~(touched >> at & ALL_BYTES);
  }
  return (uint32_t)((unwritten & touched) >> skipped);
}

/* A bit for each element of a vector load that a later instruction does more with than store it. */
static uint32_t find_used(const PtxFunction *function, const PtxInstruction *load) {
  const PtxOperand *loaded = load->operands[0].items;
  uint32_t used = 0, count;
  for (const PtxInstruction *at = load + 1;
       at < function->instructions + function->instruction_count; at++) {
    for (uint32_t i = 1; i < at->operand_count && !ptx_is(at, "st"); i++) {
      const PtxOperand *parts = flow_parts(&at->operands[i], &count);
      for (const PtxOperand *part = parts; part < parts + count; part++)
        for (uint32_t element = 0; element < load->lanes && part->kind == PTX_REGISTER; element++)
          used |= (loaded[element].kind == PTX_REGISTER && part->reg == loaded[element].reg)
                  << element;
    }
  }
  return used;
}

static uint32_t used_elements(const Warp *warp, const Op *op) {
  Load *load = &warp->machine->history->loads[(uintptr_t)op / sizeof *op % RECENT];
  if (load->op != op) *load = (Load){op, find_used(warp->frame->function->source, op->source)};
  return load->used;
}

/* The compiler loads a struct's padding and unused fields along with the rest. So an element counts
   only if none of it was written, and in a vector that is partly written, only if it is used. */
static void check_written(Warp *warp, const Stamp *now, const Touch *touch, uint32_t unwritten) {
  const Op *op = now->op;
  if (!unwritten) return;
  bool partly = op->source->lanes > 1 && unwritten != low_bits(op->size);
  uint32_t element = op->size / op->count, used = partly ? used_elements(warp, op) : UINT32_MAX;
  if (element > touch->size) element = touch->size; /* a cp.async may read less than it writes */
  for (uint32_t at = 0; at < touch->size; at += element, used >>= 1) {
    if (!(used & 1) || ~(unwritten >> at) & low_bits(element)) continue;
    history_report(warp, touch->host + at, accessor_of(now, false), (Accessor){0});
    return;
  }
}

static Status add_touch(Warp *warp, const Stamp *now, const Touch *touch) {
  Page *page;
  TRY(find_page(warp->machine->history, touch->host, &page));
  uint32_t unwritten = update_words(page, touch);
  if (touch->use == READS || touch->use == UPDATES) check_written(warp, now, touch, unwritten);
  if (now->op->space == PTX_LOCAL) return OK;
  uint32_t grain = touch->size % WORD == 0 ? WORD : touch->size % 2 == 0 ? 2 : 1;
  if (grain < page->cell) TRY(split_cells(page, grain));
  bool raced = false;
  for (uint32_t at = 0; at < touch->size; at += page->cell) {
    Touch cell = {touch->use, touch->host + at, page->cell,
                  touch->bytes ? touch->bytes + at : NULL};
    TRY(add_to_cell(warp, page, now, &cell, &raced));
  }
  return OK;
}

bool history_add(Warp *warp, const Op *op, int lane, Touch touch) {
  Machine *machine = warp->machine;
  const Block *block = warp->block;
  if (op->source->space == PTX_PARAM || op->space == PTX_CONST) return true;
  if (block->number >= MOST_BLOCKS || machine->clock > LAST_TIME) {
    report_other(warp, op, lane, "runs too long to be searched for hazards; use less data");
    return false;
  }
  if (touch.use != READS && block->fenced) {
    Release *release = &machine->history->releases[block->number];
    release->until = block->fenced;
    if (release->since > machine->clock) release->since = machine->clock;
  }
  Stamp now = {op, block->number, thread_of(warp, lane), machine->clock, false};
  return (machine->status = add_touch(warp, &now, &touch)) == OK;
}

bool history_add_lanes(Warp *warp, const Op *op, Mask mask, const Places *places, Use use) {
  EACH_LANE(lane, mask) {
    Touch touch = {use, host_pointer(places->host[lane]), op->size, NULL};
    if (!history_add(warp, op, lane, touch)) return false;
  }
  return true;
}
