// jnipack shim version 4
// SPDX-License-Identifier: MIT OR Apache-2.0
package dev.jnipack;

import java.io.Closeable;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The programs' TCP listeners, as Unix sockets that only this app can open. See {@link Launcher#keepPortsPrivate}. */
public final class PrivatePorts {
    private static final int LONGEST_SOCKET_PATH = 107;
    /** As in the starter. */
    private static final int MOST_OPEN_PORTS = 32;
    /** Each stays open for the life of the process, since a path that names its descriptor may be kept. */
    private static final List<Closeable> OPEN_FOLDERS = new ArrayList<>();
    private static final Map<Path, Path> SHORT_NAMES = new HashMap<>();

    private final Path folder;
    private final List<String> flags = new ArrayList<>();
    /** Where each of an image's ports below 1024 really listens. */
    private final Map<String, String> moved;

    PrivatePorts(Path root, int[] open, Map<String, String> moved) {
        if (open.length > MOST_OPEN_PORTS) {
            throw new IllegalArgumentException("at most " + MOST_OPEN_PORTS + " ports can be open, not " + open.length);
        }
        this.moved = moved;
        folder = root.resolve(".jnipack-ports");
        flags.add("--private-ports");
        for (int port : open) {
            flags.addAll(Arrays.asList("--open-port", name(port)));
        }
    }

    /**
     * Where to connect for a port, for example with {@code LocalSocketAddress.Namespace.FILESYSTEM}. That fails
     * until a program listens. The path fits a socket's address, and may be valid in this process alone.
     */
    public Path socket(int port) {
        Path socket = folder.resolve(name(port));
        if (socket.toString().getBytes(StandardCharsets.UTF_8).length <= LONGEST_SOCKET_PATH) {
            return socket;
        }
        try {
            return shortName(folder).resolve(name(port));
        } catch (IOException unusable) {
            // No program can listen in such a folder either, and connecting reports the path.
            return socket;
        }
    }

    /** Adds the flags to a command line of the plan's, whose starter's begin with {@code --root DIR}. */
    void apply(String program, List<String> line) throws IOException {
        if (line.size() < 3 || !line.get(1).equals("--root")) {
            throw new IOException("only the starter can keep ports private, and " + program + " starts without it:"
                    + " set `starter = true` on its file");
        }
        line.addAll(3, flags);
    }

    /** Where a program that asks for this port really listens. */
    int real(int port) {
        return Integer.parseInt(name(port));
    }

    private String name(int port) {
        if (port < 1 || port > 65535) {
            throw new IllegalArgumentException(port + " is no port: give one from 1 to 65535");
        }
        return moved.getOrDefault(Integer.toString(port), Integer.toString(port));
    }

    /** The folder as /proc/self/fd/N. Java does not tell a descriptor's number, so it is looked up. */
    private static synchronized Path shortName(Path folder) throws IOException {
        Path real = Files.createDirectories(folder).toRealPath();
        Path known = SHORT_NAMES.get(real);
        if (known != null && Disk.isLinkTo(known, real)) {
            return known;
        }
        OPEN_FOLDERS.add(Files.newDirectoryStream(real));
        try (DirectoryStream<Path> descriptors = Files.newDirectoryStream(Paths.get("/proc/self/fd"))) {
            for (Path descriptor : descriptors) {
                if (leadsTo(descriptor, real)) {
                    SHORT_NAMES.put(real, descriptor);
                    return descriptor;
                }
            }
        }
        throw new IOException("/proc/self/fd does not list " + real);
    }

    private static boolean leadsTo(Path descriptor, Path real) {
        try {
            return Disk.isLinkTo(descriptor, real);
        } catch (IOException closedMeanwhile) {
            return false;
        }
    }
}
