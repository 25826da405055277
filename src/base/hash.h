// A quick 64-bit hash, for telling whether bytes have changed. It is not proof against an attacker.
#ifndef GA_BASE_HASH_H
#define GA_BASE_HASH_H

#include <stddef.h>
#include <stdint.h>

// Pass one hash as the next one's seed to hash several parts. A change to any one 8-byte word
// always changes the result.
uint64_t ga_hash(uint64_t seed, const void *bytes, size_t size);

#endif
