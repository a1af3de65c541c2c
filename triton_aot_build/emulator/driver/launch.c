/* Launches: the driver's checks, then the parameters' raw bytes go to the emulate command. */
#include "emulator.h"

typedef struct {
    unsigned cluster[3];
    int cooperative, pdl, policy;
} Form;

static CUresult read_form(const CUlaunchConfig *config, Form *form) {
    VALID(config->attrs || !config->numAttrs);
    for (unsigned i = 0; i < config->numAttrs; i++) {
        const CUlaunchAttributeValue *value = &config->attrs[i].value;
        switch (config->attrs[i].id) {
        case CU_LAUNCH_ATTRIBUTE_IGNORE:
        case CU_LAUNCH_ATTRIBUTE_PRIORITY:
            break;
        case CU_LAUNCH_ATTRIBUTE_COOPERATIVE:
            form->cooperative = value->cooperative;
            break;
        case CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION:
            form->pdl = value->programmaticStreamSerializationAllowed;
            break;
        case CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE:
            form->policy = value->clusterSchedulingPolicyPreference;
            break;
        case CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION:
            memcpy(form->cluster, &value->clusterDim, sizeof form->cluster);
            break;
        default:
            return explain(CUDA_ERROR_NOT_SUPPORTED, "attribute %d is not supported.", config->attrs[i].id);
        }
    }
    return CUDA_SUCCESS;
}

static uint64_t block_count(const CUlaunchConfig *config) {
    return (uint64_t)config->gridDimX * config->gridDimY * config->gridDimZ;
}

static CUresult check_launch(const CUlaunchConfig *config, const Form *form, const Image *image,
                             const Attributes *attributes, const Context *context) {
    const char *name = image->symbol;
    unsigned x = config->gridDimX, y = config->gridDimY, z = config->gridDimZ;
    bool too_many_threads = emulating_hip && (uint64_t)x * config->blockDimX > UINT32_MAX;
    if (!x || !y || !z || x > INT32_MAX || y > 65535 || z > 65535 || too_many_threads)
        return explain(CUDA_ERROR_INVALID_VALUE, "%s: the grid %u x %u x %u is out of range.", name, x, y, z);
    if (config->blockDimX != (unsigned)image->threads || config->blockDimY != 1 || config->blockDimZ != 1)
        return explain(CUDA_ERROR_INVALID_VALUE, "%s: the block must be %d x 1 x 1, not %u x %u x %u.", name,
                       image->threads, config->blockDimX, config->blockDimY, config->blockDimZ);
    if (config->sharedMemBytes > (unsigned)attributes->shared_limit)
        return explain(CUDA_ERROR_INVALID_VALUE, "%s: %u bytes of shared memory, but it may use %d.", name,
                       config->sharedMemBytes, attributes->shared_limit);
    unsigned cluster = (unsigned)image->num_ctas;
    bool other_cluster = form->cluster[0] != cluster || form->cluster[1] != 1 || form->cluster[2] != 1;
    if ((form->cluster[0] && other_cluster) || x % cluster)
        return explain(CUDA_ERROR_INVALID_CLUSTER_SIZE, "%s: it needs clusters of %u x 1 x 1, that fill the grid.",
                       name, cluster);
    TRY(check_cluster_size(image, attributes, context->device));
    int resident = resident_blocks(image, context, config->sharedMemBytes);
    if (form->cooperative && block_count(config) > (uint64_t)resident)
        return explain(CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE, "%s: at most %d blocks can run at once.",
                       name, resident);
    return CUDA_SUCCESS;
}

/* The parameters come either as one pointer each, or packed into one buffer. */
static CUresult write_parameters(FILE *request, const Image *image, void **parameters, void **extra) {
    VALID(!parameters != !extra);
    const unsigned char *buffer = NULL;
    size_t buffer_size = 0, offset = 0;
    for (; extra && *extra && *extra != (void *)3; extra += 2) { /* HIP ends the list with 3 */
        if (*extra == CU_LAUNCH_PARAM_BUFFER_POINTER) buffer = extra[1];
        else if (*extra == CU_LAUNCH_PARAM_BUFFER_SIZE) buffer_size = *(size_t *)extra[1];
        else return CUDA_ERROR_INVALID_VALUE;
    }
    for (int i = 0; i < image->parameter_count; i++) {
        size_t size = (size_t)image->parameter_sizes[i], alignment = size > 64 ? 64 : size;
        offset = (offset + alignment - 1) / alignment * alignment;
        VALID(parameters ? parameters[i] != NULL : buffer && offset + size <= buffer_size);
        const unsigned char *bytes = parameters ? parameters[i] : buffer + offset;
        for (size_t at = 0; at < size; at++) fprintf(request, "%02x", bytes[at]);
        offset += size;
    }
    return CUDA_SUCCESS;
}

static void write_config(FILE *request, const CUlaunchConfig *config, const Form *form) {
    fprintf(request, "\"grid\": [%u, %u, %u], \"block\": [%u, %u, %u], \"shared\": %u, \"attributes\": {",
            config->gridDimX, config->gridDimY, config->gridDimZ, config->blockDimX, config->blockDimY,
            config->blockDimZ, config->sharedMemBytes);
    fprintf(request, "\"cooperative\": %s, \"pdl\": %s, \"cluster_policy\": %d, \"cluster\": ",
            form->cooperative ? "true" : "false", form->pdl ? "true" : "false", form->policy);
    if (form->cluster[0]) fprintf(request, "[%u, %u, %u]}", form->cluster[0], form->cluster[1], form->cluster[2]);
    else fputs("null}", request);
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction kernel, void **parameters, void **extra) {
    ENTER();
    VALID(config);
    Stream *stream;
    Context *context;
    Image *image;
    Attributes *attributes;
    Form form = {0};
    TRY(find_stream(config->hStream, &stream, &context));
    TRY(find_kernel(kernel, context, &image, &attributes));
    TRY(read_form(config, &form));
    TRY(check_launch(config, &form, image, attributes, context));

    Work work = {.kind = LAUNCH, .context = context, .kernel = kernel, .blocks = block_count(config)};
    work.cooperative = form.cooperative;
    size_t size;
    FILE *request = open_memstream(&work.request, &size);
    REQUIRE(request, CUDA_ERROR_OUT_OF_MEMORY);
    write_config(request, config, &form);
    fprintf(request, ", \"image\": %ld, \"device\": %d, \"graph\": %s, \"parameters\": \"", image->id,
            context->device, stream && stream->capture ? "true" : "false");
    CUresult status = write_parameters(request, image, parameters, extra);
    fputc('"', request);
    if (fclose(request)) status = CUDA_ERROR_OUT_OF_MEMORY;
    /* ROCm learnt to capture a cooperative launch in 6.3. */
    bool ignores_capture = form.cooperative && emulating_hip && driver_version() < 60300000;
    if (!status) status = ignores_capture ? perform(&work, config->hStream) : submit(config->hStream, work);
    free(work.request);
    return status;
}

CUresult cuLaunchKernel(CUfunction kernel, unsigned x, unsigned y, unsigned z, unsigned block_x,
                        unsigned block_y, unsigned block_z, unsigned shared, CUstream stream,
                        void **parameters, void **extra) {
    ENTER();
    CUlaunchConfig config = {x, y, z, block_x, block_y, block_z, shared, stream, NULL, 0};
    return cuLaunchKernelEx(&config, kernel, parameters, extra);
}

CUresult cuLaunchCooperativeKernel(CUfunction kernel, unsigned x, unsigned y, unsigned z, unsigned block_x,
                                   unsigned block_y, unsigned block_z, unsigned shared, CUstream stream,
                                   void **parameters) {
    ENTER();
    CUlaunchAttribute cooperative = {.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = 1};
    CUlaunchConfig config = {x, y, z, block_x, block_y, block_z, shared, stream, &cooperative, 1};
    return cuLaunchKernelEx(&config, kernel, parameters, NULL);
}

CUresult perform_launch(const Work *work, CUstream stream) {
    if (!find_object(KERNEL, work->kernel) && !find_object(FUNCTION, work->kernel))
        return explain(CUDA_ERROR_INVALID_HANDLE, "a kernel of this graph has been unloaded.");
    char *allocations;
    size_t size;
    FILE *text = open_memstream(&allocations, &size);
    REQUIRE(text, CUDA_ERROR_OUT_OF_MEMORY);
    describe_allocations(text);
    REQUIRE(!fclose(text), CUDA_ERROR_OUT_OF_MEMORY);
    mirror_registered_memory();
    CUresult status = ask(-1, NULL, "{\"request\": \"launch\", %s\"stream\": %zu, \"waits\": %zu, %s}\n",
                          allocations, (size_t)stream, (size_t)waits, work->request);
    write_back_registered_memory();
    free(allocations);
    clock_microseconds += 1000 * (2 + work->blocks);
    if (status == CUDA_ERROR_ILLEGAL_ADDRESS || status == CUDA_ERROR_MISALIGNED_ADDRESS ||
        status == CUDA_ERROR_ASSERT || status == CUDA_ERROR_LAUNCH_FAILED)
        work->context->fault = status;
    return status;
}
