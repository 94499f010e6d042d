// jnipack shim version 4
// SPDX-License-Identifier: MIT OR Apache-2.0
package dev.jnipack;

import dev.jnipack.AppState.Phase;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.net.Socket;
import java.net.URI;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** A program with a web view: under the supervisor, and behind the relay. */
final class AppServer implements AppProgram.Run {
    /** After this long without its port, the screen says what the program does instead. */
    private static final long PATIENCE_MILLIS = 15_000;
    private static final long LOOK_AGAIN_MILLIS = 2000;
    private static final int SHOWN_CHARS = 8000;
    private static final Pattern ESCAPES = Pattern.compile(
            "\\x1b(\\[[0-?]*[ -/]*[@-~]|\\][^\\x07\\x1b\\n]*|[ -/]*[0-~])|[\\x00-\\x08\\x0b-\\x1f\\x7f]");

    private final AppLaunch launch;
    private final AppProgram.Host host;
    private final Relay relay;
    private final String relayName;
    private final Supervisor supervisor;
    private volatile IOException lastFailure;
    private Supervisor.ExitException seenExit;
    private AppState state = new AppState(Phase.STARTING, "Starting\u2026", "");
    /** When the latest run began, and when its silence was last described, by {@link System#nanoTime}. */
    private volatile long begun = System.nanoTime();
    private long described = begun;
    /** The exit that the latest run follows. A later one means that the supervisor is pausing. */
    private volatile Supervisor.ExitException exitBeforeRun;

    AppServer(AppLaunch launch, AppProgram.Host host) throws IOException {
        this.launch = launch;
        this.host = host;
        String basicAuth = launch.settings.basicAuth == null ? null : launch.fill(launch.settings.basicAuth);
        relay = new Relay(() -> connect(launch.settings.port), launch.folder.resolve("state/relay"), basicAuth);
        relayName = URI.create(relay.origin()).getHost();
        supervisor = new Supervisor("app", this::command);
        supervisor.onLine(line -> host.log(readable(line))).onGiveUp(failure -> lastFailure = failure).start();
    }

    private ProcessBuilder command() throws IOException {
        begun = System.nanoTime();
        exitBeforeRun = supervisor.lastExit();
        return launch.command();
    }

    @Override
    public AppState look() {
        IOException failure = lastFailure;
        Supervisor.ExitException exit = supervisor.lastExit();
        if (failure != null) {
            state = failure == exit ? exited(Phase.FAILED, exit, "") : AppState.cannotStart(failure);
        } else if (exit != seenExit) {
            seenExit = exit;
            state = afterExit(exit);
        } else if (state.phase == Phase.READY || exit != exitBeforeRun) {
            return state;
        } else if (listensOn(launch.settings.port)) {
            state = AppState.serving(relay);
        } else if (Supervisor.millisSince(begun) >= PATIENCE_MILLIS
                && Supervisor.millisSince(described) >= LOOK_AGAIN_MILLIS) {
            described = System.nanoTime();
            state = new AppState(Phase.TROUBLED, silence(), shown(supervisor.log()));
        }
        return state;
    }

    @Override
    public void stop() {
        supervisor.stop();
        relay.close();
    }

    private AppState afterExit(Supervisor.ExitException exit) {
        if (exit.status != 0) {
            return exited(Phase.TROUBLED, exit, " Starting it again\u2026");
        }
        // The user chose the page's "Shut down", or the command is no server.
        supervisor.stop();
        return state.phase == Phase.READY
                ? new AppState(Phase.ENDED, "The program has ended.", shown(exit.output))
                : exited(Phase.FAILED, exit, " It must stay in the foreground, and listen on port "
                        + launch.settings.port + ".");
    }

    private AppState exited(Phase phase, Supervisor.ExitException exit, String more) {
        return new AppState(phase, AppState.exit(exit.status) + more, shown(exit.output));
    }

    private String silence() {
        Set<Integer> ports = new TreeSet<>();
        File[] sockets = launch.ports.socket(launch.settings.port).getParent().toFile().listFiles();
        for (File socket : sockets == null ? new File[0] : sockets) {
            if (socket.getName().matches("[1-9]\\d{0,4}") && Integer.parseInt(socket.getName()) <= 65535) {
                ports.add(Integer.valueOf(socket.getName()));
            }
        }
        ports.addAll(launch.settings.openPorts);
        String others = ports.stream().filter(this::listensOn).map(String::valueOf).collect(Collectors.joining(", "));
        return "Still waiting for the program to listen on port " + launch.settings.port + ". " + (others.isEmpty()
                ? "It listens on no port."
                : "It listens on " + others + ": if that is its page, set `port` in [app] to it.");
    }

    private boolean listensOn(int port) {
        try {
            connect(port).close();
            return true;
        } catch (IOException notYet) {
            return false;
        }
    }

    private Relay.Connection connect(int port) throws IOException {
        int real = launch.ports.real(port);
        return launch.settings.openPorts.contains(real) ? overTcp(real) : host.connect(launch.ports.socket(port));
    }

    private static Relay.Connection overTcp(int port) throws IOException {
        Socket socket = new Socket(Proxy.NO_PROXY);
        try {
            socket.setTcpNoDelay(true);
            socket.connect(new InetSocketAddress("127.0.0.1", port), 2000);
        } catch (IOException refused) {
            socket.close();
            throw refused;
        }
        return new Relay.Connection() {
            @Override
            public InputStream input() throws IOException {
                return socket.getInputStream();
            }

            @Override
            public OutputStream output() throws IOException {
                return socket.getOutputStream();
            }

            @Override
            public void shutdownOutput() throws IOException {
                socket.shutdownOutput();
            }

            @Override
            public void close() throws IOException {
                socket.close();
            }
        };
    }

    private String shown(String output) {
        String text = readable(output).trim();
        return text.substring(Math.max(0, text.length() - SHOWN_CHARS));
    }

    /** Without colours and secrets. Servers print their address with its token, and each request's Referer. */
    private String readable(String output) {
        return ESCAPES.matcher(output).replaceAll("").replace(launch.password, "[password]")
                .replace(relayName, "localhost");
    }
}
