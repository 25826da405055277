// CatBoost's hashes of labels of any length. They are made on the host, once for each level.
#ifndef GA_FOREST_LABELS_H
#define GA_FOREST_LABELS_H

#include <stddef.h>

#include "shared/hashes.h"

uint64_t ga_city_hash(const uint8_t *text, size_t length);

// The hash of the category in a key that has `tests` false tests after it, or -1 if it is no such
// key.
int64_t ga_category_in_key(uint64_t key, int tests);

#endif
