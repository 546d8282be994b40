/* Failures below the bindings: a status for code to test and a message for the user. */
#ifndef CUDALUA_BASE_STATUS_H
#define CUDALUA_BASE_STATUS_H

#define CUDALUA_VERSION "0.1.0"

#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

/* The compiler moves branches that call a COLD function out of the hot code. */
#define COLD __attribute__((cold))
/* For the path of a launch. The driver's own code empties the processor's first caches, so it pays
   to have these functions side by side. */
#define HOT __attribute__((hot))
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

typedef enum Status {
  OK,
  ERR_USAGE,         /* the caller asked for something wrong */
  ERR_HOST_MEMORY,   /* malloc failed */
  ERR_DEVICE_MEMORY, /* worth retrying after a collection */
  ERR_UNAVAILABLE,   /* a library or a device is missing */
  ERR_DRIVER,
  ERR_COMPILE,
  ERR_KERNEL, /* a kernel misbehaved, timed out or was interrupted */
  ERR_IO
} Status;

/* The message is per thread and has a fixed size, so that failing never allocates. The arguments
   may include failure_text() itself, to add context to an earlier message. */
COLD void failure_set(const char *format, ...) PRINTF_LIKE(1, 2);
void failure_append(const char *format, ...) PRINTF_LIKE(1, 2);
const char *failure_text(void);

/* `return fail(ERR_USAGE, "...", ...)` sets the message and gives the status. */
#define fail(status, ...) (failure_set(__VA_ARGS__), (status))

#define TRY(call)                                                                                  \
  do {                                                                                             \
    Status try_status = (call);                                                                    \
    if (try_status != OK) return try_status;                                                       \
  } while (0)

#endif
