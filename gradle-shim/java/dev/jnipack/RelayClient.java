// jnipack shim version 4
// SPDX-License-Identifier: MIT OR Apache-2.0
package dev.jnipack;

import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.ProtocolException;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.RejectedExecutionException;

/**
 * One connection to the relay. Each request gets a new one to the program, so a restart or an idle timeout there loses
 * none. One thread reads the browser and so notices when it leaves, while another passes the answer back.
 */
final class RelayClient {
    private final Relay relay;
    private final Socket socket;
    private InputStream fromBrowser;
    private OutputStream toBrowser;
    private volatile Relay.Connection program;
    private volatile InputStream fromProgram;

    RelayClient(Relay relay, Socket socket) {
        this.relay = relay;
        this.socket = socket;
    }

    void serve() {
        try {
            socket.setTcpNoDelay(true);
            fromBrowser = new BufferedInputStream(socket.getInputStream());
            toBrowser = new BufferedOutputStream(socket.getOutputStream());
            for (CompletableFuture<?> answered = CompletableFuture.completedFuture(null); answered != null; ) {
                answered = nextRequest(answered);
            }
        } catch (IOException | RejectedExecutionException ended) {
            // The browser left, or the relay was closed.
        } finally {
            close();
            relay.forget(this);
        }
    }

    void close() {
        Relay.closeQuietly(socket);
        Relay.closeQuietly(program);
    }

    /** Returns what completes with the answer's end, or null if no request can follow. */
    private CompletableFuture<?> nextRequest(CompletableFuture<?> previous) throws IOException {
        HttpHead request;
        HttpBody body;
        try {
            request = HttpHead.readRequest(fromBrowser);
            body = HttpBody.ofRequest(request);
        } catch (ProtocolException malformed) {
            previous.join();
            refuse("400 Bad Request", "The request is malformed: " + malformed.getMessage());
            return null;
        }
        previous.join();
        if (socket.isOutputShutdown()) {
            return null;
        }
        if (!relay.rules.admits(request)) {
            refuse("403 Forbidden", "This port is private to its app");
            return null;
        }
        relay.admit(this);
        relay.rules.prepare(request);
        boolean isPlain = relay.wantsPlainName;
        if (isPlain) {
            relay.rules.usePlainName(request);
        }
        OutputStream toProgram;
        try {
            toProgram = send(request);
        } catch (IOException absent) {
            refuse("502 Bad Gateway", "The program is not listening");
            return null;
        }

        boolean mayRepeat = !isPlain && body == HttpBody.NONE && request.method().equals("GET");
        CompletableFuture<Boolean> switched = new CompletableFuture<>();
        CompletableFuture<?> answered =
                CompletableFuture.runAsync(() -> answer(request, mayRepeat, switched), relay.threads);
        if (body != HttpBody.NONE) {
            body.copy(fromBrowser, new LenientOutput(toProgram));
        }
        if (request.values("Upgrade").isEmpty() || !switched.join()) {
            return answered;
        }
        HttpBody.UNTIL_CLOSED.copy(fromBrowser, program.output());
        program.shutdownOutput();
        answered.join();
        return null;
    }

    private OutputStream send(HttpHead request) throws IOException {
        Relay.closeQuietly(program);
        program = relay.program.connect();
        if (socket.isClosed()) {
            throw new IOException("closed while connecting");
        }
        fromProgram = new BufferedInputStream(program.input());
        OutputStream toProgram = program.output();
        request.write(toProgram);
        return toProgram;
    }

    private void answer(HttpHead request, boolean mayRepeat, CompletableFuture<Boolean> switched) {
        boolean canGoOn = false;
        try {
            HttpHead response;
            HttpBody body;
            try {
                response = finalResponse();
                if (mayRepeat && RelayRules.mayRefuseName(response)) {
                    response = repeatWithPlainName(request);
                }
                body = HttpBody.ofResponse(response, request);
            } catch (IOException failure) {
                refuse("502 Bad Gateway", "The program gave no answer: " + failure.getMessage());
                return;
            }
            switched.complete(response.status() == 101);
            relay.rules.keepRedirectsHere(response);
            response.write(toBrowser);
            body.copy(fromProgram, toBrowser);
            canGoOn = body != HttpBody.UNTIL_CLOSED && !response.isLast();
        } catch (IOException ended) {
            // Closing tells the other side.
        } finally {
            switched.complete(false);
            Relay.closeQuietly(program);
            if (!canGoOn) {
                // Closing with an upload unread would reset the connection, and lose the answer.
                Relay.closeQuietly(socket::shutdownOutput);
            }
        }
    }

    /** Passes on those that come before it, such as "100 Continue". */
    private HttpHead finalResponse() throws IOException {
        while (true) {
            HttpHead response = HttpHead.readResponse(fromProgram);
            if (response.status() >= 200 || response.status() == 101) {
                return response;
            }
            response.write(toBrowser);
            toBrowser.flush();
        }
    }

    /** The true name comes first, since programs build addresses from it. Some, such as Jupyter, refuse it. */
    private HttpHead repeatWithPlainName(HttpHead request) throws IOException {
        relay.rules.usePlainName(request);
        send(request);
        HttpHead response = finalResponse();
        if (!RelayRules.mayRefuseName(response)) {
            relay.wantsPlainName = true;
        }
        return response;
    }

    private void refuse(String status, String reason) throws IOException {
        byte[] text = (reason + ".\n").getBytes(StandardCharsets.UTF_8);
        toBrowser.write(("HTTP/1.1 " + status + "\r\nContent-Type: text/plain; charset=utf-8\r\nContent-Length: "
                + text.length + "\r\nCache-Control: no-store\r\nConnection: close\r\n\r\n")
                .getBytes(StandardCharsets.UTF_8));
        toBrowser.write(text);
        toBrowser.flush();
    }

    /** A program may answer before it has read an upload, and close. The browser reads that only after sending all. */
    private static final class LenientOutput extends OutputStream {
        private final OutputStream output;
        private boolean isBroken;

        LenientOutput(OutputStream output) {
            this.output = output;
        }

        @Override
        public void write(int one) {
            write(new byte[] {(byte) one}, 0, 1);
        }

        @Override
        public void write(byte[] bytes, int start, int size) {
            try {
                if (!isBroken) {
                    output.write(bytes, start, size);
                }
            } catch (IOException closed) {
                isBroken = true;
            }
        }
    }
}
