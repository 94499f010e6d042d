// jnipack shim version 4
// SPDX-License-Identifier: MIT OR Apache-2.0
package dev.jnipack;

import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.ProtocolException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;

/** The first line and the fields of an HTTP/1 message. It refuses whatever two readers could take differently. */
final class HttpHead {
    static final int LONGEST = 64 << 10;

    private static final String TOKEN = "[!#%'*+._`|~0-9A-Za-z\\$\\&\\^\\-]+";
    private static final Pattern NAME = Pattern.compile(TOKEN);
    private static final Pattern REQUEST = Pattern.compile(TOKEN + " [^ \t]+ HTTP/1\\.[01]");
    private static final Pattern RESPONSE = Pattern.compile("HTTP/1\\.[01] [0-9]{3}( .*)?", Pattern.DOTALL);

    private final String firstLine;
    private final List<Field> fields = new ArrayList<>();

    private static final class Field {
        final String name;
        final String value;

        Field(String name, String value) {
            this.name = name;
            this.value = value;
        }
    }

    private HttpHead(InputStream input, Pattern form) throws IOException {
        firstLine = readLine(input, LONGEST);
        if (!form.matcher(firstLine).matches()) {
            throw new ProtocolException("this is not HTTP/1");
        }
        int room = LONGEST - firstLine.length();
        for (String line; !(line = readLine(input, room)).isEmpty(); room -= line.length() + 2) {
            int colon = line.indexOf(':');
            if (colon < 0 || !NAME.matcher(line.substring(0, colon)).matches()) {
                throw new ProtocolException("a header has no valid name");
            }
            fields.add(new Field(line.substring(0, colon), line.substring(colon + 1).trim()));
        }
    }

    static HttpHead readRequest(InputStream input) throws IOException {
        return new HttpHead(input, REQUEST);
    }

    static HttpHead readResponse(InputStream input) throws IOException {
        return new HttpHead(input, RESPONSE);
    }

    /** One character for each byte. Small servers end lines with LF alone, and browsers accept that. */
    static String readLine(InputStream input, int longest) throws IOException {
        StringBuilder line = new StringBuilder();
        boolean isAtEnd = false;
        for (int next; (next = input.read()) != '\n'; ) {
            if (next < 0) {
                throw new EOFException("the connection ended within a message");
            } else if (isAtEnd || (next < ' ' && next != '\t' && next != '\r')) {
                throw new ProtocolException("a line holds a control character");
            } else if (next == '\r') {
                isAtEnd = true;
            } else if (line.append((char) next).length() > longest) {
                throw new ProtocolException("the headers are too long");
            }
        }
        return line.toString();
    }

    String method() {
        return firstLine.substring(0, firstLine.indexOf(' '));
    }

    int status() {
        return Integer.parseInt(firstLine.substring(9, 12));
    }

    /** Whether the connection ends with this response. */
    boolean isLast() {
        return lists("Connection", "close") || (firstLine.startsWith("HTTP/1.0") && !lists("Connection", "keep-alive"));
    }

    List<String> values(String name) {
        List<String> values = new ArrayList<>();
        for (Field field : fields) {
            if (field.name.equalsIgnoreCase(name)) {
                values.add(field.value);
            }
        }
        return values;
    }

    private boolean lists(String name, String word) {
        for (String item : String.join(",", values(name)).split(",")) {
            if (item.trim().equalsIgnoreCase(word)) {
                return true;
            }
        }
        return false;
    }

    /** Changes each field of that name. A null removes it. */
    void change(String name, UnaryOperator<String> change) {
        fields.replaceAll(old -> old.name.equalsIgnoreCase(name) ? new Field(old.name, change.apply(old.value)) : old);
        fields.removeIf(field -> field.value == null);
    }

    void set(String name, String value) {
        change(name, old -> null);
        fields.add(new Field(name, value));
    }

    void write(OutputStream output) throws IOException {
        StringBuilder text = new StringBuilder(firstLine).append("\r\n");
        for (Field field : fields) {
            text.append(field.name).append(": ").append(field.value).append("\r\n");
        }
        output.write(text.append("\r\n").toString().getBytes(StandardCharsets.ISO_8859_1));
    }
}
