// torch.ops.torch_demo.add
#include <Python.h>

#include <ATen/core/Tensor.h>
#include <ATen/ops/empty.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/CUDAStream.h>
#include <torch/library.h>

#include "ops.triton.h"

static at::Tensor add(const at::Tensor &x, const at::Tensor &y) {
    TORCH_CHECK(x.sizes() == y.sizes() && x.device() == y.device(), "x and y must have one shape and device");
    const c10::cuda::CUDAGuard guard(x.device());
    const at::Tensor left = x.contiguous(), right = y.contiguous(), out = at::empty(x.sizes(), x.options());
    // The current stream is the one that a CUDA graph captures.
    const int status = ops_add(c10::cuda::getCurrentCUDAStream().stream(), left.const_data_ptr<float>(),
                               right.const_data_ptr<float>(), out.mutable_data_ptr<float>(), out.numel());
    TORCH_CHECK(status == 0, ops_last_error());
    return out;
}

TORCH_LIBRARY(torch_demo, library) { library.def("add(Tensor x, Tensor y) -> Tensor"); }
TORCH_LIBRARY_IMPL(torch_demo, CUDA, library) { library.impl("add", &add); }

// Importing the module registers the operator.
PyMODINIT_FUNC PyInit__C() {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_C"};
    return PyModule_Create(&definition);
}
