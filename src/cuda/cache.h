// Compiled kernels on disk. The cache is only ever a shortcut: every failure is a miss.
#ifndef GA_CUDA_CACHE_H
#define GA_CUDA_CACHE_H

#include <stddef.h>
#include <stdint.h>

// The image stored whole under `key`, for the caller to free, or null.
void *ga_cache_read(const char *folder, uint64_t key);

void ga_cache_write(const char *folder, uint64_t key, const void *image, size_t size);

#endif
