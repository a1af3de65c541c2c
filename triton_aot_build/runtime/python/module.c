/* The runtime of a Python module. It follows runtime.c in one translation unit, and uses its driver. */
#include "functions.h"

/* Each file may use those above it. */
#include "state.c"

#ifdef TRITON_AOT_HIP
#include "devices_hip.c"
#else
#include "devices_cuda.c"
#endif
#include "dtypes.c"
#include "scalars_and_streams.c"

#include "arrays.c"
#include "launch.c"
#include "serve.c"
#include "tuning.c"

static PyObject *py_run_without_gil(int (*function)(void)) {
    PyThreadState *thread = PyEval_SaveThread();
    int status = function();
    PyEval_RestoreThread(thread);
    return py_check(status) ? py_none() : NULL;
}

static PyObject *py_load(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    return py_run_without_gil(TAOT_NAME(load_all));
}

static PyObject *py_unload(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    return py_run_without_gil(TAOT_NAME(unload_all));
}

static PyMethodDef py_library_methods[] = {
    {"load", py_load, METH_NOARGS, "load()\n--\n\nLoads every kernel on this thread's device now, not on first use."},
    {"unload", py_unload, METH_NOARGS, "unload()\n--\n\nFrees all that is loaded; the next call loads again."},
    {"aot_save_tuning", py_save_tuning, METH_O,
     "aot_save_tuning(path, /)\n--\n\nAdds what tuning has found to a file. The file's other entries stay."},
    {"aot_load_tuning", py_load_tuning, METH_O,
     "aot_load_tuning(path, /)\n--\n\nUses a file's entries for these kernels and this machine's cards."},
    {NULL, NULL, 0, NULL},
};

static bool py_add_error_type(PyObject *module) {
#define PY_CODE(name) #name, TRITON_AOT_ERROR_##name
    PyObject *members = Py_BuildValue("{sNsisisisisisi}", "__module__", PyModule_GetNameObject(module),
                                      PY_CODE(NO_DRIVER), PY_CODE(UNSUPPORTED_GPU), PY_CODE(NO_VARIANT),
                                      PY_CODE(INVALID_ARGUMENT), PY_CODE(OUT_OF_MEMORY), PY_CODE(DAMAGED_IMAGE));
    const char *doc = "A launch failed. `code` is the driver's own (above 0), or one of this class's constants.";
    py_error_type = members ? PyErr_NewExceptionWithDoc("module.Error", doc, PyExc_RuntimeError, members) : NULL;
    Py_XDECREF(members);
    return py_error_type && PyModule_AddObjectRef(module, "Error", py_error_type) == 0;
}

static bool py_add_array_type_error(PyObject *module) {
    const char *doc = "The kernel was not built for these element types. `code` is NO_VARIANT.";
    return py_add_array_error(module, "module.ArrayTypeError", PyExc_TypeError, doc, &py_array_type_error);
}

PyObject *TAOT_NAME(python_module)(PyModuleDef *definition) {
#define PY_INTERN(name) \
    if (!(py_names.name = PyUnicode_InternFromString(#name))) return NULL;
    PY_NAMES(PY_INTERN)
    PyObject *module = PyModule_Create(definition);
    if (module && PyModule_AddFunctions(module, py_library_methods) == 0 && PyModule_AddFunctions(module, py_serving_methods) == 0 &&
        py_add_error_type(module) && py_add_array_type_error(module))
        return module;
    Py_XDECREF(module);
    return NULL;
}
