/* Rewrites NVRTC's messages for the user. */
#ifndef CUDALUA_COMPILER_NVRTC_DIAGNOSTICS_H
#define CUDALUA_COMPILER_NVRTC_DIAGNOSTICS_H

#include "compiler/source/source.h"

/* Appends the log with positions as file:line and with the source lines that they refer to.
   Remarks, blank lines and the names of the library's own files and templates are removed. */
void log_tidy(const char *log, const Source *source, Text *text);

/* Sets the failure message to the errors in a log from log_tidy, with a fix where one is known. */
Status log_failure(const char *log);

/* Whether a tidy log has an error in a name that NVRTC was asked for, and not in the source. */
bool log_blames_name(const char *log);

/* Fails if the log shows that the source redefines a macro given in `defines`. The compiler would
   only warn, and use the source's definition. */
Status log_check_defines(const char *log);

#endif
