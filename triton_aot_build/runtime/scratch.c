/* Global scratch memory: one stream-ordered allocation for each launch or call of a function, so none share it. */

static void *scratch_pools[TAOT_MAX_DEVICES];
static const triton_aot_allocator *user_allocator;

typedef struct {
    void *memory;
    const triton_aot_allocator *allocator;
} taot_scratch;

/* The driver's default pool gives its memory back at each synchronisation, which costs the next launch 50 us. */
TAOT_COLD static int create_pool(int device) {
    taot_pool_properties properties = {TAOT_ALLOCATION_PINNED, 0, TAOT_LOCATION_DEVICE, device, {NULL}};
    uint64_t keep_everything = UINT64_MAX;
    void *pool = NULL, *none = NULL;
    TAOT_TRY(TAOT_DRIVER(create_pool, (&pool, &properties)));
    int status = TAOT_DRIVER(set_pool_attribute, (pool, TAOT_POOL_RELEASE_THRESHOLD, &keep_everything));
    if (status != 0 ||
        !__atomic_compare_exchange_n(&scratch_pools[device], &none, pool, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
        driver.destroy_pool(pool);
    return status;
}

/* From `scratch->allocator`, or else from the built-in pool. */
static int take_block(const taot_call *call, size_t size, size_t alignment, taot_scratch *scratch) {
    const triton_aot_allocator *allocator = scratch->allocator;
    if (!allocator) {
        if (!TAOT_LOAD(scratch_pools[call->device])) TAOT_TRY(create_pool(call->device));
        return TAOT_DRIVER(allocate_from_pool,
                          (&scratch->memory, size, TAOT_LOAD(scratch_pools[call->device]), call->stream));
    }
    void *memory = NULL;
    int status = allocator->allocate(allocator->context, &memory, size, alignment, call->stream);
    if (status != 0 || !memory)
        return fail(TRITON_AOT_ERROR_OUT_OF_MEMORY, "your allocator gave no %zu bytes of scratch memory (it returned %d).",
                    size, status);
    scratch->memory = memory;
    if ((uintptr_t)memory % alignment == 0) return 0;
    return fail(TRITON_AOT_ERROR_INVALID_ARGUMENT, "your allocator's memory is not aligned to %u bytes.",
                (unsigned)alignment);
}

static int take_scratch(const taot_call *call, const taot_binary *binary, const uint32_t *grid, taot_scratch *scratch) {
    size_t size = (size_t)binary->scratch_size * binary->num_ctas;
    for (int axis = 0; axis < 3; axis++) {
        if (__builtin_mul_overflow(size, (size_t)grid[axis], &size))
            return fail(TRITON_AOT_ERROR_INVALID_ARGUMENT, "the grid is too large to give each block scratch memory.");
    }
    scratch->allocator = TAOT_LOAD(user_allocator);
    return take_block(call, size, binary->scratch_align, scratch);
}

static int return_scratch(const taot_scratch *scratch, void *stream, int status) {
    const triton_aot_allocator *allocator = scratch->allocator;
    if (!scratch->memory) return status;
    if (allocator && allocator->release) allocator->release(allocator->context, scratch->memory, stream);
    int freeing = allocator ? 0 : driver.free_on_stream(scratch->memory, stream);
    return status ? status : checked(freeing, taot_index_of_free_on_stream);
}

/* Call with the gate closed. The driver keeps a pool until its last allocation is freed. */
static int destroy_pools(int status) {
    for (int device = 0; device < TAOT_MAX_DEVICES; device++) {
        int destroying = scratch_pools[device] ? driver.destroy_pool(scratch_pools[device]) : 0;
        if (status == 0) status = checked(destroying, taot_index_of_destroy_pool);
        scratch_pools[device] = NULL;
    }
    return status;
}
