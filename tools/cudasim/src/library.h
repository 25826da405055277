// What the stand-in numerical libraries share. Each defines STATUS(name) as its own status code.
#pragma once

#include <algorithm>

#include "driver.h"

// Unless `ok` holds, says so on stderr and returns that status from the caller.
#define DEMAND(ok, status)                                                                         \
  do {                                                                                             \
    if (!(ok)) {                                                                                   \
      cudasim::explain("%s: needs %s", __func__, #ok);                                             \
      return STATUS(status);                                                                       \
    }                                                                                              \
  } while (0)

// What every call that computes needs of its handle.
#define DEMAND_USABLE(handle)                                                                      \
  DEMAND(handle, NOT_INITIALIZED);                                                                 \
  DEMAND((handle)->context == current, EXECUTION_FAILED);                                          \
  DEMAND(context_state() == CUDA_SUCCESS, EXECUTION_FAILED);                                       \
  DEMAND(usable((handle)->stream), EXECUTION_FAILED);                                              \
  if (library_call_fails((handle)->stream))                                                        \
  return STATUS(EXECUTION_FAILED)

namespace cudasim {

// Unlocks a column-major matrix. False unless it is empty or lies wholly on the current device.
template <class T>
bool unlock_matrix(const T *matrix, int rows, int columns, int leading) {
  if (rows == 0 || columns == 0) {
    return true;
  }
  size_t elements = size_t(leading) * (columns - 1) + rows;
  return unlock(matrix, elements * sizeof(T), current).start != nullptr;
}

template <class T>
bool unlock_vector(const T *vector, int length) {
  return unlock_matrix(vector, length, 1, length);
}

// The same for a batch, whose list of addresses must be on the device too.
template <class T>
bool unlock_batch(T *const *matrices, int count, int rows, int columns, int leading) {
  return unlock_vector(matrices, count) && std::all_of(matrices, matrices + count, [=](T *matrix) {
           return unlock_matrix(matrix, rows, columns, leading);
         });
}

} // namespace cudasim
