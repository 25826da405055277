// Fourier transforms. With FFTW they are split into lines that fit the cache, which our own threads
// share; its estimated plans for a whole large array are several times slower. Without it R's own
// transform does the work.
#include "core/host.h"
#include "cpu/cpu.h"
#include "cpu/fftw.h"

#if GA_HAVE_FFTW

// Strided lines are copied this many at a time, so that whole cache lines are read.
#define BAND 16
#define PREFETCH_ROWS 8

// From this length a line is transformed as a matrix, if it has a factor of at least LEAST_FACTOR.
#define LONG_LINE (1 << 16)
#define LEAST_FACTOR 32

// A twiddle factor is a product from two tables, by the low bits of its exponent and by the rest.
#define LOW_BITS 10
#define LOW_COUNT (1 << LOW_BITS)

#define POINT_COST 12

static bool is_aligned(ga_view view, int64_t line_length) {
  return ((uintptr_t)view.data | ga_bytes(view.dtype, line_length)) % 16 == 0;
}

// ---- Contiguous lines ----

typedef struct {
  ga_line_plan line;
  ga_view x; // these two have the length of one line
  ga_view result;
} contiguous;

static uint32_t transform_lines(const void *argument, int64_t begin, int64_t end) {
  const contiguous *work = argument;
  const ga_view x = work->x;
  const ga_view result = work->result;
  for (int64_t i = begin; i < end; i++) {
    ga_transform_line(work->line, ga_element(x.data, x.dtype, i * x.length),
                      ga_element(result.data, result.dtype, i * result.length));
  }
  return 0;
}

static ga_status along_first_axis(ga_job *job, ga_direction direction, int64_t extent,
                                  int64_t lines, ga_view x, ga_view result) {
  contiguous work = {.x = x, .result = result};
  work.x.length /= lines;
  work.result.length /= lines;
  const bool aligned = is_aligned(x, work.x.length) && is_aligned(result, work.result.length);
  const ga_lines wanted = {direction, extent, lines, ga_is_single(x.dtype), aligned};
  GA_TRY(ga_plan_line(job, wanted, &work.line));
  ga_cpu_parallel_to_end(lines, POINT_COST * extent, transform_lines, &work);
  return GA_OK;
}

// ---- Strided lines ----

// `x` is stride x extent x any number. Its lines go back to their places in `result`, which may be
// `x`. With `twiddles` they are instead multiplied by those, and stored one after another.
typedef struct {
  ga_view x;
  ga_view result;
  int64_t stride;
  int64_t extent;
  const ga_c128 *twiddles;

  ga_line_plan line;
  int64_t bands;
  int64_t tasks;
  int64_t pitch; // between lines in a task's room, which keeps them out of each other's cache sets
  int64_t room_lines; // a band's, and one spare
  void *rooms;
} strided;

GA_SPECIALISED void twiddle(const strided *work, ga_dtype dtype, int64_t line, const void *from,
                            void *to) {
  for (int64_t k = 0; k < work->extent; k++) {
    const int64_t power = line * k;
    const ga_c128 factor = ga_plain_product(work->twiddles[power & (LOW_COUNT - 1)],
                                            work->twiddles[LOW_COUNT + (power >> LOW_BITS)]);
    const ga_c128 value = ga_load_any(ga_element(from, dtype, k), dtype);
    ga_store_any(ga_element(to, dtype, k), dtype, ga_plain_product(value, factor));
  }
}

// Each line of the room is transformed into the one before it.
GA_SPECIALISED void transform_band(const strided *work, ga_dtype dtype, int64_t band, void *room) {
  const size_t size = ga_dtype_size(dtype);
  const int64_t stride = work->stride;
  const int64_t pitch = work->pitch;
  const int64_t across = ga_divide_up(stride, BAND);
  const int64_t first = band % across * BAND;
  const int64_t width = ga_smaller(BAND, stride - first);
  const int64_t start = first + band / across * stride * work->extent;
  for (int64_t j = 0; j < work->extent; j++) {
    const void *row = ga_element(work->x.data, dtype, start + j * stride);
    for (int64_t b = 0; j + PREFETCH_ROWS < work->extent && b < width; b += 4) {
      __builtin_prefetch(ga_element(row, dtype, PREFETCH_ROWS * stride + b));
    }
    for (int64_t b = 0; b < width; b++) {
      ga_move(room, (b + 1) * pitch + j, row, b, size);
    }
  }
  for (int64_t b = 0; b < width; b++) {
    void *line = ga_element(room, dtype, b * pitch);
    ga_transform_line(work->line, ga_element(line, dtype, pitch), line);
    if (work->twiddles) {
      twiddle(work, dtype, first + b, line,
              ga_element(work->result.data, dtype, (first + b) * work->extent));
    }
  }
  for (int64_t j = 0; !work->twiddles && j < work->extent; j++) {
    void *row = ga_element(work->result.data, dtype, start + j * stride);
    for (int64_t b = 0; j + PREFETCH_ROWS < work->extent && b < width; b += 4) {
      __builtin_prefetch(ga_element(row, dtype, PREFETCH_ROWS * stride + b), 1);
    }
    for (int64_t b = 0; b < width; b++) {
      ga_move(row, b, room, b * pitch + j, size);
    }
  }
}

GA_SIMD static uint32_t transform_bands(const void *argument, int64_t begin, int64_t end) {
  const strided work = *(const strided *)argument;
  for (int64_t task = begin; task < end; task++) {
    void *room = ga_element(work.rooms, work.x.dtype, task * work.room_lines * work.pitch);
    const int64_t stop = (task + 1) * work.bands / work.tasks;
    for (int64_t band = task * work.bands / work.tasks; band < stop; band++) {
      if (work.x.dtype == GA_C128) {
        transform_band(&work, GA_C128, band, room);
      } else {
        transform_band(&work, GA_C64, band, room);
      }
    }
  }
  return 0;
}

static ga_status along_strided_axis(ga_job *job, ga_direction direction, strided work) {
  const ga_dtype dtype = work.x.dtype;
  work.bands = ga_divide_up(work.stride, BAND) * (work.x.length / work.stride / work.extent);
  work.tasks = ga_smaller(work.bands, 2 * ga_cpu_threads());
  work.pitch = (ga_divide_up(work.extent, 8) | 1) * 8;
  work.room_lines = ga_smaller(BAND, work.stride) + 1;
  GA_TRY(
      ga_job_scratch(job, ga_bytes(dtype, work.tasks * work.room_lines * work.pitch), &work.rooms));
  const ga_lines wanted = {direction, work.extent, work.tasks, ga_is_single(dtype), true};
  GA_TRY(ga_plan_line(job, wanted, &work.line));
  ga_cpu_parallel_to_end(work.tasks, POINT_COST * work.x.length / work.tasks, transform_bands,
                         &work);
  return GA_OK;
}

// ---- Long lines ----

// The largest factor up to the square root.
static int64_t middle_factor(int64_t length) {
  int64_t factor = (int64_t)sqrt((double)length);
  while (length % factor != 0) {
    factor--;
  }
  return factor;
}

static ga_status make_twiddles(ga_job *job, ga_direction direction, int64_t length,
                               const ga_c128 **twiddles) {
  const int64_t count = LOW_COUNT + ga_divide_up(length, LOW_COUNT);
  ga_c128 *table = NULL;
  GA_TRY(ga_job_scratch(job, ga_bytes(GA_C128, count), (void **)&table));
  for (int64_t i = 0; i < count; i++) {
    const int64_t power = i < LOW_COUNT ? i : (i - LOW_COUNT) * LOW_COUNT;
    const double turns = (double)(2 * power > length ? power - length : power) / (double)length;
    const double angle = (direction == GA_FORWARD ? -2 : 2) * GA_PI * turns;
    table[i] = ga_complex(cos(angle), sin(angle));
  }
  *twiddles = table;
  return GA_OK;
}

// One step of Cooley and Tukey's method, on each line as a matrix of `rows` rows.
static ga_status along_long_axis(ga_job *job, ga_direction direction, int64_t extent, int64_t rows,
                                 ga_view x, ga_view result) {
  const ga_c128 *twiddles = NULL;
  GA_TRY(make_twiddles(job, direction, extent, &twiddles));
  const int64_t columns = extent / rows;
  for (int64_t start = 0; start < x.length; start += extent) {
    const ga_view from = {ga_element(x.data, x.dtype, start), x.dtype, extent};
    const ga_view to = {ga_element(result.data, x.dtype, start), x.dtype, extent};
    const strided first = {
        .x = from, .result = to, .stride = rows, .extent = columns, .twiddles = twiddles};
    ga_job part = ga_job_part(job);
    part.reserve = job->reserve;
    GA_TRY(ga_job_end_part(job, &part, along_strided_axis(&part, direction, first)));
    GA_TRY(ga_host_check_interrupt());
  }
  const strided second = {.x = result, .result = result, .stride = columns, .extent = rows};
  return along_strided_axis(job, direction, second);
}

ga_status ga_cpu_fft(ga_job *job, const ga_transform *transform, ga_view x, ga_view result) {
  const ga_direction direction = transform->direction;
  int64_t stride = transform->extents[0];
  if (direction == GA_FROM_REAL || direction == GA_TO_REAL) {
    return along_first_axis(job, direction, stride, transform->batch, x, result);
  }
  const int64_t rows = stride >= LONG_LINE ? middle_factor(stride) : 1;
  GA_TRY(rows >= LEAST_FACTOR
             ? along_long_axis(job, direction, stride, rows, x, result)
             : along_first_axis(job, direction, stride, x.length / stride, x, result));
  for (int a = 1; a < transform->rank; a++) {
    const strided work = {
        .x = result, .result = result, .stride = stride, .extent = transform->extents[a]};
    GA_TRY(ga_host_check_interrupt());
    GA_TRY(along_strided_axis(job, direction, work));
    stride *= work.extent;
  }
  return GA_OK;
}

#else

// R works in double precision.
ga_status ga_cpu_fft(ga_job *job, const ga_transform *transform, ga_view x, ga_view result) {
  if (!ga_is_single(x.dtype)) {
    return ga_host_fft(transform, x, result);
  }
  ga_view wide_x;
  ga_view wide_result;
  GA_TRY(ga_job_temporary(job, ga_host_dtype(x.dtype), x.length, &wide_x));
  GA_TRY(ga_job_temporary(job, ga_host_dtype(result.dtype), result.length, &wide_result));
  GA_TRY(ga_job_cast(job, x, wide_x));
  GA_TRY(ga_host_fft(transform, wide_x, wide_result));
  return ga_job_cast(job, wide_result, result);
}

#endif
