package kaon.builder;

import static java.nio.charset.StandardCharsets.UTF_16;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.File;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.StringJoiner;
import java.util.spi.ToolProvider;
import kaon.builder.Builder.Failure;
import kaon.builder.Builder.Unit;

/** A function with no build tool: .java files, jars, or both. */
final class Sources {
    private Sources() {}

    static List<Unit> compile() throws IOException, Failure {
        List<Path> jars = Folders.sourceFiles(".jar");
        List<Path> sources =
                Folders.sourceFiles(".java").stream().filter(Sources::isForFunction).toList();
        if (sources.isEmpty()) {
            return readyJars(jars);
        }
        for (Path source : sources) {
            dropByteOrderMark(source);
            convertFromWindows1252(source);
        }
        Path classes = Files.createTempDirectory(Builder.SCRATCH, "classes");
        runCompiler(sources, jars, classes);

        List<Path> libraries = new ArrayList<>(jars);
        libraries.addAll(List.of(Builder.ROOT.resolve("src/main/resources"), Builder.ROOT));
        libraries.removeIf(Files::notExists);
        return List.of(new Unit(Jars.pack(classes, "classes.jar"), libraries));
    }

    private static boolean isForFunction(Path source) {
        return !Folders.inSource(source).startsWith("src/test/")
                && !source.endsWith("module-info.java");
    }

    /** The handler is in one of the jars nearest the top. */
    private static List<Unit> readyJars(List<Path> jars) {
        int top = jars.stream().mapToInt(Path::getNameCount).min().orElse(0);
        return jars.stream()
                .filter(jar -> jar.getNameCount() == top)
                .map(jar -> new Unit(jar, jars.stream().filter(other -> other != jar).toList()))
                .toList();
    }

    private static void runCompiler(List<Path> sources, List<Path> jars, Path classes)
            throws Failure {
        StringJoiner classPath = new StringJoiner(File.pathSeparator);
        classPath.add(Builder.RUNTIME_CLASSES.toString());
        jars.forEach(jar -> classPath.add(jar.toString()));

        List<String> arguments = new ArrayList<>(List.of("-g", "-parameters", "-encoding", "UTF-8",
                "-XDstringConcat=inline", "-Xmaxerrs", "5", "-cp", classPath.toString(),
                "-d", classes.toString()));
        sources.forEach(source -> arguments.add("./" + Folders.inSource(source)));
        ToolProvider javac = ToolProvider.findFirst("javac").orElseThrow();
        if (javac.run(System.out, System.err, arguments.toArray(String[]::new)) != 0) {
            throw new Failure("");
        }
    }

    /** Editors on Windows write one, and javac refuses it. The file ends up as UTF-8. */
    static void dropByteOrderMark(Path source) throws IOException {
        byte[] bytes = Files.readAllBytes(source);
        if (startsWith(bytes, 0xFF, 0xFE) || startsWith(bytes, 0xFE, 0xFF)) {
            Files.writeString(source, new String(bytes, UTF_16));
        } else if (startsWith(bytes, 0xEF, 0xBB, 0xBF)) {
            Files.writeString(source, new String(bytes, UTF_8).substring(1));
        }
    }

    private static boolean startsWith(byte[] bytes, int... start) {
        for (int i = 0; i < start.length; i++) {
            if (i == bytes.length || bytes[i] != (byte) start[i]) {
                return false;
            }
        }
        return true;
    }

    private static void convertFromWindows1252(Path source) throws IOException {
        byte[] bytes = Files.readAllBytes(source);
        try {
            UTF_8.newDecoder().decode(ByteBuffer.wrap(bytes));
        } catch (CharacterCodingException notUnicode) {
            System.out.println(Folders.inSource(source) + " is not UTF-8: read as Windows-1252");
            Files.writeString(source, new String(bytes, Charset.forName("windows-1252")));
        }
    }
}
