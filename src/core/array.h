// Arrays as values. An array points to an immutable version, which any number of arrays may share.
//
// R does not tell a method whether `x` is shared in `x[i] <- v`. So an update writes in place,
// gives the buffer to a new version, and leaves the old version a patch that undoes the write. The
// patch is applied, to a copy, only if the old version is used again.
#ifndef GA_CORE_ARRAY_H
#define GA_CORE_ARRAY_H

#include "core/pool.h"
#include "shared/selection.h"

typedef struct ga_version ga_version;
typedef struct ga_job ga_job;

typedef struct {
  ga_version *version; // null before the first value and after gpu_free()
  ga_dtype dtype;
  int64_t length;
  ga_route route;
} ga_array;

// Gives `array` a version of its own that holds `buffer`.
ga_status ga_array_take(ga_array *array, ga_buffer *buffer);
void ga_array_share(ga_array *array, const ga_array *source);
void ga_array_clear(ga_array *array);

// The most that a small array's elements take.
#define GA_SMALL_BYTES 512

// The room that a small array needs for that many bytes of elements, with its records.
size_t ga_small_room(size_t bytes);

// Whether it is small and on the CPU.
bool ga_array_is_small(const ga_array *array);

// Moves such an array out of the pool into `room`, where it needs no clearing: the caller's
// collector may simply drop it.
void ga_array_embed(ga_array *array, void *room);

// Makes an array that has only its route such a small one, like `view`. Gives its elements, to
// fill.
void *ga_array_start_small(ga_array *array, void *room, ga_view view);

// Null for an old version. The caller gets no reference.
const ga_buffer *ga_array_own_buffer(const ga_array *array);

ga_device *ga_array_device(const ga_array *array);

// The array's elements, rebuilt first if it is an old version. The caller gets a reference.
ga_status ga_array_buffer(ga_array *array, ga_buffer **buffer);

// Whether a job that holds `buffer` once may overwrite it with no other array the wiser.
bool ga_array_owns(const ga_array *array, const ga_buffer *buffer);

// Whether such a job should write `count` elements by ga_array_update(), rather than in a copy.
bool ga_array_worth_patching(const ga_array *array, const ga_buffer *buffer, int64_t count);

// Writes `values` into the buffer of `array`, which keeps its value; `updated` gets the new one.
ga_status ga_array_update(ga_job *job, ga_array *array, const ga_selection *selection,
                          ga_view values, ga_array *updated);

#endif
