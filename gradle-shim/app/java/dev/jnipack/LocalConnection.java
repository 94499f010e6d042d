// jnipack shim version 4
// SPDX-License-Identifier: MIT OR Apache-2.0
package dev.jnipack;

import android.net.LocalSocket;
import android.net.LocalSocketAddress;
import java.io.FilterOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Path;

/** A connection to a private port: {@code new Relay(() -> new LocalConnection(ports.socket(8080)), ...)}. */
public final class LocalConnection implements Relay.Connection {
    private final LocalSocket socket = new LocalSocket();

    public LocalConnection(Path path) throws IOException {
        try {
            socket.connect(new LocalSocketAddress(path.toString(), LocalSocketAddress.Namespace.FILESYSTEM));
        } catch (IOException refused) {
            socket.close();
            throw refused;
        }
    }

    @Override
    public InputStream input() throws IOException {
        return socket.getInputStream();
    }

    /** On older versions of Android, the socket's own flush sleeps until the program has read everything. */
    @Override
    public OutputStream output() throws IOException {
        return new FilterOutputStream(socket.getOutputStream()) {
            @Override
            public void write(byte[] bytes, int offset, int length) throws IOException {
                out.write(bytes, offset, length);
            }

            @Override
            public void flush() {}
        };
    }

    @Override
    public void shutdownOutput() throws IOException {
        socket.shutdownOutput();
    }

    /** Closing a LocalSocket does not wake a thread that reads or writes it. Shutting it down does. */
    @Override
    public void close() throws IOException {
        Relay.closeQuietly(socket::shutdownInput);
        Relay.closeQuietly(socket::shutdownOutput);
        socket.close();
    }
}
