// DLPack tensors as external pointers. As with Python's capsules, the tag says which form a pointer
// has, and whoever takes the tensor clears the pointer and must call its deleter.
#include "ops/dlpack.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/backend.h"
#include "r/glue.h"

#define LEGACY "dltensor"
#define VERSIONED "dltensor_versioned"

static const char *tag_of(SEXP pointer) {
  SEXP tag = R_ExternalPtrTag(pointer);
  if (tag == R_NilValue) {
    return LEGACY;
  }
  return TYPEOF(tag) == SYMSXP || TYPEOF(tag) == STRSXP ? CHAR(Rf_asChar(tag)) : "";
}

static bool is_versioned(SEXP pointer) {
  return strcmp(tag_of(pointer), VERSIONED) == 0;
}

static void delete_tensor(SEXP pointer) {
  void *managed = R_ExternalPtrAddr(pointer);
  R_ClearExternalPtr(pointer);
  if (!managed) {
    return;
  }
  ga_dl_versioned *versioned = managed;
  ga_dl_legacy *legacy = managed;
  if (is_versioned(pointer) && versioned->deleter) {
    versioned->deleter(versioned);
  } else if (!is_versioned(pointer) && legacy->deleter) {
    legacy->deleter(legacy);
  }
}

SEXP ga_call_dlpack_delete(SEXP pointer) {
  delete_tensor(pointer);
  return R_NilValue;
}

// Addresses go to and from Python as hexadecimal text, which loses no bits.
static SEXP address_text(const void *address) {
  char text[24];
  snprintf(text, sizeof text, "%llx", (unsigned long long)(uintptr_t)address);
  return Rf_mkChar(text);
}

// A pointer to the tensor that Python has just given up. R deletes it before it returns.
SEXP ga_call_dlpack_adopt(SEXP address, SEXP name) {
  void *managed = (void *)(uintptr_t)strtoull(CHAR(STRING_ELT(address, 0)), NULL, 16);
  return R_MakeExternalPtr(managed, Rf_installChar(STRING_ELT(name, 0)), R_NilValue);
}

// The stream on which a tensor from this DLPack device will be read, or NULL on the CPU.
SEXP ga_call_dlpack_stream(SEXP type, SEXP id) {
  ga_device *device = NULL;
  ga_r_check(ga_dlpack_device(Rf_asInteger(type), Rf_asInteger(id), &device));
  if (ga_is_cpu(device)) {
    return R_NilValue;
  }
  void *stream = NULL;
  ga_r_check(ga_check_reachable(device));
  ga_r_check(device->backend->stream(device, &stream));
  return Rf_ScalarString(address_text(stream));
}

static const ga_dl_tensor *tensor_of(SEXP pointer) {
  const void *managed = R_ExternalPtrAddr(pointer);
  if (!is_versioned(pointer) && strcmp(tag_of(pointer), LEGACY) != 0) {
    ga_r_stop(GA_BAD_TYPE, "`x` is an external pointer that is not tagged as a DLPack tensor");
  }
  if (!managed) {
    ga_r_stop(GA_FREED, "this DLPack tensor was taken already, or saved; each can be used once");
  }
  if (!is_versioned(pointer)) {
    return &((const ga_dl_legacy *)managed)->tensor;
  }
  const ga_dl_versioned *versioned = managed;
  if (versioned->major != 1) {
    ga_r_stop(GA_BAD_FORMAT, "`x` is a DLPack %u tensor, and gpuarray reads version 1",
              versioned->major);
  }
  return &versioned->tensor;
}

// A tensor that is refused is left to its owner.
SEXP ga_call_dlpack_import(SEXP pointer, SEXP ordered) {
  ga_r_read_options();
  const ga_dl_tensor *tensor = tensor_of(pointer);
  SEXP blank = PROTECT(ga_r_blank());
  ga_r_check(ga_dlpack_import(tensor, Rf_asLogical(ordered), ga_r_blank_array(blank)));
  SEXP result = PROTECT(ga_r_vector(blank));
  if (tensor->rank > 1) {
    SEXP dim = PROTECT(Rf_allocVector(INTSXP, tensor->rank));
    for (int axis = 0; axis < tensor->rank; axis++) {
      INTEGER(dim)[axis] = (int)tensor->shape[axis];
    }
    Rf_setAttrib(result, R_DimSymbol, dim);
    UNPROTECT(1);
  }
  delete_tensor(pointer);
  result = ga_r_label(result);
  UNPROTECT(2);
  return result;
}

// The pointer is to the legacy form, and its protected value points to the versioned one.
SEXP ga_call_dlpack_export(SEXP x) {
  ga_r_read_options();
  const ga_shape shape = ga_r_shape(x);
  const int rank = (int)ga_larger(shape.rank, 1);
  int64_t *extents = (int64_t *)R_alloc((size_t)rank, sizeof(int64_t));
  for (int axis = 0; axis < rank; axis++) {
    extents[axis] = shape.rank > 0 ? shape.extents[axis] : XLENGTH(x);
  }
  SEXP other_form = PROTECT(R_MakeExternalPtr(NULL, R_NilValue, R_NilValue));
  SEXP pointer = PROTECT(R_MakeExternalPtr(NULL, Rf_install(LEGACY), other_form));
  R_RegisterCFinalizerEx(pointer, delete_tensor, FALSE);
  ga_dl_legacy *legacy = NULL;
  ga_dl_versioned *versioned = NULL;
  ga_r_check(ga_dlpack_export(ga_r_any_operand(x), extents, rank, &legacy, &versioned));
  R_SetExternalPtrAddr(pointer, legacy);
  R_SetExternalPtrAddr(other_form, versioned);
  UNPROTECT(2);
  return pointer;
}

// Takes an exported tensor for Python: the addresses of its two forms.
SEXP ga_call_dlpack_give(SEXP pointer) {
  if (TYPEOF(pointer) != EXTPTRSXP || TYPEOF(R_ExternalPtrProtected(pointer)) != EXTPTRSXP) {
    ga_r_stop(GA_BAD_TYPE, "`x` is %s; it must be made by gpu_to_dlpack()", ga_r_describe(pointer));
  }
  SEXP addresses = PROTECT(Rf_allocVector(STRSXP, 2));
  SET_STRING_ELT(addresses, 0, address_text(tensor_of(pointer)));
  SET_STRING_ELT(addresses, 1, address_text(R_ExternalPtrAddr(R_ExternalPtrProtected(pointer))));
  R_ClearExternalPtr(pointer);
  UNPROTECT(1);
  return addresses;
}
