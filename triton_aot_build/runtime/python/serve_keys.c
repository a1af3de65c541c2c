/* Binds the arguments of `kernel[grid](...)`, and makes their key. Calls with one key get one kernel from the JIT, and
 * meet the same assumptions of ours. runtime/serving/ decides what each key runs. */

enum { SERVE_MOST_SLOTS = 640, SERVE_MOST_LEAVES = 640, SERVE_KEY_BYTES = 4096, SERVE_DEEPEST_TUPLE = 16 };

/* How much of a slot's value is in the key. */
typedef enum {
    SERVE_CONSTANT = 'c',
    SERVE_ARGUMENT = 'a', /* its type and alignment */
    SERVE_NARROW = 'n',   /* also its width, as an annotation gives it a type that it may not fit */
    SERVE_FIXED = 'v'     /* also its value, as a declaration has fixed that */
} serve_kind;

/* An item of a run-time parameter. */
typedef struct {
    PyObject *object;
    taot_value value; /* an integer or an address */
    bool may_be_on_host; /* a tensor that is not yet known to be on a GPU */
} serve_leaf;

typedef struct {
    serve_state *state;
    PyObject *function, *grid, *warmup;
    PyObject *const *args, *keywords; /* as a vectorcall has them */
    Py_ssize_t count, num_options;
    int device, num_leaves;
    size_t key_size;
    PyObject *slots[SERVE_MOST_SLOTS]; /* NULL for an option that was not given */
    serve_leaf leaves[SERVE_MOST_LEAVES];
    char key[SERVE_KEY_BYTES];
} serve_call;

/* A keyword's slot, or -1. Names are nearly always interned, and mostly come in order, so the search starts at `first`. */
static inline Py_ssize_t serve_slot_of(const serve_state *state, PyObject *name, Py_ssize_t first) {
    Py_ssize_t total = state->num_slots + 2;
    for (Py_ssize_t i = first; i < total; i++) {
        if (state->names[i] == name) return i;
    }
    for (Py_ssize_t i = 0; i < first; i++) {
        if (state->names[i] == name) return i;
    }
    PyObject *index = PyDict_GetItem(state->slots, name);
    return index ? PyLong_AsLong(index) : -1;
}

/* False for a call that the JIT refuses too. */
static inline bool serve_bind(serve_call *call) {
    const serve_state *state = call->state;
    Py_ssize_t total = state->num_slots + 2, count = call->count, slot = count - 1;
    if (total > SERVE_MOST_SLOTS || count > state->num_parameters) return false;
    for (Py_ssize_t i = 0; i < count; i++) call->slots[i] = call->args[i];
    memset(call->slots + count, 0, (size_t)(total - count) * sizeof(PyObject *));
    call->slots[total - 2] = call->grid, call->slots[total - 1] = call->warmup;
    call->num_options = 0;
    for (Py_ssize_t i = 0, size = call->keywords ? PyTuple_Size(call->keywords) : 0; i < size; i++) {
        slot = serve_slot_of(state, PyTuple_GetItem(call->keywords, i), slot + 1);
        if (slot < 0 || call->slots[slot]) return false;
        call->slots[slot] = call->args[count + i];
        call->num_options += slot >= state->num_parameters && slot < state->num_slots;
    }
    for (Py_ssize_t i = count; i < state->num_parameters; i++) {
        if (!call->slots[i] && (call->slots[i] = PyTuple_GetItem(state->defaults, i)) == serve_known.absent) return false;
    }
    return call->slots[total - 2] && call->slots[total - 1];
}

/* ---- the key. A function that returns false could not read a value, and may have raised ---- */

static inline bool serve_put(serve_call *call, char tag, const void *bytes, size_t size) {
    if (size >= sizeof call->key - call->key_size) return false;
    call->key[call->key_size] = tag;
    if (size) memcpy(call->key + call->key_size + 1, bytes, size);
    call->key_size += size + 1;
    return true;
}

/* Uses up a new reference, or NULL. */
static bool serve_put_text(serve_call *call, char tag, PyObject *text) {
    Py_ssize_t size = 0;
    const char *bytes = text ? PyUnicode_AsUTF8AndSize(text, &size) : NULL;
    bool fits = bytes && serve_put(call, tag, &size, sizeof size) && serve_put(call, tag, bytes, (size_t)size);
    Py_XDECREF(text);
    return fits;
}

static inline bool serve_put_number_of(serve_call *call, char tag, PyObject *object) {
    PyObject *known = PyDict_GetItemWithError(serve_known.numbers, object);
    int32_t number = (int32_t)(known ? PyLong_AsLong(known) : PyDict_Size(serve_known.numbers));
    if (TAOT_RARELY(!known)) {
        PyObject *fresh = PyErr_Occurred() ? NULL : PyLong_FromLong(number);
        bool stored = fresh && PyDict_SetItem(serve_known.numbers, object, fresh) == 0;
        Py_XDECREF(fresh);
        if (!stored) return false;
    }
    return serve_put(call, tag, &number, sizeof number);
}

static inline bool serve_put_dtype(serve_call *call, char tag, PyObject *tensor) {
    PyObject *dtype = PyObject_GetAttr(tensor, py_names.dtype);
    bool fits = dtype && serve_put_number_of(call, tag, dtype);
    Py_XDECREF(dtype);
    return fits;
}

static bool serve_put_tuple(serve_call *call, PyObject *tuple, serve_kind kind, int depth);

static inline bool serve_put_constant(serve_call *call, PyObject *object, int depth);

static bool serve_put_other_constant(serve_call *call, PyObject *object, int depth) {
    PyObject *type = (PyObject *)Py_TYPE(object);
    if (PyTuple_Check(object)) return serve_put_tuple(call, object, SERVE_CONSTANT, depth);
    if (PyUnicode_CheckExact(object)) return Py_IncRef(object), serve_put_text(call, 's', object);
    if (type == serve_known.dtype_type) return serve_put_text(call, 'd', PyObject_GetAttr(object, serve_names.name));
    if (type == serve_known.constexpr_type && depth < SERVE_DEEPEST_TUPLE) {
        PyObject *inner = PyObject_GetAttr(object, serve_names.value);
        bool fits = inner && serve_put(call, 'x', NULL, 0) && serve_put_constant(call, inner, depth + 1);
        Py_XDECREF(inner);
        return fits;
    }
    return serve_put_text(call, 'o', PyObject_CallMethodObjArgs(call->state->kernel, serve_names.token, object, NULL));
}

static inline bool serve_put_constant(serve_call *call, PyObject *object, int depth) {
    if (object == Py_None || PyBool_Check(object))
        return serve_put(call, object == Py_None ? 'N' : object == Py_True ? 'T' : 'F', NULL, 0);
    if (PyLong_CheckExact(object)) {
        int overflow;
        int64_t number = PyLong_AsLongLongAndOverflow(object, &overflow);
        if (!overflow) return serve_put(call, 'i', &number, sizeof number);
    } else if (PyFloat_CheckExact(object)) {
        double number = PyFloat_AsDouble(object);
        return serve_put(call, 'f', &number, sizeof number);
    }
    return serve_put_other_constant(call, object, depth);
}

/* 0 to 4, for a multiple of 1 to 16. */
static inline char serve_alignment(taot_value value) { return (char)__builtin_ctzll(value.u | 16); }

static inline bool serve_put_integer(serve_call *call, serve_leaf *leaf, serve_kind kind) {
    int overflow;
    int64_t number = leaf->value.i = PyLong_AsLongLongAndOverflow(leaf->object, &overflow);
    if (overflow && (leaf->value.u = PyLong_AsUnsignedLongLong(leaf->object)) == UINT64_MAX && PyErr_Occurred())
        return false;
    uint64_t magnitude = overflow ? leaf->value.u : (uint64_t)(number < 0 ? ~number : number);
    char facts[3] = {number == 1 ? '1' : serve_alignment(leaf->value), (char)(number < 0 && !overflow),
                     (char)(magnitude ? 64 - __builtin_clzll(magnitude) : 0)};
    char type = PyBool_Check(leaf->object) ? 'B' : overflow ? 'U' : magnitude >> 31 ? 'L' : 'I';
    if (kind != SERVE_ARGUMENT) return serve_put(call, type, facts, sizeof facts);
    return serve_put(call, type, facts, type != 'B');
}

/* Uses up a new reference, or NULL. */
static bool serve_put_taken(serve_call *call, PyObject *object, int depth) {
    bool fits = object && serve_put_constant(call, object, depth + 1);
    Py_XDECREF(object);
    return fits;
}

/* Only its type. Its extents are read at the launch, since a grid's function may set them. */
static bool serve_put_descriptor(serve_call *call, PyObject *descriptor, PyObject *block, int depth) {
    PyObject *base = PyObject_GetAttr(descriptor, py_names.base);
    bool fits = base && serve_put_number_of(call, 'D', (PyObject *)Py_TYPE(descriptor)) &&
                serve_put_dtype(call, 'D', base) && serve_put_taken(call, PySequence_Tuple(block), depth);
    Py_XDECREF(base);
    PyObject *const optional[] = {serve_names.layout, py_names.round_f32_to_tf32};
    for (size_t i = 0; fits && i < TAOT_COUNT(optional); i++) {
        PyObject *found = serve_attribute(descriptor, optional[i]);
        fits = found ? serve_put_taken(call, found, depth) : serve_put(call, '-', NULL, 0);
    }
    return fits;
}

/* torch's Tensor and Parameter, and its way to describe a tensor without Python. */
static struct {
    PyObject *types[2];
    int (*view)(void *object, py_dlpack_tensor *);
} serve_torch;

/* Whether `view` says what the tensor's `data_ptr`, `dtype` and `is_cuda` would, each of which costs as much. */
static inline bool serve_view_gpu_tensor(PyObject *object, py_dlpack_tensor *view) {
    PyObject *type = (PyObject *)Py_TYPE(object);
    if (type != serve_torch.types[0] && type != serve_torch.types[1]) return false;
    PyObject *method = PyObject_GetAttr(object, py_names.data_ptr); /* the program may have set its own */
    bool plain = method && PyCFunction_Check(method) && PyCFunction_GetSelf(method) == object;
    Py_XDECREF(method);
    plain = plain && serve_torch.view(object, view) == 0 && py_is_plain(view);
    for (int i = 0; plain && i < view->rank; i++) plain = view->shape[i] > 0; /* else `data_ptr` gives 0 */
    if (!plain) PyErr_Clear();
    return plain;
}

static inline bool serve_put_view(serve_call *call, serve_leaf *leaf, const py_dlpack_tensor *view) {
    leaf->value.u = (uintptr_t)view->data + view->byte_offset;
    const uint8_t facts[] = {(uint8_t)serve_alignment(leaf->value), view->code, view->bits, (uint8_t)view->lanes};
    /* DLPack describes torch.uint4 and its like as bytes. */
    return serve_put(call, 'V', facts, sizeof facts) && (view->bits > 8 || serve_put_dtype(call, 'V', leaf->object));
}

static inline bool serve_put_argument(serve_call *call, PyObject *object, serve_kind kind, int depth) {
    if (PyTuple_Check(object)) return serve_put_tuple(call, object, kind, depth);
    if (call->num_leaves == SERVE_MOST_LEAVES) return false;
    serve_leaf *leaf = &call->leaves[call->num_leaves++];
    py_dlpack_tensor view;
    leaf->object = object, leaf->may_be_on_host = false;
    if (serve_view_gpu_tensor(object, &view)) return serve_put_view(call, leaf, &view);
    leaf->value.u = 0; /* None is a null address where a parameter is annotated as a pointer */
    if (object == Py_None) return serve_put(call, 'N', NULL, 0);
    if (PyLong_Check(object))
        return serve_put_integer(call, leaf, kind) && (kind != SERVE_FIXED || serve_put_constant(call, object, depth));
    if (PyFloat_CheckExact(object) || (TAOT_RARELY(!py_is_torch(object)) && PyFloat_Check(object)))
        return serve_put(call, 'R', NULL, 0) && (kind != SERVE_FIXED || serve_put_constant(call, object, depth));
    PyObject *address = py_method(object, py_names.data_ptr);
    if (address) {
        leaf->may_be_on_host = true;
        if (!py_take_address(address, (void **)&leaf->value.p)) return false;
        return serve_put_dtype(call, (char)(serve_alignment(leaf->value) + 1), object);
    }
    if (!PyErr_ExceptionMatches(PyExc_AttributeError)) return false;
    PyErr_Clear();
    PyObject *block = serve_attribute(object, serve_names.block_shape);
    if (!block) return serve_put_constant(call, object, depth);
    bool fits = serve_put_descriptor(call, object, block, depth);
    Py_DECREF(block);
    return fits;
}

static bool serve_put_tuple(serve_call *call, PyObject *tuple, serve_kind kind, int depth) {
    if (depth >= SERVE_DEEPEST_TUPLE || !serve_put_number_of(call, '(', (PyObject *)Py_TYPE(tuple))) return false;
    for (Py_ssize_t i = 0, size = PyTuple_Size(tuple); i < size; i++) {
        PyObject *item = PyTuple_GetItem(tuple, i);
        if (kind == SERVE_CONSTANT ? !serve_put_constant(call, item, depth + 1)
                                   : !serve_put_argument(call, item, kind, depth + 1))
            return false;
    }
    return serve_put(call, ')', NULL, 0);
}

static inline bool serve_fill_key(serve_call *call) {
    const serve_state *state = call->state;
    call->num_leaves = 0, call->key_size = 0;
    bool fits = serve_put(call, (char)call->device, NULL, 0);
    for (Py_ssize_t i = 0; fits && i < state->num_parameters; i++) {
        serve_kind kind = (serve_kind)state->kinds[i];
        fits = kind == SERVE_CONSTANT ? serve_put_constant(call, call->slots[i], 0)
                                      : serve_put_argument(call, call->slots[i], kind, 0);
    }
    for (Py_ssize_t i = state->num_parameters, left = call->num_options; fits && left > 0; i++) {
        if (!call->slots[i]) continue;
        const uint16_t slot = (uint16_t)i;
        fits = serve_put(call, '=', &slot, sizeof slot) && serve_put_constant(call, call->slots[i], 0);
        left--;
    }
    return fits;
}
