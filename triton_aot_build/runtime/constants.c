/* Tells a caller an algo's constants. */

static const taot_constant *find_constant(const taot_kernel *kernel, const taot_build *build, int algo, const char *name) {
    for (EACH(taot_constant, each, kernel->constants, build->constants)) {
        if (each->algo == algo && strcmp(each->name, name) == 0) return each;
    }
    return NULL;
}

static bool has_algo(const taot_kernel *kernel, const taot_build *build, int algo) {
    for (EACH(taot_case, each, kernel->cases, build->cases)) {
        for (EACH(taot_instance, instance, kernel->instances, each->instances)) {
            if (instance->algo == algo) return true;
        }
    }
    return false;
}

static int find_current_build(const taot_kernel *kernel, const taot_build **build) {
    taot_call call;
    taot_scope scope;
    memset(&call, 0, sizeof call);
    call.kernel = kernel;
    TAOT_TRY(open_driver());
    TAOT_TRY(enter_stream(NULL, &scope));
    TAOT_TRY(TAOT_DRIVER(get_device, (&call.device)));
    *build = build_for(kernel, &devices[call.device]);
    return *build ? 0 : explain_no_build(&call);
}

static bool are_alike(const taot_constant *one, const taot_constant *other) {
    return one && other ? one->kind == other->kind && one->value == other->value : one == other;
}

/* The driver is asked for the card only if the architectures disagree. */
static int find_build_to_ask(const taot_kernel *kernel, int algo, const char *name, const taot_build **found) {
    for (const taot_build *build = kernel->builds; build != kernel->builds + kernel->num_builds; build++) {
        if (!has_algo(kernel, build, algo)) continue;
        if (!*found) *found = build;
        if (are_alike(find_constant(kernel, *found, algo, name), find_constant(kernel, build, algo, name))) continue;
        TAOT_TRY(find_current_build(kernel, found));
        break;
    }
    if (*found && has_algo(kernel, *found, algo)) return 0;
    return fail(TRITON_AOT_ERROR_NO_VARIANT, "algo %d is left out: it did not compile or fit, or WHERE or a profile "
                "dropped it. Use another.", algo);
}

static int explain_no_constant(const taot_kernel *kernel, const taot_build *build, int algo, const char *name) {
    int status = fail(TRITON_AOT_ERROR_INVALID_ARGUMENT, "algo %d has no constant '%.100s'. It has", algo, name);
    const char *separator = " ";
    for (EACH(taot_constant, each, kernel->constants, build->constants)) {
        if (each->algo != algo) continue;
        append(&last_error, "%s%s", separator, each->name);
        separator = ", ";
    }
    append(&last_error, "%s.", *separator == ' ' ? " none" : "");
    return status;
}

static int read_constant(const taot_kernel *kernel, int algo, const char *name, int64_t *value) {
    const taot_build *build = NULL;
    if (!name || !value) return fail(TRITON_AOT_ERROR_INVALID_ARGUMENT, "%s is NULL.", name ? "value" : "name");
    TAOT_TRY(find_build_to_ask(kernel, algo, name, &build));
    const taot_constant *constant = find_constant(kernel, build, algo, name);
    if (!constant) return explain_no_constant(kernel, build, algo, name);
    if (constant->kind == TAOT_CONSTANT_VARIES)
        return fail(TRITON_AOT_ERROR_INVALID_ARGUMENT, "'%s' is not fixed by the algo: it follows a call's choices or "
                    "heuristics. Work it out from the arguments.", name);
    if (constant->kind == TAOT_CONSTANT_OTHER)
        return fail(TRITON_AOT_ERROR_INVALID_ARGUMENT, "'%s' is not a 64-bit integer or a boolean.", name);
    *value = constant->value;
    return 0;
}
