#include "cpu/tiny.h"

#include <string.h>

#include "cpu/map.h"

#define MOST_ELEMENTS (GA_SMALL_BYTES / (int)sizeof(double))

// The operand's `length` elements, which may be put in `space`; or null. `first` gets the buffer of
// the first array.
static const void *doubles_of(const ga_operand *operand, int length, double *space,
                              const ga_buffer **first) {
  const void *data = operand->host;
  if (operand->array) {
    const ga_buffer *buffer = ga_array_own_buffer(operand->array);
    if (!buffer || !ga_is_cpu(buffer->device)) {
      return NULL;
    }
    data = buffer->view.data;
    *first = *first ? *first : buffer;
  }
  const bool is_usual = operand->dtype == GA_F64 || operand->dtype == GA_I32;
  if (!is_usual || (operand->length != length && operand->length != 1)) {
    return NULL;
  }
  if (operand->length == length && operand->dtype == GA_F64) {
    return data;
  }
  for (int i = 0; i < length; i++) {
    space[i] = ga_load(data, operand->dtype, operand->length == 1 ? 0 : i);
  }
  return space;
}

// The operand that a distribution's node has after its op's `count`.
static const void *prepared(const ga_distribution_info *distribution, const void *const *operands,
                            int count, int length, double *space) {
  if (distribution->preparation == GA_OP_COUNT) {
    return operands[count - 1];
  }
  ga_tile_loops[ga_primitive_for(distribution->preparation, GA_F64)](
      space, operands + distribution->first_prepared, length);
  return space;
}

bool ga_cpu_apply_tiny(const ga_recipe *plan, void *room, ga_array *result, uint32_t *flags) {
  const ga_op_info *op = &ga_ops[plan->op];
  const ga_primitive_id primitive = ga_primitive_for(plan->op, GA_F64);
  const ga_distribution_info *distribution = &ga_distributions[primitive];
  const bool takes_doubles = op->typing == GA_TAKES_NUMBER || op->typing == GA_TAKES_FLOAT ||
                             (op->typing == GA_TAKES_DOUBLE && !distribution->is_draw);
  if (plan->length < 1 || plan->length > MOST_ELEMENTS || !takes_doubles ||
      primitive == GA_NO_PRIMITIVE || ga_primitives[primitive].result > GA_F64) {
    return false;
  }
  const int length = (int)plan->length;
  double space[GA_MAX_ARITY][MOST_ELEMENTS];
  const void *operands[GA_MAX_ARITY] = {NULL};
  const ga_buffer *first = NULL;
  bool has_double = false;
  for (int i = 0; i < op->arity; i++) {
    has_double = has_double || plan->operands[i].dtype == GA_F64;
    operands[i] =
        plan->layouts[i] ? NULL : doubles_of(&plan->operands[i], length, space[i], &first);
    if (!operands[i]) {
      return false;
    }
  }
  if (!first || !has_double ||
      !ga_route_unwatched(first, ga_family_name(plan->op), &result->route)) {
    return false;
  }
  if (distribution->rule) {
    operands[op->arity] = prepared(distribution, operands, op->arity, length, space[op->arity]);
  }
  const ga_view view = {NULL, ga_primitives[primitive].result, length};
  *flags = ga_tile_loops[primitive](ga_array_start_small(result, room, view), operands, length);
  return true;
}

bool ga_cpu_take_tiny(const ga_operand *source, int64_t offset, void *room, ga_array *result) {
  const ga_buffer *buffer = source->array ? ga_array_own_buffer(source->array) : NULL;
  if (!buffer || !ga_is_cpu(buffer->device) ||
      !ga_route_unwatched(buffer, "slice", &result->route)) {
    return false;
  }
  const char *element = (const char *)buffer->view.data + ga_bytes(source->dtype, offset);
  void *copy = ga_array_start_small(result, room, (ga_view){NULL, source->dtype, 1});
  memcpy(copy, element, ga_bytes(source->dtype, 1));
  return true;
}

// The sum of the terms' products, or of the first alone, over `divisor`.
static double total(const double *x, const double *y, int length, double divisor) {
  ga_partial sum = ga_partial_start(GA_ADDS);
  for (int i = 0; i < length; i++) {
    ga_add_exactly(&sum, y ? x[i] * y[i] : x[i]);
  }
  return ga_finish_sum(sum, divisor);
}

bool ga_cpu_comoment_tiny(const ga_operand *x, const ga_operand *y, bool correlates,
                          double *value) {
  const int length = (int)ga_smaller(x->length, MOST_ELEMENTS);
  const ga_buffer *first = NULL;
  double deviations[2][MOST_ELEMENTS];
  double squares[2];
  for (int k = 0; k < 2; k++) {
    const double *values = doubles_of(k == 0 ? x : y, length, deviations[k], &first);
    if (!values) {
      return false;
    }
    const double mean = total(values, NULL, length, length);
    for (int i = 0; i < length; i++) {
      deviations[k][i] = values[i] - mean;
    }
    squares[k] = total(deviations[k], deviations[k], length, 1);
    if (!(squares[k] > 0x1p-400 && squares[k] < 0x1p400)) {
      return false;
    }
  }
  const double products = total(deviations[0], deviations[1], length, 1);
  *value = correlates ? fmax(fmin(products / (sqrt(squares[0]) * sqrt(squares[1])), 1), -1)
                      : products / (length - 1);
  ga_route route;
  return first && ga_route_unwatched(first, "reduce", &route);
}
