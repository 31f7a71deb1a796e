// The driver's functions, but for memory, variables, launches and graphs.
// There is one card with one context, and work is done at once.

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "simulator.h"

CUresult cuInit(unsigned) {
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    return !visible || *visible == '0' ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

CUresult cuDriverGetVersion(int *version) { ANSWER(version, settings.driver_cuda); }
CUresult cuGetErrorName(CUresult error, const char **name) { ANSWER(name, error_name(error)); }
CUresult cuGetErrorString(CUresult error, const char **text) { ANSWER(text, error_name(error)); }

// Gives the newest version of a function, which is the one that cuda.h names.
CUresult cuGetProcAddress(const char *name, void **function, int, cuuint64_t, CUdriverProcAddressQueryResult *status) {
    char versioned[200];
    snprintf(versioned, sizeof versioned, "%s_v2", name);
    *function = dlsym(RTLD_DEFAULT, versioned);
    if (!*function) *function = dlsym(RTLD_DEFAULT, name);
    if (status) *status = *function ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
    return CUDA_SUCCESS;
}

// The card

CUresult cuDeviceGetCount(int *count) { ANSWER(count, 1); }
CUresult cuDeviceGet(CUdevice *device, int) { ANSWER(device, 0); }
CUresult cuDeviceTotalMem(size_t *bytes, CUdevice) { ANSWER(bytes, CARD_MEMORY); }
CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice) { ANSWER(uuid, (CUuuid){0}); }
CUresult cuDeviceGetDefaultMemPool(CUmemoryPool *pool, CUdevice) { ANSWER(pool, new_handle()); }
CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice) {
    ANSWER(value, card_attribute(attribute));
}

CUresult cuDeviceComputeCapability(int *major, int *minor, CUdevice) {
    *major = settings.capability / 10;
    ANSWER(minor, settings.capability % 10);
}

// TensorFlow 1.13 takes its limits from here.
CUresult cuDeviceGetProperties(CUdevprop *properties, CUdevice) {
    *properties = (CUdevprop){
        .maxThreadsPerBlock = CARDS(MAX_THREADS_PER_BLOCK),
        .maxThreadsDim = {CARDS(MAX_BLOCK_DIM_X), CARDS(MAX_BLOCK_DIM_Y), CARDS(MAX_BLOCK_DIM_Z)},
        .maxGridSize = {CARDS(MAX_GRID_DIM_X), CARDS(MAX_GRID_DIM_Y), CARDS(MAX_GRID_DIM_Z)},
        .sharedMemPerBlock = CARDS(MAX_SHARED_MEMORY_PER_BLOCK),
        .totalConstantMemory = CARDS(TOTAL_CONSTANT_MEMORY),
        .SIMDWidth = CARDS(WARP_SIZE),
        .regsPerBlock = CARDS(MAX_REGISTERS_PER_BLOCK),
        .clockRate = CARDS(CLOCK_RATE),
        .textureAlign = CARDS(TEXTURE_ALIGNMENT),
    };
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int size, CUdevice) {
    snprintf(name, size, "%s", CARD_NAME);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetPCIBusId(char *id, int size, CUdevice) {
    snprintf(id, size, "%s", BUS_ID);
    return CUDA_SUCCESS;
}

// The context

static char the_context;
static __thread CUcontext current;

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice) { ANSWER(context, (CUcontext)&the_context); }
CUresult cuCtxSetCurrent(CUcontext context) { ANSWER(&current, context); }
CUresult cuCtxGetCurrent(CUcontext *context) { ANSWER(context, current); }
CUresult cuCtxGetApiVersion(CUcontext, unsigned *version) { ANSWER(version, 3020); }
CUresult cuCtxGetDevice(CUdevice *device) { ANSWER(device, 0); }

CUresult cuDevicePrimaryCtxGetState(CUdevice, unsigned *flags, int *is_active) {
    *flags = 0;
    ANSWER(is_active, 0);
}

CUresult cuCtxGetStreamPriorityRange(int *least, int *greatest) {
    if (least) *least = 0;
    if (greatest) *greatest = -1;
    return CUDA_SUCCESS;
}

// Streams and events

CUresult cuStreamCreate(CUstream *stream, unsigned) { ANSWER(stream, new_handle()); }
CUresult cuStreamCreateWithPriority(CUstream *stream, unsigned, int) { ANSWER(stream, new_handle()); }
CUresult cuStreamGetCtx(CUstream, CUcontext *context) { return cuDevicePrimaryCtxRetain(context, 0); }
CUresult cuEventCreate(CUevent *event, unsigned) { ANSWER(event, new_handle()); }
CUresult cuEventElapsedTime(float *milliseconds, CUevent, CUevent) { ANSWER(milliseconds, 1); }

CUresult cuStreamAddCallback(CUstream stream, CUstreamCallback callback, void *data, unsigned) {
    callback(stream, CUDA_SUCCESS, data);
    return CUDA_SUCCESS;
}

CUresult cuLaunchHostFunc(CUstream, CUhostFn function, void *data) {
    function(data);
    return CUDA_SUCCESS;
}

// Modules and kernels

CUresult cuModuleLoadData(CUmodule *handle, const void *module) { return load_module(handle, module); }
CUresult cuModuleLoadFatBinary(CUmodule *handle, const void *module) { return cuModuleLoadData(handle, module); }
CUresult cuModuleLoadDataEx(CUmodule *handle, const void *module, unsigned, CUjit_option *, void **) {
    return cuModuleLoadData(handle, module);
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
    *function = module ? new_function(module, name) : NULL;
    return module ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

CUresult cuModuleGetTexRef(CUtexref *texture, CUmodule, const char *) { ANSWER(texture, new_handle()); }

// Each part is judged as it is added. The last stands for the linked whole, so the kernels of any other are missing.
struct CUlinkState_st {
    void *last;
    size_t size;
};

CUresult cuLinkCreate(unsigned, CUjit_option *, void **, CUlinkState *state) {
    ANSWER(state, calloc(1, sizeof **state));
}

CUresult cuLinkAddData(CUlinkState state, CUjitInputType, void *part, size_t size, const char *, unsigned,
                       CUjit_option *, void **) {
    free(state->last);
    state->last = memcpy(calloc(size + 1, 1), part, size);  // PTX may come without its final zero
    state->size = size + 1;
    return judge_code(state->last, NULL);
}

CUresult cuLinkComplete(CUlinkState state, void **module, size_t *size) {
    *size = state->size;
    ANSWER(module, state->last);
}

CUresult cuLinkDestroy(CUlinkState state) {
    free(state->last);
    free(state);
    return CUDA_SUCCESS;
}

CUresult cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction function) {
    switch (attribute) {
    case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK: ANSWER(value, CARDS(MAX_THREADS_PER_BLOCK));
    // CUB sizes its launches by this, and they must fit the sizes in the PTX.
    case CU_FUNC_ATTRIBUTE_PTX_VERSION: ANSWER(value, ptx_architecture(function->module));
    case CU_FUNC_ATTRIBUTE_BINARY_VERSION: ANSWER(value, settings.capability);
    default: ANSWER(value, 0);
    }
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, CUfunction, int, size_t) { ANSWER(blocks, 1); }
CUresult cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *blocks, CUfunction, int, size_t, unsigned) {
    ANSWER(blocks, 1);
}
