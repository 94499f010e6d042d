// jnipack shim version 4
// SPDX-License-Identifier: MIT OR Apache-2.0
package dev.jnipack;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.HttpURLConnection;
import java.net.Proxy;
import java.net.URL;
import java.util.Base64;

/** The content of something that the page offers to save: an address of the program's, a blob or a data URL. */
final class AppDownload {
    /**
     * Runs in each page. A web view tells neither a link's {@code download} attribute nor a blob's content, and pages
     * revoke a blob's address right after the click. Java pulls the content, so the page is given no way into the app.
     */
    static final String SCRIPT = String.join("\n",
            "window.jnipackDownloads || (() => {",
            "  const blobs = new Map(), names = new Map(), held = new Map();",
            "  const {createObjectURL, revokeObjectURL} = URL;",
            "  const forget = (map, key) => setTimeout(() => map.delete(key), 30000);",
            "  URL.createObjectURL = blob => {",
            "    const url = createObjectURL(blob);",
            "    blobs.set(url, blob);",
            "    return url;",
            "  };",
            "  URL.revokeObjectURL = url => { forget(blobs, url); revokeObjectURL(url); };",
            "  const note = link => {",
            "    if (link instanceof HTMLAnchorElement && link.download) {",
            "      names.set(link.href, link.download);",
            "      forget(names, link.href);",
            "    }",
            "  };",
            "  addEventListener('click', event => event.composedPath().forEach(note), true);",
            // The click of a link that is in no document reaches no listener.
            "  for (const method of ['click', 'dispatchEvent']) {",
            "    const own = HTMLAnchorElement.prototype[method];",
            "    HTMLAnchorElement.prototype[method] = function (...all) { note(this); return own.apply(this, all); };",
            "  }",
            "  const read = (file, blob) => {",
            "    const reader = new FileReader();",
            "    reader.onload = () => { file.piece = reader.result.replace(/^data:[^,]*,?/, ''); };",
            "    reader.onerror = () => { file.piece = false; };",
            "    reader.readAsDataURL(blob.slice(file.at, file.at += 786432));",
            "  };",
            "  window.jnipackDownloads = {",
            "    hold(id, url) {",
            "      if (url.startsWith('blob:')) {",
            "        const blob = blobs.has(url) ? Promise.resolve(blobs.get(url)) : fetch(url).then(it => it.blob());",
            "        held.set(id, {blob, at: 0});",
            "      }",
            "      return names.get(url);",
            "    },",
            "    next(id) {",
            "      const file = held.get(id);",
            "      if (!file) return false;",
            "      const piece = file.piece;",
            "      if (piece !== true) {",
            "        file.piece = true;",
            "        file.blob.then(blob => read(file, blob)).catch(() => { file.piece = false; });",
            "      }",
            "      return piece === undefined || piece;",
            "    },",
            "    release: id => held.delete(id),",
            "  };",
            "})();");

    /** Runs a script in the page, waits, and gives its value as JSON. */
    interface Page {
        String evaluate(String script) throws IOException, InterruptedException;
    }

    private static final int PATIENCE_MILLIS = 120_000;

    private final int id;
    private final String url;

    AppDownload(int id, String url) {
        this.id = id;
        this.url = url;
    }

    /** Keeps a blob until {@link #releaseScript}. Its value is the link's name for the file: see {@link #text}. */
    String holdScript() {
        StringBuilder quoted = new StringBuilder();
        for (char c : url.toCharArray()) {
            quoted.append(c < ' ' || c > '~' || c == '\'' || c == '\\' ? String.format("\\u%04x", (int) c) : c);
        }
        return SCRIPT + "jnipackDownloads.hold(" + id + ", '" + quoted + "')";
    }

    String releaseScript() {
        return "window.jnipackDownloads && jnipackDownloads.release(" + id + ")";
    }

    /** A script's value, or null if that is no string. */
    static String text(String json) {
        return json != null && json.startsWith("\"") ? (String) new Json(json).value() : null;
    }

    /** @param cookies what the web view would send to this address, which includes the relay's secret */
    void copy(Page page, String cookies, OutputStream out) throws IOException, InterruptedException {
        if (url.startsWith("blob:")) {
            copyBlob(page, out);
        } else if (url.startsWith("data:")) {
            String[] parts = url.split("#")[0].split(",", 2);
            byte[] content = AppFileNames.percentDecoded(parts.length == 2 ? parts[1] : "");
            out.write(parts[0].matches("(?i).*; *base64") ? decoded(content) : content);
        } else {
            copyFromRelay(cookies, out);
        }
    }

    private void copyBlob(Page page, OutputStream out) throws IOException, InterruptedException {
        for (long since = System.nanoTime(); Supervisor.millisSince(since) < PATIENCE_MILLIS; ) {
            String answer = page.evaluate("jnipackDownloads.next(" + id + ")");
            String piece = text(answer);
            if ("true".equals(answer)) {
                Thread.sleep(5);
            } else if (piece == null) {
                break;
            } else if (piece.isEmpty()) {
                return;
            } else {
                out.write(decoded(piece.getBytes("US-ASCII")));
                since = System.nanoTime();
            }
        }
        throw new IOException("the page no longer has the file");
    }

    private static byte[] decoded(byte[] base64) throws IOException {
        try {
            return Base64.getMimeDecoder().decode(base64);
        } catch (IllegalArgumentException broken) {
            throw new IOException("the page gave broken base64", broken);
        }
    }

    private void copyFromRelay(String cookies, OutputStream out) throws IOException {
        // Only the web view knows that the relay's name means this phone. Android would ask a DNS server.
        URL named = new URL(url);
        URL numeric = new URL("http", "127.0.0.1", named.getPort(), named.getFile());
        HttpURLConnection request = (HttpURLConnection) numeric.openConnection(Proxy.NO_PROXY);
        request.setInstanceFollowRedirects(false);
        request.setConnectTimeout(PATIENCE_MILLIS);
        request.setReadTimeout(PATIENCE_MILLIS);
        request.setRequestProperty("Host", named.getAuthority());
        request.setRequestProperty("Referer", "http://" + named.getAuthority() + "/");
        request.setRequestProperty("Cookie", cookies == null ? "" : cookies);
        request.setRequestProperty("Accept", "*/*");
        try {
            if (request.getResponseCode() != HttpURLConnection.HTTP_OK) {
                throw new IOException("the program answered with status " + request.getResponseCode());
            }
            long missing = request.getContentLengthLong();
            InputStream content = request.getInputStream();
            byte[] chunk = new byte[65536];
            for (int length; (length = content.read(chunk)) >= 0; missing -= length) {
                out.write(chunk, 0, length);
            }
            if (missing > 0) {
                throw new IOException("the program stopped before the file's end");
            }
        } finally {
            request.disconnect();
        }
    }
}
