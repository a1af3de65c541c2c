/* Allocates an array in the library of another. Each function gives a new reference, or NULL if it has raised. */

/* ---- torch ---- */

/* Follows a path of attributes from torch. Gives NULL, and raises nothing, if one is missing. */
TAOT_COLD static PyObject *py_torch_member(const char *const *path) {
    PyObject *object = py_torch.module;
    for (Py_INCREF(object); object && *path; path++) {
        PyObject *member = PyObject_GetAttrString(object, *path);
        Py_DECREF(object);
        object = member;
    }
    PyErr_Clear();
    return object;
}

/* What Inductor's code allocates with: it skips the dispatcher, and takes only the current device. NULL if it will not do. */
static inline PyObject *py_quick_torch_allocator(int device) {
    static const char *const allocate_path[] = {"_C", "_dynamo", "guards", "_empty_strided_cuda", NULL};
    static const char *const device_path[] = {"_C", "_cuda_getDevice", NULL};
    static PyObject *allocate, *current_device;
    static bool looked;
    int64_t current = 0;
    if (!looked) allocate = py_torch_member(allocate_path), current_device = py_torch_member(device_path), looked = true;
    if (num_devices > 1 && !(current_device && py_take_integer(PyObject_CallNoArgs(current_device), &current)))
        return PyErr_Clear(), (PyObject *)NULL;
    return current == device ? allocate : NULL;
}

static PyObject *py_torch_empty_strided(PyObject *shape, PyObject *strides, PyObject *dtype, int device) {
    PyObject *function = PyObject_GetAttrString(py_torch.module, "empty_strided");
    PyObject *args = function ? PyTuple_Pack(2, shape, strides) : NULL;
    PyObject *keywords = args ? Py_BuildValue("{sOsi}", "dtype", dtype, "device", device) : NULL;
    PyObject *tensor = keywords ? PyObject_Call(function, args, keywords) : NULL;
    Py_XDECREF(keywords);
    Py_XDECREF(args);
    Py_XDECREF(function);
    return tensor;
}

/* Not through the exchange API: a tensor made there owns its memory at second hand, so record_stream ignores it. */
static inline PyObject *py_new_torch_tensor(int device, int dtype, const triton_aot_tensor *layout) {
    PyObject **type = &py_torch.dtypes[dtype], *tensor = NULL;
    if (!*type && !(*type = PyObject_GetAttrString(py_torch.module, py_dtypes[dtype].name))) return NULL;
    PyObject *allocate = py_quick_torch_allocator(device), *shape = py_integers(layout->shape, layout->rank);
    PyObject *strides = shape ? py_integers(layout->strides, layout->rank) : NULL;
    if (strides)
        tensor = allocate ? PyObject_CallFunctionObjArgs(allocate, shape, strides, *type, NULL)
                          : py_torch_empty_strided(shape, strides, *type, device);
    Py_XDECREF(strides);
    Py_XDECREF(shape);
    return tensor;
}

/* ---- other libraries ---- */

static bool py_is_row_major(const triton_aot_tensor *layout) {
    uint64_t stride = 1;
    for (int i = layout->rank; i-- > 0; stride *= (uint64_t)layout->shape[i]) {
        if (layout->shape[i] > 1 && (uint64_t)layout->strides[i] != stride) return false;
    }
    return true;
}

static void py_raise_for_allocator(void *context, const char *kind, const char *message) {
    (void)context;
    PyErr_Format(strcmp(kind, "MemoryError") == 0 ? PyExc_MemoryError : PyExc_RuntimeError, "%s", message);
}

static PyObject *py_new_exchanged_array(const py_array *like, int dtype, const triton_aot_tensor *layout) {
    const py_dtype *type = &py_dtypes[dtype];
    py_dlpack_tensor prototype = {NULL, PY_DLPACK_GPU, like->device, layout->rank, (uint8_t)type->dlpack_code,
                                  (uint8_t)(8 * type->size), 1, layout->shape, layout->strides, 0};
    py_dlpack_versioned *made = NULL;
    void *array = NULL;
    if (like->exchange->allocate(&prototype, &made, NULL, py_raise_for_allocator) != 0) return NULL;
    return like->exchange->import_array(made, &array) == 0 ? (PyObject *)array : NULL;
}

static PyObject *py_new_other_array(const py_array *like, int dtype, const triton_aot_tensor *layout) {
    if (like->exchange && py_is_row_major(layout)) return py_new_exchanged_array(like, dtype, layout);
    PyObject *helper = py_import_embedded("new_arrays");
    if (!helper) return NULL;
    PyObject *array = PyObject_CallMethod(helper, "new_array", "OsNN", like->object, py_dtypes[dtype].name,
                                          py_integers(layout->shape, layout->rank), py_integers(layout->strides, layout->rank));
    Py_DECREF(helper);
    return array;
}
