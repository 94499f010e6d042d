#!/usr/bin/env python3
"""terminal.py STARTER: throughput and echo time through `--terminal`, beside a pseudo-terminal read directly."""
import os
import pty
import statistics
import subprocess
import sys
import time

ROUNDS = 7
FLOOD_BYTES = 64 << 20
KEYS = 2000


def direct(script):
    """Returns the output's descriptor, a function that types a key, and one that ends the program."""
    pid, master = pty.fork()
    if pid == 0:
        os.execv("/bin/sh", ["sh", "-c", script])
    return master, lambda: os.write(master, b"x"), lambda: (os.close(master), os.waitpid(pid, 0))


def starter(script):
    line = [sys.argv[1], "--terminal", "24", "80", "/bin/sh", "-c", script]
    process = subprocess.Popen(line, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
    return process.stdout.fileno(), lambda: process.stdin.write(b"d\0\0\0\1x"), lambda: (process.kill(), process.wait())


def megabytes_a_second(start):
    output, _, end = start(f"stty raw; printf .; head -c {FLOOD_BYTES} /dev/zero")
    os.read(output, 1)
    begun, left = time.perf_counter(), FLOOD_BYTES
    while left:
        left -= len(os.read(output, 1 << 16)) or sys.exit("the output ended early")
    seconds = time.perf_counter() - begun
    end()
    return FLOOD_BYTES / 1e6 / seconds


def echo_microseconds(start):
    output, press, end = start("stty raw -echo; printf .; exec cat")
    os.read(output, 1)
    times = []
    for _ in range(KEYS):
        begun = time.perf_counter()
        press()
        assert os.read(output, 1) == b"x"
        times.append(time.perf_counter() - begun)
    end()
    return statistics.median(times) * 1e6


for measure in megabytes_a_second, echo_microseconds:
    rounds = [(measure(starter), measure(direct)) for _ in range(ROUNDS)]
    ours, theirs = map(statistics.median, zip(*rounds))
    print(f"{measure.__name__}: {ours:.0f} against {theirs:.0f}, {ours / theirs:.2f}×")
