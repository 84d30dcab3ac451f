/* Reading lines: the label and revision of each, and its bit in the masks. */
#include "kernel.h"

#define MOST_STRAY_KEYS 100

typedef struct {
    Writer writer;
    int deepest, drops_nulls, rows_are_facts;
    PyObject *keep;
    PyObject *provider, *graph, *entry; /* what a Run must be of */
    PyObject *identity[4];              /* the text around authorities, facts and outcomes */
    PyObject *labels, *revisions;       /* lists, by row */
    PyObject *workspaces, *versions;    /* dicts, by row */
    PyObject *stray_keys;
} Reader;

static bool write_kept(Reader *reader, yyjson_val *line) {
    Writer *writer = &reader->writer;
    size_t at, count, written = 0;
    PUT(&writer->out, ",\"kept\":{");
    for (Py_ssize_t field = 0; field < PyTuple_GET_SIZE(reader->keep); field++) {
        yyjson_val *key, *value, *last = NULL;
        yyjson_obj_foreach(line, at, count, key, value) {
            if (is_text(key, PyTuple_GET_ITEM(reader->keep, field))) last = key;
        }
        if (!last) continue;
        if (written++) PUT(&writer->out, ",");
        put_text(&writer->out, last);
        PUT(&writer->out, ":");
        if (!write_value(writer, last + 1, NO_SLOT)) return false;
    }
    PUT(&writer->out, "}");
    return true;
}

static bool write_label(Reader *reader, yyjson_val *line, yyjson_val *id) {
    Writer *writer = &reader->writer;
    writer->is_verbatim = true, writer->drops_nulls = false;
    if (id) PUT(&writer->out, ",\"id\":");
    if (id && !write_value(writer, id, NO_SLOT)) return false;
    return !PyTuple_GET_SIZE(reader->keep) || write_kept(reader, line);
}

static int slot_of(Writer *writer, int parent, yyjson_val *key) {
    return find_slot(writer->trie, parent, yyjson_get_str(key), yyjson_get_len(key));
}

static bool write_authorities(Writer *writer, yyjson_val *authorities) {
    if (!push_names(writer, authorities)) return false;
    PUT(&writer->out, "[");
    for (size_t at = 0; at < writer->members.size; at += sizeof(Member)) {
        yyjson_val *name = key_at(writer, at);
        if (at && yyjson_equals(name, key_at(writer, at - sizeof(Member)))) continue;
        if (at) PUT(&writer->out, ",");
        put_text(&writer->out, name);
        mark(writer, slot_of(writer, AUTHORITIES, name));
    }
    PUT(&writer->out, "]");
    writer->members.size = 0;
    return true;
}

static PyObject *str_of(yyjson_val *text) {
    return PyUnicode_DecodeUTF8(yyjson_get_str(text), (Py_ssize_t)yyjson_get_len(text), NULL);
}

/* Takes over the references to `key` and `value`, either of which may be NULL after an error. */
static bool store(PyObject *dict, PyObject *key, PyObject *value) {
    bool is_stored = key && value && !PyDict_SetItem(dict, key, value);
    Py_XDECREF(key);
    Py_XDECREF(value);
    return is_stored;
}

/* Notes the outcome keys that name no node. */
static bool note_stray_keys(Reader *reader, yyjson_val *outcomes) {
    size_t at, count;
    yyjson_val *key, *value;
    yyjson_obj_foreach(outcomes, at, count, key, value) {
        if (PyDict_GET_SIZE(reader->stray_keys) >= MOST_STRAY_KEYS) break;
        if (yyjson_is_null(value) || slot_of(&reader->writer, OUTCOMES, key) != NO_SLOT) continue;
        if (!store(reader->stray_keys, str_of(key), Py_NewRef(Py_None))) return false;
    }
    return true;
}

/* A node's key has a slot for each word, one after another. */
static bool write_outcomes(Reader *reader, yyjson_val *outcomes) {
    Writer *writer = &reader->writer;
    size_t written = 0;
    bool has_stray_key = false;
    if (!push_members(writer, outcomes)) return false;
    PUT(&writer->out, "{");
    for (size_t at = 0; at < writer->members.size; at += sizeof(Member)) {
        yyjson_val *key = key_at(writer, at);
        if (yyjson_is_null(key + 1)) continue;
        int word = outcome_of(key + 1), slot = slot_of(writer, OUTCOMES, key);
        if (word < 0) return false;
        if (written++) PUT(&writer->out, ",");
        put_text(&writer->out, key);
        PUT(&writer->out, ":\"");
        put(&writer->out, OUTCOME_WORDS[word], strlen(OUTCOME_WORDS[word]));
        PUT(&writer->out, "\"");
        has_stray_key |= slot == NO_SLOT;
        mark(writer, slot == NO_SLOT ? STRAYING : slot + word);
    }
    PUT(&writer->out, "}");
    return !has_stray_key || note_stray_keys(reader, outcomes);
}

static bool write_revision(Reader *reader, const Parts *parts) {
    Writer *writer = &reader->writer;
    Buffer *out = &writer->out;
    writer->is_verbatim = false, writer->drops_nulls = reader->drops_nulls;
    put_bytes(out, reader->identity[0]);
    if (!parts->authorities) PUT(out, "[]");
    else if (!write_authorities(writer, parts->authorities)) return false;
    put_bytes(out, reader->identity[1]);
    if (!parts->facts) PUT(out, "{}");
    else if (!write_value(writer, parts->facts, FACTS)) return false;
    put_bytes(out, reader->identity[2]);
    if (!parts->outcomes) PUT(out, "{}");
    else if (!write_outcomes(reader, parts->outcomes)) return false;
    put_bytes(out, reader->identity[3]);

    CSha256 hash;
    uint8_t digest[SHA256_DIGEST_SIZE];
    Sha256_Init(&hash);
    Sha256_Update(&hash, (const Byte *)out->bytes, out->size);
    Sha256_Final(&hash, digest);
    out->size = 0;
    PUT(out, "sha256:");
    put_hex(out, digest, sizeof digest);
    return true;
}

static bool take_into(PyObject *list, Py_ssize_t row, Buffer *buffer) {
    PyObject *bytes = take_bytes(buffer);
    return bytes && !PyList_SetItem(list, row, bytes);
}

static bool store_text(PyObject *dict, Py_ssize_t row, yyjson_val *text) {
    PyObject *key = PyLong_FromSsize_t(row);
    return key && store(dict, key, text ? str_of(text) : PyUnicode_FromString(""));
}

static bool note_run(Reader *reader, Py_ssize_t row, const Parts *parts) {
    yyjson_val *version;
    return (!parts->workspace || store_text(reader->workspaces, row, parts->workspace)) &&
           (!has_stepped(parts->events, &version) || store_text(reader->versions, row, version));
}

static bool read_line(Reader *reader, Py_ssize_t row, yyjson_val *line) {
    Writer *writer = &reader->writer;
    Parts parts = {.facts = line};
    writer->out.size = writer->members.size = 0;
    if (!(reader->rows_are_facts ? yyjson_is_obj(line) : find_parts(line, reader->keep, &parts)))
        return false;
    if (parts.provider &&
        !(is_text(parts.provider, reader->provider) && is_text(parts.graph, reader->graph) &&
          is_text(parts.entry, reader->entry)))
        return false;
    return write_label(reader, line, parts.id) && take_into(reader->labels, row, &writer->out) &&
           write_revision(reader, &parts) && take_into(reader->revisions, row, &writer->out) &&
           note_run(reader, row, &parts);
}

/* `words` has, for each 64 lines, a word for each slot. A line may have been given up halfway. */
static PyObject *masks_by_slot(const uint64_t *words, size_t blocks, size_t slots, Buffer *mask) {
    PyObject *masks = PyDict_New();
    for (size_t slot = 0; masks && slot < slots; slot++) {
        uint64_t any = 0;
        for (size_t block = 0; block < blocks; block++) any |= words[block * slots + slot];
        mask->size = 0;
        for (size_t block = 0; any && block < blocks; block++) {
            uint64_t word = words[block * slots + slot] & words[block * slots + UNDERSTOOD];
            uint8_t bytes[8];
            for (int at = 0; at < 8; at++) bytes[at] = (uint8_t)(word >> 8 * at);
            put(mask, bytes, sizeof bytes);
        }
        PyObject *bytes = any ? take_bytes(mask) : NULL;
        if (any && !(bytes && store(masks, PyLong_FromSize_t(slot), bytes))) Py_CLEAR(masks);
    }
    return masks;
}

/* The line break, or the `end` of the text if there is none. */
static const char *line_end(const char *line, const char *end) {
    const char *found = memchr(line, '\n', (size_t)(end - line));
    return found ? found : end;
}

static Py_ssize_t count_lines(const char *text, const char *end) {
    Py_ssize_t count = 1;
    for (; (text = line_end(text, end)) < end; text++) count++;
    return count;
}

PyObject *py_line_starts(PyObject *Py_UNUSED(module), PyObject *args) {
    const char *text;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(args, "y#", &text, &size)) return NULL;
    Buffer starts = {0};
    for (int64_t start = 0;; start = line_end(text + start, text + size) - text + 1) {
        put(&starts, &start, sizeof start);
        if (start > size) break;
    }
    PyObject *packed = take_bytes(&starts);
    PyMem_Free(starts.bytes);
    return packed;
}

static PyObject *read_lines(Reader *reader, const char *line, const char *end, Py_ssize_t count) {
    Writer *writer = &reader->writer;
    size_t blocks = ((size_t)count + 63) / 64, slots = (size_t)writer->trie->slots;
    uint64_t *words = PyMem_Calloc(blocks, slots * sizeof *words);
    if (!words) return PyErr_NoMemory();
    Scratch scratch;
    for (Py_ssize_t row = 0; row < count && !PyErr_Occurred(); row++) {
        const char *stop = line_end(line, end);
        writer->masks = words + (size_t)row / 64 * slots, writer->bit = (uint64_t)1 << row % 64;
        yyjson_doc *doc = parse_in(&scratch, line, (size_t)(stop - line), reader->deepest);
        if (doc && read_line(reader, row, doc->root)) mark(writer, UNDERSTOOD);
        yyjson_doc_free(doc);
        line = stop + (stop < end);
    }
    PyObject *masks = PyErr_Occurred() ? NULL : masks_by_slot(words, blocks, slots, &writer->out);
    PyMem_Free(words);
    return masks;
}

static PyObject *empty_column(Py_ssize_t count) {
    PyObject *one = Py_BuildValue("[y]", ""), *column = one ? PySequence_Repeat(one, count) : NULL;
    Py_XDECREF(one);
    return column;
}

PyObject *py_read(PyObject *Py_UNUSED(module), PyObject *args) {
    Reader reader = {0};
    const char *text;
    Py_ssize_t size;
    PyObject *trie, *collation, **around = reader.identity, *masks = NULL;
    if (!PyArg_ParseTuple(args, "y#OO!i(SSSS)(SSS)Opp", &text, &size, &trie, &PyTuple_Type,
                          &collation, &reader.deepest, &around[0], &around[1], &around[2],
                          &around[3], &reader.provider, &reader.graph, &reader.entry, &reader.keep,
                          &reader.drops_nulls, &reader.rows_are_facts) ||
        !require_bytes(reader.keep) || !(reader.writer.trie = trie_in(trie)) ||
        !start_writer(&reader.writer, collation))
        return NULL;
    Py_ssize_t count = count_lines(text, text + size);
    if ((reader.labels = empty_column(count)) && (reader.revisions = empty_column(count)) &&
        (reader.workspaces = PyDict_New()) && (reader.versions = PyDict_New()) &&
        (reader.stray_keys = PyDict_New()))
        masks = read_lines(&reader, text, text + size, count);
    PyObject *result = masks ? PyTuple_Pack(6, masks, reader.labels, reader.revisions,
                                            reader.workspaces, reader.versions, reader.stray_keys)
                             : NULL;
    Py_XDECREF(masks);
    Py_XDECREF(reader.labels);
    Py_XDECREF(reader.revisions);
    Py_XDECREF(reader.workspaces);
    Py_XDECREF(reader.versions);
    Py_XDECREF(reader.stray_keys);
    end_writer(&reader.writer);
    return result;
}
