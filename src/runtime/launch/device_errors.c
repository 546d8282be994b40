#include "runtime/launch/device_errors.h"

#include "base/memory.h"

#include <inttypes.h>
#include <string.h>

typedef struct Message {
  const char *text;
  int list_length; /* of the list that starts here; 0 inside a list */
} Message;

/* Message i has the id i + 1. */
typedef struct Messages {
  Attachment attachment;
  Arena texts;
  Message *items;
  size_t count, capacity;
} Messages;

static void close_messages(Attachment *attachment) {
  Messages *messages = (Messages *)attachment;
  arena_free(&messages->texts);
  mem_free(messages->items);
}

static Messages *messages_of(Runtime *runtime) {
  return attachment_get(&runtime->attachments, close_messages, sizeof(Messages));
}

static bool starts_list(const Message *first, const char *const texts[], int count) {
  if (first->list_length != count) return false;
  for (int i = 0; i < count; i++)
    if (strcmp(first[i].text, texts[i]) != 0) return false;
  return true;
}

Status error_buffer_register(Runtime *runtime, const char *const texts[], int count,
                             uint32_t *first) {
  Messages *messages = messages_of(runtime);
  if (!messages) return ERR_HOST_MEMORY;
  size_t at = 0;
  while (at < messages->count && !starts_list(&messages->items[at], texts, count))
    at += (size_t)messages->items[at].list_length;
  *first = (uint32_t)at + 1;
  if (at < messages->count) return OK;
  TRY(mem_reserve(&messages->items, &messages->capacity, at + (size_t)count, sizeof(Message)));
  for (int i = 0; i < count; i++) {
    const char *copy = arena_strndup(&messages->texts, texts[i], strlen(texts[i]));
    if (!copy) return ERR_HOST_MEMORY;
    messages->items[at + (size_t)i] = (Message){copy, i ? 0 : count};
  }
  messages->count += (size_t)count;
  return OK;
}

Status error_buffer_address(Context *context, CUdeviceptr *address) {
  if (!context->error_buffer) {
    void *memory = NULL;
    TRY(DRIVER_CALL(context, cuMemHostAlloc, &memory, sizeof(ErrorBuffer),
                    CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP));
    context->error_buffer = memory;
    if (memory) *context->error_buffer = (ErrorBuffer){0};
  }
  *address = (uintptr_t)context->error_buffer;
  return OK;
}

/* Appends the value of the placeholder at the start of `text`, or else its first character. Returns
   the rest of the text. */
static const char *append_piece(const char *text, const ErrorBuffer *letter) {
  bool is_float = text[0] == '{' && text[1] == 'f';
  const char *digit = text + 1 + is_float;
  if (text[0] != '{' || *digit < '1' || *digit > '0' + ERROR_BUFFER_VALUES || digit[1] != '}') {
    failure_append("%c", *text);
    return text + 1;
  }
  int64_t integer = letter->values[*digit - '1'];
  double number;
  memcpy(&number, &integer, sizeof number);
  if (is_float)
    failure_append("%.14g", number);
  else
    failure_append("%" PRId64, integer);
  return digit + 2;
}

Status error_buffer_collect(Context *context) {
  if (!context->error_buffer || !*(volatile uint32_t *)&context->error_buffer->message) return OK;
  /* The kernel may still be running on another stream, and have written its id but not its
     values. */
  TRY(context_drain(context));
  ErrorBuffer letter = *context->error_buffer;
  *context->error_buffer = (ErrorBuffer){0};
  const Messages *messages = messages_of(context->runtime);
  if (!messages || letter.message > messages->count)
    return fail(ERR_KERNEL, "a kernel wrote outside its arrays; run it in checked mode");
  failure_set("%s", "");
  for (const char *text = messages->items[letter.message - 1].text; *text;)
    text = append_piece(text, &letter);
  return ERR_KERNEL;
}

void error_buffer_close(Context *context) {
  if (context->error_buffer) (void)DRIVER_CALL(context, cuMemFreeHost, context->error_buffer);
  context->error_buffer = NULL;
}
