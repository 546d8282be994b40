/* libedit offers the same interface as readline. The callback form lets the caller wait for keys,
   so that Ctrl-C needs no jump out of a signal handler. */
#include "terminal/editor.h"

#include "base/dynlib.h"

#include <dlfcn.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

typedef char *Generator(const char *word, int nth);

static struct {
  void (*install)(const char *prompt, void (*take)(char *line));
  void (*read_key)(void);
  void (*remove)(void);
  void (*add_history)(const char *entry);
  char **(*matches)(const char *word, Generator *generator);
  int (*insert)(const char *text);
  char **line;
  int *point, *completion_over, *append_character;
  char **(**complete)(const char *word, int start, int end);
  const char **name, **word_breaks;
  /* These are NULL where the library lacks them. */
  void (*reset_screen_size)(void), (*free_line_state)(void);
  void (*clean_up_signals)(void), (*check_signals)(void);
  int *keeps_handlers;
} rl;

static const DynlibSymbol needed[] = {{"rl_callback_handler_install", &rl.install},
                                      {"rl_callback_read_char", &rl.read_key},
                                      {"rl_callback_handler_remove", &rl.remove},
                                      {"add_history", &rl.add_history},
                                      {"rl_completion_matches", &rl.matches},
                                      {"rl_insert_text", &rl.insert},
                                      {"rl_line_buffer", &rl.line},
                                      {"rl_point", &rl.point},
                                      {"rl_attempted_completion_over", &rl.completion_over},
                                      {"rl_completion_append_character", &rl.append_character},
                                      {"rl_attempted_completion_function", &rl.complete},
                                      {"rl_readline_name", &rl.name},
                                      {"rl_basic_word_break_characters", &rl.word_breaks},
                                      {0}};
static const DynlibSymbol optional[] = {{"rl_reset_screen_size", &rl.reset_screen_size},
                                        {"rl_free_line_state", &rl.free_line_state},
                                        {"rl_callback_sigcleanup", &rl.clean_up_signals},
                                        {"rl_check_signals", &rl.check_signals},
                                        {"rl_persistent_signal_handlers", &rl.keeps_handlers},
                                        {0}};

static struct {
  Completer *completer;
  void *data;
  bool finished;
  char *line;
} reading;

static void call_if_offered(void (*function)(void)) {
  if (function) function();
}

/* The library frees each word with free(). */
static char *next_word(const char *start, int nth) {
  (void)start;
  const char *word = reading.completer(reading.data, *rl.line, *rl.point, nth);
  return word ? strdup(word) : NULL;
}

/* A tab is text if only blanks precede it, or if more input follows at once, as in a paste. */
static bool tab_is_text(void) {
  struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
  return strspn(*rl.line, " \t") >= (size_t)*rl.point || poll(&input, 1, 0) > 0;
}

static char **complete(const char *word, int start, int end) {
  (void)start, (void)end;
  *rl.completion_over = 1; /* or file names would be offered */
  *rl.append_character = '\0';
  if (!tab_is_text()) return rl.matches(word, next_word);
  rl.insert("  ");
  return NULL;
}

/* Prefers a library that the interpreter has loaded already: a second one would bind to its
   symbols. */
bool editor_open(void) {
  static const char *const names[] = {NULL, "libedit.so.2", "libedit.so.0", "libreadline.so.8",
                                      "libreadline.so.7"};
  for (size_t i = 0; i < COUNT_OF(names); i++) {
    void *library = dlopen(names[i], RTLD_NOW);
    if (!library || dynlib_bind(library, needed)) continue;
    dynlib_bind(library, optional);
    *rl.name = "cudalua";
    *rl.word_breaks = " \t\n!\"#$%&'()*+,-./:;<=>?@[\\]^`{|}~";
    *rl.complete = complete;
    if (rl.keeps_handlers) *rl.keeps_handlers = 1;
    return true;
  }
  return false;
}

void editor_remember(const char *entry) { rl.add_history(entry); }

static void take_line(char *line) {
  reading.line = line;
  reading.finished = true;
  rl.remove();
}

void editor_begin(const char *prompt, Completer *completer, void *data) {
  reading.completer = completer;
  reading.data = data;
  if (reading.finished) call_if_offered(rl.reset_screen_size); /* not before the first line */
  reading.finished = false;
  rl.install(prompt, take_line);
}

bool editor_take_key(char **line) {
  rl.read_key();
  if (reading.finished) *line = reading.line;
  return reading.finished;
}

void editor_cancel(void) {
  call_if_offered(rl.free_line_state);
  call_if_offered(rl.clean_up_signals);
  rl.remove();
}

void editor_take_signals(void) { call_if_offered(rl.check_signals); }
