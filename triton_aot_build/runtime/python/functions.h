/* What a Python module's generated code and its runtime share. */
#ifndef TRITON_AOT_PYTHON_FUNCTIONS_H
#define TRITON_AOT_PYTHON_FUNCTIONS_H

#include "../tables.h"

enum {
    TAOT_PY_POINTER,
    TAOT_PY_DESCRIPTOR,
    TAOT_PY_TENSOR, /* this and the next are only functions' */
    TAOT_PY_SIZE,
    TAOT_PY_SCALAR,
    TAOT_PY_STRING,
    TAOT_PY_DTYPE,
    TAOT_PY_TUPLE,
    TAOT_PY_GRID,
    TAOT_PY_STREAM,
    TAOT_PY_ALGO
};

/* A parameter, or an item of one. A tuple's items follow it, depth first. */
typedef struct {
    const char *name;
    int kind;
    int index;       /* in the array of values */
    int count;       /* a tuple's items, or the rank of a descriptor or a tensor */
    uint32_t dtypes; /* one bit for each triton_aot_dtype that it may have */
    int variable;    /* the index of its type variable's value, or -1 */
    bool optional, is_const;
    int if_unused; /* of a type variable or a size: its value when all its arrays are None, or -1 if the caller must say */
} taot_py_node;

/* Positional parameters are required. The rest are keywords, and default to None. */
typedef struct {
    const char *name;
    const taot_py_node *nodes;
    const int *parameters; /* each one's node */
    int num_positional, num_parameters, num_values;
    int64_t algo;
    int (*launch)(void *stream, triton_aot_grid grid, const taot_value *values, int64_t algo);
    /* If set, it is called instead, and the function returns the algo. */
    int (*select)(void *stream, triton_aot_grid grid, const taot_value *values, int *algo);
} taot_py_function;

typedef struct {
    const char *name, *text;
} taot_py_text;

/* Each list ends in a NULL name. */
typedef struct {
    const char *package; /* the name under which `sources` are imported */
    const taot_py_text *sources, *catalog;
} taot_py_serving;

#define TAOT_PY_METHOD(name, function, doc) \
    {name, (PyCFunction)(void (*)(void))function, METH_FASTCALL | METH_KEYWORDS, doc}

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(hidden)
extern const taot_py_serving TAOT_NAME(serving);
PyObject *TAOT_NAME(python_call)(const taot_py_function *, PyObject *const *args, Py_ssize_t count, PyObject *keywords);
PyObject *TAOT_NAME(python_constant)(const taot_kernel *, PyObject *args, PyObject *keywords);
PyObject *TAOT_NAME(python_module)(PyModuleDef *);
#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
