// A bridge is a library with the name and the functions of an old CUDA library, which calls the current one.
//
// functions.csv lists the old functions. For each, the generated header of its library declares `old_NAME`, which the
// library exports as NAME. The plain NAME stays what NVIDIA's current header declares, and CALL reaches it.

#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

#define EXPORTED_AS(name) __asm__(#name) __attribute__((visibility("default")))

// Calls a function of the current library, and gives its status. The compiler checks the arguments against its header.
#define CALL(function, ...)                                                                                \
    ({                                                                                                     \
        static void *_Atomic current_##function;                                                           \
        if (!current_##function) current_##function = current_function(#function);                         \
        current_##function ? ((__typeof__(function) *)current_##function)(__VA_ARGS__) : STATUS_IF_ABSENT; \
    })

// Leaves the calling function if the status is an error. Zero is success in every library.
#define TRY(call)                         \
    do {                                  \
        __auto_type failure = (call);     \
        if (failure != 0) return failure; \
    } while (0)

// NULL, after a message, if the library or the function is missing.
void *current_function(const char *name);

// Says that a function has no successor. `has_said` is the function's own, so that it is named only once.
void say_lost(const char *name, atomic_flag *has_said);
