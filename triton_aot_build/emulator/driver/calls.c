/* What surrounds every call: the lock, injected faults, messages and error names. */
#include "emulator.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdarg.h>

enum { MAX_FAULTS = 16 };

typedef struct {
    char name[80];
    long countdown;
    int status;
} Fault;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local int depth; /* the runtimes call the driver, and the driver calls itself */
static const char *call_in_progress;
static bool forked;
static Fault faults[MAX_FAULTS];
static int fault_count = -1;

static Counts counts_before_init;
Counts *counts = &counts_before_init;

static void lock_for_fork(void) { pthread_mutex_lock(&lock); }
static void unlock_in_parent(void) { pthread_mutex_unlock(&lock); }
static void unlock_in_child(void) {
    forked = initialized;
    pthread_mutex_unlock(&lock);
}

static void read_faults(void) {
    const char *text = getenv("TRITON_AOT_EMULATE_FAIL");
    for (fault_count = 0; text && *text; fault_count++) {
        Fault fault = {.status = CUDA_ERROR_UNKNOWN};
        int used = 0;
        sscanf(text, "%79[^:,]:%ld%n:%d%n", fault.name, &fault.countdown, &used, &fault.status, &used);
        if (!used || fault_count == MAX_FAULTS || (text[used] && text[used] != ',')) {
            explain(0, "cannot read '%s' in TRITON_AOT_EMULATE_FAIL. Write call:N or call:N:code.", text);
            abort();
        }
        faults[fault_count] = fault;
        text += used + (text[used] == ',');
    }
}

static CUresult injected_fault(const char *name) {
    CUresult status = CUDA_SUCCESS;
    for (Fault *fault = faults; fault < faults + fault_count; fault++)
        if ((!strcmp(fault->name, "*") || !strcmp(fault->name, name)) && --fault->countdown == 0)
            status = explain(fault->status, "injected fault %d.", fault->status);
    return status;
}

CUresult enter(const char *name, Needs needs) {
    if (depth++) return CUDA_SUCCESS;
    pthread_mutex_lock(&lock);
    call_in_progress = name;
    REQUIRE(!forked, CUDA_ERROR_NOT_INITIALIZED);
    if (fault_count < 0) {
        read_faults();
        pthread_atfork(lock_for_fork, unlock_in_parent, unlock_in_child);
    }
    counts->calls++;
    TRY(injected_fault(name));
    REQUIRE(needs == NEEDS_NOTHING || (initialized && !emulating_hip), CUDA_ERROR_NOT_INITIALIZED);
    return CUDA_SUCCESS;
}

void leave(const CUresult *unused) {
    (void)unused;
    if (--depth == 0) pthread_mutex_unlock(&lock);
}

bool called_through_hip(void) { return call_in_progress[0] == 'h'; }

CUresult explain(CUresult status, const char *format, ...) {
    char text[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    fprintf(stderr, "triton-aot emulate: %s: %s\n", call_in_progress, text);
    return status;
}

int unsupported(const char *name) {
    const char *fix = "";
    if (!strcmp(name, "cuGetExportTable"))
        fix = " NVIDIA's own CUDA runtime asks for it: link the program with -cudart shared.";
    else if (strstr(name, "LaunchKernel") || strstr(name, "CallConfiguration"))
        fix = " Only Triton kernels can be emulated.";
    fprintf(stderr, "triton-aot emulate: %s is not supported.%s\n", name, fix);
    return remember(CUDA_ERROR_NOT_SUPPORTED);
}

void *allocate_zeroed(size_t size) {
    void *memory = calloc(1, size ? size : 1);
    if (!memory) {
        explain(0, "the host is out of memory.");
        abort();
    }
    return memory;
}

const ErrorName *find_error(const ErrorName *table, int code) {
    while (table->name && table->code != code) table++;
    return table;
}

CUresult cuGetErrorName(CUresult status, const char **name) {
    VALID(name && (*name = find_error(driver_errors, status)->name));
    return CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult status, const char **words) {
    VALID(words && (*words = find_error(driver_errors, status)->words));
    return CUDA_SUCCESS;
}

CUresult cuGetProcAddress_v2(const char *name, void **address, int version, cuuint64_t flags,
                             CUdriverProcAddressQueryResult *outcome) {
    (void)flags;
    VALID(name && address);
    for (const Versioned *call = versioned_calls; call->name; call++)
        if (!strcmp(call->name, name)) name = call->symbol;
    /* These gained a parameter along with their suffix. */
    if (!strcmp(name, "cuGetProcAddress_v2") && version < 12000) name = "cuGetProcAddress";
    if (!strcmp(name, "cuStreamGetCtx_v2") && version < 12050) name = "cuStreamGetCtx";
    if (!strcmp(name, "cuGraphExecUpdate_v2") && version < 12000) name = "cuGraphExecUpdate";
    if (!strcmp(name, "cuStreamGetCaptureInfo_v2") && version >= 12030) name = "cuStreamGetCaptureInfo_v3";
    if (!strcmp(name, "cuCtxCreate_v2") && version >= 11040)
        name = version >= 12050 ? "cuCtxCreate_v4" : "cuCtxCreate_v3";
    void *self = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
    *address = dlsym(self, name);
    dlclose(self);
    if (outcome) *outcome = *address ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
    return CUDA_SUCCESS;
}
