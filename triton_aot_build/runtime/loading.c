/* Loads each image on each device at first use, and unloads them all. */

#ifdef __cplusplus
extern "C" {
#endif
int __cxa_atexit(void (*)(void *), void *, void *);
extern void *__dso_handle __attribute__((visibility("hidden")));
#ifdef __cplusplus
}
#endif

static pthread_mutex_t load_lock = PTHREAD_MUTEX_INITIALIZER;
static bool prepared, exiting, logging;
enum { FALLBACK_ALLOWED, FALLBACK_REFUSED, FALLBACK_MISSPELLED };
static uint8_t fallback_policy;

static void note_exit(void *unused) {
    (void)unused;
    exiting = true;
}

/* Call with load_lock held. */
static void prepare_once(void) {
    if (prepared) return;
    const char *log = getenv("TRITON_AOT_LOG");
    TAOT_STORE(logging, log && *log && strcmp(log, "0") != 0);
    const char *policy = getenv("TRITON_AOT_FALLBACK");
    if (policy && *policy && strcmp(policy, "allow") != 0)
        TAOT_STORE(fallback_policy, strcmp(policy, "error") == 0 ? FALLBACK_REFUSED : FALLBACK_MISSPELLED);
    /* At exit this runs before our destructor, and on dlclose after it, which tells the two apart. */
    prepared = __cxa_atexit(note_exit, NULL, &__dso_handle) == 0;
}

/* Lets this thread make calls that another thread's graph capture would forbid. Call again to undo it. */
static inline int swap_capture_mode(int *mode) { return TAOT_DRIVER(exchange_capture_mode, (mode)); }

static inline int restore_capture_mode(int mode, int status) {
    int restoring = driver.exchange_capture_mode(&mode);
    return status ? status : checked(restoring, taot_index_of_exchange_capture_mode);
}

static int out_of_memory(void) { return fail(TRITON_AOT_ERROR_OUT_OF_MEMORY, "the host is out of memory."); }

/* Returns the driver's status, and leaves the last error alone. */
static int release(taot_resident *resident) {
    int status = resident->module ? driver.unload_module(resident->module) : 0;
    free(resident->image);
    resident->module = resident->image = NULL;
    return status;
}

static int unpack_and_load(const taot_call *call, const taot_binary *binary, taot_resident *resident) {
    bool from_ptx = needs_ptx(call->build, &devices[call->device]);
    const taot_image *image = from_ptx ? &binary->ptx : &binary->native;
    void *function = NULL;
    int mode = TAOT_CAPTURE_MODE_RELAXED;
    if (!(resident->image = calloc((size_t)image->size + 1, 1))) return out_of_memory(); /* PTX ends in a NUL */
    if (!inflate_exactly(call->kernel->blob + image->offset, image->packed_size, (uint8_t *)resident->image, image->size))
        return fail(TRITON_AOT_ERROR_DAMAGED_IMAGE, "an image inside the library is damaged. Reinstall or rebuild it.");
    TAOT_TRY(swap_capture_mode(&mode));
    int status = restore_capture_mode(mode, load_function(call, binary, resident, &function));
    int needed = from_ptx ? call->build->least_driver_for_ptx : call->build->least_driver;
    if (status == 0)
        TAOT_STORE(resident->function, function);
    else if (driver_version < needed)
        append(&last_error, " The image needs a driver for CUDA %d.%d and this one is for %d.%d: upgrade it, or build "
               "with an older TRITON_AOT_PTXAS.", needed / 1000, needed % 1000 / 10, driver_version / 1000,
               driver_version % 1000 / 10);
    return status;
}

static int load_locked(const taot_call *call, uint32_t binary) {
    taot_resident **residents = &call->kernel->state->on[call->device].residents;
    taot_scope scope;
    prepare_once();
    if (!*residents) TAOT_STORE(*residents, (taot_resident *)calloc(call->kernel->num_binaries, sizeof(taot_resident)));
    if (!*residents) return out_of_memory();
    taot_resident *resident = &(*residents)[binary];
    if (resident->function) return 0;
    TAOT_TRY(enter_stream(call->stream, &scope));
    int status = unpack_and_load(call, &call->kernel->binaries[binary], resident);
    if (status != 0) release(resident);
    return leave_stream(&scope, status);
}

TAOT_COLD static int load_binary(const taot_call *call, uint32_t binary) {
    pthread_mutex_lock(&load_lock);
    int status = load_locked(call, binary);
    pthread_mutex_unlock(&load_lock);
    return status;
}

static inline int find_resident(const taot_call *call, uint32_t binary, const taot_resident **found) {
    taot_resident **residents = &call->kernel->state->on[call->device].residents;
    const taot_resident *all = TAOT_LOAD(*residents);
    if (TAOT_RARELY(!all || !TAOT_LOAD(all[binary].function))) TAOT_TRY(load_binary(call, binary));
    *found = &TAOT_LOAD(*residents)[binary];
    return 0;
}

/* Call with the gate closed. Goes on past a failure, and returns the first. */
static int unload_kernel(const taot_kernel *kernel, int status) {
    for (int device = 0; device < TAOT_MAX_DEVICES; device++) {
        taot_resident *residents = kernel->state->on[device].residents;
        for (uint32_t i = 0; residents && i < kernel->num_binaries; i++) {
            int unloading = release(&residents[i]);
            if (status == 0) status = checked(unloading, taot_index_of_unload_module);
        }
        free(residents);
        kernel->state->on[device].residents = NULL;
    }
    return status;
}
