// jnipack shim version 4
// SPDX-License-Identifier: MIT OR Apache-2.0
package dev.jnipack;

import android.content.ClipData;
import android.content.Context;
import android.content.Intent;
import android.net.Uri;
import android.os.Handler;
import android.os.Looper;
import android.provider.DocumentsContract;
import android.webkit.CookieManager;
import android.webkit.MimeTypeMap;
import android.webkit.ValueCallback;
import android.webkit.WebChromeClient.FileChooserParams;
import android.webkit.WebView;
import android.widget.Toast;
import java.io.IOException;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** Uploads and downloads, through Android's file picker, which needs no permission. */
final class AppFiles {
    private static final String ANY_TYPE = "*/*";
    /** The picker adds no ending for this type, so a name stays as it is. */
    private static final String BYTES = "application/octet-stream";

    private final WebView web;
    private final Context context;
    private final AppResults results;
    private final Handler main = new Handler(Looper.getMainLooper());
    private int downloads;

    AppFiles(WebView web, AppResults results) {
        this.web = web;
        this.results = results;
        context = web.getContext().getApplicationContext();
    }

    void upload(FileChooserParams wish, ValueCallback<Uri[]> then) {
        Intent pick = new Intent(Intent.ACTION_GET_CONTENT).addCategory(Intent.CATEGORY_OPENABLE).setType(ANY_TYPE)
                .putExtra(Intent.EXTRA_ALLOW_MULTIPLE, wish.getMode() == FileChooserParams.MODE_OPEN_MULTIPLE);
        List<String> types = new ArrayList<>();
        for (String accepted : wish.getAcceptTypes()) {
            String word = accepted.trim().toLowerCase(Locale.ROOT);
            types.add(word.contains("/") ? word : typeOf(word));
        }
        // An ending that Android does not know, such as .ipynb, would make every file grey.
        if (!types.isEmpty() && !types.contains(null)) {
            pick.putExtra(Intent.EXTRA_MIME_TYPES, types.toArray(new String[0]));
        }
        results.ask(pick, answer -> then.onReceiveValue(answer == null ? null : picked(answer)));
    }

    private static Uri[] picked(Intent answer) {
        List<Uri> files = new ArrayList<>();
        ClipData several = answer.getClipData();
        for (int index = 0; several != null && index < several.getItemCount(); index++) {
            files.add(several.getItemAt(index).getUri());
        }
        if (files.isEmpty()) {
            files.add(answer.getData());
        }
        // Any app can be the picker, and a file: address would have this app read its own files.
        files.removeIf(file -> file == null || !"content".equals(file.getScheme()));
        return files.isEmpty() ? null : files.toArray(new Uri[0]);
    }

    private static String typeOf(String name) {
        String ending = name.substring(name.lastIndexOf('.') + 1).toLowerCase(Locale.ROOT);
        return MimeTypeMap.getSingleton().getMimeTypeFromExtension(ending);
    }

    void download(String url, String disposition, String type) {
        AppDownload download = new AppDownload(++downloads, url);
        web.evaluateJavascript(download.holdScript(), ofLink -> {
            String ending = MimeTypeMap.getSingleton().getExtensionFromMimeType(type);
            String name = AppFileNames.choose(url, disposition, AppDownload.text(ofLink), ending);
            Intent create = new Intent(Intent.ACTION_CREATE_DOCUMENT).addCategory(Intent.CATEGORY_OPENABLE)
                    .setType(typeOf(name) == null ? BYTES : typeOf(name)).putExtra(Intent.EXTRA_TITLE, name);
            results.ask(create, answer -> {
                Uri[] place = answer == null ? null : picked(answer);
                if (place == null) {
                    web.evaluateJavascript(download.releaseScript(), null);
                } else {
                    String cookies = url.startsWith("http:") ? CookieManager.getInstance().getCookie(url) : null;
                    new Thread(() -> save(download, cookies, name, place[0]), "jnipack-download").start();
                }
            });
        });
    }

    private void save(AppDownload download, String cookies, String name, Uri place) {
        try (OutputStream out = context.getContentResolver().openOutputStream(place)) {
            download.copy(this::evaluate, cookies, out);
        } catch (IOException | InterruptedException | RuntimeException cause) {
            try {
                DocumentsContract.deleteDocument(context.getContentResolver(), place);
            } catch (IOException | RuntimeException undeletable) {
                // The message below still says that the file is not whole.
            }
            finish(download, "Cannot save " + name + ": " + cause.getMessage());
            return;
        }
        finish(download, "Saved " + name);
    }

    private void finish(AppDownload download, String message) {
        main.post(() -> {
            web.evaluateJavascript(download.releaseScript(), null);
            Toast.makeText(context, message, Toast.LENGTH_LONG).show();
        });
    }

    private String evaluate(String script) throws IOException, InterruptedException {
        CompletableFuture<String> value = new CompletableFuture<>();
        main.post(() -> web.evaluateJavascript(script, value::complete));
        try {
            return value.get(30, TimeUnit.SECONDS);
        } catch (ExecutionException | TimeoutException gone) {
            throw new IOException("the page does not answer", gone);
        }
    }
}
