/* Times every algo that can run a call, each launch after a flush of the L2 cache, as the JIT does. The flush also
 * keeps the GPU busy while the host queues the launch, so the host's time does not count. Rounds are interleaved, so
 * that a drifting clock favours none. */

enum { FIRST_ROUNDS = 5, MAX_ROUNDS = 128, MAX_BATCH = 64 };
#define BUDGET_MS 20.0f /* after the first rounds, an algo is timed until it has had this much */
#define CONTENDER 1.15f /* and only while it is within this factor of the best, */
#define CLOCK_STEP_MS 0.001f /* give or take a step of the slowest card's clock */
/* With no memory for a flush, launches are timed in batches. */
#define BATCH_MS 1.0f
#define SHORT_MS 0.05f /* a kernel this short is replayed from a graph, or we would be timing the host */

typedef struct {
    taot_pick pick;
    void *graph, *start, *stop;
    int batch, rounds;
    bool queued;
    float spent, times[MAX_ROUNDS]; /* for one launch, in ascending order */
} candidate;

typedef struct {
    taot_call call; /* on a stream of our own */
    taot_tuning_memory memory;
    candidate *candidates;
    uint32_t count;
} tuner;

#define EACH_CANDIDATE(each) candidate *each = self->candidates; each < self->candidates + self->count; each++

/* The mean, less the highest and lowest tenth. A median would not see between the clock's steps. */
static float typical_time(const candidate *each) {
    int cut = (each->rounds + 5) / 10;
    float sum = 0;
    for (int i = cut; i < each->rounds - cut; i++) sum += each->times[i];
    return each->rounds ? sum / (float)(each->rounds - 2 * cut) : 0;
}

static int launch_batch(tuner *self, const candidate *each) {
    for (int i = 0; i < each->batch; i++) {
        if (i > 0) TAOT_TRY(rewind_regions(&self->memory));
        TAOT_TRY(launch_pick(&self->call, &each->pick));
    }
    return 0;
}

static int queue_timing(tuner *self, const candidate *each) {
    void *stream = self->call.stream;
    TAOT_TRY(restore_regions(&self->memory));
    TAOT_TRY(flush_cache(&self->memory));
    TAOT_TRY(zero_regions(&self->memory)); /* which leaves them in the cache, as a caller's own zeroing does */
    TAOT_TRY(TAOT_DRIVER(record_event, (each->start, stream)));
    TAOT_TRY(each->graph ? TAOT_DRIVER(launch_graph, (each->graph, stream)) : launch_batch(self, each));
    return TAOT_DRIVER(record_event, (each->stop, stream));
}

static int read_timing(const candidate *each, float *milliseconds) {
    TAOT_TRY(TAOT_DRIVER(synchronize_event, (each->stop)));
    return TAOT_DRIVER(elapsed_time, (milliseconds, each->start, each->stop));
}

static int capture_batch(tuner *self, candidate *each) {
    void *graph = NULL;
    TAOT_TRY(TAOT_DRIVER(begin_capture, (self->call.stream, TAOT_CAPTURE_MODE_RELAXED)));
    int status = launch_batch(self, each), ending = driver.end_capture(self->call.stream, &graph);
    if (status == 0) status = checked(ending, taot_index_of_end_capture);
    if (status == 0) status = TAOT_DRIVER(instantiate_graph, (&each->graph, graph, 0));
    if (graph) driver.destroy_graph(graph);
    return status;
}

static int size_batch(tuner *self, candidate *each) {
    float once = 0;
    TAOT_TRY(queue_timing(self, each));
    TAOT_TRY(read_timing(each, &once));
    each->batch = once * (float)MAX_BATCH < BATCH_MS ? MAX_BATCH : once < BATCH_MS ? (int)(BATCH_MS / once) : 1;
    const taot_binary *binary = &self->call.kernel->binaries[each->pick.variant->binary];
    return once < SHORT_MS && !binary->scratch_size && can_be_captured(binary) ? capture_batch(self, each) : 0;
}

static int add_round(candidate *each) {
    float total = 0;
    TAOT_TRY(read_timing(each, &total));
    float time = total / (float)each->batch;
    int place = each->rounds++;
    for (; place > 0 && each->times[place - 1] > time; place--) each->times[place] = each->times[place - 1];
    each->times[place] = time;
    each->spent += total;
    return 0;
}

static const candidate *fastest(const tuner *self) {
    const candidate *best = self->candidates;
    for (EACH_CANDIDATE(each)) {
        if (typical_time(each) < typical_time(best)) best = each;
    }
    return best;
}

static int time_candidates(tuner *self) {
    take_flush_buffer(&self->memory);
    for (EACH_CANDIDATE(each)) {
        TAOT_TRY(TAOT_DRIVER(create_event, (&each->start, 0)));
        TAOT_TRY(TAOT_DRIVER(create_event, (&each->stop, 0)));
        if (!self->memory.flush) TAOT_TRY(size_batch(self, each));
    }
    for (uint32_t round = 0; round < MAX_ROUNDS; round++) {
        float best = typical_time(fastest(self));
        uint32_t contenders = 0;
        for (EACH_CANDIDATE(each)) {
            bool contends = round < FIRST_ROUNDS || typical_time(each) < CONTENDER * best + CLOCK_STEP_MS / (float)each->batch;
            each->queued = contends && (round < FIRST_ROUNDS || each->spent < BUDGET_MS);
            contenders += contends;
        }
        if (contenders < 2) break;
        /* The first of a round finds the GPU idle, so they take turns at that. */
        for (uint32_t i = 0; i < self->count; i++) {
            const candidate *each = &self->candidates[(round + i) % self->count];
            if (each->queued) TAOT_TRY(queue_timing(self, each));
        }
        for (EACH_CANDIDATE(each)) {
            if (each->queued) TAOT_TRY(add_round(each));
        }
    }
    return 0;
}

/* Keeps the candidates that pass. One that cannot run here, say for its grid, is passed over unless none can. */
static int keep_candidates(tuner *self, int (*attempt)(tuner *, const taot_pick *)) {
    const taot_text earlier = last_error;
    uint32_t kept = 0;
    int status = 0;
    for (EACH_CANDIDATE(each)) {
        status = attempt(self, &each->pick);
        if (status == 0)
            self->candidates[kept++].pick = each->pick;
        else if (!is_the_algos_fault(status) && status != TRITON_AOT_ERROR_NO_VARIANT && !cluster_was_refused(status))
            return status;
    }
    if ((self->count = kept) == 0) return status;
    last_error = earlier;
    return 0;
}

static int check_once(tuner *self, const taot_pick *pick) { return check_pick(&self->call, pick); }

static int launch_once(tuner *self, const taot_pick *pick) {
    TAOT_TRY(rewind_regions(&self->memory));
    return launch_pick(&self->call, pick);
}

static void gather_candidates(tuner *self) {
    for (taot_range one = self->call.selected->instances, all = one; one.first < all.first + all.count; one.first++) {
        candidate *each = &self->candidates[self->count];
        one.count = 1;
        each->batch = 1;
        self->count += pick_among(&self->call, one, &each->pick);
        self->call.env.fault = NULL;
    }
}

/* No argument is written before every check has passed. */
static int race(tuner *self, taot_pick *winner) {
    gather_candidates(self);
    TAOT_TRY(keep_candidates(self, check_once));
    for (EACH_CANDIDATE(each)) TAOT_TRY(measure_regions(&self->memory, each->pick.instance));
    TAOT_TRY(save_regions(&self->memory));
    if (self->call.found_work) TAOT_TRY(keep_candidates(self, launch_once));
    if (self->call.found_work && self->count > 1) TAOT_TRY(time_candidates(self));
    *winner = fastest(self)->pick;
    return 0;
}

static int race_on_own_stream(tuner *self, taot_pick *winner) {
    TAOT_TRY(TAOT_DRIVER(synchronize_stream, (self->call.stream)));
    TAOT_TRY(TAOT_DRIVER(create_stream, (&self->call.stream, TAOT_STREAM_NON_BLOCKING)));
    int status = return_tuning_memory(&self->memory, race(self, winner));
    for (EACH_CANDIDATE(each)) {
        if (each->graph) driver.destroy_graph_instance(each->graph);
        if (each->start) driver.destroy_event(each->start);
        if (each->stop) driver.destroy_event(each->stop);
    }
    driver.destroy_stream(self->call.stream);
    return status;
}

static int find_winner(const taot_call *call, taot_pick *winner) {
    size_t region_bytes = (call->kernel->num_updated + 1) * sizeof(taot_region);
    taot_region *regions = (taot_region *)__builtin_alloca(region_bytes);
    tuner self = {*call, {NULL, NULL, NULL, 0, regions, false}, NULL, 0};
    memset(regions, 0, region_bytes);
    self.memory.call = &self.call;
    if (!(self.candidates = (candidate *)calloc(call->selected->instances.count, sizeof(candidate)))) return out_of_memory();
    int status = race_on_own_stream(&self, winner);
    free(self.candidates);
    record_tuning(call, status == 0 ? winner->instance : NULL);
    return status == 0 && self.call.found_work ? remember_tuned(call, winner->instance->algo) : status;
}

static int refuse_tuning_in_capture(void *stream) {
    int capturing = 0;
    TAOT_TRY(TAOT_DRIVER(is_capturing, (stream, &capturing)));
    if (capturing)
        return fail(TRITON_AOT_ERROR_INVALID_ARGUMENT, "tuning waits for the GPU, so it cannot be captured in a graph. "
                    "Tune before the capture.");
    return 0;
}

/* Ends with a launch of the winner, so that the outputs are those of a plain call. */
static int tune_in_context(taot_call *call, taot_pick pick) {
    int mode = TAOT_CAPTURE_MODE_RELAXED;
    TAOT_TRY(refuse_tuning_in_capture(call->stream));
    TAOT_TRY(swap_capture_mode(&mode));
    TAOT_TRY(restore_capture_mode(mode, find_winner(call, &pick)));
    return launch_pick(call, &pick);
}

TAOT_COLD static int tune(taot_call *call, const taot_pick *any_that_runs) {
    taot_scope scope;
    TAOT_TRY(enter_stream(call->stream, &scope));
    return leave_stream(&scope, tune_in_context(call, *any_that_runs));
}
