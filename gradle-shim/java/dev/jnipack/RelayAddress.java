// jnipack shim version 4
// SPDX-License-Identifier: MIT OR Apache-2.0
package dev.jnipack;

import java.io.Closeable;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.SecureRandom;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The relay's name and port, which a file keeps between launches, and the sockets that listen there. */
final class RelayAddress implements Closeable {
    private static final SecureRandom RANDOM = new SecureRandom();
    private static final Pattern SAVED = Pattern.compile("([0-9a-f]{32}\\.localhost):([23][0-9]{4})\n");
    /** Below the ports that the kernel hands out, and above those that browsers refuse. */
    private static final int FIRST_PORT = 23000;
    private static final int PORTS = 9000;
    private static final int TRIES = 50;
    private static final int BACKLOG = 512;

    final String name;
    final int port;
    final List<ServerSocket> listeners = new ArrayList<>();

    RelayAddress(Path file) throws IOException {
        byte[] content = Files.exists(file) ? Files.readAllBytes(file) : new byte[0];
        Matcher saved = SAVED.matcher(new String(content, StandardCharsets.ISO_8859_1));
        boolean isSaved = saved.matches();
        name = isSaved ? saved.group(1) : secret() + ".localhost";
        // A port that is taken today stays in the file, so that the page's storage comes back with it.
        port = listen(isSaved ? Integer.parseInt(saved.group(2)) : anyPort());
        if (!isSaved) {
            try {
                Files.createDirectories(file.toAbsolutePath().getParent());
                byte[] line = (name + ":" + port + "\n").getBytes(StandardCharsets.ISO_8859_1);
                new Disk(file.resolveSibling(file.getFileName() + ".new")).write(file, line);
            } catch (IOException failure) {
                close();
                throw failure;
            }
        }
    }

    /** 128 random bits, in hexadecimal. */
    static String secret() {
        return String.format(Locale.ROOT, "%016x%016x", RANDOM.nextLong(), RANDOM.nextLong());
    }

    private static int anyPort() {
        return FIRST_PORT + RANDOM.nextInt(PORTS);
    }

    /** A browser tries both loopback addresses. Whoever held the other one would be sent the cookie. */
    private int listen(int wanted) throws IOException {
        List<InetAddress> hosts = new ArrayList<>();
        hosts.add(InetAddress.getByName("127.0.0.1"));
        if (exists(InetAddress.getByName("::1"))) {
            hosts.add(InetAddress.getByName("::1"));
        }
        for (int tries = 1, candidate = wanted; ; tries++, candidate = anyPort()) {
            try {
                for (InetAddress host : hosts) {
                    ServerSocket listener = new ServerSocket();
                    listeners.add(listener);
                    listener.setReuseAddress(true);
                    listener.bind(new InetSocketAddress(host, candidate), BACKLOG);
                }
                return candidate;
            } catch (IOException taken) {
                close();
                listeners.clear();
                if (tries == TRIES) {
                    throw new IOException("cannot listen on loopback: the app needs the INTERNET permission", taken);
                }
            }
        }
    }

    private static boolean exists(InetAddress host) {
        try (ServerSocket trial = new ServerSocket(0, 1, host)) {
            return trial.isBound();
        } catch (IOException failure) {
            // Another app can use up the ports, and that must not pass for a phone without IPv6.
            return String.valueOf(failure.getMessage()).contains("in use");
        }
    }

    @Override
    public void close() {
        listeners.forEach(Relay::closeQuietly);
    }
}
