#include "r/tape.h"

#include <string.h>

#include "core/backend.h"

bool ga_r_tape_is_open;
bool ga_r_may_use_tracked;

// A tape is a list of its state and its steps.
enum { STATE, STEPS, TAPE_FIELDS };

typedef struct {
  uint32_t number;
  int count;
  int most_steps;
  int most_light; // elements
  bool is_nested; // a backward pass is to be recorded too, so what its rules read stays tracked
} tape_state;

#define FIRST_ROOM 16
#define MOST_COPIED 1024

// R holds the open tape.
static SEXP open_tape;
static tape_state *open_state;

static tape_state *state_of(SEXP tape) {
  return (tape_state *)RAW(VECTOR_ELT(tape, STATE));
}

SEXP ga_call_new_tape(SEXP most_steps, SEXP most_light) {
  static uint32_t made;
  made = made == UINT32_MAX ? 1 : made + 1;
  SEXP tape = PROTECT(Rf_allocVector(VECSXP, TAPE_FIELDS));
  SET_VECTOR_ELT(tape, STATE, Rf_allocVector(RAWSXP, sizeof(tape_state)));
  SET_VECTOR_ELT(tape, STEPS, Rf_allocVector(VECSXP, FIRST_ROOM));
  *state_of(tape) = (tape_state){.number = made,
                                 .most_steps = Rf_asInteger(most_steps),
                                 .most_light = Rf_asInteger(most_light)};
  UNPROTECT(1);
  return tape;
}

// `depth` is how many gradients are recording on `tape`, which 0 closes. Gives its length.
SEXP ga_call_use_tape(SEXP tape, SEXP depth) {
  ga_r_tape_is_open = Rf_asInteger(depth) > 0;
  open_tape = ga_r_tape_is_open ? tape : NULL;
  open_state = ga_r_tape_is_open ? state_of(tape) : NULL;
  if (tape == R_NilValue) {
    return R_NilValue;
  }
  state_of(tape)->is_nested = Rf_asInteger(depth) > 1;
  return Rf_ScalarInteger(state_of(tape)->count);
}

// ---- Tracked values ----

bool ga_r_is_live(const ga_handle *handle) {
  return open_state && handle->tracking.tape == open_state->number;
}

int ga_r_slot(SEXP x) {
  SEXP vector = open_state ? ga_r_resident(x) : NULL;
  const ga_handle *handle = vector ? ga_r_handle(vector) : NULL;
  if (!handle || handle->tracking.tape == 0) {
    return 0;
  }
  return ga_r_is_live(handle) ? handle->tracking.slot : GA_STALE_SLOT;
}

bool ga_r_holds_tracked(SEXP x) {
  if (TYPEOF(x) != VECSXP) {
    return ga_r_slot(x) != 0;
  }
  R_CheckStack();
  for (R_xlen_t i = 0; i < XLENGTH(x); i++) {
    if (ga_r_holds_tracked(VECTOR_ELT(x, i))) {
      return true;
    }
  }
  return false;
}

SEXP ga_call_slot(SEXP x) {
  return Rf_ScalarInteger(ga_r_slot(x));
}

SEXP ga_call_holds_tracked(SEXP x) {
  return Rf_ScalarLogical(ga_r_tape_is_open && ga_r_holds_tracked(x));
}

void ga_r_refuse_loss(const char *name) {
  ga_r_call(GA_R_refuse_loss, PROTECT(name ? Rf_mkString(name) : R_NilValue), NULL);
  Rf_error("a gradient would be lost"); // not reached, but the compiler cannot know
}

// Null for host data, and for an array that has no device yet.
static const ga_device *device_of(SEXP x) {
  SEXP vector = ga_r_resident(x);
  ga_reason reason = GA_NO_REASON;
  const ga_array *array = vector ? &ga_r_handle(vector)->array : NULL;
  return array && array->version ? ga_array_device(array, &reason) : NULL;
}

static bool is_light(SEXP x, const tape_state *state) {
  const ga_device *device = device_of(x);
  return Rf_xlength(x) <= state->most_light && (!device || ga_is_cpu(device));
}

bool ga_r_is_light(SEXP x) {
  return is_light(x, open_state);
}

// Small doubles are copied with no operation, which would be most of a small step's cost.
SEXP ga_r_untracked_elements(SEXP vector) {
  const ga_array *array = ga_r_updated(vector);
  if (array->dtype != GA_F64 || array->length == 0 || !ga_array_is_small(array)) {
    return ga_r_elements(vector, (ga_reading){"gradient", "read", GA_READS});
  }
  SEXP plain = Rf_allocVector(REALSXP, array->length);
  memcpy(REAL(plain), ga_array_own_buffer(array)->view.data, ga_bytes(GA_F64, array->length));
  return plain;
}

static SEXP plain_copy(SEXP x, SEXP vector, bool is_flat) {
  SEXP plain = PROTECT(ga_r_untracked_elements(vector));
  if (!is_flat) {
    ga_r_copy_shape(x, plain);
  }
  UNPROTECT(1);
  return plain;
}

// A twin has its own hold on the elements, so gpu_write() and gpu_free() cannot reach it.
static SEXP separate(SEXP x, SEXP vector, bool is_flat) {
  SEXP twin = PROTECT(ga_r_twin(vector));
  ga_r_handle(twin)->marks = (ga_marks){0};
  if (!is_flat) {
    ga_r_copy_shape(x, twin);
  }
  ga_r_label(twin);
  UNPROTECT(1);
  return twin;
}

static bool has_shape(SEXP x) {
  return ga_r_shape(x).rank > 0 || Rf_getAttrib(x, R_NamesSymbol) != R_NilValue;
}

// R wraps a long vector to drop its attributes, and does not copy it.
static SEXP without_attributes(SEXP x) {
  if (XLENGTH(x) > MOST_COPIED) {
    return ga_r_call(GA_R_without_attributes, x, NULL);
  }
  SEXP copy = PROTECT(Rf_allocVector((SEXPTYPE)TYPEOF(x), XLENGTH(x)));
  Rf_copyVector(copy, x);
  UNPROTECT(1);
  return copy;
}

// R's own loops, such as that of mapply(), write each subscript and argument over the last.
static SEXP kept_host_value(SEXP x, bool is_flat) {
  if (!ga_r_is_numbers(x)) {
    return x;
  }
  if (is_flat && (has_shape(x) || Rf_isObject(x))) {
    return without_attributes(x);
  }
  return XLENGTH(x) <= MOST_COPIED ? Rf_shallow_duplicate(x) : x;
}

SEXP ga_r_kept(SEXP x, bool is_flat) {
  SEXP vector = ga_r_resident(x);
  if (!vector) {
    return kept_host_value(x, is_flat);
  }
  // A kernel's pending step borrows memory that lasts only while it runs.
  if (ga_r_handle(vector)->marks.is_traced) {
    uint32_t flags = 0;
    ga_r_check(ga_settle(&ga_r_handle(vector)->array, &flags));
    ga_r_warn_flags(flags, NULL);
  }
  const bool stays_tracked = open_state->is_nested && ga_r_slot(x) != 0;
  if (!stays_tracked && ga_r_is_light(x)) {
    return plain_copy(x, vector, is_flat);
  }
  SEXP twin = separate(x, vector, is_flat);
  if (!stays_tracked) {
    ga_r_handle(twin)->tracking = (ga_tracking){0};
  }
  return twin;
}

// `x` with no gradient. If it stands for a plain value, and `may_read` is TRUE, it is that value.
SEXP ga_call_untracked(SEXP x, SEXP may_read) {
  SEXP vector = ga_r_resident(x);
  if (!vector || ga_r_handle(vector)->tracking.tape == 0) {
    return x;
  }
  const bool reads = ga_r_handle(vector)->tracking.is_plain && Rf_asLogical(may_read);
  SEXP twin = PROTECT(ga_r_twin(vector));
  SHALLOW_DUPLICATE_ATTRIB(twin, x);
  ga_r_handle(twin)->tracking = (ga_tracking){0};
  SEXP result =
      reads ? ga_r_plain_value(twin, (ga_reading){"gpu_constant", "read", GA_READS}) : twin;
  UNPROTECT(1);
  return result;
}

// A part of a gradient with no attributes. If `light` is TRUE it is plain, unless it is tracked.
SEXP ga_call_bare(SEXP x, SEXP light) {
  SEXP vector = ga_r_resident(x);
  if (vector && Rf_asLogical(light) && ga_r_slot(x) == 0) {
    return ga_r_untracked_elements(vector);
  }
  if (!has_shape(x)) {
    return x;
  }
  return vector ? separate(x, vector, true) : without_attributes(x);
}

// ---- Steps ----

static SEXP step_names(void) {
  static SEXP names;
  if (!names) {
    const char *texts[] = {"rule", "slots", "operands", "value",     "sizes",
                           "dims", "light", "device",   "arguments", ""};
    names = Rf_getAttrib(PROTECT(Rf_mkNamed(VECSXP, texts)), R_NamesSymbol);
    R_PreserveObject(names);
    MARK_NOT_MUTABLE(names);
    UNPROTECT(1);
  }
  return names;
}

static void append(SEXP step) {
  if (open_state->count == open_state->most_steps) {
    ga_r_call(GA_R_refuse_long_tape, NULL, NULL);
  }
  SEXP steps = VECTOR_ELT(open_tape, STEPS);
  if (open_state->count == XLENGTH(steps)) {
    steps = SET_VECTOR_ELT(open_tape, STEPS, Rf_xlengthgets(steps, 2 * XLENGTH(steps)));
  }
  SET_VECTOR_ELT(steps, open_state->count++, step);
}

static void fill_on_cpu(SEXP blank, ga_operand source) {
  ga_array *array = ga_r_blank_array(blank);
  const size_t bytes = ga_bytes(GA_F64, source.length);
  if (source.dtype == GA_F64 && bytes > 0 && bytes <= GA_SMALL_BYTES) {
    array->route = (ga_route){ga_cpu()->backend->place, "array", GA_USER_CHOICE, 0};
    const ga_view view = {NULL, GA_F64, source.length};
    memcpy(ga_array_start_small(array, ga_r_small_room(blank, bytes), view), source.host, bytes);
    return;
  }
  const ga_conversion plan = {.name = "gradient",
                              .family = "array",
                              .source = source,
                              .dtype = GA_F64,
                              .length = source.length,
                              .device = ga_cpu()};
  uint32_t flags = 0;
  ga_r_read_options();
  ga_r_check(ga_convert(&plan, array, &flags));
}

// Plain numbers stay on the CPU, where the function would have worked on them untracked.
static SEXP as_array(SEXP plain) {
  SEXP blank = PROTECT(ga_r_blank());
  fill_on_cpu(blank, ga_r_operand(plain));
  SEXP array = PROTECT(ga_r_vector(blank));
  SHALLOW_DUPLICATE_ATTRIB(array, plain);
  ga_r_label(array);
  UNPROTECT(2);
  return array;
}

// The sizes and dims end with the value's. The device is a GPU if any of them is on one.
static void describe_values(SEXP step, SEXP operands, SEXP value) {
  const R_xlen_t count = XLENGTH(operands);
  double *sizes = REAL(SET_VECTOR_ELT(step, GA_SIZES, Rf_allocVector(REALSXP, count + 1)));
  int *light = LOGICAL(SET_VECTOR_ELT(step, GA_LIGHT, Rf_allocVector(LGLSXP, count + 1)));
  const ga_device *gpu = NULL;
  for (R_xlen_t i = 0; i <= count; i++) {
    SEXP x = i < count ? VECTOR_ELT(operands, i) : value;
    sizes[i] = (double)Rf_xlength(x);
    light[i] = ga_r_is_light(x);
    const ga_device *device = gpu ? NULL : device_of(x);
    gpu = device && !ga_is_cpu(device) ? device : gpu;
    if (ga_r_shape(x).rank > 0) {
      if (VECTOR_ELT(step, GA_DIMS) == R_NilValue) {
        SET_VECTOR_ELT(step, GA_DIMS, Rf_allocVector(VECSXP, count + 1));
      }
      SET_VECTOR_ELT(VECTOR_ELT(step, GA_DIMS), i, Rf_getAttrib(x, R_DimSymbol));
    }
  }
  if (gpu) {
    SET_VECTOR_ELT(step, GA_DEVICE, Rf_mkString(gpu->name));
  }
}

bool ga_r_stand_for_plain(SEXP operands) {
  for (R_xlen_t i = 0; i < XLENGTH(operands); i++) {
    SEXP vector = ga_r_resident(VECTOR_ELT(operands, i));
    if (vector && !ga_r_handle(vector)->tracking.is_plain) {
      return false;
    }
  }
  return true;
}

SEXP ga_r_record(const ga_recording *recording, SEXP value) {
  SEXP operands = recording->operands;
  const R_xlen_t count = XLENGTH(operands);
  const bool is_array = ga_r_resident(value);
  value = PROTECT(is_array ? value : as_array(value));
  SEXP step = PROTECT(Rf_allocVector(VECSXP, GA_STEP_FIELDS));
  Rf_setAttrib(step, R_NamesSymbol, step_names());
  SET_VECTOR_ELT(step, GA_RULE_NAME, recording->rule);
  SET_VECTOR_ELT(step, GA_ARGUMENTS, recording->arguments);
  describe_values(step, operands, value);
  int *slots = INTEGER(SET_VECTOR_ELT(step, GA_SLOTS, Rf_allocVector(INTSXP, count)));
  SEXP kept = SET_VECTOR_ELT(step, GA_OPERANDS, Rf_allocVector(VECSXP, count));
  for (R_xlen_t i = 0; i < count; i++) {
    slots[i] = ga_r_slot(VECTOR_ELT(operands, i));
    if (i < GA_MAX_ARITY && (recording->reads >> i & 1)) {
      SET_VECTOR_ELT(kept, i, ga_r_kept(VECTOR_ELT(operands, i), recording->is_flat));
    }
  }
  append(step);
  const bool is_plain = !is_array || (count > 0 && ga_r_stand_for_plain(operands));
  ga_r_handle(ga_r_resident(value))->tracking =
      (ga_tracking){open_state->number, open_state->count, is_plain};
  if (recording->reads & GA_READS_VALUE) {
    SET_VECTOR_ELT(step, GA_VALUE, ga_r_kept(value, recording->is_flat));
  }
  UNPROTECT(2);
  return value;
}

// For a step that R code makes. `reads` is TRUE if its rule reads the operands and the value.
SEXP ga_call_record(SEXP value, SEXP rule, SEXP operands, SEXP arguments, SEXP reads, SEXP flat) {
  SEXP vector = ga_r_resident(value);
  SEXP fresh = PROTECT(vector ? ga_r_twin(vector) : value);
  if (vector) {
    SHALLOW_DUPLICATE_ATTRIB(fresh, value);
  }
  const ga_recording recording = {rule, operands, arguments, Rf_asLogical(reads) ? GA_READS_ALL : 0,
                                  Rf_asLogical(flat)};
  SEXP result = ga_r_record(&recording, fresh);
  UNPROTECT(1);
  return result;
}

// Once nothing is recording, what was kept tracked for a second derivative need not stay an array.
static SEXP lightened(SEXP x, const tape_state *state) {
  SEXP vector = ga_r_resident(x);
  return vector && is_light(x, state) ? plain_copy(x, vector, false) : x;
}

SEXP ga_r_tape_step(SEXP tape, int slot, bool releases) {
  SEXP steps = VECTOR_ELT(tape, STEPS);
  SEXP step = PROTECT(VECTOR_ELT(steps, slot - 1));
  if (step != R_NilValue && !ga_r_tape_is_open) {
    SEXP kept = VECTOR_ELT(step, GA_OPERANDS);
    for (R_xlen_t i = 0; i < XLENGTH(kept); i++) {
      SET_VECTOR_ELT(kept, i, lightened(VECTOR_ELT(kept, i), state_of(tape)));
    }
    SET_VECTOR_ELT(step, GA_VALUE, lightened(VECTOR_ELT(step, GA_VALUE), state_of(tape)));
  }
  if (releases) {
    SET_VECTOR_ELT(steps, slot - 1, R_NilValue);
  }
  UNPROTECT(1);
  return step;
}

// Whether any step from the slot `first` on has an operand from before it.
SEXP ga_call_tape_reaches_back(SEXP tape, SEXP first) {
  const int least = Rf_asInteger(first);
  for (int k = least - 1; k < state_of(tape)->count; k++) {
    SEXP step = VECTOR_ELT(VECTOR_ELT(tape, STEPS), k);
    SEXP slots = step == R_NilValue ? step : VECTOR_ELT(step, GA_SLOTS);
    for (R_xlen_t i = 0; i < Rf_xlength(slots); i++) {
      if (INTEGER(slots)[i] > 0 && INTEGER(slots)[i] < least) {
        return Rf_ScalarLogical(true);
      }
    }
  }
  return Rf_ScalarLogical(false);
}
