/* The functions that guarded code calls, in PTX. A routine's parameters have 64 bits and arrive in
   registers of their names. emit_value in routines.c replaces the words in angle brackets. */

/* NOLINTBEGIN(bugprone-macro-parentheses): the macros are of PTX */
#define PTX(...) QUOTE(__VA_ARGS__)
#define QUOTE(...) #__VA_ARGS__

static const char registers[] = PTX(
  .reg .pred p;
  .reg .b32 word, other, tag;
  .reg .b64 site, cause, address, base, size, low, high, start, end, last, at, stop;
  .reg .b64 control, report, heap, frame, number, waits, format, values;
);

/* ---- Failing and stopping ---- */

/* The first thread to fail fills the report. For an assertion, the address is that of its text. */
static const Routine fail_routine = {"fail", {"site", "cause", "address", "low", "high"}, 0, PTX(
  ld.<space>.v2.u64 {control, report}, [__guard_table];
  ld.volatile.global.u32 word, [control+<control.stopped>];
  setp.ne.u32 p, word, 0;
  @p exit;
  atom.global.exch.b32 word, [control+<control.stopped>], 1;
  setp.ne.u32 p, word, 0;
  @p exit;
  ld.<space>.u32 word, [__guard_table+<table.launch>];
  st.global.u32 [report+<report.launch>], word;
  st.global.u32 [report+<report.site>], site;
  st.global.u32 [report+<report.cause>], cause;
  st.global.u64 [report+<report.address>], address;
  st.global.u64 [report+<report.range>], low;
  st.global.u64 [report+<report.range>+8], high;
  mov.u32 word, %ctaid.x; st.global.u32 [report+<report.block>], word;
  mov.u32 word, %ctaid.y; st.global.u32 [report+<report.block>+4], word;
  mov.u32 word, %ctaid.z; st.global.u32 [report+<report.block>+8], word;
  mov.u32 word, %tid.x; st.global.u32 [report+<report.thread>], word;
  mov.u32 word, %tid.y; st.global.u32 [report+<report.thread>+4], word;
  mov.u32 word, %tid.z; st.global.u32 [report+<report.thread>+8], word;
  setp.ne.u64 p, cause, <assert>;
  @p exit;
  add.u64 end, address, <longest_text>;
copy: .pragma "nounroll";
  ld.u8 word, [address];
  st.global.u8 [report+<report.text>], word;
  add.u64 address, address, 1;
  add.u64 report, report, 1;
  setp.ne.u32 p, word, 0;
  setp.lt.and.u64 p, address, end, p;
  @p bra copy;
  exit;
)};

#define FAIL(cause, address, low, high) { \
  .param .b64 a, b, c, d, e; \
  st.param.b64 [a], site; st.param.b64 [b], cause; st.param.b64 [c], address; \
  st.param.b64 [d], low; st.param.b64 [e], high; \
  call __guard_fail, (a, b, c, d, e); \
  exit; \
}

static const Routine assert_routine = {"assert", {"site", "address"}, 0, PTX(
  FAIL(<assert>, address, 0, 0)
)};

/* Reading the host's memory is slow, so it is done about once a millisecond, by the first thread to
   see that the clock has moved. Once any thread has failed, the others stop too, because they may
   be waiting for it. */
static const Routine poll_routine = {"poll", {"site"}, 0, PTX(
  ld.<space>.v2.u64 {control, report}, [__guard_table];
  ld.volatile.global.v2.u32 {word, other}, [control+<control.stopped>];
  setp.ne.u32 p, word, 0;
  @p exit;
  mov.u32 word, %globaltimer_lo;
  shr.u32 word, word, 20;
  setp.eq.u32 p, word, other;
  @p ret;
  atom.global.exch.b32 other, [control+<control.tick>], word;
  setp.eq.u32 p, word, other;
  @p ret;
  ld.<space>.u32 word, [__guard_table+<table.launch>];
  st.volatile.global.u32 [report+<report.running>], word;
  ld.volatile.global.u32 other, [report+<report.stop>];
  setp.ne.u32 p, word, other;
  @p ret;
  FAIL(<stopped>, 0, 0, 0)
)};

/* ---- Barriers ---- */

#define IF_ALL_ZERO(x, y, z) \
  mov.u32 word, x; mov.u32 other, y; or.b32 word, word, other; \
  mov.u32 other, z; or.b32 word, word, other; \
  setp.eq.u32 p, word, 0;

/* Tells the host that the kernel has started. It may get stuck at a barrier before it ever
   polls. */
static const Routine announce_routine = {"announce", {NULL}, 0, PTX(
  IF_ALL_ZERO(%ctaid.x, %ctaid.y, %ctaid.z)
  @!p ret;
  IF_ALL_ZERO(%tid.x, %tid.y, %tid.z)
  @!p ret;
  ld.<space>.v2.u64 {control, report}, [__guard_table];
  ld.<space>.u32 word, [__guard_table+<table.launch>];
  st.volatile.global.u32 [report+<report.running>], word;
  ret;
)};

/* A hardware barrier with a thread count waits for ever for a warp that has exited, so these
   replace it. Each is one word: the count of arrived threads, and in the upper half the phase. */
static const Routine clear_barriers_routine = {"clear_barriers", {NULL}, 0, PTX(
  IF_ALL_ZERO(%tid.x, %tid.y, %tid.z)
  @p st.shared.v4.u32 [__guard_barriers], {0, 0, 0, 0};
  @p st.shared.v4.u32 [__guard_barriers+16], {0, 0, 0, 0};
  @p st.shared.v4.u32 [__guard_barriers+32], {0, 0, 0, 0};
  @p st.shared.v4.u32 [__guard_barriers+48], {0, 0, 0, 0};
  barrier.sync 0;
  ret;
)};

/* As in the hardware, a warp counts as 32 threads once all its live threads have arrived. */
static const Routine barrier_routine = {"barrier", {"site", "number", "size", "waits"}, 0, PTX(
  .reg .b32 lanes, leader, needed, phase;
  and.b64 number, number, 15;
  mov.u64 at, __guard_barriers;
  mad.lo.u64 at, number, 4, at;
  cvt.u32.u64 needed, size;
  membar.cta;
  bar.warp.sync -1;
  setp.eq.u32 p, 0, 0;
  vote.sync.ballot.b32 lanes, p, -1;
  bfind.u32 leader, lanes;
  mov.u32 word, %laneid;
  setp.ne.u32 p, word, leader;
  mov.u32 phase, 0;
  @p bra counted;
count:
  ld.volatile.shared.u32 word, [at];
  and.b32 phase, word, 0xFFFF0000;
  add.u32 other, word, 32;
  sub.u32 tag, other, phase;
  setp.ge.u32 p, tag, needed;
  @p add.u32 other, phase, 0x10000;
  atom.shared.cas.b32 other, [at], word, other;
  setp.ne.u32 p, other, word;
  @p bra count;
counted:
  shfl.sync.idx.b32 phase, phase, leader, 31, -1;
  setp.eq.u64 p, waits, 0;
  @p ret;
  mov.u32 other, 0;
wait:
  ld.volatile.shared.u32 word, [at];
  and.b32 word, word, 0xFFFF0000;
  setp.ne.u32 p, word, phase;
  @p bra released;
  add.u32 other, other, 1;
  and.b32 tag, other, 1023;
  setp.ne.u32 p, tag, 0;
  @p bra wait;
  {
    .param .b64 a;
    st.param.b64 [a], site;
    call __guard_poll, (a);
  }
  bra wait;
released:
  membar.cta;
  bar.warp.sync -1;
  ret;
)};

/* ---- Calls ---- */

static const Routine callee_routine = {"callee", {"site", "address"}, 0, PTX(
  <return_if_callee>
  FAIL(<bad_call>, address, 0, 0)
)};

/* The address of a local variable tells how deep the stack is. It starts at the same place in every
   thread, and grows downwards. */
#define FIND_STACK \
  .local .b8 marker; \
  mov.u64 address, marker; \
  ld.<space>.u64 control, [__guard_table]; \
  ld.global.u64 start, [control+<control.stack_start>];

static const Routine mark_stack_routine = {"mark_stack", {NULL}, 0, PTX(
  FIND_STACK
  setp.ne.u64 p, start, address;
  @p st.global.u64 [control+<control.stack_start>], address;
  ret;
)};

static const Routine descend_routine = {"descend", {"site"}, 0, PTX(
  FIND_STACK
  ld.<space>.u32 word, [__guard_table+<table.stack_reserve>];
  cvt.u64.u32 size, word;
  add.u64 size, size, start;
  sub.u64 size, size, address;
  ld.global.u64 last, [control+<control.stack_size>];
  setp.le.s64 p, size, last;
  @p ret;
  FAIL(<stack>, last, 0, 0)
)};

/* ---- The heap ---- */

#define FIND_HEAP \
  ld.<space>.u64 control, [__guard_table]; \
  ld.global.u64 heap, [control+<control.heap>];

/* The heap's shadow has a word for each granule of 16 bytes: how many of them are in use (bits 0 to
   4), whether a block starts there (bit 5), and a tag of the address's high bits, since distant
   granules share a word. Every block ends with a granule that is not full. This sets `at` to the
   word's address, `word` to its value, and `tag` to the address's tag. */
#define FIND_GRANULE(address) \
  shr.u64 at, address, 4; \
  div.u64 last, at, <granules>; \
  cvt.u32.u64 tag, last; \
  shl.b32 tag, tag, 6; \
  rem.u64 at, at, <granules>; \
  mad.lo.u64 at, at, 4, heap; \
  ld.volatile.global.u32 word, [at];

static const Routine malloc_routine = {"malloc", {"site", "size"}, 8, PTX(
  or.b64 end, size, 15;
  {
    .param .b64 wanted, given;
    st.param.b64 [wanted], end;
    call (given), malloc, (wanted);
    ld.param.b64 base, [given];
  }
  setp.eq.u64 p, base, 0;
  @p bra done;
  FIND_HEAP
  mov.u64 address, base;
  mov.u32 other, 32;
mark: .pragma "nounroll";
  FIND_GRANULE(address)
  min.u64 last, size, 16;
  cvt.u32.u64 word, last;
  or.b32 word, word, tag;
  or.b32 word, word, other;
  st.volatile.global.u32 [at], word;
  mov.u32 other, 0;
  setp.ge.u64 p, size, 16;
  sub.u64 size, size, 16;
  add.u64 address, address, 16;
  @p bra mark;
done:
  st.param.b64 [out], base;
  ret;
)};

static const Routine free_routine = {"free", {"site", "base"}, 0, PTX(
  setp.eq.u64 p, base, 0;
  @p ret;
  FIND_HEAP
  FIND_GRANULE(base)
  xor.b32 word, word, tag;
  shr.u32 word, word, 5;
  and.b64 last, base, 15;
  setp.eq.u32 p, word, 1;
  setp.eq.and.u64 p, last, 0, p;
  mov.u64 address, base;
  @p bra clear;
  FAIL(<bad_free>, base, 0, 0)
clear: .pragma "nounroll";
  FIND_GRANULE(address)
  st.volatile.global.u32 [at], 0;
  add.u64 address, address, 16;
  and.b32 word, word, 16;
  setp.ne.u32 p, word, 0;
  @p bra clear;
  membar.gl;
  {
    .param .b64 block;
    st.param.b64 [block], base;
    call free, (block);
  }
  ret;
)};

/* ---- Accesses ---- */

/* Widens a frame to cover a range. Frames only grow, so a stale read only costs an atomic. */
static const Routine publish_routine = {"publish", {"frame", "low", "high"}, 0, PTX(
  mov.u64 at, __guard_frames;
  mad.lo.u64 at, frame, 16, at;
  ld.global.v2.u64 {start, end}, [at];
  not.b64 low, low;
  setp.gt.u64 p, low, start;
  @p red.global.max.u64 [at], low;
  setp.gt.u64 p, high, end;
  @p red.global.max.u64 [at+8], high;
  ret;
)};

/* Each search goes to `found`, with a range from `start` to `end`, or else falls through. */
#define TRY_RANGE \
  sub.s64 last, end, size; \
  setp.ge.s64 p, address, start; \
  setp.le.and.s64 p, address, last, p; \
  @p bra found;

#define SEARCH_FRAMES \
  mov.u64 at, __guard_frames; \
  add.u64 stop, at, <frame_bytes>; \
frames: .pragma "nounroll"; \
  ld.global.v2.u64 {start, end}, [at]; \
  not.b64 start, start; \
  TRY_RANGE \
  add.u64 at, at, 16; \
  setp.lt.u64 p, at, stop; \
  @p bra frames;

#define SEARCH_LIVE \
  ld.<space>.u32 word, [__guard_table+<table.any_array>]; \
  setp.eq.u32 p, word, 0; \
  @p bra not_live; \
  ld.<space>.u64 control, [__guard_table]; \
  ld.global.u64 at, [control+<control.live>]; \
  ld.global.u32 word, [control+<control.live_count>]; \
halve: \
  setp.eq.u32 p, word, 0; \
  @p bra not_live; \
  shr.u32 other, word, 1; \
  mad.wide.u32 stop, other, 16, at; \
  ld.global.v2.u64 {start, end}, [stop]; \
  TRY_RANGE \
  setp.ge.s64 p, address, start; \
  @p add.u64 at, stop, 16; \
  @p sub.u32 word, word, 1; \
  shr.u32 word, word, 1; \
  bra halve; \
not_live:

#define SEARCH_TABLE \
  ld.<space>.u32 word, [__guard_table+<table.first_array>]; \
  mov.u64 stop, __guard_table; \
  mad.wide.u32 at, word, 16, stop; \
  add.u64 stop, stop, <range_bytes>; \
windows: .pragma "nounroll"; \
  setp.ge.u64 p, at, stop; \
  @p bra not_listed; \
  ld.<space>.v2.u64 {start, end}, [at+<table.ranges>]; \
  TRY_RANGE \
  add.u64 at, at, 16; \
  bra windows; \
not_listed:

/* An access is tested by its last byte. A heap block may be freed at any time, so the range that is
   returned for later quick tests is empty. */
#define SEARCH_HEAP \
  FIND_HEAP \
  setp.eq.u64 p, heap, 0; \
  @p bra outside; \
  add.u64 end, address, size; \
  sub.u64 end, end, 1; \
  FIND_GRANULE(end) \
  xor.b32 word, word, tag; \
  and.b32 word, word, ~32; \
  cvt.u32.u64 other, end; \
  and.b32 other, other, 15; \
  setp.le.u32 p, word, 16; \
  setp.lt.and.u32 p, other, word, p; \
  mov.u64 start, 0; \
  mov.u64 end, 0; \
  @p bra found;

/* Cooperative groups keep a grid's barrier, and scratch for tiles, in memory of the driver's. */
static const char search_grid_barrier[] = PTX(
  mov.u32 other, %envreg1;
  mov.u32 word, %envreg2;
  mov.b64 start, {word, other};
  setp.ne.u64 p, start, 0;
  selp.u64 end, 8, 0, p;
  add.u64 end, end, start;
  TRY_RANGE
);

static const char search_reserved_shared[] = PTX(
  mov.u32 word, %reserved_smem_offset_1;
  cvt.u64.u32 start, word;
  cvta.shared.u64 start, start;
  add.u64 end, start, 1024;
  TRY_RANGE
);

/* Accesses to the shared memory of a cluster's other blocks are not checked. */
static const char search_cluster[] = PTX(
  .reg .pred own;
  isspacep.shared::cta own, address;
  isspacep.shared::cluster p, address;
  @own setp.ne.u32 p, 0, 0;
  mov.u64 start, 0;
  mov.u64 end, 0;
  @p bra found;
);

/* The exact test, of the sites from `site` up to the next empty one. Their accesses are expected
   between `low` and `high`. It returns the range in which it found the last one. */
static const Routine test_routine = {"test", {"site", "base", "low", "high"}, 16, PTX(
  mov.u64 start, 0;
  mov.u64 end, 0;
next: .pragma "nounroll";
  mov.u64 at, __guard_sites;
  mad.lo.u64 at, site, 8, at;
  ld.global.v2.u32 {other, word}, [at];
  setp.eq.u32 p, word, 0;
  @p bra done;
  cvt.s64.s32 address, other;
  add.s64 address, address, base;
  and.b32 other, word, <strict> - 1;
  cvt.u64.u32 size, other;
  TRY_RANGE
  mov.u64 start, low;
  mov.u64 end, high;
  TRY_RANGE
  setp.ge.u32 p, word, <strict>;
  setp.ne.and.u64 p, high, 0, p;
  @p bra outside;
  SEARCH_FRAMES
  SEARCH_LIVE
  SEARCH_TABLE
  <other_searches>
  SEARCH_HEAP
outside:
  mov.u64 cause, <bounds>;
  bra failed;
found:
  sub.u64 last, size, 1;
  and.b64 last, last, address;
  setp.eq.u64 p, last, 0;
  @p add.u64 site, site, 1;
  @p bra next;
  mov.u64 cause, <misaligned>;
failed:
  FAIL(cause, address, low, high)
done:
  st.param.b64 [out], start;
  st.param.b64 [out+8], end;
  ret;
)};

/* ---- printf ---- */

#define TEST_BYTE(address) { \
  .param .b64 a, b, c, d; \
  .param .align 8 .b8 window[16]; \
  st.param.b64 [a], site; st.param.b64 [b], address; st.param.b64 [c], 0; st.param.b64 [d], 0; \
  call (window), __guard_test, (a, b, c, d); \
}

#define NEXT_LETTER \
  ld.u8 word, [at]; \
  add.u64 at, at, 1; \
  setp.eq.u32 p, word, 0; \
  @p bra print;

/* A set has a bit for each of the 64 characters from '@'. */
#define IS_ONE_OF(set) \
  sub.u32 other, word, 64; \
  shr.u64 last, set, other; \
  and.b64 last, last, 1; \
  setp.ne.u64 p, last, 0;

/* Follows the format, and tests where each value and each string starts. */
static const Routine vprintf_routine = {"vprintf", {"site", "format", "values"}, 4, PTX(
  setp.eq.u64 p, format, 0;
  @p bra print;
  TEST_BYTE(format)
  mov.u64 at, format;
  mov.u64 address, values;
text:
  NEXT_LETTER
  setp.ne.u32 p, word, 37; /* % */
  @p bra text;
  mov.u64 size, 4;
conversion:
  NEXT_LETTER
  setp.eq.u32 p, word, 37;
  @p bra text;
  setp.eq.u32 p, word, 42; /* a width from the values */
  @p add.u64 address, address, 4;
  IS_ONE_OF(<wide_letters>)
  @p mov.u64 size, 8;
  IS_ONE_OF(<final_letters>)
  @!p bra conversion;
  add.u64 address, address, size;
  sub.u64 address, address, 1;
  neg.s64 last, size;
  and.b64 address, address, last;
  TEST_BYTE(address)
  mov.u64 base, 0;
  setp.eq.u32 p, word, 115; /* s */
  @p ld.u64 base, [address];
  add.u64 address, address, size;
  setp.eq.u64 p, base, 0;
  @p bra text;
  TEST_BYTE(base)
  bra text;
print:
  {
    .param .b64 a, b;
    .param .b32 count;
    st.param.b64 [a], format;
    st.param.b64 [b], values;
    call (count), vprintf, (a, b);
    ld.param.b32 word, [count];
  }
  st.param.b32 [out], word;
  ret;
)};
/* NOLINTEND(bugprone-macro-parentheses) */
