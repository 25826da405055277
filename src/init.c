// Registers the entry points and the ALTREP classes.
#include "r/tape.h"

#include <R_ext/Visibility.h>

#define LIST_1(item) item(0)
#define LIST_2(item) LIST_1(item), item(1)
#define LIST_3(item) LIST_2(item), item(2)
#define LIST_4(item) LIST_3(item), item(3)
#define LIST_5(item) LIST_4(item), item(4)
#define LIST_6(item) LIST_5(item), item(5)
#define DECLARED(i) SEXP argument_##i
#define NAMED(i) argument_##i
#define INDEXED(i) arguments[i]

// While a gradient is being taken, each call goes by way of the tape.
#define WATCH_ARGUMENTS(name, count)                                                               \
  static SEXP run_##name(const SEXP *arguments) {                                                  \
    return ga_call_##name(LIST_##count(INDEXED));                                                  \
  }                                                                                                \
  static SEXP watched_##name(LIST_##count(DECLARED)) {                                             \
    const SEXP arguments[] = {LIST_##count(NAMED)};                                                \
    return ga_r_tape_is_open ? ga_r_watch(GA_ENTRY_##name, run_##name, arguments)                  \
                             : run_##name(arguments);                                              \
  }
#define WATCH_0(name, count)                                                                       \
  static SEXP watched_##name(void) {                                                               \
    return ga_call_##name();                                                                       \
  }
#define WATCH_1 WATCH_ARGUMENTS
#define WATCH_2 WATCH_ARGUMENTS
#define WATCH_3 WATCH_ARGUMENTS
#define WATCH_4 WATCH_ARGUMENTS
#define WATCH_5 WATCH_ARGUMENTS
#define WATCH_6 WATCH_ARGUMENTS
#define WATCH(name, count) WATCH_##count(name, count)
GA_ENTRY_POINTS(WATCH)

// The first cast tells the compiler that the change of function type is meant.
#define REGISTER(name, count) {#name, (DL_FUNC)(void (*)(void))watched_##name, count},

attribute_visible void R_init_gpuarray(DllInfo *dll) {
  static const R_CallMethodDef entries[] = {GA_ENTRY_POINTS(REGISTER){NULL, NULL, 0}};
  static const R_ExternalMethodDef externals[] = {
      {"by_parts", (DL_FUNC)(void (*)(void))ga_external_by_parts, 1},
      {"combine", (DL_FUNC)(void (*)(void))ga_external_combine, 1},
      {"dots", (DL_FUNC)(void (*)(void))ga_external_dots, 1},
      {"resume", (DL_FUNC)(void (*)(void))ga_external_resume, 1},
      {NULL, NULL, 0}};
  R_registerRoutines(dll, NULL, entries, NULL, externals);
  R_useDynamicSymbols(dll, FALSE);
  ga_r_register_classes(dll);
  ga_r_start_classes();
}
