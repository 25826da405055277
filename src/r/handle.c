// Keeps an array and its host mirror in step.
//
// R asks for a writable pointer even to read, and really does write into temporaries. So the
// pointer is always to the mirror, never to a buffer, and a hash tells afterwards whether the
// array must follow. The mirror lives as long as the vector, since C code may still hold it.
#include "base/hash.h"
#include "core/trace.h"
#include "r/tape.h"
#include "shared/casts.h"

#include <R_ext/Altrep.h>

// Another object's finalizer may yet reach the vector, and must find a freed array there.
static void finalize(SEXP pointer) {
  ga_handle *handle = ga_r_handle_of(pointer);
  ga_array_clear(&handle->array);
  handle->freed = true;
}

SEXP ga_r_blank(void) {
  SEXP memory = PROTECT(Rf_allocVector(RAWSXP, sizeof(ga_handle)));
  ga_handle *handle = (ga_handle *)RAW(memory);
  *handle = (ga_handle){0};
  SEXP pointer = R_MakeExternalPtr(handle, R_NilValue, memory);
  UNPROTECT(1);
  return pointer;
}

static void release_when_collected(SEXP pointer) {
  ga_handle *handle = ga_r_handle_of(pointer);
  if (!handle->has_finalizer) {
    R_RegisterCFinalizerEx(pointer, finalize, FALSE);
    handle->has_finalizer = true;
  }
}

// It is as small as it can be, since R gets a block of over 128 bytes from malloc().
void *ga_r_small_room(SEXP blank, size_t bytes) {
  SEXP room = Rf_allocVector(RAWSXP, (R_xlen_t)ga_small_room(bytes));
  R_SetExternalPtrTag(blank, room);
  return RAW(room);
}

// An object with a finalizer outlives one collection, and that is half the cost of a small
// operation. So a small CPU array lives in R memory that its handle's pointer keeps alive.
void ga_r_adopt(SEXP blank) {
  ga_array *array = ga_r_blank_array(blank);
  SEXP room = R_ExternalPtrTag(blank);
  if (!array->version || (room != R_NilValue && (void *)array->version == (void *)RAW(room))) {
    return;
  }
  if (ga_array_is_small(array)) {
    ga_array_embed(array, ga_r_small_room(blank, ga_bytes(array->dtype, array->length)));
  } else {
    release_when_collected(blank);
  }
}

void ga_r_prepare_overwrite(SEXP vector) {
  release_when_collected(R_altrep_data1(vector));
}

ga_handle *ga_r_handle_of(SEXP pointer) {
  return R_ExternalPtrAddr(pointer);
}

ga_array *ga_r_blank_array(SEXP blank) {
  return &ga_r_handle_of(blank)->array;
}

ga_handle *ga_r_handle(SEXP vector) {
  return ga_r_handle_of(R_altrep_data1(vector));
}

void ga_r_check_live(SEXP vector) {
  if (ga_r_handle(vector)->freed) {
    ga_r_stop(GA_FREED, "this array was released by gpu_free() and cannot be used");
  }
}

static ga_view host_view(const ga_handle *handle, void *data) {
  return (ga_view){data, ga_host_dtype(handle->array.dtype), handle->array.length};
}

static uint64_t hash_mirror(const ga_handle *handle) {
  const ga_view mirror = host_view(handle, handle->mirror);
  return mirror.length == 0 ? 0 : ga_hash(0, mirror.data, ga_bytes(mirror.dtype, mirror.length));
}

void ga_r_set_mirror(SEXP vector, SEXP values) {
  R_set_altrep_data2(vector, values);
  ga_r_handle(vector)->mirror = ga_r_data(values);
}

void ga_r_forget_mirror(SEXP vector) {
  ga_handle *handle = ga_r_handle(vector);
  handle->mirror = NULL;
  handle->trust = GA_UNWRITTEN;
  handle->read_epoch = 0;
  if (!handle->pointer_out) {
    R_set_altrep_data2(vector, R_NilValue);
  }
}

static void record_host_read(SEXP vector) {
  ga_handle *handle = ga_r_handle(vector);
  ga_r_read_options();
  SEXP values = R_altrep_data2(vector);
  if (values == R_NilValue) {
    values = Rf_allocVector(ga_r_type(handle->array.dtype), handle->array.length);
  }
  PROTECT(values);
  const ga_view host = host_view(handle, handle->mirror ? NULL : ga_r_data(values));
  ga_r_check(ga_read(&handle->array, (ga_reading){"R code", "read", GA_HOST_READS}, host));
  ga_r_set_mirror(vector, values);
  UNPROTECT(1);
}

// R code may make text of a tracked value. It gets no mirror, which any code could then read.
static void *elements_for_text(SEXP vector) {
  ga_r_call(GA_R_check_tracked_read, NULL, NULL);
  if (R_altrep_data2(vector) == R_NilValue) {
    R_set_altrep_data2(vector, ga_r_untracked_elements(vector));
  }
  ga_r_handle(vector)->pointer_out = true;
  return ga_r_data(R_altrep_data2(vector));
}

void *ga_r_mirror(SEXP vector, bool writable) {
  ga_handle *handle = ga_r_handle(vector);
  if (ga_r_is_live(handle)) {
    return elements_for_text(vector);
  }
  if (!handle->mirror || handle->read_epoch != ga_read_epoch) {
    ga_r_check_live(vector);
    if (handle->array.version) {
      record_host_read(vector);
    }
    handle->read_epoch = ga_read_epoch;
  }
  if (writable && handle->trust == GA_UNWRITTEN) {
    handle->mirror_hash = hash_mirror(handle);
    handle->trust = GA_MAYBE_WRITTEN;
  }
  handle->pointer_out = true;
  return handle->mirror;
}

static bool fits_f32(const double *values, int64_t length) {
  for (int64_t i = 0; i < length; i++) {
    if (!ga_missing_f64(values[i]) && (double)(float)values[i] != values[i]) {
      return false;
    }
  }
  return true;
}

// R computes in doubles, so what it wrote into an f32 array's mirror may make the array f64.
static void upload_mirror(ga_handle *handle) {
  ga_array *array = &handle->array;
  const ga_view mirror = host_view(handle, handle->mirror);
  const ga_view numbers = ga_is_complex(mirror.dtype) ? ga_parts_of(mirror) : mirror;
  const bool narrow = ga_is_single(array->dtype) && fits_f32(numbers.data, numbers.length);
  const ga_conversion plan = {.name = "upload",
                              .family = "array",
                              .source = ga_host_operand(mirror.data, mirror.dtype, mirror.length),
                              .dtype = narrow ? array->dtype : mirror.dtype,
                              .length = mirror.length,
                              .beside = array->version ? array : NULL};
  uint32_t flags = 0;
  ga_r_read_options();
  ga_r_check(ga_convert(&plan, array, &flags));
}

ga_array *ga_r_current(SEXP vector) {
  if (ga_r_tape_is_open && !ga_r_may_use_tracked && ga_r_is_live(ga_r_handle(vector))) {
    ga_r_refuse_loss(NULL);
  }
  return ga_r_updated(vector);
}

ga_array *ga_r_updated(SEXP vector) {
  ga_handle *handle = ga_r_handle(vector);
  ga_r_check_live(vector);
  const uint64_t hash = handle->trust == GA_UNWRITTEN ? handle->mirror_hash : hash_mirror(handle);
  const bool written = hash != handle->mirror_hash;
  if (written || !handle->array.version) {
    ga_r_prepare_overwrite(vector);
    upload_mirror(handle);
    handle->mirror_hash = hash;
    if (!handle->pointer_out) {
      ga_r_forget_mirror(vector);
    }
  }
  // Code that writes between calls back into R, as numericDeriv() does, keeps its pointer.
  handle->trust = written || handle->trust == GA_WRITTEN ? GA_WRITTEN : GA_UNWRITTEN;
  return &handle->array;
}

SEXP ga_r_download(SEXP vector, ga_reading why) {
  if (ga_r_is_live(ga_r_handle(vector))) {
    ga_r_refuse_loss(why.name);
  }
  return ga_r_elements(vector, why);
}

SEXP ga_r_elements(SEXP vector, ga_reading why) {
  ga_handle *handle = ga_r_handle(vector);
  ga_r_check_live(vector);
  if (!handle->array.version) {
    return Rf_duplicate(R_altrep_data2(vector));
  }
  ga_r_read_options();
  ga_array *array = ga_r_updated(vector);
  SEXP values = PROTECT(Rf_allocVector(ga_r_type(array->dtype), array->length));
  ga_r_check(ga_read(array, why, host_view(handle, ga_r_data(values))));
  UNPROTECT(1);
  return values;
}
