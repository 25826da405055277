// An OpenMP region ends with a barrier for its whole team, so it waits for a thread that has taken
// no work and cannot get a core, as when a BLAS's idle thread is spinning there. Here the caller
// waits only for chunks that were taken. OpenMP still says how many threads there may be.
#include "cpu/workers.h"

#ifdef _OPENMP

#include <omp.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <strings.h>

#include "core/trace.h"

// Long enough to span the R code between two operations, since waking costs some 50 microseconds.
#define SPIN_SECONDS 5e-4

static struct {
  ga_batch batch; // to be read only by a thread that holds one of its chunks
  int64_t chunks;
  atomic_int_fast64_t untaken;
  atomic_int_fast64_t unfinished;
  atomic_uint flags;
  atomic_int wanted; // how many workers may help
  atomic_bool busy;
  atomic_bool closing;
} shared;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_work = PTHREAD_COND_INITIALIZER;
static pthread_cond_t has_finished = PTHREAD_COND_INITIALIZER;
static pthread_t workers[GA_MAX_THREADS];
static int numbers[GA_MAX_THREADS];
static int worker_count;
static double spin_seconds;

static void announce(pthread_cond_t *change) {
  pthread_mutex_lock(&lock);
  pthread_cond_broadcast(change);
  pthread_mutex_unlock(&lock);
}

static void wait_until(bool (*holds)(int), int number, pthread_cond_t *change) {
  const double deadline = ga_seconds() + spin_seconds;
  while (!holds(number) && ga_seconds() < deadline) {
    sched_yield();
  }
  if (holds(number)) {
    return;
  }
  pthread_mutex_lock(&lock);
  while (!holds(number)) {
    pthread_cond_wait(change, &lock);
  }
  pthread_mutex_unlock(&lock);
}

static void take_chunks(void) {
  int_fast64_t left = shared.untaken;
  while (left > 0) {
    if (!atomic_compare_exchange_weak(&shared.untaken, &left, left - 1)) {
      continue;
    }
    const ga_batch *batch = &shared.batch;
    const int64_t first = batch->begin + (shared.chunks - left) * batch->chunk;
    shared.flags |= batch->body(batch->work, first, ga_smaller(first + batch->chunk, batch->end));
    if (--shared.unfinished == 0) {
      announce(&has_finished);
    }
    left = shared.untaken;
  }
}

static bool is_called(int number) {
  return shared.closing || (shared.untaken > 0 && number < shared.wanted);
}

static bool is_finished(int unused) {
  (void)unused;
  return shared.unfinished == 0;
}

// OMP_PROC_BIND pins R's thread to one core, and a new thread inherits that.
static void use_any_core(void) {
  cpu_set_t cores;
  memset(&cores, 0xff, sizeof cores);
  sched_setaffinity(0, sizeof cores, &cores);
}

static void *serve(void *number) {
  // A BLAS that uses OpenMP must not start a team for each worker.
  omp_set_num_threads(1);
  if (omp_get_proc_bind() != omp_proc_bind_false) {
    use_any_core();
  }
  while (!shared.closing) {
    wait_until(is_called, *(const int *)number, &has_work);
    take_chunks();
  }
  return NULL;
}

// If the system refuses a thread, the others do its share. Signals must reach R's own thread.
static void start_workers(int count) {
  if (worker_count == 0) {
    const char *policy = getenv("OMP_WAIT_POLICY");
    spin_seconds = policy && strcasecmp(policy, "passive") == 0 ? 0 : SPIN_SECONDS;
  }
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  for (; worker_count < count; worker_count++) {
    numbers[worker_count] = worker_count;
    if (pthread_create(&workers[worker_count], NULL, serve, &numbers[worker_count]) != 0) {
      break;
    }
  }
  pthread_sigmask(SIG_SETMASK, &before, NULL);
}

// No thread may be left in this code when the library is unloaded. A forked child has none.
__attribute__((destructor)) static void stop_workers(void) {
  if (ga_forked() || shared.busy) {
    return;
  }
  shared.closing = true;
  announce(&has_work);
  for (int i = 0; i < worker_count; i++) {
    pthread_join(workers[i], NULL);
  }
}

uint32_t ga_share_batch(const ga_batch *batch, int threads) {
  if (atomic_exchange(&shared.busy, true)) {
    return batch->body(batch->work, batch->begin, batch->end);
  }
  if (worker_count < threads - 1) {
    start_workers(threads - 1);
  }
  shared.batch = *batch;
  shared.chunks = ga_divide_up(batch->end - batch->begin, batch->chunk);
  shared.flags = 0;
  shared.wanted = threads - 1;
  shared.unfinished = shared.chunks;
  shared.untaken = shared.chunks;
  announce(&has_work);
  take_chunks();
  wait_until(is_finished, 0, &has_finished);
  const uint32_t flags = shared.flags;
  shared.busy = false;
  return flags;
}

#else

uint32_t ga_share_batch(const ga_batch *batch, int threads) {
  (void)threads;
  return batch->body(batch->work, batch->begin, batch->end);
}

#endif
