/* NVRTC's messages, made fit for a user. */
#ifndef CUDALUA_COMPILER_LOG_H
#define CUDALUA_COMPILER_LOG_H

#include "base/text.h"
#include "compiler/source.h"

/* Appends the log with places written as file:line, and with the lines of `source` that it speaks
   of, and without remarks, blank lines and the names of the library's own files and templates. */
void log_tidy(const char *log, const Source *source, Text *text);

/* Sets the failure message from a tidy log: its errors, and the way out where one is known. */
Status log_failure(const char *log);

/* Whether a tidy log has an error in a name that NVRTC was asked for, and not in the source. */
bool log_blames_name(const char *log);

/* Fails if a tidy log shows that the source defines a macro of `defines` otherwise. The compiler
   only warns, and takes the source's. */
Status log_check_defines(const char *log);

#endif
