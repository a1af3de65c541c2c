/* Launches the variant that was matched to a call. The call may have come through another module of this release. */

/* How a leaf is stored among a kernel's values; codegen/serving.py has the same list. */
enum { SERVE_AS_INTEGER, SERVE_AS_ADDRESS, SERVE_AS_DESCRIPTOR, SERVE_AS_FP16, SERVE_AS_BF16, SERVE_AS_FP32, SERVE_AS_FP64 };
enum { SERVE_POINTER_ON_DEVICE = 3 };

typedef struct {
    uint16_t leaf, value, stored_as;
} serve_move;

typedef struct serve_plan {
    bool (*launch)(const struct serve_plan *, const serve_call *, const uint32_t *grid, void *stream);
    const taot_kernel *kernel;
    const taot_build *build;
    taot_pick pick;
    int device, num_moves, num_descriptors;
    serve_move *moves;
} serve_plan;

static inline taot_call serve_runtime_call(const serve_plan *plan, taot_value *values) {
    taot_call call;
    memset(&call, 0, sizeof call);
    call.kernel = plan->kernel, call.build = plan->build, call.device = plan->device, call.env.args = values;
    return call;
}

/* As the JIT does, it asks the driver about memory that is not known to be a GPU's. */
static inline bool serve_check_address(const serve_plan *plan, const serve_move *move, PyObject *tensor, taot_value *value) {
    PyObject *is_cuda = serve_attribute(tensor, py_names.is_cuda);
    Py_XDECREF(is_cuda);
    if (is_cuda == Py_True || !value->p) return true;
#ifndef TRITON_AOT_HIP
    taot_scope scope = {false, 0};
    if (!py_check(py_enter_device(plan->device, &scope))) return false;
    int status = leave_stream(&scope, PY_DRIVER(pointer_attribute, (value, SERVE_POINTER_ON_DEVICE, (void *)value->p)));
    if (status != PY_INVALID_VALUE) return py_check(status);
#endif
    PyErr_Format(PyExc_ValueError, "Pointer argument '%s' cannot be accessed from Triton (cpu tensor?)",
                 plan->kernel->arguments[move->value].name);
    return false;
}

static bool serve_read_extents(PyObject *descriptor, PyObject *name, int rank, int64_t *into) {
    PyObject *extents = PyObject_GetAttr(descriptor, name);
    bool read = extents != NULL;
    if (read && PySequence_Size(extents) != rank) {
        PyErr_Format(PyExc_ValueError, "a descriptor of rank %d has the %U %R.", rank, name, extents);
        read = false;
    }
    for (int i = 0; read && i < rank; i++) read = py_take_integer(PySequence_GetItem(extents, i), &into[i]);
    Py_XDECREF(extents);
    return read;
}

static bool serve_read_descriptor(PyObject *descriptor, int rank, triton_aot_tensor *tensor) {
    PyObject *padding = serve_attribute(descriptor, py_names.padding), *base = PyObject_GetAttr(descriptor, py_names.base);
    tensor->rank = rank;
    tensor->nan_padding = padding && PyUnicode_Check(padding) && PyUnicode_CompareWithASCIIString(padding, "nan") == 0;
    bool read = base && py_take_address(py_method(base, py_names.data_ptr), &tensor->base);
    Py_XDECREF(base);
    Py_XDECREF(padding);
    return read && serve_read_extents(descriptor, py_names.shape, rank, tensor->shape) &&
           serve_read_extents(descriptor, py_names.strides, rank, tensor->strides);
}

static inline bool serve_store_float(PyObject *object, int stored_as, taot_value *value) {
    double number = PyFloat_AsDouble(object);
    if (stored_as == SERVE_AS_FP32) value->f = (float)number;
    if (stored_as == SERVE_AS_FP64) value->d = number;
    if (stored_as == SERVE_AS_FP16) value->u = taot_to_fp16(py_float_for_fp16(number));
    if (stored_as == SERVE_AS_BF16) value->u = taot_to_bf16((float)number);
    return number != -1 || !PyErr_Occurred();
}

/* `tensors` has room for the plan's descriptors. */
static inline bool serve_store(const serve_plan *plan, const serve_leaf *leaves, taot_value *values, triton_aot_tensor *tensors) {
    for (const serve_move *move = plan->moves; move < plan->moves + plan->num_moves; move++) {
        const serve_leaf *leaf = &leaves[move->leaf];
        taot_value *value = &values[move->value];
        if (move->stored_as <= SERVE_AS_ADDRESS) {
            *value = leaf->value;
            if (leaf->may_be_on_host && !serve_check_address(plan, move, leaf->object, value)) return false;
        } else if (move->stored_as == SERVE_AS_DESCRIPTOR) {
            if (!serve_read_descriptor(leaf->object, plan->kernel->arguments[move->value].rank, tensors)) return false;
            value->p = tensors++;
        } else if (!serve_store_float(leaf->object, move->stored_as, value)) {
            return false;
        }
    }
    return true;
}

/* From the allocator of `triton.set_allocator`. Returns a new reference to the buffer, or NULL. */
static PyObject *serve_take_scratch(const serve_call *call, const taot_binary *binary, const uint32_t *grid, void *stream,
                                    void **address) {
    unsigned long long size = (unsigned long long)binary->scratch_size * binary->num_ctas;
    for (int axis = 0; axis < 3; axis++) {
        if (__builtin_mul_overflow(size, grid[axis], &size)) return PyErr_NoMemory();
    }
    PyObject *buffer = PyObject_CallMethod(call->state->kernel, "allocate", "KIK", size,
                                           (unsigned)binary->scratch_align, (unsigned long long)(uintptr_t)stream);
    if (!buffer) return NULL;
    if (PyLong_Check(buffer)) Py_IncRef(buffer);
    if (py_take_address(PyLong_Check(buffer) ? buffer : py_method(buffer, py_names.data_ptr), address)) return buffer;
    Py_DECREF(buffer);
    return NULL;
}

/* Without the GIL. */
static inline int serve_queue(taot_call *call, const taot_pick *pick, const uint32_t *grid, void *scratch) {
    const taot_binary *binary = &call->kernel->binaries[pick->variant->binary];
    const taot_layout *layout = &call->kernel->layouts[binary->layout];
    const taot_resident *resident = NULL;
    uintptr_t space = (uintptr_t)__builtin_alloca(128 * ((size_t)layout->num_descriptors + 1));
    uint64_t *maps = (uint64_t *)((space + 127) & ~(uintptr_t)127);
    int64_t *doubled_shapes = (int64_t *)__builtin_alloca(sizeof(int64_t) * (layout->num_descriptors + 1));
    const taot_extras extras = {maps, doubled_shapes, scratch};
    call->parameters = (const void **)__builtin_alloca(call->kernel->most_parameters * sizeof(void *));
    TAOT_TRY(find_resident(call, pick->variant->binary, &resident));
    for (uint32_t i = 0; i < layout->num_descriptors; i++) {
        const triton_aot_tensor *tensor = taot_tensor(call->env.args, layout->descriptors[i].argument);
        TAOT_TRY(prepare_descriptor(call, &layout->descriptors[i], maps + 16 * i));
        doubled_shapes[i] = 2 * tensor->shape[tensor->rank - 1];
    }
    return launch_prepared(call, binary, resident->function, grid, extras);
}

static bool serve_launch(const serve_plan *plan, const serve_call *served, const uint32_t *grid, void *stream) {
    const taot_binary *binary = &plan->kernel->binaries[plan->pick.variant->binary];
    taot_value *values = (taot_value *)__builtin_alloca((plan->kernel->facts_at + 1) * sizeof(taot_value));
    triton_aot_tensor *tensors = (triton_aot_tensor *)__builtin_alloca(((size_t)plan->num_descriptors + 1) * sizeof *tensors);
    taot_call call = serve_runtime_call(plan, values);
    taot_scope scope = {false, 0};
    PyObject *buffer = NULL;
    void *scratch = NULL;
    const int64_t axes[3] = {grid[0], grid[1], grid[2]};
    if (!py_check(open_driver()) || !serve_store(plan, served->leaves, values, tensors)) return false;
    if (!axis_is_good(0, binary, axes) || !axis_is_good(1, binary, axes) || !axis_is_good(2, binary, axes))
        return py_check(blame(plan->kernel->name, check_odd_grid(&call, binary, axes)));
    if (binary->scratch_size && !(buffer = serve_take_scratch(served, binary, grid, stream, &scratch))) return false;
    call.stream = stream;

    PyThreadState *thread = PyEval_SaveThread();
    int status = is_default_stream(stream) ? py_enter_device(plan->device, &scope) : 0;
    if (status == 0) {
        taot_caller *caller = enter_gate();
        status = serve_queue(&call, &plan->pick, grid, scratch);
        leave_gate(caller);
    }
    status = leave_stream(&scope, status);
    PyEval_RestoreThread(thread);

    Py_XDECREF(buffer);
    return status == 0 || py_check(blame(plan->kernel->name, status));
}

/* ---- what runtime/serving/catalog.py asks of its module ---- */

static bool serve_check_device(int device) {
    if (!py_check(open_driver())) return false;
    if (device >= 0 && device < num_devices) return true;
    return py_check(fail(TRITON_AOT_ERROR_INVALID_ARGUMENT, "Triton's current device is %d, but the driver shows only %d.",
                         device, num_devices));
}

/* build_for(kernel, device): the number of the build that the card runs, or -1. */
static PyObject *serve_build_for(PyObject *unused, PyObject *args) {
    int number, device;
    (void)unused;
    if (!PyArg_ParseTuple(args, "ii", &number, &device) || !serve_check_device(device)) return NULL;
    const taot_kernel *kernel = TAOT_NAME(kernels)[number];
    const taot_build *build = build_for(kernel, &devices[device]);
    return PyLong_FromLong(build ? (long)(build - kernel->builds) : -1);
}

static void serve_free_plan(PyObject *capsule) { free(PyCapsule_GetPointer(capsule, NULL)); }

/* plan(kernel, instance, variant, device, moves): a capsule, or None if the variant does not fit the card. */
static PyObject *serve_make_plan(PyObject *unused, PyObject *args) {
    int kernel, instance, variant, device;
    PyObject *moves;
    (void)unused;
    if (!PyArg_ParseTuple(args, "iiiiS", &kernel, &instance, &variant, &device, &moves)) return NULL;
    size_t size = (size_t)PyBytes_Size(moves);
    serve_plan *plan = (serve_plan *)calloc(1, sizeof *plan + size);
    if (!plan) return PyErr_NoMemory();
    plan->launch = serve_launch, plan->device = device;
    plan->kernel = TAOT_NAME(kernels)[kernel];
    plan->build = build_for(plan->kernel, &devices[device]);
    plan->pick.instance = &plan->kernel->instances[instance];
    plan->pick.variant = &plan->kernel->variants[variant];
    plan->moves = (serve_move *)memcpy(plan + 1, PyBytes_AsString(moves), size);
    plan->num_moves = (int)(size / sizeof(serve_move));
    for (int i = 0; i < plan->num_moves; i++) plan->num_descriptors += plan->moves[i].stored_as == SERVE_AS_DESCRIPTOR;
    const taot_call call = serve_runtime_call(plan, NULL);
    PyObject *capsule = fits(&call, plan->pick.variant) ? PyCapsule_New(plan, NULL, serve_free_plan) : py_none();
    if (!capsule || capsule == Py_None) free(plan);
    return capsule;
}
