/* Keeps unloading apart from calls. A call pays two atomic operations, and waits only during an unload. */
#include <sched.h>

#define GATE_CLOSED 0x80000000u

static uint32_t gate; /* the number of calls under way, and GATE_CLOSED */
static pthread_mutex_t gate_lock = PTHREAD_MUTEX_INITIALIZER;

static inline void leave_gate(void) { __atomic_fetch_sub(&gate, 1, __ATOMIC_RELEASE); }

static inline void enter_gate(void) {
    while (__builtin_expect(__atomic_fetch_add(&gate, 1, __ATOMIC_ACQUIRE) & GATE_CLOSED, 0)) {
        leave_gate();
        pthread_mutex_lock(&gate_lock);
        pthread_mutex_unlock(&gate_lock);
    }
}

static void close_gate(void) {
    pthread_mutex_lock(&gate_lock);
    __atomic_fetch_or(&gate, GATE_CLOSED, __ATOMIC_ACQUIRE);
    while (TAOT_LOAD(gate) != GATE_CLOSED) sched_yield();
}

static void open_gate(void) {
    __atomic_fetch_and(&gate, ~GATE_CLOSED, __ATOMIC_RELEASE);
    pthread_mutex_unlock(&gate_lock);
}
