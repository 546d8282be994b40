#include "base/fault.h"

#include "base/status.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

/* An address further than this from every region is reported as an address, not as an index. */
#define FARTHEST_INDEX (1ULL << 36)

enum { NULL_PAGE = 65536 };

/* A message in a fixed buffer, cut where it does not fit. */
typedef struct Wording {
  char *text;
  size_t size, length;
} Wording;

static void say(Wording *wording, const char *format, ...) PRINTF_LIKE(2, 3);
static void say(Wording *wording, const char *format, ...) {
  if (wording->length >= wording->size) return;
  va_list arguments;
  va_start(arguments, format);
  int length = vsnprintf(wording->text + wording->length, wording->size - wording->length, format,
                         arguments);
  va_end(arguments);
  if (length > 0) wording->length += (size_t)length;
}

/* Overruns are far more common than underruns, so a distance before the start counts fourfold. */
static uint64_t distance_to(const Region *region, uint64_t address) {
  if (address < region->address) {
    uint64_t gap = region->address - address;
    return gap < FARTHEST_INDEX / 4 ? 4 * gap : gap;
  }
  uint64_t offset = address - region->address;
  return offset < region->size ? 0 : offset - region->size + 1;
}

static bool is_null(const Fault *fault) {
  return (fault->space == FAULT_GLOBAL || fault->space == FAULT_GENERIC) &&
         fault->address < NULL_PAGE;
}

static const Region *nearest_region(const Fault *fault, const AllowedRanges *watch) {
  if (fault->nearest.name[0] || fault->nearest.size) return &fault->nearest;
  if (fault->space != FAULT_GLOBAL && fault->space != FAULT_GENERIC) return NULL;
  const Region *nearest = NULL;
  uint64_t least = FARTHEST_INDEX;
  for (size_t i = 0; i < watch->region_count; i++) {
    const Region *region = &watch->regions[i];
    uint64_t distance = distance_to(region, fault->address);
    if (is_null(fault) && region->address) continue;
    if (distance < least || (nearest && distance == least && !nearest->name[0])) {
      least = distance;
      nearest = region;
    }
  }
  return nearest;
}

static void say_address(Wording *wording, const Fault *fault) {
  static const char *const spaces[] = {"", "shared ", "local ", "constant ", ""};
  say(wording, "%" PRIu32 " byte%s at %saddress 0x%" PRIx64, fault->size,
      fault->size == 1 ? "" : "s", spaces[fault->space], fault->address);
}

static void say_outside(Wording *wording, const Fault *fault, const Region *region) {
  int64_t element = region->element_size ? region->element_size : fault->size ? fault->size : 1;
  int64_t offset = (int64_t)(fault->address - region->address);
  int64_t count = (int64_t)region->size / element;
  int64_t index = offset / element - (offset % element < 0);
  /* A wide access may start inside the region. Name the first element that is outside it. */
  if (index >= 0 && index < count) index = count;
  if (region->name[0])
    say(wording, "%s[%" PRId64 "], ", region->name, index);
  else
    say(wording, "element %" PRId64 " of %s array, ", index,
        fault->space == FAULT_LOCAL ? "a local" : "an");
  say(wording, "%s its %" PRId64 " element%s", index < 0 ? "before" : "past", count,
      count == 1 ? "" : "s");
}

static void say_access(Wording *wording, const Fault *fault, const AllowedRanges *watch) {
  const Region *region = nearest_region(fault, watch);
  say(wording, "%s ", fault->writes ? "wrote" : "read");
  if (fault->kind == FAULT_BOUNDS && region) {
    say_outside(wording, fault, region);
    return;
  }
  say_address(wording, fault);
  if (fault->kind == FAULT_MISALIGNED) {
    say(wording, ", which is misaligned");
    if (region && region->name[0])
      say(wording, ": byte %" PRId64 " of %s", (int64_t)(fault->address - region->address),
          region->name);
  } else if (is_null(fault)) {
    say(wording, ", through a null pointer");
  } else {
    say(wording, ", outside every array that it may touch");
  }
}

/* Formats the number by hand, because "%g" follows the host's locale. */
static void say_seconds(Wording *wording, double seconds) {
  uint64_t micro = seconds < 1e12 ? (uint64_t)(seconds * 1e6 + 0.5) : UINT64_MAX;
  uint64_t fraction = micro % 1000000;
  int digits = 6;
  for (; fraction && fraction % 10 == 0; fraction /= 10) digits--;
  say(wording, "%" PRIu64, micro / 1000000);
  if (fraction) say(wording, ".%0*" PRIu64, digits, fraction);
  say(wording, " s");
}

static void say_cause(Wording *wording, const Fault *fault, const AllowedRanges *watch) {
  switch (fault->kind) {
  case FAULT_BOUNDS:
  case FAULT_MISALIGNED: say_access(wording, fault, watch); break;
  case FAULT_ASSERT:
    say(wording, "failed an assertion%s%s", fault->detail[0] ? ": " : "", fault->detail);
    break;
  case FAULT_TRAP: say(wording, "executed a trap"); break;
  case FAULT_TIMEOUT:
    say(wording, "was stopped by its timeout of ");
    say_seconds(wording, watch->timeout);
    break;
  case FAULT_INTERRUPT: say(wording, "was interrupted"); break;
  default: say(wording, "%s", fault->detail); break;
  }
}

static void say_index(Wording *wording, const char *what, const uint32_t index[3]) {
  if (index[2])
    say(wording, "%s (%" PRIu32 ", %" PRIu32 ", %" PRIu32 ")", what, index[0], index[1], index[2]);
  else if (index[1])
    say(wording, "%s (%" PRIu32 ", %" PRIu32 ")", what, index[0], index[1]);
  else
    say(wording, "%s %" PRIu32, what, index[0]);
}

void fault_describe(const Fault *fault, const AllowedRanges *watch, char *text, size_t size) {
  static const AllowedRanges unwatched = {0};
  Wording wording = {text, size, 0};
  if (!watch) watch = &unwatched;
  say(&wording, "%s ", watch->kernel ? watch->kernel : "a kernel");
  say_cause(&wording, fault, watch);
  say(&wording, " (");
  if (fault->line) say(&wording, "%s:%d, ", fault->file, fault->line);
  say_index(&wording, "block", fault->block);
  say_index(&wording, ", thread", fault->thread);
  if (watch->site) say(&wording, "; launched at %s", watch->site);
  say(&wording, ")");
}
