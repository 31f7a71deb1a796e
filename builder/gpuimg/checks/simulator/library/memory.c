// The card's memory, kept in the host's. Only pages that are touched take up room.
//
// It is one range, so that a kernel can check an address quickly, and one file, so that service.py can map it too.
// Only memory for the host is not in that file: a program's arrays lie there, and a fork must get its own copy.

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "simulator.h"

// From <linux/memfd.h> and <linux/fcntl.h>, which are newer than the glibc that this is compiled for.
enum { CREATE_MEMORY_FILE = 319, CLOSED_ON_EXEC_AND_SEALABLE = 3, ADD_SEALS = 1033, NEVER_SHRINKS = 2 };
// Unallocated room after each allocation, so that an access just past its end is seen.
enum { GAP = 16 * PAGE_SIZE };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int file = -1;
static char *memory;
static struct allocation *allocations;  // in the order of their addresses
static size_t used;
bool is_forked, has_registered_memory;

static void note_fork(void) { is_forked = true; }

static void map_memory(void) {
    pthread_atfork(NULL, NULL, note_fork);
    file = syscall(CREATE_MEMORY_FILE, "gpuimg-simulated-card", CLOSED_ON_EXEC_AND_SEALABLE);
    bool has_file = file >= 0 && ftruncate(file, MEMORY_SIZE) == 0 && fcntl(file, ADD_SEALS, NEVER_SHRINKS) == 0;
    memory = has_file ? mmap(NULL, MEMORY_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0) : MAP_FAILED;
    if (memory == MAP_FAILED) {
        perror("gpuimg's simulated card cannot map its memory");
        memory = NULL;
    } else {
        madvise(memory, MEMORY_SIZE, MADV_DONTDUMP);
    }
}

char *whole_memory(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, map_memory);
    return memory;
}

int memory_file(void) { return whole_memory() ? file : -1; }

static size_t pages_of(size_t size) { return (size + PAGE_SIZE - 1) / PAGE_SIZE; }

// The table of pages holds the place of each, or 0.
static bool map_pages(const struct allocation *allocation) {
    size_t pages = pages_of(allocation->size);
    int private = MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    if (allocation->place == ON_HOST &&
        mmap(allocation->start, pages * PAGE_SIZE, PROT_READ | PROT_WRITE, private, -1, 0) == MAP_FAILED)
        return false;
    memset(memory + (allocation->start - memory) / PAGE_SIZE, allocation->place, pages);
    return true;
}

static void unmap_pages(const struct allocation *allocation) {
    size_t offset = allocation->start - memory, pages = pages_of(allocation->size);
    memset(memory + offset / PAGE_SIZE, 0, pages);
    if (allocation->place == ON_HOST)
        mmap(allocation->start, pages * PAGE_SIZE, PROT_READ | PROT_WRITE, MAP_FIXED | MAP_SHARED, file, offset);
    madvise(allocation->start, pages * PAGE_SIZE, MADV_DONTDUMP);
    madvise(allocation->start, pages * PAGE_SIZE, MADV_REMOVE);
}

// The link that leads to the allocation that holds an address, or else the NULL that ends the list.
static struct allocation **link_to(const void *address) {
    struct allocation **link = &allocations;
    while (*link && (size_t)((const char *)address - (*link)->start) >= (*link)->size) link = &(*link)->next;
    return link;
}

CUresult allocate(void *pointer_to_pointer, size_t size, enum place place) {
    if (is_forked) return CUDA_ERROR_NOT_INITIALIZED;
    if (size == 0) size = 1;
    if (!whole_memory() || size > MEMORY_SIZE) return CUDA_ERROR_OUT_OF_MEMORY;
    size_t room = pages_of(size) * PAGE_SIZE + GAP;
    pthread_mutex_lock(&lock);
    char *start = memory + MEMORY_SIZE / PAGE_SIZE + GAP;  // after the table of pages
    struct allocation **link = &allocations;
    for (; *link && start + room > (*link)->start; link = &(*link)->next)
        start = (*link)->start + pages_of((*link)->size) * PAGE_SIZE + GAP;
    struct allocation allocation = {start, size, place, *link};
    bool fits = start + room <= memory + MEMORY_SIZE && map_pages(&allocation);
    if (fits) {
        *link = COPY_OF(allocation);
        if (place == ON_DEVICE) used += size;
        memcpy(pointer_to_pointer, &start, sizeof start);
    }
    pthread_mutex_unlock(&lock);
    return fits ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult release(void *start) {
    if (is_forked) return CUDA_ERROR_NOT_INITIALIZED;
    pthread_mutex_lock(&lock);
    struct allocation **link = link_to(start), *allocation = *link;
    if (allocation) {
        *link = allocation->next;
        if (allocation->place == ON_DEVICE) used -= allocation->size;
        unmap_pages(allocation);
        free(allocation);
    }
    pthread_mutex_unlock(&lock);
    return CUDA_SUCCESS;
}

struct allocation allocation_at(const void *address) {
    pthread_mutex_lock(&lock);
    struct allocation *found = *link_to(address), copy = found ? *found : (struct allocation){0};
    pthread_mutex_unlock(&lock);
    return copy;
}

size_t free_memory(void) { return used < CARD_MEMORY ? CARD_MEMORY - used : 0; }

// The driver's functions for memory. Work is done at once, so a stream changes nothing.

CUresult cuMemGetInfo(size_t *free, size_t *total) {
    *free = free_memory();
    *total = CARD_MEMORY;
    return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr *pointer, size_t size) { return allocate(pointer, size, ON_DEVICE); }
CUresult cuMemAllocManaged(CUdeviceptr *pointer, size_t size, unsigned) { return cuMemAlloc(pointer, size); }
CUresult cuMemAllocAsync(CUdeviceptr *pointer, size_t size, CUstream) { return cuMemAlloc(pointer, size); }
CUresult cuMemAllocFromPoolAsync(CUdeviceptr *pointer, size_t size, CUmemoryPool, CUstream) {
    return cuMemAlloc(pointer, size);
}
CUresult cuMemHostAlloc(void **pointer, size_t size, unsigned) { return allocate(pointer, size, ON_HOST); }
CUresult cuMemAllocHost(void **pointer, size_t size) { return allocate(pointer, size, ON_HOST); }
CUresult cuMemFree(CUdeviceptr pointer) { return release((void *)pointer); }
CUresult cuMemFreeAsync(CUdeviceptr pointer, CUstream) { return release((void *)pointer); }
CUresult cuMemHostRegister(void *, size_t, unsigned) { ANSWER(&has_registered_memory, true); }
CUresult cuMemFreeHost(void *pointer) { return release(pointer); }

static bool is_unread_variable(const char *address) {
    return (size_t)(address - UNREAD_VARIABLE) < UNREAD_VARIABLE_SIZE;
}

struct copy {
    void *to;
    const void *from;
    size_t size;
};

static CUresult run_copy(const void *data) {
    const struct copy *copy = data;
    memmove(copy->to, copy->from, copy->size);
    return CUDA_SUCCESS;
}

struct work copying(void *to, const void *from, size_t size) {
    if (is_unread_variable(to) || is_unread_variable(from))
        return uncomputable("a copy to or from a variable of a module");
    struct copy copy = {to, from, size};
    return (struct work){run_copy, COPY_OF(copy)};
}

static CUresult copy(void *to, const void *from, size_t size) { return gpuimg_submit(copying(to, from, size)); }

CUresult cuMemcpy(CUdeviceptr to, CUdeviceptr from, size_t size) { return copy((void *)to, (void *)from, size); }
CUresult cuMemcpyHtoD(CUdeviceptr to, const void *from, size_t size) { return copy((void *)to, from, size); }
CUresult cuMemcpyDtoH(void *to, CUdeviceptr from, size_t size) { return copy(to, (void *)from, size); }
CUresult cuMemcpyDtoD(CUdeviceptr to, CUdeviceptr from, size_t size) { return cuMemcpy(to, from, size); }
CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream) { return cuMemcpy(to, from, size); }
CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream) { return cuMemcpy(to, from, size); }
CUresult cuMemcpyPeerAsync(CUdeviceptr to, CUcontext, CUdeviceptr from, CUcontext, size_t size, CUstream) {
    return cuMemcpy(to, from, size);
}
CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t size, CUstream) {
    return cuMemcpyHtoD(to, from, size);
}
CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t size, CUstream) { return cuMemcpyDtoH(to, from, size); }

struct fill {
    void *to;
    unsigned value;
    size_t value_size, count;
};

static CUresult run_fill(const void *data) {
    struct fill fill = *(const struct fill *)data;
    if (fill.value_size == 1) memset(fill.to, fill.value, fill.count);
    for (size_t i = 0; fill.value_size == 2 && i < fill.count; i++) ((u16 *)fill.to)[i] = fill.value;
    for (size_t i = 0; fill.value_size == 4 && i < fill.count; i++) ((u32 *)fill.to)[i] = fill.value;
    return CUDA_SUCCESS;
}

struct work filling(void *to, unsigned value, size_t value_size, size_t count) {
    if (is_unread_variable(to)) return uncomputable("the filling of a variable of a module");
    struct fill fill = {to, value, value_size, count};
    return (struct work){run_fill, COPY_OF(fill)};
}

#define FILLS(name, Value)                                                                                    \
    CUresult name##_v2(CUdeviceptr to, Value value, size_t count) {                                           \
        return gpuimg_submit(filling((void *)to, value, sizeof value, count));                                \
    }                                                                                                         \
    CUresult name##Async(CUdeviceptr to, Value value, size_t count, CUstream) { return name##_v2(to, value, count); }

FILLS(cuMemsetD8, unsigned char)
FILLS(cuMemsetD16, unsigned short)
FILLS(cuMemsetD32, unsigned)

CUresult cuMemGetAddressRange(CUdeviceptr *start, size_t *size, CUdeviceptr pointer) {
    struct allocation allocation = allocation_at((void *)pointer);
    if (!allocation.start) return CUDA_ERROR_NOT_FOUND;
    if (start) *start = (CUdeviceptr)allocation.start;
    if (size) *size = allocation.size;
    return CUDA_SUCCESS;
}

CUresult cuPointerGetAttribute(void *answer, CUpointer_attribute attribute, CUdeviceptr pointer) {
    struct allocation allocation = allocation_at((void *)pointer);
    if (!allocation.start) return CUDA_ERROR_INVALID_VALUE;
    switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT: return cuDevicePrimaryCtxRetain(answer, 0);
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE: *(unsigned *)answer = allocation.place; return CUDA_SUCCESS;
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL: *(int *)answer = 0; return CUDA_SUCCESS;
    case CU_POINTER_ATTRIBUTE_IS_MANAGED: *(bool *)answer = false; return CUDA_SUCCESS;
    default: return CUDA_ERROR_NOT_SUPPORTED;
    }
}

// Unlike the function above, this one succeeds with zeros for a pointer that the driver does not know.
CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute *attributes, void **answers, CUdeviceptr pointer) {
    for (unsigned i = 0; i < count; i++) {
        if (cuPointerGetAttribute(answers[i], attributes[i], pointer) == CUDA_SUCCESS) continue;
        bool is_address = attributes[i] == CU_POINTER_ATTRIBUTE_DEVICE_POINTER ||
                          attributes[i] == CU_POINTER_ATTRIBUTE_HOST_POINTER;
        if (is_address || attributes[i] == CU_POINTER_ATTRIBUTE_CONTEXT)
            *(void **)answers[i] = is_address && allocation_at((void *)pointer).start ? (void *)pointer : NULL;
        else
            *(unsigned *)answers[i] = 0;
    }
    return CUDA_SUCCESS;
}

// Only an instruction that the card lacks would read such a description of a tensor.
CUresult cuTensorMapEncodeTiled(CUtensorMap *map, CUtensorMapDataType, cuuint32_t, void *, const cuuint64_t *,
                                const cuuint64_t *, const cuuint32_t *, const cuuint32_t *, CUtensorMapInterleave,
                                CUtensorMapSwizzle, CUtensorMapL2promotion, CUtensorMapFloatOOBfill) {
    memset(map, 0, sizeof *map);
    return CUDA_SUCCESS;
}

// With virtual memory management, a range is usable as soon as it is reserved.

CUresult cuMemGetAllocationGranularity(size_t *size, const CUmemAllocationProp *, CUmemAllocationGranularity_flags) {
    *size = 4096;
    return CUDA_SUCCESS;
}

CUresult cuMemAddressReserve(CUdeviceptr *pointer, size_t size, size_t, CUdeviceptr, unsigned long long) {
    return cuMemAlloc(pointer, size);
}
CUresult cuMemAddressFree(CUdeviceptr pointer, size_t) { return cuMemFree(pointer); }

CUresult cuMemCreate(CUmemGenericAllocationHandle *handle, size_t, const CUmemAllocationProp *, unsigned long long) {
    *handle = (CUmemGenericAllocationHandle)new_handle();
    return CUDA_SUCCESS;
}
