// Copying, making and reading whole arrays.
#ifndef GA_OPS_ELEMENTWISE_H
#define GA_OPS_ELEMENTWISE_H

#include "fusion/pending.h"
#include "shared/philox.h"

// A copy of `source` in another dtype, length or layout, or on another device.
typedef struct {
  const char *name;
  const char *family;
  bool labels_host; // whether a host source is labelled `host_<family>`
  ga_operand source;
  const ga_selection *layout; // null to read in order, recycling
  ga_dtype dtype;
  int64_t length;
  ga_device *device; // null for that of `beside`, or failing that, of `source`
  ga_array *beside;
} ga_conversion;

ga_status ga_convert(const ga_conversion *plan, ga_array *result, uint32_t *flags);

// A new array of one value, or of random draws.
typedef struct {
  const char *name;
  ga_dtype dtype;
  int64_t length;
  ga_device *device; // null for that of `beside`, or failing that, the default
  ga_array *beside;
  ga_c128 value;
  const ga_random *draws; // null to fill with `value`
} ga_creation;

ga_status ga_create(const ga_creation *plan, ga_array *result);

// How a read is to be recorded.
typedef struct {
  const char *name;
  const char *family;
  ga_purpose purpose;
} ga_reading;

// Copies the array's elements into `host`. A null `host.data` only records the read.
ga_status ga_read(ga_array *array, ga_reading why, ga_view host);

#endif
