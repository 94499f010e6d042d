// jnipack shim version 4
// SPDX-License-Identifier: MIT OR Apache-2.0
package dev.jnipack;

import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Which requests the relay lets in, and what it changes in them and in the answers. */
final class RelayRules {
    private static final String COOKIE = "jnipack-relay=";

    final String origin;
    final String cookie = COOKIE + RelayAddress.secret();

    private final String host;
    private final String plainHost;
    private final String authorization;
    private final Pattern localAddress;

    RelayRules(String name, int port, String basicAuth) {
        host = name + ":" + port;
        plainHost = "localhost:" + port;
        origin = "http://" + host;
        authorization = basicAuth == null
                ? null
                : "Basic " + Base64.getEncoder().encodeToString(basicAuth.getBytes(StandardCharsets.UTF_8));
        localAddress = Pattern.compile("(?i)(http:)?//(" + Pattern.quote(name)
                + "|localhost|127\\.0\\.0\\.1|0\\.0\\.0\\.0|\\[::1?\\])(:[0-9]+)?(?=[/?#]|$)");
    }

    boolean admits(HttpHead request) {
        List<String> hosts = request.values("Host");
        boolean hasCookie = false;
        for (String pair : String.join(";", request.values("Cookie")).split(";")) {
            hasCookie |= isSame(pair.trim(), cookie);
        }
        // A page with `Referrer-Policy: no-referrer` posts its own forms from "null".
        return hasCookie && hosts.size() == 1 && isSame(hosts.get(0), host)
                && request.values("Origin").stream().allMatch(from -> from.equals(origin) || from.equals("null"));
    }

    /** In a time that does not tell how much of the secret was right. */
    private static boolean isSame(String given, String secret) {
        return MessageDigest.isEqual(given.getBytes(StandardCharsets.UTF_8), secret.getBytes(StandardCharsets.UTF_8));
    }

    void prepare(HttpHead request) {
        request.change("Cookie", RelayRules::withoutOwnCookie);
        if (authorization != null) {
            request.set("Authorization", authorization);
        }
    }

    private static String withoutOwnCookie(String cookies) {
        List<String> others = new ArrayList<>();
        for (String pair : cookies.split(";")) {
            if (!pair.trim().startsWith(COOKIE)) {
                others.add(pair.trim());
            }
        }
        return others.isEmpty() ? null : String.join("; ", others);
    }

    /** Whether a program that knows only "localhost" may answer so. */
    static boolean mayRefuseName(HttpHead response) {
        return response.status() == 400 || response.status() == 403 || response.status() == 421;
    }

    void usePlainName(HttpHead request) {
        request.change("Host", old -> plainHost);
        request.change("Origin", old -> old.replace(host, plainHost));
        request.change("Referer", old -> old.replace(host, plainHost));
    }

    /** A redirect to the program's own port would lead to whichever app has the real one. */
    void keepRedirectsHere(HttpHead response) {
        response.change("Location", old -> {
            Matcher start = localAddress.matcher(old);
            return start.lookingAt() ? origin + old.substring(start.end()) : old;
        });
    }
}
