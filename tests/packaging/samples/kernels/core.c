/* demo._core.put(address) launches the kernel. It is C and C++. */
#include <Python.h>

#include "ops.triton.h"

static PyObject *put(PyObject *module, PyObject *address) {
    int32_t *out = (int32_t *)PyLong_AsVoidPtr(address);
    if (PyErr_Occurred()) return NULL;
    if (ops_put(NULL, out) != 0) return PyErr_Format(PyExc_RuntimeError, "%s", ops_last_error());
    Py_RETURN_NONE;
}

static PyMethodDef methods[] = {{"put", put, METH_O, NULL}, {NULL, NULL, 0, NULL}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_core", NULL, 0, methods};

PyMODINIT_FUNC PyInit__core(void) { return PyModule_Create(&definition); }
