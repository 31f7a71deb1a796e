/* A stand-in for libnvidia-ml.so.1. STAND_IN_DRIVER is the version, or unset for a driver that is not loaded.
   STAND_IN_CARDS lists capabilities, as in "75 86"; a 0 is a card that has fallen off the bus.
   STAND_IN_NVML_ERROR makes the start fail with that code, and STAND_IN_NVML_SIGNAL raises that signal in it.
   A card in MIG mode is followed by the places that hold a slice, as in "80:02", or "80:" for none.
   MIG follows nvml.h: a slice has a handle of its own, and an empty place or a card without MIG is an error. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SUCCESS = 0, INVALID_ARGUMENT = 2, NOT_SUPPORTED = 3, NOT_FOUND = 6, DRIVER_NOT_LOADED = 9, GPU_IS_LOST = 15 };
enum { PLACES = 7, WHOLE = -1 };
typedef struct { long capability; int index, place; const char *slices; } Device;
static Device cards[16], slices[16][PLACES];
static unsigned count;

int nvmlInitWithFlags(unsigned flags) {
    char *next = getenv("STAND_IN_CARDS");
    for (count = 0; next && *next; count++) {
        cards[count] = (Device){strtol(next, &next, 10), count, WHOLE, NULL};
        if (*next == ':') cards[count].slices = ++next, next += strcspn(next, " ");
    }
    if (getenv("STAND_IN_NVML_SIGNAL")) raise(atoi(getenv("STAND_IN_NVML_SIGNAL")));
    if (getenv("STAND_IN_NVML_ERROR")) return atoi(getenv("STAND_IN_NVML_ERROR"));
    return getenv("STAND_IN_DRIVER") ? SUCCESS : DRIVER_NOT_LOADED;
}
int nvmlShutdown(void) { return SUCCESS; }
int nvmlSystemGetDriverVersion(char *text, unsigned size) {
    snprintf(text, size, "%s", getenv("STAND_IN_DRIVER"));
    return SUCCESS;
}
int nvmlSystemGetNVMLVersion(char *text, unsigned size) {
    if (!getenv("STAND_IN_DRIVER")) return DRIVER_NOT_LOADED;
    snprintf(text, size, "12.%s", getenv("STAND_IN_DRIVER"));
    return SUCCESS;
}
int nvmlDeviceGetCount_v2(unsigned *result) { *result = count; return SUCCESS; }
int nvmlDeviceGetHandleByIndex_v2(unsigned index, Device **card) {
    *card = &cards[index];
    return cards[index].capability ? SUCCESS : GPU_IS_LOST;
}
int nvmlDeviceGetCudaComputeCapability(Device *card, int *major, int *minor) {
    *major = card->capability / 10, *minor = card->capability % 10;
    return card->place == WHOLE ? SUCCESS : INVALID_ARGUMENT;
}
int nvmlDeviceGetName(Device *card, char *text, unsigned size) {
    snprintf(text, size, "Stand-in sm%ld%s", card->capability, card->place == WHOLE ? "" : " MIG 1g.5gb");
    return SUCCESS;
}
int nvmlDeviceGetUUID(Device *card, char *text, unsigned size) {
    if (card->place == WHOLE) snprintf(text, size, "GPU-stand-in-%d", card->index);
    else snprintf(text, size, "MIG-stand-in-%d-%d", card->index, card->place);
    return SUCCESS;
}
int nvmlDeviceGetMigMode(Device *card, unsigned *current, unsigned *pending) {
    *current = *pending = card->slices != NULL;
    return card->capability < 80 ? NOT_SUPPORTED : SUCCESS;
}
int nvmlDeviceGetMaxMigDeviceCount(Device *card, unsigned *result) { *result = PLACES; return SUCCESS; }
int nvmlDeviceGetMigDeviceHandleByIndex(Device *card, unsigned place, Device **slice) {
    if (!memchr(card->slices, '0' + place, strcspn(card->slices, " "))) return NOT_FOUND;
    *slice = &slices[card->index][place];
    **slice = (Device){card->capability, card->index, place, NULL};
    return SUCCESS;
}
int nvmlDeviceGetGpuInstanceId(Device *slice, unsigned *id) { *id = 7 + slice->place; return SUCCESS; }
int nvmlDeviceGetComputeInstanceId(Device *slice, unsigned *id) { *id = 0; return SUCCESS; }
