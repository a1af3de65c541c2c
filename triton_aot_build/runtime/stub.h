/* The vendor's stub, and the few values on which both vendors agree. */
#ifdef TRITON_AOT_HIP
#include "stub_hip.h"
#else
#include "stub_cuda.h"
#endif

#define TAOT_DRIVER_FUNCTIONS(X) TAOT_REQUIRED_FUNCTIONS(X) TAOT_OPTIONAL_FUNCTIONS(X)

enum {
    TAOT_ERROR_NOT_INITIALIZED = 3,
    TAOT_STREAM_NON_BLOCKING = 1,
    TAOT_CAPTURE_MODE_RELAXED = 2,
    TAOT_POOL_RELEASE_THRESHOLD = 4,
    TAOT_ALLOCATION_PINNED = 1,
    TAOT_LOCATION_DEVICE = 1,
    TAOT_ERROR_OUT_OF_RESOURCES = 701,
    TAOT_ERROR_COOPERATIVE_TOO_LARGE = 720
};

typedef struct {
    int allocation_type, handle_types, location_type, device;
    void *unused[9];
} taot_pool_properties;
