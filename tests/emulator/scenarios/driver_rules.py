"""How a driver behaves, on a Hopper card. Each scenario compares all that it saw at once."""

import ctypes
import os
import threading
from ctypes import byref, c_float, c_int, c_size_t, c_uint, c_uint64, c_void_p

import numpy as np
from harness import Buffer, image_of, make, ok, parameters, start, status, try_kernel

A_PROCESS_EACH = True
MAX_DYNAMIC_SHARED, SHARED_OPT_IN, SM_COUNT = 8, 97, 16
GLOBAL, RELAXED = 0, 2
COOPERATIVE, CLUSTER = 2, 4


class Attribute(ctypes.Structure):
    _fields_ = (("id", c_uint64), ("value", c_uint * 16))


class Config(ctypes.Structure):
    _fields_ = (("sizes", c_uint * 7), ("stream", c_void_p), ("attributes", c_void_p), ("count", c_uint))


def expect(**seen):
    """Each value is a pair: what the driver gave, and what it should have."""
    wrong = [f"{name}: {found}, not {wanted}" for name, (found, wanted) in seen.items() if found != wanted]
    assert not wrong, "\n".join(wrong)


def load(name="add", library="ops", image_format="cubin"):
    image, binary = image_of(name, library, image_format)
    handle = make("cuLibraryLoadData", image, None, None, 0, None, None, 0)
    return handle, make("cuLibraryGetKernel", handle, binary.symbol.encode())


def launch(kernel, values, grid=(1, 1, 1), threads=128, shared=0, stream=None, attribute=None):
    if attribute is None:
        return status("cuLaunchKernel", kernel, *map(c_uint, grid), threads, 1, 1, shared, stream, values, None)
    config = Config((*grid, threads, 1, 1, shared), stream, ctypes.addressof(attribute), 1)
    return status("cuLaunchKernelEx", byref(config), kernel, values, None)


def nothing_to_add():
    return parameters(c_uint64(), c_uint64(), c_uint64(), c_int(0))


def allocation_status():
    return status("cuMemAlloc_v2", byref(c_uint64()), c_size_t(16))


def in_new_thread(function):
    results = []
    thread = threading.Thread(target=lambda: results.append(function()))
    thread.start()
    thread.join()
    return results[0]


def pool_status(pool):
    return status("cuMemPoolCreate", byref(pool), (c_int * 22)(1, 0, 1, 0))


def check_before_init_and_without_a_context():
    expect(
        count=(status("cuDeviceGetCount", byref(c_int())), 3),
        version=(status("cuDriverGetVersion", byref(c_int())), 0),
        init=(status("cuInit", 0), 0),
        no_such_device=(status("cuDeviceGet", byref(c_int()), 99), 101),
        current=(make("cuCtxGetCurrent").value, None),
        device=(status("cuCtxGetDevice", byref(c_int())), 201),
        allocate=(allocation_status(), 201),
        stream=(status("cuStreamCreate", byref(c_void_p()), 0), 201),
        null_stream=(status("cuStreamGetCtx", None, byref(c_void_p())), 201),
        pop=(status("cuCtxPopCurrent_v2", byref(c_void_p())), 201),
        synchronize=(status("cuCtxSynchronize"), 201),
        module=(status("cuModuleLoadData", byref(c_void_p()), image_of("add")[0]), 201),
        launch=(launch(load()[1], nothing_to_add()), 201),
    )


def check_error_names():
    name = ctypes.c_char_p()
    expect(
        known=(status("cuGetErrorName", 201, byref(name)), 0),
        name=(name.value, b"CUDA_ERROR_INVALID_CONTEXT"),
        unknown=(status("cuGetErrorName", 12345, byref(name)), 1),
    )


def check_a_forked_child_has_no_driver():
    start()
    if (child := os.fork()) == 0:
        os._exit(allocation_status())
    expect(child=(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), 3), parent=(allocation_status(), 0))


def check_memory():
    start()
    buffer, host = Buffer(np.arange(64, dtype=np.uint8)), (ctypes.c_char * 256)()
    ok("cuMemsetD8_v2", c_uint64(buffer.address + 60), 9, c_size_t(4))
    ok("cuMemcpyDtoD_v2", buffer, c_uint64(buffer.address + 58), c_size_t(4))
    device = c_int(-1)
    expect(
        contents=(buffer.read()[:6].tolist(), [58, 59, 9, 9, 4, 5]),
        aligned=(buffer.address % 256, 0),
        empty=(status("cuMemAlloc_v2", byref(c_uint64()), c_size_t(0)), 1),
        huge=(status("cuMemAlloc_v2", byref(c_uint64()), c_size_t(1 << 45)), 2),
        past_the_end=(status("cuMemcpyHtoD_v2", buffer, host, c_size_t(128)), 1),
        owner=((status("cuPointerGetAttribute", byref(device), 9, buffer), device.value), (0, 0)),
        host_pointer=(status("cuPointerGetAttribute", byref(device), 9, host), 1),
        free_inside=(status("cuMemFree_v2", c_uint64(buffer.address + 16)), 1),
        free=(status("cuMemFree_v2", buffer), 0),
        free_again=(status("cuMemFree_v2", buffer), 1),
        copy_after_free=(status("cuMemcpyDtoH_v2", host, buffer, c_size_t(4)), 1),
    )


def check_launch_shapes():
    start()
    kernel, values = load()[1], nothing_to_add()
    expect(
        empty_grid=(launch(kernel, values, grid=(0, 1, 1)), 1),
        tall_grid=(launch(kernel, values, grid=(1, 65536, 1)), 1),
        wide_grid=(launch(kernel, values, grid=(2**31, 1, 1)), 1),
        small_block=(launch(kernel, values, threads=64), 1),
        large_block=(launch(kernel, values, threads=256), 1),
        no_parameters=(launch(kernel, None), 1),
        right=(launch(kernel, values), 0),
        afterwards=(status("cuCtxSynchronize"), 0),
    )


def check_shared_memory_is_opted_into_and_outlives_a_reset():
    start()
    kernel, values = load()[1], nothing_to_add()
    limit = make("cuDeviceGetAttribute", SHARED_OPT_IN, 0, kind=c_int).value
    static = make("cuKernelGetAttribute", 1, kernel, 0, kind=c_int).value
    expect(
        limit=(limit, 227 * 1024),
        default=(launch(kernel, values, shared=48 * 1024 - static), 0),
        above=(launch(kernel, values, shared=48 * 1024 + 1), 1),
        past_the_card=(status("cuKernelSetAttribute", MAX_DYNAMIC_SHARED, limit + 1, kernel, 0), 1),
        opt_in=(status("cuKernelSetAttribute", MAX_DYNAMIC_SHARED, 100000, kernel, 0), 0),
        opted=(launch(kernel, values, shared=100000), 0),
        occupancy=(occupancy(kernel, 100000), 2),
        reset=(status("cuDevicePrimaryCtxReset_v2", 0), 0),
        after_reset=(start() and launch(kernel, values, shared=100000), 0),
    )


def occupancy(kernel, shared=0):
    function = make("cuKernelGetFunction", kernel)
    return make("cuOccupancyMaxActiveBlocksPerMultiprocessor", function, 128, c_size_t(shared), kind=c_int).value


def check_a_reset_keeps_the_handle_and_ends_the_rest():
    before = start()
    function = make("cuModuleGetFunction", make("cuModuleLoadData", image_of("add")[0]), b"add")
    buffer = Buffer(np.zeros(4))
    ok("cuDevicePrimaryCtxReset_v2", 0)
    expect(
        still_current=(make("cuCtxGetCurrent").value, before.value),
        device=(status("cuCtxGetDevice", byref(c_int())), 0),
        allocate=(allocation_status(), 709),
        same_handle=(start().value, before.value),
        old_memory=(status("cuMemFree_v2", buffer), 1),
        old_function=(launch(function, nothing_to_add()), 400),
    )


def check_a_kernel_follows_the_stream_and_a_function_does_not():
    first = start()
    kernel, stream = load()[1], make("cuStreamCreate", 0)
    function = make("cuKernelGetFunction", kernel)
    second = make("cuCtxCreate_v2", 0, 0)
    expect(
        current=(make("cuCtxGetCurrent").value, second.value),
        owner=(stream_context(stream), first.value),
        kernel_here=(launch(kernel, nothing_to_add()), 0),
        kernel_there=(launch(kernel, nothing_to_add(), stream=stream), 0),
        function_here=(launch(function, nothing_to_add()), 400),
        thread_with_stream=(in_new_thread(lambda: launch(kernel, nothing_to_add(), stream=stream)), 0),
        thread_without=(in_new_thread(lambda: launch(kernel, nothing_to_add())), 201),
        destroy=(status("cuCtxDestroy_v2", second), 0),
        popped=(make("cuCtxGetCurrent").value, first.value),
    )


def stream_context(stream):
    context = c_void_p()
    ok("cuStreamGetCtx", stream, byref(context))
    return context.value


def check_images_that_fit_and_do_not():
    start()
    module, ptx = c_void_p(), image_of("add", "old", "ptx")[0]
    expect(
        older_cubin=(status("cuModuleLoadData", byref(module), image_of("add", "old")[0]), 209),
        rubbish=(status("cuModuleLoadData", byref(module), b"not an image" + bytes(100)), 200),
        broken_ptx=(status("cuModuleLoadData", byref(module), ptx.replace(b"ret;", b"nonsense;")), 218),
        older_ptx=(status("cuModuleLoadData", byref(module), ptx), 0),
        wrong_name=(status("cuModuleGetFunction", byref(c_void_p()), module, b"subtract"), 500),
    )


def check_a_library_that_does_not_fit_fails_by_its_launch():
    start()
    library, kernel = c_void_p(), c_void_p()
    failure = (
        status("cuLibraryLoadData", byref(library), image_of("add", "old")[0], None, None, 0, None, None, 0)
        or status("cuLibraryGetKernel", byref(kernel), library, b"add")
        or launch(kernel, nothing_to_add())
    )
    expect(first_failure=(failure, 209))


def check_clusters_and_cooperative_launches():
    start()
    buffer = Buffer(np.zeros(256, np.int32))
    paired, values = load("dependent")[1], parameters(buffer, buffer)
    plain, shared = load()[1], image_of("dependent")[1].shared
    resident = occupancy(plain) * make("cuDeviceGetAttribute", SM_COUNT, 0, kind=c_int).value
    pair, four, together = (
        Attribute(CLUSTER, (2, 1, 1)),
        Attribute(CLUSTER, (4, 1, 1)),
        Attribute(COOPERATIVE, (1,)),
    )
    expect(
        right=(launch(paired, values, (2, 1, 1), shared=shared, attribute=pair), 0),
        odd_grid=(launch(paired, values, (3, 1, 1), shared=shared, attribute=pair), 912),
        other_size=(launch(paired, values, (4, 1, 1), shared=shared, attribute=four), 912),
        all_resident=(launch(plain, nothing_to_add(), (resident, 1, 1), attribute=together), 0),
        one_more=(launch(plain, nothing_to_add(), (resident + 1, 1, 1), attribute=together), 720),
    )


def check_a_graph_replays_with_its_captured_parameters():
    start()
    stream, graph, state, pool, scratch = (
        make("cuStreamCreate", 1),
        c_void_p(),
        c_int(),
        c_void_p(),
        c_uint64(),
    )
    total, ones = Buffer(np.zeros(16, np.float32)), Buffer(np.ones(16, np.float32))
    assert pool_status(pool) == 0
    ok("cuCtxSynchronize")
    ok("cuStreamBeginCapture_v2", stream, GLOBAL)
    ok("cuStreamIsCapturing", stream, byref(state))
    ok("cuMemAllocFromPoolAsync", byref(scratch), c_size_t(64), pool, stream)
    ok("cuMemcpyDtoDAsync_v2", scratch, ones, c_size_t(64), stream)
    count = c_int(16)
    launched = launch(load()[1], parameters(total, scratch, total, count), stream=stream)
    count.value = 0
    ok("cuMemFreeAsync", scratch, stream)
    ok("cuStreamEndCapture", stream, byref(graph))
    before, executable = total.read().sum(), make("cuGraphInstantiateWithFlags", graph, c_uint64(0))
    ok("cuGraphDestroy", graph)
    for _ in range(3):
        ok("cuGraphLaunch", executable, stream)
    ok("cuStreamSynchronize", stream)
    expect(state=(state.value, 1), launched=(launched, 0), before=(before, 0), after=(total.read().sum(), 48))


def check_what_capture_forbids():
    start()

    def during_capture(action, mode=GLOBAL):
        stream = make("cuStreamCreate", 0)
        ok("cuStreamBeginCapture_v2", stream, mode)
        return action(stream), status("cuStreamEndCapture", stream, byref(c_void_p()))

    def relaxed(stream):
        mode = c_int(RELAXED)
        ok("cuThreadExchangeStreamCaptureMode", byref(mode))
        result = allocation_status(), pool_status(c_void_p())
        ok("cuThreadExchangeStreamCaptureMode", byref(mode))
        return result

    kernel = load()[1]
    expect(
        null_stream=(status("cuStreamBeginCapture_v2", None, GLOBAL), 900),
        never_begun=(status("cuStreamEndCapture", make("cuStreamCreate", 0), byref(c_void_p())), 401),
        allocate=(during_capture(lambda stream: allocation_status()), (900, 901)),
        pool=(during_capture(lambda stream: pool_status(c_void_p())), (900, 901)),
        relaxed_thread=(during_capture(relaxed), ((0, 0), 0)),
        relaxed_capture=(during_capture(lambda stream: allocation_status(), RELAXED), (0, 0)),
        synchronize=(during_capture(lambda stream: status("cuStreamSynchronize", stream)), (900, 901)),
        synchronize_all=(during_capture(lambda stream: status("cuCtxSynchronize")), (900, 901)),
        null_launch=(during_capture(lambda stream: launch(kernel, nothing_to_add())), (906, 901)),
    )


def check_capture_forks_and_joins_through_events():
    start()
    main, side, event = make("cuStreamCreate", 1), make("cuStreamCreate", 1), make("cuEventCreate", 2)
    buffer = Buffer(np.zeros(4, np.uint8))

    def capture(join):
        ok("cuStreamBeginCapture_v2", main, GLOBAL)
        ok("cuEventRecord", event, main)
        ok("cuStreamWaitEvent", side, event, 0)
        ok("cuMemsetD8Async", buffer, 1, c_size_t(4), side)
        if join:
            ok("cuEventRecord", event, side)
            ok("cuStreamWaitEvent", main, event, 0)
        return status("cuStreamEndCapture", main, byref(c_void_p()))

    expect(joined=(capture(True), 0), not_run=(buffer.read().sum(), 0), unjoined=(capture(False), 904))


def check_events():
    start()
    first, second, untimed = (make("cuEventCreate", flags) for flags in (0, 0, 2))
    elapsed = c_float()
    unrecorded = status("cuEventElapsedTime", byref(elapsed), first, second)
    ok("cuEventRecord", first, None)
    assert launch(load()[1], nothing_to_add()) == 0
    for event in (second, untimed):
        ok("cuEventRecord", event, None)
        ok("cuEventSynchronize", event)
    expect(
        unrecorded=(unrecorded, 400),
        untimed=(status("cuEventElapsedTime", byref(elapsed), first, untimed), 400),
        timed=(status("cuEventElapsedTime", byref(elapsed), first, second), 0),
        positive=(elapsed.value > 0, True),
    )


def check_tensor_maps():
    start()
    buffer, room = Buffer(np.zeros(1 << 14, np.float16)), (ctypes.c_char * 256)()

    def encode(kind=6, rank=2, offset=0, dims=(64, 64), stride=128, box=(64, 8), swizzle=3, fill=0):
        result = c_void_p(-(-ctypes.addressof(room) // 128) * 128)
        tensor = (c_uint64(buffer.address + offset), (c_uint64 * 6)(*dims), (c_uint64 * 6)(stride))
        tile = ((c_uint * 6)(*box), (c_uint * 6)(*[1] * 6))
        return status("cuTensorMapEncodeTiled", result, kind, rank, *tensor, *tile, 0, swizzle, 2, fill)

    expect(
        right=(encode(), 0),
        nan_fill=(encode(fill=1), 0),
        overlapping_rows=(encode(stride=16), 0),
        nan_in_integers=(encode(kind=1, fill=1), 1),
        rank=(encode(rank=6), 1),
        base=(encode(offset=8), 1),
        stride=(encode(stride=136), 1),
        empty=(encode(dims=(64, 0)), 1),
        tall_box=(encode(box=(64, 257)), 1),
        thin_box=(encode(box=(4, 8), swizzle=0), 1),
        wider_than_swizzle=(encode(swizzle=2), 1),
        no_context=(in_new_thread(encode), 201),
    )


def _stays_broken(result, code):
    """The emulator reports a kernel's fault from the launch, and a GPU from the next wait."""
    expect(
        fault=(result or status("cuCtxSynchronize"), code),
        again=(status("cuCtxSynchronize"), code),
        allocate=(allocation_status(), code),
    )


def check_a_wild_address_breaks_the_context():
    start()
    _stays_broken(launch(load()[1], parameters(*[c_uint64(4096)] * 3, c_int(16))), 700)


def check_a_misaligned_address_breaks_the_context():
    start()
    buffer = Buffer(np.zeros(32, np.int64))
    _stays_broken(try_kernel("gather", c_uint64(buffer.address + 1), buffer, buffer), 716)


def check_a_failed_assertion_breaks_the_context():
    start()
    _stays_broken(try_kernel("checked", Buffer(np.zeros(4, np.int32)), -1), 710)
