/* The trie is one hash table, from a parent's slot and some text to a child's slot.
 *
 * Only a Graph adds to it, so no state can make its probes longer. The table holds only positions,
 * as Python's dict does, so that a big Graph's still fits the processor's cache.
 */
#include "kernel.h"

#define CAPSULE_NAME "agent_graph.kernel.native.Trie"

/* Text of up to 16 bytes is told from any other of its size by these two words alone. */
static inline Branch branch_for(int parent, const char *text, size_t size) {
    Branch branch = {.text = text, .size = size, .parent = parent};
    if (size >= 8) {
        memcpy(&branch.first, text, 8);
        memcpy(&branch.last, text + size - 8, 8);
    } else if (size >= 4) {
        uint32_t first, last;
        memcpy(&first, text, 4);
        memcpy(&last, text + size - 4, 4);
        branch.first = first, branch.last = last;
    } else if (size) {
        branch.first = (uint8_t)text[0] | (uint64_t)(uint8_t)text[size / 2] << 8;
        branch.last = (uint8_t)text[size - 1];
    }
    return branch;
}

static inline uint64_t mixed(uint64_t sum, uint64_t word) {
    return (sum ^ sum >> 32 ^ word) * 0x9e3779b97f4a7c15u;
}

/* The place of the branch that is like `wanted`, or the empty place where it belongs. */
static inline uint32_t *place_of(const Trie *trie, const Branch *wanted) {
    /* The two products do not wait for each other. */
    uint64_t sum = (wanted->first + wanted->size) * 0xff51afd7ed558ccdu +
                   (wanted->last ^ wanted->last >> 32) * 0xc4ceb9fe1a85ec53u;
    uint64_t word;
    for (size_t at = 8; at + 8 < wanted->size; at += 8) {
        memcpy(&word, wanted->text + at, 8);
        sum = mixed(sum, word);
    }
    for (size_t at = mixed(sum, (uint32_t)wanted->parent) >> 32;; at++) {
        uint32_t *place = &trie->table[at & trie->last];
        const Branch *branch = &trie->branches[*place];
        if (!*place || (branch->parent == wanted->parent && branch->size == wanted->size &&
                        branch->first == wanted->first && branch->last == wanted->last &&
                        (branch->size <= 16 || !memcmp(branch->text, wanted->text, branch->size))))
            return place;
    }
}

int find_slot(const Trie *trie, int parent, const char *text, size_t size) {
    const Branch wanted = branch_for(parent, text, size);
    uint32_t position = *place_of(trie, &wanted);
    return position ? trie->branches[position].slot : NO_SLOT;
}

const Trie *trie_in(PyObject *capsule) { return PyCapsule_GetPointer(capsule, CAPSULE_NAME); }

static void free_trie(Trie *trie) {
    Py_DECREF(trie->texts);
    PyMem_Free(trie->branches);
    PyMem_Free(trie->table);
    PyMem_Free(trie->kinds);
    PyMem_Free(trie);
}

static void free_capsule(PyObject *capsule) { free_trie((Trie *)trie_in(capsule)); }

static bool add_branch(Trie *trie, PyObject *given, uint32_t position) {
    PyObject *text;
    int parent, slot;
    if (!PyArg_ParseTuple(given, "iSi", &parent, &text, &slot)) return false;
    int holder = parent < 0 ? ~parent : parent;
    if (holder >= trie->slots || slot < 0 || slot >= trie->slots) return refuse("no such slot");
    Branch branch = branch_for(parent, PyBytes_AS_STRING(text), (size_t)PyBytes_GET_SIZE(text));
    branch.slot = slot;
    trie->branches[position] = branch;
    *place_of(trie, &branch) = position;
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
    *trie = (Trie){.texts = Py_NewRef(branches),
                   .branches = PyMem_Calloc(count + 1, sizeof(Branch)),
                   .table = PyMem_Calloc(size, sizeof(uint32_t)),
                   .last = size - 1,
                   .kinds = PyMem_Calloc((size_t)slots, 1),
                   .slots = slots};
    bool is_built = (trie->branches && trie->table && trie->kinds) || PyErr_NoMemory();
    for (size_t at = 0; is_built && at < count; at++)
        is_built = add_branch(trie, PyTuple_GET_ITEM(branches, at), (uint32_t)at + 1);
    PyObject *capsule = is_built ? PyCapsule_New(trie, CAPSULE_NAME, free_capsule) : NULL;
    if (!capsule) free_trie(trie);
    return capsule;
}
