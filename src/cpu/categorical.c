// The steps of a categorical agent. The rules are in src/shared/categorical_*.h.
#include "cpu/cpu.h"
#include "shared/categorical_infer.h"
#include "shared/categorical_plan.h"

GA_SIMD static uint32_t take_agent_steps(const void *argument, int64_t begin, int64_t end) {
  const ga_categorical_step step = *(const ga_categorical_step *)argument;
  for (int64_t item = begin; item < end; item++) {
    ga_take_categorical_step(&step, item);
  }
  return 0;
}

static uint32_t infer(const void *argument, int64_t begin, int64_t end) {
  const ga_categorical_step *step = argument;
  for (int64_t agent = begin; agent < end; agent++) {
    ga_infer(&step->inferring, agent);
  }
  return 0;
}

ga_status ga_cpu_categorical(ga_job *job, const ga_categorical_step *step) {
  (void)job;
  const ga_cpu_body body = step->kind == GA_INFER ? infer : take_agent_steps;
  return ga_cpu_parallel(step->items, step->cost, body, step, NULL);
}
