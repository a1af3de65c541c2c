/* This thread's last failure, in words. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "include/triton_aot_types.h"

#define TAOT_COLD __attribute__((cold, noinline))
#define TAOT_RARELY(condition) __builtin_expect(!!(condition), 0)
#define TAOT_PRINTF(format_at) __attribute__((cold, format(printf, format_at, format_at + 1)))
#define TAOT_TRY(expression)                 \
    do {                                    \
        int status_ = (expression);         \
        if (TAOT_RARELY(status_)) return status_; \
    } while (0)

typedef struct {
    char text[1024];
} taot_text;

static __thread taot_text last_error;

static void append_list(taot_text *to, const char *format, va_list values) {
    size_t used = strlen(to->text);
    vsnprintf(to->text + used, sizeof to->text - used, format, values);
}

TAOT_PRINTF(2) static void append(taot_text *to, const char *format, ...) {
    va_list values;
    va_start(values, format);
    append_list(to, format, values);
    va_end(values);
}

TAOT_PRINTF(2) static int fail(int status, const char *format, ...) {
    va_list values;
    va_start(values, format);
    last_error.text[0] = '\0';
    append_list(&last_error, format, values);
    va_end(values);
    return status;
}
