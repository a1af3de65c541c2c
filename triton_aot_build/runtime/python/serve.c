/* aot_serve and its kin. They import the Python of runtime/serving/ from the module's own text, and hand over to it. */
#include "serve_states.c"

#include "serve_keys.c"
#include "serve_launch.c"
#include "serve_ranking.c"

#include "serve_jit.c"
#include "serve_autotuner.c"

/* ---- `native`: what that Python can ask of this module ---- */

static PyObject *serve_dictionary(const taot_py_text *texts) {
    PyObject *dictionary = PyDict_New();
    for (; dictionary && texts->name; texts++) {
        PyObject *text = PyUnicode_FromString(texts->text);
        if (!text || PyDict_SetItemString(dictionary, texts->name, text) != 0) Py_CLEAR(dictionary);
        Py_XDECREF(text);
    }
    return dictionary;
}

static PyObject *serve_catalog(PyObject *unused, PyObject *no_arguments) {
    return (void)unused, (void)no_arguments, serve_dictionary(TAOT_NAME(serving).catalog);
}

/* start(absent, constexpr, dtype, all_kwargs, JITFunction, Autotuner): the methods to put in those last two. */
static PyObject *serve_start(PyObject *unused, PyObject *args) {
    static PyMethodDef run = TAOT_PY_METHOD("run", serve_run, NULL), getitem = {"__getitem__", serve_getitem, METH_O, NULL};
    static PyMethodDef tune = {"run", (PyCFunction)(void (*)(void))serve_tune, METH_VARARGS | METH_KEYWORDS, NULL};
    PyObject *absent, *constexpr_type, *dtype_type, *all_kwargs;
    PyTypeObject *function_type, *tuner_type;
    (void)unused;
    if (!PyArg_ParseTuple(args, "OOOOOO", &absent, &constexpr_type, &dtype_type, &all_kwargs, &function_type, &tuner_type))
        return NULL;
#define SERVE_INTERN(field) \
    if (!(serve_names.field = PyUnicode_InternFromString(#field))) return NULL;
    SERVE_NAMES_USED(SERVE_INTERN)
    if (!(serve_known.numbers = PyDict_New()) || !(serve_known.dtype_texts = PyDict_New())) return NULL;
    serve_replace(&serve_known.absent, absent);
    serve_replace(&serve_known.constexpr_type, constexpr_type);
    serve_replace(&serve_known.dtype_type, dtype_type);
    serve_replace(&serve_known.all_kwargs, all_kwargs);
    return Py_BuildValue("NNN", PyDescr_NewMethod(function_type, &run), PyDescr_NewMethod(function_type, &getitem),
                         PyDescr_NewMethod(tuner_type, &tune));
}

/* connect(states, make_state, JITFunction's run, Autotuner's run, repick, on) */
static PyObject *serve_connect(PyObject *unused, PyObject *args) {
    PyObject *states, *make_state, *jit_run, *autotuner_run, *repick;
    int on;
    (void)unused;
    if (!PyArg_ParseTuple(args, "OOOOOp", &states, &make_state, &jit_run, &autotuner_run, &repick, &on)) return NULL;
    serve_replace(&serve_triton.states, states);
    serve_replace(&serve_triton.make_state, make_state);
    serve_replace(&serve_triton.jit_run, jit_run);
    serve_replace(&serve_triton.autotuner_run, autotuner_run);
    serve_replace(&serve_triton.repick, repick);
    serve_triton.on = on != 0;
    serve_forget_recent();
    return py_none();
}

/* know_torch(Tensor, Parameter) */
static PyObject *serve_know_torch(PyObject *unused, PyObject *args) {
    PyObject *tensor_type, *parameter_type;
    (void)unused;
    if (!PyArg_ParseTuple(args, "OO", &tensor_type, &parameter_type)) return NULL;
    const py_exchange *exchange = py_find_exchange(tensor_type);
    if (exchange && exchange->view_array) {
        serve_torch.view = exchange->view_array;
        serve_replace(&serve_torch.types[0], tensor_type);
        serve_replace(&serve_torch.types[1], parameter_type);
    }
    return py_none();
}

static PyObject *serve_kernel_of(PyObject *unused, PyObject *function) {
    const serve_state *state = serve_state_of(function);
    (void)unused;
    if (!state) return NULL;
    PyObject *kernel = state->kernel;
    Py_INCREF(kernel);
    Py_DECREF(state->capsule);
    return kernel;
}

static PyObject *serve_native_tuning_key(PyObject *unused, PyObject *args) {
    PyObject *tuner, *positional, *named;
    (void)unused;
    if (!PyArg_ParseTuple(args, "OO!O!", &tuner, &PyTuple_Type, &positional, &PyDict_Type, &named)) return NULL;
    return serve_tuning_key(tuner, positional, named);
}

static PyObject *serve_native(void) {
    static PyMethodDef methods[] = {
        {"catalog", serve_catalog, METH_NOARGS, NULL},
        {"build_for", serve_build_for, METH_VARARGS, NULL},
        {"plan", serve_make_plan, METH_VARARGS, NULL},
        {"rank", serve_rank, METH_VARARGS, NULL},
        {"start", serve_start, METH_VARARGS, NULL},
        {"connect", serve_connect, METH_VARARGS, NULL},
        {"know_torch", serve_know_torch, METH_VARARGS, NULL},
        {"unpack", serve_unpack_state, METH_O, NULL},
        {"kernel_of", serve_kernel_of, METH_O, NULL},
        {"tuning_key", serve_native_tuning_key, METH_VARARGS, NULL},
        {NULL, NULL, 0, NULL},
    };
    PyObject *native = PyModule_New("native");
    if (native && (PyModule_AddFunctions(native, methods) != 0 || PyModule_AddStringConstant(native, "vendor", PY_VENDOR) != 0))
        Py_CLEAR(native);
    return native;
}

/* ---- the embedded package ---- */

/* A new reference to it, or NULL. Its __init__.py finds the other files in `_sources`. Modules that carry the same code
 * give it the same name, and so share it. */
static PyObject *serve_package(void) {
    const taot_py_serving *serving = &TAOT_NAME(serving);
    PyObject *package = PyDict_GetItemString(PyImport_GetModuleDict(), serving->package);
    if (package) return Py_IncRef(package), package;
    PyObject *sources = serve_dictionary(serving->sources);
    const char *first = sources ? PyUnicode_AsUTF8AndSize(PyDict_GetItemString(sources, "__init__"), NULL) : NULL;
    PyObject *code = first ? Py_CompileString(first, serving->package, Py_file_input) : NULL;
    package = code ? PyImport_ExecCodeModule(serving->package, code) : NULL;
    if (package && PyModule_AddObjectRef(package, "_sources", sources) != 0) Py_CLEAR(package);
    Py_XDECREF(code);
    Py_XDECREF(sources);
    return package;
}

/* A new reference to one of its modules, or NULL. */
static PyObject *py_import_embedded(const char *file) {
    PyObject *package = serve_package(), *module = package ? PyObject_CallMethod(package, "import_embedded", "s", file) : NULL;
    Py_XDECREF(package);
    return module;
}

/* Calls a function of api.py. `on_miss` may be NULL. */
static PyObject *serve_call_api(const char *function, PyObject *extension, PyObject *on_miss) {
    PyObject *api = py_import_embedded("api"), *result = NULL;
    if (api && on_miss) result = PyObject_CallMethod(api, function, "ONO", extension, serve_native(), on_miss);
    if (api && !on_miss) result = PyObject_CallMethod(api, function, "(O)", extension);
    Py_XDECREF(api);
    return result;
}

static PyObject *py_serve(PyObject *module, PyObject *args, PyObject *keywords) {
    static const char *const names[] = {"on_miss", NULL};
    const char *policy = "jit";
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "|s:aot_serve", (char **)names, &policy)) return NULL;
    PyObject *on_miss = PyUnicode_FromString(policy), *result = on_miss ? serve_call_api("serve", module, on_miss) : NULL;
    Py_XDECREF(on_miss);
    return result;
}

static PyObject *py_statistics(PyObject *module, PyObject *unused) {
    return (void)unused, serve_call_api("statistics", module, NULL);
}

static PyObject *py_stop_serving(PyObject *module, PyObject *unused) {
    return (void)unused, serve_call_api("stop_serving", module, NULL);
}

static PyMethodDef py_serving_methods[] = {
    {"aot_serve", (PyCFunction)(void (*)(void))py_serve, METH_VARARGS | METH_KEYWORDS,
     "aot_serve(on_miss='jit')\n--\n\nRuns this module's images for the `kernel[grid](...)` calls that it was built for. Any "
     "other goes to the JIT ('jit'),\ndoes so with a warning ('warn'), or raises Error ('error'). Returns whether it serves."},
    {"aot_statistics", py_statistics, METH_NOARGS,
     "aot_statistics()\n--\n\nFor each kernel, how many launches were served and missed, and the reasons for the misses."},
    {"aot_stop_serving", py_stop_serving, METH_NOARGS, "aot_stop_serving()\n--\n\nLeaves this module's kernels to the JIT again."},
    {NULL, NULL, 0, NULL},
};
