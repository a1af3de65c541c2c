// Device memory, and the weights that convert.py wrote.
#pragma once

#include <algorithm>
#include <cstring>
#include <fstream>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "triton_aot_driver.h"

constexpr struct Shape {
    uint32_t layers, width, heads, kv_heads, head, mlp, vocabulary;
} shape = {MODEL_SHAPE};

inline void check_driver(int status) {
    if (status != 0) throw std::runtime_error(triton_aot_last_error());
}

template <typename T = uint16_t> std::shared_ptr<T> allocate(size_t count) {
    void *memory = nullptr;
    check_driver(triton_aot_malloc(&memory, count * sizeof(T)));
    return {static_cast<T *>(memory), triton_aot_free};
}

struct Weights {
    float eps;
    std::shared_ptr<float> frequencies;
    std::shared_ptr<uint16_t> embedding, attention_norm, qkv, attention_out, mlp_norm, gate_up, down, final_norm, unembedding;

    explicit Weights(const std::string &path) : file(path, std::ios::binary), path(path) {
        struct {
            char mark[8];
            Shape shape;
            uint32_t tied;
            float eps;
        } header;
        if (!file.read(reinterpret_cast<char *>(&header), sizeof header) || std::memcmp(header.mark, "decoder1", 8) != 0)
            throw std::runtime_error(path + " cannot be read, or is not a weights.bin from convert.py");
        if (std::memcmp(&header.shape, &shape, sizeof shape) != 0)
            throw std::runtime_error(path + " has another shape than this build. Set SHAPE to its shape.cmake");
        const size_t width = shape.width, stacked = shape.layers * width;
        eps = header.eps;
        frequencies = read<float>(shape.head / 2);
        embedding = read(shape.vocabulary * width);
        attention_norm = read(stacked);
        qkv = read(stacked * (shape.heads + 2 * shape.kv_heads) * shape.head);
        attention_out = read(stacked * shape.heads * shape.head);
        mlp_norm = read(stacked);
        gate_up = read(stacked * 2 * shape.mlp);
        down = read(stacked * shape.mlp);
        final_norm = read(width);
        unembedding = header.tied ? embedding : read(shape.vocabulary * width);
    }

  private:
    std::ifstream file;
    std::string path;

    template <typename T = uint16_t> std::shared_ptr<T> read(size_t count) {
        auto memory = allocate<T>(count);
        std::vector<T> chunk(std::min<size_t>(count, 1 << 22));
        for (size_t done = 0; done < count; done += chunk.size()) {
            size_t bytes = std::min(chunk.size(), count - done) * sizeof(T);
            if (!file.read(reinterpret_cast<char *>(chunk.data()), bytes)) throw std::runtime_error(path + " is cut short");
            check_driver(triton_aot_copy_to_device(nullptr, memory.get() + done, chunk.data(), bytes));
        }
        return memory;
    }
};
