// JSON and UBJSON as model files hold them.
#include <string.h>

#include "r/glue.h"

// Parsers recurse. CatBoost's trees nest a level for each of theirs, and are at most 64 deep.
#define MAX_NESTING 128

static _Noreturn void refuse(const char *cause) {
  ga_r_stop(GA_BAD_FORMAT, "the model is damaged: %s", cause);
}

static void check_nesting(int depth) {
  if (depth > MAX_NESTING) {
    ga_r_stop(GA_PAST_LIMIT, "the model nests over %d levels deep", MAX_NESTING);
  }
}

typedef struct {
  const uint8_t *at;
  const uint8_t *end;
} cursor;

static bool skip_word(cursor *text, const char *word) {
  const size_t length = strlen(word);
  const bool found =
      (size_t)(text->end - text->at) >= length && memcmp(text->at, word, length) == 0;
  text->at += found ? length : 0;
  return found;
}

// ---- JSON ----

// Text that is safe to give a JSON parser: not too deep, and with XGBoost's NaN and Infinity as
// null and as a number that overflows.
SEXP ga_call_strict_json(SEXP bytes) {
  cursor text = {RAW(bytes), RAW(bytes) + XLENGTH(bytes)};
  char *copy = R_alloc((size_t)(XLENGTH(bytes) + XLENGTH(bytes) / 3 + 1), 1);
  char *next = copy;
  int depth = 0;
  bool quoted = false;
  bool escaped = false;
  while (text.at < text.end) {
    const char byte = (char)*text.at;
    if (!quoted && byte == 'N' && skip_word(&text, "NaN")) {
      next = stpcpy(next, "null");
      continue;
    }
    if (!quoted && byte == 'I' && skip_word(&text, "Infinity")) {
      next = stpcpy(next, "1e999");
      continue;
    }
    if (byte == '\0' || (!quoted && byte == '/')) {
      refuse("it is not valid JSON");
    }
    depth += quoted ? 0 : (byte == '[' || byte == '{') - (byte == ']' || byte == '}');
    check_nesting(depth);
    quoted ^= byte == '"' && !escaped;
    escaped = quoted && byte == '\\' && !escaped;
    *next++ = (char)*text.at++;
  }
  if (next - copy > GA_I32_MAX) {
    ga_r_stop(GA_PAST_LIMIT, "the model has over 2 GiB of text");
  }
  return Rf_ScalarString(Rf_mkCharLenCE(copy, (int)(next - copy), CE_UTF8));
}

// ---- UBJSON ----

static const uint8_t *take(cursor *data, double count) {
  if (count < 0 || count > (double)(data->end - data->at)) {
    refuse("it ends too soon, or gives a wrong length");
  }
  data->at += (size_t)count;
  return data->at - (size_t)count;
}

// The bytes in a number of this type, or 0 if it is none.
static int size_of(uint8_t type) {
  static const uint8_t sizes[256] = {
      ['i'] = 1, ['U'] = 1, ['C'] = 1, ['I'] = 2, ['u'] = 2, ['l'] = 4,
      ['m'] = 4, ['d'] = 4, ['L'] = 8, ['M'] = 8, ['D'] = 8};
  return sizes[type];
}

static double number_at(const uint8_t *bytes, uint8_t type) {
  const int size = size_of(type);
  uint64_t word = 0;
  for (int i = 0; i < size; i++) {
    word = word << 8 | bytes[i];
  }
  if (type == 'd' || type == 'D') {
    return type == 'd' ? ga_f32_from_bits((uint32_t)word) : ga_f64_from_bits(word);
  }
  const bool negative = strchr("iIlL", type) && bytes[0] >= 0x80;
  return negative ? -(double)(~word << (64 - 8 * size) >> (64 - 8 * size)) - 1 : (double)word;
}

static int checked_size(uint8_t type) {
  const int size = size_of(type);
  if (size == 0) {
    refuse("it is not valid UBJSON");
  }
  return size;
}

static double read_number(cursor *data, uint8_t type) {
  return number_at(take(data, checked_size(type)), type);
}

static R_xlen_t read_length(cursor *data) {
  const double length = read_number(data, *take(data, 1));
  if (!(length >= 0 && length <= (double)(data->end - data->at))) {
    refuse("it ends too soon, or gives a wrong length");
  }
  return (R_xlen_t)length;
}

static SEXP read_text(cursor *data) {
  const R_xlen_t length = read_length(data);
  const uint8_t *text = take(data, (double)length);
  if (memchr(text, '\0', (size_t)length)) {
    refuse("it is not valid UBJSON");
  }
  return Rf_mkCharLenCE((const char *)text, (int)length, CE_UTF8);
}

static SEXP read_typed_array(cursor *data) {
  const uint8_t type = *take(data, 1);
  const int size = checked_size(type);
  if (!skip_word(data, "#")) {
    refuse("it is not valid UBJSON");
  }
  const R_xlen_t length = read_length(data);
  const uint8_t *bytes = take(data, (double)length * size);
  SEXP numbers = Rf_allocVector(REALSXP, length);
  double *number = REAL(numbers);
  for (R_xlen_t i = 0; i < length; i++) {
    number[i] = number_at(bytes + i * size, type);
  }
  return numbers;
}

static SEXP read_value(cursor *data, int depth);

// The list grows as items are read, so a false count allocates nothing.
static SEXP read_container(cursor *data, bool is_object, int depth) {
  check_nesting(depth);
  const R_xlen_t promised = skip_word(data, "#") ? read_length(data) : -1;
  SEXP parts = PROTECT(Rf_allocVector(VECSXP, 2));
  SEXP items = SET_VECTOR_ELT(parts, 0, Rf_allocVector(VECSXP, 0));
  SEXP names = SET_VECTOR_ELT(parts, 1, Rf_allocVector(STRSXP, 0));
  R_xlen_t count = 0;
  for (; promised < 0 ? !skip_word(data, is_object ? "}" : "]") : count < promised; count++) {
    if (count == XLENGTH(items)) {
      items = SET_VECTOR_ELT(parts, 0, Rf_xlengthgets(items, 2 * count + 4));
      names = SET_VECTOR_ELT(parts, 1, Rf_xlengthgets(names, is_object ? 2 * count + 4 : 0));
    }
    if (is_object) {
      SET_STRING_ELT(names, count, read_text(data));
    }
    SET_VECTOR_ELT(items, count, read_value(data, depth));
  }
  items = SET_VECTOR_ELT(parts, 0, Rf_xlengthgets(items, count));
  if (is_object) {
    Rf_setAttrib(items, R_NamesSymbol, SET_VECTOR_ELT(parts, 1, Rf_xlengthgets(names, count)));
  }
  UNPROTECT(1);
  return items;
}

static SEXP read_value(cursor *data, int depth) {
  const uint8_t type = *take(data, 1);
  switch (type) {
  case '{':
    return read_container(data, true, depth + 1);
  case '[':
    return skip_word(data, "$") ? read_typed_array(data) : read_container(data, false, depth + 1);
  case 'S':
    return Rf_ScalarString(read_text(data));
  case 'T':
  case 'F':
    return Rf_ScalarLogical(type == 'T');
  case 'Z':
    return R_NilValue;
  default:
    return Rf_ScalarReal(read_number(data, type));
  }
}

// Nested lists, with typed arrays as double vectors.
SEXP ga_call_parse_ubjson(SEXP bytes) {
  cursor data = {RAW(bytes), RAW(bytes) + XLENGTH(bytes)};
  return read_value(&data, 0);
}
