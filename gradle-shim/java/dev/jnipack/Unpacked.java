// jnipack shim version 4
// SPDX-License-Identifier: MIT OR Apache-2.0
package dev.jnipack;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.security.MessageDigest;
import java.util.ArrayList;
import java.util.List;

/**
 * The archives' files on their way into the root. They lie as they will there, so that a new folder takes one rename.
 * No link is ever made here.
 */
final class Unpacked {
    /** Above so many files, syncing the whole file system is quicker than syncing each. */
    private static final int MOST_SYNCED_ALONE = 64;

    /** The disk starts on what is written after so many bytes, so that little is left to wait for. */
    private static final long SYNC_EVERY = 32 << 20;
    private static final int DISK_BLOCK = 4096;

    private final Place root;
    private final Path folder;
    private final FileWrites writes = new FileWrites();
    private long unsynced;
    private Process syncing;

    Unpacked(Place root, Path folder) {
        this.root = root;
        this.folder = folder;
    }

    private File fileOf(Place place) {
        return new File(folder.toFile(), place.relative());
    }

    /** Writes the tar's current entry, and passes its bytes to {@code digest}. */
    void add(Place place, TarReader tar, MessageDigest digest, long millis) throws IOException {
        addFolder(place.parent);
        File file = fileOf(place);
        unsynced += tar.size() + DISK_BLOCK;
        if (unsynced > SYNC_EVERY && (syncing == null || !syncing.isAlive())) {
            unsynced = 0;
            syncing = Disk.startSync();
        }
        if (tar.size() <= FileWrites.SMALL) {
            byte[] bytes = tar.bytes();
            digest.update(bytes);
            writes.writeLater(file, bytes, tar.isExecutable, millis);
        } else {
            FileWrites.write(file, output -> tar.read(digest, output), tar.isExecutable, millis);
        }
        place.isUnpacked = true;
    }

    private void addFolder(Place place) throws IOException {
        if (!place.isUnpacked) {
            if (place.parent != null) {
                addFolder(place.parent);
            }
            Files.createDirectory(fileOf(place).toPath());
            place.isUnpacked = true;
        }
    }

    /** So that a loss of power leaves no empty file in the root. */
    void sync() throws IOException {
        writes.finish();
        List<Place> files = root.all(place -> place.isUnpacked && place.wantsArchivedFile());
        if (files.size() <= MOST_SYNCED_ALONE || !Disk.syncAll()) {
            List<File> paths = new ArrayList<>();
            for (Place place : files) {
                paths.add(fileOf(place));
                if (paths.size() == MOST_SYNCED_ALONE) {
                    Disk.sync(paths);
                    paths.clear();
                }
            }
            Disk.sync(paths);
        }
    }

    void moveFile(Place source, Place place) throws IOException {
        Disk.move(fileOf(source).toPath(), place.path());
    }

    /** Puts a folder that the root lacks there, if all that was unpacked of it is to be written as it lies. */
    boolean moveFolder(Place place) throws IOException {
        if (!place.isUnpacked || place.parent == null || !isWrittenWhole(place)) {
            return false;
        }
        Files.move(fileOf(place).toPath(), place.path(), StandardCopyOption.ATOMIC_MOVE);
        return true;
    }

    private static boolean isWrittenWhole(Place place) {
        if (place.source != place || (place.wantsFolder() ? place.isArchivedLeaf : !place.wantsArchivedFile())) {
            return false;
        }
        for (Place child : place.children()) {
            if (child.isUnpacked && !isWrittenWhole(child)) {
                return false;
            }
        }
        return true;
    }

    void clear() throws IOException {
        writes.cancel();
        if (Disk.exists(folder)) {
            Disk.deleteTree(folder);
        }
        root.all(place -> place.isUnpacked).forEach(place -> place.isUnpacked = false);
    }
}
