// jnipack shim version 4
// SPDX-License-Identifier: MIT OR Apache-2.0
package dev.jnipack;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The name to offer for a download. Android's own guess knows no {@code filename*}, and changes endings to .bin. */
final class AppFileNames {
    private static final Pattern ENCODED =
            Pattern.compile("(?i)(?:^|;)\\s*filename\\*\\s*=\\s*([\\w-]+)'[^']*'([^;]+)");
    private static final Pattern PLAIN =
            Pattern.compile("(?i)(?:^|;)\\s*filename\\s*=\\s*(?:\"((?:[^\"\\\\]++|\\\\.)*+)\"|([^;]*))");
    /** File systems take 255 bytes, and the picker may add " (1)". */
    private static final int LONGEST_BYTES = 240;

    private AppFileNames() {}

    /**
     * @param disposition the Content-Disposition header, or null
     * @param ofLink the link's {@code download} attribute, or null
     * @param ending what files of its type end in, or null; it is added only to a name that nobody chose
     */
    static String choose(String url, String disposition, String ofLink, String ending) {
        String ofPath = url.startsWith("http") ? decode(url.split("[?#]")[0].replaceAll(".*/", ""), UTF_8) : null;
        for (String given : new String[] {ofHeader(disposition == null ? "" : disposition), ofLink, ofPath}) {
            String name = given == null ? "" : safe(given);
            if (!name.matches("\\.*")) {
                return name;
            }
        }
        return ending == null ? "download" : "download." + ending;
    }

    private static String ofHeader(String disposition) {
        Matcher encoded = ENCODED.matcher(disposition);
        if (encoded.find()) {
            boolean isLatin = encoded.group(1).equalsIgnoreCase("iso-8859-1");
            return decode(encoded.group(2), isLatin ? StandardCharsets.ISO_8859_1 : UTF_8);
        }
        Matcher plain = PLAIN.matcher(disposition);
        if (!plain.find()) {
            return null;
        }
        return decode(plain.group(1) == null ? plain.group(2) : plain.group(1).replaceAll("\\\\(.)", "$1"), UTF_8);
    }

    /** Without folders, control characters and marks that reverse the text. A long name keeps its end. */
    private static String safe(String given) {
        String name = given.replaceAll("(?s).*[/\\\\]", "")
                .replaceAll("[\\p{Cc}\\u202a-\\u202e\\u2066-\\u2069]", "_").trim();
        name = name.substring(Math.max(0, name.length() - LONGEST_BYTES));
        while (name.getBytes(UTF_8).length > LONGEST_BYTES
                || !name.isEmpty() && Character.isLowSurrogate(name.charAt(0))) {
            name = name.substring(1);
        }
        return name;
    }

    private static String decode(String text, Charset charset) {
        return text.contains("%") ? new String(percentDecoded(text), charset) : text;
    }

    /** Unlike URLDecoder, it leaves a plus and a stray percent sign alone. */
    static byte[] percentDecoded(String text) {
        byte[] bytes = text.getBytes(UTF_8);
        ByteArrayOutputStream decoded = new ByteArrayOutputStream(bytes.length);
        for (int at = 0; at < bytes.length; at++) {
            int high = bytes[at] == '%' && at + 2 < bytes.length ? Character.digit(bytes[at + 1], 16) : -1;
            int low = high < 0 ? -1 : Character.digit(bytes[at + 2], 16);
            decoded.write(low < 0 ? bytes[at] : high * 16 + low);
            at += low < 0 ? 0 : 2;
        }
        return decoded.toByteArray();
    }
}
