/* The socket to the emulate command: one line of JSON out, one line of words back. */
#include "emulator.h"

#include <errno.h>
#include <stdarg.h>
#include <stddef.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static int connection = -1;
static FILE *replies;

static bool send_line(const char *line, int descriptor) {
    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(sizeof(int))];
    } control;
    memset(&control, 0, sizeof control);
    control.header.cmsg_len = CMSG_LEN(sizeof(int));
    control.header.cmsg_level = SOL_SOCKET;
    control.header.cmsg_type = SCM_RIGHTS;
    memcpy(CMSG_DATA(&control.header), &descriptor, sizeof(int));
    for (struct iovec rest = {(char *)line, strlen(line)}; rest.iov_len;) {
        struct msghdr message = {.msg_iov = &rest, .msg_iovlen = 1};
        if (descriptor >= 0) {
            message.msg_control = &control;
            message.msg_controllen = sizeof control;
        }
        ssize_t sent = sendmsg(connection, &message, MSG_NOSIGNAL);
        if (sent < 0 && errno == EINTR) continue;
        if (sent < 0) return false;
        rest = (struct iovec){(char *)rest.iov_base + sent, rest.iov_len - (size_t)sent};
        descriptor = -1;
    }
    return true;
}

/* `*words` lasts until the next request. */
CUresult ask(int descriptor, char **words, const char *format, ...) {
    static char *reply;
    static size_t capacity;
    char *line;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&line, format, arguments);
    va_end(arguments);
    REQUIRE(length >= 0, CUDA_ERROR_OUT_OF_MEMORY);
    bool answered = send_line(line, descriptor);
    free(line);
    while (answered && getline(&reply, &capacity, replies) < 0) {
        answered = !feof(replies) && errno == EINTR;
        clearerr(replies);
    }
    if (!answered) return explain(CUDA_ERROR_UNKNOWN, "the emulate command has ended.");
    char *rest;
    CUresult status = (CUresult)strtol(reply, &rest, 10);
    if (words) *words = rest;
    return status;
}

CUresult connect_to_emulator(void) {
    const char *name = getenv("TRITON_AOT_EMULATOR_SOCKET");
    struct sockaddr_un address = {.sun_family = AF_UNIX}; /* a leading NUL: no file to leave behind */
    snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "%s", name ? name : "");
    socklen_t size = offsetof(struct sockaddr_un, sun_path) + 1 + strlen(address.sun_path + 1);
    connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (connect(connection, (struct sockaddr *)&address, size) || !(replies = fdopen(connection, "r"))) {
        close(connection);
        return explain(CUDA_ERROR_NO_DEVICE, "this driver works only under `triton-aot emulate`.");
    }
    int memory;
    CUdeviceptr base;
    TRY(open_memory(&memory, &base));
    return ask(memory, NULL, "{\"request\": \"hello\", \"base\": %llu}\n", base);
}
