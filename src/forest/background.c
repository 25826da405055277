// Background rows are few, and every device needs all of them, so the host encodes them once.
#include <stdlib.h>

#include "forest/forest.h"

ga_status ga_forest_encode(const ga_forest *forest, const double *values, int64_t rows,
                           uint16_t *codes) {
  const ga_packed *packed = &forest->packed;
  uint32_t *hashes = calloc((size_t)packed->hashed_inputs + 1, sizeof(uint32_t));
  if (!hashes) {
    return ga_fail(GA_NO_MEMORY, "cannot allocate room for the background's categories");
  }
  uint32_t flags = 0;
  bool is_incomplete = false;
  for (int64_t row = 0; row < rows; row++, codes += packed->channel_count) {
    for (int32_t input = 0; input < packed->hashed_inputs; input++) {
      hashes[input] = ga_input_hash(packed, values[input * rows + row], &flags);
    }
    for (int32_t c = 0; c < packed->input_channels; c++) {
      const int32_t input = packed->channels[c].input;
      const double x = input < packed->hashed_inputs ? hashes[input] : values[input * rows + row];
      codes[c] = ga_encode(packed, &packed->channels[c], x);
    }
    for (int32_t i = 0; i < packed->lookup_count; i++) {
      ga_look_up(packed, packed->lookups[i], hashes, codes, 1);
    }
    is_incomplete |= ga_lacks_required(packed, codes, 1);
  }
  free(hashes);
  if (flags != 0) {
    return ga_fail(GA_BAD_ARGUMENT, "`background` has a number that is not whole, or is past "
                                    "2^53, in a categorical column");
  }
  return is_incomplete ? ga_fail(GA_BAD_ARGUMENT, "`background` has missing values that this "
                                                  "model has no rule for; leave those rows out")
                       : GA_OK;
}
