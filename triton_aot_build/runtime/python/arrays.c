/* Reads arrays: torch's through their methods, others through the CUDA array interface or DLPack. */

TAOT_COLD static bool py_not_on_gpu(const py_call *call, const py_array *array) {
    return py_refuse(call, array->node, PyExc_ValueError, "is not in the memory of a GPU that " PY_VENDOR " drives. "
                     "Move it there.");
}

static bool py_check_rank(const py_call *call, py_array *array, Py_ssize_t rank) {
    array->tensor.rank = array->node->count;
    return rank == array->node->count ||
           py_refuse(call, array->node, PyExc_ValueError, "has rank %zd, but the kernel takes rank %d.", rank,
                     array->node->count);
}

/* A descriptor's shape or strides. `sequence` may be NULL, from a call that raised. */
static bool py_read_dimensions(const py_call *call, py_array *array, PyObject *sequence, int64_t *into) {
    Py_ssize_t rank = sequence ? PySequence_Size(sequence) : -1;
    if (rank < 0 || !py_check_rank(call, array, rank)) return false;
    for (Py_ssize_t i = 0; i < rank; i++) {
        if (!py_take_integer(PySequence_GetItem(sequence, i), &into[i])) return false;
    }
    return true;
}

static void py_set_row_major(triton_aot_tensor *tensor) {
    uint64_t stride = 1;
    for (int i = tensor->rank; i-- > 0; stride *= (uint64_t)tensor->shape[i]) tensor->strides[i] = (int64_t)stride;
}

/* ---- torch, which we never import: whoever has a tensor has imported it ---- */

static struct {
    PyObject *module, *tensor_type, *current_stream;
    PyObject *dtypes[TAOT_COUNT(py_dtypes)]; /* those seen so far; each is a singleton */
} py_torch;

static void py_look_for_torch(void) {
    PyObject *module = PyDict_GetItem(PyImport_GetModuleDict(), py_names.torch);
    PyObject *type = module ? PyObject_GetAttrString(module, "Tensor") : NULL;
    if (type && PyType_Check(type)) {
        Py_INCREF(module);
        py_torch.module = module, py_torch.tensor_type = type;
    } else {
        Py_XDECREF(type);
        PyErr_Clear();
    }
}

static inline bool py_is_torch(PyObject *object) {
    if (!py_torch.tensor_type) py_look_for_torch();
    return py_torch.tensor_type && PyObject_TypeCheck(object, (PyTypeObject *)py_torch.tensor_type);
}

static inline bool py_read_torch_dtype(py_array *array) {
    PyObject *dtype = PyObject_GetAttr(array->object, py_names.dtype);
    int found = 0;
    if (!dtype) return false;
    while (found < PY_NUM_DTYPES && py_torch.dtypes[found] != dtype) found++;
    if (found == PY_NUM_DTYPES && (found = py_dtype_named(dtype)) >= 0 && !py_torch.dtypes[found]) {
        Py_INCREF(dtype);
        py_torch.dtypes[found] = dtype;
    }
    Py_DECREF(dtype);
    array->dtype = found;
    return true;
}

static inline bool py_read_torch(py_call *call, py_array *array) {
    PyObject *object = array->object, *is_cuda = PyObject_GetAttr(object, py_names.is_cuda);
    int64_t device, count = 0;
    if (!is_cuda) return false;
    bool on_gpu = is_cuda == Py_True;
    Py_DECREF(is_cuda);
    if (!on_gpu) return py_not_on_gpu(call, array);
    if (!py_take_address(py_method(object, py_names.data_ptr), &array->tensor.base)) return false;
    if (!array->tensor.base && !py_take_integer(py_method(object, py_names.numel), &count)) return false;
    if (count) return py_refuse(call, array->node, PyExc_ValueError, "has no memory of its own. Pass a plain tensor.");
    if (!py_take_integer(py_method(object, py_names.get_device), &device) || !py_read_torch_dtype(array)) return false;
    array->protocol = PY_TORCH;
    array->device = (int)device;
    return !array->wants_layout ||
           (py_read_dimensions(call, array, py_keep(call, PyObject_GetAttr(object, py_names.shape)), array->tensor.shape) &&
            py_read_dimensions(call, array, py_keep(call, py_method(object, py_names.stride)), array->tensor.strides));
}

/* torch.cuda.current_stream() would cost as much as the launch. */
static inline bool py_torch_stream(int device, void **stream) {
    if (!py_torch.current_stream) {
        PyObject *core = PyObject_GetAttrString(py_torch.module, "_C");
        py_torch.current_stream = core ? PyObject_GetAttrString(core, "_cuda_getCurrentRawStream") : NULL;
        Py_XDECREF(core);
    }
    PyObject *ordinal = py_torch.current_stream ? PyLong_FromLong(device) : NULL;
    bool found = ordinal && py_take_address(PyObject_CallFunctionObjArgs(py_torch.current_stream, ordinal, NULL), stream);
    Py_XDECREF(ordinal);
    return found;
}

/* ---- the CUDA array interface ---- */
#ifndef TRITON_AOT_HIP

/* An entry that is neither missing nor None. */
static PyObject *py_entry(PyObject *dictionary, const char *key) {
    PyObject *value = PyDict_GetItemString(dictionary, key);
    return value == Py_None ? NULL : value;
}

static int py_interface_dtype(PyObject *interface) {
    PyObject *typestr = py_entry(interface, "typestr");
    const char *text = typestr ? PyUnicode_AsUTF8AndSize(typestr, NULL) : NULL;
    PyErr_Clear();
    return text ? py_dtype_of_typestr(text) : -1;
}

static bool py_read_interface_layout(py_call *call, py_array *array, PyObject *shape, PyObject *strides) {
    triton_aot_tensor *tensor = &array->tensor;
    int size = py_dtypes[array->dtype].size;
    if (!py_read_dimensions(call, array, shape, tensor->shape)) return false;
    if (!strides) return py_set_row_major(tensor), true;
    if (!py_read_dimensions(call, array, strides, tensor->strides)) return false;
    for (int i = 0; i < tensor->rank; i++) {
        if (tensor->strides[i] % size)
            return py_refuse(call, array->node, PyExc_ValueError, "has a stride that is not a whole number of elements.");
        tensor->strides[i] /= size;
    }
    return true;
}

static bool py_read_interface(py_call *call, py_array *array, PyObject *interface) {
    PyObject *data = py_entry(interface, "data"), *shape = py_entry(interface, "shape");
    PyObject *stream = py_entry(interface, "stream");
    if (!data || !shape || !PyTuple_Check(data) || PyTuple_Size(data) != 2 || py_entry(interface, "mask"))
        return py_refuse(call, array->node, PyExc_TypeError, "has a masked or malformed __cuda_array_interface__.");
    array->protocol = PY_ARRAY_INTERFACE;
    array->read_only = PyTuple_GetItem(data, 1) == Py_True;
    array->has_stream = stream != NULL;
    if ((array->dtype = py_interface_dtype(interface)) < 0) return py_wrong_dtype(call, array->node, -1);
    if (!py_read_address(call, array->node, PyTuple_GetItem(data, 0), &array->tensor.base)) return false;
    if (stream && !py_read_address(call, array->node, stream, &array->stream)) return false;
    if (array->tensor.base) {
        if (!py_check(py_device_of(array->tensor.base, &array->device))) return false;
        if (array->device < 0) return py_not_on_gpu(call, array);
    }
    return !array->wants_layout || py_read_interface_layout(call, array, shape, py_entry(interface, "strides"));
}
#endif

/* ---- DLPack ---- */

/* These two mirror DLTensor and DLManagedTensorVersioned, whose layout is fixed for all of DLPack 1. We do not include
 * dlpack.h: no dependency of ours installs it, and it would have to travel with every export. */
typedef struct {
    void *data;
    int32_t device_type, device, rank;
    uint8_t code, bits;
    uint16_t lanes;
    const int64_t *shape, *strides;
    uint64_t byte_offset;
} py_dlpack_tensor;

typedef struct {
    uint32_t major, minor;
    void *manager, *deleter;
    uint64_t flags;
    py_dlpack_tensor tensor;
} py_dlpack_versioned;

enum { PY_DLPACK_READ_ONLY = 1, PY_DLPACK_COPIED = 2 };

static bool py_read_dlpack_device(py_call *call, py_array *array) {
    PyObject *place = py_keep(call, py_method(array->object, py_names.__dlpack_device__));
    int64_t type, device;
    if (!place || !py_take_integer(PySequence_GetItem(place, 0), &type)) return false;
    if (!py_take_integer(PySequence_GetItem(place, 1), &device)) return false;
    array->protocol = PY_DLPACK;
    array->managed = py_is_managed_dlpack_device(type);
    array->device = array->managed ? -1 : (int)device; /* DLPack has managed memory report device 0 */
    return py_drives_dlpack_device(type) || py_not_on_gpu(call, array);
}

/* The array's library makes our stream wait for the array. */
static PyObject *py_dlpack_capsule(py_call *call, PyObject *object) {
    unsigned long long stream = (uintptr_t)py_explicit_stream(call->stream);
    PyObject *method = py_keep(call, PyObject_GetAttr(object, py_names.__dlpack__));
    PyObject *nothing = method ? py_keep(call, PyTuple_New(0)) : NULL;
    PyObject *keywords = nothing ? py_keep(call, Py_BuildValue("{sKs(ii)}", "stream", stream, "max_version", 1, 0)) : NULL;
    PyObject *capsule = keywords ? PyObject_Call(method, nothing, keywords) : NULL;
    if (keywords && !capsule && PyErr_ExceptionMatches(PyExc_TypeError)) { /* from before DLPack 1.0 */
        PyErr_Clear();
        if (PyDict_DelItemString(keywords, "max_version") == 0) capsule = PyObject_Call(method, nothing, keywords);
    }
    return py_keep(call, capsule);
}

/* We only look inside the capsule, so it still frees its tensor. */
static bool py_read_dlpack(py_call *call, py_array *array) {
    PyObject *capsule = py_dlpack_capsule(call, array->object);
    const py_dlpack_tensor *tensor;
    if (!capsule) return false;
    if (PyCapsule_IsValid(capsule, "dltensor_versioned")) {
        const py_dlpack_versioned *versioned = (py_dlpack_versioned *)PyCapsule_GetPointer(capsule, "dltensor_versioned");
        if (versioned->major != 1 || versioned->flags & PY_DLPACK_COPIED)
            return py_refuse(call, array->node, PyExc_BufferError, "cannot be shared in place through DLPack 1.");
        array->read_only = versioned->flags & PY_DLPACK_READ_ONLY;
        tensor = &versioned->tensor;
    } else if (!(tensor = (py_dlpack_tensor *)PyCapsule_GetPointer(capsule, "dltensor"))) {
        return py_refuse(call, array->node, PyExc_TypeError, "gave no DLPack capsule.");
    }
    array->dtype = py_dtype_of_dlpack(tensor->code, tensor->bits, tensor->lanes);
    array->tensor.base = (void *)((uintptr_t)tensor->data + tensor->byte_offset);
#ifndef TRITON_AOT_HIP
    if (array->managed && array->tensor.base && call->managed_device < 0 &&
        !py_check(py_device_of(array->tensor.base, &call->managed_device)))
        return false;
#endif
    if (!array->wants_layout) return true;
    if (!py_check_rank(call, array, tensor->rank)) return false;
    memcpy(array->tensor.shape, tensor->shape, (size_t)tensor->rank * sizeof(int64_t));
    if (!tensor->strides) return py_set_row_major(&array->tensor), true;
    memcpy(array->tensor.strides, tensor->strides, (size_t)tensor->rank * sizeof(int64_t));
    return true;
}

/* ---- any of them ---- */

/* The array interface is preferred where it tells the library's stream, as CuPy's does. */
static bool py_read_other_array(py_call *call, py_array *array) {
    bool has_dlpack = PyObject_HasAttr(array->object, py_names.__dlpack__);
#ifndef TRITON_AOT_HIP
    PyObject *interface = py_keep(call, PyObject_GetAttr(array->object, py_names.__cuda_array_interface__));
    if (!interface && !has_dlpack && !PyErr_ExceptionMatches(PyExc_AttributeError)) return false;
    PyErr_Clear();
    if (interface && PyDict_Check(interface)) {
        if (!has_dlpack || (py_entry(interface, "stream") && py_interface_dtype(interface) >= 0))
            return py_read_interface(call, array, interface);
    }
#endif
    if (has_dlpack) return py_read_dlpack_device(call, array);
    return py_wrong_type(call, array->node, array->object,
                         array->wants_layout ? "an array on a GPU, or have base, shape, strides and padding"
                                             : "an array on a GPU or an address");
}

/* The JIT would round what the kernel loads, so to ignore the request would give other numbers. */
static bool py_check_no_rounding(py_call *call, const py_array *array) {
    if (!PyObject_HasAttr(array->object, py_names.round_f32_to_tf32)) return true;
    PyObject *flag = py_keep(call, PyObject_GetAttr(array->object, py_names.round_f32_to_tf32));
    int rounds = flag ? PyObject_IsTrue(flag) : -1;
    if (rounds <= 0) return rounds == 0;
    return py_refuse(call, array->node, PyExc_ValueError, "asks for round_f32_to_tf32, which is not offered. Leave it "
                     "off, and round in the kernel.");
}

/* An object like Triton's TensorDescriptor. It leaves `array` standing for the base. */
static bool py_read_descriptor_fields(py_call *call, py_array *array) {
    PyObject *object = array->object, *padding = py_keep(call, PyObject_GetAttr(object, py_names.padding));
    triton_aot_tensor *tensor = &array->tensor;
    if (!padding) return false;
    tensor->nan_padding = PyUnicode_Check(padding) && PyUnicode_CompareWithASCIIString(padding, "nan") == 0;
    if (!tensor->nan_padding && !(PyUnicode_Check(padding) && PyUnicode_CompareWithASCIIString(padding, "zero") == 0))
        return py_refuse(call, array->node, PyExc_ValueError, "has the padding %R; it must be 'zero' or 'nan'.", padding);
    if (!py_check_no_rounding(call, array)) return false;
    array->wants_layout = false;
    return py_read_dimensions(call, array, py_keep(call, PyObject_GetAttr(object, py_names.shape)), tensor->shape) &&
           py_read_dimensions(call, array, py_keep(call, PyObject_GetAttr(object, py_names.strides)), tensor->strides) &&
           (array->object = py_keep(call, PyObject_GetAttr(object, py_names.base))) != NULL;
}

/* A DLPack array is read in full later, once the stream is known. */
static inline bool py_read_array(py_call *call, const taot_py_node *node, PyObject *object) {
    py_array *array = &call->arrays[call->num_arrays++];
    array->node = node, array->object = object, array->protocol = PY_ADDRESS;
    array->dtype = array->device = -1;
    array->read_only = array->has_stream = array->managed = false;
    array->wants_layout = node->kind == TAOT_PY_DESCRIPTOR;
    array->tensor.nan_padding = 0;
    if (array->wants_layout && !py_is_torch(object) && PyObject_HasAttr(object, py_names.padding)) {
        if (!py_read_descriptor_fields(call, array)) return false;
        object = array->object;
    }
    if (!array->wants_layout && py_is_address(object)) return py_read_address(call, node, object, &array->tensor.base);
    return py_is_torch(object) ? py_read_torch(call, array) : py_read_other_array(call, array);
}
