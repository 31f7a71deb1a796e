/* A stand-in for the driver, cuBLAS and cuDNN that computes on the CPU. STAND_IN_FAULT makes it misbehave. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int fault(const char *name) {
    const char *chosen = getenv("STAND_IN_FAULT");
    return chosen && !strcmp(chosen, name);
}

static int tensorflow_is_loaded(void) {
    char line[1024];
    int found = 0;
    FILE *maps = fopen("/proc/self/maps", "r");
    while (fgets(line, sizeof line, maps)) found |= strstr(line, "libtensorflow_framework") != NULL;
    fclose(maps);
    return found;
}

/* TensorFlow is told that there is no device, so it really falls back to the CPU. */
int cuInit(unsigned flags) {
    if (fault("driver-hang")) pause();
    if (fault("driver-crash")) raise(SIGSEGV);
    return fault("no-device") || tensorflow_is_loaded() ? 100 : 0;
}
int cuGetErrorName(int status, const char **name) { *name = "CUDA_ERROR_NO_DEVICE"; return 0; }
int cuDriverGetVersion(int *version) { *version = 12040; return 0; }
int cuDeviceGet(int *device, int ordinal) { *device = ordinal; return 0; }
int cuDeviceGetName(char *name, int size, int device) { strncpy(name, "Stand-in", size); return 0; }
int cuDeviceGetAttribute(int *value, int attribute, int device) { *value = attribute == 75 ? 7 : 5; return 0; }
int cuDevicePrimaryCtxRetain(void **context, int device) { *context = context; return 0; }
int cuCtxSetCurrent(void *context) { return 0; }
int cuCtxSynchronize(void) { return 0; }
int cuMemAlloc_v2(void **pointer, size_t size) { *pointer = malloc(size); return 0; }
int cuMemcpyHtoD_v2(void *to, const void *from, size_t size) { memcpy(to, from, size); return 0; }
int cuMemcpyDtoH_v2(void *to, const void *from, size_t size) { memcpy(to, from, size); return 0; }

int cublasCreate_v2(void **handle) {
    if (fault("cublas-hang")) pause();
    *handle = handle;
    return fault("cublas-no-memory") ? 3 : 0;
}
int cublasSgemm_v2(void *handle, int transpose_a, int transpose_b, int m, int n, int k, const float *alpha,
                   const float *a, int lda, const float *b, int ldb, const float *beta, float *c, int ldc) {
    for (int column = 0; column < n; column++)
        for (int row = 0; row < m; row++) {
            float sum = 0, *result = &c[row + column * ldc];
            for (int i = fault("cublas-wrong"); i < k; i++)
                sum += a[transpose_a ? i + row * lda : row + i * lda] * b[i + column * ldb];
            *result = *alpha * sum + *beta * *result;
        }
    return transpose_b;
}

typedef struct { int count, channels, height, width; } Shape;
static int create(void **shape) { *shape = calloc(1, sizeof(Shape)); return 0; }

int cudnnGetProperty(int part, int *value) { *value = (int[]){7, 6, 5}[part]; return 0; }
const char *cudnnGetErrorString(int status) { return "CUDNN_STATUS_ARCH_MISMATCH"; }
int cudnnCreate(void **handle) {
    if (fault("cudnn-crash")) raise(SIGSEGV);
    return fault("cudnn-other-gpu") ? 6 : create(handle);
}
int cudnnCreateTensorDescriptor(void **shape) { return create(shape); }
int cudnnCreateFilterDescriptor(void **shape) { return create(shape); }
int cudnnCreateConvolutionDescriptor(void **shape) { return create(shape); }
int cudnnSetTensor4dDescriptor(Shape *shape, int format, int type, int n, int c, int h, int w) {
    *shape = (Shape){n, c, h, w};
    return format || type;
}
int cudnnSetFilter4dDescriptor(Shape *shape, int type, int format, int k, int c, int h, int w) {
    return cudnnSetTensor4dDescriptor(shape, format, type, k, c, h, w);
}
int cudnnSetConvolution2dDescriptor(void *convolution, int pad_h, int pad_w, int u, int v, int dilation_h,
                                    int dilation_w, int mode, int type) {
    return pad_h || pad_w || u * v * dilation_h * dilation_w * mode != 1 || type;
}
int cudnnGetConvolutionForwardWorkspaceSize(void *handle, Shape *x, Shape *w, void *convolution, Shape *y,
                                            int algorithm, size_t *size) {
    *size = 0;
    return 0;
}
int cudnnConvolutionForward(void *handle, const float *alpha, Shape *xs, const float *x, Shape *ws, const float *w,
                            void *convolution, int algorithm, void *workspace, size_t size, const float *beta,
                            Shape *ys, float *y) {
    for (int filter = 0; filter < ys->channels; filter++)
        for (int position = 0; position < ys->width; position++) {
            float sum = fault("cudnn-nan") ? __builtin_nanf("") : 0, *result = &y[filter * ys->width + position];
            for (int c = 0; c < xs->channels; c++)
                for (int i = 0; i < ws->width; i++)
                    sum += x[c * xs->width + position + i] * w[(filter * ws->channels + c) * ws->width + i];
            *result = *alpha * sum + *beta * *result;
        }
    return 0;
}
