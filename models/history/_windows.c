/* The store of events by key. cards.py keeps transactions in one, and frauds.py known frauds.
 *
 * A card's events are in the order of their arrival. Known frauds are in the order of their times.
 */
#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <structmember.h>

#include "_table.h"
#include "_window.h"

enum { CLOCK_CARDS = 33, SWEPT_PER_EVENT = 4, FIRST_TABLE_SIZE = 16, LOOK_AHEAD = 4 };
/* A repeat may be MOST_EVENTS back, and has to see as many again. */
enum { FEWEST_KEPT = 2 * MOST_EVENTS, MOST_KEPT = FEWEST_KEPT + MOST_EVENTS / 4 };
/* This bit of an id marks an event that was loaded from a file, and has not come on the stream. */
enum { FROM_FILE = 1 };

/* A row of the matrix that events.py describes. An Event follows it. */
typedef struct {
    uint64_t offset, run, partition_hashes, card;
} Arrival;

/* What became of an arrival. cards.py reads these by position. */
typedef struct {
    double lateness_s, is_repeat, reaches_forgotten;
} Outcome;

typedef struct {
    PyObject_HEAD
    Table table;
    size_t fields;
    double keep_s;
    double horizon;   /* Events up to this time may be forgotten. */
    double forgotten; /* This is the latest time of an event that has been. */
    size_t swept_to, clock_count;
    uint64_t clock_cards[CLOCK_CARDS];
    double clock_times[CLOCK_CARDS];
} Store;

/* The clock is the median time of several different cards, so no one card can move it. It never
 * runs ahead of `now`, so a producer whose every time is far in the future cannot either. */
static void advance_clock(Store *store, uint64_t card, double time, double now) {
    for (size_t i = 0; i < store->clock_count; i++)
        if (store->clock_cards[i] == card)
            return;
    store->clock_cards[store->clock_count] = card;
    store->clock_times[store->clock_count++] = time;
    if (store->clock_count < CLOCK_CARDS)
        return;
    double clock = select_rank(store->clock_times, CLOCK_CARDS, CLOCK_CARDS / 2);
    store->horizon = fmin(clock, now) - store->keep_s;
    store->clock_count = 0;
}

/* Only a card's first arrivals are dropped, so the rest keep their distances from each other. */
static int sweep(Store *store) {
    Table *table = &store->table;
    /* Waiting a little longer lets one visit to a card drop several events. */
    double overdue = store->horizon - store->keep_s / 16;
    for (int i = 0; i < SWEPT_PER_EVENT; i++) {
        store->swept_to = (store->swept_to + 1) & (table->size - 1);
        Entry *entry = &table->entries[store->swept_to];
        if (!entry->count || entry->first_time > overdue)
            continue;
        size_t expired = 0;
        for (; expired < entry->count; expired++) {
            double time = event_at(table, entry, expired)->time;
            if (time > store->horizon)
                break;
            store->forgotten = fmax(store->forgotten, time);
        }
        if (!drop_first_events(table, entry, expired))
            return 0;
    }
    return 1;
}

static size_t first_in_reach(size_t place) { return place > MOST_EVENTS ? place - MOST_EVENTS : 0; }

/* Returns the place of the event that this one repeats, or else the place after the last.
 * A file may have other ids than the stream, so its rows are also known by time and amount. */
static size_t find_original(const Table *table, const Entry *entry, const Event *event) {
    size_t alike = entry->count;
    for (size_t place = first_in_reach(entry->count); place < entry->count; place++) {
        const Event *known = event_at(table, entry, place);
        if ((known->id | FROM_FILE) == (event->id | FROM_FILE))
            return place;
        int may_be_its_row = known->id & ~event->id & FROM_FILE;
        if (may_be_its_row && alike == entry->count && known->time == event->time &&
            (known->amount == event->amount || (isnan(known->amount) && isnan(event->amount))))
            alike = place;
    }
    return alike;
}

static int add_event(Store *store, uint64_t card, const Event *arrived, const Step *plan,
                     size_t steps, double *row, Outcome *outcome) {
    Table *table = &store->table;
    Entry *entry = find_or_add(table, card);
    if (!entry)
        return 0;
    if (entry->count == MOST_KEPT && !drop_first_events(table, entry, MOST_KEPT - FEWEST_KEPT))
        return 0;
    size_t place = find_original(table, entry, arrived);
    int is_repeat = place < entry->count;
    if (!is_repeat && !insert_event(table, entry, place, arrived))
        return 0;
    Event *event = event_at(table, entry, place);
    event->id = arrived->id;
    if (!steps)
        return 1;

    Window window;
    window.count = 0;
    for (size_t earlier = first_in_reach(place); earlier < place; earlier++) {
        const Event *other = event_at(table, entry, earlier);
        window.events[window.count] = other;
        window.count += other->time <= event->time;
    }
    follow_plan(&window, plan, steps, event->time, event->fields, row);
    if (place && !is_repeat)
        outcome->lateness_s = fmax(0, event_at(table, entry, place - 1)->time - event->time);
    outcome->is_repeat = is_repeat;
    outcome->reaches_forgotten = event->time - plan[0].window_s < store->forgotten;
    return 1;
}

/* Asks for the memory that the arrivals a little way ahead will need. */
static void look_ahead(const Table *table, const char *arrival, size_t arrival_bytes) {
    const Arrival *near = (const Arrival *)(arrival + LOOK_AHEAD * arrival_bytes);
    const Arrival *far = (const Arrival *)(arrival + 2 * LOOK_AHEAD * arrival_bytes);
    __builtin_prefetch(&table->entries[home_of(table, far->card)]);
    const Entry *entry = find(table, near->card);
    size_t bytes = Py_MIN(entry->count * table->event_bytes, 1024);
    for (size_t at = 0; at < bytes; at += 64)
        __builtin_prefetch(entry->events + at);
}

static int is_sound(const Py_buffer *plan, const Py_buffer *results, size_t rows, size_t width,
                    size_t fields) {
    int is_sound = plan->len % sizeof(Step) == 0 && (size_t)results->len == rows * width * sizeof(double);
    for (size_t i = 0; is_sound && i < plan->len / sizeof(Step); i++) {
        const Step *step = (const Step *)plan->buf + i;
        int reads_a_field = step->measure == DISTINCT || step->measure == SAME;
        is_sound = (size_t)step->column < width && (!reads_a_field || (size_t)step->field < fields);
    }
    return is_sound;
}

static PyObject *misfit(void) {
    PyErr_SetString(PyExc_ValueError, "the arrays do not fit each other, or the store");
    return NULL;
}

static PyObject *add_events(Store *store, Py_buffer *arrivals, Py_buffer *plan, Py_buffer *results,
                            size_t width, Py_buffer *outcomes, double now) {
    size_t arrival_bytes = sizeof(Arrival) + store->table.event_bytes;
    size_t rows = arrivals->len / arrival_bytes;
    if (arrivals->len % arrival_bytes || (size_t)outcomes->len != rows * sizeof(Outcome) ||
        !is_sound(plan, results, rows, width, store->fields))
        return misfit();
    for (size_t row = 0; row < rows; row++) {
        const char *bytes = (const char *)arrivals->buf + row * arrival_bytes;
        uint64_t card = ((const Arrival *)bytes)->card;
        const Event *event = (const Event *)(bytes + sizeof(Arrival));
        if (row + 2 * LOOK_AHEAD < rows)
            look_ahead(&store->table, bytes, arrival_bytes);
        if (!card)
            continue;
        if (!add_event(store, card, event, plan->buf, plan->len / sizeof(Step),
                       (double *)results->buf + row * width, (Outcome *)outcomes->buf + row))
            return PyErr_NoMemory();
        advance_clock(store, card, event->time, now);
        if (!sweep(store))
            return PyErr_NoMemory();
    }
    Py_RETURN_NONE;
}

static PyObject *add_transactions(Store *store, PyObject *args) {
    Py_buffer arrivals, plan, results, outcomes;
    Py_ssize_t width;
    double now;
    if (!PyArg_ParseTuple(args, "y*y*w*nw*d", &arrivals, &plan, &results, &width, &outcomes, &now))
        return NULL;
    PyObject *result = add_events(store, &arrivals, &plan, &results, width, &outcomes, now);
    PyBuffer_Release(&arrivals);
    PyBuffer_Release(&plan);
    PyBuffer_Release(&results);
    PyBuffer_Release(&outcomes);
    return result;
}

/* Returns the place of the first event that is later than `time`. */
static size_t first_after(const Table *table, const Entry *entry, double time) {
    size_t low = 0, high = entry->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (event_at(table, entry, middle)->time <= time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* A known fraud has one field, which holds the time at which a later label replaces it. */
static double replaced_at(const Event *fraud) {
    double time;
    memcpy(&time, fraud->fields, sizeof time);
    return time;
}

static double rank_of(double amount) { return isnan(amount) ? -INFINITY : amount; }

/* Frauds of one moment are ordered by amount, so that no sum depends on the order of arrival. */
static PyObject *put_fraud(Store *store, PyObject *args) {
    struct {
        unsigned long long id;
        double time, amount, replaced_at;
    } fraud;
    unsigned long long key;
    if (!PyArg_ParseTuple(args, "KKddd", &key, &fraud.id, &fraud.time, &fraud.amount, &fraud.replaced_at))
        return NULL;
    if (!key || store->fields != 1)
        return misfit();
    Table *table = &store->table;
    Entry *entry = find_or_add(table, key);
    if (!entry)
        return PyErr_NoMemory();
    size_t place = first_after(table, entry, fraud.time);
    for (size_t at = place; at > 0 && event_at(table, entry, at - 1)->time == fraud.time; at--) {
        Event *other = event_at(table, entry, at - 1);
        if (rank_of(other->amount) < rank_of(fraud.amount))
            break;
        if (rank_of(other->amount) > rank_of(fraud.amount)) {
            place = at - 1;
        } else if (other->id == fraud.id) {
            memcpy(other, &fraud, sizeof fraud);
            Py_RETURN_NONE;
        }
    }
    return insert_event(table, entry, place, &fraud) ? Py_NewRef(Py_None) : PyErr_NoMemory();
}

static void measure_key(const Table *table, uint64_t key, double time, const Step *plan,
                        size_t steps, double *row) {
    const Entry *entry = find(table, key);
    Window window;
    window.count = 0;
    for (size_t place = first_after(table, entry, time); place > 0; place--) {
        const Event *fraud = event_at(table, entry, place - 1);
        if (fraud->time <= time - plan[0].window_s || window.count == MOST_EVENTS)
            break;
        window.events[window.count] = fraud;
        window.count += replaced_at(fraud) > time;
    }
    follow_plan(&window, plan, steps, time, NULL, row);
}

static PyObject *measure_frauds(Store *store, PyObject *args) {
    Py_buffer keys, times, plan, results;
    Py_ssize_t width;
    if (!PyArg_ParseTuple(args, "y*y*y*w*n", &keys, &times, &plan, &results, &width))
        return NULL;
    size_t rows = keys.len / sizeof(uint64_t), steps = plan.len / sizeof(Step);
    int fits = store->fields == 1 && keys.len == times.len && is_sound(&plan, &results, rows, width, 0);
    for (size_t row = 0; fits && steps && row < rows; row++) {
        uint64_t key = ((const uint64_t *)keys.buf)[row];
        double time = ((const double *)times.buf)[row];
        if (key)
            measure_key(&store->table, key, time, plan.buf, steps, (double *)results.buf + row * width);
    }
    PyBuffer_Release(&keys);
    PyBuffer_Release(&times);
    PyBuffer_Release(&plan);
    PyBuffer_Release(&results);
    return fits ? Py_NewRef(Py_None) : misfit();
}

static PyObject *new_store(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    unsigned char fields;
    double keep_s;
    if (!PyArg_ParseTuple(args, "bd", &fields, &keep_s))
        return NULL;
    Store *store = (Store *)type->tp_alloc(type, 0);
    if (!store)
        return NULL;
    store->fields = fields;
    store->keep_s = keep_s;
    store->horizon = store->forgotten = -INFINITY;
    store->table.event_bytes = sizeof(Event) + fields * sizeof(uint64_t);
    if (!resize_table(&store->table, FIRST_TABLE_SIZE)) {
        Py_DECREF(store);
        return PyErr_NoMemory();
    }
    return (PyObject *)store;
}

static void free_store(Store *store) {
    free_table(&store->table);
    Py_TYPE(store)->tp_free(store);
}

static PyMethodDef methods[] = {{"add_transactions", (PyCFunction)add_transactions, METH_VARARGS, NULL},
                                {"put_fraud", (PyCFunction)put_fraud, METH_VARARGS, NULL},
                                {"measure_frauds", (PyCFunction)measure_frauds, METH_VARARGS, NULL},
                                {NULL}};

static PyMemberDef members[] = {{"keys", T_PYSSIZET, offsetof(Store, table.keys), READONLY, NULL},
                                {"events", T_PYSSIZET, offsetof(Store, table.events), READONLY, NULL},
                                {"bytes", T_PYSSIZET, offsetof(Store, table.bytes), READONLY, NULL},
                                {NULL}};

static PyTypeObject store_type = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "models.history._windows.Store",
    .tp_basicsize = sizeof(Store),
    .tp_new = new_store,
    .tp_dealloc = (destructor)free_store,
    .tp_methods = methods,
    .tp_members = members,
};

static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, "models.history._windows", NULL, -1, NULL};

PyMODINIT_FUNC PyInit__windows(void) {
    PyObject *module = PyModule_Create(&definition);
    if (module && PyModule_AddType(module, &store_type) < 0)
        Py_CLEAR(module);
    return module;
}
