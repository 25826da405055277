// Turns an elementwise program into a kernel. Only the program's form reaches the source; its
// constants, extents and strides are arguments, so one kernel serves every size.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/hash.h"
#include "cuda/gpu.h"

#define VECTOR_BYTES 16

// A pointer for each input, with a count and a stride for each of its axes; then the result, the
// length and the flags. At 8 bytes each this is within the 4 KB that a launch can pass.
#define MAX_ARGUMENTS 256

// Recently used kernels, by the form of their programs, which is quicker to make than the source.
#define RECENT_KERNELS 509

static const char *type_of(const ga_node *node) {
  return ga_dtype_name(ga_promote(node->dtype, GA_I32));
}

static bool is_packed(const ga_node *node) {
  return node->kind == GA_INPUT && !node->layout;
}

// Elements for each thread: the widest array is then read or written 16 bytes at a time.
static int pack_width(const ga_program *program) {
  size_t widest = ga_dtype_size(program->nodes[program->count - 1].dtype);
  for (int n = 0; n < program->count; n++) {
    if (is_packed(&program->nodes[n]) && ga_dtype_size(program->nodes[n].dtype) > widest) {
      widest = ga_dtype_size(program->nodes[n].dtype);
    }
  }
  return (int)(VECTOR_BYTES / widest);
}

// ---- The source ----

static void emit_parameters(FILE *out, const ga_program *program) {
  for (int n = 0; n < program->count; n++) {
    const ga_node *node = &program->nodes[n];
    if (node->kind == GA_CONSTANT) {
      fprintf(out, "    const ga_%s v%d,\n", type_of(node), n);
    } else if (node->kind == GA_INPUT) {
      fprintf(out, "    const ga_%s *__restrict__ in%d,\n", type_of(node), n);
    }
    for (int a = 0; node->layout && a < node->layout->rank; a++) {
      fprintf(out, "    const uint64_t count%d_%d, const int64_t stride%d_%d,\n", n, a, n, a);
    }
  }
  fprintf(out, "    ga_%s *__restrict__ out, const int64_t length, uint32_t *flags) {\n",
          type_of(&program->nodes[program->count - 1]));
}

static void emit_strided_load(FILE *out, const ga_node *node, int n) {
  fprintf(out, "      ga_cursor at%d = {(uint64_t)(first + k), 0};\n", n);
  for (int a = 0; a < node->layout->rank; a++) {
    fprintf(out, "      ga_step(&at%d, count%d_%d, stride%d_%d);\n", n, n, a, n, a);
  }
  fprintf(out, "      const ga_%s v%d = in%d[at%d.offset];\n", type_of(node), n, n, n);
}

static void emit_rule(FILE *out, const ga_program *program, int n) {
  const ga_node *node = &program->nodes[n];
  const ga_primitive *primitive = &ga_primitives[node->primitive];
  const int a = node->operands[0];
  const int b = node->operands[1];
  fprintf(out, "      const ga_%s v%d = %s(v%d", type_of(node), n, primitive->rule, a);
  if (primitive->arity == 2) {
    fprintf(out, ", v%d", b);
  }
  fprintf(out, ");\n");
  if (primitive->flag) {
    fprintf(out, "      raised |= k < count && ga_newly_missing(v%d, v%d, v%d) ? %uu : 0u;\n", n, a,
            b, primitive->flag);
  }
}

static void emit_kernel(FILE *out, const ga_program *program) {
  const int last = program->count - 1;
  fprintf(out, "#include \"cuda/kernels/map.cu\"\n\n");
  fprintf(out, "GA_KERNEL map(\n");
  emit_parameters(out, program);
  fprintf(out, "  constexpr int width = %d;\n", pack_width(program));
  fprintf(out, "  uint32_t raised = 0;\n");
  fprintf(out, "  for (int64_t first = ga_thread() * width; first < length; "
               "first += ga_threads() * width) {\n");
  fprintf(out, "    const int count = (int)ga_smaller(width, length - first);\n");
  for (int n = 0; n <= last; n++) {
    if (is_packed(&program->nodes[n])) {
      fprintf(out, "    const auto pack%d = ga_load_pack<width>(in%d + first, count);\n", n, n);
    }
  }
  fprintf(out, "    ga_pack<ga_%s, width> results;\n", type_of(&program->nodes[last]));
  fprintf(out, "#pragma unroll\n");
  fprintf(out, "    for (int k = 0; k < width; k++) {\n");
  for (int n = 0; n <= last; n++) {
    const ga_node *node = &program->nodes[n];
    if (is_packed(node)) {
      fprintf(out, "      const ga_%s v%d = pack%d.element[k];\n", type_of(node), n, n);
    } else if (node->kind == GA_INPUT) {
      emit_strided_load(out, node, n);
    } else if (node->kind == GA_APPLY) {
      emit_rule(out, program, n);
    }
  }
  fprintf(out, "      results.element[k] = v%d;\n", last);
  fprintf(out, "    }\n");
  fprintf(out, "    ga_store_pack(out + first, results, count);\n");
  fprintf(out, "  }\n");
  fprintf(out, "  ga_raise(flags, raised);\n");
  fprintf(out, "}\n");
}

static ga_status generate(ga_device *device, const ga_program *program, CUfunction *kernel) {
  char *source = NULL;
  size_t length = 0;
  FILE *out = open_memstream(&source, &length);
  if (out) {
    emit_kernel(out, program);
  }
  const ga_status status = out && fclose(out) == 0
                               ? ga_cuda_kernel(device, source, "map", kernel)
                               : ga_fail(GA_NO_MEMORY, "cannot allocate the source of a kernel");
  free(source);
  return status;
}

// ---- Finding and launching the kernel ----

// Everything that the source depends on.
typedef struct {
  uint8_t device;
  uint8_t nodes[GA_MAX_NODES][6];
} program_form;

_Static_assert(GA_PRIMITIVE_COUNT <= UINT8_MAX, "a primitive's number must fit a byte");

static program_form form_of(const ga_device *device, const ga_program *program) {
  program_form form = {.device = (uint8_t)device->ordinal};
  for (int n = 0; n < program->count; n++) {
    const ga_node *node = &program->nodes[n];
    uint8_t *row = form.nodes[n];
    row[0] = (uint8_t)(node->kind + 1);
    row[1] = (uint8_t)node->dtype;
    row[2] = (uint8_t)(node->layout ? node->layout->rank + 1 : 0);
    row[3] = (uint8_t)node->primitive;
    row[4] = (uint8_t)node->operands[0];
    row[5] = (uint8_t)node->operands[1];
  }
  return form;
}

static ga_status find_kernel(ga_device *device, const ga_program *program, CUfunction *kernel) {
  static struct {
    program_form form;
    CUfunction kernel;
  } recent[RECENT_KERNELS];
  const program_form form = form_of(device, program);
  const uint64_t slot = ga_hash(0, &form, sizeof form) % RECENT_KERNELS;
  if (memcmp(&recent[slot].form, &form, sizeof form) == 0) {
    *kernel = recent[slot].kernel;
    return GA_OK;
  }
  GA_TRY(generate(device, program, kernel));
  recent[slot].form = form;
  recent[slot].kernel = *kernel;
  return GA_OK;
}

// In the order of emit_parameters(). Returns how many there are, or -1 if they leave no room.
static int list_arguments(const ga_program *program, const void **arguments, int room) {
  int count = 0;
  for (int n = 0; n < program->count; n++) {
    const ga_node *node = &program->nodes[n];
    const int rank = node->layout ? node->layout->rank : 0;
    if (count + 1 + 2 * rank > room) {
      return -1;
    }
    if (node->kind == GA_CONSTANT) {
      arguments[count++] = &node->constant;
    } else if (node->kind == GA_INPUT) {
      arguments[count++] = &node->data;
    }
    for (int a = 0; a < rank; a++) {
      arguments[count++] = &node->layout->axes[a].count;
      arguments[count++] = &node->layout->axes[a].stride;
    }
  }
  return count;
}

ga_status ga_cuda_map(ga_job *job, const ga_program *program, ga_view result) {
  ga_device *device = job->device;
  const void *arguments[MAX_ARGUMENTS];
  int count = list_arguments(program, arguments, MAX_ARGUMENTS - 3);
  if (count < 0) {
    return ga_fail(GA_UNSUPPORTED, "the expression needs more arguments than a kernel can take");
  }
  arguments[count++] = &result.data;
  arguments[count++] = &result.length;
  arguments[count] = &ga_state_of(device)->flags;
  CUfunction kernel = NULL;
  GA_TRY(find_kernel(device, program, &kernel));
  const int64_t threads = ga_divide_up(result.length, pack_width(program));
  uint32_t *flags = ga_program_flags(program) ? &job->flags : NULL;
  return ga_cuda_launch_flagged(device, kernel, ga_blocks_for(threads), (void **)arguments, flags);
}
