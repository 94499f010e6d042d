// jnipack shim version 4
// SPDX-License-Identifier: MIT OR Apache-2.0
package dev.jnipack;

import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.nio.file.attribute.PosixFileAttributes;
import java.nio.file.attribute.PosixFilePermission;
import java.security.MessageDigest;

/** What a path holds: a folder, a link or a file. A hash is kept as numbers, since there is one for every file. */
final class Content {
    static final Content FOLDER = new Content("folder");
    private static final String LINK = "link ";
    private static final String FILE = "file ";
    private static final String EXECUTABLE = "executable ";
    private static final int HASH_DIGITS = 64;

    /** All of the text form, or what precedes a file's hash in it. */
    private final String words;
    private final long first;
    private final long second;
    private final long third;
    private final long fourth;

    private Content(String words) {
        this(words, ByteBuffer.allocate(HASH_DIGITS / 2));
    }

    private Content(String words, ByteBuffer hash) {
        this.words = words;
        first = hash.getLong();
        second = hash.getLong();
        third = hash.getLong();
        fourth = hash.getLong();
    }

    static Content ofLink(Path target) {
        return new Content(LINK + target);
    }

    static Content ofFile(byte[] bytes) {
        return new Content(FILE, ByteBuffer.wrap(Disk.sha256().digest(bytes)));
    }

    static Content ofFile(MessageDigest digest, boolean isExecutable) {
        return new Content(isExecutable ? EXECUTABLE : FILE, ByteBuffer.wrap(digest.digest()));
    }

    /** What is there now; null for nothing, and for what the launcher never makes. */
    static Content at(Path path) throws IOException {
        PosixFileAttributes found;
        try {
            found = Files.readAttributes(path, PosixFileAttributes.class, LinkOption.NOFOLLOW_LINKS);
        } catch (FileSystemException outOfReach) {
            return null;
        }
        if (found.isSymbolicLink()) {
            return ofLink(Files.readSymbolicLink(path));
        } else if (found.isDirectory()) {
            return FOLDER;
        } else if (!found.isRegularFile() || !Files.isReadable(path)) {
            return null;
        }
        MessageDigest digest = Disk.sha256();
        byte[] buffer = new byte[(int) Math.min(found.size() + 1, 1 << 16)];
        try (InputStream file = new FileInputStream(path.toFile())) {
            for (int count; (count = file.read(buffer)) >= 0; ) {
                digest.update(buffer, 0, count);
            }
        }
        return ofFile(digest, found.permissions().contains(PosixFilePermission.OWNER_EXECUTE));
    }

    /** The reverse of {@link #toString}. */
    static Content parse(String text) {
        String words = text.startsWith(FILE) ? FILE : text.startsWith(EXECUTABLE) ? EXECUTABLE : null;
        if (words == null) {
            return text.equals(FOLDER.words) ? FOLDER : new Content(text);
        }
        byte[] hash = new byte[HASH_DIGITS / 2];
        for (int digit = HASH_DIGITS - 1, at = text.length() - 1; digit >= 0 && at >= words.length(); digit--, at--) {
            hash[digit / 2] |= (byte) (Character.digit(text.charAt(at), 16) << (digit % 2 == 0 ? 4 : 0));
        }
        return new Content(words, ByteBuffer.wrap(hash));
    }

    boolean isLink() {
        return words.startsWith(LINK);
    }

    boolean isFile() {
        return words.equals(FILE) || words.equals(EXECUTABLE);
    }

    Path target() {
        return Paths.get(words.substring(LINK.length()));
    }

    @Override
    public boolean equals(Object object) {
        if (!(object instanceof Content)) {
            return false;
        }
        Content other = (Content) object;
        return first == other.first && second == other.second && third == other.third && fourth == other.fourth
                && words.equals(other.words);
    }

    @Override
    public int hashCode() {
        return words.hashCode() ^ (int) first;
    }

    /** As the state's files have it. A hash has no leading zeros there. */
    @Override
    public String toString() {
        if (!isFile()) {
            return words;
        }
        char[] digits = new char[HASH_DIGITS];
        long[] parts = {first, second, third, fourth};
        for (int at = 0; at < HASH_DIGITS; at++) {
            digits[at] = "0123456789abcdef".charAt((int) (parts[at / 16] >>> 60 - at % 16 * 4) & 15);
        }
        int start = 0;
        while (start < HASH_DIGITS - 1 && digits[start] == '0') {
            start++;
        }
        return words.concat(new String(digits, start, HASH_DIGITS - start));
    }
}
