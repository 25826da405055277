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
typedef struct ga_patch ga_patch;

// How to compute a version's elements, which src/fusion knows.
typedef struct ga_pending {
  ga_status (*settle)(ga_version *version); // gives the version its buffer
  void (*abandon)(ga_version *version);     // as the version ends
  ga_device *device;                        // where it will be, or null if that is not yet chosen
  ga_reason reason;
} ga_pending;

// `buffer` holds the elements; or else `pending` can compute them; or else they are those of
// `newer` with `undo` applied.
struct ga_version {
  int32_t references;
  int32_t readers; // how many of those belong to pending values
  ga_buffer *buffer;
  ga_pending *pending;
  ga_version *newer;
  ga_patch *undo;
  size_t patch_bytes; // in the chain of versions that this one ends
};

void ga_version_release(ga_version *version);

typedef struct {
  ga_version *version; // null before the first value and after gpu_free()
  ga_dtype dtype;
  int64_t length;
  ga_route route;
} ga_array;

// Gives `array` a version of its own that holds `buffer`.
ga_status ga_array_take(ga_array *array, ga_buffer *buffer);

// The same, for a version that `pending` can compute.
ga_status ga_array_await(ga_array *array, ga_pending *pending, ga_dtype dtype, int64_t length);

void ga_array_share(ga_array *array, const ga_array *source);
void ga_array_clear(ga_array *array);

// The most that a small array's elements take.
#define GA_SMALL_BYTES 1024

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

// Null for an old version or a pending one. The caller gets no reference.
const ga_buffer *ga_array_own_buffer(const ga_array *array);

// Where its elements are or will be, and why. Null for a pending value that could go anywhere.
ga_device *ga_array_device(const ga_array *array, ga_reason *reason);

// The array's elements, computed or rebuilt first if need be. The caller gets a reference.
ga_status ga_array_buffer(ga_array *array, ga_buffer **buffer);

// Whether a job that holds `buffer` once may overwrite it with no other array the wiser.
bool ga_array_owns(const ga_array *array, const ga_buffer *buffer);

// Whether such a job should write `count` elements by ga_array_update(), rather than in a copy.
bool ga_array_worth_patching(const ga_array *array, const ga_buffer *buffer, int64_t count);

// Writes `values` into the buffer of `array`, which keeps its value; `updated` gets the new one.
ga_status ga_array_update(ga_job *job, ga_array *array, const ga_selection *selection,
                          ga_view values, ga_array *updated);

#endif
