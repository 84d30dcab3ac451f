/* The module, and its functions on one JSON value. */
#include "kernel.h"

/* Exact types only: orjson would write a UUID as text and NaN as null, which checks tell apart. */
static bool is_plain(PyObject *value, int levels, PyTypeObject *word_type) {
    if (value == Py_None || PyBool_Check(value) || PyUnicode_CheckExact(value) ||
        PyLong_CheckExact(value) || Py_IS_TYPE(value, word_type))
        return true;
    if (PyFloat_CheckExact(value)) return isfinite(PyFloat_AS_DOUBLE(value));
    if (levels < 1) return false;
    Py_ssize_t at = 0;
    if (PyDict_CheckExact(value)) {
        for (PyObject *key, *item; PyDict_Next(value, &at, &key, &item);)
            if (!PyUnicode_CheckExact(key) || !is_plain(item, levels - 1, word_type)) return false;
        return true;
    }
    if (!PyList_CheckExact(value) && !PyTuple_CheckExact(value)) return false;
    for (; at < PySequence_Fast_GET_SIZE(value); at++)
        if (!is_plain(PySequence_Fast_GET_ITEM(value, at), levels - 1, word_type)) return false;
    return true;
}

static PyObject *py_is_plain(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *value, *word_type;
    int deepest;
    if (!PyArg_ParseTuple(args, "OiO!", &value, &deepest, &PyType_Type, &word_type)) return NULL;
    return PyBool_FromLong(is_plain(value, deepest, (PyTypeObject *)word_type));
}

static PyObject *py_canonical(PyObject *Py_UNUSED(module), PyObject *args) {
    Writer writer = {0};
    PyObject *collation, *result = NULL;
    const char *text;
    Py_ssize_t size;
    int deepest;
    if (!PyArg_ParseTuple(args, "y#O!i", &text, &size, &PyTuple_Type, &collation, &deepest) ||
        !start_writer(&writer, collation))
        return NULL;
    yyjson_doc *doc = parse(text, (size_t)size, deepest);
    if (doc && write_value(&writer, doc->root, NO_SLOT)) result = take_bytes(&writer.out);
    else if (!PyErr_Occurred()) result = Py_NewRef(Py_None);
    yyjson_doc_free(doc);
    end_writer(&writer);
    return result;
}

static PyObject *py_sha256(PyObject *Py_UNUSED(module), PyObject *args) {
    const char *text;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(args, "y#", &text, &size)) return NULL;
    CSha256 hash;
    Byte digest[SHA256_DIGEST_SIZE];
    Sha256_Init(&hash);
    Sha256_Update(&hash, (const Byte *)text, (size_t)size);
    Sha256_Final(&hash, digest);
    return PyBytes_FromStringAndSize((const char *)digest, sizeof digest);
}

static PyObject *py_is_run(PyObject *Py_UNUSED(module), PyObject *args) {
    const char *text;
    Py_ssize_t size;
    int deepest;
    if (!PyArg_ParseTuple(args, "y#i", &text, &size, &deepest)) return NULL;
    Parts parts;
    yyjson_doc *doc = parse(text, (size_t)size, deepest);
    bool is_run = doc && find_parts(doc->root, NULL, &parts) && parts.provider;
    yyjson_doc_free(doc);
    return PyBool_FromLong(is_run);
}

static int start(PyObject *module) {
    Sha256Prepare(); /* chooses the processor's SHA instructions, if it has them */
    PyObject *words = PyTuple_New(OUTCOME_COUNT);
    for (int at = 0; words && at < OUTCOME_COUNT; at++) {
        PyObject *word = PyUnicode_FromString(OUTCOME_WORDS[at]);
        if (word) PyTuple_SET_ITEM(words, at, word);
        else Py_CLEAR(words);
    }
    bool has_failed =
        PyModule_AddObjectRef(module, "OUTCOME_WORDS", words) ||
        PyModule_AddIntMacro(module, FACTS) || PyModule_AddIntMacro(module, OUTCOMES) ||
        PyModule_AddIntMacro(module, AUTHORITIES) || PyModule_AddIntMacro(module, UNDERSTOOD) ||
        PyModule_AddIntMacro(module, STRAYING) || PyModule_AddIntMacro(module, FIRST_FREE_SLOT);
    Py_XDECREF(words);
    return -has_failed;
}

#define FUNCTION(name) {#name, py_##name, METH_VARARGS, NULL}

static PyMethodDef functions[] = {FUNCTION(trie),        FUNCTION(read),         FUNCTION(write),
                                  FUNCTION(is_plain),    FUNCTION(canonical),    FUNCTION(sha256),
                                  FUNCTION(table_row),   FUNCTION(is_run),       FUNCTION(csv_row),
                                  FUNCTION(line_starts), FUNCTION(object_lines), {0}};
static PyModuleDef_Slot slots[] = {{Py_mod_exec, start}, {0}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "native", .m_methods = functions,
                                 .m_slots = slots};

PyMODINIT_FUNC PyInit_native(void) { return PyModuleDef_Init(&definition); }
