/* Which algo a plain call tries first: the one tuned for its key, else the nearest winner, tuned or in the profile,
 * else the estimate's. */

#define NO_WINNER ALGO_MASK
#define NEAR 2.0 /* a tuned key that is further away than this says less than an estimate does */

typedef struct {
    uint64_t algo;
    double distance;
    bool agrees; /* it won with this call's heuristic values, or they are not known */
} taot_neighbour;

static inline const int64_t *winner_at(const taot_call *call, uint32_t i) {
    return call->kernel->winners + (size_t)(call->selected->winners.first + i) * (call->kernel->num_key_arguments + 1);
}

/* Keys are sizes, so they are compared by ratio. */
static inline double key_distance(const taot_call *call, const int64_t *key) {
    double distance = 1;
    for (uint32_t i = 0; i < call->kernel->num_key_arguments; i++) {
        int64_t value = key_value(call, i);
        if (value == key[i]) continue;
        double ours = __builtin_fabs((double)value) + 1, theirs = __builtin_fabs((double)key[i]) + 1;
        distance *= (ours < theirs ? theirs / ours : ours / theirs) * ((value < 0) == (key[i] < 0) ? 1 : 2);
    }
    return distance;
}

/* Of two that are as near, the lower algo wins, so that the order of tuning does not matter. */
static taot_neighbour nearest_tuned(const taot_call *call) {
    const taot_tuned *table = TAOT_LOAD(call->kernel->state->tuned);
    const uint32_t owner = owner_of(call->kernel, call->selected, call->device);
    taot_neighbour nearest = {NO_WINNER, has_estimate(call) ? NEAR : __builtin_inf(), false};
    for (size_t i = 0, used = table ? TAOT_LOAD(table->used) : 0; i < used; i++) {
        taot_tuned_key *key = tuned_key_at(call->kernel, table, i);
        if (key->owner != owner) continue;
        double distance = key_distance(call, values_of(key));
        if (distance > nearest.distance) continue;
        const taot_neighbour each = {(uint64_t)algo_at(table, key), distance, true};
        if (distance < nearest.distance || each.algo < nearest.algo) nearest = each;
    }
    return nearest;
}

/* A profile's winner must be nearer than a tuned one. If it had other heuristic values, it comes after all the rest. */
__attribute__((noinline)) static uint64_t nearest_winner(taot_call *call) {
    taot_neighbour nearest = nearest_tuned(call);
    for (uint32_t i = 0; i < call->selected->winners.count; i++) {
        const int64_t *winner = winner_at(call, i);
        const taot_instance *instance = &call->kernel->instances[winner[0]];
        const taot_neighbour each = {(uint64_t)instance->algo, key_distance(call, winner + 1), !failing_check(call, instance)};
        call->env.fault = NULL;
        bool is_better = each.agrees == nearest.agrees ? each.distance < nearest.distance : each.agrees;
        if (nearest.algo == NO_WINNER || is_better) nearest = each;
    }
    return nearest.algo;
}

/* A number for this call's heuristic values, on which a profile's nearest winner depends as well as on the key. */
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

static inline uint64_t recall_nearest_winner(taot_call *call, uint64_t hash) {
    taot_kernel_state *state = call->kernel->state;
    if (call->selected->winners.count) hash ^= heuristic_outcome(call) << 32;
    hash = as_entry(hash ^ TAOT_LOAD(state->revision));
    /* A key may sit in any word of one cache line. */
    uint64_t *line = &state->nearest[(hash >> ALGO_BITS) % TAOT_MEMO_SIZE & ~(uint64_t)7], entry;
    size_t way = 0;
    for (; way < 8 && (entry = TAOT_LOAD(line[way])) != 0; way++) {
        if ((entry & ~ALGO_MASK) == hash) return entry & ALGO_MASK;
    }
    entry = hash | nearest_winner(call);
    TAOT_STORE(line[way < 8 ? way : hash >> 40 & 7], entry);
    return entry & ALGO_MASK;
}

static inline int64_t preferred_algo(taot_call *call) {
    const taot_tuned *tuned = TAOT_LOAD(call->kernel->state->tuned);
    if (tuned || call->selected->winners.count) {
        uint64_t hash = key_hash(call), entry = tuned ? TAOT_LOAD(*tuned_entry(tuned, hash)) : 0;
        uint64_t algo = (entry & ~ALGO_MASK) == hash ? entry & ALGO_MASK : recall_nearest_winner(call, hash);
        if (algo != NO_WINNER) return (int64_t)algo;
    }
    return estimated_algo(call);
}
