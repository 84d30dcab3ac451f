/* The order of keys and of authorities. formats/identity/ has the same in Python. */
#include "kernel.h"

#define CHARS(member) unsafe_yyjson_get_str((member)->key)
#define SIZE(member) unsafe_yyjson_get_len((member)->key)

#define LAST_ARRAY_INDEX 4294967294u
#define AFTER_INDEXES ((uint64_t)1 << 63)
#define RANKS_IN_A_HEAD 9 /* of 7 bits each */
#define MOST_INSERTED 32  /* up to here, an insertion sort is faster than qsort */

int compare_bytes(const char *one, size_t one_size, const char *other, size_t other_size) {
    int order = memcmp(one, other, Py_MIN(one_size, other_size));
    return order ? order : (one_size > other_size) - (one_size < other_size);
}

static int compare_ascii(const Member *one, const Member *other) {
    const uint8_t *a = (const uint8_t *)CHARS(one), *b = (const uint8_t *)CHARS(other);
    size_t at = 0, shared = Py_MIN(SIZE(one), SIZE(other));
    while (at + 8 <= shared && !memcmp(a + at, b + at, 8)) at += 8;
    for (; at < shared; at++)
        if (one->ranks[a[at]] != one->ranks[b[at]]) return one->ranks[a[at]] - one->ranks[b[at]];
    if (SIZE(one) != SIZE(other)) return SIZE(one) < SIZE(other) ? -1 : 1;
    return memcmp(b, a, SIZE(one)); /* case breaks a tie, with lower case first */
}

static inline int compare(const void *first, const void *second) {
    const Member *one = first, *other = second;
    if (one->head != other->head) return one->head < other->head ? -1 : 1;
    if (one->ranks) return compare_ascii(one, other);
    PyObject *a = one->sort_key, *b = other->sort_key;
    if (!a || !b) return compare_bytes(CHARS(one), SIZE(one), CHARS(other), SIZE(other));
    return compare_bytes(PyBytes_AS_STRING(a), (size_t)PyBytes_GET_SIZE(a), PyBytes_AS_STRING(b),
                         (size_t)PyBytes_GET_SIZE(b));
}

/* Returns whether no two are equal. */
static bool sort(Member *members, size_t count) {
    if (count > MOST_INSERTED) qsort(members, count, sizeof *members, compare);
    bool are_distinct = true;
    for (size_t next = 1; next < count; next++) {
        Member moved = members[next];
        size_t at = next;
        int order = 1;
        for (; at && (order = compare(&members[at - 1], &moved)) > 0; at--)
            members[at] = members[at - 1];
        members[at] = moved;
        are_distinct &= order != 0;
    }
    return are_distinct;
}

/* JavaScript puts keys that are array indexes first, by their value. */
static inline bool take_as_index(Member *member) {
    const char *text = CHARS(member);
    size_t size = SIZE(member);
    if (!size || size > 10 || (size > 1 && text[0] == '0')) return false;
    uint64_t index = 0;
    for (size_t at = 0; at < size; at++) {
        if (text[at] < '0' || text[at] > '9') return false;
        index = 10 * index + (uint64_t)(text[at] - '0');
    }
    member->head = index;
    return index <= LAST_ARRAY_INDEX;
}

static bool take_ranks(Member *member, const uint8_t *ranks) {
    member->ranks = ranks;
    if (take_as_index(member)) return true;
    const uint8_t *text = (const uint8_t *)CHARS(member);
    size_t size = SIZE(member), in_head = Py_MIN(size, RANKS_IN_A_HEAD);
    uint64_t head = 0;
    int lowest = 0; /* negative once a byte has no rank */
    for (size_t at = 0; at < in_head; at++) {
        lowest |= ranks[text[at]] - 1;
        head = head << 7 | ranks[text[at]];
    }
    for (size_t at = in_head; at < size; at++) lowest |= ranks[text[at]] - 1;
    member->head = AFTER_INDEXES | head << 7 * (RANKS_IN_A_HEAD - in_head);
    return lowest >= 0;
}

static bool take_sort_key(Member *member, PyObject *sort_keys) {
    member->ranks = NULL;
    if (take_as_index(member)) return true;
    member->head = AFTER_INDEXES;
    PyObject *key = PyUnicode_DecodeUTF8(CHARS(member), (Py_ssize_t)SIZE(member), NULL);
    member->sort_key = key ? PyObject_GetItem(sort_keys, key) : NULL;
    Py_XDECREF(key);
    return member->sort_key && PyBytes_Size(member->sort_key) >= 0;
}

static bool sort_by(PyObject *sort_keys, Member *members, size_t count) {
    size_t at = 0;
    while (at < count && take_sort_key(&members[at], sort_keys)) at++;
    bool is_sorted = at == count && sort(members, count);
    for (at = 0; at < count; at++) Py_CLEAR(members[at].sort_key);
    return is_sorted;
}

/* The first of `count` new Members, or NULL. */
static Member *push(Buffer *stack, size_t count) {
    size_t size = count * sizeof(Member);
    if (size >= stack->capacity - stack->size && !grow(stack, size))
        return (Member *)PyErr_NoMemory();
    stack->size += size;
    return (Member *)(stack->bytes + stack->size - size);
}

/* Keys that are repeated or that collate equal are not understood: their order as written counts.
 */
bool push_members(Writer *writer, yyjson_val *object) {
    Member *members = push(&writer->members, yyjson_obj_size(object));
    if (!members) return false;
    size_t at, count;
    yyjson_val *key, *value;
    bool are_ascii = true;
    yyjson_obj_foreach(object, at, count, key, value) {
        members[at] = (Member){.key = key};
        are_ascii = are_ascii && (count == 1 || take_ranks(&members[at], writer->ranks));
    }
    if (are_ascii) return sort(members, count);
    return sort_by(writer->primary_keys, members, count) ||
           (!PyErr_Occurred() && sort_by(writer->sort_keys, members, count));
}

/* By UTF-16 code units. UTF-8 has that order only up to U+FFFF, so the rest is not understood. */
bool push_names(Writer *writer, yyjson_val *array) {
    Member *members = push(&writer->members, yyjson_arr_size(array));
    if (!members) return false;
    size_t at, count;
    yyjson_val *name;
    yyjson_arr_foreach(array, at, count, name) {
        if (!yyjson_is_str(name)) return false;
        members[at] = (Member){.key = name};
        for (size_t byte = 0; byte < SIZE(&members[at]); byte++)
            if ((uint8_t)CHARS(&members[at])[byte] >= 0xf0) return false;
    }
    sort(members, count);
    return true;
}
