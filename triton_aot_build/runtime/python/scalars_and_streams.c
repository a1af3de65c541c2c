/* Reads the arguments that are not arrays. */

static bool py_read_integer(const py_call *call, const taot_py_node *node, PyObject *object, int dtype, taot_value *value) {
    const py_dtype *type = &py_dtypes[dtype];
    int bits = dtype == TRITON_AOT_I1 ? 1 : 8 * type->size, overflow = 0;
    PyObject *number = PyNumber_Index(object);
    if (!number) return py_wrong_type(call, node, object, bits == 1 ? "a bool" : "an int");
    bool fits;
    if (dtype == TRITON_AOT_U64) {
        value->u = PyLong_AsUnsignedLongLong(number);
        fits = !PyErr_Occurred();
    } else {
        value->i = PyLong_AsLongLongAndOverflow(number, &overflow);
        int64_t beyond = value->i >> (type->kind == 'i' ? bits - 1 : bits);
        fits = !overflow && (beyond == 0 || (type->kind == 'i' && beyond == -1));
    }
    if (!fits) py_refuse(call, node, PyExc_OverflowError, "is %R, which does not fit %s.", number, type->name);
    Py_DECREF(number);
    return fits;
}

/* Rounds to odd, so that rounding on to fp16 gives what one rounding of `number` would, as the JIT has it. */
static inline float py_float_for_fp16(double number) {
    float nearest = (float)number;
    uint32_t bits = taot_float_bits(nearest);
    if (nearest == number || number != number) return nearest;
    if (__builtin_fabs(nearest) > __builtin_fabs(number)) bits--;
    bits |= 1;
    memcpy(&nearest, &bits, sizeof nearest);
    return nearest;
}

static bool py_read_scalar(py_call *call, const taot_py_node *node, PyObject *object) {
    int dtype = __builtin_ctz(node->dtypes);
    taot_value *value = &call->values[node->index];
    if (node->optional) value->p = &call->optional_scalars[node->index], value = &call->optional_scalars[node->index];
    if (dtype < TRITON_AOT_FP16) return py_read_integer(call, node, object, dtype, value);
    double number = PyFloat_AsDouble(object);
    if (number == -1 && PyErr_Occurred())
        return PyErr_ExceptionMatches(PyExc_OverflowError)
                   ? py_refuse(call, node, PyExc_OverflowError, "is too large for a float.")
                   : py_wrong_type(call, node, object, "a float");
    if (dtype == TRITON_AOT_FP64) {
        value->d = number;
    } else {
        value->f = dtype == TRITON_AOT_FP16 ? py_float_for_fp16(number) : (float)number; /* the JIT's bf16 is a float's top half */
    }
    return true;
}

static bool py_read_string(py_call *call, const taot_py_node *node, PyObject *object) {
    Py_ssize_t size;
    if (!PyUnicode_Check(object)) return py_wrong_type(call, node, object, "a str");
    const char *text = PyUnicode_AsUTF8AndSize(object, &size);
    call->values[node->index].p = text;
    return text && (strlen(text) == (size_t)size || py_refuse(call, node, PyExc_ValueError, "holds a NUL."));
}

/* A type variable that is left out stays at -1 until an array sets it. */
static bool py_read_dtype(py_call *call, const taot_py_node *node, PyObject *object) {
    int dtype = object == Py_None ? -1 : py_dtype_named(object);
    call->values[node->index].i = dtype;
    if (object == Py_None || py_allows(node, dtype)) return true;
    if (dtype >= 0) return py_wrong_dtype(call, node, dtype);
    return py_refuse(call, node, PyExc_TypeError, "is %R; it must be a type such as \"float16\" or torch.float16.", object);
}

/* A function's size that only optional arrays show. If it is left out, it stays negative until one sets it. */
static bool py_read_size(py_call *call, const taot_py_node *node, PyObject *object) {
    taot_value *value = &call->values[node->index];
    if (object == Py_None) return true;
    return py_read_integer(call, node, object, __builtin_ctz(node->dtypes), value) &&
           (value->i >= 0 || py_refuse(call, node, PyExc_ValueError, "is negative."));
}

static inline bool py_is_sequence(PyObject *object) { return PyTuple_Check(object) || PyList_Check(object); }

/* A list is copied, as it could change while we hold its items. */
static PyObject *py_as_tuple(py_call *call, PyObject *sequence) {
    return PyTuple_Check(sequence) ? sequence : py_keep(call, PySequence_Tuple(sequence));
}

static bool py_read_grid(py_call *call, const taot_py_node *node, PyObject *object) {
    taot_value axes[3] = {{1}, {1}, {1}};
    if (py_is_sequence(object)) {
        if (!(object = py_as_tuple(call, object))) return false;
        Py_ssize_t count = PyTuple_Size(object);
        if (count < 1 || count > 3) return py_refuse(call, node, PyExc_ValueError, "has %zd axes; give 1 to 3.", count);
        for (Py_ssize_t i = 0; i < count; i++) {
            if (!py_read_integer(call, node, PyTuple_GetItem(object, i), TRITON_AOT_U32, &axes[i])) return false;
        }
    } else if (!py_read_integer(call, node, object, TRITON_AOT_U32, axes)) {
        return false;
    }
    call->grid.x = (uint32_t)axes[0].i, call->grid.y = (uint32_t)axes[1].i, call->grid.z = (uint32_t)axes[2].i;
    return true;
}

static inline bool py_is_address(PyObject *object) { return PyLong_Check(object) && !PyBool_Check(object); }

static bool py_read_address(const py_call *call, const taot_py_node *node, PyObject *object, void **address) {
    taot_value value;
    if (!py_read_integer(call, node, object, TRITON_AOT_U64, &value)) return false;
    *address = (void *)(uintptr_t)value.u;
    return true;
}

static bool py_read_stream(py_call *call, const taot_py_node *node, PyObject *object) {
    if (object == Py_None) return true;
    call->stream_given = true;
    if (py_is_address(object)) return py_read_address(call, node, object, &call->stream);
    if (py_take_address(PyObject_GetAttr(object, py_names.cuda_stream), &call->stream)) return true;
    PyErr_Clear();
    PyObject *version_and_handle = py_keep(call, py_method(object, py_names.__cuda_stream__));
    if (version_and_handle) return py_take_address(PySequence_GetItem(version_and_handle, 1), &call->stream);
    PyErr_Clear();
    return py_take_address(PyObject_GetAttr(object, py_names.ptr), &call->stream) ||
           py_wrong_type(call, node, object, "a torch or CuPy stream, a stream's handle or None");
}
