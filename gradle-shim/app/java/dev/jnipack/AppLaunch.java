// jnipack shim version 4
// SPDX-License-Identifier: MIT OR Apache-2.0
package dev.jnipack;

import java.io.File;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** One launch of the app's program: its command, its private ports and its password. */
final class AppLaunch {
    private static final Pattern PLACEHOLDER = Pattern.compile("\\{\\{\\{\\{|\\{\\{ *([\\w-]+) *\\}\\}");

    final AppSettings settings;
    final Launcher launcher;
    final PrivatePorts ports;
    final Path folder;
    final String password = RelayAddress.secret();

    private final Placeholders folders;

    AppLaunch(AppSettings settings, File libraries, File privateDir, Launcher.Assets assets) throws IOException {
        this.settings = settings;
        launcher = new Launcher(libraries, privateDir, assets);
        ports = launcher.keepPortsPrivate(settings.openPorts.stream().mapToInt(Integer::intValue).toArray());
        folder = privateDir.getAbsoluteFile().toPath();
        folders = new Placeholders(libraries.getAbsoluteFile().toPath(), folder);
    }

    /** The first call after an install or an update unpacks the program's files. */
    ProcessBuilder command() throws IOException {
        List<String> words = new ArrayList<>();
        for (String word : settings.run) {
            words.add(fill(word));
        }
        ProcessBuilder command = launcher.command(words.remove(0), words.toArray(new String[0]));
        for (Map.Entry<String, String> variable : settings.env.entrySet()) {
            command.environment().put(variable.getKey(), fill(variable.getValue()));
        }
        return command;
    }

    String fill(String template) throws IOException {
        StringBuffer filled = new StringBuffer();
        Matcher found = PLACEHOLDER.matcher(template);
        while (found.find()) {
            found.appendReplacement(filled, Matcher.quoteReplacement(value(found.group(1))));
        }
        return found.appendTail(filled).toString();
    }

    private String value(String name) throws IOException {
        if (name == null) {
            return "{{";
        }
        switch (name) {
            case "port":
                return Integer.toString(settings.port);
            case "password":
                return password;
            case "home":
            case "tmp":
            case "libs":
                return folders.fill("{" + name + "}");
            default:
                throw new IOException("{{" + name + "}} is no placeholder: write {{{{ for two braces");
        }
    }
}
