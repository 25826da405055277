// A forest's handle, which holds its packed form. R saves an external pointer as null, so a forest
// that was read back, or sent to a worker, is packed again from its model on first use.
#include "r/forest.h"

static _Noreturn void refuse_field(const char *name) {
  ga_r_stop(GA_BAD_FORMAT, "the forest is damaged: its `%s` is missing or of the wrong type", name);
}

static SEXP vector_field(SEXP model, const char *name, SEXPTYPE type) {
  SEXP vector = ga_r_field(model, name);
  if ((SEXPTYPE)TYPEOF(vector) != type) {
    refuse_field(name);
  }
  return vector;
}

static ga_ints ints(SEXP model, const char *name) {
  SEXP vector = vector_field(model, name, INTSXP);
  return (ga_ints){INTEGER_RO(vector), XLENGTH(vector)};
}

static ga_doubles doubles(SEXP model, const char *name) {
  SEXP vector = vector_field(model, name, REALSXP);
  return (ga_doubles){REAL_RO(vector), XLENGTH(vector)};
}

static SEXP scalar_field(SEXP model, const char *name, SEXPTYPE type) {
  SEXP vector = vector_field(model, name, type);
  if (XLENGTH(vector) != 1) {
    refuse_field(name);
  }
  return vector;
}

static bool flag(SEXP model, const char *name) {
  return Rf_asLogical(scalar_field(model, name, LGLSXP)) == TRUE;
}

static ga_model model_of(SEXP model) {
  return (ga_model){
      .features = Rf_asInteger(scalar_field(model, "features", INTSXP)),
      .width = Rf_asInteger(scalar_field(model, "width", INTSXP)),
      .hashing = Rf_asInteger(scalar_field(model, "hashing", INTSXP)),
      .helper_trees = Rf_asInteger(scalar_field(model, "helper_trees", INTSXP)),
      .category_floor = Rf_asReal(scalar_field(model, "category_floor", REALSXP)),
      .single = flag(model, "single"),
      .votes = flag(model, "votes"),
      .oblivious = flag(model, "oblivious"),
      .required = ints(model, "required"),
      .hashed = ints(model, "hashed"),
      .tree_nodes = ints(model, "tree_nodes"),
      .tree_output = ints(model, "tree_output"),
      .round_trees = ints(model, "round_trees"),
      .nodes = {ints(model, "feature"), ints(model, "rule"), doubles(model, "threshold")},
      .left = ints(model, "left"),
      .right = ints(model, "right"),
      .set_sizes = ints(model, "set_sizes"),
      .members = doubles(model, "members"),
      .values = doubles(model, "values"),
      .extras = doubles(model, "extras"),
      .covers = doubles(model, "covers"),
      .leaf_ids = ints(model, "leaf_ids"),
      .term_counts = ints(model, "term_counts"),
      .term_feature = ints(model, "term_feature"),
      .term_weight = doubles(model, "term_weight"),
      .start = doubles(model, "start"),
      .bias = doubles(model, "bias"),
      .cutoff = doubles(model, "cutoff"),
      .class_values = doubles(model, "class_values"),
      .key_parts = {ints(model, "key_feature"), ints(model, "key_rule"),
                    doubles(model, "key_threshold")},
      .lookup_parts = ints(model, "lookup_parts"),
      .lookup_entries = ints(model, "lookup_entries"),
      .lookup_features = ints(model, "lookup_features"),
      .lookup_keys = ints(model, "lookup_keys"),
      .lookup_values = doubles(model, "lookup_values"),
      .derived_players = ints(model, "derived_players"),
      .combination_sizes = ints(model, "combination_sizes"),
      .combination_features = ints(model, "combination_features")};
}

static void finalize(SEXP handle) {
  ga_forest *forest = R_ExternalPtrAddr(handle);
  R_ClearExternalPtr(handle);
  if (forest) {
    ga_forest_free(forest);
  }
}

ga_forest *ga_r_forest(SEXP forest) {
  SEXP handle = ga_r_field(forest, "handle");
  if (!ga_r_is_handle(handle, "gpu_forest")) {
    refuse_field("handle");
  }
  if (!R_ExternalPtrAddr(handle)) {
    const ga_model model = model_of(PROTECT(ga_r_call(GA_R_model_to_pack, forest, NULL)));
    R_RegisterCFinalizerEx(handle, finalize, FALSE);
    ga_forest *packed = NULL;
    ga_r_check(ga_forest_build(&model, &packed));
    R_SetExternalPtrAddr(handle, packed);
    UNPROTECT(1);
  }
  return R_ExternalPtrAddr(handle);
}

// Packs the forest, and gives its features from 1 in the order in which it reads them.
SEXP ga_call_forest_inputs(SEXP forest) {
  const ga_forest *packed = ga_r_forest(forest);
  SEXP inputs = Rf_allocVector(INTSXP, packed->input_count);
  for (int32_t i = 0; i < packed->input_count; i++) {
    INTEGER(inputs)[i] = packed->inputs[i] + 1;
  }
  return inputs;
}

SEXP ga_call_forest_serial(SEXP forest) {
  if (!Rf_inherits(forest, "gpu_forest")) {
    ga_r_stop(GA_BAD_TYPE, "`forest` is %s; it must be made by gpu_forest()",
              ga_r_describe(forest));
  }
  return Rf_ScalarReal((double)ga_r_forest(forest)->serial);
}

// Each tree's depth and leaves, how often each input is split on, and the packed size in bytes.
SEXP ga_call_forest_facts(SEXP forest) {
  const ga_forest *whole = ga_r_forest(forest);
  const ga_packed *packed = &whole->packed;
  const char *names[] = {"depth", "leaves", "splits", "bytes", ""};
  SEXP facts = PROTECT(Rf_mkNamed(VECSXP, names));
  const int32_t count = packed->first_helper;
  int *depth = INTEGER(SET_VECTOR_ELT(facts, 0, Rf_allocVector(INTSXP, count)));
  int *leaves = INTEGER(SET_VECTOR_ELT(facts, 1, Rf_allocVector(INTSXP, count)));
  int *splits = INTEGER(SET_VECTOR_ELT(facts, 2, Rf_allocVector(INTSXP, whole->input_count)));
  for (int32_t i = 0; i < whole->input_count; i++) {
    splits[i] = 0;
  }
  for (int32_t t = 0; t < count; t++) {
    const ga_tree tree = packed->trees[t];
    depth[t] = whole->depths[t];
    leaves[t] = packed->oblivious ? 1 << tree.size : (int)(tree.size + 1) / 2;
    for (uint32_t at = tree.root; at < tree.root + tree.size; at++) {
      if (!packed->oblivious && ga_kind_of(packed->nodes[at]) == GA_LEAF) {
        continue;
      }
      const uint32_t channel =
          packed->oblivious ? packed->tests[at].channel : packed->nodes[at].channel;
      const bool is_ctr = (int32_t)channel >= packed->input_channels &&
                          (int32_t)channel < ga_helper_channel(packed, 0);
      if (!is_ctr && whole->channel_players[channel] < whole->input_count) {
        splits[whole->channel_players[channel]]++;
      }
    }
  }
  SET_VECTOR_ELT(facts, 3, Rf_ScalarReal((double)ga_tables_bytes(&whole->tables)));
  UNPROTECT(1);
  return facts;
}
