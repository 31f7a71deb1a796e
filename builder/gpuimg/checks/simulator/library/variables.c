// A module's variables in global and constant memory. Each is allocated when it is first asked for.

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "simulator.h"

struct variable {
    char *name;
    struct allocation allocation;
    struct variable *next;
};

// The answer is the variable's size, or 0 if there is none, and then its first bytes in hexadecimal.
static struct allocation create(CUmodule module, const char *name) {
    char *answer = ask_about(module, "describe_variable", name), *digits = NULL;
    struct allocation allocation = {.size = answer ? strtoul(answer, &digits, 10) : 0};
    if (allocation.size && allocate(&allocation.start, allocation.size, ON_DEVICE) == CUDA_SUCCESS)
        for (char *byte = allocation.start; *++digits; digits++)
            *byte++ = strtoul((char[]){digits[0], digits[1], '\0'}, NULL, 16);
    // Where the module cannot be read, the program still needs an address to get on with.
    if (!answer) allocation = (struct allocation){.start = UNREAD_VARIABLE, .size = UNREAD_VARIABLE_SIZE};
    free(answer);
    return allocation;
}

struct allocation find_variable(CUmodule module, const char *name) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    struct variable *variable = module->variables;
    while (variable && strcmp(variable->name, name) != 0) variable = variable->next;
    if (!variable) {
        variable = malloc(sizeof *variable);
        *variable = (struct variable){strdup(name), create(module, name), module->variables};
        module->variables = variable;
    }
    pthread_mutex_unlock(&lock);
    return variable->allocation;
}

// CUDA 10's runtime asks for every variable of every module as it starts. To read them all would take a minute.
CUresult cuModuleGetGlobal(CUdeviceptr *pointer, size_t *size, CUmodule module, const char *name) {
    struct allocation found = {.start = UNREAD_VARIABLE, .size = UNREAD_VARIABLE_SIZE};
    if (!module) return CUDA_ERROR_INVALID_HANDLE;
    if (!module->is_registered) found = find_variable(module, name);
    if (!found.start) return CUDA_ERROR_NOT_FOUND;
    if (pointer) *pointer = (CUdeviceptr)found.start;
    if (size) *size = found.size;
    return CUDA_SUCCESS;
}
