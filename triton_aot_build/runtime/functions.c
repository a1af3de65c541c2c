/* Runs a function's host program: one visit to the stream and the gate, one workspace, and every check before the
 * first launch. */

#define MOST_BYTES_ON_STACK (16 * 1024)
#define NO_LAUNCH UINT32_MAX

typedef struct {
    taot_call call; /* with no kernel if the program skipped the launch */
    taot_pick pick;
    uint32_t first_of_hook;
} taot_step;

typedef struct {
    taot_run run; /* first, since the program hands it back */
    const taot_request *request;
    taot_call call; /* of the function itself */
    int (*program)(taot_run *);
    int status;
    const char *failed_kernel;
    taot_step *steps;
    uint32_t num_steps;
    taot_value *values, *free_values;
    const void **parameters;
    taot_scratch workspace;
    taot_scope scope; /* these three are for the workspace */
    bool entered, relaxed;
    int capture_mode;
    uint32_t forced_launch; /* while tuning, this launch is planned with forced_algo */
    int32_t forced_algo;
    struct taot_backup *backups;
} function_call;

static inline function_call *call_of(taot_run *run) { return (function_call *)run; }

TAOT_COLD static int explain_fault(const taot_run *run) {
    return fail(TRITON_AOT_ERROR_INVALID_ARGUMENT, "with these arguments, its arithmetic %s.", run->env.fault);
}

static inline int status_so_far(function_call *self) {
    if (TAOT_RARELY(self->run.env.fault) && self->status == 0) self->status = explain_fault(&self->run);
    return self->status;
}

int TAOT_NAME(refuse)(taot_run *run, int status, const char *message) {
    TAOT_TRY(status_so_far(call_of(run)));
    return fail(status, "%s", message);
}

int TAOT_NAME(describe)(taot_run *run, const triton_aot_tensor *results, const int *dtypes, size_t count,
                        int64_t workspace_bytes) {
    const taot_request *request = call_of(run)->request;
    TAOT_TRY(status_so_far(call_of(run)));
    if (request->results && count) memcpy(request->results, results, count * sizeof *results);
    if (request->dtypes && count) memcpy(request->dtypes, dtypes, count * sizeof *dtypes);
    if (request->workspace_bytes) *request->workspace_bytes = (size_t)workspace_bytes;
    return 0;
}

/* The driver's allocations need the stream's context, and must be allowed during another thread's capture. */
static int enter_for_memory(function_call *self) {
    if (!self->entered) TAOT_TRY(enter_stream(self->call.stream, &self->scope));
    self->entered = true;
    if (!self->relaxed) TAOT_TRY(swap_capture_mode(&self->capture_mode));
    self->relaxed = true;
    return 0;
}

static int take_for_function(function_call *self, size_t size, taot_scratch *block) {
    const triton_aot_allocator *allocator = self->request->allocator;
    TAOT_TRY(enter_for_memory(self));
    block->allocator = allocator ? allocator : TAOT_LOAD(user_allocator);
    return take_block(&self->call, size, TAOT_TEMPORARY_ALIGNMENT, block);
}

uintptr_t TAOT_NAME(begin)(taot_run *run, uint32_t launches, int64_t workspace_bytes) {
    function_call *self = call_of(run);
    self->num_steps = launches;
    self->free_values = self->values;
    for (uint32_t i = 0; i < launches; i++) self->steps[i].call.kernel = NULL, self->steps[i].first_of_hook = i;
    if (status_so_far(self) == 0 && workspace_bytes && !self->workspace.memory)
        self->status = take_for_function(self, (size_t)workspace_bytes, &self->workspace);
    return (uintptr_t)self->workspace.memory;
}

taot_value *TAOT_NAME(room)(taot_run *run, uint32_t count) {
    taot_value *room = call_of(run)->free_values;
    call_of(run)->free_values += count;
    return room;
}

/* The kernel's own words would speak of WHERE and of its signature, which a function's user never wrote. */
TAOT_COLD static int explain_no_candidate(taot_call *call, int status) {
    const taot_check *first = NULL;
    if (status != TRITON_AOT_ERROR_NO_VARIANT || !call->selected) return status;
    for (EACH(taot_instance, instance, call->kernel->instances, call->selected->instances)) {
        const taot_check *check = failing_check(call, instance);
        if (!check) return status;
        if (!first) first = check;
    }
    if (!first) return fail(status, "it did not compile for these arguments. The build said why, as does triton-aot inspect.");
    return fail(status, "no variant is built for these arguments. The first that is built needs %s.", first->written);
}

/* The preferred algo cannot launch, but another may, as with a smaller grid. */
TAOT_COLD static int prepare_another(taot_step *step, int status) {
    int algo = 0;
    TAOT_TRY(run_another(&step->call, step->pick, status, &algo));
    return find_pick(&step->call, algo, &step->pick);
}

__attribute__((flatten)) int64_t TAOT_NAME(prepare)(taot_run *run, uint32_t launch, const taot_kernel *kernel,
                                                    const taot_value *args) {
    function_call *self = call_of(run);
    taot_step *step = &self->steps[launch];
    if (TAOT_RARELY(status_so_far(self))) return 0;
    step->call = new_call(kernel, self->call.stream, NULL, args);
    step->call.device = self->call.device;
    step->call.parameters = self->parameters;
    int status = find_pick(&step->call, TAOT_ANY_ALGO, &step->pick);
    if (TAOT_RARELY(status))
        status = explain_no_candidate(&step->call, status);
    else if (TAOT_RARELY(status = check_pick(&step->call, &step->pick)))
        status = prepare_another(step, status);
    if (TAOT_RARELY(status)) {
        self->status = status;
        self->failed_kernel = kernel->name;
        return 0;
    }
    return TAOT_RARELY(launch == self->forced_launch) ? self->forced_algo : step->pick.instance->algo;
}

static inline int plan(function_call *self) {
    TAOT_TRY(self->program(&self->run));
    return status_so_far(self);
}

__attribute__((flatten)) static int launch_steps(function_call *self, uint32_t first, uint32_t end) {
    for (taot_step *step = self->steps + first; step < self->steps + end; step++) {
        int status = step->call.kernel ? launch_pick(&step->call, &step->pick) : 0;
        if (TAOT_RARELY(status)) return self->failed_kernel = step->call.kernel->name, status;
    }
    return 0;
}

#include "function_tuning.c"

static int run_program(function_call *self, const taot_function *function) {
    taot_call *call = &self->call;
    if (!(call->build = TAOT_LOAD(call->kernel->state->on[call->device].build))) TAOT_TRY(find_build(call));
    if (!(call->selected = find_case(call))) return explain_no_case(call);
    /* As torch reports it, even in a green context: the results' shapes must not depend on the stream. */
    self->run.env.num_sms = devices[call->device].num_sms;
    self->program = function->programs[call->selected - call->kernel->cases];
    int status = TAOT_RARELY(self->run.purpose == TAOT_TUNING) ? plan_and_tune(self) : plan(self);
    if (status == 0 && self->run.purpose == TAOT_LAUNCHING) status = launch_steps(self, 0, self->num_steps);
    status = return_scratch(&self->workspace, call->stream, status);
    return self->relaxed ? restore_capture_mode(self->capture_mode, status) : status;
}

static int run_on_stream(function_call *self, const taot_function *function) {
    taot_call *call = &self->call;
    TAOT_TRY(open_driver());
    if (self->run.purpose == TAOT_DESCRIBING ? num_devices > 1 : needs_context(call->stream)) {
        TAOT_TRY(enter_stream(call->stream, &self->scope));
        self->entered = true;
    }
    int status = TAOT_RARELY(num_devices > 1) ? TAOT_DRIVER(get_device, (&call->device)) : 0;
    if (status == 0) {
        taot_caller *caller = enter_gate();
        status = run_program(self, function);
        leave_gate(caller);
    }
    return leave_stream(&self->scope, status);
}

int TAOT_NAME(call_function)(const taot_function *function, void *stream, const taot_value *args,
                             const taot_request *request) {
    size_t values = function->most_values + function->most_descriptors * TAOT_DESCRIPTOR_VALUES;
    size_t size = function->most_launches * sizeof(taot_step) + (values + function->most_parameters) * sizeof(taot_value);
    void *on_heap = size > MOST_BYTES_ON_STACK ? calloc(1, size) : NULL;
    function_call self;
    if (size > MOST_BYTES_ON_STACK && !on_heap) return blame(function->dispatch->name, out_of_memory());
    memset(&self, 0, sizeof self);
    self.run.env.args = args;
    self.run.purpose = request->purpose;
    self.request = request;
    self.call = new_call(function->dispatch, stream, NULL, args);
    self.capture_mode = TAOT_CAPTURE_MODE_RELAXED;
    self.forced_launch = NO_LAUNCH;
    self.steps = (taot_step *)(on_heap ? on_heap : __builtin_alloca(size));
    self.values = (taot_value *)(self.steps + function->most_launches);
    self.parameters = (const void **)(self.values + values);
    int status = run_on_stream(&self, function);
    free(on_heap);
    return status == 0 ? 0 : blame(self.failed_kernel ? self.failed_kernel : function->dispatch->name, status);
}
