// What the files that talk to R share. Only these include R's headers, and only they raise.
#ifndef GA_R_GLUE_H
#define GA_R_GLUE_H

#include <R.h>
#include <Rinternals.h>

#include <R_ext/Rdynload.h>

#include "core/host.h"
#include "ops/elementwise.h"
#include "ops/reduce.h"
#include "r/callbacks.h"

#define GA_CLASS "GPUArray"

// ---- options.c ----

void ga_r_start_options(void);

// Reads the options into `ga_user`. Every entry point that runs an operation begins with it.
void ga_r_read_options(void);

// ---- host.c ----

// Calls a function of the package's namespace. A null argument ends the list.
SEXP ga_r_call(ga_r_function function, SEXP first, SEXP second);

// For a call with more arguments, none of which may be code.
SEXP ga_r_name_of(ga_r_function function);
SEXP ga_r_evaluate(SEXP call);

// Runs R code for the core, as the services of core/host.h do.
ga_status ga_r_guarded(SEXP (*body)(void *), void *argument);

// Resumes the jump that made a service return GA_UNWINDING.
_Noreturn void ga_r_resume_unwinding(void);

// ---- conditions.c ----

// Raises a classed error unless `status` is GA_OK. The caller must hold nothing but R objects.
void ga_r_check(ga_status status);

_Noreturn void ga_r_stop(ga_status status, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

// `kind` is the class less its "gpuarray_" prefix.
void ga_r_warn(const char *kind, const char *message);
void ga_r_warn_flags(uint32_t flags, const ga_array *result);

// Texts for messages, which last until the entry point returns.
const char *ga_r_describe(SEXP x);
const char *ga_r_shape_text(SEXP x);

// ---- handle.c: what a GPUArray holds ----

typedef enum {
  GA_UNWRITTEN,     // the mirror equals the array
  GA_MAYBE_WRITTEN, // a writable pointer has gone out since it was last compared
  GA_WRITTEN        // R did write through one, and may again at any time
} ga_mirror_trust;

// What is known of a value while a kernel runs. No array outside one has any.
typedef struct {
  bool is_traced; // the kernel made it, and has not yet handed it on
  bool is_each; // it is one number in each round of a loop over elements, with an element for each
  bool is_weak; // it comes only from host scalars, and so does not widen f32
} ga_marks;

// Where a value is on a gradient's tape: see tape.h.
typedef struct {
  uint32_t tape; // 0 if it was never tracked
  int32_t slot;
  bool is_plain; // it would be a plain value, were no gradient being taken
} ga_tracking;

// Code that does not know of gpuarray sees the mirror: an R vector with a copy of the elements.
typedef struct {
  ga_array array; // has no version if it is freed, or was read from a file and not yet used
  bool freed;
  ga_marks marks;
  bool has_finalizer;
  ga_tracking tracking;
  void *mirror; // null unless it has the array's present value
  bool pointer_out;
  ga_mirror_trust trust;
  uint64_t mirror_hash;
  uint64_t read_epoch;
} ga_handle;

// The external pointer for a future GPUArray. Once an operation has filled its array, pass it to
// ga_r_vector() before anything can raise.
SEXP ga_r_blank(void);
void *ga_r_small_room(SEXP blank, size_t bytes);
void ga_r_adopt(SEXP blank);
ga_handle *ga_r_handle_of(SEXP pointer);
ga_array *ga_r_blank_array(SEXP blank);

// These take one of our ALTREP vectors.
ga_handle *ga_r_handle(SEXP vector);
void ga_r_check_live(SEXP vector);
void ga_r_prepare_overwrite(SEXP vector);
void ga_r_set_mirror(SEXP vector, SEXP values);
void *ga_r_mirror(SEXP vector, bool writable);
void ga_r_forget_mirror(SEXP vector);

// The array, brought up to date with whatever R did to the mirror. The first refuses a tracked one,
// unless the tape knows the running entry point.
ga_array *ga_r_current(SEXP vector);
ga_array *ga_r_updated(SEXP vector);

// A plain vector of the elements, with no attributes. The first refuses tracked ones.
SEXP ga_r_download(SEXP vector, ga_reading why);
SEXP ga_r_elements(SEXP vector, ga_reading why);

// ---- array.c ----

// The elements with every attribute but ours. Anything but a GPUArray is given back as it is.
SEXP ga_r_plain_value(SEXP x, ga_reading why);

// ---- altrep.c ----

void ga_r_register_classes(DllInfo *dll);

// The ALTREP vector for a filled blank, with no attributes.
SEXP ga_r_vector(SEXP blank);

// Our ALTREP vector inside `x`, or null if `x` is host data.
SEXP ga_r_resident(SEXP x);

// A separate array with the same value and no attributes. Nothing is copied on the device.
SEXP ga_r_twin(SEXP vector);

// ---- class.c ----

void ga_r_start_classes(void);
bool ga_r_has_class(SEXP x);

// Gives values the class for their present rank and type.
void ga_r_set_class(SEXP x);

// The class that the plain value has, such as "dist", or NULL. A class before ours is a kind of
// GPUArray, and goes with it.
SEXP ga_r_plain_class(SEXP x);

// ---- saved.c ----

SEXP ga_r_saved_state(SEXP vector);
SEXP ga_r_restore(SEXP altrep_class, SEXP state, SEXP attributes, int is_object, int levels);

// ---- values.c: R values as operands ----

// The first string of `x`, in memory that lasts as long as R, as route and trace names must.
const char *ga_r_lasting_text(SEXP x);

bool ga_r_is_text(SEXP x, const char *text);

// Numbers are real or logical. Values may be complex too.
bool ga_r_is_numbers(SEXP x);
bool ga_r_is_values(SEXP x);
bool ga_r_is_foreign(SEXP x);
SEXPTYPE ga_r_type(ga_dtype dtype);
void *ga_r_data(SEXP plain);

// `x` as something that ga_r_operand() takes; a data frame becomes a matrix. Protect the result.
SEXP ga_r_input(SEXP x, const char *name);
ga_shape ga_r_shape(SEXP x);

// The first refuses complex numbers, so only an operation that asks for them ever sees them.
ga_operand ga_r_operand(SEXP x);
ga_operand ga_r_any_operand(SEXP x);

// ---- elementwise.c ----

// An operator or a function, of `x` alone if `y` is null. NULL if the engine does not take them.
SEXP ga_r_operate(SEXP name, SEXP x, SEXP y, bool in_kernel);

// ---- index.c ----

// The offset of the element that they select, or -1 unless each subscript is one plain whole number
// inside its axis.
int64_t ga_r_single_offset(SEXP x, SEXP subscripts);

// ---- kernel.c ----

// Records a step of the running kernel in `blank`. `values` are its operands, and `dim` the
// result's.
void ga_r_trace_step(ga_recipe *recipe, const SEXP *values, SEXP dim, SEXP blank, uint32_t *flags);

// Whether it is an array, and the running kernel's loops and branches have no bearing on it.
bool ga_r_is_whole_array(SEXP x);

// ---- label.c ----

void ga_r_register_label_class(DllInfo *dll);

// The string of a route. For a promise it finds the true one when it is first read.
SEXP ga_r_route_label(ga_route route);

// ---- results.c ----

// The flat array for a filled blank, which must be the last object protected, and is unprotected.
SEXP ga_r_finish(SEXP blank, uint32_t flags);

// Gives a new vector the class and its array's route label. Returns it.
SEXP ga_r_label(SEXP vector);
SEXP ga_r_route_text(ga_route route);
SEXP ga_r_reason_text(ga_reason reason);
SEXP ga_r_route_symbol(void);
void ga_r_set_route(SEXP x, ga_route route);

// After the array in `x`, whose resident vector is `vector`, has been given a new value.
void ga_r_note_overwrite(SEXP x, SEXP vector);

void ga_r_copy_shape(SEXP from, SEXP to);

// Sets dimnames from one axis each of two arrays, if either has any.
void ga_r_set_matrix_names(SEXP to, SEXP rows_from, int row_axis, SEXP columns_from,
                           int column_axis);

// ---- objects.c ----

// A list's element by its exact name, or NULL.
SEXP ga_r_field(SEXP list, const char *name);

// Whether `x` is an external pointer that ga_call_new_handle() made with this tag.
bool ga_r_is_handle(SEXP x, const char *tag);

// What such a handle points to: `size` zeros when it is first asked for, and again after saving.
// `clear` is given the record before it is freed.
void *ga_r_handle_record(SEXP handle, size_t size, void (*clear)(void *record));

// ---- offload.c ----

// Registers the node if need be. `manager` may be NULL.
ga_offload ga_r_offload(SEXP manager, SEXP node, double work);

// ---- arguments.c: each checks one argument, and names it if it is wrong ----

bool ga_r_flag(SEXP x, const char *name);
const char *ga_r_string(SEXP x, const char *name);
ga_dtype ga_r_dtype(SEXP x);
ga_device *ga_r_device(SEXP x);

// The resident vector of an argument that is to be changed.
SEXP ga_r_target(SEXP x, const char *name);

// ---- reduce.c ----

// The plain value of a base generic, in base R's type. A minimum or maximum of no values is empty.
SEXP ga_r_summary(ga_reducing *request);

// ---- Entry points ----

// clang-format off
#define GA_ENTRY_POINTS(X)                                                                         \
  X(start, 2) X(check_options, 0) X(system, 0) X(devices, 0) X(memory, 2) X(synchronize, 0)        \
  X(facts, 2) X(trace_begin, 0) X(trace_events, 1) X(trace_end, 0)                                 \
  X(convert, 4) X(broadcast, 2) X(create, 6) X(read, 3) X(write, 2) X(free, 1)                     \
  X(with_attributes, 2) X(unary, 2) X(binary, 3) X(reduce, 5) X(summary, 3)                        \
  X(matmul, 6) X(product, 5) X(transpose, 1) X(extract, 4) X(slice, 4) X(peek, 2) X(assign, 4)     \
  X(recycled, 5) X(distribution, 6) X(primitives, 0) X(settle_unused, 0) X(locate, 2)              \
  X(run_kernel, 4) X(operate, 3) X(step, 6) X(marks, 1) X(mark_each, 2) X(settle, 1) X(guard, 1)   \
  X(new_tape, 2) X(use_tape, 2) X(record, 6) X(work_back, 6) X(tape_reaches_back, 2)               \
  X(slot, 1) X(holds_tracked, 1) X(untracked, 2) X(bare, 2) X(still_means, 3)                      \
  X(formula, 1) X(is_same, 2)                                                                      \
  X(reshape, 3) X(rearrange, 6) X(bind, 4) X(unpack, 2) X(scan, 3) X(sort, 4) X(tabulate, 2)       \
  X(reduce_groups, 5) X(distances, 4) X(factor, 3) X(solve, 3) X(backsolve, 4) X(which, 1)         \
  X(sort_runs, 5) X(select_runs, 3) X(match, 2) X(nearest, 2) X(divide, 2)                         \
  X(batch_matmul, 4) X(batch_factor, 4) X(sparse_matmul, 5) X(notes_of, 1)                         \
  X(select, 2) X(available, 0)                                                                     \
  X(reduce_to_float, 4) X(holds_array, 2) X(branches_taken, 1) X(mark_host_read, 1)                \
  X(call_with, 4) X(read_within, 3) X(read_labelled, 2) X(plain_class, 1)                          \
  X(read_small, 4) X(small_result, 4) X(comoment, 3) X(element, 2) X(operand_lengths, 1)           \
  X(new_handle, 1) X(forest_inputs, 1) X(forest_facts, 1) X(forest_place, 2) X(predict, 5)         \
  X(to_single, 1) X(number_before, 2) X(single_edge, 1) X(parse_numbers, 1) X(parse_keys, 1)       \
  X(key_categories, 2) X(hash_labels, 2) X(strict_json, 1) X(parse_ubjson, 1)                      \
  X(forest_serial, 1) X(frame_outline, 1) X(dlpack_import, 2) X(dlpack_export, 1)                  \
  X(dlpack_adopt, 2) X(dlpack_delete, 1) X(dlpack_stream, 2) X(dlpack_give, 1)                     \
  X(efe_place, 2) X(efe_evaluate, 4) X(efe_plan, 2) X(efe_observe, 2) X(efe_act, 3) X(efe_learn, 5)\
  X(fft, 4) X(convolve, 3) X(fft_block, 4) X(convolve_block, 5) X(own_block, 4) X(read_sound, 2)   \
  X(write_sound, 4) X(recurse, 4) X(even_filter, 3) X(filter_block, 4) X(frames, 4) X(resample, 3) \
  X(convolve_planes, 4) X(all_finite, 1)                                                           \
  X(begin_block, 1) X(offload_log, 1) X(forget_probes, 0) X(device_failures, 0) X(end_process_in, 1)
// clang-format on

#define GA_PARAMETERS_0 void
#define GA_PARAMETERS_1 SEXP
#define GA_PARAMETERS_2 SEXP, SEXP
#define GA_PARAMETERS_3 SEXP, SEXP, SEXP
#define GA_PARAMETERS_4 SEXP, SEXP, SEXP, SEXP
#define GA_PARAMETERS_5 SEXP, SEXP, SEXP, SEXP, SEXP
#define GA_PARAMETERS_6 SEXP, SEXP, SEXP, SEXP, SEXP, SEXP
#define GA_DECLARE_ENTRY(name, count) SEXP ga_call_##name(GA_PARAMETERS_##count);
GA_ENTRY_POINTS(GA_DECLARE_ENTRY)

// For .External2(), which gives them the caller's frame.
SEXP ga_external_by_parts(SEXP call, SEXP op, SEXP arguments, SEXP frame);
SEXP ga_external_combine(SEXP call, SEXP op, SEXP arguments, SEXP frame);
SEXP ga_external_dots(SEXP call, SEXP op, SEXP arguments, SEXP frame);
SEXP ga_external_resume(SEXP call, SEXP op, SEXP arguments, SEXP frame);

#endif
