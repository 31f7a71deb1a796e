// Runs a kernel: one launch at a time, and one block after another. service.py compiles it at its first launch.

#include <dlfcn.h>
#include <fenv.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "simulator.h"

enum { MOST_THREADS = 1024, MOST_PARAMETER_BYTES = 32 << 10 };
// A card hands out shared memory in pieces, so that a kernel may have a little more than it asks for.
enum { SHARED_PIECE = 1024 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static jmp_buf launch_end;
static char ending_detail[400];

void end_launch(enum ending ending, const char *what) {
    snprintf(ending_detail, sizeof ending_detail, "%s", what);
    longjmp(launch_end, ending);
}

void gpuimg_fault(const char *what) { end_launch(FAULTED, what); }
void gpuimg_lacks(const char *what) { end_launch(LACKED, what); }

void gpuimg_bad_address(u64 address, u32 size, const char *space) {
    if (address - (u64)UNREAD_VARIABLE < UNREAD_VARIABLE_SIZE) gpuimg_lacks("the address of a variable of a module");
    if (has_registered_memory && !*space && address - (u64)whole_memory() >= MEMORY_SIZE)
        gpuimg_lacks("an access to registered memory of the host");
    char what[200];
    const char *fault = address % size ? "is not aligned" : "is not allocated";
    snprintf(what, sizeof what, "it reached for %u bytes at the address %#lx%s, which %s", size, address, space, fault);
    gpuimg_fault(what);
}

// Says why, if it cannot.
static bool load_kernel(CUfunction function) {
    char *file = ask_about(function->module, "compile_kernel", function->name);
    if (!file) return false;
    char *path = text("%s/%s", settings.folder, file);
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    free(path);
    free(file);
    const struct kernel *kernel = library ? dlsym(library, "gpuimg_kernel") : NULL;
    if (!kernel) {
        char *what = text("a kernel that does not load (%s)", dlerror());
        gpuimg_cannot_compute(what);
        free(what);
        return false;
    }
    function->variables = calloc(kernel->variable_count, sizeof(u64));
    for (u32 i = 0; i < kernel->variable_count; i++)
        function->variables[i] = (u64)find_variable(function->module, kernel->variables[i]).start;
    function->kernel = kernel;
    return true;
}

struct launch {
    CUfunction function;
    CUlaunchConfig how;
    size_t parameters_size;
    char parameters[];
};

// The arguments come one by one, or else packed among the extra options. NULL if they are missing.
static struct launch *new_launch(CUfunction function, const CUlaunchConfig *how, void **arguments, void **extra) {
    const struct kernel *kernel = function->kernel;
    const char *packed = NULL;
    for (; extra && *extra != CU_LAUNCH_PARAM_END; extra += 2)
        if (*extra == CU_LAUNCH_PARAM_BUFFER_POINTER) packed = extra[1];
    u32 count = kernel->parameter_count;
    size_t size = count ? (size_t)kernel->parameters[count - 1].offset + kernel->parameters[count - 1].size : 0;
    if (size > MOST_PARAMETER_BYTES || (count && !arguments && !packed)) return NULL;
    struct launch *launch = calloc(1, sizeof *launch + size);
    *launch = (struct launch){function, *how, size};
    for (u32 i = 0; i < count; i++) {
        struct parameter parameter = kernel->parameters[i];
        memcpy(launch->parameters + parameter.offset, arguments ? arguments[i] : packed + parameter.offset,
               parameter.size);
    }
    return launch;
}

// Parameters, shared memory and local memory lie in the card's own, so that a generic address reaches them.
static u64 working_memory(size_t local_size) {
    static char *start;
    static size_t size;
    size_t needed = MOST_PARAMETER_BYTES + MOST_SHARED_BYTES + MOST_THREADS * local_size;
    if (needed > size) {
        release(start);
        size = allocate(&start, needed, ON_HOST) == CUDA_SUCCESS ? needed : 0;
        if (!size) gpuimg_lacks("a kernel with so much local memory");
    }
    return (u64)start;
}

static void run_grid(const struct launch *launch) {
    const struct kernel *kernel = launch->function->kernel;
    const CUlaunchConfig *how = &launch->how;
    u64 start = working_memory(kernel->local_size), shared_size = (u64)kernel->shared_size + how->sharedMemBytes;
    struct block block = {
        .size = {how->blockDimX, how->blockDimY, how->blockDimZ},
        .grid = {how->gridDimX, how->gridDimY, how->gridDimZ},
        .memory = (u64)whole_memory(),
        .parameters = start,
        .shared = start + MOST_PARAMETER_BYTES,
        .shared_size = (shared_size + SHARED_PIECE - 1) / SHARED_PIECE * SHARED_PIECE,
        .local_size = kernel->local_size,
        .variables = launch->function->variables,
    };
    if (shared_size > MOST_SHARED_BYTES) gpuimg_lacks("a kernel with so much shared memory");
    memcpy((void *)block.parameters, launch->parameters, launch->parameters_size);
    for (block.id.z = 0; block.id.z < block.grid.z; block.id.z++)
        for (block.id.y = 0; block.id.y < block.grid.y; block.id.y++)
            for (block.id.x = 0; block.id.x < block.grid.x; block.id.x++)
                run_block(kernel, &block, block.shared + MOST_SHARED_BYTES);
}

static enum ending run_to_an_end(const struct launch *launch) {
    enum ending ending = setjmp(launch_end);
    if (ending == FINISHED) run_grid(launch);
    return ending;
}

static CUresult report(CUfunction function, enum ending ending) {
    if (ending == LACKED) gpuimg_cannot_compute(ending_detail);
    if (ending == FINISHED || is_anything_uncomputed()) return CUDA_SUCCESS;
    fprintf(stderr, "gpuimg's simulated card stopped the kernel %.200s, because %s.\n", function->name, ending_detail);
    record((struct event){
        .kind = ending == HUNG ? "hung" : "faulted",
        .module = function->module->code,
        .kernel = function->name,
        .detail = ending_detail,
    });
    return ending == HUNG ? CUDA_ERROR_LAUNCH_TIMEOUT : CUDA_ERROR_LAUNCH_FAILED;
}

static bool is_possible(const CUlaunchConfig *how) {
    u128 threads = (u128)how->blockDimX * how->blockDimY * how->blockDimZ;
    if (threads == 0 || threads > MOST_THREADS || !how->gridDimX || !how->gridDimY || !how->gridDimZ) return false;
    u32 most_in_y_and_z = card_attribute(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y);
    return how->gridDimY <= most_in_y_and_z && how->gridDimZ <= most_in_y_and_z;
}

static CUresult run_launch(const void *data) {
    const struct launch *launch = data;
    pthread_mutex_lock(&lock);
    note_work();
    // TensorFlow's threads flush subnormal numbers to zero, and a card does so only where it is told to.
    fenv_t callers;
    fegetenv(&callers);
    fesetenv(FE_DFL_ENV);
    __builtin_ia32_ldmxcsr(0x1f80);  // older versions of glibc leave the flushing on
    CUresult result = report(launch->function, run_to_an_end(launch));
    fesetenv(&callers);
    pthread_mutex_unlock(&lock);
    return result;
}

CUresult prepare_launch(struct work *work, const CUlaunchConfig *how, CUfunction function, void **arguments,
                        void **extra) {
    if (is_forked) return CUDA_ERROR_NOT_INITIALIZED;
    CUresult result = load_function(function);
    if (result != CUDA_SUCCESS) return result;
    if (!is_possible(how)) return CUDA_ERROR_INVALID_VALUE;
    pthread_mutex_lock(&lock);
    if (!function->kernel && !function->lacked && !load_kernel(function)) function->lacked = last_uncomputed();
    pthread_mutex_unlock(&lock);
    if (function->lacked)
        *work = uncomputable(function->lacked);
    else
        *work = (struct work){run_launch, new_launch(function, how, arguments, extra)};
    return work->data ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *how, CUfunction function, void **arguments, void **extra) {
    struct work work;
    return prepare_launch(&work, how, function, arguments, extra) ?: gpuimg_submit(work);
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                        unsigned block_y, unsigned block_z, unsigned shared_size, CUstream stream, void **arguments,
                        void **extra) {
    CUlaunchConfig how = {grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_size, stream, NULL, 0};
    return cuLaunchKernelEx(&how, function, arguments, extra);
}
