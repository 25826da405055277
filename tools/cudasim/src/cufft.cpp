// Stand-in libcufft: validates a call, unlocks its operands and transforms them on the host. Only
// the basic layout is simulated, and only work areas that the caller provides.
#include <cufft.h>

#include <complex>
#include <cstring>
#include <numbers>
#include <optional>

#include "library.h"

using namespace cudasim;
using Complex = std::complex<double>;
using Values = std::vector<Complex>;

#define STATUS(name) CUFFT_##name

struct Plan {
  CUcontext context;
  CUstream stream = nullptr;
  bool allocates = true;
  std::optional<cufftType> type = {};
  std::vector<long long> extents = {}; // the contiguous axis last
  long long batch = 0;
  size_t points = 1;
  void *work = nullptr;

  size_t work_bytes() const {
    return points * batch * sizeof(float);
  }
};

static std::map<cufftHandle, Plan> plans;

#define FIND_PLAN(plan, handle)                                                                    \
  std::lock_guard guard(lock);                                                                     \
  DEMAND(plans.contains(handle), INVALID_PLAN);                                                    \
  Plan *plan = &plans.at(handle)

// ---- Plans ----

cufftResult cufftCreate(cufftHandle *handle) {
  static cufftHandle made;
  std::lock_guard guard(lock);
  DEMAND(context_state() == CUDA_SUCCESS, SETUP_FAILED);
  *handle = ++made;
  plans.emplace(*handle, Plan{.context = current});
  return CUFFT_SUCCESS;
}

cufftResult cufftDestroy(cufftHandle handle) {
  std::lock_guard guard(lock);
  DEMAND(plans.erase(handle) == 1, INVALID_PLAN);
  return CUFFT_SUCCESS;
}

cufftResult cufftSetAutoAllocation(cufftHandle handle, int allocates) {
  FIND_PLAN(plan, handle);
  DEMAND(!plan->type, INVALID_PLAN);
  plan->allocates = allocates;
  return CUFFT_SUCCESS;
}

cufftResult cufftMakePlanMany64(cufftHandle handle, int rank, long long *extents,
                                long long *in_layout, long long, long long, long long *out_layout,
                                long long, long long, cufftType type, long long batch,
                                size_t *work_bytes) {
  FIND_PLAN(plan, handle);
  DEMAND(!plan->type && plan->context == current, INVALID_PLAN);
  DEMAND(rank >= 1 && rank <= 3 && batch >= 1, INVALID_SIZE);
  DEMAND(!in_layout && !out_layout && !plan->allocates, NOT_IMPLEMENTED);
  DEMAND(rank == 1 || type == CUFFT_C2C || type == CUFFT_Z2Z, NOT_IMPLEMENTED);
  plan->extents.assign(extents, extents + rank);
  for (long long extent : plan->extents) {
    DEMAND(extent >= 1, INVALID_SIZE);
    plan->points *= extent;
  }
  plan->type = type;
  plan->batch = batch;
  *work_bytes = plan->work_bytes();
  return CUFFT_SUCCESS;
}

cufftResult cufftSetStream(cufftHandle handle, cudaStream_t stream) {
  FIND_PLAN(plan, handle);
  plan->stream = stream;
  return CUFFT_SUCCESS;
}

cufftResult cufftSetWorkArea(cufftHandle handle, void *work) {
  FIND_PLAN(plan, handle);
  plan->work = work;
  return CUFFT_SUCCESS;
}

// ---- Arithmetic ----

// Splits off the least prime factor, so a large prime length takes quadratic time.
static Values transform(const Values &x, const Values &roots) {
  const size_t n = x.size();
  if (n == 1) {
    return x;
  }
  size_t factor = 2;
  while (n % factor != 0) {
    factor++;
  }
  Values result(n);
  Values part(n / factor);
  for (size_t r = 0; r < factor; r++) {
    for (size_t j = 0; j < part.size(); j++) {
      part[j] = x[j * factor + r];
    }
    const Values spectrum = transform(part, roots);
    for (size_t k = 0; k < n; k++) {
      result[k] += spectrum[k % part.size()] * roots[r * k % n * (roots.size() / n)];
    }
  }
  return result;
}

static void transform_axes(const Plan &plan, int sign, Values &x) {
  size_t stride = plan.points;
  for (size_t extent : plan.extents) {
    stride /= extent;
    Values roots(extent);
    for (size_t k = 0; k < extent; k++) {
      roots[k] = std::polar(1.0, sign * 2 * std::numbers::pi * double(k) / double(extent));
    }
    Values line(extent);
    for (size_t i = 0; i < x.size() / extent; i++) {
      const size_t start = i / stride * stride * extent + i % stride;
      for (size_t k = 0; k < extent; k++) {
        line[k] = x[start + k * stride];
      }
      line = transform(line, roots);
      for (size_t k = 0; k < extent; k++) {
        x[start + k * stride] = line[k];
      }
    }
  }
}

// ---- Execution ----

// `In` and `Out` are each a float type, or the std::complex of one.
template <class In, class Out>
static cufftResult execute(cufftHandle handle, cufftType type, void *from, void *to, int sign) {
  constexpr bool from_real = std::is_floating_point_v<In>;
  constexpr bool to_real = std::is_floating_point_v<Out>;
  constexpr size_t alignment = std::max(sizeof(In), sizeof(Out));
  FIND_PLAN(plan, handle);
  RelockOnExit relock;
  DEMAND(plan->type == type, INVALID_PLAN);
  DEMAND(plan->context == current && usable(plan->stream), EXEC_FAILED);
  DEMAND(context_state() == CUDA_SUCCESS, EXEC_FAILED);
  DEMAND(sign == CUFFT_FORWARD || sign == CUFFT_INVERSE, INVALID_VALUE);
  DEMAND(size_t(from) % alignment == 0 && size_t(to) % alignment == 0, INVALID_VALUE);
  DEMAND(from != to || !(from_real || to_real), NOT_IMPLEMENTED);
  const size_t n = plan->points;
  const size_t in_count = to_real ? n / 2 + 1 : n;
  const size_t out_count = from_real ? n / 2 + 1 : n;
  DEMAND(unlock(from, in_count * plan->batch * sizeof(In), current).start, EXEC_FAILED);
  DEMAND(unlock(to, out_count * plan->batch * sizeof(Out), current).start, EXEC_FAILED);
  DEMAND(unlock(plan->work, plan->work_bytes(), current).start, NO_WORKSPACE);
  std::memset(plan->work, 0xff, plan->work_bytes());
  if (library_call_fails(plan->stream)) {
    std::memset(to, 0xff, out_count * plan->batch * sizeof(Out));
    return CUFFT_EXEC_FAILED;
  }
  Values x(n * plan->batch);
  for (size_t i = 0; i < x.size(); i++) {
    const In *row = static_cast<In *>(from) + i / n * in_count;
    x[i] = i % n < in_count ? Complex(row[i % n]) : std::conj(Complex(row[n - i % n]));
  }
  transform_axes(*plan, sign, x);
  for (size_t i = 0; i < out_count * plan->batch; i++) {
    const Complex value = x[i / out_count * n + i % out_count];
    if constexpr (to_real) {
      static_cast<Out *>(to)[i] = Out(value.real());
    } else {
      static_cast<Out *>(to)[i] = Out(value);
    }
  }
  if (to_real) {
    // The real library may overwrite this input.
    std::memset(from, 0xff, in_count * plan->batch * sizeof(In));
  }
  return CUFFT_SUCCESS;
}

cufftResult cufftExecC2C(cufftHandle handle, cufftComplex *in, cufftComplex *out, int sign) {
  return execute<std::complex<float>, std::complex<float>>(handle, CUFFT_C2C, in, out, sign);
}

cufftResult cufftExecZ2Z(cufftHandle handle, cufftDoubleComplex *in, cufftDoubleComplex *out,
                         int sign) {
  return execute<Complex, Complex>(handle, CUFFT_Z2Z, in, out, sign);
}

cufftResult cufftExecR2C(cufftHandle handle, cufftReal *in, cufftComplex *out) {
  return execute<float, std::complex<float>>(handle, CUFFT_R2C, in, out, CUFFT_FORWARD);
}

cufftResult cufftExecD2Z(cufftHandle handle, cufftDoubleReal *in, cufftDoubleComplex *out) {
  return execute<double, Complex>(handle, CUFFT_D2Z, in, out, CUFFT_FORWARD);
}

cufftResult cufftExecC2R(cufftHandle handle, cufftComplex *in, cufftReal *out) {
  return execute<std::complex<float>, float>(handle, CUFFT_C2R, in, out, CUFFT_INVERSE);
}

cufftResult cufftExecZ2D(cufftHandle handle, cufftDoubleComplex *in, cufftDoubleReal *out) {
  return execute<Complex, double>(handle, CUFFT_Z2D, in, out, CUFFT_INVERSE);
}
