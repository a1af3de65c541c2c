// Device buffers and fp16 values for the example, with no CUDA toolkit.
#pragma once

#include <cmath>
#include <cstdint>
#include <stdexcept>
#include <vector>

#include "triton_aot_driver.h"

inline void check_driver(int status) {
    if (status != 0) throw std::runtime_error(triton_aot_last_error());
}

// An fp16 number. It holds finite values only, and drops digits rather than rounding.
struct Half {
    uint16_t bits = 0;

    Half(double value = 0) {
        int exponent = std::abs(value) < 0x1p-14 ? -14 : std::ilogb(value);
        int digits = int(std::ldexp(std::abs(value), 10 - exponent));
        bits = uint16_t((value < 0) << 15 | (((exponent + 14) << 10) + digits));
    }

    operator double() const {
        int exponent = bits >> 10 & 31, digits = bits & 1023;
        double size = exponent ? std::ldexp(1024 + digits, exponent - 25) : std::ldexp(digits, -24);
        return bits >> 15 ? -size : size;
    }
};

// An array in device memory, with a copy on the host.
template <typename T> class Buffer {
  public:
    std::vector<T> host;
    T *device = nullptr;

    // Filled with values between -1 and 1 that depend on the seed.
    Buffer(size_t size, uint32_t seed) : host(size) {
        for (T &value : host) {
            seed = seed * 1664525 + 1013904223;
            value = T((seed >> 8) / 0x1p23 - 1);
        }
        check_driver(triton_aot_malloc((void **)&device, size * sizeof(T)));
        check_driver(triton_aot_copy_to_device(nullptr, device, host.data(), size * sizeof(T)));
    }
    Buffer(const Buffer &) = delete;
    ~Buffer() { triton_aot_free(device); }

    const std::vector<T> &fetch() {
        check_driver(triton_aot_copy_to_host(nullptr, host.data(), device, host.size() * sizeof(T)));
        return host;
    }
};
