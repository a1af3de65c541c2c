/* Prints what the kernel stores. It is C and C++. */
#include <stdio.h>

#include "ops.triton.h"
#include "triton_aot_driver.h"

int main(void) {
    int32_t *out = NULL, value = 0;
    if (triton_aot_malloc((void **)&out, sizeof value) != 0) return puts(triton_aot_last_error()), 1;
    if (ops_put(NULL, out) != 0) return puts(ops_last_error()), 1;
    if (triton_aot_copy_to_host(NULL, &value, out, sizeof value) != 0) return puts(triton_aot_last_error()), 1;
    printf("%d\n", value);
    return 0;
}
