/* From a call's arguments to a variant: the case, then an instance whose checks hold, then the hints. */

#define EACH(type, item, array, range) \
    const type *item = (array) + (range).first, *item##_end = item + (range).count; item < item##_end; item++

static inline uint32_t selector_index(const taot_selector *selector, taot_value value) {
    uint32_t i = 0;
    if (selector->kind == TAOT_SELECT_GIVEN) return value.p != NULL;
    if (selector->kind == TAOT_SELECT_INTEGER) {
        while (i < selector->count && ((const int64_t *)selector->values)[i] != value.i) i++;
    } else if (selector->kind == TAOT_SELECT_DOUBLE) {
        while (i < selector->count && ((const double *)selector->values)[i] != value.d) i++;
    } else {
        for (const char *given = (const char *)value.p; i < selector->count; i++) {
            const char *built = ((const char *const *)selector->values)[i];
            if (built && given ? strcmp(built, given) == 0 : built == given) break;
        }
    }
    return i;
}

static inline const taot_case *find_case(const taot_call *call) {
    const taot_kernel *kernel = call->kernel;
    uint64_t selection = 0;
    for (uint32_t i = 0; i < kernel->num_selectors; i++) {
        const taot_selector *selector = &kernel->selectors[i];
        uint32_t index = selector_index(selector, call->env.args[selector->argument]);
        if (index == selector->count) return NULL;
        selection = selection * selector->count + index;
    }
    const taot_case *found = kernel->cases + call->build->cases.first;
    for (uint32_t count = call->build->cases.count; count > 1; count -= count / 2) {
        if (found[count / 2].selection <= selection) found += count / 2;
    }
    return found->selection == selection ? found : NULL;
}

/* The variant's assumptions that this call breaks, in one word of the mask. */
static inline uint64_t broken(const taot_call *call, const taot_variant *variant, uint32_t word) {
    return call->kernel->masks[variant->assumes + word] & ~call->facts[word].u;
}

static inline bool meets(const taot_call *call, const taot_variant *variant) {
    uint64_t any = 0;
    for (uint32_t word = 0; word < call->kernel->mask_words; word++) any |= broken(call, variant, word);
    return !any;
}

/* A multiple of 16 does not count, since the JIT would run such a variant on it too. */
static inline bool has_a_small_size(const taot_call *call, const taot_variant *variant) {
    for (uint32_t left = variant->large_sizes; TAOT_RARELY(left); left &= left - 1) {
        uint64_t size = call->env.args[__builtin_ctz(left)].u;
        if (size < 64 && size % 16) return true;
    }
    return false;
}

static inline const taot_variant *matching_variant(const taot_call *call, const taot_instance *instance) {
    for (EACH(taot_variant, variant, call->kernel->variants, instance->variants)) {
        if (meets(call, variant) && !has_a_small_size(call, variant)) return variant;
    }
    return NULL;
}

static inline const taot_check *failing_check(taot_call *call, const taot_instance *instance) {
    for (EACH(taot_check, check, call->kernel->checks, instance->checks)) {
        if (check->evaluate(&call->env) != check->expected || call->env.fault) return check;
    }
    return NULL;
}

static inline bool fits(const taot_call *call, const taot_variant *variant) {
    const taot_binary *binary = &call->kernel->binaries[variant->binary];
    if (binary->obstacle || (call->refused_cluster && binary->num_ctas >= call->refused_cluster)) return false;
    return binary->shared <= (uint32_t)devices[call->device].shared_memory;
}

/* The selected case's instances of one algo, or of all. */
static inline taot_range instances_of(const taot_call *call, int64_t algo) {
    taot_range range = call->selected->instances;
    const taot_instance *instances = call->kernel->instances;
    uint32_t end = range.first + range.count;
    if (algo == TAOT_ANY_ALGO) return range;
    for (; range.count > 1; range.count -= range.count / 2) {
        if (instances[range.first + range.count / 2 - 1].algo < algo) range.first += range.count / 2;
    }
    for (range.count = 0; range.first + range.count < end && instances[range.first + range.count].algo == algo;)
        range.count++;
    return range;
}

/* A less specialised variant that happens to fit is not tried: another algo's best will be far faster. */
static inline bool pick_among(taot_call *call, taot_range instances, taot_pick *pick) {
    for (EACH(taot_instance, instance, call->kernel->instances, instances)) {
        if (failing_check(call, instance)) {
            if (call->env.fault) return false;
            continue;
        }
        pick->instance = instance;
        pick->variant = matching_variant(call, instance);
        if (pick->variant && fits(call, pick->variant)) return true;
    }
    return false;
}
