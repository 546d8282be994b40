#include "compiler/nvrtc/toolkit.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"

#include <dlfcn.h>
#include <elf.h>
#include <fcntl.h>
#include <glob.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifndef CUDALUA_CUDA_ROOT
#define CUDALUA_CUDA_ROOT ""
#endif

#ifdef __aarch64__
enum { MACHINE = EM_AARCH64 };
#else
enum { MACHINE = EM_X86_64 };
#endif

enum { LARGEST_LOADER_CACHE = 64 << 20 };

typedef struct Search {
  char files[2][64]; /* the acceptable names, the preferred one first */
  int file_count;
  LibraryPath *path;
  Text tried;
} Search;

bool library_usable(const char *path) {
  Elf64_Ehdr header;
  int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file < 0) return false;
  bool whole = read(file, &header, sizeof header) == (ssize_t)sizeof header;
  close(file);
  return whole && !memcmp(header.e_ident, ELFMAG, SELFMAG) && header.e_machine == MACHINE;
}

static bool in_folder(Search *search, const char *folder, const char *below) {
  for (int i = 0; i < search->file_count; i++) {
    int length = snprintf(search->path->text, PATH_MAX, "%s%s/%s", folder, below, search->files[i]);
    if (length < PATH_MAX && library_usable(search->path->text)) return true;
  }
  return false;
}

static bool under_root(Search *search, const char *root) {
  return in_folder(search, root, "/lib64") || in_folder(search, root, "/lib") ||
         in_folder(search, root, "/" TOOLKIT_TARGET "/lib");
}

static bool in_toolkit(Search *search, const char *label, const char *root) {
  bool is_set = root && *root;
  text_format(&search->tried, "\n  %s: %s", label, is_set ? root : "not set");
  return is_set && under_root(search, root);
}

static bool beside_chosen_nvrtc(Search *search) {
  const char *chosen = getenv("CUDALUA_NVRTC");
  if (!chosen || !*chosen) {
    text_add(&search->tried, "\n  CUDALUA_NVRTC: not set");
    return false;
  }
  char folder[PATH_MAX];
  path_folder(chosen, folder);
  text_format(&search->tried, "\n  beside CUDALUA_NVRTC: %s", folder);
  return in_folder(search, folder, "");
}

static int match_loaded(struct dl_phdr_info *library, size_t size, void *data) {
  (void)size;
  Search *search = data;
  const char *slash = strrchr(library->dlpi_name, '/');
  for (int i = 0; slash && i < search->file_count; i++)
    if (!strcmp(slash + 1, search->files[i]))
      return snprintf(search->path->text, PATH_MAX, "%s", library->dlpi_name) < PATH_MAX;
  return 0;
}

/* Run paths, LD_LIBRARY_PATH and the system's folders, as the loader itself lists them. */
static bool in_loader_folders(Search *search) {
  void *program = dlopen(NULL, RTLD_LAZY);
  Dl_serinfo sizes, *list = NULL;
  bool found = false;
  if (program && !dlinfo(program, RTLD_DI_SERINFOSIZE, &sizes)) list = mem_alloc(sizes.dls_size);
  if (list) {
    *list = sizes;
    const Dl_serpath *folders = list->dls_serpath;
    if (dlinfo(program, RTLD_DI_SERINFO, list)) list->dls_cnt = 0;
    for (unsigned i = 0; i < list->dls_cnt && !found; i++)
      found = in_folder(search, folders[i].dls_name, "");
  } else {
    search->tried.failed = true;
  }
  mem_free(list);
  if (program) dlclose(program);
  return found;
}

static bool among_paths(Search *search, const Text *paths, const char *file) {
  const char *end = paths->data + paths->length;
  size_t length = strlen(file) + 1;
  for (const char *at = paths->data; (at = memmem(at, (size_t)(end - at), file, length)); at++) {
    const char *start = at;
    while (start > paths->data && start[-1]) start--;
    if (*start == '/' && at[-1] == '/' && library_usable(start))
      return snprintf(search->path->text, PATH_MAX, "%s", start) < PATH_MAX;
  }
  return false;
}

/* Every format of ldconfig's cache holds whole paths, each ended by a zero. */
static bool in_loader_cache(Search *search) {
  Text cache = {0};
  bool found = false;
  Status status = file_read("/etc/ld.so.cache", LARGEST_LOADER_CACHE, &cache);
  if (status == ERR_HOST_MEMORY) search->tried.failed = true;
  for (int i = 0; status == OK && i < search->file_count && !found; i++)
    found = among_paths(search, &cache, search->files[i]);
  text_free(&cache);
  return found;
}

static bool on_loader_path(Search *search) {
  text_add(&search->tried, "\n  the loader's path: LD_LIBRARY_PATH and ldconfig's folders");
  return dl_iterate_phdr(match_loaded, search) || in_loader_folders(search) ||
         in_loader_cache(search);
}

/* Tries the folders that match `pattern` under `root`, the last first, as that is often the newest.
 */
static bool in_matches(Search *search, const char *root, const char *pattern) {
  char whole[PATH_MAX];
  glob_t roots;
  bool found = false;
  if (!root || *root != '/' || snprintf(whole, PATH_MAX, "%s/%s", root, pattern) >= PATH_MAX)
    return false;
  int result = glob(whole, 0, NULL, &roots);
  if (result == GLOB_NOSPACE) search->tried.failed = true;
  if (result) return false;
  for (size_t i = roots.gl_pathc; i > 0 && !found; i--)
    found = under_root(search, roots.gl_pathv[i - 1]);
  globfree(&roots);
  return found;
}

static bool in_usual_folders(Search *search) {
  return in_toolkit(search, "a usual folder", "/usr/local/cuda") ||
         in_toolkit(search, "a usual folder", "/opt/cuda") ||
         in_matches(search, "/usr/local", "cuda-1[23]*");
}

static bool in_fetched_folder(Search *search) {
  const char *data = getenv("XDG_DATA_HOME"), *home = getenv("HOME");
  char root[PATH_MAX] = "";
  if (data && *data == '/')
    snprintf(root, PATH_MAX, "%s/cudalua/nvrtc", data);
  else if (home)
    snprintf(root, PATH_MAX, "%s/.local/share/cudalua/nvrtc", home);
  return in_toolkit(search, "the folder of cudalua-get-nvrtc", root);
}

/* The same as in_matches, under each folder of a list with colons. */
static bool in_listed(Search *search, const char *list, const char *pattern) {
  char root[PATH_MAX];
  for (const char *end; list && *list; list = *end ? end + 1 : end) {
    end = strchrnul(list, ':');
    snprintf(root, PATH_MAX, "%.*s", (int)(end - list), list);
    if (in_matches(search, root, pattern)) return true;
  }
  return false;
}

/* Wheels have nvidia/cuda_nvrtc/lib and the like for CUDA 12, and nvidia/cu13/lib for CUDA 13. */
#define WHEELS "lib/python3*/*-packages/nvidia/*"

static bool in_python_wheels(Search *search) {
  text_add(&search->tried, "\n  NVIDIA's Python wheels: PYTHONPATH, VIRTUAL_ENV, each Python on "
                           "PATH, ~/.local and pyenv");
  return in_listed(search, getenv("PYTHONPATH"), "nvidia/*") ||
         in_matches(search, getenv("VIRTUAL_ENV"), WHEELS) ||
         in_listed(search, getenv("PATH"), "../" WHEELS) ||
         in_matches(search, getenv("HOME"), ".local/" WHEELS) ||
         in_matches(search, getenv("HOME"), ".pyenv/versions/*/" WHEELS);
}

static bool anywhere(Search *search) {
  search->tried.length = 0;
  return beside_chosen_nvrtc(search) || in_toolkit(search, "CUDA_HOME", getenv("CUDA_HOME")) ||
         in_toolkit(search, "CUDA_PATH", getenv("CUDA_PATH")) || on_loader_path(search) ||
         in_toolkit(search, "CONDA_PREFIX", getenv("CONDA_PREFIX")) ||
         in_toolkit(search, "the toolkit of the build", CUDALUA_CUDA_ROOT) ||
         in_usual_folders(search) || in_fetched_folder(search) || in_python_wheels(search);
}

static void want(Search *search, const char *name, int major) {
  snprintf(search->files[search->file_count++], sizeof search->files[0], "lib%s.so.%d", name,
           major);
}

Status library_find_version(const char *name, int newest, int oldest, int major,
                            LibraryPath *path) {
  Search search = {.path = path};
  bool found = false;
  if (major) {
    want(&search, name, major);
    found = anywhere(&search);
  }
  if (!found) {
    search.file_count = 0;
    want(&search, name, newest);
    if (oldest != newest) want(&search, name, oldest);
    found = anywhere(&search);
  }
  Status status = text_status(&search.tried);
  if (status == OK && !found)
    status = fail(ERR_UNAVAILABLE, "cannot find %s%s%s; tried%s", search.files[0],
                  oldest != newest ? " or " : "", oldest != newest ? search.files[1] : "",
                  text_string(&search.tried));
  text_free(&search.tried);
  return status;
}

static bool has_headers(LibraryPath *out, const char *root, const char *below) {
  char marker[PATH_MAX];
  return root && *root && snprintf(marker, PATH_MAX, "%s%s", root, below) < PATH_MAX &&
         realpath(marker, out->text) &&
         snprintf(marker, PATH_MAX, "%s/cuda_fp16.h", out->text) < PATH_MAX &&
         !access(marker, R_OK);
}

static bool toolkit_has_headers(LibraryPath *out, const char *root) {
  return has_headers(out, root, "/include") ||
         has_headers(out, root, "/" TOOLKIT_TARGET "/include");
}

bool library_headers(const char *library, LibraryPath *out) {
  /* A toolkit, a conda prefix, NVIDIA's Python wheels, and Debian's packages. */
  static const char *const beside[] = {"/../include", ("/../" TOOLKIT_TARGET "/include"),
                                       "/../../cuda_runtime/include", "/../../include"};
  char folder[PATH_MAX];
  path_folder(library, folder);
  for (size_t i = 0; i < COUNT_OF(beside); i++)
    if (has_headers(out, folder, beside[i])) return true;
  return toolkit_has_headers(out, getenv("CUDA_HOME")) ||
         toolkit_has_headers(out, getenv("CUDA_PATH")) ||
         toolkit_has_headers(out, CUDALUA_CUDA_ROOT);
}
