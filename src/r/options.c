// Reads R's options into the core's settings.
#include <string.h>

#include "core/trace.h"
#include "r/glue.h"

ga_settings ga_user = {.memory_limit = INFINITY};

typedef enum {
  BACKEND,
  FALLBACK,
  STRICT_INDEX,
  THREADS,
  MEMORY_LIMIT,
  INTEGER_PRODUCTS,
  OPTION_COUNT
} option;

static const char *const option_names[OPTION_COUNT] = {
    "gpuarray.backend", "gpuarray.fallback",     "gpuarray.strict_index",
    "gpuarray.threads", "gpuarray.memory_limit", "gpuarray.integer_products"};
static SEXP option_symbols[OPTION_COUNT];
static SEXP all_options;

// The symbols were made together, so most other options' names lie outside their addresses.
static uintptr_t lowest_symbol = UINTPTR_MAX;
static uintptr_t highest_symbol;

void ga_r_start_options(void) {
  all_options = Rf_install(".Options");
  for (int i = 0; i < OPTION_COUNT; i++) {
    option_symbols[i] = Rf_install(option_names[i]);
    const uintptr_t address = (uintptr_t)option_symbols[i];
    lowest_symbol = address < lowest_symbol ? address : lowest_symbol;
    highest_symbol = address > highest_symbol ? address : highest_symbol;
  }
}

static _Noreturn void refuse_option(const SEXP *values, option which, const char *needed) {
  ga_r_stop(GA_BAD_ARGUMENT, "option `%s` is %s; it must be %s", option_names[which],
            ga_r_describe(values[which]), needed);
}

// Which of the strings the option is. Unset, it is the first. A null ends the choices.
static int choice_of(const SEXP *values, option which, const char *const *choices,
                     const char *needed) {
  SEXP value = values[which];
  if (!value) {
    return 0;
  }
  for (int i = 0; choices[i] && TYPEOF(value) == STRSXP && XLENGTH(value) == 1; i++) {
    if (strcmp(CHAR(STRING_ELT(value, 0)), choices[i]) == 0) {
      return i;
    }
  }
  refuse_option(values, which, needed);
}

static double count_of(const SEXP *values, option which, double unset, double most,
                       const char *needed) {
  SEXP value = values[which];
  if (!value) {
    return unset;
  }
  const bool number = (TYPEOF(value) == REALSXP || TYPEOF(value) == INTSXP) && XLENGTH(value) == 1;
  const double count = number ? Rf_asReal(value) : 0;
  if (!(count >= 1 && count <= most)) {
    refuse_option(values, which, needed);
  }
  return count;
}

// One walk of R's list, where Rf_GetOption1() would make one for each option.
static void find_options(SEXP values[OPTION_COUNT]) {
  for (SEXP cell = Rf_eval(all_options, R_BaseEnv); cell != R_NilValue; cell = CDR(cell)) {
    SEXP name = TAG(cell);
    if ((uintptr_t)name - lowest_symbol > highest_symbol - lowest_symbol) {
      continue;
    }
    for (int i = 0; i < OPTION_COUNT; i++) {
      if (name == option_symbols[i]) {
        values[i] = CAR(cell);
      }
    }
  }
}

void ga_r_read_options(void) {
  static const char *const backends[] = {"auto", "cuda", "cpu", NULL};
  static const char *const policies[] = {"allow", "warn", "error", NULL};
  static const char *const products[] = {"i32", "f64", NULL};
  SEXP values[OPTION_COUNT] = {NULL};
  find_options(values);
  ga_user.backend =
      (ga_backend_choice)choice_of(values, BACKEND, backends, "\"auto\", \"cuda\" or \"cpu\"");
  ga_user.fallback =
      (ga_fallback_policy)choice_of(values, FALLBACK, policies, "\"allow\", \"warn\" or \"error\"");
  ga_user.strict_index =
      values[STRICT_INDEX] && ga_r_flag(values[STRICT_INDEX], option_names[STRICT_INDEX]);
  ga_user.double_products = choice_of(values, INTEGER_PRODUCTS, products, "\"i32\" or \"f64\"");
  ga_user.threads = (int)count_of(values, THREADS, 0, GA_I32_MAX, "a count of at least 1");
  ga_user.memory_limit =
      count_of(values, MEMORY_LIMIT, INFINITY, INFINITY, "a positive number of bytes, or Inf");
}

SEXP ga_call_check_options(void) {
  ga_r_read_options();
  ga_read_epoch++; // so that a new `fallback` applies to the next read
  return R_NilValue;
}
