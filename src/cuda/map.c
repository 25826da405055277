// Finds and launches the kernel of an elementwise program.
#include <stdlib.h>
#include <string.h>

#include "core/hash.h"
#include "core/source.h"
#include "cuda/gpu.h"

// At 8 bytes each, these and a reduction's plan are within the 4 KB that a launch can pass.
#define MAX_ARGUMENTS 500

// Recently used kernels of short programs are kept by form, which is quicker to make than source.
#define RECENT_KERNELS 509
#define SHORT_PROGRAM 32

static ga_status generate(ga_device *device, const ga_program *program,
                          const ga_reduction *reduction, CUfunction *kernel) {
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
                             const ga_reduction *reduction, CUfunction *kernel) {
  static struct {
    program_form form;
    CUfunction kernel;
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

static int64_t blocks_for(const ga_job *job, const ga_program *program, int64_t length) {
  const int64_t threads = ga_divide_up(length, ga_program_pack_width(program));
  return ga_cuda_grid(job->device, ga_blocks_for(threads));
}

static ga_status launch(ga_job *job, const ga_program *program, const ga_reduction *reduction,
                        void *out, int64_t length) {
  ga_device *device = job->device;
  const void *arguments[MAX_ARGUMENTS];
  int count = ga_program_arguments(program, arguments, MAX_ARGUMENTS - 4);
  if (count < 0) {
    return ga_fail(GA_UNSUPPORTED, "the expression needs more arguments than a kernel can take");
  }
  if (reduction) {
    arguments[count++] = reduction;
  }
  arguments[count++] = &out;
  arguments[count++] = &length;
  arguments[count] = &ga_state_of(device)->flags;
  CUfunction kernel = NULL;
  GA_TRY(find_kernel(device, program, reduction, &kernel));
  return ga_cuda_launch(device, (ga_kernel){kernel, 0}, blocks_for(job, program, length),
                        (void **)arguments, ga_program_flags(program) ? &job->flags : NULL);
}

ga_status ga_cuda_map(ga_job *job, const ga_program *program, ga_view result) {
  return launch(job, program, NULL, result.data, result.length);
}

ga_status ga_cuda_map_reduce(ga_job *job, const ga_program *program, const ga_reduction *plan,
                             ga_view result) {
  const int64_t parts = blocks_for(job, program, plan->length);
  void *partials = NULL;
  GA_TRY(ga_job_scratch(job, (size_t)parts * sizeof(ga_partial), &partials));
  GA_TRY(launch(job, program, plan, partials, plan->length));
  return ga_cuda_merge_partials(job, plan, partials, parts, result);
}
