#include "ptx/counters/tally.h"

/* clang-format off */

static const char start[] =
  "(.param .b64 in0, .param .b64 in1, .param .b64 in2, .param .b64 in3)\n{\n"
  ".reg .pred p, q, live, first, leads;\n"
  ".reg .b32 warp, lanes, before, lane, leader, size, set, key, other, shift, group, ideal, actual,"
  " excess, n;\n"
  ".reg .b64 tally, address, wide, table, at;\n"
  "ld.param.b64 tally, [in0]; ld.param.b64 wide, [in1]; ld.param.b64 address, [in2];\n"
  "ld.param.b64 at, [in3]; cvt.u32.u64 size, at;\n"
  "activemask.b32 warp; setp.ne.u64 live, wide, 0;\n"
  "vote.sync.ballot.b32 lanes, live, warp; setp.eq.u32 p, lanes, 0; @p ret;\n"
  "mov.u32 before, %lanemask_lt; and.b32 before, before, lanes;\n"
  "mov.u32 lane, %laneid; bfind.u32 leader, lanes; setp.eq.u32 leads, lane, leader;\n"
  "mov.u32 ideal, 0; mov.u32 actual, 0;\n";

/* Among the lanes in `among`, sets `first` in the first to have each value, and counts those. */
#define DISTINCT(count, bits, value, among) \
  "match.any.sync.b" #bits " set, " #value ", warp; and.b32 set, set, before;\n" \
  "setp.eq.and.u32 first, set, 0, " #among ";\n" \
  "vote.sync.ballot.b32 set, first, warp; popc.b32 " #count ", set;\n"

static const char global[] =
  DISTINCT(ideal, 64, address, live)
  "mad.lo.u32 ideal, ideal, size, 31; shr.u32 ideal, ideal, 5;\n"
  "shr.u64 wide, address, 5;\n"
  DISTINCT(actual, 64, wide, live);

/* Sets p if every lane has the address of the lane that is `distance` from it, or one is idle. */
#define IN_PAIRS(distance) \
  "shfl.sync.bfly.b32 other, key, " #distance ", 31, warp;\n" \
  "xor.b32 n, lane, " #distance "; shr.u32 n, lanes, n; and.b32 n, n, 1;\n" \
  "setp.ne.and.u32 p, n, 0, live; setp.ne.and.u32 p, other, key, p;\n" \
  "vote.sync.all.pred p, !p, warp;\n"

/* Wide accesses go by groups of 128 bytes' worth of lanes, or twice that for a load whose lanes
   read in pairs. A lane's rank is how many other words its group has asked of its bank before, so
   each pair of a group and a rank is one wavefront. */
static const char shared[] =
  "and.b32 shift, size, 255; max.u32 shift, shift, 4; bfind.u32 shift, shift;\n"
  "cvt.u32.u64 key, address; shr.u32 key, key, shift;\n"
  "sub.u32 shift, 7, shift; mov.u32 group, shift;\n"
  "setp.lt.u32 p, size, 264; @p bra GROUPED;\n"
  IN_PAIRS(1) "mov.pred q, p;\n"
  IN_PAIRS(2) "or.pred p, p, q; @p add.u32 group, group, 1;\n"
  "GROUPED: shr.u32 group, lane, group;\n"
  "mad.lo.u32 other, key, 4, group;\n"
  DISTINCT(n, 32, other, live)
  "and.b32 before, before, set; mov.pred q, first;\n"
  "mov.u32 n, 0; bfi.b32 key, key, n, 0, shift; mad.lo.u32 key, key, 4, group;\n"
  "match.any.sync.b32 set, key, warp; and.b32 set, set, before; popc.b32 n, set;\n"
  "mad.lo.u32 key, n, 4, group;\n"
  DISTINCT(actual, 32, key, q)
  "setp.eq.and.u32 p, n, 0, first; vote.sync.ballot.b32 set, p, warp; popc.b32 ideal, set;\n";

static const char atomic[] = DISTINCT(ideal, 64, address, live) "popc.b32 actual, lanes;\n";

static const char branch[] =
  "setp.ne.u64 p, address, 0; vote.sync.uni.pred p, p, warp; selp.u32 actual, 0, 1, p;\n";

#define ADD(offset, value) \
  "setp.ne.and.u32 p, " #value ", 0, leads; cvt.u64.u32 wide, " #value ";\n" \
  "@p red.global.add.u64 [at+" #offset "], wide;\n"

static const char add_to_tally[] =
  "sub.u32 excess, actual, ideal; popc.b32 n, lanes; sub.u32 n, 32, n;\n"
  "ld.global.nc.u64 table, [" COUNT_TABLE "]; mad.lo.u64 at, tally, 32, table;\n"
  "mov.u32 key, %%smid; and.b32 key, key, %u; add.u32 key, key, 1;\n"
  "mad.wide.u32 at, key, %zu, at; add.u64 at, at, %zu;\n"
  "@leads red.global.add.u64 [at], 1;\n"
  ADD(8, n) ADD(16, ideal) ADD(24, excess);

/* The plain load may be stale, which costs only an atomic that changes nothing. */
static const char keep_sample[] =
  "setp.eq.u32 p, excess, 0; @p ret;\n"
  "mad.lo.u64 at, tally, 32, table; ld.global.u32 n, [at+%zu];\n"
  "setp.gt.and.u32 p, excess, n, leads; @p atom.global.max.u32 n, [at+%zu], excess;\n"
  "setp.gt.and.u32 p, excess, n, p; mov.u32 n, -1; @p atom.global.add.u32 n, [table+%zu], 1;\n"
  "shfl.sync.idx.b32 n, n, leader, 31, warp; setp.ge.u32 p, n, %d; @p ret;\n"
  "mad.wide.u32 at, n, %zu, table; cvt.u32.u64 key, tally;\n"
  "@leads st.global.v4.u32 [at], {key, excess, lanes, lanes};\n"
  "mad.wide.u32 at, lane, 8, at; st.global.u64 [at+16], address;\n";

/* clang-format on */

void add_tally_routines(const Counted *counted, Text *ptx) {
  static const struct {
    const char *name, *rule;
    bool samples;
  } routines[] = {{"global", global, true},
                  {"shared", shared, true},
                  {"atomic", atomic, false},
                  {"branch", branch, false},
                  {"run", "", false}};
  size_t tallies = offsetof(CountTable, tallies), worst = tallies + offsetof(Tally, excess);
  text_add(ptx, "\n.global .align 8 .u64 " COUNT_TABLE ";\n");
  for (size_t i = 0; i < COUNT_OF(routines); i++) {
    text_format(ptx, ".func __count_%s%s%s", routines[i].name, start, routines[i].rule);
    text_format(ptx, add_to_tally, counted->copies - 1, counted->tally_count * sizeof(Tally),
                tallies);
    if (routines[i].samples)
      text_format(ptx, keep_sample, worst, worst, offsetof(CountTable, sample_count), MOST_SAMPLES,
                  sizeof(Sample));
    text_add(ptx, "ret;\n}\n");
  }
}
