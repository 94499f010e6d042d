// jnipack shim version 4
// SPDX-License-Identifier: MIT OR Apache-2.0
package dev.jnipack;

import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.Set;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.locks.LockSupport;

/**
 * Lets this app's web view, and nobody else, reach a program's HTTP server on a {@linkplain PrivatePorts private port}.
 *
 * <pre>{@code
 * CookieManager.getInstance().setCookie(relay.origin(), relay.cookie(), done -> view.loadUrl(relay.origin()));
 * }</pre>
 */
public final class Relay implements Closeable {
    /** Connections that have not shown the cookie yet. One more ends the oldest. */
    private static final int MOST_STRANGERS = 128;
    private static final long PAUSE_NANOS = 50_000_000;

    /** Opens a connection to the program. Several threads call it at once. */
    public interface Connector {
        Connection connect() throws IOException;
    }

    /** Its streams have no buffer. One thread reads while another writes, and {@code close} must end both. */
    public interface Connection extends Closeable {
        InputStream input() throws IOException;

        OutputStream output() throws IOException;

        void shutdownOutput() throws IOException;
    }

    final Connector program;
    final RelayRules rules;
    final ExecutorService threads = Executors.newCachedThreadPool(task -> {
        Thread thread = new Thread(task, "jnipack-relay");
        thread.setDaemon(true);
        return thread;
    });
    /** Set once the program has refused the relay's name and accepted "localhost". */
    volatile boolean wantsPlainName;

    private final RelayAddress address;
    private final Set<RelayClient> strangers = new LinkedHashSet<>();
    private final Set<RelayClient> admitted = new HashSet<>();
    private boolean isClosed;

    /**
     * Listens at once.
     *
     * @param stateFile keeps the {@link #origin} between launches, in a folder of the app's own
     * @param basicAuth {@code USER:PASSWORD} to send with each request, or null
     */
    public Relay(Connector program, Path stateFile, String basicAuth) throws IOException {
        this.program = program;
        address = new RelayAddress(stateFile);
        rules = new RelayRules(address.name, address.port, basicAuth);
        for (ServerSocket listener : address.listeners) {
            threads.execute(() -> accept(listener));
        }
    }

    /** {@code http://SECRET.localhost:PORT}. Cookies ignore ports, so keep the name from other apps and from logs. */
    public String origin() {
        return rules.origin;
    }

    /** This relay's secret, as the value of a {@code Set-Cookie} header. */
    public String cookie() {
        return rules.cookie + "; Path=/; HttpOnly; SameSite=Strict";
    }

    /** Leave the page first, since another app may then take the port. */
    @Override
    public synchronized void close() {
        isClosed = true;
        address.close();
        strangers.forEach(RelayClient::close);
        admitted.forEach(RelayClient::close);
        threads.shutdown();
    }

    private void accept(ServerSocket listener) {
        while (!listener.isClosed()) {
            try {
                welcome(listener.accept());
            } catch (IOException closedOrOutOfDescriptors) {
                LockSupport.parkNanos(PAUSE_NANOS);
            }
        }
    }

    private synchronized void welcome(Socket socket) {
        if (isClosed) {
            closeQuietly(socket);
            return;
        }
        if (strangers.size() == MOST_STRANGERS) {
            RelayClient oldest = strangers.iterator().next();
            strangers.remove(oldest);
            oldest.close();
        }
        RelayClient client = new RelayClient(this, socket);
        strangers.add(client);
        threads.execute(client::serve);
    }

    synchronized void admit(RelayClient client) {
        if (strangers.remove(client)) {
            admitted.add(client);
        }
    }

    synchronized void forget(RelayClient client) {
        strangers.remove(client);
        admitted.remove(client);
    }

    static void closeQuietly(Closeable open) {
        try {
            if (open != null) {
                open.close();
            }
        } catch (IOException alreadyBroken) {
            // Nothing more can be done with it.
        }
    }
}
