/* Remembers encoded tensor maps. Programs pass the same weights and buffers again and again, and encoding
 * is most of what a descriptor costs a launch. Each entry is a sequence lock, so nobody waits. */

enum { REMEMBERED_MAPS = 512, KEY_WORDS = 13, MAP_WORDS = 16 };

typedef struct {
    uint64_t version; /* odd while it is being written */
    uint64_t key[KEY_WORDS], map[MAP_WORDS];
} __attribute__((aligned(64))) taot_remembered_map;

static taot_remembered_map remembered_maps[REMEMBERED_MAPS];

/* A descriptor's address stands for its rank and its encoding. Returns the number of words. */
static inline int map_key(const taot_descriptor *descriptor, const triton_aot_tensor *tensor, uint64_t *key) {
    key[0] = (uintptr_t)descriptor, key[1] = (uintptr_t)tensor->base, key[2] = (uint64_t)tensor->nan_padding;
    for (int dim = 0; dim < tensor->rank; dim++)
        key[3 + 2 * dim] = (uint64_t)tensor->shape[dim], key[4 + 2 * dim] = (uint64_t)tensor->strides[dim];
    return 3 + 2 * tensor->rank;
}

static inline taot_remembered_map *place_of_map(const uint64_t *key) {
    return &remembered_maps[((key[0] + key[1] + (key[3] << 40)) * 0x9e3779b97f4a7c15u >> 40) % REMEMBERED_MAPS];
}

static inline bool recall_map(const uint64_t *key, int words, uint64_t *map) {
    const taot_remembered_map *entry = place_of_map(key);
    uint64_t version = TAOT_LOAD(entry->version), differences = version & 1;
    for (int i = 0; i < words; i++) differences |= TAOT_LOAD(entry->key[i]) ^ key[i];
    if (differences) return false;
#pragma GCC unroll 16
    for (int i = 0; i < MAP_WORDS; i++) map[i] = TAOT_LOAD(entry->map[i]);
    return TAOT_LOAD(entry->version) == version;
}

static void remember_map(const uint64_t *key, int words, const uint64_t *map) {
    taot_remembered_map *entry = place_of_map(key);
    uint64_t version = TAOT_LOAD(entry->version) & ~(uint64_t)1;
    if (!__atomic_compare_exchange_n(&entry->version, &version, version + 1, false, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
        return;
    for (int i = 0; i < words; i++) TAOT_STORE(entry->key[i], key[i]);
    for (int i = 0; i < MAP_WORDS; i++) TAOT_STORE(entry->map[i], map[i]);
    TAOT_STORE(entry->version, version + 2);
}

/* Encoding needs some context to be current. */
static int encode_anywhere(void *stream, uint64_t *map, const taot_descriptor *descriptor,
                           const triton_aot_tensor *tensor) {
    void *current = NULL;
    taot_scope scope;
    TAOT_TRY(TAOT_DRIVER(get_context, (&current)));
    if (current) return encode_tensor_map(map, descriptor, tensor);
    TAOT_TRY(enter_stream(stream, &scope));
    return leave_stream(&scope, encode_tensor_map(map, descriptor, tensor));
}
