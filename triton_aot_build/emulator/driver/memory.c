/* Device memory: one sparse file, shared with the interpreter.
 *
 * It is mapped twice. Device addresses lie in a mapping that faults, as they would on a host with a
 * real card, and the driver works through the other.
 */
#include "emulator.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    GRANULE = 1 << 16,      /* a whole number of pages on every host */
    GAP = 1 << 20,          /* between allocations, so that an overrun seldom lands in the next */
    POISON_LIMIT = 4 << 20, /* filling more would make large, sparsely used buffers costly */
    PITCH_ALIGNMENT = 512,
};

static int file;
static char *window;
static CUdeviceptr base, next_address;
static Allocation *allocations; /* in address order */
static bool changed;

static size_t rounded(size_t size) { return (size + GRANULE - 1) / GRANULE * GRANULE; }

CUresult open_memory(int *descriptor, CUdeviceptr *start) {
    void *faulting;
    if ((file = memfd_create("emulated device memory", MFD_CLOEXEC)) < 0 || ftruncate(file, MEMORY_SIZE) ||
        (faulting = mmap(NULL, MEMORY_SIZE, PROT_NONE, MAP_SHARED, file, 0)) == MAP_FAILED ||
        (window = mmap(NULL, MEMORY_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)) == MAP_FAILED)
        return explain(CUDA_ERROR_OUT_OF_MEMORY, "cannot map device memory: %s. Is a ulimit set?",
                       strerror(errno));
    madvise(faulting, MEMORY_SIZE, MADV_DONTDUMP);
    madvise(window, MEMORY_SIZE, MADV_DONTDUMP);
    counts = memcpy(window, counts, sizeof *counts);
    *descriptor = file;
    *start = base = (uintptr_t)faulting;
    return CUDA_SUCCESS;
}

static Allocation **find_room(size_t size, CUdeviceptr *address) {
    Allocation **link = &allocations;
    for (; *link && (*link)->address < *address + size + GAP; link = &(*link)->next) {
        CUdeviceptr end = rounded((*link)->address + (*link)->size) + GAP;
        if (end > *address) *address = end;
    }
    return *address + size + GAP <= base + MEMORY_SIZE ? link : NULL;
}

/* At `address`, or the first room after it. */
CUresult reserve_from(CUdeviceptr address, size_t size, CUdevice device, Allocation **allocation) {
    REQUIRE(size < MEMORY_SIZE, CUDA_ERROR_OUT_OF_MEMORY);
    Allocation **link = address ? find_room(rounded(size), &address) : NULL;
    if (!link) {
        address = (base + 2 * GAP - 1) / GAP * GAP;
        link = find_room(rounded(size), &address);
    }
    REQUIRE(link, CUDA_ERROR_OUT_OF_MEMORY);
    *allocation = allocate_zeroed(sizeof **allocation);
    **allocation = (Allocation){.next = *link, .address = address, .size = size, .device = device};
    *link = *allocation;
    return CUDA_SUCCESS;
}

/* Addresses move on and wrap around, so that a freed one stays invalid for long. */
CUresult reserve(size_t size, CUdevice device, Allocation **allocation) {
    TRY(reserve_from(next_address, size, device, allocation));
    next_address = (*allocation)->address + rounded(size) + GAP;
    return CUDA_SUCCESS;
}

char *bytes_in_file(const Allocation *allocation) { return window + (allocation->address - base); }

void make_live(Allocation *allocation) {
    /* All ones is NaN in the usual float types, so reading what was never written shows. */
    size_t size = allocation->size < POISON_LIMIT ? allocation->size : POISON_LIMIT;
    memset(bytes_in_file(allocation), 0xff, size);
    allocation->live = changed = true;
    counts->allocations++;
}

/* Whether it did, which it does for a large range, such as the one that tuning flushes the cache with. */
bool zero_sparsely(CUdeviceptr address, size_t size) {
    if (size <= POISON_LIMIT || allocation_at(address)->registered) return false;
    return fallocate(file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, address - base, size) == 0;
}

void release(Allocation *allocation) {
    size_t size = rounded(allocation->size);
    fallocate(file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, allocation->address - base, size);
    if (allocation->host_visible) mprotect((void *)allocation->address, size, PROT_NONE);
    counts->allocations -= allocation->live;
    allocation->live = false;
    changed = true;
    if (allocation->in_graph) return;
    Allocation **link = &allocations;
    while (*link != allocation) link = &(*link)->next;
    *link = allocation->next;
    free(allocation);
}

void release_memory_of(const Context *context) {
    for (Allocation *allocation = allocations, *next; allocation; allocation = next) {
        next = allocation->next;
        if (allocation->context == context) release(allocation);
    }
}

Allocation *allocation_at(CUdeviceptr address) {
    Allocation *allocation = allocations;
    while (allocation && address - allocation->address >= allocation->size) allocation = allocation->next;
    return allocation;
}

bool is_device_address(CUdeviceptr address) { return address - base < MEMORY_SIZE; }

CUresult device_bytes(CUdeviceptr address, size_t size, char **bytes) {
    Allocation *allocation = allocation_at(address);
    if (!allocation || !(allocation->live || allocation->in_graph) ||
        size > allocation->address + allocation->size - address)
        return explain(CUDA_ERROR_INVALID_VALUE, "%zu bytes at 0x%llx are in no allocation.", size, address);
    char *start = allocation->registered ? allocation->registered : bytes_in_file(allocation);
    *bytes = start + (address - allocation->address);
    return CUDA_SUCCESS;
}

/* Adds a field to the request, unless the emulate command has these already. */
void describe_allocations(FILE *request) {
    if (!changed) return;
    changed = false;
    const char *separator = "";
    fputs("\"allocations\": [", request);
    for (Allocation *each = allocations; each; each = each->next) {
        if (!each->live) continue;
        fprintf(request, "%s[%llu, %zu, %d]", separator, each->address, each->size,
                each->host_visible || each->registered ? -1 : each->device);
        separator = ", ";
    }
    fputs("], ", request);
}

static CUresult allocate(CUdeviceptr *address, size_t size, bool host_visible) {
    Context *context;
    Allocation *allocation;
    TRY(current_context(&context));
    VALID(address && size);
    TRY(check_unsafe_call());
    TRY(reserve(size, context->device, &allocation));
    allocation->context = context;
    allocation->host_visible = host_visible;
    if (host_visible) mprotect((void *)allocation->address, rounded(size), PROT_READ | PROT_WRITE);
    make_live(allocation);
    *address = allocation->address;
    return CUDA_SUCCESS;
}

CUresult cuMemAlloc_v2(CUdeviceptr *address, size_t size) {
    ENTER();
    return allocate(address, size, false);
}

CUresult cuMemAllocManaged(CUdeviceptr *address, size_t size, unsigned flags) {
    ENTER();
    VALID(flags == CU_MEM_ATTACH_GLOBAL || flags == CU_MEM_ATTACH_HOST);
    TRY(allocate(address, size, true));
    allocation_at(*address)->managed = true;
    return CUDA_SUCCESS;
}

CUresult cuMemAllocPitch_v2(CUdeviceptr *address, size_t *pitch, size_t width, size_t height, unsigned element_size) {
    ENTER();
    VALID(pitch && (element_size == 4 || element_size == 8 || element_size == 16));
    REQUIRE(width < MEMORY_SIZE && height < MEMORY_SIZE / (width + 1), CUDA_ERROR_OUT_OF_MEMORY);
    *pitch = (width + PITCH_ALIGNMENT - 1) / PITCH_ALIGNMENT * PITCH_ALIGNMENT;
    return allocate(address, *pitch * height, false);
}

CUresult cuMemAllocHost_v2(void **address, size_t size) {
    ENTER();
    return allocate((CUdeviceptr *)address, size, true);
}

CUresult cuMemHostAlloc(void **address, size_t size, unsigned flags) {
    ENTER();
    (void)flags;
    return allocate((CUdeviceptr *)address, size, true);
}

CUresult cuMemFree_v2(CUdeviceptr address) {
    ENTER();
    if (!address) return CUDA_SUCCESS;
    Allocation *allocation = allocation_at(address);
    VALID(allocation && allocation->live && allocation->address == address && !allocation->registered);
    if (allocation->context) TRY(allocation->context->fault);
    TRY(check_unsafe_call());
    release(allocation);
    return CUDA_SUCCESS;
}

CUresult cuMemFreeHost(void *address) {
    ENTER();
    return cuMemFree_v2((uintptr_t)address);
}

CUresult cuMemGetInfo_v2(size_t *available, size_t *total) {
    ENTER();
    Context *context;
    TRY(current_context(&context));
    size_t used = 0;
    for (Allocation *each = allocations; each; each = each->next)
        if (each->live && !each->registered && each->device == context->device) used += each->size;
    if (available) *available = MEMORY_SIZE - used;
    if (total) *total = MEMORY_SIZE;
    return CUDA_SUCCESS;
}

CUresult cuMemGetAddressRange_v2(CUdeviceptr *start, size_t *size, CUdeviceptr address) {
    ENTER();
    Allocation *allocation = allocation_at(address);
    REQUIRE(allocation && allocation->live, CUDA_ERROR_NOT_FOUND);
    if (start) *start = allocation->address;
    if (size) *size = allocation->size;
    return CUDA_SUCCESS;
}
