#include "rig.h"

#include <dlfcn.h>

struct library ops;
static void *handle;
static const char *opened;

void open_library(const char *path) {
    CHECK(handle = dlopen(opened = path, RTLD_NOW));
#define LOOK_UP(name) CHECK(ops.name = dlsym(handle, "ops_" #name));
    LIBRARY_FUNCTIONS(LOOK_UP)
    host = (struct host){0};
    fake = (fake_state){0};
    fake_reset_thread();
}

void close_library(void) {
    CHECK(dlclose(handle) == 0 && !dlopen(opened, RTLD_NOW | RTLD_NOLOAD));
    CHECK(host.live == 0);
    CHECK(fake.live == 0);
}

void must(int action, int device, int32_t value) {
    if (act(action, device, value) == 0) return;
    puts(ops.last_error());
    CHECK(!"the call works");
}

const char *injected(void) { return fake.failed ? fake.failed : host.failed; }
