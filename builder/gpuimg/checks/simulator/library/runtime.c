// The CUDA runtime. nvcc's code registers each module as its library loads, and the driver gets it at the first launch.

#include <cuda_runtime_api.h>
#include <pthread.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "simulator.h"

// Errors. Those of the driver have the same numbers here.

static __thread cudaError_t last_error;

static cudaError_t remembered(int error) {
    if (error) last_error = error;
    return error;
}

cudaError_t cudaPeekAtLastError(void) { return last_error; }

cudaError_t cudaGetLastError(void) {
    cudaError_t error = last_error;
    last_error = cudaSuccess;
    return error;
}

const char *cudaGetErrorString(cudaError_t error) {
    switch (error) {
    case cudaSuccess: return "no error";
    case cudaErrorMemoryAllocation: return "out of memory";
    case cudaErrorInsufficientDriver: return "CUDA driver version is insufficient for CUDA runtime version";
    case cudaErrorInvalidDeviceFunction: return "invalid device function";
    case cudaErrorNoDevice: return "no CUDA-capable device is detected";
    case cudaErrorNoKernelImageForDevice: return "no kernel image is available for execution on the device";
    case cudaErrorInvalidPtx: return "a PTX JIT compilation failed";
    case cudaErrorUnsupportedPtxVersion: return "the provided PTX was compiled with an unsupported toolchain.";
    case cudaErrorLaunchTimeout: return "the launch timed out and was terminated";
    case cudaErrorLaunchFailure: return "unspecified launch failure";
    default: return "unknown error";
    }
}

const char *cudaGetErrorName(cudaError_t error) { return error_name((CUresult)error); }

// The card

static cudaError_t start(void) {
    // From CUDA 11 on, any driver of the same major will do.
    int needed = settings.runtime >= 11000 ? settings.runtime / 1000 * 1000 : settings.runtime;
    if (settings.driver_cuda >= needed) return remembered(cuInit(0));
    char detail[200];
    snprintf(detail, sizeof detail, "cudaErrorInsufficientDriver: CUDA %d.%d does not start on driver %s",
             settings.runtime / 1000, settings.runtime % 1000 / 10, settings.driver);
    record((struct event){.kind = "refused", .detail = detail});
    return remembered(cudaErrorInsufficientDriver);
}

cudaError_t cudaSetDevice(int) { return start(); }
cudaError_t cudaGetDevice(int *device) { return *device = 0, start(); }
cudaError_t cudaDriverGetVersion(int *version) { ANSWER(version, settings.driver_cuda); }
cudaError_t cudaRuntimeGetVersion(int *version) { ANSWER(version, settings.runtime); }
cudaError_t cudaMemGetInfo(size_t *free, size_t *total) { return remembered(cuMemGetInfo(free, total)); }
cudaError_t cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr attribute, int) {
    ANSWER(value, card_attribute((CUdevice_attribute)attribute));
}

cudaError_t cudaGetDeviceCount(int *count) {
    cudaError_t error = start();
    *count = error ? 0 : 1;
    return error;
}

cudaError_t cudaGetDeviceProperties_v2(struct cudaDeviceProp *properties, int) {
    *properties = (struct cudaDeviceProp){
        .major = CARDS(COMPUTE_CAPABILITY_MAJOR),
        .minor = CARDS(COMPUTE_CAPABILITY_MINOR),
        .totalGlobalMem = CARD_MEMORY,
        .sharedMemPerBlock = CARDS(MAX_SHARED_MEMORY_PER_BLOCK),
        .sharedMemPerBlockOptin = CARDS(MAX_SHARED_MEMORY_PER_BLOCK_OPTIN),
        .sharedMemPerMultiprocessor = CARDS(MAX_SHARED_MEMORY_PER_MULTIPROCESSOR),
        .regsPerBlock = CARDS(MAX_REGISTERS_PER_BLOCK),
        .regsPerMultiprocessor = CARDS(MAX_REGISTERS_PER_MULTIPROCESSOR),
        .warpSize = CARDS(WARP_SIZE),
        .maxThreadsPerBlock = CARDS(MAX_THREADS_PER_BLOCK),
        .maxThreadsPerMultiProcessor = CARDS(MAX_THREADS_PER_MULTIPROCESSOR),
        .maxThreadsDim = {CARDS(MAX_BLOCK_DIM_X), CARDS(MAX_BLOCK_DIM_Y), CARDS(MAX_BLOCK_DIM_Z)},
        .maxGridSize = {CARDS(MAX_GRID_DIM_X), CARDS(MAX_GRID_DIM_Y), CARDS(MAX_GRID_DIM_Z)},
        .multiProcessorCount = CARDS(MULTIPROCESSOR_COUNT),
        .clockRate = CARDS(CLOCK_RATE),
        .memoryClockRate = CARDS(MEMORY_CLOCK_RATE),
        .memoryBusWidth = CARDS(GLOBAL_MEMORY_BUS_WIDTH),
        .l2CacheSize = CARDS(L2_CACHE_SIZE),
        .unifiedAddressing = CARDS(UNIFIED_ADDRESSING),
    };
    strcpy(properties->name, CARD_NAME);
    return start();
}

// The header is that of CUDA 12. In CUDA 11 the structure ends sooner, and in CUDA 10 it also lacks a field.
#undef cudaGetDeviceProperties
cudaError_t cudaGetDeviceProperties(char *properties, int device) {
#define AT(field) offsetof(struct cudaDeviceProp, field)
    struct cudaDeviceProp newest;
    cudaError_t error = cudaGetDeviceProperties_v2(&newest, device);
    if (settings.runtime >= 13000) {
        record((struct event){.kind = "lacking", .detail = "it does not know how CUDA 13 describes a card"});
        return remembered(cudaErrorNotSupported);
    }
    if (settings.runtime >= 11000) {
        memcpy(properties, &newest, AT(hostRegisterSupported));
    } else {
        size_t rest = AT(sharedMemPerMultiprocessor) - AT(maxThreadsPerMultiProcessor);
        memcpy(properties, &newest, AT(maxBlocksPerMultiProcessor));
        memcpy(properties + AT(persistingL2CacheMaxSize), &newest.maxThreadsPerMultiProcessor, rest);
    }
    return error;
}

// Memory and streams

cudaError_t cudaMalloc(void **pointer, size_t size) { return remembered(allocate(pointer, size, ON_DEVICE)); }
cudaError_t cudaMallocHost(void **pointer, size_t size) { return remembered(allocate(pointer, size, ON_HOST)); }
cudaError_t cudaHostAlloc(void **pointer, size_t size, unsigned) { return cudaMallocHost(pointer, size); }
cudaError_t cudaHostRegister(void *, size_t, unsigned) { ANSWER(&has_registered_memory, true); }
cudaError_t cudaFree(void *pointer) { return pointer ? remembered(release(pointer)) : start(); }
cudaError_t cudaFreeHost(void *pointer) { return remembered(release(pointer)); }
cudaError_t cudaMemset(void *to, int value, size_t size) {
    return remembered(cuMemsetD8((CUdeviceptr)to, value, size));
}
cudaError_t cudaMemsetAsync(void *to, int value, size_t size, cudaStream_t) { return cudaMemset(to, value, size); }
cudaError_t cudaMemcpy(void *to, const void *from, size_t size, enum cudaMemcpyKind) {
    return remembered(gpuimg_submit(copying(to, from, size)));
}
cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t size, enum cudaMemcpyKind kind, cudaStream_t) {
    return cudaMemcpy(to, from, size, kind);
}
cudaError_t cudaDeviceGetStreamPriorityRange(int *least, int *greatest) {
    return remembered(cuCtxGetStreamPriorityRange(least, greatest));
}
cudaError_t cudaStreamCreate(cudaStream_t *stream) { ANSWER(stream, new_handle()); }
cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned) { ANSWER(stream, new_handle()); }
cudaError_t cudaEventCreate(cudaEvent_t *event) { ANSWER(event, new_handle()); }
cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned) { ANSWER(event, new_handle()); }
cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void *data) {
    return remembered(cuLaunchHostFunc(stream, function, data));
}
cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t callback, void *data, unsigned) {
    return callback(stream, cudaSuccess, data), cudaSuccess;
}

// Kernels. The functions that begin with __cuda are those that nvcc's crt/host_runtime.h declares.

struct registered {
    const void *host_function;
    CUfunction function;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *kernels;  // a tree of tsearch

static int by_host_function(const void *first, const void *second) {
    const struct registered *a = first, *b = second;
    return (a->host_function > b->host_function) - (a->host_function < b->host_function);
}

CUmodule __cudaRegisterFatBinary(const void *code) { return register_module(code); }

void __cudaRegisterFunction(CUmodule module, const void *host_function, const char *name) {
    struct registered *kernel = malloc(sizeof *kernel);
    *kernel = (struct registered){host_function, new_function(module, name)};
    pthread_mutex_lock(&lock);
    tsearch(kernel, &kernels, by_host_function);
    pthread_mutex_unlock(&lock);
}

cudaError_t cudaGetFuncBySymbol(cudaFunction_t *function, const void *host_function) {
    pthread_mutex_lock(&lock);
    struct registered **found = tfind(&(struct registered){.host_function = host_function}, &kernels, by_host_function);
    *function = found ? (*found)->function : NULL;
    pthread_mutex_unlock(&lock);
    if (*function) return remembered(load_function(*function));
    record((struct event){.kind = "lacking", .module = host_function, .detail = "a kernel was never registered"});
    return remembered(cudaErrorInvalidDeviceFunction);
}

cudaError_t cudaLaunchKernel(const void *host_function, dim3 grid, dim3 block, void **arguments, size_t shared_size,
                             cudaStream_t stream) {
    cudaFunction_t function;
    cudaError_t error = cudaGetFuncBySymbol(&function, host_function);
    if (error) return error;
    return remembered(cuLaunchKernel(function, grid.x, grid.y, grid.z, block.x, block.y, block.z, shared_size, stream,
                                     arguments, NULL));
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *how, const void *host_function, void **arguments) {
    return cudaLaunchKernel(host_function, how->gridDim, how->blockDim, arguments, how->dynamicSmemBytes, how->stream);
}

// What stands between <<< and >>>, on its way to the launch. Its own arguments may launch other kernels.
static __thread cudaLaunchConfig_t configurations[16];
static __thread unsigned configuration_count;

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_size, cudaStream_t stream) {
    if (configuration_count == sizeof configurations / sizeof *configurations) return cudaErrorInvalidConfiguration;
    configurations[configuration_count++] =
        (cudaLaunchConfig_t){.gridDim = grid, .blockDim = block, .dynamicSmemBytes = shared_size, .stream = stream};
    return cudaSuccess;
}

cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared_size, cudaStream_t *stream) {
    if (configuration_count == 0) return remembered(cudaErrorMissingConfiguration);
    const cudaLaunchConfig_t *how = &configurations[--configuration_count];
    *grid = how->gridDim;
    *block = how->blockDim;
    *shared_size = how->dynamicSmemBytes;
    ANSWER(stream, how->stream);
}

cudaError_t cudaFuncGetAttributes(struct cudaFuncAttributes *attributes, const void *host_function) {
    // The structure has grown at its end, so only what every CUDA has is written.
    memset(attributes, 0, offsetof(struct cudaFuncAttributes, clusterDimMustBeSet));
    attributes->maxThreadsPerBlock = CARDS(MAX_THREADS_PER_BLOCK);
    attributes->binaryVersion = settings.capability;
    cudaFunction_t function;
    cudaError_t error = cudaGetFuncBySymbol(&function, host_function);
    if (function) attributes->ptxVersion = ptx_architecture(function->module);
    return error;
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, const void *, int, size_t) { ANSWER(blocks, 1); }
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *blocks, const void *, int, size_t, unsigned) {
    ANSWER(blocks, 1);
}
