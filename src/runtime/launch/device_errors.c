#include "runtime/launch/device_errors.h"

#include "base/memory.h"

#include <stdio.h>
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

/* As Lua's tostring, which gives a float that looks like an integer a ".0". */
static void append_float(double number) {
  char digits[32];
  snprintf(digits, sizeof digits, "%.14g", number);
  failure_append("%s%s", digits, digits[strspn(digits, "-0123456789")] ? "" : ".0");
}

/* `conversion` is one of string.format's, such as "%5.2f", which the translator has checked. */
static void append_converted(const char *conversion, int length, bool is_float, int64_t bits) {
  char format[32], letter = conversion[length - 1];
  double number;
  memcpy(&number, &bits, sizeof number);
  snprintf(format, sizeof format, "%.*s%s%c", length - 1, conversion,
           is_float || letter == 'c' ? "" : "ll", letter);
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
  if (letter == 's')
    append_float(number);
  else if (is_float)
    failure_append(format, number);
  else if (letter == 'c')
    failure_append(format, (int)bits);
  else
    failure_append(format, (long long)bits);
#pragma GCC diagnostic pop
}

/* Appends the value of the placeholder at the start of `text`, or else its first character. Returns
   the rest of the text. */
static const char *append_piece(const char *text, const ErrorBuffer *letter) {
  bool is_float = text[0] == '{' && text[1] == 'f';
  const char *digit = text + 1 + is_float;
  bool has_value = text[0] == '{' && *digit >= '1' && *digit <= '0' + ERROR_BUFFER_VALUES;
  int length = has_value && digit[1] == '%' ? 2 + (int)strspn(digit + 2, "-+ #.0123456789") : 0;
  bool is_known = !length || (length < 24 && digit[length] &&
                              strchr(is_float ? "eEfgGs" : "diuxXoc", digit[length]));
  if (!has_value || !is_known || digit[1 + length] != '}') {
    failure_append("%c", *text);
    return text + 1 + (text[0] == '{' && text[1] == '{');
  }
  const char *usual = is_float ? "%.14g" : "%d";
  append_converted(length ? digit + 1 : usual, length ? length : (int)strlen(usual), is_float,
                   letter->values[*digit - '1']);
  return digit + 2 + length;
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
