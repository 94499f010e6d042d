// jnipack shim version 4
// SPDX-License-Identifier: MIT OR Apache-2.0
package dev.jnipack;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A program and all its descendants. Java gives no process ids and Android's {@code destroy} sends
 * one SIGTERM, so they are found in /proc and signalled through the shell.
 *
 * <p>If the app has the starter, a keeper (its keeper.c) runs the program, ends all descendants, and
 * exits last. Without one, a process that /proc hides is reached through its process group.
 *
 * <p>A daemon leaves its parent and its session, so members are known by two marks that they
 * inherit, and that outlive the app. One is a variable, which a process may drop or overwrite. The
 * other is the value of RLIMIT_RSS, a limit that Linux records and does not enforce.
 */
final class ProcessFamily {
    private static final String VARIABLE = "JNIPACK_FAMILY";
    private static final String SHELL = new File("/system/bin/sh").exists() ? "/system/bin/sh" : "/bin/sh";
    private static final File SETSID = new File(SHELL.equals("/bin/sh") ? "/usr/bin/setsid" : "/system/bin/setsid");
    private static final String STARTER = "libjnipack.so";
    private static final String KEEP = "--keep-family";
    /** Java 8 has no {@code Process.pid}, but Android's {@code toString} and that of later Javas give the id. */
    private static final Pattern PID = Pattern.compile("pid=(\\d+)");
    private static final Pattern UID = Pattern.compile("(?m)^Uid:\\s+(\\d+)");
    private static final Pattern RSS_LIMIT = Pattern.compile("(?m)^Max resident set\\s+(\\d+)");
    private static final long POLL_MILLIS = 50;
    private static final long KILL_MILLIS = 10_000;

    /** The id of the app's own process. */
    final String appPid;
    private final String uid;
    private final String name;
    /** From 1 to 2 TiB, in case a program reads the limit. Android's shell counts in 32 bits. */
    private final long markKib;
    /** The members whose only sign was their parent. */
    private final Set<String> known = new HashSet<>();
    /** The process groups that members lead or led, until each is seen to be empty. */
    private final Set<String> groups = new HashSet<>();
    /** The groups that hold a zombie, which {@code kill} cannot tell from a living process. */
    private final Set<String> groupsWithZombies = new HashSet<>();
    private Process program;

    ProcessFamily(String name) throws IOException {
        this.name = name;
        markKib = (1 << 30) | (name.hashCode() & ((1 << 30) - 1));
        appPid = Files.readSymbolicLink(Paths.get("/proc/self")).toString();
        uid = find(UID, read(appPid, "status"));
    }

    /** Null if the program's folder has none. */
    static File starterBeside(String program) {
        File file = new File(program);
        File starter = new File(file.getParentFile(), STARTER);
        return file.isAbsolute() && starter.canExecute() ? starter : null;
    }

    /** Starts a member, with stdout and stderr in one pipe. */
    Process start(ProcessBuilder given, long graceMillis) throws IOException {
        return start(given, graceMillis, true);
    }

    Process start(ProcessBuilder given, long graceMillis, boolean mergesStreams) throws IOException {
        List<String> line = new ArrayList<>(given.command());
        File starter = starterBeside(line.get(0));
        if (starter != null) {
            line.addAll(0, Arrays.asList(starter.getPath(), KEEP, Long.toString(Math.max(graceMillis, 0))));
        } else if (SETSID.canExecute()) {
            line.add(0, SETSID.getPath());
        }
        // A shell drops variables with other names, and the program matters more than the second mark.
        if (given.environment().keySet().stream().allMatch(key -> key.matches("[A-Za-z_]\\w*"))) {
            line.addAll(0, Arrays.asList(SHELL, "-c", "ulimit -S -m " + markKib + "; exec \"$@\"", name));
        }
        ProcessBuilder builder = new ProcessBuilder(line).directory(given.directory());
        Map<String, String> environment = builder.environment();
        environment.clear();
        environment.putAll(given.environment());
        environment.put(VARIABLE, name);
        program = builder.redirectInput(given.redirectInput()).redirectErrorStream(mergesStreams).start();
        String pid = find(PID, program.toString());
        if (!pid.isEmpty()) {
            groups.add(pid);
        }
        return program;
    }

    /** Returns when no member is left. Each gets one SIGTERM, since many take a second as an order to abort. */
    void end(long graceMillis) throws IOException, InterruptedException {
        long begun = System.nanoTime();
        boolean hasWarned = false;
        for (List<Task> members = members(); !isGone(members); members = members()) {
            long overdue = Supervisor.millisSince(begun) - graceMillis;
            List<String> keepers = new ArrayList<>();
            List<String> targets = new ArrayList<>();
            groups.forEach(group -> targets.add("-" + group));
            for (Task task : members) {
                if (read(task.pid, "cmdline").contains("/" + STARTER + "\0" + KEEP + "\0")) {
                    keepers.add(task.pid);
                } else if (!groups.contains(task.group)) {
                    targets.add(task.pid);
                }
            }
            if (overdue > KILL_MILLIS) {
                throw new IOException("the processes " + targets + " outlive SIGKILL");
            } else if (!keepers.isEmpty()) {
                // SIGKILL would set a keeper's orphans free. SIGALRM has it send SIGKILL to them.
                signal(overdue >= 0 ? "ALRM" : "TERM", keepers);
            } else if (!hasWarned) {
                signal("TERM", targets);
                hasWarned = true;
            } else if (overdue >= 0) {
                signal("KILL", targets);
                groups.removeAll(groupsWithZombies);
                if (program != null) {
                    program.destroyForcibly();
                }
            }
            Thread.sleep(POLL_MILLIS);
        }
    }

    /** False if a member lives, or if that cannot be told. */
    synchronized boolean isGone() throws InterruptedException {
        try {
            return isGone(members());
        } catch (IOException unknown) {
            return false;
        }
    }

    private boolean isGone(List<Task> members) throws IOException, InterruptedException {
        // A process that forks and exits during one listing is only in the next.
        if (members.isEmpty()) {
            members.addAll(members());
        }
        return members.isEmpty() && groups.isEmpty() && (program == null || !program.isAlive());
    }

    /** The living members that /proc shows. Also brings {@link #groups} up to date. */
    private List<Task> members() throws IOException, InterruptedException {
        String[] entries = new File("/proc").list();
        if (entries == null) {
            throw new IOException("/proc cannot be listed");
        }
        List<Task> others = new ArrayList<>();
        List<Task> members = new ArrayList<>();
        groupsWithZombies.clear();
        for (String pid : entries) {
            Task task = pid.matches("\\d+") && !pid.equals(appPid) ? ownTask(pid) : null;
            if (task != null && (known.contains(task.identity) || groups.contains(task.group) || isMarked(pid))) {
                members.add(task);
                known.add(task.identity);
            } else if (task != null) {
                others.add(task);
            }
        }
        for (int index = 0; index < members.size(); index++) {
            for (Task task : others) {
                if (task.parent.equals(members.get(index).pid) && known.add(task.identity)) {
                    members.add(task);
                }
            }
        }
        Set<String> inhabited = new HashSet<>();
        for (Task task : members) {
            inhabited.add(task.group);
            if (task.group.equals(task.pid)) {
                groups.add(task.group);
            }
        }
        for (String group : new ArrayList<>(groups)) {
            // A program that has only just started may not have made its group yet.
            boolean isRunning = program != null && group.equals(find(PID, program.toString())) && program.isAlive();
            if (!isRunning && !inhabited.contains(group) && !signal("0", Arrays.asList("-" + group))) {
                groups.remove(group);
            }
        }
        return members;
    }

    /** Null for another user's process, and for one that has ended. */
    private Task ownTask(String pid) {
        String stat = read(pid, "stat");
        // The fields after the command's name, which may itself hold brackets and spaces.
        String[] fields = stat.substring(stat.lastIndexOf(')') + 1).trim().split(" ");
        if (fields.length < 20 || !find(UID, read(pid, "status")).equals(uid)) {
            return null;
        }
        // A process whose first thread has ended shows as a zombie while its other threads run.
        boolean hasEnded = fields[0].equals("Z") && fields[17].equals("1");
        if (hasEnded) {
            groupsWithZombies.add(fields[2]);
        }
        return hasEnded ? null : new Task(pid, fields[1], fields[2], fields[19]);
    }

    private boolean isMarked(String pid) {
        return find(RSS_LIMIT, read(pid, "limits")).equals(Long.toString(markKib * 1024))
                || ("\0" + read(pid, "environ")).contains("\0" + VARIABLE + "=" + name + "\0");
    }

    /** Returns whether every target exists. A group is named by its negative id. */
    private static boolean signal(String signal, List<String> targets) throws IOException, InterruptedException {
        String script = "kill -s " + signal + " -- " + String.join(" ", targets) + " 2>&-";
        return targets.isEmpty() || new ProcessBuilder(SHELL, "-c", script).start().waitFor() == 0;
    }

    /** Empty if the process has ended or is hidden. */
    private static String read(String pid, String file) {
        try {
            return new String(Files.readAllBytes(Paths.get("/proc", pid, file)), ISO_8859_1);
        } catch (IOException unreadable) {
            return "";
        }
    }

    private static String find(Pattern pattern, String text) {
        Matcher matcher = pattern.matcher(text);
        return matcher.find() ? matcher.group(1) : "";
    }

    private static final class Task {
        final String pid;
        final String parent;
        final String group;
        /** With the start time, since ids are used again. */
        final String identity;

        Task(String pid, String parent, String group, String startTime) {
            this.pid = pid;
            this.parent = parent;
            this.group = group;
            this.identity = pid + "@" + startTime;
        }
    }
}
