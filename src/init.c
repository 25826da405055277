// Registers the entry points and the ALTREP classes.
#include "r/glue.h"

#include <R_ext/Visibility.h>

// The first cast tells the compiler that the change of function type is meant.
#define REGISTER(name, count) {#name, (DL_FUNC)(void (*)(void))ga_call_##name, count},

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
