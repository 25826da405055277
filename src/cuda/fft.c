// Fourier transforms by cuFFT.
#include "cuda/gpu.h"

#if GA_HAVE_CUFFT

static ga_status check(ga_device *device, cufftResult result) {
  if (result == CUFFT_SUCCESS) {
    return GA_OK;
  }
  return ga_cuda_library_failure(device, "cuFFT", (int)result, result == CUFFT_ALLOC_FAILED);
}

static cufftType type_of(const ga_plan *plan) {
  switch (plan->transform.direction) {
  case GA_FROM_REAL:
    return plan->single ? CUFFT_R2C : CUFFT_D2Z;
  case GA_TO_REAL:
    return plan->single ? CUFFT_C2R : CUFFT_Z2D;
  default:
    return plan->single ? CUFFT_C2C : CUFFT_Z2Z;
  }
}

// The work area comes from our pool at each use, so cached plans hold little memory.
static ga_status configure_plan(ga_device *device, cufftHandle handle, ga_plan *plan) {
  const ga_transform *transform = &plan->transform;
  // cuFFT lists the contiguous axis last.
  long long extents[GA_TRANSFORM_AXES];
  for (int a = 0; a < transform->rank; a++) {
    extents[transform->rank - 1 - a] = transform->extents[a];
  }
  GA_TRY(check(device, ga_cuda.cufftSetAutoAllocation(handle, 0)));
  GA_TRY(check(device,
               ga_cuda.cufftMakePlanMany64(handle, transform->rank, extents, NULL, 1, 0, NULL, 1, 0,
                                           type_of(plan), transform->batch, &plan->work_bytes)));
  return check(device, ga_cuda.cufftSetStream(handle, ga_state_of(device)->stream));
}

static ga_status find_plan(ga_device *device, ga_plan *plan) {
  ga_gpu_state *state = ga_state_of(device);
  GA_TRY(ga_cuda_enter(device));
  ga_plan *entry = NULL;
  if (ga_plan_find(&state->fft_plans, plan, &entry)) {
    *plan = *entry;
    return GA_OK;
  }
  if (entry->used) {
    // Queued transforms may still use its tables.
    GA_CUDA_TRY(device, cuStreamSynchronize, state->stream);
    ga_cuda.cufftDestroy((cufftHandle)entry->handle);
    entry->used = 0;
  }
  cufftHandle handle = 0;
  GA_TRY(check(device, ga_cuda.cufftCreate(&handle)));
  const ga_status status = configure_plan(device, handle, plan);
  if (status != GA_OK) {
    ga_cuda.cufftDestroy(handle);
    return status;
  }
  plan->handle = handle;
  ga_plan_keep(&state->fft_plans, entry, *plan);
  return GA_OK;
}

static cufftResult execute(const ga_plan *plan, ga_direction direction, void *in, void *out) {
  const cufftHandle handle = (cufftHandle)plan->handle;
  const int sign = direction == GA_INVERSE ? CUFFT_INVERSE : CUFFT_FORWARD;
  switch (type_of(plan)) {
  case CUFFT_R2C:
    return ga_cuda.cufftExecR2C(handle, in, out);
  case CUFFT_D2Z:
    return ga_cuda.cufftExecD2Z(handle, in, out);
  case CUFFT_C2R:
    return ga_cuda.cufftExecC2R(handle, in, out);
  case CUFFT_Z2D:
    return ga_cuda.cufftExecZ2D(handle, in, out);
  case CUFFT_C2C:
    return ga_cuda.cufftExecC2C(handle, in, out, sign);
  default:
    return ga_cuda.cufftExecZ2Z(handle, in, out, sign);
  }
}

ga_status ga_cuda_fft(ga_job *job, const ga_transform *transform, ga_view x, ga_view result) {
  ga_device *device = job->device;
  GA_TRY(ga_cuda_open_cufft());
  ga_plan plan = {.transform = *transform, .single = ga_is_single(x.dtype)};
  // One plan serves both directions.
  plan.transform.direction = transform->direction == GA_INVERSE ? GA_FORWARD : transform->direction;
  GA_TRY(find_plan(device, &plan));
  void *work = NULL;
  GA_TRY(ga_job_scratch(job, plan.work_bytes, &work));
  // Allocating can run R code, which may have used other plans, or another device.
  GA_TRY(find_plan(device, &plan));
  GA_TRY(check(device, ga_cuda.cufftSetWorkArea((cufftHandle)plan.handle, work)));
  return check(device, execute(&plan, transform->direction, x.data, result.data));
}

#else

ga_status ga_cuda_fft(ga_job *job, const ga_transform *transform, ga_view x, ga_view result) {
  (void)job;
  (void)transform;
  (void)x;
  (void)result;
  return ga_cuda_built_without("cuFFT", "cufft.h");
}

#endif
