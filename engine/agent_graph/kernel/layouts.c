/* Objects that follow one another, as lines. sources/json_layouts.py has the same in Python. */
#include "kernel.h"

#define ONES 0x0101010101010101u /* a product with it has the running sums of a word's bytes */

typedef struct {
    size_t depth;
    bool is_in_string;
} Place;

static bool is_between_values(char byte) { return byte == ',' || Py_ISSPACE(byte); }

/* A 1 in each byte of the word that is `wanted`, and a 0 in the others. */
static inline uint64_t bytes_equal(uint64_t word, uint8_t wanted) {
    uint64_t unlike = word ^ wanted * ONES, low = 0x7f * ONES;
    return ~(((unlike & low) + low) | unlike) >> 7 & ONES;
}

/* Passes eight bytes at once, unless they have a backslash or may end the value. */
static inline bool pass_word(Place *place, const char *at) {
    uint64_t word;
    memcpy(&word, at, sizeof word);
    uint64_t in_string = (bytes_equal(word, '"') + place->is_in_string) * ONES & ONES;
    uint64_t as_braces = word | 0x20 * ONES; /* [ and ] become { and } */
    size_t opened = (bytes_equal(as_braces, '{') & ~in_string) * ONES >> 56;
    size_t closed = (bytes_equal(as_braces, '}') & ~in_string) * ONES >> 56;
    if (!PY_LITTLE_ENDIAN || bytes_equal(word, '\\') || closed >= place->depth) return false;
    *place = (Place){place->depth + opened - closed, in_string >> 56};
    return true;
}

/* Just past the bracket that closes the one at `at`, or NULL if the text ends first. */
static const char *value_end(const char *at, const char *end) {
    Place place = {.depth = 1};
    for (at++; at < end;) {
        while (end - at >= 8 && pass_word(&place, at)) at += 8;
        for (int count = 0; count < 8 && at < end; count++) {
            char byte = *at++;
            if (byte == '"') place.is_in_string = !place.is_in_string;
            else if (place.is_in_string) at += byte == '\\' && at < end;
            else if (byte == '{' || byte == '[') place.depth++;
            else if ((byte == '}' || byte == ']') && !--place.depth) return at;
        }
    }
    return NULL;
}

static void put_line(Buffer *out, const char *restrict value, size_t size) {
    if (!has_room(out, size + 1)) return;
    char *restrict line = out->bytes + out->size;
    for (size_t at = 0; at < size; at++) line[at] = value[at] == '\n' ? '\t' : value[at];
    line[size] = '\n';
    out->size += size + 1;
}

PyObject *py_object_lines(PyObject *Py_UNUSED(module), PyObject *args) {
    const char *text;
    Py_ssize_t size, start;
    if (!PyArg_ParseTuple(args, "y#n", &text, &size, &start)) return NULL;
    if (start < 0 || start > size) return PyErr_Format(PyExc_ValueError, "no such offset");
    const char *at = text + start, *end = text + size, *stop;
    Buffer out = {0};
    while (at < end && *at == '{' && (stop = value_end(at, end))) {
        put_line(&out, at, (size_t)(stop - at));
        for (at = stop; at < end && is_between_values(*at);) at++;
    }
    PyObject *lines = take_bytes(&out);
    PyMem_Free(out.bytes);
    return lines ? Py_BuildValue("Nn", lines, (Py_ssize_t)(at - text)) : NULL;
}
