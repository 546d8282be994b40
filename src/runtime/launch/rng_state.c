#include "runtime/launch/rng_state.h"

#include "base/clock.h"
#include "runtime/stream/capture.h"
#include "runtime/stream/stream.h"

#include <sys/random.h>

typedef struct Generator {
  Attachment attachment;
  bool seeded;
  uint64_t seed, sequence;
} Generator;

/* The tickets of one graph. A replay takes as many from the generator, so it draws the very
   numbers that the same calls would draw outside a graph. */
typedef struct Draws {
  Attachment attachment;
  Generator *generator;
  Buffer *replay;
  bool hooked;
  uint64_t count;
} Draws;

static void close_generator(Attachment *attachment) { ((Generator *)attachment)->seeded = false; }

static void close_draws(Attachment *attachment) { buffer_release(((Draws *)attachment)->replay); }

/* As with math.random, a program that sets no seed gets other numbers on each run. */
static uint64_t fresh_seed(void) {
  uint64_t seed;
  if (getrandom(&seed, sizeof seed, GRND_NONBLOCK) == sizeof seed) return seed;
  return (uint64_t)(clock_seconds() * 1e9) ^ (uintptr_t)&seed;
}

static Status find_generator(Runtime *runtime, Generator **out) {
  Generator *generator = attachment_get(&runtime->attachments, close_generator, sizeof *generator);
  if (!generator) return ERR_HOST_MEMORY;
  if (!generator->seeded) generator->seed = fresh_seed();
  generator->seeded = true;
  *out = generator;
  return OK;
}

Status random_seed(Runtime *runtime, uint64_t seed) {
  Generator *generator;
  TRY(find_generator(runtime, &generator));
  generator->seed = seed;
  generator->sequence = 0;
  return OK;
}

static Status renew_draws(void *data, Stream *stream) {
  Draws *draws = data;
  uint64_t values[2] = {draws->generator->seed, draws->generator->sequence};
  draws->generator->sequence += draws->count;
  return DRIVER_CALL(stream->context, cuMemcpyHtoDAsync, draws->replay->address, values,
                     sizeof values, stream->handle);
}

static Access replay_access(const Draws *draws, bool writes) {
  return (Access){draws->replay, draws->replay->address, draws->replay->size, .writes = writes};
}

static Status find_draws(Stream *stream, Generator *generator, Draws **out) {
  Recording *recording = stream->recording;
  Draws *draws = *out =
      attachment_get(recording_attachments(recording), close_draws, sizeof *draws);
  if (!draws) return ERR_HOST_MEMORY;
  if (draws->hooked) return OK;
  draws->generator = generator;
  if (!draws->replay)
    TRY(buffer_create(stream->context, MEMORY_DEVICE, 2 * sizeof(uint64_t), stream,
                      &draws->replay));
  Access renewal = replay_access(draws, true);
  TRY(recording_use(recording, &renewal));
  TRY(recording_before_replay(recording, renew_draws, draws));
  draws->hooked = true;
  return OK;
}

Status random_ticket(Stream *stream, RandomTicket *ticket, Access *replay) {
  Generator *generator;
  TRY(find_generator(stream->context->runtime, &generator));
  if (!stream->recording) {
    *ticket = (RandomTicket){generator->seed, generator->sequence++, NULL};
    return OK;
  }
  Draws *draws;
  TRY(find_draws(stream, generator, &draws));
  *ticket =
      (RandomTicket){generator->seed, draws->count++, (void *)(uintptr_t)draws->replay->address};
  *replay = replay_access(draws, false);
  return OK;
}
