/* What a launch needs to know of its jit function, unpacked once from a serving.kernels.State. */

/* A serving.fingerprint.Watch. */
typedef struct {
    PyObject *owner, *name, *was;
} serve_watch;

enum { SERVE_PRE_RUN_HOOKS, SERVE_ENTER_HOOKS, SERVE_EXIT_HOOKS };

/* A capsule owns it. `tuple` keeps the objects alive, up to `last_key`. */
typedef struct {
    PyObject *tuple, *function, *kernel, *watched, *refusal, *slots, *parameters, *defaults, *answers;
    PyObject *sure_misses, *hooks[3], *current_device, *current_stream;
    const char *kinds;
    Py_ssize_t num_parameters, num_slots, num_watches;
    PyObject **names; /* of the slots, then of the grid and `warmup` */
    serve_watch *watches;
    PyObject *last_key, *last_answer;
    PyObject *capsule;
} serve_state;

#define SERVE_NAMES_USED(X)                                                                                        \
    X(run) X(grid) X(warmup) X(value) X(name) X(block_shape) X(layout) X(token) X(answer) X(unreadable)            \
    X(run_pre_run_hooks) X(exit_launch) X(configs) X(keys) X(arg_names) X(cache) X(fn)                             \
    X(best_config) X(pre_hook) X(all_kwargs) X(settled) X(kwargs) X(num_warps) X(num_ctas)       \
    X(num_stages) X(maxnreg) X(ir_override)
static struct {
    SERVE_NAMES_USED(PY_NAME_FIELD)
} serve_names;

/* Set once, by serve_start. */
static struct {
    PyObject *absent, *constexpr_type, *dtype_type;
    PyObject *all_kwargs;  /* the method of Triton's Config, or None if another library has replaced it */
    PyObject *numbers;     /* a small number for each tensor's dtype and each class of tuple */
    PyObject *dtype_texts; /* str() of each tensor's dtype */
} serve_known;

/* Set by runtime/serving/patches.py. */
static struct {
    PyObject *states, *make_state; /* each kernel's capsule by its id, and what makes one */
    PyObject *jit_run, *autotuner_run, *repick;
    bool on;
} serve_triton;

/* The autotuner's call that this thread is inside of. */
typedef struct {
    PyObject *tuner, *args, *named;
} serve_tuned_call;
static __thread const serve_tuned_call *serve_enclosing;

/* A new reference, or NULL with nothing raised. */
static inline PyObject *serve_attribute(PyObject *object, PyObject *name) {
    PyObject *found = PyObject_GetAttr(object, name);
    if (!found) PyErr_Clear();
    return found;
}

static inline void serve_replace(PyObject **place, PyObject *object) {
    PyObject *old = *place;
    Py_XINCREF(object);
    *place = object;
    Py_XDECREF(old);
}

static void serve_free_state(PyObject *capsule) {
    serve_state *state = (serve_state *)PyCapsule_GetPointer(capsule, NULL);
    Py_XDECREF(state->last_answer);
    Py_XDECREF(state->last_key);
    Py_DECREF(state->tuple);
    free(state->watches);
    free(state);
}

/* unpack(state): its capsule. */
static PyObject *serve_unpack_state(PyObject *unused, PyObject *tuple) {
    serve_state read;
    PyObject *kinds, *name;
    (void)unused;
    memset(&read, 0, sizeof read);
    if (!PyArg_ParseTuple(tuple, "OOOOOSOOOO(OOO)OO", &read.function, &read.kernel, &read.watched, &read.refusal, &read.slots,
                          &kinds, &read.parameters, &read.defaults, &read.answers, &read.sure_misses, &read.hooks[0],
                          &read.hooks[1], &read.hooks[2], &read.current_device, &read.current_stream))
        return NULL;
    serve_state *state = (serve_state *)calloc(1, sizeof read + (size_t)PyDict_Size(read.slots) * sizeof(PyObject *));
    if (!state) return PyErr_NoMemory();
    *state = read;
    state->tuple = tuple;
    state->kinds = PyBytes_AsString(kinds);
    state->num_slots = PyBytes_Size(kinds);
    state->num_parameters = PyDict_Size(read.parameters);
    state->names = (PyObject **)(state + 1);
    for (Py_ssize_t position = 0, i = 0; PyDict_Next(read.slots, &position, &name, NULL); i++) state->names[i] = name;
    if (!(state->capsule = PyCapsule_New(state, NULL, serve_free_state))) return free(state), (PyObject *)NULL;
    Py_INCREF(tuple);
    return state->capsule;
}

/* The list grows when a constant brings a function of its own. */
TAOT_COLD static bool serve_unpack_watches(serve_state *state) {
    Py_ssize_t count = PyList_Size(state->watched);
    serve_watch *watches = (serve_watch *)calloc((size_t)count, sizeof *watches);
    if (!watches) return PyErr_NoMemory() != NULL;
    for (Py_ssize_t i = 0; i < count; i++) {
        PyObject *row = PyList_GetItem(state->watched, i);
        const serve_watch watch = {PyTuple_GetItem(row, 0), PyTuple_GetItem(row, 1), PyTuple_GetItem(row, 2)};
        watches[i] = watch;
    }
    free(state->watches);
    state->watches = watches, state->num_watches = count;
    return true;
}

/* Whether the globals and settings that a kernel's state was made from are still there. It may have raised. */
static inline bool serve_is_current(serve_state *state) {
    if (TAOT_RARELY(PyList_Size(state->watched) != state->num_watches) && !serve_unpack_watches(state)) return false;
    for (Py_ssize_t i = state->num_watches; i-- > 0;) {
        const serve_watch watch = state->watches[i];
        PyObject *now;
        if (watch.name == Py_None) {
            if (PyObject_RichCompareBool(watch.owner, watch.was, Py_EQ) == 1) continue;
            PyErr_Clear();
            return false;
        }
        if (PyDict_CheckExact(watch.owner)) {
            now = PyDict_GetItemWithError(watch.owner, watch.name); /* a str is no cause for an error */
        } else {
            now = serve_attribute(watch.owner, watch.name);
            Py_XDECREF(now); /* it is only compared */
        }
        if ((now ? now : serve_known.absent) != watch.was) return false;
    }
    return true;
}

/* Some of `serve_triton.states`, by their functions' addresses. Each holds a reference to its capsule. */
static serve_state *serve_recent[251];

static inline void serve_set_recent(serve_state **place, serve_state *state) {
    serve_state *old = *place;
    if (state) Py_INCREF(state->capsule);
    *place = state;
    if (old) Py_DECREF(old->capsule);
}

static void serve_forget_recent(void) {
    for (size_t i = 0; i < TAOT_COUNT(serve_recent); i++) serve_set_recent(&serve_recent[i], NULL);
}

/* Borrowed; NULL if there is none. */
static inline serve_state *serve_known_state(PyObject *function) {
    serve_state **recent = &serve_recent[(uintptr_t)function % TAOT_COUNT(serve_recent)];
    if (*recent && (*recent)->function == function) return *recent;
    PyObject *id = PyLong_FromVoidPtr(function), *capsule = id ? PyDict_GetItem(serve_triton.states, id) : NULL;
    Py_XDECREF(id);
    if (capsule) serve_set_recent(recent, (serve_state *)PyCapsule_GetPointer(capsule, NULL));
    return *recent && (*recent)->function == function ? *recent : NULL;
}

/* The caller gets a reference to its capsule. NULL if it raised. */
static inline serve_state *serve_state_of(PyObject *function) {
    serve_state *state = serve_known_state(function);
    if (state) {
        Py_INCREF(state->capsule);
        if (serve_is_current(state)) return state;
        py_release(state->capsule);
    }
    if (PyErr_Occurred()) return NULL;
    PyObject *tuner = serve_enclosing ? serve_enclosing->tuner : Py_None;
    PyObject *capsule = PyObject_CallFunctionObjArgs(serve_triton.make_state, function, tuner, NULL);
    if (!capsule) return NULL;
    serve_forget_recent();
    return (serve_state *)PyCapsule_GetPointer(capsule, NULL);
}
