// jnipack shim version 4
// SPDX-License-Identifier: MIT OR Apache-2.0
package dev.jnipack;

import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.logging.Logger;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;

/**
 * Keeps one program running, and ends it with every process that it started. It needs API level 26.
 *
 * <pre>{@code
 * Supervisor server = new Supervisor("server", () -> launcher.command("libtool.so", "serve")).start();
 * server.awaitPort(4096, 60_000);
 * server.stop();
 * }</pre>
 *
 * The program must stay in the foreground. Any thread may call any method, but the {@code await}
 * methods block.
 */
public final class Supervisor {
    /** Called before each start, on the supervisor's thread. */
    public interface Command {
        ProcessBuilder build() throws IOException;
    }

    /** The program ended unasked. The message holds its last output. */
    public static final class ExitException extends IOException {
        private static final long serialVersionUID = 1;

        /** As a shell reports it: 128 and its number for a signal. */
        public final int status;
        /** The last 64 KiB of that run's stdout and stderr. */
        public final String output;

        ExitException(String message, int status, String output) {
            super(message);
            this.output = output;
            this.status = status;
        }
    }

    private static final Logger LOGGER = Logger.getLogger("jnipack");
    private static final Map<String, Supervisor> LATEST = new ConcurrentHashMap<>();
    private static final long POLL_MILLIS = 50;
    private static final long MAX_DELAY_MILLIS = 60_000;
    /** A run of this length starts the count of restarts anew. */
    private static final long STEADY_MILLIS = 60_000;
    /** What a shell reports for a program that it cannot start. */
    private static final int NOT_STARTED = 127;

    private final String name;
    private final Command command;
    private final CountDownLatch stopAsked = new CountDownLatch(1);
    private final CountDownLatch finished = new CountDownLatch(1);
    private final Set<ProcessOutput.Search> searches = ConcurrentHashMap.newKeySet();
    /** The outputs that may still be open. A process that holds one is alive, even if nothing else shows it. */
    private final Set<ProcessOutput> outputs = ConcurrentHashMap.newKeySet();
    private volatile int restartLimit = 5;
    private volatile long firstDelayMillis = 1000;
    private volatile long graceMillis = 5000;
    private volatile Consumer<IOException> onGiveUp = failure -> {};
    /** Null if nothing listens. */
    private volatile Consumer<String> onLine;
    /** Null for a program on pipes. */
    private volatile Terminal terminal;
    private volatile boolean started;
    /** Null until what an earlier app left behind is gone. */
    private volatile Run latestRun;
    private volatile ExitException lastExit;
    /** The family, unless its end has been seen. */
    private volatile ProcessFamily survivors;

    /** @param name the same at every start of the app, and another for each program */
    public Supervisor(String name, Command command) {
        if (!name.matches("[\\w.-]{1,64}")) {
            throw new IllegalArgumentException("a name is 1 to 64 letters, digits, '.', '_' or '-'");
        }
        this.name = name;
        this.command = command;
    }

    /** At most {@code limit} restarts in a row (5), after a delay (1 s) that doubles up to a minute. */
    public Supervisor restarts(int limit, long firstDelayMillis) {
        this.restartLimit = limit;
        this.firstDelayMillis = firstDelayMillis;
        return this;
    }

    /** The time between SIGTERM and SIGKILL (5 s). */
    public Supervisor grace(long millis) {
        graceMillis = millis;
        return this;
    }

    /** Gets the last failure, on the supervisor's thread, when no restart is left. */
    public Supervisor onGiveUp(Consumer<IOException> listener) {
        onGiveUp = listener;
        return this;
    }

    /** Gets each line of stdout and stderr, and a very long one in pieces. The program waits while it blocks. */
    public Supervisor onLine(Consumer<String> listener) {
        onLine = listener;
        return this;
    }

    /** Runs the program on this terminal, which serves one supervisor at a time. */
    public Supervisor terminal(Terminal terminal) {
        this.terminal = terminal;
        return this;
    }

    /** Returns at once. Whatever runs under this name, even from a killed app, is ended first. */
    public synchronized Supervisor start() {
        if (started) {
            throw new IllegalStateException(name + " was started before: make a new Supervisor");
        }
        started = true;
        Supervisor previous = LATEST.put(name, this);
        new Thread(() -> supervise(previous), "jnipack-" + name).start();
        return this;
    }

    /** Returns at once. The program and all its descendants get SIGTERM, and then SIGKILL. */
    public void stop() {
        stopAsked.countDown();
    }

    /** Waits until no process is left, after {@link #stop} or the last restart. False on a timeout. */
    public boolean awaitStopped(long timeoutMillis) throws InterruptedException {
        long begun = System.nanoTime();
        if (started && !finished.await(timeoutMillis, TimeUnit.MILLISECONDS)) {
            return false;
        }
        while (!outputs.stream().allMatch(ProcessOutput::hasEnded) || survivors != null && !survivors.isGone()) {
            if (millisSince(begun) >= timeoutMillis) {
                return false;
            }
            Thread.sleep(POLL_MILLIS);
        }
        return true;
    }

    /** The last 64 KiB of stdout and stderr, across restarts. */
    public String log() {
        Run run = latestRun;
        return run == null ? "" : run.log();
    }

    /** The latest exit that was not asked for, with that run's output, or null. A restart keeps it. */
    public ExitException lastExit() {
        return lastExit;
    }

    /** Waits until a loopback port accepts a connection. Another app may be what listens there. */
    public void awaitPort(int port, long timeoutMillis) throws IOException, InterruptedException {
        InetSocketAddress address = new InetSocketAddress("127.0.0.1", port);
        awaitReady(() -> {
            try (Socket socket = new Socket()) {
                socket.connect(address, 1000);
                return true;
            }
        }, timeoutMillis);
    }

    /**
     * Waits until {@code regex} is found in a line of the latest run, and returns the match. It sees every
     * line that is printed meanwhile, and the first and last 64 KiB of the earlier ones.
     */
    public MatchResult awaitLine(String regex, long timeoutMillis) throws IOException, InterruptedException {
        ProcessOutput.Search search = new ProcessOutput.Search(Pattern.compile(regex));
        synchronized (searches) {
            Run run = latestRun;
            if (run == null) {
                searches.add(search);
            } else if (run.failure == null && !isStopAsked()) {
                run.output.join(search);
            }
        }
        try {
            return await(search::match, search::match, timeoutMillis);
        } finally {
            searches.remove(search);
        }
    }

    /** Waits until {@code test} returns true. An IOException from it means "not yet". */
    public void awaitReady(Callable<Boolean> test, long timeoutMillis) throws IOException, InterruptedException {
        await(() -> test.call() ? Boolean.TRUE : null, () -> null, timeoutMillis);
    }

    /**
     * Returns the first result that is not null. Fails as soon as the program has ended.
     *
     * @param lastChance a result that counts although the program has ended or the time is up
     */
    private <T> T await(Callable<T> test, Supplier<T> lastChance, long timeoutMillis)
            throws IOException, InterruptedException {
        try {
            return poll(test, timeoutMillis);
        } catch (IOException failure) {
            T result = lastChance.get();
            if (result == null) {
                throw failure;
            }
            return result;
        }
    }

    private <T> T poll(Callable<T> test, long timeoutMillis) throws IOException, InterruptedException {
        if (!started) {
            throw new IllegalStateException(name + " was not started");
        }
        long begun = System.nanoTime();
        IOException notYet = null;
        Run run = null;
        do {
            run = run == null ? latestRun : run;
            if (run != null && run.failure != null) {
                throw run.failure;
            }
            try {
                T result = run != null && run.isAlive() && !isStopAsked() ? test.call() : null;
                if (result != null) {
                    return result;
                }
            } catch (IOException cause) {
                notYet = cause;
            } catch (InterruptedException | RuntimeException cause) {
                throw cause;
            } catch (Exception cause) {
                throw new IOException("the test of " + name + " failed", cause);
            }
            if (stopAsked.await(POLL_MILLIS, TimeUnit.MILLISECONDS)) {
                throw new IOException(name + " was stopped");
            }
        } while (millisSince(begun) < timeoutMillis);
        String output = run == null ? "" : run.output.excerpt();
        throw new IOException(name + " is not ready after " + timeoutMillis + " ms" + output, notYet);
    }

    private void supervise(Supervisor previous) {
        IOException failure = null;
        try {
            if (previous != null) {
                previous.stop();
                previous.finished.await();
                outputs.addAll(previous.outputs);
            }
            survivors = new ProcessFamily(name);
            failure = keepRunning(survivors);
            survivors = null;
        } catch (IOException | InterruptedException cause) {
            failure = new IOException("cannot supervise " + name + ": " + cause.getMessage(), cause);
            LOGGER.warning(failure.getMessage());
            latestRun = new Run(null, failure);
        } finally {
            LATEST.remove(name, this);
            finished.countDown();
        }
        if (failure != null && !isStopAsked()) {
            onGiveUp.accept(failure);
        }
    }

    /** Returns the last failure, or null after a stop. */
    private IOException keepRunning(ProcessFamily family) throws IOException, InterruptedException {
        family.end(graceMillis);
        int restarts = 0;
        while (!isStopAsked()) {
            long begun = System.nanoTime();
            IOException failure = runOnce(family);
            if (millisSince(begun) >= STEADY_MILLIS) {
                restarts = 0;
            }
            try {
                family.end(graceMillis);
            } finally {
                if (terminal != null) {
                    terminal.disconnect();
                }
            }
            if (restarts >= restartLimit) {
                return failure;
            }
            double delay = Math.min(Math.scalb((double) firstDelayMillis, restarts++), MAX_DELAY_MILLIS);
            stopAsked.await((long) delay, TimeUnit.MILLISECONDS);
        }
        return null;
    }

    /** Returns why the program ended, or null when a stop is asked first. */
    private IOException runOnce(ProcessFamily family) throws InterruptedException {
        Run run;
        try {
            ProcessBuilder builder = terminal == null ? command.build() : terminal.around(command.build());
            run = new Run(family.start(builder, graceMillis), null);
        } catch (IOException | RuntimeException cause) {
            logExit(NOT_STARTED, family);
            latestRun = new Run(null, new IOException("cannot start " + name + ": " + cause.getMessage(), cause));
            return latestRun.failure;
        }
        outputs.removeIf(ProcessOutput::hasEnded);
        outputs.add(run.output);
        // No line is read before awaitLine can find the run.
        synchronized (searches) {
            latestRun = run;
        }
        run.output.follow(terminal == null ? run.process.getInputStream() : terminal.connect(run.process));
        while (run.isAlive()) {
            if (stopAsked.await(4 * POLL_MILLIS, TimeUnit.MILLISECONDS)) {
                return null;
            }
        }
        int status = run.process.exitValue();
        logExit(status, family);
        run.output.awaitEnd();
        String message = name + " exited with status " + status + run.output.excerpt();
        lastExit = new ExitException(message, status, run.output.tail());
        run.failure = lastExit;
        return run.failure;
    }

    /** `jnipack verify-device --launch` reads this line. Output and arguments may hold secrets. */
    private void logExit(int status, ProcessFamily family) {
        LOGGER.warning("jnipack-exit status=" + status + " app-pid=" + family.appPid + " name=" + name);
    }

    private boolean isStopAsked() {
        return stopAsked.getCount() == 0;
    }

    static long millisSince(long nanoTime) {
        return TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - nanoTime);
    }

    /** One start of the program. */
    private final class Run {
        final ProcessOutput output = new ProcessOutput(searches, onLine);
        /** Null if it could not be started. */
        final Process process;
        volatile IOException failure;
        private final String earlierLog = Supervisor.this.log();

        Run(Process process, IOException failure) {
            this.process = process;
            this.failure = failure;
        }

        String log() {
            String log = earlierLog + output.tail();
            return log.substring(Math.max(0, log.length() - ProcessOutput.KEPT_BYTES));
        }

        boolean isAlive() {
            return process != null && process.isAlive();
        }
    }
}
