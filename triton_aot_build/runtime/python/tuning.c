/* Saved tunings and algos' constants, from Python. */

static PyObject *py_with_tuning_file(int (*function)(const char *), PyObject *path) {
    PyObject *bytes = NULL;
    if (!PyUnicode_FSConverter(path, &bytes)) return NULL;
    const char *name = PyBytes_AsString(bytes);
    PyThreadState *thread = PyEval_SaveThread();
    int status = function(name);
    PyEval_RestoreThread(thread);
    Py_DECREF(bytes);
    return py_check(status) ? py_none() : NULL;
}

static PyObject *py_save_tuning(PyObject *module, PyObject *path) {
    (void)module;
    return py_with_tuning_file(TAOT_NAME(write_tuning), path);
}

static PyObject *py_load_tuning(PyObject *module, PyObject *path) {
    (void)module;
    return py_with_tuning_file(TAOT_NAME(read_tuning), path);
}

PyObject *TAOT_NAME(python_constant)(const taot_kernel *kernel, PyObject *args, PyObject *keywords) {
    static char algo_keyword[] = "algo_id", name_keyword[] = "name", *names[] = {algo_keyword, name_keyword, NULL};
    const char *name = NULL;
    int algo = 0;
    int64_t value = 0;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "is", names, &algo, &name)) return NULL;
    return py_check(TAOT_NAME(constant)(kernel, algo, name, &value)) ? PyLong_FromLongLong(value) : NULL;
}
