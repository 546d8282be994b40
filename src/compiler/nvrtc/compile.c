#include "compiler/nvrtc/compile.h"

#include "compiler/cache/cache.h"
#include "compiler/nvrtc/diagnostics.h"
#include "compiler/source/unset_variables.h"

#include <stdio.h>
#include <unistd.h>

Status compilation_open(Compilation *compilation, const Source *source, const BuildSetup *setup,
                        const char *wanted) {
  *compilation =
      (Compilation){.source = source, .setup = setup, .arena = &compilation->prepared.arena};
  return prepare(source, wanted, setup->target.arch, &compilation->prepared);
}

static void hash_strings(Hash *hash, const Strings *strings) {
  hash_number(hash, strings->count);
  for (size_t i = 0; i < strings->count; i++) hash_string(hash, strings->items[i]);
}

/* The cache key. The source's digest covers what the job does not hold: NVRTC's identity, and the
   contents of the toolkit's headers. */
static Digest job_key(const Source *source, const CompileJob *job) {
  Hash hash = hash_start();
  hash_string(&hash, CUDALUA_VERSION);
  hash_bytes(&hash, &source->digest, sizeof source->digest);
  hash_string(&hash, job->text);
  hash_strings(&hash, &job->header_names);
  hash_strings(&hash, &job->header_texts);
  hash_strings(&hash, &job->flags);
  hash_strings(&hash, &job->expressions);
  hash_number(&hash, (uint64_t)job->target.arch);
  hash_number(&hash, job->target.ptx_only);
  hash_number(&hash, job->minimal);
  hash_number(&hash, job->debug_info);
  return hash_finish(&hash);
}

static bool fetch(Compilation *compilation, const Digest *key, size_t count, CompileOutput *out) {
  Text bytes = {0};
  bool found = cache_fetch(compilation->setup->cache, key, &bytes) &&
               entry_read(&bytes, count, compilation->arena, out) == OK;
  text_free(&bytes);
  return found;
}

static void store(const char *folder, const Digest *key, size_t count, const CompileOutput *out) {
  Text bytes = {0};
  entry_write(out, count, &bytes);
  if (!bytes.failed) cache_store(folder, key, &bytes);
  text_free(&bytes);
}

/* Whether the job's own text contains the quoted file name that starts at `quoted`. */
static bool job_names(const CompileJob *job, const char *quoted) {
  size_t length = strcspn(quoted + 1, "\"\n") + 2;
  bool found = memmem(job->text, strlen(job->text), quoted, length);
  for (size_t i = 0; i < job->header_texts.count && !found; i++)
    found = memmem(job->header_texts.items[i], strlen(job->header_texts.items[i]), quoted, length);
  return found;
}

/* The working folder, with the escapes that PTX uses for bytes outside ASCII. */
static bool working_folder(char escaped[4 * PATH_MAX]) {
  char folder[PATH_MAX];
  if (!getcwd(folder, sizeof folder)) return false;
  for (const unsigned char *at = (unsigned char *)folder; *at; at++)
    escaped += snprintf(escaped, sizeof "\\377", *at < 0x7F ? "%c" : "\\%03o", *at);
  return true;
}

/* Removes the working folder that NVRTC puts before relative names in line information. It is wrong
   for a name that is not a file, and for another process that reads the PTX from the cache. */
static Status restore_file_names(const CompileJob *job, Arena *arena, CompileOutput *out) {
  char folder[4 * PATH_MAX];
  Text ptx = {0};
  const char *copied = out->ptx;
  if (!working_folder(folder)) return OK;
  for (const char *at = copied; (at = strstr(at, "\n\t.file\t")); at++) {
    const char *quote = at + 1 + strcspn(at + 1, "\"\n");
    const char *name = *quote == '"' ? after_prefix(quote + 1, folder) : NULL;
    if (!name || *name != '/' || job_names(job, quote)) continue;
    text_add_bytes(&ptx, copied, (size_t)(quote + 1 - copied));
    copied = name + 1;
  }
  text_add(&ptx, copied);
  return (out->ptx = text_settle(&ptx, arena)) ? OK : ERR_HOST_MEMORY;
}

static Status run_nvrtc(Compilation *compilation, const CompileJob *job, CompileOutput *out) {
  const BuildSetup *setup = compilation->setup;
  if (setup->before_nvrtc) setup->before_nvrtc(setup->data);
  TRY(toolchain_compile(compilation->source->toolchain, job, compilation->arena, out));
  if (out->ptx) TRY(restore_file_names(job, compilation->arena, out));
  Text log = {0};
  log_tidy(out->log, compilation->source, &log);
  if (out->ptx) warn_of_unset_variables(compilation->source, &compilation->prepared.outline, &log);
  return (out->log = text_settle(&log, compilation->arena)) ? OK : ERR_HOST_MEMORY;
}

Status compilation_run(Compilation *compilation, CompilePurpose purpose, const Strings *expressions,
                       CompileOutput *out) {
  const char *cache = compilation->source->cacheable ? compilation->setup->cache : NULL;
  CompileJob job = compilation->prepared.job;
  job.expressions = *expressions;
  job.target = compilation->setup->target;
  job.target.ptx_only |= purpose == COMPILE_NAMES || purpose == COMPILE_DEBUG_INFO;
  job.debug_info = purpose == COMPILE_DEBUG_INFO;
  /* A source that tests this macro could otherwise give its structs different fields. */
  if (job.debug_info &&
      !(job.text = arena_format(compilation->arena, "#undef __CUDACC_DEBUG__\n%s", job.text)))
    return ERR_HOST_MEMORY;
  Digest key = cache ? job_key(compilation->source, &job) : (Digest){0};
  bool keeps_failure = purpose == COMPILE_GUESS || purpose == COMPILE_DEBUG_INFO;
  if (!cache || !fetch(compilation, &key, expressions->count, out) ||
      (!out->ptx && !keeps_failure)) {
    TRY(run_nvrtc(compilation, &job, out));
    if (cache && (out->ptx || keeps_failure)) store(cache, &key, expressions->count, out);
  }
  if (!out->ptx) return log_failure(out->log);
  if (!*out->ptx)
    return fail(ERR_USAGE, "with these flags NVRTC makes no PTX; leave out -dlto and the like");
  return log_check_defines(out->log);
}
