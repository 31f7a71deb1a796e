// What the card could not compute. It never guesses, and so must say when the numbers stop being real.

#include <pthread.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "simulator.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *named;  // a tree of tsearch
static const char *_Atomic first;

// `gpuimg diagnose` knows the line.
void gpuimg_cannot_compute(const char *what) {
    int (*by_text)(const void *, const void *) = (void *)strcmp;
    pthread_mutex_lock(&lock);
    const char **kept = tfind(what, &named, by_text);
    if (!kept) {
        kept = tsearch(strdup(what), &named, by_text);
        fprintf(stderr, "gpuimg's simulated card cannot compute %s, so the numbers from here on are not real.\n", what);
        record((struct event){.kind = "uncomputed", .detail = what});
    }
    if (!first) first = *kept;
    pthread_mutex_unlock(&lock);
}

int gpuimg_unanswered(const char *name) {
    char *what = text("a call of %s", name);
    gpuimg_cannot_compute(what);
    free(what);
    return 0;
}

const char *gpuimg_take_uncomputed(void) { return __atomic_exchange_n(&first, NULL, __ATOMIC_SEQ_CST); }

bool is_anything_uncomputed(void) { return first; }
