// Does what each argument names. The first call that fails ends it, with status 3.
#include <signal.h>
#include <sys/wait.h>
#include <triton_aot_driver.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>
#include <vector>

#include "more.triton.h"
#include "ops.triton.h"

static void check(int status) {
    if (status == 0) return;
    std::printf("%s%s\n", ops_last_error(), more_last_error());
    std::exit(3);
}

static float *memory() {
    static void *address;
    if (!address) check(triton_aot_malloc(&address, 1 << 20));
    return static_cast<float *>(address);
}

static void multiply(int K, int a_row, int a_column, int b_row, int b_column, int stamp) {
    check(ops_matmul(nullptr, memory(), memory(), memory() + (1 << 17), K, a_row, a_column, b_row, b_column, stamp));
}

static void perform(const std::string &step) {
    if (step == "eights") {
        std::vector<std::thread> threads;
        memory();
        for (int stamp = 0; stamp < 18; stamp++) threads.emplace_back(multiply, 4088, 4088, 1, 32, 1, stamp);
        for (auto &thread : threads) thread.join();
    }
    if (step == "transposed") multiply(100, 1, 36, 1, 100, 0);
    if (step == "scale") check(ops_scale(nullptr, memory(), nullptr, 1000, TRITON_AOT_FP32, "a\tb"));
    if (step == "last") check(ops_scale_algo(nullptr, memory() + 2, nullptr, 1000, TRITON_AOT_FP32, "a\tb", 2));
    if (step == "tune") check(ops_scale_tune(nullptr, memory(), memory(), 4096, TRITON_AOT_FP32, "twice"));
    if (step == "odd") check(more_clear(nullptr, memory() + 1, 7));
    if (step == "empty") check(ops_scale(nullptr, memory(), nullptr, 0, TRITON_AOT_FP32, "twice"));
    if (step == "kill") raise(SIGKILL);
    if (step == "fork") {
        if (fork() == 0) perform("odd"), _exit(0);
        wait(nullptr);
    }
}

int main(int count, char **steps) {
    for (int i = 1; i < count; i++) perform(steps[i]);
}
