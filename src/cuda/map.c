// Finds and launches the kernel of an elementwise program.
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "cuda/gpu.h"
#include "program/source.h"

// Recently used kernels of short programs are kept by form, which is quicker to make than source.
#define RECENT_KERNELS 509
#define SHORT_PROGRAM 32

static ga_status generate(ga_device *device, const ga_program *program,
                          const ga_reduction *reduction, ga_kernel *kernel) {
  char *source = ga_program_source(program, reduction);
  if (!source) {
    return ga_fail(GA_NO_MEMORY, "cannot allocate the source of a kernel");
  }
  const ga_status status = ga_cuda_kernel(device, source, "map", kernel);
  free(source);
  return status;
}

// Everything that the source depends on.
typedef struct {
  uint8_t device;
  uint8_t accumulator;
  uint8_t nodes[SHORT_PROGRAM][5 + GA_MAX_ARITY];
} program_form;

_Static_assert(GA_PRIMITIVE_COUNT <= UINT8_MAX, "a primitive's number must fit a byte");

static program_form form_of(const ga_device *device, const ga_program *program,
                            const ga_reduction *reduction) {
  program_form form = {.device = (uint8_t)device->ordinal};
  form.accumulator = (uint8_t)(reduction ? ga_accumulator_of(reduction->reducer) + 1 : 0);
  for (int n = 0; n < program->count; n++) {
    const ga_node *node = &program->nodes[n];
    uint8_t *row = form.nodes[n];
    row[0] = (uint8_t)(node->kind + 1);
    row[1] = (uint8_t)node->dtype;
    row[2] = (uint8_t)(node->layout ? node->layout->rank + 1 : 0);
    row[3] = (uint8_t)node->primitive;
    row[4] = (uint8_t)node->guard;
    for (int i = 0; i < GA_MAX_ARITY; i++) {
      row[5 + i] = (uint8_t)node->operands[i];
    }
  }
  return form;
}

static ga_status find_kernel(ga_device *device, const ga_program *program,
                             const ga_reduction *reduction, ga_kernel *kernel) {
  static struct {
    program_form form;
    ga_kernel kernel;
  } recent[RECENT_KERNELS];
  if (program->count > SHORT_PROGRAM) {
    return generate(device, program, reduction, kernel);
  }
  const program_form form = form_of(device, program, reduction);
  const uint64_t slot = ga_hash(0, &form, sizeof form) % RECENT_KERNELS;
  if (memcmp(&recent[slot].form, &form, sizeof form) == 0) {
    *kernel = recent[slot].kernel;
    return GA_OK;
  }
  GA_TRY(generate(device, program, reduction, kernel));
  recent[slot].form = form;
  recent[slot].kernel = *kernel;
  return GA_OK;
}

typedef struct {
  ga_arguments arguments;
  ga_kernel kernel;
  int64_t blocks;
} launching;

static ga_status prepare(const ga_job *job, const ga_program *program,
                         const ga_reduction *reduction, int64_t length, launching *work) {
  if (!ga_program_arguments(program, &work->arguments)) {
    return ga_fail(GA_UNSUPPORTED, "the expression needs more arguments than a kernel can take");
  }
  GA_TRY(find_kernel(job->device, program, reduction, &work->kernel));
  const int64_t threads = ga_divide_up(length, ga_program_pack_width(program));
  work->blocks = ga_cuda_grid(work->kernel, ga_blocks_for(threads));
  return GA_OK;
}

static ga_status launch(ga_job *job, const ga_program *program, const ga_reduction *reduction,
                        launching *work, void *out, int64_t length) {
  const void **last = work->arguments.values + work->arguments.count;
  if (reduction) {
    *last++ = reduction;
  }
  *last++ = &out;
  *last++ = &length;
  *last = &ga_state_of(job->device)->flags;
  return ga_cuda_launch(work->kernel, work->blocks, (void **)work->arguments.values,
                        ga_program_flags(program) ? &job->flags : NULL);
}

ga_status ga_cuda_map(ga_job *job, const ga_program *program, ga_view result) {
  launching work;
  GA_TRY(prepare(job, program, NULL, result.length, &work));
  return launch(job, program, NULL, &work, result.data, result.length);
}

ga_status ga_cuda_map_reduce(ga_job *job, const ga_program *program, const ga_reduction *plan,
                             ga_view result) {
  launching work;
  GA_TRY(prepare(job, program, plan, plan->length, &work));
  void *partials = NULL;
  GA_TRY(ga_job_scratch(job, (size_t)work.blocks * sizeof(ga_partial), &partials));
  GA_TRY(launch(job, program, plan, &work, partials, plan->length));
  return ga_cuda_merge_partials(job, plan, partials, work.blocks, result);
}
