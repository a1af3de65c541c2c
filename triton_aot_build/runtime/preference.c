/* Which algo a plain call tries first: the tuned one for its key, else the profile's nearest winner.
 * An entry is one word, a key's hash above an algo, so reading needs no lock. Two keys with one hash
 * would share an algo; that costs speed at worst, since the algo's own conditions are still checked. */

#define ALGO_BITS 20
#define ALGO_MASK (((uint64_t)1 << ALGO_BITS) - 1)

/* An open-addressed table, at most half full. Outgrown ones stay, as a reader may still be in one. */
typedef struct taot_tuned {
    struct taot_tuned *outgrown;
    size_t capacity, used;
    uint64_t *entries;
} taot_tuned;

static inline int64_t key_value(const taot_call *call, uint32_t i) {
    return call->env.args[call->kernel->key_arguments[i]].i;
}

static inline uint64_t key_hash(const taot_call *call) {
    uint64_t hash = (uint64_t)(call->selected - call->kernel->cases) * TAOT_MAX_DEVICES + (uint64_t)call->device + 1;
    for (uint32_t i = 0; i <= call->kernel->num_key_arguments; i++) {
        hash *= 0x9e3779b97f4a7c15u;
        hash ^= hash >> 29;
        if (i < call->kernel->num_key_arguments) hash += (uint64_t)key_value(call, i);
    }
    return (hash | (uint64_t)1 << 63) & ~ALGO_MASK;
}

static inline uint64_t *tuned_entry(const taot_tuned *table, uint64_t hash) {
    for (size_t i = hash >> ALGO_BITS;; i++) {
        uint64_t *place = &table->entries[i & (table->capacity - 1)], entry = TAOT_LOAD(*place);
        if (entry == 0 || (entry & ~ALGO_MASK) == hash) return place;
    }
}

static inline const int64_t *winner_at(const taot_call *call, uint32_t i) {
    return call->kernel->winners + (size_t)(call->selected->winners.first + i) * (call->kernel->num_key_arguments + 1);
}

/* Keys are sizes, so they are compared by ratio. */
static double key_distance(const taot_call *call, const int64_t *key) {
    double distance = 1;
    for (uint32_t i = 0; i < call->kernel->num_key_arguments; i++) {
        double ours = (double)key_value(call, i), theirs = (double)key[i];
        double ratio = (__builtin_fabs(ours) + 1) / (__builtin_fabs(theirs) + 1);
        distance *= (ratio < 1 ? 1 / ratio : ratio) * ((ours < 0) == (theirs < 0) ? 1 : 2);
    }
    return distance;
}

/* Winners recorded with this call's heuristic values come before all others. */
TAOT_COLD static uint64_t nearest_winner(taot_call *call) {
    const taot_kernel *kernel = call->kernel;
    const taot_instance *nearest = NULL;
    double least = 0;
    bool nearest_agrees = false;
    for (uint32_t i = 0; i < call->selected->winners.count; i++) {
        const int64_t *winner = winner_at(call, i);
        const taot_instance *instance = &kernel->instances[winner[0]];
        double distance = key_distance(call, winner + 1);
        bool agrees = !failing_check(call, instance);
        call->env.fault = NULL;
        if (!nearest || agrees > nearest_agrees || (agrees == nearest_agrees && distance < least))
            nearest = instance, least = distance, nearest_agrees = agrees;
    }
    return (uint64_t)nearest->algo;
}

/* A number for this call's heuristic values, on which the nearest winner depends as well as on the key. */
static inline uint64_t heuristic_outcome(taot_call *call) {
    const taot_kernel *kernel = call->kernel;
    const taot_instance *any_winner = &kernel->instances[*winner_at(call, 0)];
    uint64_t position = 0;
    if (any_winner->checks.count == 0) return 0;
    const taot_range siblings = instances_of(call, any_winner->algo);
    while (position < siblings.count && failing_check(call, &kernel->instances[siblings.first + position])) position++;
    call->env.fault = NULL;
    return position;
}

static inline int64_t preferred_algo(taot_call *call) {
    taot_kernel_state *state = call->kernel->state;
    const taot_tuned *tuned = TAOT_LOAD(state->tuned);
    if (!tuned && call->selected->winners.count == 0) return estimated_algo(call);
    uint64_t hash = key_hash(call), entry = tuned ? TAOT_LOAD(*tuned_entry(tuned, hash)) : 0;
    if ((entry & ~ALGO_MASK) == hash) return (int64_t)(entry & ALGO_MASK);
    if (call->selected->winners.count == 0) return estimated_algo(call);
    hash ^= heuristic_outcome(call) << 32;
    /* A key may sit in any word of one cache line. */
    uint64_t *line = &state->nearest[(hash >> ALGO_BITS) % TAOT_MEMO_SIZE & ~(uint64_t)7];
    size_t way = 0;
    for (; way < 8 && (entry = TAOT_LOAD(line[way])) != 0; way++) {
        if ((entry & ~ALGO_MASK) == hash) return (int64_t)(entry & ALGO_MASK);
    }
    entry = hash | nearest_winner(call);
    TAOT_STORE(line[way < 8 ? way : hash >> 40 & 7], entry);
    return (int64_t)(entry & ALGO_MASK);
}

static void insert_tuned(taot_tuned *table, uint64_t entry) {
    uint64_t *place = tuned_entry(table, entry & ~ALGO_MASK);
    table->used += *place == 0;
    TAOT_STORE(*place, entry);
}

static int grow_tuned(taot_kernel_state *state) {
    taot_tuned *old = state->tuned;
    size_t capacity = old ? 2 * old->capacity : 16;
    taot_tuned *table = (taot_tuned *)calloc(1, sizeof *table + capacity * sizeof(uint64_t));
    if (!table) return out_of_memory();
    table->outgrown = old;
    table->capacity = capacity;
    table->entries = (uint64_t *)(table + 1);
    for (size_t i = 0; old && i < old->capacity; i++) {
        if (old->entries[i]) insert_tuned(table, old->entries[i]);
    }
    TAOT_STORE(state->tuned, table);
    return 0;
}

static int remember_tuned(const taot_call *call, int32_t algo) {
    taot_kernel_state *state = call->kernel->state;
    pthread_mutex_lock(&load_lock);
    int status = state->tuned && 2 * state->tuned->used < state->tuned->capacity ? 0 : grow_tuned(state);
    if (status == 0) insert_tuned(state->tuned, key_hash(call) | (uint64_t)algo);
    pthread_mutex_unlock(&load_lock);
    return status;
}

static void forget_tuned(taot_kernel_state *state) {
    while (state->tuned) {
        taot_tuned *table = state->tuned;
        state->tuned = table->outgrown;
        free(table);
    }
}
