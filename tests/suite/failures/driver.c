// A libcuda.so.1 with one card. The function that FAILING_CALL names returns FAILING_CODE.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int result(const char* call) {
    return strcmp(call, getenv("FAILING_CALL")) == 0 ? atoi(getenv("FAILING_CODE")) : 0;
}

int cuInit(unsigned flags) { return result(__func__); }

int cuDriverGetVersion(int* version) {
    *version = 13000;
    return result(__func__);
}

int cuDeviceGetCount(int* count) {
    *count = 1;
    return result(__func__);
}

int cuDeviceGet(int* device, int ordinal) {
    *device = ordinal;
    return result(__func__);
}

int cuDeviceGetAttribute(int* value, int attribute, int device) {
    *value = 9;
    return result(__func__);
}

int cuDeviceGetName(char* name, int length, int device) {
    snprintf(name, length, "Fake card");
    return result(__func__);
}

int cuDeviceTotalMem_v2(size_t* bytes, int device) {
    *bytes = 1 << 30;
    return result(__func__);
}

int cuDevicePrimaryCtxRetain(void** context, int device) {
    *context = NULL;
    return result(__func__);
}

int cuGetErrorName(int code, const char** name) {
    *name = code == 4242 ? "CUDA_ERROR_OF_A_LATER_DRIVER" : NULL;
    return *name == NULL;
}
