/* The part of libzip's ABI that the library calls. It is the same in libzip.so.4 and .5, and a spec
   compares it with zip.h. */
#ifndef CUDALUA_BASE_ZIP_ABI_H
#define CUDALUA_BASE_ZIP_ABI_H

#include <stdint.h>
#include <time.h>

#define ZIP_CREATE 1
#define ZIP_TRUNCATE 8
#define ZIP_RDONLY 16
#define ZIP_FL_ENC_RAW 64
#define ZIP_ER_INTERNAL 20
#define ZIP_ER_MEMORY 14
#define ZIP_ER_CRC 7
#define ZIP_CM_STORE 0
#define ZIP_CM_DEFLATE 8
#define ZIP_STAT_SIZE 4

typedef enum zip_source_cmd {
  ZIP_SOURCE_OPEN = 0,
  ZIP_SOURCE_READ = 1,
  ZIP_SOURCE_CLOSE = 2,
  ZIP_SOURCE_STAT = 3,
  ZIP_SOURCE_ERROR = 4,
  ZIP_SOURCE_FREE = 5,
  ZIP_SOURCE_SEEK = 6,
  ZIP_SOURCE_TELL = 7,
  ZIP_SOURCE_WRITE = 11,
  ZIP_SOURCE_SEEK_WRITE = 12,
  ZIP_SOURCE_TELL_WRITE = 13,
  ZIP_SOURCE_SUPPORTS = 14,
  ZIP_SOURCE_REMOVE = 15
} zip_source_cmd_t;

typedef struct zip zip_t;
typedef struct zip_file zip_file_t;
typedef struct zip_source zip_source_t;

typedef struct zip_error {
  int zip_err, sys_err;
  char *str;
} zip_error_t;

typedef struct zip_stat {
  uint64_t valid;
  const char *name;
  uint64_t index, size, comp_size;
  time_t mtime;
  uint32_t crc;
  uint16_t comp_method, encryption_method;
  uint32_t flags;
} zip_stat_t;

typedef struct zip_source_args_seek {
  int64_t offset;
  int whence;
} zip_source_args_seek_t;

zip_source_t *zip_source_function_create(int64_t (*)(void *, void *, uint64_t, zip_source_cmd_t),
                                         void *, zip_error_t *);
void zip_source_free(zip_source_t *);
zip_t *zip_open_from_source(zip_source_t *, int, zip_error_t *);
int zip_close(zip_t *);
void zip_discard(zip_t *);
int64_t zip_get_num_entries(zip_t *, uint32_t);
int zip_stat_index(zip_t *, uint64_t, uint32_t, zip_stat_t *);
zip_file_t *zip_fopen_index(zip_t *, uint64_t, uint32_t);
int64_t zip_fread(zip_file_t *, void *, uint64_t);
int zip_fclose(zip_file_t *);
int64_t zip_file_add(zip_t *, const char *, zip_source_t *, uint32_t);
int zip_set_file_compression(zip_t *, uint64_t, int32_t, uint32_t);
zip_error_t *zip_get_error(zip_t *);
zip_error_t *zip_file_get_error(zip_file_t *);
const char *zip_error_strerror(zip_error_t *);
void zip_error_fini(zip_error_t *);

#endif
