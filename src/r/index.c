// Entry points for `[`, `[<-` and gpu_slice(). Most names are dealt with in R.
#include "ops/index.h"

#include <string.h>

#include "cpu/tiny.h"
#include "r/names.h"
#include "r/tape.h"

// An empty subscript, as in x[, 1], arrives as the empty environment.
#define WHOLE_AXIS R_EmptyEnv

#define REGION 512

// For a shorter mask, the copy that a range saves is not worth a route that depends on its values.
#define LEAST_WHOLE_MASK 4096

// Whether a host subscript is first, first + step, and so on. Reading it by regions leaves a
// compact sequence such as 1:n unexpanded.
static bool is_progression(SEXP numbers, double first, double step) {
  union {
    double reals[REGION];
    int integers[REGION];
  } region;
  const R_xlen_t length = XLENGTH(numbers);
  const bool real = TYPEOF(numbers) == REALSXP;
  for (R_xlen_t start = 1; start < length; start += REGION) {
    const R_xlen_t count = real ? REAL_GET_REGION(numbers, start, REGION, region.reals)
                                : INTEGER_GET_REGION(numbers, start, REGION, region.integers);
    for (R_xlen_t i = 0; i < count; i++) {
      if ((real ? region.reals[i] : region.integers[i]) != first + step * (double)(start + i)) {
        return false;
      }
    }
  }
  return true;
}

// Recognises a:b inside the axis, and -(a:b) that takes off either end of it.
static bool find_range(SEXP numbers, ga_subscript *range) {
  const int64_t length = XLENGTH(numbers);
  if (length == 0 || TYPEOF(numbers) == LGLSXP || ga_r_resident(numbers)) {
    return false;
  }
  const double first = Rf_asReal(numbers);
  const double last = fabs(first) + (double)(length - 1);
  if (!(fabs(first) >= 1 && last <= (double)range->extent) || first != floor(first)) {
    return false;
  }
  const bool at_an_end = first == -1 || last == (double)range->extent;
  if ((first < 0 && !at_an_end) || !is_progression(numbers, first, first < 0 ? -1 : 1)) {
    return false;
  }
  if (first > 0) {
    range->first = (int64_t)first - 1;
    range->count = length;
  } else {
    range->first = first == -1 ? length : 0;
    range->count = range->extent - length;
  }
  return true;
}

// Code that drops incomplete rows mostly drops none, and a range needs no copy. Looking at a mask
// on a GPU would cost a wait.
static bool keeps_all(SEXP mask, int64_t extent) {
  if (TYPEOF(mask) != LGLSXP || XLENGTH(mask) != extent || extent < LEAST_WHOLE_MASK) {
    return false;
  }
  const ga_operand operand = ga_r_operand(mask);
  ga_buffer *buffer = NULL;
  ga_reason reason = GA_NO_REASON;
  if (operand.array && !ga_is_cpu(ga_array_device(operand.array, &reason))) {
    return false;
  }
  if (operand.array) {
    ga_r_check(ga_array_buffer(operand.array, &buffer));
  }
  const int32_t *values = buffer ? buffer->view.data : operand.host;
  return values[0] == 1 && memcmp(values, values + 1, ga_bytes(GA_LGL, extent - 1)) == 0;
}

static void add_subscript(ga_indexing *request, int axis, SEXP given, int64_t extent) {
  const ga_subscripts *all = &request->subscripts;
  ga_subscript *subscript = &all->axes[axis];
  *subscript = (ga_subscript){.kind = GA_RANGE, .extent = extent, .step = 1};
  if (given == WHOLE_AXIS || given == R_NilValue || keeps_all(given, extent)) {
    subscript->count = given == R_NilValue ? 0 : extent;
    return;
  }
  if (!ga_r_is_numbers(given)) {
    ga_r_stop(GA_BAD_SUBSCRIPT,
              "invalid subscript type: subscript %d is %s; it must be numeric, logical or "
              "character",
              axis + 1, ga_r_describe(given));
  }
  const ga_shape shape = ga_r_shape(given);
  const bool rows = all->count == 1 && shape.rank == 2 && all->shape.rank > 0 &&
                    shape.extents[1] == all->shape.rank && TYPEOF(given) != LGLSXP;
  if (rows || !find_range(given, subscript)) {
    subscript->kind = rows ? GA_ROWS : GA_VALUES;
    request->operands[request->operand_count] = ga_r_operand(given);
    subscript->values = &request->operands[request->operand_count++];
  }
}

// Room for a request on the stack, which serves all but arrays of high rank.
#define USUAL_RANK 4

typedef struct {
  ga_indexing request;
  ga_subscript axes[USUAL_RANK];
  ga_operand operands[USUAL_RANK + 2];
} indexing;

static ga_indexing *start_request(indexing *room, const char *name, SEXP x, SEXP value, int count) {
  ga_r_read_options();
  const ga_shape shape = ga_r_shape(x);
  if (count != 1 && count != shape.rank) {
    ga_r_stop(GA_BAD_SUBSCRIPT, "incorrect number of dimensions: %d subscripts for %s", count,
              ga_r_shape_text(x));
  }
  ga_indexing *request = &room->request;
  *request = (ga_indexing){name, {room->axes, count, shape}, room->operands, 2, false};
  if (count > USUAL_RANK) {
    request->subscripts.axes = (ga_subscript *)R_alloc((size_t)count, sizeof(ga_subscript));
    request->operands = (ga_operand *)R_alloc((size_t)count + 2, sizeof(ga_operand));
  }
  request->operands[0] = ga_r_any_operand(x);
  request->operands[1] = ga_r_any_operand(value);
  return request;
}

static int64_t extent_of(const ga_indexing *request, int axis) {
  const ga_subscripts *all = &request->subscripts;
  return all->count == 1 ? request->operands[0].length : all->shape.extents[axis];
}

static ga_indexing *plan_request(indexing *room, const char *name, SEXP x, SEXP subscripts,
                                 SEXP value) {
  ga_indexing *request = start_request(room, name, x, value, LENGTH(subscripts));
  for (int axis = 0; axis < request->subscripts.count; axis++) {
    add_subscript(request, axis, VECTOR_ELT(subscripts, axis), extent_of(request, axis));
  }
  return request;
}

static bool has_character_subscript(SEXP subscripts) {
  for (int axis = 0; axis < LENGTH(subscripts); axis++) {
    if (TYPEOF(VECTOR_ELT(subscripts, axis)) == STRSXP) {
      return true;
    }
  }
  return false;
}

static bool has_names(SEXP x) {
  return Rf_getAttrib(x, R_NamesSymbol) != R_NilValue ||
         Rf_getAttrib(x, R_DimNamesSymbol) != R_NilValue;
}

// ---- Extraction ----

static void set_selected_dim(const ga_subscripts *all, bool drop, SEXP result) {
  if (all->count != all->shape.rank) {
    return;
  }
  int rank = 0;
  for (int a = 0; a < all->count; a++) {
    rank += !drop || all->axes[a].count != 1;
  }
  // A one-dimensional array stays one while it has several elements.
  if (drop && (all->count == 1 ? all->axes[0].count < 2 : rank < 2)) {
    return;
  }
  SEXP dim = PROTECT(Rf_allocVector(INTSXP, rank));
  for (int a = 0, kept = 0; a < all->count; a++) {
    if (all->axes[a].count > GA_I32_MAX) {
      ga_r_stop(GA_PAST_LIMIT, "subscript %d is too long; an extent must be under 2^31", a + 1);
    }
    if (!drop || all->axes[a].count != 1) {
      INTEGER(dim)[kept++] = (int)all->axes[a].count;
    }
  }
  Rf_setAttrib(result, R_DimSymbol, dim);
  UNPROTECT(1);
}

static SEXP extract(ga_indexing *request, ga_purpose purpose, bool drop) {
  SEXP blank = PROTECT(ga_r_blank());
  ga_r_check(ga_extract(request, purpose, ga_r_blank_array(blank)));
  SEXP result = PROTECT(ga_r_vector(blank));
  set_selected_dim(&request->subscripts, drop, result);
  result = ga_r_label(result);
  UNPROTECT(2);
  return result;
}

int64_t ga_r_single_offset(SEXP x, SEXP subscripts) {
  const ga_shape shape = ga_r_shape(x);
  const int count = LENGTH(subscripts);
  int64_t offset = 0;
  for (int axis = count - 1; axis >= 0; axis--) {
    SEXP given = VECTOR_ELT(subscripts, axis);
    const bool is_number = TYPEOF(given) == INTSXP || TYPEOF(given) == REALSXP;
    if (!is_number || Rf_isObject(given) || XLENGTH(given) != 1 ||
        (count != 1 && count != shape.rank) || ga_r_shape(given).rank > 0) {
      return -1;
    }
    const int64_t extent = count == 1 ? XLENGTH(x) : shape.extents[axis];
    const double place = Rf_asReal(given);
    if (!(place >= 1 && place <= (double)extent) || place != floor(place)) {
      return -1;
    }
    offset = offset * extent + (int64_t)place - 1;
  }
  return offset;
}

// A blank that holds that element as an array.
static SEXP extract_single(SEXP x, SEXP subscripts, int64_t offset) {
  SEXP blank = PROTECT(ga_r_blank());
  ga_r_read_options();
  const ga_operand source = ga_r_any_operand(x);
  void *small = ga_r_small_room(blank, ga_bytes(source.dtype, 1));
  if (!ga_cpu_take_tiny(&source, offset, small, ga_r_blank_array(blank))) {
    indexing room;
    ga_indexing *request = plan_request(&room, "[", x, subscripts, R_NilValue);
    ga_r_check(ga_extract(request, GA_COMPUTES, ga_r_blank_array(blank)));
  }
  UNPROTECT(1);
  return blank;
}

// NULL for data other than values, or with names that need R, unless R says that it is seeing to
// those.
SEXP ga_call_extract(SEXP x, SEXP subscripts, SEXP drop, SEXP names_handled) {
  if (!Rf_asLogical(names_handled)) {
    if (ga_r_is_values(x) && LENGTH(subscripts) == 1 && VECTOR_ELT(subscripts, 0) == WHOLE_AXIS) {
      return x;
    }
    if (!ga_r_is_values(x) || has_character_subscript(subscripts)) {
      return R_NilValue;
    }
  }
  const bool needs_names = !Rf_asLogical(names_handled) && has_names(x);
  x = PROTECT(ga_r_input(x, "x"));
  const bool drops = ga_r_flag(drop, "drop");
  const int64_t offset = drops && !needs_names ? ga_r_single_offset(x, subscripts) : -1;
  if (offset >= 0) {
    SEXP element = ga_r_finish(PROTECT(extract_single(x, subscripts, offset)), 0);
    UNPROTECT(1);
    return element;
  }
  indexing room;
  ga_indexing *request = plan_request(&room, "[", x, subscripts, R_NilValue);
  if (needs_names && !ga_r_can_select_names(x, &request->subscripts)) {
    UNPROTECT(1);
    return R_NilValue;
  }
  SEXP result = PROTECT(extract(request, GA_COMPUTES, drops));
  if (needs_names) {
    ga_r_select_names(x, &request->subscripts, result);
  }
  UNPROTECT(2);
  return result;
}

// x[[...]] as a plain value, unless `x` is tracked. NULL unless `ga_r_single_offset()` finds it.
SEXP ga_call_element(SEXP x, SEXP subscripts) {
  const int64_t offset = ga_r_single_offset(x, subscripts);
  if (offset < 0) {
    return R_NilValue;
  }
  SEXP blank = PROTECT(extract_single(x, subscripts, offset));
  if (ga_r_slot(x) != 0) {
    return ga_r_finish(blank, 0);
  }
  SEXP element = ga_r_download(PROTECT(ga_r_vector(blank)), (ga_reading){"[[", "read", GA_READS});
  UNPROTECT(2);
  return element;
}

// The same as ga_call_extract() for printing, which is never a fallback.
SEXP ga_call_peek(SEXP x, SEXP subscripts) {
  indexing room;
  return extract(plan_request(&room, "print", x, subscripts, R_NilValue), GA_READS, false);
}

// R has checked that each range lies inside its axis.
SEXP ga_call_slice(SEXP x, SEXP starts, SEXP strides, SEXP counts) {
  indexing room;
  ga_indexing *request = start_request(&room, "gpu_slice", x, R_NilValue, LENGTH(starts));
  for (int a = 0; a < request->subscripts.count; a++) {
    request->subscripts.axes[a] = (ga_subscript){.kind = GA_RANGE,
                                                 .extent = extent_of(request, a),
                                                 .first = (int64_t)REAL_ELT(starts, a) - 1,
                                                 .step = (int64_t)REAL_ELT(strides, a),
                                                 .count = (int64_t)REAL_ELT(counts, a)};
  }
  return extract(request, GA_COMPUTES, false);
}

SEXP ga_call_which(SEXP mask) {
  ga_r_read_options();
  SEXP blank = PROTECT(ga_r_blank());
  ga_r_check(ga_which(ga_r_operand(mask), ga_r_blank_array(blank)));
  return ga_r_finish(blank, 0);
}

// ---- Assignment ----

// NULL for character subscripts, and for a subscript that could add names, unless R says that it
// is seeing to them.
SEXP ga_call_assign(SEXP x, SEXP subscripts, SEXP value, SEXP names_handled) {
  const bool may_add_names = LENGTH(subscripts) == 1 && has_names(x);
  if (!Rf_asLogical(names_handled) && (may_add_names || has_character_subscript(subscripts))) {
    return R_NilValue;
  }
  x = PROTECT(ga_r_input(x, "x"));
  value = PROTECT(value == R_NilValue ? value : ga_r_input(value, "value"));
  indexing room;
  ga_indexing *request = plan_request(&room, "[<-", x, subscripts, value);
  SEXP blank = PROTECT(ga_r_blank());
  ga_r_check(ga_assign(request, ga_r_blank_array(blank)));
  SEXP result = PROTECT(ga_r_vector(blank));
  if (XLENGTH(result) == XLENGTH(x)) {
    SHALLOW_DUPLICATE_ATTRIB(result, x);
  } else {
    Rf_copyMostAttrib(x, result);
  }
  result = PROTECT(ga_r_label(result));
  if (request->uneven) {
    ga_r_warn("recycling", "number of items to replace is not a multiple of replacement length");
  }
  UNPROTECT(5);
  return result;
}
