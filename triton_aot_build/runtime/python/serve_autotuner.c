/* What stands in for Autotuner.run: the same steps, where its cache has the config already. */

/* An autotuner's `arg_names`, read once for all the searches of a launch. */
typedef struct {
    PyObject *list, **items;
    Py_ssize_t count, next;
} serve_parameters;

/* A name's position, or -1. As in serve_slot_of, the search starts after the last one found. */
static inline Py_ssize_t serve_position(serve_parameters *names, PyObject *name) {
    for (Py_ssize_t left = names->count; left > 0; left--) {
        if (names->next >= names->count) names->next = 0;
        if (names->items[names->next++] == name) return names->next - 1;
    }
    Py_ssize_t found = PySequence_Index(names->list, name);
    if (found < 0) PyErr_Clear();
    return found;
}

/* Appends str(value.dtype) if there is one. `name` is the keyword that it came with, or NULL. */
static inline bool serve_append_dtype(PyObject *key, PyObject *value, serve_parameters *names, PyObject *name) {
    if (value == Py_None || PyLong_CheckExact(value) || PyBool_Check(value) || PyFloat_CheckExact(value)) return true;
    if (name == serve_names.grid) return true;
    PyObject *dtype = serve_attribute(value, py_names.dtype);
    if (!dtype) return true;
    PyObject *text = PyDict_GetItem(serve_known.dtype_texts, dtype);
    Py_XINCREF(text);
    if (!text && (text = PyObject_Str(dtype)) && PyDict_SetItem(serve_known.dtype_texts, dtype, text) != 0) PyErr_Clear();
    bool done = text && ((name && serve_position(names, name) < 0) || PyList_Append(key, text) == 0);
    Py_XDECREF(text);
    Py_DECREF(dtype);
    return done;
}

static bool serve_fill_tuning_key(PyObject *key, PyObject *keyed, PyObject *list, PyObject *args, PyObject *named) {
    serve_parameters names = {list, NULL, PyList_Size(list), 0};
    Py_ssize_t count = PyTuple_Size(args), position = 0;
    PyObject *name, *value;
    names.items = (PyObject **)__builtin_alloca((size_t)(names.count + 1) * sizeof(PyObject *));
    for (Py_ssize_t i = 0; i < names.count; i++) names.items[i] = PyList_GetItem(list, i);
    if (count > names.count) count = names.count;
    for (Py_ssize_t i = 0; i < PyList_Size(keyed); i++) {
        Py_ssize_t at = serve_position(&names, name = PyList_GetItem(keyed, i));
        value = at < 0 ? NULL : PyDict_GetItem(named, name);
        if (!value && at >= 0 && at < count) value = PyTuple_GetItem(args, at);
        if (value && PyList_Append(key, value) != 0) return false;
    }
    for (Py_ssize_t i = 0; i < count; i++) {
        if (!serve_append_dtype(key, PyTuple_GetItem(args, i), &names, NULL)) return false;
    }
    while (PyDict_Next(named, &position, &name, &value)) {
        if (!serve_append_dtype(key, value, &names, name)) return false;
    }
    return true;
}

/* An attribute as a list: a new reference, or NULL. */
static inline PyObject *serve_list(PyObject *owner, PyObject *name) {
    PyObject *found = PyObject_GetAttr(owner, name);
    if (!found || PyList_Check(found)) return found;
    PyObject *list = PySequence_List(found);
    Py_DECREF(found);
    return list;
}

/* The key of the autotuner's cache: a new reference, or NULL. */
static PyObject *serve_tuning_key(PyObject *tuner, PyObject *args, PyObject *named) {
    PyObject *keyed = serve_list(tuner, serve_names.keys), *names = keyed ? serve_list(tuner, serve_names.arg_names) : NULL;
    PyObject *items = names ? PyList_New(0) : NULL;
    PyObject *key = items && serve_fill_tuning_key(items, keyed, names, args, named) ? PyList_AsTuple(items) : NULL;
    Py_XDECREF(items);
    Py_XDECREF(names);
    Py_XDECREF(keyed);
    return key;
}

/* A new reference, or NULL if Triton has to work it out. It may have raised. */
static inline PyObject *serve_known_config(PyObject *tuner, PyObject *args, PyObject *named) {
    PyObject *configs = serve_list(tuner, serve_names.configs), *config = NULL;
    if (!configs) return NULL;
    if (PyList_Size(configs) > 1) {
        PyObject *key = serve_tuning_key(tuner, args, named), *cache = key ? PyObject_GetAttr(tuner, serve_names.cache) : NULL;
        Py_XINCREF(config = cache && PyDict_CheckExact(cache) ? PyDict_GetItemWithError(cache, key) : NULL);
        Py_XDECREF(cache);
        Py_XDECREF(key);
    } else {
        config = PySequence_GetItem(configs, 0);
    }
    Py_DECREF(configs);
    PyObject *hook = config ? PyObject_GetAttr(config, serve_names.pre_hook) : NULL;
    if (hook != Py_None) Py_CLEAR(config);
    Py_XDECREF(hook);
    return config;
}

/* `config.all_kwargs()`: a new reference, or NULL. */
static inline PyObject *serve_settings_of(PyObject *config) {
    PyObject *const options[] = {serve_names.num_warps, serve_names.num_ctas, serve_names.num_stages, serve_names.maxnreg,
                                 serve_names.ir_override};
    PyObject *method = PyObject_GetAttr((PyObject *)Py_TYPE(config), serve_names.all_kwargs);
    if (!method) return NULL;
    Py_DECREF(method); /* it is only compared */
    if (method != serve_known.all_kwargs) return py_method(config, serve_names.all_kwargs);
    PyObject *constants = PyObject_GetAttr(config, serve_names.kwargs), *settings = constants ? PyDict_New() : NULL;
    if (settings && PyDict_Update(settings, constants) != 0) Py_CLEAR(settings);
    Py_XDECREF(constants);
    for (size_t i = 0; settings && i < TAOT_COUNT(options); i++) {
        PyObject *value = PyObject_GetAttr(config, options[i]);
        if (!value || (value != Py_None && PyDict_SetItem(settings, options[i], value) != 0)) Py_CLEAR(settings);
        Py_XDECREF(value);
    }
    return settings;
}

/* `inner.run(*args, **named, **settings)`, with no dictionary of them all if that method is ours. */
static PyObject *serve_run_with(PyObject *inner, PyObject *args, PyObject *named, PyObject *settings) {
    PyObject *const dictionaries[] = {named, settings};
    Py_ssize_t count = PyTuple_Size(args), num_keywords = PyDict_Size(named) + PyDict_Size(settings), filled = 0;
    PyObject **values = (PyObject **)__builtin_alloca((size_t)(count + num_keywords + 1) * sizeof(PyObject *));
    PyObject *keywords = PyTuple_New(num_keywords), *name;
    if (!keywords) return NULL;
    for (Py_ssize_t i = 0; i < count; i++) values[i] = PyTuple_GetItem(args, i);
    for (size_t i = 0; i < TAOT_COUNT(dictionaries); i++) {
        for (Py_ssize_t position = 0; PyDict_Next(dictionaries[i], &position, &name, &values[count + filled]); filled++) {
            Py_INCREF(name);
            PyTuple_SetItem(keywords, filled, name);
        }
    }
    serve_call call;
    serve_begin(&call, inner, NULL, values, count, keywords);
    PyObject *run = PyObject_GetAttr(inner, serve_names.run), *result = NULL;
    if (run) result = serve_is_our_run(run, inner) ? serve_run_call(&call) : serve_pass_on(&call, run, NULL);
    Py_XDECREF(run);
    Py_DECREF(keywords);
    return result;
}

static PyObject *serve_tune_by_triton(PyObject *tuner, PyObject *args, PyObject *named) {
    if (PyErr_Occurred() && !PyErr_ExceptionMatches(PyExc_Exception)) return NULL;
    PyErr_Clear(); /* Triton meets the same error */
    PyObject *first = PyTuple_Pack(1, tuner), *all = first ? PySequence_Concat(first, args) : NULL;
    PyObject *result = all ? PyObject_Call(serve_triton.autotuner_run, all, named) : NULL;
    Py_XDECREF(all);
    Py_XDECREF(first);
    return result;
}

static PyObject *serve_tune(PyObject *tuner, PyObject *args, PyObject *named) {
    PyObject *config = serve_triton.on && named ? serve_known_config(tuner, args, named) : NULL;
    PyObject *settings = config ? serve_settings_of(config) : NULL, *result;
    const serve_tuned_call tuned = {tuner, args, named}, *outer = serve_enclosing;
    serve_enclosing = named ? &tuned : NULL;
    if (settings && PyDict_Check(settings) &&
        PyTuple_Size(args) + PyDict_Size(named) + PyDict_Size(settings) <= SERVE_MOST_SLOTS) {
        bool noted = PyObject_SetAttr(tuner, serve_names.best_config, config) == 0;
        PyObject *inner = noted ? PyObject_GetAttr(tuner, serve_names.fn) : NULL;
        result = inner ? serve_run_with(inner, args, named, settings) : NULL;
        Py_XDECREF(inner);
    } else {
        result = serve_tune_by_triton(tuner, args, named);
    }
    serve_enclosing = outer;
    Py_XDECREF(settings);
    Py_XDECREF(config);
    return result;
}
