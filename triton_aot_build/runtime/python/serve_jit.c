/* What stands in for JITFunction.run and JITFunction.__getitem__ while a module serves. */

/* The call's positional arguments, after `first` if there is one. */
static PyObject *serve_positional(const serve_call *call, PyObject *first) {
    Py_ssize_t skipped = first != NULL;
    PyObject *tuple = PyTuple_New(call->count + skipped);
    for (Py_ssize_t i = -skipped; tuple && i < call->count; i++) {
        PyObject *item = i < 0 ? first : call->args[i];
        Py_INCREF(item);
        PyTuple_SetItem(tuple, i + skipped, item);
    }
    return tuple;
}

/* Its keywords, with the grid and `warmup`. */
static PyObject *serve_keywords(const serve_call *call) {
    PyObject *named = PyDict_New();
    bool made = named && (!call->grid || (PyDict_SetItem(named, serve_names.grid, call->grid) == 0 &&
                                          PyDict_SetItem(named, serve_names.warmup, call->warmup) == 0));
    for (Py_ssize_t i = 0, size = call->keywords ? PyTuple_Size(call->keywords) : 0; made && i < size; i++) {
        PyObject *name = PyTuple_GetItem(call->keywords, i);
        Py_ssize_t before = PyDict_Size(named);
        made = PyDict_SetItem(named, name, call->args[call->count + i]) == 0;
        if (made && PyDict_Size(named) == before) {
            PyErr_Format(PyExc_TypeError, "run() got multiple values for keyword argument %R", name);
            made = false;
        }
    }
    if (!made) Py_CLEAR(named);
    return named;
}

static PyObject *serve_pass_on(const serve_call *call, PyObject *callee, PyObject *first) {
    PyObject *positional = serve_positional(call, first), *named = positional ? serve_keywords(call) : NULL;
    PyObject *result = named ? PyObject_Call(callee, positional, named) : NULL;
    Py_XDECREF(named);
    Py_XDECREF(positional);
    return result;
}

static inline PyObject *serve_by_jit(const serve_call *call) {
    return serve_pass_on(call, serve_triton.jit_run, call->function);
}

/* `noted` is what the miss's policy returned: a new reference, or NULL if it raised. */
static inline PyObject *serve_after_miss(const serve_call *call, PyObject *noted) {
    if (!noted) return NULL;
    Py_DECREF(noted);
    return serve_by_jit(call);
}

/* Calls a method of the Python's Kernel with the call's arguments, and `key` if there is one. */
static PyObject *serve_ask(const serve_call *call, PyObject *method, PyObject *key) {
    PyObject *positional = serve_positional(call, NULL), *named = positional ? serve_keywords(call) : NULL;
    PyObject *result = named ? PyObject_CallMethodObjArgs(call->state->kernel, method, positional, named, key, NULL) : NULL;
    Py_XDECREF(named);
    Py_XDECREF(positional);
    return result;
}

/* Each parameter's value by its name, as a grid's function takes them. */
static PyObject *serve_bound(const serve_call *call) {
    PyObject *bound = PyDict_Copy(call->state->parameters);
    for (Py_ssize_t i = 0; bound && i < call->state->num_parameters; i++) {
        if (PyDict_SetItem(bound, call->state->names[i], call->slots[i]) != 0) Py_CLEAR(bound);
    }
    return bound;
}

static inline bool serve_is_as_bound(const serve_call *call, PyObject *bound) {
    PyObject *value;
    Py_ssize_t position = 0, same = 0;
    while (same < call->state->num_parameters && PyDict_Next(bound, &position, NULL, &value) && value == call->slots[same]) same++;
    return same == call->state->num_parameters;
}

/* Leaves `axes` with a 0 if there is nothing to launch. */
static inline bool serve_read_grid(PyObject *grid, uint32_t *axes) {
    Py_ssize_t count = PySequence_Size(grid);
    for (Py_ssize_t i = 0; count >= 0 && i < 3; i++) {
        int64_t size = 1;
        if ((i == 0 || i < count) && !py_take_integer(PySequence_GetItem(grid, i), &size)) return false;
        if (size > INT32_MAX) return PyErr_Format(PyExc_OverflowError, "the grid %R is too large.", grid) != NULL;
        axes[i] = size > 0 ? (uint32_t)size : 0;
    }
    return count >= 0;
}

static inline bool serve_has_hooks(const serve_call *call, int which) { return PyList_Size(call->state->hooks[which]) > 0; }

/* `bound` may be NULL. */
static inline bool serve_launch_on_grid(const serve_call *call, PyObject *answer, PyObject *grid, PyObject *bound) {
    const serve_plan *plan = (const serve_plan *)PyCapsule_GetPointer(PyTuple_GetItem(answer, 0), NULL);
    PyObject *kernel = call->state->kernel, *device = PyLong_FromLong(call->device), *metadata = NULL;
    uint32_t axes[3];
    void *stream = NULL;
    PyObject *handle = device ? PyObject_CallFunctionObjArgs(call->state->current_stream, device, NULL) : NULL;
    Py_XDECREF(device);
    if (!py_take_address(handle, &stream) || !serve_read_grid(grid, axes)) return false;
    if (TAOT_RARELY(serve_has_hooks(call, SERVE_ENTER_HOOKS) || serve_has_hooks(call, SERVE_EXIT_HOOKS))) {
        Py_XINCREF(bound);
        metadata = PyObject_CallMethod(kernel, "enter_launch", "OOKN", PyTuple_GetItem(answer, 1), grid,
                                       (unsigned long long)(uintptr_t)stream, bound ? bound : serve_bound(call));
        if (!metadata) return false;
    }
    bool launched = !axes[0] || !axes[1] || !axes[2] || plan->launch(plan, call, axes, stream);
    if (launched) ++*(uint64_t *)(void *)PyByteArray_AsString(PyTuple_GetItem(answer, 2));
    if (launched && metadata) {
        PyObject *result = PyObject_CallMethodObjArgs(kernel, serve_names.exit_launch, metadata, NULL);
        launched = result != NULL;
        Py_XDECREF(result);
    }
    Py_XDECREF(metadata);
    return launched;
}

/* The JIT launches with what a grid's function leaves in its dictionary. */
TAOT_COLD static bool serve_launch_as_changed(const serve_call *call, PyObject *grid, PyObject *bound) {
    PyObject *named = serve_keywords(call), *run = named ? PyObject_GetAttr(call->function, serve_names.run) : NULL;
    PyObject *none = run ? PyTuple_New(0) : NULL;
    bool made = none && PyDict_Update(named, bound) == 0 && PyDict_SetItem(named, serve_names.grid, grid) == 0;
    PyObject *result = made ? PyObject_Call(run, none, named) : NULL;
    Py_XDECREF(result);
    Py_XDECREF(none);
    Py_XDECREF(run);
    Py_XDECREF(named);
    return result != NULL;
}

static inline bool serve_launch_answer(const serve_call *call, PyObject *answer) {
    PyObject *grid = call->slots[call->state->num_slots];
    if (!PyCallable_Check(grid)) return serve_launch_on_grid(call, answer, grid, NULL);
    PyObject *bound = serve_bound(call);
    grid = bound ? PyObject_CallFunctionObjArgs(grid, bound, NULL) : NULL;
    bool launched = grid && (serve_is_as_bound(call, bound) ? serve_launch_on_grid(call, answer, grid, bound)
                                                            : serve_launch_as_changed(call, grid, bound));
    Py_XDECREF(grid);
    Py_XDECREF(bound);
    return launched;
}

/* A miss that one argument gives away, which spares reading the others: a new reference, or NULL. */
static inline PyObject *serve_sure_miss(const serve_call *call) {
    PyObject *known = call->state->sure_misses;
    for (Py_ssize_t i = PyList_Size(known); i-- > 0;) {
        PyObject *row = PyList_GetItem(known, i), *unbuilt = PyTuple_GetItem(row, 3);
        PyObject *given = call->slots[PyLong_AsLong(PyTuple_GetItem(row, 1))];
        if (!given || PyLong_AsLong(PyTuple_GetItem(row, 0)) != call->device) continue;
        bool same = given == unbuilt;
        if (PyTuple_GetItem(row, 2) == Py_True) {
            PyObject *dtype = serve_attribute(given, py_names.dtype);
            same = dtype == unbuilt;
            Py_XDECREF(dtype);
        } else if (PyLong_CheckExact(given) && PyLong_CheckExact(unbuilt)) {
            same = PyObject_RichCompareBool(given, unbuilt, Py_EQ) == 1;
        }
        if (same) return Py_IncRef(PyTuple_GetItem(row, 4)), PyTuple_GetItem(row, 4);
    }
    return NULL;
}

/* The answer for the call's key, which becomes the last: a new reference, or NULL. */
static PyObject *serve_look_up(const serve_call *call) {
    serve_state *state = call->state;
    PyObject *key = PyBytes_FromStringAndSize(call->key, (Py_ssize_t)call->key_size);
    if (!key) return NULL;
    PyObject *answer = PyDict_GetItem(state->answers, key);
    Py_XINCREF(answer);
    if (TAOT_RARELY(!answer) && !(answer = serve_ask(call, serve_names.answer, key))) return Py_DecRef(key), (PyObject *)NULL;
    PyObject *old_key = state->last_key, *old_answer = state->last_answer; /* a destructor must find a matching pair */
    Py_INCREF(answer);
    state->last_key = key, state->last_answer = answer;
    Py_XDECREF(old_key);
    Py_XDECREF(old_answer);
    return answer;
}

/* A new reference to a Miss or to the tuple of Kernel.answer; to None if the miss is noted already; or NULL. */
static inline PyObject *serve_answer(serve_call *call) {
    PyObject *miss = serve_sure_miss(call);
    if (miss) return miss;
    if (TAOT_RARELY(!serve_fill_key(call))) {
        if (PyErr_Occurred() && (!PyErr_ExceptionMatches(PyExc_Exception) || PyErr_ExceptionMatches(PyExc_MemoryError)))
            return NULL;
        PyErr_Clear();
        return serve_ask(call, serve_names.unreadable, NULL);
    }
    serve_state *state = call->state;
    if (state->last_key && (size_t)PyBytes_Size(state->last_key) == call->key_size &&
        memcmp(PyBytes_AsString(state->last_key), call->key, call->key_size) == 0)
        return Py_IncRef(state->last_answer), state->last_answer;
    return serve_look_up(call);
}

/* A config that we picked for an earlier call at this key may not be built for this one, where another is. */
static PyObject *serve_miss(const serve_call *call, PyObject *miss) {
    const serve_tuned_call *tuned = serve_enclosing;
    PyObject *settled = tuned ? PyObject_GetAttr(miss, serve_names.settled) : NULL;
    if (tuned && !settled) return NULL;
    Py_XDECREF(settled);
    if (settled == Py_False) {
        serve_enclosing = NULL;
        PyObject *result = PyObject_CallFunctionObjArgs(serve_triton.repick, miss, call->function, tuned->tuner, tuned->args,
                                                        tuned->named, NULL);
        serve_enclosing = tuned;
        if (result != Py_NotImplemented) return result;
        Py_DECREF(result);
    }
    return serve_after_miss(call, PyObject_CallNoArgs(miss));
}

static inline PyObject *serve_with_state(serve_call *call) {
    PyObject *refusal = call->state->refusal, *result = NULL;
    PyObject *current_device = call->state->current_device;
    int64_t device = 0;
    if (refusal != Py_None) return serve_after_miss(call, PyObject_CallNoArgs(refusal));
    if (!serve_bind(call)) return serve_by_jit(call);
    if (current_device != Py_None && !py_take_integer(PyObject_CallNoArgs(current_device), &device)) return NULL;
    call->device = (int)device;
    PyObject *answer = serve_answer(call);
    if (TAOT_RARELY(answer && PyTuple_CheckExact(answer) && serve_has_hooks(call, SERVE_PRE_RUN_HOOKS))) {
        Py_DECREF(answer); /* the hooks may change the arguments */
        answer = serve_ask(call, serve_names.run_pre_run_hooks, NULL);
        Py_XDECREF(answer);
        if (answer) answer = serve_answer(call);
    }
    if (!answer || answer == Py_None) return serve_after_miss(call, answer);
    if (!PyTuple_CheckExact(answer)) {
        result = serve_miss(call, answer);
    } else {
        int warmup = PyObject_IsTrue(call->slots[call->state->num_slots + 1]);
        if (warmup > 0 || (warmup == 0 && serve_launch_answer(call, answer))) Py_IncRef(result = PyTuple_GetItem(answer, 1));
    }
    Py_DECREF(answer);
    return result;
}

static inline void serve_begin(serve_call *call, PyObject *function, PyObject *grid, PyObject *const *args, Py_ssize_t count,
                               PyObject *keywords) {
    call->function = function, call->args = args, call->count = count, call->keywords = keywords;
    call->grid = grid, call->warmup = grid ? Py_False : NULL;
}

static PyObject *serve_run_call(serve_call *call) {
    if (!serve_triton.on) return serve_by_jit(call);
    if (!(call->state = serve_state_of(call->function))) return NULL;
    PyObject *result = serve_with_state(call);
    Py_DECREF(call->state->capsule);
    return result;
}

static PyObject *serve_run(PyObject *function, PyObject *const *args, Py_ssize_t count, PyObject *keywords) {
    serve_call call;
    serve_begin(&call, function, NULL, args, count, keywords);
    return serve_run_call(&call);
}

/* A subclass, the instance or another library may have a `run` of its own. */
static inline bool serve_is_our_run(PyObject *run, PyObject *function) {
    return PyCFunction_Check(run) && PyCFunction_GetFunction(run) == (PyCFunction)(void (*)(void))serve_run &&
           PyCFunction_GetSelf(run) == function;
}

/* What `kernel[grid]` gives. */
static PyObject *serve_call_with_grid(PyObject *pair, PyObject *const *args, Py_ssize_t count, PyObject *keywords) {
    serve_call call;
    serve_begin(&call, PyTuple_GetItem(pair, 0), PyTuple_GetItem(pair, 1), args, count, keywords);
    PyObject *run = PyObject_GetAttr(call.function, serve_names.run);
    if (!run) return NULL;
    PyObject *result = serve_is_our_run(run, call.function) ? serve_run_call(&call) : serve_pass_on(&call, run, NULL);
    Py_DECREF(run);
    return result;
}

static PyObject *serve_getitem(PyObject *function, PyObject *grid) {
    static PyMethodDef launch = TAOT_PY_METHOD("launch", serve_call_with_grid, NULL);
    PyObject *pair = PyTuple_Pack(2, function, grid), *launcher = pair ? PyCFunction_New(&launch, pair) : NULL;
    Py_XDECREF(pair);
    return launcher;
}
