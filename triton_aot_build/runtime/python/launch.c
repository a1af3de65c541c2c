/* From a Python call's arguments to a launch. */

static bool py_read_tuple(py_call *call, const taot_py_node **next, const taot_py_node *node, PyObject *object);

/* Reads the node at `*next`, and moves past it and its items. */
static inline bool py_read_node(py_call *call, const taot_py_node **next, PyObject *object) {
    const taot_py_node *node = (*next)++;
    taot_value algo;
    if (node->optional && object == Py_None) return call->values[node->index].p = NULL, true;
    switch (node->kind) {
    case TAOT_PY_POINTER:
    case TAOT_PY_TENSOR:
    case TAOT_PY_DESCRIPTOR: return py_read_array(call, node, object);
    case TAOT_PY_SCALAR: return py_read_scalar(call, node, object);
    case TAOT_PY_SIZE: return py_read_size(call, node, object);
    case TAOT_PY_STRING: return py_read_string(call, node, object);
    case TAOT_PY_DTYPE: return py_read_dtype(call, node, object);
    case TAOT_PY_TUPLE: return py_read_tuple(call, next, node, object);
    case TAOT_PY_GRID: return py_read_grid(call, node, object);
    case TAOT_PY_STREAM: return py_read_stream(call, node, object);
    default: return py_read_integer(call, node, object, TRITON_AOT_I32, &algo) && (call->algo = algo.i, true);
    }
}

static bool py_read_tuple(py_call *call, const taot_py_node **next, const taot_py_node *node, PyObject *object) {
    if (!py_is_sequence(object)) return py_wrong_type(call, node, object, "a tuple");
    if (!(object = py_as_tuple(call, object))) return false;
    if (PyTuple_Size(object) != node->count)
        return py_refuse(call, node, PyExc_TypeError, "has %zd items, but the kernel takes %d at run time.",
                         PyTuple_Size(object), node->count);
    for (int i = 0; i < node->count; i++) {
        if (!py_read_node(call, next, PyTuple_GetItem(object, i))) return false;
    }
    return true;
}

static inline const taot_py_node *py_parameter(const py_call *call, int position) {
    return &call->function->nodes[call->function->parameters[position]];
}

static bool py_bind_keyword(const py_call *call, PyObject *keyword, PyObject *value, PyObject **bound) {
    const char *name = PyUnicode_AsUTF8AndSize(keyword, NULL);
    if (!name) return false;
    for (int i = call->function->num_parameters; i-- > 0;) {
        if (strcmp(name, py_parameter(call, i)->name) != 0) continue;
        if (bound[i]) return py_refuse(call, py_parameter(call, i), PyExc_TypeError, "is given twice.");
        bound[i] = value;
        return true;
    }
    PyErr_Format(PyExc_TypeError, "%s() has no parameter %R. Constants are fixed by the build, and are not passed.",
                 call->function->name, keyword);
    return false;
}

static inline bool py_read_arguments(py_call *call, PyObject *const *args, Py_ssize_t count, PyObject *keywords) {
    const taot_py_function *function = call->function;
    PyObject **bound = (PyObject **)__builtin_alloca((size_t)function->num_parameters * sizeof(PyObject *));
    if (count > function->num_positional) {
        PyErr_Format(PyExc_TypeError, "%s() takes %d positional arguments, not %zd. Constants are fixed by the build, "
                     "and the stream is a keyword.", function->name, function->num_positional, count);
        return false;
    }
    for (int i = 0; i < function->num_parameters; i++) bound[i] = i < count ? args[i] : NULL;
    for (Py_ssize_t i = keywords ? PyTuple_Size(keywords) : 0; i-- > 0;) {
        if (!py_bind_keyword(call, PyTuple_GetItem(keywords, i), args[count + i], bound)) return false;
    }
    for (int i = 0; i < function->num_parameters; i++) {
        const taot_py_node *node = py_parameter(call, i);
        if (!bound[i] && i < function->num_positional) return py_refuse(call, node, PyExc_TypeError, "is missing.");
        if (!py_read_node(call, &node, bound[i] ? bound[i] : Py_None)) return false;
    }
    return true;
}

#define PY_EACH_ARRAY(array) py_array *array = call->arrays; array < call->arrays + call->num_arrays; array++

static inline bool py_choose_device(py_call *call) {
    const py_array *first = NULL;
    for (PY_EACH_ARRAY(array)) {
        if (array->device < 0) continue;
        if (!first) first = array, call->device = array->device;
        if (array->device != first->device)
            return py_refuse(call, array->node, PyExc_ValueError, "is on device %d, but '%s' is on device %d.",
                             array->device, first->node->name, first->device);
    }
    return true;
}

static inline bool py_choose_stream(py_call *call) {
    const py_array *first = NULL;
    if (call->stream_given) return true;
    for (PY_EACH_ARRAY(array)) {
        if (array->protocol == PY_TORCH && array->exchange)
            return array->exchange->current_stream(PY_DLPACK_GPU, array->device, &call->stream) == 0;
        if (array->protocol == PY_TORCH) return py_torch_stream(array->device, &call->stream);
        if (array->has_stream && !first) first = array;
    }
    if (first) call->stream = first->stream;
    return true;
}

static inline bool py_check_elements(py_call *call, const py_array *array) {
    const taot_py_node *node = array->node;
    if (!py_allows(node, array->dtype)) return py_wrong_dtype(call, node, array->dtype);
    if (array->read_only && node->kind == TAOT_PY_POINTER && !node->is_const)
        return py_refuse(call, node, PyExc_ValueError, "is read-only. If the kernel only reads it, declare it as *k%s.",
                         py_dtypes[array->dtype].triton_name);
    if (array->read_only && node->kind == TAOT_PY_TENSOR && !node->is_const)
        return py_refuse(call, node, PyExc_ValueError, "is read-only, and the function writes to it.");
    if (node->variable < 0) return true;
    int64_t *variable = &call->values[node->variable].i;
    if (*variable < 0) *variable = array->dtype;
    return *variable == array->dtype ||
           py_refuse(call, node, py_array_type_error, "is %s, but another argument makes its type %s.",
                     py_dtypes[array->dtype].name, py_dtypes[*variable].name);
}

/* For a type variable that no array has shown. */
TAOT_COLD static bool py_settle_variable(py_call *call, const taot_py_node *node) {
    bool used = false;
    for (PY_EACH_ARRAY(array)) used |= array->node->variable == node->index && call->values[array->node->index].p;
    if (!used && node->if_unused >= 0) return call->values[node->index].i = node->if_unused, true;
    return py_refuse(call, node, PyExc_TypeError, "is shown by no array. Pass it, as in %s=\"%s\".", node->name,
                     py_dtypes[__builtin_ctz(node->dtypes)].name);
}

static void *py_as_descriptor(py_array *array) {
    triton_aot_tensor *descriptor = &array->descriptor;
    descriptor->base = array->base, descriptor->rank = array->node->count;
    memcpy(descriptor->shape, array->shape, sizeof descriptor->shape);
    memcpy(descriptor->strides, array->strides, sizeof descriptor->strides);
    return descriptor;
}

static inline bool py_store_arrays(py_call *call) {
    for (PY_EACH_ARRAY(array)) {
        const taot_py_node *node = array->node;
        if (array->protocol == PY_DLPACK && !py_read_dlpack(call, array)) return false;
        if (array->protocol != PY_ADDRESS && !py_check_elements(call, array)) return false;
        taot_value *value = &call->values[node->index];
        value->p = node->kind == TAOT_PY_DESCRIPTOR ? py_as_descriptor(array) : array->base;
        /* An empty array may have no address, yet it is not None. */
        if (!value->p && node->optional && array->protocol != PY_ADDRESS) value->u = 256;
    }
    for (int i = 0; i < call->function->num_parameters; i++) {
        const taot_py_node *node = py_parameter(call, i);
        if (node->kind == TAOT_PY_DTYPE && call->values[node->index].i < 0 && !py_settle_variable(call, node))
            return false;
    }
    if (call->device < 0 && is_default_stream(call->stream)) call->device = call->managed_device;
    return true;
}

/* With n for the function's values and one more, `values` has room for 2 n, and `arrays` for n. */
static inline py_call py_new_call(const taot_py_function *function, taot_value *values, py_array *arrays) {
    py_call call = {function, values, values + function->num_values + 1, arrays, 0, -1, -1, {1, 1, 1}, NULL, false,
                    function->algo, NULL};
    return call;
}

static inline bool py_prepare(py_call *call, PyObject *const *args, Py_ssize_t count, PyObject *keywords) {
    return py_read_arguments(call, args, count, keywords) && py_choose_device(call) && py_choose_stream(call) &&
           py_store_arrays(call);
}

/* ---- without the GIL ---- */

/* A default stream is taken to be that of the arrays' device. */
static int py_enter(const py_call *call, taot_scope *scope) {
    int device = -1;
    if (call->device >= num_devices)
        return fail(TRITON_AOT_ERROR_INVALID_ARGUMENT, "the arrays are on device %d, but the driver shows only %d.",
                    call->device, num_devices);
    if (is_default_stream(call->stream) && call->device >= 0) return py_enter_device(call->device, scope);
    TAOT_TRY(enter_stream(call->stream, scope));
    TAOT_TRY(TAOT_DRIVER(get_device, (&device)));
    if (call->device < 0 || device == call->device) return 0;
    return fail(TRITON_AOT_ERROR_INVALID_ARGUMENT, "the arrays are on device %d, but the stream is on device %d.",
                call->device, device);
}

static inline int py_wait_for_arrays(const py_call *call) {
    for (PY_EACH_ARRAY(array)) {
        if (array->has_stream) TAOT_TRY(py_order_streams(array->stream, call->stream));
    }
    return 0;
}

/* Unless the caller chose the stream, what an array's library does next must come after the kernel. DLPack has
 * no way to ask for that, so we wait. */
static inline int py_make_arrays_wait(const py_call *call) {
    bool must_wait = false;
    if (call->stream_given) return 0;
    for (PY_EACH_ARRAY(array)) {
        if (array->has_stream) TAOT_TRY(py_order_streams(call->stream, array->stream));
        must_wait |= array->protocol == PY_DLPACK;
    }
    return must_wait ? TAOT_DRIVER(synchronize_stream, (call->stream)) : 0;
}

static inline int py_launch_in_order(const py_call *call) {
    TAOT_TRY(py_wait_for_arrays(call));
    TAOT_TRY(call->function->launch(call->stream, call->grid, call->values, call->algo));
    return py_make_arrays_wait(call);
}

static inline int py_launch(const py_call *call, int *picked) {
    taot_scope scope = {false, 0};
    int status = open_driver();
    if (status == 0) status = py_enter(call, &scope);
    if (status != 0)
        status = blame(call->function->name, status);
    else if (TAOT_RARELY(call->function->select))
        status = call->function->select(call->stream, call->grid, call->values, picked);
    else
        status = py_launch_in_order(call);
    return leave_stream(&scope, status);
}

PyObject *TAOT_NAME(python_call)(const taot_py_function *function, PyObject *const *args, Py_ssize_t count,
                                 PyObject *keywords) {
    size_t length = (size_t)function->num_values + 1;
    taot_value *values = (taot_value *)__builtin_alloca(2 * length * sizeof(taot_value));
    py_array *arrays = (py_array *)__builtin_alloca(length * sizeof(py_array));
    py_call call = py_new_call(function, values, arrays);
    int picked = 0;
    bool ready = py_prepare(&call, args, count, keywords);
    if (ready) {
        PyThreadState *thread = PyEval_SaveThread();
        int status = py_launch(&call, &picked);
        PyEval_RestoreThread(thread);
        ready = py_check(status);
    }
    py_release(call.kept);
    if (!ready) return NULL;
    return function->select ? PyLong_FromLong(picked) : py_none();
}
