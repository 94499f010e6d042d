// jnipack shim version 4
// SPDX-License-Identifier: MIT OR Apache-2.0
package dev.jnipack;

import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.ProtocolException;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Where an HTTP/1 message ends, and how to pass it on as it arrives. */
final class HttpBody {
    static final HttpBody NONE = new HttpBody(0);
    static final HttpBody UNTIL_CLOSED = new HttpBody(Long.MAX_VALUE);

    private static final HttpBody CHUNKED = new HttpBody(-1);
    private static final Pattern LENGTH = Pattern.compile("[0-9]{1,18}");
    private static final Pattern CHUNK = Pattern.compile("0*([0-9A-Fa-f]{1,15})[ \t]*(;.*)?", Pattern.DOTALL);
    private static final int BUFFER_SIZE = 32 << 10;

    private final long length;

    private HttpBody(long length) {
        this.length = length;
    }

    static HttpBody ofRequest(HttpHead request) throws ProtocolException {
        return declared(request, NONE);
    }

    static HttpBody ofResponse(HttpHead response, HttpHead request) throws ProtocolException {
        int status = response.status();
        if (status == 101) {
            return UNTIL_CLOSED;
        }
        if (!response.values("Transfer-Encoding").isEmpty()) {
            // Browsers accept both together, and go by the chunks.
            response.change("Content-Length", old -> null);
        }
        boolean isEmpty = status == 204 || status == 304 || request.method().equals("HEAD");
        return isEmpty ? NONE : declared(response, UNTIL_CLOSED);
    }

    private static HttpBody declared(HttpHead head, HttpBody otherwise) throws ProtocolException {
        List<String> codings = head.values("Transfer-Encoding");
        List<String> lengths = head.values("Content-Length");
        if (codings.isEmpty() && lengths.isEmpty()) {
            return otherwise;
        }
        if (lengths.isEmpty() && codings.size() == 1 && codings.get(0).equalsIgnoreCase("chunked")) {
            return CHUNKED;
        }
        if (codings.isEmpty() && LENGTH.matcher(lengths.get(0)).matches()
                && lengths.stream().allMatch(lengths.get(0)::equals)) {
            long length = Long.parseLong(lengths.get(0));
            return length == 0 ? NONE : new HttpBody(length);
        }
        throw new ProtocolException("the message's length is ambiguous");
    }

    /** Flushes before each wait, so that an event leaves at once, and a small message in one piece. */
    void copy(InputStream from, OutputStream to) throws IOException {
        if (this == CHUNKED) {
            copyChunks(from, to);
        } else {
            copyBytes(from, to, length);
        }
        to.flush();
    }

    private static void copyChunks(InputStream from, OutputStream to) throws IOException {
        while (true) {
            Matcher line = CHUNK.matcher(copyLine(from, to));
            if (!line.matches()) {
                throw new ProtocolException("a chunk has no valid size");
            }
            long size = Long.parseLong(line.group(1), 16);
            if (size == 0) {
                break;
            }
            copyBytes(from, to, size);
            if (!copyLine(from, to).isEmpty()) {
                throw new ProtocolException("a chunk is longer than its size");
            }
        }
        String trailer;
        do {
            trailer = copyLine(from, to);
        } while (!trailer.isEmpty());
    }

    private static String copyLine(InputStream from, OutputStream to) throws IOException {
        flushIfIdle(from, to);
        String line = HttpHead.readLine(from, HttpHead.LONGEST);
        to.write((line + "\r\n").getBytes(StandardCharsets.ISO_8859_1));
        return line;
    }

    private static void copyBytes(InputStream from, OutputStream to, long length) throws IOException {
        byte[] buffer = new byte[(int) Math.min(length, BUFFER_SIZE)];
        for (long left = length; left > 0; ) {
            flushIfIdle(from, to);
            int size = from.read(buffer, 0, (int) Math.min(left, buffer.length));
            if (size < 0 && length == UNTIL_CLOSED.length) {
                return;
            } else if (size < 0) {
                throw new EOFException("the connection ended within a message");
            }
            to.write(buffer, 0, size);
            left -= size;
        }
    }

    private static void flushIfIdle(InputStream from, OutputStream to) throws IOException {
        if (from.available() == 0) {
            to.flush();
        }
    }
}
