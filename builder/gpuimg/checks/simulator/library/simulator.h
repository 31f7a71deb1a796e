// A simulated card, in place of NVIDIA's driver, runtime, NVML and maths libraries.
//
// These files hold only the functions that must do something. stage.py generates all others.
// NVIDIA's own headers give the signatures and the constants.

#pragma once

#include <cuda.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include "kernel.h"

// Most functions only write one value and succeed. Zero is success in every library.
#define ANSWER(place, value) return *(place) = (value), 0

// uncomputed.c

// Says that the numbers from here on are not real, and why.
void gpuimg_cannot_compute(const char *what);
// Says so of a function that stage.py has generated, and returns 0.
int gpuimg_unanswered(const char *name);
// The first thing that could not be computed since the last call, or NULL. The smoke test asks after each check.
const char *gpuimg_take_uncomputed(void);

// requests.c

// Calls a function of service.py. The arguments are a list in JSON, which the content follows.
// Returns its answer, which the caller frees. Where there is none, it has said why, and returns NULL.
// A call that a real library would refuse gets the answer "refused".
char *gpuimg_ask(const char *function, const char *arguments, const void *content, size_t size);

// graphs.c

// Something for the card to do. Its data is from malloc.
struct work {
    CUresult (*run)(const void *data);
    void *data;
};

// Does the work and frees its data, unless this thread is capturing a graph, which then keeps it.
CUresult gpuimg_submit(struct work work);

// What these files share stays out of the program's sight.
#pragma GCC visibility push(hidden)

// card.c

struct settings {
    int capability;      // 86 for 8.6
    const char *driver;  // as in 535.54.03
    int driver_cuda;     // 12020 for CUDA 12.2
    int driver_ptx;      // the newest PTX that the driver compiles, 82 for 8.2
    int runtime;         // the environment's CUDA, written as driver_cuda is
    int maths;           // likewise, the CUDA of its maths libraries, which a bridge makes newer
    const char *cudnn;   // the path of its real cuDNN
    const char *ptxas;   // stands for the driver's compiler
    int ptxas_seconds;   // for each module
    int block_seconds;   // for each block of threads
    const char *folder;  // has the socket of service.py, and the kernels that it has compiled
    const char *log;
    // The file in which payload/recompile.py keeps the PTX that had no room in a library.
    const char *set_aside;
};

extern struct settings settings;
extern const char CARD_NAME[], BUS_ID[];
extern const size_t CARD_MEMORY;

int card_attribute(CUdevice_attribute attribute);
#define CARDS(attribute) card_attribute(CU_DEVICE_ATTRIBUTE_##attribute)
void *new_handle(void);
const char *error_name(CUresult error);
double now(void);
// The caller frees it.
#define COPY_OF(value) memcpy(malloc(sizeof(value)), &(value), sizeof(value))
// As sprintf. The caller frees it.
__attribute__((format(printf, 1, 2))) char *text(const char *format, ...);

// One line of the log, which events.py reads. Only the kind is needed.
struct event {
    const char *kind;
    const void *module;
    const char *kernel;
    size_t ptx_bytes;
    double seconds;
    const char *detail;
};

void record(struct event event);
// Logs that the program has given the card something to compute.
void note_work(void);

// uncomputed.c

// Whether memory may hold anything at all, so that no fault of a kernel is its own.
bool is_anything_uncomputed(void);
// What this thread has last been unable to compute.
const char *last_uncomputed(void);
// Work that only says that it cannot be computed.
struct work uncomputable(const char *what);

// memory.c

enum place { ON_DEVICE = CU_MEMORYTYPE_DEVICE, ON_HOST = CU_MEMORYTYPE_HOST };

struct allocation {
    char *start;  // NULL where there is none
    size_t size;
    enum place place;
    struct allocation *next;
};

CUresult allocate(void *pointer_to_pointer, size_t size, enum place place);
CUresult release(void *start);
struct allocation allocation_at(const void *address);
size_t free_memory(void);
// The range that holds all allocations, and the file through which service.py sees it.
char *whole_memory(void);
int memory_file(void);
// Whether this process was forked from one that had used the card. As with a real driver, it cannot use it too.
extern bool is_forked;
// Whether the program has registered memory of its own, which a real card could reach.
extern bool has_registered_memory;
struct work copying(void *to, const void *from, size_t size);
struct work filling(void *to, unsigned value, size_t value_size, size_t count);
// Stands for the address of a variable whose module has not been read. See cuModuleGetGlobal.
#define UNREAD_VARIABLE ((char *)0x6000000000000000)
enum { UNREAD_VARIABLE_SIZE = 1 << 30 };

// modules.c

// A runtime loads all its modules as it starts, so each of those is judged at its first use.
struct CUmod_st {
    const void *code;  // a fat binary, machine code or PTX
    bool is_registered, is_judged;
    CUresult result;
    struct variable *variables;
};

struct CUfunc_st {
    CUmodule module;
    const char *name;
    // From its first launch on:
    const struct kernel *kernel;
    u64 *variables;
    const char *lacked;  // why there is no kernel
};

// The kernel that is wanted from the code may be unknown, and so NULL.
CUresult judge_code(const void *code, const char *kernel);
size_t size_of_code(const void *code);
CUresult load_module(CUmodule *module, const void *code);
CUmodule register_module(const void *code);
CUfunction new_function(CUmodule module, const char *name);
// Whether the driver can run the function, which it finds out once for each module.
CUresult load_function(CUfunction function);
// That for which the PTX that runs here was written: 70 for compute_70.
int ptx_architecture(CUmodule module);
// Asks service.py about something that the module defines.
char *ask_about(CUmodule module, const char *function, const char *name);

// variables.c

// The allocation of one of a module's variables. Its start is NULL if there is none.
struct allocation find_variable(CUmodule module, const char *name);

// graphs.c

bool is_capturing(void);

// launch.c

CUresult prepare_launch(struct work *work, const CUlaunchConfig *how, CUfunction function, void **arguments,
                        void **extra);
enum ending { FINISHED, FAULTED, HUNG, LACKED };
__attribute__((noreturn)) void end_launch(enum ending ending, const char *what);

// scheduler.c

void run_block(const struct kernel *kernel, const struct block *block, u64 local_memory);

// compiler.c

CUresult compile_ptx(const void *module, const char *kernel, const char *ptx);

#pragma GCC visibility pop
