/* The trie is one hash table, from a parent's slot and some text to a child's slot.
 *
 * Only a Graph adds to it, so no state can make its probes longer.
 */
#include "kernel.h"

#define CAPSULE_NAME "agent_graph.kernel.native.Trie"

static inline size_t hash(int parent, const char *text, size_t size) {
    const uint64_t odd = 0x9e3779b97f4a7c15u;
    uint64_t sum = ((uint64_t)(uint32_t)parent << 32 ^ size) * odd, word = 0;
    if (size < 8) {
        for (size_t at = 0; at < size; at++) word = word << 8 | (uint8_t)text[at];
    } else {
        for (size_t at = 0; at + 8 < size; at += 8) {
            memcpy(&word, text + at, 8);
            sum = (sum ^ sum >> 32 ^ word) * odd;
        }
        memcpy(&word, text + size - 8, 8);
    }
    sum = (sum ^ sum >> 32 ^ word) * odd;
    return (size_t)((sum ^ sum >> 32) * odd >> 32);
}

/* The branch, or the empty place where it belongs. */
static inline Branch *place_of(const Trie *trie, int parent, const char *text, size_t size) {
    for (size_t at = hash(parent, text, size);; at++) {
        Branch *branch = &trie->table[at & trie->last];
        if (!branch->text) return branch;
        if (branch->parent == parent && branch->size == size && !memcmp(branch->text, text, size))
            return branch;
    }
}

int find_slot(const Trie *trie, int parent, const char *text, size_t size) {
    const Branch *branch = place_of(trie, parent, text, size);
    return branch->text ? branch->slot : NO_SLOT;
}

const Trie *trie_in(PyObject *capsule) { return PyCapsule_GetPointer(capsule, CAPSULE_NAME); }

static void free_trie(Trie *trie) {
    Py_DECREF(trie->texts);
    PyMem_Free(trie->table);
    PyMem_Free(trie->kinds);
    PyMem_Free(trie);
}

static void free_capsule(PyObject *capsule) { free_trie((Trie *)trie_in(capsule)); }

static bool add_branch(Trie *trie, PyObject *given) {
    PyObject *text;
    int parent, slot;
    if (!PyArg_ParseTuple(given, "iSi", &parent, &text, &slot)) return false;
    int holder = parent < 0 ? ~parent : parent;
    if (holder >= trie->slots || slot < 0 || slot >= trie->slots) return refuse("no such slot");
    Branch branch = {PyBytes_AS_STRING(text), (size_t)PyBytes_GET_SIZE(text), parent, slot};
    *place_of(trie, parent, branch.text, branch.size) = branch;
    trie->kinds[holder] |= parent < 0 ? HAS_VALUES : HAS_KEYS;
    return true;
}

PyObject *py_trie(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *branches;
    int slots;
    if (!PyArg_ParseTuple(args, "O!i", &PyTuple_Type, &branches, &slots)) return NULL;
    if (slots < FIRST_FREE_SLOT || slots > INT_MAX - OUTCOME_COUNT)
        return PyErr_Format(PyExc_ValueError, "a trie cannot have %d slots", slots);
    size_t count = (size_t)PyTuple_GET_SIZE(branches), size = 2;
    while (size < 4 * count) size *= 2;
    Trie *trie = PyMem_Malloc(sizeof *trie);
    if (!trie) return PyErr_NoMemory();
    Branch *table = PyMem_Calloc(size, sizeof *table);
    *trie = (Trie){Py_NewRef(branches), table, size - 1, PyMem_Calloc((size_t)slots, 1), slots};
    bool is_built = (trie->table && trie->kinds) || PyErr_NoMemory();
    for (size_t at = 0; is_built && at < count; at++)
        is_built = add_branch(trie, PyTuple_GET_ITEM(branches, at));
    PyObject *capsule = is_built ? PyCapsule_New(trie, CAPSULE_NAME, free_capsule) : NULL;
    if (!capsule) free_trie(trie);
    return capsule;
}
