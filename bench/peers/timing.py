"""Timing for the rivals, by the same method as bench.wall."""

import time

import cupy


def wall(repeats, fn):
    """A function that gives the seconds for one call of fn."""

    def contestant():
        fn()
        cupy.cuda.runtime.deviceSynchronize()
        start = time.perf_counter()
        for _ in range(repeats):
            fn()
        cupy.cuda.runtime.deviceSynchronize()
        return (time.perf_counter() - start) / repeats

    return contestant
