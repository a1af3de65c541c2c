/* Takes a function's sizes from its arrays, and checks each array's shape and strides against the signature. */

static inline bool py_is_empty(const py_array *array) {
    for (int i = 0; i < array->node->count; i++) {
        if (array->shape[i] == 0) return true;
    }
    return false;
}

/* A library may report any stride where there is no second element to step to. */
static inline bool py_stride_matters(const py_array *array, int dimension) {
    return array->shape[dimension] > 1 && !py_is_empty(array);
}

static inline bool py_has_layout(const py_array *array, const int64_t *shape, const int64_t *strides) {
    for (int i = 0; i < array->node->count; i++) {
        if (array->shape[i] != shape[i]) return false;
        if (array->strides[i] != strides[i] && py_stride_matters(array, i)) return false;
    }
    return true;
}

static inline PyObject *py_integers(const int64_t *numbers, int count) {
    PyObject *tuple = PyTuple_New(count);
    for (int i = 0; tuple && i < count; i++) {
        PyObject *number = PyLong_FromLongLong(numbers[i]);
        if (!number || PyTuple_SetItem(tuple, i, number) != 0) Py_CLEAR(tuple);
    }
    return tuple;
}

/* A size is negative until it is known. */
static inline bool py_find_sizes(py_call *call, const taot_py_host_function *function) {
    size_t table_size = ((size_t)call->function->num_values + 1) * sizeof(py_array *);
    const py_array **array_of = (const py_array **)memset(__builtin_alloca(table_size), 0, table_size);
    for (PY_EACH_ARRAY(array)) array_of[array->node->index] = array;
    for (int any_stride = 0; any_stride < 2; any_stride++) {
        for (int i = 0; i < function->num_sources; i++) {
            const taot_py_size_source *source = &function->sources[i];
            const py_array *array = array_of[source->tensor];
            if (!array || call->values[source->size].i >= 0) continue;
            if (source->is_stride && !any_stride && !py_stride_matters(array, source->dimension)) continue;
            int64_t value = (source->is_stride ? array->strides : array->shape)[source->dimension];
            if (source->is_32_bits && value > INT32_MAX)
                return py_refuse(call, array->node, py_array_layout_error, "has the size %lld where CHOICES lists the values.",
                                 (long long)value);
            call->values[source->size].i = value;
        }
    }
    for (int i = call->function->num_positional; i < call->function->num_parameters; i++) {
        const taot_py_node *node = py_parameter(call, i);
        if (node->kind != TAOT_PY_SIZE || call->values[node->index].i >= 0) continue;
        if (node->if_unused < 0) return py_refuse(call, node, PyExc_TypeError, "is shown by no array. Pass it by name.");
        call->values[node->index].i = node->if_unused;
    }
    return true;
}

TAOT_COLD static bool py_wrong_layout(py_call *call, const py_array *array, const char *entry, const int64_t *shape,
                                      const int64_t *strides) {
    int rank = array->node->count;
    bool same_shape = memcmp(array->shape, shape, (size_t)rank * sizeof *shape) == 0;
    PyObject *given = py_keep(call, py_integers(same_shape ? array->strides : array->shape, rank));
    PyObject *wanted = given ? py_keep(call, py_integers(same_shape ? strides : shape, rank)) : NULL;
    if (!wanted) return false;
    return py_refuse(call, array->node, py_array_layout_error,
                     same_shape ? "has the strides %R, but %s needs %R. Pass a copy with that layout, or declare these strides."
                                : "has the shape %R, but %s needs %R in this call.",
                     given, entry, wanted);
}

static inline bool py_check_layouts(py_call *call, const taot_py_host_function *function) {
    taot_env env = {call->values, 0, 0, NULL};
    for (PY_EACH_ARRAY(array)) {
        int64_t shape[PY_MAX_RANK], strides[PY_MAX_RANK];
        const char *entry = function->layout(&env, array->node->index, shape, strides);
        if (env.fault)
            return py_refuse(call, array->node, py_array_layout_error, "cannot be %s: with these sizes, that %s.", entry,
                             env.fault);
        if (!py_has_layout(array, shape, strides)) return py_wrong_layout(call, array, entry, shape, strides);
    }
    return true;
}
