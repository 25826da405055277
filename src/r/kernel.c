// Entry points for gpu_kernel(). While a kernel runs, every elementwise step is left pending, even
// one that can warn, and R/kernel-control.R adds steps for branches and loops.
#include <stdlib.h>
#include <string.h>

#include "core/backend.h"
#include "program/source.h"
#include "r/glue.h"

// The running kernel's host vectors, which its steps borrow, and the condition of the branch that
// is being recorded.
enum { BORROWED, GUARD, CONTEXT_FIELDS };
static SEXP context;

static ga_marks marks_of(SEXP x) {
  SEXP vector = ga_r_resident(x);
  return vector ? ga_r_handle(vector)->marks : (ga_marks){0};
}

static bool is_bound(const ga_operand *operand) {
  const ga_step *step = ga_step_of(operand);
  return step && step->recipe.is_bound;
}

static bool is_host_scalar(SEXP x) {
  return !Rf_isObject(x) && Rf_xlength(x) == 1;
}

bool ga_r_is_whole_array(SEXP x) {
  const ga_marks marks = marks_of(x);
  const ga_operand operand = ga_r_operand(x);
  return operand.array && VECTOR_ELT(context, GUARD) == R_NilValue && !marks.is_each &&
         !marks.is_weak && !is_bound(&operand);
}

// ---- Recording a step ----

static void record(ga_recipe *recipe, const SEXP *values, SEXP blank, uint32_t *flags) {
  ga_marks *marks = &ga_r_handle_of(blank)->marks;
  recipe->name = "kernel";
  recipe->family = "kernel";
  recipe->in_kernel = true;
  marks->is_traced = true;
  for (int i = 0; i < recipe->operand_count; i++) {
    marks->is_each |= ga_gives_values(recipe, i) && marks_of(values[i]).is_each;
    if (!recipe->operands[i].array && recipe->operands[i].length > 1) {
      SET_VECTOR_ELT(context, BORROWED, Rf_cons(values[i], VECTOR_ELT(context, BORROWED)));
    }
  }
  ga_r_check(ga_make(recipe, ga_r_blank_array(blank), flags, &marks->is_weak));
}

static bool broadcasts_to(ga_shape from, ga_shape to) {
  bool can = from.rank > 0 && from.rank == to.rank;
  for (int a = 0; can && a < from.rank; a++) {
    can = from.extents[a] == 1 || from.extents[a] == to.extents[a];
  }
  return can;
}

// A condition guards a step of its branch only if their elements line up.
static void add_guard(ga_recipe *recipe, bool is_each, SEXP dim, ga_selection *layout) {
  SEXP guard = VECTOR_ELT(context, GUARD);
  if (guard == R_NilValue || XLENGTH(guard) > recipe->length ||
      (marks_of(guard).is_each && !is_each)) {
    return;
  }
  recipe->has_guard = true;
  recipe->operands[GA_GUARD] = ga_r_operand(guard);
  const ga_shape whole =
      dim == R_NilValue ? (ga_shape){0} : (ga_shape){INTEGER_RO(dim), LENGTH(dim)};
  if (XLENGTH(guard) < recipe->length && broadcasts_to(ga_r_shape(guard), whole)) {
    ga_r_check(ga_selection_broadcast(layout, ga_r_shape(guard), whole));
    recipe->layouts[GA_GUARD] = layout;
  }
}

static void complete(ga_recipe *recipe, const SEXP *values, SEXP dim, ga_selection *layout) {
  bool is_each = false;
  bool is_whole = false;
  for (int i = 0; i < recipe->operand_count; i++) {
    is_each |= marks_of(values[i]).is_each;
    is_whole |= !marks_of(values[i]).is_each && recipe->operands[i].length != 1;
  }
  if (is_each && is_whole) {
    ga_r_stop(GA_BAD_KERNEL, "a loop over elements uses a whole array where one number is needed");
  }
  add_guard(recipe, is_each, dim, layout);
}

static void note_bound(ga_recipe *recipe) {
  for (int i = 0; i < GA_STEP_INPUTS; i++) {
    recipe->is_bound |= ga_has_operand(recipe, i) && is_bound(&recipe->operands[i]);
  }
}

void ga_r_trace_step(ga_recipe *recipe, const SEXP *values, SEXP dim, SEXP blank, uint32_t *flags) {
  ga_selection guard_layout;
  complete(recipe, values, dim, &guard_layout);
  note_bound(recipe);
  record(recipe, values, blank, flags);
  recipe->layouts[GA_GUARD] = NULL;
}

// R's own function answers for host scalars. `y` is NULL for a function of one argument.
SEXP ga_call_operate(SEXP name, SEXP x, SEXP y) {
  const bool is_unary = y == R_NilValue;
  if (!is_host_scalar(x) || !(is_unary || is_host_scalar(y))) {
    return ga_r_operate(name, x, is_unary ? NULL : y, true);
  }
  SEXP function = Rf_installChar(STRING_ELT(name, 0));
  SEXP value =
      Rf_eval(PROTECT(is_unary ? Rf_lang2(function, x) : Rf_lang3(function, x, y)), R_BaseEnv);
  UNPROTECT(1);
  return value;
}

static ga_node_kind kind_named(SEXP name) {
  static const char *const names[] = {[GA_INPUT] = "input",   [GA_POSITION] = "position",
                                      [GA_LOOKUP] = "lookup", [GA_VARIABLE] = "variable",
                                      [GA_STATE] = "state",   [GA_ASSIGN] = "assign",
                                      [GA_LOOP] = "loop",     [GA_END] = "end"};
  int kind = 0;
  while (kind < GA_END && (!names[kind] || strcmp(names[kind], CHAR(STRING_ELT(name, 0))) != 0)) {
    kind++;
  }
  return (ga_node_kind)kind;
}

static SEXP make_step(ga_recipe *recipe, const SEXP *values, SEXP like) {
  SEXP blank = PROTECT(ga_r_blank());
  uint32_t flags = 0;
  record(recipe, values, blank, &flags);
  SEXP result = PROTECT(ga_r_vector(blank));
  if (like != R_NilValue) {
    SHALLOW_DUPLICATE_ATTRIB(result, like);
  }
  ga_r_label(result);
  ga_r_warn_flags(flags, NULL);
  UNPROTECT(2);
  return result;
}

// A step that applies no primitive, as fusion/step.h lists them. It has the attributes of `like`.
// `bound` is NA for a step that is so if any operand is.
SEXP ga_call_step(SEXP kind, SEXP operands, SEXP like, SEXP length, SEXP trips, SEXP bound) {
  ga_recipe recipe = {.kind = kind_named(kind),
                      .length = (int64_t)Rf_asReal(length),
                      .count = (int64_t)Rf_asReal(trips),
                      .operand_count = LENGTH(operands),
                      .is_bound = Rf_asLogical(bound) == TRUE};
  SEXP values[GA_MAX_ARITY] = {R_NilValue, R_NilValue, R_NilValue};
  for (int i = 0; i < recipe.operand_count; i++) {
    values[i] = VECTOR_ELT(operands, i);
    recipe.operands[i] = ga_r_operand(values[i]);
  }
  ga_selection guard_layout;
  if (recipe.kind == GA_LOOKUP) {
    add_guard(&recipe, marks_of(values[0]).is_each, R_NilValue, &guard_layout);
  }
  if (Rf_asLogical(bound) == NA_LOGICAL) {
    note_bound(&recipe);
  }
  return make_step(&recipe, values, like);
}

// ---- Values ----

SEXP ga_call_marks(SEXP x) {
  const char *names[] = {"each", "weak", "bound", "position", ""};
  SEXP marks = PROTECT(Rf_mkNamed(LGLSXP, names));
  SEXP vector = ga_r_resident(x);
  const ga_operand operand =
      vector ? ga_array_operand(&ga_r_handle(vector)->array) : (ga_operand){0};
  const ga_step *step = ga_step_of(&operand);
  LOGICAL(marks)[0] = marks_of(x).is_each;
  LOGICAL(marks)[1] = vector ? marks_of(x).is_weak : is_host_scalar(x);
  LOGICAL(marks)[2] = is_bound(&operand);
  LOGICAL(marks)[3] = step && step->recipe.kind == GA_POSITION;
  UNPROTECT(1);
  return marks;
}

static SEXP as_step(SEXP x, SEXP like) {
  ga_recipe recipe = {
      .kind = GA_INPUT, .length = XLENGTH(x), .operand_count = 1, .operands = {ga_r_operand(x)}};
  note_bound(&recipe);
  SEXP step = make_step(&recipe, &x, like);
  SEXP vector = ga_r_resident(x);
  if (vector) {
    ga_r_handle(step)->tracking = ga_r_handle(vector)->tracking;
  }
  return step;
}

// The same elements with no attributes, as those of a loop's rounds or not.
SEXP ga_call_mark_each(SEXP x, SEXP each) {
  SEXP vector = ga_r_resident(x);
  SEXP result = PROTECT(vector ? ga_r_twin(vector) : as_step(x, R_NilValue));
  ga_r_handle(result)->marks.is_each = Rf_asLogical(each);
  ga_r_handle(result)->marks.is_traced = true;
  ga_r_label(result);
  UNPROTECT(1);
  return result;
}

// An ordinary array with the value of `x`, which is computed if need be.
SEXP ga_call_settle(SEXP x) {
  SEXP vector = ga_r_resident(x);
  if (!vector || !ga_r_handle(vector)->marks.is_traced) {
    return x;
  }
  uint32_t flags = 0;
  ga_array *array = ga_r_current(vector);
  ga_r_check(ga_settle(array, &flags));
  // Nothing else can see a change to a temporary.
  SEXP result = PROTECT(x == vector && NO_REFERENCES(x) ? x : ga_r_twin(vector));
  ga_handle *settled = ga_r_handle(result);
  ga_reason reason = GA_NO_REASON;
  const ga_device *device = ga_array_device(array, &reason);
  settled->marks = (ga_marks){0};
  settled->array.route = (ga_route){device->backend->place, "kernel", reason, 0};
  if (result != x) {
    SHALLOW_DUPLICATE_ATTRIB(result, x);
  }
  ga_r_label(result);
  ga_r_warn_flags(flags, &settled->array);
  UNPROTECT(1);
  return result;
}

// Sets the condition, which may be NULL, and gives the last.
SEXP ga_call_guard(SEXP guard) {
  SEXP last = VECTOR_ELT(context, GUARD);
  SET_VECTOR_ELT(context, GUARD, guard);
  return last;
}

// ---- Running a kernel ----

static SEXP show_source(void *source) {
  ga_r_call(GA_R_show_pass, PROTECT(Rf_mkString(source)), NULL);
  UNPROTECT(1);
  return R_NilValue;
}

static ga_status view_pass(const ga_expression *expression, const ga_reduction *reduction) {
  ga_program program;
  GA_TRY(ga_build_program(NULL, expression, &program));
  char *source = ga_program_source(&program, reduction);
  if (!source) {
    return ga_fail(GA_NO_MEMORY, "cannot allocate the source of a kernel");
  }
  const ga_status status = ga_r_guarded(show_source, source);
  free(source);
  return status;
}

// A pending argument is computed first, on its own device.
static SEXP argument_value(SEXP value, SEXP name) {
  SEXP vector = ga_r_resident(value);
  if (vector && TYPEOF(value) != CPLXSXP) {
    uint32_t flags = 0;
    ga_r_check(ga_settle(ga_r_current(vector), &flags));
    return value;
  }
  if (!Rf_isObject(value) && ga_r_is_numbers(value)) {
    return value;
  }
  value = ga_r_call(GA_R_kernel_value, value, PROTECT(Rf_ScalarString(PRINTNAME(name))));
  UNPROTECT(1);
  return value;
}

static bool is_given(SEXP name, SEXP frame) {
  static SEXP missing;
  missing = missing ? missing : Rf_findFun(Rf_install("missing"), R_BaseEnv);
  SEXP test = PROTECT(Rf_lang2(missing, name));
  const bool given = R_existsVarInFrame(frame, name) && !Rf_asLogical(Rf_eval(test, frame));
  UNPROTECT(1);
  return given;
}

static SEXP call_with_arguments(SEXP traced, SEXP names, SEXP frame) {
  SEXP call = PROTECT(Rf_lang1(traced));
  SEXP last = call;
  bool all_scalars = true;
  for (R_xlen_t i = 0; i < XLENGTH(names); i++) {
    SEXP name = VECTOR_ELT(names, i);
    if (is_given(name, frame)) {
      last = SETCDR(last, Rf_cons(Rf_eval(name, frame), R_NilValue));
      SET_TAG(last, name);
      SETCAR(last, argument_value(CAR(last), name));
      all_scalars = all_scalars && is_host_scalar(CAR(last));
    }
  }
  // R would work on host scalars itself, and then nothing would have run on the device.
  if (all_scalars && last != call) {
    SETCADR(call, ga_r_call(GA_R_as_kernel_array, CADR(call), NULL));
  }
  UNPROTECT(1);
  return call;
}

// A result that is just an array that was given is copied, so that it too is the kernel's work.
static bool needs_a_pass(SEXP result, SEXP call) {
  bool is_argument = false;
  for (SEXP rest = CDR(call); rest != R_NilValue; rest = CDR(rest)) {
    is_argument |= CAR(rest) == result;
  }
  const ga_operand operand = ga_r_operand(result);
  const ga_step *step = ga_step_of(&operand);
  return (is_argument || marks_of(result).is_traced) && !(step && step->recipe.in_kernel);
}

static SEXP run(void *call) {
  SEXP result = PROTECT(Rf_eval(call, R_BaseEnv));
  if (ga_r_resident(result)) {
    result = ga_call_settle(PROTECT(needs_a_pass(result, call) ? as_step(result, result) : result));
    UNPROTECT(1);
  } else if (!Rf_isObject(result) && XLENGTH(result) != 1) {
    result = ga_r_call(GA_R_as_kernel_array, result, NULL);
  }
  UNPROTECT(1);
  return result;
}

typedef struct {
  SEXP context;
  ga_status (*viewer)(const ga_expression *expression, const ga_reduction *reduction);
} outer_kernel;

static void restore(void *argument) {
  const outer_kernel *outer = argument;
  context = outer->context;
  ga_pass_viewer = outer->viewer;
}

// identical() takes a tenth of a small kernel's time.
SEXP ga_call_is_same(SEXP x, SEXP y) {
  return Rf_ScalarLogical(x == y);
}

// Calls the compiled function with those of the arguments `names` that `frame` was given.
SEXP ga_call_run_kernel(SEXP traced, SEXP names, SEXP frame, SEXP shows_passes) {
  ga_r_read_options();
  SEXP call = PROTECT(call_with_arguments(traced, names, frame));
  outer_kernel outer = {context, ga_pass_viewer};
  context = PROTECT(Rf_allocVector(VECSXP, CONTEXT_FIELDS));
  ga_pass_viewer = Rf_asLogical(shows_passes) ? view_pass : NULL;
  SEXP result = R_ExecWithCleanup(run, call, restore, &outer);
  UNPROTECT(2);
  return result;
}
