// jnipack shim version 4
// SPDX-License-Identifier: MIT OR Apache-2.0
package dev.jnipack;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.Scanner;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Puts this installation's folders, user and DNS port into the plan's texts. */
final class Placeholders {
    private static final Pattern NAME = Pattern.compile("\\{(libs|home|tmp|links|root|dns|uid|gid|left-brace)\\}");

    private final Path libraries;
    private final Path folder;

    Placeholders(Path libraries, Path folder) {
        this.libraries = libraries;
        this.folder = folder;
    }

    /** Also makes the folders that the text names, and starts the DNS forwarder if it names that. */
    String fill(String template) throws IOException {
        StringBuffer filled = new StringBuffer();
        Matcher name = NAME.matcher(template);
        while (name.find()) {
            name.appendReplacement(filled, Matcher.quoteReplacement(value(name.group(1))));
        }
        return name.appendTail(filled).toString();
    }

    Path path(String template) throws IOException {
        return Paths.get(fill(template));
    }

    private String value(String name) throws IOException {
        switch (name) {
            case "libs":
                return libraries.toString();
            case "left-brace":
                return "{";
            case "dns":
                return Integer.toString(DnsForwarder.sharedPort());
            case "uid":
                return ownId("Uid:");
            case "gid":
                return ownId("Gid:");
            default:
                Path subfolder = folder.resolve(name);
                return (Files.isDirectory(subfolder) ? subfolder : Files.createDirectories(subfolder)).toString();
        }
    }

    /** The owner of /proc/self will not do: it is root for an app that is not debuggable. */
    private static String ownId(String label) throws IOException {
        try (Scanner status = new Scanner(new File("/proc/self/status"), "ISO-8859-1")) {
            if (status.findWithinHorizon("\n" + label, 0) == null) {
                throw new IOException("/proc/self/status has no line " + label);
            }
            return status.next();
        }
    }
}
