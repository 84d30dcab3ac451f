/* What the kernel's files share. native.pyi describes the functions that Python calls.
 *
 * A function that returns false has not understood its input, which is then left to Python. If it
 * has also set a Python exception, that is raised. All that changes belongs to one call.
 */
#pragma once

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "Sha256.h"
#include "yyjson.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))

/* Bytes that grow. After a failed allocation it takes no more, so one check at the end is enough.
 */
typedef struct {
    char *bytes;
    size_t size, capacity;
    bool has_failed;
} Buffer;

bool grow(Buffer *buffer, size_t more);
void put_hex(Buffer *buffer, const uint8_t *bytes, size_t size);
void put_decimal(Buffer *buffer, size_t number);
/* Empties the buffer into a new `bytes`. */
PyObject *take_bytes(Buffer *buffer);

static inline bool has_room(Buffer *buffer, size_t size) {
    return size <= buffer->capacity - buffer->size || grow(buffer, size);
}

static inline void put(Buffer *buffer, const void *bytes, size_t size) {
    if (size && has_room(buffer, size)) {
        memcpy(buffer->bytes + buffer->size, bytes, size);
        buffer->size += size;
    }
}

static inline void put_bytes(Buffer *buffer, PyObject *bytes) {
    put(buffer, PyBytes_AS_STRING(bytes), (size_t)PyBytes_GET_SIZE(bytes));
}

#define PUT(buffer, literal) put(buffer, "" literal, sizeof literal - 1)

/* For wrong arguments, which are a defect of the caller. Each sets a ValueError if it fails. */
bool refuse(const char *message);
bool require_bytes(PyObject *tuple);

/* trie.c: the things to look for in a state. Each has a slot, which is the number of its mask. */

enum { NO_SLOT = -1, FACTS, OUTCOMES, AUTHORITIES, UNDERSTOOD, STRAYING, FIRST_FREE_SLOT };
enum { HAS_KEYS = 1, HAS_VALUES = 2 };

typedef struct {
    const char *text;
    size_t size;
    uint64_t first, last; /* the ends of the text */
    int parent, slot;
} Branch;

typedef struct {
    PyObject *texts;  /* keeps the text of the branches alive */
    Branch *branches; /* in the order given, from 1 on */
    uint32_t *table;  /* positions in `branches`, or 0; open addressing, at most a quarter full */
    size_t last;      /* the table's size, a power of two, less one */
    uint8_t *kinds;   /* HAS_KEYS and HAS_VALUES, by slot */
    int slots;
} Trie;

/* The slot of a key under `parent`, or of a scalar's canonical JSON under `~parent`. */
int find_slot(const Trie *trie, int parent, const char *text, size_t size);
const Trie *trie_in(PyObject *capsule);

/* json.c: parsing, and writing as JSON.stringify does. */

typedef struct {
    Buffer out;
    Buffer members;       /* a stack of the Members of the objects that are being written */
    const uint8_t *ranks; /* by byte, in collation order; 0 if the key needs a sort key */
    PyObject *primary_keys, *sort_keys; /* by text; the first are cheaper, and may tie */
    bool drops_nulls;
    bool is_verbatim; /* keys keep their order, and numbers their digits */
    const Trie *trie;
    uint64_t *masks, bit; /* by slot, the word that has this line's bit */
} Writer;

typedef struct {
    yyjson_val *key; /* its value follows it */
    uint64_t head;   /* the start of its sort key, which settles most comparisons */
    PyObject *sort_key;
    const uint8_t *ranks;
} Member;

/* NULL unless it is one JSON value, nested at most `deepest` levels. Numbers stay as raw text. */
yyjson_doc *parse(const char *text, size_t size, int deepest);
/* The same, in a `scratch` area if the text is short. That is cheaper than the heap. */
typedef struct {
    uint64_t memory[2048];
    yyjson_alc pool;
} Scratch;
yyjson_doc *parse_in(Scratch *scratch, const char *text, size_t size, int deepest);
bool is_json(const char *text, size_t size, int deepest);
bool start_writer(Writer *writer, PyObject *collation);
void end_writer(Writer *writer);
void put_string(Buffer *buffer, const char *text, size_t size);
void put_text(Buffer *buffer, yyjson_val *text);
/* Also marks what the trie has at and below `slot`. */
bool write_value(Writer *writer, yyjson_val *value, int slot);

static inline void mark(Writer *writer, int slot) {
    if (slot >= 0 && slot < writer->trie->slots) writer->masks[slot] |= writer->bit;
}

static inline bool is_text(yyjson_val *value, PyObject *bytes) {
    return yyjson_equals_strn(value, PyBytes_AS_STRING(bytes), (size_t)PyBytes_GET_SIZE(bytes));
}

/* order.c. Each pushes a Member for every key or item, sorted, on the writer's stack. */

bool push_members(Writer *writer, yyjson_val *object);
bool push_names(Writer *writer, yyjson_val *array);
int compare_bytes(const char *one, size_t one_size, const char *other, size_t other_size);

/* The stack moves as it grows, so a Member is found by its offset each time. */
static inline yyjson_val *key_at(Writer *writer, size_t offset) {
    return ((Member *)(writer->members.bytes + offset))->key;
}

/* shapes.c: what a state and a Run consist of. */

#define OUTCOME_COUNT 8
extern const char *const OUTCOME_WORDS[OUTCOME_COUNT];

/* A part that the line lacks is NULL. Only a Run has the last five. */
typedef struct {
    yyjson_val *id, *facts, *outcomes, *authorities, *provider, *graph, *entry, *workspace, *events;
} Parts;

/* `keep` is a tuple of the names of other fields that are allowed, or NULL. */
bool find_parts(yyjson_val *line, PyObject *keep, Parts *parts);
/* Whether a Run has taken a step, a claim or a migration, and on which version of its Graph.
   The version is NULL if the events do not say. */
bool has_stepped(yyjson_val *events, yyjson_val **version);
/* The place in OUTCOME_WORDS of a word, or of the word in a record. -1 if there is none. */
int outcome_of(yyjson_val *value);

PyObject *py_trie(PyObject *module, PyObject *args);
PyObject *py_line_starts(PyObject *module, PyObject *args);
PyObject *py_object_lines(PyObject *module, PyObject *args);
PyObject *py_read(PyObject *module, PyObject *args);
PyObject *py_csv_row(PyObject *module, PyObject *args);
PyObject *py_table_row(PyObject *module, PyObject *args);
PyObject *py_write(PyObject *module, PyObject *args);
