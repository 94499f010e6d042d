// jnipack shim version 2
package dev.jnipack;

import java.io.FileOutputStream;
import java.io.IOException;
import java.math.BigInteger;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.nio.file.StandardCopyOption;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;

/** Changes files and links by rename, so that a running program sees the old one or the new one. */
final class Disk {
    private final Path scratch;

    /** @param scratch a path on the same file system that nothing else uses meanwhile */
    Disk(Path scratch) {
        this.scratch = scratch;
    }

    static String digest(byte[] bytes) {
        try {
            return new BigInteger(1, MessageDigest.getInstance("SHA-256").digest(bytes)).toString(16);
        } catch (NoSuchAlgorithmException impossible) {
            throw new AssertionError(impossible);
        }
    }

    static boolean exists(Path place) {
        return Files.exists(place, LinkOption.NOFOLLOW_LINKS);
    }

    static boolean isLinkTo(Path place, Path target) throws IOException {
        return Files.isSymbolicLink(place) && Files.readSymbolicLink(place).equals(target);
    }

    static void makeFolder(Path place) throws IOException {
        if (!Files.isDirectory(place)) {
            makeFolder(place.getParent());
            if (exists(place) && !Files.isDirectory(place)) {
                moveAside(place);
            }
            Files.createDirectories(place);
        }
    }

    void link(Path place, Path target) throws IOException {
        if (!isLinkTo(place, target)) {
            Files.deleteIfExists(scratch);
            Files.createSymbolicLink(scratch, target);
            replace(place);
        }
    }

    void write(Path place, byte[] content) throws IOException {
        Files.deleteIfExists(scratch);
        try (FileOutputStream file = new FileOutputStream(scratch.toFile())) {
            file.write(content);
            file.getFD().sync();
        }
        replace(place);
    }

    private void replace(Path place) throws IOException {
        makeFolder(place.getParent());
        if (Files.isDirectory(place, LinkOption.NOFOLLOW_LINKS) && !place.toFile().delete()) {
            moveAside(place);
        }
        Files.move(scratch, place, StandardCopyOption.ATOMIC_MOVE);
    }

    /** Keeps what a program put where the plan needs something else. */
    private static void moveAside(Path place) throws IOException {
        Files.move(place, unusedName(place));
    }

    static Path unusedName(Path place) {
        Path kept = Paths.get(place + ".kept");
        for (int number = 2; exists(kept); number++) {
            kept = Paths.get(place + ".kept-" + number);
        }
        return kept;
    }
}
