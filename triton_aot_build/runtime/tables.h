/* What generated code and the runtime share. All of the runtime is valid as both C99 and C++11,
 * because a project that enables only CXX cannot compile C. */
#ifndef TRITON_AOT_TABLES_H
#define TRITON_AOT_TABLES_H

#include "include/triton_aot_types.h"

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "a narrow argument is read from the first bytes of an taot_value"
#endif

#define TAOT_MAX_DEVICES 64
#define TAOT_MEMO_SIZE 256
#define TAOT_ANY_ALGO INT64_MIN
#define TAOT_TUNE (INT64_MIN + 1)   /* times the algos, unless the key is known */
#define TAOT_RETUNE (INT64_MIN + 2) /* times them even then */

typedef union {
    int64_t i; /* every integer is widened to this */
    uint64_t u;
    float f;
    double d;
    const void *p;
} taot_value;

typedef struct {
    const taot_value *args;
    int64_t num_sms, occupancy;
    const char *fault; /* set by arithmetic that has no 64-bit result */
} taot_env;

typedef struct {
    const char *name, *type;
    uint8_t rank; /* of a descriptor, else 0 */
    bool optional;
} taot_argument;

enum { TAOT_SELECT_GIVEN, TAOT_SELECT_INTEGER, TAOT_SELECT_DOUBLE, TAOT_SELECT_STRING };

/* An argument whose value picks the case: a choice, or an optional argument being NULL or not. */
typedef struct {
    uint32_t argument, kind, count;
    const void *values;
    const char *name, *listing;
} taot_selector;

/* What a launch passes besides the caller's arguments. */
typedef struct {
    const uint64_t *maps; /* 16 words for each descriptor */
    const int64_t *doubled_shapes; /* the inner extent of each in half bytes, for padded fp4 */
    void *scratch;
} taot_extras;

typedef struct {
    uint16_t argument;
    uint8_t element_size;
    bool is_float, mapped, fp4_padded;
    int data_type, swizzle;
    uint32_t box[5]; /* innermost first */
} taot_descriptor;

typedef struct {
    const char *symbol;
    /* Points at each parameter of the machine code. The driver copies from there, so narrow values need no copy. */
    void (*point_at)(const taot_value *args, const taot_extras *, const void **parameters);
    const taot_descriptor *descriptors;
    uint32_t num_descriptors;
} taot_layout;

/* A zlib stream in the library's blob. */
typedef struct {
    uint64_t offset;
    uint32_t packed_size, size;
} taot_image;

typedef struct {
    taot_image native, ptx;
    uint32_t layout, threads, shared, num_ctas, scratch_size, scratch_align;
    bool cooperative, pdl;
    const char *obstacle; /* why no driver would launch it, or NULL */
} taot_binary;

enum { TAOT_FACT_BITS = 5, TAOT_FACTS_PER_WORD = 64 / TAOT_FACT_BITS, TAOT_IS_ONE = 16 };

/* `assumes` indexes the kernel's masks. Each argument has five bits: a multiple of 2, 4, 8 and 16, and equal to 1. */
typedef struct {
    uint32_t binary, assumes;
    uint32_t large_sizes; /* a bit for each of the first arguments for which, if it is small, a later variant is faster */
    bool fallback;
} taot_variant;

typedef struct {
    int64_t (*evaluate)(taot_env *);
    int64_t expected;
    const char *name, *written; /* the name is NULL for WHERE */
    const char *listing;        /* of the values built, if they are not integers; else NULL */
} taot_check;

typedef struct {
    uint32_t first, count;
} taot_range;

/* An algo with every constant fixed. Its variants come most specific first. */
typedef struct {
    int32_t algo;
    taot_range checks, variants;
    void (*grid)(taot_env *, int64_t *);
    void (*sizes)(taot_env *, int64_t *); /* the bytes behind each of the kernel's `updated` */
    const char *constants;
} taot_instance;

/* A pointer whose memory tuning zeroes before each launch, or else restores. */
typedef struct {
    uint32_t argument;
    bool zeroed;
} taot_updated;

/* A winner is 1 + num_key_arguments values: an instance, then the key at which a profile found it fastest. */
typedef struct {
    uint64_t selection; /* the selectors' indices as the digits of one number */
    taot_range instances, winners;
    uint64_t fingerprint; /* of all that it runs; a saved tuning holds only while this stays */
    const char *choices;
} taot_case;

enum { TAOT_CONSTANT_INTEGER, TAOT_CONSTANT_VARIES, TAOT_CONSTANT_OTHER };

/* A constant or an option, over all the instances of one algo. */
typedef struct {
    int32_t algo, kind;
    const char *name;
    int64_t value;
} taot_constant;

typedef struct {
    const char *label;
    int capability; /* 0 for AMD */
    bool native, ptx;
    int least_driver, least_driver_for_ptx;
    taot_range cases, constants;
} taot_build;

typedef struct {
    struct taot_tuned *tuned;
    uint64_t revision; /* changes with what is tuned */
    struct {
        const taot_build *build;
        struct taot_resident *residents; /* one for each binary, made on first use */
    } on[TAOT_MAX_DEVICES];
    uint64_t nearest[TAOT_MEMO_SIZE] __attribute__((aligned(64)));
} taot_kernel_state;

typedef struct {
    const char *name, *grid, *built_for;
    const unsigned char *blob;
    const taot_argument *arguments;
    const taot_selector *selectors;
    const uint32_t *key_arguments;
    const taot_build *builds;
    const taot_case *cases;
    const int64_t *winners;
    const taot_instance *instances;
    const taot_check *checks;
    const taot_variant *variants;
    const uint64_t *masks;
    const taot_binary *binaries;
    const taot_layout *layouts;
    const taot_constant *constants;
    const taot_updated *updated;
    uint32_t num_updated;
    uint32_t num_arguments, num_selectors, num_key_arguments, num_builds, num_binaries, mask_words, most_parameters;
    uint32_t facts_at; /* after a call's arguments come the facts about them, laid out as a variant's mask */
    int32_t num_algos;
    bool interchangeable, has_descriptors, uses_num_sms, uses_occupancy;
    taot_kernel_state *state;
    bool *logged; /* one for each variant */
    const struct taot_estimate *estimate; /* NULL without SELECT estimate */
} taot_kernel;

/* Each library has its own copy of the runtime, so these few shared names carry its prefix. */
#define TAOT_PASTE(prefix, name) prefix##name
#define TAOT_EXPAND(prefix, name) TAOT_PASTE(prefix, name)
#define TAOT_NAME(name) TAOT_EXPAND(TAOT_PREFIX, name)

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(hidden)
extern const taot_kernel *const TAOT_NAME(kernels)[]; /* ends in NULL */
int TAOT_NAME(call)(const taot_kernel *, void *stream, const triton_aot_grid *, const taot_value *, int64_t algo);
/* Makes every check of that call and gives its algo, but launches nothing. */
int TAOT_NAME(select)(const taot_kernel *, void *stream, const triton_aot_grid *, const taot_value *, int64_t algo, int *picked);
int TAOT_NAME(constant)(const taot_kernel *, int algo, const char *name, int64_t *value);
int TAOT_NAME(write_tuning)(const char *path);
int TAOT_NAME(read_tuning)(const char *path);
int TAOT_NAME(load_all)(void);
int TAOT_NAME(unload_all)(void);
const char *TAOT_NAME(message)(void);
void TAOT_NAME(use_allocator)(const triton_aot_allocator *);
#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
