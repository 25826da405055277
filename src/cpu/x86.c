// The encodings are those of Intel's Software Developer's Manual, volume 2. The pointer is rax.
#include "cpu/x86.h"

#include <string.h>
#include <sys/mman.h>

enum { RAX = 0, RCX = 1, NO_INDEX = 4, RSI = 6 };

bool ga_x86_is_usable(void) {
#ifdef __x86_64__
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
#else
  return false;
#endif
}

static void put(ga_code *code, const void *bytes, size_t size) {
  if (code->size + size <= GA_MOST_CODE) {
    memcpy(code->bytes + code->size, bytes, size);
  }
  code->size += size;
}

#define PUT(code, ...)                                                                             \
  put(code, (const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__}))

static void put_word(ga_code *code, int32_t word) {
  put(code, &word, sizeof word);
}

// The operand [rax + index * stride + offset], beside the register `other`.
static void put_address(ga_code *code, int other, int index, ga_place place) {
  const int scaled = place.stride == 0 ? NO_INDEX : __builtin_ctz(place.stride) << 3 | index;
  PUT(code, (uint8_t)(0x84 | (other & 7) << 3), (uint8_t)(scaled << 3 | RAX));
  put_word(code, place.offset);
}

static void put_vector(ga_code *code, uint32_t op, int to, int a, ga_place b) {
  const uint32_t high_registers = (to < 8 ? 0x80 : 0) | 0x40 | (b.vector < 8 ? 0x20 : 0);
  const uint32_t all_256_bits = 0x04;
  PUT(code, 0xc4, (uint8_t)(high_registers | op >> 8),
      (uint8_t)(op >> 16 | (uint32_t)(15 - a) << 3 | all_256_bits), (uint8_t)op);
  if (b.vector < 0) {
    put_address(code, to, RSI, b);
  } else {
    PUT(code, (uint8_t)(0xc0 | (to & 7) << 3 | (b.vector & 7)));
  }
  if (op >> 24 != 0) {
    PUT(code, (uint8_t)(op >> 24));
  }
}

void ga_x86_vector(ga_code *code, ga_vector_op op, int to, int a, ga_place b) {
  put_vector(code, op, to, a, b);
}

// In vpsllq the place of the result holds the rest of the opcode.
void ga_x86_shift_left(ga_code *code, int vector, uint8_t bits) {
  put_vector(code, (uint32_t)bits << 24 | 0x010173, 6, vector, ga_in_register(vector));
}

void ga_x86_point_to_value(ga_code *code, int node) {
  PUT(code, 0x48, 0x8b, 0x87); // mov rax, [rdi + offset]
  put_word(code, node * (int32_t)sizeof(void *));
}

void ga_x86_point_to(ga_code *code, const void *address) {
  PUT(code, 0x48, 0xb8); // mov rax, address
  put(code, (const void *)&address, sizeof address);
}

void ga_x86_point_to_lane(ga_code *code, int node) {
  PUT(code, 0x48, 0x89, 0xf0);    // mov rax, rsi
  PUT(code, 0x4c, 0x21, 0xc0);    // and rax, r8
  PUT(code, 0x48, 0xc1, 0xe0, 3); // shl rax, 3
  PUT(code, 0x48, 0x03, 0x87);    // add rax, [rdi + offset]
  put_word(code, node * (int32_t)sizeof(void *));
}

void ga_x86_point_ahead(ga_code *code, int stride) {
  PUT(code, 0x48, 0x8d); // lea
  put_address(code, RAX, RCX, ga_in_memory(stride, 0));
}

void ga_x86_prefetch(ga_code *code, ga_place place) {
  PUT(code, 0x0f, 0x18); // prefetcht0
  put_address(code, 1, RSI, place);
}

size_t ga_x86_jump(ga_code *code) {
  PUT(code, 0xe9); // jmp
  put_word(code, 0);
  return code->size;
}

size_t ga_x86_jump_if_streaming(ga_code *code) {
  PUT(code, 0x4d, 0x85, 0xc0); // test r8, r8
  PUT(code, 0x0f, 0x85);       // jnz
  put_word(code, 0);
  return code->size;
}

void ga_x86_land(ga_code *code, size_t jump) {
  const int32_t distance = (int32_t)(code->size - jump);
  if (jump <= GA_MOST_CODE) {
    memcpy(code->bytes + jump - sizeof distance, &distance, sizeof distance);
  }
}

size_t ga_x86_begin_loop(ga_code *code, int doubts) {
  code->size = 0;
  PUT(code, 0xf3, 0x0f, 0x1e, 0xfa); // endbr64
  put_vector(code, GA_X86_XOR, doubts, doubts, ga_in_register(doubts));
  return code->size;
}

void ga_x86_end_loop(ga_code *code, size_t top, int elements, int doubts) {
  PUT(code, 0x48, 0x83, 0xc6, (uint8_t)elements); // add rsi, elements
  PUT(code, 0x48, 0x39, 0xd6);                    // cmp rsi, rdx
  PUT(code, 0x0f, 0x8c);                          // jl
  put_word(code, (int32_t)top - (int32_t)(code->size + sizeof(int32_t)));
  put_vector(code, GA_X86_TEST, doubts, 0, ga_in_register(doubts));
  PUT(code, 0x0f, 0x94, 0xc0); // sete al
  PUT(code, 0xc5, 0xf8, 0x77); // vzeroupper
  PUT(code, 0xc3);             // ret
}

void *ga_x86_install(const ga_code *code) {
  void *pages = mmap(NULL, code->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) {
    return NULL;
  }
  memcpy(pages, code->bytes, code->size);
  if (mprotect(pages, code->size, PROT_READ | PROT_EXEC) != 0) {
    munmap(pages, code->size);
    return NULL;
  }
  return pages;
}
