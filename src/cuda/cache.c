// An entry is a checksum of the key and the image, then the image. It is written aside and renamed
// into place, so processes can share the folder.
#include "cuda/cache.h"

#include <glob.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <utime.h>

#include "base/hash.h"

// At some 10 to 100 KB each.
#define MOST_ENTRIES 2000

#define LARGEST_ENTRY ((off_t)64 << 20)

static bool entry_path(char *path, const char *folder, uint64_t key) {
  const int length = snprintf(path, PATH_MAX, "%s/%016llx.cubin", folder, (unsigned long long)key);
  return folder[0] != '\0' && length < PATH_MAX;
}

static void *read_image(FILE *file, uint64_t key) {
  struct stat facts;
  uint64_t checksum = 0;
  if (fstat(fileno(file), &facts) != 0 || facts.st_size <= (off_t)sizeof checksum ||
      facts.st_size > LARGEST_ENTRY) {
    return NULL;
  }
  const size_t size = (size_t)facts.st_size - sizeof checksum;
  void *image = malloc(size);
  if (image && fread(&checksum, sizeof checksum, 1, file) == 1 &&
      fread(image, size, 1, file) == 1 && checksum == ga_hash(key, image, size)) {
    return image;
  }
  free(image);
  return NULL;
}

void *ga_cache_read(const char *folder, uint64_t key) {
  char path[PATH_MAX];
  FILE *file = entry_path(path, folder, key) ? fopen(path, "rb") : NULL;
  if (!file) {
    return NULL;
  }
  void *image = read_image(file, key);
  fclose(file);
  utime(path, NULL); // marks it as recently used
  return image;
}

// Each write adds one entry, so removing the least recently used one keeps the bound.
static void evict(const char *folder) {
  char pattern[PATH_MAX];
  glob_t entries;
  snprintf(pattern, sizeof pattern, "%s/????????????????.cubin", folder);
  if (glob(pattern, GLOB_NOSORT, NULL, &entries) != 0) {
    return;
  }
  const char *oldest = NULL;
  time_t oldest_time = 0;
  for (size_t i = 0; entries.gl_pathc >= MOST_ENTRIES && i < entries.gl_pathc; i++) {
    struct stat facts;
    if (stat(entries.gl_pathv[i], &facts) == 0 && (!oldest || facts.st_mtime < oldest_time)) {
      oldest = entries.gl_pathv[i];
      oldest_time = facts.st_mtime;
    }
  }
  if (oldest) {
    unlink(oldest);
  }
  globfree(&entries);
}

void ga_cache_write(const char *folder, uint64_t key, const void *image, size_t size) {
  char path[PATH_MAX];
  char partial[PATH_MAX + 16];
  if (!entry_path(path, folder, key)) {
    return;
  }
  evict(folder);
  snprintf(partial, sizeof partial, "%s.XXXXXX", path);
  const int file = mkstemp(partial);
  if (file < 0) {
    return;
  }
  const uint64_t checksum = ga_hash(key, image, size);
  const bool written = write(file, &checksum, sizeof checksum) == (ssize_t)sizeof checksum &&
                       write(file, image, size) == (ssize_t)size;
  if (close(file) != 0 || !written || rename(partial, path) != 0) {
    unlink(partial);
  }
}
