// The entry point for predictions. R has matched the columns and chosen what to compute, but a
// stored forest may have been changed, so nothing that it says is trusted with memory.
#include <string.h>

#include "r/forest.h"

static void require(bool holds) {
  if (!holds) {
    ga_r_stop(GA_BAD_FORMAT, "the forest is damaged: its description does not fit its trees");
  }
}

// ---- The request ----

static int choice_in(SEXP x, const char *const *choices, int count) {
  require(TYPEOF(x) == STRSXP && XLENGTH(x) == 1);
  int choice = 0;
  while (choice < count && strcmp(CHAR(STRING_ELT(x, 0)), choices[choice]) != 0) {
    choice++;
  }
  require(choice < count);
  return choice;
}

static double number_in(SEXP list, const char *name) {
  return Rf_asReal(ga_r_field(list, name));
}

static ga_finishing finishing_of(const ga_forest *forest, SEXP model, SEXP recipe,
                                 int first_round) {
  static const char *const forms[] = {"each",     "last",      "both",    "class",      "leaf",
                                      "per_tree", "quantiles", "contrib", "interaction"};
  static const char *const links[] = {"identity",  "sigmoid",       "softmax",  "exp",
                                      "hinge",     "signed_square", "softplus", "survival",
                                      "isolation", "variance"};
  SEXP probabilities = ga_r_field(recipe, "probabilities");
  const ga_finishing how = {
      .form = (ga_form)choice_in(ga_r_field(recipe, "form"), forms, GA_COUNT_OF(forms)),
      .link = (ga_link)choice_in(ga_r_field(recipe, "link"), links, GA_COUNT_OF(links)),
      .logarithm = number_in(recipe, "logarithm") == 1,
      .group = Rf_asInteger(ga_r_field(model, "group")),
      .link_scale = number_in(model, "link_scale"),
      .class_cut = number_in(model, "class_cut"),
      .class_shift = number_in(recipe, "class_shift"),
      .scale = number_in(model, "scale"),
      .has_bias = first_round == 0 || number_in(model, "bias_in_first_round") != 1,
      .probabilities = Rf_isReal(probabilities) ? REAL_RO(probabilities) : NULL,
      .probability_count = Rf_isReal(probabilities) ? LENGTH(probabilities) : 0};
  require(how.form != GA_QUANTILES || forest->packed.extras);
  require(how.group >= 1 && forest->packed.output_count % how.group == 0);
  return how;
}

// `rounds` is the first round, and then the one at which each stage ends.
static ga_request request_of(const ga_forest *forest, SEXP model, SEXP recipe, SEXP rounds) {
  const int count = LENGTH(rounds) - 1;
  const int *round = INTEGER_RO(rounds);
  const bool averages = number_in(recipe, "averages") == 1;
  ga_stage *stages = (ga_stage *)R_alloc((size_t)count, sizeof(ga_stage));
  for (int s = 0; s < count; s++) {
    require(round[s] >= 0 && round[s] <= round[s + 1] && round[s + 1] <= forest->round_count);
    stages[s] = (ga_stage){forest->round_starts[round[s]], forest->round_starts[round[s + 1]],
                           averages ? (round[s + 1] - round[0]) * number_in(model, "average") : 1};
  }
  return (ga_request){.finishing = finishing_of(forest, model, recipe, round[0]),
                      .stages = stages,
                      .stage_count = count};
}

// `background` is NULL, or a matrix of doubles with a column for each of the forest's inputs.
static void prepare_to_explain(ga_prediction *work, SEXP background) {
  ga_forest *forest = work->forest;
  const ga_stage stage = work->request.stages[0];
  ga_explaining *how = &work->request.explaining;
  *how = (ga_explaining){.first_tree = stage.first_tree,
                         .end_tree = stage.end_tree,
                         .divisor = stage.divisor,
                         .has_pairs = work->request.finishing.form == GA_INTERACTIONS};
  require(!forest->packed.term_starts &&
          (!how->has_pairs || forest->players == forest->input_count));
  ga_r_check(ga_forest_fork(forest));
  if (background == R_NilValue) {
    return;
  }
  require(Rf_isReal(background) && Rf_ncols(background) == forest->input_count);
  how->background_rows = Rf_nrows(background);
  const size_t count = (size_t)how->background_rows * (size_t)forest->packed.channel_count;
  uint16_t *codes = (uint16_t *)R_alloc(count + 1, sizeof(uint16_t));
  ga_r_check(ga_forest_encode(forest, REAL_RO(background), how->background_rows, codes));
  how->background = codes;
}

// ---- The features ----

// The column of each of the forest's inputs. `positions` has one for each feature, or is NULL.
static const int32_t *positions_of(const ga_forest *forest, SEXP positions, int64_t columns) {
  if (positions == R_NilValue) {
    require(columns == forest->feature_count);
    return forest->inputs;
  }
  require(XLENGTH(positions) == forest->feature_count);
  int32_t *found = (int32_t *)R_alloc((size_t)forest->input_count + 1, sizeof(int32_t));
  for (int32_t i = 0; i < forest->input_count; i++) {
    const int position = INTEGER_RO(positions)[forest->inputs[i]];
    require(position >= 1 && position <= columns);
    found[i] = position - 1;
  }
  return found;
}

static ga_column *new_columns(const ga_forest *forest) {
  return (ga_column *)R_alloc((size_t)forest->input_count + 1, sizeof(ga_column));
}

// `input` has `meanings` for each of the forest's inputs, and any columns that R has `replaced`.
static const ga_column *frame_columns(const ga_prediction *work, SEXP input, SEXP frame) {
  SEXP replaced = ga_r_field(input, "replaced");
  SEXP meanings = ga_r_field(input, "meanings");
  ga_column *columns = new_columns(work->forest);
  for (int32_t i = 0; i < work->forest->input_count; i++) {
    SEXP vector = VECTOR_ELT(replaced, i);
    vector = vector == R_NilValue ? VECTOR_ELT(frame, work->positions[i]) : vector;
    SEXP meaning = VECTOR_ELT(meanings, i);
    require(ga_r_is_numbers(vector) && XLENGTH(vector) == work->rows);
    columns[i] = (ga_column){.data = DATAPTR_RO(vector),
                             .dtype = TYPEOF(vector) == REALSXP ? GA_F64 : GA_I32};
    if (meaning != R_NilValue) {
      require(TYPEOF(vector) != REALSXP && TYPEOF(meaning) == REALSXP && XLENGTH(meaning) > 0);
      columns[i].meanings = REAL_RO(meaning);
      columns[i].levels = XLENGTH(meaning) - 1;
    }
    ga_column_set_missing(&columns[i], work->forest, work->missing);
  }
  return columns;
}

// All that a plan depends on in a data frame, unless it has to look at values: each column's type,
// length, class and levels.
SEXP ga_call_frame_outline(SEXP frame) {
  const char *names[] = {"type", "length", "class", "levels", ""};
  const R_xlen_t count = TYPEOF(frame) == VECSXP ? XLENGTH(frame) : 0;
  SEXP outline = PROTECT(Rf_mkNamed(VECSXP, names));
  int *types = INTEGER(SET_VECTOR_ELT(outline, 0, Rf_allocVector(INTSXP, count)));
  double *lengths = REAL(SET_VECTOR_ELT(outline, 1, Rf_allocVector(REALSXP, count)));
  SEXP classes = SET_VECTOR_ELT(outline, 2, Rf_allocVector(VECSXP, count));
  SEXP levels = SET_VECTOR_ELT(outline, 3, Rf_allocVector(VECSXP, count));
  for (R_xlen_t i = 0; i < count; i++) {
    SEXP column = VECTOR_ELT(frame, i);
    types[i] = ga_r_is_numbers(column) ? (int)TYPEOF(column) : NA_INTEGER;
    lengths[i] = (double)Rf_xlength(column);
    SET_VECTOR_ELT(classes, i, Rf_getAttrib(column, R_ClassSymbol));
    SET_VECTOR_ELT(levels, i, Rf_getAttrib(column, R_LevelsSymbol));
  }
  UNPROTECT(1);
  return outline;
}

// R has validated the matrix.
static const ga_column *sparse_columns(const ga_prediction *work, SEXP input) {
  const int *starts = INTEGER_RO(ga_r_field(input, "starts"));
  const int *rows = INTEGER_RO(ga_r_field(input, "stored_rows"));
  const double *values = REAL_RO(ga_r_field(input, "data"));
  const double absent = number_in(input, "absent");
  ga_column *columns = new_columns(work->forest);
  for (int32_t i = 0; i < work->forest->input_count; i++) {
    const int *start = starts + work->positions[i];
    columns[i] = (ga_column){.data = values + start[0],
                             .dtype = GA_F64,
                             .stored_rows = rows + start[0],
                             .stored = start[1] - start[0],
                             .absent = absent};
    ga_column_set_missing(&columns[i], work->forest, work->missing);
  }
  return columns;
}

// `newdata` is not in `input`, where the reference would make R copy it at its next change.
static void read_features(ga_prediction *work, SEXP input, SEXP newdata) {
  const int64_t columns = (int64_t)number_in(input, "columns");
  work->rows = (int64_t)number_in(input, "rows");
  work->positions = positions_of(work->forest, ga_r_field(input, "positions"), columns);
  if (ga_r_field(input, "meanings") != R_NilValue) {
    work->columns = frame_columns(work, input, newdata);
    return;
  }
  if (ga_r_field(input, "starts") != R_NilValue) {
    work->columns = sparse_columns(work, input);
    return;
  }
  work->operands[GA_FEATURES] = ga_r_operand(newdata);
  require(work->operands[GA_FEATURES].length == work->rows * columns);
}

// ---- Devices ----

static void read_devices(ga_prediction *work, SEXP devices) {
  work->sharer_count = Rf_length(devices);
  ga_device **sharers = (ga_device **)R_alloc((size_t)work->sharer_count + 1, sizeof(ga_device *));
  for (int i = 0; i < work->sharer_count; i++) {
    sharers[i] = ga_r_device(PROTECT(Rf_ScalarString(STRING_ELT(devices, i))));
    UNPROTECT(1);
    for (int before = 0; before < i; before++) {
      if (sharers[before] == sharers[i] || ga_is_cpu(sharers[before]) || ga_is_cpu(sharers[i])) {
        ga_r_stop(GA_BAD_DEVICE, "`devices` must be different GPUs, or \"cpu\" alone");
      }
    }
  }
  work->sharers = sharers;
}

// Sets where the forest predicts host data, and uploads it there now.
SEXP ga_call_forest_place(SEXP forest, SEXP device) {
  ga_r_read_options();
  ga_r_check(ga_forest_place(ga_r_forest(forest), ga_r_device(device)));
  return R_NilValue;
}

static void read_margins(ga_prediction *work, SEXP margins) {
  ga_operand *operand = &work->operands[GA_MARGINS];
  *operand = ga_r_operand(margins);
  require(operand->dtype == GA_F64 &&
          operand->length == work->rows * work->forest->packed.output_count);
  work->request.finishing.has_bias = false;
}

// Gives the flat result. `given` is NULL, or a list of any of `margins` and `background`.
SEXP ga_call_predict(SEXP forest, SEXP plan, SEXP newdata, SEXP given, SEXP devices) {
  ga_prediction work = {.forest = ga_r_forest(forest), .missing = number_in(plan, "missing")};
  work.request = request_of(work.forest, ga_r_field(forest, "model"), ga_r_field(plan, "recipe"),
                            ga_r_field(plan, "rounds"));
  read_devices(&work, devices);
  read_features(&work, ga_r_field(plan, "input"), newdata);
  if (ga_r_field(given, "margins") != R_NilValue) {
    read_margins(&work, ga_r_field(given, "margins"));
  }
  if (ga_explains(work.request.finishing.form)) {
    prepare_to_explain(&work, ga_r_field(given, "background"));
  }
  ga_r_read_options();
  const int64_t columns = ga_result_columns(work.forest, &work.request);
  ga_r_check(ga_check_length((double)work.rows * (double)columns));
  if (!Rf_asLogical(ga_r_field(plan, "to_host"))) {
    SEXP blank = PROTECT(ga_r_blank());
    ga_r_check(ga_predict(&work, ga_r_blank_array(blank)));
    return ga_r_finish(blank, 0);
  }
  SEXP result =
      PROTECT(Rf_allocVector(ga_r_type(ga_result_dtype(&work.request)), work.rows * columns));
  work.host_result = ga_r_data(result);
  ga_r_check(ga_predict(&work, NULL));
  ga_r_set_route(result, work.route);
  UNPROTECT(1);
  return result;
}
