/* Opens the driver on first use, so that a library loads on machines without one. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

#include "stub.h"

#define TAOT_LOAD(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define TAOT_STORE(place, value) __atomic_store_n(&(place), (value), __ATOMIC_RELEASE)
#define TAOT_COUNT(array) (sizeof(array) / sizeof((array)[0]))

#define TAOT_FIELD(name, symbol, parameters) int(*name) parameters;
static struct {
    TAOT_DRIVER_FUNCTIONS(TAOT_FIELD)
} driver;

#define TAOT_SYMBOL_INDEX(name, symbol, parameters) taot_index_of_##name,
enum { TAOT_DRIVER_FUNCTIONS(TAOT_SYMBOL_INDEX) TAOT_NUM_SYMBOLS };
#define TAOT_PLUS_ONE(name, symbol, parameters) +1
enum { TAOT_NUM_REQUIRED = TAOT_REQUIRED_FUNCTIONS(TAOT_PLUS_ONE) };
#define TAOT_SYMBOL(name, symbol, parameters) #symbol,
static const char *const driver_symbols[] = {TAOT_DRIVER_FUNCTIONS(TAOT_SYMBOL)};

typedef struct {
    char name[128], label[32];
    int capability, num_sms, shared_memory;
} taot_device;

/* What has to be undone after working in a stream's context. */
typedef struct {
    bool switched;
    int previous_device;
} taot_scope;

static taot_device devices[64];
static int num_devices, driver_version;
static bool driver_ready, driver_is_the_parents;
static pthread_mutex_t start_lock = PTHREAD_MUTEX_INITIALIZER;

static int driver_failed(int status, int symbol);
static int describe_device(int ordinal, taot_device *device);

static inline int checked(int status, int symbol) {
    return TAOT_RARELY(status) ? driver_failed(status, symbol) : 0;
}

/* Calls the driver, and puts a failure into words. */
#define TAOT_DRIVER(name, arguments) checked(driver.name arguments, taot_index_of_##name)

static void *open_driver_file(void) {
    static const char *const files[] = {TAOT_DRIVER_FILES};
    void *handle = NULL;
    /* A copy that the process has already, such as PyTorch's, owns the streams that we are given. */
    for (size_t i = 0; !handle && i < TAOT_COUNT(files); i++) handle = dlopen(files[i], RTLD_NOW | RTLD_NOLOAD);
    for (size_t i = 0; !handle && i < TAOT_COUNT(files); i++) handle = dlopen(files[i], RTLD_NOW);
    if (!handle) fail(0, "%s is not installed: %s. Install it to run kernels.", TAOT_DRIVER_NAME, dlerror());
    return handle;
}

static int find_symbols(void) {
    static void *handle; /* never closed: a driver cannot be unloaded safely */
    void *functions[TAOT_NUM_SYMBOLS];
    if (!handle && !(handle = open_driver_file())) return TRITON_AOT_ERROR_NO_DRIVER;
    for (int i = 0; i < TAOT_NUM_SYMBOLS; i++) {
        if (!(functions[i] = dlsym(handle, driver_symbols[i])) && i < TAOT_NUM_REQUIRED)
            return fail(TRITON_AOT_ERROR_NO_DRIVER, "the driver is too old: it lacks %s. Install %s.",
                        driver_symbols[i], TAOT_DRIVER_NAME);
    }
    memcpy(&driver, functions, sizeof driver);
    return 0;
}

static int start_driver(void) {
    TAOT_TRY(find_symbols());
    TAOT_TRY(TAOT_DRIVER(init, (0)));
    TAOT_TRY(TAOT_DRIVER(driver_version, (&driver_version)));
    TAOT_TRY(TAOT_DRIVER(device_count, (&num_devices)));
    if (num_devices < 1 || num_devices > (int)TAOT_COUNT(devices))
        return fail(TRITON_AOT_ERROR_UNSUPPORTED_GPU, "the driver shows %d devices; 1 to %d must be visible.",
                    num_devices, (int)TAOT_COUNT(devices));
    for (int i = 0; i < num_devices; i++) TAOT_TRY(describe_device(i, &devices[i]));
    TAOT_STORE(driver_ready, true);
    return 0;
}

/* A failure is not remembered: the next call tries again. */
TAOT_COLD static int start_driver_once(void) {
    if (driver_is_the_parents)
        return fail(TAOT_ERROR_NOT_INITIALIZED, "this process was forked after the driver had started, so it cannot "
                    "use the GPU. Fork before the first call, or start the child with exec.");
    pthread_mutex_lock(&start_lock);
    int status = driver_ready ? 0 : start_driver();
    pthread_mutex_unlock(&start_lock);
    return status;
}

/* A child of fork may inherit any lock, ours or the driver's, from a thread that it does not have.
 * Every other lock is taken only once the driver is ready, so the child never reaches one. */
static void note_fork(void) {
    if (driver_ready || pthread_mutex_trylock(&start_lock) != 0)
        driver_is_the_parents = true;
    else
        pthread_mutex_unlock(&start_lock);
    driver_ready = false;
}

__attribute__((constructor)) static void watch_for_fork(void) { pthread_atfork(NULL, NULL, note_fork); }

static inline int open_driver(void) { return TAOT_LOAD(driver_ready) ? 0 : start_driver_once(); }

/* The null stream and the two default-stream handles belong to whichever context is current. */
static inline bool is_default_stream(const void *stream) { return (uintptr_t)stream <= 2; }

#ifdef TRITON_AOT_HIP
#include "devices_hip.c"
#else
#include "devices_cuda.c"
#endif
