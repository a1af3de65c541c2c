/* The text of a saved tuning, which docs/guides/tuning.md describes. An entry is one line:
 *     kernel | card | fingerprint | key | algo N | a note for people | checksum
 * The first four fields say what it is about. Of two entries about one thing, the later counts. */

#define TUNING_HEADING "triton-aot tuning version "
#define TUNING_COLUMNS "# kernel | card | fingerprint of its code | key | winner | its constants | checksum"
enum { TUNING_VERSION = 1, MOST_TUNING_BYTES = 64 << 20, MOST_TUNING_ENTRIES = 100000, LONGEST_TUNING_LINE = 8192 };
enum { FIELD_KERNEL, FIELD_CARD, FIELD_FINGERPRINT, FIELD_KEY, FIELD_ALGO, FIELD_NOTE, FIELD_CHECKSUM, NUM_FIELDS };

typedef struct {
    const char *start;
    size_t length;
} taot_span;

typedef struct {
    const char *text;
    uint32_t subject_length, order, line;
} taot_entry;

/* Entries, each of which owns its text. */
typedef struct {
    taot_entry *items;
    size_t count, capacity;
} taot_entries;

static uint32_t checksum(const char *text, size_t length) {
    uint32_t hash = 2166136261u; /* FNV-1a */
    for (size_t i = 0; i < length; i++) hash = (hash ^ (unsigned char)text[i]) * 16777619u;
    return hash;
}

/* Returns how many there are, and fills in no more than NUM_FIELDS. */
static size_t split_fields(const char *text, taot_span *fields) {
    for (size_t count = 0;; count++) {
        const char *end = text + strcspn(text, "|");
        taot_span field = {text, (size_t)(end - text)};
        if (field.length && *field.start == ' ') field.start++, field.length--;
        if (field.length && field.start[field.length - 1] == ' ') field.length--;
        if (count < NUM_FIELDS) fields[count] = field;
        if (!*end) return count + 1;
        text = end + 1;
    }
}

static bool span_is(taot_span span, const char *text) {
    return strlen(text) == span.length && memcmp(span.start, text, span.length) == 0;
}

/* Trims a line, and makes each run of blanks one space. */
static void tidy_line(char *line) {
    char *to = line;
    for (const char *from = line; *from; from++) {
        if (*from != ' ' && *from != '\t') *to++ = *from;
        else if (to != line && to[-1] != ' ') *to++ = ' ';
    }
    to[to != line && to[-1] == ' ' ? -1 : 0] = '\0';
}

static void free_entries(taot_entries *entries) {
    for (size_t i = 0; i < entries->count; i++) free((void *)(uintptr_t)entries->items[i].text);
    free(entries->items);
    memset(entries, 0, sizeof *entries);
}

/* Copies a tidy line that has all its fields. */
static int add_entry(taot_entries *entries, const char *text, uint32_t line) {
    taot_span fields[NUM_FIELDS];
    if (entries->count == entries->capacity) {
        taot_entry *items = (taot_entry *)calloc(2 * entries->count + 16, sizeof *items);
        if (!items) return out_of_memory();
        if (entries->count) memcpy(items, entries->items, entries->count * sizeof *items);
        free(entries->items);
        entries->items = items;
        entries->capacity = 2 * entries->count + 16;
    }
    char *copy = (char *)calloc(strlen(text) + 1, 1);
    if (!copy) return out_of_memory();
    split_fields(text, fields);
    const taot_entry entry = {strcpy(copy, text), (uint32_t)(fields[FIELD_ALGO].start - text), (uint32_t)entries->count, line};
    entries->items[entries->count++] = entry;
    return 0;
}

static int compare_subjects(const taot_entry *one, const taot_entry *other) {
    return strncmp(one->text, other->text, one->subject_length); /* a subject ends at its fourth bar */
}

static int compare_entries(const void *first, const void *second) {
    const taot_entry *one = (const taot_entry *)first, *other = (const taot_entry *)second;
    int order = compare_subjects(one, other);
    return order ? order : (one->order > other->order) - (one->order < other->order);
}

/* Sorts them, and keeps the last about each subject. */
static void merge_entries(taot_entries *entries) {
    size_t kept = 0;
    if (entries->count) qsort(entries->items, entries->count, sizeof *entries->items, compare_entries);
    for (size_t i = 0; i < entries->count; i++) {
        taot_entry entry = entries->items[i];
        if (i + 1 < entries->count && compare_subjects(&entry, &entries->items[i + 1]) == 0) {
            free((void *)(uintptr_t)entry.text);
        } else {
            entry.order = (uint32_t)kept;
            entries->items[kept++] = entry;
        }
    }
    entries->count = kept;
}

#define BAD_LINE(line, format, ...) fail(TRITON_AOT_ERROR_INVALID_ARGUMENT, "line %u " format, (unsigned)(line), __VA_ARGS__)
#define MEND_LINE "Delete the line, or restore the file."

static int parse_heading(const char *text, uint32_t line) {
    const size_t length = strlen(TUNING_HEADING);
    const char *version = strncmp(text, TUNING_HEADING, length) == 0 ? text + length : "";
    if (!*version || version[strspn(version, "0123456789")] || *version == '0')
        return BAD_LINE(line, "is not '" TUNING_HEADING "%d', so this is no tuning file, or a damaged one.", TUNING_VERSION);
    if (strtol(version, NULL, 10) == TUNING_VERSION) return 0;
    return BAD_LINE(line, "says version %.20s, and this library reads version %d. Build it with a newer triton-aot-build.",
                    version, TUNING_VERSION);
}

static int parse_entry(const char *text, uint32_t line, taot_entries *entries) {
    taot_span fields[NUM_FIELDS];
    char expected[16];
    size_t count = split_fields(text, fields);
    if (strlen(text) > LONGEST_TUNING_LINE) return BAD_LINE(line, "is over %d bytes long. " MEND_LINE, LONGEST_TUNING_LINE);
    if (strncmp(text, "<<<<<<<", 7) == 0) return BAD_LINE(line, "starts a merge conflict. %s", "Delete its three marker lines.");
    if (count != NUM_FIELDS) return BAD_LINE(line, "is no entry: one has %d fields, and this has %zu. " MEND_LINE, NUM_FIELDS, count);
    snprintf(expected, sizeof expected, "%08x", (unsigned)checksum(text, (size_t)(fields[FIELD_CHECKSUM].start - text)));
    if (span_is(fields[FIELD_CHECKSUM], expected)) return add_entry(entries, text, line);
    return BAD_LINE(line, "does not match its checksum: it is damaged or edited. %s", MEND_LINE);
}

/* Adds the entries of `text`, which it overwrites. Several files that were joined end to end read as one. */
static int parse_tuning(char *text, size_t size, taot_entries *entries) {
    const char *const end = text + size;
    const size_t before = entries->count;
    bool inside = false, begun = false;
    uint32_t line = 0;
    for (char *next; text < end; text = next) {
        line++;
        next = text + strcspn(text, "\r\n");
        if (next < end && !*next) return BAD_LINE(line, "has a NUL byte: the file is damaged, or is not saved as %s.", "UTF-8");
        char *line_end = next;
        next += next[0] == '\r' && next[1] == '\n' ? 2 : next < end;
        *line_end = '\0';
        if (!inside && strncmp(text, "\xef\xbb\xbf", 3) == 0) text += 3;
        tidy_line(text);
        if (!*text || *text == '#') continue;
        if (inside && strcmp(text, "end") != 0) {
            if (entries->count - before == MOST_TUNING_ENTRIES)
                return BAD_LINE(line, "is past the limit of %d entries. Split the file.", MOST_TUNING_ENTRIES);
            TAOT_TRY(parse_entry(text, line, entries));
            continue;
        }
        if (!inside && begun && strncmp(text, TUNING_HEADING, strlen(TUNING_HEADING)) != 0)
            return BAD_LINE(line, "comes after 'end'. %s", "Move it above, or delete it.");
        if (!inside) TAOT_TRY(parse_heading(text, line));
        inside = !inside;
        begun = true;
    }
    if (inside) return BAD_LINE(line, "is the last, and is not 'end': the file is cut short. %s", "Restore or delete it.");
    return begun ? 0 : fail(TRITON_AOT_ERROR_INVALID_ARGUMENT, "it is empty.");
}

/* The comment comes first: elsewhere, the loss of its newline would hide an entry. */
static void print_tuning(FILE *file, const taot_entries *entries) {
    fprintf(file, TUNING_COLUMNS "\n" TUNING_HEADING "%d\n", TUNING_VERSION);
    for (size_t i = 0; i < entries->count; i++) fprintf(file, "%s\n", entries->items[i].text);
    fputs("end\n", file);
}

/* A line being written. One that outgrows it is left with `length` past the limit. */
typedef struct {
    char text[LONGEST_TUNING_LINE + 1];
    size_t length;
} taot_line;

/* Names and constants are users' text, which must not end a field or the line. */
TAOT_PRINTF(2) static void add_text(taot_line *to, const char *format, ...) {
    va_list values;
    if (to->length > LONGEST_TUNING_LINE) return;
    char *added = to->text + to->length;
    va_start(values, format);
    to->length += (size_t)vsnprintf(added, sizeof to->text - to->length, format, values);
    va_end(values);
    for (; *added; added++) {
        if (*added == '|' || (unsigned char)*added < ' ') *added = '?';
    }
}

static void end_field(taot_line *to) {
    add_text(to, " ? ");
    if (to->length <= LONGEST_TUNING_LINE) to->text[to->length - 2] = '|';
}

/* Ends a line whose other fields are all there. */
static void add_checksum(taot_line *to) {
    if (to->length > LONGEST_TUNING_LINE) return;
    tidy_line(to->text);
    to->length = strlen(to->text);
    add_text(to, " ");
    add_text(to, "%08x", (unsigned)checksum(to->text, to->length));
}
