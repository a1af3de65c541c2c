/* Saves and loads what tuning found. */

/* Loaded entries that fit no kernel or card here. Saving writes them back. Guarded by load_lock. */
static taot_entries left_aside;

static void describe_card(taot_line *to, int device) {
    add_text(to, "%s, %s, %d SMs", devices[device].name, devices[device].label, devices[device].num_sms);
}

static int add_tuned_entry(taot_entries *entries, const taot_kernel *kernel, taot_tuned_key *key, int32_t algo) {
    const taot_case *selected = &kernel->cases[key->owner / TAOT_MAX_DEVICES];
    const int device = (int)(key->owner % TAOT_MAX_DEVICES);
    taot_line line;
    line.length = 0;
    add_text(&line, "%s", kernel->name);
    end_field(&line);
    describe_card(&line, device);
    end_field(&line);
    add_text(&line, "%016llx", (unsigned long long)selected->fingerprint);
    end_field(&line);
    for (uint32_t i = 0; i < kernel->num_key_arguments; i++)
        add_text(&line, "%s=%lld ", kernel->arguments[kernel->key_arguments[i]].name, (long long)values_of(key)[i]);
    end_field(&line);
    add_text(&line, "algo %d", (int)algo);
    end_field(&line);
    add_text(&line, "%s", selected->choices);
    for (EACH(taot_constant, each, kernel->constants, build_for(kernel, &devices[device])->constants)) {
        if (each->algo == algo && each->kind == TAOT_CONSTANT_INTEGER && line.length < LONGEST_TUNING_LINE / 2)
            add_text(&line, " %.100s=%lld", each->name, (long long)each->value);
    }
    end_field(&line);
    add_checksum(&line);
    if (line.length <= LONGEST_TUNING_LINE) return add_entry(entries, line.text, 0);
    return fail(TRITON_AOT_ERROR_INVALID_ARGUMENT, "an entry for %s would be over %d bytes long. Give it a shorter key.",
                kernel->name, LONGEST_TUNING_LINE);
}

static int add_tuned_entries(taot_entries *entries) {
    for (const taot_kernel *const *kernel = TAOT_NAME(kernels); *kernel; kernel++) {
        const taot_tuned *table = TAOT_LOAD((*kernel)->state->tuned);
        for (size_t i = 0, used = table ? TAOT_LOAD(table->used) : 0; i < used; i++) {
            taot_tuned_key *key = tuned_key_at(*kernel, table, i);
            TAOT_TRY(add_tuned_entry(entries, *kernel, key, algo_at(table, key)));
        }
    }
    return 0;
}

static int copy_entries(taot_entries *to, const taot_entries *from) {
    for (size_t i = 0; i < from->count; i++) TAOT_TRY(add_entry(to, from->items[i].text, 0));
    return 0;
}

static int file_failed(int error) {
    if (error == ENOMEM) return out_of_memory();
    return error ? fail(TRITON_AOT_ERROR_INVALID_ARGUMENT, "%s.", file_problem(error)) : 0;
}

/* To save, the file may be missing or empty, as one just made by mkstemp is. */
static int read_tuning(const char *path, bool to_save, taot_entries *entries) {
    char *text = NULL;
    size_t size = 0;
    int error = read_file(path, MOST_TUNING_BYTES, &text, &size), status = 0;
    if (error == EFBIG)
        status = fail(TRITON_AOT_ERROR_INVALID_ARGUMENT, "it is over the limit of %d MiB.", MOST_TUNING_BYTES >> 20);
    else if (error != 0)
        status = to_save && error == ENOENT ? 0 : file_failed(error);
    else if (size || !to_save)
        status = parse_tuning(text, size, entries);
    free(text);
    return status;
}

/* What this library uses outranks what the file has, which may be newer than what was left aside. */
static int gather_entries(const char *path, taot_entries *entries) {
    size_t bytes = 256; /* the lines that are not entries */
    pthread_mutex_lock(&load_lock);
    int status = copy_entries(entries, &left_aside);
    pthread_mutex_unlock(&load_lock);
    TAOT_TRY(status);
    TAOT_TRY(read_tuning(path, true, entries));
    TAOT_TRY(add_tuned_entries(entries));
    merge_entries(entries);
    for (size_t i = 0; i < entries->count; i++) bytes += strlen(entries->items[i].text) + 1;
    if (entries->count <= MOST_TUNING_ENTRIES && bytes <= MOST_TUNING_BYTES) return 0;
    return fail(TRITON_AOT_ERROR_INVALID_ARGUMENT, "it would have %zu entries in %zu MiB, and the limits are %d and %d.",
                entries->count, bytes >> 20, MOST_TUNING_ENTRIES, MOST_TUNING_BYTES >> 20);
}

static int save_tuning_file(const char *path) {
    taot_entries entries = {NULL, 0, 0};
    taot_replacement replacement;
    TAOT_TRY(file_failed(begin_replacement(&replacement, path)));
    int status = gather_entries(replacement.path, &entries);
    if (status == 0) status = file_failed(open_replacement(&replacement));
    if (status == 0) print_tuning(replacement.file, &entries);
    int error = end_replacement(&replacement, status == 0);
    free_entries(&entries);
    return status ? status : file_failed(error);
}

/* Reads a label and the decimal number after it, then a space. */
static bool read_number(const char **at, const char *label, char between, int64_t *value) {
    const size_t length = strlen(label);
    char *end;
    if (strncmp(*at, label, length) != 0 || (*at)[length] != between) return false;
    errno = 0;
    *value = strtoll(*at + length + 1, &end, 10);
    if (errno != 0 || end == *at + length + 1 || *end != ' ') return false;
    *at = end + 1;
    return true;
}

static bool read_result(const taot_kernel *kernel, const taot_span *fields, int64_t *key, int64_t *algo) {
    const char *at = fields[FIELD_KEY].start;
    for (uint32_t i = 0; i < kernel->num_key_arguments; i++) {
        if (!read_number(&at, kernel->arguments[kernel->key_arguments[i]].name, '=', &key[i])) return false;
    }
    if (*at != '|') return false;
    at = fields[FIELD_ALGO].start;
    return read_number(&at, "algo", ' ', algo) && *at == '|' && *algo >= 0 && *algo < kernel->num_algos;
}

static bool is_card(taot_span card, int device) {
    taot_line line;
    line.length = 0;
    describe_card(&line, device);
    tidy_line(line.text);
    return span_is(card, line.text);
}

/* Counts the cases and devices that an entry is for, and with `inserting`, makes it their result. */
static int place_entry(const taot_kernel *kernel, const taot_entry *entry, bool inserting, size_t *places) {
    int64_t *key = (int64_t *)__builtin_alloca((kernel->num_key_arguments + 1) * sizeof(int64_t)), algo = 0;
    taot_span fields[NUM_FIELDS];
    split_fields(entry->text, fields);
    const uint64_t fingerprint = strtoull(fields[FIELD_FINGERPRINT].start, NULL, 16);
    for (int device = 0; device < num_devices; device++) {
        const taot_build *build = build_for(kernel, &devices[device]);
        if (!build || !is_card(fields[FIELD_CARD], device)) continue;
        for (EACH(taot_case, each, kernel->cases, build->cases)) {
            if (each->fingerprint != fingerprint) continue;
            if (!read_result(kernel, fields, key, &algo))
                return BAD_LINE(entry->line, "has a key or an algo that %s does not have. " MEND_LINE, kernel->name);
            if (inserting) insert_tuned(kernel, kernel->state->tuned, owner_of(kernel, each, device), key, (int32_t)algo);
            ++*places;
        }
    }
    return 0;
}

static bool is_about(const taot_entry *entry, const taot_kernel *kernel) {
    const size_t length = strlen(kernel->name);
    return strncmp(entry->text, kernel->name, length) == 0 && entry->text[length] == ' ';
}

/* Does all that can fail: checks the entries, makes room for those that fit, and copies the others to `aside`. */
static int prepare_entries(const taot_entries *entries, bool *fitting, taot_entries *aside) {
    for (const taot_kernel *const *kernel = TAOT_NAME(kernels); *kernel; kernel++) {
        size_t places = 0;
        for (size_t i = 0; i < entries->count; i++) {
            const size_t before = places;
            if (is_about(&entries->items[i], *kernel)) TAOT_TRY(place_entry(*kernel, &entries->items[i], false, &places));
            fitting[i] |= places > before;
        }
        TAOT_TRY(reserve_tuned(*kernel, places));
    }
    TAOT_TRY(copy_entries(aside, &left_aside));
    for (size_t i = 0; i < entries->count; i++) {
        if (!fitting[i]) TAOT_TRY(add_entry(aside, entries->items[i].text, 0));
    }
    merge_entries(aside);
    return 0;
}

static void insert_entries(const taot_entries *entries) {
    for (const taot_kernel *const *kernel = TAOT_NAME(kernels); *kernel; kernel++) {
        size_t places = 0;
        for (size_t i = 0; i < entries->count; i++) {
            if (is_about(&entries->items[i], *kernel)) place_entry(*kernel, &entries->items[i], true, &places);
        }
        if (places) revise_tuned((*kernel)->state);
    }
}

static void log_loading(const char *path, const taot_entries *entries, const bool *fitting) {
    size_t used = 0, ours = 0;
    for (size_t i = 0; i < entries->count; i++) {
        used += fitting[i];
        for (const taot_kernel *const *kernel = TAOT_NAME(kernels); *kernel; kernel++) ours += is_about(&entries->items[i], *kernel);
    }
    fprintf(stderr, "triton-aot: %s: entries used: %zu; for another card or a changed kernel: %zu; for other kernels: %zu\n",
            path, used, ours - used, entries->count - ours);
}

static int use_entries(const char *path, const taot_entries *entries) {
    taot_entries aside = {NULL, 0, 0};
    bool *fitting = (bool *)calloc(entries->count + 1, sizeof(bool));
    if (!fitting) return out_of_memory();
    pthread_mutex_lock(&load_lock);
    prepare_once();
    int status = prepare_entries(entries, fitting, &aside);
    if (status == 0) insert_entries(entries);
    free_entries(status == 0 ? &left_aside : &aside);
    if (status == 0) left_aside = aside;
    pthread_mutex_unlock(&load_lock);
    if (status == 0 && TAOT_LOAD(logging)) log_loading(path, entries, fitting);
    free(fitting);
    return status;
}

static int load_tuning_file(const char *path) {
    taot_entries entries = {NULL, 0, 0};
    int status = read_tuning(path, false, &entries);
    if (status == 0) status = use_entries(path, &entries);
    free_entries(&entries);
    return status;
}

/* The driver names the cards. */
static int with_tuning_file(int (*function)(const char *), const char *verb, const char *path) {
    if (!path || !*path) return fail(TRITON_AOT_ERROR_INVALID_ARGUMENT, "cannot %s tuning: the path is %s.", verb, path ? "empty" : "NULL");
    int status = open_driver();
    if (status == 0) {
        taot_caller *caller = enter_gate();
        status = function(path);
        leave_gate(caller);
    }
    if (status == 0) return 0;
    const taot_text cause = last_error;
    return fail(status, "cannot %s the tuning file '%.400s': %s", verb, path, cause.text);
}

int TAOT_NAME(write_tuning)(const char *path) { return with_tuning_file(save_tuning_file, "save", path); }

int TAOT_NAME(read_tuning)(const char *path) { return with_tuning_file(load_tuning_file, "load", path); }
