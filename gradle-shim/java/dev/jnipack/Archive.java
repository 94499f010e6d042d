// jnipack shim version 4
// SPDX-License-Identifier: MIT OR Apache-2.0
package dev.jnipack;

import java.io.BufferedInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.math.BigInteger;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.security.DigestInputStream;
import java.security.MessageDigest;
import java.util.List;
import java.util.Map;

/** A tar that holds data files of the root. Nothing here changes the root. */
final class Archive {
    private static final int BUFFER_SIZE = 1 << 16;

    final String asset;
    final String sha256;
    /** The time that its files get, in milliseconds. */
    long fileTime;
    private final Launcher.Assets assets;
    private final MessageDigest fileDigest = Disk.sha256();

    Archive(Map<?, ?> json, Launcher.Assets assets) {
        asset = (String) json.get("asset");
        sha256 = new BigInteger((String) json.get("sha256"), 16).toString(16);
        this.assets = assets;
    }

    /**
     * Wants each entry, unless the plan has taken its path. Each version is verified and listed once.
     *
     * @param unpacked if not null, it gets every file during that pass
     */
    void addTo(Place root, Path state, Disk disk, Unpacked unpacked) throws IOException {
        Path listing = listingIn(state);
        if (Files.exists(listing)) {
            Inventory.read(listing, (name, text) -> {
                Content content = Content.parse(text);
                claim(root, name, !content.equals(Content.FOLDER)).want(content);
            });
        } else {
            Inventory.write(listing, disk, entries -> verifyAndList(root, unpacked, entries));
        }
    }

    static void deleteOtherListings(List<Archive> current, Path state) throws IOException {
        try (DirectoryStream<Path> listings = Files.newDirectoryStream(state, "archive-*")) {
            for (Path file : listings) {
                if (current.stream().noneMatch(archive -> archive.listingIn(state).equals(file))) {
                    Files.delete(file);
                }
            }
        }
    }

    private Path listingIn(Path state) {
        return state.resolve("archive-" + sha256);
    }

    /** Unpacks the needed files. It opens the archive only if one is still missing. */
    void extract(Place root, Unpacked unpacked) throws IOException {
        int missing = root.all(this::isMissing).size();
        if (missing == 0) {
            return;
        }
        try (InputStream input = new BufferedInputStream(assets.open(asset), BUFFER_SIZE)) {
            for (TarReader tar = new TarReader(input); missing > 0 && tar.next(); ) {
                Place place = root.at(plainName(tar));
                if (isMissing(place)) {
                    if (!readFile(place, tar, unpacked).equals(place.wanted)) {
                        throw notPinned();
                    }
                    missing--;
                }
            }
        }
        if (missing > 0) {
            throw notPinned();
        }
    }

    private boolean isMissing(Place place) {
        return place.isNeeded && place.origin == this && place.wantsArchivedFile() && !place.isUnpacked;
    }

    private void verifyAndList(Place root, Unpacked unpacked, Inventory.Entries entries) throws IOException {
        MessageDigest digest = Disk.sha256();
        Exception fault = null;
        try (InputStream input = new BufferedInputStream(new DigestInputStream(assets.open(asset), digest), BUFFER_SIZE)) {
            try {
                for (TarReader tar = new TarReader(input); tar.next(); ) {
                    String name = plainName(tar);
                    Place place = claim(root, name, tar.type != TarReader.FOLDER);
                    Content content = tar.type == TarReader.FILE ? readFile(place, tar, unpacked) : describe(name, tar);
                    place.want(content);
                    entries.add(name, content.toString());
                }
            } catch (IOException | InvalidPathException cause) {
                // Bytes other than the pinned ones are the likelier cause, so that is told first.
                fault = cause;
            }
            byte[] rest = new byte[BUFFER_SIZE];
            while (input.read(rest) >= 0) {
                continue;
            }
        }
        if (!Disk.hex(digest).equals(sha256)) {
            throw notPinned();
        }
        if (fault != null) {
            String why = fault instanceof EOFException ? "it is cut short" : fault.getMessage();
            throw new IOException(asset + " cannot be unpacked: " + why, fault);
        }
    }

    private IOException notPinned() {
        return new IOException(asset + " does not have the SHA-256 that " + Launcher.RECORD
                + " pins: run `jnipack fetch` and build again");
    }

    /** Refuses a path that the archives cannot both give, in whichever order they come. */
    private Place claim(Place root, String name, boolean isLeaf) throws IOException {
        Place place = root.at(name);
        if (place.origin == this) {
            throw new IOException(name + " is in it twice");
        } else if (place.origin != null && (isLeaf || place.isArchivedLeaf)) {
            throw new IOException(place.origin.asset + " and " + asset + " both have " + name
                    + ": run `jnipack fetch` and build again");
        } else if (isLeaf && place.hasArchivedBelow) {
            throw new IOException("what " + name + " holds lies below a link or a file");
        }
        for (Place above = place.parent; above != null && !above.hasArchivedBelow; above = above.parent) {
            if (above.isArchivedLeaf) {
                throw new IOException(name + " lies below a link or a file");
            }
            above.hasArchivedBelow = true;
        }
        place.origin = this;
        place.isArchivedLeaf = isLeaf;
        return place;
    }

    private static String plainName(TarReader tar) throws IOException {
        String name = tar.name.endsWith("/") ? tar.name.substring(0, tar.name.length() - 1) : tar.name;
        String parts = "/" + name + "/";
        if (parts.contains("//") || parts.contains("/./") || parts.contains("/../") || name.startsWith(".jnipack-")) {
            throw new IOException(tar.name + " is no plain path below the root");
        }
        return name;
    }

    private static Content describe(String name, TarReader tar) throws IOException {
        if (tar.type == TarReader.FOLDER) {
            return Content.FOLDER;
        } else if (tar.type != TarReader.LINK) {
            throw new IOException(name + " is no file, folder or symbolic link");
        }
        Path target = Paths.get(tar.target);
        if (tar.target.isEmpty() || target.isAbsolute()
                || Paths.get(name).resolveSibling(target).normalize().startsWith("..")) {
            throw new IOException(name + " is a link that leaves the root");
        }
        return Content.ofLink(target);
    }

    private Content readFile(Place place, TarReader tar, Unpacked unpacked) throws IOException {
        fileDigest.reset();
        if (unpacked == null) {
            tar.read(fileDigest, null);
        } else {
            unpacked.add(place, tar, fileDigest, fileTime);
        }
        return Content.ofFile(fileDigest, tar.isExecutable);
    }
}
