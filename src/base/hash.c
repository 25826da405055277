#include "base/hash.h"

#include <string.h>

// Independent lanes hide the latency of the multiplication.
#define LANES 4

// One to one in either argument.
static uint64_t mix(uint64_t state, uint64_t word) {
  const uint64_t product = (state ^ word) * 0x9e3779b97f4a7c15ull;
  const uint64_t folded = (product ^ (product >> 32)) * 0xd6e8feb86659fd93ull;
  return folded ^ (folded >> 32);
}

uint64_t ga_hash(uint64_t seed, const void *bytes, size_t size) {
  uint64_t lanes[LANES] = {1, 2, 3, 4};
  uint64_t words[LANES];
  size_t done = 0;
  for (; done + sizeof words <= size; done += sizeof words) {
    memcpy(words, (const char *)bytes + done, sizeof words);
#pragma GCC unroll 4
    for (int lane = 0; lane < LANES; lane++) {
      lanes[lane] = mix(lanes[lane], words[lane]);
    }
  }
  memset(words, 0, sizeof words);
  if (done < size) {
    memcpy(words, (const char *)bytes + done, size - done);
  }
  uint64_t hash = mix(seed, size);
  for (int lane = 0; lane < LANES; lane++) {
    hash = mix(hash, mix(lanes[lane], words[lane]));
  }
  return hash;
}
