#include "kernel.h"

bool grow(Buffer *buffer, size_t more) {
    char *bytes = NULL;
    size_t capacity = 0;
    if (!buffer->has_failed && more < PY_SSIZE_T_MAX / 4 && buffer->size < PY_SSIZE_T_MAX / 4) {
        capacity = 2 * buffer->size + more + 2048;
        bytes = PyMem_Realloc(buffer->bytes, capacity);
    }
    buffer->has_failed = !bytes;
    if (bytes) buffer->bytes = bytes, buffer->capacity = capacity;
    return bytes;
}

void put_hex(Buffer *buffer, const uint8_t *bytes, size_t size) {
    if (!has_room(buffer, 2 * size)) return;
    char *digits = buffer->bytes + buffer->size;
    for (size_t at = 0; at < size; at++) {
        digits[2 * at] = "0123456789abcdef"[bytes[at] >> 4];
        digits[2 * at + 1] = "0123456789abcdef"[bytes[at] & 15];
    }
    buffer->size += 2 * size;
}

void put_decimal(Buffer *buffer, size_t number) {
    char digits[20];
    size_t at = sizeof digits;
    do digits[--at] = (char)('0' + number % 10);
    while (number /= 10);
    put(buffer, digits + at, sizeof digits - at);
}

PyObject *take_bytes(Buffer *buffer) {
    Py_ssize_t size = (Py_ssize_t)buffer->size;
    buffer->size = 0;
    return buffer->has_failed ? PyErr_NoMemory() : PyBytes_FromStringAndSize(buffer->bytes, size);
}

bool refuse(const char *message) {
    PyErr_SetString(PyExc_ValueError, message);
    return false;
}

bool require_bytes(PyObject *tuple) {
    bool fits = PyTuple_Check(tuple);
    for (Py_ssize_t at = 0; fits && at < PyTuple_GET_SIZE(tuple); at++)
        fits = PyBytes_Check(PyTuple_GET_ITEM(tuple, at));
    return fits || refuse("expected a tuple of bytes");
}
