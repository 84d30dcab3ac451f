/* What a state and a Run consist of. It accepts only what records/state.py accepts. */
#include "kernel.h"

#define MOST_FIELDS 12
#define MOST_AUTHORITIES 64 /* of a Run; each is compared with all the others */

const char *const OUTCOME_WORDS[OUTCOME_COUNT] = {"completed",  "partial",     "failed",
                                                  "unverified", "skipped",     "pending",
                                                  "blocked",    "waiting-user"};

typedef struct {
    const char *name;
    size_t size;
    bool (*fits)(yyjson_val *value);
    bool is_required;
} Field;

#define REQUIRED(name, fits) {name, sizeof name - 1, fits, true}
#define OPTIONAL(name, fits) {name, sizeof name - 1, fits, false}

static bool is_kept(yyjson_val *key, PyObject *keep) {
    for (Py_ssize_t at = 0; keep && at < PyTuple_GET_SIZE(keep); at++)
        if (is_text(key, PyTuple_GET_ITEM(keep, at))) return true;
    return false;
}

/* `found` gets the value of each field, and must start empty. */
static bool is_record(yyjson_val *record, const Field *fields, size_t field_count, PyObject *keep,
                      yyjson_val **found) {
    size_t at, count;
    yyjson_val *key, *value;
    yyjson_obj_foreach(record, at, count, key, value) {
        size_t field = 0;
        while (field < field_count &&
               !unsafe_yyjson_equals_strn(key, fields[field].name, fields[field].size))
            field++;
        if (field == field_count) {
            if (is_kept(key, keep)) continue;
            return false;
        }
        if (found[field] || !fields[field].fits(value)) return false;
        found[field] = value;
    }
    for (size_t field = 0; field < field_count; field++)
        if (fields[field].is_required && !found[field]) return false;
    return yyjson_is_obj(record);
}

#define IS_RECORD(value, fields) \
    is_record(value, fields, COUNT(fields), NULL, (yyjson_val * [COUNT(fields)]){0})

static int word_of(yyjson_val *value) {
    for (int word = 0; word < OUTCOME_COUNT; word++)
        if (yyjson_equals_str(value, OUTCOME_WORDS[word])) return word;
    return -1;
}

/* NULL if it has none, or is no object. If the key is repeated, the last counts, as in Python. */
static yyjson_val *member(yyjson_val *object, const char *name) {
    if (!yyjson_is_obj(object)) return NULL;
    size_t at, count, size = strlen(name);
    yyjson_val *key, *value, *last = NULL;
    yyjson_obj_foreach(object, at, count, key, value) {
        if (unsafe_yyjson_equals_strn(key, name, size)) last = value;
    }
    return last;
}

int outcome_of(yyjson_val *value) {
    return word_of(yyjson_is_obj(value) ? member(value, "outcome") : value);
}

bool has_stepped(yyjson_val *events, yyjson_val **version) {
    size_t at, count;
    yyjson_val *event, *graph = NULL;
    bool has_step = false;
    yyjson_arr_foreach(events, at, count, event) {
        yyjson_val *type = member(event, "type"), *named = member(member(event, "detail"), "graph");
        /* The detail of a recorded outcome is the host's own. */
        if (named && !yyjson_equals_str(type, "node.outcome-recorded")) graph = named;
        has_step = has_step || yyjson_equals_str(type, "run.stepped");
    }
    *version = member(graph, "version");
    if (!yyjson_is_str(*version)) *version = NULL;
    return has_step || graph;
}

static bool anything(yyjson_val *Py_UNUSED(value)) { return true; }
static bool a_map(yyjson_val *value) { return yyjson_is_obj(value); }
static bool a_map_or_null(yyjson_val *value) {
    return yyjson_is_obj(value) || yyjson_is_null(value);
}
static bool a_list_or_null(yyjson_val *value) {
    return yyjson_is_arr(value) || yyjson_is_null(value);
}
static bool text(yyjson_val *value) { return yyjson_is_str(value); }
static bool filled_text(yyjson_val *value) { return text(value) && yyjson_get_len(value); }
static bool a_word(yyjson_val *value) { return word_of(value) >= 0; }
static bool run_schema(yyjson_val *value) { return yyjson_equals_str(value, "agent-graph.run.v1"); }

static bool a_sequence(yyjson_val *value) {
    const char *digits = yyjson_get_raw(value);
    return digits && *digits != '0' && yyjson_get_len(value) < 16 && !strpbrk(digits, "-.eE");
}

/* Steps over text that has a digit wherever the pattern has 9, and is otherwise the same. */
static bool skip(const char **at, const char *pattern) {
    const char *next = *at; /* it ends with a NUL, which no pattern matches */
    for (; *pattern; pattern++, next++)
        if (*pattern == '9' ? *next < '0' || *next > '9' : *next != *pattern) return false;
    *at = next;
    return true;
}

static bool is_between(const char *digits, int least, int most) {
    int number = 10 * (digits[0] - '0') + digits[1] - '0';
    return least <= number && number <= most;
}

static bool a_time(yyjson_val *value) {
    const char *time = yyjson_get_str(value), *at = time;
    if (!time || !skip(&at, "9999-99-99T99:99:99")) return false;
    if (skip(&at, ".9"))
        while (skip(&at, "9")) continue;
    return (skip(&at, "Z") || skip(&at, "+99:99") || skip(&at, "-99:99")) &&
           at == time + yyjson_get_len(value) && is_between(time + 5, 1, 12) &&
           is_between(time + 8, 1, 31) && is_between(time + 11, 0, 23) &&
           is_between(time + 14, 0, 59) && is_between(time + 17, 0, 60);
}

static bool outcome_records(yyjson_val *outcomes) {
    static const Field FIELDS[] = {REQUIRED("outcome", a_word), REQUIRED("recordedAt", a_time),
                                   OPTIONAL("detail", anything)};
    size_t at, count;
    yyjson_val *key, *record;
    yyjson_obj_foreach(outcomes, at, count, key, record) {
        if (!IS_RECORD(record, FIELDS)) return false;
    }
    return yyjson_is_obj(outcomes);
}

static bool events(yyjson_val *list) {
    static const Field FIELDS[] = {REQUIRED("sequence", a_sequence), REQUIRED("at", a_time),
                                   REQUIRED("type", filled_text),    OPTIONAL("node", text),
                                   OPTIONAL("outcome", a_word),      OPTIONAL("detail", anything)};
    size_t at, count;
    yyjson_val *event;
    yyjson_arr_foreach(list, at, count, event) {
        if (!IS_RECORD(event, FIELDS)) return false;
    }
    return yyjson_is_arr(list);
}

static bool distinct_names(yyjson_val *list) {
    size_t at, count;
    yyjson_val *name;
    yyjson_arr_foreach(list, at, count, name) {
        if (!text(name) || count > MOST_AUTHORITIES) return false;
        for (yyjson_val *earlier = list + 1; earlier < name; earlier++)
            if (yyjson_equals(earlier, name)) return false;
    }
    return yyjson_is_arr(list);
}

/* Both lists start with the members of Parts, in its order. */
static const Field STATE[] = {OPTIONAL("id", anything), OPTIONAL("facts", a_map_or_null),
                              OPTIONAL("outcomes", a_map_or_null),
                              OPTIONAL("authorities", a_list_or_null)};
static const Field RUN[MOST_FIELDS] = {REQUIRED("id", filled_text),
                                       REQUIRED("facts", a_map),
                                       REQUIRED("outcomes", outcome_records),
                                       REQUIRED("authorities", distinct_names),
                                       REQUIRED("provider", filled_text),
                                       REQUIRED("graph", filled_text),
                                       REQUIRED("entry", filled_text),
                                       OPTIONAL("workspace", filled_text),
                                       REQUIRED("events", events),
                                       REQUIRED("schema", run_schema),
                                       REQUIRED("createdAt", a_time),
                                       REQUIRED("updatedAt", a_time)};

bool find_parts(yyjson_val *line, PyObject *keep, Parts *parts) {
    yyjson_val *found[MOST_FIELDS] = {0};
    bool is_run = run_schema(member(line, "schema"));
    if (!is_record(line, is_run ? RUN : STATE, is_run ? COUNT(RUN) : COUNT(STATE), keep, found))
        return false;
    for (size_t at = 0; at < COUNT(STATE); at++)
        if (yyjson_is_null(found[at])) found[at] = NULL;
    *parts = (Parts){found[0], found[1], found[2], found[3], found[4],
                     found[5], found[6], found[7], found[8]};
    return true;
}
