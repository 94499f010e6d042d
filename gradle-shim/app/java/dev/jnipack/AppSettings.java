// jnipack shim version 4
// SPDX-License-Identifier: MIT OR Apache-2.0
package dev.jnipack;

import java.io.IOException;
import java.io.InputStream;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Scanner;
import java.util.stream.Collectors;

/** The manifest's {@code [app]} table, as jnipack wrote it into the assets. */
final class AppSettings {
    static final String ASSET = "jnipack-app.json";

    final String name;
    final boolean isTerminal;
    final List<String> run;
    final Map<String, String> env = new LinkedHashMap<>();
    final int port;
    final String path;
    /** Null if the program asks for no password. */
    final String basicAuth;
    final List<Integer> openPorts;
    final boolean storage;
    final boolean lan;
    final boolean wakeLock;

    private AppSettings(Map<?, ?> table) {
        name = text(table, "name");
        isTerminal = text(table, "view").equals("terminal");
        run = ((List<?>) table.get("run")).stream().map(String.class::cast).collect(Collectors.toList());
        Objects.requireNonNull(run.get(0));
        ((Map<?, ?>) table.get("env")).forEach((key, value) -> env.put((String) key, (String) value));
        port = Integer.parseInt(text(table, "port"));
        path = text(table, "path");
        basicAuth = (String) table.get("basic-auth");
        openPorts = ((List<?>) table.get("open-ports")).stream()
                .map(number -> Integer.valueOf((String) number)).collect(Collectors.toList());
        storage = Boolean.parseBoolean(text(table, "storage"));
        lan = Boolean.parseBoolean(text(table, "lan"));
        wakeLock = Boolean.parseBoolean(text(table, "wake-lock"));
    }

    static AppSettings read(Launcher.Assets assets) throws IOException {
        try (InputStream asset = assets.open(ASSET); Scanner whole = new Scanner(asset, "UTF-8")) {
            Map<?, ?> table = (Map<?, ?>) new Json(whole.useDelimiter("\\A").next()).value();
            if (!"1".equals(table.get("format"))) {
                throw new IOException("it has the format " + table.get("format") + ", and these classes read 1");
            }
            return new AppSettings(table);
        } catch (IOException | RuntimeException cause) {
            throw new IOException("cannot read the asset " + ASSET + " (" + cause + "): give jnipack.toml an [app]"
                    + " table, and build the app again", cause);
        }
    }

    private static String text(Map<?, ?> table, String key) {
        return Objects.requireNonNull((String) table.get(key), key);
    }
}
