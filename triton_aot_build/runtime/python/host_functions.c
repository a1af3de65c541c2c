/* From a Python call of a function to its results: reads the arguments, allocates, and runs the host program. */
#include "host_functions.h"

#include "layouts.c"
#include "new_arrays.c"

typedef struct {
    py_call call;
    const taot_py_host_function *function;
    bool in_torch; /* the results are torch's. Else they are of the first array's library */
    triton_aot_tensor *layouts; /* these four have one for each result. A result that is None has the rank -1 */
    int *dtypes;
    taot_py_node *nodes;
    PyObject **results;
    size_t workspace_bytes;
    PyObject *workspace;
    void *workspace_address;
} py_function_call;

/* A call with no array at all is taken to be torch's, on its current device. */
static inline bool py_choose_library(py_function_call *self) {
    py_call *call = &self->call;
    int64_t device;
    self->in_torch = call->num_arrays && call->arrays[0].protocol == PY_TORCH;
    if (call->num_arrays) return true;
    if (!py_torch.module) py_look_for_torch();
    if (!py_torch.module) {
        PyErr_Format(PyExc_TypeError, "%s() was given no array, so its results would be torch's. Import torch first.",
                     call->function->name);
        return false;
    }
    PyObject *cuda = py_keep(call, PyObject_GetAttrString(py_torch.module, "cuda"));
    if (!cuda || !py_take_integer(PyObject_CallMethod(cuda, "current_device", NULL), &device)) return false;
    self->in_torch = true, call->device = (int)device;
    return call->stream_given || py_torch_stream(call->device, &call->stream);
}

static inline int py_run(const py_function_call *self, const taot_request *request) {
    const py_call *call = &self->call;
    bool launches = request->purpose != TAOT_DESCRIBING;
    taot_scope scope = {false, 0};
    int status = open_driver();
    if (status == 0) status = py_enter(call, &scope);
    if (status != 0) return leave_stream(&scope, blame(call->function->name, status));
    if (launches) status = py_wait_for_arrays(call);
    if (status == 0) status = self->function->run(call->stream, call->values, request);
    if (status == 0 && launches) status = py_make_arrays_wait(call);
    return leave_stream(&scope, status);
}

/* This neither loads nor launches, so it keeps the GIL. */
static inline bool py_describe(py_function_call *self) {
    const taot_request request = {TAOT_DESCRIBING, self->layouts, &self->workspace_bytes, NULL, self->dtypes};
    return py_check(py_run(self, &request));
}

/* The result joins the call's arrays, so that its library's stream is kept in order too. */
static inline bool py_make_result(py_function_call *self, int number) {
    py_call *call = &self->call;
    const triton_aot_tensor *layout = &self->layouts[number];
    int dtype = self->dtypes[number], index = self->function->first_result + number;
    const taot_py_node node = {"its result", TAOT_PY_TENSOR, index, layout->rank, 0, -1, false, false, -1};
    call->values[index].p = NULL;
    PyObject *result = layout->rank < 0 ? py_none()
                       : self->in_torch ? py_new_torch_tensor(call->device, dtype, layout)
                                        : py_new_other_array(&call->arrays[0], dtype, layout);
    if (!(self->results[number] = result) || layout->rank < 0) return result != NULL;
    py_array *array = &call->arrays[call->num_arrays];
    self->nodes[number] = node;
    if (!py_read_array(call, &self->nodes[number], result)) return false;
    if (array->protocol == PY_DLPACK && !py_read_dlpack(call, array)) return false;
    call->values[index].p = array->base;
    bool elsewhere = array->device >= 0 && call->device >= 0 && array->device != call->device;
    if (array->dtype == dtype && !elsewhere && py_has_layout(array, layout->shape, layout->strides)) return true;
    PyErr_Format(py_array_layout_error, "%s(): %R cannot hold a result of %s with the shape %R and the strides %R on this "
                 "device. Pass arrays of another library first.", call->function->name, (PyObject *)Py_TYPE(result),
                 py_dtypes[dtype].name, py_keep(call, py_integers(layout->shape, layout->rank)),
                 py_keep(call, py_integers(layout->strides, layout->rank)));
    return false;
}

/* Torch's allocator knows its own graphs and limits. Its memory may be freed as soon as the work is queued, but only
 * if that is on the current stream. Tuning asks for more blocks than one. Those calls use the library's own pool. */
static inline bool py_make_workspace(py_function_call *self) {
    static const taot_py_node node = {"its workspace", TAOT_PY_POINTER, 0, 0, 0, -1, false, false, -1};
    py_call *call = &self->call;
    if (!self->workspace_bytes || !self->in_torch || call->stream_given || call->algo == TAOT_TUNE) return true;
    const triton_aot_tensor layout = {NULL, 1, 0, {(int64_t)self->workspace_bytes}, {1}};
    self->workspace = py_new_torch_tensor(call->device, TRITON_AOT_U8, &layout);
    if (!self->workspace || !py_read_array(call, &node, self->workspace)) return false;
    self->workspace_address = call->arrays[call->num_arrays - 1].base;
    return true;
}

static int py_give_workspace(void *context, void **memory, size_t size, size_t alignment, void *stream) {
    const py_function_call *self = (const py_function_call *)context;
    (void)alignment, (void)stream;
    *memory = self->workspace_address;
    return size > self->workspace_bytes;
}

static inline bool py_launch_function(py_function_call *self) {
    const triton_aot_allocator allocator = {py_give_workspace, NULL, self};
    const taot_request request = {self->call.algo == TAOT_TUNE ? TAOT_TUNING : TAOT_LAUNCHING, NULL, NULL,
                                  self->workspace ? &allocator : NULL, NULL};
    PyThreadState *thread = PyEval_SaveThread();
    int status = py_run(self, &request);
    PyEval_RestoreThread(thread);
    return py_check(status);
}

/* None, the one result, or a tuple. */
static inline PyObject *py_pack_results(const py_function_call *self) {
    int count = self->function->num_results;
    if (count == 0) return py_none();
    if (count == 1) return Py_IncRef(self->results[0]), self->results[0];
    PyObject *tuple = PyTuple_New(count);
    for (int i = 0; tuple && i < count; i++) Py_IncRef(self->results[i]), PyTuple_SetItem(tuple, i, self->results[i]);
    return tuple;
}

PyObject *TAOT_NAME(python_call_function)(const taot_py_host_function *function, PyObject *const *args, Py_ssize_t count,
                                          PyObject *keywords) {
    size_t length = (size_t)function->parameters.num_values + 1, results = (size_t)function->num_results + 1;
    taot_value *values = (taot_value *)__builtin_alloca(2 * length * sizeof(taot_value));
    py_array *arrays = (py_array *)__builtin_alloca(length * sizeof(py_array));
    py_function_call self;
    py_call *call = &self.call;
    memset(&self, 0, sizeof self);
    memset(values, -1, length * sizeof(taot_value)); /* no size or type is known yet */
    self.call = py_new_call(&function->parameters, values, arrays);
    self.function = function;
    self.layouts = (triton_aot_tensor *)__builtin_alloca(results * sizeof(triton_aot_tensor));
    self.dtypes = (int *)__builtin_alloca(results * sizeof(int));
    self.nodes = (taot_py_node *)__builtin_alloca(results * sizeof(taot_py_node));
    self.results = (PyObject **)memset(__builtin_alloca(results * sizeof(PyObject *)), 0, results * sizeof(PyObject *));

    bool ready = py_prepare(call, args, count, keywords) && py_find_sizes(call, function) &&
                 py_check_layouts(call, function) && py_choose_library(&self) && py_describe(&self);
    for (int i = 0; ready && i < function->num_results; i++) ready = py_make_result(&self, i);
    PyObject *packed = ready && py_make_workspace(&self) && py_launch_function(&self) ? py_pack_results(&self) : NULL;
    for (int i = 0; i < function->num_results; i++) py_release(self.results[i]);
    py_release(self.workspace);
    py_release(call->kept);
    return packed;
}

PyObject *TAOT_NAME(python_register_torch)(PyObject *module, const char *operators, PyObject *args, PyObject *keywords) {
    static char keyword[] = "namespace", *names[] = {keyword, NULL};
    const char *name = NULL;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "|z:aot_register_torch", names, &name)) return NULL;
    PyObject *helper = py_import_embedded("torch_operators");
    PyObject *result = helper ? PyObject_CallMethod(helper, "register", "Osz", module, operators, name) : NULL;
    Py_XDECREF(helper);
    return result;
}

PyObject *TAOT_NAME(python_with_functions)(PyObject *module) {
    const char *doc = "The function was not built for this rank, shape or strides. `code` is NO_VARIANT.";
    if (module && !py_add_array_error(module, "module.ArrayLayoutError", PyExc_ValueError, doc, &py_array_layout_error))
        Py_CLEAR(module);
    return module;
}
