/* Keeps unloading apart from calls. A call waits only during an unload.
 *
 * An atomic add next to the driver's writes to the card costs about 40 ns, so each thread has a seat of its own
 * that it marks with plain stores. The unloading thread pays for the ordering instead, with membarrier(2).
 * Where that is missing, or the seats run out, calls share one atomic counter. */
#include <sched.h>
#include <sys/syscall.h>

#ifdef __cplusplus
#include <unistd.h>
#else
long syscall(long number, ...); /* strict C99 hides it */
#endif

enum { NUM_SEATS = 128, SEATS_TRIED = 8, MEMBARRIER_QUERY = 0, MEMBARRIER_ORDER = 8, MEMBARRIER_REGISTER = 16 };

/* A seat is never given up: a thread that gets a dead one's identity takes over its seat. */
typedef struct {
    uintptr_t owner;
    uint32_t calls;
} __attribute__((aligned(64))) taot_seat;

static taot_seat seats[NUM_SEATS];
static uint32_t standing; /* calls under way with no seat */
static int has_membarrier; /* 0 until it is known, then 1 or -1 */
static bool gate_closed;
static __thread int in_allocator; /* this thread is in a program's allocator, and so inside the gate already */
static pthread_mutex_t gate_lock = PTHREAD_MUTEX_INITIALIZER;

static inline uintptr_t this_thread(void) {
#if __GNUC__ >= 11 || __clang_major__ >= 14
    return (uintptr_t)__builtin_thread_pointer();
#else
    return (uintptr_t)pthread_self();
#endif
}

static inline size_t first_seat(uintptr_t thread) { return (size_t)(thread * 0x9e3779b97f4a7c15u >> 57); }

TAOT_COLD static taot_seat *find_seat(uintptr_t thread) {
    int unknown = 0;
    if (TAOT_LOAD(has_membarrier) == unknown) {
        long offered = syscall(SYS_membarrier, MEMBARRIER_QUERY, 0, 0);
        int answer = offered > 0 && (offered & MEMBARRIER_ORDER) ? 1 : -1;
        __atomic_compare_exchange_n(&has_membarrier, &unknown, answer, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
    }
    for (size_t i = 0; i < SEATS_TRIED && TAOT_LOAD(has_membarrier) > 0; i++) {
        taot_seat *seat = &seats[(first_seat(thread) + i) % NUM_SEATS];
        uintptr_t owner = TAOT_LOAD(seat->owner);
        if (owner == thread ||
            (!owner && __atomic_compare_exchange_n(&seat->owner, &owner, thread, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)))
            return seat;
    }
    return NULL;
}

static inline void leave_gate(taot_seat *seat) {
    if (seat)
        TAOT_STORE(seat->calls, TAOT_LOAD(seat->calls) - 1);
    else
        __atomic_fetch_sub(&standing, 1, __ATOMIC_RELEASE);
}

/* Whether it stepped out to wait. */
TAOT_COLD static bool wait_at_gate(taot_seat *seat) {
    if (in_allocator) return false;
    leave_gate(seat);
    pthread_mutex_lock(&gate_lock);
    pthread_mutex_unlock(&gate_lock);
    return true;
}

static inline taot_seat *enter_gate(void) {
    uintptr_t thread = this_thread();
    taot_seat *seat = &seats[first_seat(thread)];
    if (TAOT_RARELY(TAOT_LOAD(seat->owner) != thread)) seat = find_seat(thread);
    for (;;) {
        if (seat)
            TAOT_STORE(seat->calls, TAOT_LOAD(seat->calls) + 1);
        else
            __atomic_fetch_add(&standing, 1, __ATOMIC_SEQ_CST);
        __atomic_signal_fence(__ATOMIC_SEQ_CST);
        if (!TAOT_RARELY(__atomic_load_n(&gate_closed, __ATOMIC_SEQ_CST)) || !wait_at_gate(seat)) return seat;
    }
}

static void open_gate(void) {
    TAOT_STORE(gate_closed, false);
    pthread_mutex_unlock(&gate_lock);
}

static int close_gate(void) {
    if (in_allocator) return fail(TRITON_AOT_ERROR_INVALID_ARGUMENT, "an allocator cannot unload the library that called it.");
    pthread_mutex_lock(&gate_lock);
    __atomic_store_n(&gate_closed, true, __ATOMIC_SEQ_CST);
    /* After this, every thread either sees the gate closed or has its seat's mark seen here.
     * Registering takes milliseconds the first time, which is why a first launch does not do it. */
    if (__atomic_load_n(&has_membarrier, __ATOMIC_SEQ_CST) > 0 &&
        (syscall(SYS_membarrier, MEMBARRIER_REGISTER, 0, 0) || syscall(SYS_membarrier, MEMBARRIER_ORDER, 0, 0))) {
        open_gate();
        return fail(TRITON_AOT_ERROR_INVALID_ARGUMENT, "nothing is unloaded: the system now refuses membarrier(2).");
    }
    for (size_t i = 0; i < NUM_SEATS; i++) {
        while (TAOT_LOAD(seats[i].calls)) sched_yield();
    }
    while (__atomic_load_n(&standing, __ATOMIC_SEQ_CST)) sched_yield();
    return 0;
}
