// Opens the current library. Each bridge has its own copy of this file, compiled with CURRENT_SONAME.

#include "bridge.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

// gpuimg's audit knows a bridge by this section, and follows it to the library that computes.
__attribute__((used, section(".gpuimg_bridge"))) static const char current_soname[] = CURRENT_SONAME;

static void *current_library;

// TensorFlow has a stub of each CUDA function, which leads to a bridge. Where a program has made those stubs global,
// the current libraries would call them in place of each other, unless they are opened with RTLD_DEEPBIND.
// Other programs do without it, because it would also hide a preloaded malloc, such as tcmalloc, from the library.
static bool stubs_are_global(void) {
    void *program = dlopen(NULL, RTLD_LAZY);
    bool found = dlsym(program, "cublasCreate_v2") != NULL;
    dlclose(program);
    return found;
}

// cuDNN would open its parts itself, without that flag. It reports any that is missing once it needs it.
static void open_parts_of_cudnn(int flags) {
    const char *parts[] = {"graph", "ops", "cnn", "adv", "heuristic", "engines_precompiled", "engines_runtime_compiled"};
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) {
        char soname[100];
        snprintf(soname, sizeof soname, "libcudnn_%s%s", parts[i], strchr(current_soname, '.'));
        dlopen(soname, flags);
    }
}

static void open_current_library(void) {
    // Both libraries have the same function names, so the current one's must stay local.
    int flags = RTLD_LAZY | RTLD_LOCAL;
    if (stubs_are_global()) {
        flags |= RTLD_DEEPBIND;
        if (strstr(current_soname, "libcudnn.")) open_parts_of_cudnn(flags);
    }
    current_library = dlopen(current_soname, flags);
    if (!current_library) fprintf(stderr, "gpuimg's bridge cannot open %s: %s\n", current_soname, dlerror());
}

void *current_function(const char *name) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_current_library);
    if (!current_library) return NULL;
    void *function = dlsym(current_library, name);
    if (!function) fprintf(stderr, "gpuimg's bridge finds no %s in %s\n", name, current_soname);
    return function;
}

void say_lost(const char *name, atomic_flag *has_said) {
    if (atomic_flag_test_and_set(has_said)) return;
    fprintf(stderr, "gpuimg's bridge does not support %s, which %s no longer has. Run this operation on the CPU.\n",
            name, current_soname);
}
