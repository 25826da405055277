#include "program/source.h"

#include <stdio.h>
#include <stdlib.h>

#define VECTOR_BYTES 16

static const char *type_of(const ga_node *node) {
  return ga_dtype_name(ga_promote(node->dtype, GA_I32));
}

static bool is_packed(const ga_node *node) {
  return node->kind == GA_INPUT && !node->layout;
}

static bool has_data(const ga_node *node) {
  return node->kind == GA_INPUT || node->kind == GA_LOOKUP;
}

static bool has_count(const ga_node *node) {
  return node->kind == GA_LOOKUP || node->kind == GA_LOOP;
}

// The widest array is read or written 16 bytes at a time.
int ga_program_pack_width(const ga_program *program) {
  if (ga_program_has_state(program)) {
    return 1;
  }
  size_t widest = ga_dtype_size(ga_program_dtype(program));
  for (int n = 0; n < program->count; n++) {
    if (is_packed(&program->nodes[n]) && ga_dtype_size(program->nodes[n].dtype) > widest) {
      widest = ga_dtype_size(program->nodes[n].dtype);
    }
  }
  return (int)(VECTOR_BYTES / widest);
}

// ---- Parameters, and their values in the same order ----

static void emit_axes(FILE *out, const ga_selection *layout, int n) {
  for (int a = 0; layout && a < layout->rank; a++) {
    fprintf(out, "    const ga_divisor count%d_%d, const int64_t stride%d_%d,\n", n, a, n, a);
  }
}

static void emit_parameters(FILE *out, const ga_node *node, int n) {
  if (node->kind == GA_CONSTANT) {
    fprintf(out, "    const ga_%s v%d,\n", type_of(node), n);
  }
  if (has_data(node)) {
    fprintf(out, "    const ga_%s *__restrict__ in%d,\n", type_of(node), n);
  }
  if (has_count(node)) {
    fprintf(out, "    const int64_t count%d,\n", n);
  }
  emit_axes(out, node->layout, n);
}

// No more than this goes unused before a parameter, to align it.
#define MOST_PADDING 8

static bool add_argument(ga_arguments *list, const void *value, size_t size) {
  list->bytes += size == sizeof(ga_c128) ? size + MOST_PADDING : (size + 7) / 8 * 8;
  if (list->bytes > GA_ARGUMENT_BYTES) {
    return false;
  }
  list->values[list->count++] = value;
  return true;
}

static bool add_axes(ga_arguments *list, const ga_selection *layout) {
  bool fits = true;
  for (int a = 0; fits && layout && a < layout->rank; a++) {
    const ga_axis *axis = &layout->axes[a];
    ga_divisor *count = &list->divisors[list->divisor_count++];
    *count = ga_divisor_of(axis->count);
    fits = add_argument(list, count, sizeof *count) &&
           add_argument(list, &axis->stride, sizeof axis->stride);
  }
  return fits;
}

static bool add_node_arguments(ga_arguments *list, const ga_node *node) {
  bool fits =
      node->kind != GA_CONSTANT || add_argument(list, &node->constant, ga_dtype_size(node->dtype));
  fits = fits && (!has_data(node) || add_argument(list, &node->data, sizeof node->data));
  fits = fits && (!has_count(node) || add_argument(list, &node->count, sizeof node->count));
  return fits && add_axes(list, node->layout);
}

bool ga_program_arguments(const ga_program *program, ga_arguments *list) {
  list->count = 0;
  list->divisor_count = 0;
  list->bytes = 0;
  for (int n = 0; n < program->count; n++) {
    if (!add_node_arguments(list, &program->nodes[n])) {
      return false;
    }
  }
  return add_axes(list, program->target);
}

// ---- One element ----

typedef struct {
  FILE *out;
  int indent;
  bool has_packs; // inputs that are read in order have been loaded already
} writer;

static FILE *line(const writer *to) {
  fprintf(to->out, "%*s", to->indent, "");
  return to->out;
}

static void emit_cursor(const writer *to, const ga_selection *layout, int n) {
  fprintf(line(to), "ga_cursor at%d = {(uint64_t)(first + k), 0};\n", n);
  for (int a = 0; a < layout->rank; a++) {
    fprintf(line(to), "ga_step(&at%d, count%d_%d, stride%d_%d);\n", n, n, a, n, a);
  }
}

static void emit_input(const writer *to, const ga_node *node, int n) {
  if (!is_packed(node)) {
    emit_cursor(to, node->layout, n);
    fprintf(line(to), "const ga_%s v%d = in%d[at%d.offset];\n", type_of(node), n, n, n);
  } else if (to->has_packs) {
    fprintf(line(to), "const ga_%s v%d = pack%d.element[k];\n", type_of(node), n, n);
  } else {
    fprintf(line(to), "const ga_%s v%d = in%d[first];\n", type_of(node), n, n);
  }
}

static void emit_operands(FILE *out, const ga_node *node, int count) {
  for (int i = 0; i < count; i++) {
    fprintf(out, "%sv%d", i > 0 ? ", " : "", node->operands[i]);
  }
}

// The start of a line that raises flags, for an element that exists and is under any guard.
static void emit_raising(const writer *to, const ga_node *node) {
  fprintf(line(to), "raised |= k < count");
  if (node->guard != GA_NO_NODE) {
    fprintf(to->out, " && v%d == 1", node->guard);
  }
}

static void emit_distribution(const writer *to, const ga_node *node, int n) {
  const ga_distribution_info *info = &ga_distributions[node->primitive];
  const int *at = node->operands;
  const int numbers = ga_operand_count(node) - 2;
  if (info->is_draw) {
    fprintf(line(to), "const ga_f64 v%d = k >= count ? 0 : ", n);
    fprintf(to->out, "ga_keep_drawing<%s, %s_is_small>(ga_draw{v%d, v%d, v%d, v%d});\n", info->rule,
            info->rule, at[2], at[3], at[0], at[1]);
    return;
  }
  fprintf(line(to), "uint32_t flags%d = 0;\n", n);
  fprintf(line(to), "const ga_f64 v%d = ga_distribute<%s>(&flags%d, ga_mode_of(v%d, v%d), ", n,
          info->rule, n, at[numbers], at[numbers + 1]);
  emit_operands(to->out, node, numbers);
  fprintf(to->out, ");\n");
  emit_raising(to, node);
  fprintf(to->out, " ? flags%d : 0u;\n", n);
}

static void emit_rule(const writer *to, const ga_node *node, int n) {
  if (ga_distributions[node->primitive].rule) {
    emit_distribution(to, node, n);
    return;
  }
  const ga_primitive *primitive = &ga_primitives[node->primitive];
  fprintf(line(to), "const ga_%s v%d = %s(", type_of(node), n, primitive->rule);
  emit_operands(to->out, node, ga_operand_count(node));
  fprintf(to->out, ");\n");
  if (!primitive->flag) {
    return;
  }
  emit_raising(to, node);
  fprintf(to->out, " && ga_newly_missing(v%d, ", n);
  emit_operands(to->out, node, ga_operand_count(node));
  fprintf(to->out, ") ? %uu : 0u;\n", primitive->flag);
}

static void emit_node(writer *to, const ga_node *node, int n) {
  const char *type = type_of(node);
  const int operand = node->operands[0];
  switch (node->kind) {
  case GA_INPUT:
    emit_input(to, node, n);
    break;
  case GA_APPLY:
    emit_rule(to, node, n);
    break;
  case GA_POSITION:
    fprintf(line(to), "const ga_%s v%d = (ga_%s)(first + k + 1);\n", type, n, type);
    break;
  case GA_LOOKUP:
    fprintf(line(to), "const ga_%s v%d = ga_lookup(in%d, count%d, v%d);\n", type, n, n, n, operand);
    break;
  case GA_VARIABLE:
    fprintf(line(to), "ga_%s v%d = v%d;\n", type, n, operand);
    break;
  case GA_STATE:
    fprintf(line(to), "v%d = first == 0 ? v%d : v%d;\n", n, operand, n);
    break;
  case GA_ASSIGN:
    fprintf(line(to), "v%d = v%d;\n", operand, node->operands[1]);
    break;
  case GA_LOOP:
    fprintf(line(to), "for (int64_t trip%d = 0; trip%d < count%d; trip%d++) {\n", n, n, n, n);
    to->indent += 2;
    break;
  case GA_END:
    to->indent -= 2;
    fprintf(line(to), "}\n");
    break;
  case GA_CONSTANT:
    break;
  }
}

// ---- The kernel ----

static void emit_nodes(writer body, const ga_program *program) {
  for (int n = 0; n < program->count; n++) {
    emit_node(&body, &program->nodes[n], n);
  }
}

// The target's axes are numbered as if it were one more node.
static void emit_head(FILE *out, const ga_program *program, const ga_reduction *reduction) {
  fprintf(out, "#include \"cuda/kernels/map.cu\"\n");
  for (int n = 0; n < program->count; n++) {
    const char *header = ga_distributions[program->nodes[n].primitive].header;
    if (header) {
      fprintf(out, "#include \"shared/distributions/%s.h\"\n", header);
    }
  }
  fprintf(out, "\n%s map(\n", reduction ? "GA_KERNEL_OF_REDUCTION" : "GA_KERNEL");
  for (int n = 0; n < program->count; n++) {
    emit_parameters(out, &program->nodes[n], n);
  }
  emit_axes(out, program->target, program->count);
  if (reduction) {
    fprintf(out, "    const ga_reducing_task task, uint32_t *flags) {\n");
  } else {
    fprintf(out, "    ga_%s *__restrict__ out, const int64_t length, uint32_t *flags) {\n",
            type_of(&program->nodes[program->count - 1]));
  }
  fprintf(out, "  uint32_t raised = 0;\n");
}

static void emit_reduction(FILE *out, const ga_program *program, const ga_reduction *reduction) {
  static const char *const accumulators[] = {"GA_ADDS", "GA_MULTIPLIES", "GA_COMPARES"};
  fprintf(out, "  const auto element_at = [&](int64_t first) {\n");
  fprintf(out, "    constexpr int k = 0, count = 1;\n");
  emit_nodes((writer){out, 4, false}, program);
  fprintf(out, "    return v%d;\n  };\n", program->count - 1);
  fprintf(out, "  ga_reduce_by_%s<%s>(task, ga_computed(element_at), flags);\n",
          ga_reduces_by_warps(reduction) ? "warps" : "threads",
          accumulators[ga_accumulator_of(reduction->reducer)]);
}

// Each element needs the state that the last one left, so one thread does them all.
static void emit_recurrence(FILE *out, const ga_program *program) {
  for (int n = 0; n < program->count; n++) {
    if (program->nodes[n].kind == GA_STATE) {
      fprintf(out, "  ga_%s v%d = {};\n", type_of(&program->nodes[n]), n);
    }
  }
  fprintf(out, "  for (int64_t first = 0; ga_thread() == 0 && first < length; first++) {\n");
  fprintf(out, "    constexpr int k = 0, count = 1;\n");
  emit_nodes((writer){out, 4, false}, program);
  fprintf(out, "    out[first] = v%d;\n  }\n", program->count - 1);
}

static void emit_elementwise(FILE *out, const ga_program *program) {
  const int last = program->count - 1;
  fprintf(out, "  constexpr int width = %d;\n", ga_program_pack_width(program));
  // Unrolling would divide to count the trips.
  fprintf(out, "#pragma unroll 1\n");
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
  const writer body = {out, 6, true};
  emit_nodes(body, program);
  if (program->target) {
    emit_cursor(&body, program->target, last + 1);
    fprintf(out, "      if (k < count) out[at%d.offset] = v%d;\n    }\n", last + 1, last);
  } else {
    fprintf(out, "      results.element[k] = v%d;\n    }\n", last);
    fprintf(out, "    ga_store_pack(out + first, results, count);\n");
  }
  fprintf(out, "  }\n");
}

static void emit_kernel(FILE *out, const ga_program *program, const ga_reduction *reduction) {
  emit_head(out, program, reduction);
  if (reduction) {
    emit_reduction(out, program, reduction);
  } else if (ga_program_has_state(program)) {
    emit_recurrence(out, program);
  } else {
    emit_elementwise(out, program);
  }
  fprintf(out, "  ga_raise(flags, raised);\n");
  fprintf(out, "}\n");
}

char *ga_program_source(const ga_program *program, const ga_reduction *reduction) {
  char *source = NULL;
  size_t length = 0;
  FILE *out = open_memstream(&source, &length);
  if (!out) {
    return NULL;
  }
  emit_kernel(out, program, reduction);
  if (fclose(out) != 0) {
    free(source);
    return NULL;
  }
  return source;
}
