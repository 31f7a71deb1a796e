// Loads libraries before the program starts, as LD_PRELOAD does, but keeps their functions out of the global scope.

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

__attribute__((constructor)) static void load_local_libraries(void) {
    char *paths = strdup(getenv("GPUIMG_SIMULATED_LOCAL_LIBRARIES") ?: "");
    char *rest = paths;
    for (char *path; (path = strsep(&rest, " "));)
        if (*path && !dlopen(path, RTLD_LAZY | RTLD_LOCAL)) fprintf(stderr, "gpuimg's simulated card: %s\n", dlerror());
    free(paths);
}
