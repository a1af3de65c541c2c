/* What a Python module's generated code and its runtime share for functions, as opposed to kernels. */
#ifndef TRITON_AOT_PYTHON_HOST_FUNCTIONS_H
#define TRITON_AOT_PYTHON_HOST_FUNCTIONS_H

#include "../host_program.h"
#include "functions.h"

/* An extent or a stride that is one name alone, so that an array shows the name's value. */
typedef struct {
    int size, tensor; /* in the array of values */
    int dimension;
    bool is_stride, is_32_bits;
} taot_py_size_source;

typedef struct {
    taot_py_function parameters; /* with no `launch`. Its algo is TAOT_TUNE for _tune */
    const taot_py_size_source *sources;
    int num_sources, first_result, num_results;
    /* Gives the layout that a tensor must have for the sizes in `env`, and returns its entry of the signature. */
    const char *(*layout)(taot_env *env, int tensor, int64_t *shape, int64_t *strides);
    int (*run)(void *stream, const taot_value *values, const taot_request *);
} taot_py_host_function;

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(hidden)
PyObject *TAOT_NAME(python_call_function)(const taot_py_host_function *, PyObject *const *args, Py_ssize_t count,
                                          PyObject *keywords);
/* `operators` is the JSON that torch_operators.py reads. */
PyObject *TAOT_NAME(python_register_torch)(PyObject *module, const char *operators, PyObject *args, PyObject *keywords);
/* Takes over the module, which may be NULL, and adds what only a module with functions has. */
PyObject *TAOT_NAME(python_with_functions)(PyObject *module);
#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
