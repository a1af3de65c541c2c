/* The device memory of one tuning: a buffer whose filling empties the cache, and copies of the arguments that the
 * autotuner's restore_value names. It comes from a pool of its own, as the driver's plain free waits for every stream. */

#define FLUSH_BYTES ((size_t)256 << 20) /* as Triton's do_bench */
#define LEAST_FLUSH_BYTES ((size_t)64 << 20)

/* The memory behind one of a kernel's `updated` arguments. */
typedef struct {
    void *memory, *copy;
    size_t bytes;
} taot_region;

typedef struct {
    const taot_call *call;
    void *pool, *flush;
    size_t flush_bytes;
    taot_region *regions;
    bool saved; /* the copies are made, so the arguments may have been written */
} taot_tuning_memory;

static int take_memory(taot_tuning_memory *self, void **memory, size_t bytes) {
    taot_pool_properties properties = {TAOT_ALLOCATION_PINNED, 0, TAOT_LOCATION_DEVICE, self->call->device, {NULL}};
    void *made = NULL;
    if (!self->pool) {
        TAOT_TRY(TAOT_DRIVER(create_pool, (&made, &properties)));
        self->pool = made;
    }
    TAOT_TRY(TAOT_DRIVER(allocate_from_pool, (&made, bytes, self->pool, self->call->stream)));
    *memory = made;
    return 0;
}

/* A full card is no failure, and leaves `flush` NULL. */
static void take_flush_buffer(taot_tuning_memory *self) {
    const taot_text earlier = last_error;
    self->flush_bytes = FLUSH_BYTES;
    while (self->flush_bytes >= LEAST_FLUSH_BYTES && take_memory(self, &self->flush, self->flush_bytes) != 0)
        self->flush_bytes /= 2;
    last_error = earlier;
}

static int flush_cache(const taot_tuning_memory *self) {
    return self->flush ? TAOT_DRIVER(set_bytes, (self->flush, 0, self->flush_bytes, self->call->stream)) : 0;
}

/* Widens each region to what SIZES gives for this instance. */
static int measure_regions(taot_tuning_memory *self, const taot_instance *instance) {
    const taot_kernel *kernel = self->call->kernel;
    int64_t *sizes = (int64_t *)__builtin_alloca((kernel->num_updated + 1) * sizeof(int64_t));
    taot_env env = self->call->env;
    if (kernel->num_updated) instance->sizes(&env, sizes);
    if (env.fault) return fail(TRITON_AOT_ERROR_INVALID_ARGUMENT, "an expression of SIZES %s.", env.fault);
    for (uint32_t i = 0; i < kernel->num_updated; i++) {
        const taot_updated *updated = &kernel->updated[i];
        taot_region *region = &self->regions[i];
        if (!(region->memory = (void *)(uintptr_t)env.args[updated->argument].p)) continue;
        if (sizes[i] < 0)
            return fail(TRITON_AOT_ERROR_INVALID_ARGUMENT, "SIZES gives '%s' a negative size.",
                        kernel->arguments[updated->argument].name);
        if ((size_t)sizes[i] > region->bytes) region->bytes = (size_t)sizes[i];
    }
    return 0;
}

static int zero_regions(const taot_tuning_memory *self) {
    for (uint32_t i = 0; i < self->call->kernel->num_updated; i++) {
        const taot_region *region = &self->regions[i];
        if (region->bytes && self->call->kernel->updated[i].zeroed)
            TAOT_TRY(TAOT_DRIVER(set_bytes, (region->memory, 0, region->bytes, self->call->stream)));
    }
    return 0;
}

static int save_regions(taot_tuning_memory *self) {
    const taot_kernel *kernel = self->call->kernel;
    for (uint32_t i = 0; i < kernel->num_updated; i++) {
        taot_region *region = &self->regions[i];
        if (!region->bytes || kernel->updated[i].zeroed) continue;
        int status = take_memory(self, &region->copy, region->bytes);
        if (status != 0) {
            append(&last_error, " Tuning needs %zu bytes of device memory for a copy of '%s'.", region->bytes,
                   kernel->arguments[kernel->updated[i].argument].name);
            return status;
        }
        TAOT_TRY(TAOT_DRIVER(copy_on_device, (region->copy, region->memory, region->bytes, self->call->stream)));
    }
    self->saved = true;
    return 0;
}

static int restore_regions(const taot_tuning_memory *self) {
    for (uint32_t i = 0; i < self->call->kernel->num_updated; i++) {
        const taot_region *region = &self->regions[i];
        if (region->copy)
            TAOT_TRY(TAOT_DRIVER(copy_on_device, (region->memory, region->copy, region->bytes, self->call->stream)));
    }
    return 0;
}

/* Puts the arguments as each launch must find them. Zeroing comes last, as two arguments may overlap. */
static int rewind_regions(const taot_tuning_memory *self) {
    TAOT_TRY(restore_regions(self));
    return zero_regions(self);
}

/* Rewinds the arguments even after a failure, whose message it keeps. The stream must not be capturing. */
static int return_tuning_memory(taot_tuning_memory *self, int status) {
    const taot_text cause = last_error;
    int rewinding = self->saved ? rewind_regions(self) : 0;
    if (status != 0) last_error = cause;
    if (rewinding != 0 && rewind_regions(self) != 0) append(&last_error, " The arguments could not be restored.");
    for (uint32_t i = 0; i < self->call->kernel->num_updated; i++) {
        if (self->regions[i].copy) driver.free_on_stream(self->regions[i].copy, self->call->stream);
    }
    if (self->flush) driver.free_on_stream(self->flush, self->call->stream);
    int waiting = driver.synchronize_stream(self->call->stream);
    if (self->pool) driver.destroy_pool(self->pool);
    return status ? status : rewinding ? rewinding : checked(waiting, taot_index_of_synchronize_stream);
}
