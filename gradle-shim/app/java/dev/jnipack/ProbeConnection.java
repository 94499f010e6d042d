// jnipack shim version 4
// SPDX-License-Identifier: MIT OR Apache-2.0
package dev.jnipack;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.io.BufferedInputStream;
import java.io.Closeable;
import java.io.DataInputStream;
import java.io.IOException;
import java.math.BigInteger;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.security.SecureRandom;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/** The agent's one connection to jnipack. A message is a letter, a length of four bytes, and a body. */
final class ProbeConnection implements Closeable {
    private static final int PATIENCE_SECONDS = 120;
    private static final int TOKEN_SECONDS = 10;

    private final Socket socket;
    private final DataInputStream input;

    private ProbeConnection(Socket socket) throws IOException {
        this.socket = socket;
        socket.setSoTimeout(0);
        socket.setTcpNoDelay(true);
        input = new DataInputStream(new BufferedInputStream(socket.getInputStream()));
    }

    /**
     * Waits for the client that begins with a new token, and then listens no more. Any app can reach the port.
     *
     * @param announce gets the port and the token, for adb alone to read
     */
    static ProbeConnection await(Consumer<String> announce) throws IOException, InterruptedException {
        String token = String.format("%032x", new BigInteger(128, new SecureRandom()));
        SynchronousQueue<Socket> admitted = new SynchronousQueue<>();
        try (ServerSocket server = new ServerSocket(0, 0, InetAddress.getByAddress(new byte[] {127, 0, 0, 1}))) {
            inBackground(() -> {
                while (true) {
                    Socket client = server.accept();
                    // A silent client must not hold up the next.
                    inBackground(() -> admit(client, token.getBytes(US_ASCII), admitted));
                }
            });
            announce.accept(server.getLocalPort() + " " + token);
            Socket client = admitted.poll(PATIENCE_SECONDS, TimeUnit.SECONDS);
            if (client == null) {
                throw new IOException("jnipack did not connect in " + PATIENCE_SECONDS + " s");
            }
            return new ProbeConnection(client);
        }
    }

    private static void admit(Socket client, byte[] token, SynchronousQueue<Socket> admitted)
            throws IOException, InterruptedException {
        boolean isAdmitted = false;
        try {
            byte[] given = new byte[token.length];
            client.setSoTimeout(TOKEN_SECONDS * 1000);
            new DataInputStream(client.getInputStream()).readFully(given);
            isAdmitted = MessageDigest.isEqual(given, token) && admitted.offer(client, TOKEN_SECONDS, TimeUnit.SECONDS);
        } finally {
            if (!isAdmitted) {
                client.close();
            }
        }
    }

    interface Task {
        void run() throws IOException, InterruptedException;
    }

    /** For work on a stream, which ends when the other side closes it. */
    static Runnable untilClosed(Task task) {
        return () -> {
            try {
                task.run();
            } catch (IOException | InterruptedException closed) {
                // Nobody is left to tell.
            }
        };
    }

    static Thread inBackground(Task task) {
        Thread thread = new Thread(untilClosed(task), "jnipack-probe");
        thread.setDaemon(true);
        thread.start();
        return thread;
    }

    /** The next message's letter, or -1 at the end. */
    int readLetter() throws IOException {
        return input.read();
    }

    byte[] readBody() throws IOException {
        byte[] body = new byte[input.readInt()];
        input.readFully(body);
        return body;
    }

    synchronized void send(char letter, byte[] body) throws IOException {
        ByteBuffer message = ByteBuffer.allocate(5 + body.length).put((byte) letter).putInt(body.length).put(body);
        socket.getOutputStream().write(message.array());
    }

    @Override
    public void close() throws IOException {
        socket.close();
    }
}
