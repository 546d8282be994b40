#include "ptx/counters/tally.h"

/* clang-format off */

static const char start[] =
  "(.param .b64 in0, .param .b64 in1, .param .b64 in2, .param .b64 in3)\n{\n"
  ".reg .pred p, q, live, first;\n"
  ".reg .b32 warp, lanes, lower, before, rank, size, set, key, bank, other, shift, group, span,"
  " ideal, actual, excess, count, idle, n;\n"
  ".reg .b64 tally, address, wide, table, at;\n"
  "ld.param.b64 tally, [in0]; ld.param.b64 wide, [in1]; ld.param.b64 address, [in2];\n"
  "ld.param.b64 at, [in3]; cvt.u32.u64 size, at;\n"
  "activemask.b32 warp; setp.ne.u64 live, wide, 0;\n"
  "vote.sync.ballot.b32 lanes, live, warp; setp.eq.u32 p, lanes, 0; @p ret;\n"
  "mov.u32 lower, %lanemask_lt; and.b32 before, lower, lanes; popc.b32 count, lanes;\n"
  "mov.u32 ideal, 0; mov.u32 actual, 0;\n";

/* Among the lanes in `among`, sets `first` in the first to have each value, and counts those. */
#define DISTINCT(total, value, among) \
  "match.any.sync.b32 set, " #value ", warp; and.b32 set, set, before;\n" \
  "setp.eq.and.u32 first, set, 0, " #among ";\n" \
  "vote.sync.ballot.b32 set, first, warp; popc.b32 " #total ", set;\n"

/* A match of 64 bits is slower, so the high half is mixed into the low one. */
#define DISTINCT_ADDRESSES(total, mask) \
  "mov.b64 {key, other}, address; and.b32 key, key, " #mask ";\n" \
  "mad.lo.u32 key, other, 0x9E3779B1, key;\n" DISTINCT(total, key, live)

static const char global[] =
  DISTINCT_ADDRESSES(ideal, -1)
  "mad.lo.u32 ideal, ideal, size, 31; shr.u32 ideal, ideal, 5;\n"
  DISTINCT_ADDRESSES(actual, -32);

/* Sets `result` if p is false in all the live lanes of the span. */
#define NOWHERE(result) \
  "and.pred p, p, live; vote.sync.ballot.b32 set, p, warp; and.b32 set, set, span;\n" \
  "setp.eq.u32 " #result ", set, 0;\n"

/* Sets p unless the lane that is `distance` away has the same word, or is idle. */
#define UNPAIRED(distance) \
  "shfl.sync.bfly.b32 other, key, " #distance ", 31, warp;\n" \
  "xor.b32 n, rank, " #distance "; shr.u32 n, lanes, n; and.b32 n, n, 1;\n" \
  "setp.ne.u32 p, n, 0; setp.ne.and.u32 p, other, key, p;\n"

/* Wide accesses go by groups of 128 bytes' worth of lanes. A span of two groups goes as one, for a
   load whose lanes read in pairs and without conflict. A lane's depth is how many other words its
   group has asked of its bank before, so each pair of a group and a depth is one wavefront. */
static const char shared[] =
  "and.b32 n, size, 255; max.u32 n, n, 4; mad.lo.u32 ideal, count, n, 127; shr.u32 ideal, ideal, 7;\n"
  "bfind.u32 shift, n; cvt.u32.u64 key, address; shr.u32 key, key, shift;\n"
  "sub.u32 shift, 7, shift; bfe.u32 bank, key, 0, shift;\n"
  "popc.b32 rank, lower; shr.u32 group, rank, shift;\n"
  "setp.lt.u32 p, size, 264; @p bra GROUPED;\n"
  "setp.lt.u32 p, rank, 16; selp.b32 span, 0xFFFF, 0xFFFF0000, p;\n"
  "setp.eq.u32 p, shift, 4; selp.b32 span, -1, span, p;\n"
  UNPAIRED(1) NOWHERE(q) UNPAIRED(2) NOWHERE(first) "or.pred q, q, first;\n"
  "match.any.sync.b32 set, key, warp; match.any.sync.b32 other, bank, warp;\n"
  "xor.b32 set, set, other; and.b32 set, set, lanes; and.b32 set, set, span;\n"
  "setp.ne.u32 p, set, 0;\n" NOWHERE(first)
  "and.pred q, q, first; @q and.b32 group, group, 2;\n"
  "GROUPED: mad.lo.u32 key, key, 4, group;\n"
  DISTINCT(n, key, live)
  "and.b32 before, before, set; mov.pred q, first; mad.lo.u32 bank, bank, 4, group;\n"
  "match.any.sync.b32 set, bank, warp; and.b32 set, set, before; popc.b32 n, set;\n"
  "mad.lo.u32 key, n, 4, group;\n"
  DISTINCT(actual, key, q)
  "min.u32 ideal, ideal, actual;\n";

static const char atomic[] = DISTINCT_ADDRESSES(ideal, -1) "mov.u32 actual, count;\n";

static const char branch[] =
  "setp.ne.u64 p, address, 0; vote.sync.uni.pred p, p, warp; selp.u32 actual, 0, 1, p;\n";

/* The first four lanes add one field each, in one request. Fewer lanes take turns. */
static const char add_to_tally[] =
  "sub.u32 excess, actual, ideal; sub.u32 idle, 32, count;\n"
  "and.b32 rank, lower, warp; popc.b32 rank, rank; popc.b32 size, warp; mov.u32 key, 0;\n"
  "ADD: add.u32 other, key, rank; setp.eq.u32 p, other, 0; selp.u32 n, 1, 0, p;\n"
  "setp.eq.u32 p, other, 1; selp.u32 n, idle, n, p;\n"
  "setp.eq.u32 p, other, 2; selp.u32 n, ideal, n, p;\n"
  "setp.eq.u32 p, other, 3; selp.u32 n, excess, n, p;\n"
  "mad.wide.u32 at, other, 8, tally; cvt.u64.u32 wide, n; setp.ne.u32 p, n, 0;\n"
  "@p red.global.add.u64 [at], wide;\n"
  "add.u32 key, key, size; setp.lt.u32 p, key, 4; @p bra ADD;\n";

/* The plain load may be stale, which costs only some atomics. None of them may give a value: the
   assembler takes a function with such an atomic for part of a lock, and makes it yield, after which
   the lanes of a branch no longer wait for each other, and one request would count as two. */
static const char keep_sample[] =
  "setp.eq.u32 p, excess, 0; @p ret;\n"
  "ld.global.nc.u64 table, [" COUNT_TABLE "]; sub.u64 at, tally, table; cvt.u32.u64 key, at;\n"
  "rem.u32 key, key, %zu; shr.u32 key, key, 5; mad.wide.u32 at, key, %zu, table;\n"
  "add.u64 at, at, %zu; ld.global.u64 table, [at]; cvt.u64.u32 wide, excess;\n"
  "setp.gt.u64 p, wide, table; vote.sync.any.pred p, p, warp; @!p ret;\n"
  "setp.eq.u32 first, rank, 0; @first red.global.max.u64 [at], wide;\n"
  "mov.u32 key, %%ctaid.z; mov.u32 n, %%nctaid.y; mov.u32 other, %%ctaid.y;\n"
  "mad.lo.u32 key, key, n, other; mov.u32 n, %%nctaid.x; mov.u32 other, %%ctaid.x;\n"
  "mad.lo.u32 key, key, n, other; mov.u32 other, %%warpid; mad.lo.u32 key, key, 64, other;\n"
  "not.b32 key, key; bfi.b32 key, excess, key, %d, 14; cvt.u64.u32 wide, key;\n"
  "bfi.b64 wide, wide, address, %d, 24; popc.b32 n, lower; mad.wide.u32 at, n, 8, at;\n"
  "@live red.global.max.u64 [at+8], wide;\n";

/* clang-format on */

_Static_assert(sizeof(Tally) == 32 && offsetof(Sample, words) == 8, "the PTX assumes so");

void add_tally_base(Text *ptx) {
  text_add(ptx, "{ .param .b64 __count_copy; call (__count_copy), __count_base, ();\n"
                "ld.param.b64 __count_tallies, [__count_copy]; }\n");
}

void add_tally_routines(const Counted *counted, Text *ptx) {
  static const struct {
    const char *name, *rule;
    bool samples;
  } routines[] = {{"global", global, true},
                  {"shared", shared, true},
                  {"atomic", atomic, false},
                  {"branch", branch, false},
                  {"run", "", false}};
  size_t copy = counted->tally_count * sizeof(Tally);
  text_format(ptx,
              "\n.global .align 8 .u64 " COUNT_TABLE ";\n"
              ".func (.param .b64 out) __count_base() {\n.reg .b32 n; .reg .b64 at;\n"
              "ld.global.nc.u64 at, [" COUNT_TABLE "]; mov.u32 n, %%smid; and.b32 n, n, %u;\n"
              "mad.wide.u32 at, n, %zu, at; st.param.b64 [out], at; ret;\n}\n",
              counted->copies - 1, copy);
  for (size_t i = 0; i < COUNT_OF(routines); i++) {
    text_format(ptx, ".func __count_%s%s%s%s", routines[i].name, start, routines[i].rule,
                add_to_tally);
    if (routines[i].samples)
      text_format(ptx, keep_sample, copy, sizeof(Sample), counted->copies * copy, SAMPLE_WARP_BITS,
                  SAMPLE_ADDRESS_BITS);
    text_add(ptx, "ret;\n}\n");
  }
}
