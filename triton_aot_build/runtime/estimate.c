/* SELECT estimate: the algo that the cost model expects to be fastest. model/estimate.py explains the model. */

enum { RESERVED_SHARED = 1024, ESTIMATE_BITS = 24 };
#define ESTIMATE_MASK (((uint64_t)1 << ESTIMATE_BITS) - 1)

static inline bool has_estimate(const taot_call *call) {
    return TAOT_USES_ESTIMATES && call->kernel->estimate && call->kernel->estimate->memo;
}

static inline const taot_instance_model *model_of_instance(const taot_kernel *kernel, const taot_instance *instance) {
    return &kernel->estimate->instances[instance - kernel->instances];
}

static inline const taot_variant_model *model_of_variant(const taot_kernel *kernel, const taot_pick *pick) {
    const taot_variant *first = kernel->variants + pick->instance->variants.first;
    return &model_of_instance(kernel, pick->instance)->variants[pick->variant - first];
}

/* The occupancy is worked out, since asking the driver would load every config. */
static inline taot_env modelled_env(const taot_call *call, const taot_pick *pick) {
    const taot_kernel *kernel = call->kernel;
    const taot_device *device = &devices[call->device];
    uint32_t shared = kernel->binaries[pick->variant->binary].shared;
    uint32_t by_memory = ((uint32_t)device->shared_memory + RESERVED_SHARED) / (shared + RESERVED_SHARED);
    int64_t occupancy = taot_max(1, taot_min(model_of_variant(kernel, pick)->most_resident, by_memory));
    const taot_env env = {call->env.args, kernel->uses_num_sms ? call->env.num_sms : device->num_sms, occupancy, NULL};
    return env;
}

/* Many processors divide 32 bits several times as fast as 64. */
static inline uint64_t quotient(uint64_t a, uint32_t b) { return a >> 32 ? a / b : (uint32_t)a / b; }

static inline double trips_at(const taot_cost *cost, taot_env *env, const int64_t *place, const int64_t *grid) {
    env->fault = NULL;
    int64_t trips = cost->trips ? cost->trips(env, place, grid) : 1;
    return env->fault ? 1 : (double)trips;
}

/* The square of the cycles that a launch should take, which ranks as they do. The grid is not empty. */
static inline double squared_cycles(const taot_kernel *kernel, const taot_pick *pick, taot_env *env, const int64_t *grid) {
    const int64_t origin[3] = {0, 0, 0}, corner[3] = {grid[0] - 1, grid[1] - 1, grid[2] - 1};
    /* A grid within the limits has fewer than 2^64 blocks. */
    uint64_t blocks = (uint64_t)grid[0] * (uint64_t)grid[1] * (uint64_t)grid[2] * kernel->binaries[pick->variant->binary].num_ctas;
    uint64_t later_blocks = quotient(blocks - 1, (uint32_t)env->num_sms);
    double later_waves = (double)quotient(later_blocks, (uint32_t)env->occupancy);
    double totals[TAOT_UNITS] = {0}, squares = (double)blocks * (double)blocks;
    for (EACH(taot_cost, cost, kernel->estimate->costs, model_of_variant(kernel, pick)->costs)) {
        double first = trips_at(cost, env, origin, grid), last = cost->varies ? trips_at(cost, env, corner, grid) : first;
        double longest = first > last ? first : last, mean = (first + last) / 2;
        double on_one_sm = longest + (double)later_blocks * mean;
        totals[0] += cost->cycles[0] * (longest + later_waves * mean);
        for (int unit = 1; unit < TAOT_UNITS; unit++) totals[unit] += cost->cycles[unit] * on_one_sm;
    }
    for (int unit = 0; unit < TAOT_UNITS; unit++) squares += totals[unit] * totals[unit];
    return squares;
}

/* For ranking launches whose grid is given. The kernel must have an `estimate`. */
static inline double estimated_time(const taot_call *call, const taot_pick *pick, const int64_t *grid) {
    taot_env env = modelled_env(call, pick);
    return grid[0] && grid[1] && grid[2] ? squared_cycles(call->kernel, pick, &env, grid) : 0;
}

/* False if the grid is empty, or cannot be launched. */
static inline bool find_grid(const taot_binary *binary, void (*evaluate)(taot_env *, int64_t *), taot_env *env, int64_t *grid) {
    grid[0] = grid[1] = grid[2] = 1;
    env->fault = NULL;
    evaluate(env, grid);
    if (env->fault || !axis_is_good(0, binary, grid) || !axis_is_good(1, binary, grid) || !axis_is_good(2, binary, grid))
        return false;
    return !binary->cooperative || grid[0] * binary->num_ctas * grid[1] <= env->num_sms * env->occupancy / grid[2];
}

/* Clears `by_key` if the answer depends on more than the rounded sizes, as it does at the limits of a grid. */
__attribute__((noinline, flatten)) static int64_t rank_algos(taot_call *call, bool *by_key) {
    const taot_kernel *kernel = call->kernel;
    int64_t best = TAOT_ANY_ALGO, seen = TAOT_ANY_ALGO, grid[3];
    double least = 0;
    taot_pick pick;
    for (EACH(taot_instance, instance, kernel->instances, call->selected->instances)) {
        const taot_range alone = {(uint32_t)(instance - kernel->instances), 1};
        bool runs = instance->algo != seen && pick_among(call, alone, &pick);
        call->env.fault = NULL;
        if (!runs) continue;
        seen = instance->algo;
        const taot_binary *binary = &kernel->binaries[pick.variant->binary];
        taot_env env = modelled_env(call, &pick);
        if (!find_grid(binary, model_of_instance(kernel, instance)->rounded_grid, &env, grid)) {
            *by_key = false;
            if (!find_grid(binary, instance->grid, &env, grid)) continue;
        }
        double time = squared_cycles(kernel, &pick, &env, grid);
        if (best == TAOT_ANY_ALGO || time < least) best = instance->algo, least = time;
    }
    return best;
}

/* A number for all that the ranking reads. */
static inline uint64_t estimate_key(const taot_call *call, const taot_estimate *estimate) {
    const uint32_t first = call->selected->instances.first;
    taot_env env = call->env;
    uint64_t hash = taot_mix(0, ((uint64_t)first * TAOT_MAX_DEVICES + (uint64_t)call->device) << 16 | (uint64_t)env.num_sms);
    for (uint32_t word = 0; word < call->kernel->mask_words; word++)
        hash = taot_mix(hash, call->facts[word].u & estimate->all_masks[word]);
    hash = estimate->instances[first].key(&env, hash);
    return (taot_mix(hash, env.fault != NULL) | (uint64_t)1 << 63) & ~ESTIMATE_MASK;
}

/* An entry of the memo is one word, a key above an algo, so it needs no lock. A key may sit in either word of a pair. */
static inline int64_t estimated_algo(taot_call *call) {
    const taot_estimate *estimate = call->kernel->estimate;
    if (!has_estimate(call) || call->selected->instances.count < 2) return TAOT_ANY_ALGO;
    uint64_t key = estimate_key(call, estimate), *pair = estimate->memo + (key >> 40) % (TAOT_ESTIMATES / 2) * 2;
    uint64_t newer = TAOT_LOAD(pair[0]), older = TAOT_LOAD(pair[1]);
    if ((newer & ~ESTIMATE_MASK) == key) return (int64_t)(newer & ESTIMATE_MASK);
    if ((older & ~ESTIMATE_MASK) == key) return (int64_t)(older & ESTIMATE_MASK);
    bool by_key = true;
    int64_t algo = rank_algos(call, &by_key);
    if (by_key && algo != TAOT_ANY_ALGO) {
        TAOT_STORE(pair[1], newer);
        TAOT_STORE(pair[0], key | (uint64_t)algo);
    }
    return algo;
}
