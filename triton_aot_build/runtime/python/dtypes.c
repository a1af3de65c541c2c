/* Element types, as array libraries and Triton name them. */

typedef struct {
    const char *name, *triton_name;
    char kind; /* in the array interface's typestr */
    int size, dlpack_code;
} py_dtype;

/* In the order of triton_aot_dtype. */
static const py_dtype py_dtypes[] = {
    {"bool", "i1", 'b', 1, 6},
    {"int8", "i8", 'i', 1, 0},
    {"int16", "i16", 'i', 2, 0},
    {"int32", "i32", 'i', 4, 0},
    {"int64", "i64", 'i', 8, 0},
    {"uint8", "u8", 'u', 1, 1},
    {"uint16", "u16", 'u', 2, 1},
    {"uint32", "u32", 'u', 4, 1},
    {"uint64", "u64", 'u', 8, 1},
    {"float16", "fp16", 'f', 2, 2},
    {"bfloat16", "bf16", 0, 2, 4},
    {"float32", "fp32", 'f', 4, 2},
    {"float64", "fp64", 'f', 8, 2},
    {"float8_e4m3fn", "fp8e4nv", 0, 1, 10},
    {"float8_e5m2", "fp8e5", 0, 1, 12},
    {"fp8e4b15", "fp8e4b15", 0, 1, -1},
    {"float8_e4m3fnuz", "fp8e4b8", 0, 1, 11},
    {"float8_e5m2fnuz", "fp8e5b16", 0, 1, 13},
};
#define PY_NUM_DTYPES ((int)TAOT_COUNT(py_dtypes))

/* Reads "fp16", torch.float16, numpy.float16 and the like. Returns -1, and raises nothing, for anything else. */
static int py_dtype_named(PyObject *object) {
    PyObject *text = PyType_Check(object) ? PyObject_GetAttrString(object, "__name__") : PyObject_Str(object);
    const char *name = text ? PyUnicode_AsUTF8AndSize(text, NULL) : NULL;
    int found = -1;
    if (name && strncmp(name, "torch.", 6) == 0) name += 6;
    if (name && (strcmp(name, "int1") == 0 || strcmp(name, "bool_") == 0)) name = "bool";
    for (int i = 0; name && i < PY_NUM_DTYPES; i++) {
        if (strcmp(name, py_dtypes[i].name) == 0 || strcmp(name, py_dtypes[i].triton_name) == 0) found = i;
    }
    Py_XDECREF(text);
    PyErr_Clear();
    return found;
}

static inline int py_dtype_of_typestr(const char *typestr) {
    for (int i = 0; strlen(typestr) == 3 && typestr[0] != '>' && i < PY_NUM_DTYPES; i++) {
        if (typestr[1] == py_dtypes[i].kind && typestr[2] - '0' == py_dtypes[i].size) return i;
    }
    return -1;
}

static int py_dtype_of_dlpack(int code, int bits, int lanes) {
    for (int i = 0; lanes == 1 && i < PY_NUM_DTYPES; i++) {
        if (code == py_dtypes[i].dlpack_code && bits == 8 * py_dtypes[i].size) return i;
    }
    return -1;
}

static inline bool py_allows(const taot_py_node *node, int dtype) { return dtype >= 0 && node->dtypes >> dtype & 1; }

TAOT_COLD static bool py_wrong_dtype(const py_call *call, const taot_py_node *node, int dtype) {
    taot_text allowed = {""};
    for (int i = 0; i < PY_NUM_DTYPES; i++) {
        if (py_allows(node, i)) append(&allowed, "%s%s", allowed.text[0] ? " or " : "", py_dtypes[i].name);
    }
    return py_refuse(call, node, py_array_type_error, "is %s, but the %s was built for %s.",
                     dtype < 0 ? "of a type that Triton lacks" : py_dtypes[dtype].name, py_callee(node), allowed.text);
}
