#include "core/host.h"
#include "efe/efe.h"

// On the CPU a chunk's products are read again while they are still in the last-level cache.
#define CPU_BYTES 16e6
#define GPU_BYTES 512e6

// With fewer policies than this, reading the model takes longer than multiplying by it.
#define ENOUGH_POLICIES 256

// Chunks start at multiples of this, which keeps their elements aligned for a GPU's wide loads.
#define ALIGNMENT 4

int64_t ga_efe_chunk(const ga_job *job, int64_t policies, double bytes) {
  const ga_device *device = job->device;
  const double limit = job->limited_device ? ga_user.memory_limit : GA_INFINITY;
  const double free = fmin((double)device->memory, limit) - (double)device->pool.in_use;
  const double wanted = fmax(ga_is_cpu(device) ? CPU_BYTES : GPU_BYTES, ENOUGH_POLICIES * bytes);
  const double most = fmax(fmin(fmin(wanted, GPU_BYTES), free / 2) / bytes, 1);
  // Chunks of one size, so that the last is not a sliver.
  const int64_t size = ga_divide_up(policies, (int64_t)ceil((double)policies / most));
  return ga_divide_up(size, ALIGNMENT) * ALIGNMENT;
}
