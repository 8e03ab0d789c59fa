package kaon.builder;

import java.io.BufferedOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.util.StringJoiner;
import java.util.jar.Attributes;
import java.util.jar.JarFile;
import java.util.jar.JarOutputStream;
import java.util.jar.Manifest;
import java.util.stream.Stream;
import java.util.zip.Deflater;
import java.util.zip.ZipEntry;
import kaon.builder.Builder.Unit;
import kaon.serve.Start;

/** Writes jars into .kaon. The JVM archives classes from jars only. */
final class Jars {
    private Jars() {}

    static Path pack(Path classes, String name) throws IOException {
        return write(name, null, classes);
    }

    /** The runtime's classes come first, so a function's own copy of kaon.* is not used. */
    static void writeLauncher(Unit unit) throws IOException {
        StringJoiner classPath = new StringJoiner(" ").add(link(unit.jar()));
        unit.libraries().forEach(library -> classPath.add(link(library)));

        Manifest manifest = new Manifest();
        Attributes attributes = manifest.getMainAttributes();
        attributes.put(Attributes.Name.MANIFEST_VERSION, "1.0");
        attributes.put(Attributes.Name.MAIN_CLASS, Start.class.getName());
        attributes.put(Attributes.Name.CLASS_PATH, classPath.toString());
        // As an option of the command, this would turn part of the class archive off.
        attributes.putValue("Add-Opens", "java.base/java.io java.base/sun.nio.ch");
        attributes.putValue("Enable-Native-Access", "ALL-UNNAMED");
        write("function.jar", manifest, Builder.RUNTIME_CLASSES);

        // Unpacking changes a jar's time, which voids the class archive unless that noted 0.
        for (Path jar : Folders.files(Builder.ROOT, ".jar")) {
            if (Files.isWritable(jar)) {
                Files.setLastModifiedTime(jar, FileTime.fromMillis(0));
            }
        }
    }

    /** A URL from .kaon. */
    private static String link(Path path) {
        String fromRoot = Builder.ROOT.toUri().relativize(path.toUri()).getRawPath();
        return path.startsWith(Builder.OUTPUT) ? fromRoot.replace(".kaon/", "") : "../" + fromRoot;
    }

    private static Path write(String name, Manifest manifest, Path classes) throws IOException {
        Path jar = Builder.OUTPUT.resolve(name);
        try (var out = new JarOutputStream(new BufferedOutputStream(Files.newOutputStream(jar)));
                Stream<Path> paths = Files.walk(classes)) {
            out.setLevel(Deflater.NO_COMPRESSION);
            if (manifest != null) {
                begin(out, JarFile.MANIFEST_NAME);
                manifest.write(out);
            }
            for (Path path : paths.sorted().skip(1).toList()) {
                if (Files.isDirectory(path)) { // libraries that scan a package look for its folder
                    begin(out, classes.relativize(path) + "/");
                } else {
                    begin(out, classes.relativize(path).toString());
                    Files.copy(path, out);
                }
            }
        }
        return jar;
    }

    private static void begin(JarOutputStream out, String name) throws IOException {
        ZipEntry entry = new ZipEntry(name);
        entry.setTime(0);
        out.putNextEntry(entry);
    }
}
