// The kernels as a Python extension. nanobind takes any array that speaks DLPack.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <cmath>
#include <stdexcept>

#include "ops.triton.h"

namespace nb = nanobind;
using namespace nb::literals;

template <typename... Traits> using Array = nb::ndarray<nb::device::cuda, Traits...>;
using Vector = Array<float, nb::ndim<1>, nb::c_contig>;
using Rows = Array<float, nb::ndim<2>>;
using Matrix = Array<nb::ndim<2>>;
using Heads = Array<nb::ndim<3>, nb::c_contig>;

constexpr nb::dlpack::dtype fp16{uint8_t(nb::dlpack::dtype_code::Float), 16, 1};
constexpr nb::dlpack::dtype bf16{uint8_t(nb::dlpack::dtype_code::Bfloat), 16, 1};

static void check(int status) {
    if (status != 0) throw std::runtime_error(ops_last_error());
}

static void require(bool holds, const char *message) {
    if (!holds) throw std::invalid_argument(message);
}

static int32_t narrow(int64_t value) {
    require(value == int32_t(value), "the arrays are too large for these kernels");
    return int32_t(value);
}

template <typename A> static bool alike(const A &a, const A &b) {
    for (size_t dim = 0; dim < a.ndim(); dim++) {
        if (a.shape(dim) != b.shape(dim)) return false;
    }
    return a.dtype() == b.dtype();
}

static void add(Vector x, Vector y, Vector out, uintptr_t stream) {
    require(alike(x, y) && alike(x, out), "x, y and out must have one length");
    check(ops_add((void *)stream, x.data(), y.data(), out.data(), narrow(x.size())));
}

static void softmax(Rows x, Rows out, uintptr_t stream) {
    require(alike(x, out) && x.stride(1) == 1 && out.stride(1) == 1, "x and out must have one shape, and contiguous rows");
    check(ops_softmax((void *)stream, x.data(), out.data(), narrow(x.stride(0)), narrow(out.stride(0)),
                      narrow(x.shape(1)), narrow(x.shape(0))));
}

static void matmul(Matrix a, Matrix b, Matrix out, uintptr_t stream) {
    require(a.dtype() == fp16 && b.dtype() == fp16 && out.dtype() == fp16, "a, b and out must be float16");
    require(a.shape(1) == b.shape(0) && out.shape(0) == a.shape(0) && out.shape(1) == b.shape(1),
            "the shapes must be (M, K), (K, N) and (M, N)");
    for (const Matrix *each : {&a, &b, &out}) narrow(each->shape(0) * each->stride(0) + each->shape(1) * each->stride(1));
    check(ops_matmul((void *)stream, a.data(), b.data(), out.data(), narrow(a.shape(0)), narrow(b.shape(1)),
                     narrow(a.shape(1)), narrow(a.stride(0)), narrow(a.stride(1)), narrow(b.stride(0)),
                     narrow(b.stride(1)), narrow(out.stride(0)), narrow(out.stride(1))));
}

static void attention(Heads q, Heads k, Heads v, Heads out, uintptr_t stream) {
    require(alike(q, k) && alike(q, v) && alike(q, out), "q, k, v and out must have one shape and type");
    require(q.dtype() == fp16 || q.dtype() == bf16, "they must be float16 or bfloat16");
    check(ops_attention((void *)stream, q.data(), k.data(), v.data(), out.data(), narrow(q.shape(1)),
                        float(1 / std::sqrt(double(q.shape(2)))), narrow(q.shape(0)),
                        q.dtype() == fp16 ? TRITON_AOT_FP16 : TRITON_AOT_BF16, narrow(q.shape(2))));
}

NB_MODULE(_native, module) {
    // Without noconvert, nanobind would write the result into a converted copy of `out`.
    module.def("add", add, "x"_a, "y"_a, "out"_a.noconvert(), "stream"_a = 0);
    module.def("softmax", softmax, "x"_a, "out"_a.noconvert(), "stream"_a = 0);
    module.def("matmul", matmul, "a"_a, "b"_a, "out"_a.noconvert(), "stream"_a = 0);
    module.def("attention", attention, "q"_a, "k"_a, "v"_a, "out"_a.noconvert(), "stream"_a = 0);
}
