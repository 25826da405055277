#include "forest/labels.h"

#define BLOCK 64

typedef struct {
  uint64_t first;
  uint64_t second;
} pair;

static uint64_t word_at(const uint8_t *text) {
  return ga_little_endian(text, 8);
}

// One half of a text of 33 to 64 bytes.
static pair mix_half(uint64_t start, const uint8_t *middle, uint64_t last) {
  const uint64_t once = start + word_at(middle);
  const uint64_t twice = once + word_at(middle + 8);
  return (pair){twice + last, ga_rotate_right(start + last, 52) + ga_rotate_right(twice, 31) +
                                  ga_rotate_right(start, 37) + ga_rotate_right(once, 7)};
}

static uint64_t hash_medium(const uint8_t *text, size_t length) {
  const uint8_t *end = text + length;
  const pair front = mix_half(word_at(text) + (length + word_at(end - 16)) * GA_CITY_0, text + 8,
                              word_at(text + 24));
  const pair back = mix_half(word_at(text + 16) + word_at(end - 32), end - 24, word_at(end - 8));
  const uint64_t mixed = ga_city_fold((front.first + back.second) * GA_CITY_2 +
                                      (back.first + front.second) * GA_CITY_0);
  return ga_city_fold(mixed * GA_CITY_0 + front.second) * GA_CITY_2;
}

static pair mix_32_bytes(const uint8_t *text, uint64_t first_seed, uint64_t second_seed) {
  const uint64_t start = first_seed + word_at(text);
  const uint64_t sum = start + word_at(text + 8) + word_at(text + 16);
  const uint64_t last = word_at(text + 24);
  return (pair){sum + last,
                ga_rotate_right(second_seed + start + last, 21) + ga_rotate_right(sum, 44) + start};
}

static uint64_t hash_long(const uint8_t *text, size_t length) {
  const uint8_t *end = text + length;
  uint64_t y = word_at(end - 16) ^ GA_CITY_1;
  pair v = mix_32_bytes(end - 64, length, y);
  pair w = mix_32_bytes(end - 32, length * GA_CITY_1, GA_CITY_0);
  uint64_t z = (word_at(end - 56) ^ GA_CITY_0) + ga_city_fold(v.second) * GA_CITY_1;
  uint64_t x = ga_rotate_right(z + word_at(text), 39) * GA_CITY_1;
  y = ga_rotate_right(y, 33) * GA_CITY_1;
  for (const uint8_t *block = text; end - block > BLOCK; block += BLOCK) {
    const uint64_t next_z =
        ga_rotate_right(x + y + v.first + word_at(block + 16), 37) * GA_CITY_1 ^ w.second;
    y = ga_rotate_right(y + v.second + word_at(block + 48), 42) * GA_CITY_1 ^ v.first;
    x = ga_rotate_right(z ^ w.first, 33);
    z = next_z;
    v = mix_32_bytes(block, v.second * GA_CITY_1, z + w.first);
    w = mix_32_bytes(block + 32, x + w.second, y);
  }
  return ga_city_pair(ga_city_pair(v.first, w.first) + ga_city_fold(y) * GA_CITY_1 + z,
                      ga_city_pair(v.second, w.second) + x);
}

uint64_t ga_city_hash(const uint8_t *text, size_t length) {
  if (length <= 32) {
    return ga_city_short(text, (int)length);
  }
  return length <= BLOCK ? hash_medium(text, length) : hash_long(text, length);
}

// The key is the hash times a power of an odd factor, which has an inverse modulo 2^64. Each of
// Newton's steps doubles the inverse's correct bits.
int64_t ga_category_in_key(uint64_t key, int tests) {
  uint64_t inverse = GA_KEY_FACTOR;
  for (int step = 0; step < 5; step++) {
    inverse *= 2 - GA_KEY_FACTOR * inverse;
  }
  for (int power = 0; power < tests + 2; power++) {
    key *= inverse;
  }
  return (int64_t)key == (int32_t)key ? (int64_t)(uint32_t)key : -1;
}
