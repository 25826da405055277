// Another library's strided tensor, and how its elements become ours.
#ifndef GA_SHARED_TENSOR_H
#define GA_SHARED_TENSOR_H

#include "shared/casts.h"

#define GA_TENSOR_AXES 32

// DLPack's type codes.
typedef enum {
  GA_SIGNED = 0,
  GA_UNSIGNED = 1,
  GA_IEEE = 2,
  GA_BRAIN = 4,
  GA_BOOLEAN = 6
} ga_coding;

typedef struct {
  const void *data;
  ga_coding coding;
  int32_t bits;
  int32_t rank; // at least 1
  int64_t extents[GA_TENSOR_AXES];
  int64_t strides[GA_TENSOR_AXES]; // in elements
} ga_tensor;

// Where element `i`, counted in R's order, lies.
GA_RULE int64_t ga_tensor_offset(const ga_tensor *tensor, int64_t i) {
  int64_t offset = 0;
  for (int32_t axis = 0; axis < tensor->rank - 1; axis++) {
    offset += i % tensor->extents[axis] * tensor->strides[axis];
    i /= tensor->extents[axis];
  }
  return offset + i * tensor->strides[tensor->rank - 1];
}

GA_RULE uint64_t ga_tensor_word(const ga_tensor *tensor, int64_t offset) {
  switch (tensor->bits) {
  case 8:
    return ((const uint8_t *)tensor->data)[offset];
  case 16:
    return ((const uint16_t *)tensor->data)[offset];
  case 32:
    return ((const uint32_t *)tensor->data)[offset];
  default:
    return ((const uint64_t *)tensor->data)[offset];
  }
}

GA_RULE double ga_from_half(uint32_t word) {
  const uint32_t magnitude = word & 0x7fff;
  const bool is_special = magnitude >= 0x7c00;
  // Moved into a float's fields, a half is 2^112 times too small, subnormal or not.
  const double size = is_special ? (magnitude == 0x7c00 ? GA_INFINITY : GA_NAN)
                                 : (double)ga_f32_from_bits(magnitude << 13) * 0x1p112;
  return word == magnitude ? size : -size;
}

// An integer that a double cannot hold raises GA_FLAG_OVERFLOW.
GA_RULE double ga_tensor_value(const ga_tensor *tensor, int64_t offset, uint32_t *flags) {
  const uint64_t word = ga_tensor_word(tensor, offset);
  if (tensor->coding == GA_BRAIN) {
    return ga_f32_from_bits((uint32_t)word << 16);
  }
  if (tensor->coding == GA_IEEE) {
    return tensor->bits == 16   ? ga_from_half((uint32_t)word)
           : tensor->bits == 32 ? ga_to_f64_f32(ga_f32_from_bits((uint32_t)word))
                                : ga_f64_from_bits(word);
  }
  const int unused = 64 - tensor->bits;
  const bool negative = tensor->coding == GA_SIGNED && word >> (tensor->bits - 1) != 0;
  const uint64_t size = negative ? (0 - word) << unused >> unused : word;
  *flags |= size > (uint64_t)1 << 53 ? GA_FLAG_OVERFLOW : 0;
  return negative ? -(double)size : (double)size;
}

#endif
