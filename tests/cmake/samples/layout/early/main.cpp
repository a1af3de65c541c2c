#include <cstdio>

#include "archive.triton.h"
#include "own.triton.h"
#include "shared.triton.h"
#include "triton_aot_driver.h"

int main() {
    int32_t *out = nullptr, host[16];
    if (triton_aot_malloc((void **)&out, sizeof host) || own_put(nullptr, out) || shared_put(nullptr, out + 4) ||
        archive_put(nullptr, out + 8) || triton_aot_copy_to_host(nullptr, host, out, sizeof host)) {
        return 1;
    }
    std::printf("%d %d %d\n", host[0], host[4], host[8]);
}
