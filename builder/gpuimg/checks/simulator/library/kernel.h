// What a translated kernel and the card know of each other. It includes no header, so that a kernel compiles quickly.

#pragma once

typedef unsigned char u8, b8;
typedef unsigned short u16, b16;
typedef unsigned u32, b32;
typedef unsigned long u64, b64;
typedef unsigned __int128 u128, b128;
typedef signed char s8;
typedef short s16;
typedef int s32;
typedef long s64;
typedef __int128 s128;
typedef _Bool pred;

// All memory that a kernel may reach lies in one range. Its first bytes say of each page whether it is allocated.
#define MEMORY_SIZE (1ul << 37)
#define PAGE_SIZE 4096
// A kernel may read this much shared memory, however little is its own. Triton's read ahead, and drop what they get.
#define MOST_SHARED_BYTES (256 << 10)

struct triple {
    u32 x, y, z;
};

struct block {
    struct triple id, size, grid;
    u64 memory, parameters, shared, shared_size, local_size;
    const u64 *variables;  // the addresses of those that the kernel names
};

struct thread {
    const struct block *block;
    struct triple id;
    u32 number;  // within its block
    u64 local, next_frame;
    pred has_exited;
    u8 tiles_used;
};

struct parameter {
    u32 offset, size;
};

struct kernel {
    void (*run_thread)(struct thread *);
    void (*run_block)(struct thread *);  // runs each thread to its end, and so is only for a kernel that never waits
    pred waits;
    u32 shared_size, local_size, parameter_count, variable_count;
    const struct parameter *parameters;
    const char *const *variables;
};

// launch.c: each ends the launch.
__attribute__((noreturn, cold)) void gpuimg_fault(const char *what);
__attribute__((noreturn, cold)) void gpuimg_bad_address(u64 address, u32 size, const char *space);
__attribute__((noreturn, cold)) void gpuimg_lacks(const char *what);

// scheduler.c

// Lets other threads run, and ends a launch that has run too long.
__attribute__((cold)) void gpuimg_pause(struct thread *);

struct exchange {
    u32 value;   // of the source lane
    u32 lanes;   // that took part
    u32 ballot;  // those of them whose value is not zero
};

struct exchange gpuimg_meet_warp(struct thread *, u32 mask, u32 value, u32 source_lane);

struct tally {
    u32 threads, yes;
};

// A count of zero stands for all threads.
struct tally gpuimg_meet_block(struct thread *, u32 barrier, u32 count, pred vote);

// tiles.c: all lanes of a warp call these together.

enum tile_type { TILE_f16, TILE_bf16, TILE_tf32 };

void gpuimg_load_matrices(struct thread *, const void *row, u32 count, pred is_transposed, u32 *results);
void gpuimg_store_matrices(struct thread *, void *row, u32 count, pred is_transposed, const u32 *values);
// Adds to the sums. B has as many registers as there are parts, and A twice as many.
void gpuimg_multiply_tiles(struct thread *, enum tile_type, u32 parts, const u32 *a, const u32 *b, double sums[4]);
