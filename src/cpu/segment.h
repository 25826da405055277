// A segment is some neighbouring steps of arithmetic on doubles, compiled to one loop that keeps
// their values in registers. Each step is rounded, as it is alone.
//
// The loop deals only with ordinary numbers. If it meets a missing value, or the far range of
// exp(), it says so, and the primitives' own loops do the tile again. So R's rules for NA, NaN and
// warnings are in those alone.
#ifndef GA_CPU_SEGMENT_H
#define GA_CPU_SEGMENT_H

#include "cpu/cpu.h"

#define GA_SEGMENT_STEPS 48

// A loop takes this many elements at a time, or a number that divides it.
#define GA_SEGMENT_WIDTH 16

// Computes the elements from `begin` up to `end` of a tile, where `values` points to each node's.
// Prefetches those that are `ahead` further on. False if the tile must be done again.
//
// If `how` is not 0, the last step is stored past the caches, and must be aligned to 32 bytes. In a
// loop that sums, that step's pointer is into ga_lanes, and element i goes to the lane i & how.
typedef bool (*ga_segment_loop)(const void **values, int64_t begin, int64_t end, int64_t ahead,
                                int64_t how);

typedef enum { GA_READ_TILE, GA_READ_UNIFORM, GA_READ_PREFETCHING } ga_reading;

typedef struct {
  int16_t node;
  int16_t primitive;
  int16_t operands[2];
  uint8_t readings[2]; // of operands from outside the segment
  int16_t is_stored;   // in its tile, since something after the segment reads it
} ga_segment_step;

// All that the machine code depends on. It has no padding, so that its bytes can be compared.
typedef struct {
  int16_t count;
  int16_t sums;
  ga_segment_step steps[GA_SEGMENT_STEPS];
} ga_segment_form;

// Whether a segment can have this primitive, on this machine.
bool ga_segment_takes(ga_primitive_id primitive);

// Compiled once. Null if it cannot be, and the steps must go one by one. For R's thread only.
ga_segment_loop ga_segment_loop_for(const ga_segment_form *form);

#endif
