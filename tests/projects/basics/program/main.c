#include <stdio.h>

#include "archive.triton.h"
#include "ops.triton.h"
#include "own.triton.h"
#include "triton_aot_driver.h"

#define TRY(call, last_error)                        \
    do {                                             \
        int status = (call);                         \
        if (status != 0) {                           \
            printf("%d %s\n", status, last_error()); \
            return 1;                                \
        }                                            \
    } while (0)

int main(void) {
    int32_t *out = NULL, *copy = NULL, host[16];
    void *stream = NULL;
    TRY(ops_nothing(NULL), ops_last_error);
    TRY(triton_aot_stream_create(&stream), triton_aot_last_error);
    TRY(triton_aot_malloc((void **)&out, sizeof host), triton_aot_last_error);
    TRY(triton_aot_malloc((void **)&copy, sizeof host), triton_aot_last_error);
    TRY(triton_aot_memset(stream, out, 255, sizeof host), triton_aot_last_error);
    TRY(ops_middle(stream, out, 16, 1), ops_last_error);
    TRY(archive_middle(stream, out + 4, 32, 2), archive_last_error);
    TRY(own_middle(stream, out + 8, 48, 3), own_last_error);
    TRY(archive_twelve(stream, out + 12, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 32), archive_last_error);
    TRY(triton_aot_copy_on_device(stream, copy, out, sizeof host), triton_aot_last_error);
    TRY(triton_aot_copy_to_host(stream, host, copy, sizeof host), triton_aot_last_error);
    TRY(triton_aot_stream_destroy(stream), triton_aot_last_error);
    TRY(triton_aot_free(out), triton_aot_last_error);
    TRY(triton_aot_free(copy), triton_aot_last_error);
    printf("%d %d %d %d %d\n", host[0], host[4], host[8], host[12], host[1]);
    return 0;
}
