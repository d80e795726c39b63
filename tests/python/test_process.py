"""Threads, signals, other processes and exit."""

import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from kernels import SAXPY, floats, hold

import weft

INTERRUPTER = """
    import os, signal, threading, time

    def interrupt_once_started(flags):
        def run():
            while not flags[0]:
                time.sleep(0.001)
            os.kill(os.getpid(), signal.SIGINT)
        threading.Thread(target=run).start()

    signal.signal(signal.SIGINT, signal.default_int_handler)
"""


def assert_prints(done, text):
    assert (done.returncode, done.stdout, done.stderr) == (0, text, "")


def test_other_threads_run_while_a_call_waits():
    def release(flags):
        while not flags[0]:
            time.sleep(0.001)
        flags[1] = 1

    for _ in range(2):
        flags, y = np.zeros(2, np.int32), floats(0)
        thread = threading.Thread(target=release, args=[flags])
        thread.start()
        hold(flags, y, size=1)
        thread.join()
        assert y[0] == 7


def test_other_threads_run_while_a_kernel_compiles():
    kernels = [weft.Kernel(f"kernel void f(float *y) {{ y[0] = y[{n}]; }}") for n in range(300)]
    device, gate, ran = weft.Device("cpu"), threading.Event(), []
    thread = threading.Thread(target=lambda: ran.append(gate.wait()))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # so that only giving the GIL up lets the other thread in
    try:
        thread.start()
        gate.set()
        assert any(kernel.compile(device) or ran for kernel in kernels)
    finally:
        sys.setswitchinterval(interval)
        thread.join()


def test_threads_share_a_kernel_from_its_first_call():
    kernel, x = weft.Kernel(SAXPY), np.ones(100, np.float32)

    def work(factor):
        y = np.zeros(100, np.float32)
        for _ in range(200):
            kernel(factor, x, y, size=100)
        return set(y.tolist())

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(4))) == [{0}, {200}, {400}, {600}]


def test_a_fault_is_raised_in_its_own_thread():
    source = "kernel void k(float *o, int j) { o[j] = 1; }"
    bad, good = weft.Kernel(source, validate=True), weft.Kernel(source)

    def faults(kernel, index):
        count = 0
        for _ in range(500):
            try:
                kernel(np.zeros(4, np.float32), index, size=1)
                weft.synchronize()
            except weft.ValidationError:
                count += 1
        return count

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(faults, (bad, good), (9, 0))) == [500, 0]


def test_ctrl_c_ends_a_wait_and_the_kernel_keeps_its_arrays(script):
    done = script(
        INTERRUPTER
        + """
    import weakref

    for way in ("long", "short"):
        flags, y = np.zeros(2, np.int32), floats(0)
        watch = weakref.ref(y)
        try:
            interrupt_once_started(flags)
            hold(flags, y, size=1)
        except KeyboardInterrupt:
            del y
        print(way, watch() is not None)
        flags[1] = 1
        weft.synchronize()
        print(watch() is None)

    # This one never ends, and must not hold up the exit.
    flags = np.zeros(2, np.int32)
    try:
        interrupt_once_started(flags)
        hold(flags, floats(0), size=1)
    except KeyboardInterrupt:
        print("interrupted")
    """
    )
    assert_prints(done, "long True\nTrue\nshort True\nTrue\ninterrupted\n")


def test_spawned_processes_run_a_kernel_and_forked_ones_say_why_not(script):
    done = script("""
        import multiprocessing

        def run(kernel):
            y = floats(1)
            kernel(2, floats(3), y, size=1)
            return y[0]

        def in_child(method):
            with multiprocessing.get_context(method).Pool(1) as pool:
                return pool.apply(run, [saxpy])

        def in_bare_fork():
            global buffer
            if os.fork():
                return os.wait()[1]
            del buffer
            try:
                run(saxpy)
            except RuntimeError as error:
                raise SystemExit(0 if "spawn" in str(error) else 1)
            raise SystemExit(2)

        if __name__ == "__main__":
            import os, warnings
            warnings.filterwarnings("ignore", "This process.*multi-threaded")
            print(in_child("fork"), run(saxpy), flush=True)
            buffer = weft.Buffer.zeros(1, device="cpu")
            # Spawning starts a tracker, of which some versions of Python complain when a forked child exits.
            print(in_bare_fork(), run(saxpy), in_child("spawn"))
            try:
                in_child("fork")
            except RuntimeError as error:
                print("forked" in str(error))
    """)
    assert_prints(done, "7.0 7.0\n0 7.0 7.0\nTrue\n")


def test_exit_with_live_objects_queued_work_and_a_busy_daemon(script):
    done = script("""
        import itertools, threading

        def compile_for_ever():
            for n in itertools.count():
                weft.Kernel(f"kernel void f(float *y) {{ y[0] = sin(y[{n}]); }}").compile("cpu")
                started.set()

        started = threading.Event()
        threading.Thread(target=compile_for_ever, daemon=True).start()
        stream, buffer = weft.Stream("cpu"), weft.Buffer.zeros(1 << 16, device="cpu")
        shared, borrowed = np.from_dlpack(weft.array([1.0]) + 1), weft.from_dlpack(floats(1)) * 2
        capsule = buffer.__dlpack__()
        cycle = [weft.Image(np.ones((1, 1), "f4"), device="cpu"), weft.Buffer([1], device="cuda")]
        cycle.append(cycle)
        started.wait()
        for _ in range(100):
            saxpy(1, buffer, buffer, size=1 << 16, stream=stream)
        weft.Kernel('kernel void last() { print("the end"); }')(size=1, stream=stream)
    """)
    assert (done.returncode, done.stdout) == (0, ""), done.stderr
    assert done.stderr.strip().endswith("the end")
    assert len(done.stderr.splitlines()) == 1


def test_the_environment_moves_host_arrays_to_a_device(script):
    source = """
        y = floats(1)
        for _ in range(2):
            saxpy(2, floats(3), y, size=1)
        print(y[0], *saxpy._compiled, (weft.array(y) + 1).evaluate().device, "interp:0" in weft.devices())
    """
    assert_prints(script(source, WEFT_DEVICE="cuda"), "13.0 cuda:0 cuda:0 True\n")


def test_the_example(script, root):
    done = script(f"import runpy; runpy.run_path({str(root / 'examples/python/heat.py')!r}, run_name='__main__')")
    grid = np.zeros((64, 64))
    grid[24:40, 24:40] = 100
    for _ in range(200):
        edged = np.pad(grid, 1, "edge")
        grid += 0.2 * (edged[:-2, 1:-1] + edged[2:, 1:-1] + edged[1:-1, :-2] + edged[1:-1, 2:] - 4 * grid)
    assert_prints(done, f"hottest {grid.max():.2f}, mean 6.25\n")
