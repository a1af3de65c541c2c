/* The algos that tuning found, by case, device and key.
 * An entry is one word, a key's hash above an algo, so reading needs no lock. Two keys with one hash
 * would share an algo; that costs speed at worst, since the algo's own conditions are still checked. */

#define ALGO_BITS 20
#define ALGO_MASK (((uint64_t)1 << ALGO_BITS) - 1)

/* What an entry's hash was made of. The key's values follow it in memory. */
typedef struct {
    uint32_t place; /* of its entry */
    uint32_t owner; /* a case and a device */
} taot_tuned_key;

/* An open-addressed table, at most half full. Outgrown ones stay, as a reader may still be in one. */
typedef struct taot_tuned {
    struct taot_tuned *outgrown;
    size_t capacity, used;
    uint64_t *entries;
    uint64_t *keys; /* in the order that they came; one never changes once `used` counts it */
} taot_tuned;

static inline uint32_t owner_of(const taot_kernel *kernel, const taot_case *selected, int device) {
    return (uint32_t)(selected - kernel->cases) * TAOT_MAX_DEVICES + (uint32_t)device;
}

static inline int64_t key_value(const taot_call *call, uint32_t i) {
    return call->env.args[call->kernel->key_arguments[i]].i;
}

static inline uint64_t stir(uint64_t hash) {
    hash *= 0x9e3779b97f4a7c15u;
    return hash ^ hash >> 29;
}

static inline uint64_t as_entry(uint64_t hash) { return (hash | (uint64_t)1 << 63) & ~ALGO_MASK; }

static inline uint64_t key_hash(const taot_call *call) {
    uint64_t hash = stir((uint64_t)owner_of(call->kernel, call->selected, call->device) + 1);
    for (uint32_t i = 0; i < call->kernel->num_key_arguments; i++) hash = stir(hash + (uint64_t)key_value(call, i));
    return as_entry(hash);
}

/* As key_hash, for a key that is in no call. */
static uint64_t stored_key_hash(const taot_kernel *kernel, uint32_t owner, const int64_t *key) {
    uint64_t hash = stir((uint64_t)owner + 1);
    for (uint32_t i = 0; i < kernel->num_key_arguments; i++) hash = stir(hash + (uint64_t)key[i]);
    return as_entry(hash);
}

static inline uint64_t *tuned_entry(const taot_tuned *table, uint64_t hash) {
    for (size_t i = hash >> ALGO_BITS;; i++) {
        uint64_t *place = &table->entries[i & (table->capacity - 1)], entry = TAOT_LOAD(*place);
        if (entry == 0 || (entry & ~ALGO_MASK) == hash) return place;
    }
}

static inline bool is_tuned(const taot_call *call) {
    const taot_tuned *table = TAOT_LOAD(call->kernel->state->tuned);
    uint64_t hash = key_hash(call);
    return table && (TAOT_LOAD(*tuned_entry(table, hash)) & ~ALGO_MASK) == hash;
}

static inline taot_tuned_key *tuned_key_at(const taot_kernel *kernel, const taot_tuned *table, size_t i) {
    return (taot_tuned_key *)(table->keys + i * (kernel->num_key_arguments + 1));
}

static inline int64_t *values_of(taot_tuned_key *key) { return (int64_t *)(void *)(key + 1); }

static inline int32_t algo_at(const taot_tuned *table, const taot_tuned_key *key) {
    return (int32_t)(TAOT_LOAD(table->entries[key->place]) & ALGO_MASK);
}

/* The table must have room. */
static void insert_tuned(const taot_kernel *kernel, taot_tuned *table, uint32_t owner, const int64_t *key, int32_t algo) {
    uint64_t hash = stored_key_hash(kernel, owner, key), *place = tuned_entry(table, hash);
    bool is_new = *place == 0;
    TAOT_STORE(*place, hash | (uint64_t)algo);
    if (!is_new) return;
    taot_tuned_key *added = tuned_key_at(kernel, table, table->used);
    added->place = (uint32_t)(place - table->entries);
    added->owner = owner;
    memcpy(values_of(added), key, kernel->num_key_arguments * sizeof *key);
    TAOT_STORE(table->used, table->used + 1);
}

/* Makes room for `more` keys. Call with load_lock held. */
static int reserve_tuned(const taot_kernel *kernel, size_t more) {
    taot_tuned *old = kernel->state->tuned;
    size_t used = old ? old->used : 0, capacity = old ? old->capacity : 16;
    while (capacity < 2 * (used + more)) capacity *= 2;
    if (old ? capacity == old->capacity : more == 0) return 0;
    size_t words = capacity + capacity / 2 * (kernel->num_key_arguments + 1);
    taot_tuned *table = (taot_tuned *)calloc(1, sizeof *table + words * sizeof(uint64_t));
    if (!table) return out_of_memory();
    table->outgrown = old;
    table->capacity = capacity;
    table->entries = (uint64_t *)(table + 1);
    table->keys = table->entries + capacity;
    for (size_t i = 0; i < used; i++) {
        taot_tuned_key *key = tuned_key_at(kernel, old, i);
        insert_tuned(kernel, table, key->owner, values_of(key), algo_at(old, key));
    }
    TAOT_STORE(kernel->state->tuned, table);
    return 0;
}

/* Makes calls look for their nearest winner again. One that is looking now notes its answer under the old revision. */
static void revise_tuned(taot_kernel_state *state) {
    TAOT_STORE(state->revision, stir(state->revision + 1));
    for (size_t i = 0; i < TAOT_MEMO_SIZE; i++) TAOT_STORE(state->nearest[i], 0);
}

static int remember_tuned(const taot_call *call, int32_t algo) {
    const taot_kernel *kernel = call->kernel;
    int64_t *key = (int64_t *)__builtin_alloca((kernel->num_key_arguments + 1) * sizeof(int64_t));
    for (uint32_t i = 0; i < kernel->num_key_arguments; i++) key[i] = key_value(call, i);
    pthread_mutex_lock(&load_lock);
    int status = reserve_tuned(kernel, 1);
    if (status == 0) {
        insert_tuned(kernel, kernel->state->tuned, owner_of(kernel, call->selected, call->device), key, algo);
        revise_tuned(kernel->state);
    }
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
