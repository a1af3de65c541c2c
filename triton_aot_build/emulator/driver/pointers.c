/* What the driver says of an address. */
#include "emulator.h"

#define ANSWER(name, type, answer)    \
    case CU_POINTER_ATTRIBUTE_##name: \
        *(type *)value = (answer);    \
        return CUDA_SUCCESS

static CUresult describe_registered(void *value, CUpointer_attribute attribute, const Registration *registration,
                                    CUdeviceptr address) {
    switch (attribute) {
        ANSWER(CONTEXT, void *, registration->context);
        ANSWER(MEMORY_TYPE, unsigned, CU_MEMORYTYPE_HOST);
        ANSWER(HOST_POINTER, CUdeviceptr, address);
        ANSWER(IS_MANAGED, unsigned, 0);
        ANSWER(DEVICE_ORDINAL, int, registration->context->device);
        ANSWER(RANGE_START_ADDR, void *, registration->host);
        ANSWER(RANGE_SIZE, size_t, registration->size);
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
        return cuMemHostGetDevicePointer_v2(value, (void *)address, 0);
    default:
        return explain(CUDA_ERROR_NOT_SUPPORTED, "attribute %d is not supported.", attribute);
    }
}

CUresult cuPointerGetAttribute(void *value, CUpointer_attribute attribute, CUdeviceptr address) {
    ENTER();
    VALID(value);
    const Allocation *allocation = allocation_at(address);
    if (allocation && allocation->registered)
        address = (uintptr_t)allocation->registered + address - allocation->address;
    const Registration *registration = registration_at((void *)address);
    if (registration) return describe_registered(value, attribute, registration, address);
    VALID(allocation && allocation->live);
    VALID(attribute != CU_POINTER_ATTRIBUTE_HOST_POINTER || allocation->host_visible);
    bool pinned = allocation->host_visible && !allocation->managed;
    switch (attribute) {
        ANSWER(CONTEXT, void *, allocation->context);
        ANSWER(MEMORY_TYPE, unsigned, pinned ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE);
        ANSWER(DEVICE_POINTER, CUdeviceptr, address);
        ANSWER(HOST_POINTER, CUdeviceptr, address);
        ANSWER(IS_MANAGED, unsigned, allocation->managed);
        ANSWER(DEVICE_ORDINAL, int, allocation->device);
        ANSWER(RANGE_START_ADDR, CUdeviceptr, allocation->address);
        ANSWER(RANGE_SIZE, size_t, allocation->size);
    default:
        return explain(CUDA_ERROR_NOT_SUPPORTED, "attribute %d is not supported.", attribute);
    }
}
