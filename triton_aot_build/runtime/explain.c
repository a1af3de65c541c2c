/* Puts dispatch into words: why nothing could run, and, with TRITON_AOT_LOG, what does. */

TAOT_COLD static int explain_no_build(const taot_call *call) {
    const taot_device *device = &devices[call->device];
    return fail(TRITON_AOT_ERROR_UNSUPPORTED_GPU, "device %d (%s) is %s, but the kernel is built for %s. Add %s to ARCHS.",
                call->device, device->name, device->label, call->kernel->built_for, device->label);
}

static void append_selector(const taot_call *call, const taot_selector *selector) {
    const char *name = selector->name;
    taot_value value = call->env.args[selector->argument];
    if (selector->kind == TAOT_SELECT_INTEGER)
        append(&last_error, "%s = %lld", name, (long long)value.i);
    else if (selector->kind == TAOT_SELECT_DOUBLE)
        append(&last_error, "%s = %.17g", name, value.d);
    else if (selector->kind == TAOT_SELECT_STRING && value.p)
        append(&last_error, "%s = '%.100s'", name, (const char *)value.p);
    else
        append(&last_error, "%s %s", name, value.p ? "given" : "= NULL");
}

TAOT_COLD static int explain_no_case(const taot_call *call) {
    const taot_kernel *kernel = call->kernel;
    const taot_range all = {0, kernel->num_selectors};
    int status = fail(TRITON_AOT_ERROR_NO_VARIANT, "no variant is built for ");
    for (EACH(taot_selector, selector, kernel->selectors, all)) {
        if (selector_index(selector, call->env.args[selector->argument]) < selector->count) continue;
        append_selector(call, selector);
        append(&last_error, "; built: %s. Add the value to CHOICES.", selector->listing);
        return status;
    }
    for (EACH(taot_selector, selector, kernel->selectors, all)) {
        append_selector(call, selector);
        append(&last_error, ", ");
    }
    append(&last_error, "on %s: WHERE or a heuristic's CHOICES rules that out.", call->build->label);
    return status;
}

static uint32_t masked_arguments(const taot_kernel *kernel) {
    uint32_t room = TAOT_FACTS_PER_WORD * kernel->mask_words;
    return kernel->num_arguments < room ? kernel->num_arguments : room;
}

static unsigned bits_of(uint64_t word, uint32_t argument) {
    return word >> TAOT_FACT_BITS * (argument % TAOT_FACTS_PER_WORD) & ((1 << TAOT_FACT_BITS) - 1);
}

/* What a variant assumes of an argument: 1, the number that it is a multiple of, or 0 for nothing. */
static int assumed_of(const taot_kernel *kernel, const taot_variant *variant, uint32_t argument) {
    unsigned bits = bits_of(kernel->masks[variant->assumes + argument / TAOT_FACTS_PER_WORD], argument);
    return bits == TAOT_IS_ONE ? 1 : bits ? (int)bits + 1 : 0;
}

static bool is_broken(const taot_call *call, const taot_variant *variant, uint32_t argument) {
    return bits_of(broken(call, variant, argument / TAOT_FACTS_PER_WORD), argument) != 0;
}

/* Among an instance's variants, or only its fast ones, that with the fewest broken assumptions. */
static const taot_variant *nearest_variant(const taot_call *call, const taot_instance *instance, bool only_fast) {
    const taot_variant *nearest = NULL;
    int fewest = INT32_MAX;
    for (EACH(taot_variant, variant, call->kernel->variants, instance->variants)) {
        int count = 0;
        for (uint32_t i = 0; i < masked_arguments(call->kernel); i++) count += is_broken(call, variant, i);
        if (count <= fewest && !(only_fast && variant->fallback)) nearest = variant, fewest = count;
    }
    return nearest;
}

static void append_broken(taot_text *to, const taot_call *call, const taot_variant *variant, bool as_hints) {
    const char *separator = "";
    for (uint32_t i = 0; i < masked_arguments(call->kernel); i++) {
        const taot_argument *argument = &call->kernel->arguments[i];
        int assumed = assumed_of(call->kernel, variant, i);
        if (!is_broken(call, variant, i)) continue;
        if (as_hints)
            append(to, "%s%s=%s:any%s", separator, argument->name, argument->type, argument->optional ? "|None" : "");
        else if (argument->type[0] == '*')
            append(to, "%s'%s' (%p) is not aligned to %d bytes", separator, argument->name, call->env.args[i].p, assumed);
        else
            append(to, "%s'%s' (%lld) is not %s%d", separator, argument->name, (long long)call->env.args[i].i,
                   assumed == 1 ? "" : "a multiple of ", assumed);
        separator = ", ";
    }
}

static int explain_check(taot_call *call, taot_range instances, const taot_check *failed) {
    int64_t value = failed->evaluate(&call->env);
    if (call->env.fault) return fail(TRITON_AOT_ERROR_INVALID_ARGUMENT, "'%s' %s.", failed->written, call->env.fault);
    if (!failed->name) return fail(TRITON_AOT_ERROR_NO_VARIANT, "the arguments break WHERE '%s'.", failed->written);
    if (failed->listing)
        return fail(TRITON_AOT_ERROR_NO_VARIANT, "no variant is built for this value of %s = %s; built: %s. Add it to CHOICES.",
                    failed->name, failed->written, failed->listing);
    int status = fail(TRITON_AOT_ERROR_NO_VARIANT, "no variant is built for %s = %s, which is %lld; built:", failed->name,
                      failed->written, (long long)value);
    const char *listed = last_error.text + strlen(last_error.text);
    for (EACH(taot_instance, instance, call->kernel->instances, instances)) {
        for (EACH(taot_check, check, call->kernel->checks, instance->checks)) {
            char item[32];
            snprintf(item, sizeof item, " %lld,", (long long)check->expected);
            if (check->evaluate == failed->evaluate && !strstr(listed, item)) append(&last_error, "%s", item);
        }
    }
    append(&last_error, " and no other. Add the value to CHOICES, or pass arguments that agree with the heuristic.");
    return status;
}

/* Speaks of the instance that came nearest to running. */
TAOT_COLD static int explain_no_pick(taot_call *call, int64_t algo) {
    taot_range instances = instances_of(call, algo);
    const taot_check *furthest = NULL;
    const taot_instance *unpromised = NULL;
    const char *obstacle = NULL;
    ptrdiff_t most_passed = -1;
    uint32_t least_shared = UINT32_MAX;
    call->env.fault = NULL;
    for (EACH(taot_instance, instance, call->kernel->instances, instances)) {
        const taot_check *check = failing_check(call, instance);
        const taot_variant *variant = matching_variant(call, instance);
        if (call->env.fault) return explain_check(call, instances, check);
        if (check) {
            ptrdiff_t passed = check - (call->kernel->checks + instance->checks.first);
            if (passed > most_passed) furthest = check, most_passed = passed;
        } else if (!variant) {
            unpromised = instance;
        } else if (call->kernel->binaries[variant->binary].obstacle) {
            obstacle = call->kernel->binaries[variant->binary].obstacle;
        } else if (call->kernel->binaries[variant->binary].shared < least_shared) {
            least_shared = call->kernel->binaries[variant->binary].shared;
        }
    }
    if (least_shared != UINT32_MAX)
        return fail(TRITON_AOT_ERROR_NO_VARIANT, "it needs at least %u bytes of shared memory, and %s has %d. Add a "
                    "config with smaller blocks or fewer stages.", (unsigned)least_shared, devices[call->device].name,
                    devices[call->device].shared_memory);
    if (unpromised) {
        int status = fail(TRITON_AOT_ERROR_NO_VARIANT, "the call breaks what the signature promises: ");
        append_broken(&last_error, call, nearest_variant(call, unpromised, false), false);
        append(&last_error, ". Pass such arguments, or end the hint in '?' to keep a fallback.");
        return status;
    }
    if (obstacle) return fail(TRITON_AOT_ERROR_NO_VARIANT, "it cannot run on %s: %s.", call->build->label, obstacle);
    if (furthest) return explain_check(call, instances, furthest);
    return fail(TRITON_AOT_ERROR_NO_VARIANT, "algo %lld is left out on %s for these choices: it did not compile or "
                "fit, or WHERE or a profile dropped it. Use another.", (long long)algo, call->build->label);
}

/* It is none if the call could have run a fast variant, and passed it over. */
static bool is_a_fallback(const taot_call *call, const taot_pick *pick) {
    if (!pick->variant->fallback) return false;
    const taot_variant *faster = nearest_variant(call, pick->instance, true);
    return !faster || !meets(call, faster);
}

/* Adds nothing unless the pick is a fallback. */
static void append_fallback(taot_text *to, const taot_call *call, const taot_pick *pick) {
    if (!is_a_fallback(call, pick)) return;
    const taot_variant *faster = nearest_variant(call, pick->instance, true);
    append(to, "; a slower fallback");
    if (!faster) return;
    append(to, ", because ");
    append_broken(to, call, faster, false);
    if (strchr(call->kernel->name, '/')) { /* inside a function, whose signature does not name these arguments */
        append(to, ". If that is usual, run triton-aot record, and give the function that PROFILE");
        return;
    }
    append(to, ". If that is usual, the hint ");
    append_broken(to, call, faster, true);
    append(to, " keeps the other arguments specialised");
}

TAOT_COLD static void log_first_pick(const taot_call *call, const taot_pick *pick) {
    const taot_kernel *kernel = call->kernel;
    if (__atomic_exchange_n(&kernel->logged[pick->variant - kernel->variants], true, __ATOMIC_RELAXED)) return;
    taot_text assumed = {""}, advice = {""};
    for (uint32_t i = 0; i < masked_arguments(kernel); i++) {
        int value = assumed_of(kernel, pick->variant, i);
        if (value) append(&assumed, " %s:%d", kernel->arguments[i].name, value);
    }
    append_fallback(&advice, call, pick);
    fprintf(stderr, "triton-aot: %s: %s%s, algo %d (%s), assumes%s%s\n", kernel->name, call->build->label,
            needs_ptx(call->build, &devices[call->device]) ? " PTX" : "", (int)pick->instance->algo, pick->instance->constants,
            assumed.text[0] ? assumed.text : " nothing", advice.text);
}
