/* Parsing JSON with yyjson, and writing it as JSON.stringify does. */
#include "kernel.h"

#define MOST_EXACT_DIGITS 15 /* a double holds any integer of this length */

static void *allocate(void *Py_UNUSED(context), size_t size) { return PyMem_Malloc(size); }
static void release(void *Py_UNUSED(context), void *block) { PyMem_Free(block); }
static void *reallocate(void *Py_UNUSED(context), void *block, size_t Py_UNUSED(old), size_t size) {
    return PyMem_Realloc(block, size);
}
static const yyjson_alc ALLOCATOR = {allocate, reallocate, release, NULL};

static bool is_within(yyjson_val *value, int levels) {
    if (!unsafe_yyjson_is_ctn(value)) return true;
    if (levels < 1) return false;
    yyjson_val *end = unsafe_yyjson_get_next(value);
    for (yyjson_val *item = value + 1; item < end; item = unsafe_yyjson_get_next(item))
        if (unsafe_yyjson_is_ctn(item) && !is_within(item, levels - 1)) return false;
    return true;
}

static yyjson_doc *parse_with(const yyjson_alc *allocator, const char *text, size_t size,
                              int deepest) {
    /* yyjson works on a copy, and does not recurse. */
    yyjson_doc *doc =
        yyjson_read_opts((char *)text, size, YYJSON_READ_NUMBER_AS_RAW, allocator, NULL);
    if (!doc || doc->val_read <= (size_t)deepest || is_within(doc->root, deepest)) return doc;
    yyjson_doc_free(doc);
    return NULL;
}

yyjson_doc *parse(const char *text, size_t size, int deepest) {
    return parse_with(&ALLOCATOR, text, size, deepest);
}

yyjson_doc *parse_in(Scratch *scratch, const char *text, size_t size, int deepest) {
    yyjson_alc_pool_init(&scratch->pool, scratch->memory, sizeof scratch->memory);
    yyjson_doc *doc = parse_with(&scratch->pool, text, size, deepest);
    return doc ? doc : parse(text, size, deepest);
}

bool is_json(const char *text, size_t size, int deepest) {
    Scratch scratch;
    yyjson_doc *doc = parse_in(&scratch, text, size, deepest);
    bool is_valid = doc;
    yyjson_doc_free(doc);
    return is_valid;
}

bool start_writer(Writer *writer, PyObject *collation) {
    Py_ssize_t size;
    if (!PyArg_ParseTuple(collation, "y#OO", &writer->ranks, &size, &writer->primary_keys,
                          &writer->sort_keys))
        return false;
    return size == 256 || refuse("expected a rank for every byte");
}

void end_writer(Writer *writer) {
    PyMem_Free(writer->out.bytes);
    PyMem_Free(writer->members.bytes);
}

void put_string(Buffer *out, const char *text, size_t size) {
    static const char LETTERS[] = {['\b'] = 'b', ['\t'] = 't', ['\n'] = 'n', ['\f'] = 'f',
                                   ['\r'] = 'r', ['"'] = '"',  ['\\'] = '\\'};
    size_t done = 0;
    PUT(out, "\"");
    for (size_t at = 0; at < size; at++) {
        uint8_t byte = (uint8_t)text[at];
        if (byte >= ' ' && byte != '"' && byte != '\\') continue;
        put(out, text + done, at - done);
        done = at + 1;
        if (LETTERS[byte]) {
            put(out, (char[]){'\\', LETTERS[byte]}, 2);
        } else {
            PUT(out, "\\u00");
            put_hex(out, &byte, 1);
        }
    }
    put(out, text + done, size - done);
    PUT(out, "\"");
}

void put_text(Buffer *out, yyjson_val *text) {
    if (unsafe_yyjson_get_subtype(text) != YYJSON_SUBTYPE_NOESC) {
        put_string(out, unsafe_yyjson_get_str(text), unsafe_yyjson_get_len(text));
        return;
    }
    const char *from = unsafe_yyjson_get_str(text);
    size_t size = unsafe_yyjson_get_len(text);
    if (!has_room(out, size + 2)) return;
    char *to = out->bytes + out->size;
    to[0] = to[size + 1] = '"';
    memcpy(to + 1, from, size);
    out->size += size + 2;
}

static bool is_short_integer(const char *digits, size_t size) {
    for (size_t at = 0; at < size && size <= MOST_EXACT_DIGITS; at++)
        if (digits[at] == '.' || digits[at] == 'e' || digits[at] == 'E') return false;
    return size <= MOST_EXACT_DIGITS && !(digits[0] == '-' && digits[1] == '0');
}

/* The shortest text of the nearest double. A number too large for a double is not understood. */
static bool put_number(Buffer *out, const char *digits) {
    yyjson_val number;
    if (!yyjson_read_number(digits, &number, 0, &ALLOCATOR, NULL)) return false;
    double value = yyjson_get_num(&number);
    yyjson_set_real(&number, value == 0 ? 0 : value); /* -0 is written as 0 */
    uint64_t memory[32];
    yyjson_alc pool;
    yyjson_alc_pool_init(&pool, memory, sizeof memory);
    size_t size;
    const char *text = yyjson_val_write_opts(&number, 0, &pool, &size, NULL);
    if (!text) return false;
    /* yyjson's layout is JavaScript's, except that it writes 1.0 for 1 and 1e21 for 1e+21. */
    const char *exponent = memchr(text, 'e', size);
    if (exponent && exponent[1] != '-') {
        put(out, text, (size_t)(++exponent - text));
        PUT(out, "+");
        put(out, exponent, strlen(exponent));
    } else {
        put(out, text, text[size - 2] == '.' && text[size - 1] == '0' ? size - 2 : size);
    }
    return true;
}

static inline bool has(const Writer *writer, int slot, int kind) {
    return slot != NO_SLOT && writer->trie->kinds[slot] & kind;
}

static bool write_array(Writer *writer, yyjson_val *array, int slot) {
    Buffer *out = &writer->out;
    size_t index, count;
    yyjson_val *item;
    PUT(out, "[");
    yyjson_arr_foreach(array, index, count, item) {
        if (index) PUT(out, ",");
        int child = NO_SLOT;
        if (has(writer, slot, HAS_KEYS)) { /* the index is spelt out where the item will go */
            size_t start = out->size;
            put_decimal(out, index);
            if (out->has_failed) return false;
            child = find_slot(writer->trie, slot, out->bytes + start, out->size - start);
            out->size = start;
        }
        if (!write_value(writer, item, child)) return false;
    }
    PUT(out, "]");
    return true;
}

static bool write_object(Writer *writer, yyjson_val *object, int slot) {
    Buffer *out = &writer->out;
    size_t first = writer->members.size, written = 0;
    if (!push_members(writer, object)) return false;
    PUT(out, "{");
    yyjson_val *key = NULL;
    for (size_t at = first, end = writer->members.size; at < end; at += sizeof(Member)) {
        if (!writer->is_verbatim) key = key_at(writer, at);
        else key = key ? unsafe_yyjson_get_next(key + 1) : object + 1;
        if (writer->drops_nulls && unsafe_yyjson_is_null(key + 1)) continue;
        if (written++) PUT(out, ",");
        put_text(out, key);
        PUT(out, ":");
        int child = NO_SLOT;
        if (has(writer, slot, HAS_KEYS))
            child = find_slot(writer->trie, slot, key->uni.str, unsafe_yyjson_get_len(key));
        if (!write_value(writer, key + 1, child)) return false;
    }
    PUT(out, "}");
    writer->members.size = first;
    return true;
}

bool write_value(Writer *writer, yyjson_val *value, int slot) {
    Buffer *out = &writer->out;
    size_t start = out->size, size = unsafe_yyjson_get_len(value);
    mark(writer, slot);
    switch (unsafe_yyjson_get_type(value)) {
    case YYJSON_TYPE_OBJ: return write_object(writer, value, slot);
    case YYJSON_TYPE_ARR: return write_array(writer, value, slot);
    case YYJSON_TYPE_STR: put_text(out, value); break;
    case YYJSON_TYPE_NULL: PUT(out, "null"); break;
    case YYJSON_TYPE_BOOL:
        unsafe_yyjson_get_bool(value) ? PUT(out, "true") : PUT(out, "false");
        break;
    default:
        if (writer->is_verbatim || is_short_integer(value->uni.str, size))
            put(out, value->uni.str, size);
        else if (!put_number(out, value->uni.str)) return false;
    }
    /* Two scalars are equal just when their canonical JSON is. */
    if (has(writer, slot, HAS_VALUES) && !out->has_failed)
        mark(writer, find_slot(writer->trie, ~slot, out->bytes + start, out->size - start));
    return true;
}
