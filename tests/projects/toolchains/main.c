#include <stdio.h>
#include <triton_aot_driver.h>

#include "ops.triton.h"

int main(void) {
    float host[3] = {1, 2, 3};
    void *x;
    if (triton_aot_malloc(&x, sizeof host) || triton_aot_copy_to_device(NULL, x, host, sizeof host) ||
        ops_scale(NULL, x, 2.5f, 3) || triton_aot_copy_to_host(NULL, host, x, sizeof host)) {
        printf("failed: %s%s\n", triton_aot_last_error(), ops_last_error());
        return 1;
    }
    printf("%g %g %g\n", host[0], host[1], host[2]);
    return 0;
}
