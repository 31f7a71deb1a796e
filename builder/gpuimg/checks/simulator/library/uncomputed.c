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
static __thread const char *last;

// `gpuimg diagnose` knows the line.
static CUresult say(const void *data) {
    const char *what = data;
    int (*by_text)(const void *, const void *) = (void *)strcmp;
    pthread_mutex_lock(&lock);
    const char **kept = tfind(what, &named, by_text);
    if (!kept) {
        kept = tsearch(strdup(what), &named, by_text);
        fprintf(stderr, "gpuimg's simulated card cannot compute %s, so the numbers from here on are not real.\n", what);
        record((struct event){.kind = "uncomputed", .detail = what});
    }
    last = *kept;
    if (!first) first = last;
    pthread_mutex_unlock(&lock);
    return CUDA_SUCCESS;
}

struct work uncomputable(const char *what) { return (struct work){say, strdup(what)}; }

// Within a graph it counts whenever that is launched.
void gpuimg_cannot_compute(const char *what) {
    say(what);
    if (is_capturing()) gpuimg_submit(uncomputable(what));
}

int gpuimg_unanswered(const char *name) {
    char *what = text("a call of %s", name);
    gpuimg_cannot_compute(what);
    free(what);
    return 0;
}

const char *gpuimg_take_uncomputed(void) { return __atomic_exchange_n(&first, NULL, __ATOMIC_SEQ_CST); }

const char *last_uncomputed(void) { return last; }
bool is_anything_uncomputed(void) { return first; }
