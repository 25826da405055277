// Finds and launches the kernel of an elementwise program.
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "cuda/gpu.h"
#include "program/source.h"

// Recently used kernels of short programs are kept by form, which is quicker to make than source.
#define RECENT_KERNELS 509
#define SHORT_PROGRAM 64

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

// Everything that the source depends on. Only the first `count` nodes are compared.
typedef struct {
  uint8_t kind;
  uint8_t dtype;
  uint8_t rank;
  uint8_t guard;
  uint16_t primitive;
  uint16_t operands[GA_MAX_ARITY];
} node_form;

typedef struct {
  uint8_t count;
  uint8_t device;
  uint8_t reduction;
  uint8_t target_rank;
  node_form nodes[SHORT_PROGRAM];
} program_form;

static uint8_t rank_code(const ga_selection *layout) {
  return (uint8_t)(layout ? layout->rank + 1 : 0);
}

// Gives the form's size.
static size_t find_form(const ga_device *device, const ga_program *program,
                        const ga_reduction *reduction, program_form *form) {
  form->count = (uint8_t)program->count;
  form->device = (uint8_t)device->ordinal;
  form->reduction = (uint8_t)(reduction ? 1 + 2 * ga_accumulator_of(reduction->reducer) +
                                              ga_reduces_by_warps(reduction)
                                        : 0);
  form->target_rank = rank_code(program->target);
  for (int n = 0; n < program->count; n++) {
    const ga_node *node = &program->nodes[n];
    form->nodes[n] =
        (node_form){(uint8_t)node->kind,  (uint8_t)node->dtype,      rank_code(node->layout),
                    (uint8_t)node->guard, (uint16_t)node->primitive, {0}};
    for (int i = 0; i < GA_MAX_ARITY; i++) {
      form->nodes[n].operands[i] = (uint16_t)node->operands[i];
    }
  }
  return offsetof(program_form, nodes) + (size_t)program->count * sizeof(node_form);
}

ga_status ga_cuda_program_kernel(ga_device *device, const ga_program *program,
                                 const ga_reduction *reduction, ga_kernel *kernel,
                                 ga_arguments *arguments) {
  static struct {
    program_form form;
    ga_kernel kernel;
  } recent[RECENT_KERNELS];
  if (!ga_program_arguments(program, arguments)) {
    return ga_fail(GA_UNSUPPORTED, "the expression needs more arguments than a kernel can take");
  }
  if (program->count > SHORT_PROGRAM) {
    return generate(device, program, reduction, kernel);
  }
  program_form form;
  const size_t size = find_form(device, program, reduction, &form);
  const uint64_t slot = ga_hash(0, &form, size) % RECENT_KERNELS;
  if (memcmp(&recent[slot].form, &form, size) == 0) {
    *kernel = recent[slot].kernel;
    return GA_OK;
  }
  GA_TRY(generate(device, program, reduction, kernel));
  memcpy(&recent[slot].form, &form, size);
  recent[slot].kernel = *kernel;
  return GA_OK;
}

ga_status ga_cuda_map(ga_job *job, const ga_program *program, ga_view result) {
  ga_arguments arguments;
  ga_kernel kernel;
  GA_TRY(ga_cuda_program_kernel(job->device, program, NULL, &kernel, &arguments));
  const void **last = arguments.values + arguments.count;
  last[0] = &result.data;
  last[1] = &result.length;
  last[2] = &ga_state_of(job->device)->flags;
  const int64_t threads = ga_program_has_state(program)
                              ? 1
                              : ga_divide_up(result.length, ga_program_pack_width(program));
  return ga_cuda_launch(kernel, ga_blocks_for(threads), (void **)arguments.values,
                        ga_program_flags(program) ? &job->flags : NULL);
}
