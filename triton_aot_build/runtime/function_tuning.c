/* Tunes the kernels inside a function. Each is timed at its turn, on the real results of those before it, and tuning
 * puts back all that it writes. The program is then planned again, since later launches may follow the winner. */

/* A copy of what a pre_hook is about to write. */
typedef struct taot_backup {
    struct taot_backup *earlier;
    void *address;
    size_t size;
    taot_scratch copy;
} taot_backup;

static int back_up(function_call *self, void *address, size_t size) {
    for (const taot_backup *each = self->backups; each; each = each->earlier) {
        if (each->address == address && each->size == size) return 0;
    }
    taot_backup *backup = (taot_backup *)calloc(1, sizeof *backup);
    if (!backup) return out_of_memory();
    int status = take_for_function(self, size, &backup->copy);
    if (status == 0) status = TAOT_DRIVER(copy_on_device, (backup->copy.memory, address, size, self->call.stream));
    if (status == 0) backup->address = address, backup->size = size;
    backup->earlier = self->backups;
    self->backups = backup;
    return status;
}

/* The latest first, as two may overlap. Goes on past a failure, and returns the first. */
static int restore_backups(function_call *self, int status) {
    while (self->backups) {
        taot_backup *backup = self->backups;
        void *stream = self->call.stream;
        int copying = backup->size ? driver.copy_on_device(backup->address, backup->copy.memory, backup->size, stream) : 0;
        if (status == 0) status = checked(copying, taot_index_of_copy_on_device);
        status = return_scratch(&backup->copy, stream, status);
        self->backups = backup->earlier;
        free(backup);
    }
    return status;
}

void TAOT_NAME(note_hook)(taot_run *run, uint32_t launch, uint32_t first_of_hook) {
    call_of(run)->steps[launch].first_of_hook = first_of_hook;
}

void TAOT_NAME(note_hook_store)(taot_run *run, uint32_t launch, uintptr_t address, int64_t size) {
    function_call *self = call_of(run);
    if (launch == self->forced_launch && status_so_far(self) == 0 && size > 0)
        self->status = back_up(self, (void *)address, (size_t)size);
}

/* A config may hang or fault without its own pre_hook, which might clear a lock. So all of them run before timing. */
static int run_every_hook(function_call *self, uint32_t launch, uint32_t first) {
    taot_step *step = &self->steps[launch];
    int status = 0;
    self->forced_launch = launch;
    for (self->forced_algo = 0; status == 0 && self->forced_algo < step->call.kernel->num_algos; self->forced_algo++) {
        taot_pick pick;
        step->call.env.fault = NULL;
        if (!pick_among(&step->call, instances_of(&step->call, self->forced_algo), &pick)) continue;
        status = plan(self);
        if (status == 0) status = launch_steps(self, first, launch);
    }
    self->forced_launch = NO_LAUNCH;
    step->call.env.fault = NULL;
    return status;
}

static int tune_step(function_call *self, uint32_t launch, uint32_t first) {
    taot_step *step = &self->steps[launch];
    int status = first < launch ? run_every_hook(self, launch, first) : 0;
    if (status == 0 && (status = find_winner(&step->call, &step->pick)) != 0) self->failed_kernel = step->call.kernel->name;
    return restore_backups(self, status);
}

TAOT_COLD static int tune_steps(function_call *self) {
    uint32_t launched = 0;
    for (uint32_t i = 0; i < self->num_steps; i++) {
        const taot_step *step = &self->steps[i];
        if (!step->call.kernel || !step->call.found_work || !needs_timing(&step->call, TAOT_TUNE)) continue;
        TAOT_TRY(refuse_tuning_in_capture(self->call.stream)); /* at the first such step, nothing is launched yet */
        uint32_t first = step->first_of_hook < i ? step->first_of_hook : i;
        if (first < launched) first = launched;
        TAOT_TRY(launch_steps(self, launched, first));
        launched = first;
        TAOT_TRY(tune_step(self, i, first));
        TAOT_TRY(plan(self));
    }
    return launch_steps(self, launched, self->num_steps);
}

TAOT_COLD static int plan_and_tune(function_call *self) {
    TAOT_TRY(enter_for_memory(self));
    TAOT_TRY(plan(self));
    return tune_steps(self);
}
