/* Checks tensor descriptors. The rules are the copy engine's, and hold on every card so that programs port. */

#define BAD_DESCRIPTOR(format, ...) \
    fail(TRITON_AOT_ERROR_INVALID_ARGUMENT, "the descriptor '%s' " format, name, __VA_ARGS__)

/* Before any expression reads a shape. */
static int check_ranks(const taot_call *call) {
    for (uint32_t i = 0; i < call->kernel->num_arguments; i++) {
        const taot_argument *argument = &call->kernel->arguments[i];
        const char *name = argument->name;
        if (argument->rank == 0) continue;
        const triton_aot_tensor *tensor = taot_tensor(call->env.args, i);
        if (!tensor && !argument->optional) return BAD_DESCRIPTOR("is NULL; pass a %s.", "triton_aot_tensor");
        if (tensor && tensor->rank != argument->rank)
            return BAD_DESCRIPTOR("has rank %d, but the kernel takes rank %d.", (int)tensor->rank, argument->rank);
    }
    return 0;
}

static int check_descriptor(const taot_call *call, const taot_descriptor *descriptor, const triton_aot_tensor *tensor) {
    const char *name = call->kernel->arguments[descriptor->argument].name;
    int inner = tensor->rank - 1, alignment = descriptor->fp4_padded ? 32 : 16;
    if (!tensor->base || (uintptr_t)tensor->base % (unsigned)alignment)
        return BAD_DESCRIPTOR("has the base %p; it must be aligned to %d bytes, and not NULL.", tensor->base, alignment);
    if (descriptor->fp4_padded && (tensor->shape[inner] % 64 || tensor->shape[inner] > INT32_MAX / 2))
        return BAD_DESCRIPTOR("has shape[%d] = %lld; for padded fp4 it must be a multiple of 64, below 2^30.", inner,
                              (long long)tensor->shape[inner]);
    if (tensor->strides[inner] != 1)
        return BAD_DESCRIPTOR("has the inner stride %lld; it must be 1.", (long long)tensor->strides[inner]);
    if (tensor->nan_padding && !descriptor->is_float)
        return BAD_DESCRIPTOR("asks for %s, which only floats have.", "NaN padding");
    for (int dim = 0; dim <= inner; dim++) {
        int64_t extent = tensor->shape[dim], bytes;
        if (extent < 1 || extent > INT32_MAX)
            return BAD_DESCRIPTOR("has shape[%d] = %lld; it must be 1 to 2^31 - 1.", dim, (long long)extent);
        bool overflows = __builtin_mul_overflow(tensor->strides[dim], (int64_t)descriptor->element_size, &bytes);
        if (dim < inner && (overflows || (uint64_t)bytes >> 40 || bytes % alignment))
            return BAD_DESCRIPTOR("has strides[%d] = %lld elements of %d bytes; an outer stride must be a multiple "
                                  "of %d bytes, from 0 to below 2^40.",
                                  dim, (long long)tensor->strides[dim], descriptor->element_size, alignment);
    }
    return 0;
}

static inline int prepare_descriptor(const taot_call *call, const taot_descriptor *descriptor, uint64_t *map) {
    const triton_aot_tensor *tensor = taot_tensor(call->env.args, descriptor->argument);
#ifndef TRITON_AOT_HIP
    if (descriptor->mapped) {
        uint64_t key[KEY_WORDS] = {0};
        int words = map_key(descriptor, tensor, key);
        if (recall_map(key, words, map)) return 0;
        TAOT_TRY(check_descriptor(call, descriptor, tensor));
        TAOT_TRY(encode_anywhere(call->stream, map, descriptor, tensor));
        remember_map(key, words, map);
        return 0;
    }
#endif
    (void)map;
    return check_descriptor(call, descriptor, tensor);
}
