// One attempt at an operation on one device. The job owns every buffer that it allocates, so a
// task can fail at any point, and be run again elsewhere.
#ifndef GA_CORE_JOB_H
#define GA_CORE_JOB_H

#include "core/array.h"
#include "core/device.h"

// An input: an array, a bare buffer, or host memory that stays valid during the operation.
typedef struct {
  ga_dtype dtype;
  int64_t length;
  ga_array *array;
  ga_buffer *buffer; // for an array, set while its operation runs
  const void *host;
  bool from_scalars; // as a host scalar is: it does not widen f32
} ga_operand;

// Working buffers that a caller keeps from job to job, so that repeated work allocates nothing.
#define GA_RESERVE_SIZE 24

typedef struct {
  ga_buffer *buffers[GA_RESERVE_SIZE];
} ga_reserve;

void ga_reserve_clear(ga_reserve *reserve);

#define GA_FIRST_HELD 2

struct ga_job {
  ga_device *device;
  ga_device *limited_device; // the one that `memory_limit` applies to, or null
  ga_reserve *reserve;       // or null
  ga_route route;            // a task may refine the family
  uint32_t flags;            // GA_FLAG_* bits
  int64_t elements;          // for the trace: the longest operand's, unless a task touches fewer
  double bytes_to_device;
  double bytes_to_host;
  ga_array result;

  // The first few buffers are held in the job itself, which spares a small operation a malloc().
  ga_buffer *first_held[GA_FIRST_HELD];
  ga_buffer **later_held;
  size_t held_count;
  size_t later_capacity;
};

ga_operand ga_array_operand(ga_array *array);
ga_operand ga_buffer_operand(ga_buffer *buffer);
ga_operand ga_host_operand(const void *host, ga_dtype dtype, int64_t length);
bool ga_operand_on_cpu(const ga_operand *operand);

static inline bool ga_is_host_scalar(const ga_operand *operand) {
  return !operand->array && operand->length == 1;
}

void ga_job_finish(ga_job *job);

// A job for one part of the work, whose memory goes back to the pool when that part ends.
ga_job ga_job_part(const ga_job *job);

// The same, for a part that the CPU does.
ga_job ga_job_host_part(const ga_job *job);

// Ends the part, adds its flags and transfers to the job's, and gives `status`.
ga_status ga_job_end_part(ga_job *job, ga_job *part, ga_status status);

// ---- Memory on the job's device, held until the job finishes ----

ga_status ga_job_allocate(ga_job *job, ga_dtype dtype, int64_t length, ga_buffer **buffer);
ga_status ga_job_temporary(ga_job *job, ga_dtype dtype, int64_t length, ga_view *view);
ga_status ga_job_scratch(ga_job *job, size_t bytes, void **data);

// The same, in host memory.
ga_status ga_job_host_scratch(ga_job *job, size_t bytes, void **data);

// Allocates the operation's result.
ga_status ga_job_result(ga_job *job, ga_dtype dtype, int64_t length, ga_view *view);

// The same, filled with the operand's elements.
ga_status ga_job_copy_result(ga_job *job, const ga_operand *operand, ga_dtype dtype, ga_view *view);

// ---- Moving and converting elements ----

// Copies bytes from the host to the job's GPU.
ga_status ga_job_upload(ga_job *job, void *to, const void *host, size_t bytes);

// Copies bytes from the job's device, of either kind, to the host.
ga_status ga_job_fetch(ga_job *job, void *host, const void *from, size_t bytes);

// The operand on the job's device, copied only if need be. Do not write to it.
ga_status ga_job_stage(ga_job *job, const ga_operand *operand, ga_view *view);
ga_status ga_job_stage_as(ga_job *job, const ga_operand *operand, ga_dtype dtype, ga_view *view);
ga_status ga_job_stage_buffer(ga_job *job, ga_buffer *buffer, ga_view *view);

// The operand in host memory, copied only if need be.
ga_status ga_job_stage_on_host(ga_job *job, const ga_operand *operand, ga_view *view);

// Whether the operand is one number in host memory, and the job is on a GPU. Such a number gets
// there sooner as a kernel's argument than by a copy.
bool ga_job_passes_number(const ga_job *job, const ga_operand *operand, ga_c128 *number);

// As ga_job_stage_as(), for values to scatter, which may be such a number.
ga_status ga_job_stage_values(ga_job *job, const ga_operand *values, ga_dtype dtype, ga_view *view);

// Converts the operand's elements into `to`, which is on the job's device.
ga_status ga_job_transfer(ga_job *job, const ga_operand *operand, ga_view to);

// Converts the operand's elements into `host`.
ga_status ga_job_download(ga_job *job, const ga_operand *operand, ga_view host);

// Both views are on the job's device. A shorter `from` is recycled.
ga_status ga_job_cast(ga_job *job, ga_view from, ga_view to);
ga_status ga_job_fill(ga_job *job, double value, ga_view to);
ga_status ga_job_fill_complex(ga_job *job, ga_c128 value, ga_view to);

#endif
