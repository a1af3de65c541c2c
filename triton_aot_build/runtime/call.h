/* One call on its way through the runtime. */

/* A binary as loaded on one device. */
typedef struct taot_resident {
    void *function; /* set last: once it is there, the rest is too */
    void *module, *image;
    int occupancy;
} taot_resident;

typedef struct {
    const taot_kernel *kernel;
    void *stream;
    const triton_aot_grid *given_grid;
    taot_env env;
    int device;
    const taot_build *build;
    const taot_case *selected;
    bool found_work; /* some launch's grid was not empty */
    const taot_value *facts; /* which arguments are multiples of 16 or are 1, laid out as a variant's mask */
    const void **parameters; /* room for those of any variant */
    uint32_t refused_cluster; /* the driver has just refused clusters of this size; else 0 */
} taot_call;

/* What dispatch picked. */
typedef struct {
    const taot_instance *instance;
    const taot_variant *variant;
} taot_pick;
