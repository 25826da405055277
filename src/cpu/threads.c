// Divides work into batches, between which R may interrupt, and those into chunks for threads.
#ifdef _OPENMP
#include <omp.h>
#endif

#include "core/host.h"
#include "cpu/workers.h"

// Work is counted in additions.

// Threads take chunks as they finish them: with one core busy, a fixed split loses to one thread.
// Each chunk starts with a cold cache, so they are as large as leaves each thread several.
#define LEAST_CHUNK_WORK ((int64_t)1 << 15)
#define MOST_CHUNK_WORK ((int64_t)1 << 19)
#define CHUNKS_FOR_THREAD 8

// Less than this for each thread is done sooner than the thread wakes.
#define THREAD_WORK ((int64_t)1 << 16)

// About 50 ms for each thread, after which R may interrupt.
#define BATCH_WORK ((int64_t)1 << 26)

bool ga_cpu_has_openmp(void) {
#ifdef _OPENMP
  return true;
#else
  return false;
#endif
}

int ga_cpu_threads(void) {
#ifdef _OPENMP
  // A forked child has none of its parent's threads, and its siblings need the cores.
  if (!ga_forked()) {
    const int wanted = ga_user.threads > 0 ? ga_user.threads : omp_get_max_threads();
    return (int)ga_smaller(ga_smaller(wanted, omp_get_thread_limit()), GA_MAX_THREADS);
  }
#endif
  return 1;
}

static uint32_t run_batch(int64_t begin, int64_t end, int64_t cost, ga_cpu_body body,
                          const void *work) {
  const int64_t worthwhile = (end - begin) / ga_larger(THREAD_WORK / cost, 1);
  const int threads = worthwhile < 2 ? 1 : (int)ga_smaller(worthwhile, ga_cpu_threads());
  if (threads == 1) {
    return body(work, begin, end);
  }
  const int64_t share = (end - begin) / ((int64_t)threads * CHUNKS_FOR_THREAD);
  const int64_t chunk =
      ga_larger(ga_larger(LEAST_CHUNK_WORK / cost, 1), ga_smaller(share, MOST_CHUNK_WORK / cost));
  const ga_batch batch = {body, work, begin, end, chunk};
  return ga_share_batch(&batch, threads);
}

ga_status ga_cpu_parallel(int64_t count, int64_t cost, ga_cpu_body body, const void *work,
                          uint32_t *flags) {
  cost = ga_larger(cost, 1);
  const int64_t batch = count == 1 ? 1 : ga_larger(BATCH_WORK / cost, 1) * ga_cpu_threads();
  for (int64_t begin = 0; begin < count; begin += batch) {
    if (begin > 0) {
      GA_TRY(ga_host_check_interrupt());
    }
    const uint32_t raised = run_batch(begin, ga_smaller(begin + batch, count), cost, body, work);
    if (raised & GA_INTERRUPTED) {
      return GA_UNWINDING;
    }
    if (flags) {
      *flags |= raised;
    }
  }
  return GA_OK;
}

void ga_cpu_parallel_to_end(int64_t count, int64_t cost, ga_cpu_body body, const void *work) {
  run_batch(0, count, ga_larger(cost, 1), body, work);
}

void ga_cpu_run_each(int64_t begin, int64_t end, ga_cpu_body body, const void *work) {
  run_batch(begin, end, THREAD_WORK, body, work);
}
