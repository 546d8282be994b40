/* The functions that a device provides: printf, assert, malloc and free. */
#include "base/text.h"
#include "emulator/interp/decode.h"
#include "emulator/interp/history.h"
#include "emulator/interp/real.h"
#include "emulator/interp/space.h"

#include <locale.h>
#include <stdio.h>

enum { MAX_FIELD = 1 << 16, MALLOC_ALIGNMENT = 16 };

/* One thread in one call. */
typedef struct Caller {
  Warp *warp;
  const Op *op;
  int lane;
} Caller;

static bool read_string(const Caller *caller, uint64_t address, uint64_t most, Text *text) {
  for (uint64_t i = 0; i < most; i++) {
    char letter;
    if (!read_generic(caller->warp, caller->op, caller->lane, address + i, &letter, 1))
      return false;
    if (!letter) break;
    text_add_bytes(text, &letter, 1);
  }
  return (caller->warp->machine->status = text_status(text)) == OK;
}

typedef struct Printer {
  Caller caller;
  const char *format; /* what is left of it */
  uint64_t next;      /* the address after the last argument */
  uint64_t count;     /* of the arguments so far */
} Printer;

static bool next_argument(Printer *printer, uint32_t size, uint64_t *value) {
  const Caller *caller = &printer->caller;
  uint64_t address = (printer->next + size - 1) / size * size;
  printer->next = address + size;
  printer->count++;
  *value = 0;
  return read_generic(caller->warp, caller->op, caller->lane, address, value, size);
}

/* A width or a precision. */
static bool read_field(Printer *printer, int *field) {
  int64_t number = 0;
  if (*printer->format == '*') {
    uint64_t value;
    printer->format++;
    if (!next_argument(printer, 4, &value)) return false;
    number = (int32_t)value;
  }
  for (; *printer->format >= '0' && *printer->format <= '9'; printer->format++)
    if (number >= 0 && number < MAX_FIELD) number = number * 10 + (*printer->format - '0');
  *field = number > MAX_FIELD ? MAX_FIELD : number < -MAX_FIELD ? -MAX_FIELD : (int)number;
  return true;
}

typedef struct Conversion {
  char flags[6];
  int width, precision;
  int bits; /* of an integer */
  char letter;
} Conversion;

static bool parse_conversion(Printer *printer, Conversion *conversion) {
  *conversion = (Conversion){.precision = -1, .bits = 32};
  for (size_t count = 0; *printer->format && strchr("-+ #0", *printer->format); printer->format++)
    if (!strchr(conversion->flags, *printer->format)) conversion->flags[count++] = *printer->format;
  if (!read_field(printer, &conversion->width)) return false;
  if (*printer->format == '.') {
    printer->format++;
    if (!read_field(printer, &conversion->precision)) return false;
  }
  for (; *printer->format && strchr("hlzjtL", *printer->format); printer->format++)
    conversion->bits = *printer->format != 'h' ? 64 : conversion->bits == 16 ? 8 : 16;
  conversion->letter = *printer->format;
  if (conversion->letter) printer->format++;
  return true;
}

static bool print_string(Printer *printer, const Conversion *conversion, int width) {
  uint64_t address, most = conversion->precision < 0 ? UINT64_MAX : (uint64_t)conversion->precision;
  Text text = {0};
  bool read = next_argument(printer, 8, &address) &&
              (!address || read_string(&printer->caller, address, most, &text));
  if (read) printf("%*s", width, address ? text_string(&text) : "(null)");
  text_free(&text);
  return read;
}

static bool print_value(Printer *printer, const Conversion *conversion) {
  char letter = conversion->letter, format[16];
  int width = conversion->width, precision = conversion->precision;
  if (strchr(conversion->flags, '-') && width > 0) width = -width;
  if (letter == 's') return print_string(printer, conversion, width);
  bool real = strchr("aAeEfFgG", letter), wide = real || letter == 'p' || conversion->bits == 64;
  uint64_t value;
  if (!next_argument(printer, wide ? 8 : 4, &value)) return false;
  snprintf(format, sizeof format, "%%%s*.*%s%c", conversion->flags, real ? "" : "ll", letter);
  if (real)
    printf(format, width, precision, bits_double(value));
  else if (letter == 'c')
    printf("%*c", width, (int)value);
  else if (letter == 'p')
    printf("%*p", width, (void *)host_pointer(value));
  else
    printf(format, width, precision, extend(value, conversion->bits, strchr("di", letter)));
  return true;
}

static bool print(Printer *printer) {
  while (*printer->format) {
    const char *start = printer->format++;
    Conversion conversion = {0};
    if (*start == '%' && !parse_conversion(printer, &conversion)) return false;
    if (conversion.letter == '%')
      putchar('%');
    else if (!conversion.letter || !strchr("diouxXcpsaAeEfFgG", conversion.letter))
      fwrite(start, 1, printer->format - start, stdout);
    else if (!print_value(printer, &conversion))
      return false;
  }
  return true;
}

/* A kernel writes 1.5 whatever the host's locale. */
static bool print_in_c_locale(Printer *printer) {
  locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0), hosts = uselocale(plain);
  flockfile(stdout);
  bool printed = print(printer);
  funlockfile(stdout);
  uselocale(hosts);
  if (plain) freelocale(plain);
  return printed;
}

static bool call_vprintf(Warp *warp, const Op *op, int lane, const uint64_t *arguments,
                         uint64_t *result) {
  *result = UINT64_MAX;
  if (!arguments[0]) return true;
  Printer printer = {.caller = {warp, op, lane}, .next = arguments[1]};
  Text format = {0};
  bool printed = read_string(&printer.caller, arguments[0], UINT64_MAX, &format);
  printer.format = text_string(&format);
  printed = printed && print_in_c_locale(&printer);
  text_free(&format);
  warp->machine->printed = true;
  *result = printer.count;
  return printed;
}

/* The arguments are the condition, the file and the line. */
static bool call_assertfail(Warp *warp, const Op *op, int lane, const uint64_t *arguments,
                            uint64_t *result) {
  *result = 0;
  Caller caller = {warp, op, lane};
  Text condition = {0}, file = {0};
  if (read_string(&caller, arguments[0], FAULT_TEXT_SIZE, &condition) &&
      read_string(&caller, arguments[1], FAULT_TEXT_SIZE, &file)) {
    Fault *fault = report(warp, op, lane, FAULT_ASSERT);
    snprintf(fault->detail, sizeof fault->detail, "%s", text_string(&condition));
    if (!op->source->location) {
      snprintf(fault->file, sizeof fault->file, "%s", text_string(&file));
      fault->line = (int)arguments[2];
    }
  }
  text_free(&condition);
  text_free(&file);
  return false;
}

/* The second argument, if there is one, is an alignment. */
static bool call_malloc(Warp *warp, const Op *op, int lane, const uint64_t *arguments,
                        uint64_t *result) {
  (void)op, (void)lane;
  Machine *machine = warp->machine;
  uint64_t alignment = arguments[1] > MALLOC_ALIGNMENT ? arguments[1] : MALLOC_ALIGNMENT;
  machine->status = heap_allocate(&machine->module->heap, arguments[0], alignment, NULL, result);
  if (machine->history && *result) history_forget(machine, host_pointer(*result), arguments[0]);
  return machine->status == OK;
}

static bool call_free(Warp *warp, const Op *op, int lane, const uint64_t *arguments,
                      uint64_t *result) {
  Machine *machine = warp->machine;
  *result = 0;
  memset(machine->recent, 0, sizeof machine->recent);
  if (!arguments[0] || heap_release(&machine->module->heap, arguments[0])) return true;
  report_other(warp, op, lane, "freed %#llx, which is not a live block from malloc",
               (unsigned long long)arguments[0]);
  return false;
}

Builtin *find_builtin(const PtxFunction *function) {
  static Builtin *const builtins[] = {call_vprintf, call_assertfail, call_malloc, call_malloc,
                                      call_free};
  int index =
      word_index("vprintf __assertfail malloc __cuda_syscall_aligned_malloc free", function->name);
  return index < 0 ? NULL : builtins[index];
}
