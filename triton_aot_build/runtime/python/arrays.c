/* Reads arrays: through DLPack's C exchange API where their type has it. Else torch's through their methods, and others
 * through the CUDA array interface or DLPack's capsules. */

TAOT_COLD static bool py_not_on_gpu(const py_call *call, const py_array *array) {
    return py_refuse(call, array->node, PyExc_ValueError, "is not in the memory of a GPU that " PY_VENDOR " drives. "
                     "Move it there.");
}

static bool py_check_rank(const py_call *call, py_array *array, Py_ssize_t rank) {
    const taot_py_node *node = array->node;
    return rank == node->count || py_refuse(call, node, node->kind == TAOT_PY_TENSOR ? py_array_layout_error : PyExc_ValueError,
                                            "has rank %zd, but the %s takes rank %d.", rank, py_callee(node), node->count);
}

/* A shape or strides. `sequence` may be NULL, from a call that raised. */
static bool py_read_dimensions(const py_call *call, py_array *array, PyObject *sequence, int64_t *into) {
    Py_ssize_t rank = sequence ? PySequence_Size(sequence) : -1;
    if (rank < 0 || !py_check_rank(call, array, rank)) return false;
    for (Py_ssize_t i = 0; i < rank; i++) {
        if (!py_take_integer(PySequence_GetItem(sequence, i), &into[i])) return false;
    }
    return true;
}

static void py_set_row_major(py_array *array) {
    uint64_t stride = 1;
    for (int i = array->node->count; i-- > 0; stride *= (uint64_t)array->shape[i]) array->strides[i] = (int64_t)stride;
}

static inline bool py_read_dlpack_tensor(const py_call *call, py_array *array, const py_dlpack_tensor *tensor) {
    array->dtype = py_dtype_of_dlpack(tensor->code, tensor->bits, tensor->lanes);
    array->base = (void *)((uintptr_t)tensor->data + tensor->byte_offset);
    if (!array->wants_layout) return true;
    if (!py_check_rank(call, array, tensor->rank)) return false;
    for (int i = 0; i < tensor->rank; i++) array->shape[i] = tensor->shape[i];
    if (!tensor->strides) return py_set_row_major(array), true;
    for (int i = 0; i < tensor->rank; i++) array->strides[i] = tensor->strides[i];
    return true;
}

/* ---- DLPack's C exchange API ---- */

TAOT_COLD static const py_exchange *py_find_exchange(PyObject *type) {
    PyObject *capsule = PyObject_GetAttr(type, py_names.__dlpack_c_exchange_api__);
    const py_exchange *exchange = capsule ? (py_exchange *)PyCapsule_GetPointer(capsule, "dlpack_exchange_api") : NULL;
    Py_XDECREF(capsule);
    PyErr_Clear();
    while (exchange && exchange->major != 1) exchange = exchange->older;
    return exchange;
}

/* NULL if the object's type has none. The last few types are remembered, and held so that their addresses stay theirs. */
static inline const py_exchange *py_exchange_of(PyObject *object) {
    static struct {
        PyObject *type;
        const py_exchange *exchange;
    } known[8];
    static size_t oldest;
    PyObject *type = (PyObject *)Py_TYPE(object);
    for (size_t i = 0; i < TAOT_COUNT(known); i++) {
        if (known[i].type == type) return known[i].exchange;
    }
    const py_exchange *exchange = py_find_exchange(type);
    PyObject *forgotten = known[oldest].type;
    Py_INCREF(type);
    known[oldest].type = type, known[oldest].exchange = exchange;
    oldest = (oldest + 1) % TAOT_COUNT(known);
    Py_XDECREF(forgotten);
    return exchange;
}

/* Whether the exchange API tells all that we need. The slower ways read the rest, or say what is wrong with it. */
static inline bool py_is_plain(const py_dlpack_tensor *tensor) { return tensor->device_type == PY_DLPACK_GPU && tensor->data; }

static inline bool py_read_exchanged(py_call *call, py_array *array, const py_exchange *exchange,
                                     const py_dlpack_tensor *tensor) {
    array->exchange = exchange;
    array->device = tensor->device;
    return py_read_dlpack_tensor(call, array, tensor);
}

/* Leaves the protocol unset if another way must be tried. A view would be quicker, but does not say what is read-only. */
static bool py_read_exported(py_call *call, py_array *array, const py_exchange *exchange) {
    py_dlpack_versioned *exported = NULL;
    if (exchange->export_array(array->object, &exported) != 0) return PyErr_Clear(), true;
    bool read = true;
    if (exported->major == 1 && !(exported->flags & PY_DLPACK_COPIED) && py_is_plain(&exported->tensor)) {
        array->protocol = PY_EXCHANGE;
        array->read_only = exported->flags & PY_DLPACK_READ_ONLY;
        array->has_stream = true;
        read = py_read_exchanged(call, array, exchange, &exported->tensor) &&
               exchange->current_stream(PY_DLPACK_GPU, array->device, &array->stream) == 0;
    }
    PyObject *type, *value, *traceback; /* the deleter may run Python, which must not meet our exception */
    PyErr_Fetch(&type, &value, &traceback);
    if (exported->deleter) exported->deleter(exported);
    PyErr_Restore(type, value, traceback);
    return read;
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

static bool py_read_torch_methods(py_call *call, py_array *array) {
    PyObject *object = array->object, *is_cuda = PyObject_GetAttr(object, py_names.is_cuda);
    int64_t device, count = 0;
    if (!is_cuda) return false;
    bool on_gpu = is_cuda == Py_True;
    Py_DECREF(is_cuda);
    if (!on_gpu) return py_not_on_gpu(call, array);
    if (!py_take_address(py_method(object, py_names.data_ptr), &array->base)) return false;
    if (!array->base && !py_take_integer(py_method(object, py_names.numel), &count)) return false;
    if (count) return py_refuse(call, array->node, PyExc_ValueError, "has no memory of its own. Pass a plain tensor.");
    if (!py_take_integer(py_method(object, py_names.get_device), &device) || !py_read_torch_dtype(array)) return false;
    array->device = (int)device;
    return !array->wants_layout ||
           (py_read_dimensions(call, array, py_keep(call, PyObject_GetAttr(object, py_names.shape)), array->shape) &&
            py_read_dimensions(call, array, py_keep(call, py_method(object, py_names.stride)), array->strides));
}

static inline bool py_read_torch(py_call *call, py_array *array) {
    const py_exchange *exchange = py_exchange_of(array->object);
    py_dlpack_tensor tensor;
    array->protocol = PY_TORCH;
    if (exchange && exchange->view_array) {
        if (exchange->view_array(array->object, &tensor) == 0 && py_is_plain(&tensor))
            return py_read_exchanged(call, array, exchange, &tensor);
        PyErr_Clear();
    }
    return py_read_torch_methods(call, array);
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
    int size = py_dtypes[array->dtype].size;
    if (!py_read_dimensions(call, array, shape, array->shape)) return false;
    if (!strides) return py_set_row_major(array), true;
    if (!py_read_dimensions(call, array, strides, array->strides)) return false;
    for (int i = 0; i < array->node->count; i++) {
        if (array->strides[i] % size)
            return py_refuse(call, array->node, PyExc_ValueError, "has a stride that is not a whole number of elements.");
        array->strides[i] /= size;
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
    if (!py_read_address(call, array->node, PyTuple_GetItem(data, 0), &array->base)) return false;
    if (stream && !py_read_address(call, array->node, stream, &array->stream)) return false;
    if (array->base) {
        if (!py_check(py_device_of(array->base, &array->device))) return false;
        if (array->device < 0) return py_not_on_gpu(call, array);
    }
    return !array->wants_layout || py_read_interface_layout(call, array, shape, py_entry(interface, "strides"));
}
#endif

/* ---- DLPack's capsules ---- */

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
    if (!py_read_dlpack_tensor(call, array, tensor)) return false;
#ifndef TRITON_AOT_HIP
    if (array->managed && array->base && call->managed_device < 0 &&
        !py_check(py_device_of(array->base, &call->managed_device)))
        return false;
#endif
    return true;
}

/* ---- any of them ---- */

/* The array interface is preferred to a capsule where it tells the library's stream, as CuPy's does. */
static bool py_read_other_array(py_call *call, py_array *array) {
    const py_exchange *exchange = py_exchange_of(array->object);
    if (exchange && !py_read_exported(call, array, exchange)) return false;
    if (array->protocol == PY_EXCHANGE) return true;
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
    if (array->node->kind == TAOT_PY_TENSOR) return py_wrong_type(call, array->node, array->object, "an array on a GPU");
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
    if (!padding) return false;
    array->descriptor.nan_padding = PyUnicode_Check(padding) && PyUnicode_CompareWithASCIIString(padding, "nan") == 0;
    if (!array->descriptor.nan_padding && !(PyUnicode_Check(padding) && PyUnicode_CompareWithASCIIString(padding, "zero") == 0))
        return py_refuse(call, array->node, PyExc_ValueError, "has the padding %R; it must be 'zero' or 'nan'.", padding);
    if (!py_check_no_rounding(call, array)) return false;
    array->wants_layout = false;
    return py_read_dimensions(call, array, py_keep(call, PyObject_GetAttr(object, py_names.shape)), array->shape) &&
           py_read_dimensions(call, array, py_keep(call, PyObject_GetAttr(object, py_names.strides)), array->strides) &&
           (array->object = py_keep(call, PyObject_GetAttr(object, py_names.base))) != NULL;
}

/* A DLPack array is read in full later, once the stream is known. */
static inline bool py_read_array(py_call *call, const taot_py_node *node, PyObject *object) {
    py_array *array = &call->arrays[call->num_arrays++];
    array->node = node, array->object = object, array->protocol = PY_ADDRESS;
    array->exchange = NULL;
    array->dtype = array->device = -1;
    array->read_only = array->has_stream = array->managed = false;
    array->wants_layout = node->kind != TAOT_PY_POINTER;
    array->descriptor.nan_padding = 0;
    if (node->kind == TAOT_PY_DESCRIPTOR && !py_is_torch(object) && PyObject_HasAttr(object, py_names.padding)) {
        if (!py_read_descriptor_fields(call, array)) return false;
        object = array->object;
    }
    if (!array->wants_layout && py_is_address(object)) return py_read_address(call, node, object, &array->base);
    return py_is_torch(object) ? py_read_torch(call, array) : py_read_other_array(call, array);
}
