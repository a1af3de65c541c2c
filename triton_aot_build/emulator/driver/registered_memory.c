/* Host memory that the program has registered.
 *
 * The interpreter sees only the file behind device memory. So, as on cards that cannot use the host's pointer,
 * a registered range gets a device pointer of its own, and is mirrored there for the length of each launch.
 */
#include "emulator.h"

#include <sys/mman.h>
#include <unistd.h>

enum { ALL_FLAGS = 15 }; /* portable, mapped, I/O memory and read-only */

static Registration *registrations;

static size_t offset_in_page(const void *host) { return (uintptr_t)host % (size_t)getpagesize(); }

Registration *registration_at(const void *host) {
    Registration *each = registrations;
    while (each && (uintptr_t)host - (uintptr_t)each->host >= each->size) each = each->next;
    return each;
}

CUresult cuMemHostRegister_v2(void *address, size_t size, unsigned flags) {
    ENTER();
    char *host = address;
    Context *context;
    TRY(current_context(&context));
    VALID(host && size && size <= PTRDIFF_MAX && flags <= ALL_FLAGS && !is_device_address((uintptr_t)host));
    if (msync(host - offset_in_page(host), size + offset_in_page(host), MS_ASYNC))
        return explain(CUDA_ERROR_INVALID_VALUE, "the %zu bytes at %p are not all mapped.", size, address);
    for (const Registration *each = registrations; each; each = each->next)
        REQUIRE(host + size <= each->host || each->host + each->size <= host,
                CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED);
    TRY(check_unsafe_call());
    Registration *registration = allocate_zeroed(sizeof *registration);
    *registration = (Registration){.next = registrations, .host = host, .size = size, .context = context};
    registrations = registration;
    return CUDA_SUCCESS;
}

static void unregister(Registration *registration) {
    Registration **link = &registrations;
    while (*link != registration) link = &(*link)->next;
    *link = registration->next;
    if (registration->mapping) release(registration->mapping);
    free(registration);
}

CUresult cuMemHostUnregister(void *host) {
    ENTER();
    VALID(host);
    Registration *registration = registration_at(host);
    REQUIRE(registration, CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED);
    VALID(registration->host == host);
    TRY(check_unsafe_call());
    unregister(registration);
    return CUDA_SUCCESS;
}

void unregister_memory_of(const Context *context) {
    for (Registration *each = registrations, *next; each; each = next) {
        next = each->next;
        if (each->context == context) unregister(each);
    }
}

static CUresult map(Registration *registration) {
    size_t offset = offset_in_page(registration->host); /* kept, so that both pointers are aligned alike */
    TRY(reserve(offset + registration->size, registration->context->device, &registration->mapping));
    Allocation *mapping = registration->mapping;
    mapping->address += offset;
    mapping->size = registration->size;
    mapping->context = registration->context;
    mapping->registered = registration->host;
    make_live(mapping);
    return CUDA_SUCCESS;
}

CUresult cuMemHostGetDevicePointer_v2(CUdeviceptr *address, void *host, unsigned flags) {
    ENTER();
    VALID(address && flags == 0);
    const Allocation *pinned = allocation_at((uintptr_t)host);
    if (pinned && pinned->host_visible) {
        *address = (uintptr_t)host;
        return CUDA_SUCCESS;
    }
    Registration *registration = registration_at(host);
    VALID(registration);
    if (!registration->mapping) TRY(map(registration));
    *address = registration->mapping->address + (size_t)((char *)host - registration->host);
    return CUDA_SUCCESS;
}

void mirror_registered_memory(void) {
    for (Registration *each = registrations; each; each = each->next) {
        if (!each->mapping) continue;
        each->before = memcpy(allocate_zeroed(each->size), each->host, each->size);
        memcpy(bytes_in_file(each->mapping), each->before, each->size);
    }
}

/* Only what the kernel changed: other threads may have written the rest since, or it may be read-only. */
void write_back_registered_memory(void) {
    for (Registration *each = registrations; each; each = each->next) {
        if (!each->mapping) continue;
        const char *after = bytes_in_file(each->mapping);
        if (memcmp(after, each->before, each->size))
            for (size_t i = 0; i < each->size; i++)
                if (after[i] != each->before[i]) each->host[i] = after[i];
        free(each->before);
    }
}
