package dev.jnipack;

import java.io.File;
import java.io.FileNotFoundException;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;

/** Instrumented CODE_FOLDER PRIVATE_FOLDER: does ProbeInstrumentation's part, and prints what am would. */
final class Instrumented {
    public static void main(String[] folders) throws Exception {
        try (ZipFile apk = new ZipFile(new File(folders[0], "base.apk"))) {
            Launcher.Assets assets = name -> {
                ZipEntry entry = apk.getEntry("assets/" + name);
                if (entry == null) {
                    throw new FileNotFoundException(name);
                }
                return apk.getInputStream(entry);
            };
            new ProbeAgent(new File(folders[0], "lib/x86_64"), new File(folders[1]), assets).serve(address -> {
                System.out.println("INSTRUMENTATION_STATUS: " + ProbeAgent.ADDRESS_KEY + "=" + address);
                System.out.println("INSTRUMENTATION_STATUS_CODE: 0");
            });
        }
        System.out.println("INSTRUMENTATION_CODE: -1");
    }
}
