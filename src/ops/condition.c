// The 1-norm of an inverse by Hager's method with Higham's refinements (1988), which is what
// LAPACK's gecon uses. cuSOLVER has no such routine.
//
// Each step solves for a vector that is made from the last step's. The host decides when to stop,
// but a GPU takes several steps before it is waited for, and any that were not needed are ignored.
#include "ops/condition.h"

#include "core/backend.h"

#define MOST_ROUNDS 5
#define MOST_STEPS (2 * MOST_ROUNDS)

// Two rounds are enough for most matrices.
#define USUAL_STEPS 4

// Up to this order, the host takes the factors and estimates sooner than a GPU can be told to.
#define MOST_ON_HOST 128

// The columns of the record. The first has U's diagonal, and then the norm.
enum { DIAGONAL, ALTERNATING, FIRST_STEP };

typedef struct {
  ga_job *job;
  int order;
  ga_view factors;
  int64_t pitch;  // elements between columns, which keeps them aligned
  ga_view record; // on the job's device
  ga_view place;  // there too, for the place of a step's largest element
  double *known;  // the record's first `known_columns`, on the host
  int known_columns;
} estimating;

static ga_view part_of(ga_view whole, int64_t first, int64_t length) {
  return (ga_view){(char *)whole.data + ga_bytes(whole.dtype, first), whole.dtype, length};
}

static void start_with_sizes(ga_program *program, ga_view x, ga_dtype dtype) {
  ga_program_start(program);
  const int input = ga_program_cast(program, ga_program_input(program, x, NULL), dtype);
  ga_program_apply(program, GA_OP_abs, &input, GA_NO_NODE);
}

ga_status ga_copy_with_norm(ga_job *job, int order, const ga_operand *a, ga_dtype dtype,
                            ga_buffer **copy) {
  const ga_backend *backend = job->device->backend;
  ga_view elements;
  ga_view sums;
  GA_TRY(ga_job_stage(job, a, &elements));
  GA_TRY(ga_job_temporary(job, dtype, order, &sums));
  GA_TRY(ga_job_allocate(job, dtype, a->length + 1, copy));
  const ga_view matrix = part_of((*copy)->view, 0, a->length);
  ga_program sizes;
  start_with_sizes(&sizes, elements, dtype);
  GA_TRY(backend->map(job, &sizes, matrix));
  const ga_reduction down_columns = {1, order, order, GA_SUM, dtype, false};
  const ga_reduction largest = {1, order, 1, GA_MAX, dtype, false};
  GA_TRY(backend->reduce(job, &down_columns, matrix, sums));
  GA_TRY(backend->reduce(job, &largest, sums, part_of((*copy)->view, a->length, 1)));
  return ga_job_cast(job, elements, matrix);
}

// ---- The steps, on the device ----

static ga_view column_of(const estimating *work, int column) {
  return part_of(work->record, column * work->pitch, work->order);
}

// Replaces `x` by the inverse, or its transpose, times `x`. Row exchanges do not change the norm.
static ga_status apply_inverse(const estimating *work, ga_view x, bool transpose) {
  for (int half = 0; half < 2; half++) {
    const bool upper = (half == 1) != transpose;
    ga_lapack_call call = {.routine = GA_TRSM,
                           .rows = work->order,
                           .columns = work->order,
                           .a = work->factors,
                           .b = x,
                           .upper = upper,
                           .transpose = transpose,
                           .unit_diagonal = !upper};
    GA_TRY(work->job->device->backend->lapack(work->job, &call));
  }
  return GA_OK;
}

static ga_status take_signs(ga_job *job, ga_view from, ga_view to) {
  ga_program program;
  ga_program_start(&program);
  const int compared[] = {ga_program_input(&program, from, NULL),
                          ga_program_constant(&program, 0, to.dtype)};
  const int test = ga_program_apply(&program, GA_OP_less, compared, GA_NO_NODE);
  const int plus = ga_program_constant(&program, 1, to.dtype);
  const int choices[] = {test, ga_program_constant(&program, -1, to.dtype), plus};
  ga_program_cast(&program, ga_program_apply(&program, GA_OP_select, choices, GA_NO_NODE),
                  to.dtype);
  return job->device->backend->map(job, &program, to);
}

// Makes `to` 1 where `from` is first largest in size, and 0 elsewhere.
static ga_status mark_largest(const estimating *work, ga_view from, ga_view to) {
  const ga_backend *backend = work->job->device->backend;
  const ga_reduction where_largest = {1, work->order, 1, GA_ARGMAX, GA_I32, false};
  const ga_selection everywhere = {.rank = 0};
  ga_program program;
  start_with_sizes(&program, from, from.dtype);
  GA_TRY(backend->map_reduce(work->job, &program, &where_largest, work->place));
  ga_program_start(&program);
  const int place = ga_program_input(&program, work->place, &everywhere);
  const int compared[] = {place, ga_program_add(&program, ga_bare_node(GA_POSITION, GA_I32))};
  ga_program_cast(&program, ga_program_apply(&program, GA_OP_equal, compared, GA_NO_NODE),
                  to.dtype);
  return backend->map(work->job, &program, to);
}

// The climb starts from the mean of the inverse's columns. A vector of alternating signs catches
// the matrices on which it stops too soon.
static ga_status send_first_vectors(const estimating *work) {
  double *alternating = work->known + ALTERNATING * work->pitch;
  double *even = work->known + FIRST_STEP * work->pitch;
  for (int64_t i = 0; i < work->pitch; i++) {
    alternating[i] = (i % 2 == 0 ? 1 : -1) * (1 + (double)i / fmax(work->order - 1, 1));
    even[i] = 1.0 / work->order;
  }
  const ga_operand both = ga_host_operand(alternating, GA_F64, 2 * work->pitch);
  return ga_job_transfer(work->job, &both,
                         part_of(work->record, ALTERNATING * work->pitch, both.length));
}

static ga_status fill_column(const estimating *work, int column) {
  const ga_view x = column_of(work, column);
  if (column == DIAGONAL) {
    const ga_selection along = {.rank = 1, .axes = {{.count = x.length, .stride = x.length + 1}}};
    const ga_selection norm = {.start = work->factors.length};
    const ga_backend *backend = work->job->device->backend;
    GA_TRY(backend->gather(work->job, &along, work->factors, x));
    return backend->gather(work->job, &norm, work->factors, part_of(x, x.length, 1));
  }
  const bool transpose = column > FIRST_STEP && (column - FIRST_STEP) % 2 == 1;
  if (column == ALTERNATING) {
    GA_TRY(send_first_vectors(work));
  } else if (transpose) {
    GA_TRY(take_signs(work->job, column_of(work, column - 1), x));
  } else if (column > FIRST_STEP) {
    GA_TRY(mark_largest(work, column_of(work, column - 1), x));
  }
  return apply_inverse(work, x, transpose);
}

// Brings the record's columns before `end` to the host.
static ga_status learn(estimating *work, int end) {
  for (int column = work->known_columns; column < end; column++) {
    GA_TRY(fill_column(work, column));
  }
  const int64_t first = work->known_columns * work->pitch;
  ga_buffer fresh = {.view = part_of(work->record, first, end * work->pitch - first),
                     .device = work->job->device};
  const ga_operand operand = ga_buffer_operand(&fresh);
  work->known_columns = end;
  return ga_job_download(work->job, &operand,
                         (ga_view){work->known + first, GA_F64, operand.length});
}

// ---- The decisions, on the host ----

static ga_status read_column(estimating *work, int column, const double **x) {
  *x = work->known + column * work->pitch;
  if (column < work->known_columns) {
    return GA_OK;
  }
  return learn(work, ga_is_cpu(work->job->device) ? (int)ga_larger(column, FIRST_STEP) + 1
                                                  : FIRST_STEP + MOST_STEPS);
}

static double total_size(const double *x, int length) {
  double total = 0;
  for (int i = 0; i < length; i++) {
    total += fabs(x[i]);
  }
  return total;
}

static int largest_element(const double *x, int length) {
  int largest = 0;
  for (int i = 1; i < length; i++) {
    largest = fabs(x[i]) > fabs(x[largest]) ? i : largest;
  }
  return largest;
}

static bool have_same_signs(const double *x, const double *y, int length) {
  bool same = true;
  for (int i = 0; i < length; i++) {
    same = same && (x[i] < 0) == (y[i] < 0);
  }
  return same;
}

// Climbs towards the largest of the inverse's columns.
static ga_status climb(estimating *work, double *norm) {
  const double *last = NULL;
  int column = -1;
  for (int round = 0; round < MOST_ROUNDS; round++) {
    const double *x = NULL;
    GA_TRY(read_column(work, FIRST_STEP + 2 * round, &x));
    const double size = total_size(x, work->order);
    const bool stalled = size <= *norm;
    *norm = stalled ? *norm : size;
    if (stalled || !ga_is_finite(size) || (last && have_same_signs(x, last, work->order))) {
      break;
    }
    const double *slopes = NULL;
    GA_TRY(read_column(work, FIRST_STEP + 2 * round + 1, &slopes));
    const int next = largest_element(slopes, work->order);
    if (last && slopes[column] == fabs(slopes[next])) {
      break;
    }
    column = next;
    last = x;
  }
  return GA_OK;
}

static ga_status judge(ga_job *job, int order, ga_view factors, bool estimates,
                       ga_condition *found) {
  estimating work = {.job = job,
                     .order = order,
                     .factors = part_of(factors, 0, factors.length - 1),
                     .pitch = (int64_t)order / 4 * 4 + 4};
  const int64_t length = (FIRST_STEP + MOST_STEPS) * work.pitch;
  GA_TRY(ga_job_temporary(job, factors.dtype, length, &work.record));
  GA_TRY(ga_job_temporary(job, GA_I32, 1, &work.place));
  GA_TRY(ga_job_host_scratch(job, ga_bytes(GA_F64, length), (void **)&work.known));
  const bool looks_ahead = estimates && !ga_is_cpu(job->device);
  GA_TRY(learn(&work, looks_ahead ? FIRST_STEP + USUAL_STEPS : DIAGONAL + 1));
  *found = (ga_condition){.norm = work.known[order]};
  for (int i = order; i > 0; i--) {
    found->zero_pivot = work.known[i - 1] == 0 ? i : found->zero_pivot;
  }
  if (!estimates || found->zero_pivot > 0 || !ga_is_finite(found->norm)) {
    return GA_OK;
  }
  GA_TRY(climb(&work, &found->inverse_norm));
  const double alternative =
      2 * total_size(work.known + ALTERNATING * work.pitch, order) / (3.0 * order);
  if (order > 1 && ga_is_finite(found->inverse_norm) && !(alternative <= found->inverse_norm)) {
    found->inverse_norm = alternative;
  }
  return GA_OK;
}

static ga_status judge_on_host(ga_job *on_host, int order, ga_buffer *factors, bool estimates,
                               ga_condition *found) {
  const ga_operand operand = ga_buffer_operand(factors);
  ga_view copy;
  GA_TRY(ga_job_stage_as(on_host, &operand, GA_F64, &copy));
  return judge(on_host, order, copy, estimates, found);
}

ga_status ga_find_condition(ga_job *job, int order, ga_buffer *factors, bool estimates,
                            ga_condition *found) {
  if (ga_is_cpu(job->device) || order > MOST_ON_HOST) {
    return judge(job, order, factors->view, estimates, found);
  }
  ga_job on_host = ga_job_host_part(job);
  return ga_job_end_part(job, &on_host, judge_on_host(&on_host, order, factors, estimates, found));
}
