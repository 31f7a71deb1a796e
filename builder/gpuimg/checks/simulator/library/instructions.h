// The pieces from which ptx/ puts a kernel together.

#pragma once

#include "kernel.h"

#ifdef __NO_INLINE__
#define INLINE static
#else
#define INLINE static inline __attribute__((always_inline))
#endif

int fesetround(int);
double nearbyint(double);

// Functions and threads

enum { TURNS_BETWEEN_PAUSES = 1 << 14 };

#define ENTER(frame_size)                                                           \
    const struct block *const block = thread->block;                                \
    const u64 memory = block->memory, frame = thread->next_frame;                   \
    u32 turns = TURNS_BETWEEN_PAUSES, carry = 0;                                    \
    if (frame_size && (thread->next_frame += frame_size) > thread->local + block->local_size) \
    gpuimg_lacks("calls that are nested so deeply")
#define LEAVE() thread->next_frame = frame
#define COUNT_TURN() \
    if (--turns == 0) gpuimg_pause(thread), turns = TURNS_BETWEEN_PAUSES

#define KERNEL(...)                                                                     \
    static void run_block(struct thread *thread) {                                      \
        const struct triple size = thread->block->size;                                 \
        u32 number = 0;                                                                 \
        for (u32 z = 0; z < size.z; z++)                                                \
            for (u32 y = 0; y < size.y; y++)                                            \
                for (u32 x = 0; x < size.x; x++) {                                      \
                    thread->id = (struct triple){x, y, z};                              \
                    thread->number = number++;                                          \
                    thread->has_exited = 0;                                             \
                    run_thread(thread);                                                 \
                }                                                                       \
    }                                                                                   \
    const struct kernel gpuimg_kernel = {run_thread, run_block, __VA_ARGS__};

INLINE u32 lane_of(const struct thread *thread) { return thread->number % 32; }

// Memory. The size of an access is a power of two, to which its address must be aligned.

INLINE void *in_memory(u64 memory, u64 address, u32 size) {
    u64 offset = address - memory;
    if (offset & ~(MEMORY_SIZE - size) || !((u8 *)memory)[offset / PAGE_SIZE]) gpuimg_bad_address(address, size, "");
    return (void *)address;
}

INLINE void *in_shared_memory(const struct block *block, u32 address, u32 size, pred writes) {
    u64 limit = writes ? block->shared_size : MOST_SHARED_BYTES;
    if (address >= limit || address % size) gpuimg_bad_address(address, size, " of shared memory");
    return (void *)(block->shared + address);
}

INLINE pred is_shared(const struct block *block, u64 address) { return address - block->shared < block->shared_size; }
INLINE pred is_local(const struct thread *thread, u64 address) {
    return address - thread->local < thread->block->local_size;
}

static inline void copy_and_fill(u8 *to, const u8 *from, u32 copied, u32 size) {
    for (u32 i = 0; i < size; i++) to[i] = i < copied ? from[i] : 0;
}

// Integers

INLINE u64 join(u32 low, u32 high) { return (u64)high << 32 | low; }
INLINE s32 low_24_s32(s32 value) { return value << 8 >> 8; }
INLINE u32 low_24_u32(u32 value) { return value & 0xffffff; }
INLINE s128 clamp_integer(s128 value, s64 least, u64 most) {
    return value < least ? least : value > most ? most : value;
}
INLINE s32 clamp_s32(s64 value) { return clamp_integer(value, -0x80000000l, 0x7fffffff); }
INLINE s32 highest_bit(u64 value) { return value ? 63 - __builtin_clzl(value) : -1; }
INLINE s32 shift_to_top(u64 value, int bits) { return value ? bits - 1 - highest_bit(value) : -1; }
INLINE u64 low_bits(u32 count) { return count < 64 ? (1ul << count) - 1 : ~0ul; }

static inline u64 reverse_bits(u64 value) {
    u64 result = 0;
    for (int bit = 0; bit < 64; bit++) result = result << 1 | (value >> bit & 1);
    return result;
}

// A signed value comes with its sign in all the upper bits.
INLINE u64 extract_bits(u64 value, u8 start, u8 length, int bits, pred is_signed) {
    u64 field = start < 64 ? value >> start & low_bits(length) : 0;
    if (!is_signed || length == 0) return field;
    int top = start + length - 1 < bits ? start + length - 1 : bits - 1;
    u64 from_value = low_bits(top >= start ? top - start + 1 : 0);
    return value >> top & 1 ? field | ~from_value : field;
}

INLINE u64 insert_bits(u64 field, u64 value, u8 start, u8 length) {
    if (start >= 64) return value;
    u64 place = low_bits(length) << start;
    return (value & ~place) | (field << start & place);
}

static inline u32 look_up_bits(u32 a, u32 b, u32 c, u8 table) {
    u32 result = 0;
    for (int row = 0; row < 8; row++)
        if (table >> row & 1) result |= (row & 4 ? a : ~a) & (row & 2 ? b : ~b) & (row & 1 ? c : ~c);
    return result;
}

static inline u32 permute_bytes(u64 bytes, u32 selectors) {
    u32 result = 0;
    for (int place = 0; place < 4; place++, selectors >>= 4) {
        s8 byte = bytes >> 8 * (selectors & 7);
        result |= (u32)(u8)(selectors & 8 ? byte >> 7 : byte) << 8 * place;
    }
    return result;
}

// Floating point. `from_` gives the value of some bits, and `to_` rounds a value and gives its bits.
// The narrow types are worked on as doubles, which hold their sums and products closely enough to round right.

#define NOT_A_NUMBER __builtin_nan("")
#define REINTERPRETED(from, to, value) (((union { from given; to wanted; }){value}).wanted)

INLINE double from_f64(u64 bits) { return REINTERPRETED(u64, double, bits); }
INLINE float from_f32(u32 bits) { return REINTERPRETED(u32, float, bits); }
INLINE double from_f16(u16 bits) { return (float)REINTERPRETED(u16, _Float16, bits); }
INLINE double from_bf16(u16 bits) { return from_f32((u32)bits << 16); }
INLINE u64 to_f64(double value) { return REINTERPRETED(double, u64, value); }
INLINE u32 to_f32(float value) { return REINTERPRETED(float, u32, value); }
INLINE u16 to_f16(double value) { return REINTERPRETED(_Float16, u16, value); }

static inline u16 to_bf16(double value) {
    if (value != value) return 0x7fff;
    if (value == 0 || __builtin_isinf(value)) return to_f32(value) >> 16;
    int exponent = __builtin_ilogb(value), last_place = (exponent < -126 ? -126 : exponent) - 7;
    return to_f32(__builtin_ldexp(nearbyint(__builtin_ldexp(value, -last_place)), last_place)) >> 16;
}

// To the nearest, and a tie away from zero.
INLINE u32 to_tf32(float value) { return value != value ? 0x7fffe000 : (to_f32(value) + 0x1000) & 0xffffe000; }

// Each turns a subnormal number into a zero of its sign.
INLINE u64 flush_f64(u64 bits) { return bits & 0x7fful << 52 ? bits : bits & 1ul << 63; }
INLINE u32 flush_f32(u32 bits) { return bits & 0x7f800000 ? bits : bits & 0x80000000; }
INLINE u16 flush_f16(u16 bits) { return bits & 0x7c00 ? bits : bits & 0x8000; }
INLINE u16 flush_bf16(u16 bits) { return bits & 0x7f80 ? bits : bits & 0x8000; }

// The numbers are those of <fenv.h>. Volatile values keep the calculation between the two calls.
enum { TO_NEAREST = 0, DOWNWARD = 0x400, UPWARD = 0x800, TOWARD_ZERO = 0xc00 };
#define PINNED(value) ({ volatile __auto_type pinned = (value); pinned; })
#define ROUNDED(direction, bits) \
    ({ fesetround(direction); volatile u64 rounded = (bits); fesetround(TO_NEAREST); rounded; })

#define fused_f64 __builtin_fma
#define fused_f32 __builtin_fmaf
#define fused_f16 __builtin_fma

// A sum that a double cannot hold is made odd, so that it cannot pass for a tie when it is rounded again.
static inline double fused_bf16(double a, double b, double c) {
    double product = a * b, sum = product + c, part = sum - product, lost = (product - (sum - part)) + (c - part);
    if (!__builtin_isfinite(sum) || lost == 0 || to_f64(sum) % 2) return sum;
    return __builtin_nextafter(sum, lost * __builtin_inf());
}

// It multiplies by the reciprocal, which is zero where it would be subnormal.
INLINE float divide_roughly(float a, float b) { return __builtin_fabsf(b) > 0x1p126f ? a * (0 / b) : a / b; }

// NaN counts as absent, and -0 as less than 0.
INLINE double minimum(double a, double b) { return a < b || b != b || (a == b && __builtin_signbit(a)) ? a : b; }
INLINE double bound_by_sat(double value) { return value > 1 ? 1 : value > 0 ? value : 0; }
INLINE double bound_by_relu(double value) { return value <= 0 ? 0 : value; }

INLINE u64 clamp_float(double whole, s64 least, u64 most, u64 for_nan) {
    if (whole != whole) return for_nan;
    if (whole >= most) return most;
    return whole <= least ? (u64)least : whole < 0 ? (u64)(s64)whole : (u64)whole;
}

// An atomic sum keeps subnormal numbers only in shared memory.
INLINE u32 add_atomically(const struct block *block, const u32 *at, float value) {
    if (is_shared(block, (u64)at)) return to_f32(from_f32(*at) + value);
    return flush_f32(to_f32(from_f32(flush_f32(*at)) + from_f32(flush_f32(to_f32(value)))));
}
