// jnipack shim version 4
// SPDX-License-Identifier: MIT OR Apache-2.0
package dev.jnipack;

import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;

/**
 * Starts the programs that jnipack put into an app. It needs API level 26.
 *
 * <pre>{@code
 * Launcher launcher = new Launcher(
 *         new File(context.getApplicationInfo().nativeLibraryDir),
 *         new File(context.getNoBackupFilesDir(), "jnipack"),
 *         context.getAssets()::open);
 * Process server = launcher.command("libopencode.so", "serve", "--port", "0").start();
 * }</pre>
 */
public final class Launcher {
    /** The record's name among the app's assets. */
    public static final String RECORD = "jnipack.json";

    private final Plan plan;
    private final Placeholders placeholders;
    private final Root root;
    private final Path rootFolder;
    private volatile PrivatePorts privatePorts;

    /** Opens one of the app's assets by its name, as {@code AssetManager.open} does. */
    public interface Assets {
        InputStream open(String name) throws IOException;
    }

    /**
     * @param nativeLibraryDir where Android extracted the libraries; it moves at each update, so
     *     never keep it
     * @param privateDir a folder of the app's own, which gets {@code home}, {@code tmp}, {@code root},
     *     {@code links} and {@code state}
     * @param assets gives {@link #RECORD}, and an archive whenever a file must be unpacked from it
     */
    public Launcher(File nativeLibraryDir, File privateDir, Assets assets) throws IOException {
        this(nativeLibraryDir, privateDir, assets.open(RECORD), assets);
    }

    /**
     * For a bundle without packages or folders.
     *
     * @param record the content of {@link #RECORD}, which is read and closed
     */
    public Launcher(File nativeLibraryDir, File privateDir, InputStream record) throws IOException {
        this(nativeLibraryDir, privateDir, record, null);
        if (!plan.archives.isEmpty()) {
            throw new IOException("these programs need the asset " + plan.archives.get(0).asset + " too: call"
                    + " new Launcher(nativeLibraryDir, privateDir, context.getAssets()::open)");
        }
    }

    private Launcher(File nativeLibraryDir, File privateDir, InputStream record, Assets assets) throws IOException {
        Path libraries = nativeLibraryDir.getAbsoluteFile().toPath();
        Path folder = privateDir.getAbsoluteFile().toPath();
        plan = new Plan(libraries, record, assets);
        placeholders = new Placeholders(libraries, folder);
        root = new Root(folder, plan, placeholders);
        rootFolder = folder.resolve("root");
    }

    /**
     * Makes each TCP listener of every later {@link #command}, and of its children, a Unix socket in the app's
     * folder. They still reach each other by port, and no other app does. {@link Relay} lets a web view in.
     *
     * @param open ports that stay real, for other apps and machines
     */
    public PrivatePorts keepPortsPrivate(int... open) {
        PrivatePorts ports = new PrivatePorts(rootFolder, open, plan.ports);
        privatePorts = ports;
        return ports;
    }

    /**
     * Brings the programs' root up to date, and returns a command that is ready to start or to adjust.
     * The first call after an install or an update unpacks the packages' data, which may take seconds.
     *
     * @param program a file's name ({@code librg.so}), a command ({@code rg}), or a path as programs
     *     see it ({@code /bin/sh})
     * @param arguments for an image's command, they replace its Cmd
     */
    public ProcessBuilder command(String program, String... arguments) throws IOException {
        Plan.Program start = plan.program(program);
        if (arguments.length == 0 && plan.pathOf(program) == null && start.namesNoProgram()) {
            throw new IOException("the image of " + program + " has no Entrypoint or Cmd: give a program as the"
                    + " first argument");
        }
        root.update();
        List<String> line = new ArrayList<>();
        for (String word : start.argv) {
            line.add(placeholders.fill(word));
        }
        if (privatePorts != null) {
            privatePorts.apply(program, line);
        }
        if (plan.pathOf(program) != null) {
            line.add(plan.pathOf(program));
        }
        line.addAll(arguments.length == 0 ? start.defaultArguments : Arrays.asList(arguments));

        ProcessBuilder builder = new ProcessBuilder(line);
        for (String name : start.unset) {
            builder.environment().remove(name);
        }
        for (Map.Entry<String, String> variable : start.env.entrySet()) {
            builder.environment().put(variable.getKey(), placeholders.fill(variable.getValue()));
        }
        return builder.directory(new File(placeholders.fill(start.cwd)));
    }

    /**
     * Brings the root up to date as {@link #command} does, and lists the paths that both a program and an
     * update changed. Each is listed until the version that lies beside it is moved or deleted.
     */
    public List<Conflict> conflicts() throws IOException {
        return root.conflicts();
    }
}
