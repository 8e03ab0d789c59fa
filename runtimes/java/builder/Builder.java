package kaon.builder;

import java.io.IOException;
import java.lang.ProcessBuilder.Redirect;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import kaon.serve.Handler;

/** The two build steps. The compile step leaves .kaon/function.jar, which names all the rest. */
public final class Builder {
    static final Path ROOT = Path.of("").toAbsolutePath();
    static final Path OUTPUT = ROOT.resolve(".kaon");
    static final Path SCRATCH = Path.of(System.getProperty("java.io.tmpdir"));
    static final Path JAVA_HOME = Path.of(System.getProperty("java.home"));
    static final Path RUNTIME_CLASSES = Path.of(System.getProperty("java.class.path"));

    /** The message is all that the user needs; it is empty if a tool has had the last word. */
    static final class Failure extends Exception {
        private static final long serialVersionUID = 1;

        Failure(String message) {
            super(message);
        }
    }

    /** A jar of the function's own, and the rest of its class path. */
    record Unit(Path jar, List<Path> libraries) {}

    private Builder() {}

    public static void main(String[] arguments) throws Exception {
        try {
            if (arguments[0].equals("dependencies")) {
                new Maven().fillLayer();
            } else {
                compile();
            }
        } catch (Failure failure) {
            if (!failure.getMessage().isEmpty()) {
                System.err.println(failure.getMessage());
            }
            System.exit(1);
        }
    }

    static String variable(String name) {
        return System.getenv().getOrDefault(name, "");
    }

    private static void compile() throws Exception {
        Folders.remove(OUTPUT);
        Files.createDirectories(OUTPUT);
        boolean hasPom = Files.exists(ROOT.resolve("pom.xml"));
        List<Unit> units = hasPom ? new Maven().compile() : Sources.compile();

        Handlers.Found handler = Handlers.find(units, variable("KAON_HANDLER"));
        System.out.println("The handler is " + handler);
        Files.writeString(Path.of(Handler.CHOICE), handler.owner() + "\n" + handler.method());
        Jars.writeLauncher(handler.unit());
        archiveClasses();
    }

    /** Instances start sooner from the archive, and work without it. */
    private static void archiveClasses() throws IOException, InterruptedException {
        new ProcessBuilder(JAVA_HOME.resolve("bin/java").toString(),
                "-XX:+UseSerialGC", "-XX:-UsePerfData", "-Xmx128m", "-Dfile.encoding=UTF-8",
                "-XX:ArchiveClassesAtExit=.kaon/classes.jsa",
                "-jar", ".kaon/function.jar", "rehearse")
                .redirectOutput(Redirect.DISCARD)
                .redirectError(Redirect.DISCARD)
                .start()
                .waitFor();
    }
}
