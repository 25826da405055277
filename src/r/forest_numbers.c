// The arithmetic that the model readers need and R cannot do exactly.
#include <errno.h>
#include <float.h>
#include <stdlib.h>

#include "forest/labels.h"
#include "r/glue.h"

static SEXP map_doubles(SEXP x, double (*function)(double)) {
  SEXP numbers = PROTECT(Rf_coerceVector(x, REALSXP));
  SEXP result = PROTECT(Rf_allocVector(REALSXP, XLENGTH(numbers)));
  const double *from = REAL_RO(numbers);
  double *to = REAL(result);
  for (R_xlen_t i = 0; i < XLENGTH(numbers); i++) {
    to[i] = function(from[i]);
  }
  UNPROTECT(2);
  return result;
}

static double to_single(double x) {
  return (float)x;
}

static double double_before(double x) {
  return nextafter(x, -INFINITY);
}

static double single_before(double x) {
  return nextafterf((float)x, -INFINITY);
}

// The largest double that rounds to no more than the float `x`.
static double single_edge(double x) {
  const float limit = (float)x;
  if (limit == INFINITY) {
    return INFINITY;
  }
  // Rounding overflows as if there were a float of 2^128.
  const double low = limit == -INFINITY ? -0x1p128 : limit;
  const double high = limit == FLT_MAX ? 0x1p128 : nextafterf(limit, INFINITY);
  const double middle = (low + high) / 2;
  return (float)middle <= limit ? middle : double_before(middle);
}

SEXP ga_call_to_single(SEXP x) {
  return map_doubles(x, to_single);
}

SEXP ga_call_number_before(SEXP x, SEXP single) {
  return map_doubles(x, Rf_asLogical(single) ? single_before : double_before);
}

SEXP ga_call_single_edge(SEXP x) {
  return map_doubles(x, single_edge);
}

// Correctly rounded, which as.numeric() is not.
SEXP ga_call_parse_numbers(SEXP words) {
  SEXP result = PROTECT(Rf_allocVector(REALSXP, XLENGTH(words)));
  for (R_xlen_t i = 0; i < XLENGTH(words); i++) {
    const char *word = CHAR(STRING_ELT(words, i));
    char *end = NULL;
    REAL(result)[i] = strtod(word, &end);
    if (end == word || *end != '\0') {
      ga_r_stop(GA_BAD_FORMAT, "the model is damaged: it has text where a number belongs");
    }
  }
  UNPROTECT(1);
  return result;
}

// Decimal 64-bit keys, as a matrix of their low and high words.
SEXP ga_call_parse_keys(SEXP words) {
  SEXP result = PROTECT(Rf_allocMatrix(INTSXP, 2, LENGTH(words)));
  for (R_xlen_t i = 0; i < XLENGTH(words); i++) {
    const char *word = CHAR(STRING_ELT(words, i));
    char *end = NULL;
    errno = 0;
    const uint64_t key = strtoull(word, &end, 10);
    if (end == word || *end != '\0' || errno != 0) {
      ga_r_stop(GA_BAD_FORMAT, "the model is damaged: a CTR table has a key that is no number");
    }
    INTEGER(result)[2 * i] = (int32_t)(uint32_t)key;
    INTEGER(result)[2 * i + 1] = (int32_t)(uint32_t)(key >> 32);
  }
  UNPROTECT(1);
  return result;
}

// For keys of one category and some tests: the category's hash where the tests are false, else -1.
SEXP ga_call_key_categories(SEXP keys, SEXP tests) {
  SEXP result = PROTECT(Rf_allocVector(REALSXP, XLENGTH(keys) / 2));
  const int32_t *words = INTEGER_RO(keys);
  for (R_xlen_t i = 0; i < XLENGTH(result); i++) {
    const uint64_t key = (uint64_t)(uint32_t)words[2 * i + 1] << 32 | (uint32_t)words[2 * i];
    REAL(result)[i] = (double)ga_category_in_key(key, Rf_asInteger(tests));
  }
  UNPROTECT(1);
  return result;
}

// Hashes each label's bytes as they are, as CatBoost does. NA's are those of "NA".
SEXP ga_call_hash_labels(SEXP labels, SEXP hashing) {
  SEXP result = PROTECT(Rf_allocVector(REALSXP, XLENGTH(labels)));
  const ga_hashing rule = (ga_hashing)Rf_asInteger(hashing);
  for (R_xlen_t i = 0; i < XLENGTH(labels); i++) {
    SEXP label = STRING_ELT(labels, i);
    const uint64_t hash = ga_city_hash((const uint8_t *)CHAR(label), (size_t)LENGTH(label));
    REAL(result)[i] = ga_category_hash(hash, rule);
  }
  UNPROTECT(1);
  return result;
}
