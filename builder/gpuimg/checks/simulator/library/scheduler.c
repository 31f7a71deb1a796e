// Runs the threads of one block. Where they may wait for each other, each has a stack, and they take turns.

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "simulator.h"

enum { LANES = 32, WARPS = 32, BARRIERS = 16 };
// Not a round number, so that the tops of the stacks do not all fall into one set of the processor's cache.
enum { STACK_SIZE = (1 << 20) + 5 * 64 };

struct fibre {
    struct thread thread;
    void *stack_pointer;
    u32 mask, value, source_lane;  // of the meeting in its warp
    struct exchange exchange;
    struct tally tally;
};

// Each field has a bit for each lane.
struct warp {
    u32 alive, ready, at_meeting, at_barrier[BARRIERS];
};

static struct fibre fibres[WARPS * LANES];
static struct warp warps[WARPS];
static struct barrier {
    struct tally tally;
    u32 count;
} barriers[BARRIERS];
static u32 threads_alive, open_barriers;
static const struct kernel *running;
static void *scheduler_stack;
static double deadline;  // of this block, from its first pause on

#define EACH_BIT(name, bits) for (u32 rest = (bits), name; rest && (name = __builtin_ctz(rest), 1); rest &= rest - 1)

// Saves the registers that a call must keep, and goes on with those of the other stack. glibc's swapcontext makes a
// system call each time, and a reduction switches millions of times.
void switch_stack(void **save_to, void *go_to);
__asm__(".text\n"
        "switch_stack:\n"
        "push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
        "mov %rsp, (%rdi); mov %rsi, %rsp\n"
        "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp\n"
        "ret\n");
enum { SAVED_REGISTERS = 6 };

static struct fibre *current;

static struct warp *warp_of(const struct thread *thread) { return &warps[thread->number / LANES]; }
static u32 bit_of(const struct thread *thread) { return 1u << thread->number % LANES; }

// Goes straight on to a lane of the same warp that is ready, which saves a switch.
static void wait_until_ready(struct thread *thread) {
    struct fibre *fibre = (struct fibre *)thread;
    u32 ready = warp_of(thread)->ready;
    if (ready & bit_of(thread)) return;
    if (ready) current = &fibres[thread->number / LANES * LANES + __builtin_ctz(ready)];
    switch_stack(&fibre->stack_pointer, ready ? current->stack_pointer : scheduler_stack);
}

// Warps

static void finish_meeting_if_whole(struct warp *warp, u32 mask) {
    struct fibre *lanes = &fibres[(warp - warps) * LANES];
    u32 members = mask & warp->alive, ballot = 0;
    if (members & ~warp->at_meeting) return;
    EACH_BIT(lane, members) {
        if ((lanes[lane].mask & warp->alive) != members) return;  // it is still at another meeting
        ballot |= (u32)(lanes[lane].value != 0) << lane;
    }
    EACH_BIT(lane, members)
    lanes[lane].exchange = (struct exchange){lanes[lanes[lane].source_lane].value, members, ballot};
    warp->at_meeting &= ~members;
    warp->ready |= members;
}

struct exchange gpuimg_meet_warp(struct thread *thread, u32 mask, u32 value, u32 source_lane) {
    struct fibre *fibre = (struct fibre *)thread;
    struct warp *warp = warp_of(thread);
    fibre->mask = mask | bit_of(thread);
    fibre->value = value;
    fibre->source_lane = source_lane;
    warp->at_meeting |= bit_of(thread);
    warp->ready &= ~bit_of(thread);
    finish_meeting_if_whole(warp, fibre->mask);
    wait_until_ready(thread);
    return fibre->exchange;
}

// Barriers

static void open_barrier_if_full(u32 number) {
    struct barrier *barrier = &barriers[number];
    if (barrier->tally.threads < threads_alive && (!barrier->count || barrier->tally.threads < barrier->count)) return;
    for (u32 index = 0; index < WARPS; index++) {
        struct warp *warp = &warps[index];
        EACH_BIT(lane, warp->at_barrier[number]) fibres[index * LANES + lane].tally = barrier->tally;
        warp->ready |= warp->at_barrier[number];
        warp->at_barrier[number] = 0;
    }
    *barrier = (struct barrier){0};
    open_barriers &= ~(1u << number);
}

struct tally gpuimg_meet_block(struct thread *thread, u32 number, u32 count, pred vote) {
    if (number >= BARRIERS) gpuimg_fault("it waited at a barrier that does not exist");
    barriers[number].count = count;
    barriers[number].tally.threads++;
    barriers[number].tally.yes += vote;
    open_barriers |= 1u << number;
    warp_of(thread)->at_barrier[number] |= bit_of(thread);
    warp_of(thread)->ready &= ~bit_of(thread);
    open_barrier_if_full(number);
    wait_until_ready(thread);
    return ((struct fibre *)thread)->tally;
}

// Threads

void gpuimg_pause(struct thread *thread) {
    if (!deadline) deadline = now() + settings.block_seconds;
    if (now() > deadline) {
        char what[100];
        snprintf(what, sizeof what, "one block of its threads ran for more than %d s", settings.block_seconds);
        end_launch(HUNG, what);
    }
    if (running->waits) switch_stack(&((struct fibre *)thread)->stack_pointer, scheduler_stack);
}

// Nobody waits for a thread that has ended.
static void run_fibre(void) {
    struct thread *thread = &current->thread;
    struct warp *warp = warp_of(thread);
    running->run_thread(thread);
    threads_alive--;
    warp->alive &= ~bit_of(thread);
    warp->ready &= ~bit_of(thread);
    EACH_BIT(lane, warp->at_meeting) finish_meeting_if_whole(warp, fibres[(warp - warps) * LANES + lane].mask);
    EACH_BIT(number, open_barriers) open_barrier_if_full(number);
    wait_until_ready(thread);
}

static void *new_stack(u32 number) {
    static char *stacks;
    if (!stacks) {
        int kind = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK;
        char *mapped = mmap(NULL, WARPS * LANES * STACK_SIZE, PROT_READ | PROT_WRITE, kind, -1, 0);
        if (mapped == MAP_FAILED) gpuimg_lacks("a block of threads with no memory for their stacks");
        madvise(mapped, WARPS * LANES * STACK_SIZE, MADV_NOHUGEPAGE);
        stacks = mapped;
    }
    // switch_stack returns into run_fibre, with the stack aligned as after a call.
    void **top = (void **)(stacks + (number + 1) * STACK_SIZE) - 2;
    *top = run_fibre;
    return top - SAVED_REGISTERS;
}

static void create_fibres(const struct block *block, u64 local_memory) {
    memset(warps, 0, sizeof warps);
    memset(barriers, 0, sizeof barriers);
    threads_alive = open_barriers = 0;
    for (u32 z = 0; z < block->size.z; z++)
        for (u32 y = 0; y < block->size.y; y++)
            for (u32 x = 0; x < block->size.x; x++) {
                u32 number = threads_alive++;
                u64 local = local_memory + number * block->local_size;
                struct thread *thread = &fibres[number].thread;
                *thread = (struct thread){block, {x, y, z}, number, local, local, false, 0};
                fibres[number].stack_pointer = new_stack(number);
                warp_of(thread)->ready = warp_of(thread)->alive |= bit_of(thread);
            }
}

void run_block(const struct kernel *kernel, const struct block *block, u64 local_memory) {
    running = kernel;
    deadline = 0;
    if (!kernel->waits)
        return kernel->run_block(&(struct thread){.block = block, .local = local_memory, .next_frame = local_memory});
    create_fibres(block, local_memory);
    while (threads_alive) {
        bool has_run = false;
        for (u32 index = 0; index < WARPS; index++) {
            EACH_BIT(lane, warps[index].alive) {
                if (!(warps[index].ready >> lane & 1)) continue;
                current = &fibres[index * LANES + lane];
                switch_stack(&scheduler_stack, current->stack_pointer);
                has_run = true;
            }
        }
        if (!has_run) end_launch(HUNG, "its threads all wait for each other");
    }
}
