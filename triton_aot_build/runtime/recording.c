/* Notes calls and tuning results for `triton-aot record`, which names a folder in the environment.
 *
 * A note is one line, appended at once and in one write, so nothing is left to do at exit. Its fields are tab-separated:
 *     version, kernel, architecture, entry point, algo, constants, a field for each argument, "."
 * An argument's field is its name, roles, value and type. profiles/library_notes.py reads them, also those of libraries
 * that earlier releases built. A note that cannot be written is tried again at the next such call. */
#include <errno.h>
#include <sys/auxv.h>
#include <unistd.h>

#define TAOT_QUOTE(text) #text
#define TAOT_QUOTED(text) TAOT_QUOTE(text)

enum { NOTE_VERSION = 1, NOTED_WAYS = 8 };

#ifndef __cplusplus /* strict C99 hides it */
FILE *open_memstream(char **, size_t *);
#endif

static pthread_once_t recording_checked = PTHREAD_ONCE_INIT;
static char record_folder[4000]; /* empty unless recording */
static bool is_emulated, kernels_listed;
static uint64_t noted[1 << 14]; /* hashes of notes. One that is forgotten is only written again */

static void check_recording(void) {
    const char *folder = getenv("TRITON_AOT_RECORD_FOLDER");
    if (folder && strlen(folder) < sizeof record_folder && !getauxval(AT_SECURE)) strcpy(record_folder, folder);
    is_emulated = getenv("TRITON_AOT_EMULATED") != NULL;
}

static bool is_recording(void) {
    pthread_once(&recording_checked, check_recording);
    return record_folder[0] != '\0';
}

typedef struct {
    const char *entry_point;
    const taot_instance *instance; /* NULL if none can run */
    int64_t algo;                  /* or -1 */
    bool is_winner;
} taot_note;

static bool may_have_hint(const taot_argument *argument) {
    return argument->type[0] == '*' || argument->type[0] == 'i' || argument->type[0] == 'u';
}

static const taot_selector *selector_named(const taot_kernel *kernel, const char *name) {
    for (uint32_t i = 0; i < kernel->num_selectors; i++) {
        if (strcmp(kernel->selectors[i].name, name) == 0) return &kernel->selectors[i];
    }
    return NULL;
}

/* Roles: `k` in a winner's key, `c` a choice, `g` or `n` an optional argument that is given or not, `h` may have a hint. */
static void print_value(FILE *to, const taot_call *call, const taot_note *note, uint32_t i) {
    const taot_kernel *kernel = call->kernel;
    const taot_selector *selector = selector_named(kernel, kernel->arguments[i].name);
    const taot_value value = call->env.args[i];
    for (uint32_t k = 0; note->is_winner && k < kernel->num_key_arguments; k++) {
        if (kernel->key_arguments[k] == i) fputc('k', to);
    }
    if (selector) fputc(selector->kind != TAOT_SELECT_GIVEN ? 'c' : call->env.args[selector->argument].p ? 'g' : 'n', to);
    if (selector && selector->kind == TAOT_SELECT_STRING) {
        fputs(value.p ? " x" : " -", to);
        for (const unsigned char *letter = (const unsigned char *)value.p; letter && *letter; letter++) fprintf(to, "%02x", *letter);
    } else if (selector && selector->kind != TAOT_SELECT_GIVEN) {
        fprintf(to, " %lld", (long long)value.i); /* of a double, its bits */
    } else if (may_have_hint(&kernel->arguments[i])) {
        fprintf(to, "h %lld", (long long)value.i);
    } else {
        fputs(" -", to);
    }
}

/* With no call, it says only that the library has this kernel. */
static void print_note(FILE *to, const taot_kernel *kernel, const taot_call *call, const taot_note *note) {
    const char *name = kernel->name + strlen(TAOT_QUOTED(TAOT_PREFIX)) - strlen("aot_");
    /* The first newline ends whatever a full disk left of the note before. */
    fprintf(to, "\n%d\t%s\t%s\t%s\t%lld\t%s", NOTE_VERSION, name, call ? call->build->label : "", note->entry_point,
            (long long)note->algo, note->instance ? note->instance->constants : "-");
    for (uint32_t i = 0; i < kernel->num_arguments; i++) {
        fprintf(to, "\t%s ", kernel->arguments[i].name);
        if (call) print_value(to, call, note, i);
        fprintf(to, "%s %s", call ? "" : " -", kernel->arguments[i].type);
    }
    fputs("\t.\n", to);
}

/* The file is opened each time, since a program may close descriptors that it does not know. */
static bool write_note(const taot_kernel *kernel, const taot_call *call, const taot_note *note) {
    char path[sizeof record_folder + 32], *text = NULL;
    size_t size = 0;
    FILE *memory = open_memstream(&text, &size), *file = NULL;
    if (!memory) return false;
    print_note(memory, kernel, call, note);
    bool is_whole = !ferror(memory);
    snprintf(path, sizeof path, "%s/%ld.calls", record_folder, (long)getpid());
    if (fclose(memory) == 0 && is_whole && text) file = fopen(path, "ae");
    bool written = file && write(fileno(file), text, size) == (ssize_t)size;
    if (file) fclose(file);
    free(text);
    return written;
}

/* So that a declared kernel which the program never calls is known to be unused, and not missing. */
static void list_kernels(void) {
    const taot_note note = {"", NULL, -1, false};
    bool written = true;
    for (const taot_kernel *const *kernel = TAOT_NAME(kernels); *kernel && written; kernel++) {
        if (!strchr((*kernel)->name, '/')) written = write_note(*kernel, NULL, &note);
    }
    if (written) TAOT_STORE(kernels_listed, true);
}

static uint64_t note_hash(const taot_call *call, const taot_note *note) {
    const taot_kernel *kernel = call->kernel;
    uint64_t hash = stir((uintptr_t)call->selected);
    hash = stir(stir(stir(hash + (uintptr_t)note->instance) + (uint64_t)note->algo) + (uint64_t)note->entry_point[0]);
    for (uint32_t i = 0; i < kernel->num_arguments; i++) {
        const taot_value value = call->env.args[i];
        if (may_have_hint(&kernel->arguments[i])) hash = stir(hash + (taot_multiples(value) | taot_is_one(value)));
    }
    return (note->is_winner ? stir(hash + key_hash(call)) : hash) | 1;
}

/* A note counts as made only once it is written, so a thread that finds it may end the process at once. */
static void make_note(const taot_call *call, const taot_note *note, bool even_again) {
    const uint64_t hash = note_hash(call, note);
    uint64_t *ways = &noted[(hash >> 8) % TAOT_COUNT(noted) / NOTED_WAYS * NOTED_WAYS], entry = 0;
    size_t way = 0;
    while (way < NOTED_WAYS && (entry = TAOT_LOAD(ways[way])) != 0 && entry != hash) way++;
    if (entry == hash && !even_again) return;
    int earlier_errno = errno, cancellation = 0;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
    if (!TAOT_LOAD(kernels_listed)) list_kernels();
    if (write_note(call->kernel, call, note)) TAOT_STORE(ways[way < NOTED_WAYS ? way : (hash >> 1) % NOTED_WAYS], hash);
    pthread_setcancelstate(cancellation, &cancellation);
    errno = earlier_errno;
}

static bool has_empty_grid(const taot_call *call, const taot_instance *instance) {
    int64_t axes[3] = {1, 1, 1};
    taot_env env = call->env;
    if (call->given_grid) return !call->given_grid->x || !call->given_grid->y || !call->given_grid->z;
    if (instance && !call->kernel->uses_occupancy) instance->grid(&env, axes);
    return !axes[0] || !axes[1] || !axes[2];
}

/* Whether tuning, a saved tuning or a profile found this instance the fastest at exactly this key. */
static bool has_won(const taot_call *call, const taot_instance *instance) {
    if (is_tuned(call)) {
        uint64_t entry = TAOT_LOAD(*tuned_entry(TAOT_LOAD(call->kernel->state->tuned), key_hash(call)));
        return (entry & ALGO_MASK) == (uint64_t)instance->algo;
    }
    for (uint32_t i = 0; i < call->selected->winners.count; i++) {
        const int64_t *winner = winner_at(call, i);
        if (call->kernel->instances + winner[0] == instance && key_distance(call, winner + 1) == 1) return true;
    }
    return false;
}

/* `algo` is a number or TAOT_ANY_ALGO. `instance` is what will run, or NULL if nothing can. */
TAOT_COLD static void record_call(const taot_call *call, int64_t algo, const taot_instance *instance) {
    taot_note note = {"algo", instance, algo, false};
    if (!is_recording() || has_empty_grid(call, instance)) return;
    if (algo == TAOT_ANY_ALGO) {
        note.is_winner = instance && !is_emulated && has_won(call, instance);
        note.entry_point = note.is_winner ? "tune" : "plain";
        note.algo = instance ? instance->algo : -1;
    }
    make_note(call, &note, false);
}

/* `winner` is NULL until the timing has ended well. The emulator's times mean nothing. */
TAOT_COLD static void record_tuning(const taot_call *call, const taot_instance *winner) {
    if (!is_recording() || has_empty_grid(call, winner)) return;
    const bool counts = winner && !is_emulated;
    const taot_note note = {"tune", counts ? winner : NULL, counts ? winner->algo : -1, counts};
    make_note(call, &note, counts);
}
