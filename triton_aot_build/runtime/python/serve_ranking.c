/* What the runtime makes of one config of an autotuner, so that runtime/serving/autotuning.py can pick among them. */

static const taot_case *serve_case_of(const serve_plan *plan) {
    uint32_t instance = (uint32_t)(plan->pick.instance - plan->kernel->instances);
    const taot_case *found = plan->kernel->cases + plan->build->cases.first;
    while (instance - found->instances.first >= found->instances.count) found++;
    return found;
}

static void serve_note_facts(const serve_plan *plan, const taot_value *values, taot_value *facts) {
    for (const serve_move *move = plan->moves; move < plan->moves + plan->num_moves; move++) {
        if (move->stored_as > SERVE_AS_ADDRESS) continue;
        taot_value value = values[move->value];
        uint64_t bits = value.i == 1 ? (uint64_t)TAOT_IS_ONE : ((uint64_t)1 << serve_alignment(value)) - 1;
        facts[move->value / TAOT_FACTS_PER_WORD].u |= bits << move->value % TAOT_FACTS_PER_WORD * TAOT_FACT_BITS;
    }
}

/* An integer or a tensor's address for each that has one. */
static bool serve_read_leaves(PyObject *objects, serve_leaf *leaves) {
    if (PyTuple_Size(objects) > SERVE_MOST_LEAVES) return PyErr_Format(PyExc_ValueError, "too many arguments") != NULL;
    for (Py_ssize_t i = PyTuple_Size(objects); i-- > 0;) {
        PyObject *object = leaves[i].object = PyTuple_GetItem(objects, i);
        leaves[i].may_be_on_host = false; /* nothing is launched, so any memory will do */
        leaves[i].value.u = PyLong_Check(object) ? PyLong_AsUnsignedLongLongMask(object) : 0;
        if (PyObject_HasAttr(object, py_names.data_ptr) &&
            !py_take_address(py_method(object, py_names.data_ptr), (void **)&leaves[i].value.p))
            return false;
    }
    return true;
}

/* rank(plan, leaves, x, y, z): whether a plain call of the kernel would run this config, by a tuning, a profile or
 * its SELECT; and a time that ranks it on that grid, or 0 if the kernel has no cost model. */
static PyObject *serve_rank(PyObject *unused, PyObject *args) {
    PyObject *capsule, *leaves;
    long long x, y, z;
    serve_leaf read[SERVE_MOST_LEAVES];
    (void)unused;
    if (!PyArg_ParseTuple(args, "OO!LLL", &capsule, &PyTuple_Type, &leaves, &x, &y, &z)) return NULL;
    const serve_plan *plan = (const serve_plan *)PyCapsule_GetPointer(capsule, NULL);
    const taot_kernel *kernel = plan->kernel;
    const int64_t grid[3] = {x, y, z};
    size_t length = kernel->facts_at + kernel->mask_words;
    taot_value *values = (taot_value *)memset(__builtin_alloca(length * sizeof *values), 0, length * sizeof *values);
    triton_aot_tensor *tensors = (triton_aot_tensor *)__builtin_alloca(((size_t)plan->num_descriptors + 1) * sizeof *tensors);
    if (!serve_read_leaves(leaves, read) || !serve_store(plan, read, values, tensors)) return NULL;
    serve_note_facts(plan, values, values + kernel->facts_at);

    taot_call call = serve_runtime_call(plan, values);
    call.selected = serve_case_of(plan);
    call.facts = values + kernel->facts_at;
    call.env.num_sms = devices[plan->device].num_sms;
    bool preferred = kernel->num_algos > 1 && kernel->interchangeable && preferred_algo(&call) == plan->pick.instance->algo;
    call.env.fault = NULL;
    return Py_BuildValue("Od", preferred ? Py_True : Py_False, kernel->estimate ? estimated_time(&call, &plan->pick, grid) : 0.0);
}
