/* One Python call on its way to a launch, and how it fails. A function that returns false has raised. */

#include "dlpack.h"

#define PY_MAX_RANK 8

typedef enum { PY_ADDRESS, PY_TORCH, PY_EXCHANGE, PY_ARRAY_INTERFACE, PY_DLPACK } py_protocol;

/* What was passed for a pointer, a descriptor or a function's tensor. */
typedef struct {
    const taot_py_node *node;
    PyObject *object;
    py_protocol protocol;
    int dtype, device; /* -1 where unknown */
    bool read_only, wants_layout, has_stream, managed;
    void *stream; /* on which its library queues work */
    const py_exchange *exchange; /* if it was read through that */
    void *base;
    int64_t shape[PY_MAX_RANK], strides[PY_MAX_RANK]; /* as many as the node's rank, if it wants a layout */
    triton_aot_tensor descriptor;
} py_array;

typedef struct {
    const taot_py_function *function;
    taot_value *values, *optional_scalars;
    py_array *arrays;
    int num_arrays, device;
    int managed_device; /* where managed memory was allocated, or -1; any device can use it */
    triton_aot_grid grid;
    void *stream;
    bool stream_given;
    int64_t algo;
    PyObject *kept; /* a list of what must outlive the launch, or NULL */
} py_call;

#define PY_NAMES(X)                                                                                          \
    X(torch) X(data_ptr) X(dtype) X(is_cuda) X(get_device) X(numel) X(shape) X(stride) X(strides) X(base)    \
    X(padding) X(cuda_stream) X(ptr) X(__cuda_stream__) X(__cuda_array_interface__) X(__dlpack__)            \
    X(__dlpack_device__) X(round_f32_to_tf32) X(__dlpack_c_exchange_api__)
#define PY_NAME_FIELD(name) PyObject *name;
static struct {
    PY_NAMES(PY_NAME_FIELD)
} py_names;

static PyObject *py_error_type, *py_array_type_error, *py_array_layout_error;

/* Py_RETURN_NONE from newer headers takes no reference, which older interpreters need. */
static PyObject *py_none(void) {
    Py_IncRef(Py_None);
    return Py_None;
}

static inline const char *py_callee(const taot_py_node *node) { return node->kind == TAOT_PY_TENSOR ? "function" : "kernel"; }

/* The format is PyUnicode_FromFormat's. */
TAOT_COLD static bool py_refuse(const py_call *call, const taot_py_node *node, PyObject *type, const char *format, ...) {
    va_list values;
    PyErr_Clear();
    va_start(values, format);
    PyObject *text = PyUnicode_FromFormatV(format, values);
    va_end(values);
    if (text) PyErr_Format(type, "%s(): '%s' %U", call->function->name, node->name, text);
    Py_XDECREF(text);
    return false;
}

TAOT_COLD static bool py_wrong_type(const py_call *call, const taot_py_node *node, PyObject *object, const char *wanted) {
    return py_refuse(call, node, PyExc_TypeError, "must be %s, not %R.", wanted, (PyObject *)Py_TYPE(object));
}

/* Turns a status of the runtime into the module's Error. */
static bool py_check(int status) {
    if (status == 0) return true;
    PyObject *text = PyUnicode_DecodeUTF8(last_error.text, (Py_ssize_t)strlen(last_error.text), "replace");
    PyObject *error = text ? PyObject_CallFunctionObjArgs(py_error_type, text, NULL) : NULL;
    PyObject *code = error ? PyLong_FromLong(status) : NULL;
    if (code && PyObject_SetAttrString(error, "code", code) == 0) PyErr_SetObject(py_error_type, error);
    Py_XDECREF(code);
    Py_XDECREF(error);
    Py_XDECREF(text);
    return false;
}

/* An error that is both the module's Error, with the code NO_VARIANT, and one of Python's own. */
static bool py_add_array_error(PyObject *module, const char *name, PyObject *base, const char *doc, PyObject **type) {
    PyObject *bases = PyTuple_Pack(2, py_error_type, base);
    PyObject *members = bases ? Py_BuildValue("{sNsi}", "__module__", PyModule_GetNameObject(module), "code",
                                              TRITON_AOT_ERROR_NO_VARIANT) : NULL;
    *type = members ? PyErr_NewExceptionWithDoc(name, doc, bases, members) : NULL;
    Py_XDECREF(members);
    Py_XDECREF(bases);
    return *type && PyModule_AddObjectRef(module, strchr(name, '.') + 1, *type) == 0;
}

/* Gives up a reference, or NULL. A destructor may run Python, which must not meet our exception. */
static inline void py_release(PyObject *object) {
    PyObject *type, *value, *traceback;
    if (!object) return;
    PyErr_Fetch(&type, &value, &traceback);
    Py_DECREF(object);
    PyErr_Restore(type, value, traceback);
}

/* Takes over a new reference, or NULL, and holds it until the call ends. */
static PyObject *py_keep(py_call *call, PyObject *object) {
    if (!object) return NULL;
    if (!call->kept) call->kept = PyList_New(0);
    bool kept = call->kept && PyList_Append(call->kept, object) == 0;
    Py_DECREF(object);
    return kept ? object : NULL;
}

static inline PyObject *py_method(PyObject *object, PyObject *name) {
    return PyObject_CallMethodObjArgs(object, name, NULL);
}

/* These two use up a new reference, or NULL. */
static inline bool py_take_integer(PyObject *object, int64_t *value) {
    if (!object) return false;
    *value = PyLong_AsLongLong(object);
    Py_DECREF(object);
    return *value != -1 || !PyErr_Occurred();
}

static inline bool py_take_address(PyObject *object, void **address) {
    if (!object) return false;
    size_t value = PyLong_AsSize_t(object);
    Py_DECREF(object);
    *address = (void *)value;
    return value != (size_t)-1 || !PyErr_Occurred();
}
