// NVML, through which recent TensorFlow asks for the driver's version and the card's links.

#include <nvml.h>
#include <stdio.h>

#include "simulator.h"

static nvmlReturn_t answer_with_text(char *place, unsigned size, const char *text) {
    snprintf(place, size, "%s", text);
    return NVML_SUCCESS;
}

const char *nvmlErrorString(nvmlReturn_t error) { return error ? "Not Supported" : "Success"; }
nvmlReturn_t nvmlSystemGetDriverVersion(char *text, unsigned size) {
    return answer_with_text(text, size, settings.driver);
}
nvmlReturn_t nvmlDeviceGetName(nvmlDevice_t, char *text, unsigned size) {
    return answer_with_text(text, size, CARD_NAME);
}
nvmlReturn_t nvmlDeviceGetCount(unsigned *count) { ANSWER(count, 1); }
nvmlReturn_t nvmlDeviceGetHandleByIndex(unsigned, nvmlDevice_t *device) { ANSWER(device, new_handle()); }
nvmlReturn_t nvmlDeviceGetHandleByPciBusId(const char *, nvmlDevice_t *device) { ANSWER(device, new_handle()); }
nvmlReturn_t nvmlDeviceGetCurrPcieLinkGeneration(nvmlDevice_t, unsigned *generation) { ANSWER(generation, 4); }
nvmlReturn_t nvmlDeviceGetCurrPcieLinkWidth(nvmlDevice_t, unsigned *lanes) { ANSWER(lanes, 16); }
nvmlReturn_t nvmlDeviceGetNvLinkState(nvmlDevice_t, unsigned, nvmlEnableState_t *) { return NVML_ERROR_NOT_SUPPORTED; }
nvmlReturn_t nvmlDeviceGetGpuFabricInfoV(nvmlDevice_t, nvmlGpuFabricInfoV_t *) { return NVML_ERROR_NOT_SUPPORTED; }
nvmlReturn_t nvmlDeviceGetFieldValues(nvmlDevice_t, int, nvmlFieldValue_t *) { return NVML_ERROR_NOT_SUPPORTED; }

nvmlReturn_t nvmlDeviceGetCudaComputeCapability(nvmlDevice_t, int *major, int *minor) {
    *major = settings.capability / 10;
    ANSWER(minor, settings.capability % 10);
}

nvmlReturn_t nvmlDeviceGetMigMode(nvmlDevice_t, unsigned *current, unsigned *pending) {
    *current = *pending = NVML_DEVICE_MIG_DISABLE;
    return NVML_SUCCESS;
}
