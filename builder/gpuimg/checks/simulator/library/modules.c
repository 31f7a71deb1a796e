// The driver's rule for a module: machine code that fits the card, else PTX that it can compile, else an error.

#include <elf.h>
#include <fcntl.h>
#include <lz4.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>
#include <zstd.h>

#include "simulator.h"

// A fat binary is a header followed by entries. payload/fatbin.py reads the same format.
#define FAT_BINARY_MAGIC 0xBA55ED50
#define WRAPPER_MAGIC 0x466243B1

struct fat_binary {
    uint32_t magic;
    uint16_t version, header_size;
    uint64_t payload_size;
} __attribute__((packed));

// What nvcc hands to the runtime.
struct wrapper {
    uint32_t magic, version;
    const struct fat_binary *fat_binary;
};

struct entry {
    uint16_t kind, unused_1;
    uint32_t header_size;
    uint64_t payload_size;
    uint32_t compressed_size, unused_2[2], architecture;
    uint64_t unused_3, flags, unused_4, unpacked_size;
} __attribute__((packed));

enum { PTX = 1, MACHINE_CODE = 2 };
enum { LZ4 = 0x2000, ZSTD = 0x8000, ONE_ARCHITECTURE = 0x100000, ONE_FAMILY = 0x200000 };

struct choice {
    const struct entry *machine_code;
    const struct entry *ptx;        // the newest that the card could take
    const struct entry *newer_ptx;  // the oldest of the others
    char held[200];                 // all that there was, for the refusal
};

static bool fits(int kind, int architecture, uint64_t flags) {
    if (flags & ONE_ARCHITECTURE) return architecture == settings.capability;
    bool same_major = architecture / 10 == settings.capability / 10;
    if ((kind == MACHINE_CODE || flags & ONE_FAMILY) && !same_major) return false;
    return architecture <= settings.capability;
}

static struct choice choose(const struct fat_binary *fat_binary) {
    struct choice choice = {0};
    const char *position = (const char *)fat_binary + fat_binary->header_size;
    const char *end = position + fat_binary->payload_size;
    while (position < end) {
        const struct entry *entry = (const void *)position;
        if (entry->header_size == 0) break;
        position += entry->header_size + entry->payload_size;
        if (entry->kind != PTX && entry->kind != MACHINE_CODE) continue;

        size_t length = strlen(choice.held);
        snprintf(choice.held + length, sizeof choice.held - length, " %s_%u%s", entry->kind == PTX ? "compute" : "sm",
                 entry->architecture, entry->flags & ONE_ARCHITECTURE ? "a" : "");
        bool is_fit = fits(entry->kind, entry->architecture, entry->flags);
        if (entry->kind == MACHINE_CODE) {
            if (is_fit) choice.machine_code = entry;
        } else if (is_fit) {
            if (!choice.ptx || entry->architecture > choice.ptx->architecture) choice.ptx = entry;
        } else if (!choice.newer_ptx || entry->architecture < choice.newer_ptx->architecture) {
            choice.newer_ptx = entry;
        }
    }
    return choice;
}

static size_t unpacked_size(const struct entry *entry) {
    return entry->flags & (LZ4 | ZSTD) ? entry->unpacked_size : entry->payload_size;
}

static const char *payload_of(const struct entry *entry) { return (const char *)entry + entry->header_size; }

// NULL if it is damaged. The caller frees it.
static char *unpack(const struct entry *entry) {
    const char *payload = payload_of(entry);
    size_t size = unpacked_size(entry);
    char *code = calloc(size + 1, 1);
    if (!code) return NULL;
    bool is_whole = true;
    if (entry->flags & LZ4)
        is_whole = LZ4_decompress_safe(payload, code, entry->compressed_size, size) >= 0;
    else if (entry->flags & ZSTD)
        is_whole = !ZSTD_isError(ZSTD_decompress(code, size, payload, entry->compressed_size));
    else
        memcpy(code, payload, size);
    if (is_whole) return code;
    free(code);
    return NULL;
}

static CUresult refuse_for_lack_of_code(const void *module, const char *kernel, const char *held) {
    char detail[300];
    snprintf(detail, sizeof detail, "CUDA_ERROR_NO_BINARY_FOR_GPU: its code is for%s", *held ? held : " no GPU");
    record((struct event){.kind = "refused", .module = module, .kernel = kernel, .detail = detail});
    return CUDA_ERROR_NO_BINARY_FOR_GPU;
}

static CUresult load_fat_binary(const struct fat_binary *fat_binary, const char *kernel) {
    struct choice choice = choose(fat_binary);
    if (choice.machine_code) return CUDA_SUCCESS;
    if (!choice.ptx) return refuse_for_lack_of_code(fat_binary, kernel, choice.held);
    char *ptx = unpack(choice.ptx);
    if (!ptx) {
        record((struct event){.kind = "unjudged", .module = fat_binary, .detail = "its PTX cannot be unpacked"});
        return CUDA_SUCCESS;
    }
    CUresult result = compile_ptx(fat_binary, kernel, ptx);
    free(ptx);
    return result;
}

static CUresult load_machine_code(const Elf64_Ehdr *header) {
    // The architecture moved up by one byte with version 8 of the format.
    int architecture = (header->e_flags >> (header->e_ident[EI_ABIVERSION] >= 8 ? 8 : 0)) & 0xff;
    if (fits(MACHINE_CODE, architecture, 0)) return CUDA_SUCCESS;
    char held[16];
    snprintf(held, sizeof held, " sm_%d", architecture);
    return refuse_for_lack_of_code(header, NULL, held);
}

static bool starts_with(const void *module, uint32_t magic) { return memcmp(module, &magic, sizeof magic) == 0; }

static const void *unwrapped(const void *module) {
    return starts_with(module, WRAPPER_MAGIC) ? ((const struct wrapper *)module)->fat_binary : module;
}

size_t size_of_code(const void *code) {
    if (starts_with(code, FAT_BINARY_MAGIC)) {
        const struct fat_binary *fat_binary = code;
        return fat_binary->header_size + fat_binary->payload_size;
    }
    if (memcmp(code, ELFMAG, SELFMAG) != 0) return strlen(code);
    const Elf64_Ehdr *header = code;
    return MAX(header->e_shoff + header->e_shnum * header->e_shentsize,
               header->e_phoff + header->e_phnum * header->e_phentsize);
}

CUresult judge_code(const void *module, const char *kernel) {
    if (!module) return CUDA_ERROR_INVALID_VALUE;
    module = unwrapped(module);
    if (starts_with(module, FAT_BINARY_MAGIC)) return load_fat_binary(module, kernel);
    if (memcmp(module, ELFMAG, SELFMAG) == 0) return load_machine_code(module);
    return compile_ptx(module, kernel, module);
}

// Notes a module that the driver would have to compile, were it loaded.
static void announce_module(const void *module) {
    module = unwrapped(module);
    if (!starts_with(module, FAT_BINARY_MAGIC)) return;
    struct choice choice = choose(module);
    if (!choice.machine_code && choice.ptx)
        record((struct event){.kind = "waiting", .module = module, .ptx_bytes = unpacked_size(choice.ptx)});
}

CUresult load_module(CUmodule *module, const void *code) {
    *module = NULL;
    CUresult result = judge_code(code, NULL);
    if (result != CUDA_SUCCESS) return result;
    // The caller may free its own.
    size_t size = size_of_code(unwrapped(code));
    *module = malloc(sizeof **module);
    **module = (struct CUmod_st){.code = memcpy(calloc(size + 1, 1), unwrapped(code), size), .is_judged = true};
    return CUDA_SUCCESS;
}

CUmodule register_module(const void *code) {
    announce_module(code);
    CUmodule module = malloc(sizeof *module);
    *module = (struct CUmod_st){.code = unwrapped(code), .is_registered = true};
    return module;
}

CUfunction new_function(CUmodule module, const char *name) {
    CUfunction function = malloc(sizeof *function);
    *function = (struct CUfunc_st){.module = module, .name = strdup(name)};
    return function;
}

CUresult load_function(CUfunction function) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    if (!function) return CUDA_ERROR_INVALID_HANDLE;
    CUmodule module = function->module;
    pthread_mutex_lock(&lock);
    if (!module->is_judged) {
        module->result = judge_code(module->code, function->name);
        module->is_judged = true;
    }
    pthread_mutex_unlock(&lock);
    return module->result;
}

static const char *set_aside, *end_of_set_aside;

static void map_set_aside(void) {
    int file = open(settings.set_aside, O_RDONLY | O_CLOEXEC);
    if (file < 0) return;
    size_t size = lseek(file, 0, SEEK_END);
    const char *content = mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0);
    close(file);
    if (content != MAP_FAILED) set_aside = content, end_of_set_aside = content + size;
}

// The PTX that gpuimg compiled into this machine code, if it was set aside.
static const struct entry *ptx_set_aside(const struct entry *machine_code) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, map_set_aside);
    for (const char *next = set_aside; machine_code && next < end_of_set_aside; next += size_of_code(next)) {
        if (!starts_with(next, FAT_BINARY_MAGIC)) break;
        struct choice choice = choose((const void *)next);
        const struct entry *other = choice.machine_code;
        if (other && other->payload_size == machine_code->payload_size &&
            memcmp(payload_of(other), payload_of(machine_code), other->payload_size) == 0)
            return choice.ptx;
    }
    return NULL;
}

// The card runs PTX, even where a real one would take the machine code beside it. Without any PTX, service.py may
// know what the machine code was compiled from.
static const struct entry *entry_to_run(const struct fat_binary *fat_binary) {
    struct choice choice = choose(fat_binary);
    return choice.ptx ?: choice.newer_ptx ?: ptx_set_aside(choice.machine_code) ?: choice.machine_code;
}

int ptx_architecture(CUmodule module) {
    const struct entry *entry = starts_with(module->code, FAT_BINARY_MAGIC) ? entry_to_run(module->code) : NULL;
    return entry ? (int)entry->architecture : settings.capability;
}

char *ask_about(CUmodule module, const char *function, const char *name) {
    const char *code = module->code;
    char *unpacked = NULL;
    if (starts_with(code, FAT_BINARY_MAGIC)) {
        const struct entry *entry = entry_to_run(module->code);
        code = unpacked = entry ? unpack(entry) : NULL;
    }
    if (!code) {
        gpuimg_cannot_compute("a module that cannot be unpacked");
        return NULL;
    }
    char *arguments = text("[\"%s\"]", name);
    char *answer = gpuimg_ask(function, arguments, code, size_of_code(code));
    free(arguments);
    free(unpacked);
    return answer;
}
