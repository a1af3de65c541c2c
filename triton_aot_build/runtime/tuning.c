/* Times every algo that can run a call. Rounds are interleaved, so that a drifting clock favours none. */

enum { FIRST_ROUNDS = 3, MAX_ROUNDS = 21, MAX_BATCH = 64 };
#define BATCH_MS 1.0f    /* how long one timed batch of launches should take */
#define BUDGET_MS 30.0f  /* after the first rounds, an algo is timed until it has had this much */
#define CONTENDER 1.15f  /* and only while it is within this factor of the best */
#define SHORT_MS 0.05f   /* a kernel this short is replayed from a graph, or we would be timing the host */

typedef struct {
    taot_pick pick;
    void *graph;
    int batch, rounds;
    float spent, times[MAX_ROUNDS]; /* for one launch, in ascending order */
} candidate;

typedef struct {
    taot_call call; /* on a stream of our own */
    void *start, *stop;
    candidate *candidates;
    uint32_t count;
} tuner;

static float median_time(const candidate *each) { return each->times[each->rounds / 2]; }

static int launch_batch(tuner *self, const candidate *each) {
    for (int i = 0; i < each->batch; i++) TAOT_TRY(launch_pick(&self->call, &each->pick));
    return 0;
}

static int time_batch(tuner *self, const candidate *each, float *milliseconds) {
    void *stream = self->call.stream;
    TAOT_TRY(TAOT_DRIVER(record_event, (self->start, stream)));
    TAOT_TRY(each->graph ? TAOT_DRIVER(launch_graph, (each->graph, stream)) : launch_batch(self, each));
    TAOT_TRY(TAOT_DRIVER(record_event, (self->stop, stream)));
    TAOT_TRY(TAOT_DRIVER(synchronize_event, (self->stop)));
    return TAOT_DRIVER(elapsed_time, (milliseconds, self->start, self->stop));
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
    TAOT_TRY(time_batch(self, each, &once));
    each->batch = once * (float)MAX_BATCH < BATCH_MS ? MAX_BATCH : once < BATCH_MS ? (int)(BATCH_MS / once) : 1;
    const taot_binary *binary = &self->call.kernel->binaries[each->pick.variant->binary];
    return once < SHORT_MS && !binary->scratch_size && can_be_captured(binary) ? capture_batch(self, each) : 0;
}

static int add_round(tuner *self, candidate *each) {
    float total = 0;
    TAOT_TRY(time_batch(self, each, &total));
    float time = total / (float)each->batch;
    int place = each->rounds++;
    for (; place > 0 && each->times[place - 1] > time; place--) each->times[place] = each->times[place - 1];
    each->times[place] = time;
    each->spent += total;
    return 0;
}

static const candidate *fastest(const tuner *self) {
    const candidate *best = self->candidates;
    for (uint32_t i = 1; i < self->count; i++) {
        if (median_time(&self->candidates[i]) < median_time(best)) best = &self->candidates[i];
    }
    return best;
}

/* Runs each algo once. One that cannot launch here, say for its grid, is passed over unless none can. */
static int gather_candidates(tuner *self) {
    int status = 0;
    for (taot_range one = self->call.selected->instances, all = one; one.first < all.first + all.count; one.first++) {
        candidate *each = &self->candidates[self->count];
        one.count = 1;
        self->call.env.fault = NULL;
        if (!pick_among(&self->call, one, &each->pick)) continue;
        each->batch = 1;
        status = launch_batch(self, each);
        if (status == 0) self->count++;
        else if (status != TRITON_AOT_ERROR_INVALID_ARGUMENT && status != TRITON_AOT_ERROR_NO_VARIANT &&
                 status != TAOT_ERROR_OUT_OF_RESOURCES && status != TAOT_ERROR_COOPERATIVE_TOO_LARGE &&
                 !cluster_was_refused(status)) return status;
    }
    self->call.env.fault = NULL;
    return self->count ? TAOT_DRIVER(synchronize_stream, (self->call.stream)) : status;
}

static int race(tuner *self, taot_pick *winner) {
    TAOT_TRY(TAOT_DRIVER(create_stream, (&self->call.stream, TAOT_STREAM_NON_BLOCKING)));
    TAOT_TRY(TAOT_DRIVER(create_event, (&self->start, 0)));
    TAOT_TRY(TAOT_DRIVER(create_event, (&self->stop, 0)));
    TAOT_TRY(gather_candidates(self));
    for (uint32_t i = 0; self->count > 1 && i < self->count; i++) TAOT_TRY(size_batch(self, &self->candidates[i]));
    for (int round = 0; self->count > 1 && round < MAX_ROUNDS; round++) {
        float best = median_time(fastest(self));
        for (candidate *each = self->candidates; each < self->candidates + self->count; each++) {
            if (round < FIRST_ROUNDS || (each->spent < BUDGET_MS && median_time(each) < CONTENDER * best))
                TAOT_TRY(add_round(self, each));
        }
    }
    *winner = fastest(self)->pick;
    return self->call.found_work ? remember_tuned(&self->call, winner->instance->algo) : 0;
}

static int find_winner(const taot_call *call, taot_pick *winner) {
    tuner self = {*call, NULL, NULL, (candidate *)calloc(call->selected->instances.count, sizeof(candidate)), 0};
    if (!self.candidates) return out_of_memory();
    self.call.stream = NULL;
    int status = TAOT_DRIVER(synchronize_stream, (call->stream));
    if (status == 0) status = race(&self, winner);
    if (self.call.stream) driver.synchronize_stream(self.call.stream);
    for (uint32_t i = 0; i < self.count; i++) {
        if (self.candidates[i].graph) driver.destroy_graph_instance(self.candidates[i].graph);
    }
    if (self.start) driver.destroy_event(self.start);
    if (self.stop) driver.destroy_event(self.stop);
    if (self.call.stream) driver.destroy_stream(self.call.stream);
    free(self.candidates);
    return status;
}

/* Ends with a launch of the winner, so that the outputs are those of a plain call. */
static int tune_in_context(taot_call *call, taot_pick pick) {
    int capturing = 0, mode = TAOT_CAPTURE_MODE_RELAXED;
    TAOT_TRY(TAOT_DRIVER(is_capturing, (call->stream, &capturing)));
    if (capturing)
        return fail(TRITON_AOT_ERROR_INVALID_ARGUMENT, "tuning waits for the GPU, so it cannot be captured in a graph. "
                    "Tune before the capture.");
    if (call->selected->instances.count > 1) {
        TAOT_TRY(swap_capture_mode(&mode));
        TAOT_TRY(restore_capture_mode(mode, find_winner(call, &pick)));
    }
    return launch_pick(call, &pick);
}

TAOT_COLD static int tune(taot_call *call, const taot_pick *any_that_runs) {
    taot_scope scope;
    TAOT_TRY(enter_stream(call->stream, &scope));
    return leave_stream(&scope, tune_in_context(call, *any_that_runs));
}
