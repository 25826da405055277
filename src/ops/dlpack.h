// Exchange with other libraries by DLPack. Both ways make a copy on the tensor's own device: an
// array is a value, which must not change when another library writes to its memory.
#ifndef GA_OPS_DLPACK_H
#define GA_OPS_DLPACK_H

#include "core/job.h"

// ---- DLPack's layouts ----

enum { GA_DL_CPU = 1, GA_DL_CUDA = 2, GA_DL_CUDA_HOST = 3, GA_DL_CUDA_MANAGED = 13 };

typedef struct {
  void *data;
  int32_t device_type;
  int32_t device_id;
  int32_t rank;
  uint8_t code;
  uint8_t bits;
  uint16_t lanes;
  int64_t *shape;
  int64_t *strides; // null for row-major
  uint64_t byte_offset;
} ga_dl_tensor;

typedef struct ga_dl_legacy {
  ga_dl_tensor tensor;
  void *context;
  void (*deleter)(struct ga_dl_legacy *self);
} ga_dl_legacy;

typedef struct ga_dl_versioned {
  uint32_t major;
  uint32_t minor;
  void *context;
  void (*deleter)(struct ga_dl_versioned *self);
  uint64_t flags;
  ga_dl_tensor tensor;
} ga_dl_versioned;

// ---- In and out ----

// The device that DLPack names so.
ga_status ga_dlpack_device(int32_t type, int32_t id, ga_device **device);

// Copies the tensor, which may be deleted once this returns. Unless its producer has `ordered` its
// work before our stream's, this first waits for the whole device.
ga_status ga_dlpack_import(const ga_dl_tensor *tensor, bool ordered, ga_array *result);

// A finished copy. The consumer calls the deleter of one form or the other, from any thread.
ga_status ga_dlpack_export(ga_operand source, const int64_t *extents, int rank,
                           ga_dl_legacy **legacy, ga_dl_versioned **versioned);

#endif
