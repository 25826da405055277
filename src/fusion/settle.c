// Computing pending values.
#include <stdlib.h>

#include "base/hash.h"
#include "core/backend.h"
#include "core/host.h"
#include "fusion/pending.h"

// A value is computed along the way by this many passes. It is stored when another needs it.
#define MOST_UNSTORED_PASSES 2

#define REMEMBERED_FORMS 4093

ga_status (*ga_pass_viewer)(const ga_expression *expression, const ga_reduction *reduction);

// ---- Routes ----

// The steps, by serial, that were promised to a GPU and computed on the CPU.
typedef struct {
  uint64_t first;
  uint64_t last;
  ga_reason reason;
} broken_promises;

static broken_promises *broken;
static size_t broken_count;

static ga_status note_broken_promise(uint64_t serial, ga_reason reason) {
  broken_promises *latest = broken_count > 0 ? &broken[broken_count - 1] : NULL;
  if (latest && latest->last + 1 == serial && latest->reason == reason) {
    latest->last = serial;
    return GA_OK;
  }
  broken_promises *grown = realloc(broken, (broken_count + 1) * sizeof *broken);
  if (!grown) {
    return ga_fail(GA_NO_MEMORY, "cannot allocate the record of a fallback");
  }
  broken = grown;
  broken[broken_count++] = (broken_promises){serial, serial, reason};
  return GA_OK;
}

ga_status ga_keep_promise(ga_route *route) {
  if (route->promise == 0) {
    return GA_OK;
  }
  const ga_step *step = ga_newest_step;
  while (step && step->serial > route->promise) {
    step = step->older;
  }
  if (step && step->serial == route->promise && !step->version->buffer) {
    GA_TRY(step->pending.settle(step->version));
  }
  for (size_t i = broken_count; i > 0; i--) {
    if (broken[i - 1].first <= route->promise && route->promise <= broken[i - 1].last) {
      route->place = ga_cpu_backend.place;
      route->reason = broken[i - 1].reason;
      break;
    }
  }
  route->promise = 0;
  return GA_OK;
}

ga_status ga_announce(ga_array *result) {
  ga_step *step = (ga_step *)result->version->pending;
  if (step->recipe.in_kernel) {
    result->route = (ga_route){"host", step->recipe.family, GA_NO_REASON, 0};
    return GA_OK;
  }
  const ga_device *device = step->pending.device;
  ga_event event = {.name = step->recipe.name,
                    .route = {device->backend->place, step->recipe.family, step->pending.reason, 0},
                    .elements = step->recipe.length};
  result->route = event.route;
  result->route.promise = ga_is_cpu(device) ? 0 : step->serial;
  if (ga_tracing()) {
    GA_TRY(ga_host_number_call(&event.call));
  }
  step->row = ga_event_defer(event);
  return GA_OK;
}

// ---- Choosing what a pass takes in ----

// The highest step that passes keep computing on behalf of different readers, if there is one.
static ga_step *find_overused(const ga_step *reader, uint64_t visit) {
  for (int i = 0; i < reader->recipe.operand_count; i++) {
    ga_step *step = ga_step_of(&reader->recipe.operands[i]);
    if (!step || step->visit == visit) {
      continue;
    }
    step->visit = visit;
    const bool is_overused = step->passes >= MOST_UNSTORED_PASSES && step->passes > reader->passes;
    ga_step *found = is_overused ? step : find_overused(step, visit);
    if (found) {
      return found;
    }
  }
  return NULL;
}

// Compiling takes as long as many thousands of launches, so a GPU fuses a form once it has
// recurred.
static bool is_worth_compiling(const ga_graph *graph, int use) {
  static uint64_t forms[REMEMBERED_FORMS];
  const ga_step *root = graph->root;
  if (root->recipe.in_kernel || ga_is_cpu(root->pending.device) ||
      (use == 0 && graph->step_count == 1)) {
    return true;
  }
  const uint64_t form = ga_hash(ga_graph_form(graph), &use, sizeof use);
  const bool has_recurred = forms[form % REMEMBERED_FORMS] == form;
  forms[form % REMEMBERED_FORMS] = form;
  return has_recurred;
}

// The caller holds the step. It is left without a graph if that is not worth compiling.
static ga_status open_if_worthwhile(ga_step *step, int use, ga_graph *graph) {
  *graph = (ga_graph){0};
  if (step->recipe.is_bound) {
    return ga_fail(GA_BAD_KERNEL, "a value is needed before its loop has run");
  }
  const ga_step *overused = NULL;
  while (!step->recipe.in_kernel && (overused = find_overused(step, ga_new_visit()))) {
    GA_TRY(overused->pending.settle(overused->version));
  }
  GA_TRY(ga_graph_open(step, graph));
  if (!is_worth_compiling(graph, use)) {
    ga_graph_close(graph);
  }
  return GA_OK;
}

ga_status ga_absorb(ga_operand *operand, int use, ga_graph *graph, uint32_t *flags) {
  *graph = (ga_graph){0};
  ga_step *step = ga_step_of(operand);
  if (!step) {
    return GA_OK;
  }
  const ga_placement where = {step->pending.device, step->pending.reason, true};
  if (!step->recipe.in_kernel && (step->passes >= MOST_UNSTORED_PASSES || !ga_may_defer(where))) {
    return ga_settle(operand->array, flags);
  }
  step->holders++;
  const ga_status status = open_if_worthwhile(step, use, graph);
  ga_step_release(step);
  return status;
}

ga_status ga_run_absorbing(ga_operation *operation, ga_graph *graph, const ga_operand *other,
                           ga_array *result) {
  const ga_pending *root = &graph->root->pending;
  operation->placed = (ga_placement){root->device, root->reason, true};
  operation->operands = graph->expression.operands;
  operation->operand_count = graph->expression.operand_count;
  if (other) {
    operation->operands[operation->operand_count++] = *other;
  }
  const ga_status status = ga_run(operation, result);
  for (int s = 0; status == GA_OK && s < graph->step_count; s++) {
    graph->steps[s]->passes++;
    ga_event_absorb(graph->steps[s]->row, operation->pass, operation->route);
  }
  ga_graph_close(graph);
  return status;
}

// ---- Storing ----

// The caller holds the step.
static ga_status compute(ga_step *step, ga_purpose purpose, ga_array *result, uint32_t *flags) {
  ga_graph graph;
  GA_TRY(open_if_worthwhile(step, 0, &graph));
  if (!graph.root) {
    for (int i = 0; i < step->recipe.operand_count; i++) {
      ga_operand *operand = &step->recipe.operands[i];
      GA_TRY(operand->array ? ga_settle(operand->array, flags) : GA_OK);
    }
    GA_TRY(ga_graph_open(step, &graph));
  }
  const ga_status shown =
      step->recipe.in_kernel && ga_pass_viewer ? ga_pass_viewer(&graph.expression, NULL) : GA_OK;
  if (shown != GA_OK) {
    ga_graph_close(&graph);
    return shown;
  }
  ga_operation operation = {.name = step->recipe.name,
                            .family = step->recipe.family,
                            .purpose = purpose,
                            .row = step->row,
                            .task = ga_evaluate,
                            .plan = &graph.expression};
  GA_TRY(ga_run_absorbing(&operation, &graph, NULL, result));
  *flags |= operation.flags;
  return GA_OK;
}

ga_status ga_run_step(ga_step *step, ga_array *result, uint32_t *flags) {
  return compute(step, GA_COMPUTES, result, flags);
}

// R code that ran meanwhile may have computed the version too.
static ga_status store(ga_version *version, ga_step *step, uint32_t *flags) {
  ga_array result = {0};
  const ga_purpose purpose = step->recipe.in_kernel ? GA_COMPUTES : GA_SETTLES;
  ga_status status = step->transposed_rows > 0 ? ga_run_transpose(step, &result)
                                               : compute(step, purpose, &result, flags);
  const bool is_first = status == GA_OK && !version->buffer;
  if (is_first && purpose == GA_SETTLES && result.version->buffer->device != step->pending.device) {
    status = note_broken_promise(step->serial, result.route.reason);
  }
  if (is_first && status == GA_OK) {
    version->buffer = ga_buffer_retain(result.version->buffer);
    if (step->transposed_rows == 0) {
      ga_step_detach(version);
    }
  }
  ga_array_clear(&result);
  return status;
}

static ga_status settle_flagged(ga_version *version, uint32_t *flags) {
  ga_step *step = (ga_step *)version->pending;
  version->references++;
  step->holders++;
  const ga_status status = store(version, step, flags);
  ga_step_release(step);
  ga_version_release(version);
  return status;
}

// Outside a kernel no pending step has flags, and a kernel computes its values before it hands them
// on.
static ga_status settle_version(ga_version *version) {
  uint32_t flags = 0;
  return settle_flagged(version, &flags);
}

ga_pending ga_pending_at(ga_placement where) {
  return (ga_pending){settle_version, ga_step_detach, where.device, where.reason};
}

ga_status ga_settle(ga_array *array, uint32_t *flags) {
  ga_version *version = array->version;
  return version && version->pending && !version->buffer ? settle_flagged(version, flags) : GA_OK;
}

// ---- Going through all that is pending ----

// Computing one value can end any other, so the versions are held meanwhile. `is_due` sees each
// with that one reference more.
static ga_status settle_each(bool (*is_due)(ga_step *step)) {
  size_t count = 0;
  for (const ga_step *step = ga_newest_step; step; step = step->older) {
    count++;
  }
  ga_version **versions = malloc((count + 1) * sizeof(ga_version *));
  if (!versions) {
    return ga_fail(GA_NO_MEMORY, "cannot allocate the list of pending values");
  }
  count = 0;
  for (const ga_step *step = ga_newest_step; step; step = step->older) {
    versions[count] = step->version;
    versions[count++]->references++;
  }
  ga_status status = GA_OK;
  while (count > 0) {
    ga_version *version = versions[--count];
    ga_step *step = (ga_step *)version->pending;
    const bool is_alive = version->references > version->readers + 1;
    if (status == GA_OK && step && is_alive && ga_check_reachable(step->pending.device) == GA_OK &&
        is_due(step)) {
      status = settle_version(version);
    }
    ga_version_release(version);
  }
  free(versions);
  return status;
}

static bool is_unused(ga_step *step) {
  return step->passes == 0 && step->version->readers == 0 && !step->version->buffer;
}

ga_status ga_settle_unused(void) {
  return ga_newest_step ? settle_each(is_unused) : GA_OK;
}

static bool holds_orphans(ga_step *step) {
  return step->transposed_rows == 0 && ga_step_measure(step).orphan_bytes > 0;
}

// A transpose whose source nothing else needs gives up its own copy instead.
static bool holds_too_much(ga_step *step) {
  const size_t orphan_bytes = ga_step_measure(step).orphan_bytes;
  ga_version *version = step->version;
  if (step->transposed_rows > 0 && orphan_bytes > 0 && version->buffer &&
      version->buffer->device == step->pending.device) {
    ga_buffer_release(version->buffer);
    version->buffer = NULL;
  }
  return orphan_bytes > ga_bytes(step->dtype, step->recipe.length);
}

ga_status ga_relieve_memory(bool eagerly) {
  return settle_each(eagerly ? holds_orphans : holds_too_much);
}
