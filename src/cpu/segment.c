#include "cpu/segment.h"

#include <stdlib.h>

#include "base/hash.h"
#include "cpu/lanes.h"
#include "cpu/map.h"
#include "cpu/x86.h"
#include "shared/elementary.h"

// A loop may be running while R makes others, so none is freed. Each takes a page or two.
#define MOST_LOOPS 4096
#define LOOP_LISTS 509

#define CACHE_LINE 64

// The other registers hold values.
#define SCRATCH (GA_VECTOR_REGISTERS - 2)
#define DOUBTS (GA_VECTOR_REGISTERS - 1)

#define NOWHERE (-1)

// A value takes `width` neighbouring registers, whose instructions can overlap.
typedef struct {
  const ga_segment_form *form;
  ga_code *code;
  int width;
  uint32_t taken; // a bit for the first register of each value
  bool has_run_out;
  int registers[GA_SEGMENT_STEPS];
} compiler;

// ---- Registers ----

static int take_registers(compiler *own) {
  for (int first = 0; first + own->width <= SCRATCH; first += own->width) {
    if (!(own->taken & 1u << first)) {
      own->taken |= 1u << first;
      return first;
    }
  }
  own->has_run_out = true;
  return 0;
}

static void free_registers(compiler *own, int first) {
  own->taken &= ~(1u << first);
}

static bool is_read_after(const ga_segment_form *form, int node, int s) {
  for (int later = s + 1; later < form->count; later++) {
    if (form->steps[later].operands[0] == node || form->steps[later].operands[1] == node) {
      return true;
    }
  }
  return false;
}

// Those of operand `i` of step `s`, or NOWHERE if it comes from outside.
static int registers_of(const compiler *own, int s, int i) {
  for (int earlier = 0; earlier < s; earlier++) {
    if (own->form->steps[earlier].node == own->form->steps[s].operands[i]) {
      return own->registers[earlier];
    }
  }
  return NOWHERE;
}

static void free_if_last_read(compiler *own, int s, int i) {
  const int first = registers_of(own, s, i);
  if (first != NOWHERE && !is_read_after(own->form, own->form->steps[s].operands[i], s)) {
    free_registers(own, first);
  }
}

// ---- Operands ----

// The first of a value's vectors, and whether the others are the same one.
typedef struct {
  ga_place first;
  bool is_uniform;
} operand;

static operand held_in(int first) {
  return (operand){ga_in_register(first), false};
}

static operand broadcast(const compiler *own) {
  ga_x86_vector(own->code, GA_X86_BROADCAST, SCRATCH, 0, ga_in_memory(0, 0));
  return (operand){ga_in_register(SCRATCH), true};
}

// This and the next hold only until either is called again.
static operand constant(const compiler *own, const void *number) {
  ga_x86_point_to(own->code, number);
  return broadcast(own);
}

static operand fetch(const compiler *own, int s, int i) {
  const ga_segment_step *step = &own->form->steps[s];
  if (registers_of(own, s, i) != NOWHERE) {
    return held_in(registers_of(own, s, i));
  }
  const int stride = step->primitive == GA_PRIMITIVE_to_f64_i32 ? sizeof(int32_t) : sizeof(double);
  if (step->readings[i] == GA_READ_PREFETCHING) {
    ga_x86_point_to_value(own->code, step->operands[i]);
    ga_x86_point_ahead(own->code, stride);
    for (int byte = 0; byte < own->width * GA_VECTOR_DOUBLES * stride; byte += CACHE_LINE) {
      ga_x86_prefetch(own->code, ga_in_memory(stride, byte));
    }
  }
  ga_x86_point_to_value(own->code, step->operands[i]);
  return step->readings[i] == GA_READ_UNIFORM ? broadcast(own)
                                              : (operand){ga_in_memory(stride, 0), false};
}

// to = a op b, for each vector of a value. `a` is NOWHERE for an instruction with one operand.
static void emit(const compiler *own, ga_vector_op op, int to, int a, operand b) {
  for (int v = 0; v < own->width; v++) {
    ga_place place = b.first;
    if (place.vector < 0) {
      place.offset = v * GA_VECTOR_DOUBLES * place.stride;
    } else if (!b.is_uniform) {
      place.vector += v;
    }
    ga_x86_vector(own->code, op, to + v, a == NOWHERE ? 0 : a + v, place);
  }
}

static void doubt(const compiler *own, int vector) {
  ga_x86_vector(own->code, GA_X86_OR, DOUBTS, DOUBTS, ga_in_register(vector));
}

// Doubts the elements for which `a test b` holds.
static void doubt_where(compiler *own, ga_vector_op test, int a, operand b) {
  const int found = take_registers(own);
  emit(own, test, found, a, b);
  for (int v = 0; v < own->width; v++) {
    doubt(own, found + v);
  }
  free_registers(own, found);
}

// Operand `i` of step `s`, in registers that the step may write over.
static int own_copy(compiler *own, int s, int i) {
  const int first = registers_of(own, s, i);
  if (first != NOWHERE && !is_read_after(own->form, own->form->steps[s].operands[i], s)) {
    return first;
  }
  const int copy = take_registers(own);
  emit(own, GA_X86_LOAD, copy, NOWHERE, fetch(own, s, i));
  return copy;
}

// ---- Steps. Each gives the registers of its value. ----

static const uint64_t sign_bit = (uint64_t)1 << 63;
static const uint64_t other_bits = ~((uint64_t)1 << 63);

static int emit_arithmetic(compiler *own, int s, ga_vector_op op) {
  // The order matters only between two missing values.
  const bool commutes = op == GA_X86_ADD || op == GA_X86_MULTIPLY;
  const int left = commutes && registers_of(own, s, 0) == NOWHERE ? 1 : 0;
  const bool is_held = registers_of(own, s, left) != NOWHERE;
  const int a = is_held ? registers_of(own, s, left) : own_copy(own, s, left);
  free_if_last_read(own, s, 0);
  free_if_last_read(own, s, 1);
  const int to = is_held ? take_registers(own) : a;
  emit(own, op, to, a, fetch(own, s, 1 - left));
  return to;
}

static int emit_masking(compiler *own, int s, ga_vector_op op, const uint64_t *mask) {
  const int x = own_copy(own, s, 0);
  emit(own, op, x, x, constant(own, mask));
  return x;
}

static int emit_sqrt(compiler *own, int s) {
  const int x = own_copy(own, s, 0);
  emit(own, GA_X86_SQRT, x, NOWHERE, held_in(x));
  return x;
}

static int emit_conversion(compiler *own, int s) {
  static const double na = GA_NA_I32;
  const int x = take_registers(own);
  emit(own, GA_X86_FROM_INTEGERS, x, NOWHERE, fetch(own, s, 0));
  doubt_where(own, GA_X86_NOT_GREATER, x, constant(own, &na));
  return x;
}

// The same roundings as ga_exp(), for results that are neither subnormal nor infinite.
static int emit_exp(compiler *own, int s) {
  static const double limit = 708;
  static const double numbers[] = {GA_ROUNDER, GA_LOG2_E, GA_LN2_HIGH, GA_LN2_LOW};
  const int r = own_copy(own, s, 0);
  const int rounded = take_registers(own);
  emit(own, GA_X86_AND, rounded, r, constant(own, &other_bits));
  doubt_where(own, GA_X86_NOT_LESS, rounded, constant(own, &limit));
  emit(own, GA_X86_LOAD, rounded, NOWHERE, constant(own, &numbers[0]));
  emit(own, GA_X86_PLUS_PRODUCT, rounded, r, constant(own, &numbers[1]));
  const int k = take_registers(own);
  emit(own, GA_X86_SUBTRACT, k, rounded, constant(own, &numbers[0]));
  emit(own, GA_X86_LESS_PRODUCT, r, k, constant(own, &numbers[2]));
  emit(own, GA_X86_LESS_PRODUCT, r, k, constant(own, &numbers[3]));
  const int sum = k;
  emit(own, GA_X86_LOAD, sum, NOWHERE, constant(own, &ga_exp_terms[0]));
  for (int term = 1; term < GA_EXP_TERMS; term++) {
    emit(own, GA_X86_TIMES_PLUS, sum, r, constant(own, &ga_exp_terms[term]));
  }
  for (int v = 0; v < own->width; v++) {
    ga_x86_shift_left(own->code, rounded + v, 52);
  }
  emit(own, GA_X86_ADD_BITS, sum, sum, held_in(rounded));
  free_registers(own, r);
  free_registers(own, rounded);
  return sum;
}

static int emit_step(compiler *own, int s) {
  switch (own->form->steps[s].primitive) {
  case GA_PRIMITIVE_add_f64:
    return emit_arithmetic(own, s, GA_X86_ADD);
  case GA_PRIMITIVE_subtract_f64:
    return emit_arithmetic(own, s, GA_X86_SUBTRACT);
  case GA_PRIMITIVE_multiply_f64:
    return emit_arithmetic(own, s, GA_X86_MULTIPLY);
  case GA_PRIMITIVE_divide_f64:
    return emit_arithmetic(own, s, GA_X86_DIVIDE);
  case GA_PRIMITIVE_negate_f64:
    return emit_masking(own, s, GA_X86_XOR, &sign_bit);
  case GA_PRIMITIVE_abs_f64:
    return emit_masking(own, s, GA_X86_AND, &other_bits);
  case GA_PRIMITIVE_sqrt_f64:
    return emit_sqrt(own, s);
  case GA_PRIMITIVE_to_f64_i32:
    return emit_conversion(own, s);
  default:
    return emit_exp(own, s);
  }
}

// As ga_add_exactly(). It writes over the terms.
static void emit_sum(compiler *own, int s) {
  ga_code *code = own->code;
  const int earlier = take_registers(own);
  const int sum = take_registers(own);
  const int taken = SCRATCH;
  ga_x86_point_to_lane(code, own->form->steps[s].node);
  for (int v = 0; v < own->width; v++) {
    const int term = own->registers[s] + v;
    const ga_place value = ga_in_memory(0, v * GA_VECTOR_DOUBLES * (int)sizeof(double));
    const ga_place error = ga_in_memory(0, value.offset + (int)offsetof(ga_lanes, second));
    ga_x86_vector(code, GA_X86_LOAD, earlier, 0, value);
    ga_x86_vector(code, GA_X86_ADD, sum, earlier, ga_in_register(term));
    ga_x86_vector(code, GA_X86_STORE, sum, 0, value);
    ga_x86_vector(code, GA_X86_SUBTRACT, taken, sum, ga_in_register(earlier));
    ga_x86_vector(code, GA_X86_SUBTRACT, term, term, ga_in_register(taken));
    ga_x86_vector(code, GA_X86_SUBTRACT, sum, sum, ga_in_register(taken));
    ga_x86_vector(code, GA_X86_SUBTRACT, earlier, earlier, ga_in_register(sum));
    ga_x86_vector(code, GA_X86_ADD, term, earlier, ga_in_register(term));
    ga_x86_vector(code, GA_X86_ADD, term, term, error);
    ga_x86_vector(code, GA_X86_STORE, term, 0, error);
  }
}

// Every step passes a missing operand on, so only the values that are stored need a look.
static void emit_store(compiler *own, int s) {
  const int first = own->registers[s];
  for (int v = 0; v < own->width; v += 2) {
    const ga_place other = ga_in_register(first + (int)ga_smaller(v + 1, own->width - 1));
    ga_x86_vector(own->code, GA_X86_EITHER_NAN, SCRATCH, first + v, other);
    doubt(own, SCRATCH);
  }
  const bool is_last = s == own->form->count - 1;
  if (is_last && own->form->sums) {
    emit_sum(own, s);
    return;
  }
  const operand tile = {ga_in_memory(sizeof(double), 0), false};
  ga_x86_point_to_value(own->code, own->form->steps[s].node);
  if (!is_last) {
    emit(own, GA_X86_STORE, first, NOWHERE, tile);
    return;
  }
  const size_t to_stream = ga_x86_jump_if_streaming(own->code);
  emit(own, GA_X86_STORE, first, NOWHERE, tile);
  const size_t to_end = ga_x86_jump(own->code);
  ga_x86_land(own->code, to_stream);
  emit(own, GA_X86_STREAM, first, NOWHERE, tile);
  ga_x86_land(own->code, to_end);
}

// ---- The loop ----

static bool emit_loop(const ga_segment_form *form, int width, ga_code *code) {
  compiler own = {.form = form, .code = code, .width = width};
  const size_t top = ga_x86_begin_loop(code, DOUBTS);
  for (int s = 0; s < form->count; s++) {
    own.registers[s] = emit_step(&own, s);
    if (form->steps[s].is_stored) {
      emit_store(&own, s);
    }
    if (!is_read_after(form, form->steps[s].node, s)) {
      free_registers(&own, own.registers[s]);
    }
  }
  ga_x86_end_loop(code, top, width * GA_VECTOR_DOUBLES, DOUBTS);
  return !own.has_run_out && code->size <= GA_MOST_CODE;
}

// As wide as the registers allow.
static ga_segment_loop compile(const ga_segment_form *form) {
  ga_code code;
  for (int width = GA_SEGMENT_WIDTH / GA_VECTOR_DOUBLES; width > 0; width /= 2) {
    if (emit_loop(form, width, &code)) {
      return (ga_segment_loop)(uintptr_t)ga_x86_install(&code);
    }
  }
  return NULL;
}

typedef struct known_loop {
  struct known_loop *next;
  ga_segment_loop loop;
  ga_segment_form form;
} known_loop;

ga_segment_loop ga_segment_loop_for(const ga_segment_form *form) {
  static known_loop *lists[LOOP_LISTS];
  static int count;
  const size_t size = offsetof(ga_segment_form, steps) + (size_t)form->count * sizeof *form->steps;
  known_loop **list = &lists[ga_hash(0, form, size) % LOOP_LISTS];
  for (const known_loop *known = *list; known; known = known->next) {
    if (memcmp(&known->form, form, size) == 0) {
      return known->loop;
    }
  }
  known_loop *made = count < MOST_LOOPS ? calloc(1, sizeof *made) : NULL;
  if (!made) {
    return NULL;
  }
  made->next = *list;
  made->loop = compile(form);
  memcpy(&made->form, form, size);
  *list = made;
  count++;
  return made->loop;
}

// Whether the C compiler fused the multiplications and additions of ga_exp(), as we do. One that
// did not gives other bits for many of these numbers.
static bool has_same_exp(void) {
  const ga_segment_form form = {1, false, {{1, GA_PRIMITIVE_exp_f64, {0, GA_NO_NODE}, {0}, true}}};
  const ga_segment_loop loop = ga_segment_loop_for(&form);
  double x[GA_TILE];
  double compiled[GA_TILE];
  ga_bits64 wanted[GA_TILE];
  for (int i = 0; i < GA_TILE; i++) {
    x[i] = 0.37 * i - 40;
  }
  const void *values[GA_MAX_ARITY] = {x, compiled};
  ga_tile_loops[GA_PRIMITIVE_exp_f64](wanted, values, GA_TILE);
  return loop && loop(values, 0, GA_TILE, 0, 0) &&
         memcmp((const void *)compiled, wanted, sizeof wanted) == 0;
}

bool ga_segment_takes(ga_primitive_id primitive) {
  static const ga_primitive_id exact[] = {GA_PRIMITIVE_add_f64,      GA_PRIMITIVE_subtract_f64,
                                          GA_PRIMITIVE_multiply_f64, GA_PRIMITIVE_divide_f64,
                                          GA_PRIMITIVE_negate_f64,   GA_PRIMITIVE_abs_f64,
                                          GA_PRIMITIVE_sqrt_f64,     GA_PRIMITIVE_to_f64_i32};
  static bool is_taken[GA_PRIMITIVE_COUNT];
  static bool has_looked;
  if (!has_looked && ga_x86_is_usable()) {
    for (int i = 0; i < GA_COUNT_OF(exact); i++) {
      is_taken[exact[i]] = true;
    }
    is_taken[GA_PRIMITIVE_exp_f64] = has_same_exp();
  }
  has_looked = true;
  return is_taken[primitive];
}
