#include "ops/moments.h"

#include "ops/reduce.h"

// A vector whose deviations are taken after it is multiplied by 2^-exponent.
typedef struct {
  ga_operand values;
  double mean;
  int exponent;
} centred;

static ga_status reduce_whole(ga_reducing request, double *value) {
  ga_c128 answer = {0, 0};
  uint32_t flags = 0;
  request.answer = &answer;
  GA_TRY(ga_reduce(&request, NULL, &flags));
  *value = answer.re;
  return GA_OK;
}

static ga_status summarise(ga_operand values, ga_reducer reducer, double *value) {
  return reduce_whole((ga_reducing){.reducer = reducer, .source = values}, value);
}

// ---- One fused pass ----

enum { MOST_TERMS = 13, MOST_OPERANDS = 6 };

typedef struct {
  ga_expression expression;
  ga_term terms[MOST_TERMS];
  ga_operand operands[MOST_OPERANDS];
  double numbers[MOST_OPERANDS];
} formula;

static int add_term(formula *all, ga_term term) {
  all->terms[all->expression.term_count] = term;
  return all->expression.term_count++;
}

static int add_input(formula *all, ga_operand operand) {
  all->operands[all->expression.operand_count] = operand;
  return add_term(all, (ga_term){.kind = GA_INPUT, .operand = all->expression.operand_count++});
}

static int add_number(formula *all, double number) {
  double *place = &all->numbers[all->expression.operand_count];
  *place = number;
  return add_input(all, ga_host_operand(place, GA_F64, 1));
}

static int add_step(formula *all, ga_op op, int first, int second) {
  const ga_term step = {
      .kind = GA_APPLY, .op = op, .inputs = {first, second, GA_NO_NODE}, .guard = GA_NO_NODE};
  return add_term(all, step);
}

static int add_deviations(formula *all, const centred *x) {
  int term = add_input(all, x->values);
  if (x->values.dtype != GA_F64) {
    term = add_step(all, GA_OP_to_f64, term, GA_NO_NODE);
  }
  if (x->exponent != 0) {
    term = add_step(all, GA_OP_multiply, term, add_number(all, ldexp(1, -x->exponent)));
  }
  return add_step(all, GA_OP_subtract, term, add_number(all, ldexp(x->mean, -x->exponent)));
}

static ga_status sum_products(const centred *x, const centred *y, double *sum) {
  formula all;
  all.expression = (ga_expression){all.terms, 0, all.operands, 0, x->values.length};
  const int first = add_deviations(&all, x);
  add_step(&all, GA_OP_multiply, first, y == x ? first : add_deviations(&all, y));
  const ga_reducing request = {.reducer = GA_SUM,
                               .source = ga_host_operand(NULL, GA_F64, x->values.length),
                               .fused = &all.expression};
  return reduce_whole(request, sum);
}

// ---- The whole ----

// Base R's sums are long doubles, whose range is far wider. This much may have lost digits.
static bool is_out_of_range(double sum) {
  return !(fabs(sum) > 0x1p-900 && ga_is_finite(sum));
}

// Brings the largest element near 1.
static ga_status rescale(centred *x) {
  double least = 0;
  double most = 0;
  GA_TRY(summarise(x->values, GA_MIN, &least));
  GA_TRY(summarise(x->values, GA_MAX, &most));
  const double size = fmax(fabs(least), fabs(most));
  x->exponent = size > 0 && ga_is_finite(size) ? (int)ga_larger(ilogb(size), -1000) : 0;
  return GA_OK;
}

static ga_status centre(centred *x, ga_comoment *result) {
  GA_TRY(summarise(x->values, GA_MEAN, &x->mean));
  // A mean is also NaN for infinities of both signs, but a maximum only for a missing element.
  double most = 0;
  if (ga_missing_f64(x->mean)) {
    GA_TRY(summarise(x->values, GA_MAX, &most));
  }
  result->has_missing = result->has_missing || ga_missing_f64(most);
  return GA_OK;
}

static ga_status sum_in_range(centred *x, centred *y, double *sum) {
  GA_TRY(sum_products(x, y, sum));
  if (!is_out_of_range(*sum)) {
    return GA_OK;
  }
  GA_TRY(rescale(x));
  if (y != x) {
    GA_TRY(rescale(y));
  }
  return sum_products(x, y, sum);
}

static ga_status correlate(centred *x, centred *y, ga_comoment *result) {
  double x_squares = 0;
  double y_squares = 0;
  double products = 0;
  GA_TRY(sum_in_range(x, x, &x_squares));
  GA_TRY(sum_in_range(y, y, &y_squares));
  GA_TRY(sum_products(x, y, &products));
  const double value = products / (sqrt(x_squares) * sqrt(y_squares));
  result->is_flat = x_squares == 0 || y_squares == 0;
  result->value = fabs(value) > 1 ? copysign(1, value) : value;
  return GA_OK;
}

ga_status ga_find_comoment(ga_operand x, const ga_operand *y, bool correlates,
                           ga_comoment *result) {
  *result = (ga_comoment){0};
  centred vectors[2] = {{.values = x}, {.values = y ? *y : x}};
  centred *first = &vectors[0];
  centred *second = &vectors[y != NULL];
  GA_TRY(centre(first, result));
  if (y) {
    GA_TRY(centre(second, result));
  }
  if (result->has_missing) {
    return GA_OK;
  }
  if (correlates) {
    return correlate(first, second, result);
  }
  double sum = 0;
  GA_TRY(sum_in_range(first, second, &sum));
  result->value = ldexp(sum / (double)(x.length - 1), first->exponent + second->exponent);
  return GA_OK;
}
