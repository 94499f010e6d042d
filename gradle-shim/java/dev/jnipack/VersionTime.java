// jnipack shim version 4
// SPDX-License-Identifier: MIT OR Apache-2.0
package dev.jnipack;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The times of the archives' files. When the downloads' archive changes, every file gets one new time. So
 * no source is newer than its compiled file, and all are newer than what programs compiled from an earlier
 * version. When only the project's own archive changes, only what is written gets a new time.
 */
final class VersionTime {
    /**
     * The downloads' hash, their time in milliseconds, and whether every file has that time yet. Then the
     * own archive's hash and time, which earlier launchers did not save.
     */
    private static final Pattern SAVED =
            Pattern.compile("(\\p{XDigit}+) (\\d{1,15}) (begun|done)(?: (\\p{XDigit}+|none) (\\d{1,15}))?");
    /** The names of files that Emacs, Guile, make and others take as stale if their source is newer. */
    private static final Pattern COMPILED = Pattern.compile(".+\\.(elc|go|o|out|class|fasl|luac|zwc)");
    /** A former time that is further ahead shows that the clock was set back. */
    private static final long MOST_AHEAD_MILLIS = 60_000;

    private final Archive downloads;
    /** Null if the project has no files of its own. */
    private final Archive own;
    private final long downloadsTime;
    private final long ownTime;
    private final Path file;
    private final Disk disk;
    private final boolean isDone;
    private final boolean isSameVersion;

    /** Gives each archive the time for its files. */
    VersionTime(List<Archive> archives, Path state, Disk disk) throws IOException {
        this.disk = disk;
        downloads = archives.get(0);
        own = archives.size() > 1 ? archives.get(1) : null;
        file = state.resolve("time");
        Matcher saved = SAVED.matcher(Files.exists(file) ? new String(Files.readAllBytes(file), StandardCharsets.UTF_8) : "");
        // Earlier launchers saved no time, and wrote `made` after every file.
        long latest = !saved.matches() ? state.resolve("made").toFile().lastModified()
                : Long.parseLong(saved.group(saved.group(5) == null ? 2 : 5));
        boolean hasSameDownloads = saved.matches() && saved.group(1).equals(downloads.sha256);
        isSameVersion = hasSameDownloads && ownVersion().equals(saved.group(4));
        ownTime = isSameVersion ? latest : after(latest);
        isDone = hasSameDownloads && saved.group(3).equals("done");
        downloadsTime = isDone ? Long.parseLong(saved.group(2)) : ownTime;
        archives.forEach(archive -> archive.fileTime = archive == own ? ownTime : downloadsTime);
    }

    /** Called once the archives are verified, and before the root changes. */
    void begin() throws IOException {
        if (!isSameVersion) {
            save(isDone);
        }
    }

    /** Python compares only a file's size and its time in whole seconds, so no two versions share a second. */
    private static long after(long former) {
        long now = System.currentTimeMillis();
        long nextSecond = (former / 1000 + 1) * 1000;
        return now < nextSecond && nextSecond - now < MOST_AHEAD_MILLIS ? nextSecond : now;
    }

    /** Times the files that the update left in place, unless a program changed them. */
    void applyTo(Place root) throws IOException {
        if (isDone) {
            renewCompiled(root.all(place -> place.wantsArchivedFile() && place.origin == own), root);
            return;
        }
        for (Place place : root.all(place -> place.wantsArchivedFile() && place.source != place)) {
            if (seconds(place) != downloadsTime / 1000 && isAsShipped(place, root)) {
                Disk.setTime(place.path().toFile(), downloadsTime);
            }
        }
        save(true);
    }

    /** An edit of x.el may leave the bytes of x.elc as they were, which must not make that look stale. */
    private void renewCompiled(List<Place> files, Place root) throws IOException {
        Map<String, List<Place>> compiled = new HashMap<>();
        List<Place> sources = new ArrayList<>();
        for (Place place : files) {
            boolean isCompiled = COMPILED.matcher(place.name).matches();
            (isCompiled ? compiled.computeIfAbsent(stem(place), stem -> new ArrayList<>()) : sources).add(place);
        }
        for (Place source : sources) {
            for (Place place : compiled.getOrDefault(stem(source), Collections.emptyList())) {
                if (seconds(source) > seconds(place) && isAsShipped(source, root) && isAsShipped(place, root)) {
                    Disk.setTime(place.path().toFile(), ownTime);
                }
            }
        }
    }

    private static String stem(Place place) {
        return place.name.substring(0, (place.name + ".").indexOf('.', 1));
    }

    private static long seconds(Place place) {
        return place.path().toFile().lastModified() / 1000;
    }

    private static boolean isAsShipped(Place place, Place root) throws IOException {
        Path path = place.path();
        return Files.isRegularFile(path, LinkOption.NOFOLLOW_LINKS) && Disk.isBelowRealFolders(path, root.path())
                && place.wanted.equals(Content.at(path));
    }

    private String ownVersion() {
        return own == null ? "none" : own.sha256;
    }

    private void save(boolean isTimed) throws IOException {
        String text = downloads.sha256 + " " + downloadsTime + (isTimed ? " done " : " begun ") + ownVersion() + " " + ownTime;
        disk.write(file, text.getBytes(StandardCharsets.UTF_8));
    }
}
