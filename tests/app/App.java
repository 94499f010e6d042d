import dev.jnipack.Launcher;
import dev.jnipack.PrivatePorts;
import dev.jnipack.Relay;
import java.io.BufferedReader;
import java.io.File;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;

/**
 * App WRAPPER...: an app that starts the launcher's commands under a wrapper, one for each line of
 * its input. A line holds, between NUL bytes, an action, a bundle, a program and its arguments.
 *
 * <ul>
 *   <li>{@code run} answers with the exit status, and leaves the files stdout and stderr.
 *   <li>{@code direct} does the same without the launcher.
 *   <li>{@code describe} answers with the working folder, the variables and the command.
 *   <li>{@code start} leaves the program running, with its output in the file log.
 *   <li>{@code private} keeps ports private, but for those given in place of a program.
 *   <li>{@code relay} takes a port and perhaps USER:PASSWORD, waits for a listener, and answers with the origin.
 *   <li>{@code outside} runs a program of this machine with no wrapper, and with the relay's ORIGIN and COOKIE.
 * </ul>
 *
 * <p>An IOException is the answer too.
 */
public class App {
    private static final int LIMIT_SECONDS = 120;
    private static final Map<String, Launcher> launchers = new HashMap<>();
    private static PrivatePorts ports;
    private static Relay relay;

    public static void main(String[] wrapper) throws Exception {
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = input.readLine()) != null; ) {
            String[] words = line.split("\0");
            try {
                System.out.println(act(wrapper, words[0], words[1], Arrays.copyOfRange(words, 2, words.length)));
            } catch (IOException failure) {
                System.out.println(failure);
            }
        }
    }

    private static String act(String[] wrapper, String action, String bundle, String[] words) throws Exception {
        switch (action) {
            case "direct":
                return run(wrapper, new ProcessBuilder(words));
            case "private":
                ports = launcher(bundle).keepPortsPrivate(Arrays.stream(words).mapToInt(Integer::parseInt).toArray());
                return "";
            case "relay":
                return relay(Integer.parseInt(words[0]), words.length > 1 ? words[1] : null);
            case "outside":
                ProcessBuilder outsider = new ProcessBuilder(words);
                outsider.environment().putAll(Map.of("ORIGIN", relay.origin(), "COOKIE", relay.cookie()));
                return run(new String[0], outsider);
            default:
                break;
        }
        ProcessBuilder builder = launcher(bundle).command(words[0], Arrays.copyOfRange(words, 1, words.length));
        if (action.equals("start")) {
            builder.command().addAll(0, Arrays.asList(wrapper));
            builder.redirectErrorStream(true).redirectOutput(ProcessBuilder.Redirect.appendTo(new File("log"))).start();
            return "";
        }
        return action.equals("describe") ? describe(builder) : run(wrapper, builder);
    }

    private static String relay(int port, String basicAuth) throws Exception {
        if (relay != null) {
            relay.close();
        }
        Relay.Connector program = () -> new UnixConnector(ports.socket(port)).connect();
        for (int waits = 0; ; waits++) {
            try {
                program.connect().close();
                relay = new Relay(program, Path.of("relay"), basicAuth);
                return relay.origin();
            } catch (IOException notYet) {
                if (waits == LIMIT_SECONDS * 10) {
                    throw notYet;
                }
                Thread.sleep(100);
            }
        }
    }

    private static Launcher launcher(String bundle) throws Exception {
        if (!launchers.containsKey(bundle)) {
            File installed = new File("/data/app", bundle);
            launchers.put(bundle, new Launcher(
                    new File(installed, "lib"),
                    new File("/data/data", bundle),
                    name -> new FileInputStream(new File(installed, name))));
        }
        return launchers.get(bundle);
    }

    private static String describe(ProcessBuilder builder) {
        List<String> words = new ArrayList<>(List.of(builder.directory().toString()));
        builder.environment().forEach((name, value) -> words.add(name + "=" + value));
        words.addAll(builder.command());
        return String.join("\0", words);
    }

    private static String run(String[] wrapper, ProcessBuilder builder) throws Exception {
        builder.command().addAll(0, Arrays.asList(wrapper));
        Process process = builder.redirectOutput(fresh("stdout")).redirectError(fresh("stderr")).start();
        process.getOutputStream().close();
        if (!process.waitFor(LIMIT_SECONDS, TimeUnit.SECONDS)) {
            process.destroyForcibly();
        }
        return Integer.toString(process.waitFor());
    }

    /** A child of an earlier program may still write to the old file. */
    private static File fresh(String name) throws Exception {
        File file = new File(name);
        Files.deleteIfExists(file.toPath());
        return file;
    }
}
