// Types, missing values and bit casts for the headers that both the C compiler and NVRTC compile.
#ifndef GA_SHARED_BASE_H
#define GA_SHARED_BASE_H

#ifdef __CUDACC_RTC__
// NVRTC has the math library built in, but no standard headers.
typedef unsigned char uint8_t;
typedef unsigned short uint16_t;
typedef int int32_t;
typedef unsigned uint32_t;
typedef long long int64_t;
typedef unsigned long long uint64_t;
#define GA_RULE static __device__ __forceinline__
#define GA_TERMS static __device__ const double
#define GA_UNROLL _Pragma("unroll")
#define GA_ONE_ACCESS(bytes) alignas(bytes)
#else
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#define GA_RULE static inline __attribute__((always_inline))
#define GA_TERMS static const double
#define GA_UNROLL _Pragma("GCC unroll 64")
#define GA_ONE_ACCESS(bytes) // R does not align its complex vectors so well
#endif

// In order of promotion, except that f64 with c64 gives c128.
typedef enum { GA_LGL, GA_I32, GA_F32, GA_F64, GA_C64, GA_C128 } ga_dtype;
#define GA_DTYPE_COUNT 6

// Element types, named so that macros and generated kernels can paste a dtype's name.
typedef int32_t ga_lgl;
typedef int32_t ga_i32;
typedef float ga_f32;
typedef double ga_f64;

typedef struct GA_ONE_ACCESS(8) {
  float re;
  float im;
} ga_c64;

typedef struct GA_ONE_ACCESS(16) {
  double re;
  double im;
} ga_c128;

// Conditions that a kernel notices and R then hears of. They combine as bits.
enum {
  GA_FLAG_NONE = 0,
  GA_FLAG_NAN = 1,             // a function gave NaN for a number
  GA_FLAG_OVERFLOW = 2,        // elementwise integer arithmetic gave NA
  GA_FLAG_COERCION = 4,        // a cast to i32 was out of range
  GA_FLAG_TOTAL_OVERFLOW = 8,  // an i32 sum or matrix product did not fit
  GA_FLAG_NO_VALUES = 16,      // a minimum or maximum had nothing to choose from
  GA_FLAG_NEGATIVE = 32,       // a matrix subscript held a negative number
  GA_FLAG_OUT_OF_BOUNDS = 64,  // a matrix subscript lay outside the array
  GA_FLAG_NA_CONDITION = 128,  // an `if` in a fused kernel was given NA
  GA_FLAG_LOW_SUBSCRIPT = 256, // a subscript in a fused kernel was under 1
  GA_FLAG_IMAGINARY = 512,     // a cast discarded an imaginary part
  GA_FLAG_FRACTION = 1024,     // a count for a density was not whole
  GA_FLAG_BEYOND = 2048,       // a distribution met arguments that are left to base R
  GA_FLAG_DISTRIBUTION = GA_FLAG_NAN | GA_FLAG_FRACTION | GA_FLAG_BEYOND
};

#define GA_I32_MAX 2147483647
#define GA_NA_I32 (-GA_I32_MAX - 1)

// R's NA is a NaN whose low word is 1954. An f32 NA carries the same payload.
#define GA_NA_PAYLOAD 1954u
#define GA_NA_F32_BITS (0x7fc00000u | GA_NA_PAYLOAD)

typedef union {
  double number;
  uint64_t bits;
} ga_word64;

typedef union {
  float number;
  uint32_t bits;
} ga_word32;

GA_RULE uint64_t ga_f64_bits(double x) {
  ga_word64 word;
  word.number = x;
  return word.bits;
}

GA_RULE double ga_f64_from_bits(uint64_t bits) {
  ga_word64 word;
  word.bits = bits;
  return word.number;
}

GA_RULE uint32_t ga_f32_bits(float x) {
  ga_word32 word;
  word.number = x;
  return word.bits;
}

GA_RULE float ga_f32_from_bits(uint32_t bits) {
  ga_word32 word;
  word.bits = bits;
  return word.number;
}

#define GA_NA_F64 ga_f64_from_bits(0x7ff0000000000000ull | GA_NA_PAYLOAD)
#define GA_NA_F32 ga_f32_from_bits(GA_NA_F32_BITS)
#define GA_NAN ga_f64_from_bits(0x7ff8000000000000ull)
#define GA_INFINITY ga_f64_from_bits(0x7ff0000000000000ull)
#define GA_PI 3.14159265358979323846

// "Missing" is R's is.na(): NA or NaN.

GA_RULE bool ga_missing_f64(double x) {
  return x != x;
}

GA_RULE bool ga_missing_f32(float x) {
  return x != x;
}

GA_RULE bool ga_missing_i32(int32_t x) {
  return x == GA_NA_I32;
}

GA_RULE bool ga_missing_lgl(int32_t x) {
  return x == GA_NA_I32;
}

GA_RULE bool ga_missing_c128(ga_c128 z) {
  return ga_missing_f64(z.re) || ga_missing_f64(z.im);
}

GA_RULE bool ga_missing_c64(ga_c64 z) {
  return ga_missing_f32(z.re) || ga_missing_f32(z.im);
}

// NA as opposed to NaN. The operators do not short-circuit, so that loops vectorise.
GA_RULE bool ga_is_na(double x) {
  return ga_missing_f64(x) & ((uint32_t)ga_f64_bits(x) == GA_NA_PAYLOAD);
}

GA_RULE bool ga_is_finite(double x) {
  return fabs(x) < GA_INFINITY;
}

GA_RULE int64_t ga_smaller(int64_t a, int64_t b) {
  return a < b ? a : b;
}

GA_RULE int64_t ga_larger(int64_t a, int64_t b) {
  return a > b ? a : b;
}

GA_RULE int64_t ga_divide_up(int64_t count, int64_t size) {
  return (count + size - 1) / size;
}

#endif
