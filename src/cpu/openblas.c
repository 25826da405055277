#include "cpu/openblas.h"

#include <dlfcn.h>

#include "cpu/cpu.h"

// Each is null under any other BLAS.
typedef struct {
  char *(*config)(void);
  int (*threading)(void);
  int (*get_threads)(void);
  void (*set_threads)(int);
} openblas_controls;

static const openblas_controls *openblas(void) {
  static openblas_controls controls;
  static bool searched;
  if (!searched) {
    searched = true;
    *(void **)&controls.config = dlsym(RTLD_DEFAULT, "openblas_get_config");
    *(void **)&controls.threading = dlsym(RTLD_DEFAULT, "openblas_get_parallel");
    *(void **)&controls.get_threads = dlsym(RTLD_DEFAULT, "openblas_get_num_threads");
    *(void **)&controls.set_threads = dlsym(RTLD_DEFAULT, "openblas_set_num_threads");
  }
  return &controls;
}

// A build without threads has no locks either.
bool ga_openblas_is_shareable(void) {
  const openblas_controls *blas = openblas();
  return blas->threading && blas->get_threads && blas->set_threads && blas->threading() != 0;
}

int ga_openblas_limit(int threads) {
  const int before = ga_openblas_is_shareable() ? openblas()->get_threads() : 0;
  if (before <= threads) {
    return 0;
  }
  openblas()->set_threads(threads);
  return before;
}

void ga_openblas_restore(int threads) {
  if (threads > 0) {
    openblas()->set_threads(threads);
  }
}

const char *ga_cpu_blas_name(void) {
  return openblas()->config ? openblas()->config() : "";
}
