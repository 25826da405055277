// The hashes by which CatBoost knows categories and their combinations.
#ifndef GA_SHARED_HASHES_H
#define GA_SHARED_HASHES_H

#include "shared/base.h"

// ---- CityHash64 in its first version (2011), for up to 32 bytes ----

#define GA_CITY_0 0xc3a5c85c97cb3127ull
#define GA_CITY_1 0xb492b66fbe98f273ull
#define GA_CITY_2 0x9ae16a3b2f90404full
#define GA_CITY_3 0xc949d7c7509e6557ull

GA_RULE uint64_t ga_little_endian(const uint8_t *bytes, int count) {
  uint64_t word = 0;
  for (int i = 0; i < count; i++) {
    word |= (uint64_t)bytes[i] << (8 * i);
  }
  return word;
}

// `shift` is from 1 to 63.
GA_RULE uint64_t ga_rotate_right(uint64_t word, int shift) {
  return word >> shift | word << (64 - shift);
}

GA_RULE uint64_t ga_city_fold(uint64_t word) {
  return word ^ word >> 47;
}

GA_RULE uint64_t ga_city_pair(uint64_t low, uint64_t high) {
  const uint64_t factor = 0x9ddfea08eb382d69ull;
  const uint64_t first = ga_city_fold((low ^ high) * factor);
  return ga_city_fold((high ^ first) * factor) * factor;
}

GA_RULE uint64_t ga_city_short(const uint8_t *text, int length) {
  const uint64_t size = (uint64_t)length;
  if (length > 16) {
    const uint64_t a = ga_little_endian(text, 8) * GA_CITY_1;
    const uint64_t b = ga_little_endian(text + 8, 8);
    const uint64_t c = ga_little_endian(text + length - 8, 8) * GA_CITY_2;
    const uint64_t d = ga_little_endian(text + length - 16, 8) * GA_CITY_0;
    return ga_city_pair(ga_rotate_right(a - b, 43) + ga_rotate_right(c, 30) + d,
                        a + ga_rotate_right(b ^ GA_CITY_3, 20) - c + size);
  }
  if (length > 8) {
    const uint64_t last = ga_little_endian(text + length - 8, 8);
    return ga_city_pair(ga_little_endian(text, 8), ga_rotate_right(last + size, length)) ^ last;
  }
  if (length >= 4) {
    return ga_city_pair(size + (ga_little_endian(text, 4) << 3),
                        ga_little_endian(text + length - 4, 4));
  }
  if (length > 0) {
    const uint64_t front = text[0] + ((uint64_t)text[length / 2] << 8);
    const uint64_t back = size + ((uint64_t)text[length - 1] << 2);
    return ga_city_fold(front * GA_CITY_2 ^ back * GA_CITY_3) * GA_CITY_2;
  }
  return GA_CITY_2;
}

// ---- Categories ----

// What a model's training data made of a category. The numbers are part of the stored form.
typedef enum {
  GA_HASH_TEXT,         // the low 32 bits of the hash of its text
  GA_HASH_TEXT_QUIETED, // the same, after CatBoost's R package has carried them as a float
  GA_HASH_FLOAT_BITS    // no hash: its number's bits as a float, as from an R matrix
} ga_hashing;

GA_RULE bool ga_is_signalling_nan(uint32_t bits) {
  return (bits & 0x7fc00000u) == 0x7f800000u && (bits & 0x003fffffu) != 0;
}

GA_RULE uint32_t ga_category_hash(uint64_t city_hash, ga_hashing hashing) {
  const uint32_t bits = (uint32_t)city_hash;
  return hashing == GA_HASH_TEXT_QUIETED && ga_is_signalling_nan(bits) ? bits | 0x00400000u : bits;
}

// The hash of a category given as a number. One that is not whole raises GA_FLAG_COERCION.
GA_RULE uint32_t ga_number_hash(double number, ga_hashing hashing, uint32_t *flags) {
  if (hashing == GA_HASH_FLOAT_BITS) {
    return ga_missing_f64(number) ? 0x7fc00000u : ga_f32_bits((float)number);
  }
  uint8_t text[20];
  int start = (int)sizeof text;
  if (ga_missing_f64(number)) {
    text[--start] = 'A';
    text[--start] = 'N';
  } else if (fabs(number) > 0x1p53 || number != trunc(number)) {
    *flags |= GA_FLAG_COERCION;
  } else {
    uint64_t rest = (uint64_t)fabs(number);
    do {
      text[--start] = (uint8_t)('0' + rest % 10);
      rest /= 10;
    } while (rest > 0);
    if (number < 0) {
      text[--start] = '-';
    }
  }
  return ga_category_hash(ga_city_short(text + start, (int)sizeof text - start), hashing);
}

// ---- Combinations ----

// From 0, each part makes a key GA_KEY_FACTOR * (key + GA_KEY_FACTOR * part), modulo 2^64. That is
// a sum of terms whose weights are powers of the factor: its square for the last part, and so on.
#define GA_KEY_FACTOR 0x4906ba494954cb65ull

// `part` is a category's hash, which counts as signed, or a test's 0 or 1.
GA_RULE uint64_t ga_key_term(uint64_t weight, uint32_t part) {
  return weight * (uint64_t)(int64_t)(int32_t)part;
}

#endif
