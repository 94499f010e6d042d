// jnipack shim version 4
// SPDX-License-Identifier: MIT OR Apache-2.0
package dev.jnipack;

import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Where a link of the program's page leads. The web view gives addresses in their canonical form. */
final class AppLinks {
    enum Way {
        /** The web view follows it. */
        INSIDE,
        /** It names the program's own port, which only the relay reaches: see {@link #throughRelay}. */
        RELAYED,
        /** Another app opens it. */
        OUTSIDE,
        NOWHERE
    }

    private final String origin;
    private final String name;
    private final Pattern ownPort;

    AppLinks(String origin, int port) {
        this.origin = origin;
        name = origin.substring("http://".length(), origin.lastIndexOf(':'));
        ownPort = Pattern.compile("http://(" + Pattern.quote(name) + "|localhost|127\\.0\\.0\\.1|0\\.0\\.0\\.0|"
                + "\\[::1?\\])" + (port == 80 ? "" : ":" + port) + "(?=[/?#]|$)");
    }

    boolean isOwn(String url) {
        return url.startsWith(origin + "/") || url.equals(origin);
    }

    /** Cookies ignore ports, so whichever app has that port would get the relay's secret. */
    boolean isAnotherPort(String url) {
        return !isOwn(url) && url.matches("(?s)\\w+://([^/]*@)?([^/]*\\.)?" + Pattern.quote(name) + "[.:/].*");
    }

    Way way(String url, boolean isMainFrame, boolean wasTapped) {
        String scheme = url.substring(0, Math.max(0, url.indexOf(':'))).toLowerCase(Locale.ROOT);
        if (isOwn(url) || scheme.matches("blob|data|javascript")) {
            return Way.INSIDE;
        } else if (scheme.equals("about")) {
            return isMainFrame ? Way.NOWHERE : Way.INSIDE;
        } else if (isMainFrame && ownPort.matcher(url).lookingAt()) {
            return Way.RELAYED;
        } else if (url.contains(name) || scheme.matches("|file|content|intent|android-app")) {
            // The relay's name is a secret, and these schemes would lend the page the app's own rights.
            return Way.NOWHERE;
        } else if (scheme.matches("https?")) {
            return isMainFrame ? Way.OUTSIDE : Way.INSIDE;
        }
        return wasTapped ? Way.OUTSIDE : Way.NOWHERE;
    }

    String throughRelay(String url) {
        return ownPort.matcher(url).replaceFirst(Matcher.quoteReplacement(origin));
    }
}
