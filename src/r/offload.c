// Entry points for offload managers. A manager and its nodes are environments.
#include "core/offload.h"

#include <string.h>

#include "r/glue.h"

static SEXP variable(SEXP environment, const char *name) {
  return Rf_eval(Rf_install(name), environment);
}

static void finalize(SEXP handle) {
  ga_manager *manager = R_ExternalPtrAddr(handle);
  R_ClearExternalPtr(handle);
  if (manager) {
    ga_manager_free(manager);
  }
}

static ga_offload_rules rules_of(SEXP manager) {
  SEXP rules = ga_r_call(GA_R_manager_rules, manager, NULL);
  const double *rule = REAL_RO(rules);
  return (ga_offload_rules){rule[0], rule[1], rule[2], rule[3], rule[4], (int64_t)rule[5], NULL};
}

// The handle of a manager that was read from a file is empty.
static ga_manager *manager_of(SEXP manager) {
  if (TYPEOF(manager) != ENVSXP || !Rf_inherits(manager, "offload_manager")) {
    ga_r_stop(GA_BAD_TYPE, "`manager` is %s; it must be made by offload_manager()",
              ga_r_describe(manager));
  }
  SEXP handle = variable(manager, "handle");
  if (!ga_r_is_handle(handle, "offload_manager")) {
    ga_r_stop(GA_BAD_FORMAT, "this manager is damaged: it has lost its handle");
  }
  if (!R_ExternalPtrAddr(handle)) {
    const ga_offload_rules rules = rules_of(manager);
    R_RegisterCFinalizerEx(handle, finalize, FALSE);
    R_SetExternalPtrAddr(handle, ga_manager_new(rules));
  }
  ga_manager *record = R_ExternalPtrAddr(handle);
  if (!record) {
    ga_r_stop(GA_NO_MEMORY, "cannot allocate a manager and its log");
  }
  SEXP clock = variable(manager, "clock");
  ga_manager_set_clock(record, clock == R_NilValue ? NULL : clock);
  return record;
}

// From 1, or 0 if it has not been registered.
static uint64_t number_of(SEXP manager, SEXP node) {
  SEXP nodes = variable(manager, "nodes");
  for (R_xlen_t i = 0; TYPEOF(nodes) == VECSXP && i < XLENGTH(nodes); i++) {
    if (VECTOR_ELT(nodes, i) == node) {
      return (uint64_t)i + 1;
    }
  }
  return 0;
}

ga_offload ga_r_offload(SEXP manager, SEXP node, double work) {
  if (manager == R_NilValue) {
    return (ga_offload){NULL, (uintptr_t)node, work};
  }
  ga_offload offload = {manager_of(manager), number_of(manager, node), work};
  if (offload.node == 0) {
    ga_r_call(GA_R_register_unnamed, manager, node);
    offload.node = number_of(manager, node);
  }
  return offload;
}

SEXP ga_call_begin_block(SEXP manager) {
  ga_manager_begin_block(manager_of(manager));
  return R_NilValue;
}

// A double matrix with a column for each decision.
SEXP ga_call_offload_log(SEXP manager) {
  enum { FIELDS = 9 };
  const ga_manager *record = manager_of(manager);
  const int64_t count = ga_manager_log_length(record);
  SEXP table = Rf_allocMatrix(REALSXP, FIELDS, (int)count);
  for (int64_t i = 0; i < count; i++) {
    const ga_decision *entry = ga_manager_log_entry(record, i);
    const double fields[FIELDS] = {(double)entry->block, (double)entry->node, entry->reason,
                                   entry->trial,         entry->score,        entry->work,
                                   entry->queue_depth,   entry->remaining,    entry->seconds};
    memcpy(REAL(table) + FIELDS * i, fields, sizeof fields);
  }
  return table;
}
