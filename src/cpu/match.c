// match(), by a hash table that the threads fill together.
#include "cpu/cpu.h"
#include "shared/matching.h"

// The slots of so many keys are fetched together.
#define TILE 32

#define KEY_COST 24

typedef struct {
  ga_view table;
  ga_view x;
  int32_t *slots;
  int bits;
  int32_t *positions;
} matching;

static uint32_t clear_slots(const void *argument, int64_t begin, int64_t end) {
  memset(((const matching *)argument)->slots + begin, 0, ga_bytes(GA_I32, end - begin));
  return 0;
}

// The earliest position stays, whichever thread comes first.
GA_SPECIALISED void insert(const matching *work, ga_dtype dtype, uint64_t key, uint64_t slot,
                           int32_t position) {
  for (;;) {
    int32_t seen = __atomic_load_n(&work->slots[slot], __ATOMIC_RELAXED);
    if (seen != 0 && ga_match_key(work->table.data, dtype, seen - 1) != key) {
      slot = ga_next_slot(slot, work->bits);
    } else if ((seen != 0 && seen < position) ||
               __atomic_compare_exchange_n(&work->slots[slot], &seen, position, false,
                                           __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
      return;
    }
  }
}

GA_SPECIALISED void visit_as(matching work, ga_dtype dtype, bool inserts, int64_t begin,
                             int64_t end) {
  uint64_t keys[TILE];
  uint64_t slots[TILE];
  for (int64_t first = begin; first < end; first += TILE) {
    const int count = (int)ga_smaller(TILE, end - first);
    for (int i = 0; i < count; i++) {
      keys[i] = ga_match_key(inserts ? work.table.data : work.x.data, dtype, first + i);
      slots[i] = ga_first_slot(keys[i], work.bits);
      __builtin_prefetch(&work.slots[slots[i]]);
    }
    for (int i = 0; i < count; i++) {
      if (inserts) {
        insert(&work, dtype, keys[i], slots[i], (int32_t)(first + i + 1));
      } else {
        work.positions[first + i] =
            ga_find_key(keys[i], slots[i], work.table.data, dtype, work.slots, work.bits);
      }
    }
  }
}

GA_SPECIALISED uint32_t visit(const matching *work, bool inserts, int64_t begin, int64_t end) {
  if (work->x.dtype == GA_F64) {
    visit_as(*work, GA_F64, inserts, begin, end);
  } else {
    visit_as(*work, GA_I32, inserts, begin, end);
  }
  return 0;
}

static uint32_t insert_range(const void *argument, int64_t begin, int64_t end) {
  return visit(argument, true, begin, end);
}

static uint32_t find_range(const void *argument, int64_t begin, int64_t end) {
  return visit(argument, false, begin, end);
}

ga_status ga_cpu_match(ga_job *job, ga_view table, ga_view x, ga_view result) {
  // A short table can be so sparse that a search seldom meets another key, and mispredicts.
  const int64_t roomy = ga_smaller(16 * table.length, ga_smaller(x.length, 8192));
  matching work = {table, x, NULL, ga_slot_bits(ga_larger(table.length, roomy)), result.data};
  const int64_t slots = (int64_t)1 << work.bits;
  GA_TRY(ga_job_scratch(job, ga_bytes(GA_I32, slots), (void **)&work.slots));
  GA_TRY(ga_cpu_parallel(slots, 1, clear_slots, &work, NULL));
  GA_TRY(ga_cpu_parallel(table.length, KEY_COST, insert_range, &work, NULL));
  return ga_cpu_parallel(x.length, KEY_COST, find_range, &work, NULL);
}
