// The card and driver that gpuimg asked for, and the log in which it learns what happened.

#include <dlfcn.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "simulator.h"

// gpuimg knows the card by this name, and takes it for no GPU.
const char CARD_NAME[] = "gpuimg simulated card";
const char BUS_ID[] = "0000:ff:1f.0";
const size_t CARD_MEMORY = 16ul << 30;

struct settings settings;

static const char *setting(const char *name) {
    const char *value = getenv(name);
    return value ? strdup(value) : "";
}

// Before the constructors that use them.
__attribute__((constructor(101))) static void read_settings(void) {
    settings.capability = atoi(setting("GPUIMG_SIMULATED_CAPABILITY"));
    settings.driver = setting("GPUIMG_SIMULATED_DRIVER");
    settings.driver_cuda = atoi(setting("GPUIMG_SIMULATED_DRIVER_CUDA"));
    settings.driver_ptx = atoi(setting("GPUIMG_SIMULATED_DRIVER_PTX"));
    settings.runtime = atoi(setting("GPUIMG_SIMULATED_RUNTIME"));
    settings.maths = atoi(setting("GPUIMG_SIMULATED_MATHS"));
    settings.cudnn = setting("GPUIMG_SIMULATED_CUDNN");
    settings.set_aside = setting("GPUIMG_SIMULATED_SET_ASIDE");
    settings.ptxas = setting("GPUIMG_SIMULATED_PTXAS");
    settings.ptxas_seconds = atoi(setting("GPUIMG_SIMULATED_PTXAS_SECONDS"));
    settings.block_seconds = atoi(setting("GPUIMG_SIMULATED_BLOCK_SECONDS"));
    settings.folder = setting("GPUIMG_SIMULATED_FOLDER");
    settings.log = setting("GPUIMG_SIMULATED_LOG");
}

// The limits are those that every card from Kepler on meets or passes. The sizes are those of a modest card.
int card_attribute(CUdevice_attribute attribute) {
    switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: return settings.capability / 10;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: return settings.capability % 10;
    case CU_DEVICE_ATTRIBUTE_WARP_SIZE: return 32;
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR:
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X:
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y: return 1024;
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z: return 64;
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X: return 0x7fffffff;
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y:
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z: return 0xffff;
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR: return 16;
    case CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK:
    case CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR:
    case CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY:
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR: return 64 << 10;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK:
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: return 48 << 10;
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: return 40;
    case CU_DEVICE_ATTRIBUTE_CLOCK_RATE: return 1500000;  // in kHz
    case CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE: return 5000000;
    case CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH: return 256;
    case CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE: return 4 << 20;
    case CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT: return 512;
    case CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING:
    case CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY:
    case CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED: return 1;
    default: return 0;
    }
}

// Callers compare handles and keep them in maps, but never look behind them.
void *new_handle(void) {
    static size_t last = 1 << 20;
    return (void *)__atomic_add_fetch(&last, 16, __ATOMIC_RELAXED);
}

const char *error_name(CUresult error) {
#define NAMED(name) \
    case name: return #name
    switch (error) {
        NAMED(CUDA_SUCCESS);
        NAMED(CUDA_ERROR_INVALID_VALUE);
        NAMED(CUDA_ERROR_OUT_OF_MEMORY);
        NAMED(CUDA_ERROR_NOT_INITIALIZED);
        NAMED(CUDA_ERROR_NO_DEVICE);
        NAMED(CUDA_ERROR_INVALID_IMAGE);
        NAMED(CUDA_ERROR_NO_BINARY_FOR_GPU);
        NAMED(CUDA_ERROR_INVALID_PTX);
        NAMED(CUDA_ERROR_UNSUPPORTED_PTX_VERSION);
        NAMED(CUDA_ERROR_INVALID_HANDLE);
        NAMED(CUDA_ERROR_NOT_FOUND);
        NAMED(CUDA_ERROR_NOT_SUPPORTED);
        NAMED(CUDA_ERROR_LAUNCH_FAILED);
        NAMED(CUDA_ERROR_LAUNCH_TIMEOUT);
    default: return "CUDA_ERROR_UNKNOWN";
    }
}

void record(struct event event) {
    // A module that lies in no library was made at run time.
    Dl_info owner = {0};
    if (!dladdr(event.module, &owner)) owner.dli_fname = "";
    const char *detail = event.detail ? event.detail : "";
    char line[2048];
    int length = snprintf(line, sizeof line, "%s\t%.500s\t%tx\t%.200s\t%zu\t%.3f\t%.*s\n", event.kind, owner.dli_fname,
                          (const char *)event.module - (const char *)owner.dli_fbase, event.kernel ? event.kernel : "",
                          event.ptx_bytes, event.seconds, (int)strnlen(detail, 500), detail);
    // One write to a file that is open for appending is not mixed with those of other threads and processes.
    int log = open(settings.log, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (log < 0 || write(log, line, length) < 0) perror("gpuimg's simulated card cannot write its log");
    if (log >= 0) close(log);
}

void note_work(void) {
    static bool has_worked;
    if (!__atomic_exchange_n(&has_worked, true, __ATOMIC_RELAXED)) record((struct event){.kind = "launched"});
}

double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

char *text(const char *format, ...) {
    char *result;
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&result, format, arguments) < 0) abort();
    va_end(arguments);
    return result;
}
