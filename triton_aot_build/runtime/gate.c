/* Keeps unloading apart from calls. A call counts itself in and out, and waits only during an unload.
 * Threads are spread over several counters, so that they do not pass one cache line around. */
#include <sched.h>

typedef struct {
    uint32_t calls;
} __attribute__((aligned(64))) taot_counter;

/* A thread comes back in while inside from a program's allocator, or from a signal handler that exits. */
typedef struct {
    taot_counter *counter;
    int depth;
} taot_caller;

static taot_counter counters[16];
static uint32_t callers_seen;
static __thread taot_caller this_caller;
static bool gate_closed;
static pthread_mutex_t gate_lock = PTHREAD_MUTEX_INITIALIZER; /* held while the gate is closed */

static inline void leave_gate(taot_caller *caller) {
    __atomic_fetch_sub(&caller->counter->calls, 1, __ATOMIC_RELEASE);
    caller->depth--;
}

static inline taot_caller *enter_gate(void) {
    taot_caller *caller = &this_caller;
    __asm__("" : "+r"(caller)); /* else GCC asks the dynamic linker for this address at every use */
    if (TAOT_RARELY(!caller->counter))
        caller->counter = &counters[__atomic_fetch_add(&callers_seen, 1, __ATOMIC_RELAXED) % TAOT_COUNT(counters)];
    for (;;) {
        bool was_inside = caller->depth++ > 0;
        __atomic_fetch_add(&caller->counter->calls, 1, __ATOMIC_SEQ_CST);
        if (!TAOT_RARELY(__atomic_load_n(&gate_closed, __ATOMIC_SEQ_CST)) || was_inside) return caller;
        leave_gate(caller);
        pthread_mutex_lock(&gate_lock);
        pthread_mutex_unlock(&gate_lock);
    }
}

static bool calls_are_under_way(void) {
    for (size_t i = 0; i < TAOT_COUNT(counters); i++) {
        if (__atomic_load_n(&counters[i].calls, __ATOMIC_SEQ_CST)) return true;
    }
    return false;
}

static void open_gate(void) {
    TAOT_STORE(gate_closed, false);
    pthread_mutex_unlock(&gate_lock);
    this_caller.depth--;
}

static int close_gate(void) {
    if (this_caller.depth > 0)
        return fail(TRITON_AOT_ERROR_INVALID_ARGUMENT, "the library cannot be unloaded from inside one of its own "
                    "calls, as by an allocator or a signal handler.");
    this_caller.depth++;
    pthread_mutex_lock(&gate_lock);
    __atomic_store_n(&gate_closed, true, __ATOMIC_SEQ_CST);
    while (calls_are_under_way()) sched_yield();
    return 0;
}

/* Whether it closed the gate, which it does only if there is nothing to wait for. */
static bool close_idle_gate(void) {
    if (pthread_mutex_trylock(&gate_lock) != 0) return false;
    this_caller.depth++;
    __atomic_store_n(&gate_closed, true, __ATOMIC_SEQ_CST);
    if (!calls_are_under_way()) return true;
    open_gate();
    return false;
}
