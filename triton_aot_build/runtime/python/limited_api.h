/* Python wants to come before every system header. One module loads on each CPython from 3.10 on. */
#undef Py_LIMITED_API
#define Py_LIMITED_API 0x030A0000
#include <Python.h>
