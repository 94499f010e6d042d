// jnipack shim version 4
// SPDX-License-Identifier: MIT OR Apache-2.0
package dev.jnipack;

import java.io.BufferedOutputStream;
import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.math.BigInteger;
import java.nio.charset.StandardCharsets;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.PosixFilePermission;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.List;
import java.util.Set;

/** Changes files and links by rename, so that a running program sees the old one or the new one. */
final class Disk {
    /** Of a name's 255 bytes, this leaves room for an ending such as ".kept-12-journal". */
    private static final int LONGEST_STEM = 230;

    private final Path scratch;

    interface Writing {
        void to(OutputStream output) throws IOException;
    }

    /** @param scratch a path on the same file system that nothing else uses meanwhile */
    Disk(Path scratch) {
        this.scratch = scratch;
    }

    static MessageDigest sha256() {
        try {
            return MessageDigest.getInstance("SHA-256");
        } catch (NoSuchAlgorithmException impossible) {
            throw new AssertionError(impossible);
        }
    }

    /** Without leading zeros. */
    static String hex(MessageDigest digest) {
        return new BigInteger(1, digest.digest()).toString(16);
    }

    static String digest(byte[] bytes) {
        MessageDigest digest = sha256();
        digest.update(bytes);
        return hex(digest);
    }

    static boolean exists(Path place) {
        return Files.exists(place, LinkOption.NOFOLLOW_LINKS);
    }

    static boolean isLinkTo(Path place, Path target) throws IOException {
        return Files.isSymbolicLink(place) && Files.readSymbolicLink(place).equals(target);
    }

    static boolean isRealFolder(Path place) {
        return Files.isDirectory(place, LinkOption.NOFOLLOW_LINKS);
    }

    /** Whether it lies in the root, and no link leads there. */
    static boolean isBelowRealFolders(Path place, Path root) {
        Path above = place.getParent();
        return above != null && isRealFolder(above) && (above.equals(root) || isBelowRealFolders(above, root));
    }

    static boolean isOpenFolder(Path folder) {
        return Files.isReadable(folder) && Files.isWritable(folder) && Files.isExecutable(folder);
    }

    /** Gives the owner back the rights that a program took away. */
    static void openFolder(Path folder) throws IOException {
        if (!isOpenFolder(folder)) {
            Set<PosixFilePermission> mode = Files.getPosixFilePermissions(folder);
            mode.add(PosixFilePermission.OWNER_READ);
            mode.add(PosixFilePermission.OWNER_WRITE);
            mode.add(PosixFilePermission.OWNER_EXECUTE);
            Files.setPosixFilePermissions(folder, mode);
        }
    }

    static void deleteTree(Path place) throws IOException {
        if (isRealFolder(place)) {
            try (DirectoryStream<Path> entries = Files.newDirectoryStream(place)) {
                for (Path entry : entries) {
                    deleteTree(entry);
                }
            }
        }
        Files.delete(place);
    }

    /** A link to a folder will not do. The parent must exist. */
    static void makeRealFolder(Path place) throws IOException {
        if (!isRealFolder(place)) {
            if (exists(place)) {
                moveAside(place);
            }
            // A running program may make it too.
            Files.createDirectories(place);
        }
    }

    /** Several at once, since the file system can then commit them together. */
    static void sync(List<File> files) throws IOException {
        try {
            files.parallelStream().forEach(file -> {
                try (FileOutputStream open = new FileOutputStream(file, true)) {
                    open.getFD().sync();
                } catch (IOException cause) {
                    throw new UncheckedIOException(cause);
                }
            });
        } catch (UncheckedIOException failure) {
            throw failure.getCause();
        }
    }

    /** Java has no call to sync a file system, and Android has the command. Null if that cannot run. */
    static Process startSync() {
        try {
            return new ProcessBuilder("sync").inheritIO().start();
        } catch (IOException cannotRun) {
            return null;
        }
    }

    static boolean syncAll() throws InterruptedIOException {
        Process sync = startSync();
        try {
            return sync != null && sync.waitFor() == 0;
        } catch (InterruptedException interrupt) {
            Thread.currentThread().interrupt();
            throw new InterruptedIOException();
        }
    }

    static void setTime(File file, long millis) throws IOException {
        if (!file.setLastModified(millis)) {
            throw new IOException("cannot set the time of " + file);
        }
    }

    void link(Path place, Path target) throws IOException {
        if (!isLinkTo(place, target)) {
            Files.deleteIfExists(scratch);
            Files.createSymbolicLink(scratch, target);
            move(scratch, place);
        }
    }

    void write(Path place, byte[] content) throws IOException {
        write(place, output -> output.write(content));
    }

    void write(Path place, Writing writing) throws IOException {
        Files.deleteIfExists(scratch);
        try (FileOutputStream file = new FileOutputStream(scratch.toFile())) {
            OutputStream buffered = new BufferedOutputStream(file, 1 << 16);
            writing.to(buffered);
            buffered.flush();
            file.getFD().sync();
        }
        move(scratch, place);
    }

    /** A file that replaces another takes over who may read and write it, which a program may have set. */
    static void move(Path file, Path place) throws IOException {
        if (isRealFolder(place) && !place.toFile().delete()) {
            moveAside(place);
        } else if (Files.isRegularFile(place, LinkOption.NOFOLLOW_LINKS) && !Files.isSymbolicLink(file)) {
            Set<PosixFilePermission> mode = Files.getPosixFilePermissions(place);
            mode.remove(PosixFilePermission.OWNER_EXECUTE);
            if (Files.getPosixFilePermissions(file).contains(PosixFilePermission.OWNER_EXECUTE)) {
                mode.add(PosixFilePermission.OWNER_EXECUTE);
            }
            Files.setPosixFilePermissions(file, mode);
        }
        Files.move(file, place, StandardCopyOption.ATOMIC_MOVE);
    }

    /** Keeps what a program put where the plan needs something else. */
    static void moveAside(Path place) throws IOException {
        Files.move(place, unusedName(place));
    }

    static Path unusedName(Path place) {
        return sibling(place, ".kept", keptCount(place) + 1);
    }

    static Path lastUsedName(Path place) {
        return sibling(place, ".kept", Math.max(keptCount(place), 1));
    }

    private static int keptCount(Path place) {
        int count = 0;
        while (exists(sibling(place, ".kept", count + 1))) {
            count++;
        }
        return count;
    }

    private static Path sibling(Path place, String ending, int number) {
        return place.resolveSibling(siblingName(place.getFileName().toString(), ending, number));
    }

    /** NAME.ending, NAME.ending-2 and so on. A name that would get too long is replaced by its hash. */
    static String siblingName(String name, String ending, int number) {
        byte[] bytes = name.getBytes(StandardCharsets.UTF_8);
        return (bytes.length > LONGEST_STEM ? digest(bytes) : name) + ending + (number == 1 ? "" : "-" + number);
    }
}
