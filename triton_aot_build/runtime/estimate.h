/* The cost model's tables, for a kernel with SELECT estimate. */
#ifndef TRITON_AOT_ESTIMATE_H
#define TRITON_AOT_ESTIMATE_H

#include "arithmetic.h"

#define TAOT_UNITS 5
#define TAOT_ESTIMATES 2048

/* A part of a block's code. `place` is the block's in the grid. */
typedef struct {
    int64_t (*trips)(taot_env *, const int64_t *place, const int64_t *grid); /* NULL for once */
    bool varies;                 /* with the place */
    uint32_t cycles[TAOT_UNITS]; /* of one trip: its latency, then its time on each unit that blocks share */
} taot_cost;

typedef struct {
    taot_range costs;
    uint32_t most_resident; /* blocks on an SM, were there shared memory enough */
} taot_variant_model;

typedef struct {
    const taot_variant_model *variants;
    void (*rounded_grid)(taot_env *, int64_t *);
    uint64_t (*key)(taot_env *, uint64_t hash); /* adds the sizes and the checks on which its case's ranking depends */
} taot_instance_model;

typedef struct taot_estimate {
    const taot_instance_model *instances; /* one for each of the kernel's */
    const taot_cost *costs;
    const uint64_t *all_masks; /* the facts that some variant assumes: no others can change a pick */
    uint64_t *memo; /* NULL if a plain call has no configs to choose among */
} taot_estimate;

/* Rounds a size up to `bits` significant bits. */
static inline int64_t taot_round_up(int64_t size, int bits) {
    if (size <= 0 || size >> 62) return size;
    return ((size - 1) | (int64_t)(UINT64_MAX >> __builtin_clzll((uint64_t)size) >> bits)) + 1;
}

static inline uint64_t taot_mix(uint64_t hash, uint64_t value) {
    hash = (hash + value + 1) * 0x9e3779b97f4a7c15u;
    return hash ^ hash >> 29;
}

#endif
