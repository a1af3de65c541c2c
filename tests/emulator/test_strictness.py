"""Where the emulator says more than a GPU would, and what it refuses."""

import json
import re
import shutil
from pathlib import Path

import pytest

KERNELS = Path(__file__).parent / "kernels"


def line_of(file, text):
    lines = (KERNELS / file).read_text().splitlines()
    return f"{file}:{next(number for number, line in enumerate(lines, 1) if text in line)}"


def errors(result):
    return [(record["status"], record["message"]) for record in result.events("error")]


def test_bad_accesses_name_the_kernel_the_line_and_the_address(script):
    result = script(
        """
        def attempt(index, prepare=lambda x: None, source_device=0):
            start(source_device)
            x = Buffer(np.zeros(10, np.float32))
            start()
            indices, out = Buffer(np.array([0] * 15 + [index])), Buffer(np.zeros(16, np.float32))
            prepare(x)
            print(try_kernel("gather", x, indices, out), hex(x.address + 4 * index))
            ok("cuDevicePrimaryCtxReset_v2", 0)

        attempt(10)
        attempt(-1)
        attempt(0, lambda x: ok("cuMemFree_v2", x))
        attempt(0, source_device=1)
        attempt(9)
        """,
        "--devices=2",
    )
    *failed, last = (line.split() for line in result.stdout.splitlines())
    assert [status for status, _ in failed] == ["700"] * 4 and last[0] == "0"
    for (_, address), (_, message) in zip(failed, errors(result), strict=True):
        assert f"kernel 'gather': the load of 4 bytes at {address} is outside" in message
        assert line_of("effects.py", "tl.load(x + tl.load(indices") in message
        assert message in result.stderr
    assert "offset 40 of the 40 bytes" in errors(result)[0][1]


def test_declarations_that_share_an_image_are_told_apart_by_grid_and_where(script):
    result = script(
        """
        start()
        x, ops = Buffer(np.zeros(200, np.float32)), CDLL(str(build_dir() / "libops.so"))
        for name, n in (("few", 8), ("many", 200), ("in_two", 8), ("few", 64)):
            assert getattr(ops, f"ops_add_{name}")(None, x, x, x, n) == 0
        assert ops.ops_add_in_two(None, x, x, Buffer(np.zeros(4, np.float32)), 128) == 700
        """
    )
    launches = result.events("launch")
    assert len({launch["sha256"] for launch in launches}) == 1
    assert [launch["kernel"] for launch in launches[:3]] == ["add_few", "add_many", "add_in_two"]
    assert launches[3]["kernels"] == ["ops_add_few", "ops_add_many"]
    assert "share an image: ops_add_many, ops_add_in_two." in errors(result)[0][1]


def test_faults_inside_a_kernel(script):
    result = script(
        """
        def words(count):
            return Buffer(np.zeros(count, np.int32))

        for attempt in (
            lambda: try_kernel("where_am_i", words(5), grid=(3, 2)),
            lambda: try_kernel("checked", words(1), 100),
            lambda: try_kernel("checked", words(1), 3),
            lambda: try_kernel("barrier", words(1), words(2), words(2), 3, grid=(2,)),
            lambda: try_kernel("printing", Buffer(np.array([0x3FC0, 0xC000], np.uint16))),
        ):
            start()
            attempt()
            ok("cuDevicePrimaryCtxReset_v2", 0)
        """
    )
    store, asserted, overflow, deadlock = errors(result)
    assert store[0] == 700 and "the store of 4 bytes" in store[1] and "program (2, 1, 0)" in store[1]
    assert asserted[0] == 710 and "n is too large" in asserted[1]
    assert line_of("effects.py", "n is too large") in asserted[1]
    assert overflow[0] == 710 and "overflow" in overflow[1]
    assert deadlock[0] == 719 and "2 programs wait" in deadlock[1]
    assert re.search(r"value.*1\.5 +-2\.", result.stdout)


def test_launches_that_break_the_variant(script):
    result = script(
        """
        def attempt(name, arguments, **form):
            start()
            x = Buffer(np.zeros(1 << 14, np.float32))
            launch(load(name)[1], parameters(*arguments(x)), **{"shared": image_of(name)[1].shared} | form)
            ok("cuDevicePrimaryCtxReset_v2", 0)

        attempt("add", lambda x: (x, c_uint64(x.address + 4), x, c_int(16)))
        attempt("add", lambda x: (x, x, x, c_int(17)))
        attempt("barrier", lambda x: (x, x, x, c_int(1)))
        attempt("device_descriptors", lambda x: (x, x, c_int(64), c_int(64)), shared=0)
        attempt("device_descriptors", lambda x: (x, x, c_int(64), c_int(64)))
        blank = ((c_char * 128)(), c_int(64), c_int(64), c_int64(64), c_int64(1))
        attempt("host_descriptors", lambda x: (*blank, *blank, x))
        """,
        "--trace-only",
    )
    expected = [
        (716, r"kernel 'add': 'y' is 0x\w+4, but this variant was compiled for '\*fp32:16'"),
        (1, "'n' is 17"),
        (1, "built for a cooperative launch"),
        (700, "bytes of shared memory, and was given 0"),
        (700, "256 bytes of scratch memory"),
        (1, "'source' was not made by cuTensorMapEncodeTiled"),
    ]
    for (status, message), (wanted, pattern) in zip(errors(result), expected, strict=True):
        assert status == wanted and re.search(pattern, message), message


def test_device_memory_is_not_host_memory(emulate, command_line):
    code = "from harness import *; import numpy; start(); ctypes.string_at(Buffer(numpy.ones(4)).address, 1)"
    assert emulate(command_line[0], "-c", code).status == 128 + 11


def test_new_memory_is_not_zero(script):
    result = script(
        """
        start()
        value = c_float()
        ok("cuMemcpyDtoH_v2", byref(value), make("cuMemAlloc_v2", c_size_t(4), kind=c_uint64), c_size_t(4))
        print(value.value)
        """
    )
    assert result.stdout == "nan\n"


REFUSED = """
        start()
        x = Buffer(np.zeros(128, np.float32))
        print([try_kernel(name, x) for name in ("assembly", "bessel", "in_gluon")])
        """


def test_what_cannot_be_interpreted_is_refused_by_name(script):
    result = script(REFUSED)
    assert result.stdout == "[801, 801, 801]\n"
    for (_, message), what in zip(errors(result), ("inline assembly", "cyl_bessel_i1", "Gluon"), strict=True):
        assert what in message and "--trace-only" in message
    assert line_of("refused.py", "inline_asm_elementwise") in errors(result)[0][1]


def test_an_unsigned_loop_bound_that_turns_negative_is_refused(script):
    result = script("start(); print([try_kernel('narrow_bound', Buffer(np.zeros(4)), n) for n in (127, 128)])")
    assert result.stdout == "[0, 801]\n"
    assert "uint8 loop bound 128" in errors(result)[0][1]


LOST_VALUES = {  # for each kernel, what its two refusals say, and the code on the lines that they name
    "lost": [("'mask' after a run-time 'if'", "1, mask"), ("the counter 'i' after its loop", "i + 1")],
    "overwritten": [("'x' after a comprehension", "x + 2"), ("the counter 'j' after its loop", "j + 3")],
}


@pytest.mark.parametrize("kernel", LOST_VALUES)
def test_values_that_compiled_code_loses_are_refused_where_they_are_read(script, kernel):
    result = script(f"start(); print([try_kernel({kernel!r}, Buffer(np.zeros(4)), n) for n in range(4)])")
    assert result.stdout == "[0, 801, 801, 0]\n"
    for (_, message), (saying, code) in zip(errors(result), LOST_VALUES[kernel], strict=True):
        assert saying in message and line_of("refused.py", code) in message


def test_trace_only_records_those(script):
    result = script(REFUSED, "--trace-only")
    assert result.stdout == "[0, 0, 0]\n"
    assert [launch["kernel"] for launch in result.events("launch")] == ["assembly", "bessel", "in_gluon"]


ONE_LAUNCH = "start(); print(try_kernel('where_am_i', Buffer(np.zeros(1, np.int32))))"


@pytest.fixture
def change_manifest(build, command_line, tmp_path):
    """Points the emulator at a copy of the build, in which the record of `where_am_i` is changed."""

    def change(edit):
        folder = shutil.copytree(build / "ops.triton-aot" / "ops", tmp_path / "ops.triton-aot" / "ops")
        manifest = json.loads((folder / "manifest.json").read_text())
        edit(next(kernel for kernel in manifest["kernels"] if kernel["python_name"] == "where_am_i"))
        (folder / "manifest.json").write_text(json.dumps(manifest))
        command_line[-1] = str(tmp_path)

    return change


def test_an_edited_source_is_refused_but_a_missing_one_is_not(script, change_manifest, tmp_path):
    source = tmp_path / "language.py"
    change_manifest(lambda kernel: kernel.update(sources={str(source): min(kernel["sources"].values())}))
    assert script(ONE_LAUNCH).stdout == "0\n"
    source.write_text((KERNELS / "language.py").read_text() + "# edited\n")
    result = script(ONE_LAUNCH)
    assert result.stdout == "200\n" and f"'{source}' was edited after the build" in result.stderr


def test_a_manifest_that_disagrees_with_the_image(script, change_manifest):
    def shrink(kernel):
        kernel["builds"][0]["cases"][0]["instances"][0]["variants"][0]["binary"]["slots"][0]["size"] = 4

    change_manifest(shrink)
    assert "parameters of [8, 8, 8] bytes, but the manifest says [4, 8, 8]" in script(ONE_LAUNCH).stderr


def test_stale_handles_and_unknown_calls(script):
    result = script(
        """
        start()
        (library, handle), stream, graph = load(), make("cuStreamCreate", 1), c_void_p()
        ok("cuStreamBeginCapture_v2", stream, 0)
        assert launch(handle, nothing_to_add(), stream=stream) == 0
        ok("cuStreamEndCapture", stream, byref(graph))
        ok("cuLibraryUnload", library)
        ok("cuStreamDestroy_v2", stream)
        executable = make("cuGraphInstantiateWithFlags", graph, c_uint64())
        expect(
            kernel=(launch(handle, nothing_to_add()), 400),
            library=(status("cuLibraryUnload", library), 400),
            stream=(launch(load()[1], nothing_to_add(), stream=stream), 400),
            graph=(status("cuGraphLaunch", executable, None), 400),
            unknown=(status("cuArrayDestroy", None), 801),
        )
        """,
        "--trace-only",
    )
    assert "cuArrayDestroy is not supported" in result.stderr
