#include "compiler/source/prepare.h"

#include "compiler/source/dialect.h"
#include "compiler/source/prelude.h"
#include "compiler/source/strip_host.h"
#include "compiler/source/stub_headers.h"

/* NVRTC finds a header by its name alone, so two called "util.h" need names of their own. */
#define HEADER_NAME FILE_PREFIX "%zu.h"

/* Gives false where the directive stays as it is. */
static bool replace_include(Text *text, const Include *include, bool has_host_code) {
  if (include->kind == INCLUDE_FILE)
    text_format(text, "#include \"" HEADER_NAME "\"", (size_t)include->file);
  if (include->kind == INCLUDE_STANDIN)
    text_format(text, "#include <" STANDIN_PREFIX "%s>", include->name);
  if (include->kind == INCLUDE_MISSING && has_host_code)
    text_format(text, "#warning %s was not found, so it is ignored", include->name);
  return include->kind == INCLUDE_MISSING ? has_host_code : include->kind != INCLUDE_LIBRARY;
}

/* A header that names __CUDACC_RTC__ was written for NVRTC too, and must not take it for nvcc. */
static void add_file(Text *text, const Source *source, size_t number, const Outline *outline,
                     const Dialect *dialect) {
  const SourceFile *file = &source->files[number];
  const char *stripped = outline->code.files[number];
  bool as_nvcc = !source->generated && (!number || !strstr(file->text, "__CUDACC_RTC__"));
  size_t at = 0;
  add_line_mark(text, file->line, file->name);
  for (const Include *include = file->includes; include; include = include->next) {
    dialect_copy(text, dialect, stripped + at, stripped + include->start, as_nvcc);
    at = include->start;
    if (!replace_include(text, include, outline->host_code != HOST_NONE)) continue;
    for (; at < include->end; at++)
      if (stripped[at] == '\n') text_add(text, "\n");
  }
  dialect_copy(text, dialect, stripped + at, stripped + file->length, as_nvcc);
}

static Status add_header(Prepared *prepared, const char *name, const char *text) {
  TRY(strings_add(&prepared->job.header_names, name));
  return strings_add(&prepared->job.header_texts, text);
}

static Status add_files(const Source *source, const Mentions *mentions, Prepared *prepared) {
  Outline *outline = &prepared->outline;
  Dialect dialect;
  TRY(dialect_read(outline, &prepared->arena, &dialect));
  for (size_t i = 0; i < source->file_count; i++) {
    Text text = {0};
    if (i == 0) prelude_add(&text, source, mentions, outline);
    add_file(&text, source, i, outline, &dialect);
    if (i == 0 && mentions->warnings.length) text_format(&text, "\n%s", mentions->warnings.data);
    const char *settled = text_settle(&text, &prepared->arena);
    if (!settled) return ERR_HOST_MEMORY;
    if (i == 0)
      prepared->job.text = settled;
    else
      TRY(add_header(prepared, arena_format(&prepared->arena, HEADER_NAME, i), settled));
  }
  return OK;
}

/* The toolkit's headers ask for a stand-in by its plain name. NVRTC prefers that to any file, so
   it is left out where they mean a file of their own. */
static Status add_standin(const Source *source, size_t number, Prepared *prepared) {
  const Standin *standin = &standins[number];
  Arena *arena = &prepared->arena;
  const char *reserved = arena_format(arena, STANDIN_PREFIX "%s", standin->name);
  Text text = {0};
  standins_add_text(&text, standin->text);
  TRY(add_header(prepared, reserved, text_settle(&text, arena)));
  if (source->shadowing >> number & 1) return OK;
  return add_header(prepared, standin->name, arena_format(arena, "#include <%s>\n", reserved));
}

/* The given headers keep their own names too, for an #include whose name a macro gives. */
static Status add_named_headers(const Source *source, Prepared *prepared) {
  const Strings *given = &source->options.headers;
  for (size_t i = 0; i < standin_count; i++) TRY(add_standin(source, i, prepared));
  for (size_t i = 0; i < given->count; i += 2)
    if (!standin_named(given->items[i]))
      TRY(add_header(prepared, given->items[i], given->items[i + 1]));
  return OK;
}

static Status add_folders(Prepared *prepared, const char *const folders[], size_t count) {
  for (size_t i = 0; i < count; i++)
    TRY(strings_add(&prepared->job.flags, arena_format(&prepared->arena, "-I%s", folders[i])));
  return OK;
}

/* Without the declarations of textures and of the device runtime, a compile starts sooner. */
static bool needs_little(const Source *source) {
  const char *text = source->files[0].text;
  return source->generated && !source->uses_toolkit && !strstr(text, "tex1D") &&
         !strstr(text, "tex2D") && !strstr(text, "tex3D") && !strstr(text, "cudaTexture");
}

/* The prelude is C++14, which takes older code too. */
static const char *usable_flag(const char *flag) {
  const char *dialect = after_prefix(flag + strspn(flag, "-"), "std=c++");
  return dialect && (!strcmp(dialect, "03") || !strcmp(dialect, "11")) ? "-std=c++14" : flag;
}

/* NVRTC has 128-bit integers only on request. */
static Status allow_int128(const Source *source, const Mentions *mentions, Strings *flags) {
  const Strings *given = &source->options.flags;
  for (size_t i = 0; i < given->count; i++)
    if (strstr(given->items[i], "-device-int128")) return OK;
  bool is_named = names_have_any(&mentions->all, "__int128 __int128_t __uint128_t");
  return is_named ? strings_add(flags, "--device-int128") : OK;
}

static Status add_flags(const Source *source, Prepared *prepared) {
  const SourceOptions *options = &source->options;
  Strings *flags = &prepared->job.flags;
  prepared->job.minimal = needs_little(source);
  if (options->arch)
    TRY(strings_add(flags, arena_format(&prepared->arena, "-arch=%s", options->arch)));
  if (options->fastmath) TRY(strings_add(flags, "--use_fast_math"));
  if (!source->cacheable && source->files[0].folder)
    TRY(add_folders(prepared, &source->files[0].folder, 1));
  TRY(add_folders(prepared, options->folders.items, options->folders.count));
  TRY(add_folders(prepared, source->toolkit_folders.items, source->toolkit_folders.count));
  for (size_t i = 0; i < options->flags.count; i++)
    TRY(strings_add(flags, usable_flag(options->flags.items[i])));
  return OK;
}

Status prepare(const Source *source, const char *wanted, int arch, Prepared *prepared) {
  Mentions *mentions = &prepared->mentions;
  Outline *outline = &prepared->outline;
  if (!source->generated) TRY(mentions_read(source, wanted, mentions));
  Text text = {0};
  prelude_add_guess(&text, source, mentions, arch);
  const char *guess = text_settle(&text, &prepared->arena);
  if (!guess) return ERR_HOST_MEMORY;
  TRY(outline_read(source, guess, &prepared->arena, outline));
  if (source->generated) outline->host_code = HOST_NONE;
  if (outline->host_code != HOST_NONE) TRY(strip_host_code(source, outline, wanted));
  TRY(add_files(source, mentions, prepared));
  TRY(add_named_headers(source, prepared));
  TRY(allow_int128(source, mentions, &prepared->job.flags));
  return add_flags(source, prepared);
}

void prepared_free(Prepared *prepared) {
  strings_free(&prepared->job.header_names);
  strings_free(&prepared->job.header_texts);
  strings_free(&prepared->job.flags);
  mentions_free(&prepared->mentions);
  outline_free(&prepared->outline);
  arena_free(&prepared->arena);
}
