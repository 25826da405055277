// Writes the few x86-64 instructions that a loop over AVX2 vectors needs. Such a loop is called as
// a ga_segment_loop, so its arguments are in rdi, rsi, rdx, rcx and r8.
#ifndef GA_CPU_X86_H
#define GA_CPU_X86_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define GA_MOST_CODE 16384
#define GA_VECTOR_REGISTERS 16
#define GA_VECTOR_DOUBLES 4

typedef struct {
  size_t size; // past GA_MOST_CODE if the code did not fit
  uint8_t bytes[GA_MOST_CODE];
} ga_code;

// From the highest byte: an immediate operand, then VEX's W and prefix bits, its map, the opcode.
typedef enum {
  GA_X86_LOAD = 0x010110,
  GA_X86_STORE = 0x010111,
  GA_X86_STREAM = 0x01012b,
  GA_X86_BROADCAST = 0x010219,
  GA_X86_FROM_INTEGERS = 0x0201e6,
  GA_X86_SQRT = 0x010151,
  GA_X86_AND = 0x010154,
  GA_X86_OR = 0x010156,
  GA_X86_XOR = 0x010157,
  GA_X86_ADD = 0x010158,
  GA_X86_MULTIPLY = 0x010159,
  GA_X86_SUBTRACT = 0x01015c,
  GA_X86_DIVIDE = 0x01015e,
  GA_X86_ADD_BITS = 0x0101d4,
  GA_X86_TEST = 0x010217,
  GA_X86_TIMES_PLUS = 0x8102a8,   // to = to * a + b
  GA_X86_PLUS_PRODUCT = 0x8102b8, // to += a * b
  GA_X86_LESS_PRODUCT = 0x8102bc, // to -= a * b
  GA_X86_EITHER_NAN = 0x030101c2,
  GA_X86_NOT_LESS = 0x050101c2,
  GA_X86_NOT_GREATER = 0x0a0101c2
} ga_vector_op;

// A vector register, or memory at the pointer that was last chosen.
typedef struct {
  int vector; // -1 for memory
  int stride; // bytes for each element that the loop has passed: 0, 4 or 8
  int offset;
} ga_place;

static inline ga_place ga_in_register(int vector) {
  return (ga_place){vector, 0, 0};
}

static inline ga_place ga_in_memory(int stride, int offset) {
  return (ga_place){-1, stride, offset};
}

// Whether this processor can run such code.
bool ga_x86_is_usable(void);

// to = a op b. An instruction with one operand takes 0 for `a`, and a store writes `to` at `b`.
void ga_x86_vector(ga_code *code, ga_vector_op op, int to, int a, ga_place b);
void ga_x86_shift_left(ga_code *code, int vector, uint8_t bits);

// These choose the pointer.
void ga_x86_point_to_value(ga_code *code, int node);
void ga_x86_point_to(ga_code *code, const void *address);
void ga_x86_point_to_lane(ga_code *code, int node); // its double number (element & r8)
void ga_x86_point_ahead(ga_code *code, int stride);

void ga_x86_prefetch(ga_code *code, ga_place place);

// Each of these jumps to where ga_x86_land() is later given its result.
size_t ga_x86_jump(ga_code *code);
size_t ga_x86_jump_if_streaming(ga_code *code);
void ga_x86_land(ga_code *code, size_t jump);

// The loop clears the register `doubts` first, and returns whether it is still clear.
size_t ga_x86_begin_loop(ga_code *code, int doubts);
void ga_x86_end_loop(ga_code *code, size_t top, int elements, int doubts);

// A copy that can be run and not written, or null if the system allows none. It is never freed.
void *ga_x86_install(const ga_code *code);

#endif
