/* Writing answers: ranking each row's candidates, and filling in the templates that Python made. */
#include "kernel.h"

#define GAP '\xff' /* no UTF-8 has it; a letter follows, which says what goes there */
#define MOST_LISTED 8
#define ROUTE_ID_BYTES 10

/* A template, and the rows that have it. The rest is for a candidate, whose template is its
 * summary. */
typedef struct {
    const uint8_t *mask;
    PyObject *template, *route;
    Py_ssize_t standing;
    CSha256 identity; /* what its Route id is the digest of, up to the revision */
    size_t times_primary;
} Piece;

typedef struct {
    Piece *each;
    size_t count;
} Pieces;

typedef struct {
    Piece *candidate;
    CSha256 hash;
    uint8_t id[SHA256_DIGEST_SIZE];
} Route;

typedef struct {
    Buffer out;
    Pieces forms, candidates, notes;
    PyObject *columns; /* the first has the revisions */
    size_t first_line, most_listed;
    size_t row, offered, listed;
    Route *contenders; /* room for every candidate */
    const Route *routes[MOST_LISTED + 1];
} TemplateFiller;

static inline bool has_row(const Piece *piece, size_t row) {
    return piece->mask[row / 8] >> row % 8 & 1;
}

static PyObject *cell(const TemplateFiller *filler, Py_ssize_t column) {
    return PyTuple_GET_ITEM(PyTuple_GET_ITEM(filler->columns, column), filler->row);
}

static bool is_before(const Route *one, const Route *other) {
    if (one->candidate->standing != other->candidate->standing)
        return one->candidate->standing < other->candidate->standing;
    if (one->id[0] != other->id[0]) return one->id[0] < other->id[0]; /* spares most calls */
    return memcmp(one->id, other->id, ROUTE_ID_BYTES) < 0;
}

/* The row's candidates whose standing may get them listed. They come in that order. */
static size_t find_contenders(TemplateFiller *filler) {
    Route *contenders = filler->contenders;
    size_t offered = 0;
    for (size_t next = 0; next < filler->candidates.count; next++) { /* with no branch to guess */
        contenders[offered].candidate = &filler->candidates.each[next];
        offered += has_row(&filler->candidates.each[next], filler->row);
    }
    size_t count = Py_MIN(offered, filler->most_listed);
    while (count < offered &&
           contenders[count].candidate->standing == contenders[count - 1].candidate->standing)
        count++;
    filler->offered = offered;
    return count;
}

/* As ranking.py does. Each stage is a loop of its own, so the processor overlaps the hashes. */
static void rank(TemplateFiller *filler) {
    PyObject *revision = cell(filler, 0);
    Route *first = filler->contenders, *end = first + find_contenders(filler);
    for (Route *route = first; route < end; route++) {
        route->hash = route->candidate->identity;
        Sha256_Update(&route->hash, (const Byte *)PyBytes_AS_STRING(revision),
                      (size_t)PyBytes_GET_SIZE(revision));
        Sha256_Update(&route->hash, (const Byte *)"\"}", 2);
    }
    for (Route *route = first; route < end; route++) Sha256_Final(&route->hash, route->id);
    const Route **routes = filler->routes;
    filler->listed = 0;
    for (Route *route = first; route < end; route++) {
        size_t at = filler->listed;
        for (; at && is_before(route, routes[at - 1]); at--) routes[at] = routes[at - 1];
        routes[at] = route;
        filler->listed = Py_MIN(filler->listed + 1, filler->most_listed);
    }
    if (filler->listed) routes[0]->candidate->times_primary++;
}

static void fill(TemplateFiller *filler, PyObject *template, const Route *route, bool is_form);

/* The gaps that hold other templates. Only a form has them, so templates cannot nest further. */
static void fill_with_pieces(TemplateFiller *filler, char gap) {
    const Route **routes = filler->routes, *primary = filler->listed ? routes[0] : NULL;
    if (gap == 'P' && primary) fill(filler, primary->candidate->template, primary, false);
    if (gap == 'R' && primary) fill(filler, primary->candidate->route, primary, false);
    for (size_t at = 1; gap == 'A' && at < filler->listed; at++) {
        if (at > 1) PUT(&filler->out, ",");
        fill(filler, routes[at]->candidate->template, routes[at], false);
    }
    for (size_t at = 0, written = 0; gap == 'N' && at < filler->notes.count; at++) {
        if (!has_row(&filler->notes.each[at], filler->row)) continue;
        if (written++) PUT(&filler->out, ",");
        fill(filler, filler->notes.each[at].template, NULL, false);
    }
}

static void fill(TemplateFiller *filler, PyObject *template, const Route *route, bool is_form) {
    Buffer *out = &filler->out;
    const char *at = PyBytes_AS_STRING(template), *end = at + PyBytes_GET_SIZE(template), *gap;
    for (; (gap = memchr(at, GAP, (size_t)(end - at))) && gap + 1 < end; at = gap + 2) {
        put(out, at, (size_t)(gap - at));
        Py_ssize_t column = gap[1] - '0';
        if (0 <= column && column < PyTuple_GET_SIZE(filler->columns)) {
            put_bytes(out, cell(filler, column));
        } else if (gap[1] == 'L') {
            put_decimal(out, filler->first_line + filler->row);
        } else if (gap[1] == 'C') {
            put_decimal(out, filler->offered - 1);
        } else if (gap[1] == 'I' && route) {
            PUT(out, "route:");
            put_hex(out, route->id, ROUTE_ID_BYTES);
        } else if (is_form) {
            fill_with_pieces(filler, gap[1]);
        }
    }
    put(out, at, (size_t)(end - at));
}

static bool take_pieces(Pieces *pieces, PyObject *given, size_t rows) {
    pieces->count = (size_t)PyTuple_GET_SIZE(given);
    if (!(pieces->each = PyMem_Calloc(pieces->count, sizeof(Piece)))) return PyErr_NoMemory();
    for (size_t at = 0; at < pieces->count; at++) {
        Piece *piece = &pieces->each[at];
        PyObject *fields = PyTuple_GET_ITEM(given, at);
        const Byte *identity = NULL;
        Py_ssize_t mask_size, identity_size = 0;
        if (!PyArg_ParseTuple(fields, "y#S|Sny#", &piece->mask, &mask_size, &piece->template,
                              &piece->route, &piece->standing, &identity, &identity_size))
            return false;
        if ((size_t)mask_size < (rows + 7) / 8)
            return refuse("a mask must have a bit for each row");
        if (!piece->route) piece->route = piece->template;
        Sha256_Init(&piece->identity);
        Sha256_Update(&piece->identity, identity, (size_t)identity_size);
    }
    return true;
}

static bool take_columns(TemplateFiller *filler, Py_ssize_t *rows) {
    if (!PyTuple_GET_SIZE(filler->columns)) return refuse("the revisions are missing");
    for (Py_ssize_t at = 0; at < PyTuple_GET_SIZE(filler->columns); at++) {
        PyObject *column = PyTuple_GET_ITEM(filler->columns, at);
        if (!require_bytes(column)) return false;
        if (at && PyTuple_GET_SIZE(column) != *rows) return refuse("columns must be of one length");
        *rows = PyTuple_GET_SIZE(column);
    }
    return true;
}

static PyObject *write_rows(TemplateFiller *filler, Py_ssize_t rows) {
    if (!(filler->contenders = PyMem_Calloc(filler->candidates.count, sizeof(Route))))
        return PyErr_NoMemory();
    for (filler->row = 0; filler->row < (size_t)rows; filler->row++) {
        for (size_t at = 0; at < filler->forms.count; at++) {
            if (!has_row(&filler->forms.each[at], filler->row)) continue;
            rank(filler);
            fill(filler, filler->forms.each[at].template, filler->listed ? filler->routes[0] : NULL,
                 true);
            break;
        }
    }
    return take_bytes(&filler->out);
}

static PyObject *times_primary(const Pieces *candidates) {
    PyObject *counts = PyList_New((Py_ssize_t)candidates->count);
    for (size_t at = 0; counts && at < candidates->count; at++) {
        PyObject *count = PyLong_FromSize_t(candidates->each[at].times_primary);
        if (count) PyList_SET_ITEM(counts, at, count);
        else Py_CLEAR(counts);
    }
    return counts;
}

PyObject *py_write(PyObject *Py_UNUSED(module), PyObject *args) {
    TemplateFiller filler = {0};
    PyObject *forms, *candidates, *notes, *lines = NULL, *counts = NULL, *result = NULL;
    Py_ssize_t first_line, most_listed, rows = 0;
    if (!PyArg_ParseTuple(args, "nO!O!O!O!n", &first_line, &PyTuple_Type, &filler.columns,
                          &PyTuple_Type, &forms, &PyTuple_Type, &candidates, &PyTuple_Type, &notes,
                          &most_listed))
        return NULL;
    if (most_listed < 1 || most_listed > MOST_LISTED)
        return PyErr_Format(PyExc_ValueError, "1 to %d Routes can be listed", MOST_LISTED);
    filler.first_line = (size_t)first_line, filler.most_listed = (size_t)most_listed;
    if (take_columns(&filler, &rows) && take_pieces(&filler.forms, forms, (size_t)rows) &&
        take_pieces(&filler.candidates, candidates, (size_t)rows) &&
        take_pieces(&filler.notes, notes, (size_t)rows) && (lines = write_rows(&filler, rows)) &&
        (counts = times_primary(&filler.candidates)))
        result = PyTuple_Pack(2, lines, counts);
    Py_XDECREF(lines);
    Py_XDECREF(counts);
    PyMem_Free(filler.forms.each);
    PyMem_Free(filler.candidates.each);
    PyMem_Free(filler.notes.each);
    PyMem_Free(filler.contenders);
    PyMem_Free(filler.out.bytes);
    return result;
}
