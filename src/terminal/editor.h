/* Line editing from readline or libedit, whichever is there. Process-wide, for the REPL alone. */
#ifndef CUDALUA_TERMINAL_EDITOR_H
#define CUDALUA_TERMINAL_EDITOR_H

#include <stdbool.h>

/* Gives the `nth` word (from 0) that could end `line`, or NULL past the last. The word stays valid
   until the next call. */
typedef const char *Completer(void *data, const char *line, int length, int nth);

/* False if there is no library. The other functions need one. */
bool editor_open(void);
void editor_remember(const char *entry);

/* Shows the prompt. Then call editor_take_key whenever there is input, until that gives true and
   the line (to free; NULL at the end of the input), or else call editor_cancel. */
void editor_begin(const char *prompt, Completer *completer, void *data);
bool editor_take_key(char **line);
void editor_cancel(void);

/* The library only records signals while it waits for keys. This acts on them: it resizes,
   suspends, or passes them on. */
void editor_take_signals(void);

#endif
