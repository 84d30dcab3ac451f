/* A table's ordinary row as a line of JSON. Python, in sources/, reads every other row. */
#include "kernel.h"

enum { VALUE = 'v', JSON_TEXT = 'j', IGNORED = '-' };

typedef struct {
    PyObject *keys;
    const char *kinds;
    Py_ssize_t count;
    int deepest;
    Buffer out;
    /* The rest is for CSV. */
    const char *at, *end;
    char delimiter;
    int has_escapes; /* \" and \\ in a quoted cell, as Spark writes, in place of "" */
    Buffer cell;
} RowWriter;

static bool take_columns(RowWriter *row, PyObject *columns) {
    if (!PyArg_ParseTuple(columns, "Oy#i", &row->keys, &row->kinds, &row->count, &row->deepest) ||
        !require_bytes(row->keys))
        return false;
    return row->count == PyTuple_GET_SIZE(row->keys) || refuse("each key must have a kind");
}

static void put_key(RowWriter *row, Py_ssize_t column) {
    put(&row->out, row->out.size ? "," : "{", 1);
    put_bytes(&row->out, PyTuple_GET_ITEM(row->keys, column));
    PUT(&row->out, ":");
}

/* It must be one whole value, or a cell could add members of its own to the line. */
static bool put_json_text(RowWriter *row, const char *text, size_t size) {
    if (memchr(text, '\n', size) || !is_json(text, size, row->deepest)) return false;
    put(&row->out, text, size);
    return true;
}

/* A row with no member is left to Python. */
static PyObject *finished(RowWriter *row, bool is_understood) {
    PyObject *line = NULL;
    PUT(&row->out, "}");
    if (is_understood && row->out.size > 1) line = take_bytes(&row->out);
    else if (!PyErr_Occurred()) line = Py_NewRef(Py_None);
    PyMem_Free(row->out.bytes);
    PyMem_Free(row->cell.bytes);
    return line;
}

/* Stops at the delimiter that follows the cell, or at the end. */
static bool take_cell(RowWriter *row) {
    const char *at = row->at, *end = row->end;
    char *cell = row->cell.bytes; /* it has room for the whole row */
    while (at < end && *at == ' ') at++;
    if (at < end && *at == '"') {
        char escape = row->has_escapes ? '\\' : '"';
        for (at++;; at++) {
            if (at == end) return false; /* it goes on in the next line */
            if (*at == escape && at + 1 < end && (at[1] == '"' || at[1] == escape)) at++;
            else if (*at == '"') break;
            *cell++ = *at;
        }
        at++;
    } else {
        while (at < end && *at != row->delimiter && *at != '"') *cell++ = *at++;
    }
    row->at = at, row->cell.size = (size_t)(cell - row->cell.bytes);
    return at == end || *at == row->delimiter;
}

/* Whether it is UTF-8, and does not start with a space of any script. */
static bool is_plain_text(const Buffer *cell) {
    PyObject *text = PyUnicode_DecodeUTF8(cell->bytes, (Py_ssize_t)cell->size, NULL);
    bool is_plain = text && !Py_UNICODE_ISSPACE(PyUnicode_READ_CHAR(text, 0));
    if (!text && PyErr_ExceptionMatches(PyExc_UnicodeDecodeError)) PyErr_Clear();
    Py_XDECREF(text);
    return is_plain;
}

static bool write_csv_row(RowWriter *row) {
    Buffer *cell = &row->cell;
    for (Py_ssize_t column = 0; column < row->count; column++) {
        if ((column && row->at++ == row->end) || !take_cell(row)) return false;
        if (!cell->size) continue;
        char kind = row->kinds[column];
        if (kind != IGNORED) put_key(row, column);
        if (kind == JSON_TEXT) {
            if (!put_json_text(row, cell->bytes, cell->size)) return false;
        } else if (!is_plain_text(cell) || (kind != VALUE && kind != IGNORED)) {
            return false;
        } else if (kind == VALUE) {
            put_string(&row->out, cell->bytes, cell->size);
        }
    }
    return row->at == row->end;
}

PyObject *py_csv_row(PyObject *Py_UNUSED(module), PyObject *args) {
    RowWriter row = {0};
    PyObject *columns;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(args, "y#O!cp", &row.at, &size, &PyTuple_Type, &columns, &row.delimiter,
                          &row.has_escapes) ||
        !take_columns(&row, columns))
        return NULL;
    while (size && (row.at[size - 1] == '\n' || row.at[size - 1] == '\r')) size--;
    row.end = row.at + size;
    return grow(&row.cell, (size_t)size) ? finished(&row, write_csv_row(&row)) : PyErr_NoMemory();
}

static bool write_cell(RowWriter *row, char kind, PyObject *cell, PyObject *dumps) {
    Py_ssize_t size;
    if (kind == JSON_TEXT) {
        const char *text = PyUnicode_AsUTF8AndSize(cell, &size);
        return text && put_json_text(row, text, (size_t)size);
    }
    PyObject *text = PyObject_CallOneArg(dumps, cell);
    bool is_written = text && PyBytes_Size(text) >= 0;
    if (is_written) put_bytes(&row->out, text);
    Py_XDECREF(text);
    return is_written;
}

PyObject *py_table_row(PyObject *Py_UNUSED(module), PyObject *args) {
    RowWriter row = {0};
    PyObject *cells, *columns, *dumps;
    if (!PyArg_ParseTuple(args, "O!O!O", &PyTuple_Type, &cells, &PyTuple_Type, &columns, &dumps) ||
        !take_columns(&row, columns))
        return NULL;
    bool is_understood = row.count == PyTuple_GET_SIZE(cells);
    for (Py_ssize_t column = 0; is_understood && column < row.count; column++) {
        PyObject *cell = PyTuple_GET_ITEM(cells, column);
        if (cell == Py_None || (row.kinds[column] == JSON_TEXT && PyObject_Not(cell) == 1))
            continue;
        put_key(&row, column);
        is_understood = write_cell(&row, row.kinds[column], cell, dumps);
    }
    /* A TypeError means a value with no JSON form. */
    if (PyErr_Occurred() && PyErr_ExceptionMatches(PyExc_TypeError)) PyErr_Clear();
    return finished(&row, is_understood);
}
