// Runs each kernel and checks it against the CPU. `app <folder>` also saves every array there.
#include <algorithm>
#include <cstdio>
#include <fstream>
#include <string>

#include "ops.triton.h"
#include "support.h"

static const char *save_folder;

static void check(int status) {
    if (status != 0) throw std::runtime_error(ops_last_error());
}

template <typename T> static void save(const std::string &name, const std::vector<T> &values) {
    if (!save_folder) return;
    std::ofstream file(save_folder + ("/" + name), std::ios::binary);
    if (!file.write((const char *)values.data(), values.size() * sizeof(T)))
        throw std::runtime_error("cannot save " + name);
}

template <typename T>
static bool report(const char *name, std::initializer_list<const Buffer<T> *> inputs, Buffer<T> &out,
                   const std::vector<double> &expected, double tolerance) {
    const std::vector<T> &actual = out.fetch();
    double worst = 0;
    for (size_t i = 0; i < expected.size(); i++) {
        double error = std::abs(actual[i] - expected[i]);
        if (error > worst || std::isnan(error)) worst = error;
    }
    int number = 0;
    for (const Buffer<T> *input : inputs) save(name + (".in" + std::to_string(number++)), input->host);
    save(name + std::string(".out"), actual);
    std::printf("%-9s %s (largest error %.1e)\n", name, worst <= tolerance ? "ok" : "WRONG", worst);
    return worst <= tolerance;
}

static bool run_add() {
    const int n = 10000;
    Buffer<float> x(n, 1), y(n, 2), out(n, 3);
    check(ops_add(nullptr, x.device, y.device, out.device, n));

    std::vector<double> expected(n);
    for (int i = 0; i < n; i++) expected[i] = x.host[i] + y.host[i];
    return report("add", {&x, &y}, out, expected, 0);
}

static std::vector<double> softmax_of(std::vector<double> row) {
    double sum = 0;
    for (double &value : row) sum += value = std::exp(value);
    for (double &value : row) value /= sum;
    return row;
}

static bool run_softmax() {
    const int rows = 7, cols = 800;
    Buffer<float> x(rows * cols, 4), out(rows * cols, 5);
    check(ops_softmax(nullptr, x.device, out.device, cols, cols, cols, rows));

    std::vector<double> expected;
    for (auto row = x.host.begin(); row != x.host.end(); row += cols) {
        for (double value : softmax_of({row, row + cols})) expected.push_back(value);
    }
    return report("softmax", {&x}, out, expected, 1e-8);
}

static bool run_matmul() {
    const int M = 150, N = 272, K = 96;
    Buffer<Half> a(M * K, 6), b(K * N, 7), c(M * N, 8);
    check(ops_matmul(nullptr, a.device, b.device, c.device, M, N, K, K, 1, N, 1, N, 1));

    std::vector<double> expected(M * N), left(a.host.begin(), a.host.end()), right(b.host.begin(), b.host.end());
    for (int i = 0; i < M * N; i++) {
        for (int k = 0; k < K; k++) expected[i] += left[i / N * K + k] * right[k * N + i % N];
    }
    return report("matmul", {&a, &b}, c, expected, 1e-2);
}

static bool run_attention() {
    const int heads = 2, length = 150, head = 64, size = heads * length * head;
    const float scale = 0.125f;
    Buffer<Half> q(size, 9), k(size, 10), v(size, 11), out(size, 12);
    check(ops_attention(nullptr, q.device, k.device, v.device, out.device, length, scale, heads, TRITON_AOT_FP16, head));

    std::vector<double> expected(size);
    for (int row = 0; row < heads * length; row++) {
        const int first = row - row % length;
        std::vector<double> scores(row - first + 1);
        for (size_t i = 0; i < scores.size() * head; i++)
            scores[i / head] += scale * q.host[row * head + i % head] * k.host[first * head + i];
        scores = softmax_of(scores);
        for (size_t i = 0; i < scores.size() * head; i++)
            expected[row * head + i % head] += scores[i / head] * v.host[first * head + i];
    }
    return report("attention", {&q, &k, &v}, out, expected, 2e-3);
}

int main(int argc, char **argv) {
    save_folder = argc > 1 ? argv[1] : nullptr;
    const char *device = nullptr;
    if (triton_aot_device_name(0, &device) != 0) {
        std::fprintf(stderr, "No GPU: %s\n", triton_aot_last_error());
        return 77;
    }
    std::printf("Running on %s\n", device);
    try {
        const bool results[] = {run_add(), run_softmax(), run_matmul(), run_attention()};
        return std::count(std::begin(results), std::end(results), false) ? 1 : 0;
    } catch (const std::exception &error) {
        std::fprintf(stderr, "%s\n", error.what());
        return 1;
    }
}
